//! The vector comparisons.
//!
//! An opcode's number on RDNA3, which has them all, says what it compares, and has a bit for each outcome that makes it true.

use hotshade_isa::rdna::{Generation, Opcode};

use super::arithmetic::{Lane, join};
use super::halves::Half;
use crate::lanes::{LANES, Lanes};

const LESS: u16 = 1;
const EQUAL: u16 = 2;
const GREATER: u16 = 4;
const UNORDERED: u16 = 8;

/// The opcode's number, without the bit that makes it a `v_cmpx`.
#[inline(always)]
pub fn number(opcode: Opcode) -> u16 {
    opcode.info().number(Generation::Rdna3).unwrap_or(0) & 0x7f
}

/// The lanes in which a comparison of 32-bit values holds.
#[inline(always)]
pub fn narrow(opcode: Opcode, a: &Lanes, b: &Lanes) -> u32 {
    match number(opcode) {
        code @ 16..32 => holds(code & 15, |lane| {
            (f32::from_lane(a[lane]), f32::from_lane(b[lane]))
        }),
        code @ 64..72 => holds(code & 7, |lane| {
            (i32::from_lane(a[lane]), i32::from_lane(b[lane]))
        }),
        code @ 72..80 => holds(code & 7, |lane| (a[lane], b[lane])),
        126 => mask(|lane| b[lane] >> float_class(a[lane].into(), 32, 23) & 1 != 0),
        _ => unreachable!("{opcode} does not compare 32-bit values"),
    }
}

/// The lanes in which a comparison of the low halves holds.
pub fn halves(opcode: Opcode, a: &Lanes, b: &Lanes) -> u32 {
    match number(opcode) {
        code @ 0..16 => holds(code, |lane| {
            (Half::from_lane(a[lane]).0, Half::from_lane(b[lane]).0)
        }),
        code @ 48..56 => holds(code & 7, |lane| (a[lane] as i16, b[lane] as i16)),
        code @ 56..64 => holds(code & 7, |lane| (a[lane] as u16, b[lane] as u16)),
        125 => mask(|lane| b[lane] >> float_class(a[lane].into(), 16, 10) & 1 != 0),
        _ => unreachable!("{opcode} does not compare 16-bit values"),
    }
}

/// The lanes in which a comparison of 64-bit values, each a low and a high word, holds.
pub fn wide(opcode: Opcode, a: [&Lanes; 2], b: [&Lanes; 2]) -> u32 {
    let value = |[low, high]: [&Lanes; 2], lane: usize| join(low[lane], high[lane]);
    match number(opcode) {
        code @ 32..48 => holds(code & 15, |lane| {
            (
                f64::from_bits(value(a, lane)),
                f64::from_bits(value(b, lane)),
            )
        }),
        127 => mask(|lane| b[0][lane] >> float_class(value(a, lane), 64, 52) & 1 != 0),
        code @ 80..88 => holds(code & 7, |lane| {
            (value(a, lane).cast_signed(), value(b, lane).cast_signed())
        }),
        code @ 88..96 => holds(code & 7, |lane| (value(a, lane), value(b, lane))),
        _ => unreachable!("{opcode} does not compare 64-bit values"),
    }
}

#[inline(always)]
fn holds<T: PartialOrd>(outcomes: u16, pair: impl Fn(usize) -> (T, T)) -> u32 {
    let [if_less, if_equal, if_greater, if_unordered] =
        [LESS, EQUAL, GREATER, UNORDERED].map(|outcome| outcomes & outcome != 0);
    mask(
        #[inline(always)]
        |lane| {
            let (a, b) = pair(lane);
            let (less, equal, greater) = (a < b, a == b, a > b);
            let unordered = !(less | equal | greater);
            less & if_less | equal & if_equal | greater & if_greater | unordered & if_unordered
        },
    )
}

#[inline(always)]
fn mask(test: impl Fn(usize) -> bool) -> u32 {
    let mut mask = 0;
    for lane in 0..LANES {
        mask |= u32::from(test(lane)) << lane;
    }
    mask
}

/// The bit of a `v_cmp_class` mask that selects the float in the low `width` of `bits`.
fn float_class(bits: u64, width: u32, mantissa_bits: u32) -> u32 {
    let greatest_exponent = (1 << (width - 1 - mantissa_bits)) - 1;
    let mantissa = bits & ((1 << mantissa_bits) - 1);
    let magnitude = match (bits >> mantissa_bits & greatest_exponent, mantissa) {
        (0, 0) => 0,
        (0, _) => 1,
        (exponent, _) if exponent < greatest_exponent => 2,
        (_, 0) => 3,
        _ => return (mantissa >> (mantissa_bits - 1)) as u32,
    };
    if bits >> (width - 1) & 1 != 0 {
        5 - magnitude
    } else {
        6 + magnitude
    }
}
