//! One machine instruction, with every operand explicit.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::layout::Layout;
use super::{Class, DataFormat, Format, Generation, Opcode, Operand, Scope, Sdwa, Traits, Type};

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

/// What the vector address of a buffer access holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Addressing {
    /// A byte offset, if there is a vector address at all: `offen`.
    #[default]
    Offset,
    /// The number of a record: `idxen`.
    Index,
    /// Two registers: the number of a record, and an offset within it.
    IndexAndOffset,
}

/// An instruction. Unused operands are [`Operand::NONE`], and other unused fields are zero.
///
/// | Opcodes | `dst` | `src` | `imm` |
/// |---|---|---|---|
/// | ALU | result | as printed | zero, a [`Dpp`](super::Dpp) or an [`Sdwa`] |
/// | `v_cmp`, `v_cmpx` | mask; `exec_lo` | a, b | |
/// | `v_cndmask` | result | if clear, if set, mask | |
/// | `v_add_co_ci` | sum, and `carry` | a, b, carry in | |
/// | `v_fmac`; `v_fmaak`; `v_fmamk` | a × b + c | a, b, `dst`; a, b, literal; a, literal, c | |
/// | `v_readlane`, `v_writelane` | result | value, lane | |
/// | SOPK | result | the register that it reads; `null` for `s_waitcnt_vscnt` | constant |
/// | SOPP | | | constant; a branch's distance in words from its end |
/// | SMEM | data | base or descriptor, offset or `null` | bytes |
/// | MUBUF, MTBUF | loaded data | vector address or none, descriptor, scalar offset, stored data | bytes |
/// | global, scratch | loaded data | vector address or none, scalar base or none, none, stored data | bytes |
/// | DS | loaded data | address, data, second data | bytes, or [two offsets](Traits::TWO_OFFSETS) |
/// | MIMG | loaded data | first address, descriptor, sampler or none, stored data | [`ImageControl`](super::ImageControl) |
/// | `lds_param_load` | a quad's parameters | | [`ParameterLoad`](super::ParameterLoad) |
/// | `v_interp` | result | parameters, i or j, the parameters or the sum so far | `wait_exp` |
/// | `v_interp_attr` | result | i; j and `dst`; or 0, 1 or 2 for P10, P20 or P0 | [`ParameterLoad`](super::ParameterLoad) |
/// | `exp` | | four channels, each of which may be none | [`Export`](super::Export) |
///
/// A vector atomic returns the old value if it has a `dst`, which for a buffer or an image is the
/// first register of its data. A compare-and-swap takes the new value, then the expected one.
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
    /// The value of each source that is [`Operand::LITERAL`]; for an `f64`, its high word.
    pub literal: u32,
    /// The immediate or offset.
    pub imm: i32,
    /// Bit `i` negates source `i`, after `abs`.
    pub neg: u8,
    /// Bit `i` takes the absolute value of source `i`. On pairs it is `neg_hi`, and `neg` is `neg_lo`.
    pub abs: u8,
    /// Bit `i` picks the high half of 16-bit source `i`, and bit 3 that of the destination.
    pub op_sel: u8,
    /// On pairs, as `op_sel` for the high result. On [mixed](Type::Mixed) sources, which are `f16`s.
    pub op_sel_hi: u8,
    /// A factor for the result.
    pub omod: OutputScale,
    /// Clamps a float result to 0..=1, or saturates an integer one.
    pub clamp: bool,
    /// Whether vector arithmetic uses the two-word VOP3 encoding.
    pub vop3: bool,
    /// A load misses L0, and on RDNA3 L1 too. It is implied for an atomic with a destination.
    pub glc: bool,
    /// The streaming hint for L2; on RDNA4, the non-temporal one.
    pub slc: bool,
    /// The hint for the last-level cache. On RDNA2, a load misses L1.
    pub dlc: bool,
    /// What RDNA4 has in place of `glc` and `dlc`.
    pub scope: Scope,
    /// What the vector address of a buffer access holds.
    pub addressing: Addressing,
    /// What a typed load reads.
    pub data_format: DataFormat,
    /// The registers of an image's addresses after the first: see [`Self::with_addresses`].
    pub scattered: Option<[u8; 4]>,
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

    /// Each of them.
    #[inline]
    pub fn each(self) -> impl Iterator<Item = Operand> {
        (0..self.count).map(move |index| self.first.plus(index.into()))
    }
}

