//! Instructions to words.

use std::hint::select_unpredictable;

use super::dpp::DPP_SOURCE;
use super::layout::Layout;
use super::sdwa::SDWA_SOURCE;
use super::{Dpp, Export, Format, Generation, Inst, Opcode, Operand, Sdwa, Type};

/// Appends the [`Inst::words`] words of `inst`, which must pass [`Inst::validate`].
#[inline(always)]
pub fn encode(generation: Generation, inst: &Inst, code: &mut Vec<u32>) {
    debug_assert_eq!(
        inst.validate(generation),
        Ok(()),
        "in `{}`",
        inst.text(generation)
    );
    let (first, second) = if inst.vop3 {
        vop3(generation, inst)
    } else if let Some(word) = plain_word(generation, inst) {
        (word, None)
    } else {
        return append_fields(generation, inst, code);
    };
    append(code, first, second, inst);
}

/// The fast path, for arithmetic in one word. Its formats all have the destination, the second
/// source and the first in that order, and the vector ones a bit more for the first.
#[inline(always)]
fn plain_word(generation: Generation, inst: &Inst) -> Option<u32> {
    let (info, codes) = (inst.opcode.info(), Codes::of(generation));
    let word = info.short_words[generation as usize];
    if word == 0 || inst.imm != 0 {
        return None;
    }
    let dst = codes.byte(inst.dst) * u32::from(info.format != Format::Vopc);
    let upper = (dst << 8 | codes.byte(inst.second())) << (8 + u32::from(info.class.is_valu()));
    Some(word | upper | codes.source(inst.src[0]))
}

/// The word of [`Inst::control`], for an opcode in the SOPP format.
#[inline]
pub fn encode_control(generation: Generation, opcode: Opcode, imm: i32) -> u32 {
    debug_assert_eq!(opcode.info().format, Format::Sopp);
    0xbf80_0000 | u32::from(opcode.info().raw_number(generation)) << 16 | imm as u32 & 0xffff
}

/// Appends the first `count` of `words`, without a branch on that.
#[inline(always)]
pub(super) fn append_some(code: &mut Vec<u32>, words: [u32; 3], count: usize) {
    let end = code.len() + count;
    code.extend(words);
    code.truncate(end);
}

#[inline(always)]
fn append(code: &mut Vec<u32>, first: u32, second: Option<u32>, inst: &Inst) {
    let count = 1 + usize::from(second.is_some()) + usize::from(inst.has_literal());
    append_some(
        code,
        [first, second.unwrap_or(inst.literal), inst.literal],
        count,
    );
}

/// Translates between operands and their codes in one generation.
#[derive(Clone, Copy)]
pub(super) struct Codes {
    /// One if `m0` and `null` have each other's code.
    exchange: u32,
}

impl Codes {
    #[inline]
    pub fn of(generation: Generation) -> Self {
        let exchange = u32::from(generation == Generation::Rdna2);
        Self { exchange }
    }

    #[inline]
    fn translate(self, code: u32) -> u32 {
        match code | 1 == Operand::M0.code().into() {
            true => self.exchanged(code),
            false => code,
        }
    }

    #[cold]
    fn exchanged(self, code: u32) -> u32 {
        code ^ self.exchange
    }

    /// An operand's nine-bit source code; zero if it is absent.
    #[inline]
    pub fn source(self, operand: Operand) -> u32 {
        self.translate(operand.code().into()) & 0x1ff
    }

    /// An operand in a field that holds only vector registers, or only scalar operands.
    #[inline]
    pub fn byte(self, operand: Operand) -> u32 {
        self.source(operand) & 0xff
    }

    pub fn operand(self, code: u32) -> Operand {
        Operand::from_code(self.translate(code) as u16)
    }
}

/// A vector register's number; zero if it is absent.
#[inline]
pub(super) fn number(register: Operand) -> u32 {
    register.index() as u32
}

/// The same as [`encode`], for any format, and for an instruction that need not be legal.
#[inline(never)]
pub(super) fn append_fields(generation: Generation, inst: &Inst, code: &mut Vec<u32>) {
    if let Some(layout) = Layout::of(generation, inst.opcode.info()) {
        return (layout.append)(generation, inst, code);
    }
    let (first, second) = fields(generation, inst);
    append(code, first, second, inst);
}

