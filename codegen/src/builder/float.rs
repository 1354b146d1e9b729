//! Float functions of scalars, from what GPUs have, within WGSL's error bounds.

use std::f32::consts::{FRAC_PI_2, LN_2, LOG2_E, PI, TAU};

use super::Builder;
use crate::ir::{Op, Value};

/// atan(t) / t as a polynomial in t², for t up to 1. Abramowitz and Stegun, 4.4.49.
const ARC_TANGENT: [f32; 9] = [
    1.0,
    -0.333_331_47,
    0.199_935_51,
    -0.142_089,
    0.106_562_64,
    -0.075_289_64,
    0.042_909_615,
    -0.016_165_737,
    0.002_866_225_7,
];

/// acos(x) / √(1 − x), for x from 0 to 1. Abramowitz and Stegun, 4.4.46.
const ARC_COSINE: [f32; 8] = [
    FRAC_PI_2,
    -0.214_598_8,
    0.088_978_99,
    -0.050_174_303,
    0.030_891_88,
    -0.017_088_126,
    0.006_670_09,
    -0.001_262_491_1,
];

/// How many operations back a clamp is sought.
const BOUND_DEPTH: u32 = 4;

impl Builder {
    pub fn scale(&mut self, x: Value, factor: f32) -> Value {
        self.binary_with(Op::FMul, x, factor.to_bits())
    }

    fn offset(&mut self, x: Value, addend: f32) -> Value {
        self.binary_with(Op::FAdd, x, addend.to_bits())
    }

    pub fn subtract(&mut self, a: Value, b: Value) -> Value {
        let negated = self.unary(Op::FNeg, b);
        self.binary(Op::FAdd, a, negated)
    }

    fn subtract_from(&mut self, minuend: f32, x: Value) -> Value {
        let minuend = self.float(minuend);
        self.subtract(minuend, x)
    }

    /// `c - a * b`, rounded once.
    pub fn mul_subtract(&mut self, a: Value, b: Value, c: Value) -> Value {
        let negated = self.unary(Op::FNeg, a);
        self.mul_add(negated, b, c)
    }

    pub fn scale_and_offset(&mut self, x: Value, factor: f32, addend: f32) -> Value {
        let (factor, addend) = (self.float(factor), self.float(addend));
        self.mul_add(x, factor, addend)
    }

    pub fn divide(&mut self, a: Value, b: Value) -> Value {
        if self.is_pair(a) || self.is_pair(b) {
            return self.double_divide(a, b);
        }
        let reciprocal = self.unary(Op::FRcp, b);
        self.binary(Op::FMul, a, reciprocal)
    }

    pub fn float_remainder(&mut self, a: Value, b: Value) -> Value {
        let quotient = self.divide(a, b);
        let whole = self.unary(Op::FTrunc, quotient);
        self.mul_subtract(whole, b, a)
    }

    /// Saturates, as WGSL asks, at the last integer that a float can hold.
    pub fn float_to_integer(&mut self, mut x: Value, signed: bool) -> Value {
        if self.is_pair(x) {
            return self.float_to_word(x, signed);
        }
        // The conversion truncates, and takes all negative numbers to an unsigned zero.
        let def = self.func.def(x);
        if def.op == Op::FTrunc || (def.op == Op::FFloor && !signed) {
            x = def.arg(0);
        }
        let limit = if signed {
            i32::MAX as f32
        } else {
            u32::MAX as f32
        };
        // Half the limit leaves room for the bound's own rounding.
        let bound = self.upper_bound(x, BOUND_DEPTH);
        if bound.is_none_or(|bound| bound >= limit / 2.0) {
            x = self.binary_with(Op::FMin, x, limit.next_down().to_bits());
        }
        self.float_to_word(x, signed)
    }

    /// Roughly the most that `x` can be, if it is a clamped value that has been scaled and rounded, as
    /// in packing a colour. Such a value is no NaN.
    fn upper_bound(&self, x: Value, depth: u32) -> Option<f32> {
        let (def, depth) = (self.func.def(x), depth.checked_sub(1)?);
        let constant = |index: usize| {
            let number = f32::from_bits(self.func.bits(def.arg(index))?);
            Some(number).filter(|it| it.is_finite() && *it >= 0.0)
        };
        let scaled =
            || Some(constant(1).filter(|&it| it > 0.0)? * self.upper_bound(def.arg(0), depth)?);
        match def.op {
            Op::FSaturate => Some(1.0),
            Op::FMin => constant(1),
            Op::FMul => scaled(),
            Op::FMulAdd => Some(constant(2)? + scaled()?),
            Op::FAdd => Some(constant(1)? + self.upper_bound(def.arg(0), depth)?),
            Op::FFloor | Op::FCeil | Op::FRound => Some(1.0 + self.upper_bound(def.arg(0), depth)?),
            _ => None,
        }
    }

