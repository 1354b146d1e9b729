//! What a row of the opcode table says: which operands there are, and where their bits lie.

use super::modifier::Modifier;
use super::{Inst, Opcode, Operand, Unit};

bitflags::bitflags! {
    /// What a source may be.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Accepts: u16 {
        /// A register of each thread.
        const REGISTER = 1;
        /// A uniform register.
        const UNIFORM = 2;
        /// An immediate.
        const IMMEDIATE = 4;
        /// A constant. On Hopper ptxas has none in arithmetic, only in `LDC` and `ULDC`.
        const CONSTANT = 8;
        /// It may be negated, unless it is an immediate.
        const NEG = 16;
        /// Its absolute value may be taken, unless it is an immediate.
        const ABS = 32;
        /// [`Inst::neg`] inverts its bits instead.
        const NOT = 64;
        /// An immediate is a float.
        const FLOAT = 128;
        /// An immediate prints with a sign.
        const SIGNED = 256;
        /// It has 64 bits.
        const PAIR = 512;
        /// It holds two `f16`.
        const HALVES = 1024;
        /// [`Inst::swizzle`] picks among them, unless it is an immediate.
        const SWIZZLE = 2048;
    }
}

/// How many registers an operand fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Size {
    One,
    Pair,
    /// As [`Inst::width`] says.
    Width,
    /// The first two of [`Inst::channels`], and the rest.
    FirstChannels,
    LastChannels,
    /// A point of a texture or a surface.
    Point,
    /// What else a texture instruction takes.
    Parameters,
}

impl Size {
    pub fn registers(self, inst: &Inst) -> u8 {
        let channels = inst.channels.count_ones() as u8;
        let (is_array, offsets) = (inst.shape.is_array(), u8::from(inst.has_offsets));
        let (handle, is_gradient) = (u8::from(inst.uniform.is_none()), inst.opcode == Opcode::Txd);
        match self {
            Self::One => 1,
            Self::Pair => 2,
            Self::Width => inst.width.registers(),
            Self::FirstChannels => channels.min(2),
            Self::LastChannels => channels.saturating_sub(2),
            Self::Point | Self::Parameters if inst.is_paired => 2,
            Self::Point if is_gradient => {
                handle + inst.shape.coordinates() + u8::from(is_array || inst.has_offsets)
            }
            Self::Point => inst.shape.coordinates() + u8::from(is_array),
            Self::Parameters => match inst.opcode {
                Opcode::Txd => 2 * inst.shape.coordinates(),
                Opcode::TexLz | Opcode::Tld4 | Opcode::TldLz => handle + offsets,
                _ => handle + 1 + offsets,
            },
        }
    }
}

/// One printed operand. A `usize` is an index into the array that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    Dst(Size),
    /// [`Inst::second_dst`].
    SecondDst,
    UniformDst(Size),
    BarrierDst,
    PredicateDst(usize),
    /// Not printed if it is `PT`.
    OptionalPredicateDst(usize),
    /// At this bit.
    PredicateSrc(usize, u8),
    /// Not printed if it is `PT`.
    OptionalPredicateSrc(usize, u8),
    /// The third predicate source, which has a bit of its own to make it uniform.
    EitherPredicateSrc,
    /// Source 0, always a register.
    A(Accepts),
    /// In the [wide slot](WIDE), unless source 2 needs it.
    B(usize, Accepts),
    /// Source 2: in the [narrow slot](NARROW) if it is a register.
    C(Accepts),
    /// Source 1, in the wide slot but with the form numbers of `C`.
    Addend(Accepts),
    /// Source 1, in the place of `C`.
    DoubleAddend(Accepts),
    /// A plain register at this bit.
    Register(usize, u8, Size),
    /// Source 1 of a shuffle: a register or five bits.
    Lane,
    /// Source 2 of a shuffle: a segment mask and the last lane.
    Clamp,
    /// Source 0, of which `high` picks a half.
    Half,
    /// Source 0, an immediate of two `f16`s.
    HalfPair,
    Lut,
    /// The same in the two pieces that `PLOP3` has room for.
    SplitLut,
    Shift,
    Special,
    /// Source 0.
    Constant,
    /// Source 0, with source 1 as its index.
    IndexedConstant,
    /// A register pair, an offset, and the descriptor's register at this bit.
    GlobalAddress(u8),
    /// A register and an offset, with perhaps a uniform register at this bit.
    WindowAddress(u8),
    /// The same where the uniform register is always there.
    UniformAddress,
    /// Registers and an offset.
    PlainAddress(Size),
    /// Source 0, in brackets.
    SurfacePoint,
    /// [`Inst::uniform`], as this many registers.
    Handle(u8),
    Shape,
    /// Not printed if it has all four.
    Channels,
    /// Two immediates: a scoreboard, and how many of its instructions may be unfinished.
    Outstanding,
    /// Source 0, at this bit.
    Barrier(u8),
    /// A `BRA`'s target, in two pieces.
    BranchTarget,
    /// The same in one piece.
    WholeTarget,
    /// Source 0, a pair, and the target from which it counts.
    ReturnAddress,
    /// Source 0, a uniform register with a bit for each lane.
    Lanes,
    /// A `BSSY`'s target.
    JoinTarget,
    /// Always the same, and part of the row's fixed bits.
    Text(&'static str),
}

/// Where a source of arithmetic and its modifiers lie.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub bit: u8,
    pub neg: u8,
    pub abs: u8,
    pub swizzle: u8,
}