/// The words of `inst` that come before its literal.
#[inline]
fn fields(generation: Generation, inst: &Inst) -> (u32, Option<u32>) {
    let codes = Codes::of(generation);
    let op = u32::from(inst.opcode.info().raw_number(generation));
    let [dst, a, b] = [inst.dst, inst.src[0], inst.second()];
    let dst = codes.byte(dst);
    let a = codes.byte(a);
    let b = codes.byte(b);
    let imm = inst.imm as u32;
    let word = match inst.format() {
        Format::Sop1 => 0xbe80_0000 | dst << 16 | op << 8 | a,
        Format::Sop2 => 0x8000_0000 | op << 23 | dst << 16 | b << 8 | a,
        Format::Sopc => 0xbf00_0000 | op << 16 | b << 8 | a,
        // One field holds the register, whether it is read, written or both.
        Format::Sopk => 0xb000_0000 | op << 23 | (dst | a) << 16 | imm & 0xffff,
        Format::Sopp => encode_control(generation, inst.opcode, inst.imm),
        Format::Vop1 | Format::Vop2 | Format::Vopc => return short_valu(generation, inst),
        Format::Vop3p | Format::Vinterp => return packed_or_interpolation(generation, inst),
        Format::Vop3 => return vop3(generation, inst),
        Format::Ds => {
            let [address, data, more] = inst.lds_operands(generation).map(number);
            let second = dst << 24 | more << 16 | data << 8 | address;
            return (0xd800_0000 | op << 18 | imm & 0xffff, Some(second));
        }
        // The vertex of a move is an inline integer, whose low bits are its value.
        Format::Vintrp if inst.opcode == Opcode::VInterpAttrMovF32 => {
            0xc800_0000 | dst << 18 | op << 16 | (imm & 0xff) << 8 | a & 3
        }
        Format::Vintrp => 0xc800_0000 | dst << 18 | op << 16 | (imm & 0xff) << 8 | a,
        Format::Ldsdir => {
            let ignores_sources = u32::from(generation == Generation::Rdna4) & !(imm >> 12);
            0xce00_0000 | ignores_sources << 23 | op << 20 | (imm & 0xfff) << 8 | dst
        }
        format => {
            debug_assert_eq!(format, Format::Exp);
            return export(inst);
        }
    };
    (word, None)
}

fn export(inst: &Inst) -> (u32, Option<u32>) {
    let is_on = |index: usize| u32::from(inst.src[index] != Operand::NONE);
    let enabled = match inst.imm & Export::COMPRESSED {
        0 => is_on(0) | is_on(1) << 1 | is_on(2) << 2 | is_on(3) << 3,
        _ => 3 * (is_on(0) | is_on(1) << 2),
    };
    let registers = u32::from_le_bytes(inst.src.map(|source| source.index() as u8));
    let first = 0xf800_0000 | (inst.imm as u32 & 0x1ff) << 4 | enabled;
    (first, Some(registers))
}

/// VOP1, VOP2 and VOPC. The top bit of a 16-bit operand's register number picks the half.
#[inline(always)]
fn short_valu(generation: Generation, inst: &Inst) -> (u32, Option<u32>) {
    let (info, codes) = (inst.opcode.info(), Codes::of(generation));
    let op = u32::from(info.raw_number(generation));
    let high = |bit: usize| u32::from(inst.op_sel >> bit & 1) << 7;
    let a = codes.source(inst.src[0]) | high(0);
    let b = number(inst.second()) | high(inst.second_source());
    let dst = (codes.byte(inst.dst) | high(3)) << 17;
    let (vop1, vop2) = (0x7e00_0000 | dst | op << 9, op << 25 | dst | b << 9);
    let word = select_unpredictable(
        info.format == Format::Vop1,
        vop1,
        0x7c00_0000 | op << 17 | b << 9,
    );
    let word = select_unpredictable(info.format == Format::Vop2, vop2, word);
    match inst.imm {
        0 => (word | a, None),
        _ => with_control(codes, inst, word, a),
    }
}

