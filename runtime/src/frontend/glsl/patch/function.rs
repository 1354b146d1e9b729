//! Copies one function.

use naga::front::Typifier;
use naga::{
    BinaryOperator, Block, Expression, Function, FunctionArgument, Handle, Literal, LocalVariable,
    Scalar, Span, Statement, SwitchCase, TypeInner,
};
use rustc_hash::FxHashMap;

use super::super::{MAX_DEPTH, too_deep, without_prefixes};
use super::builder::{self, Builder, Value, add_type};
use super::liveness::{Liveness, each_operand, opaque_type};
use super::memory::{part_count, pointee};
use super::textures::Opaque;
use super::{Instance, Patcher, Result, invalid, stand_in, unsupported};

pub(super) struct Copier<'p, 'm> {
    pub patcher: &'p mut Patcher<'m>,
    pub old: &'m Function,
    old_types: Typifier,
    pub liveness: Liveness,
    pub b: Builder,
    /// For each old expression, its copy.
    copies: Vec<Option<Value>>,
    /// For each old parameter, its new position or what it stands for.
    pub parameters: Vec<std::result::Result<Value, Opaque<Value>>>,
    /// The results of `sampler2D(texture, sampler)`.
    pub combined: FxHashMap<Value, Opaque<Value>>,
}

impl<'m> Patcher<'m> {
    fn instance(&mut self, instance: Instance, call: Span) -> Result<Handle<Function>> {
        if let Some(&copy) = self.copies.get(&instance) {
            return Ok(copy);
        }
        let old = &self.old.functions[instance.0];
        let name = old.name.as_deref().unwrap_or_default();
        if old.body.is_empty() {
            return invalid(call, format!("`{name}` is declared, but never defined"));
        } else if self.callers.contains(&instance.0) {
            return invalid(call, format!("`{name}` calls itself, which GLSL forbids"));
        } else if self.callers.len() > MAX_DEPTH {
            return super::beyond_limit(call, too_deep("calls"));
        }
        self.callers.push(instance.0);
        let function = self.copy(old, &instance.1)?;
        self.callers.pop();
        let span = self.old.functions.get_span(instance.0);
        let copy = self.new.functions.append(function, span);
        self.copies.insert(instance, copy);
        Ok(copy)
    }

    pub(super) fn copy(&mut self, old: &'m Function, opaque: &[Opaque<()>]) -> Result<Function> {
        let mut old_types = Typifier::new();
        if let Some((last, _)) = old.expressions.iter().next_back() {
            builder::resolve(&mut old_types, self.old, old, last)?;
        }
        let mut copier = Copier {
            liveness: Liveness::new(self.old, old, &old_types),
            patcher: self,
            old,
            old_types,
            b: Builder::new(Function {
                name: old.name.as_deref().map(without_prefixes),
                result: old.result.clone(),
                ..Function::default()
            }),
            copies: vec![None; old.expressions.len()],
            parameters: Vec::new(),
            combined: FxHashMap::default(),
        };
        copier.declare(opaque)?;
        let mut body = copier.b.swap_block(Block::new());
        body.extend_block(copier.block(&old.body)?);
        copier.b.function.body = body;
        Ok(copier.b.function)
    }
}

