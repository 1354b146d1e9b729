//! Unary and binary operators on loaded operands.

use naga::{BinaryOperator, RelationalFunction, UnaryOperator};

use super::*;
use crate::fold;
use crate::syntax::Unary;

fn naga_operator(operator: Binary) -> BinaryOperator {
    match operator {
        Binary::Multiply => BinaryOperator::Multiply,
        Binary::Divide => BinaryOperator::Divide,
        Binary::Remainder => BinaryOperator::Modulo,
        Binary::Add => BinaryOperator::Add,
        Binary::Subtract => BinaryOperator::Subtract,
        Binary::ShiftLeft => BinaryOperator::ShiftLeft,
        Binary::ShiftRight => BinaryOperator::ShiftRight,
        Binary::Less => BinaryOperator::Less,
        Binary::Greater => BinaryOperator::Greater,
        Binary::LessEqual => BinaryOperator::LessEqual,
        Binary::GreaterEqual => BinaryOperator::GreaterEqual,
        Binary::Equal => BinaryOperator::Equal,
        Binary::NotEqual | Binary::LogicalXor => BinaryOperator::NotEqual,
        Binary::And | Binary::LogicalAnd => BinaryOperator::And,
        Binary::Xor => BinaryOperator::ExclusiveOr,
        Binary::Or | Binary::LogicalOr => BinaryOperator::InclusiveOr,
    }
}

