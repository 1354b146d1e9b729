//! Replaces calls of atomic, barrier and subgroup functions.

use naga::{
    AddressSpace, AtomicFunction, Expression, Function, Handle, PredeclaredType, Statement, Type,
};

use super::super::library::Intrinsic;
use super::super::opaque::TextureFunction;
use super::builder::Value;
use super::function::Copier;
use super::layout::path_to;
use super::{Result, invalid};

impl Copier<'_, '_> {
    /// Takes the old arguments and result of a call of a stand-in, and returns the new result.
    pub(super) fn intrinsic(
        &mut self,
        name: &str,
        stand_in: Handle<Function>,
        arguments: &[Value],
        old_result: Option<Value>,
    ) -> Result<Option<Value>> {
        let stand_in = &self.patcher.old.functions[stand_in];
        if let Some(function) = TextureFunction::parse(name) {
            let is_used = old_result.is_some_and(|result| self.liveness.is_needed[result.index()]);
            return self.texture_function(function, stand_in, arguments, is_used);
        }
        if let (true, Some(result)) = (name.starts_with("new_"), old_result) {
            return self.combine(result, arguments).map(|()| None);
        }
        let result_type = stand_in.result.as_ref().map(|result| result.ty);
        let (intrinsic, ty) = match (Intrinsic::parse(name), result_type) {
            (Some(Intrinsic::Barrier(scope, waits)), _) => {
                let make = [Statement::MemoryBarrier, Statement::ControlBarrier];
                self.b.push(make[usize::from(waits)](scope));
                return Ok(None);
            }
            (Some(intrinsic), Some(ty)) if !arguments.is_empty() => (intrinsic, ty),
            _ => {
                return invalid(
                    self.b.span,
                    format!("`{name}` is declared, but never defined"),
                );
            }
        };
        if let Intrinsic::Atomic(function) = intrinsic {
            return self.atomic(function, ty, arguments).map(Some);
        }
        let (argument, lane) = (
            self.value(arguments[0])?,
            self.value(arguments[arguments.len() - 1])?,
        );
        let result = self.b.add(match intrinsic {
            Intrinsic::Ballot => Expression::SubgroupBallotResult,
            _ => Expression::SubgroupOperationResult { ty },
        });
        self.b.push(match intrinsic {
            Intrinsic::Collective(op, collective_op) => Statement::SubgroupCollectiveOperation {
                op,
                collective_op,
                argument,
                result,
            },
            Intrinsic::FromLane(mode) => Statement::SubgroupGather {
                mode: mode(lane),
                argument,
                result,
            },
            Intrinsic::FromFixedLane(mode) => Statement::SubgroupGather {
                mode,
                argument,
                result,
            },
            _ => Statement::SubgroupBallot {
                result,
                predicate: Some(argument),
            },
        });
        Ok(Some(result))
    }

    fn atomic(
        &mut self,
        mut fun: AtomicFunction,
        mut ty: Handle<Type>,
        arguments: &[Value],
    ) -> Result<Value> {
        let global = path_to(self.patcher.old, self.old, arguments[0]).map(|(global, ..)| global);
        let space = global.map(|global| self.patcher.new.global_variables[global].space);
        if !matches!(
            space,
            Some(AddressSpace::Storage { .. } | AddressSpace::WorkGroup)
        ) {
            let rule = "a `shared` variable or a member of a `buffer`, of the type of the value";
            return invalid(self.b.span, format!("an atomic function needs {rule}"));
        }
        let pointer = self.pointer(arguments[0])?;
        let value = self.value(arguments[arguments.len() - 1])?;
        let module = &self.patcher.old;
        let compared = module.types[ty]
            .inner
            .scalar()
            .filter(|_| arguments.len() == 3);
        if let Some(scalar) = compared {
            fun = AtomicFunction::Exchange {
                compare: Some(self.value(arguments[1])?),
            };
            let pair = PredeclaredType::AtomicCompareExchangeWeakResult(scalar);
            ty = self.patcher.new.generate_predeclared_type(pair);
        }
        let comparison = compared.is_some();
        let result = self.b.add(Expression::AtomicResult { ty, comparison });
        self.b.push(Statement::Atomic {
            pointer,
            fun,
            value,
            result: Some(result),
        });
        Ok(if comparison {
            self.b.part(result, 0)
        } else {
            result
        })
    }
}
