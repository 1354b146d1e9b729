//! Builds the IR in one pass, and optimises it on the way. It knows nothing of naga.
//!
//! Before an instruction is appended, it is put in canonical form, constant-folded, simplified,
//! given its known bits, and looked up among the values in scope. That is dominator-based value
//! numbering (Briggs, Cooper and Simpson, "Value Numbering", 1997), done during construction as in
//! Click and Paleczny's "A Simple Graph-Based Intermediate Representation" (1995). Variables become
//! SSA values as they are read and written, and small branches become selects. No later pass
//! repeats any of this.

mod double;
mod evaluate;
mod float;
mod float_parts;
mod flow;
mod half;
mod image;
mod integer;
mod long;
mod memory;
mod ranges;
mod simplify;
mod slots;
mod stages;
mod subgroup;
mod table;

pub use evaluate::evaluate;
pub use flow::Depth;
pub use image::ImageRequest;
pub use memory::AliasClass;
pub use slots::Slot;
pub use subgroup::{Collective, quad_pattern};

use std::hash::BuildHasher;
use std::hint::select_unpredictable;

use rustc_hash::FxBuildHasher;

use crate::ir::{Function, Inst, Known, Op, Type, Value};
use crate::options::{Budget, Chip};

#[derive(Default)]
pub struct Builder {
    pub func: Function,
    pub chip: Chip,
    budget: Budget,
    table: table::ValueTable,
    slots: slots::Slots,
    flow: flow::Flow,
    /// What the branches that lead here say about values.
    assumptions: Vec<ranges::Assumption>,
    memory: memory::MemoryState,
    /// A running total of what the code so far would cost to run speculatively.
    cost: u64,
    /// Whether any 64-bit number has been made. Until then, no operand needs to be tested for being
    /// one.
    has_pairs: bool,
}

/// The cost of an instruction that must not run speculatively.
const UNSPECULATABLE: u64 = 1 << 24;

impl Builder {
    /// Starts a new function, of roughly this many expressions.
    pub fn reset(&mut self, chip: Chip, budget: Budget, weight: u64) {
        self.func.clear();
        (self.chip, self.budget) = (chip, budget);
        self.table.clear(4 * weight);
        self.slots.clear();
        self.flow.clear();
        self.assumptions.clear();
        (self.cost, self.has_pairs) = (0, false);
        self.reset_memory();
    }

    pub fn constant(&mut self, bits: u32) -> Value {
        self.func.constant(bits)
    }

    pub fn float(&mut self, number: f32) -> Value {
        self.constant(number.to_bits())
    }

    fn typed_constant(&mut self, ty: Type, bits: u32) -> Value {
        match ty {
            Type::Bool => Value::boolean(bits != 0),
            _ => self.constant(bits),
        }
    }

    pub fn input(&mut self, op: Op, aux: u16, known: Known) -> Value {
        if known.max == 0 {
            return Value::ZERO;
        }
        self.intern(Inst::input(op, aux), known)
    }

    pub fn unary(&mut self, op: Op, a: Value) -> Value {
        let ty = self.func.ty(a);
        if ty == Type::Words {
            return if op.is_float() {
                self.double_unary(op, a)
            } else {
                self.long_unary(op, a)
            };
        }
        if let Some(result) = self
            .func
            .bits(a)
            .and_then(|a| evaluate(op, [a, 0, 0]).or_else(|| evaluate::approximate(op, a)))
        {
            return self.typed_constant(ty, result);
        }
        self.simplify_unary(op, a)
            .unwrap_or_else(|| self.compute(op, ty, a, Value::ZERO, Value::ZERO))
    }

