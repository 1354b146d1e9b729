//! Loads and stores, between the types of values and the types that `layout` gave to memory.

use naga::{ArraySize, Expression, Module, Scalar, ScalarKind, Statement, TypeInner};

use super::builder::{Value, add_type};
use super::function::Copier;
use super::{Result, invalid, unsupported};

/// A copy between layouts is written out part by part.
const MAX_EXPRESSIONS: usize = 1 << 22;

pub(super) fn pointee(module: &Module, pointer: &TypeInner) -> Option<TypeInner> {
    pointer
        .pointer_base_type()
        .map(|base| base.inner_with(&module.types).clone())
}

pub(super) fn part_count(ty: &TypeInner) -> Option<u32> {
    match *ty {
        TypeInner::Vector { size, .. } | TypeInner::Matrix { columns: size, .. } => {
            Some(size as u32)
        }
        TypeInner::Array {
            size: ArraySize::Constant(size),
            ..
        } => Some(size.get()),
        TypeInner::Struct { ref members, .. } => Some(members.len() as u32),
        _ => None,
    }
}

fn part_type(module: &Module, ty: &TypeInner, index: u32) -> TypeInner {
    match *ty {
        TypeInner::Vector { scalar, .. } => TypeInner::Scalar(scalar),
        TypeInner::Matrix {
            rows: size, scalar, ..
        } => TypeInner::Vector { size, scalar },
        TypeInner::Array { base, .. } => module.types[base].inner.clone(),
        TypeInner::Struct { ref members, .. } => {
            module.types[members[index as usize].ty].inner.clone()
        }
        _ => ty.clone(),
    }
}

fn has_atomics(module: &Module, ty: &TypeInner) -> bool {
    let within = |part| has_atomics(module, &module.types[part].inner);
    match ty {
        TypeInner::Atomic(_) => true,
        TypeInner::Array { base, .. } => within(*base),
        TypeInner::Struct { members, .. } => members.iter().any(|member| within(member.ty)),
        _ => false,
    }
}

/// Whether the two are one type of GLSL, perhaps in different layouts.
fn is_same(module: &Module, left: &TypeInner, right: &TypeInner) -> bool {
    let same = |a, b| a == b || is_same(module, &module.types[a].inner, &module.types[b].inner);
    match (left, right) {
        (
            TypeInner::Array { base: a, size, .. },
            TypeInner::Array {
                base: b,
                size: other,
                ..
            },
        ) => size == other && same(*a, *b),
        (TypeInner::Struct { members: a, .. }, TypeInner::Struct { members: b, .. }) => {
            a.len() == b.len()
                && a.iter()
                    .zip(b)
                    .all(|(a, b)| a.name == b.name && same(a.ty, b.ty))
        }
        _ => left == right,
    }
}

/// GLSL converts a number without being asked only to a type of higher rank.
fn rank(scalar: Scalar) -> Option<u8> {
    match scalar.kind {
        ScalarKind::Sint => Some(0),
        ScalarKind::Uint => Some(1),
        ScalarKind::Float => Some(scalar.width),
        _ => None,
    }
}

impl Copier<'_, '_> {
    /// The pointer to an old expression that is a place, or that is a pointer.
    pub(super) fn pointer(&mut self, old: Value) -> Result<Value> {
        let expression = match self.old.expressions[old] {
            Expression::Load { pointer } => return self.pointer(pointer),
            Expression::AccessIndex { base, index } => Expression::AccessIndex {
                base: self.pointer(base)?,
                index,
            },
            Expression::Access { base, index } => Expression::Access {
                base: self.pointer(base)?,
                index: self.value(index)?,
            },
            _ => return self.value(old),
        };
        Ok(self.b.add(expression))
    }

    fn stored_type(&mut self, pointer: Value) -> Result<TypeInner> {
        let (module, span) = (&self.patcher.new, self.b.span);
        let stored = pointee(module, self.b.type_of(module, pointer)?);
        stored.map_or_else(
            || invalid(span, "this is not a variable that can be written"),
            Ok,
        )
    }

