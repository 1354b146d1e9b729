//! What the opcode table says about each opcode.

use super::{Generation, Opcode};

/// In place of the number of an opcode that a generation lacks.
pub(super) const ABSENT: u16 = u16::MAX;

/// A number for each generation, from the table's three columns.
pub(super) const fn by_generation([rdna2, gfx11, rdna4]: [u16; 3], traits: Traits) -> [u16; 4] {
    let is_new = traits.contains(Traits::SCALAR_FLOAT);
    [rdna2, if is_new { ABSENT } else { gfx11 }, gfx11, rdna4]
}

/// An opcode's shortest encoding, by its name in AMD's manual.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Format {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Vinterp,
    Vintrp,
    Ldsdir,
    Ds,
    Mubuf,
    Mtbuf,
    Mimg,
    Global,
    Scratch,
    Exp,
}

impl Format {
    /// Whether this is one of the one-word vector encodings.
    #[inline]
    pub const fn is_short_valu(self) -> bool {
        matches!(self, Self::Vop1 | Self::Vop2 | Self::Vopc)
    }

    /// Whether this is an access through a buffer descriptor, typed or not.
    pub const fn is_buffer(self) -> bool {
        matches!(self, Self::Mubuf | Self::Mtbuf)
    }
}

/// The unit that runs an opcode, which decides its [counter](super::Counter) and its hazards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Class {
    /// Scalar arithmetic.
    Salu,
    /// Vector arithmetic, except the transcendentals.
    Valu,
    /// Vector arithmetic on the transcendental unit.
    Transcendental,
    /// A scalar load.
    Smem,
    /// A vector load.
    VmemLoad,
    /// A vector store.
    VmemStore,
    /// A vector atomic.
    VmemAtomic,
    /// A cache invalidation.
    Invalidate,
    /// An access to workgroup memory.
    Lds,
    /// A load of a fragment shader's parameter.
    Parameter,
    /// An export, which is counted until it has read its sources.
    Export,
    /// A jump.
    Branch,
    /// A wait for counters.
    Wait,
    /// A barrier, a hint or the end of the program.
    Control,
}

impl Class {
    /// Whether this is vector arithmetic, on either unit.
    pub const fn is_valu(self) -> bool {
        matches!(self, Self::Valu | Self::Transcendental)
    }
}

/// The operands that a slot takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Accepts {
    /// Only [`Operand::NONE`](super::Operand::NONE).
    Nothing,
    /// A scalar register.
    Sgpr,
    /// A scalar register or an inline constant.
    SgprOrInline,
    /// A scalar register or any constant.
    Scalar,
    /// A vector register.
    Vgpr,
    /// Only the literal.
    Literal,
    /// Any register or constant.
    Any,
}

/// How a slot's bits are read, which decides its modifiers and its inline constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Type {
    Bits,
    F32,
    F16,
    F64,
    /// An integer in one half of a register.
    Bits16,
    PairOfF16,
    PairOfBits16,
    /// An `f16` if its bit in `op_sel_hi` is set, and otherwise an `f32`.
    Mixed,
}

impl Type {
    /// Whether it takes one half of a register, which `op_sel` picks.
    #[inline]
    pub const fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::Bits16)
    }
}

/// One destination or source of an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slot {
    /// How many consecutive registers it covers; zero if the opcode does not have it.
    pub dwords: u8,
    /// What may stand there.
    pub accepts: Accepts,
    /// How it is read.
    pub ty: Type,
}

impl Slot {
    /// Whether it takes `neg` and `abs` as a source, or `clamp` and `omod` as a destination.
    #[inline]
    pub const fn is_float(self) -> bool {
        !matches!(self.ty, Type::Bits | Type::Bits16 | Type::PairOfBits16)
    }
}

/// The table's names for slots. A digit is the width in dwords; H, F and D are floats of 16, 32
/// and 64 bits, W is a 16-bit integer, P and Q are pairs of H and of W, and M is F or H.
pub(super) mod slots {
    use super::Accepts::{self, *};
    use super::{Slot, Type};

    const fn slot(accepts: Accepts, dwords: u8, ty: Type) -> Slot {
        Slot {
            dwords,
            accepts,
            ty,
        }
    }

