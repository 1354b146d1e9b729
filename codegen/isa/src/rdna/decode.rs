//! Words to instructions.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::dpp::DPP_SOURCE;
use super::encode::{Codes, append_fields};
use super::layout::{Field, Layout};
use super::sdwa::SDWA_SOURCE;
use super::{
    Accepts, Dpp, Export, Features, Format, Generation, Illegal, Inst, Opcode, Operand,
    OutputScale, Part, Sdwa, Traits, Unused, dual, memory,
};

/// What [`decode`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decoded {
    /// The instruction set that it is of.
    pub generation: Generation,
    /// The instruction, or the first half of a VOPD pair.
    pub inst: Inst,
    /// The second half of a VOPD pair. Both halves read before either writes.
    pub dual: Option<Inst>,
    /// The size of the encoding, in 32-bit words.
    pub words: usize,
}

impl Decoded {
    /// The instruction, or both halves of the pair.
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        std::iter::once(&self.inst).chain(&self.dual)
    }

    /// Checks what the assembler would check.
    pub fn validate(&self) -> Result<(), Illegal> {
        match &self.dual {
            Some(second) => dual::validate(self.generation, &self.inst, second),
            None => self.inst.validate(self.generation),
        }
    }
}

/// Why [`decode`] failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum DecodeError {
    #[error("the code ends inside an instruction")]
    Truncated,
    #[error("{0:#010x} starts no instruction that Hotshade knows")]
    Unknown(u32),
    #[error("this `{0}` sets a field that Hotshade does not know")]
    UnknownField(Opcode),
}

/// By generation, format and number.
static OPCODES: LazyLock<HashMap<(Generation, u8, u16), Opcode>> = LazyLock::new(|| {
    let mut opcodes = HashMap::new();
    for generation in Generation::ALL {
        for &opcode in Opcode::ALL
            .iter()
            .filter(|opcode| opcode.exists_on(generation))
        {
            let info = opcode.info();
            opcodes.insert(
                (generation, info.format as u8, info.raw_number(generation)),
                opcode,
            );
            if info.has_vop3_form() {
                let number = info.vop3_number(generation);
                opcodes.insert((generation, Format::Vop3 as u8, number), opcode);
            }
        }
    }
    opcodes
});

const SCALES: [OutputScale; 4] = {
    use OutputScale::*;
    [One, Two, Four, Half]
};

/// Decodes the instruction at the start of `code`. It need not be legal: see [`Decoded::validate`].
/// Encoding the result gives the same words.
pub fn decode(generation: Generation, code: &[u32]) -> Result<Decoded, DecodeError> {
    decode_without(generation, code, |_| [0; 3])
}

/// The same, but like the hardware it takes anything in the fields of some absent operands.
pub fn decode_leniently(generation: Generation, code: &[u32]) -> Result<Decoded, DecodeError> {
    decode_without(generation, code, |inst| ignored_bits(generation, inst))
}

fn decode_without(
    generation: Generation,
    code: &[u32],
    ignored: impl Fn(&Inst) -> [u32; 3],
) -> Result<Decoded, DecodeError> {
    let &first = code.first().ok_or(DecodeError::Truncated)?;
    if first >> 26 == dual::PREFIX && generation.has(Features::PAIRS) {
        return dual::decode(generation, code);
    }
    let words = [0, 1, 2].map(|index| code.get(index).copied().unwrap_or(0));
    let mut inst = read(generation, words).ok_or(DecodeError::Unknown(first))?;
    let size = inst.words(generation);
    let own = code.get(..size).ok_or(DecodeError::Truncated)?;
    if inst.has_literal() {
        inst.literal = own[size - 1];
    }
    // Whatever reading did not capture shows as a difference here.
    let mut again = Vec::with_capacity(size);
    append_fields(generation, &inst, &mut again);
    let ignored = ignored(&inst).into_iter().chain([0]);
    let is_same = |((again, own), ignored): ((&u32, &u32), u32)| (again ^ own) & !ignored == 0;
    if again.len() != size || !again.iter().zip(own).zip(ignored).all(is_same) {
        return Err(DecodeError::UnknownField(inst.opcode));
    }
    Ok(Decoded {
        generation,
        inst,
        dual: None,
        words: size,
    })
}

