//! The function that is being built, and the lowest layer of building it.

use std::mem;

use naga::{Block, Function, Statement};

use super::*;

#[derive(Default)]
pub struct Body<'a> {
    pub function: Function,
    /// The innermost block that is open.
    block: Block,
    /// The first expression that no `Emit` covers yet.
    unemitted: usize,
    /// Each of these would end an `Emit`, so they are made once.
    pub literals: FxHashMap<(Scalar, u64), Value>,
    pub globals: FxHashMap<Handle<naga::GlobalVariable>, Value>,

    pub result: Type,
    pub written: &'a [Symbol],
    /// The values and variables that are `precise`.
    pub precise: Vec<Value>,
    pub returns_precise: bool,
    pub has_any_return: bool,
    /// The local arrays that were declared without a size, each with its key in `Facts::lengths`.
    pub unsized_arrays: FxHashMap<Symbol, usize>,
    /// How many of each are open.
    pub loops: u32,
    pub switches: u32,
    pub depth: u32,
}

impl Body<'_> {
    fn flush(&mut self) {
        let expressions = &self.function.expressions;
        if self.unemitted < expressions.len() {
            self.block.push(
                Statement::Emit(expressions.range_from(self.unemitted)),
                Span::UNDEFINED,
            );
            self.unemitted = expressions.len();
        }
    }

    pub fn has_returned(&self) -> bool {
        matches!(self.block.last(), Some(Statement::Return { .. }))
    }

    pub fn finish(mut self) -> Function {
        self.flush();
        self.function.body = self.block;
        precise::mark(&mut self.function, self.precise);
        self.function
    }
}

impl<'a> Lowerer<'a, '_> {
    #[inline]
    pub(super) fn emit(&mut self, expression: Expression) -> Value {
        if self.is_checking {
            return self.nothing;
        }
        self.steps += 1;
        self.body.function.expressions.append(expression, self.span)
    }

    /// The operand of type `ty` that `expression` computes.
    #[inline]
    pub(super) fn compute(&mut self, ty: impl Into<Type>, expression: Expression) -> Operand<'a> {
        Operand::value(ty, self.emit(expression))
    }

    /// Adds an expression that is a name, a constant, or the result of a statement.
    pub(super) fn add_unemitted(&mut self, expression: Expression) -> Value {
        self.body.flush();
        let value = self.emit(expression);
        self.body.unemitted = self.body.function.expressions.len();
        value
    }

    pub(super) fn push(&mut self, statement: Statement) {
        if !self.is_checking {
            self.body.flush();
            self.body.block.push(statement, self.span);
        }
    }

    /// Adds the statements of `block` to the open one.
    pub(super) fn append(&mut self, mut block: Block) {
        self.body.flush();
        self.body.block.append(&mut block);
    }

    /// Lets `build` add to `block`.
    pub(super) fn extend_block<T>(
        &mut self,
        block: &mut Block,
        build: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.body.flush();
        mem::swap(&mut self.body.block, block);
        let result = build(self);
        self.body.flush();
        mem::swap(&mut self.body.block, block);
        result
    }

    pub(super) fn new_block(
        &mut self,
        build: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Block> {
        let mut block = Block::new();
        self.extend_block(&mut block, build).map(|()| block)
    }

    /// Builds another function, in the middle of this one.
    pub(super) fn new_function(
        &mut self,
        build: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Function> {
        let (caller, span) = (mem::take(&mut self.body), self.span);
        let result = build(self);
        let callee = mem::replace(&mut self.body, caller);
        self.span = span;
        result.map(|()| callee.finish())
    }

    /// A new variable of the function.
    pub(super) fn temporary(&mut self, ty: Type) -> Result<Operand<'a>> {
        let mut pointer = self.nothing;
        if !self.is_checking {
            let variable = naga::LocalVariable {
                name: None,
                ty: self.naga_type(ty)?,
                init: None,
            };
            let local = self
                .body
                .function
                .local_variables
                .append(variable, self.span);
            pointer = self.add_unemitted(Expression::LocalVariable(local));
        }
        Ok(self.place(ty, Place::local(pointer)))
    }

    /// Adds an `if` on a loaded condition.
    pub(super) fn branch(&mut self, condition: Operand<'a>, [accept, reject]: [Block; 2]) {
        let condition = self.number(condition);
        self.push(Statement::If {
            condition,
            accept,
            reject,
        });
    }

    /// Leaves the loop unless `condition` holds, in the form that the compiler knows how to unroll.
    pub(super) fn break_unless(&mut self, condition: Operand<'a>) {
        let mut reject = Block::new();
        reject.push(Statement::Break, self.span);
        self.branch(condition, [Block::new(), reject]);
    }

    /// Builds a loop whose `uint` counter runs from zero to below `count`.
    pub(super) fn count_to(
        &mut self,
        count: Operand<'a>,
        build: impl FnOnce(&mut Self, Operand<'a>) -> Result<()>,
    ) -> Result<()> {
        let counter = self.temporary(Type::UINT)?;
        self.store(counter, self.uint(0))?;
        let body = self.new_block(|this| {
            let index = this.load(counter)?;
            let is_due = this.apply(Binary::Less, index, count);
            this.break_unless(is_due);
            build(this, index)
        })?;
        let continuing = self.new_block(|this| {
            let index = this.load(counter)?;
            let next = this.apply(Binary::Add, index, this.uint(1));
            this.store(counter, next)
        })?;
        self.push(Statement::Loop {
            body,
            continuing,
            break_if: None,
        });
        Ok(())
    }

    /// Calls `build` with each index into a value of type `ty`. A long array takes a loop.
    pub(super) fn for_each_part(
        &mut self,
        ty: Type,
        mut build: impl FnMut(&mut Self, Operand<'a>) -> Result<()>,
    ) -> Result<()> {
        let count = self.types.part_count(ty).unwrap_or(0);
        if self.is_long_array(ty) {
            return self.count_to(self.uint(count), build);
        }
        (0..count).try_for_each(|index| self.step().and_then(|()| build(self, self.uint(index))))
    }

    pub(super) fn is_long_array(&self, ty: Type) -> bool {
        matches!(ty, Type::Array(_)) && self.types.summary(ty).scalars > 64
    }
}
