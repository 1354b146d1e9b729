//! 16-bit floats. One lives in the low half of a word, whose high half means nothing.
//!
//! The arithmetic works on both halves, so two neighbours of a vector take one instruction if they
//! already share a word, as they do after a load or after another such instruction.

use super::Builder;
use crate::ir::{Op, Value};

impl Builder {
    pub fn high_half(&mut self, word: Value) -> Value {
        self.binary_with(Op::UShr, word, 16)
    }

    /// Whether an instruction can read both halves without another to pack them.
    fn share_a_word(&self, low: Value, high: Value) -> bool {
        (low.is_constant() && high.is_constant())
            || self.func.half_source(low).0 == self.func.half_source(high).0
    }

    fn on_words(&mut self, op: Op, [a, b, c]: [Value; 3]) -> Value {
        match op {
            Op::HMulAdd => self.ternary(op, [a.min(b), a.max(b), c]),
            Op::HNeg => self.unary(op, a),
            _ => self.binary(op, a, b),
        }
    }

    /// `op` on one set of halves. Operands beyond its arity are zero.
    pub fn on_half(&mut self, op: Op, halves: [Value; 3]) -> Value {
        let words = halves.map(|half| match self.func.half_source(half) {
            (_, true) => self.binary(Op::PackHalves, half, half),
            _ => half,
        });
        self.on_words(op, words)
    }

    /// `op` on two sets of halves, in one instruction unless packing them would cost more.
    pub fn on_two_halves(&mut self, op: Op, lows: [Value; 3], highs: [Value; 3]) -> [Value; 2] {
        let apart = (0..3).filter(|&index| !self.share_a_word(lows[index], highs[index]));
        if apart.count() > usize::from(op != Op::HNeg) {
            return [lows, highs].map(|halves| self.on_half(op, halves));
        }
        let words = [0, 1, 2].map(|index| self.binary(Op::PackHalves, lows[index], highs[index]));
        let both = self.on_words(op, words);
        [both, self.high_half(both)]
    }
}
