//! Appends expressions and statements to a function.

use naga::front::Typifier;
use naga::proc::ResolveContext;
use naga::{
    BinaryOperator, Block, Expression, Function, Handle, Literal, MathFunction, Module, Scalar,
    Span, Statement, SwizzleComponent, Type, TypeInner, VectorSize,
};

use super::{Result, invalid};

pub(super) type Value = Handle<Expression>;

pub(super) struct Builder {
    pub function: Function,
    /// Given to all that is appended.
    pub span: Span,
    block: Block,
    /// The first expression that no `Emit` has covered.
    unemitted: usize,
    types: Typifier,
}

pub(super) fn add_type(module: &mut Module, inner: TypeInner) -> Handle<Type> {
    let name = None;
    module.types.insert(Type { name, inner }, Span::UNDEFINED)
}

pub(super) fn vector_size(size: u32) -> Option<VectorSize> {
    [VectorSize::Bi, VectorSize::Tri, VectorSize::Quad]
        .into_iter()
        .find(|known| *known as u32 == size)
}

/// Works out the types of `function`'s expressions, up to `last`.
pub(super) fn resolve(
    types: &mut Typifier,
    module: &Module,
    function: &Function,
    last: Value,
) -> Result<()> {
    let context =
        ResolveContext::with_locals(module, &function.local_variables, &function.arguments);
    types
        .grow(last, &function.expressions, &context)
        .or_else(|error| {
            let mut before = function.expressions.iter().map(|(handle, _)| handle);
            let fails = |handle: &Value| {
                types
                    .grow(*handle, &function.expressions, &context)
                    .is_err()
            };
            let culprit = before.find(fails).unwrap_or(last);
            invalid(function.expressions.get_span(culprit), error.to_string())
        })
}

impl Builder {
    pub fn new(function: Function) -> Self {
        Self {
            unemitted: function.expressions.len(),
            function,
            span: Span::UNDEFINED,
            block: Block::new(),
            types: Typifier::new(),
        }
    }

    pub fn add(&mut self, expression: Expression) -> Value {
        let is_result = matches!(
            expression,
            Expression::CallResult(_)
                | Expression::AtomicResult { .. }
                | Expression::SubgroupBallotResult
                | Expression::SubgroupOperationResult { .. }
        );
        if is_result || expression.needs_pre_emit() {
            self.emit();
            self.unemitted += 1;
        }
        self.function.expressions.append(expression, self.span)
    }

    fn emit(&mut self) {
        let expressions = &self.function.expressions;
        if self.unemitted < expressions.len() {
            let range = expressions.range_from(self.unemitted);
            self.block.push(Statement::Emit(range), self.span);
            self.unemitted = expressions.len();
        }
    }

    pub fn push(&mut self, statement: Statement) {
        self.emit();
        self.block.push(statement, self.span);
    }

    /// Goes on in `block`, and returns the block so far.
    pub fn swap_block(&mut self, block: Block) -> Block {
        self.emit();
        std::mem::replace(&mut self.block, block)
    }

    pub fn type_of<'s>(&'s mut self, module: &'s Module, value: Value) -> Result<&'s TypeInner> {
        resolve(&mut self.types, module, &self.function, value)?;
        Ok(self.types.get(value, &module.types))
    }

    pub fn float(&mut self, value: f32) -> Value {
        self.add(Expression::Literal(Literal::F32(value)))
    }

    pub fn part(&mut self, base: Value, index: u32) -> Value {
        self.add(Expression::AccessIndex { base, index })
    }

    /// The first `count` components of a vector.
    pub fn front(&mut self, vector: Value, count: u32) -> Value {
        let pattern = SwizzleComponent::XYZW;
        match vector_size(count) {
            Some(size) => self.add(Expression::Swizzle {
                size,
                vector,
                pattern,
            }),
            None => self.part(vector, 0),
        }
    }

    pub fn cast(&mut self, expr: Value, Scalar { kind, width }: Scalar) -> Value {
        let convert = Some(width);
        self.add(Expression::As {
            expr,
            kind,
            convert,
        })
    }

    pub fn binary(&mut self, op: BinaryOperator, left: Value, right: Value) -> Value {
        self.add(Expression::Binary { op, left, right })
    }

    pub fn math(&mut self, fun: MathFunction, arg: Value) -> Value {
        self.add(Expression::Math {
            fun,
            arg,
            arg1: None,
            arg2: None,
            arg3: None,
        })
    }
}
