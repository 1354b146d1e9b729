//! Sub-dword addressing: on RDNA2, a VOP1, VOP2 or VOPC instruction works on parts of its registers.

use std::fmt::{self, Formatter};

use super::{Format, Info};

/// The code that stands for source 0 when an SDWA word follows.
pub(super) const SDWA_SOURCE: u32 = 249;

/// A byte, a half or the whole of a register, by the hardware's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part(u8);

impl Part {
    /// All 32 bits.
    pub const WHOLE: Self = Self(6);

    /// One of the four bytes.
    pub const fn byte(index: u8) -> Self {
        Self(index & 3)
    }

    /// One of the two halves.
    pub const fn half(index: u8) -> Self {
        Self(4 + (index & 1))
    }

    /// Its lowest bit and its width.
    pub const fn bits(self) -> (u32, u32) {
        match self.0 as u32 {
            byte @ 0..4 => (8 * byte, 8),
            half @ 4..6 => (16 * (half - 4), 16),
            _ => (0, 32),
        }
    }

    const fn name(self) -> &'static str {
        [
            "BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD",
        ][self.0 as usize]
    }
}

/// What becomes of the bits of a destination that are outside its [`Part`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unused {
    /// They are zero.
    Zero,
    /// Those above repeat the sign, and those below are zero.
    Sign,
    /// They keep their value.
    Kept,
}

/// The immediate of an instruction with an SDWA word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sdwa {
    /// Where the result goes. A comparison has [`Part::WHOLE`] and [`Unused::Zero`].
    pub result: (Part, Unused),
    /// What each source reads, and whether its sign is extended. An absent one is whole.
    pub sources: [(Part, bool); 2],
}

impl Sdwa {
    /// The bits of the SDWA word that the immediate holds, in the same places.
    pub(super) const WORD_BITS: u32 = 0x0f0f_1f00;
    /// Set in the immediate, to tell it from a [`Dpp`](super::Dpp).
    pub(super) const MARK: i32 = 2;

    /// The immediate, which is never zero.
    pub const fn pack(self) -> i32 {
        let [(a, extends_a), (b, extends_b)] = self.sources;
        let result = self.result.0.0 | (self.result.1 as u8) << 3;
        let (a, b) = (a.0 | (extends_a as u8) << 3, b.0 | (extends_b as u8) << 3);
        i32::from_le_bytes([Self::MARK as u8, result, a, b])
    }

    /// The selections in an immediate, if it is a valid one.
    pub fn unpack(imm: i32) -> Option<Self> {
        let [_, result, a, b] = imm.to_le_bytes();
        let part = |byte: u8| Some(Part(byte & 7)).filter(|part| part.0 < 7);
        let unused = [Unused::Zero, Unused::Sign, Unused::Kept].get(usize::from(result >> 3));
        let sdwa = Self {
            result: (part(result)?, *unused?),
            sources: [(part(a)?, a & 8 != 0), (part(b)?, b & 8 != 0)],
        };
        (sdwa.pack() == imm).then_some(sdwa)
    }

    /// Whether an opcode can have these selections.
    pub(super) fn suits(self, info: &Info) -> bool {
        let suits = |index: usize| match (self.sources[index], info.src[index]) {
            (source, slot) if slot.dwords == 0 => source == (Part::WHOLE, false),
            ((_, extends), slot) => !(extends && slot.is_float()),
        };
        let has_result = info.format != Format::Vopc || self.result == (Part::WHOLE, Unused::Zero);
        has_result && suits(0) && suits(1)
    }

    pub(super) fn write(self, info: &Info, f: &mut Formatter<'_>) -> fmt::Result {
        if info.format != Format::Vopc {
            let unused = ["PAD", "SEXT", "PRESERVE"][self.result.1 as usize];
            let part = self.result.0.name();
            write!(f, " dst_sel:{part} dst_unused:UNUSED_{unused}")?;
        }
        let mut present = (0..2).filter(|&index| info.src[index].dwords != 0);
        present.try_for_each(|index| write!(f, " src{index}_sel:{}", self.sources[index].0.name()))
    }
}
