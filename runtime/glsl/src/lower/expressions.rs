//! Expressions: what is evaluated, and in which order.

use naga::{Block, Statement};

use super::*;
use crate::fold;
use crate::syntax::ExprKind as Is;

/// Up to this many expressions are evaluated needlessly, to choose a value without a branch.
const MAX_SPECULATED: usize = 8;

impl<'a> Lowerer<'a, '_> {
    /// Evaluates and loads.
    pub(super) fn value(&mut self, expression: &Expr<'a>) -> Result<Operand<'a>> {
        let operand = self.expression(expression)?;
        self.load(operand)
    }

    pub(super) fn condition(&mut self, expression: &Expr<'a>) -> Result<Operand<'a>> {
        let value = self.value(expression)?;
        match value.ty {
            Type::BOOL => Ok(value),
            other => self.invalid(format!(
                "a condition must be a `bool`, not `{}`",
                self.show(other)
            )),
        }
    }

    pub(super) fn constant_integer(&mut self, expression: &Expr<'a>, role: &str) -> Result<i128> {
        match self.value(expression)?.constant_integer() {
            Some(value) => Ok(value),
            None => self.invalid(format!("{role} must be a constant integer expression")),
        }
    }

    /// Runs one level of the walk over a function.
    #[inline]
    pub(super) fn nested<T>(
        &mut self,
        span: Span,
        walk: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.at(span);
        self.step()?;
        let depth = self.body.depth;
        self.body.depth += 1;
        let result = error::descend(depth, self.span, || walk(self));
        self.body.depth = depth;
        self.at(span);
        result
    }

    /// Evaluates, but leaves a variable unread.
    pub(super) fn expression(&mut self, expression: &Expr<'a>) -> Result<Operand<'a>> {
        self.nested(expression.span, |this| this.evaluate(expression))
    }

    fn evaluate(&mut self, &Expr { kind, span }: &Expr<'a>) -> Result<Operand<'a>> {
        match kind {
            Is::Literal(scalar, bits) => Ok(self.scalar(scalar, bits)),
            Is::Name(name) => self.variable(name),
            Is::Unary(operator, operand) => {
                let operand = self.value(operand)?;
                self.at(span);
                self.unary(operator, operand)
            }
            Is::Binary(operator @ (Binary::LogicalAnd | Binary::LogicalOr), operands) => {
                self.short_circuit(operator, operands)
            }
            Is::Binary(operator, [left, right]) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.at(span);
                self.binary(operator, left, right)
            }
            Is::Assign(operator, operands) => self.assign(operator, operands, span),
            Is::Step {
                operator,
                is_prefix,
                target,
            } => self.step_by_one(operator, is_prefix, target),
            Is::Conditional(operands) => self.conditional(operands, span),
            Is::Comma([first, second]) => {
                self.expression(first)?;
                Ok(self.value(second)?.demoted())
            }
            Is::Index(whole, Some(index)) => {
                let (whole, index) = (self.expression(whole)?, self.value(index)?);
                self.index(whole, index)
            }
            Is::Field(whole, name) => self
                .expression(whole)
                .and_then(|whole| self.field(whole, name)),
            Is::Length(whole) => self.expression(whole).and_then(|whole| self.length(whole)),
            Is::Call(callee, arguments) => self.call(callee, arguments, span),
            Is::Index(_, None) => self.invalid("the index is missing"),
            Is::String | Is::List(_) => self.invalid("expected an expression, found a string"),
        }
    }

    fn variable(&mut self, name: Symbol) -> Result<Operand<'a>> {
        let text = self.text(name);
        match self.scope.lookup(name) {
            Some(&Meaning::Operand(operand)) => Ok(operand),
            Some(&Meaning::Global(global)) => self.use_global(global),
            Some(Meaning::Type(_)) => self.invalid(format!("`{text}` is a type, not a variable")),
            Some(Meaning::Functions) => {
                self.invalid(format!("`{text}` is a function, not a variable"))
            }
            None => self.built_in_variable(name),
        }
    }

    fn assign(
        &mut self,
        operator: Option<Binary>,
        [target, value]: &[Expr<'a>; 2],
        span: Span,
    ) -> Result<Operand<'a>> {
        let target = self.expression(target)?;
        self.writable(target)?;
        let mut value = self.value(value)?;
        self.at(span);
        if let Some(operator) = operator {
            let old = self.load_to_modify(target)?;
            value = self.binary(operator, old, value)?;
        }
        let value = self.coerce(value, target.ty)?;
        self.store(target, value).map(|()| value.demoted())
    }

    /// glslang lets `+=` and its like read what is `writeonly`, and shaders rely on that.
    fn load_to_modify(&mut self, target: Operand<'a>) -> Result<Operand<'a>> {
        let place = Place {
            is_write_only: false,
            ..*self.writable(target)?
        };
        self.load(self.place(target.ty, place))
    }

    fn step_by_one(
        &mut self,
        operator: Binary,
        is_prefix: bool,
        target: &Expr<'a>,
    ) -> Result<Operand<'a>> {
        let target = self.expression(target)?;
        let Some(Numeric { scalar, .. }) =
            target.ty.numeric().filter(|ty| ty.scalar != Scalar::Bool)
        else {
            return self.invalid(format!(
                "`{0}{0}` cannot be applied to `{1}`",
                operator.text(),
                self.show(target.ty)
            ));
        };
        let old = self.load_to_modify(target)?;
        let new = self.apply(
            operator,
            old,
            self.scalar(scalar, fold::from_float(scalar, 1.0)),
        );
        self.store(target, new)
            .map(|()| if is_prefix { new } else { old })
    }

    /// Whether running `block` needlessly is cheap, and can neither fault nor be seen.
    fn can_speculate(&self, block: &Block) -> bool {
        let expressions = &self.body.function.expressions;
        let is_harmless = |value: Value| match expressions[value] {
            Expression::Load { pointer } => {
                matches!(expressions[pointer], Expression::LocalVariable(_))
            }
            Expression::Access { .. } | Expression::Derivative { .. } => false,
            Expression::ImageSample { .. }
            | Expression::ImageLoad { .. }
            | Expression::ImageQuery { .. } => false,
            _ => true,
        };
        let mut count = 0;
        block.iter().all(|statement| {
            matches!(statement, Statement::Emit(range) if range.clone().all(|value| {
                count += 1;
                count <= MAX_SPECULATED && is_harmless(value)
            }))
        })
    }

    fn short_circuit(
        &mut self,
        operator: Binary,
        [left, right]: &[Expr<'a>; 2],
    ) -> Result<Operand<'a>> {
        let (left, mut due) = (self.condition(left)?, Block::new());
        let right = self.extend_block(&mut due, |this| this.condition(right))?;
        if self.can_speculate(&due) {
            self.append(due);
            return Ok(self.apply(operator, left, right));
        }
        let result = self.variable_with(left)?;
        self.extend_block(&mut due, |this| this.store(result, right))?;
        match operator {
            Binary::LogicalAnd => self.branch(left, [due, Block::new()]),
            _ => self.branch(left, [Block::new(), due]),
        }
        self.load(result)
    }

    fn conditional(
        &mut self,
        [condition, accept, reject]: &[Expr<'a>; 3],
        span: Span,
    ) -> Result<Operand<'a>> {
        let (condition, mut blocks) = (self.condition(condition)?, [Block::new(), Block::new()]);
        let mut arms = [
            self.extend_block(&mut blocks[0], |this| this.value(accept))?,
            self.extend_block(&mut blocks[1], |this| this.value(reject))?,
        ];
        self.at(span);
        let Some(ty) = self
            .common_type(arms[0].ty, arms[1].ty)
            .filter(|_| arms[0].handles.is_none())
        else {
            let [accept, reject] = arms.map(|arm| self.show(arm.ty));
            return self.invalid(format!(
                "`?:` cannot choose between `{accept}` and `{reject}`"
            ));
        };
        for (arm, block) in arms.iter_mut().zip(&mut blocks) {
            *arm = self.extend_block(block, |this| this.coerce(*arm, ty))?;
        }
        let are_free = blocks.iter().all(|block| self.can_speculate(block));
        if are_free
            && (condition.bits().is_some() || ty.numeric().is_some_and(|ty| !ty.is_matrix()))
        {
            blocks.into_iter().for_each(|block| self.append(block));
            let is_expression = |it: &Operand<'_>| it.is_constant_expression();
            return Ok(
                match condition.bits().map(|truth| arms[usize::from(truth == 0)]) {
                    Some(chosen) if arms.iter().chain([&condition]).all(is_expression) => chosen,
                    Some(chosen) => chosen.demoted(),
                    None => self.select(condition, arms[0], arms[1]),
                },
            );
        }
        let mut result = Operand::VOID;
        if ty != Type::Void {
            result = self.temporary(ty)?;
            for (arm, block) in arms.into_iter().zip(&mut blocks) {
                self.extend_block(block, |this| this.store(result, arm))?;
            }
        }
        self.branch(condition, blocks);
        self.load(result)
    }
}