    pub fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        if self.is_pair(a) || self.is_pair(b) {
            return if op.is_float() {
                self.double_binary(op, a, b)
            } else {
                self.long_binary(op, a, b)
            };
        }
        let (a, b) = select_unpredictable((b < a) & op.commutes(), (b, a), (a, b));
        let ty = match op {
            _ if op.is_comparison() => Type::Bool,
            Op::And | Op::Or | Op::Xor => self.func.ty(a),
            _ => Type::Word,
        };
        if (a != b) & !a.max(b).is_constant() & (op != Op::PackHalves) {
            return self.compute(op, ty, a, b, Value::ZERO);
        }
        self.fold_binary(op, ty, a, b)
    }

    #[inline(never)]
    fn fold_binary(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Value {
        if let (Some(a), Some(b)) = (self.func.bits(a), self.func.bits(b))
            && let Some(result) = evaluate(op, [a, b, 0])
        {
            return self.typed_constant(ty, result);
        }
        self.simplify_binary(op, a, b)
            .unwrap_or_else(|| self.compute(op, ty, a, b, Value::ZERO))
    }

    /// [`Self::binary`] with a constant word on the right.
    pub fn binary_with(&mut self, op: Op, a: Value, bits: u32) -> Value {
        let b = self.constant(bits);
        self.binary(op, a, b)
    }

    /// `a * b + c`, rounded once.
    pub fn mul_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        if [a, b, c].iter().any(|&operand| self.is_pair(operand)) {
            return self.double_mul_add([a, b, c]);
        }
        let (a, b) = (a.min(b), a.max(b));
        if !b.max(c).is_constant() {
            return self.compute(Op::FMulAdd, Type::Word, a, b, c);
        }
        if let (Some(a), Some(b), Some(c)) =
            (self.func.bits(a), self.func.bits(b), self.func.bits(c))
            && let Some(result) = evaluate(Op::FMulAdd, [a, b, c])
        {
            return self.constant(result);
        }
        self.simplify_mul_add(a, b, c)
            .unwrap_or_else(|| self.compute(Op::FMulAdd, Type::Word, a, b, c))
    }

    /// An operation of three words that nothing simplifies.
    pub fn ternary(&mut self, op: Op, [a, b, c]: [Value; 3]) -> Value {
        self.compute(op, Type::Word, a, b, c)
    }

    /// If only one of `yes` and `no` is a pair, the other must be zero.
    pub fn select(&mut self, test: Value, yes: Value, no: Value) -> Value {
        if self.is_pair(yes) || self.is_pair(no) {
            let [yes, no] = [yes, no].map(|arm| self.long_words(arm));
            let words = [0, 1].map(|word| self.select(test, yes[word], no[word]));
            return self.pair(words);
        }
        self.simplify_select(test, yes, no)
            .unwrap_or_else(|| self.compute(Op::Select, Type::Word, test, yes, no))
    }

    /// One for `true`, zero for `false`.
    pub fn word_of_bool(&mut self, truth: Value) -> Value {
        self.select(truth, Value::ONE, Value::ZERO)
    }

    /// Finds or appends a pure instruction. The operands are separate parameters, so that the host
    /// passes them in registers.
    fn compute(&mut self, op: Op, ty: Type, a: Value, b: Value, c: Value) -> Value {
        let inst = Inst::pure(op, ty, [a, b, c]);
        let vacancy = match self.table.find(&inst) {
            Ok(earlier) => return earlier,
            Err(vacancy) => vacancy,
        };
        let known = match ty {
            Type::Word if !op.is_float() => self.bounds(op, a, b, c),
            _ => Known::NOTHING,
        };
        if known.max == 0 {
            return Value::ZERO;
        }
        self.cost += u64::from(!matches!(op, Op::FNeg | Op::FAbs));
        let value = self.func.push(inst, known);
        self.table.fill(vacancy, inst, value);
        value
    }

    #[inline(never)]
    fn bounds(&self, op: Op, a: Value, b: Value, c: Value) -> Known {
        let difference = (op == Op::IAdd)
            .then(|| self.known_difference(a, b))
            .flatten();
        difference.unwrap_or_else(|| evaluate::bounds(&self.func, op, a, b, c))
    }

    /// A `Tuple` that is the same value as an equal one in scope.
    fn numbered_tuple(&mut self, words: &[Value]) -> Value {
        let hash = FxBuildHasher.hash_one(words);
        let key = Inst::special(
            Op::Tuple,
            Type::Words,
            (hash >> 32) as u16,
            [words[0], words[1]],
            hash as u32,
        );
        match self.table.get(&key) {
            Some(earlier) if self.func.words(&earlier) == words => earlier,
            _ => {
                let tuple = self.tuple(words);
                self.table.insert(key, tuple);
                tuple
            }
        }
    }

    fn extract_words<const N: usize>(&mut self, result: Value) -> [Value; N] {
        std::array::from_fn(|word| self.intern(Inst::extract(result, word as u16), Known::NOTHING))
    }

    #[inline(always)]
    fn intern(&mut self, inst: Inst, known: Known) -> Value {
        let [a, b, c] = *inst.args();
        self.intern_parts((inst.op, inst.ty), inst.aux, (a, b), c, known)
    }

    /// The body of [`Self::intern`]. It takes the instruction in parts, since one passed through
    /// memory would stall the host CPU on its own recent stores.
    #[inline(never)]
    fn intern_parts(
        &mut self,
        (op, ty): (Op, Type),
        aux: u16,
        (a, b): (Value, Value),
        c: Value,
        known: Known,
    ) -> Value {
        let mut inst = Inst::pure(op, ty, [a, b, c]);
        inst.aux = aux;
        self.table.find(&inst).unwrap_or_else(|vacancy| {
            let value = self.func.push(inst, known);
            self.table.fill(vacancy, inst, value);
            value
        })
    }

    #[inline]
    fn append(&mut self, inst: Inst, known: Known) -> Value {
        let value = self.func.push(inst, known);
        self.table.insert(inst, value);
        value
    }
}
