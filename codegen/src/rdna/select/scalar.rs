//! Arithmetic on the scalar unit, lane masks included.

use hotshade_isa::rdna::Opcode;

use super::{EXEC, NULL, SCALAR, Selector, ZERO, is_literal, tables};
use crate::ir::{Inst, Op, Value};
use crate::machine::{Operand, Role};

impl Selector<'_> {
    /// An instruction has room for only one literal.
    fn scalar_pair(&mut self, a: Operand, b: Operand) -> [Operand; 2] {
        if is_literal(a) && is_literal(b) {
            [self.in_scalar(a), b]
        } else {
            [a, b]
        }
    }

    pub(super) fn salu(&mut self, opcode: Opcode, a: Operand, b: Operand) -> Operand {
        let sources = self.scalar_pair(a, b);
        self.compute(SCALAR, opcode, &sources)
    }

    pub(super) fn scalar_operation(&mut self, inst: Inst) -> Operand {
        if inst.op.is_comparison() {
            self.compare(inst);
            return self.compute(
                SCALAR,
                Opcode::SCselectB32,
                &[Operand::constant(u32::MAX), ZERO],
            );
        }
        if let Some(result) = self.scalar_pattern(inst) {
            return result;
        }
        let opcode = scalar_opcode(inst.op);
        let (a, b) = (self.operand(inst.arg(0)), self.operand(inst.arg(1)));
        match inst.op {
            Op::Select => {
                let mut arms = self.scalar_pair(b, self.operand(inst.arg(2)));
                if !self.test(inst.arg(0)) {
                    arms.reverse();
                }
                self.compute(SCALAR, opcode, &arms)
            }
            Op::FNeg | Op::FAbs => self.salu(opcode, a, sign_mask(inst.op)),
            op if op.arity() == 1 => self.compute(SCALAR, opcode, &[a]),
            _ => self.salu(opcode, a, b),
        }
    }

    fn compare(&mut self, inst: Inst) {
        if matches!(inst.op, Op::IEq | Op::INe)
            && inst.arg(1) == Value::ZERO
            && let Some((word, bit)) = self
                .func
                .with_constant(inst.arg(0), Op::And)
                .filter(|(_, bits)| bits.is_power_of_two())
        {
            let opcode = if inst.op == Op::IEq {
                Opcode::SBitcmp0B32
            } else {
                Opcode::SBitcmp1B32
            };
            self.emit(
                Role::Prefix,
                opcode,
                &[],
                &[self.operand(word), Operand::constant(bit.ilog2())],
            );
            return;
        }
        let sources = self.scalar_pair(self.operand(inst.arg(0)), self.operand(inst.arg(1)));
        self.emit(Role::Prefix, scalar_opcode(inst.op), &[], &sources);
    }

    /// Sets SCC, for the next instruction, from a uniform boolean. Returns SCC's value for `true`.
    pub(super) fn test(&mut self, condition: Value) -> bool {
        let (condition, is_negated) = self.look_through(condition, Op::Not);
        let (def, mask) = (self.func.def(condition), self.operand(condition));
        if self.analysis.is_vector(condition) {
            self.emit(Role::Prefix, Opcode::SAndB32, &[NULL], &[mask, EXEC]);
        } else if def.op.is_comparison() {
            self.compare(def);
        } else {
            self.emit(Role::Prefix, Opcode::SCmpLgU32, &[], &[mask, ZERO]);
        }
        !is_negated
    }
}

fn scalar_opcode(op: Op) -> Opcode {
    tables::arithmetic(op)
        .0
        .expect("`needs_vector` covers what the scalar unit lacks")
}

/// The second operand with which a logical instruction does `FNeg` or `FAbs`.
pub(super) fn sign_mask(op: Op) -> Operand {
    Operand::constant(if op == Op::FNeg {
        1 << 31
    } else {
        u32::MAX >> 1
    })
}
