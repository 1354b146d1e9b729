//! Arithmetic on 16-bit and 64-bit floats.

use hotshade_isa::sass::{Compare, Opcode, Rounding, Swizzle};

use super::logic::{A, B};
use super::memory::pair;
use super::{REGISTERS, Selector, ZERO, is_register, negated_if};
use crate::ir::{Inst, Op, Type, Value};
use crate::machine::{Operand, OperandList, Role};
use crate::sass::form::{HIGH, SIGNED, TRUE, swizzle, variant};

const SIGN: u32 = 1 << 31;
const BOTH_SIGNS: u32 = 0x8000_8000;

#[rustfmt::skip]
fn double_opcode(op: Op) -> (Opcode, u16) {
    let (rounding, compare) = (|way: Rounding| variant(way as u8), |test: Compare| variant(test as u8));
    match op {
        Op::DAdd    => (Opcode::Dadd, 0),
        Op::DMul    => (Opcode::Dmul, 0),
        Op::DMulAdd => (Opcode::Dfma, 0),
        Op::DFloor  => (Opcode::Frnd64, rounding(Rounding::Down)),
        Op::DCeil   => (Opcode::Frnd64, rounding(Rounding::Up)),
        Op::DTrunc  => (Opcode::Frnd64, rounding(Rounding::TowardZero)),
        Op::DRound  => (Opcode::Frnd64, rounding(Rounding::NearestEven)),
        Op::DRcp    => (Opcode::MufuRcp64h, 0),
        Op::DRsqrt  => (Opcode::MufuRsq64h, 0),
        Op::DEq     => (Opcode::Dsetp, compare(Compare::Eq)),
        Op::DLt     => (Opcode::Dsetp, compare(Compare::Lt)),
        Op::DLe     => (Opcode::Dsetp, compare(Compare::Le)),
        Op::DToF    => (Opcode::F2f32From64, 0),
        Op::DToU    => (Opcode::F2i32From64, rounding(Rounding::TowardZero)),
        Op::DToI    => (Opcode::F2i32From64, rounding(Rounding::TowardZero) | SIGNED),
        Op::FToD    => (Opcode::F2f64From32, 0),
        Op::UToD    => (Opcode::I2f64From32, 0),
        _           => (Opcode::I2f64From32, SIGNED),
    }
}

