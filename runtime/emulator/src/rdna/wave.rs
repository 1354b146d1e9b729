//! One wave: its entry state, and the step that runs an instruction.

use hotshade_isa::rdna::{Class, Depctr, Format, Opcode, Operand, Waitcnt};

use super::arithmetic::join;
use super::coherence::Coherence;
use super::counters::{Counters, Queue};
use super::hazards::Transcendentals;
use super::lds::Lds;
use super::program::{Op, Program};
use super::registers::RegisterFile;
use super::{scalar, vector, vmem};
use crate::fault::{Cause, Checked, stop};
use crate::lanes::{Scalar, Vector, lanes_of};
use crate::launch::Launch;
use crate::workgroup::{State, invocation_id, lanes_in};

/// What the waves of a workgroup share.
pub struct Shared<'a> {
    pub launch: &'a Launch<'a, Program>,
    pub lds: Lds,
    pub coherence: Coherence,
}

pub struct Wave {
    /// Its place in the workgroup.
    pub index: u32,
    pub state: State,
    /// The index of the next instruction, or of the one that stopped the wave.
    pub next: usize,
    pub file: RegisterFile,
    pub counters: Counters,
    transcendentals: Transcendentals,
    scratch: Vec<Vector>,
}

impl Wave {
    pub fn new(index: u32, program: &Program) -> Self {
        Self {
            index,
            state: State::Ended,
            next: 0,
            file: RegisterFile::new(program.vgprs),
            counters: Counters::default(),
            transcendentals: Transcendentals::default(),
            scratch: vec![Vector::UNWRITTEN; program.descriptor.scratch_bytes as usize / 4],
        }
    }

    /// Gives the wave the entry state that the kernel descriptor asks for.
    pub fn start(&mut self, launch: &Launch<'_, Program>, workgroup: [u32; 3]) {
        let descriptor = &launch.program.descriptor;
        let size = launch.program.workgroup_size;
        let lanes = lanes_in(self.index, size);
        self.file.reset(lanes);
        (self.state, self.next) = (State::Running, 0);
        self.transcendentals.settle();
        self.scratch.fill(Vector::UNWRITTEN);

        let valid_ids = (1 << (10 * descriptor.invocation_id_dimensions().min(3))) - 1;
        for lane in lanes_of(lanes) {
            let [x, y, z] = invocation_id(self.index, lane, size);
            let ids = x | y << 10 | z << 20;
            self.file
                .write_lane(Operand::vgpr(0), lane, Scalar::known(ids & valid_ids));
        }
        let arguments = [launch.arguments.0 as u32, (launch.arguments.0 >> 32) as u32];
        let user = (0..)
            .zip(arguments)
            .filter(|_| descriptor.wants_arguments());
        let ids = workgroup.into_iter().zip(descriptor.workgroup_ids());
        let ids = ids.filter_map(|(id, enabled)| enabled.then_some(id));
        for (number, value) in user.chain((descriptor.user_sgprs()..).zip(ids)) {
            let written = self
                .file
                .set_sgpr(Operand::sgpr(number), Scalar::known(value));
            written.expect("only poison in `exec` is refused");
        }
    }

    /// Checks and runs `op`, which is the next instruction.
    #[inline(always)]
    pub fn step(&mut self, op: &Op, shared: &mut Shared<'_>) -> Checked {
        let inst = &op.decoded.inst;
        let program = shared.launch.program;
        let queue = match op.class {
            Class::Smem => Some(Queue::ScalarLoads),
            Class::Lds => Some(Queue::Lds),
            Class::VmemLoad | Class::VmemAtomic if inst.dst != Operand::NONE => {
                Some(Queue::VectorLoads)
            }
            Class::VmemStore | Class::VmemAtomic => Some(Queue::VectorStores),
            _ => None,
        };
        self.counters.check(op, queue)?;
        let mut next = Some(self.next + 1);
        match (op.class, queue) {
            (Class::Valu | Class::Transcendental, _) => {
                self.transcendentals.step(op)?;
                vector::execute(&op.decoded, &mut self.file)?;
            }
            (Class::Salu, _) => {
                scalar::execute(inst, &mut self.file, program.base.0 + op.address + 4)?
            }
            (Class::Branch, _) => next = self.branch(op, program)?,
            (_, Some(queue)) => self.access_memory(op, queue, shared)?,
            (_, None) => self.control(op, shared)?,
        }
        match next {
            Some(next) if next < program.ops.len() || self.state == State::Ended => {
                self.next = next
            }
            _ => return stop(Cause::WildJump),
        }
        Ok(())
    }

    /// The instruction that follows a branch, if there is one there.
    fn branch(&self, op: &Op, program: &Program) -> Checked<Option<usize>> {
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
                return Ok(program.index_at(join(low, high).wrapping_sub(program.base.0)));
            }
            opcode => unreachable!("{opcode} is not a branch"),
        };
        Ok(if taken {
            op.target
        } else {
            Some(self.next + 1)
        })
    }

    fn access_memory(&mut self, op: &Op, queue: Queue, shared: &mut Shared<'_>) -> Checked {
        let (inst, file) = (&op.decoded.inst, &mut self.file);
        let Shared {
            launch,
            lds,
            coherence,
        } = shared;
        let access = coherence.access(self.index, self.counters.issue(op, queue));
        if queue == Queue::ScalarLoads {
            return vmem::load_scalar(inst, file, launch.memory);
        }
        self.transcendentals.settle();
        match inst.format() {
            _ if file.exec() == 0 => Ok(()),
            Format::Ds => lds.execute(inst, file, coherence, access),
            Format::Scratch => vmem::access_scratch(inst, file, &mut self.scratch),
            _ => vmem::access_global(inst, file, launch.memory, coherence, access),
        }
    }

    fn control(&mut self, op: &Op, shared: &mut Shared<'_>) -> Checked {
        use Opcode::*;
        let inst = &op.decoded.inst;
        match inst.opcode {
            SWaitcnt => self.counters.wait(Waitcnt::unpack(inst.imm)),
            SWaitcntVscnt => self.counters.wait_for(Queue::VectorStores, inst.imm as u64),
            SWaitcntDepctr if Depctr::unpack(inst.imm) == Depctr::VALU_RESULTS => {
                self.transcendentals.settle()
            }
            BufferGl0Inv | BufferGl1Inv => {
                self.transcendentals.settle();
                match inst.opcode {
                    BufferGl0Inv => shared.coherence.invalidate_l0(self.index),
                    _ => shared.coherence.invalidate_l1(self.index),
                }
            }
            SBarrier => self.state = State::AtBarrier,
            SEndpgm => {
                self.counters.drain();
                self.state = State::Ended;
            }
            // The one message gives the vector registers back.
            SSendmsg => self.file.release_vgprs(),
            SCodeEnd => return stop(Cause::WildJump),
            SWaitcntDepctr | SNop | SClause | SDelayAlu | SSetInstPrefetchDistance => {}
            opcode => unreachable!("{opcode} is not a control instruction"),
        }
        Ok(())
    }
}
