//! Integer and float arithmetic.

use hotshade_isa::sass::{Opcode, Rounding, Sm};

use super::logic::{A, B};
use super::{Selector, ZERO, is_register, negated_if};
use crate::ir::{Inst, Op, Value};
use crate::machine::Operand;
use crate::sass::form::{HIGH, SATURATE, SIGNED, TRUE, WRAP, variant};
use crate::select::orders;

const SIGN: u32 = 1 << 31;

/// The operations on one float that are one instruction.
#[rustfmt::skip]
fn float_function(op: Op) -> Option<(Opcode, u16)> {
    let rounding = |rounding: Rounding| variant(rounding as u8);
    Some(match op {
        Op::FFloor => (Opcode::Frnd, rounding(Rounding::Down)),
        Op::FCeil  => (Opcode::Frnd, rounding(Rounding::Up)),
        Op::FTrunc => (Opcode::Frnd, rounding(Rounding::TowardZero)),
        Op::FRound => (Opcode::Frnd, rounding(Rounding::NearestEven)),
        Op::FToU   => (Opcode::F2i, rounding(Rounding::TowardZero)),
        Op::FToI   => (Opcode::F2i, rounding(Rounding::TowardZero) | SIGNED),
        Op::FRcp   => (Opcode::MufuRcp, 0),
        Op::FRsqrt => (Opcode::MufuRsq, 0),
        Op::FSqrt  => (Opcode::MufuSqrt, 0),
        Op::FExp2  => (Opcode::MufuEx2, 0),
        Op::FLog2  => (Opcode::MufuLg2, 0),
        Op::FSin   => (Opcode::MufuSin, 0),
        Op::FCos   => (Opcode::MufuCos, 0),
        _ => return None,
    })
}

/// `I2FP` needs no scoreboard.
pub fn integer_to_float(sm: &Sm) -> Opcode {
    if sm.has(Opcode::I2fp) {
        Opcode::I2fp
    } else {
        Opcode::I2f
    }
}

fn is_rounding(op: Op) -> bool {
    matches!(op, Op::FFloor | Op::FCeil | Op::FTrunc | Op::FRound)
}