    pub const __: Slot = slot(Nothing, 0, Type::Bits);
    pub const R1: Slot = slot(Sgpr, 1, Type::Bits);
    pub const R2: Slot = slot(Sgpr, 2, Type::Bits);
    pub const R3: Slot = slot(Sgpr, 3, Type::Bits);
    pub const RF: Slot = slot(Sgpr, 1, Type::F32);
    pub const R4: Slot = slot(Sgpr, 4, Type::Bits);
    pub const R8: Slot = slot(Sgpr, 8, Type::Bits);
    pub const R16: Slot = slot(Sgpr, 16, Type::Bits);
    pub const I1: Slot = slot(SgprOrInline, 1, Type::Bits);
    pub const S1: Slot = slot(Scalar, 1, Type::Bits);
    pub const S2: Slot = slot(Scalar, 2, Type::Bits);
    pub const SF: Slot = slot(Scalar, 1, Type::F32);
    pub const SH: Slot = slot(Scalar, 1, Type::F16);
    pub const V1: Slot = slot(Vgpr, 1, Type::Bits);
    pub const V2: Slot = slot(Vgpr, 2, Type::Bits);
    pub const V3: Slot = slot(Vgpr, 3, Type::Bits);
    pub const V4: Slot = slot(Vgpr, 4, Type::Bits);
    pub const VF: Slot = slot(Vgpr, 1, Type::F32);
    pub const VH: Slot = slot(Vgpr, 1, Type::F16);
    pub const B1: Slot = slot(Any, 1, Type::Bits);
    pub const B2: Slot = slot(Any, 2, Type::Bits);
    pub const F: Slot = slot(Any, 1, Type::F32);
    pub const H: Slot = slot(Any, 1, Type::F16);
    pub const K: Slot = slot(Literal, 1, Type::Bits);
    pub const KH: Slot = slot(Literal, 1, Type::Bits16);
    pub const W: Slot = slot(Any, 1, Type::Bits16);
    pub const VW: Slot = slot(Vgpr, 1, Type::Bits16);
    pub const D: Slot = slot(Any, 2, Type::F64);
    pub const VD: Slot = slot(Vgpr, 2, Type::F64);
    pub const P: Slot = slot(Any, 1, Type::PairOfF16);
    pub const VP: Slot = slot(Vgpr, 1, Type::PairOfF16);
    pub const Q: Slot = slot(Any, 1, Type::PairOfBits16);
    pub const VQ: Slot = slot(Vgpr, 1, Type::PairOfBits16);
    pub const M: Slot = slot(Any, 1, Type::Mixed);

    /// `given`, followed by absent slots.
    pub const fn padded<const N: usize>(given: &[Slot]) -> [Slot; N] {
        let mut all = [__; N];
        all.split_at_mut(given.len()).0.copy_from_slice(given);
        all
    }
}

bitflags::bitflags! {
    /// What an opcode does or needs beyond its slots.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u32 {
        /// It reads SCC.
        const READS_SCC = 1 << 0;
        /// It writes SCC.
        const SETS_SCC = 1 << 1;
        /// It writes `exec_lo`.
        const SETS_EXEC = 1 << 2;
        /// It reads `vcc_lo` without naming it.
        const READS_VCC = 1 << 3;
        /// Its last source is its destination.
        const TIED = 1 << 4;
        /// Its 16-bit immediate is sign-extended.
        const SIGNED = 1 << 5;
        /// It has no VOP3 form.
        const SHORT_ONLY = 1 << 6;
        /// `clamp` saturates its integer result.
        const SATURATES = 1 << 7;
        /// It may read one scalar value, not two.
        const NARROW_BUS = 1 << 8;
        /// Its immediate is `offset0 | offset1 << 8`, in elements.
        const TWO_OFFSETS = 1 << 9;
        /// It reads `m0` without naming it.
        const READS_M0 = 1 << 10;
        /// Bit 0 of `op_sel` lets it read inactive lanes. Otherwise such a lane gives zero if bit 1
        /// is set, and leaves the destination alone if not.
        const PERMUTES = 1 << 11;
        /// It returns one channel of four texels.
        const GATHERS = 1 << 12;
        /// Its address has a word of texel offsets: six bits in each byte.
        const TEXEL_OFFSET = 1 << 13;
        /// Its address has a bias for the level.
        const BIAS = 1 << 14;
        /// Its address has a reference for a depth comparison.
        const COMPARES = 1 << 15;
        /// Its address has gradients.
        const GRADIENTS = 1 << 16;
        /// Its address ends with the level.
        const LEVEL = 1 << 17;
        /// It samples level zero.
        const LEVEL_ZERO = 1 << 18;
        /// Its address ends with the least level that it may use.
        const MIN_LEVEL = 1 << 19;
        /// It does float arithmetic on scalar registers, which gfx11 has only from RDNA3.5 on.
        const SCALAR_FLOAT = 1 << 20;
    }
}

