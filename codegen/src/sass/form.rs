//! How a hardware instruction is written in the machine IR, and read back.
//!
//! Predicates and other operands each fill their slots in order. A guard comes last, and the
//! registers that a guarded result is tied to fill no slot.

use hotshade_isa::sass::{
    Atomic, Combine, Compare, Inst, Opcode, Operand as Hardware, Order, Predicate, Rounding,
    SpecialRegister, Width,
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
/// From here on: the comparison, rounding, atomic or order that the opcode takes.
const VARIANT_SHIFT: u32 = 8;

pub const fn variant(encoding: u8) -> u16 {
    (encoding as u16) << VARIANT_SHIFT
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
        if matches!(inst.opcode, Opcode::Stg | Opcode::Sts | Opcode::Stl) {
            data_width = operand.width;
        }
    }
    (inst.signed, inst.saturate, inst.high, inst.wrap) =
        (has(SIGNED), has(SATURATE), has(HIGH), has(WRAP));
    set_variant(&mut inst, source, data_width);
    inst
}

fn set_variant(inst: &mut Inst, source: &machine::Inst, data_width: u8) {
    fn find<T: Copy>(all: &[T], encoding: impl Fn(T) -> u16, modifiers: u16) -> T {
        all.iter()
            .copied()
            .find(|&value| encoding(value) == modifiers >> VARIANT_SHIFT)
            .unwrap_or(all[0])
    }
    let modifiers = source.modifiers;
    match inst.opcode {
        Opcode::Lop3 | Opcode::Plop3 => inst.lut = source.imm as u8,
        Opcode::Lea => inst.shift = source.imm as u8,
        Opcode::Isetp | Opcode::Fsetp => {
            inst.compare = find(Compare::ALL, |value| value as u16, modifiers);
            inst.combine = if modifiers & OR == 0 {
                Combine::And
            } else {
                Combine::Or
            };
        }
        Opcode::Frnd | Opcode::F2i => {
            inst.rounding = find(Rounding::ALL, |value| value as u16, modifiers)
        }
        Opcode::Atomg | Opcode::Atoms | Opcode::Redg | Opcode::AtomgCas | Opcode::AtomsCas => {
            (inst.atomic, inst.offset) = (
                find(Atomic::ALL, |value| value as u16, modifiers),
                source.imm,
            );
            if let (Opcode::AtomgCas | Opcode::AtomsCas, Hardware::Register(expected)) =
                (inst.opcode, inst.src[1])
            {
                inst.src[2] = Hardware::Register(expected + 1);
            }
        }
        Opcode::Ldc
        | Opcode::Ldg
        | Opcode::Lds
        | Opcode::Ldl
        | Opcode::Stg
        | Opcode::Sts
        | Opcode::Stl => {
            (inst.order, inst.offset) = (
                find(Order::ALL, |value| value as u16, modifiers),
                source.imm,
            );
            inst.width = Width::ALL[data_width.ilog2() as usize];
        }
        _ => {}
    }
}