/// `word` lacks `a`, its first source, which goes into the DPP or SDWA word.
#[cold]
fn with_control(codes: Codes, inst: &Inst, word: u32, a: u32) -> (u32, Option<u32>) {
    if inst.has_sdwa() {
        return with_sdwa(codes, inst, word);
    }
    let control = inst.imm as u32 & Dpp::WORD_BITS | modifiers(inst, 1) << 22;
    (
        word | DPP_SOURCE,
        Some(control | modifiers(inst, 0) << 20 | a & 0xff),
    )
}

/// `neg`, and above it `abs`.
fn modifiers(inst: &Inst, index: usize) -> u32 {
    u32::from(inst.neg >> index & 1 | (inst.abs >> index & 1) << 1)
}

#[cold]
fn with_sdwa(codes: Codes, inst: &Inst, word: u32) -> (u32, Option<u32>) {
    let (format, selections) = (inst.opcode.info().format, inst.imm as u32 & Sdwa::WORD_BITS);
    let source = |index: usize| {
        let flags = modifiers(inst, index) << 4 | u32::from(!inst.src[index].is_vgpr()) << 7;
        (selections >> (16 + 8 * index) & 0xf | flags) * u32::from(inst.src[index] != Operand::NONE)
    };
    let result = match inst.dst {
        _ if format != Format::Vopc => {
            selections >> 8 & 0x1f | u32::from(inst.clamp) << 5 | (inst.omod as u32) << 6
        }
        Operand::VCC_LO => 0,
        _ if inst.opcode.info().has(super::Traits::SETS_EXEC) => 0,
        mask => 0x80 | codes.byte(mask),
    };
    let first = match format {
        Format::Vop1 => word,
        _ => word & !(0xff << 9) | codes.byte(inst.src[1]) << 9,
    };
    let second = source(1) << 24 | source(0) << 16 | result << 8 | codes.byte(inst.src[0]);
    (first | SDWA_SOURCE, Some(second))
}

/// VOP3P and VINTERP, which have their sources where VOP3 has them.
fn packed_or_interpolation(generation: Generation, inst: &Inst) -> (u32, Option<u32>) {
    let info = inst.opcode.info();
    let [a, b, c, _] = inst.src.map(|source| Codes::of(generation).source(source));
    let op = u32::from(info.raw_number(generation));
    let first = op << 16 | u32::from(inst.clamp) << 15 | number(inst.dst);
    let second = u32::from(inst.neg) << 29 | c << 18 | b << 9 | a;
    if info.format == Format::Vinterp {
        return (
            0xcd00_0000 | (inst.imm as u32 & 7) << 8 | first,
            Some(second),
        );
    }
    // LLVM sets the bit of an absent third source.
    let absent = u8::from(info.src[0].ty != Type::Mixed && info.src[2].dwords == 0) << 2;
    let high = u32::from(inst.op_sel_hi | absent);
    let selectors = high >> 2 << 6 | u32::from(inst.op_sel) << 3 | u32::from(inst.abs);
    (
        0xcc00_0000 | selectors << 8 | first,
        Some((high & 3) << 27 | second),
    )
}

#[inline(always)]
fn vop3(generation: Generation, inst: &Inst) -> (u32, Option<u32>) {
    let (info, codes) = (inst.opcode.info(), Codes::of(generation));
    let op = u32::from(info.vop3_number(generation));
    // The carry takes the place of `abs` and `op_sel`, so the opcodes with one have neither.
    let selectors = codes.byte(inst.carry) | u32::from(inst.op_sel) << 3 | u32::from(inst.abs);
    let first = 0xd400_0000 | op << 16 | u32::from(inst.clamp) << 15 | selectors << 8;
    let third = if info.is_tied(2) {
        0
    } else {
        codes.source(inst.src[2])
    };
    let sources = third << 18 | codes.source(inst.src[1]) << 9 | codes.source(inst.src[0]);
    let second = u32::from(inst.neg) << 29 | (inst.omod as u32) << 27 | sources;
    (first | codes.byte(inst.dst), Some(second))
}
