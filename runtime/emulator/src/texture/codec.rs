//! Between the bits of a texel in memory and its channels in a shader.

use std::sync::LazyLock;

use half::f16;
use hotshade_isa::abi::{Channels, Numeric, Packing, TextureFormat};

use super::Texel;
use crate::float::{half_toward_zero, saturate};

const ONE: u32 = 1f32.to_bits();

static FROM_SRGB: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|code| match code as f64 / 255.0 {
        value @ ..=0.04045 => (value / 12.92) as f32,
        value => ((value + 0.055) / 1.055).powf(2.4) as f32,
    })
});

/// Repeats `$body` for the commonest formats with `$channels` as a constant, which makes it short.
macro_rules! specialised {
    ($format:expr, |$channels:ident| $body:expr) => {
        specialised!($format, $channels, $body,
            Rgba8Unorm Rgba8UnormSrgb Bgra8Unorm Bgra8UnormSrgb R8Unorm Rgba16Float Rgba32Float
            R32Float R32Uint Depth32Float Stencil8)
    };
    ($format:expr, $channels:ident, $body:expr, $($common:ident)*) => {
        match $format {
            $(TextureFormat::$common => {
                let $channels = const { TextureFormat::$common.channels() };
                $body
            })*
            other => {
                let $channels = other.channels();
                $body
            }
        }
    };
}

/// The channels of the texel whose bits are the low ones of `bits`. An absent one is zero, or one if it
/// is alpha. Of a compressed block it gives the first texel.
#[inline]
pub fn decode(format: TextureFormat, bits: u128) -> Texel {
    specialised!(format, |channels| decode_channels(channels, bits))
}

/// The bits for `texel`. Values are clamped to the format's range and rounded to the nearest. `format` is
/// not a compressed one.
#[inline]
pub fn encode(format: TextureFormat, texel: Texel) -> u128 {
    specialised!(format, |channels| encode_channels(channels, texel))
}

/// What a texel holds in the channels that its format lacks.
#[inline(always)]
pub fn absent(numeric: Numeric) -> Texel {
    [0, 0, 0, if numeric.is_integer() { 1 } else { ONE }]
}

/// Each of `selectors` is 0 or 1 for that constant, or 4 plus a channel of `texel`.
pub fn swizzled(texel: Texel, selectors: [u8; 4], numeric: Numeric) -> Texel {
    selectors.map(|selector| match selector {
        0 => 0,
        1..4 => absent(numeric)[3],
        _ => texel[usize::from(selector & 3)],
    })
}

/// A channel in 16 bits. A float is rounded toward zero, and an integer saturates.
pub fn shortened(channel: u32, numeric: Numeric) -> u32 {
    match numeric.is_integer() {
        true => encode_channel(numeric, 16, channel) & 0xffff,
        false => half_toward_zero(f32::from_bits(channel)).into(),
    }
}

/// A channel or a coordinate from the low 16 bits of `word`.
pub fn lengthened(word: u32, numeric: Numeric) -> u32 {
    decode_channel(
        if numeric.is_integer() {
            numeric
        } else {
            Numeric::Float
        },
        16,
        word & 0xffff,
    )
}

/// As [`decode`], for any channels.
#[inline(always)]
pub fn decode_channels(channels: Channels, mut bits: u128) -> Texel {
    let mut texel = absent(channels.numeric);
    if channels.block_size() > 1 {
        return decode_compressed(channels, bits, 0);
    }
    if channels.bits[0] == 64 {
        return [bits as u32, (bits >> 32) as u32, 0, 1];
    }
    if channels.packing == Packing::SharedExponent {
        let scale = power_of_two((bits as u32 >> 27) as i32 - 24);
        let channel = |shift: u32| ((bits as u32 >> shift & 511) as f32 * scale).to_bits();
        return [channel(0), channel(9), channel(18), ONE];
    }
    for (index, width) in channels.bits.map(u32::from).into_iter().enumerate() {
        if width != 0 {
            let field = bits as u32 & u32::MAX >> (32 - width);
            texel[index] = decode_channel(numeric_of(channels, index), width, field);
            bits >>= width;
        }
    }
    if channels.packing == Packing::Reversed {
        texel.swap(0, 2);
    }
    texel
}

#[inline(always)]
fn numeric_of(channels: Channels, index: usize) -> Numeric {
    match channels.numeric {
        Numeric::Srgb if index == 3 => Numeric::Unorm,
        numeric => numeric,
    }
}

#[inline(always)]
fn decode_channel(numeric: Numeric, width: u32, field: u32) -> u32 {
    let greatest = u32::MAX >> (32 - width);
    let signed = ((field << (32 - width)) as i32) >> (32 - width);
    let value = match numeric {
        Numeric::Uint => return field,
        Numeric::Sint => return signed as u32,
        Numeric::Float if width == 32 => return field,
        // The small floats are halves without the sign and the last bits.
        Numeric::Float => f16::from_bits((field << 15u32.saturating_sub(width)) as u16).to_f32(),
        Numeric::Unorm => field as f32 / greatest as f32,
        Numeric::Snorm => (signed as f32 / (greatest >> 1) as f32).max(-1.0),
        Numeric::Srgb => FROM_SRGB[field as usize & 255],
    };
    value.to_bits()
}

