//! Calls: what a name calls, which overload fits best, and how the arguments are passed.

use naga::Statement;

use super::functions::{Parameter, both};
use super::*;
use crate::syntax::ExprKind;

impl<'a> Lowerer<'a, '_> {
    fn parameters(&self, overload: usize) -> &'a [Parameter] {
        self.functions.overloads[overload].parameters
    }

    /// The type that a constructor names, as in `vec2` or `Light[4]`.
    fn called_type(&mut self, mut callee: &Expr<'a>) -> Result<Option<Type>> {
        let mut sizes = Vec::new();
        while let ExprKind::Index(base, size) = callee.kind {
            sizes.push(size.copied());
            callee = base;
        }
        sizes.reverse();
        match callee.kind {
            ExprKind::Name(name) => self
                .named_type(name)
                .map(|ty| self.array_type(ty, &sizes))
                .transpose(),
            _ => Ok(None),
        }
    }

    pub(super) fn call(
        &mut self,
        callee: &Expr<'a>,
        arguments: &[Expr<'a>],
        span: Span,
    ) -> Result<Operand<'a>> {
        let name = match callee.kind {
            ExprKind::Name(name) => Some(name),
            _ => None,
        };
        let (mut built_in, mut own) = (None, Vec::new());
        if let Some(name) = name {
            match self.scope.lookup(name) {
                Some(Meaning::Operand(_) | Meaning::Global(_)) if self.dialect.version != 110 => {
                    return self.invalid(format!(
                        "`{}` is a variable here, not a function",
                        self.text(name)
                    ));
                }
                Some(Meaning::Type(_)) => {}
                meaning => {
                    let all = meaning
                        .and_then(|_| self.functions.by_name.get(&name))
                        .into_iter()
                        .flatten()
                        .copied();
                    own.extend(all.filter(|&index| {
                        self.scope.sees(self.functions.overloads[index].declared)
                    }));
                    built_in = self.built_in_function(name);
                }
            }
        }
        self.steps += own.len() / 4;
        let ty = if built_in.is_none() && own.is_empty() {
            self.called_type(callee)?
        } else {
            None
        };
        let operands = self
            .arena
            .alloc_slice_fill_copy(arguments.len(), Operand::VOID);
        for (at, (operand, argument)) in operands.iter_mut().zip(arguments).enumerate() {
            let writes = |&index: &usize| {
                let parameter = self.parameters(index).get(at);
                parameter.is_some_and(|it| it.flags.contains(Flags::OUT))
            };
            *operand = match argument.kind {
                ExprKind::String if built_in.is_some() => Operand::VOID,
                _ if own.iter().any(writes) || built_in.is_some_and(|it| it.takes_variable(at)) => {
                    self.expression(argument)?
                }
                _ => self.value(argument)?,
            };
        }
        self.at(span);
        if let Some(ty) = ty {
            return self.construct(ty, operands);
        }
        let Some(name) = name else {
            return self.invalid("only a function or a type can be called");
        };
        let best = self.best_overload(&own, operands);
        let is_exact = |index: usize| {
            let mut pairs = self.parameters(index).iter().zip(&*operands);
            pairs.all(|(it, operand)| it.ty == operand.ty)
        };
        if let Some(function) = built_in
            && !matches!(best, Ok(Some(index)) if is_exact(index) || !self.fits_exactly(function, operands))
            && let Some(result) = self.call_built_in(function, name, operands)?
        {
            return Ok(result);
        }
        match best? {
            Some(index) => self.call_overload(index, operands),
            None if own.is_empty() && built_in.is_none() => {
                self.invalid(format!("there is no function `{}`", self.text(name)))
            }
            None => {
                let types =
                    Vec::from_iter(operands.iter().map(|operand| self.show(operand.ty))).join(", ");
                self.invalid(format!(
                    "there is no function `{}` that takes ({types})",
                    self.text(name)
                ))
            }
        }
    }

    /// The one that is no worse than any other in any argument.
    fn best_overload(
        &self,
        candidates: &[usize],
        arguments: &[Operand<'a>],
    ) -> Result<Option<usize>> {
        let cost = |(parameter, argument): (&Parameter, &Operand<'a>)| {
            let cost = |direction, from, to| match parameter.flags.contains(direction) {
                true => self.conversion_cost(from, to),
                false => Some(0),
            };
            let inward = cost(Flags::IN, argument.ty, parameter.ty)?;
            Some(inward.max(cost(Flags::OUT, parameter.ty, argument.ty)?))
        };
        let costs = |index: usize| self.parameters(index).iter().zip(arguments).map(cost);
        let is_viable = |&index: &usize| {
            self.parameters(index).len() == arguments.len()
                && costs(index).all(|cost| cost.is_some())
        };
        let viable = || candidates.iter().copied().filter(is_viable);
        let Some(best) =
            viable().min_by_key(|&index| costs(index).flatten().map(u32::from).sum::<u32>())
        else {
            return Ok(None);
        };
        let beats = |other| {
            costs(best)
                .zip(costs(other))
                .all(|(own, theirs)| own <= theirs)
                && costs(best).ne(costs(other))
        };
        match viable().all(|other| other == best || beats(other)) {
            true => Ok(Some(best)),
            false => {
                self.invalid("this call fits several overloads equally well: convert its arguments")
            }
        }
    }

    fn call_overload(&mut self, index: usize, arguments: &[Operand<'a>]) -> Result<Operand<'a>> {
        let overload = self.functions.overloads[index];
        let (parameters, ty) = (overload.parameters, overload.result);
        if let Some(opcode) = overload.syntax.qualifiers.instruction {
            return self.call_instruction(opcode, ty, arguments);
        }
        let (mut passed, mut copies) = (Vec::with_capacity(arguments.len()), Vec::new());
        for (parameter, &argument) in parameters.iter().zip(arguments) {
            for handles in both(&argument) {
                passed.extend(
                    handles
                        .and_then(|it| it.index)
                        .map(|index| self.number(index)),
                );
            }
            if parameter.flags.contains(Flags::OUT) {
                let pointer = self.pass_variable(*parameter, argument, &passed, &mut copies)?;
                passed.push(pointer);
            } else if self.types.has_data(parameter.ty) {
                let value = self
                    .load(argument)
                    .and_then(|value| self.coerce(value, parameter.ty))?;
                passed.push(self.handle(value)?);
            }
        }
        let mut result = self.nothing;
        if !self.is_checking {
            let function = self.instance(index, arguments)?;
            if ty != Type::Void {
                result = self.add_unemitted(Expression::CallResult(function));
            }
            self.push(Statement::Call {
                function,
                arguments: passed,
                result: (ty != Type::Void).then_some(result),
            });
        }
        for (copy, argument) in copies {
            let value = self
                .load(copy)
                .and_then(|value| self.coerce(value, argument.ty))?;
            self.store(argument, value)?;
        }
        Ok(if ty == Type::Void {
            Operand::VOID
        } else {
            Operand::value(ty, result)
        })
    }

    /// The callee writes to a copy, unless it has no other way to see the variable.
    fn pass_variable(
        &mut self,
        parameter: Parameter,
        argument: Operand<'a>,
        passed: &[Value],
        copies: &mut Vec<(Operand<'a>, Operand<'a>)>,
    ) -> Result<Value> {
        let mut variable = argument;
        let place = self.writable(argument)?;
        let is_passed =
            matches!(place.target, Target::Pointer(pointer) if passed.contains(&pointer));
        // Copies are written back in order, so nothing after one may be written in place.
        if !place.is_whole_local || is_passed || !copies.is_empty() || argument.ty != parameter.ty {
            variable = self.temporary(parameter.ty)?;
            if parameter.flags.contains(Flags::IN) {
                let value = self.load(argument)?;
                self.store(variable, value)?;
            }
            copies.push((variable, argument));
        }
        Ok(match variable.data {
            Data::Place(&Place {
                target: Target::Pointer(pointer),
                ..
            }) => pointer,
            _ => self.nothing,
        })
    }
}
