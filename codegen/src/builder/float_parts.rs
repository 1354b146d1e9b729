//! Taking floats apart and putting them together, on chips with and without instructions for it.

use super::Builder;
use crate::ir::{Op, Value};

const MANTISSA_BITS: u32 = 23;
const EXPONENT_FIELD: u32 = 0xff << MANTISSA_BITS;
const BIAS: i32 = 127;

/// Scaling by two to this power makes a denormal normal.
const DENORMAL_SHIFT: i32 = 32;

impl Builder {
    pub fn fract(&mut self, x: Value) -> Value {
        if self.chip.splits_floats && !self.is_pair(x) {
            return self.unary(Op::FFract, x);
        }
        let whole = self.unary(Op::FFloor, x);
        let rest = self.subtract(x, whole);
        let below_one = if self.is_pair(x) {
            self.double(1f64.next_down())
        } else {
            self.float(1f32.next_down())
        };
        self.binary(Op::FMin, rest, below_one)
    }

    pub fn ldexp(&mut self, mut x: Value, exponent: Value) -> Value {
        if self.is_pair(x) {
            return self.double_ldexp(x, exponent);
        }
        if self.chip.splits_floats {
            return self.binary(Op::FLdexp, x, exponent);
        }
        // Three normal factors reach from the largest float to zero, and back.
        let mut rest = self.clamp_signed(exponent, 3 * (1 - BIAS), 3 * BIAS);
        for _ in 0..3 {
            let step = self.clamp_signed(rest, 1 - BIAS, BIAS);
            rest = self.binary(Op::ISub, rest, step);
            let biased = self.binary_with(Op::IAdd, step, BIAS as u32);
            let factor = self.binary_with(Op::Shl, biased, MANTISSA_BITS);
            x = self.binary(Op::FMul, x, factor);
        }
        x
    }

    /// The mantissa, from a half to one, and the exponent. Both are zero for zero.
    pub fn frexp(&mut self, x: Value) -> [Value; 2] {
        if self.is_pair(x) {
            return self.double_frexp(x);
        }
        if self.chip.splits_floats {
            return [Op::FMantissa, Op::FExponent].map(|op| self.unary(op, x));
        }
        let field = self.binary_with(Op::And, x, EXPONENT_FIELD);
        let is_small = self.binary(Op::IEq, field, Value::ZERO);
        let scaled = self.scale(x, 2f32.powi(DENORMAL_SHIFT));
        let normal = self.select(is_small, scaled, x);
        let [small_bias, bias] =
            [1 - BIAS - DENORMAL_SHIFT, 1 - BIAS].map(|bias| self.constant(bias as u32));
        let bias = self.select(is_small, small_bias, bias);
        let biased = self.bits_at(normal, MANTISSA_BITS, 8, false);
        let exponent = self.binary(Op::IAdd, biased, bias);
        let fraction = self.binary_with(Op::And, normal, !EXPONENT_FIELD);
        let mantissa = self.binary_with(Op::Or, fraction, 0.5f32.to_bits());
        let is_zero = self.binary(Op::FEq, x, Value::ZERO);
        [
            self.select(is_zero, x, mantissa),
            self.select(is_zero, Value::ZERO, exponent),
        ]
    }
}
