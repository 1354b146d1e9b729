//! Algebraic rewrites.
//!
//! Every rule keeps every bit of the result, a NaN's payload aside. None reassociates floats or
//! assumes that they are finite. Each gives an operand, a constant or something simpler, so the
//! rules cannot loop.

use super::Builder;
use crate::ir::{Inst, Op, Type, Value};

const SIGN: u32 = 0x8000_0000;
const FLOAT_ONE: u32 = 1f32.to_bits();
const FLOAT_MINUS_ONE: u32 = (-1f32).to_bits();

impl Builder {
    pub(super) fn simplify_unary(&mut self, op: Op, a: Value) -> Option<Value> {
        let def = self.func.def(a);
        let inner = def.arg(0);
        Some(match (op, def.op) {
            (Op::Not, Op::Not) | (Op::FNeg, Op::FNeg) | (Op::HNeg, Op::HNeg) => inner,
            (Op::Not, _) => match def.op.negated()? {
                (opposite, true) => self.binary(opposite, def.arg(1), inner),
                (opposite, false) => self.binary(opposite, inner, def.arg(1)),
            },
            (Op::FAbs, Op::FNeg) => self.unary(Op::FAbs, inner),
            (Op::FAbs, Op::FAbs | Op::FSaturate | Op::UToF) | (Op::FSaturate, Op::FSaturate) => a,
            (Op::FRcp, Op::FSqrt) => self.unary(Op::FRsqrt, inner),
            (Op::IToF, _) if self.is_non_negative(a) => self.unary(Op::UToF, a),
            _ => return None,
        })
    }

    /// If the operation commutes and has a constant operand, that is `b`.
    #[inline]
    pub(super) fn simplify_binary(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        if op == Op::PackHalves {
            return (self.func.half_source(b) == (a, true)).then_some(a);
        }
        if let Some(bits) = self.func.bits(b) {
            return match (op, bits) {
                (Op::FAdd, SIGN) | (Op::FMul, FLOAT_ONE) => Some(a),
                (Op::FMul, FLOAT_MINUS_ONE) => Some(self.unary(Op::FNeg, a)),
                _ if op.is_float() => None,
                _ if op.is_comparison() => self.compare_with_constant(op, a, bits),
                _ => self.combine_with_constant(op, a, b, bits),
            };
        }
        if a == b {
            return Some(match op {
                Op::And | Op::Or | Op::UMin | Op::UMax | Op::IMin | Op::IMax => a,
                Op::ISub | Op::Xor => self.typed_constant(self.func.ty(a), 0),
                Op::IEq | Op::ULe | Op::ILe => Value::TRUE,
                Op::INe | Op::ULt | Op::ILt => Value::FALSE,
                _ => return None,
            });
        }
        let bits = self.func.bits(a)?;
        Some(match op {
            Op::Shl | Op::UShr | Op::IShr if bits == 0 => a,
            Op::ULe if bits == 0 => Value::TRUE,
            Op::ULe if bits > self.func.known(b).max => Value::FALSE,
            Op::ULt if bits >= self.func.known(b).max => Value::FALSE,
            Op::ILt | Op::ILe if bits < SIGN && self.is_non_negative(b) => {
                self.binary(unsigned(op), a, b)
            }
            _ => return None,
        })
    }

    fn combine_with_constant(&mut self, op: Op, a: Value, b: Value, bits: u32) -> Option<Value> {
        let known = self.func.known(a);
        let nested = self.func.with_constant(a, op);
        Some(match (op, bits, nested) {
            (Op::IAdd | Op::Or | Op::Xor | Op::UMax, 0, _) | (Op::IMul, 1, _) => a,
            (Op::IMul | Op::UMulHigh | Op::UMin, 0, _) | (Op::Or, u32::MAX, _) => b,
            (Op::Xor, u32::MAX, _) => self.unary(Op::Not, a),
            (Op::ISub, ..) => self.binary_with(Op::IAdd, a, bits.wrapping_neg()),
            (Op::IMul, ..) if bits.is_power_of_two() => self.binary_with(Op::Shl, a, bits.ilog2()),
            // Neighbouring cells of a grid or a hash then share one multiplication.
            (Op::IMul, _, None) if self.func.with_constant(a, Op::IAdd).is_some() => {
                let (x, addend) = self.func.with_constant(a, Op::IAdd)?;
                let product = self
                    .table
                    .get(&Inst::pure(op, Type::Word, [x, b, Value::ZERO]))?;
                self.binary_with(Op::IAdd, product, addend.wrapping_mul(bits))
            }
            (Op::And, ..) if known.ones & !bits == 0 => a,
            (Op::And, ..) if known.ones & bits == 0 => self.typed_constant(self.func.ty(a), 0),
            (Op::UMin, ..) if known.max <= bits => a,
            (Op::IMax, 0, _) if known.max < SIGN => a,
            (Op::IMin, ..SIGN, _) if known.max < SIGN => self.binary(Op::UMin, a, b),

            (Op::Shl | Op::UShr | Op::IShr, 0, _) => a,
            (Op::Shl | Op::UShr | Op::IShr, 32.., _) => self.binary_with(op, a, bits % 32),
            (Op::IShr, ..) if known.max < SIGN => self.binary(Op::UShr, a, b),
            // A boolean that is packed into flags.
            (Op::Shl, _, None) if self.is_word_of_bool(a) => {
                let flag = self.constant(1 << bits);
                self.select(self.func.def(a).arg(0), flag, Value::ZERO)
            }
            // Signed division takes the sign bit this way.
            (Op::UShr, 31, None) if self.func.op(a) == Op::IShr => {
                self.binary(op, self.func.def(a).arg(0), b)
            }
            (Op::Shl | Op::UShr, _, Some((x, first))) => match first + bits {
                32.. => Value::ZERO,
                total => self.binary_with(op, x, total),
            },
            (Op::IAdd | Op::IMul | Op::And | Op::Or | Op::Xor | Op::UMin, _, Some((x, first))) => {
                let merged = super::evaluate::evaluate(op, [first, bits, 0])?;
                self.binary_with(op, x, merged)
            }
            _ => return None,
        })
    }

