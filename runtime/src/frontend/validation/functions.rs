//! What is wrong inside a function's body, and in which statement.

use naga::common::wgsl::TypeContext;
use naga::front::Typifier;
use naga::proc::ResolveContext;
use naga::valid::{
    CallError, ComposeError, EntryPointError, ExpressionError, FunctionError, LiteralError,
    ValidationError, WidthError,
};
use naga::{Expression, Function, Handle, Module, Span, Statement, UnaryOperator};

use super::{plain, type_name};
use crate::frontend::module::inner_blocks;

/// An error inside a function.
pub struct Fault<'a> {
    module: &'a Module,
    function: &'a Function,
    name: &'a str,
    error: &'a FunctionError,
}

impl<'a> Fault<'a> {
    pub fn of(module: &'a Module, error: &'a ValidationError) -> Option<Self> {
        let (function, name, error) = match error {
            ValidationError::Function {
                handle,
                name,
                source,
            } => (&module.functions[*handle], name, source),
            ValidationError::EntryPoint {
                stage,
                name,
                source: EntryPointError::Function(source),
            } => {
                let mut entries = module.entry_points.iter();
                let entry = entries.find(|it| it.name == *name && it.stage == *stage)?;
                (&entry.function, name, source)
            }
            _ => return None,
        };
        Some(Self {
            module,
            function,
            name,
            error,
        })
    }

    pub fn message(&self) -> String {
        let sentence = self.sentence().unwrap_or_else(|| match self.error {
            FunctionError::Expression { source, .. } => plain(source),
            other => plain(other),
        });
        format!("in `{}`: {sentence}", self.name)
    }

    fn type_of(&self, expression: Handle<Expression>) -> Option<String> {
        let Function {
            expressions,
            local_variables,
            arguments,
            ..
        } = self.function;
        let context = ResolveContext::with_locals(self.module, local_variables, arguments);
        let mut types = Typifier::new();
        types.grow(expression, expressions, &context).ok()?;
        Some(
            self.module
                .to_ctx()
                .type_resolution_to_string(&types[expression]),
        )
    }

