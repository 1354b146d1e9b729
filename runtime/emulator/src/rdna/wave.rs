//! One wave, and the step that runs an instruction.

use hotshade_isa::rdna::{
    Class, Decoded, Depctr, Export, Features, Format, Inst, Opcode, Operand, ParameterLoad, Scope,
    Waitcnt,
};

use super::arithmetic::join;
use super::clock::Clock;
use super::coherence::Coherence;
use super::counters::{Counters, Progress, Queue, Ticket};
use super::hazards::Hazards;
use super::lds::Lds;
use super::ports::Ports;
use super::program::{Code, MSG_GS_ALLOC_REQ, Op, index_at};
use super::registers::RegisterFile;
use super::scratch::Scratch;
use super::transfer::Transfer;
use super::vmem::{Global, Places};
use super::{exchange, image, scalar, scalar_float, variants, vector, vmem};
use crate::fault::{Cause, Checked, stop};
use crate::lanes::{Scalar, lanes_of, whole_quads};
use crate::memory::Memory;
use crate::workgroup::State;

/// The least priority at which a wave may export, where that matters.
const EXPORT_PRIORITY: i32 = 2;

/// What the waves of a workgroup share.
pub struct Shared<'a> {
    pub code: &'a Code,
    pub memory: &'a Memory,
    pub lds: Lds,
    pub coherence: Coherence,
}

pub struct Wave<'a> {
    /// Its place in the workgroup.
    pub index: u32,
    pub state: State,
    /// The index of the next instruction, or of the one that stopped the wave.
    pub next: usize,
    pub file: RegisterFile,
    pub counters: Counters,
    pub hazards: Hazards<'a>,
    pub scratch: Scratch,
    /// What it had waited for when it signalled the barrier that it has yet to pass.
    pub signalled: Option<Progress>,
    priority: i32,
    clock: Option<Box<Clock>>,
}

impl<'a> Wave<'a> {
    pub fn new(index: u32, code: &Code, is_timed: bool) -> Self {
        Self {
            index,
            state: State::Ended,
            next: 0,
            file: RegisterFile::new(code.vgprs, code.float_mode),
            counters: Counters::new(code.is_bare()),
            hazards: Hazards::default(),
            scratch: Scratch::new(index, code),
            signalled: None,
            priority: 0,
            clock: is_timed.then(|| Box::new(Clock::new())),
        }
    }

    /// The estimate for all that it has run, or zero if it is not timed.
    pub fn cycles(&self) -> u64 {
        self.clock.as_ref().map_or(0, |clock| clock.cycles)
    }

