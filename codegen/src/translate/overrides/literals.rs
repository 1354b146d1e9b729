//! Arithmetic on the values of overrides. `None` means an error, or a case that is left to naga.

use std::cmp::Ordering;

use naga::Literal::{self, Bool, F32, I32, U32};
use naga::{BinaryOperator, Scalar, UnaryOperator};

fn finite(number: f32) -> Option<Literal> {
    number.is_finite().then_some(F32(number))
}

/// Every scalar of at most 32 bits is exact as an `f64`.
pub fn number(literal: Literal) -> Option<f64> {
    Some(match literal {
        Bool(truth) => truth.into(),
        I32(number) => number.into(),
        U32(number) => number.into(),
        F32(number) => number.into(),
        _ => return None,
    })
}

/// `number` as this type. A fraction is dropped.
pub fn convert(number: f64, scalar: Scalar) -> Option<Literal> {
    match scalar {
        _ if !number.is_finite() => None,
        Scalar::BOOL => Some(Bool(number != 0.0)),
        Scalar::I32 => i32::try_from(number as i64).ok().map(I32),
        Scalar::U32 => u32::try_from(number as i64).ok().map(U32),
        Scalar::F32 => finite(number as f32),
        _ => None,
    }
}

pub fn unary(operator: UnaryOperator, operand: Literal) -> Option<Literal> {
    match (operator, operand) {
        (UnaryOperator::LogicalNot, Bool(x)) => Some(Bool(!x)),
        (UnaryOperator::Negate, F32(x)) => Some(F32(-x)),
        (UnaryOperator::Negate, I32(x)) => x.checked_neg().map(I32),
        (UnaryOperator::BitwiseNot, I32(x)) => Some(I32(!x)),
        (UnaryOperator::BitwiseNot, U32(x)) => Some(U32(!x)),
        _ => None,
    }
}

pub fn binary(operator: BinaryOperator, left: Literal, right: Literal) -> Option<Literal> {
    use BinaryOperator as B;
    let (x, y) = (number(left)?, number(right)?);
    let compare = |holds: fn(Ordering) -> bool| x.partial_cmp(&y).map(holds).map(Bool);
    match (operator, left, right) {
        (B::Equal, ..) => compare(Ordering::is_eq),
        (B::NotEqual, ..) => compare(Ordering::is_ne),
        (B::Less, ..) => compare(Ordering::is_lt),
        (B::LessEqual, ..) => compare(Ordering::is_le),
        (B::Greater, ..) => compare(Ordering::is_gt),
        (B::GreaterEqual, ..) => compare(Ordering::is_ge),
        (B::And | B::LogicalAnd, Bool(x), Bool(y)) => Some(Bool(x & y)),
        (B::InclusiveOr | B::LogicalOr, Bool(x), Bool(y)) => Some(Bool(x | y)),
        (B::Add, F32(x), F32(y)) => finite(x + y),
        (B::Subtract, F32(x), F32(y)) => finite(x - y),
        (B::Multiply, F32(x), F32(y)) => finite(x * y),
        (B::Divide, F32(x), F32(y)) => finite(x / y),
        (_, I32(_) | U32(_), _) => {
            let exact = on_integers(operator, x as i64, y as i64)?;
            convert(exact as f64, left.scalar())
        }
        _ => None,
    }
}

fn on_integers(operator: BinaryOperator, x: i64, y: i64) -> Option<i64> {
    use BinaryOperator as B;
    match operator {
        B::Add => Some(x + y),
        B::Subtract => Some(x - y),
        B::Multiply => x.checked_mul(y),
        B::Divide if y > 0 => Some(x / y),
        B::Modulo if y > 0 => Some(x % y),
        B::And => Some(x & y),
        B::InclusiveOr => Some(x | y),
        B::ExclusiveOr => Some(x ^ y),
        B::ShiftLeft if (0..32).contains(&y) => Some(x << y),
        B::ShiftRight if (0..32).contains(&y) => Some(x >> y),
        _ => None,
    }
}
