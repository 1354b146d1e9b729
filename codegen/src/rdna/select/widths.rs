//! Arithmetic on 16-bit and 64-bit floats.

use hotshade_isa::rdna::{Features, Opcode};

use super::vector::Valu;
use super::{SCALAR, Selector, VECTOR, tables};
use crate::ir::{Inst, Op, Type, Value};
use crate::machine::{Operand, OperandList, Role, make_tuple, tuple};
use crate::rdna::modifier;

impl Selector<'_> {
    /// A slot of 16 bits would read an inline constant in its own way.
    fn halves_in_register(&mut self, word: Value) -> Operand {
        self.in_scalar(self.operand(word))
    }

    /// A source of a packed instruction, and its modifiers as those of source 0.
    fn packed_source(&mut self, value: Value) -> (Operand, u16) {
        let (mut word, mut is_negated) = self.look_through(value, Op::HNeg);
        let mut modifiers = 0;
        let def = self.func.def(word);
        if def.op == Op::PackHalves
            && let [(low, low_is_high), (high, high_is_high)] =
                [0, 1].map(|half| self.func.half_source(def.arg(half)))
            && low == high
        {
            modifiers = (u16::from(low_is_high) * modifier::FROM_HIGH)
                | (u16::from(!high_is_high) * modifier::HIGH_FROM_LOW);
            let (inner, negates) = self.look_through(low, Op::HNeg);
            (word, is_negated) = (inner, is_negated != negates);
        }
        // On pairs, the bit for the absolute value negates the high half.
        (
            self.halves_in_register(word),
            modifiers | (u16::from(is_negated) * (modifier::NEG | modifier::ABS)),
        )
    }

    pub(super) fn half_valu(&mut self, inst: Inst, opcode: Opcode) -> Valu {
        let [(a, a_is_high), (b, b_is_high)] =
            [0, 1].map(|index| self.func.half_source(inst.arg(index)));
        match inst.op {
            Op::HNeg => Valu::new(
                opcode,
                &[Operand::constant(0x8000_8000), self.operand(inst.arg(0))],
            ),
            Op::HalfToF if a_is_high && !self.has(Features::HALF_REGISTERS) => {
                let shift = Valu::new(
                    Opcode::VLshrrevB32,
                    &[Operand::constant(16), self.operand(a)],
                );
                Valu::new(opcode, &[self.emit_valu(shift)])
            }
            Op::HalfToF => {
                let mut valu = Valu::new(opcode, &[self.halves_in_register(a)]);
                valu.modifiers = u16::from(a_is_high) * modifier::FROM_HIGH;
                valu
            }
            Op::PackHalves => {
                // The numbers of the bytes to take, those of the second source first.
                let bytes =
                    0x0504_0100 + 0x0202 * (u32::from(a_is_high) | u32::from(b_is_high) << 16);
                Valu::new(
                    opcode,
                    &[self.operand(b), self.operand(a), Operand::constant(bytes)],
                )
            }
            op => {
                let (mut sources, mut modifiers) = (OperandList::new(), 0);
                for index in 0..op.arity() {
                    let (source, own) = self.packed_source(inst.arg(index));
                    sources.push(source);
                    modifiers |= own << index;
                }
                let mut valu = Valu::new(opcode, &sources);
                valu.modifiers = modifiers;
                valu
            }
        }
    }

    pub(super) fn double_operation(&mut self, inst: Inst) -> Operand {
        let mut uses = OperandList::new();
        for operand in (0..inst.op.arity()).map(|index| inst.arg(index)) {
            let first = uses.len();
            let words = (0..).zip(self.func.words(&operand));
            uses.extend(words.map(|(place, &word)| self.in_vector_at(self.operand(word), place)));
            make_tuple(&mut uses[first..]);
        }
        self.program.need_registers(2 * uses.len());
        let opcode = tables::double(inst.op);
        match inst.ty {
            Type::Bool => self.compute(SCALAR, opcode, &uses),
            Type::Words => {
                let low = self.program.new_temps(VECTOR, 2);
                self.emit(Role::Pure, opcode, &tuple([low, low.plus(1)]), &uses);
                low
            }
            _ => self.compute(VECTOR, opcode, &uses),
        }
    }
}
