//! Storage textures. A surface deals in bytes, so the code converts the format.

use arrayvec::ArrayVec;
use hotshade_isa::abi::{Channels, Numeric, TextureFormat, nvidia};

use super::Lowering;
use crate::builder::Builder;
use crate::ir::{ImageAccess, ImageAction, Op, Value};

impl Lowering<'_> {
    pub(super) fn access_storage(&mut self, format: TextureFormat) -> [Value; 4] {
        let (stored, request) = (nvidia::stored_format(format), self.request);
        let ([x, y, z], is_inside) = self.locate(Value::ZERO);
        let bytes = stored.channels().bytes();
        let mut operands: ArrayVec<Value, 7> =
            [self.b.binary_with(Op::Shl, x, bytes.ilog2()), y, z]
                .into_iter()
                .collect();
        let is_raw = format == TextureFormat::R64Uint;
        if request.access.writes() {
            let words = if is_raw {
                request.data
            } else {
                encode(self.b, format.channels(), stored.channels(), request.data)
            };
            operands.extend(words.into_iter().take(bytes.div_ceil(4) as usize));
        }
        // No atomic on a texture has a result.
        let action = match request.access.action {
            ImageAction::Swap => ImageAction::Store,
            action => action,
        };
        let access = ImageAccess {
            format: Some(stored),
            ..self.plain_access(action)
        };
        let handle = self.view_word(nvidia::SURFACE_WORD);
        let words = self.instruction(access, handle, is_inside, &operands);
        if access.writes() {
            return words;
        }
        let texel = decode(
            self.b,
            stored.channels(),
            format.channels().count().max(2 * usize::from(is_raw)),
            words,
        );
        self.zero_unless(is_inside, texel)
    }
}

/// For each channel: its index, its word, where it starts there, and its width.
fn fields(channels: Channels) -> impl Iterator<Item = (usize, usize, u32, u32)> {
    (0..channels.count()).map(move |index| {
        let start: u32 = channels.bits[..index].iter().copied().map(u32::from).sum();
        (
            index,
            start as usize / 32,
            start % 32,
            channels.bits[index].into(),
        )
    })
}

/// The greatest number of this many bits.
fn greatest(numeric: Numeric, width: u32) -> u32 {
    u32::MAX >> (32 - width + u32::from(matches!(numeric, Numeric::Sint | Numeric::Snorm)))
}

fn decode(b: &mut Builder, stored: Channels, count: usize, words: [Value; 4]) -> [Value; 4] {
    let is_integer = stored.numeric.is_integer();
    let mut texel = [
        Value::ZERO,
        Value::ZERO,
        Value::ZERO,
        if is_integer { Value::ONE } else { b.float(1.0) },
    ];
    for (index, word, start, width) in fields(stored).take(count) {
        let is_signed = matches!(stored.numeric, Numeric::Sint | Numeric::Snorm);
        texel[index] = match stored.numeric {
            _ if width == 32 => words[word],
            Numeric::Float => {
                let half = b.binary_with(Op::UShr, words[word], start);
                b.unary(Op::HalfToF, half)
            }
            _ if is_integer => b.bits_at(words[word], start, width, is_signed),
            numeric => {
                let field = b.bits_at(words[word], start, width, is_signed);
                let steps = b.unary(if is_signed { Op::IToF } else { Op::UToF }, field);
                let value = exact_quotient(b, steps, greatest(numeric, width) as f32);
                if is_signed {
                    b.binary_with(Op::FMax, value, (-1f32).to_bits())
                } else {
                    value
                }
            }
        };
    }
    texel
}

/// A quotient by a constant, with one correction step. That makes it the nearest float, as a
/// texture unit gives it.
fn exact_quotient(b: &mut Builder, dividend: Value, divisor: f32) -> Value {
    let estimate = b.scale(dividend, divisor.recip());
    let reciprocal = b.float(divisor.recip());
    let minus_divisor = b.float(-divisor);
    let residue = b.mul_add(estimate, minus_divisor, dividend);
    b.mul_add(residue, reciprocal, estimate)
}

/// `own` has the range and the precision of each channel, and `stored` its place.
fn encode(b: &mut Builder, own: Channels, stored: Channels, texel: [Value; 4]) -> [Value; 4] {
    let mut words = [Value::ZERO; 4];
    for (index, word, start, width) in fields(stored).take(own.count()) {
        let field = encode_channel(b, own.numeric, own.bits[index].into(), texel[index]);
        let field = b.binary_with(Op::And, field, u32::MAX >> (32 - width));
        let placed = b.binary_with(Op::Shl, field, start);
        words[word] = b.binary(Op::Or, words[word], placed);
    }
    words
}

fn encode_channel(b: &mut Builder, numeric: Numeric, width: u32, value: Value) -> Value {
    let greatest = greatest(numeric, width);
    let steps = |b: &mut Builder, clamped: Value, conversion: Op| {
        let scaled = b.scale(clamped, greatest as f32);
        let whole = b.unary(Op::FRound, scaled);
        b.unary(conversion, whole)
    };
    match numeric {
        _ if width == 32 => value,
        Numeric::Uint => b.binary_with(Op::UMin, value, greatest),
        Numeric::Sint => b.clamp_signed(value, !(greatest as i32), greatest as i32),
        Numeric::Float if width == 16 => b.unary(Op::FToHalf, value),
        Numeric::Float => small_float(b, value, 15 - width),
        Numeric::Snorm => {
            let [low, high] = [-1.0, 1.0].map(|limit| b.float(limit));
            let clamped = b.clamp(value, low, high);
            steps(b, clamped, Op::FToI)
        }
        Numeric::Unorm | Numeric::Srgb => {
            let clamped = b.unary(Op::FSaturate, value);
            steps(b, clamped, Op::FToU)
        }
    }
}

/// A finite half without a sign, whose last `dropped` bits are zero.
fn small_float(b: &mut Builder, value: Value, dropped: u32) -> Value {
    let largest = b.float(65536.0 - (32 << dropped) as f32);
    let clamped = b.clamp(value, Value::ZERO, largest);
    let half = b.unary(Op::FToHalf, clamped);
    let raised = b.binary_with(Op::IAdd, half, 1 << (dropped - 1));
    b.binary_with(Op::And, raised, 0x7fff >> dropped << dropped)
}
