//! How a hardware instruction is written in the machine IR, and read back.
//!
//! Predicates and other operands each fill their slots in order. A guard comes last, and the
//! registers that a guarded result is tied to fill no slot.

use hotshade_isa::sass::{
    Atomic, Combine, Compare, Inst, Opcode, Operand as Hardware, Order, Predicate, Rounding, Shape,
    SpecialRegister, Swizzle, Width,
};

use super::PREDICATES;
use crate::machine::{self, Operand, Program};

// The bits of `modifiers`.
pub const SIGNED: u16 = 1;
pub const SATURATE: u16 = 1 << 1;
pub const HIGH: u16 = 1 << 2;
pub const WRAP: u16 = 1 << 3;
pub const GUARDED: u16 = 1 << 4;
/// A comparison is joined with its predicate by "or", not by "and".
pub const OR: u16 = 1 << 5;
/// A store takes 16 bits.
pub const HALF: u16 = 1 << 6;
/// From here on: the comparison, rounding, atomic or order that the opcode takes.
const VARIANT_SHIFT: u32 = 8;

pub const fn variant(encoding: u8) -> u16 {
    (encoding as u16) << VARIANT_SHIFT
}

/// The `imm` of an instruction on pairs of halves.
pub fn swizzle(sources: [Swizzle; 3]) -> u8 {
    sources
        .iter()
        .rfold(0, |bits, &source| bits << 2 | source as u8)
}

/// The `imm` of a texture or surface instruction.
pub struct ImageForm {
    pub shape: Shape,
    pub width: Width,
    pub channels: u8,
    pub has_offsets: bool,
}

impl ImageForm {
    pub fn pack(&self) -> i32 {
        i32::from_le_bytes([
            self.shape as u8,
            self.width as u8,
            self.channels,
            self.has_offsets.into(),
        ])
    }
}

/// The one of `all` that has this encoding.
fn find<T: Copy>(all: &[T], encoding: impl Fn(T) -> u8, wanted: u8) -> T {
    all.iter()
        .copied()
        .find(|&value| encoding(value) == wanted)
        .unwrap_or(all[0])
}

// The kinds of special operand, in the top byte of their codes.
const TRUTH: u32 = 0;
const BARRIER: u32 = 1;
const SPECIAL_REGISTER: u32 = 2;
const BANK_WORD: u32 = 3;
const KIND_SHIFT: u32 = 24;

pub const TRUE: Operand = Operand::special(TRUTH << KIND_SHIFT);

pub fn barrier(number: u8) -> Operand {
    Operand::special(BARRIER << KIND_SHIFT | u32::from(number))
}

pub fn special_register(register: SpecialRegister) -> Operand {
    Operand::special(SPECIAL_REGISTER << KIND_SHIFT | register as u32)
}

/// The next word of the bank has the next code, as the next word of a load has the next temp.
pub fn bank_word(bank: u8, offset: u32) -> Operand {
    Operand::special(BANK_WORD << KIND_SHIFT | u32::from(bank) << 16 | (offset / 4))
}

pub fn special_operand(code: u32) -> Hardware {
    match code >> KIND_SHIFT {
        BARRIER => Hardware::Barrier(code as u8),
        SPECIAL_REGISTER => SpecialRegister::all()
            .find(|&register| register as u8 == code as u8)
            .map_or(Hardware::None, Hardware::Special),
        BANK_WORD => Hardware::Constant {
            bank: (code >> 16) as u8,
            offset: 4 * code as u16,
        },
        _ => Hardware::None,
    }
}

pub fn immediate(bits: u32) -> Hardware {
    if bits == 0 {
        Hardware::RZ
    } else {
        Hardware::Immediate(bits)
    }
}

/// `None` if it is not a predicate.
pub fn predicate(operand: Operand) -> Option<Predicate> {
    let plain = if operand.is_in(PREDICATES) {
        Predicate::new(operand.register)
    } else {
        operand.is(TRUE).then_some(Predicate::TRUE)?
    };
    Some(if operand.has(Operand::NEGATED) {
        !plain
    } else {
        plain
    })
}

fn word(operand: Operand) -> Hardware {
    match operand.bits() {
        Some(bits) => immediate(bits),
        None if operand.is_temp() => Hardware::Register(operand.register),
        None => special_operand(operand.payload),
    }
}