impl<'m> Copier<'_, 'm> {
    /// An opaque parameter leaves only the indices into its binding arrays.
    fn declare(&mut self, opaque: &[Opaque<()>]) -> Result<()> {
        let mut opaque = opaque.iter();
        for parameter in &self.old.arguments {
            let add = |b: &mut Builder, parameter: FunctionArgument| {
                b.function.arguments.push(parameter);
                b.add(Expression::FunctionArgument(
                    b.function.arguments.len() as u32 - 1,
                ))
            };
            let stands_for =
                opaque_type(self.patcher.old, parameter.ty).and_then(|_| opaque.next());
            self.parameters.push(match stands_for {
                None => Ok(add(&mut self.b, parameter.clone())),
                Some(stands_for) => Err(stands_for.map_indices(|()| {
                    let ty = add_type(&mut self.patcher.new, TypeInner::Scalar(Scalar::U32));
                    add(
                        &mut self.b,
                        FunctionArgument {
                            name: None,
                            ty,
                            binding: None,
                        },
                    )
                })),
            });
        }
        let mut locals = self.old.local_variables.iter();
        locals.try_for_each(|(handle, _)| self.declare_local(handle))
    }

    fn declare_local(&mut self, old: Handle<LocalVariable>) -> Result<()> {
        let local = &self.old.local_variables[old];
        self.b.span = self.old.local_variables.get_span(old);
        let empty = LocalVariable {
            init: None,
            ..local.clone()
        };
        let handle = self.b.function.local_variables.append(empty, self.b.span);
        let Some(init) = local.init else {
            return Ok(());
        };
        let start = self.b.function.expressions.len();
        let value = self.constant(init)?;
        let value = self.convert_implicitly(value, &self.patcher.old.types[local.ty].inner)?;
        let expressions = &self.b.function.expressions;
        let converts = |added| {
            matches!(
                expressions[added],
                Expression::AccessIndex { .. } | Expression::As { .. }
            )
        };
        if expressions.range_from(start).any(converts) {
            let pointer = self.b.add(Expression::LocalVariable(handle));
            self.b.push(Statement::Store { pointer, value });
        } else {
            self.b.function.local_variables[handle].init = Some(value);
        }
        Ok(())
    }

    fn constant(&mut self, old: Value) -> Result<Value> {
        self.add_with(self.old.expressions[old].clone(), Self::constant)
    }

    /// Adds an old expression, whose operands `copy` replaces.
    fn add_with(
        &mut self,
        mut expression: Expression,
        copy: fn(&mut Self, Value) -> Result<Value>,
    ) -> Result<Value> {
        let mut outcome = Ok(());
        each_operand(&mut expression, |operand| match copy(self, *operand) {
            Ok(copy) => *operand = copy,
            Err(refusal) => outcome = Err(refusal),
        });
        outcome?;
        self.complete(&mut expression)?;
        Ok(self.b.add(expression))
    }

    pub(super) fn old_type(&self, old: Value) -> &TypeInner {
        self.old_types.get(old, &self.patcher.old.types)
    }

    pub(super) fn type_of(&mut self, value: Value) -> Result<TypeInner> {
        self.b.type_of(&self.patcher.new, value).cloned()
    }

    /// The copy of an expression, which is made now if it has not been.
    pub(super) fn value(&mut self, old: Value) -> Result<Value> {
        if let Some(copy) = self.copies[old.index()] {
            return Ok(copy);
        }
        let outer = self.b.span;
        let span = self.old.expressions.get_span(old);
        self.b.span = if span.is_defined() { span } else { outer };
        let copy = self.copy_expression(old)?;
        self.b.span = outer;
        self.copies[old.index()] = Some(copy);
        Ok(copy)
    }

    fn copy_expression(&mut self, old: Value) -> Result<Value> {
        let expression = self.old.expressions[old].clone();
        let is_opaque = |ty| opaque_type(self.patcher.old, ty).is_some();
        if self.old_types[old].handle().is_some_and(is_opaque) {
            let message = "a texture or a sampler can only be indexed or passed to a function";
            return invalid(self.b.span, message);
        }
        match expression {
            _ if self.liveness.is_place[old.index()] => {
                let (pointer, ty) = (self.pointer(old)?, self.old_type(old).clone());
                return self.load(pointer, &ty);
            }
            Expression::ArrayLength(array) => {
                let module = self.patcher.old;
                let ty = self.old_type(array);
                if let Some(count) = part_count(&pointee(module, ty).unwrap_or(ty.clone())) {
                    return Ok(self.b.add(Expression::Literal(Literal::U32(count))));
                }
                let pointer = self.pointer(array)?;
                return Ok(self.b.add(Expression::ArrayLength(pointer)));
            }
            Expression::FunctionArgument(index) => {
                let parameter = self.parameters[index as usize];
                return parameter.or_else(|_| invalid(self.b.span, "this parameter has no value"));
            }
            Expression::Binary { left, right, .. } => {
                self.refuse_narrowing(left)?;
                self.refuse_narrowing(right)?;
            }
            Expression::CallResult(_) => return invalid(self.b.span, "this call is never reached"),
            _ => {}
        }
        self.add_with(expression, Self::value)
    }

    /// Adds the conversions that naga leaves out.
    fn complete(&mut self, expression: &mut Expression) -> Result<()> {
        match expression {
            Expression::Binary {
                op: BinaryOperator::Modulo | BinaryOperator::ShiftLeft | BinaryOperator::ShiftRight,
                left,
                right,
            } => {
                let (scalar, size) = match (self.type_of(*left)?, self.type_of(*right)?) {
                    (TypeInner::Vector { size, .. }, TypeInner::Scalar(_)) => (right, size),
                    (TypeInner::Scalar(_), TypeInner::Vector { size, .. }) => (left, size),
                    _ => return Ok(()),
                };
                *scalar = self.b.add(Expression::Splat {
                    size,
                    value: *scalar,
                });
            }
            Expression::Compose { ty, components } => {
                let types = &self.patcher.old.types;
                for (index, component) in components.iter_mut().enumerate() {
                    let part = match &types[*ty].inner {
                        TypeInner::Array { base, .. } => *base,
                        TypeInner::Struct { members, .. } if index < members.len() => {
                            members[index].ty
                        }
                        _ => break,
                    };
                    *component = self.convert_implicitly(*component, &types[part].inner)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Where GLSL widens a `float16_t` operand, naga narrows the other.
    fn refuse_narrowing(&self, operand: Value) -> Result<()> {
        let narrows = matches!(
            self.old.expressions[operand],
            Expression::Literal(Literal::F16(_))
                | Expression::As {
                    convert: Some(2),
                    ..
                }
        );
        let span = self.old.expressions.get_span(operand);
        let text = span
            .to_range()
            .and_then(|range| self.patcher.text.get(range));
        let text = text.unwrap_or_default().trim_start_matches(['-', '(', ' ']);
        if narrows
            && !["float16_t", "f16vec", "f16mat"]
                .iter()
                .any(|ty| text.starts_with(ty))
        {
            let advice = "convert one side, with `float(...)` or `float16_t(...)`";
            return unsupported(span, format!("the other operand has 16 bits: {advice}"));
        }
        Ok(())
    }

    fn block(&mut self, old: &'m Block) -> Result<Block> {
        let (outer, outer_span) = (self.b.swap_block(Block::new()), self.b.span);
        for (statement, &span) in old.span_iter() {
            self.b.span = if span.is_defined() { span } else { outer_span };
            self.statement(statement)?;
        }
        self.b.span = outer_span;
        Ok(self.b.swap_block(outer))
    }

    fn statement(&mut self, old: &'m Statement) -> Result<()> {
        let copy = match old {
            Statement::Emit(range) => {
                for expression in range.clone() {
                    if self.liveness.is_needed[expression.index()] {
                        self.value(expression)?;
                    }
                }
                return Ok(());
            }
            Statement::Block(inner) => Statement::Block(self.block(inner)?),
            Statement::If {
                condition,
                accept,
                reject,
            } => Statement::If {
                condition: self.value(*condition)?,
                accept: self.block(accept)?,
                reject: self.block(reject)?,
            },
            Statement::Switch { selector, cases } => {
                let selector = self.value(*selector)?;
                let case = |case: &'m SwitchCase| {
                    let (value, fall_through) = (case.value, case.fall_through);
                    Ok(SwitchCase {
                        value,
                        body: self.block(&case.body)?,
                        fall_through,
                    })
                };
                let cases = cases.iter().map(case).collect::<Result<_>>()?;
                Statement::Switch { selector, cases }
            }
            Statement::Loop {
                body, continuing, ..
            } => Statement::Loop {
                body: self.block(body)?,
                continuing: self.block(continuing)?,
                break_if: None,
            },
            Statement::Return { value } => Statement::Return {
                value: self.result(*value)?,
            },
            Statement::Store { pointer, value } => return self.assign(*pointer, *value),
            Statement::Call {
                function,
                arguments,
                result,
            } => {
                let value = match stand_in(&self.patcher.old.functions[*function]) {
                    Some(name) => self.intrinsic(name, *function, arguments, *result)?,
                    None => self.call(*function, arguments)?,
                };
                if let Some(result) = result {
                    self.copies[result.index()] = value;
                }
                return Ok(());
            }
            other => other.clone(),
        };
        self.b.push(copy);
        Ok(())
    }

    /// GLSL lets a function end without a value, which is then undefined.
    fn result(&mut self, value: Option<Value>) -> Result<Option<Value>> {
        let value = value.map(|value| self.value(value)).transpose()?;
        let Some(result) = &self.old.result else {
            return Ok(value);
        };
        Ok(Some(match value {
            Some(value) => {
                self.convert_implicitly(value, &self.patcher.old.types[result.ty].inner)?
            }
            None => self.b.add(Expression::ZeroValue(result.ty)),
        }))
    }

    fn call(&mut self, callee: Handle<Function>, old_arguments: &[Value]) -> Result<Option<Value>> {
        let module = self.patcher.old;
        let (mut arguments, mut opaque) = (Vec::new(), Vec::new());
        for (&argument, parameter) in old_arguments
            .iter()
            .zip(&module.functions[callee].arguments)
        {
            if opaque_type(module, parameter.ty).is_some() {
                let pass = |index| arguments.push(index);
                opaque.push(self.opaque(argument)?.map_indices(pass));
            } else {
                let value = self.value(argument)?;
                arguments.push(self.convert_implicitly(value, &module.types[parameter.ty].inner)?);
            }
        }
        let function = self.patcher.instance((callee, opaque), self.b.span)?;
        let has_result = module.functions[callee].result.is_some();
        let result = has_result.then(|| self.b.add(Expression::CallResult(function)));
        self.b.push(Statement::Call {
            function,
            arguments,
            result,
        });
        Ok(result)
    }
}
