//! Makes `bitcast` work between scalars of different widths, as from `u32` to `vec2h`.
//!
//! naga takes only the kind of scalar from the type that is asked for, and keeps the operand's
//! width and number of components. So each `bitcast<T>(x)` is passed through a new function from `T`
//! to `T`, which gives the expression its right type. Once naga has found the type of `x`, the
//! function gets that parameter, and a body that regroups the bits.

use std::ops::Range;

use naga::front::Typifier;
use naga::proc::ResolveContext;
use naga::{
    BinaryOperator, Block, Expression, Function, Handle, Literal, Module, Scalar, ScalarKind, Span,
    Statement, Type, TypeInner,
};
use rustc_hash::FxHashMap;

use super::Refusal;
use super::edits::Edits;
use super::syntax::{Syntax, is_other_width};
use crate::ErrorKind;
use crate::error::Failure;
use crate::frontend::module::{functions, inner_blocks};

pub const NOT_CONSTANT: &str = "naga cannot evaluate `bitcast` where a constant is needed: \
    use it in a `let` inside a function, or write its value as a literal";

/// The name of each new function, and the bytes of its `bitcast`.
pub type Wrappers = FxHashMap<String, Range<usize>>;

/// Whether `source` is one `bitcast`, wrapped or not.
pub fn is_call(source: &str) -> bool {
    source.starts_with("bitcast") || source.starts_with("hotshade_")
}

pub fn wrap(syntax: &Syntax<'_>, edits: &mut Edits<'_>) -> Wrappers {
    let mut wrappers = Wrappers::default();
    if syntax.bitcasts.is_empty() || !has_other_widths(syntax) || !syntax.is_predeclared("bitcast")
    {
        return wrappers;
    }
    for &name in &syntax.bitcasts {
        let open = syntax.after_template(name);
        if open > name + 3 && syntax.word(open) == "(" {
            let ty = syntax.source(name + 2..open - 1).trim_end_matches(',');
            let bytes = syntax.bytes(name..syntax.after(open));
            let wrapper = edits.declare(bytes.clone(), |wrapper| {
                format!("fn {wrapper}({wrapper}: {ty}\n) -> {ty}\n{{ return {wrapper}; }}")
            });
            edits.insert(bytes.start, format!("{wrapper}("));
            edits.insert(bytes.end, ")".to_owned());
            wrappers.insert(wrapper, bytes);
        }
    }
    wrappers
}

/// Whether the shader can have a scalar of other than 32 bits.
fn has_other_widths(syntax: &Syntax<'_>) -> bool {
    (0..syntax.len()).any(|at| is_other_width(syntax.word(at).as_bytes()))
}

/// Gives the wrappers whose operands have another width their parameters and bodies.
pub fn define(module: &mut Module, wrappers: &Wrappers) -> Result<(), Refusal> {
    if wrappers.is_empty() {
        return Ok(());
    }
    for (wrapper, from, bytes) in operand_types(module, wrappers) {
        let to = module.functions[wrapper].arguments[0].ty;
        // naga's validator reports an operand that is no scalar or vector.
        let (Some(from_shape), Some(to_shape)) = (shape(&from), shape(&module.types[to].inner))
        else {
            continue;
        };
        let bits = |(count, scalar): (u32, Scalar)| 8 * count * u32::from(scalar.width);
        let (from_bits, to_bits) = (bits(from_shape), bits(to_shape));
        if from_bits != to_bits {
            let message = format!("`bitcast` cannot make {to_bits} bits of a value of {from_bits}");
            return Err((Failure::new(ErrorKind::Validation, message), bytes));
        }
        if from_shape != to_shape {
            let span = module.functions.get_span(wrapper);
            let parameter = module.types.insert(
                Type {
                    name: None,
                    inner: from,
                },
                span,
            );
            let function = &mut module.functions[wrapper];
            function.arguments[0].ty = parameter;
            Body::start(function, span).regroup(from_shape, to_shape, to);
        }
    }
    Ok(())
}