/// Leaves out what depends on the frame or the place: uniform registers and branch targets.
#[inline]
pub fn hardware(program: &Program, source: &machine::Inst) -> Inst {
    let mut inst = Inst::new(Opcode::ALL[usize::from(source.opcode)]);
    let has = |bit: u16| source.modifiers & bit != 0;
    let mut uses = &program.operands[source.uses()];
    if has(GUARDED) {
        inst.guard = uses
            .split_off_last()
            .copied()
            .and_then(predicate)
            .unwrap_or(Predicate::TRUE);
    }
    let mut data_width = 1;
    let is_store = matches!(
        inst.opcode,
        Opcode::Stg
            | Opcode::Sts
            | Opcode::Stl
            | Opcode::Atomg
            | Opcode::Atoms
            | Opcode::Redg
            | Opcode::AtomgCas
            | Opcode::AtomsCas
    );
    if let Some(&def) = program.operands[source.defs()].first() {
        match predicate(def) {
            Some(predicate) => inst.predicate_dst[0] = predicate,
            None => (inst.dst, data_width) = (word(def), def.width),
        }
    }
    let (mut words, mut predicates) = (0, 0);
    for &operand in uses
        .iter()
        .filter(|operand| operand.width != 0 && !operand.has(Operand::TIED))
    {
        if let Some(predicate) = predicate(operand) {
            inst.predicate_src[predicates] = predicate;
            predicates += 1;
            continue;
        }
        inst.src[words] = word(operand);
        inst.neg |= u8::from(operand.has(Operand::NEGATED)) << words;
        inst.abs |= u8::from(operand.has(Operand::ABSOLUTE)) << words;
        words += 1;
        if is_store {
            data_width = operand.width;
        }
    }
    (inst.signed, inst.saturate, inst.high, inst.wrap) =
        (has(SIGNED), has(SATURATE), has(HIGH), has(WRAP));
    if matches!(inst.opcode, Opcode::Tex | Opcode::Tld) {
        inst.second_dst = program.operands[source.defs()]
            .get(2)
            .map_or(Hardware::RZ, |&def| word(def));
    }
    set_variant(&mut inst, source, data_width);
    inst
}

fn set_variant(inst: &mut Inst, source: &machine::Inst, data_width: u8) {
    use Opcode::*;
    let (modifiers, variant) = (source.modifiers, (source.modifiers >> VARIANT_SHIFT) as u8);
    let width = |words: u8| Width::ALL[words.ilog2() as usize];
    match inst.opcode {
        Lop3 | Plop3 => inst.lut = source.imm as u8,
        Lea => inst.shift = source.imm as u8,
        Isetp | Fsetp | Dsetp => {
            inst.compare = find(Compare::ALL, |value| value as u8, variant);
            inst.combine = if modifiers & OR == 0 {
                Combine::And
            } else {
                Combine::Or
            };
        }
        Frnd | F2i | Frnd64 | F2i32From64 => {
            inst.rounding = find(Rounding::ALL, |value| value as u8, variant)
        }
        Hadd2 | Hmul2 | Hfma2 | Hmnmx2 => {
            inst.swizzle = [0, 2, 4].map(|shift| {
                find(
                    Swizzle::ALL,
                    |value| value as u8,
                    source.imm as u8 >> shift & 3,
                )
            });
        }
        // A zero is an immediate here, since `RZ` has no witness.
        ShflIdx | ShflUp | ShflBfly => {
            for source in inst.src[1..]
                .iter_mut()
                .filter(|source| **source == Hardware::RZ)
            {
                *source = Hardware::Immediate(0);
            }
        }
        Atomg | Atoms | Redg | AtomgF32 | RedgF32 => {
            inst.atomic = find(Atomic::ALL, |value| value as u8, variant);
            (inst.offset, inst.width) = (source.imm, width(data_width));
        }
        AtomgCas | AtomsCas => {
            (inst.offset, inst.width) = (source.imm, width(data_width / 2));
            if let Hardware::Register(expected) = inst.src[1] {
                inst.src[2] = Hardware::Register(expected + data_width / 2);
            }
        }
        Ldc | Ldg | Lds | Ldl | Stg | Sts | Stl => {
            (inst.order, inst.offset) =
                (find(Order::ALL, |value| value as u8, variant), source.imm);
            inst.width = if modifiers & HALF == 0 {
                width(data_width)
            } else {
                Width::U16
            };
        }
        Tex | Tld | Suld | Sust | Sured => {
            let [shape, width, channels, has_offsets] = source.imm.to_le_bytes();
            inst.shape = find(Shape::ALL, |value| value as u8, shape);
            inst.width = find(Width::ALL, |value| value as u8, width);
            inst.atomic = find(Atomic::ALL, |value| value as u8, variant);
            (inst.channels, inst.has_offsets) = (channels, has_offsets != 0);
        }
        _ => {}
    }
}
