//! One machine instruction, with every operand explicit.

use std::ops::Range;

use super::{Class, Format, Opcode, Operand, Traits};

/// The `omod` field: a factor for a float result. The hardware ignores it while denormals are kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum OutputScale {
    #[default]
    One,
    Two,
    Four,
    Half,
}

/// An instruction. Unused operands are [`Operand::NONE`], and other unused fields are zero.
///
/// | Opcodes | `dst` | `src` | `imm` |
/// |---|---|---|---|
/// | ALU | result | as printed | |
/// | `v_cmp`, `v_cmpx` | mask; `exec_lo` | a, b | |
/// | `v_cndmask` | result | if clear, if set, mask | |
/// | `v_add_co_ci` | sum, and `carry` | a, b, carry in | |
/// | `v_fmac`; `v_fmaak`; `v_fmamk` | a × b + c | a, b, `dst`; a, b, literal; a, literal, c | |
/// | `v_readlane`, `v_writelane` | result | value, lane | |
/// | SOPK | result | the register that it reads; `null` for `s_waitcnt_vscnt` | constant |
/// | SOPP | | | constant; a branch's distance in words from its end |
/// | SMEM | data | base or descriptor, offset or `null` | bytes |
/// | MUBUF | loaded data | vector offset or none, descriptor, scalar offset, stored data | bytes |
/// | global, scratch | loaded data | vector address or none, scalar base or none, none, stored data | bytes |
/// | DS | loaded data | address, data, second data | bytes, or [two offsets](Traits::TWO_OFFSETS) |
///
/// A buffer or global atomic returns the old value if it has a `dst`, which for a buffer atomic is
/// the first register of its data. A compare-and-swap takes the new value, then the expected one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inst {
    /// The operation.
    pub opcode: Opcode,
    /// The destination.
    pub dst: Operand,
    /// The second destination: a lane mask of carries.
    pub carry: Operand,
    /// The sources.
    pub src: [Operand; 4],
    /// The value of each source that is [`Operand::LITERAL`].
    pub literal: u32,
    /// The immediate or offset.
    pub imm: i32,
    /// Bit `i` negates source `i`, after `abs`.
    pub neg: u8,
    /// Bit `i` takes the absolute value of source `i`.
    pub abs: u8,
    /// Bit `i` picks the high half of 16-bit source `i`, and bit 3 that of the destination.
    pub op_sel: u8,
    /// A factor for the result.
    pub omod: OutputScale,
    /// Clamps a float result to 0..=1, or saturates an integer one.
    pub clamp: bool,
    /// Whether vector arithmetic uses the two-word VOP3 encoding.
    pub vop3: bool,
    /// A load misses L0 and L1. It is implied for an atomic with a destination.
    pub glc: bool,
    /// The streaming hint for L2.
    pub slc: bool,
    /// The hint for the last-level cache.
    pub dlc: bool,
}

/// Consecutive registers of one file.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Registers {
    /// The first.
    pub first: Operand,
    /// How many.
    pub count: u8,
}

impl Registers {
    /// Their [codes](Operand::code), which index one table for both files.
    #[inline]
    pub fn codes(self) -> Range<usize> {
        let first = usize::from(self.first.code());
        first..first + usize::from(self.count)
    }
}

impl Inst {
    /// An instruction without modifiers, in the VOP3 form if it has one: see [`Self::shorten`].
    ///
    /// Operands that have one sensible value may be left out: a tied source, the destination of
    /// `v_cmpx`, the scalar offset of a load or store, and the register of `s_waitcnt_vscnt`.
    /// A carry goes to `null` until [`Self::carry`] is set.
    #[inline]
    pub fn new(opcode: Opcode, dst: Operand, sources: &[Operand]) -> Self {
        let info = opcode.info();
        let mut inst = Self::bare(opcode);
        inst.dst = dst;
        inst.src = std::array::from_fn(|i| sources.get(i).copied().unwrap_or(Operand::NONE));
        inst.vop3 = info.class.is_valu() && !info.has(Traits::SHORT_ONLY);
        if info.dst[1].dwords != 0 {
            inst.carry = Operand::NULL;
        }
        let mut default_to_null = |index: usize| {
            if inst.src[index] == Operand::NONE {
                inst.src[index] = Operand::NULL;
            }
        };
        match info.format {
            Format::Smem => default_to_null(1),
            Format::Mubuf if info.class != Class::Invalidate => default_to_null(2),
            Format::Sopk if info.class == Class::Wait => default_to_null(0),
            Format::Vopc if info.has(Traits::SETS_EXEC) => inst.dst = Operand::EXEC_LO,
            _ => inst.tie(),
        }
        inst
    }

