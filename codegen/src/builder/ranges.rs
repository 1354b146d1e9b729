//! What a branch says about the range of a value. It holds until the construct around it ends.

use super::Builder;
use crate::ir::{Known, Op, Value};

/// How deep a condition's `and`s and `or`s are searched.
const MAX_DEPTH: u32 = 2;

/// How many of the latest assumptions are searched for a lower bound.
const MAX_RECALLED: usize = 4;

pub(super) enum Assumption {
    /// A value has a lower maximum than before, when this was known of it.
    Narrowed(Value, Known),
    AtLeast(Value, u32),
}

impl Builder {
    /// From here on, `condition` is `truth`.
    pub(super) fn assume(&mut self, condition: Value, truth: bool) {
        self.assume_within(condition, truth, MAX_DEPTH);
    }

    fn assume_within(&mut self, condition: Value, truth: bool, depth: u32) {
        let def = self.func.def(condition);
        let (a, b) = (def.arg(0), def.arg(1));
        let (value, bound, is_strict) = match (def.op, truth) {
            (Op::ULt | Op::ULe, true) => (a, b, def.op == Op::ULt),
            (Op::ULt | Op::ULe, false) => (b, a, def.op == Op::ULe),
            (Op::And, true) | (Op::Or, false) if depth > 0 => {
                return [a, b]
                    .into_iter()
                    .for_each(|part| self.assume_within(part, truth, depth - 1));
            }
            _ => return,
        };
        if let Some(least) = self.func.bits(value)
            && !bound.is_constant()
        {
            self.assumptions.push(Assumption::AtLeast(
                bound,
                least.saturating_add(is_strict.into()),
            ));
        }
        let known = self.func.known(value);
        let max = self.func.known(bound).max.saturating_sub(is_strict.into());
        if max < known.max && !value.is_constant() {
            self.assumptions.push(Assumption::Narrowed(value, known));
            self.func.narrow(value, max);
        }
    }

    /// Keeps only the first `count` assumptions.
    pub(super) fn retract(&mut self, count: usize) {
        for assumption in self.assumptions.drain(count..).rev() {
            if let Assumption::Narrowed(value, known) = assumption {
                self.func.set_known(value, known);
            }
        }
    }

    /// What is known of `value + addend`, if a recent branch shows that this subtracts without
    /// wrapping, as `i - 1` does where `i > 0`.
    pub(super) fn known_difference(&self, value: Value, addend: Value) -> Option<Known> {
        let subtrahend = self.func.bits(addend)?.wrapping_neg();
        let suffices = |assumption: &Assumption| matches!(*assumption, Assumption::AtLeast(bounded, least) if bounded == value && least >= subtrahend);
        let known = self.func.known(value);
        let max = known.max.checked_sub(subtrahend)?;
        let zeros = (known.ones | subtrahend).trailing_zeros();
        let mut recent = self.assumptions.iter().rev().take(MAX_RECALLED);
        recent
            .any(suffices)
            .then(|| Known::new(u32::MAX.unbounded_shl(zeros), max))
    }
}
