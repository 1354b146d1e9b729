//! Integer operations that GPUs lack, with WGSL's results in the edge cases.

use super::Builder;
use crate::ir::{Op, Value};

impl Builder {
    /// The quotient and the remainder. Dividing by zero is dividing by one.
    pub fn unsigned_divide(&mut self, a: Value, b: Value) -> (Value, Value) {
        let b = self.binary(Op::UMax, b, Value::ONE);
        if self.is_pair(b) {
            return self.long_divide(a, b);
        }
        let Some(divisor) = self.func.bits(b) else {
            return self.divide_by_reciprocal(a, b);
        };
        if divisor.is_power_of_two() {
            let quotient = self.binary_with(Op::UShr, a, divisor.ilog2());
            return (quotient, self.binary_with(Op::And, a, divisor - 1));
        }
        let quotient = self.divide_by_constant(a, divisor);
        let remainder = self.remainder(a, b, quotient);
        // This changes nothing, but bounds the remainder for the index checks that follow.
        self.func.narrow(remainder, divisor - 1);
        (quotient, remainder)
    }

    fn remainder(&mut self, a: Value, b: Value, quotient: Value) -> Value {
        let product = self.binary(Op::IMul, quotient, b);
        self.binary(Op::ISub, a, product)
    }

    /// Granlund and Montgomery, "Division by Invariant Integers using Multiplication".
    fn divide_by_constant(&mut self, a: Value, divisor: u32) -> Value {
        let largest = u128::from(self.func.known(a).max);
        let wide = u128::from(divisor);
        let multiplier = |shift: u32| (1u128 << (32 + shift)).div_ceil(wide);
        let log = divisor.ilog2();
        let is_exact = |&shift: &u32| {
            let excess = multiplier(shift) * wide - (1 << (32 + shift));
            excess * largest < 1 << (32 + shift)
        };
        if let Some(shift) = [0, log].into_iter().find(is_exact) {
            let high = self.binary_with(Op::UMulHigh, a, multiplier(shift) as u32);
            return self.binary_with(Op::UShr, high, shift);
        }
        // The multiplier has 33 bits. Its top bit adds `a`, in halves so that nothing overflows.
        let high = self.binary_with(Op::UMulHigh, a, multiplier(log + 1) as u32);
        let difference = self.binary(Op::ISub, a, high);
        let half = self.binary(Op::UShr, difference, Value::ONE);
        let sum = self.binary(Op::IAdd, half, high);
        self.binary_with(Op::UShr, sum, log)
    }

    /// Rodeheffer, "Software Integer Division": a float estimate of 2³² / `b` from below, one
    /// Newton step, and a quotient that is then at most two short.
    fn divide_by_reciprocal(&mut self, a: Value, b: Value) -> (Value, Value) {
        const JUST_BELOW_2_TO_32: f32 = 4_294_966_784.0;
        let float = self.unary(Op::UToF, b);
        let reciprocal = self.unary(Op::FRcp, float);
        let scaled = self.scale(reciprocal, JUST_BELOW_2_TO_32);
        let estimate = self.unary(Op::FToU, scaled);
        let negated = self.negate(b);
        let error = self.binary(Op::IMul, negated, estimate);
        let correction = self.binary(Op::UMulHigh, estimate, error);
        let inverse = self.binary(Op::IAdd, estimate, correction);

        let mut quotient = self.binary(Op::UMulHigh, a, inverse);
        let mut remainder = self.remainder(a, b, quotient);
        for _ in 0..2 {
            let is_short = self.binary(Op::ULe, b, remainder);
            let more = self.binary(Op::IAdd, quotient, Value::ONE);
            let less = self.binary(Op::ISub, remainder, b);
            quotient = self.select(is_short, more, quotient);
            remainder = self.binary(Op::UMin, less, remainder);
        }
        (quotient, remainder)
    }

    /// Rounds towards zero. Dividing by zero, or the lowest number by -1, is dividing by one.
    pub fn signed_divide(&mut self, a: Value, b: Value) -> (Value, Value) {
        if let Some(divisor @ 2..=0x4000_0000) = self.func.bits(b)
            && divisor.is_power_of_two()
            && !self.is_pair(a)
            && !self.is_non_negative(a)
        {
            // A shift rounds down, so a negative number first gains one less than the divisor.
            let (shift, sign) = (divisor.ilog2(), self.sign_bits(a));
            let bias = self.binary_with(Op::UShr, sign, 32 - shift);
            let biased = self.binary(Op::IAdd, a, bias);
            let multiple = self.binary_with(Op::And, biased, divisor.wrapping_neg());
            let quotient = self.binary_with(Op::IShr, biased, shift);
            return (quotient, self.binary(Op::ISub, a, multiple));
        }
        let magnitudes = [a, b].map(|value| self.absolute(value));
        let (quotient, remainder) = self.unsigned_divide(magnitudes[0], magnitudes[1]);
        let [a_sign, b_sign] = [a, b].map(|value| self.sign_bits(value));
        let sign = self.binary(Op::Xor, a_sign, b_sign);
        (
            self.negate_if(quotient, sign),
            self.negate_if(remainder, a_sign),
        )
    }

