//! 64-bit integers, from operations on words. A word that meets one is sign-extended.
//!
//! A 64-bit number is a *pair*: a `Tuple` of its low and high word. The builder's ordinary entry
//! points take pairs too, so the code for a built-in function serves every width.

use super::Builder;
use crate::ir::{Op, Type, Value};

const TWO_TO_32: f32 = 4_294_967_296.0;

impl Builder {
    pub fn pair(&mut self, words: [Value; 2]) -> Value {
        self.has_pairs = true;
        self.numbered_tuple(&words)
    }

    #[inline]
    pub fn is_pair(&self, value: Value) -> bool {
        self.has_pairs && self.func.ty(value) == Type::Words
    }

    /// The low and the high word of a pair.
    pub fn words_of(&self, pair: Value) -> [Value; 2] {
        let words = self.func.words(&pair);
        [words[0], words[1]]
    }

    pub fn long(&mut self, bits: u64) -> Value {
        let words = [bits as u32, (bits >> 32) as u32].map(|word| self.constant(word));
        self.pair(words)
    }

    /// The words of a pair, or of a word and its sign.
    pub fn long_words(&mut self, x: Value) -> [Value; 2] {
        if self.is_pair(x) {
            self.words_of(x)
        } else {
            [x, self.binary_with(Op::IShr, x, 31)]
        }
    }

    pub(super) fn long_unary(&mut self, op: Op, x: Value) -> Value {
        let words = self.words_of(x);
        let [low, high] = words.map(|word| self.unary(op, word));
        // A count of zeros is all ones for an empty word, and stays so.
        let mut first_of = |near: Value, far: Value| {
            let far = self.binary_with(Op::Or, far, 32);
            self.binary(Op::UMin, near, far)
        };
        match op {
            Op::LeadingZeros => first_of(high, low),
            Op::TrailingZeros => first_of(low, high),
            Op::CountOnes => self.binary(Op::IAdd, low, high),
            Op::ReverseBits => self.pair([high, low]),
            _ => self.pair([low, high]),
        }
    }