impl Slot {
    /// The same slot as it is for a source that `accepts` this.
    pub fn for_source(self, accepts: Accepts) -> Self {
        if self.bit == NARROW.bit && accepts.contains(Accepts::HALVES) {
            Self {
                neg: 84,
                abs: 83,
                ..self
            }
        } else {
            self
        }
    }
}

pub(super) const FIRST: Slot = Slot {
    bit: 24,
    neg: 72,
    abs: 73,
    swizzle: 74,
};
/// The only slot with room for more than a register.
pub(super) const WIDE: Slot = Slot {
    bit: 32,
    neg: 63,
    abs: 62,
    swizzle: 60,
};
pub(super) const NARROW: Slot = Slot {
    bit: 64,
    neg: 75,
    abs: 74,
    swizzle: 81,
};

/// Three bits here say what the wide slot holds.
pub(super) const FORM_BIT: u8 = 9;
/// The forms for a register, an immediate, a constant and a uniform register as `B`, and as `C`.
pub(super) const B_FORMS: [u8; 4] = [1, 4, 5, 6];
pub(super) const C_FORMS: [u8; 4] = [1, 2, 3, 7];
/// A shuffle's forms, by whether its lane and its clamp are immediates.
pub(super) const SHUFFLE_FORMS: [[u8; 2]; 2] = [[1, 2], [4, 7]];
/// Set if an instruction names a uniform register.
pub(super) const UNIFORM_BIT: u8 = 91;

pub(super) const GUARD_BIT: u8 = 12;
pub(super) const DST_BIT: u8 = 16;
pub(super) const PREDICATE_DST_BITS: [u8; 2] = [81, 84];
pub(super) const HANDLE_BIT: u8 = 40;
pub(super) const SHAPE_BIT: u8 = 61;
pub(super) const CHANNELS_BIT: u8 = 72;
pub(super) const OFFSET_BIT: u8 = 40;
pub(super) const OFFSET_BITS: u32 = 24;

/// A row of the table.
#[derive(Clone, Copy)]
pub(super) struct Info {
    /// The mnemonic and all its fixed suffixes.
    pub name: &'static str,
    /// What is printed before the modifiers.
    pub stem: &'static str,
    /// The bits that no field or modifier holds.
    pub fixed: u128,
    pub unit: Unit,
    /// Whether the chip has it.
    pub exists: bool,
    /// Whether scoreboards track it on the chip.
    pub is_late: bool,
    pub modifiers: &'static [Modifier],
    pub fields: &'static [Field],
}

impl Info {
    /// Whether its registers and predicates are all uniform ones.
    pub fn is_uniform(&self) -> bool {
        self.unit == Unit::Uniform
    }

    /// Whether its guard is a uniform predicate.
    pub fn has_uniform_guard(&self) -> bool {
        self.is_uniform()
            || matches!(self.fields, [Field::UniformDst(_), ..]) && self.unit != Unit::Reduction
    }

    /// Whether `operand` is a register of the file that the opcode works on.
    pub fn is_own_register(&self, operand: Operand) -> bool {
        match operand {
            Operand::Register(_) => true,
            Operand::Uniform(_) => self.is_uniform(),
            _ => false,
        }
    }
}

impl Field {
    /// Which source it is, and what that may be, if it is one of those that hold a value.
    pub fn source(self) -> Option<(usize, Accepts)> {
        Some(match self {
            Self::A(accepts) => (0, accepts),
            Self::B(index, accepts) => (index, accepts),
            Self::C(accepts) => (2, accepts),
            Self::Addend(accepts) | Self::DoubleAddend(accepts) => (1, accepts),
            Self::Register(index, ..) => (index, Accepts::REGISTER),
            Self::Lane => (1, Accepts::REGISTER | Accepts::IMMEDIATE),
            Self::Clamp => (2, Accepts::REGISTER | Accepts::IMMEDIATE),
            Self::HalfPair => (0, Accepts::IMMEDIATE),
            Self::Constant => (0, Accepts::CONSTANT),
            Self::IndexedConstant => (1, Accepts::REGISTER),
            Self::Lanes => (0, Accepts::UNIFORM),
            Self::GlobalAddress(_) | Self::PlainAddress(Size::Pair) | Self::ReturnAddress => {
                (0, Accepts::REGISTER | Accepts::PAIR)
            }
            Self::Half
            | Self::SurfacePoint
            | Self::UniformAddress
            | Self::WindowAddress(_)
            | Self::PlainAddress(_) => (0, Accepts::REGISTER),
            _ => return None,
        })
    }

    /// How many registers that source fills.
    pub fn source_registers(self, accepts: Accepts, inst: &Inst) -> u8 {
        match self {
            Self::Register(_, _, size) => size.registers(inst),
            Self::SurfacePoint => Size::Point.registers(inst),
            _ => 1 + u8::from(accepts.contains(Accepts::PAIR)),
        }
    }
}

impl Opcode {
    /// Its mnemonic on the newest chip that has it, with the suffixes that it always has.
    pub fn mnemonic(self) -> &'static str {
        self.info().name
    }

    /// What source `index` may be.
    pub fn accepts(self, index: usize) -> Accepts {
        let mut sources = self.info().fields.iter().filter_map(|field| field.source());
        sources
            .find(|source| source.0 == index)
            .map_or(Accepts::empty(), |source| source.1)
    }
}