/// The fields of absent operands that RADV fills otherwise than LLVM does.
fn ignored_bits(generation: Generation, inst: &Inst) -> [u32; 3] {
    let info = inst.opcode.info();
    match Layout::of(generation, info) {
        Some(layout) if inst.src[0] == Operand::NONE && info.format != Format::Smem => {
            let mut values = layout.unpack([0; 3]);
            let others = layout.pack(&values);
            values[Field::Address] = 0xff;
            let all = layout.pack(&values);
            [0, 1, 2].map(|word| all[word] ^ others[word])
        }
        _ if info.format == Format::Exp => {
            let unused = inst
                .src
                .map(|source| if source == Operand::NONE { 0xff } else { 0 });
            [0, u32::from_le_bytes(unused), 0]
        }
        _ if matches!(inst.format(), Format::Vop3 | Format::Vop3p) => {
            let is_unused = |index: &usize| info.src[*index].dwords == 0 || info.is_tied(*index);
            let sources = (0..3).filter(is_unused).map(|index| 0x1ff << (9 * index));
            let third_high = info.format == Format::Vop3p && info.src[2].dwords == 0;
            [u32::from(third_high) << 14, sources.sum(), 0]
        }
        _ => [0; 3],
    }
}

/// The instruction that starts with these words, without its literal.
fn read(generation: Generation, words @ [first, second, _]: [u32; 3]) -> Option<Inst> {
    let opcode = |format: Format, number| OPCODES.get(&(generation, format as u8, number)).copied();
    if let Some(layout) = Layout::starting_with(generation, first) {
        let values = layout.unpack(words);
        let opcode = opcode(layout.format, values[Field::Op] as u16)?;
        let mut inst = memory::instruction(generation, layout, opcode, &values);
        drop_absent_operands(&mut inst);
        return Some(inst);
    }
    let (format, low, count) = identify(first)?;
    let mut inst = Inst::bare(opcode(format, bits(first, low, count))?);
    let codes = Codes::of(generation);
    inst.vop3 = format == Format::Vop3;
    let has_sdwa = generation.has(Features::SDWA);
    match (format.is_short_valu(), first & 0x1ff) {
        (true, DPP_SOURCE) => read_dpp(codes, &mut inst, first, second),
        (true, SDWA_SOURCE) if has_sdwa => read_sdwa(codes, &mut inst, first, second),
        _ if inst.words(generation) == 2 => read_long(generation, &mut inst, first, second),
        _ => read_short(codes, &mut inst, first),
    }
    if format == Format::Ldsdir && generation == Generation::Rdna4 {
        inst.imm |= i32::from(bits(!first, 23, 1)) << 12;
    }
    drop_absent_operands(&mut inst);
    if format.is_short_valu() && !has_sdwa {
        read_halves(&mut inst);
    }
    Some(inst)
}

pub(super) fn bits(word: u32, low: u32, count: u32) -> u16 {
    (word >> low & ((1 << count) - 1)) as u16
}

fn operand(codes: Codes, word: u32, low: u32, count: u32) -> Operand {
    codes.operand(bits(word, low, count).into())
}

pub(super) fn vgpr(word: u32, low: u32) -> Operand {
    Operand::vgpr(bits(word, low, 8))
}

fn signed(word: u32, count: u32) -> i32 {
    (word << (32 - count)) as i32 >> (32 - count)
}

/// A format that has no [`Layout`], and the first bit and the width of its opcode.
fn identify(word: u32) -> Option<(Format, u32, u32)> {
    Some(match word >> 23 {
        0x000..0x0f8 => (Format::Vop2, 25, 6),
        0x0f8..0x0fc => (Format::Vopc, 17, 8),
        0x0fc..0x100 => (Format::Vop1, 9, 8),
        0x100..0x160 => (Format::Sop2, 23, 7),
        0x160..0x17d => (Format::Sopk, 23, 5),
        0x17d => (Format::Sop1, 8, 8),
        0x17e => (Format::Sopc, 16, 7),
        0x17f => (Format::Sopp, 16, 7),
        0x190..0x198 => (Format::Vintrp, 16, 2),
        0x198..0x19a => (Format::Vop3p, 16, 7),
        0x19a..0x19c => (Format::Vinterp, 16, 7),
        0x19c..0x19e => (Format::Ldsdir, 20, 2),
        0x1a8..0x1b0 => (Format::Vop3, 16, 10),
        0x1b0..0x1b8 => (Format::Ds, 18, 8),
        0x1f0..0x1f8 => (Format::Exp, 0, 0),
        _ => return None,
    })
}