/// One row of the opcode table.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Info {
    /// LLVM's name on RDNA3, without `_e32` or `_e64`.
    pub mnemonic: &'static str,
    /// The shortest encoding.
    pub format: Format,
    /// The unit that runs it.
    pub class: Class,
    /// The slots of [`Inst::dst`](super::Inst::dst) and [`Inst::carry`](super::Inst::carry).
    pub dst: [Slot; 2],
    /// The slots of [`Inst::src`](super::Inst::src).
    pub src: [Slot; 4],
    /// Its peculiarities.
    pub traits: Traits,
    /// The opcode that gives the same result with sources 0 and 1 exchanged.
    pub swapped: Option<Opcode>,
    /// The [`op_sel`](super::Inst::op_sel) bits of its operands that take half a register.
    pub halves: u8,
    /// Whether it is arithmetic that touches only the single registers that it names, SCC aside.
    pub is_narrow: bool,
    /// Whether [`Inst::plain_vector`](super::Inst::plain_vector) can make it.
    pub is_plain_vector: bool,
    pub(super) numbers: [u16; Generation::ALL.len()],
    /// By generation: the one-word encoding without its operands, if it is narrow arithmetic on
    /// whole registers and has one. Otherwise zero.
    pub(super) short_words: [u32; Generation::ALL.len()],
}

impl Info {
    /// The opcode's number within its format, if `generation` has it.
    #[inline]
    pub const fn number(&self, generation: Generation) -> Option<u16> {
        match self.raw_number(generation) {
            ABSENT => None,
            number => Some(number),
        }
    }

    #[inline]
    pub(super) const fn raw_number(&self, generation: Generation) -> u16 {
        self.numbers[generation as usize]
    }

    /// Whether it has a VOP1, VOP2 or VOPC form on `generation`.
    #[inline]
    pub const fn has_short_form(&self, generation: Generation) -> bool {
        self.format.is_short_valu() && self.raw_number(generation) < 0x100
    }

    /// Whether it has a VOP3 form.
    #[inline]
    pub const fn has_vop3_form(&self) -> bool {
        (self.format.is_short_valu() || matches!(self.format, Format::Vop3))
            && !self.has(Traits::SHORT_ONLY)
    }

    /// Whether it has all of `traits`.
    #[inline]
    pub const fn has(&self, traits: Traits) -> bool {
        self.traits.contains(traits)
    }

