//! 64-bit floats, as [pairs](Builder::pair). A word that meets one is an `f32`, and is widened.

use super::Builder;
use crate::ir::{Inst, Known, Op, Type, Value};

const SIGN: u32 = 1 << 31;
/// Where the exponent is in the high word.
const EXPONENT_SHIFT: u32 = 20;
const EXPONENT_FIELD: u32 = 0x7ff << EXPONENT_SHIFT;
const BIAS: i32 = 1023;

/// Scaling by two to this power makes a denormal normal.
const DENORMAL_SHIFT: i32 = 64;

/// Each Newton step doubles the 20 good bits of the hardware's estimate.
const NEWTON_STEPS: usize = 2;

impl Builder {
    pub fn double(&mut self, number: f64) -> Value {
        self.long(number.to_bits())
    }

    pub fn widen_float(&mut self, x: Value) -> Value {
        match self.func.bits(x) {
            Some(bits) => self.double(f32::from_bits(bits).into()),
            None if self.is_pair(x) => x,
            None => self.double_operation(Op::FToD, &[x]),
        }
    }

    pub fn narrow_float(&mut self, x: Value) -> Value {
        if self.is_pair(x) {
            self.double_operation(Op::DToF, &[x])
        } else {
            x
        }
    }

    /// One of the operations that take or give a double.
    pub(super) fn double_operation(&mut self, op: Op, operands: &[Value]) -> Value {
        let args = [0, 1, 2].map(|index| operands.get(index).copied().unwrap_or(Value::ZERO));
        self.cost += 4;
        let ty = op.double_result();
        let result = self.intern(Inst::pure(op, ty, args), Known::NOTHING);
        if ty != Type::Words {
            return result;
        }
        let words = self.extract_words(result);
        self.pair(words)
    }

    fn on_doubles<const N: usize>(&mut self, op: Op, operands: [Value; N]) -> Value {
        let operands = operands.map(|operand| self.widen_float(operand));
        self.double_operation(op, &operands)
    }

    fn on_high_word(&mut self, op: Op, x: Value, bits: u32) -> Value {
        let [low, high] = self.words_of(x);
        let high = self.binary_with(op, high, bits);
        self.pair([low, high])
    }

    pub(super) fn double_unary(&mut self, op: Op, x: Value) -> Value {
        match op {
            Op::FNeg => self.on_high_word(Op::Xor, x, SIGN),
            Op::FAbs => self.on_high_word(Op::And, x, !SIGN),
            Op::FFloor => self.on_doubles(Op::DFloor, [x]),
            Op::FCeil => self.on_doubles(Op::DCeil, [x]),
            Op::FTrunc => self.on_doubles(Op::DTrunc, [x]),
            Op::FRound => self.on_doubles(Op::DRound, [x]),
            Op::FSaturate => {
                let raised = self.binary(Op::FMax, x, Value::ZERO);
                self.binary_with(Op::FMin, raised, 1f32.to_bits())
            }
            Op::FRcp => self.double_reciprocal(x),
            Op::FRsqrt => self.double_inverse_root(x),
            Op::FSqrt => self.double_root(x),
            _ => {
                let narrow = self.narrow_float(x);
                self.unary(op, narrow)
            }
        }
    }