    /// An instruction that has only an immediate: a branch, a wait, `s_barrier`, `s_endpgm`.
    #[inline]
    pub fn control(opcode: Opcode, imm: i32) -> Self {
        Self::new(opcode, Operand::NONE, &[]).with_imm(imm)
    }

    /// The same instruction with this immediate.
    #[inline]
    #[must_use]
    pub fn with_imm(self, imm: i32) -> Self {
        Self { imm, ..self }
    }

    /// The same instruction with this literal.
    #[inline]
    #[must_use]
    pub fn with_literal(self, literal: u32) -> Self {
        Self { literal, ..self }
    }

    /// `opcode` with no operands at all.
    #[inline]
    pub(super) const fn bare(opcode: Opcode) -> Self {
        Self {
            opcode,
            dst: Operand::NONE,
            carry: Operand::NONE,
            src: [Operand::NONE; 4],
            literal: 0,
            imm: 0,
            neg: 0,
            abs: 0,
            op_sel: 0,
            omod: OutputScale::One,
            clamp: false,
            vop3: false,
            glc: false,
            slc: false,
            dlc: false,
        }
    }

    /// Makes a tied source name the destination.
    #[inline]
    pub(super) fn tie(&mut self) {
        let info = self.opcode.info();
        if info.has(Traits::TIED)
            && let Some(tied) = (0..3).find(|&index| info.is_tied(index))
        {
            self.src[tied] = self.dst;
        }
    }

    /// The encoding that it uses.
    #[inline]
    pub fn format(&self) -> Format {
        match self.opcode.info().format {
            format if self.vop3 && format.is_short_valu() => Format::Vop3,
            format => format,
        }
    }

    /// Whether a literal follows the instruction.
    #[inline]
    pub fn has_literal(&self) -> bool {
        self.src.contains(&Operand::LITERAL)
    }

    /// The size of its encoding, in 32-bit words.
    #[inline]
    pub fn words(&self) -> usize {
        use Format::*;
        let long = matches!(self.format(), Smem | Vop3 | Ds | Mubuf | Global | Scratch);
        1 + usize::from(long) + usize::from(self.has_literal())
    }

    /// The registers that source `index` covers, if it is a register.
    #[inline]
    pub fn source(&self, index: usize) -> Registers {
        let info = self.opcode.info();
        // Without a scalar base, a global access has its whole address in vector registers.
        let whole_address =
            index == 0 && info.format == Format::Global && self.src[1] == Operand::NONE;
        Registers {
            first: self.src[index],
            count: info.src[index].dwords + u8::from(whole_address),
        }
    }

    /// The registers that it reads, apart from SCC and an `exec_lo` that it does not name.
    #[inline]
    pub fn reads(&self) -> impl Iterator<Item = Registers> + use<> {
        let mut all = [0, 1, 2, 3].map(|index| self.source(index));
        if self.opcode == Opcode::VSwapB32 {
            all[1] = single(self.dst);
        } else if self.opcode.info().has(Traits::READS_VCC) {
            all[0] = single(Operand::VCC_LO);
        }
        all.into_iter().filter(|range| range.first.is_register())
    }

    /// The registers that it writes, apart from SCC.
    #[inline]
    pub fn writes(&self) -> impl Iterator<Item = Registers> + use<> {
        let info = self.opcode.info();
        let second = match self.opcode {
            Opcode::VSwapB32 => self.src[0],
            _ if info.class == Class::Salu && info.has(Traits::SETS_EXEC) => Operand::EXEC_LO,
            _ => self.carry,
        };
        let first = Registers {
            first: self.dst,
            count: info.dst[0].dwords,
        };
        let all = [first, single(second)];
        all.into_iter().filter(|range| range.first.is_register())
    }
}

fn single(first: Operand) -> Registers {
    Registers { first, count: 1 }
}

const _: () = assert!(size_of::<Inst>() == 32);