/// The shape of a product in which a matrix meets a matrix or a vector, if their sizes fit.
fn product_shape(left: Numeric, right: Numeric) -> Option<Numeric> {
    match left.is_matrix() {
        true => (left.columns == right.rows).then_some(Numeric {
            columns: right.columns,
            ..left
        }),
        false => (left.rows == right.rows).then_some(Numeric::vector(left.scalar, right.columns)),
    }
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn unary(&mut self, operator: Unary, operand: Operand<'a>) -> Result<Operand<'a>> {
        let fits = |ty: &Numeric| match operator {
            Unary::Plus | Unary::Negate => ty.scalar != Scalar::Bool,
            Unary::Not => {
                ty.scalar == Scalar::Bool && (ty.is_scalar() || self.library.is_in_formula())
            }
            Unary::Complement => ty.scalar.is_integer(),
        };
        let Some(ty) = operand.ty.numeric().filter(fits) else {
            let text = ["+", "-", "!", "~"][operator as usize];
            return self.invalid(format!(
                "`{text}` cannot be applied to `{}`",
                self.show(operand.ty)
            ));
        };
        if let Some(constant) = operand.constant() {
            return Ok(self.folded(ty, &[operand], |at| {
                fold::unary(operator, ty.scalar, constant.bits[at])
            }));
        }
        let op = match operator {
            Unary::Plus => return Ok(operand),
            Unary::Negate if ty.is_matrix() => {
                let minus_one = self.scalar(ty.scalar, fold::from_float(ty.scalar, -1.0));
                return Ok(self.apply(Binary::Multiply, operand, minus_one));
            }
            Unary::Negate if ty.scalar.is_integer() && !ty.scalar.is_signed() => {
                return Ok(self.apply(Binary::Subtract, self.scalar(ty.scalar, 0), operand));
            }
            Unary::Negate => UnaryOperator::Negate,
            Unary::Not => UnaryOperator::LogicalNot,
            Unary::Complement => UnaryOperator::BitwiseNot,
        };
        let expr = self.number(operand);
        let value = self.emit(Expression::Unary { op, expr });
        Ok(self.wrap(ty, value))
    }

    /// Checks and converts the operands. `&&` and `||` get here only once both sides are due.
    pub(super) fn binary(
        &mut self,
        operator: Binary,
        left: Operand<'a>,
        right: Operand<'a>,
    ) -> Result<Operand<'a>> {
        if matches!(operator, Binary::Equal | Binary::NotEqual) {
            if let Some(ty) = self
                .common_type(left.ty, right.ty)
                .filter(|&ty| ty != Type::Void && left.handles.is_none())
            {
                let (left, right) = (self.coerce(left, ty)?, self.coerce(right, ty)?);
                return self.compare_wholes(operator, left, right);
            }
        } else if let (Type::Numeric(a), Type::Numeric(b)) = (left.ty, right.ty)
            && let Some(result) = self.arithmetic(operator, [left, right], a, b)
        {
            return Ok(result);
        }
        let (left, right) = (self.show(left.ty), self.show(right.ty));
        self.invalid(format!(
            "`{}` cannot be applied to `{left}` and `{right}`",
            operator.text()
        ))
    }

    fn arithmetic(
        &mut self,
        operator: Binary,
        [left, right]: [Operand<'a>; 2],
        a: Numeric,
        b: Numeric,
    ) -> Option<Operand<'a>> {
        let has_same_shape = a.of(b.scalar) == b;
        if operator.is_shift() {
            let fits =
                a.scalar.is_integer() && b.scalar.is_integer() && (has_same_shape || b.is_scalar());
            return fits.then(|| self.apply(operator, left, right));
        }
        let scalar = self.common_scalar(a.scalar, b.scalar)?;
        let is_linear = operator == Binary::Multiply
            && (a.is_matrix() || b.is_matrix())
            && !a.is_scalar()
            && !b.is_scalar();
        let fits = match operator {
            Binary::LogicalAnd | Binary::LogicalOr | Binary::LogicalXor => {
                left.ty == Type::BOOL && has_same_shape
            }
            Binary::Remainder | Binary::And | Binary::Or | Binary::Xor => scalar.is_integer(),
            _ if scalar == Scalar::Bool => false,
            _ if operator.is_comparison() => {
                (a.is_scalar() && b.is_scalar()) || self.library.is_in_formula()
            }
            _ => true,
        };
        if !fits || !(is_linear || has_same_shape || a.is_scalar() || b.is_scalar()) {
            return None;
        }
        let (left, right) = (self.convert(left, scalar), self.convert(right, scalar));
        Some(match is_linear {
            true => self.product(product_shape(a, b)?.of(scalar), left, right),
            false => self.apply(operator, left, right),
        })
    }

    fn product(&mut self, ty: Numeric, left: Operand<'a>, right: Operand<'a>) -> Operand<'a> {
        let (Some(a), Some(b)) = (left.constant(), right.constant()) else {
            let op = BinaryOperator::Multiply;
            let left = self.number(left);
            let right = self.number(right);
            return self.compute(ty, Expression::Binary { op, left, right });
        };
        // A vector on the left is one row.
        let inner = usize::from(right.numeric().rows);
        let rows = a.bits.len() / inner;
        self.folded(ty, &[left, right], |at| {
            let term = |k| {
                fold::binary(
                    Binary::Multiply,
                    ty.scalar,
                    a.bits[k * rows + at % rows],
                    b.bits[at / rows * inner + k],
                )
            };
            (1..inner).fold(term(0), |sum, k| {
                fold::binary(Binary::Add, ty.scalar, sum, term(k))
            })
        })
    }

    /// Works component by component. The operands have the same scalar, but for the count of a
    /// shift, and the same shape unless one is a scalar.
    pub(super) fn apply(
        &mut self,
        operator: Binary,
        mut left: Operand<'a>,
        mut right: Operand<'a>,
    ) -> Operand<'a> {
        let (a, b) = (left.numeric(), right.numeric());
        let shape = if a.is_scalar() { b.of(a.scalar) } else { a };
        let ty = if operator.is_comparison() {
            shape.of(Scalar::Bool)
        } else {
            shape
        };
        if let (Some(x), Some(y)) = (left.constant(), right.constant()) {
            let component = |at| {
                fold::binary(
                    operator,
                    a.scalar,
                    x.bits[at % x.bits.len()],
                    y.bits[at % y.bits.len()],
                )
            };
            return self.folded(ty, &[left, right], component);
        }
        let is_scaling = operator == Binary::Multiply && a != b;
        if shape.is_matrix()
            && !is_scaling
            && (a != b || !matches!(operator, Binary::Add | Binary::Subtract))
        {
            return self.build(ty, |this, column| {
                let (left, right) = (this.part(left, column), this.part(right, column));
                this.apply(operator, left, right)
            });
        }
        if a.scalar.is_integer() {
            right = self.defined_operand(operator, a.scalar, right);
        }
        if !is_scaling {
            (left, right) = (self.splat(left, shape.rows), self.splat(right, shape.rows));
        }
        let op = naga_operator(operator);
        let left = self.number(left);
        let right = self.number(right);
        let value = self.emit(Expression::Binary { op, left, right });
        let may_overflow = matches!(
            operator,
            Binary::Add | Binary::Subtract | Binary::Multiply | Binary::Divide | Binary::ShiftLeft
        );
        if may_overflow {
            self.wrap(ty, value)
        } else {
            Operand::value(ty, value)
        }
    }

    /// naga refuses a constant divisor of zero and a constant count that is too large, even in code
    /// that never runs. This gives a right operand with the effect that those have at run time.
    fn defined_operand(
        &mut self,
        operator: Binary,
        scalar: Scalar,
        mut right: Operand<'a>,
    ) -> Operand<'a> {
        if operator.is_shift() {
            right = self.convert(right, Scalar::U32);
        }
        match (right.constant(), operator) {
            (Some(count), Binary::ShiftLeft | Binary::ShiftRight) => {
                self.folded(right.numeric(), &[right], |at| {
                    count.bits[at] % u64::from(scalar.held_as().bits())
                })
            }
            (Some(divisor), Binary::Divide | Binary::Remainder) => {
                self.folded(right.numeric(), &[right], |at| divisor.bits[at].max(1))
            }
            _ => right,
        }
    }

    /// Whether all components of a boolean vector are true, or whether any is.
    pub(super) fn reduce(&mut self, fun: RelationalFunction, vector: Operand<'a>) -> Operand<'a> {
        match vector.constant() {
            _ if vector.ty == Type::BOOL => vector,
            Some(Constant { bits, .. }) => {
                let truth = if fun == RelationalFunction::All {
                    !bits.contains(&0)
                } else {
                    bits.contains(&1)
                };
                self.folded(Numeric::vector(Scalar::Bool, 1), &[vector], |_| {
                    truth.into()
                })
            }
            None => {
                let argument = self.number(vector);
                self.compute(Type::BOOL, Expression::Relational { fun, argument })
            }
        }
    }

    /// `==` or `!=` on two values of one type.
    fn compare_wholes(
        &mut self,
        operator: Binary,
        left: Operand<'a>,
        right: Operand<'a>,
    ) -> Result<Operand<'a>> {
        let (fun, join) = match operator {
            Binary::Equal => (RelationalFunction::All, Binary::LogicalAnd),
            _ => (RelationalFunction::Any, Binary::LogicalOr),
        };
        if left.ty.numeric().is_some_and(|ty| !ty.is_matrix()) {
            let components = self.apply(operator, left, right);
            return Ok(self.reduce(fun, components));
        }
        let mut result = self.scalar(Scalar::Bool, (operator == Binary::Equal).into());
        let mut sides = [left, right];
        let compare = |this: &mut Self, sides: [Operand<'a>; 2], index, so_far| {
            let [left, right] = sides.map(|side| this.part_at(side, index));
            let (left, right) = (this.load(left)?, this.load(right)?);
            let own = this.compare_wholes(operator, left, right)?;
            Result::Ok(this.apply(join, so_far, own))
        };
        if !self.is_long_array(left.ty) || sides.iter().all(|side| side.constant().is_some()) {
            for index in 0..self.types.part_count(left.ty).unwrap_or(0) {
                self.step()?;
                result = compare(self, sides, self.uint(index), result)?;
            }
            return Ok(result);
        }
        for side in &mut sides {
            *side = self.variable_with(*side)?;
        }
        let result = self.variable_with(result)?;
        self.for_each_part(left.ty, |this, index| {
            let so_far = this.load(result)?;
            compare(this, sides, index, so_far).and_then(|joined| this.store(result, joined))
        })?;
        self.load(result)
    }

    /// A new variable that holds a loaded value.
    pub(super) fn variable_with(&mut self, value: Operand<'a>) -> Result<Operand<'a>> {
        let variable = self.temporary(value.ty)?;
        self.store(variable, value).map(|()| variable)
    }

    /// Chooses between loaded scalars or vectors of one type, by a boolean or by one for each component.
    pub(super) fn select(
        &mut self,
        condition: Operand<'a>,
        accept: Operand<'a>,
        reject: Operand<'a>,
    ) -> Operand<'a> {
        if let (Some(test), Some(yes), Some(no)) =
            (condition.constant(), accept.constant(), reject.constant())
        {
            let component = |at: usize| {
                if test.bits[at % test.bits.len()] != 0 {
                    yes.bits[at]
                } else {
                    no.bits[at]
                }
            };
            return self.folded(accept.numeric(), &[condition, accept, reject], component);
        }
        let ty = accept.ty;
        let [condition, accept, reject] =
            [condition, accept, reject].map(|operand| self.number(operand));
        self.compute(
            ty,
            Expression::Select {
                condition,
                accept,
                reject,
            },
        )
    }
}
