//! Words to instructions.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::dpp::DPP_SOURCE;
use super::encode::{GENERATION, fields};
use super::{
    Accepts, Addressing, Class, DataFormat, Dpp, Format, Illegal, ImageControl, Inst, Opcode,
    Operand, OutputScale, Traits, dual,
};

/// What [`decode`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decoded {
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
            Some(second) => dual::validate(&self.inst, second),
            None => self.inst.validate(),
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

static OPCODES: LazyLock<HashMap<(u8, u16), Opcode>> = LazyLock::new(|| {
    let mut opcodes = HashMap::new();
    for &opcode in Opcode::ALL {
        let info = opcode.info();
        opcodes.insert((info.format as u8, info.number(GENERATION)), opcode);
        if let Some(number) = info.vop3_number(GENERATION) {
            opcodes.insert((Format::Vop3 as u8, number), opcode);
        }
    }
    opcodes
});

/// Decodes the instruction at the start of `code`. It need not be legal: see [`Decoded::validate`].
pub fn decode(code: &[u32]) -> Result<Decoded, DecodeError> {
    let word = |index: usize| code.get(index).copied().ok_or(DecodeError::Truncated);
    let first = word(0)?;
    if first >> 26 == dual::PREFIX {
        return dual::decode(code);
    }
    let (format, opcode) = identify(first).ok_or(DecodeError::Unknown(first))?;
    let mut inst = Inst::bare(opcode);
    inst.vop3 = format == Format::Vop3;
    let has_dpp = format.is_short_valu() && first & 0x1ff == DPP_SOURCE;
    let second = (has_dpp || inst.words() == 2)
        .then(|| word(1))
        .transpose()?;
    match second {
        Some(second) if has_dpp => read_dpp(&mut inst, first, second),
        Some(second) => read_long(&mut inst, first, second),
        None => read_short(&mut inst, first),
    }
    if format == Format::Mimg && first & 1 != 0 {
        inst.scattered = Some(word(2)?.to_le_bytes());
    }
    drop_absent_operands(&mut inst);
    if format.is_short_valu() {
        read_halves(&mut inst);
    }
    // Whatever the fields above did not capture shows as a difference here.
    if fields(&inst) != (first, second) {
        return Err(DecodeError::UnknownField(opcode));
    }
    let words = inst.words();
    if inst.has_literal() {
        inst.literal = word(words - 1)?;
    }
    Ok(Decoded {
        inst,
        dual: None,
        words,
    })
}

pub(super) fn bits(word: u32, low: u32, count: u32) -> u16 {
    (word >> low & ((1 << count) - 1)) as u16
}

pub(super) fn operand(word: u32, low: u32, count: u32) -> Operand {
    Operand::from_code(bits(word, low, count))
}

pub(super) fn vgpr(word: u32, low: u32) -> Operand {
    Operand::vgpr(bits(word, low, 8))
}

fn signed(word: u32, count: u32) -> i32 {
    (word << (32 - count)) as i32 >> (32 - count)
}

fn identify(word: u32) -> Option<(Format, Opcode)> {
    let (format, low, count) = match word >> 23 {
        0x000..0x0f8 => (Format::Vop2, 25, 6),
        0x0f8..0x0fc => (Format::Vopc, 17, 8),
        0x0fc..0x100 => (Format::Vop1, 9, 8),
        0x100..0x160 => (Format::Sop2, 23, 7),
        0x160..0x17d => (Format::Sopk, 23, 5),
        0x17d => (Format::Sop1, 8, 8),
        0x17e => (Format::Sopc, 16, 7),
        0x17f => (Format::Sopp, 16, 7),
        0x198..0x19a => (Format::Vop3p, 16, 7),
        0x19a..0x19c => (Format::Vinterp, 16, 7),
        0x19c..0x19e => (Format::Ldsdir, 20, 2),
        0x1a8..0x1b0 => (Format::Vop3, 16, 10),
        0x1b0..0x1b8 => (Format::Ds, 18, 8),
        0x1b8..0x1c0 if bits(word, 16, 2) == 1 => (Format::Scratch, 18, 7),
        0x1b8..0x1c0 if bits(word, 16, 2) == 2 => (Format::Global, 18, 7),
        0x1c0..0x1c8 => (Format::Mubuf, 18, 8),
        0x1d0..0x1d8 => (Format::Mtbuf, 15, 4),
        0x1e0..0x1e8 => (Format::Mimg, 18, 8),
        0x1e8..0x1f0 => (Format::Smem, 18, 8),
        0x1f0..0x1f8 => (Format::Exp, 0, 0),
        _ => return None,
    };
    Some((
        format,
        *OPCODES.get(&(format as u8, bits(word, low, count)))?,
    ))
}

/// The destination of a vector instruction, which is a scalar register for a few opcodes.
fn valu_destination(inst: &Inst, word: u32, low: u32) -> Operand {
    match inst.opcode.info().dst[0].accepts {
        Accepts::Sgpr => operand(word, low, 8),
        _ => vgpr(word, low),
    }
}