/// The destination of a vector instruction, which is a scalar register for a few opcodes.
fn valu_destination(codes: Codes, inst: &Inst, word: u32, low: u32) -> Operand {
    match inst.opcode.info().dst[0].accepts {
        Accepts::Sgpr => operand(codes, word, low, 8),
        _ => vgpr(word, low),
    }
}

fn read_short(codes: Codes, inst: &mut Inst, word: u32) {
    let info = inst.opcode.info();
    match info.format {
        Format::Sopk | Format::Sopp => {
            inst.dst = operand(codes, word, 16, 7);
            inst.src[0] = inst.dst;
            let is_signed = info.has(Traits::SIGNED);
            inst.imm = if is_signed {
                signed(word, 16)
            } else {
                bits(word, 0, 16).into()
            };
        }
        Format::Vop1 => {
            inst.dst = valu_destination(codes, inst, word, 17);
            inst.src[0] = operand(codes, word, 0, 9);
        }
        Format::Ldsdir => {
            inst.dst = vgpr(word, 0);
            inst.imm = bits(word, 8, 12).into();
        }
        Format::Vintrp => {
            (inst.dst, inst.imm) = (vgpr(word, 18), bits(word, 8, 8).into());
            inst.src[0] = match info.src[0].accepts {
                Accepts::Vgpr => vgpr(word, 0),
                _ => Operand::ZERO.plus(bits(word, 0, 2)),
            };
        }
        Format::Vop2 => {
            set_short_operands(codes, inst, vgpr(word, 17), word);
        }
        Format::Vopc => {
            let sets_exec = info.has(Traits::SETS_EXEC);
            let mask = if sets_exec {
                Operand::EXEC_LO
            } else {
                Operand::VCC_LO
            };
            set_short_operands(codes, inst, mask, word);
        }
        _ => {
            inst.dst = operand(codes, word, 16, 7);
            inst.src = [Operand::LITERAL; 4];
            inst.src[0] = operand(codes, word, 0, 8);
            inst.src[inst.second_source()] = operand(codes, word, 8, 8);
        }
    }
}

fn read_dpp(codes: Codes, inst: &mut Inst, first: u32, second: u32) {
    read_short(codes, inst, first);
    inst.src[0] = vgpr(second, 0);
    inst.imm = (second & Dpp::WORD_BITS | 1) as i32;
    let both = |low| (bits(second, low, 1) | bits(second, low + 2, 1) << 1) as u8;
    (inst.neg, inst.abs) = (both(20), both(21));
}

fn read_sdwa(codes: Codes, inst: &mut Inst, first: u32, second: u32) {
    read_short(codes, inst, first);
    let (format, mut selections) = (inst.opcode.info().format, second & Sdwa::WORD_BITS);
    for (index, (word, low)) in [(second, 0), (first, 9)].into_iter().enumerate() {
        inst.src[index] = match bits(second, 23 + 8 * index as u32, 1) {
            0 => vgpr(word, low),
            _ => operand(codes, word, low, 8),
        };
    }
    let both = |low| (bits(second, low, 1) | bits(second, low + 8, 1) << 1) as u8;
    (inst.neg, inst.abs) = (both(20), both(21));
    // The fields that a format lacks count as whole.
    let whole = Sdwa {
        result: (Part::WHOLE, Unused::Zero),
        sources: [(Part::WHOLE, false); 2],
    };
    let absent = match format {
        Format::Vop1 => 0xff00_0000,
        Format::Vop2 => 0,
        _ => 0xff00,
    };
    selections = selections & !absent | whole.pack() as u32 & absent;
    inst.imm = selections as i32 | Sdwa::MARK;
    if format != Format::Vopc {
        (inst.clamp, inst.omod) = (
            bits(second, 13, 1) != 0,
            SCALES[usize::from(bits(second, 14, 2))],
        );
    } else if bits(second, 15, 1) != 0 {
        inst.dst = operand(codes, second, 8, 7);
    }
}

