//! NVIDIA's float arithmetic, where it is not the host's.

use std::f64::consts::TAU;

use hotshade_isa::sass::{Compare, Opcode, Rounding};

use crate::float::flush;

/// The only NaN that arithmetic gives.
pub const NAN: u32 = 0x7fff_ffff;

#[inline(always)]
pub fn result_bits(value: f32) -> u32 {
    if value.is_nan() { NAN } else { value.to_bits() }
}

pub fn half_bits(value: f32) -> u32 {
    if value.is_nan() {
        NAN >> 16
    } else {
        half::f16::from_f32(value).to_bits().into()
    }
}

/// Whether `compare` holds. Its four bits say so for less, equal, greater and unordered.
#[inline(always)]
pub fn holds<T: PartialOrd>(compare: Compare, a: T, b: T) -> bool {
    let (less, equal, greater) = (a < b, a == b, a > b);
    let wants = |bit: u8| compare as u8 & bit != 0;
    less & wants(1) | equal & wants(2) | greater & wants(4) | !(less | equal | greater) & wants(8)
}

/// The exact sum of two `f64`s, rounded once.
pub fn rounded_sum(a: f64, b: f64, rounding: Rounding) -> f32 {
    // Only when rounding down do opposites add up to -0.
    let sum = if rounding == Rounding::Down {
        -(-a - b)
    } else {
        a + b
    };
    let part = sum - a;
    let lost = (a - (sum - part)) + (b - part);
    let nearest = sum as f32;
    let excess = (f64::from(nearest) - sum) - lost;
    match rounding {
        Rounding::Down if excess > 0.0 => nearest.next_down(),
        Rounding::Up if excess < 0.0 => nearest.next_up(),
        Rounding::TowardZero if excess > 0.0 && sum > 0.0 => nearest.next_down(),
        Rounding::TowardZero if excess < 0.0 && sum < 0.0 => nearest.next_up(),
        _ => nearest,
    }
}

/// An exact value, rounded.
pub fn rounded(value: f64, rounding: Rounding) -> f32 {
    rounded_sum(value, 0f64.copysign(value), rounding)
}

#[inline(always)]
pub fn whole(value: f32, rounding: Rounding) -> f32 {
    match rounding {
        Rounding::Down => value.floor(),
        Rounding::Up => value.ceil(),
        Rounding::TowardZero => value.trunc(),
        _ => value.round_ties_even(),
    }
}

/// A `MUFU`, rounded from the host's result. It knows no denormals, and angles are in turns.
#[inline(always)]
pub fn transcendental(opcode: Opcode, value: f32) -> f32 {
    let x = f64::from(flush(value));
    let result = match opcode {
        Opcode::MufuCos => (x.fract() * TAU).cos(),
        Opcode::MufuSin => (x.fract().copysign(x) * TAU).sin(),
        Opcode::MufuEx2 => x.exp2(),
        Opcode::MufuLg2 => x.log2(),
        Opcode::MufuRcp => x.recip(),
        Opcode::MufuRsq => x.sqrt().recip(),
        _ => x.sqrt(),
    };
    flush(result as f32)
}

/// The nearest `f16`, rounded once.
pub fn half_of(value: f64) -> u32 {
    // Rounding to odd keeps what decides the second rounding.
    let cut = rounded(value, Rounding::TowardZero);
    half_bits(f32::from_bits(
        cut.to_bits() | u32::from(f64::from(cut) != value),
    ))
}