    pub fn clamp(&mut self, x: Value, low: Value, high: Value) -> Value {
        if low == Value::ZERO && high == self.float(1.0) {
            return self.unary(Op::FSaturate, x);
        }
        let raised = self.binary(Op::FMax, x, low);
        self.binary(Op::FMin, raised, high)
    }

    pub fn sign(&mut self, x: Value) -> Value {
        if !self.is_pair(x) {
            let (one, magnitude) = (self.float(1.0), self.unary(Op::FAbs, x));
            let sign = self.binary_with(Op::And, x, (-0f32).to_bits());
            let unit = self.binary(Op::Or, sign, one);
            let is_nonzero = self.binary(Op::FLt, Value::ZERO, magnitude);
            return self.select(is_nonzero, unit, Value::ZERO);
        }
        let (one, minus_one) = (self.float(1.0), self.float(-1.0));
        let is_positive = self.binary(Op::FLt, Value::ZERO, x);
        let is_negative = self.binary(Op::FLt, x, Value::ZERO);
        let otherwise = self.select(is_negative, minus_one, Value::ZERO);
        self.select(is_positive, one, otherwise)
    }

    /// Exactly `a` at 0 and exactly `b` at 1.
    pub fn mix(&mut self, a: Value, b: Value, t: Value) -> Value {
        if let (Some(from), Some(to)) = (self.func.bits(a), self.func.bits(b)) {
            let (from, to) = (f32::from_bits(from), f32::from_bits(to));
            // One operation is as good as two if the distance between the ends is exact.
            let distance = to - from;
            if distance + from == to && to - distance == from {
                let distance = self.float(distance);
                return self.mul_add(distance, t, a);
            }
        }
        let rest = self.mul_subtract(t, a, a);
        self.mul_add(b, t, rest)
    }

    pub fn step(&mut self, edge: Value, x: Value) -> Value {
        let reached = self.binary(Op::FLe, edge, x);
        let one = self.float(1.0);
        self.select(reached, one, Value::ZERO)
    }

    pub fn smooth_step(&mut self, low: Value, high: Value, x: Value) -> Value {
        let (above, width) = (self.subtract(x, low), self.subtract(high, low));
        let ratio = self.divide(above, width);
        let t = self.unary(Op::FSaturate, ratio);
        let square = self.binary(Op::FMul, t, t);
        let slope = self.scale_and_offset(t, -2.0, 3.0);
        self.binary(Op::FMul, square, slope)
    }

    pub fn exp(&mut self, x: Value) -> Value {
        let exponent = self.scale(x, LOG2_E);
        self.unary(Op::FExp2, exponent)
    }

    pub fn log(&mut self, x: Value) -> Value {
        let log2 = self.unary(Op::FLog2, x);
        self.scale(log2, LN_2)
    }

    pub fn pow(&mut self, x: Value, y: Value) -> Value {
        match self.func.bits(y).map(f32::from_bits) {
            Some(0.5) => return self.unary(Op::FSqrt, x),
            Some(power @ (1.0 | 2.0 | 3.0 | 4.0 | 5.0 | 6.0 | 8.0)) => {
                return self.whole_power(x, power as u32);
            }
            _ => {}
        }
        let log2 = self.unary(Op::FLog2, x);
        let exponent = self.binary(Op::FMul, log2, y);
        self.unary(Op::FExp2, exponent)
    }

    fn whole_power(&mut self, x: Value, power: u32) -> Value {
        if power == 1 {
            return x;
        }
        let root = self.whole_power(x, power / 2);
        let square = self.binary(Op::FMul, root, root);
        if power % 2 == 1 {
            self.binary(Op::FMul, square, x)
        } else {
            square
        }
    }

    /// `op` is `FSin` or `FCos`.
    pub fn circular(&mut self, op: Op, radians: Value) -> Value {
        let turns = self.scale(radians, TAU.recip());
        self.unary(op, turns)
    }

    pub fn tan(&mut self, x: Value) -> Value {
        let (sine, cosine) = (self.circular(Op::FSin, x), self.circular(Op::FCos, x));
        self.divide(sine, cosine)
    }

    /// (eˣ + `sign` e⁻ˣ) / 2.
    pub fn hyperbolic(&mut self, x: Value, sign: f32) -> Value {
        let exponent = self.scale(x, LOG2_E);
        let negated = self.unary(Op::FNeg, exponent);
        let [rising, falling] = [exponent, negated].map(|power| self.unary(Op::FExp2, power));
        let falling = self.scale(falling, sign);
        let sum = self.binary(Op::FAdd, rising, falling);
        self.scale(sum, 0.5)
    }