    pub(super) fn long_binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        let [x, y] = [a, b].map(|operand| self.long_words(operand));
        let words = match op {
            Op::IAdd | Op::ISub => {
                let [low, high] = [0, 1].map(|word| self.binary(op, x[word], y[word]));
                let carries = self.binary(Op::ULt, if op == Op::IAdd { low } else { x[0] }, y[0]);
                let carry = self.word_of_bool(carries);
                [low, self.binary(op, high, carry)]
            }
            Op::IMul => {
                let carried = self.binary(Op::UMulHigh, x[0], y[0]);
                let high = [0, 1].into_iter().fold(carried, |sum, word| {
                    let product = self.binary(Op::IMul, x[word], y[1 - word]);
                    self.binary(Op::IAdd, sum, product)
                });
                [self.binary(Op::IMul, x[0], y[0]), high]
            }
            Op::UMin | Op::UMax | Op::IMin | Op::IMax => {
                let less = if matches!(op, Op::UMin | Op::UMax) {
                    Op::ULt
                } else {
                    Op::ILt
                };
                let is_less = self.long_compare(less, x, y);
                let [yes, no] = if matches!(op, Op::UMin | Op::IMin) {
                    [x, y]
                } else {
                    [y, x]
                };
                [0, 1].map(|word| self.select(is_less, yes[word], no[word]))
            }
            Op::Shl | Op::UShr | Op::IShr => self.long_shift(op, x, y[0]),
            _ if op.is_comparison() => return self.long_compare(op, x, y),
            _ => [0, 1].map(|word| self.binary(op, x[word], y[word])),
        };
        self.pair(words)
    }

    fn long_compare(&mut self, op: Op, x: [Value; 2], y: [Value; 2]) -> Value {
        let low_op = match op {
            Op::ILt => Op::ULt,
            Op::ILe => Op::ULe,
            _ => op,
        };
        let by_low = self.binary(low_op, x[0], y[0]);
        let by_high = self.binary(op, x[1], y[1]);
        match op {
            Op::IEq => self.binary(Op::And, by_low, by_high),
            Op::INe => self.binary(Op::Or, by_low, by_high),
            _ => {
                let ties = self.binary(Op::IEq, x[1], y[1]);
                self.select(ties, by_low, by_high)
            }
        }
    }

    fn long_shift(&mut self, op: Op, [low, high]: [Value; 2], count: Value) -> [Value; 2] {
        // Bits go from the `source` word to the `sink`.
        let (source, sink, along, back) = match op {
            Op::Shl => (low, high, Op::Shl, Op::UShr),
            _ => (high, low, Op::UShr, Op::Shl),
        };
        let moved = self.binary(op, source, count);
        // In two steps, so that a count of zero carries nothing.
        let rest = self.unary(Op::Not, count);
        let carried = self.binary(back, source, Value::ONE);
        let carried = self.binary(back, carried, rest);
        let kept = self.binary(along, sink, count);
        let merged = self.binary(Op::Or, kept, carried);
        let fill = if op == Op::IShr {
            self.binary_with(op, high, 31)
        } else {
            Value::ZERO
        };
        let whole_word = self.binary_with(Op::And, count, 32);
        let is_far = self.binary(Op::INe, whole_word, Value::ZERO);
        let source = self.select(is_far, fill, moved);
        let sink = self.select(is_far, moved, merged);
        if op == Op::Shl {
            [source, sink]
        } else {
            [sink, source]
        }
    }

    /// A reciprocal that is a little too small gives 47 bits of the quotient at a time. `b` is not zero.
    pub(super) fn long_divide(&mut self, a: Value, b: Value) -> (Value, Value) {
        let [a, b] = [a, b].map(|operand| {
            let words = self.long_words(operand);
            self.pair(words)
        });
        let divisor = self.long_to_double(b, false);
        let reciprocal = self.unary(Op::FRcp, divisor);
        let just_below_one = self.double(1.0 - 2f64.powi(-48));
        let reciprocal = self.binary(Op::FMul, reciprocal, just_below_one);
        let (mut quotient, mut remainder) = (self.long(0), a);
        for _ in 0..2 {
            let dividend = self.long_to_double(remainder, false);
            let estimate = self.binary(Op::FMul, dividend, reciprocal);
            let part = self.magnitude_to_long(estimate);
            let taken = self.binary(Op::IMul, part, b);
            quotient = self.binary(Op::IAdd, quotient, part);
            remainder = self.binary(Op::ISub, remainder, taken);
        }
        let is_short = self.binary(Op::ULe, b, remainder);
        let more = self.binary(Op::IAdd, quotient, Value::ONE);
        let less = self.binary(Op::ISub, remainder, b);
        (
            self.select(is_short, more, quotient),
            self.select(is_short, less, remainder),
        )
    }

    pub fn word_to_double(&mut self, x: Value, signed: bool) -> Value {
        self.double_operation(if signed { Op::IToD } else { Op::UToD }, &[x])
    }

    pub fn long_to_double(&mut self, x: Value, signed: bool) -> Value {
        let [low, high] = self.words_of(x);
        let low = self.word_to_double(low, false);
        let high = self.word_to_double(high, signed);
        let scale = self.float(TWO_TO_32);
        self.mul_add(high, scale, low)
    }

    pub fn long_to_float(&mut self, x: Value, signed: bool) -> Value {
        let magnitude = if signed { self.absolute(x) } else { x };
        let shift = self.count_zeros(Op::LeadingZeros, self.words_of(magnitude)[1], 32);
        let normal = self.binary(Op::Shl, magnitude, shift);
        let [low, high] = self.words_of(normal);
        // Whatever is dropped can still break a tie.
        let sticky = self.binary(Op::UMin, low, Value::ONE);
        let leading = self.binary(Op::Or, high, sticky);
        let rounded = self.unary(Op::UToF, leading);
        let exponent = self.binary(Op::ISub, Value::small(127 + 32), shift);
        let factor = self.binary_with(Op::Shl, exponent, 23);
        let result = self.binary(Op::FMul, rounded, factor);
        if signed {
            self.flip_sign_with(result, self.words_of(x)[1])
        } else {
            result
        }
    }

    /// Saturates. `x` is a float of either width.
    pub(super) fn float_to_word(&mut self, x: Value, signed: bool) -> Value {
        match (self.is_pair(x), signed) {
            (true, true) => self.double_operation(Op::DToI, &[x]),
            (true, false) => self.double_operation(Op::DToU, &[x]),
            (false, true) => self.unary(Op::FToI, x),
            (false, false) => self.unary(Op::FToU, x),
        }
    }

    /// `x` is from zero to below 2⁶⁴.
    fn magnitude_to_long(&mut self, x: Value) -> Value {
        let scaled = self.scale(x, TWO_TO_32.recip());
        let high = self.unary(Op::FFloor, scaled);
        let scale = self.float(-TWO_TO_32);
        let low = self.mul_add(high, scale, x);
        let words = [low, high].map(|part| self.float_to_word(part, false));
        self.pair(words)
    }

    /// Saturates at the last integer that a float of its width can hold.
    pub fn float_to_long(&mut self, x: Value, signed: bool) -> Value {
        let (low, end) = if signed {
            (i64::MIN as f32, i64::MAX as f32)
        } else {
            (0.0, u64::MAX as f32)
        };
        let low = self.float(low);
        let high = if self.is_pair(x) {
            self.double(f64::from(end).next_down())
        } else {
            self.float(end.next_down())
        };
        let in_range = self.clamp(x, low, high);
        let magnitude = self.unary(Op::FAbs, in_range);
        let long = self.magnitude_to_long(magnitude);
        if !signed {
            return long;
        }
        let is_negative = self.binary(Op::FLt, x, Value::ZERO);
        let negated = self.negate(long);
        self.select(is_negative, negated, long)
    }
}
