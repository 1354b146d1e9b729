//! What a branch says about the range of a value. It holds until the construct around it ends.

use super::Builder;
use crate::ir::{Op, Value};

/// How deep a condition's `and`s and `or`s are searched.
const MAX_DEPTH: u32 = 2;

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
        let (known, max) = (
            self.func.known(value),
            self.func.known(bound).max.saturating_sub(is_strict.into()),
        );
        if max < known.max && !value.is_constant() {
            self.assumptions.push((value, known));
            self.func.narrow(value, max);
        }
    }

    /// Keeps only the first `count` assumptions.
    pub(super) fn retract(&mut self, count: usize) {
        for (value, known) in self.assumptions.drain(count..).rev() {
            self.func.set_known(value, known);
        }
    }
}
