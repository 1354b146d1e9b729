//! Parts of things: members, elements, components and swizzles, of values and of variables.

use naga::SwizzleComponent;

use super::layout::Shape;
use super::operand::Swizzle;
use super::*;
use crate::fold;
use crate::types::vector_size;

impl<'a> Lowerer<'a, '_> {
    pub(super) fn access(&mut self, base: Value, index: Operand<'a>) -> Value {
        let expression = match index.bits() {
            Some(index) => Expression::AccessIndex {
                base,
                index: index as u32,
            },
            None => Expression::Access {
                base,
                index: self.number(index),
            },
        };
        self.emit(expression)
    }

    /// A member, element, column or component. A scalar is its own only component.
    pub(super) fn part(&mut self, whole: Operand<'a>, index: u32) -> Operand<'a> {
        self.part_at(whole, self.uint(index))
    }

    /// The same by an `int` or a `uint`, which is in range if it is a constant.
    pub(super) fn part_at(&mut self, whole: Operand<'a>, index: Operand<'a>) -> Operand<'a> {
        if whole.ty.as_scalar().is_some() {
            return whole;
        }
        let known = index.bits().map(|bits| bits as u32);
        let ty = self.types.part(whole.ty, known.unwrap_or(0));
        let (position, first) = self.types.position(whole.ty, known.unwrap_or(0));
        let in_module = if known.is_some_and(|known| known != position) {
            self.uint(position)
        } else {
            index
        };
        let data = match (whole.data, index.constant()) {
            _ if !self.types.has_data(ty) => Data::None,
            (Data::Constant(whole), Some(index)) => Data::Constant(Constant {
                bits: &whole.bits[first as usize..][..self.types.summary(ty).scalars as usize],
                is_expression: whole.is_expression && index.is_expression,
            }),
            (Data::Place(place), _) => Data::Place(self.arena.alloc(self.part_of_place(
                whole.ty,
                *place,
                [index, in_module],
            ))),
            _ => {
                let base = self.number(whole);
                Data::Value(self.access(base, in_module))
            }
        };
        let handles = whole.handles.filter(|_| self.types.summary(ty).has_opaque);
        let handles = handles.map(|handles| self.part_of_handles(whole.ty, handles, index));
        Operand { ty, data, handles }
    }

    fn part_of_place(
        &mut self,
        mut ty: Type,
        mut place: Place<'a>,
        [mut index, mut in_module]: [Operand<'a>; 2],
    ) -> Place<'a> {
        if let Some(Swizzle { vector, pattern }) = place.swizzle.take() {
            let pattern = self.folded(Numeric::vector(Scalar::U32, 4), &[], |at| {
                pattern[at].into()
            });
            index = self.part_at(pattern, index);
            (ty, in_module) = (vector.into(), index);
        }
        let member = index.bits().unwrap_or(0) as u32;
        if let Type::Struct(id) = ty {
            place.member = Some((id, member));
            place.restrict(self.types.structure(id).members[member as usize].flags);
        }
        (place.is_component, place.is_whole_local) = (ty.numeric().is_some(), false);
        place.target = match place.target {
            Target::Pointer(base) => Target::Pointer(self.access(base, in_module)),
            Target::Typed(base, laid) => {
                Target::Typed(self.access(base, in_module), laid.part(member).1)
            }
            Target::Blocks(array, memory) => {
                let block = self.access(array, index);
                self.start_of(block, memory)
            }
            Target::Words(words, laid) => {
                let moved = match laid.shape {
                    Shape::Elements { stride, .. } => self.advance(*words, index, stride),
                    _ => words.plus(laid.part(member).0),
                };
                Target::Words(self.arena.alloc(moved), laid.part(member).1)
            }
        };
        place
    }

    /// `whole[index]`, where the index has been loaded.
    pub(super) fn index(
        &mut self,
        mut whole: Operand<'a>,
        mut index: Operand<'a>,
    ) -> Result<Operand<'a>> {
        let Some(scalar) = index.ty.as_scalar().filter(|scalar| scalar.is_integer()) else {
            return self.invalid(format!(
                "an index must be an integer, not `{}`",
                self.show(index.ty)
            ));
        };
        let length = match (whole.ty, self.types.array(whole.ty)) {
            (_, Some((_, length))) => length,
            (Type::Numeric(numeric), _) if !numeric.is_scalar() => {
                Length::Fixed(numeric.parts().map_or(1, |it| it.1))
            }
            _ => return self.invalid(format!("`{}` cannot be indexed", self.show(whole.ty))),
        };
        if let Some(bits) = index.bits() {
            let last = match length {
                Length::Fixed(length) => length - 1,
                _ => i32::MAX as u32 - 1,
            };
            let wanted = fold::to_integer(scalar, bits);
            // With other values for its specialization constants, a shader may not get here.
            if !(0..=last.into()).contains(&wanted)
                && index.constant_integer().is_some()
                && !self.is_specialized()
            {
                return self.invalid(format!(
                    "the index {wanted} is beyond `{}`",
                    self.show(whole.ty)
                ));
            }
            index = self.folded(Numeric::vector(Scalar::U32, 1), &[index], |_| {
                wanted.clamp(0, last.into()) as u64
            });
        } else {
            if scalar.held_as().bits() != 32 {
                index = self.convert(index, Scalar::U32);
            }
            if whole.constant().is_some() {
                whole = Operand::value(whole.ty, self.handle(whole)?);
            }
        }
        if let Length::Implicit(key) = length {
            let Some(index) = index.constant_integer() else {
                return self
                    .invalid("an array that is declared without a size needs constant indices");
            };
            self.note_length(key, index as u32 + 1);
        }
        if let (Data::Place(place), Type::Array(_)) = (whole.data, whole.ty)
            && let Some(global) = place.global
        {
            self.note_index(global, index.bits())?;
        }
        Ok(self.part_at(whole, index))
    }

    pub(super) fn note_length(&mut self, key: usize, at_least: u32) {
        let length = self.facts.lengths.entry(key).or_default();
        (*length, self.facts.are_new) = (at_least.max(*length), true);
    }

    /// `whole.name`.
    pub(super) fn field(&mut self, whole: Operand<'a>, name: Name) -> Result<Operand<'a>> {
        let letters = self.text(name.symbol);
        match whole.ty {
            Type::Struct(id) => {
                if let Some(index) = self.types.structure(id).find(name.symbol) {
                    return Ok(self.part(whole, index));
                }
            }
            Type::Numeric(vector) if !vector.is_matrix() && letters.len() <= 4 => {
                for set in [b"xyzw", b"rgba", b"stpq"] {
                    let mut pattern = [0; 4];
                    let mut find = |(at, letter): (usize, u8)| {
                        let position = set[..vector.rows.into()]
                            .iter()
                            .position(|&it| it == letter);
                        position
                            .map(|position| pattern[at] = position as u8)
                            .is_some()
                    };
                    if letters.bytes().enumerate().all(&mut find) {
                        return self.swizzle(whole, &pattern[..letters.len()]);
                    }
                }
            }
            _ => {}
        }
        self.at(name.span);
        self.invalid(format!("`{}` has no `{letters}`", self.show(whole.ty)))
    }

    pub(super) fn swizzle(&mut self, whole: Operand<'a>, components: &[u8]) -> Result<Operand<'a>> {
        let vector = whole.numeric();
        let ty = Numeric::vector(vector.scalar, components.len() as u8);
        let mut pattern = std::array::from_fn(|at| components.get(at).copied().unwrap_or(0));
        Ok(match whole.data {
            _ if ty.is_scalar() => self.part(whole, pattern[0].into()),
            _ if vector.is_scalar() => {
                let scalar = self.load(whole)?;
                self.splat(scalar, ty.rows)
            }
            Data::Constant(constant) => {
                self.folded(ty, &[whole], |at| constant.bits[usize::from(pattern[at])])
            }
            Data::Place(&(mut place)) => {
                if let Some(inner) = place.swizzle {
                    pattern = pattern.map(|component| inner.pattern[usize::from(component)]);
                }
                if (1..components.len()).any(|at| components[..at].contains(&components[at])) {
                    place.read_only = Some("a swizzle that repeats a component");
                }
                let vector = place.swizzle.map_or(vector, |inner| inner.vector);
                (place.swizzle, place.is_whole_local) = (Some(Swizzle { vector, pattern }), false);
                self.place(ty.into(), place)
            }
            _ => {
                let (size, vector) = (vector_size(ty.rows), self.number(whole));
                let pattern =
                    pattern.map(|component| SwizzleComponent::XYZW[usize::from(component)]);
                self.compute(
                    ty,
                    Expression::Swizzle {
                        size,
                        vector,
                        pattern,
                    },
                )
            }
        })
    }

    /// `count` components of a vector, from `first` on.
    pub(super) fn components(
        &mut self,
        vector: Operand<'a>,
        first: u8,
        count: u8,
    ) -> Result<Operand<'a>> {
        match count == vector.numeric().rows {
            true => Ok(vector),
            false => self.swizzle(vector, &[0, 1, 2, 3][first.into()..][..count.into()]),
        }
    }

    /// `whole.length()`.
    pub(super) fn length(&mut self, whole: Operand<'a>) -> Result<Operand<'a>> {
        if let (Some(count), Type::Array(_) | Type::Numeric(_)) =
            (self.types.part_count(whole.ty), whole.ty)
        {
            return Ok(self.int(count as i32));
        }
        let length = match (self.types.array(whole.ty), whole.data) {
            (Some((_, Length::Open)), Data::Place(place)) if place.member.is_some() => {
                match place.target {
                    Target::Words(words, laid) => self.elements_after(words, laid),
                    Target::Pointer(array) | Target::Typed(array, _) | Target::Blocks(array, _) => {
                        self.compute(Type::UINT, Expression::ArrayLength(array))
                    }
                }
            }
            _ => return self.invalid(format!("`{}` has no `length()`", self.show(whole.ty))),
        };
        Ok(self.convert(length, Scalar::I32))
    }
}
