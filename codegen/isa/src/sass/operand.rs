//! Registers, predicates, immediates and constants.

use std::fmt;
use std::ops::Not;

/// A source or a destination. A pair or a quad is named by its first register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operand {
    /// The opcode has no such operand.
    #[default]
    None,
    /// A register of each thread.
    Register(u8),
    /// A register that the warp shares.
    Uniform(u8),
    /// 32 bits, of an integer or a float.
    Immediate(u32),
    /// A place in a constant bank.
    Constant {
        /// The bank's number.
        bank: u8,
        /// The offset in bytes.
        offset: u16,
    },
    /// One of the [convergence barriers](Self::BARRIERS).
    Barrier(u8),
    /// What `S2R` reads.
    Special(SpecialRegister),
}

impl Operand {
    /// The register that reads as zero, at any width, and drops what is written.
    pub const RZ: Self = Self::Register(255);
    /// The same among the uniform registers.
    pub const URZ: Self = Self::Uniform(63);
    /// How many convergence barriers a warp has.
    pub const BARRIERS: u8 = 16;
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::None => f.write_str("none"),
            Self::RZ => f.write_str("RZ"),
            Self::URZ => f.write_str("URZ"),
            Self::Register(index) => write!(f, "R{index}"),
            Self::Uniform(index) => write!(f, "UR{index}"),
            Self::Immediate(value) => write!(f, "{value:#x}"),
            Self::Constant { bank, offset } => {
                write!(f, "c[{bank:#x}][{}]", Hex(offset.cast_signed().into()))
            }
            Self::Barrier(index) => write!(f, "B{index}"),
            Self::Special(register) => f.write_str(register.name()),
        }
    }
}

/// Prints a sign and a magnitude.
pub(super) struct Hex(pub i64);

impl fmt::Display for Hex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 < 0 { "-" } else { "" };
        write!(f, "{sign}{:#x}", self.0.unsigned_abs())
    }
}

/// A fact about the running thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum SpecialRegister {
    LaneId = 0x00,
    TidX = 0x21,
    TidY = 0x22,
    TidZ = 0x23,
    CtaIdX = 0x25,
    CtaIdY = 0x26,
    CtaIdZ = 0x27,
    /// This lane.
    EqMask = 0x38,
    /// The lanes below this one.
    LtMask = 0x39,
    LeMask = 0x3a,
    GtMask = 0x3b,
    GeMask = 0x3c,
    /// The workgroup's rank in its cluster: zero unless the launch asks for clusters.
    CgaCtaId = 0x88,
}

impl SpecialRegister {
    /// The invocation's id in its workgroup, by dimension.
    pub const TID: [Self; 3] = [Self::TidX, Self::TidY, Self::TidZ];
    /// The workgroup's id, by dimension.
    pub const CTA_ID: [Self; 3] = [Self::CtaIdX, Self::CtaIdY, Self::CtaIdZ];

    /// Every special register.
    pub fn all() -> impl Iterator<Item = Self> {
        let others = [Self::LaneId, Self::LtMask, Self::CgaCtaId];
        let masks = [Self::EqMask, Self::LeMask, Self::GtMask, Self::GeMask];
        [Self::TID, Self::CTA_ID, others]
            .into_iter()
            .flatten()
            .chain(masks)
    }

    fn name(self) -> &'static str {
        match self {
            Self::LaneId => "SR_LANEID",
            Self::TidX => "SR_TID.X",
            Self::TidY => "SR_TID.Y",
            Self::TidZ => "SR_TID.Z",
            Self::CtaIdX => "SR_CTAID.X",
            Self::CtaIdY => "SR_CTAID.Y",
            Self::CtaIdZ => "SR_CTAID.Z",
            Self::EqMask => "SR_EQMASK",
            Self::LeMask => "SR_LEMASK",
            Self::GtMask => "SR_GTMASK",
            Self::GeMask => "SR_GEMASK",
            Self::LtMask => "SR_LTMASK",
            Self::CgaCtaId => "SR_CgaCtaId",
        }
    }
}

/// A predicate register, or with `!` its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Predicate(u8);

impl Predicate {
    /// How many there are, besides [`Self::TRUE`].
    pub const COUNT: u8 = 7;
    /// `PT`, which is always true and drops what is written.
    pub const TRUE: Self = Self(7);
    /// `!PT`.
    pub const FALSE: Self = Self(7 | Self::NEGATED);

    const NEGATED: u8 = 8;
    const UNIFORM: u8 = 16;

    /// `P0` to `P6`, or `PT` for 7.
    pub const fn new(index: u8) -> Self {
        assert!(index <= Self::COUNT, "there are seven predicates");
        Self(index)
    }

    /// The uniform predicate with the same number. `PT` serves for `UPT` as well.
    pub const fn to_uniform(self) -> Self {
        if self.is_constant() {
            self
        } else {
            Self(self.0 | Self::UNIFORM)
        }
    }

    /// Its number.
    pub const fn index(self) -> u8 {
        self.0 & 7
    }

    /// Whether it is `PT` or `!PT`.
    pub const fn is_constant(self) -> bool {
        self.index() == Self::COUNT
    }

    /// Whether it has a `!`.
    pub const fn is_negated(self) -> bool {
        self.0 & Self::NEGATED != 0
    }

    /// Whether the warp shares it.
    pub const fn is_uniform(self) -> bool {
        self.0 & Self::UNIFORM != 0
    }

    pub(super) const fn bits(self) -> u8 {
        self.0 & 15
    }

    pub(super) const fn from_bits(bits: u8, uniform: bool) -> Self {
        if uniform {
            Self(bits).to_uniform()
        } else {
            Self(bits)
        }
    }

    pub(super) fn text(self, uniform: bool) -> String {
        let not = if self.is_negated() { "!" } else { "" };
        let file = if uniform || self.is_uniform() {
            "UP"
        } else {
            "P"
        };
        format!(
            "{not}{file}{}",
            char::from(b"0123456T"[usize::from(self.index())])
        )
    }
}

impl Not for Predicate {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ Self::NEGATED)
    }
}

impl fmt::Display for Predicate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text(false))
    }
}
