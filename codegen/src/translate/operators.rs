//! Unary and binary operators.

use naga::{BinaryOperator, Expression, Handle, ScalarKind, TypeInner, UnaryOperator};

use super::{Scalars, Translator};
use crate::builder::Builder;
use crate::error::Result;
use crate::ir::{Op, Value};

/// What the GLSL front end names the arithmetic that `precise` forbids to fuse. It names nothing
/// else, and WGSL has no such names.
const PRECISE: &str = "__precise";

pub(super) fn has_precise(function: &naga::Function) -> bool {
    function
        .named_expressions
        .first()
        .is_some_and(|(_, name)| name == PRECISE)
}

/// The operation for an unsigned, a signed or a float operand.
pub(super) fn by_kind(kind: ScalarKind, [unsigned, signed, float]: [Op; 3]) -> Op {
    match kind {
        ScalarKind::Float => float,
        ScalarKind::Sint => signed,
        _ => unsigned,
    }
}

/// The operation that an operator is, if it is just one, and whether its operands change places.
pub(super) fn single_operation(operator: BinaryOperator, kind: ScalarKind) -> Option<(Op, bool)> {
    use BinaryOperator as B;
    let choices = match operator {
        B::Add => [Op::IAdd, Op::IAdd, Op::FAdd],
        B::Subtract if kind != ScalarKind::Float => [Op::ISub; 3],
        B::Multiply => [Op::IMul, Op::IMul, Op::FMul],
        B::Equal if kind != ScalarKind::Bool => [Op::IEq, Op::IEq, Op::FEq],
        B::NotEqual if kind != ScalarKind::Bool => [Op::INe, Op::INe, Op::FNe],
        B::Less | B::Greater => [Op::ULt, Op::ILt, Op::FLt],
        B::LessEqual | B::GreaterEqual => [Op::ULe, Op::ILe, Op::FLe],
        B::And | B::LogicalAnd => [Op::And; 3],
        B::InclusiveOr | B::LogicalOr => [Op::Or; 3],
        B::ExclusiveOr | B::NotEqual => [Op::Xor; 3],
        B::ShiftLeft => [Op::Shl; 3],
        B::ShiftRight => [Op::UShr, Op::IShr, Op::UShr],
        B::Subtract | B::Divide | B::Modulo | B::Equal => return None,
    };
    Some((
        by_kind(kind, choices),
        matches!(operator, B::Greater | B::GreaterEqual),
    ))
}

fn several_operations(
    b: &mut Builder,
    operator: BinaryOperator,
    kind: ScalarKind,
    [x, y]: [Value; 2],
) -> Value {
    match (operator, kind) {
        (BinaryOperator::Divide, ScalarKind::Float) => b.divide(x, y),
        (BinaryOperator::Divide, ScalarKind::Sint) => b.signed_divide(x, y).0,
        (BinaryOperator::Divide, _) => b.unsigned_divide(x, y).0,
        (BinaryOperator::Modulo, ScalarKind::Float) => b.float_remainder(x, y),
        (BinaryOperator::Modulo, ScalarKind::Sint) => b.signed_divide(x, y).1,
        (BinaryOperator::Modulo, _) => b.unsigned_divide(x, y).1,
        (_, ScalarKind::Float) => b.subtract(x, y),
        _ => {
            let differ = b.binary(Op::Xor, x, y);
            b.unary(Op::Not, differ)
        }
    }
}

