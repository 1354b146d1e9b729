//! Reconvergence in constructs that are nested deeper than the chip has convergence barriers.
//!
//! Such a construct notes its threads with a vote, and waits for them at its end with `WARPSYNC`.
//! That mask is in a register of each thread, so no thread can take itself out as `BREAK` would. A
//! thread that jumps further out therefore takes a *detour*: it writes down in its local memory where
//! it is going and which values it brings, and stops at the end of each deep construct on the way.
//! Mesa's NAK leaves nested scopes one by one in the same manner.
//!
//! Only instructions that read other lanes can tell, so a shader without them skips all of this.

use hotshade_isa::sass::{Compare, Opcode};

use super::{Selector, ZERO, negated_if};
use crate::ir::{Barrier, Op, Type};
use crate::machine::{Operand, Role};
use crate::sass::form::{SIGNED, TRUE, variant};

/// An open construct that converges in this way.
#[derive(Clone, Copy)]
pub struct Level {
    /// Its place among all open constructs.
    depth: usize,
    /// The threads that entered it.
    threads: Operand,
    /// The depth of the outermost construct that a detour through its end is going to; else its own.
    farthest: usize,
}

/// What a thread writes down for a detour to the construct at `depth`. Zero stands for no detour.
fn destination(depth: usize) -> Operand {
    Operand::constant(depth as u32 + 1)
}

impl Selector<'_> {
    fn reads_other_lanes(&mut self) -> bool {
        let (func, analysis) = (self.func, self.analysis);
        *self.target.reads_other_lanes.get_or_insert_with(|| {
            let mut insts = analysis.live.iter().map(|&value| func.def(value));
            insts.any(|inst| {
                inst.op.crosses_lanes()
                    || inst.op == Op::Barrier && inst.aux & Barrier::SUBGROUP != 0
            })
        })
    }

    /// The offset in local memory of a word of a detour's note: its destination, and then its values.
    fn note_offset(&mut self, word: u32) -> u32 {
        self.program.scratch_bytes = self.program.scratch_bytes.max(4 * (word + 1));
        self.func.scratch_bytes + 4 * word
    }

    /// Starts the construct that is about to be pushed.
    pub(super) fn open_deep(&mut self) {
        if !self.reads_other_lanes() {
            return;
        }
        if self.target.deep.is_empty() {
            let offset = self.note_offset(0);
            self.store_local(offset, ZERO, None);
        }
        let (depth, threads) = (self.target.constructs.len(), self.active_lanes());
        self.target.deep.push(Level {
            depth,
            threads,
            farthest: depth,
        });
    }

    /// Whether a jump to the end of the construct at `depth` would pass that of a deep one.
    pub(super) fn needs_detour(&self, depth: usize) -> bool {
        let innermost = self.target.deep.last();
        innermost.is_some_and(|level| level.depth > depth)
    }

    /// Takes exit number `column` of the construct at `depth`.
    pub(super) fn start_detour(&mut self, depth: usize, column: usize, guard: Option<Operand>) {
        let target = &mut self.target.constructs[depth];
        target.awaits_detour = true;
        let marker = target.marker;
        for (word, (phi, value)) in (1..).zip(self.phi_values(marker, Some(column))) {
            let data = if self.func.ty(phi) == Type::Bool {
                let sources = [ZERO, Operand::constant(1), self.predicate(value, false)];
                self.compute(Opcode::Sel, 0, &sources)
            } else {
                self.operand(value)
            };
            let offset = self.note_offset(word);
            self.store_local(offset, data, guard);
        }
        let offset = self.note_offset(0);
        self.store_local(offset, destination(depth), guard);
        self.continue_detour(depth, guard);
    }

    /// Jumps to the end of the innermost deep construct, on the way to `depth` at the farthest.
    fn continue_detour(&mut self, depth: usize, guard: Option<Operand>) {
        let level = self.target.deep.last_mut().expect("a detour has a stop");
        level.farthest = level.farthest.min(depth);
        let stop = self.target.constructs[level.depth];
        // These threads never read the values that the construct itself gives.
        self.phi_values(stop.marker, None)
            .for_each(|_| self.pass_operand(ZERO));
        self.branch(Opcode::Bra, guard, stop.end);
    }

    /// Ends the construct that was just popped, if it was deep, and sends the detours on.
    pub(super) fn close_deep(&mut self) {
        let depth = self.target.constructs.len();
        let Some(level) = self.target.deep.pop_if(|level| level.depth == depth) else {
            return;
        };
        self.emit(Role::Effect, Opcode::WarpsyncMask, 0, &[], &[level.threads]);
        if level.farthest == depth {
            return;
        }
        let offset = self.note_offset(0);
        let noted = self.load_local(offset, None);
        let next_stop = self.target.deep.last().map_or(0, |outer| outer.depth);
        for depth in level.farthest.max(next_stop)..depth {
            if std::mem::take(&mut self.target.constructs[depth].awaits_detour) {
                let has_arrived = self.equals(noted, destination(depth));
                self.end_detour(depth, has_arrived);
            }
        }
        if level.farthest < next_stop {
            let stays = self.equals(noted, ZERO);
            self.continue_detour(level.farthest, Some(negated_if(stays, true)));
        }
    }

    fn end_detour(&mut self, depth: usize, has_arrived: Operand) {
        let (target, guard) = (self.target.constructs[depth], Some(has_arrived));
        let offset = self.note_offset(0);
        self.store_local(offset, ZERO, guard);
        self.break_barriers_inside(target, guard);
        for (word, (phi, _)) in (1..).zip(self.phi_values(target.marker, None)) {
            let offset = self.note_offset(word);
            let mut value = self.load_local(offset, guard);
            if self.func.ty(phi) == Type::Bool {
                value = self.equals(value, Operand::constant(1));
            }
            self.pass_operand(value);
        }
        self.branch(Opcode::Bra, guard, target.end);
    }

    fn equals(&mut self, a: Operand, b: Operand) -> Operand {
        let modifiers = SIGNED | variant(Compare::Eq as u8);
        self.compute(Opcode::Isetp, modifiers, &[a, b, TRUE])
    }
}
