//! Registers and constants, by the hardware's nine-bit source code.

use std::hint::select_unpredictable;

use super::Type;

const FIRST_VGPR: u16 = 256;
const FIRST_FLOAT: u16 = 240;

/// The inline floats in the order of their codes: their `f32` bits, `f16` bits and text.
const INLINE_FLOATS: [(u32, u16, &str); 9] = [
    (0x3f00_0000, 0x3800, "0.5"),
    (0xbf00_0000, 0xb800, "-0.5"),
    (0x3f80_0000, 0x3c00, "1.0"),
    (0xbf80_0000, 0xbc00, "-1.0"),
    (0x4000_0000, 0x4000, "2.0"),
    (0xc000_0000, 0xc000, "-2.0"),
    (0x4080_0000, 0x4400, "4.0"),
    (0xc080_0000, 0xc400, "-4.0"),
    (0x3e22_f983, 0x3118, "0.15915494"),
];

/// The last inline float, 1 / 2π, as an `f64`. The others are exact as `f32`s.
const INVERSE_TAU_F64: u64 = 0x3fc4_5f30_6dc9_c882;

/// A register or a constant. A tuple of registers is named by its first.
///
/// Codes are RDNA3's. RDNA2 exchanges those of `m0` and `null`, which encoding takes care of.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Operand(u16);

impl Operand {
    /// How many numbered scalar registers a wave has.
    pub const SGPRS: u16 = 106;
    /// How many vector registers a wave may have.
    pub const VGPRS: u16 = 256;

    /// The lane mask of the short comparisons, selects and carries.
    pub const VCC_LO: Self = Self(106);
    /// In wave32, an ordinary scalar register.
    pub const VCC_HI: Self = Self(107);
    /// Reads as zero and ignores writes.
    pub const NULL: Self = Self(124);
    /// The miscellaneous register.
    pub const M0: Self = Self(125);
    /// The active lanes.
    pub const EXEC_LO: Self = Self(126);
    /// Unused in wave32.
    pub const EXEC_HI: Self = Self(127);
    /// The inline constant 0.
    pub const ZERO: Self = Self(128);
    /// SCC, as 0 or 1.
    pub const SCC: Self = Self(253);
    /// The instruction's [`literal`](super::Inst::literal).
    pub const LITERAL: Self = Self(255);
    /// No operand. This is not a hardware code.
    pub const NONE: Self = Self(512);

    /// `s{number}`.
    #[inline]
    pub const fn sgpr(number: u16) -> Self {
        debug_assert!(number < Self::SGPRS);
        Self(number)
    }

    /// `ttmp{number}`, one of the sixteen registers of the trap handler.
    pub const fn trap_register(number: u16) -> Self {
        debug_assert!(number < 16);
        Self(108 + number)
    }

    /// `v{number}`.
    #[inline]
    pub const fn vgpr(number: u16) -> Self {
        debug_assert!(number < Self::VGPRS);
        Self(FIRST_VGPR + number)
    }

    /// The operand whose [`Self::code`] this is.
    #[inline]
    pub const fn from_code(code: u16) -> Self {
        Self(code)
    }

    /// The source code: scalar registers are below 128, and vector registers are 256 to 511.
    #[inline]
    pub const fn code(self) -> u16 {
        self.0
    }

    /// The inline constant that a 32-bit slot, integer or float, reads as `bits`.
    #[inline]
    pub fn inline_constant(bits: u32) -> Option<Self> {
        match Self::constant(bits) {
            Self::LITERAL => None,
            inline => Some(inline),
        }
    }

    /// The same, or else [`Self::LITERAL`]. It has no branches, which would be hard to predict.
    #[inline]
    pub fn constant(bits: u32) -> Self {
        let (negative, magnitude) = (bits >> 31, (bits as i32).unsigned_abs());
        let integer = 128 + 64 * negative + magnitude;
        // The inline floats are the powers of two from a half to four, with either sign.
        let exponent = (bits << 1).wrapping_sub(0.5f32.to_bits() << 1);
        let float = FIRST_FLOAT as u32 + (exponent >> 23) + negative;
        let rest =
            select_unpredictable(bits == INLINE_FLOATS[8].0, FIRST_FLOAT + 8, Self::LITERAL.0);
        let rest = select_unpredictable(exponent & !(3 << 24) == 0, float as u16, rest);
        Self(select_unpredictable(
            bits.wrapping_add(16) <= 16 + 64,
            integer as u16,
            rest,
        ))
    }