    /// Fills in the fields that follow from the others.
    pub(super) const fn completed(mut self, opcode: Opcode) -> Self {
        let ([dst, carry], [a, b, c, d]) = (self.dst, self.src);
        let sources = a.ty.is_half() as u8 | (b.ty.is_half() as u8) << 1;
        self.halves = sources | (c.ty.is_half() as u8) << 2 | (dst.ty.is_half() as u8) << 3;
        let implicit = Traits::SETS_EXEC
            .union(Traits::READS_VCC)
            .union(Traits::READS_M0);
        self.is_narrow = (matches!(self.class, Class::Salu) || self.class.is_valu())
            && !matches!(self.format, Format::Vinterp)
            && !matches!(opcode, Opcode::VSwapB32 | Opcode::VSwapB16)
            && dst.dwords | a.dwords | b.dwords | c.dwords <= 1
            && carry.dwords | d.dwords == 0
            && !self.traits.intersects(implicit);
        self.is_plain_vector =
            self.is_narrow && self.halves == 0 && !self.has(Traits::TIED) && self.has_vop3_form();
        let mut generation = 0;
        while generation < self.numbers.len() {
            let number = self.numbers[generation] as u32;
            self.short_words[generation] = match self.format {
                _ if self.halves != 0 || !self.is_narrow => 0,
                // Its second source would take the place of the opcode.
                Format::Sop1 | Format::Vop1 if self.src[1].dwords != 0 => 0,
                Format::Sop1 => 0xbe80_0000 | number << 8,
                Format::Sop2 => 0x8000_0000 | number << 23,
                Format::Sopc => 0xbf00_0000 | number << 16,
                Format::Vop1 => 0x7e00_0000 | number << 9,
                Format::Vop2 => number << 25,
                Format::Vopc => 0x7c00_0000 | number << 17,
                _ => 0,
            };
            generation += 1;
        }
        self
    }

    /// Whether it is an image instruction that takes a sampler.
    #[inline]
    pub const fn has_sampler(&self) -> bool {
        matches!(self.format, Format::Mimg) && self.src[2].dwords != 0
    }

    /// The number of that form.
    #[inline]
    pub(super) const fn vop3_number(&self, generation: Generation) -> u16 {
        match (self.format, self.raw_number(generation)) {
            (Format::Vop2, number @ ..0x100) => number + 0x100,
            (Format::Vop1, number @ ..0x100) => number + 0x180,
            (_, number) => number,
        }
    }

    /// Whether source `index` only repeats the destination, and so is neither encoded nor printed.
    pub const fn is_tied(&self, index: usize) -> bool {
        self.has(Traits::TIED)
            && index < 3
            && self.src[index].dwords != 0
            && self.src[index + 1].dwords == 0
    }
}

/// Defines `Opcode` and its [`Info`] from the rows of the table.
macro_rules! opcodes {
    ($(
        $name:ident $mnemonic:literal $format:ident $numbers:tt $class:ident
        ($($dst:ident)* = $($src:ident)*) $(+ $trait:ident)* $(, swap $swapped:ident)?;
    )*) => {
        /// An operation, named after LLVM's mnemonic.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        #[non_exhaustive]
        pub enum Opcode {
            $(#[doc = concat!("`", $mnemonic, "`")] $name,)*
        }

        impl Opcode {
            /// Every opcode, in the order of their indices.
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            /// The opcode's row.
            #[inline]
            pub const fn info(self) -> &'static Info {
                &ROWS[self as usize]
            }
        }

        static ROWS: [Info; Opcode::ALL.len()] = [$(Info {
            mnemonic: $mnemonic,
            format: Format::$format,
            class: Class::$class,
            dst: slots::padded(&[$(slots::$dst),*]),
            src: slots::padded(&[$(slots::$src),*]),
            traits: Traits::empty()$(.union(Traits::$trait))*,
            swapped: [$(Some(Opcode::$swapped),)? None][0],
            halves: 0,
            is_narrow: false,
            is_plain_vector: false,
            numbers: by_generation($numbers, Traits::empty()$(.union(Traits::$trait))*),
            short_words: [0; super::Generation::ALL.len()],
        }.completed(Opcode::$name),)*];
    };
}
pub(super) use opcodes;

impl Opcode {
    /// Whether `generation` has it.
    #[inline]
    pub const fn exists_on(self, generation: Generation) -> bool {
        self.info().number(generation).is_some()
    }

    /// The opcode with this mnemonic. It searches the table, so it is not for the compile path.
    pub fn from_mnemonic(mnemonic: &str) -> Option<Self> {
        let mut all = Self::ALL.iter().copied();
        all.find(|opcode| opcode.mnemonic() == mnemonic)
    }

    /// LLVM's name on RDNA3, without `_e32` or `_e64`: see [`Self::mnemonic_on`].
    pub const fn mnemonic(self) -> &'static str {
        self.info().mnemonic
    }
}

impl std::fmt::Display for Opcode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.mnemonic())
    }
}