impl Inst {
    /// An instruction without modifiers, in the VOP3 form if it has one: see [`Self::shorten`].
    ///
    /// Operands that have one sensible value may be left out: a tied source, the destination of
    /// `v_cmpx`, the scalar offset of a load or store, and the register of `s_waitcnt_vscnt`.
    /// A carry goes to `null` until [`Self::carry`] is set.
    #[inline(always)]
    pub fn new(opcode: Opcode, dst: Operand, sources: &[Operand]) -> Self {
        let info = opcode.info();
        let mut inst = Self::bare(opcode);
        inst.dst = dst;
        inst.src = std::array::from_fn(|i| sources.get(i).copied().unwrap_or(Operand::NONE));
        inst.vop3 = info.has_vop3_form();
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
            Format::Mubuf | Format::Mtbuf if info.class != Class::Invalidate => default_to_null(2),
            Format::Vop3p if info.src[0].ty != Type::Mixed => {
                inst.op_sel_hi = 3 | info.src[2].dwords << 2
            }
            Format::Sopk if info.class == Class::Wait => default_to_null(0),
            Format::Vopc if info.has(Traits::SETS_EXEC) => inst.dst = Operand::EXEC_LO,
            _ => inst.tie(),
        }
        inst
    }

    /// What [`Self::new`] gives, sooner, for a [plain](super::Info::is_plain_vector) opcode.
    #[inline]
    pub fn plain_vector(
        opcode: Opcode,
        dst: Operand,
        [a, b, c]: [Operand; 3],
        literal: u32,
    ) -> Self {
        Self {
            dst,
            src: [a, b, c, Operand::NONE],
            literal,
            vop3: true,
            ..Self::bare(opcode)
        }
    }

    /// An instruction that has only an immediate: a branch, a wait, `s_barrier`, `s_endpgm`.
    #[inline]
    pub fn control(opcode: Opcode, imm: i32) -> Self {
        let (info, mut inst) = (opcode.info(), Self::bare(opcode));
        if (info.format, info.class) == (Format::Sopk, Class::Wait) {
            inst.src[0] = Operand::NULL;
        }
        inst.with_imm(imm)
    }

    /// The same instruction with this immediate. With a DPP or SDWA control, it leaves the VOP3 form.
    #[inline]
    #[must_use]
    pub fn with_imm(self, imm: i32) -> Self {
        let vop3 = self.vop3 && imm == 0;
        Self { imm, vop3, ..self }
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
            op_sel_hi: 0,
            omod: OutputScale::One,
            clamp: false,
            vop3: false,
            glc: false,
            slc: false,
            dlc: false,
            scope: Scope::ComputeUnit,
            addressing: Addressing::Offset,
            data_format: DataFormat(0),
            scattered: None,
        }
    }

    /// Makes a tied source name the destination.
    #[inline(always)]
    pub(super) fn tie(&mut self) {
        let info = self.opcode.info();
        if info.has(Traits::TIED) {
            let tied = |index: usize| {
                if info.is_tied(index) {
                    self.dst
                } else {
                    self.src[index]
                }
            };
            self.src = [tied(0), tied(1), tied(2), self.src[3]];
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
        let is_literal = |index: usize| self.src[index] == Operand::LITERAL;
        is_literal(0) | is_literal(1) | is_literal(2) | is_literal(3)
    }

    /// Whether source 0 comes from other lanes, as the immediate says.
    #[inline]
    pub fn has_dpp(&self) -> bool {
        self.imm != 0 && self.opcode.info().format.is_short_valu() && !self.has_sdwa()
    }

    /// Whether it works on parts of its registers, as the immediate says.
    #[inline]
    pub fn has_sdwa(&self) -> bool {
        self.imm & Sdwa::MARK != 0 && self.opcode.info().format.is_short_valu()
    }

    /// The size of its encoding, in 32-bit words.
    pub fn words(&self, generation: Generation) -> usize {
        use Format::*;
        if let Some(layout) = Layout::of(generation, self.opcode.info()) {
            return layout.words.max(2 + usize::from(self.scattered.is_some()));
        }
        let long = match self.format() {
            Sop1 | Sop2 | Sopc | Sopk | Sopp | Ldsdir | Vintrp => false,
            Vop1 | Vop2 | Vopc => self.imm != 0,
            _ => true,
        };
        1 + usize::from(long) + usize::from(self.has_literal())
    }

    /// The source that is in the second field of a one-word encoding.
    #[inline]
    pub(super) fn second_source(&self) -> usize {
        1 + usize::from(self.opcode.info().src[1].accepts == super::Accepts::Literal)
    }

    /// That source.
    #[inline]
    pub(super) fn second(&self) -> Operand {
        std::hint::select_unpredictable(self.second_source() == 1, self.src[1], self.src[2])
    }

    /// The sources of a DS instruction, as it lists them. RDNA2 has the expected value first.
    #[inline]
    pub(super) fn lds_operands(&self, generation: Generation) -> [Operand; 3] {
        let ([address, data, more, _], info) = (self.src, self.opcode.info());
        let compares = info.src[2].dwords != 0 && !info.has(Traits::TWO_OFFSETS);
        match generation {
            Generation::Rdna2 if compares => [address, more, data],
            _ => [address, data, more],
        }
    }

    /// The registers that the destination covers, if it is a register.
    #[inline]
    pub fn destination(&self) -> Registers {
        let info = self.opcode.info();
        let count = match info.format {
            Format::Mimg => {
                self.image_data_words() >> u8::from(self.opcode == Opcode::ImageAtomicCmpswap)
            }
            _ => info.dst[0].dwords,
        };
        Registers {
            first: self.dst,
            count,
        }
    }

    /// The registers that each source covers, if it is a register.
    #[inline]
    fn sources(&self) -> [Registers; 4] {
        let info = self.opcode.info();
        let mut counts = [0, 1, 2, 3].map(|index| info.src[index].dwords);
        if info.format == Format::Mimg {
            if self.scattered.is_none() {
                counts[0] = self.address_words();
            }
            if counts[3] != 0 {
                counts[3] = self.image_data_words();
            }
        }
        // Without a scalar base, a global access has its whole address in vector registers.
        let is_far = (info.format == Format::Global) & (self.src[1] == Operand::NONE);
        if is_far | (self.addressing == Addressing::IndexAndOffset) {
            counts[0] = 2;
        }
        [0, 1, 2, 3].map(|index| Registers {
            first: self.src[index],
            count: counts[index],
        })
    }

    /// The registers that source `index` covers, if it is a register.
    #[inline]
    pub fn source(&self, index: usize) -> Registers {
        self.sources()[index]
    }

    /// Gives `visit` all that it [reads](Self::reads), and also the sources that are no registers.
    #[inline(always)]
    pub fn visit_reads(&self, mut visit: impl FnMut(Registers)) {
        let info = self.opcode.info();
        self.sources().into_iter().for_each(&mut visit);
        let unnamed = match self.opcode {
            _ if info.has(Traits::READS_VCC) => Operand::VCC_LO,
            _ if info.has(Traits::READS_M0) => Operand::M0,
            Opcode::VSwapB32 | Opcode::VSwapB16 => self.dst,
            _ if self.scattered.is_some() => return self.addresses().skip(1).for_each(visit),
            _ => return,
        };
        visit(single(unnamed));
    }

    /// The registers that it reads, apart from SCC and an `exec_lo` that it does not name.
    pub fn reads(&self) -> impl Iterator<Item = Registers> + use<> {
        let mut all = ArrayVec::<Registers, 8>::new();
        self.visit_reads(|registers| {
            all.extend(Some(registers).filter(|all| all.first.is_register()))
        });
        all.into_iter()
    }

    /// All that it [writes](Self::writes). Either may be no register.
    #[inline]
    pub fn destinations(&self) -> [Registers; 2] {
        let info = self.opcode.info();
        let second = match self.opcode {
            Opcode::VSwapB32 | Opcode::VSwapB16 => self.src[0],
            _ if info.class == Class::Salu && info.has(Traits::SETS_EXEC) => Operand::EXEC_LO,
            _ => self.carry,
        };
        [self.destination(), single(second)]
    }

    /// The registers that it writes, apart from SCC.
    #[inline]
    pub fn writes(&self) -> impl Iterator<Item = Registers> + use<> {
        let all = self.destinations();
        all.into_iter().filter(|range| range.first.is_register())
    }
}

#[inline]
fn single(first: Operand) -> Registers {
    Registers { first, count: 1 }
}

const _: () = assert!(size_of::<Inst>() == 40);
