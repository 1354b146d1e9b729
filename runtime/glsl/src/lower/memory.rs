//! Loads and stores. Where memory does not hold a value as naga would, it goes part by part.

use naga::Statement;

use super::operand::Swizzle;
use super::*;

impl<'a> Lowerer<'a, '_> {
    /// The value that `operand` has now.
    #[inline]
    pub(super) fn load(&mut self, operand: Operand<'a>) -> Result<Operand<'a>> {
        match operand.data {
            Data::Place(place) => Ok(Operand {
                handles: operand.handles,
                ..self.load_place(operand.ty, place)?
            }),
            Data::Unavailable => self.unsupported(
                "the result of an atomic operation on an image",
                "use a `buffer`",
            ),
            _ => Ok(operand),
        }
    }

    fn check_sized(&self, ty: Type) -> Result<()> {
        match self.types.summary(ty).is_unsized {
            true => self.invalid(format!(
                "`{}` has no size, so it cannot be used as a whole",
                self.show(ty)
            )),
            false => Ok(()),
        }
    }

    fn load_place(&mut self, ty: Type, place: &'a Place<'a>) -> Result<Operand<'a>> {
        if place.is_write_only {
            return self.invalid("this is `writeonly`, so it cannot be read");
        }
        self.check_sized(ty)?;
        let pointer = match place.target {
            Target::Pointer(pointer) => Some(pointer),
            Target::Typed(pointer, laid) if laid.is_plain() => Some(pointer),
            _ => None,
        };
        if let Some(pointer) = pointer {
            let value = self.emit(Expression::Load { pointer });
            return match (place.swizzle, ty) {
                (Some(Swizzle { vector, pattern }), Type::Numeric(ty)) => {
                    self.swizzle(Operand::value(vector, value), &pattern[..ty.rows.into()])
                }
                _ => Ok(Operand::value(ty, value)),
            };
        }
        match (place.target, ty.as_scalar()) {
            (Target::Words(words, _), Some(scalar)) => Ok(self.load_from_words(words, scalar)),
            (Target::Typed(pointer, _), Some(scalar)) => {
                let stored = self.emit(Expression::Load { pointer });
                Ok(self.unstored(stored, scalar))
            }
            _ => self.load_parts(Operand::new(ty, Data::Place(place))),
        }
    }

    fn load_parts(&mut self, whole: Operand<'a>) -> Result<Operand<'a>> {
        if self.is_long_array(whole.ty) {
            let copy = self.temporary(whole.ty)?;
            self.for_each_part(whole.ty, |this, index| {
                let (to, from) = (this.part_at(copy, index), this.part_at(whole, index));
                this.load(from).and_then(|value| this.store(to, value))
            })?;
            return self.load(copy);
        }
        let mut parts = Vec::new();
        self.for_each_part(whole.ty, |this, index| {
            let part = this.part_at(whole, index);
            parts.extend(
                this.types
                    .has_data(part.ty)
                    .then(|| this.load(part))
                    .transpose()?,
            );
            Ok(())
        })?;
        self.compose(whole.ty, &parts)
    }

    /// A scalar, from the type that stands for it in a block.
    fn unstored(&mut self, stored: Value, scalar: Scalar) -> Operand<'a> {
        match scalar {
            Scalar::Bool => self.convert(Operand::value(Type::UINT, stored), scalar),
            _ if scalar.is_narrow() => Operand::value(
                Type::scalar(scalar),
                self.cast(stored, scalar.to_naga().kind, Some(4)),
            ),
            _ => Operand::value(Type::scalar(scalar), stored),
        }
    }

    fn stored(&mut self, value: Operand<'a>, scalar: Scalar) -> Value {
        let value = if scalar == Scalar::Bool {
            self.convert(value, Scalar::U32)
        } else {
            value
        };
        let value = self.number(value);
        if scalar.is_narrow() {
            self.cast(value, scalar.to_naga().kind, Some(2))
        } else {
            value
        }
    }

    pub(super) fn writable(&self, target: Operand<'a>) -> Result<&'a Place<'a>> {
        let what = match target.data {
            _ if target.handles.is_some() => "a texture or a sampler",
            Data::Place(place) => match place.read_only {
                None => return Ok(place),
                Some(what) => what,
            },
            _ => "a constant or the result of an operation",
        };
        self.invalid(format!("this cannot be written to: it is {what}"))
    }

    /// `value` has been loaded, and has the type of `target`.
    pub(super) fn store(&mut self, target: Operand<'a>, mut value: Operand<'a>) -> Result<()> {
        let place = self.writable(target)?;
        self.check_sized(target.ty)?;
        let (pointer, value) = match (place.target, place.swizzle, target.ty.as_scalar()) {
            (Target::Pointer(pointer), None, _) => (pointer, self.handle(value)?),
            (Target::Typed(pointer, laid), None, _) if laid.is_plain() => {
                (pointer, self.handle(value)?)
            }
            (Target::Typed(pointer, _), _, Some(scalar)) => (pointer, self.stored(value, scalar)),
            (Target::Words(words, laid), None, _) if words.can_store_at_once(target.ty, laid) => {
                return self.store_to_words(words, place.global, value);
            }
            _ => {
                if self.is_long_array(value.ty) {
                    // Indexing a value would copy all of it in each round.
                    let copy = self.temporary(value.ty)?;
                    self.store(copy, value)?;
                    value = copy;
                }
                // A swizzle leaves the other components alone, which other invocations may write.
                return self.for_each_part(target.ty, |this, index| {
                    let (to, from) = (this.part_at(target, index), this.part_at(value, index));
                    this.load(from).and_then(|part| this.store(to, part))
                });
            }
        };
        self.push(Statement::Store { pointer, value });
        Ok(())
    }
}
