//! Specialization constants, and the size of the workgroup, which may follow them.

use super::operand::literal;
use super::qualifiers::Layout;
use super::*;
use crate::fold;

#[derive(Default)]
pub struct Specialization<'a> {
    /// The value of each constant, by its id.
    values: FxHashMap<u32, Operand<'a>>,
    local_size: [Option<u32>; 3],
    local_size_id: [Option<u32>; 3],
    /// What `gl_WorkGroupSize` was when it was first used.
    used_size: Option<([u32; 3], Span)>,
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn is_specialized(&self) -> bool {
        let own = &self.interface.specialization;
        !own.values.is_empty() || own.local_size_id != [None; 3]
    }

    /// The value that the request gives to a constant, or else `default`.
    fn given(&self, name: &str, id: u32, default: Operand<'a>) -> Result<Operand<'a>> {
        let (Some(&value), Some(scalar)) = (
            self.source.constants.get(&id.to_string()),
            default.ty.as_scalar(),
        ) else {
            return Ok(default);
        };
        let bits = fold::from_float(scalar, value);
        let fits = match scalar {
            Scalar::Bool => true,
            _ if scalar.is_float() => fold::to_float(scalar, bits).is_finite(),
            _ => fold::to_integer(scalar, bits) as f64 == value.trunc(),
        };
        if !fits {
            let message = format!(
                "`{name}` is of type `{}`, and cannot be set to {value}",
                self.show(default.ty)
            );
            return error::fail(ErrorKind::Specialization, self.span, message);
        }
        Ok(self.scalar(scalar, bits))
    }

    /// Declares a specialization constant, and returns its value.
    pub(super) fn specialize(
        &mut self,
        name: &str,
        id: u32,
        default: Operand<'a>,
    ) -> Result<Operand<'a>> {
        let (Some(scalar), Some(bits)) = (default.ty.as_scalar(), default.bits()) else {
            return self.invalid("a specialization constant must be a scalar");
        };
        let Ok(short_id) = u16::try_from(id) else {
            return self.beyond_limit("this `constant_id`", u16::MAX);
        };
        let value = self.given(name, id, default)?;
        if self
            .interface
            .specialization
            .values
            .insert(id, value)
            .is_some()
        {
            return self.invalid(format!("another constant has the `constant_id` {id}"));
        }
        // naga has no overrides of some types. Nothing reads this one, so any type that holds the value will do.
        let held = match scalar {
            Scalar::I64 | Scalar::U64 => Scalar::F32,
            _ => scalar,
        };
        let literal = literal(held, fold::convert(scalar, held, bits))
            .or(literal(held, 0))
            .map(Expression::Literal);
        let declaration = naga::Override {
            name: Some(name.to_owned()),
            id: Some(short_id),
            ty: self.numeric_type(default.numeric().of(held)),
            init: literal.map(|literal| self.module.global_expressions.append(literal, self.span)),
        };
        self.module.overrides.append(declaration, self.span);
        Ok(value)
    }

    pub(super) fn set_workgroup_size(&mut self, layout: &Layout) -> Result<()> {
        let own = &mut self.interface.specialization;
        let given = layout.local_size.into_iter().chain(layout.local_size_id);
        for (known, given) in own
            .local_size
            .iter_mut()
            .chain(&mut own.local_size_id)
            .zip(given)
        {
            if given.is_some_and(|given| *known.get_or_insert(given) != given) {
                return self.invalid("this contradicts the earlier size of the workgroup");
            }
        }
        match (layout.local_size, layout.local_size_id) {
            ([None, None, None], [None, None, None]) => Ok(()),
            _ => self.require_stage(Stage::Compute, "a workgroup size"),
        }
    }

    /// An axis with an id has the value of the constant with that id, if there is one.
    pub(super) fn workgroup_size(&mut self) -> Result<[u32; 3]> {
        let mut size = [1; 3];
        for (axis, side) in size.iter_mut().enumerate() {
            let own = &self.interface.specialization;
            let mut value = self.uint(own.local_size[axis].unwrap_or(1));
            if let Some(id) = own.local_size_id[axis] {
                value = own
                    .values
                    .get(&id)
                    .map_or_else(|| self.given("gl_WorkGroupSize", id, value), |&it| Ok(it))?;
            }
            *side = match value.constant_integer() {
                Some(side @ 1..=1024) => side as u32,
                Some(1025..) => return self.beyond_limit("the workgroup", "1024 invocations"),
                _ => {
                    return self
                        .invalid("each side of the workgroup must be an integer of at least 1");
                }
            };
        }
        match *self
            .interface
            .specialization
            .used_size
            .get_or_insert((size, self.span))
        {
            (used, span) if used != size => error::invalid(
                span,
                "`gl_WorkGroupSize` is used before the size is declared",
            ),
            _ => Ok(size),
        }
    }

    /// Declares the constants that only the workgroup's size has, so that a request may set them.
    pub(super) fn declare_size_constants(&mut self) -> Result<()> {
        for (axis, name) in ["local_size_x", "local_size_y", "local_size_z"]
            .into_iter()
            .enumerate()
        {
            let own = &self.interface.specialization;
            if let Some(id) = own.local_size_id[axis].filter(|id| !own.values.contains_key(id)) {
                self.specialize(name, id, self.uint(own.local_size[axis].unwrap_or(1)))?;
            }
        }
        Ok(())
    }
}
