//! Instructions to words.

use super::{Class, Format, Generation, Inst, Operand, Type};

pub(super) const GENERATION: Generation = Generation::Rdna3;

/// Appends the [`Inst::words`] words of `inst`, which must pass [`Inst::validate`].
#[inline]
pub fn encode(inst: &Inst, code: &mut Vec<u32>) {
    debug_assert_eq!(inst.validate(), Ok(()), "in `{inst}`");
    let (first, second) = fields(inst);
    code.push(first);
    code.extend(second);
    if inst.has_literal() {
        code.push(inst.literal);
    }
}

/// An operand's nine-bit source code; zero if it is absent.
#[inline]
pub(super) fn source(operand: Operand) -> u32 {
    u32::from(operand.code()) & 0x1ff
}

/// An operand in a field that holds only vector registers, or only scalar operands.
#[inline]
pub(super) fn byte(operand: Operand) -> u32 {
    u32::from(operand.code()) & 0xff
}

/// The one or two words of `inst` that come before its literal.
pub(super) fn fields(inst: &Inst) -> (u32, Option<u32>) {
    let info = inst.opcode.info();
    let op = u32::from(info.number(GENERATION));
    let dst = byte(inst.dst);
    let [a, b, c, data] = inst.src;
    let imm = inst.imm as u32;
    let word = match inst.format() {
        Format::Sop1 => 0xbe80_0000 | dst << 16 | op << 8 | byte(a),
        Format::Sop2 => 0x8000_0000 | op << 23 | dst << 16 | byte(b) << 8 | byte(a),
        Format::Sopc => 0xbf00_0000 | op << 16 | byte(b) << 8 | byte(a),
        // One field holds the register, whether it is read, written or both.
        Format::Sopk => 0xb000_0000 | op << 23 | (dst | byte(a)) << 16 | imm & 0xffff,
        Format::Sopp => 0xbf80_0000 | op << 16 | imm & 0xffff,
        Format::Vop1 => {
            let high = |ty, bit: u8| u32::from(ty == Type::F16 && inst.op_sel & bit != 0) << 7;
            let (dst, a) = (
                dst | high(info.dst[0].ty, 8),
                source(a) | high(info.src[0].ty, 1),
            );
            0x7e00_0000 | dst << 17 | op << 9 | a
        }
        Format::Vop2 => {
            let vector = inst.src[inst.short_vector_source()];
            op << 25 | dst << 17 | byte(vector) << 9 | source(a)
        }
        Format::Vopc => 0x7c00_0000 | op << 17 | byte(b) << 9 | source(a),
        Format::Vop3 => return vop3(inst),
        Format::Smem => {
            let first = 0xf400_0000 | op << 18 | cache_bits(inst) | dst << 6 | byte(a) >> 1;
            return (first, Some(byte(b) << 25 | imm & 0x1f_ffff));
        }
        Format::Ds => {
            let second = dst << 24 | byte(c) << 16 | byte(b) << 8 | byte(a);
            return (0xd800_0000 | op << 18 | imm & 0xffff, Some(second));
        }
        Format::Mubuf => {
            let first = 0xe000_0000 | op << 18 | cache_bits(inst) | u32::from(inst.slc) << 12;
            let offen = u32::from(a != Operand::NONE) << 22;
            let second = byte(c) << 24 | offen | byte(b) >> 2 << 16 | (dst | byte(data)) << 8;
            return (first | imm & 0xfff, Some(second | byte(a)));
        }
        Format::Global | Format::Scratch => {
            let scratch = info.format == Format::Scratch;
            let segment = if scratch { 1 << 16 } else { 2 << 16 };
            let first = 0xdc00_0000 | op << 18 | segment | u32::from(inst.slc) << 15;
            let base = if b == Operand::NONE { Operand::NULL } else { b };
            let has_vector = u32::from(scratch && a != Operand::NONE) << 23;
            let second = dst << 24 | has_vector | byte(base) << 16 | byte(data) << 8 | byte(a);
            return (first | cache_bits(inst) | imm & 0x1fff, Some(second));
        }
    };
    (word, None)
}

fn vop3(inst: &Inst) -> (u32, Option<u32>) {
    let info = inst.opcode.info();
    let op = u32::from(info.vop3_number(GENERATION).unwrap_or(0));
    // The carry takes the place of `abs` and `op_sel`, so the opcodes with one have neither.
    let selectors = byte(inst.carry) | u32::from(inst.op_sel) << 3 | u32::from(inst.abs);
    let first = 0xd400_0000 | op << 16 | u32::from(inst.clamp) << 15 | selectors << 8;
    let third = if info.is_tied(2) {
        0
    } else {
        source(inst.src[2])
    };
    let sources = third << 18 | source(inst.src[1]) << 9 | source(inst.src[0]);
    let second = u32::from(inst.neg) << 29 | (inst.omod as u32) << 27 | sources;
    (first | byte(inst.dst), Some(second))
}

fn cache_bits(inst: &Inst) -> u32 {
    u32::from(has_glc(inst)) << 14 | u32::from(inst.dlc) << 13
}

/// Whether the `glc` bit is set, which for an atomic asks for the old value.
pub(super) fn has_glc(inst: &Inst) -> bool {
    inst.glc || (inst.opcode.info().class == Class::VmemAtomic && inst.dst != Operand::NONE)
}
