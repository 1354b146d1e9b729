//! Arithmetic on constant scalars. Nothing here fails: what GLSL leaves undefined gets the value
//! that it would have at run time, so a constant is never refused where a variable would do.
//!
//! A scalar is a `u64`. An integer is extended by its signedness, a boolean is 0 or 1, and a float
//! has the bits of its own width.

use half::f16;
use naga::MathFunction as M;

use crate::syntax::{Binary, Unary};
use crate::types::Scalar;

/// Cuts bits down to those of `scalar`.
pub fn wrap(scalar: Scalar, bits: u64) -> u64 {
    let unused = 64 - scalar.bits();
    match scalar.is_signed() {
        true => ((bits << unused) as i64 >> unused) as u64,
        false => bits << unused >> unused,
    }
}

/// The value of a float.
pub fn to_float(scalar: Scalar, bits: u64) -> f64 {
    match scalar {
        Scalar::F16 => f16::from_bits(bits as u16).into(),
        Scalar::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The value of an integer or a boolean.
pub fn to_integer(scalar: Scalar, bits: u64) -> i128 {
    if scalar.is_signed() {
        (bits as i64).into()
    } else {
        bits.into()
    }
}

/// Converts to any type.
pub fn from_float(scalar: Scalar, value: f64) -> u64 {
    match scalar {
        Scalar::Bool => (value != 0.0).into(),
        Scalar::F16 => f16::from_f64(value).to_bits().into(),
        Scalar::F32 => (value as f32).to_bits().into(),
        Scalar::F64 => value.to_bits(),
        Scalar::I64 => value as i64 as u64,
        Scalar::U64 => value as u64,
        _ if scalar.is_signed() => wrap(scalar, value as i32 as u64),
        _ => wrap(scalar, (value as u32).into()),
    }
}

pub fn convert(from: Scalar, to: Scalar, bits: u64) -> u64 {
    match to {
        _ if from == to => bits,
        _ if from.is_float() => from_float(to, to_float(from, bits)),
        Scalar::Bool => (bits != 0).into(),
        // Going through a double would round twice.
        Scalar::F32 => (to_integer(from, bits) as f32).to_bits().into(),
        Scalar::F16 | Scalar::F64 => from_float(to, to_integer(from, bits) as f64),
        _ => wrap(to, bits),
    }
}

pub fn unary(operator: Unary, scalar: Scalar, bits: u64) -> u64 {
    match operator {
        Unary::Plus => bits,
        Unary::Not => bits ^ 1,
        Unary::Negate if scalar.is_float() => bits ^ (1 << (scalar.bits() - 1)),
        Unary::Negate => wrap(scalar, bits.wrapping_neg()),
        Unary::Complement => wrap(scalar, !bits),
    }
}

/// Both operands are of type `scalar`, but for the count of a shift.
pub fn binary(operator: Binary, scalar: Scalar, a: u64, b: u64) -> u64 {
    fn compare<T: PartialOrd>(operator: Binary, x: T, y: T) -> u64 {
        u64::from(match operator {
            Binary::Less => x < y,
            Binary::Greater => x > y,
            Binary::LessEqual => x <= y,
            Binary::GreaterEqual => x >= y,
            Binary::Equal => x == y,
            _ => x != y,
        })
    }
    if scalar.is_float() {
        // A double holds enough bits that rounding its result again is still exact.
        let (x, y) = (to_float(scalar, a), to_float(scalar, b));
        return match operator {
            Binary::Add => from_float(scalar, x + y),
            Binary::Subtract => from_float(scalar, x - y),
            Binary::Multiply => from_float(scalar, x * y),
            Binary::Divide => from_float(scalar, x / y),
            _ => compare(operator, x, y),
        };
    }
    let x = to_integer(scalar, a);
    let y = to_integer(scalar, b);
    let count = b as u32 % scalar.bits().max(32);
    let result = match operator {
        Binary::Add => x + y,
        Binary::Subtract => x - y,
        Binary::Multiply => x.wrapping_mul(y),
        Binary::Divide => x.checked_div(y).unwrap_or(x),
        Binary::Remainder => x.checked_rem(y).unwrap_or(0),
        Binary::ShiftLeft => x << count,
        Binary::ShiftRight => x >> count,
        Binary::And | Binary::LogicalAnd => x & y,
        Binary::Or | Binary::LogicalOr => x | y,
        Binary::Xor | Binary::LogicalXor => x ^ y,
        _ => return compare(operator, x, y),
    };
    wrap(scalar, result as u64)
}

/// One component of a built-in function whose first operand is of type `scalar`. `None` if the
/// function does not work component by component. libm gives the same bits on every machine.
pub fn math(function: M, scalar: Scalar, operands: [u64; 4]) -> Option<u64> {
    if !scalar.is_float() {
        return integer_math(function, scalar, operands).map(|result| wrap(scalar, result as u64));
    }
    let [x, y, z, _] = operands.map(|bits| to_float(scalar, bits));
    let result = match function {
        M::Abs => x.abs(),
        M::Sign if x == 0.0 => 0.0,
        M::Sign => x.signum(),
        M::Min => x.min(y),
        M::Max => x.max(y),
        M::Clamp => x.max(y).min(z),
        M::Floor => x.floor(),
        M::Ceil => x.ceil(),
        M::Trunc => x.trunc(),
        M::Round => x.round_ties_even(),
        M::Fract => x - x.floor(),
        M::Step => f64::from(x <= y),
        M::Fma if scalar == Scalar::F32 => libm::fmaf(x as f32, y as f32, z as f32).into(),
        M::Fma => libm::fma(x, y, z),
        M::Ldexp => libm::ldexp(x, operands[1] as i32),
        M::Radians => x.to_radians(),
        M::Degrees => x.to_degrees(),
        M::Sqrt => x.sqrt(),
        M::InverseSqrt => 1.0 / x.sqrt(),
        M::Sin => libm::sin(x),
        M::Cos => libm::cos(x),
        M::Tan => libm::tan(x),
        M::Asin => libm::asin(x),
        M::Acos => libm::acos(x),
        M::Atan => libm::atan(x),
        M::Atan2 => libm::atan2(x, y),
        M::Sinh => libm::sinh(x),
        M::Cosh => libm::cosh(x),
        M::Tanh => libm::tanh(x),
        M::Asinh => libm::asinh(x),
        M::Acosh => libm::acosh(x),
        M::Atanh => libm::atanh(x),
        M::Exp => libm::exp(x),
        M::Exp2 => libm::exp2(x),
        M::Log => libm::log(x),
        M::Log2 => libm::log2(x),
        M::Pow => libm::pow(x, y),
        _ => return None,
    };
    // The sign and the payload of a new NaN depend on the machine.
    Some(from_float(
        scalar,
        if result.is_nan() { f64::NAN } else { result },
    ))
}

fn integer_math(function: M, scalar: Scalar, operands: [u64; 4]) -> Option<i128> {
    let ([x, y, z, _], width) = (operands.map(|bits| to_integer(scalar, bits)), scalar.bits());
    let pattern = operands[0] << (64 - width) >> (64 - width);
    // A field that reaches past the top is cut short.
    let field = |offset: u64, count: u64| {
        let offset = (offset as u32).min(width);
        (offset, (count as u32).min(width - offset))
    };
    Some(match function {
        M::Abs => x.abs(),
        M::Sign => x.signum(),
        M::Min => x.min(y),
        M::Max => x.max(y),
        M::Clamp => x.max(y).min(z),
        M::CountOneBits => pattern.count_ones().into(),
        M::ReverseBits => (pattern.reverse_bits() >> (64 - width)).into(),
        M::FirstTrailingBit if x == 0 => -1,
        M::FirstTrailingBit => x.trailing_zeros().into(),
        M::FirstLeadingBit => x.max(!x).checked_ilog2().map_or(-1, i128::from),
        M::ExtractBits => match field(operands[1], operands[2]) {
            (_, 0) => 0,
            (offset, count) if scalar.is_signed() => (x << (128 - offset - count)) >> (128 - count),
            (offset, count) => (x >> offset) & ((1 << count) - 1),
        },
        M::InsertBits => {
            let (offset, count) = field(operands[2], operands[3]);
            let mask = ((1 << count) - 1) << offset;
            (x & !mask) | ((y << offset) & mask)
        }
        _ => return None,
    })
}