/// In a short encoding, the top bit of a 16-bit operand's register number picks the half.
fn read_halves(inst: &mut Inst) {
    let info = inst.opcode.info();
    let [a, b, c, _] = &mut inst.src;
    for (bit, register) in [a, b, c, &mut inst.dst].into_iter().enumerate() {
        if info.halves >> bit & 1 != 0 && register.is_vgpr() && register.index() >= 128 {
            *register = Operand::from_code(register.code() - 128);
            inst.op_sel |= u8::from(bit == 3 || !info.is_tied(bit)) << bit;
        }
    }
}

/// Fills in the operands of a VOP2, VOPC or VOPD instruction, whose sources are at the same bits.
pub(super) fn set_short_operands(codes: Codes, inst: &mut Inst, dst: Operand, word: u32) {
    inst.dst = dst;
    inst.carry = Operand::VCC_LO;
    inst.src = inst.opcode.info().src.map(|slot| match slot.accepts {
        Accepts::Literal => Operand::LITERAL,
        _ => Operand::VCC_LO,
    });
    inst.src[0] = operand(codes, word, 0, 9);
    inst.src[inst.second_source()] = vgpr(word, 9);
}

fn read_long(generation: Generation, inst: &mut Inst, first: u32, second: u32) {
    let codes = Codes::of(generation);
    match inst.format() {
        Format::Vop3 => read_vop3(codes, inst, first, second),
        Format::Exp => {
            inst.imm = bits(first, 4, 9).into();
            let step = if inst.imm & Export::COMPRESSED == 0 {
                1
            } else {
                2
            };
            inst.src = [0, 1, 2, 3].map(|index| match bits(first & 15, step * index, 1) {
                0 => Operand::NONE,
                _ => vgpr(second, 8 * index),
            });
        }
        Format::Ds => {
            (inst.dst, inst.imm) = (vgpr(second, 24), bits(first, 0, 16).into());
            inst.src = [0, 8, 16, 0].map(|low| vgpr(second, low));
            let ordered = inst.lds_operands(generation);
            inst.src[..3].copy_from_slice(&ordered);
        }
        _ => read_packed_or_interpolation(codes, inst, first, second),
    }
}

fn read_vop3(codes: Codes, inst: &mut Inst, first: u32, second: u32) {
    inst.dst = valu_destination(codes, inst, first, 0);
    inst.src = [0, 9, 18, 0].map(|low| operand(codes, second, low, 9));
    if inst.opcode.info().dst[1].dwords != 0 {
        inst.carry = operand(codes, first, 8, 7);
    } else {
        inst.abs = bits(first, 8, 3) as u8;
        inst.op_sel = bits(first, 11, 4) as u8;
    }
    inst.clamp = bits(first, 15, 1) != 0;
    inst.omod = SCALES[usize::from(bits(second, 27, 2))];
    inst.neg = bits(second, 29, 3) as u8;
}

fn read_packed_or_interpolation(codes: Codes, inst: &mut Inst, first: u32, second: u32) {
    let info = inst.opcode.info();
    inst.dst = vgpr(first, 0);
    inst.src = [0, 9, 18, 0].map(|low| operand(codes, second, low, 9));
    inst.clamp = bits(first, 15, 1) != 0;
    inst.neg = bits(second, 29, 3) as u8;
    if info.format == Format::Vinterp {
        inst.imm = bits(first, 8, 3).into();
    } else {
        inst.abs = bits(first, 8, 3) as u8;
        inst.op_sel = bits(first, 11, 3) as u8;
        let third = bits(first, 14, 1) as u8 & info.src[2].dwords;
        inst.op_sel_hi = bits(second, 27, 2) as u8 | third << 2;
    }
}

/// Keeps, of all the fields of the format, those that the opcode has.
pub(super) fn drop_absent_operands(inst: &mut Inst) {
    let info = inst.opcode.info();
    let operands = [&mut inst.dst, &mut inst.carry]
        .into_iter()
        .chain(&mut inst.src);
    for (operand, slot) in operands.zip(info.dst.iter().chain(&info.src)) {
        if slot.dwords == 0 {
            *operand = Operand::NONE;
        }
    }
    inst.tie();
}
