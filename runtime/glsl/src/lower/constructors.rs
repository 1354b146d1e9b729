//! Constructors, and initializers in braces.

use super::*;
use crate::fold;
use crate::syntax::ExprKind;
use crate::types::{Class, Opaque};

impl<'a> Lowerer<'a, '_> {
    /// The arguments have been loaded.
    pub(super) fn construct(
        &mut self,
        ty: Type,
        arguments: &mut [Operand<'a>],
    ) -> Result<Operand<'a>> {
        match ty {
            _ if arguments.is_empty() => self.invalid(format!(
                "a constructor of `{}` needs arguments",
                self.show(ty)
            )),
            Type::Numeric(numeric) => self.construct_numeric(numeric, arguments),
            Type::Opaque(opaque) => self.combine(opaque, arguments),
            _ => self.construct_from_parts(ty, arguments),
        }
    }

    /// With exactly one argument for each member, element, column or component.
    fn construct_from_parts(
        &mut self,
        mut ty: Type,
        parts: &mut [Operand<'a>],
    ) -> Result<Operand<'a>> {
        if let (Some((element, length)), Some(first)) = (self.types.array(ty), parts.first()) {
            let length = if length == Length::Open {
                Length::Fixed(parts.len() as u32)
            } else {
                length
            };
            let element = self.completed(element, first.ty);
            ty = self.types.array_of(element, length);
        }
        match self.types.part_count(ty) {
            _ if self.types.summary(ty).has_opaque => {
                return self.invalid(format!(
                    "`{}` has a texture or a sampler, and so no constructor",
                    self.show(ty)
                ));
            }
            None => return self.invalid(format!("`{}` cannot be made from a list", self.show(ty))),
            Some(count) if count as usize != parts.len() => {
                return self.invalid(format!(
                    "`{}` needs {count} values, not {}",
                    self.show(ty),
                    parts.len()
                ));
            }
            Some(_) => {}
        }
        for (index, part) in (0..).zip(&mut *parts) {
            *part = self.coerce(*part, self.types.part(ty, index))?;
        }
        self.compose(ty, parts)
    }

    /// `declared`, with each `[]` taken from the type of its value.
    pub(super) fn completed(&mut self, declared: Type, given: Type) -> Type {
        match (self.types.array(declared), self.types.array(given)) {
            (Some((element, length)), Some((given_element, given_length))) => {
                let element = self.completed(element, given_element);
                self.types.array_of(
                    element,
                    if length == Length::Open {
                        given_length
                    } else {
                        length
                    },
                )
            }
            _ => declared,
        }
    }

    /// The loaded value for a variable of type `ty`, in which it may complete the sizes.
    pub(super) fn initializer(&mut self, ty: Type, initializer: &Expr<'a>) -> Result<Operand<'a>> {
        let ExprKind::List(items) = initializer.kind else {
            let value = self.value(initializer)?;
            self.at(initializer.span);
            let ty = self.completed(ty, value.ty);
            return self.coerce(value, ty);
        };
        self.at(initializer.span);
        let count = self.types.part_count(ty).map(|count| count as usize);
        if items.is_empty() && !self.types.summary(ty).is_unsized {
            let scalars = self.types.summary(ty).scalars as usize;
            if scalars > MAX_STEPS {
                return self.zero(ty);
            }
            let bits = self.arena.alloc_slice_fill_copy(scalars, 0);
            return Ok(Operand::known(ty, bits, true));
        } else if count.map_or(self.types.array(ty).is_none(), |count| count != items.len()) {
            return self.construct_from_parts(ty, &mut vec![Operand::VOID; items.len()]);
        }
        let parts = (0..)
            .zip(items)
            .map(|(index, item)| self.initializer(self.types.part(ty, index), item));
        let mut parts = parts.collect::<Result<Vec<_>>>()?;
        self.at(initializer.span);
        self.construct_from_parts(ty, &mut parts)
    }

    fn construct_numeric(&mut self, ty: Numeric, arguments: &[Operand<'a>]) -> Result<Operand<'a>> {
        let mut given = 0;
        for argument in arguments {
            match argument.ty.numeric() {
                None => {
                    return self.invalid(format!(
                        "`{ty}` cannot be made from `{}`",
                        self.show(argument.ty)
                    ));
                }
                Some(_) if given >= ty.components() => {
                    return self.invalid(format!("`{ty}` has too many arguments"));
                }
                Some(from) if from.is_matrix() && ty.is_matrix() && arguments.len() > 1 => {
                    return self
                        .invalid("a matrix that is made from a matrix can have no other argument");
                }
                Some(from) => given += from.components(),
            }
        }
        if let [only] = *arguments {
            let from = only.numeric();
            if from.of(ty.scalar) == ty || from.is_scalar() || (from.is_matrix() && ty.is_matrix())
            {
                let converted = self.convert(only, ty.scalar);
                return if ty.is_matrix() {
                    self.resize(ty, converted)
                } else {
                    Ok(self.splat(converted, ty.rows))
                };
            }
        }
        if given < ty.components() {
            return self.invalid(format!(
                "`{ty}` needs {} components, and is given {given}",
                ty.components()
            ));
        }
        // Each vector is cut where a column of the result ends.
        let (mut columns, mut parts, mut filled) = (Vec::new(), Vec::with_capacity(4), 0);
        for &argument in arguments {
            let from = argument.numeric();
            for column in 0..from.columns {
                let vector = if from.is_matrix() {
                    self.part(argument, column.into())
                } else {
                    argument
                };
                let mut used = 0;
                while used < from.rows && columns.len() < ty.columns.into() {
                    let count = (from.rows - used).min(ty.rows - filled);
                    let part = self.components(vector, used, count)?;
                    parts.push(self.convert(part, ty.scalar));
                    (used, filled) = (used + count, (filled + count) % ty.rows);
                    if filled == 0 {
                        let column = self.compose(Type::vector(ty.scalar, ty.rows), &parts)?;
                        if !ty.is_matrix() {
                            return Ok(column);
                        }
                        columns.push(column);
                        parts.clear();
                    }
                }
            }
        }
        self.compose(ty.into(), &columns)
    }

    /// A matrix with a scalar on its diagonal, or with another matrix in the corner of the identity.
    fn resize(&mut self, ty: Numeric, from: Operand<'a>) -> Result<Operand<'a>> {
        let shape = from.numeric();
        if shape == ty {
            return Ok(from);
        }
        let one = self.scalar(ty.scalar, fold::from_float(ty.scalar, 1.0));
        let zero = self.scalar(ty.scalar, 0);
        let diagonal = if shape.is_scalar() { from } else { one };
        let mut columns = Vec::new();
        for column in 0..ty.columns {
            let (mut parts, mut kept) = (Vec::new(), 0);
            if shape.is_matrix() && column < shape.columns {
                let whole = self.part(from, column.into());
                kept = shape.rows.min(ty.rows);
                parts.push(self.components(whole, 0, kept)?);
            }
            parts.extend((kept..ty.rows).map(|row| if row == column { diagonal } else { zero }));
            columns.push(self.compose(Type::vector(ty.scalar, ty.rows), &parts)?);
        }
        self.compose(ty.into(), &columns)
    }

    /// `sampler2D(texture, sampler)`.
    fn combine(&mut self, ty: Opaque, arguments: &[Operand<'a>]) -> Result<Operand<'a>> {
        let wanted = Opaque {
            class: Class::Texture,
            is_shadow: false,
            ..ty
        };
        if let (Class::Combined, [texture, sampler]) = (ty.class, arguments)
            && texture.ty == Type::Opaque(wanted)
            && matches!(sampler.ty, Type::Opaque(it) if it.class == Class::Sampler)
        {
            let handles = texture.handles.map(|&own| {
                &*self.arena.alloc(Handles {
                    sampler: sampler.handles,
                    ..own
                })
            });
            return Ok(Operand {
                ty: Type::Opaque(ty),
                data: Data::None,
                handles,
            });
        }
        match ty.class {
            Class::Combined => {
                self.invalid(format!("`{ty}` is made from a `{wanted}` and a `sampler`"))
            }
            _ => self.invalid(format!("`{ty}` has no constructor")),
        }
    }
}