    pub(super) fn load(&mut self, pointer: Value, wanted: &TypeInner) -> Result<Value> {
        let stored = self.stored_type(pointer)?;
        if stored != *wanted
            && has_atomics(&self.patcher.new, &stored)
            && part_count(wanted).is_some()
        {
            return self.compose(wanted, |this, index, ty| {
                let part = this.b.part(pointer, index);
                this.load(part, ty)
            });
        }
        let value = self.b.add(Expression::Load { pointer });
        match stored == *wanted {
            true => Ok(value),
            false => self.convert(value, wanted),
        }
    }

    pub(super) fn assign(&mut self, old_pointer: Value, old_value: Value) -> Result<()> {
        let (pointer, value) = (self.value(old_pointer)?, self.value(old_value)?);
        let Some(declared) = pointee(self.patcher.old, self.old_type(old_pointer)) else {
            return invalid(self.b.span, "this is not a variable that can be written");
        };
        let value = self.convert_implicitly(value, &declared)?;
        if *self.b.type_of(&self.patcher.new, value)? != declared {
            return invalid(
                self.b.span,
                "the value does not have the type of the variable",
            );
        }
        self.store(pointer, value)
    }

    fn store(&mut self, pointer: Value, value: Value) -> Result<()> {
        let stored = self.stored_type(pointer)?;
        if let Some(count) = part_count(&stored).filter(|_| has_atomics(&self.patcher.new, &stored))
        {
            return (0..count).try_for_each(|index| {
                self.check_size()?;
                let parts = [pointer, value].map(|whole| self.b.part(whole, index));
                self.store(parts[0], parts[1])
            });
        }
        let value = self.convert(value, &stored)?;
        self.b.push(Statement::Store { pointer, value });
        Ok(())
    }

    /// Converts where GLSL does. Any other mismatch is left for validation to report.
    pub(super) fn convert_implicitly(&mut self, value: Value, wanted: &TypeInner) -> Result<Value> {
        let module = &self.patcher.new;
        let given = self.b.type_of(module, value)?;
        let widens = match (
            given.vector_size_and_scalar(),
            wanted.vector_size_and_scalar(),
        ) {
            (Some((size, from)), Some((other, to))) => {
                size == other && rank(from).is_some() && rank(from) < rank(to)
            }
            _ => false,
        };
        match widens || (given != wanted && is_same(module, given, wanted)) {
            true => self.convert(value, wanted),
            false => Ok(value),
        }
    }

    fn convert(&mut self, value: Value, wanted: &TypeInner) -> Result<Value> {
        let given = self.b.type_of(&self.patcher.new, value)?;
        let count = part_count(given);
        match *wanted {
            _ if given == wanted => Ok(value),
            TypeInner::Atomic(_) => Ok(value),
            TypeInner::Scalar(scalar) => Ok(self.b.cast(value, scalar)),
            _ => self.compose(wanted, |this, index, ty| {
                // The padding of a matrix's column repeats its last row.
                let part = this.b.part(value, index.min(count.unwrap_or(1) - 1));
                this.convert(part, ty)
            }),
        }
    }

    fn compose(
        &mut self,
        whole: &TypeInner,
        mut part: impl FnMut(&mut Self, u32, &TypeInner) -> Result<Value>,
    ) -> Result<Value> {
        let Some(count) = part_count(whole) else {
            return invalid(self.b.span, "an array without a size cannot be copied");
        };
        let component = |index| {
            self.check_size()?;
            let ty = part_type(&self.patcher.new, whole, index);
            part(self, index, &ty)
        };
        let components = (0..count).map(component).collect::<Result<_>>()?;
        // A struct is known by its handle, so it must keep its name.
        let named = self
            .patcher
            .new
            .types
            .iter()
            .find(|(_, ty)| ty.inner == *whole);
        let named = named.map(|(handle, _)| handle);
        let ty = named.unwrap_or_else(|| add_type(&mut self.patcher.new, whole.clone()));
        Ok(self.b.add(Expression::Compose { ty, components }))
    }

    fn check_size(&self) -> Result<()> {
        match self.b.function.expressions.len() > MAX_EXPRESSIONS {
            true => unsupported(self.b.span, "this is too large to copy at once: use a loop"),
            false => Ok(()),
        }
    }
}