/// As [`encode`], for any channels.
#[inline(always)]
pub fn encode_channels(channels: Channels, mut texel: Texel) -> u128 {
    match channels.packing {
        Packing::SharedExponent => return encode_shared_exponent(texel).into(),
        Packing::Reversed => texel.swap(0, 2),
        _ if channels.bits[0] == 64 => return u128::from(texel[0]) | u128::from(texel[1]) << 32,
        _ => {}
    }
    let (mut bits, mut shift) = (0, 0);
    for (index, width) in channels.bits.map(u32::from).into_iter().enumerate() {
        if width != 0 {
            let field = encode_channel(numeric_of(channels, index), width, texel[index]);
            bits |= u128::from(field & u32::MAX >> (32 - width)) << shift;
            shift += width;
        }
    }
    bits
}

#[inline(always)]
fn encode_channel(numeric: Numeric, width: u32, channel: u32) -> u32 {
    let (greatest, value) = (u32::MAX >> (32 - width), f32::from_bits(channel));
    let positive = (greatest >> 1) as i32;
    let unorm = |value: f32| (value * greatest as f32).round_ties_even() as u32;
    match numeric {
        Numeric::Uint => channel.min(greatest),
        Numeric::Sint => (channel as i32).clamp(!positive, positive) as u32,
        Numeric::Float if width == 32 => channel,
        Numeric::Float if width == 16 => f16::from_f32(value).to_bits().into(),
        Numeric::Float => encode_small_float(value, width - 5),
        Numeric::Unorm => unorm(saturate(value)),
        Numeric::Snorm => {
            (value.clamp(-1.0, 1.0) * positive as f32).round_ties_even() as i32 as u32
        }
        Numeric::Srgb => unorm(match saturate(value) {
            value @ ..=0.003_130_8 => 12.92 * value,
            value => 1.055 * value.powf(1.0 / 2.4) - 0.055,
        }),
    }
}

fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((exponent + 127) as u32) << 23)
}

fn exponent_of(value: f32) -> i32 {
    (value.to_bits() >> 23 & 255) as i32 - 127
}

/// A float with five bits of exponent and no sign. What is finite stays so.
fn encode_small_float(value: f32, mantissa_bits: u32) -> u32 {
    let infinity = 31 << mantissa_bits;
    if value.is_nan() || value == f32::INFINITY {
        return infinity | u32::from(value.is_nan());
    }
    let value = value.clamp(0.0, 65536.0);
    let exponent = exponent_of(value).max(-14);
    let steps = (value * power_of_two(mantissa_bits as i32 - exponent)).round_ties_even() as u32;
    // The leading one of a normal number carries into the exponent.
    ((((exponent + 14) as u32) << mantissa_bits) + steps).min(infinity - 1)
}

fn encode_shared_exponent(texel: Texel) -> u32 {
    let clamped = |value: f32| if value > 0.0 { value.min(65408.0) } else { 0.0 };
    let [red, green, blue, _] = texel.map(f32::from_bits).map(clamped);
    let greatest = red.max(green).max(blue);
    let steps = |value: f32, exponent: i32| (value * power_of_two(24 - exponent)).round() as u32;
    let mut exponent = exponent_of(greatest).max(-16) + 16;
    exponent += i32::from(steps(greatest, exponent) == 512);
    let [red, green, blue] = [red, green, blue].map(|value| steps(value, exponent));
    red | green << 9 | blue << 18 | (exponent as u32) << 27
}

/// Texel `index` of a block, counting along its rows.
pub fn decode_compressed(channels: Channels, block: u128, index: usize) -> Texel {
    let block = &block.to_le_bytes();
    let mut texel = absent(channels.numeric);
    let is_signed = channels.numeric == Numeric::Snorm || channels.packing == Packing::Bc6Signed;
    let to_floats = match channels.packing {
        Packing::Bc4 => bcdec_rs::bc4_float,
        Packing::Bc5 => bcdec_rs::bc5_float,
        Packing::Bc6Unsigned | Packing::Bc6Signed => bcdec_rs::bc6h_float,
        packing => {
            let to_bytes = match packing {
                Packing::Bc1 => bcdec_rs::bc1,
                Packing::Bc2 => bcdec_rs::bc2,
                Packing::Bc3 => bcdec_rs::bc3,
                _ => bcdec_rs::bc7,
            };
            let mut bytes = [[0; 4]; 16];
            to_bytes(block, bytes.as_flattened_mut(), 16);
            return std::array::from_fn(|channel| {
                decode_channel(
                    numeric_of(channels, channel),
                    8,
                    bytes[index][channel].into(),
                )
            });
        }
    };
    let (count, mut floats) = (channels.count(), [0.0; 48]);
    to_floats(block, &mut floats, 4 * count, is_signed);
    for (channel, value) in texel.iter_mut().zip(&floats[count * index..][..count]) {
        *channel = value.to_bits();
    }
    texel
}
