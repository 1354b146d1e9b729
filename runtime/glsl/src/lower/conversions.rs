//! Conversions between numeric types, by value and by bits.

use naga::ScalarKind;

use super::*;
use crate::fold;
use crate::types::vector_size;

impl<'a> Lowerer<'a, '_> {
    /// Converts to `width`, or without one keeps the bits.
    pub(super) fn cast(&mut self, expr: Value, kind: ScalarKind, width: Option<u8>) -> Value {
        self.emit(Expression::As {
            expr,
            kind,
            convert: width,
        })
    }

    /// Converts each component of a loaded operand, as a constructor does.
    pub(super) fn convert(&mut self, operand: Operand<'a>, to: Scalar) -> Operand<'a> {
        let (from, ty) = (operand.numeric().scalar, operand.numeric().of(to));
        if from == to {
            return operand;
        } else if let Some(constant) = operand.constant() {
            return self.folded(ty, &[operand], |at| {
                fold::convert(from, to, constant.bits[at])
            });
        }
        let mut value = self.number(operand);
        if from.held_as() != to.held_as() {
            value = self.cast(value, to.to_naga().kind, Some(to.to_naga().width));
        }
        let widens =
            from.is_integer() && from.bits() < to.bits() && (to.is_signed() || !from.is_signed());
        if widens || from == Scalar::Bool {
            Operand::value(ty, value)
        } else {
            self.wrap(ty, value)
        }
    }

    /// Cuts the result of an operation on narrow integers down to their bits.
    pub(super) fn wrap(&mut self, ty: Numeric, value: Value) -> Operand<'a> {
        if !ty.scalar.is_narrow() {
            return Operand::value(ty, value);
        }
        let held = Operand::value(ty.of(ty.scalar.held_as()), value);
        let unused = 32 - ty.scalar.bits();
        let wrapped = if ty.scalar.is_signed() {
            let raised = self.apply(Binary::ShiftLeft, held, self.uint(unused));
            self.apply(Binary::ShiftRight, raised, self.uint(unused))
        } else {
            self.apply(Binary::And, held, self.uint(u32::MAX >> unused))
        };
        Operand {
            ty: ty.into(),
            ..wrapped
        }
    }

    /// Makes a vector of a loaded scalar. Anything else stays as it is.
    pub(super) fn splat(&mut self, operand: Operand<'a>, size: u8) -> Operand<'a> {
        let Some(scalar) = operand.ty.as_scalar().filter(|_| size > 1) else {
            return operand;
        };
        let ty = Numeric::vector(scalar, size);
        match operand.bits() {
            Some(bits) => self.folded(ty, &[operand], |_| bits),
            None => {
                let (size, value) = (vector_size(size), self.number(operand));
                self.compute(ty, Expression::Splat { size, value })
            }
        }
    }

    /// The same bits as a scalar of the same width.
    fn reinterpret(&mut self, operand: Operand<'a>, to: Scalar) -> Operand<'a> {
        let (from, ty) = (operand.numeric().scalar, operand.numeric().of(to));
        if from == to || (from.is_integer() && to.is_integer()) {
            return self.convert(operand, to);
        } else if let Some(constant) = operand.constant() {
            return self.folded(ty, &[operand], |at| fold::wrap(to, constant.bits[at]));
        }
        let mut value = self.number(operand);
        if from.is_narrow() {
            value = self.cast(value, from.to_naga().kind, Some(2));
        }
        value = self.cast(value, to.to_naga().kind, None);
        if to.is_narrow() {
            value = self.cast(value, to.to_naga().kind, Some(4));
        }
        Operand::value(ty, value)
    }

    /// The same bits as any number of another scalar. The first component has the lowest.
    pub(super) fn regroup(&mut self, operand: Operand<'a>, to: Scalar) -> Operand<'a> {
        let Numeric {
            scalar: from, rows, ..
        } = operand.numeric();
        let (from_bits, to_bits) = (from.bits(), to.bits());
        if from_bits == to_bits {
            return self.reinterpret(operand, to);
        }
        let pieces = self.reinterpret(operand, Scalar::integer(from_bits, false));
        let unsigned = Numeric::vector(
            Scalar::integer(to_bits, false),
            (u32::from(rows) * from_bits / to_bits) as u8,
        );
        let regrouped = self.build(unsigned, |this, index| {
            let start = index * to_bits;
            let mut whole = Operand::VOID;
            for offset in (start..start + to_bits).step_by(from_bits as usize) {
                let mut piece = this.part(pieces, offset / from_bits);
                if !offset.is_multiple_of(from_bits) {
                    piece = this.apply(Binary::ShiftRight, piece, this.uint(offset % from_bits));
                }
                piece = this.convert(piece, unsigned.scalar);
                if offset > start {
                    piece = this.apply(Binary::ShiftLeft, piece, this.uint(offset - start));
                    piece = this.apply(Binary::Or, whole, piece);
                }
                whole = piece;
            }
            whole
        });
        self.reinterpret(regrouped, to)
    }

    pub(super) fn has_implicit_conversions(&self) -> bool {
        self.dialect.has_implicit_conversions() || self.library.is_in_formula()
    }

    /// How bad the implicit conversion is, if there is one.
    #[inline]
    pub(super) fn conversion_cost(&self, from: Type, to: Type) -> Option<u8> {
        match (from, to) {
            _ if from == to => Some(0),
            (Type::Numeric(from), Type::Numeric(to)) => {
                let converts = from.of(to.scalar) == to && from.scalar.converts_to(to.scalar);
                (converts && self.has_implicit_conversions())
                    .then(|| from.scalar.conversion_cost(to.scalar))
            }
            // Whether a sampler compares follows from how it is used.
            (Type::Opaque(from), Type::Opaque(to)) => [from, to]
                .iter()
                .all(|it| it.class == crate::types::Class::Sampler)
                .then_some(1),
            _ => None,
        }
    }

    /// Converts a loaded operand implicitly.
    pub(super) fn coerce(&mut self, operand: Operand<'a>, to: Type) -> Result<Operand<'a>> {
        match (self.conversion_cost(operand.ty, to), to) {
            (Some(_), Type::Numeric(to)) => Ok(self.convert(operand, to.scalar)),
            (Some(_), _) => Ok(operand),
            (None, _) => {
                let (from, wanted) = (self.show(operand.ty), self.show(to));
                let has_same_shape = operand
                    .ty
                    .numeric()
                    .zip(to.numeric())
                    .is_some_and(|(from, to)| from.of(to.scalar) == to);
                let advice = if has_same_shape {
                    format!(": convert it with `{wanted}(...)`")
                } else {
                    String::new()
                };
                self.invalid(format!(
                    "the value does not have the type `{wanted}`, but `{from}`{advice}"
                ))
            }
        }
    }

    /// The scalar to which both operands of an operator are converted.
    pub(super) fn common_scalar(&self, left: Scalar, right: Scalar) -> Option<Scalar> {
        if left == right {
            Some(left)
        } else {
            left.common(right)
                .filter(|_| self.has_implicit_conversions())
        }
    }

    pub(super) fn common_type(&self, left: Type, right: Type) -> Option<Type> {
        match (left, right) {
            (Type::Numeric(left), Type::Numeric(right)) if left.of(right.scalar) == right => Some(
                left.of(self.common_scalar(left.scalar, right.scalar)?)
                    .into(),
            ),
            _ => (left == right).then_some(left),
        }
    }
}
