//! Comparisons, and logic on words and on predicates by truth table.

use hotshade_isa::sass::{Compare, Opcode};

use super::{Selector, ZERO, is_register};
use crate::ir::{Inst, Op, Type, Value};
use crate::machine::Operand;
use crate::sass::form::{OR, SIGNED, TRUE, variant};
use crate::select::orders;

// The truth tables of the three sources.
pub const A: u8 = 0xf0;
pub const B: u8 = 0xcc;
pub const C: u8 = 0xaa;

/// A comparison, and the one that holds with its operands exchanged.
#[rustfmt::skip]
fn comparison(op: Op) -> [Compare; 2] {
    match op {
        Op::IEq | Op::FEq           => [Compare::Eq, Compare::Eq],
        Op::INe                     => [Compare::Ne, Compare::Ne],
        Op::ULt | Op::ILt | Op::FLt => [Compare::Lt, Compare::Gt],
        Op::ULe | Op::ILe | Op::FLe => [Compare::Le, Compare::Ge],
        Op::FNe                     => [Compare::Neu, Compare::Neu],
        Op::FNotLt                  => [Compare::Geu, Compare::Leu],
        Op::FNotLe                  => [Compare::Gtu, Compare::Ltu],
        _ => unreachable!("{op:?} is not a comparison"),
    }
}

pub fn combine(op: Op, a: u8, b: u8) -> u8 {
    match op {
        Op::And => a & b,
        Op::Or => a | b,
        _ => a ^ b,
    }
}

impl Selector<'_> {
    /// `(inst) and other`, or with the modifier [`OR`] `(inst) or other`.
    pub(super) fn compare(&mut self, inst: Inst, modifiers: u16, other: Operand) -> Operand {
        let is_float = inst.op.is_float();
        let mut sources = [0, 1].map(|index| {
            if is_float {
                self.float(inst.arg(index))
            } else {
                self.operand(inst.arg(index))
            }
        });
        let is_swapped = !is_register(sources[0]);
        sources.swap(0, is_swapped.into());
        let signed = if matches!(inst.op, Op::IEq | Op::INe | Op::ILt | Op::ILe) {
            SIGNED
        } else {
            0
        };
        let modifiers =
            modifiers | signed | variant(comparison(inst.op)[usize::from(is_swapped)] as u8);
        let first = self.in_register(sources[0]);
        self.compute(
            if is_float {
                Opcode::Fsetp
            } else {
                Opcode::Isetp
            },
            modifiers,
            &[first, sources[1], other],
        )
    }

    pub(super) fn logic(&mut self, inst: Inst) -> Operand {
        if inst.op == Op::Not {
            return self.truth_table(inst.ty, &[inst.arg(0)], |[a, ..]| !a);
        }
        for (inner, other) in orders(inst).filter(|_| self.budget.matches_patterns) {
            let def = self.func.def(inner);
            if inner.is_constant() || self.analysis.uses(inner) != 1 {
                continue;
            }
            if def.op.is_comparison() && inst.op != Op::Xor {
                return self.compare(
                    def,
                    if inst.op == Op::Or { OR } else { 0 },
                    self.predicate(other, true),
                );
            }
            let leaves = [def.arg(0), def.arg(1), other];
            if matches!(def.op, Op::And | Op::Or | Op::Xor)
                && leaves.iter().filter(|leaf| leaf.is_constant()).count() < 2
            {
                return self.truth_table(inst.ty, &leaves, |[a, b, c]| {
                    combine(inst.op, combine(def.op, a, b), c)
                });
            }
        }
        self.truth_table(inst.ty, &[inst.arg(0), inst.arg(1)], |[a, b, _]| {
            combine(inst.op, a, b)
        })
    }

    /// `function` gets the truth table of each leaf.
    fn truth_table(
        &mut self,
        ty: Type,
        leaves: &[Value],
        function: impl Fn([u8; 3]) -> u8,
    ) -> Operand {
        let mut tables = [A, B, C];
        if ty == Type::Bool {
            let sources: [Operand; 3] = std::array::from_fn(|index| {
                leaves
                    .get(index)
                    .map_or(TRUE, |&leaf| self.predicate(leaf, true))
            });
            return self.compute_with(Opcode::Plop3, 0, function(tables), &sources);
        }
        let (mut sources, mut inversions) = ([ZERO; 3], [0; 3]);
        for (index, &leaf) in leaves.iter().enumerate() {
            let (leaf, is_inverted) = self.look_through(leaf, Op::Not);
            (sources[index], inversions[index]) =
                (self.operand(leaf), if is_inverted { u8::MAX } else { 0 });
        }
        let immediate = sources
            .iter()
            .position(|&source| !is_register(source))
            .unwrap_or(1);
        sources.swap(1, immediate);
        tables.swap(1, immediate);
        let sources = [
            self.in_register(sources[0]),
            sources[1],
            self.in_register(sources[2]),
        ];
        self.compute_with(
            Opcode::Lop3,
            0,
            function(std::array::from_fn(|index| {
                tables[index] ^ inversions[index]
            })),
            &sources,
        )
    }
}