fn read_short(inst: &mut Inst, word: u32) {
    let info = inst.opcode.info();
    match info.format {
        Format::Sopk | Format::Sopp => {
            inst.dst = operand(word, 16, 7);
            inst.src[0] = inst.dst;
            let is_signed = info.has(Traits::SIGNED);
            inst.imm = if is_signed {
                signed(word, 16)
            } else {
                bits(word, 0, 16).into()
            };
        }
        Format::Vop1 => {
            inst.dst = valu_destination(inst, word, 17);
            inst.src[0] = operand(word, 0, 9);
        }
        Format::Ldsdir => {
            inst.dst = vgpr(word, 0);
            inst.imm = bits(word, 8, 12).into();
        }
        Format::Vop2 => {
            set_short_operands(inst, vgpr(word, 17), word);
        }
        Format::Vopc => {
            let sets_exec = info.has(Traits::SETS_EXEC);
            let mask = if sets_exec {
                Operand::EXEC_LO
            } else {
                Operand::VCC_LO
            };
            set_short_operands(inst, mask, word);
        }
        _ => {
            inst.dst = operand(word, 16, 7);
            inst.src[..2].copy_from_slice(&[operand(word, 0, 8), operand(word, 8, 8)]);
        }
    }
}

fn read_dpp(inst: &mut Inst, first: u32, second: u32) {
    read_short(inst, first);
    inst.src[0] = vgpr(second, 0);
    inst.imm = (second & Dpp::WORD_BITS | 1) as i32;
    let both = |low| (bits(second, low, 1) | bits(second, low + 2, 1) << 1) as u8;
    (inst.neg, inst.abs) = (both(20), both(21));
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
pub(super) fn set_short_operands(inst: &mut Inst, dst: Operand, word: u32) {
    inst.dst = dst;
    inst.carry = Operand::VCC_LO;
    inst.src = inst.opcode.info().src.map(|slot| match slot.accepts {
        Accepts::Literal => Operand::LITERAL,
        _ => Operand::VCC_LO,
    });
    inst.src[0] = operand(word, 0, 9);
    inst.src[inst.short_vector_source()] = vgpr(word, 9);
}

fn read_long(inst: &mut Inst, first: u32, second: u32) {
    let info = inst.opcode.info();
    let flag = |word: u32, bit: u32| bits(word, bit, 1) != 0;
    let optional = |present: bool, operand| if present { operand } else { Operand::NONE };
    match inst.format() {
        Format::Vop3 => return read_vop3(inst, first, second),
        Format::Vop3p | Format::Vinterp => {
            return read_packed_or_interpolation(inst, first, second);
        }
        Format::Exp => {
            inst.src =
                [0, 1, 2, 3].map(|index| optional(flag(first, index), vgpr(second, 8 * index)));
            inst.imm = bits(first, 4, 8).into();
            return;
        }
        Format::Mimg => {
            inst.dst = vgpr(second, 8);
            let tuple = |low| Operand::from_code(bits(second, low, 5) * 4);
            inst.src = [vgpr(second, 0), tuple(16), tuple(26), inst.dst];
            inst.imm = first as i32 & ImageControl::WORD_BITS;
            inst.slc = flag(first, 12);
        }
        Format::Ds => {
            inst.dst = vgpr(second, 24);
            inst.src = [0, 8, 16, 0].map(|low| vgpr(second, low));
            inst.imm = bits(first, 0, 16).into();
            return;
        }
        Format::Smem => {
            inst.dst = operand(first, 6, 7);
            inst.src[0] = Operand::from_code(bits(first, 0, 6) * 2);
            inst.src[1] = operand(second, 25, 7);
            inst.imm = signed(second, 21);
        }
        Format::Mubuf | Format::Mtbuf => {
            use Addressing::*;
            let addressing = usize::from(bits(second, 22, 2));
            inst.addressing = [Offset, Offset, Index, IndexAndOffset][addressing];
            if info.format == Format::Mtbuf {
                inst.data_format = DataFormat(bits(first, 19, 7) as u8);
            }
            inst.dst = vgpr(second, 8);
            let offset = optional(addressing != 0, vgpr(second, 0));
            let descriptor = Operand::from_code(bits(second, 16, 5) * 4);
            inst.src = [offset, descriptor, operand(second, 24, 8), inst.dst];
            inst.imm = bits(first, 0, 12).into();
            inst.slc = flag(first, 12);
        }
        _ => {
            inst.dst = vgpr(second, 24);
            let has_vector = info.format == Format::Global || flag(second, 23);
            let base = operand(second, 16, 7);
            inst.src[0] = optional(has_vector, vgpr(second, 0));
            inst.src[1] = optional(base != Operand::NULL, base);
            inst.src[3] = vgpr(second, 8);
            inst.imm = signed(first, 13);
            inst.slc = flag(first, 15);
        }
    }
    (inst.glc, inst.dlc) = (flag(first, 14), flag(first, 13));
    if info.class == Class::VmemAtomic {
        inst.dst = optional(std::mem::take(&mut inst.glc), inst.dst);
    }
}

fn read_vop3(inst: &mut Inst, first: u32, second: u32) {
    use OutputScale::*;
    inst.dst = valu_destination(inst, first, 0);
    inst.src = [0, 9, 18, 0].map(|low| operand(second, low, 9));
    if inst.opcode.info().dst[1].dwords != 0 {
        inst.carry = operand(first, 8, 7);
    } else {
        inst.abs = bits(first, 8, 3) as u8;
        inst.op_sel = bits(first, 11, 4) as u8;
    }
    inst.clamp = bits(first, 15, 1) != 0;
    inst.omod = [One, Two, Four, Half][usize::from(bits(second, 27, 2))];
    inst.neg = bits(second, 29, 3) as u8;
}

fn read_packed_or_interpolation(inst: &mut Inst, first: u32, second: u32) {
    let info = inst.opcode.info();
    inst.dst = vgpr(first, 0);
    inst.src = [0, 9, 18, 0].map(|low| operand(second, low, 9));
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