    /// Whether it may leave the general step, which alone keeps the clock and checks an unset `exec`.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn can_hurry(&self) -> bool {
        self.state == State::Running
            && self.clock.is_none()
            && self.file.sgpr(Operand::EXEC_LO).poison == 0
    }

    /// Goes to the first instruction, with nothing written but `exec`.
    pub fn start(&mut self, exec: Scalar) {
        self.file.reset(exec);
        (self.state, self.next) = (State::Running, 0);
        self.hazards = Hazards::default();
        (self.signalled, self.priority) = (None, 0);
        self.scratch.reset();
    }

    pub fn set_entry_sgpr(&mut self, register: Operand, value: u32) {
        let written = self.file.set_sgpr(register, Scalar::known(value));
        written.expect("only poison in `exec` is refused");
    }

    /// Checks and runs `op`, which is the next instruction.
    #[inline(always)]
    pub fn step(&mut self, op: &'a Op, shared: &mut Shared<'_>, ports: &mut dyn Ports) -> Checked {
        let (inst, code) = (&op.decoded.inst, shared.code);
        if let Some(counts) = op.wait {
            self.counters.wait(counts);
        }
        self.counters.check(op, self.file.exec())?;
        let mut next = Some(self.next + 1);
        if let (Class::Salu | Class::Branch, Some(watched)) = (op.class, &op.watched) {
            self.hazards.scalars.check(**watched, false)?;
        }
        match (op.class, op.queue) {
            (Class::Valu | Class::Transcendental, _) => {
                self.hazards.vector(op)?;
                match (op.twin, &op.variant) {
                    (Some(twin), _) => scalar_float::execute(inst, twin, &mut self.file)?,
                    _ if inst.format() == Format::Vintrp => self.interpolate(inst, ports)?,
                    (_, Some(variant)) => {
                        variants::execute(&op.decoded, variant, &mut self.file, vector::execute)?
                    }
                    (None, None) => vector::execute(&op.decoded, &mut self.file)?,
                }
            }
            (Class::Salu, _) => match op.twin {
                Some(twin) => scalar_float::execute(inst, twin, &mut self.file)?,
                None => scalar::execute(inst, &mut self.file, code.base.0 + op.address + 4)?,
            },
            (Class::Branch, _) => next = self.branch(op, code)?,
            (Class::Invalidate, _) => self.invalidate(op, &mut shared.coherence),
            (Class::Parameter | Class::Export, Some(queue)) => {
                self.check_priority(op, code)?;
                self.use_port(op, queue, ports)?
            }
            (_, Some(queue)) => self.access_memory(op, queue, shared, ports)?,
            (_, None) => self.control(inst, ports)?,
        }
        if let Some(clock) = &mut self.clock {
            clock.count(op, next != Some(self.next + 1));
        }
        match next {
            Some(next) if next < code.ops.len() || self.state == State::Ended => self.next = next,
            _ => return stop(Cause::WildJump),
        }
        Ok(())
    }

    /// The instruction that follows a branch, if there is one there.
    fn branch(&self, op: &Op, code: &Code) -> Checked<Option<usize>> {
        let inst = &op.decoded.inst;
        let is_set = |flag: Scalar| flag.any().require("a branch").map(|bit| bit != 0);
        let taken = match inst.opcode {
            Opcode::SBranch => true,
            Opcode::SCbranchScc0 => !is_set(self.file.scc)?,
            Opcode::SCbranchScc1 => is_set(self.file.scc)?,
            Opcode::SCbranchVccz => !is_set(self.file.sgpr(Operand::VCC_LO))?,
            Opcode::SCbranchVccnz => is_set(self.file.sgpr(Operand::VCC_LO))?,
            Opcode::SCbranchExecz => self.file.exec() == 0,
            Opcode::SCbranchExecnz => self.file.exec() != 0,
            Opcode::SSetpcB64 => {
                let low = self.file.scalar(inst, 0).require("a branch")?;
                let high = self.file.scalar_high(inst, 0).require("a branch")?;
                return Ok(index_at(
                    &code.ops,
                    join(low, high).wrapping_sub(code.base.0),
                ));
            }
            opcode => unreachable!("{opcode} is not a branch"),
        };
        Ok(if taken {
            op.target
        } else {
            Some(self.next + 1)
        })
    }

    fn interpolate(&mut self, inst: &Inst, ports: &mut dyn Ports) -> Checked {
        let m0 = self.file.sgpr(Operand::M0).require("a parameter load")?;
        let parameters = ports.parameter(m0, ParameterLoad::unpack(inst.imm))?;
        exchange::interpolate_attribute(inst, &parameters, &mut self.file);
        Ok(())
    }

    fn check_priority(&self, op: &Op, code: &Code) -> Checked {
        if op.class != Class::Export || !code.generation.has(Features::EXPORT_PRIORITY_HAZARD) {
            return Ok(());
        }
        let next = code.ops.get(self.next + 1).map(|next| &next.decoded.inst);
        match next.map(|inst| (inst.opcode, inst.imm)) {
            Some((Opcode::Exp, _) | (Opcode::SSetprio, 0)) if self.priority >= EXPORT_PRIORITY => {
                Ok(())
            }
            _ => stop(Cause::Protocol(
                "a wave must export at priority 2 or more, and lower it to 0 right after a run of exports",
            )),
        }
    }

    fn invalidate(&mut self, op: &Op, coherence: &mut Coherence) {
        let inst = &op.decoded.inst;
        if let Some(queue) = op.queue {
            self.counters.issue(op, queue, 0);
        }
        self.hazards.settle();
        if inst.opcode == Opcode::BufferGl0Inv || inst.scope >= Scope::ShaderEngine {
            coherence.invalidate_l0(self.index);
        }
        if inst.opcode == Opcode::BufferGl1Inv || inst.scope >= Scope::Device {
            coherence.invalidate_l1(self.index);
        }
    }

    fn use_port(&mut self, op: &Op, queue: Queue, ports: &mut dyn Ports) -> Checked {
        let (inst, file) = (&op.decoded.inst, &mut self.file);
        self.counters.issue(op, queue, file.exec());
        // The wave stalls while `expcnt` is full, and LLVM counts on that.
        self.counters.wait(Waitcnt::NONE);
        let (exec, finished) = (file.exec(), &self.counters.finished);
        if op.class == Class::Export {
            self.hazards.export();
            let export = Export::unpack(inst.imm).expect("the instruction was validated");
            let channels = inst
                .src
                .map(|source| source.is_vgpr().then(|| file.vgpr(source)));
            return ports.export(export, channels, exec, finished);
        }
        self.hazards.parameter_load(op, finished)?;
        let m0 = file.sgpr(Operand::M0).require("a parameter load")?;
        let value = ports.parameter(m0, ParameterLoad::unpack(inst.imm))?;
        file.vgpr_mut(inst.dst).merge(&value, whole_quads(exec));
        Ok(())
    }

    fn access_memory(
        &mut self,
        op: &'a Op,
        queue: Queue,
        shared: &mut Shared<'_>,
        ports: &mut dyn Ports,
    ) -> Checked {
        let (inst, file) = (&op.decoded.inst, &mut self.file);
        let ticket = self.counters.issue(op, queue, file.exec());
        let generation = op.decoded.generation;
        if matches!(
            inst.format(),
            Format::Smem | Format::Mubuf | Format::Mtbuf | Format::Mimg
        ) {
            self.hazards.scalars.wait(Depctr::all());
        }
        if queue == Queue::ScalarLoads {
            return vmem::load_scalar(generation, inst, op.transfer, file, shared.memory);
        }
        self.hazards.memory(op, ticket);
        let access = shared.coherence.access(self.index, ticket);
        match inst.format() {
            _ if file.exec() == 0 => Ok(()),
            Format::Ds if matches!(inst.opcode, Opcode::DsSwizzleB32 | Opcode::DsBpermuteB32) => {
                exchange::permute_through_lds(inst, file);
                Ok(())
            }
            Format::Ds => {
                let mut run = |decoded: &Decoded, file: &mut RegisterFile| {
                    shared
                        .lds
                        .execute(&decoded.inst, op.transfer, file, &shared.coherence, access)
                };
                match &op.variant {
                    Some(variant) => variants::execute(&op.decoded, variant, file, run),
                    None => run(&op.decoded, file),
                }
            }
            _ if self.scratch.is_target_of(inst, file) => {
                self.scratch.access(inst, op.transfer, file, shared.memory)
            }
            _ if op.class != Class::VmemLoad && file.exec() & !ports.real_lanes() != 0 => {
                stop(Cause::Protocol(
                    "a helper lane writes memory, or the shader's registers do not say that it writes any",
                ))
            }
            format => {
                if op.class != Class::VmemLoad {
                    ports.note_write(ticket);
                }
                let mut global = Global::new(shared.memory, &mut shared.coherence, access);
                if format == Format::Mimg {
                    return image::execute(op, file, &mut global);
                }
                let places = Places::new(generation, inst, file)?;
                match (places.is_swizzled(), op.class, op.transfer) {
                    (false, ..) => global.execute(inst, op.transfer, &places, file),
                    (true, Class::VmemStore, Transfer::Words) => {
                        store_to_ring(inst, file, &places, ticket, ports)
                    }
                    _ => stop(Cause::Protocol(
                        "the attribute ring takes only stores of whole words",
                    )),
                }
            }
        }
    }

    fn control(&mut self, inst: &Inst, ports: &mut dyn Ports) -> Checked {
        use Opcode::*;
        match inst.opcode {
            SWaitcntDepctr => {
                let counts = Depctr::unpack(inst.imm);
                self.hazards.wait(counts);
                if counts.contains(Depctr::MEMORY_SOURCES) {
                    self.counters.wait_until_sent();
                }
            }
            opcode if opcode.info().class == Class::Wait => {}
            SSetregB32 => self.scratch.set_register(inst, &self.file)?,
            SSetprio => self.priority = inst.imm,
            SBarrierSignal if self.signalled.is_none() => {
                self.signalled = Some(self.counters.finished)
            }
            SBarrierWait if self.signalled.is_some() => self.state = State::AtBarrier,
            SBarrierSignal | SBarrierWait => {
                return stop(Cause::Protocol(
                    "a wave must signal the barrier, and then wait for it, in turns",
                ));
            }
            SBarrier => self.state = State::AtBarrier,
            SEndpgm => {
                ports.end()?;
                self.counters.drain();
                self.state = State::Ended;
            }
            SSendmsg if inst.imm == MSG_GS_ALLOC_REQ => {
                ports.allocate_exports(self.file.sgpr(Operand::M0).require("a message")?)?
            }
            // The other message gives the vector registers back.
            SSendmsg => self.file.release_vgprs(),
            SCodeEnd => return stop(Cause::WildJump),
            SNop | SClause | SDelayAlu | SSetInstPrefetchDistance => {}
            opcode => unreachable!("{opcode} is not a control instruction"),
        }
        Ok(())
    }
}

/// A parameter may have channels that nothing reads, so poison passes through the ring.
fn store_to_ring(
    inst: &Inst,
    file: &RegisterFile,
    places: &Places,
    ticket: Ticket,
    ports: &mut dyn Ports,
) -> Checked {
    for (extra, register) in vmem::data_registers(inst) {
        for lane in lanes_of(file.exec()) {
            let Some(address) = places.address(lane, extra, 4) else {
                return stop(Cause::Protocol(
                    "the store is beyond the parameters that the shader declares",
                ));
            };
            ports.store_to_ring(address, file.vgpr(register).lane(lane), ticket)?;
        }
    }
    Ok(())
}
