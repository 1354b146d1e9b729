//! Two operations that one instruction does.

use hotshade_isa::rdna::Opcode;

use super::vector::Valu;
use super::{SCALAR, Selector, ZERO, tables};
use crate::ir::{Inst, Op, Value};
use crate::machine::Operand;
use crate::rdna::modifier;
use crate::select::orders;

struct BitField {
    word: Value,
    offset: u32,
    width: u32,
    is_signed: bool,
}

/// Whether the instruction for `op` gives a float, and so takes the `clamp` modifier.
fn can_clamp(op: Op) -> bool {
    use Op::*;
    op.is_transcendental()
        || matches!(
            op,
            FAdd | FMul | FMulAdd | FMin | FMax | FFloor | FFract | UToF | IToF
        )
}

impl Selector<'_> {
    fn bit_field(&self, inst: Inst) -> Option<BitField> {
        let (operand, constant) = (inst.arg(0), self.func.bits(inst.arg(1))?);
        let (word, offset, width) = match inst.op {
            Op::And if constant.checked_add(1)?.is_power_of_two() => {
                let (word, offset) = self.func.with_constant(operand, Op::UShr)?;
                (word, offset, constant.count_ones())
            }
            Op::UShr | Op::IShr => {
                let (word, left) = self.func.with_constant(operand, Op::Shl)?;
                (
                    word,
                    constant.checked_sub(left)?,
                    32u32.checked_sub(constant)?,
                )
            }
            _ => return None,
        };
        let is_signed = inst.op == Op::IShr;
        (offset < 32 && width < 32 && offset + width <= 32).then_some(BitField {
            word,
            offset,
            width,
            is_signed,
        })
    }

    /// `and` or `or` with a scalar comparison, which then needs no mask of its own.
    fn combine_with_comparison(&mut self, inst: Inst) -> Option<Operand> {
        let (test, other) = orders(inst).find(|&(test, _)| {
            self.func.op(test).is_comparison()
                && !self.analysis.is_vector(test)
                && self.analysis.uses(test) == 1
        })?;
        let arms = match inst.op {
            Op::And => [self.operand(other), ZERO],
            _ => [Operand::constant(u32::MAX), self.operand(other)],
        };
        self.test(test);
        Some(self.compute(SCALAR, Opcode::SCselectB32, &arms))
    }

    /// Whether any of two or three floats is beyond one bound, as in a test for being off screen,
    /// is one comparison of their minimum or maximum. A NaN counts for nothing either way.
    fn compare_extreme(&mut self, inst: Inst) -> Option<Operand> {
        let only_use = |value: Value| {
            let def = self.func.def(value);
            (matches!(def.op, Op::Or | Op::FLt | Op::FLe) && self.analysis.uses(value) == 1)
                .then_some(def)
        };
        let (a, b) = (only_use(inst.arg(0))?, only_use(inst.arg(1))?);
        let (inner, last) = if b.op == Op::Or { (b, a) } else { (a, b) };
        let (tests, count) = match (inst.op, inner.op) {
            (Op::And, _) => return None,
            (_, Op::Or) => ([only_use(inner.arg(0))?, only_use(inner.arg(1))?, last], 3),
            _ => ([a, b, b], 2),
        };
        let is_shared = |&side: &usize| {
            (tests.iter()).all(|test| test.op == last.op && test.arg(side) == last.arg(side))
        };
        let bound = [0, 1]
            .into_iter()
            .find(is_shared)
            .filter(|_| last.op != Op::Or)?;
        let opcode = [
            [Opcode::VMaxF32, Opcode::VMax3F32],
            [Opcode::VMinF32, Opcode::VMin3F32],
        ][bound][count - 2];
        let extreme = self.valu(opcode, &tests.map(|test| test.arg(1 - bound))[..count]);
        let extreme = self.emit_valu(extreme);
        let mut sources = [Value::ZERO; 2];
        sources[bound] = last.arg(bound);
        let comparison = self.valu(tables::arithmetic(last.op).1, &sources);
        Some(self.emit_valu(comparison.with_source(1 - bound, extreme)))
    }

    pub(super) fn scalar_pattern(&mut self, inst: Inst) -> Option<Operand> {
        if matches!(inst.op, Op::And | Op::Or)
            && self.budget.matches_patterns
            && let Some(mask) =
                (self.combine_with_comparison(inst)).or_else(|| self.compare_extreme(inst))
        {
            return Some(mask);
        }
        // Lane masks are negated so often that even the fast tier looks.
        if matches!(inst.op, Op::And | Op::Or)
            && let Some((negated, other)) =
                orders(inst).find(|&(a, _)| self.func.def(a).op == Op::Not)
        {
            let opcode = if inst.op == Op::And {
                Opcode::SAndNot1B32
            } else {
                Opcode::SOrNot1B32
            };
            return Some(self.salu(
                opcode,
                self.operand(other),
                self.operand(self.func.def(negated).arg(0)),
            ));
        }
        let (opcode, a, b) = match inst.op {
            _ if !self.budget.matches_patterns => return None,
            Op::IAdd => orders(inst).find_map(|(shifted, addend)| {
                let (word, count) = self.func.with_constant(shifted, Op::Shl)?;
                let opcode = tables::SCALAR_SHIFT_ADDS.get(count.checked_sub(1)? as usize)?;
                (self.analysis.uses(shifted) == 1).then(|| (*opcode, word, self.operand(addend)))
            })?,
            // The offset of `array[index + constant]`.
            Op::Shl => {
                let (word, addend) = self.func.with_constant(inst.arg(0), Op::IAdd)?;
                let count = self.func.bits(inst.arg(1))?;
                let opcode = tables::SCALAR_SHIFT_ADDS.get(count.checked_sub(1)? as usize)?;
                (*opcode, word, Operand::constant(addend << count))
            }
            Op::And | Op::UShr | Op::IShr => {
                let field = self.bit_field(inst)?;
                let opcode = if field.is_signed {
                    Opcode::SBfeI32
                } else {
                    Opcode::SBfeU32
                };
                (
                    opcode,
                    field.word,
                    Operand::constant(field.width << 16 | field.offset),
                )
            }
            _ => return None,
        };
        Some(self.salu(opcode, self.operand(a), b))
    }

    #[inline]
    pub(super) fn vector_pattern(&mut self, inst: &Inst) -> Option<Valu> {
        if !self.budget.matches_patterns || matches!(inst.op, Op::FAdd | Op::FMul | Op::FMulAdd) {
            return None;
        }
        self.search_vector_pattern(*inst)
    }

    #[inline(never)]
    fn search_vector_pattern(&mut self, inst: Inst) -> Option<Valu> {
        match inst.op {
            Op::And | Op::UShr | Op::IShr => {
                let field = self.bit_field(inst)?;
                let opcode = if field.is_signed {
                    Opcode::VBfeI32
                } else {
                    Opcode::VBfeU32
                };
                Some(self.valu(
                    opcode,
                    &[
                        field.word,
                        Value::small(field.offset),
                        Value::small(field.width),
                    ],
                ))
            }
            Op::UToF => self.byte_to_float(inst.arg(0)),
            Op::FSaturate => {
                let inner = self.saturable(inst.arg(0), can_clamp)?;
                let mut valu = self.single_valu(&inner);
                valu.modifiers |= modifier::CLAMP;
                Some(valu)
            }
            Op::IAdd
            | Op::Shl
            | Op::Or
            | Op::Xor
            | Op::UMin
            | Op::UMax
            | Op::IMin
            | Op::IMax
            | Op::FMin
            | Op::FMax => orders(inst).find_map(|(inner, other)| self.fuse(inst.op, inner, other)),
            _ => None,
        }
    }

    fn fuse(&self, outer: Op, inner: Value, other: Value) -> Option<Valu> {
        let def = self.func.def(inner);
        let opcode = match (outer, def.op) {
            (Op::IAdd, Op::IMul) if self.fit_24_bits(def) => Opcode::VMadU32U24,
            _ => match tables::fused(outer, def.op)? {
                opcode if self.has_opcode(opcode) => opcode,
                _ => self.median(outer, def.arg(1), other)?,
            },
        };
        // A bit field is better taken by its own instruction, which saves the shift.
        if self.analysis.uses(inner) != 1 || self.bit_field(def).is_some() {
            return None;
        }
        Some(self.valu(opcode, &[def.arg(0), def.arg(1), other]))
            .filter(|valu| valu.excess().is_none())
    }

    /// For a maximum with `low` inside a minimum with `high`. A NaN gives `low` either way.
    fn median(&self, outer: Op, low: Value, high: Value) -> Option<Opcode> {
        let (low, high) = (self.func.bits(low)?, self.func.bits(high)?);
        let (is_ordered, opcode) = match outer {
            Op::UMin => (low < high, Opcode::VMed3U32),
            Op::IMin => ((low as i32) < high as i32, Opcode::VMed3I32),
            Op::FMin => (f32::from_bits(low) < f32::from_bits(high), Opcode::VMed3F32),
            _ => return None,
        };
        is_ordered.then_some(opcode)
    }

    fn byte_to_float(&self, number: Value) -> Option<Valu> {
        let (word, offset) = match self.func.with_constant(number, Op::And) {
            Some((shifted, 0xff)) => self
                .func
                .with_constant(shifted, Op::UShr)
                .filter(|(_, offset)| offset % 8 == 0)
                .unwrap_or((shifted, 0)),
            _ => self
                .func
                .with_constant(number, Op::UShr)
                .filter(|&(_, offset)| offset == 24)?,
        };
        Some(self.valu(*tables::BYTE_TO_FLOAT.get(offset as usize / 8)?, &[word]))
    }
}