    pub(super) fn double_binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        let [a, b] = [a, b].map(|operand| self.widen_float(operand));
        match op {
            Op::FAdd => self.on_doubles(Op::DAdd, [a, b]),
            Op::FMul => self.on_doubles(Op::DMul, [a, b]),
            Op::FEq => self.on_doubles(Op::DEq, [a, b]),
            Op::FLt => self.on_doubles(Op::DLt, [a, b]),
            Op::FLe => self.on_doubles(Op::DLe, [a, b]),
            Op::FMin | Op::FMax => {
                let order = if op == Op::FMin { [b, a] } else { [a, b] };
                let is_beaten = self.on_doubles(Op::DLt, order);
                let number = self.unless_nan(a, b);
                self.select(is_beaten, b, number)
            }
            _ => {
                let (opposite, _) = op.negated().expect("the rest are negated comparisons");
                let holds = self.double_binary(opposite, a, b);
                self.unary(Op::Not, holds)
            }
        }
    }

    pub(super) fn double_mul_add(&mut self, operands: [Value; 3]) -> Value {
        self.on_doubles(Op::DMulAdd, operands)
    }

    /// `x`, or `otherwise` if it is NaN. Newton steps turn the right answers for zero and infinity
    /// into NaN.
    fn unless_nan(&mut self, x: Value, otherwise: Value) -> Value {
        let is_number = self.on_doubles(Op::DEq, [x, x]);
        self.select(is_number, x, otherwise)
    }

    fn double_reciprocal(&mut self, x: Value) -> Value {
        let (estimate, one) = (self.on_doubles(Op::DRcp, [x]), self.double(1.0));
        let refined = (0..NEWTON_STEPS).fold(estimate, |y, _| {
            let error = self.mul_subtract(x, y, one);
            self.mul_add(y, error, y)
        });
        self.unless_nan(refined, estimate)
    }

    pub(super) fn double_divide(&mut self, a: Value, b: Value) -> Value {
        let b = self.widen_float(b);
        let reciprocal = self.double_reciprocal(b);
        let estimate = self.binary(Op::FMul, a, reciprocal);
        let residue = self.mul_subtract(b, estimate, a);
        let refined = self.mul_add(residue, reciprocal, estimate);
        self.unless_nan(refined, estimate)
    }

    fn double_inverse_root(&mut self, x: Value) -> Value {
        let (estimate, one) = (self.on_doubles(Op::DRsqrt, [x]), self.double(1.0));
        let refined = (0..NEWTON_STEPS).fold(estimate, |y, _| {
            let root = self.binary(Op::FMul, x, y);
            let error = self.mul_subtract(root, y, one);
            let half = self.scale(y, 0.5);
            self.mul_add(half, error, y)
        });
        self.unless_nan(refined, estimate)
    }

    fn double_root(&mut self, x: Value) -> Value {
        let inverse = self.double_inverse_root(x);
        let estimate = self.binary(Op::FMul, x, inverse);
        let residue = self.mul_subtract(estimate, estimate, x);
        let half = self.scale(inverse, 0.5);
        let refined = self.mul_add(residue, half, estimate);
        // Zero and infinity are their own roots.
        let is_negative = self.binary(Op::FLt, x, Value::ZERO);
        let special = self.select(is_negative, inverse, x);
        self.unless_nan(refined, special)
    }

    pub(super) fn double_ldexp(&mut self, mut x: Value, exponent: Value) -> Value {
        let mut rest = self.clamp_signed(exponent, 3 * (1 - BIAS), 3 * BIAS);
        for _ in 0..3 {
            let step = self.clamp_signed(rest, 1 - BIAS, BIAS);
            rest = self.binary(Op::ISub, rest, step);
            let biased = self.binary_with(Op::IAdd, step, BIAS as u32);
            let high = self.binary_with(Op::Shl, biased, EXPONENT_SHIFT);
            let factor = self.pair([Value::ZERO, high]);
            x = self.binary(Op::FMul, x, factor);
        }
        x
    }

    pub(super) fn double_frexp(&mut self, x: Value) -> [Value; 2] {
        let field = self.binary_with(Op::And, self.words_of(x)[1], EXPONENT_FIELD);
        let is_small = self.binary(Op::IEq, field, Value::ZERO);
        let scaled = self.scale(x, 2f32.powi(DENORMAL_SHIFT));
        let normal = self.select(is_small, scaled, x);
        let biases = [1 - BIAS - DENORMAL_SHIFT, 1 - BIAS].map(|bias| self.constant(bias as u32));
        let bias = self.select(is_small, biases[0], biases[1]);
        let field = self.binary_with(Op::And, self.words_of(normal)[1], EXPONENT_FIELD);
        let biased = self.binary_with(Op::UShr, field, EXPONENT_SHIFT);
        let exponent = self.binary(Op::IAdd, biased, bias);
        let fraction = self.on_high_word(Op::And, normal, !EXPONENT_FIELD);
        let mantissa = self.on_high_word(Op::Or, fraction, (0.5f64.to_bits() >> 32) as u32);
        let is_zero = self.binary(Op::FEq, x, Value::ZERO);
        [
            self.select(is_zero, x, mantissa),
            self.select(is_zero, Value::ZERO, exponent),
        ]
    }
}