    /// 1 − 2 / (e²ˣ + 1), which stays finite where sinh and cosh do not.
    pub fn tanh(&mut self, x: Value) -> Value {
        let exponent = self.scale(x, 2.0 * LOG2_E);
        let power = self.unary(Op::FExp2, exponent);
        let denominator = self.offset(power, 1.0);
        let reciprocal = self.unary(Op::FRcp, denominator);
        self.scale_and_offset(reciprocal, -2.0, 1.0)
    }

    /// log(x + √(x² + `addend`)).
    fn inverse_hyperbolic(&mut self, x: Value, addend: f32) -> Value {
        let addend = self.float(addend);
        let square = self.mul_add(x, x, addend);
        let root = self.unary(Op::FSqrt, square);
        let sum = self.binary(Op::FAdd, x, root);
        self.log(sum)
    }

    pub fn asinh(&mut self, x: Value) -> Value {
        let magnitude = self.unary(Op::FAbs, x);
        let result = self.inverse_hyperbolic(magnitude, 1.0);
        self.flip_sign_with(result, x)
    }

    pub fn acosh(&mut self, x: Value) -> Value {
        self.inverse_hyperbolic(x, -1.0)
    }

    pub fn atanh(&mut self, x: Value) -> Value {
        let (above, below) = (self.offset(x, 1.0), self.subtract_from(1.0, x));
        let ratio = self.divide(above, below);
        let log2 = self.unary(Op::FLog2, ratio);
        self.scale(log2, 0.5 * LN_2)
    }

    pub fn flip_sign_with(&mut self, value: Value, signed: Value) -> Value {
        let sign = self.binary_with(Op::And, signed, (-0f32).to_bits());
        self.binary(Op::Xor, value, sign)
    }

    fn polynomial(&mut self, x: Value, coefficients: &[f32]) -> Value {
        let mut sum = None;
        for &coefficient in coefficients.iter().rev() {
            let coefficient = self.float(coefficient);
            sum = Some(sum.map_or(coefficient, |sum| self.mul_add(sum, x, coefficient)));
        }
        sum.unwrap_or(Value::ZERO)
    }

    /// `about - angle` if `condition` holds.
    fn mirror_if(&mut self, condition: Value, about: f32, angle: Value) -> Value {
        let mirrored = self.subtract_from(about, angle);
        self.select(condition, mirrored, angle)
    }

    fn acos_of_magnitude(&mut self, x: Value) -> Value {
        let magnitude = self.unary(Op::FAbs, x);
        let rest = self.subtract_from(1.0, magnitude);
        let root = self.unary(Op::FSqrt, rest);
        let factor = self.polynomial(magnitude, &ARC_COSINE);
        self.binary(Op::FMul, root, factor)
    }

    pub fn acos(&mut self, x: Value) -> Value {
        let angle = self.acos_of_magnitude(x);
        let is_negative = self.binary(Op::FLt, x, Value::ZERO);
        self.mirror_if(is_negative, PI, angle)
    }

    pub fn asin(&mut self, x: Value) -> Value {
        let complement = self.acos_of_magnitude(x);
        let angle = self.subtract_from(FRAC_PI_2, complement);
        self.flip_sign_with(angle, x)
    }

    /// The angle in the first quadrant whose tangent is `t`, or if `is_steep` is 1 / `t`.
    fn first_quadrant_angle(&mut self, t: Value, is_steep: Value) -> Value {
        let square = self.binary(Op::FMul, t, t);
        let factor = self.polynomial(square, &ARC_TANGENT);
        let angle = self.binary(Op::FMul, t, factor);
        self.mirror_if(is_steep, FRAC_PI_2, angle)
    }

    pub fn atan(&mut self, x: Value) -> Value {
        let magnitude = self.unary(Op::FAbs, x);
        let reciprocal = self.unary(Op::FRcp, magnitude);
        let t = self.binary(Op::FMin, magnitude, reciprocal);
        let is_steep = self.binary(Op::FLt, reciprocal, magnitude);
        let angle = self.first_quadrant_angle(t, is_steep);
        self.flip_sign_with(angle, x)
    }

    pub fn atan2(&mut self, y: Value, x: Value) -> Value {
        let [rise, run] = [y, x].map(|side| self.unary(Op::FAbs, side));
        let shorter = self.binary(Op::FMin, rise, run);
        let longer = self.binary(Op::FMax, rise, run);
        // At the origin this gives zero where 0 / 0 would give NaN.
        let longer = self.binary_with(Op::FMax, longer, f32::MIN_POSITIVE.to_bits());
        let t = self.divide(shorter, longer);
        let is_steep = self.binary(Op::FLt, run, rise);
        let angle = self.first_quadrant_angle(t, is_steep);
        let is_left = self.binary(Op::FLt, x, Value::ZERO);
        let angle = self.mirror_if(is_left, PI, angle);
        self.flip_sign_with(angle, y)
    }
}
