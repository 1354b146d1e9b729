//! Lane masks, and what is known about `exec` since it last changed.

use hotshade_isa::rdna::Opcode;

use super::{EXEC, SCALAR, Selector};
use crate::ir::{Op, Value};
use crate::machine::{Operand, Role, Temp};

/// How deep a condition's `and`s and `or`s are searched.
const MAX_DEPTH: u32 = 2;

#[derive(Default)]
pub struct Exec {
    /// A constant or a temp that equals it, and the region in which that holds.
    copy: Option<(Operand, u32)>,
    /// The first temp since it last changed.
    since: Temp,
}

/// Those of the active lanes in which `mask` equals `polarity`.
#[derive(Clone, Copy)]
pub(super) struct Lanes {
    pub mask: Operand,
    pub polarity: bool,
    /// Whether `mask` is sure to have no bit for an inactive lane.
    is_confined: bool,
}

impl Selector<'_> {
    pub(super) fn set_exec(&mut self, opcode: Opcode, sources: &[Operand]) {
        self.emit(Role::Mask, opcode, &[EXEC], sources);
        self.note_new_exec();
        if opcode == Opcode::SMovB32 && sources[0].bits().is_some() {
            self.note_copy_of_exec(sources[0]);
        }
    }

    pub(super) fn note_new_exec(&mut self) {
        let since = self.program.next_temp();
        self.target.exec = Exec { copy: None, since };
    }

    /// Nothing may define `copy` again while it is in use.
    pub(super) fn note_copy_of_exec(&mut self, copy: Operand) {
        self.target.exec.copy = Some((copy, self.region));
    }

    pub(super) fn copy_of_exec(&self) -> Option<Operand> {
        let (copy, region) = self.target.exec.copy?;
        (region == self.region).then_some(copy)
    }

    pub(super) fn save_exec(&mut self) -> Operand {
        let saved = (self.copy_of_exec()).unwrap_or_else(|| self.copy(SCALAR, EXEC));
        self.note_copy_of_exec(saved);
        saved
    }

    /// A vector comparison clears the bits of the lanes that are inactive at the time.
    fn is_confined(&self, condition: Value, depth: u32) -> bool {
        let def = self.func.def(condition);
        let part = |index: usize| self.is_confined(def.arg(index), depth - 1);
        match def.op {
            Op::And if depth > 0 => part(0) || part(1),
            Op::Or if depth > 0 => part(0) && part(1),
            op if op.is_comparison() && self.analysis.is_vector(condition) => {
                self.operand(condition).temp() >= self.target.exec.since.max(self.region_start)
            }
            _ => false,
        }
    }

    pub(super) fn lanes(&self, condition: Value, when: bool) -> Lanes {
        let (condition, is_negated) = self.look_through(condition, Op::Not);
        let polarity = is_negated != when;
        Lanes {
            mask: self.operand(condition),
            polarity,
            is_confined: polarity && self.is_confined(condition, MAX_DEPTH),
        }
    }

    /// The mask of `lanes`, or of all active lanes. It may be one that others read too.
    pub(super) fn active_among(&mut self, lanes: Option<Lanes>) -> Operand {
        match lanes {
            None => EXEC,
            Some(lanes) if lanes.is_confined => lanes.mask,
            Some(lanes) => self.intersect(EXEC, lanes),
        }
    }

    /// Those of `active` that are among `lanes`, in a new temp.
    pub(super) fn intersect(&mut self, active: Operand, lanes: Lanes) -> Operand {
        let opcode = match lanes.polarity {
            true => Opcode::SAndB32,
            false => Opcode::SAndNot1B32,
        };
        self.salu(opcode, active, lanes.mask)
    }
}