    /// `None` if the mistake is not one of the usual ones.
    fn sentence(&self) -> Option<String> {
        let named = |ty| self.module.to_ctx().type_to_string(ty);
        let quoted = |ty: Option<String>| ty.map_or("nothing".to_owned(), |ty| format!("`{ty}`"));
        Some(match *self.error {
            FunctionError::Expression {
                handle,
                source: ExpressionError::Compose(ComposeError::ComponentType { index }),
            } => {
                let Expression::Compose { ty, ref components } = self.function.expressions[handle]
                else {
                    return None;
                };
                let given = self.type_of(*components.get(index as usize)?)?;
                format!(
                    "argument {} of `{}` cannot be `{given}`",
                    index + 1,
                    named(ty)
                )
            }
            FunctionError::Expression { ref source, .. }
            | FunctionError::InvalidImageStore(ref source) => self.in_operation(source)?,
            FunctionError::InvalidIfType(condition) => {
                format!(
                    "a condition must be a `bool`, not `{}`",
                    self.type_of(condition)?
                )
            }
            FunctionError::InvalidReturnType {
                expression,
                expected_ty,
            } => format!(
                "it must return {}, not {}",
                quoted(expected_ty.map(named)),
                quoted(expression.and_then(|it| self.type_of(it)))
            ),
            FunctionError::InvalidStorePointer(_) => "this cannot be written to".to_owned(),
            FunctionError::InvalidStoreTypes { pointer, value } => {
                format!(
                    "`{}` cannot be stored through `{}`",
                    self.type_of(value)?,
                    self.type_of(pointer)?
                )
            }
            FunctionError::InvalidStoreValue {
                ref actual_ty,
                ref expected_ty,
                ..
            } => format!(
                "this texture takes `{}`, not `{}`",
                type_name(self.module, expected_ty),
                type_name(self.module, actual_ty)
            ),
            FunctionError::InvalidCall {
                function,
                ref error,
            } => {
                let callee = self.module.functions[function].name.as_deref()?;
                match *error {
                    CallError::ArgumentType {
                        index,
                        required,
                        seen_expression,
                    } => format!(
                        "argument {} of `{callee}` must be `{}`, not `{}`",
                        index + 1,
                        named(required),
                        self.type_of(seen_expression)?
                    ),
                    CallError::ArgumentCount { required, seen } => {
                        format!("the number of arguments of `{callee}` is {required}, not {seen}")
                    }
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    fn in_operation(&self, error: &ExpressionError) -> Option<String> {
        use ExpressionError as E;
        let named = |inner| type_name(self.module, inner);
        Some(match *error {
            E::InvalidBinaryOperandTypes {
                op,
                ref lhs_type,
                ref rhs_type,
                ..
            } => format!(
                "`{}` cannot be applied to `{}` and `{}`",
                naga::back::binary_operation_str(op),
                named(lhs_type),
                named(rhs_type)
            ),
            E::InvalidUnaryOperandType(op, operand) => {
                let sign = match op {
                    UnaryOperator::Negate => '-',
                    UnaryOperator::LogicalNot => '!',
                    UnaryOperator::BitwiseNot => '~',
                };
                format!("`{sign}` cannot be applied to `{}`", self.type_of(operand)?)
            }
            E::Literal(LiteralError::Width(WidthError::Abstract)) => {
                "a number does not fit what it is used with here".to_owned()
            }
            E::IndexOutOfBounds(_, index) => format!("the index {index} is out of range"),
            E::InvalidImageArrayIndexType(index) | E::InvalidImageOtherIndexType(index) => {
                format!(
                    "a layer, a level or a sample cannot be `{}`",
                    self.type_of(index)?
                )
            }
            E::Compose(ComposeError::ComponentCount { given, expected }) => {
                format!("this needs {expected} components, not {given}")
            }
            E::ExpectedSamplerType(_) => "this needs a sampler".to_owned(),
            E::ShiftAmountTooLarge { ref lhs_type, .. } => {
                format!("the shift is too large for `{}`", named(lhs_type))
            }
            E::SelectValuesTypeMismatch {
                ref accept,
                ref reject,
            } => {
                format!(
                    "`select` cannot choose between `{}` and `{}`",
                    named(reject),
                    named(accept)
                )
            }
            E::SelectConditionNotABool { ref actual } => {
                format!(
                    "the condition of this `select` cannot be `{}`",
                    named(actual)
                )
            }
            E::InvalidIndexType(index) => {
                format!(
                    "an index must be `i32` or `u32`, not `{}`",
                    self.type_of(index)?
                )
            }
            E::InvalidImageCoordinateType(_, coordinates) => {
                format!(
                    "this texture's coordinates cannot be `{}`",
                    self.type_of(coordinates)?
                )
            }
            E::InvalidPointerType(pointer) => {
                format!("a value cannot be loaded from `{}`", self.type_of(pointer)?)
            }
            _ => return None,
        })
    }

    /// The statement at fault. naga points at its operand instead, which has no place if it is a
    /// variable's value, and that of its declaration if it is any other name.
    pub fn statement(&self) -> Option<Span> {
        use FunctionError as E;
        let is_at_fault = |statement: &Statement| match (self.error, statement) {
            (E::InvalidIfType(wrong), Statement::If { condition, .. }) => wrong == condition,
            (E::InvalidIfType(wrong), Statement::Loop { break_if, .. }) => {
                Some(*wrong) == *break_if
            }
            (E::InvalidReturnType { expression, .. }, Statement::Return { value }) => {
                expression == value
            }
            (
                E::InvalidCall {
                    function: callee,
                    error:
                        CallError::ArgumentType {
                            index,
                            seen_expression,
                            ..
                        },
                },
                Statement::Call {
                    function,
                    arguments,
                    ..
                },
            ) => callee == function && arguments.get(*index) == Some(seen_expression),
            (
                E::InvalidImageStore(ExpressionError::InvalidImageCoordinateType(_, wrong)),
                Statement::ImageStore { coordinate, .. },
            ) => wrong == coordinate,
            _ => false,
        };
        let (mut blocks, mut found) = (vec![&self.function.body], Vec::new());
        while let Some(block) = blocks.pop() {
            for (statement, span) in block.span_iter() {
                blocks.extend(inner_blocks(statement));
                found.extend(span.to_range().filter(|_| is_at_fault(statement)));
            }
        }
        found
            .into_iter()
            .min_by_key(|bytes| bytes.start)
            .map(Span::from)
    }
}