    /// The inline constant that a slot of type `ty` reads as `bits`. Only an `f64` has more than 32,
    /// and a [mixed](Type::Mixed) source counts as an `f32`.
    #[inline]
    pub fn inline_for(ty: Type, bits: u64) -> Option<Self> {
        let integer = |value: i64| match value {
            -16..=64 => Self::inline_constant(value as u32),
            _ => None,
        };
        let mut floats = (0..INLINE_FLOATS.len() as u16).map(|index| Self(FIRST_FLOAT + index));
        let mut half =
            |bits: u64| floats.find(|float| float.inline_half_bits().map(u64::from) == Some(bits));
        match ty {
            Type::Bits | Type::F32 | Type::PairOfBits16 | Type::Mixed => {
                Self::inline_constant(bits as u32)
            }
            Type::Bits16 => integer((bits as i16).into()),
            Type::F16 => integer((bits as i16).into()).or_else(|| half(bits & 0xffff)),
            Type::PairOfF16 => integer((bits as i32).into()).or_else(|| half(bits)),
            Type::F64 => integer(bits as i64)
                .or_else(|| floats.find(|float| float.inline_double_bits() == Some(bits))),
        }
    }

    /// The value, if this is an inline integer.
    #[inline]
    pub const fn inline_integer(self) -> Option<i32> {
        match self.0 as i32 {
            code @ 128..=192 => Some(code - 128),
            code @ 193..=208 => Some(192 - code),
            _ => None,
        }
    }

    /// What a 32-bit slot reads, if this is an inline constant.
    pub fn inline_bits(self) -> Option<u32> {
        let integer = self.inline_integer().map(i32::cast_unsigned);
        integer.or_else(|| Some(self.inline_float()?.0))
    }

    /// What an `f16` slot reads, if this is an inline constant.
    pub fn inline_half_bits(self) -> Option<u16> {
        let integer = self.inline_integer().map(|value| value as u16);
        integer.or_else(|| Some(self.inline_float()?.1))
    }

    /// What an `f64` slot reads, if this is an inline constant.
    pub fn inline_double_bits(self) -> Option<u64> {
        match self.inline_float() {
            Some(float) if Some(&float) == INLINE_FLOATS.last() => Some(INVERSE_TAU_F64),
            Some((bits, ..)) => Some(f64::from(f32::from_bits(bits)).to_bits()),
            None => self.inline_integer().map(|value| value as u64),
        }
    }

    pub(super) fn inline_float(self) -> Option<(u32, u16, &'static str)> {
        let index = self.0.checked_sub(FIRST_FLOAT)?;
        INLINE_FLOATS.get(usize::from(index)).copied()
    }

    /// Whether this is an inline constant.
    #[inline]
    pub const fn is_inline(self) -> bool {
        matches!(self.0, 128..=208 | 240..=248)
    }

    /// Whether this is a scalar register, numbered or special. [`Self::NULL`] is not one.
    #[inline]
    pub const fn is_sgpr(self) -> bool {
        matches!(self.0, 0..=123 | 125..=127)
    }

    /// Whether this is a vector register.
    #[inline]
    pub const fn is_vgpr(self) -> bool {
        matches!(self.0, FIRST_VGPR..512)
    }

    /// Whether this is a register of either file.
    #[inline]
    pub const fn is_register(self) -> bool {
        self.is_sgpr() || self.is_vgpr()
    }

    /// A register's number within its file.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as u8 as usize
    }

    /// The register `count` places further on.
    #[inline]
    pub const fn plus(self, count: u16) -> Self {
        Self(self.0 + count)
    }
}