impl Translator<'_> {
    pub(super) fn unary_operator(
        &mut self,
        operator: UnaryOperator,
        operand: Handle<Expression>,
    ) -> Result<Scalars> {
        let (scalars, kind) = (self.numbers(operand)?, self.kind(operand));
        Ok(self.map([scalars], |b, [x]| match (operator, kind) {
            (UnaryOperator::Negate, ScalarKind::Float) => b.unary(Op::FNeg, x),
            (UnaryOperator::Negate, _) => b.negate(x),
            _ => b.unary(Op::Not, x),
        }))
    }

    pub(super) fn binary_operator(
        &mut self,
        operator: BinaryOperator,
        left: Handle<Expression>,
        right: Handle<Expression>,
    ) -> Result<Scalars> {
        let mut operands = [self.numbers(left)?, self.numbers(right)?];
        let scalar = self.scalar_type(left);
        let kind = scalar.kind;
        if scalar.width == 2
            && matches!(
                operator,
                BinaryOperator::ShiftLeft | BinaryOperator::ShiftRight
            )
        {
            operands[1] = self.map([operands[1]], |b, [count]| {
                b.binary_with(Op::And, count, 15)
            });
        }
        if kind == ScalarKind::Float {
            let special = match operator {
                // The smallest matrix has four numbers.
                BinaryOperator::Multiply if (operands[0].len() | operands[1].len()) >= 4 => self
                    .linear_product(left, right)
                    .map(|rows| self.matrix_product(operands, rows)),
                BinaryOperator::Add => self.contract(left, right, false)?,
                BinaryOperator::Subtract => self.contract(left, right, true)?,
                _ => None,
            };
            if let Some(result) = special {
                return Ok(result);
            }
        }
        Ok(match single_operation(operator, kind) {
            Some((op, false)) => self.map(operands, |b, [x, y]| b.binary(op, x, y)),
            Some((op, true)) => self.map(operands, |b, [x, y]| b.binary(op, y, x)),
            None => self.map(operands, |b, values| {
                several_operations(b, operator, kind, values)
            }),
        })
    }

    /// The rows of the left factor, if this product is not component by component.
    #[inline]
    fn linear_product(&self, left: Handle<Expression>, right: Handle<Expression>) -> Option<u32> {
        match (self.type_of(left), self.type_of(right)) {
            (TypeInner::Matrix { rows, .. }, other) if !matches!(other, TypeInner::Scalar(_)) => {
                Some((*rows).into())
            }
            (TypeInner::Vector { .. }, TypeInner::Matrix { .. }) => Some(1),
            _ => None,
        }
    }

    /// The factors of `expression`, if it is written as a product, component by component.
    pub(super) fn factors(
        &self,
        expression: Handle<Expression>,
    ) -> Option<[Handle<Expression>; 2]> {
        if self.b.func.is_precise
            && self
                .frame
                .function
                .named_expressions
                .get(&expression)
                .is_some_and(|name| name == PRECISE)
        {
            return None;
        }
        let expression = &self.frame.function.expressions[expression];
        match *expression {
            Expression::Binary {
                op: BinaryOperator::Multiply,
                left,
                right,
            } if self.linear_product(left, right).is_none()
                && self.buffers.folded.get(expression).is_none() =>
            {
                Some([left, right])
            }
            _ => None,
        }
    }

    /// Fuses `a * b ± c` by how it is written, and not by what the optimiser happens to see, so that
    /// a position is rounded alike in every shader and tier.
    fn contract(
        &mut self,
        left: Handle<Expression>,
        right: Handle<Expression>,
        subtracts: bool,
    ) -> Result<Option<Scalars>> {
        let signed = move |b: &mut Builder, value: Value| {
            if subtracts {
                b.unary(Op::FNeg, value)
            } else {
                value
            }
        };
        if let Some([x, y]) = self.factors(right) {
            let operands = [self.numbers(x)?, self.numbers(y)?, self.numbers(left)?];
            return Ok(Some(self.map(operands, |b, [x, y, addend]| {
                // A constant takes the sign for free.
                let negated = signed(b, x.max(y));
                b.mul_add(x.min(y), negated, addend)
            })));
        }
        let Some([x, y]) = self.factors(left) else {
            return Ok(None);
        };
        let operands = [self.numbers(x)?, self.numbers(y)?, self.numbers(right)?];
        Ok(Some(self.map(operands, |b, [x, y, addend]| {
            let addend = signed(b, addend);
            b.mul_add(x, y, addend)
        })))
    }
}
