//! One wave, and the step that runs an instruction.

use hotshade_isa::rdna::{
    Class, Depctr, Export, Format, Inst, Opcode, Operand, ParameterLoad, Waitcnt,
};

use super::arithmetic::join;
use super::clock::Clock;
use super::coherence::Coherence;
use super::counters::{Counters, Queue, Ticket};
use super::hazards::Hazards;
use super::lds::Lds;
use super::ports::Ports;
use super::program::{Code, Op, index_at};
use super::registers::RegisterFile;
use super::transfer::Transfer;
use super::vmem::{Global, Places};
use super::{exchange, image, scalar, vector, vmem};
use crate::fault::{Cause, Checked, stop};
use crate::lanes::{Scalar, Vector, lanes_of, whole_quads};
use crate::memory::Memory;
use crate::workgroup::State;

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
    scratch: Vec<Vector>,
    clock: Option<Box<Clock>>,
}

impl<'a> Wave<'a> {
    pub fn new(index: u32, code: &Code, is_timed: bool) -> Self {
        Self {
            index,
            state: State::Ended,
            next: 0,
            file: RegisterFile::new(code.vgprs),
            counters: Counters::default(),
            hazards: Hazards::default(),
            scratch: vec![Vector::UNWRITTEN; code.scratch_bytes.div_ceil(4) as usize],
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
        self.scratch.fill(Vector::UNWRITTEN);
    }

    pub fn set_entry_sgpr(&mut self, number: u16, value: u32) {
        let written = self
            .file
            .set_sgpr(Operand::sgpr(number), Scalar::known(value));
        written.expect("only poison in `exec` is refused");
    }

    /// Checks and runs `op`, which is the next instruction.
    #[inline(always)]
    pub fn step(&mut self, op: &'a Op, shared: &mut Shared<'_>, ports: &mut dyn Ports) -> Checked {
        let (inst, code) = (&op.decoded.inst, shared.code);
        if inst.opcode.info().format == Format::Vinterp {
            self.counters.wait(Waitcnt {
                exp: inst.imm as u8,
                ..Waitcnt::NONE
            });
        }
        self.counters.check(op)?;
        let mut next = Some(self.next + 1);
        match (op.class, op.queue) {
            (Class::Valu | Class::Transcendental, _) => {
                self.hazards.vector(op)?;
                vector::execute(&op.decoded, &mut self.file)?;
            }
            (Class::Salu, _) => {
                scalar::execute(inst, &mut self.file, code.base.0 + op.address + 4)?
            }
            (Class::Branch, _) => next = self.branch(op, code)?,
            (Class::Parameter | Class::Export, Some(queue)) => self.use_port(op, queue, ports)?,
            (_, Some(queue)) => self.access_memory(op, queue, shared, ports)?,
            (_, None) => self.control(op, shared, ports)?,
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

    fn use_port(&mut self, op: &Op, queue: Queue, ports: &mut dyn Ports) -> Checked {
        let (inst, file) = (&op.decoded.inst, &mut self.file);
        self.counters.issue(op, queue);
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
        let ticket = self.counters.issue(op, queue);
        if queue == Queue::ScalarLoads {
            return vmem::load_scalar(inst, file, shared.memory);
        }
        self.hazards.memory(op, ticket);
        let access = shared.coherence.access(self.index, ticket);
        match inst.format() {
            _ if file.exec() == 0 => Ok(()),
            Format::Ds if matches!(inst.opcode, Opcode::DsSwizzleB32 | Opcode::DsBpermuteB32) => {
                exchange::permute_through_lds(inst, file);
                Ok(())
            }
            Format::Ds => shared
                .lds
                .execute(inst, op.transfer, file, &shared.coherence, access),
            Format::Scratch => vmem::access_scratch(inst, op.transfer, file, &mut self.scratch),
            _ if op.class != Class::VmemLoad && file.exec() & !ports.real_lanes() != 0 => {
                stop(Cause::Protocol(
                    "a helper lane writes memory, or the shader's registers do not say that it writes any",
                ))
            }
            format => {
                let mut global = Global::new(shared.memory, &mut shared.coherence, access);
                if format == Format::Mimg {
                    return image::execute(inst, op.transfer, file, &mut global);
                }
                let places = Places::new(inst, file)?;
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

    fn control(&mut self, op: &Op, shared: &mut Shared<'_>, ports: &mut dyn Ports) -> Checked {
        use Opcode::*;
        let inst = &op.decoded.inst;
        match inst.opcode {
            SWaitcnt => self.counters.wait(Waitcnt::unpack(inst.imm)),
            SWaitcntVscnt => self.counters.wait_for(Queue::VectorStores, inst.imm as u64),
            SWaitcntDepctr => self.hazards.wait(Depctr::unpack(inst.imm)),
            BufferGl0Inv | BufferGl1Inv => {
                self.hazards.settle();
                match inst.opcode {
                    BufferGl0Inv => shared.coherence.invalidate_l0(self.index),
                    _ => shared.coherence.invalidate_l1(self.index),
                }
            }
            SBarrier => self.state = State::AtBarrier,
            SEndpgm => {
                ports.end()?;
                self.counters.drain();
                self.state = State::Ended;
            }
            // The one message gives the vector registers back.
            SSendmsg => self.file.release_vgprs(),
            SCodeEnd => return stop(Cause::WildJump),
            SSetprio | SNop | SClause | SDelayAlu | SSetInstPrefetchDistance => {}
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