impl Selector<'_> {
    /// A float source, with its negation and absolute value as modifiers.
    #[inline]
    pub(super) fn float(&self, value: Value) -> Operand {
        let (value, is_negated) = self.look_through(value, Op::FNeg);
        let (value, is_absolute) = self.look_through(value, Op::FAbs);
        let operand = self.operand(value);
        match operand.bits() {
            Some(bits) => Operand::constant(
                if is_absolute { bits & !SIGN } else { bits } ^ if is_negated { SIGN } else { 0 },
            ),
            None => negated_if(
                operand.with(if is_absolute { Operand::ABSOLUTE } else { 0 }),
                is_negated,
            ),
        }
    }

    /// Two sources that commute, with a register first.
    #[inline]
    fn commuted(&mut self, a: Operand, b: Operand) -> [Operand; 2] {
        if is_register(a) {
            [a, b]
        } else {
            [self.in_register(b), a]
        }
    }

    /// The sources of `a * b + c`, of which the last two may be something else than a register.
    fn product_and_addend(&mut self, a: Operand, b: Operand, c: Operand) -> [Operand; 3] {
        let [a, b] = self.commuted(a, b);
        [
            a,
            b,
            if is_register(b) {
                c
            } else {
                self.in_register(c)
            },
        ]
    }

    pub(super) fn arithmetic(&mut self, inst: Inst) -> Operand {
        let (a, b) = (self.operand(inst.arg(0)), self.operand(inst.arg(1)));
        match inst.op {
            Op::IAdd | Op::ISub => self.sum(inst),
            Op::IMul | Op::UMulHigh => {
                let sources = self.product_and_addend(a, b, ZERO);
                let (opcode, modifiers) = if inst.op == Op::IMul {
                    (Opcode::Imad, SIGNED)
                } else {
                    (Opcode::ImadHi, 0)
                };
                self.compute(opcode, modifiers, &sources)
            }
            Op::UMin | Op::UMax | Op::IMin | Op::IMax => {
                let [a, b] = self.commuted(a, b);
                let modifiers = if matches!(inst.op, Op::IMin | Op::IMax) {
                    SIGNED
                } else {
                    0
                };
                self.compute(
                    Opcode::Vimnmx,
                    modifiers,
                    &[
                        a,
                        b,
                        negated_if(TRUE, matches!(inst.op, Op::UMax | Op::IMax)),
                    ],
                )
            }
            Op::Shl | Op::UShr | Op::IShr => self.shift(inst.op, a, b),
            Op::CountOnes => self.on_register(Opcode::Popc, 0, a),
            Op::ReverseBits => self.on_register(Opcode::Brev, 0, a),
            Op::LeadingZeros => self.on_register(Opcode::FloSh, 0, a),
            Op::TrailingZeros => {
                let reversed = self.on_register(Opcode::Brev, 0, a);
                self.on_register(Opcode::FloSh, 0, reversed)
            }
            Op::Select => {
                let (yes, no) = (b, self.operand(inst.arg(2)));
                let condition = self.predicate(inst.arg(0), is_register(yes));
                let [a, b] = self.commuted(yes, no);
                self.compute(Opcode::Sel, 0, &[a, b, condition])
            }
            Op::UToF | Op::IToF => self.on_register(
                integer_to_float(self.target.sm),
                if inst.op == Op::IToF { SIGNED } else { 0 },
                a,
            ),
            Op::FToHalf => {
                let a = self.in_register(a);
                self.compute(Opcode::F2fp, 0, &[ZERO, a])
            }
            Op::FNeg | Op::FAbs => {
                let (table, mask) = if inst.op == Op::FNeg {
                    (A ^ B, SIGN)
                } else {
                    (A & B, !SIGN)
                };
                let a = self.in_register(a);
                self.compute_with(Opcode::Lop3, 0, table, &[a, Operand::constant(mask), ZERO])
            }
            _ => self.float_arithmetic(inst, 0),
        }
    }

    pub(super) fn on_register(
        &mut self,
        opcode: Opcode,
        modifiers: u16,
        source: Operand,
    ) -> Operand {
        let source = self.in_register(source);
        self.compute(opcode, modifiers, &[source])
    }

    fn shift(&mut self, op: Op, value: Operand, count: Operand) -> Operand {
        let value = self.in_register(value);
        let (count, wrap) = count
            .bits()
            .map_or((count, WRAP), |bits| (Operand::constant(bits % 32), 0));
        match op {
            Op::Shl => self.compute(Opcode::ShfL, wrap, &[value, count, ZERO]),
            Op::UShr => self.compute(Opcode::ShfR, wrap | HIGH, &[ZERO, count, value]),
            _ => self.compute(Opcode::ShfR, wrap | HIGH | SIGNED, &[ZERO, count, value]),
        }
    }

    /// The terms of a sum or a difference.
    fn terms(&self, inst: Inst) -> [Operand; 2] {
        let second = self.operand(inst.arg(1));
        let second = match (inst.op, second.bits()) {
            (Op::ISub, Some(bits)) => Operand::constant(bits.wrapping_neg()),
            (op, _) => negated_if(second, op == Op::ISub),
        };
        [self.operand(inst.arg(0)), second]
    }

    fn sum(&mut self, inst: Inst) -> Operand {
        if self.budget.matches_patterns
            && inst.op == Op::IAdd
            && let Some(fused) =
                orders(inst).find_map(|(inner, addend)| self.fused_sum(inner, self.operand(addend)))
        {
            return fused;
        }
        let [a, b] = self.terms(inst);
        self.add(a, b)
    }

    pub(super) fn add(&mut self, a: Operand, b: Operand) -> Operand {
        let [a, b] = self.commuted(a, b);
        self.compute(Opcode::Iadd3, 0, &[a, b, ZERO])
    }

    /// `inner + addend`, if one instruction also computes `inner`.
    fn fused_sum(&mut self, inner: Value, addend: Operand) -> Option<Operand> {
        let def = self.func.def(inner);
        if !matches!(def.op, Op::IAdd | Op::ISub | Op::IMul | Op::Shl)
            || self.analysis.uses(inner) != 1
        {
            return None;
        }
        let [a, b] = self.terms(def);
        if def.op == Op::Shl {
            let count = b.bits().filter(|_| is_register(a))?;
            return Some(self.compute_with(Opcode::Lea, 0, (count % 32) as u8, &[a, addend]));
        }
        let mut sources = [a, b, addend];
        if sources
            .iter()
            .filter(|&&source| !is_register(source))
            .count()
            > 1
        {
            return None;
        }
        if def.op == Op::IMul {
            let sources = self.product_and_addend(a, b, addend);
            return Some(self.compute(Opcode::Imad, SIGNED, &sources));
        }
        let immediate = sources.iter().position(|&source| !is_register(source));
        sources.swap(1, immediate.unwrap_or(1));
        Some(self.compute(Opcode::Iadd3, 0, &sources))
    }

    fn float_arithmetic(&mut self, inst: Inst, modifiers: u16) -> Operand {
        if inst.op == Op::FAdd
            && let Some((values, is_negated)) = self.contraction(inst)
        {
            let [a, b, c] = values.map(|value| self.float(value));
            let a = if is_negated { self.in_register(a) } else { a };
            let sources = self.product_and_addend(negated_if(a, is_negated), b, c);
            return self.compute(Opcode::Ffma, modifiers, &sources);
        }
        let (a, b) = (self.float(inst.arg(0)), self.float(inst.arg(1)));
        match inst.op {
            Op::FAdd | Op::FMul => {
                let sources = self.commuted(a, b);
                self.compute(
                    if inst.op == Op::FAdd {
                        Opcode::Fadd
                    } else {
                        Opcode::Fmul
                    },
                    modifiers,
                    &sources,
                )
            }
            Op::FMulAdd => {
                let sources = self.product_and_addend(a, b, self.float(inst.arg(2)));
                self.compute(Opcode::Ffma, modifiers, &sources)
            }
            Op::FMin | Op::FMax => {
                let [a, b] = self.commuted(a, b);
                self.compute(
                    Opcode::Fmnmx,
                    0,
                    &[a, b, negated_if(TRUE, inst.op == Op::FMax)],
                )
            }
            Op::FSaturate => match self.saturable(inst.arg(0), |op| {
                matches!(op, Op::FAdd | Op::FMul | Op::FMulAdd)
            }) {
                Some(inner) => self.float_arithmetic(inner, SATURATE),
                None => {
                    let a = self.in_register(a);
                    self.compute(Opcode::Fadd, SATURATE, &[ZERO, a])
                }
            },
            Op::FToU | Op::FToI
                if self.budget.matches_patterns && is_rounding(self.func.def(inst.arg(0)).op) =>
            {
                // The conversion can round by itself.
                let inner = self.func.def(inst.arg(0));
                let rounding = float_function(inner.op).map_or(0, |(_, modifiers)| modifiers);
                let signed = if inst.op == Op::FToI { SIGNED } else { 0 };
                self.on_register(Opcode::F2i, rounding | signed, self.float(inner.arg(0)))
            }
            op => {
                let (opcode, modifiers) =
                    float_function(op).expect("the builder expands what this chip lacks");
                self.on_register(opcode, modifiers, a)
            }
        }
    }
}