    fn is_word_of_bool(&self, value: Value) -> bool {
        let def = self.func.def(value);
        def.op == Op::Select && def.args()[1..] == [Value::ONE, Value::ZERO]
    }

    fn compare_with_constant(&mut self, op: Op, a: Value, bits: u32) -> Option<Value> {
        let known = self.func.known(a);
        let impossible = bits > known.max || bits & !known.ones != 0;
        Some(match op {
            Op::IEq | Op::INe if impossible => Value::boolean(op == Op::INe),
            Op::IEq | Op::INe => {
                // A boolean that was kept as a number.
                let select = Some(self.func.def(a)).filter(|def| def.op == Op::Select)?;
                let arms = [
                    self.func.bits(select.arg(1))?,
                    self.func.bits(select.arg(2))?,
                ];
                let [yes, no] = arms.map(|arm| Value::boolean((arm == bits) == (op == Op::IEq)));
                self.select(select.arg(0), yes, no)
            }
            Op::ULt if bits == 0 => Value::FALSE,
            Op::ULt if known.max < bits => Value::TRUE,
            Op::ULe if known.max <= bits => Value::TRUE,
            Op::ILt | Op::ILe if (bits | known.max) < SIGN => {
                self.binary_with(unsigned(op), a, bits)
            }
            _ => return None,
        })
    }

    /// A constant factor is `b`.
    pub(super) fn simplify_mul_add(&mut self, a: Value, b: Value, c: Value) -> Option<Value> {
        let product_is_exact = match (self.func.bits(a), self.func.bits(b)) {
            (_, Some(FLOAT_ONE | FLOAT_MINUS_ONE)) => true,
            (Some(a), Some(b)) => {
                let (a, b) = (f32::from_bits(a), f32::from_bits(b));
                f64::from(a * b) == f64::from(a) * f64::from(b)
            }
            _ => false,
        };
        (product_is_exact || self.func.bits(c) == Some(SIGN)).then(|| {
            let product = self.binary(Op::FMul, a, b);
            self.binary(Op::FAdd, product, c)
        })
    }

    pub(super) fn simplify_select(&mut self, test: Value, yes: Value, no: Value) -> Option<Value> {
        if test == Value::TRUE || yes == no {
            return Some(yes);
        }
        if test == Value::FALSE {
            return Some(no);
        }
        let def = self.func.def(test);
        if def.op == Op::Not {
            return Some(self.select(def.arg(0), no, yes));
        }
        if self.func.ty(yes) != Type::Bool {
            return None;
        }
        // Booleans are masks or predicates, for which logic is all that targets have.
        Some(if no == Value::FALSE || no == test {
            self.binary(Op::And, test, yes)
        } else if yes == Value::TRUE || yes == test {
            self.binary(Op::Or, test, no)
        } else {
            let opposite = self.unary(Op::Not, test);
            if no == Value::TRUE {
                return Some(self.binary(Op::Or, opposite, yes));
            }
            let taken = self.binary(Op::And, test, yes);
            let not_taken = self.binary(Op::And, opposite, no);
            self.binary(Op::Or, taken, not_taken)
        })
    }

    /// Whether the top bit of `value` is known to be clear, so that it is the same number signed or
    /// unsigned.
    pub fn is_non_negative(&self, value: Value) -> bool {
        self.func.known(value).max < SIGN
    }
}

fn unsigned(comparison: Op) -> Op {
    if comparison == Op::ILt {
        Op::ULt
    } else {
        Op::ULe
    }
}
