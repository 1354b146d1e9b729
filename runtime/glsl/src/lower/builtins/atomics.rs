//! Atomic functions on buffers and on `shared` variables.

use naga::{AtomicFunction as F, Barrier, Block, MathFunction, PredeclaredType, Statement};

use super::super::globals::Storage;
use super::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Atomic {
    Modify(F),
    CompareSwap,
    Load,
    Store,
}

impl Atomic {
    /// From what follows `atomic` in a name.
    pub fn parse(suffix: &str) -> Option<Self> {
        Some(Self::Modify(match suffix {
            "Add" => F::Add,
            "Min" => F::Min,
            "Max" => F::Max,
            "And" => F::And,
            "Or" => F::InclusiveOr,
            "Xor" => F::ExclusiveOr,
            "Exchange" => F::Exchange { compare: None },
            "CompSwap" => return Some(Self::CompareSwap),
            "Load" => return Some(Self::Load),
            "Store" => return Some(Self::Store),
            _ => return None,
        }))
    }

    /// How many values it takes, and how many scopes and semantics may follow them.
    pub fn arity(self) -> (usize, usize) {
        match self {
            Self::Load => (0, 3),
            Self::Modify(_) | Self::Store => (1, 3),
            Self::CompareSwap => (2, 5),
        }
    }
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn call_atomic(
        &mut self,
        atomic: Atomic,
        arguments: &[Operand<'a>],
    ) -> Result<Option<Operand<'a>>> {
        let is_bitwise = matches!(
            atomic,
            Atomic::CompareSwap | Atomic::Modify(F::And | F::InclusiveOr | F::ExclusiveOr)
        );
        let fits = |it: &Scalar| {
            (it.is_integer() && it.bits() >= 32) || (*it == Scalar::F32 && !is_bitwise)
        };
        let Some((target, scalar)) = arguments
            .first()
            .and_then(|&it| Some((it, it.ty.as_scalar().filter(fits)?)))
        else {
            return Ok(None);
        };
        let (mut rest, (count, extras)) = (&arguments[1..], atomic.arity());
        let values = (0..count)
            .map(|_| self.take_argument(&mut rest, target.ty))
            .collect::<Option<Vec<_>>>();
        let Some(values) = values.filter(|_| rest.len() == extras || rest.is_empty()) else {
            return Ok(None);
        };
        let in_memory = match target.data {
            Data::Place(place) => place
                .global
                .map(|id| (place, id, self.globals[id.index()].storage)),
            _ => None,
        };
        let Some((place, global, storage @ (Storage::Buffer | Storage::Shared))) = in_memory else {
            return self
                .invalid("an atomic function needs a `shared` variable or a member of a `buffer`");
        };
        if atomic != Atomic::Load {
            self.writable(target)?;
        }
        // naga has neither atomic components, nor any float atomics but sums and exchanges in buffers.
        let is_float_known =
            storage == Storage::Buffer && !matches!(atomic, Atomic::Modify(F::Min | F::Max));
        let needs_words = place.is_component || (scalar == Scalar::F32 && !is_float_known);
        self.note(Fact::HasAtomics(global));
        let is_ready = self.note(if needs_words {
            Fact::AtomicWords(global)
        } else {
            Fact::Atomic(global, place.member)
        });
        let orders = rest
            .get(2)
            .is_some_and(|semantics| semantics.bits() != Some(0));
        let fence = |this: &mut Self| {
            if orders {
                this.barrier(Barrier::STORAGE | Barrier::WORK_GROUP, false)
                    .map(drop)
            } else {
                Ok(())
            }
        };
        fence(self)?;
        let result = match (atomic, place.target) {
            (Atomic::Load, _) => self.load(target)?,
            (Atomic::Store, _) => self.store(target, values[0]).map(|()| Operand::VOID)?,
            _ if !is_ready => self.zero(target.ty)?,
            (_, Target::Typed(pointer, _)) => self.atomic(pointer, atomic, &values),
            (_, Target::Words(words, _)) if scalar.bits() == 32 => {
                let pointer = self.word_at(*words).0;
                self.atomic_on_word(pointer, atomic, &values)?
            }
            _ => {
                return self.unsupported(
                    "a 64-bit atomic in this block",
                    "make it a scalar in a `std430` block that is alone at its binding",
                );
            }
        };
        fence(self).map(|()| Some(result))
    }

    /// Returns what was there before.
    fn atomic(&mut self, pointer: Value, atomic: Atomic, values: &[Operand<'a>]) -> Operand<'a> {
        let (ty, value) = (values[0].numeric(), self.number(values[values.len() - 1]));
        let (fun, result) = match atomic {
            Atomic::Modify(fun) => (fun, self.numeric_type(ty)),
            _ => (
                F::Exchange {
                    compare: Some(self.number(values[0])),
                },
                self.module.generate_predeclared_type(
                    PredeclaredType::AtomicCompareExchangeWeakResult(ty.scalar.to_naga()),
                ),
            ),
        };
        let comparison = atomic == Atomic::CompareSwap;
        let result = self.add_unemitted(Expression::AtomicResult {
            ty: result,
            comparison,
        });
        self.push(Statement::Atomic {
            pointer,
            fun,
            value,
            result: Some(result),
        });
        Operand::value(
            ty,
            if comparison {
                self.access(result, self.uint(0))
            } else {
                result
            },
        )
    }

    /// What a `uint` cannot do for another type is tried until no other invocation interferes.
    fn atomic_on_word(
        &mut self,
        pointer: Value,
        atomic: Atomic,
        values: &[Operand<'a>],
    ) -> Result<Operand<'a>> {
        let ty = values[0].numeric();
        let function = match atomic {
            Atomic::Modify(F::Min) if ty.scalar != Scalar::U32 => Some(MathFunction::Min),
            Atomic::Modify(F::Max) if ty.scalar != Scalar::U32 => Some(MathFunction::Max),
            Atomic::Modify(F::Add) if ty.scalar == Scalar::F32 => None,
            _ => {
                let words =
                    Vec::from_iter(values.iter().map(|&value| self.regroup(value, Scalar::U32)));
                let old = self.atomic(pointer, atomic, &words);
                return Ok(self.regroup(old, ty.scalar));
            }
        };
        let result = self.temporary(ty.into())?;
        let body = self.new_block(|this| {
            let expected = this.compute(Type::UINT, Expression::Load { pointer });
            let old = this.regroup(expected, ty.scalar);
            this.store(result, old)?;
            let new = match function {
                Some(function) => this.math(function, ty, &[old, values[0]]),
                None => this.apply(Binary::Add, old, values[0]),
            };
            let new = this.regroup(new, Scalar::U32);
            let found = this.atomic(pointer, Atomic::CompareSwap, &[expected, new]);
            let has_failed = this.apply(Binary::NotEqual, found, expected);
            this.break_unless(has_failed);
            Ok(())
        })?;
        self.push(Statement::Loop {
            body,
            continuing: Block::new(),
            break_if: None,
        });
        self.load(result)
    }
}