/// The number of components, and their type.
fn shape(ty: &TypeInner) -> Option<(u32, Scalar)> {
    let (size, scalar) = ty.vector_size_and_scalar()?;
    Some((size.map_or(1, u32::from), scalar))
}

fn operand_types(
    module: &Module,
    wrappers: &Wrappers,
) -> Vec<(Handle<Function>, TypeInner, Range<usize>)> {
    let mut found = Vec::new();
    for caller in functions(module) {
        let context =
            ResolveContext::with_locals(module, &caller.local_variables, &caller.arguments);
        let (mut types, mut blocks) = (Typifier::new(), vec![&caller.body]);
        while let Some(block) = blocks.pop() {
            for statement in block {
                blocks.extend(inner_blocks(statement));
                if let Statement::Call {
                    function,
                    arguments,
                    ..
                } = statement
                    && let Some(name) = &module.functions[*function].name
                    && let Some(bytes) = wrappers.get(name)
                    && types
                        .grow(arguments[0], &caller.expressions, &context)
                        .is_ok()
                {
                    let ty = types.get(arguments[0], &module.types);
                    found.push((*function, ty.clone(), bytes.clone()));
                }
            }
        }
    }
    found
}

/// The body of a wrapper, while it is written.
struct Body<'a> {
    function: &'a mut Function,
    span: Span,
}

impl<'a> Body<'a> {
    fn start(function: &'a mut Function, span: Span) -> Self {
        function.expressions.clear();
        function.named_expressions.clear();
        function.body = Block::new();
        Self { function, span }
    }

    fn add(&mut self, expression: Expression) -> Handle<Expression> {
        let needs_emit = !expression.needs_pre_emit();
        let handle = self.function.expressions.append(expression, self.span);
        if needs_emit {
            let range = self.function.expressions.range_from(handle.index());
            self.function.body.push(Statement::Emit(range), self.span);
        }
        handle
    }

    /// Converts to `width`, or without one keeps the bits.
    fn cast(
        &mut self,
        expr: Handle<Expression>,
        kind: ScalarKind,
        width: Option<u8>,
    ) -> Handle<Expression> {
        self.add(Expression::As {
            expr,
            kind,
            convert: width,
        })
    }

    fn shift(
        &mut self,
        op: BinaryOperator,
        left: Handle<Expression>,
        bytes: u32,
    ) -> Handle<Expression> {
        let right = self.add(Expression::Literal(Literal::U32(8 * bytes)));
        self.add(Expression::Binary { op, left, right })
    }

    /// The first component has the lowest bits.
    fn regroup(mut self, from: (u32, Scalar), (count, to): (u32, Scalar), ty: Handle<Type>) {
        let argument = self.add(Expression::FunctionArgument(0));
        let bits = self.cast(argument, ScalarKind::Uint, None);
        let (from_width, to_width) = (u32::from(from.1.width), u32::from(to.width));
        let mut components = Vec::new();
        for start in (0..count).map(|index| index * to_width) {
            let mut whole = None;
            for offset in (start..start + to_width).step_by(from_width as usize) {
                let (base, index) = (bits, offset / from_width);
                let mut part = match from.0 {
                    1 => bits,
                    _ => self.add(Expression::AccessIndex { base, index }),
                };
                part = self.shift(BinaryOperator::ShiftRight, part, offset % from_width);
                part = self.cast(part, ScalarKind::Uint, Some(to.width));
                let right = self.shift(BinaryOperator::ShiftLeft, part, offset - start);
                let op = BinaryOperator::InclusiveOr;
                whole = Some(whole.map_or(right, |left| {
                    self.add(Expression::Binary { op, left, right })
                }));
            }
            components.extend(whole.map(|whole| self.cast(whole, to.kind, None)));
        }
        let value = Some(match components[..] {
            [scalar] => scalar,
            _ => self.add(Expression::Compose { ty, components }),
        });
        self.function
            .body
            .push(Statement::Return { value }, self.span);
    }
}