impl Selector<'_> {
    /// A source of a packed instruction, with its negation as a modifier, and the halves to take.
    fn halves(&mut self, value: Value) -> (Operand, Swizzle) {
        let (mut word, mut is_negated) = self.look_through(value, Op::HNeg);
        let (def, mut swizzle) = (self.func.def(word), Swizzle::Both);
        if def.op == Op::PackHalves && def.arg(0) == def.arg(1) {
            let (source, is_high) = self.func.half_source(def.arg(0));
            let (inner, negates) = self.look_through(source, Op::HNeg);
            (word, is_negated) = (inner, is_negated != negates);
            swizzle = if is_high { Swizzle::High } else { Swizzle::Low };
        }
        let operand = self.operand(word);
        if operand.bits().is_some() && !is_negated && swizzle == Swizzle::Both {
            return (operand, swizzle);
        }
        (negated_if(self.in_register(operand), is_negated), swizzle)
    }

    pub(super) fn half_arithmetic(&mut self, inst: Inst) -> Operand {
        let opcode = match inst.op {
            Op::HAdd => Opcode::Hadd2,
            Op::HMul => Opcode::Hmul2,
            Op::HMulAdd => Opcode::Hfma2,
            _ => Opcode::Hmnmx2,
        };
        let mut sources = [0, 1, 2].map(|index| self.halves(inst.arg(index)));
        let is_swapped = !is_register(sources[0].0);
        sources.swap(0, is_swapped.into());
        sources[0].0 = self.in_register(sources[0].0);
        if !is_register(sources[1].0) {
            sources[2].0 = self.in_register(sources[2].0);
        }
        let mut uses: OperandList = sources[..inst.op.arity()]
            .iter()
            .map(|source| source.0)
            .collect();
        uses.extend((opcode == Opcode::Hmnmx2).then(|| negated_if(TRUE, inst.op == Op::HMax)));
        self.compute_with(opcode, 0, swizzle(sources.map(|source| source.1)), &uses)
    }

    /// `HNeg`, `HalfToF` or `PackHalves`.
    pub(super) fn half_bits(&mut self, inst: Inst) -> Operand {
        let [(low, low_is_high), (high, high_is_high)] =
            [0, 1].map(|index| self.func.half_source(inst.arg(index)));
        let rounded = [1, 0].map(|index| self.look_through(inst.arg(index), Op::FToHalf));
        match inst.op {
            Op::HNeg => {
                let word = self.in_register(self.operand(inst.arg(0)));
                self.compute_with(
                    Opcode::Lop3,
                    0,
                    A ^ B,
                    &[word, Operand::constant(BOTH_SIGNS), ZERO],
                )
            }
            Op::HalfToF => self.on_register(
                Opcode::Hadd2F32,
                if low_is_high { HIGH } else { 0 },
                self.operand(low),
            ),
            _ if rounded.iter().all(|source| source.1) => {
                let sources = rounded.map(|(float, _)| self.in_register(self.operand(float)));
                self.compute(Opcode::F2fp, 0, &sources)
            }
            _ => {
                // The numbers of the bytes to take, those of the first source first.
                let bytes = 0x5410 + 0x22 * (u32::from(low_is_high) | u32::from(high_is_high) << 8);
                let [low, high] = [low, high].map(|word| self.in_register(self.operand(word)));
                self.compute(Opcode::Prmt, 0, &[low, Operand::constant(bytes), high])
            }
        }
    }

    /// Adds a pair with its negation as a modifier, or if that is allowed, the high word as an immediate.
    fn push_double(&mut self, uses: &mut OperandList, double: Value, may_be_immediate: bool) {
        let (&[low, high], first) = (self.func.words(&double), uses.len()) else {
            unreachable!("a double has two words");
        };
        if low == Value::ZERO && (high == Value::ZERO || high.is_constant() && may_be_immediate) {
            return uses.push(self.operand(high));
        }
        let (high, is_negated) = match self.func.with_constant(high, Op::Xor) {
            Some((positive, SIGN)) => (positive, true),
            _ => (high, false),
        };
        self.push_tuple(uses, &[low, high]);
        uses[first] = negated_if(uses[first], is_negated);
    }

    pub(super) fn double_operation(&mut self, inst: Inst) -> Operand {
        let ((opcode, modifiers), mut uses) = (double_opcode(inst.op), OperandList::new());
        if matches!(inst.op, Op::DRcp | Op::DRsqrt) {
            let high = self.in_register(self.operand(self.func.words(&inst.arg(0))[1]));
            // The words of a result are consecutive temps.
            let low = self.copy(ZERO);
            self.compute(opcode, 0, &[high]);
            return low;
        }
        if inst.op.takes_doubles() {
            for index in 0..inst.op.arity() {
                let may_be_immediate = index > 0 && uses.iter().all(|&source| is_register(source));
                self.push_double(&mut uses, inst.arg(index), may_be_immediate);
            }
        } else {
            uses.push(self.in_register(self.operand(inst.arg(0))));
        }
        self.program.need_registers(uses.len() + 4);
        if inst.ty == Type::Words {
            let low = self.program.new_temps(REGISTERS, 2);
            self.emit(Role::Pure, opcode, modifiers, &pair(low), &uses);
            return low;
        }
        let result = self.compute(opcode, modifiers, &uses);
        if opcode != Opcode::F2i32From64 {
            return result;
        }
        // The hardware turns NaN into the top bit.
        uses.push(ZERO);
        let is_number = self.compute(Opcode::Dsetp, variant(Compare::Num as u8), &uses);
        self.compute(Opcode::Sel, 0, &[result, ZERO, is_number])
    }
}
