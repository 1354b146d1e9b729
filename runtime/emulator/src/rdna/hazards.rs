//! The hazards on vector registers in wave32, as LLVM's hazard recogniser bounds them.
//!
//! - On RDNA3, a vector instruction may get a stale value for a transcendental's result unless more
//!   than five vector instructions or more than one transcendental lie between them.
//! - A parameter load may overtake a recent instruction that uses its destination.
//! - From RDNA3 on, a permute that directly follows `v_cmpx` may see the old `exec`.
//!
//! A wait for `va_vdst(0)` finishes all vector arithmetic, and so does a vector memory, LDS or export
//! instruction, which implies that wait.

use hotshade_isa::rdna::{
    Class, Depctr, Features, Generation, Opcode, Operand, ParameterLoad, Traits,
};

use super::counters::{Progress, Ticket};
use super::program::Op;
use super::scalar_reads::ScalarReads;
use crate::fault::{Cause, Checked, stop};

const VALUS_TO_BE_SAFE: u8 = 6;

/// At most this many vector instructions are unfinished.
const PIPELINE: usize = 15;

#[derive(Default)]
pub struct Hazards<'a> {
    /// The last two transcendentals, newest first, and how many vector instructions each needs.
    transcendentals: [Option<(&'a Op, u8)>; 2],
    /// A ring of the last vector instructions, of which `unfinished` before `valus` count.
    recent: [Option<&'a Op>; PIPELINE + 1],
    valus: usize,
    unfinished: usize,
    /// The memory instructions since the last vector instruction or export.
    memory: Vec<(&'a Op, Ticket)>,
    follows_cmpx: bool,
    pub scalars: ScalarReads,
}

/// Whether vector instructions after this one need checking.
pub fn starts_hazard(generation: Generation, opcode: Opcode) -> bool {
    match opcode.info().class {
        Class::Transcendental => generation.has(Features::TRANSCENDENTAL_HAZARD),
        _ => opcode.info().has(Traits::SETS_EXEC) && generation.has(Features::PERMUTE_HAZARD),
    }
}

fn uses(op: &Op, register: Operand) -> bool {
    op.reads.contains(&register) || op.writes.contains(&register)
}

impl<'a> Hazards<'a> {
    /// Checks a vector instruction, and counts it.
    #[inline(always)]
    pub fn vector(&mut self, op: &'a Op) -> Checked {
        // The older transcendental is safe no later than the newer.
        if op.starts_hazard || self.follows_cmpx || self.transcendentals[0].is_some() {
            self.check_vector(op)?;
        }
        if let Some(watched) = &op.watched {
            self.scalars.check(**watched, true)?;
        }
        self.recent[self.valus % (PIPELINE + 1)] = Some(op);
        self.valus += 1;
        self.unfinished += 1;
        self.memory.clear();
        Ok(())
    }

    fn check_vector(&mut self, op: &'a Op) -> Checked {
        for result in &mut self.transcendentals {
            if let Some((writer, remaining)) = *result {
                if let Some(register) = writer
                    .writes
                    .iter()
                    .find(|register| op.reads.contains(register))
                {
                    let register = register.to_string();
                    return stop(Cause::TranscendentalUse { register });
                }
                *result = (remaining > 1).then(|| (writer, remaining - 1));
            }
        }
        if op.class == Class::Transcendental && op.starts_hazard {
            self.transcendentals = [Some((op, VALUS_TO_BE_SAFE)), self.transcendentals[0]];
        }
        let opcode = op.decoded.inst.opcode;
        if self.follows_cmpx && opcode.info().has(Traits::PERMUTES) {
            return stop(Cause::PermuteAfterCompare);
        }
        self.follows_cmpx =
            opcode.info().has(Traits::SETS_EXEC) || (self.follows_cmpx && opcode == Opcode::VNop);
        Ok(())
    }

    /// Notes a vector memory or LDS instruction.
    #[inline]
    pub fn memory(&mut self, op: &'a Op, ticket: Ticket) {
        self.settle();
        // A loop without vector arithmetic must not make the list grow.
        self.memory
            .retain(|(earlier, _)| !std::ptr::eq(*earlier, op));
        self.memory.push((op, ticket));
    }

    pub fn export(&mut self) {
        self.settle();
        self.memory.clear();
    }

    /// Checks a parameter load, when the wave's memory operations have `finished` so much.
    pub fn parameter_load(&mut self, op: &Op, finished: &Progress) -> Checked {
        let register = op.decoded.inst.dst;
        let overtakes = |wait| {
            stop(Cause::ParameterOvertakes {
                register: register.to_string(),
                wait,
            })
        };
        let load = ParameterLoad::unpack(op.decoded.inst.imm);
        let allowed = load.wait_vdst;
        if load.waits_for_memory {
            self.memory.clear();
        }
        let unfinished = (0..self.unfinished.min(PIPELINE))
            .map(|age| self.recent[(self.valus - 1 - age) % (PIPELINE + 1)].expect("it has run"));
        if let Some((age, user)) = unfinished
            .clone()
            .enumerate()
            .find(|(_, op)| uses(op, register))
        {
            // A transcendental may finish before an older instruction, unless it needs that one's result.
            let keeps_order = |op: &Op| {
                op.class != Class::Transcendental
                    || op.reads.iter().any(|read| user.writes.contains(read))
            };
            let is_ordered =
                user.class != Class::Transcendental && unfinished.take(age).all(keeps_order);
            if allowed != 0 && (!is_ordered || usize::from(allowed) > age) {
                return overtakes("a lower wait_vdst");
            }
        }
        if allowed == 0 {
            self.settle();
        }
        match self
            .memory
            .iter()
            .any(|&(earlier, ticket)| uses(earlier, register) && !finished.covers(ticket))
        {
            true => overtakes("a wait for vm_vsrc(0)"),
            false => Ok(()),
        }
    }

    pub fn wait(&mut self, counts: Depctr) {
        self.scalars.wait(counts);
        if counts.contains(Depctr::VALU_RESULTS) {
            self.settle();
        }
        if counts.contains(Depctr::MEMORY_SOURCES) {
            self.memory.clear();
        }
    }

    /// Notes that all vector results have been written.
    #[inline]
    pub fn settle(&mut self) {
        (self.transcendentals, self.unfinished) = ([None; 2], 0);
    }
}
