//! Conversions between scalar types, and bit casts.

use naga::ScalarKind::{Bool, Float, Sint, Uint};
use naga::{Expression, Handle, Scalar, ScalarKind};

use super::widths::extend;
use super::{Scalars, Translator};
use crate::builder::Builder;
use crate::error::Result;
use crate::ir::{Op, Value};

/// From a number of one type to a number of another.
pub fn convert(b: &mut Builder, x: Value, from: Scalar, to: Scalar) -> Value {
    let (from_signed, to_signed) = (from.kind == Sint, to.kind == Sint);
    match (from.kind, to.kind, from.width == 8, to.width == 8) {
        (Bool, Float, ..) => {
            let one = b.float(1.0);
            b.select(x, one, Value::ZERO)
        }
        (Bool, Sint | Uint, ..) => b.word_of_bool(x),
        (Float, Bool, ..) => b.binary(Op::FNe, x, Value::ZERO),
        (Sint | Uint, Bool, ..) => b.binary(Op::INe, x, Value::ZERO),
        (Float, Sint | Uint, _, true) => b.float_to_long(x, to_signed),
        (Float, Sint | Uint, ..) => match (b.float_to_integer(x, to_signed), to.width) {
            (word, 2) if to_signed => b.clamp_signed(word, i16::MIN.into(), i16::MAX.into()),
            (word, 2) => b.binary_with(Op::UMin, word, u16::MAX.into()),
            (word, _) => word,
        },
        (Sint | Uint, Float, true, true) => b.long_to_double(x, from_signed),
        (Sint | Uint, Float, true, false) => b.long_to_float(x, from_signed),
        (Sint | Uint, Float, false, true) => b.word_to_double(x, from_signed),
        (Sint, Float, ..) => b.unary(Op::IToF, x),
        (Uint, Float, ..) => b.unary(Op::UToF, x),
        (Sint | Uint, _, true, false) => b.words_of(x)[0],
        (Uint, _, false, true) => b.pair([x, Value::ZERO]),
        _ => x,
    }
}

impl Translator<'_> {
    /// Without a `width` this is a bit cast.
    pub(super) fn cast(
        &mut self,
        operand: Handle<Expression>,
        kind: ScalarKind,
        width: Option<u8>,
    ) -> Result<Scalars> {
        let from = self.scalar_type(operand);
        let to = Scalar {
            kind,
            width: width.unwrap_or(from.width),
        };
        if from == to || (width.is_none() && (from.kind == Bool) == (kind == Bool)) {
            let words = self.scalars(operand)?;
            let needs_extending = from != to && to.width == 2 && kind != Float;
            return Ok(if needs_extending {
                self.map([words], |b, [x]| extend(b, x, kind))
            } else {
                words
            });
        }
        self.buffers.types.has_other_widths |= matches!(to.width, 2 | 8);
        let numbers = self.numbers(operand)?;
        let converted = self.map([numbers], |b, [x]| convert(b, x, from, to));
        Ok(if self.buffers.types.has_other_widths {
            self.words_of_numbers(converted, to)
        } else {
            converted
        })
    }
}
