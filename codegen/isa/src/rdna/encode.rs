//! Instructions to words.

use super::dpp::DPP_SOURCE;
use super::{Addressing, Class, Dpp, Format, Generation, ImageControl, Inst, Operand, Type};

pub(super) const GENERATION: Generation = Generation::Rdna3;

/// Appends the [`Inst::words`] words of `inst`, which must pass [`Inst::validate`].
#[inline(always)]
pub fn encode(inst: &Inst, code: &mut Vec<u32>) {
    debug_assert_eq!(inst.validate(), Ok(()), "in `{inst}`");
    let (first, second) = match inst.format() {
        Format::Vop1 | Format::Vop2 | Format::Vopc => short_valu(inst),
        Format::Vop3 => vop3(inst),
        _ => fields(inst),
    };
    code.push(first);
    code.extend(second);
    if inst.has_literal() {
        code.push(inst.literal);
    } else if let Some(numbers) = inst.scattered {
        code.push(u32::from_le_bytes(numbers));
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

/// The one or two words of `inst` that come before its literal or its scattered addresses.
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
        Format::Vop1 | Format::Vop2 | Format::Vopc => return short_valu(inst),
        Format::Vop3p | Format::Vinterp => return packed_or_interpolation(inst),
        Format::Vop3 => return vop3(inst),
        Format::Smem => {
            let first = 0xf400_0000 | op << 18 | cache_bits(inst) | dst << 6 | byte(a) >> 1;
            return (first, Some(byte(b) << 25 | imm & 0x1f_ffff));
        }
        Format::Ds => {
            let second = dst << 24 | byte(c) << 16 | byte(b) << 8 | byte(a);
            return (0xd800_0000 | op << 18 | imm & 0xffff, Some(second));
        }
        Format::Mubuf | Format::Mtbuf => return buffer(inst),
        Format::Mimg => return image(inst),
        Format::Ldsdir => 0xce00_0000 | op << 20 | (imm & 0xfff) << 8 | dst,
        Format::Exp => {
            let enabled = (0..4).map(|index| u32::from(inst.src[index] != Operand::NONE) << index);
            let second = byte(data) << 24 | byte(c) << 16 | byte(b) << 8 | byte(a);
            return (
                0xf800_0000 | (imm & 0xbf) << 4 | enabled.sum::<u32>(),
                Some(second),
            );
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

/// VOP1, VOP2 and VOPC. The top bit of a 16-bit operand's register number picks the half.
#[inline]
fn short_valu(inst: &Inst) -> (u32, Option<u32>) {
    let info = inst.opcode.info();
    let op = u32::from(info.number(GENERATION));
    let high = |bit: usize| u32::from(inst.op_sel >> bit & 1) << 7;
    let vector = inst.short_vector_source();
    let dst = byte(inst.dst) | high(3);
    let a = source(inst.src[0]) | high(0);
    let b = byte(inst.src[vector]) | high(vector);
    let word = match info.format {
        Format::Vop1 => 0x7e00_0000 | dst << 17 | op << 9,
        Format::Vop2 => op << 25 | dst << 17 | b << 9,
        _ => 0x7c00_0000 | op << 17 | b << 9,
    };
    if inst.imm == 0 {
        return (word | a, None);
    }
    let modifiers = |index: u32| u32::from(inst.neg >> index & 1 | (inst.abs >> index & 1) << 1);
    let control = inst.imm as u32 & Dpp::WORD_BITS | modifiers(1) << 22 | modifiers(0) << 20;
    (word | DPP_SOURCE, Some(control | a & 0xff))
}

/// VOP3P and VINTERP, which have their sources where VOP3 has them.
fn packed_or_interpolation(inst: &Inst) -> (u32, Option<u32>) {
    let info = inst.opcode.info();
    let [a, b, c, _] = inst.src.map(source);
    let op = u32::from(info.number(GENERATION));
    let first = op << 16 | u32::from(inst.clamp) << 15 | byte(inst.dst);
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

fn buffer(inst: &Inst) -> (u32, Option<u32>) {
    let info = inst.opcode.info();
    let op = u32::from(info.number(GENERATION));
    let [address, descriptor, offset, data] = inst.src;
    let first = match info.format {
        Format::Mubuf => 0xe000_0000 | op << 18,
        _ => 0xe800_0000 | u32::from(inst.data_format.0 & 0x7f) << 19 | op << 15,
    };
    let first = first | cache_bits(inst) | u32::from(inst.slc) << 12 | inst.imm as u32 & 0xfff;
    let addressing = match inst.addressing {
        Addressing::Offset => u32::from(address != Operand::NONE),
        Addressing::Index => 2,
        Addressing::IndexAndOffset => 3,
    };
    let scalars = byte(offset) << 24 | addressing << 22 | byte(descriptor) >> 2 << 16;
    (
        first,
        Some(scalars | (byte(inst.dst) | byte(data)) << 8 | byte(address)),
    )
}

fn image(inst: &Inst) -> (u32, Option<u32>) {
    let op = u32::from(inst.opcode.info().number(GENERATION));
    let [address, descriptor, sampler, data] = inst.src.map(byte);
    let control = (inst.imm & ImageControl::WORD_BITS) as u32 | u32::from(inst.scattered.is_some());
    let first = 0xf000_0000 | op << 18 | cache_bits(inst) | u32::from(inst.slc) << 12 | control;
    let scalars = sampler >> 2 << 26 | descriptor >> 2 << 16;
    (
        first,
        Some(scalars | (byte(inst.dst) | data) << 8 | address),
    )
}

#[inline]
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