    /// All ones if `value`, a word or a pair, is negative, and otherwise zero.
    fn sign_bits(&mut self, value: Value) -> Value {
        let top = if self.is_pair(value) {
            self.words_of(value)[1]
        } else {
            value
        };
        self.binary_with(Op::IShr, top, 31)
    }

    /// Negates `value` if `sign` is all ones, and not if it is zero.
    fn negate_if(&mut self, value: Value, sign: Value) -> Value {
        let flipped = self.binary(Op::Xor, value, sign);
        self.binary(Op::ISub, flipped, sign)
    }

    pub fn negate(&mut self, value: Value) -> Value {
        self.binary(Op::ISub, Value::ZERO, value)
    }

    pub fn absolute(&mut self, value: Value) -> Value {
        if self.is_non_negative(value) {
            return value;
        }
        let negated = self.negate(value);
        self.binary(Op::IMax, value, negated)
    }

    pub fn clamp_signed(&mut self, value: Value, low: i32, high: i32) -> Value {
        let raised = self.binary_with(Op::IMax, value, low as u32);
        self.binary_with(Op::IMin, raised, high as u32)
    }

    /// `LeadingZeros` or `TrailingZeros` of a number with this many `bits`, which is the count for zero.
    pub fn count_zeros(&mut self, op: Op, mut value: Value, bits: u32) -> Value {
        if op == Op::LeadingZeros && bits < 32 {
            value = self.binary_with(Op::Shl, value, 32 - bits);
        }
        let zeros = self.unary(op, value);
        self.binary_with(Op::UMin, zeros, bits)
    }

    /// The index of the highest bit that differs from the sign, or all ones.
    pub fn first_leading_bit(&mut self, mut value: Value, signed: bool, bits: u32) -> Value {
        if signed {
            let sign = self.sign_bits(value);
            value = self.binary(Op::Xor, value, sign);
        }
        let zeros = self.count_zeros(Op::LeadingZeros, value, bits);
        self.binary(Op::ISub, Value::small(bits - 1), zeros)
    }

    /// The bits of the word or the pair that holds `value`.
    fn container_bits(&self, value: Value) -> u32 {
        if self.is_pair(value) { 64 } else { 32 }
    }

    /// Cuts a field to the `bits` of `value`. Gives its offset, and the container's bits that it lacks.
    fn bit_field(
        &mut self,
        value: Value,
        [offset, count]: [Value; 2],
        bits: u32,
    ) -> (Value, Value) {
        let offset = self.binary_with(Op::UMin, offset, bits);
        let room = self.binary(Op::ISub, Value::small(bits), offset);
        let count = self.binary(Op::UMin, count, room);
        (
            offset,
            self.binary(Op::ISub, Value::small(self.container_bits(value)), count),
        )
    }

    /// `value`, or zero if the field is empty. `spare` then counts all the bits, and a shift by
    /// that many would shift by none.
    fn unless_empty(&mut self, spare: Value, value: Value) -> Value {
        let is_empty = self.binary_with(Op::IEq, spare, self.container_bits(value));
        self.select(is_empty, Value::ZERO, value)
    }

    fn low_mask(&mut self, like: Value, spare: Value) -> Value {
        let ones = if self.is_pair(like) {
            self.long(u64::MAX)
        } else {
            self.constant(u32::MAX)
        };
        let mask = self.binary(Op::UShr, ones, spare);
        self.unless_empty(spare, mask)
    }

    /// A field of a word at a constant place.
    pub fn bits_at(&mut self, word: Value, offset: u32, count: u32, signed: bool) -> Value {
        self.extract_bits(word, [offset, count].map(Value::small), signed, 32)
    }

    /// `place` is the offset and the count.
    pub fn extract_bits(
        &mut self,
        value: Value,
        place: [Value; 2],
        signed: bool,
        bits: u32,
    ) -> Value {
        let (offset, spare) = self.bit_field(value, place, bits);
        if signed {
            let above = self.binary(Op::ISub, spare, offset);
            let at_top = self.binary(Op::Shl, value, above);
            let field = self.binary(Op::IShr, at_top, spare);
            return self.unless_empty(spare, field);
        }
        let at_bottom = self.binary(Op::UShr, value, offset);
        let mask = self.low_mask(value, spare);
        self.binary(Op::And, at_bottom, mask)
    }

    pub fn insert_bits(
        &mut self,
        base: Value,
        field: Value,
        place: [Value; 2],
        bits: u32,
    ) -> Value {
        let (offset, spare) = self.bit_field(base, place, bits);
        let low_mask = self.low_mask(base, spare);
        let mask = self.binary(Op::Shl, low_mask, offset);
        let others = self.unary(Op::Not, mask);
        let kept = self.binary(Op::And, base, others);
        let field = self.binary(Op::And, field, low_mask);
        let placed = self.binary(Op::Shl, field, offset);
        self.binary(Op::Or, kept, placed)
    }
}
