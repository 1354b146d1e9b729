//! Instruction selection, as far as it is the same on every target: one forward walk over the live
//! IR.
//!
//! Each IR instruction becomes machine instructions on virtual registers. It may fold in the
//! definitions of its operands, which it finds by looking at the IR, so that a product and a sum
//! become one multiply-add. A definition that all its users have folded is left with no use, and
//! the allocator's liveness deletes it. That gives the patterns of a tree matcher without a pass to
//! find the trees. Each target adds its own methods to [`Selector`].

use hotshade_isa::abi::Stage;

use crate::abi::Tables;
use crate::analysis::Analysis;
use crate::ir::{Address, Function, Inst, LOAD_WORDS, Op, OpSet, Value, op_set};
use crate::machine::{File, LabelId, Operand, Program, Temp};
use crate::options::Budget;

/// How many of the latest helper values are remembered.
const REMEMBERED: usize = 12;

/// What the walk does not pass on to [`Select::operation`].
const STRUCTURE: OpSet = op_set!(|op| op.is_control()
    || matches!(
        op,
        Op::Phi | Op::Parameter | Op::Tuple | Op::Extract | Op::Reuse
    ));

/// Working memory that outlives a compile.
#[derive(Default)]
pub struct Buffers {
    /// What holds each IR value. For a `Load`, where its word 0 would be among consecutive temps.
    /// For a construct, how many exits it has had.
    results: Vec<Operand>,
    /// By label: whether an edge leads there.
    reached: Vec<bool>,
    /// The arguments of the next edge, or the parameters of the next label.
    passed: Vec<Operand>,
}

/// The last `N` values that selection made for its own use, such as copies or addresses.
#[derive(Default)]
pub struct Recent<const N: usize> {
    /// The source, the purpose and the value.
    entries: arrayvec::ArrayVec<(Operand, u64, Operand), N>,
    oldest: usize,
}

impl<const N: usize> Recent<N> {
    #[inline]
    pub fn get(&self, source: Operand, purpose: u64) -> Option<Operand> {
        let found = self
            .entries
            .iter()
            .find(|entry| entry.0.is(source) && entry.1 == purpose);
        found.map(|entry| entry.2)
    }

    pub fn insert(&mut self, source: Operand, purpose: u64, value: Operand) {
        if let Err(full) = self.entries.try_push((source, purpose, value)) {
            self.entries[self.oldest] = full.element();
            self.oldest = (self.oldest + 1) % N;
        }
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.oldest = 0;
    }
}

pub struct Selector<'a, T> {
    pub func: &'a Function,
    pub analysis: &'a Analysis,
    pub tables: &'a Tables,
    pub budget: Budget,
    pub program: &'a mut Program,
    pub target: &'a mut T,
    /// Counts the labels so far. What was defined since the last one is sure to dominate.
    pub region: u32,
    /// The first temp that was defined since then.
    pub region_start: Temp,
    buffers: &'a mut Buffers,
    remembered: Recent<REMEMBERED>,
}

/// What the walk asks of a target.
pub trait Select: SelectControl {
    /// Before the first instruction.
    fn begin(&mut self);
    /// Any live instruction that is neither control flow nor part of a tuple or of a load.
    fn operation(&mut self, value: Value, inst: &Inst) -> Operand;
    /// After the last instruction.
    fn finish(&mut self) {}
}

/// What the walk asks of a target at each marker of a live construct.
pub trait SelectControl {
    fn open(&mut self, marker: Value, inst: Inst);
    /// `column` counts the construct's exits so far. `condition` is `None` if every lane exits.
    fn exit(&mut self, marker: Value, column: usize, condition: Option<Value>);
    fn repeat(&mut self);
    /// Not called if the second arm is [empty](Selector::has_empty_else).
    fn begin_else(&mut self);
    /// `index` is that of the `End`.
    fn end(&mut self, index: usize);
}

/// `order` has the live instructions.
#[inline(never)]
pub fn select<'a, T>(
    (func, analysis, tables): (&'a Function, &'a Analysis, &'a Tables),
    order: &[Value],
    budget: Budget,
    program: &'a mut Program,
    target: &'a mut T,
    buffers: &'a mut Buffers,
) where
    Selector<'a, T>: Select,
{
    program.clear();
    buffers
        .results
        .resize(func.insts.len(), Operand::constant(0));
    buffers.reached.clear();
    let mut selector = Selector {
        func,
        analysis,
        tables,
        budget,
        program,
        target,
        region: 0,
        region_start: Temp(0),
        buffers,
        remembered: Recent::default(),
    };
    selector.begin();
    let mut rest = order.iter();
    while let Some(&value) = rest.next() {
        let (index, inst) = (value.index(), &func.insts[value.index()]);
        if !STRUCTURE.contains(inst.op) {
            selector.buffers.results[index] = selector.operation(value, inst);
            continue;
        }
        match inst.op {
            // Its one instruction is the exit.
            Op::Else if selector.has_empty_else(inst.construct()) => drop(rest.next()),
            Op::Else => selector.begin_else(),
            Op::End => selector.end(index),
            Op::Repeat => selector.repeat(),
            Op::Block | Op::Loop | Op::If => {
                selector.buffers.results[index] = Operand::constant(0);
                selector.open(value, *inst);
            }
            Op::Exit => {
                let ends_arm = matches!(func.insts[index + 1].op, Op::Else | Op::End);
                let exits_seen = selector.operand(inst.construct());
                selector.set_operand(inst.construct(), exits_seen.plus(1));
                selector.exit(
                    inst.construct(),
                    exits_seen.payload as usize,
                    (!ends_arm).then(|| inst.arg(0)),
                );
            }
            Op::Reuse => selector.buffers.results[index] = selector.operand(inst.arg(0)),
            Op::Extract => {
                selector.buffers.results[index] =
                    selector.operand(inst.arg(0)).plus(inst.aux.into())
            }
            _ => {}
        }
    }
    selector.finish();
}

impl<'a, T> Selector<'a, T> {
    #[inline]
    pub fn operand(&self, value: Value) -> Operand {
        match self.buffers.results.get(value.slot()) {
            Some(&result) => result,
            None => Operand::constant(self.func.bits(value).unwrap_or(0)),
        }
    }

    pub fn set_operand(&mut self, value: Value, operand: Operand) {
        self.buffers.results[value.index()] = operand;
    }

    /// The definition of `value`, if it can saturate its own result for the one use that it has.
    pub fn saturable(&self, value: Value, can_saturate: fn(Op) -> bool) -> Option<Inst> {
        let def = self.func.def(value);
        (can_saturate(def.op) && self.budget.matches_patterns && self.analysis.uses(value) == 1)
            .then_some(def)
    }

    /// For an `FAdd` that is the one use of a product: its factors and the addend, and whether the
    /// product is negated. Positions must not depend on the tier, nor a difference of products on
    /// which is rounded.
    #[inline]
    pub fn contraction(&self, sum: Inst) -> Option<([Value; 3], bool)> {
        if !self.budget.matches_patterns || self.func.stage == Stage::Vertex || self.func.is_precise
        {
            return None;
        }
        let terms = [sum.arg(0), sum.arg(1)].map(|term| (term, self.look_through(term, Op::FNeg)));
        let ((term, (product, is_negated)), addend) =
            match terms.map(|(_, (inner, _))| self.func.op(inner) == Op::FMul) {
                [true, true] if terms[0].1.1 != terms[1].1.1 => return None,
                [_, true] => (terms[1], terms[0].0),
                [true, _] => (terms[0], terms[1].0),
                _ => return None,
            };
        let def = self.func.def(product);
        (self.analysis.uses(term) == 1 && self.analysis.uses(product) == 1)
            .then_some(([def.arg(0), def.arg(1), addend], is_negated))
    }

    /// Whether an atomic must take the form that has a result.
    pub fn needs_result(&self, atomic: Value) -> bool {
        self.analysis.uses(atomic) > 0 || self.func.def(atomic).op == Op::AtomicLoad
    }

    /// The operand of `value` and `true` if it is an `op`, and otherwise itself and `false`.
    #[inline]
    pub fn look_through(&self, value: Value, op: Op) -> (Value, bool) {
        match self.func.def(value) {
            def if def.op == op => (def.arg(0), true),
            _ => (value, false),
        }
    }

    /// What `make` gives, unless it was lately made from `source` for the same `purpose`.
    #[inline]
    pub fn remember(
        &mut self,
        source: Operand,
        purpose: u64,
        make: impl FnOnce(&mut Self) -> Operand,
    ) -> Operand {
        self.remembered.get(source, purpose).unwrap_or_else(|| {
            let value = make(self);
            self.remembered.insert(source, purpose, value);
            value
        })
    }

    /// Covers the words of a `Load` that are used. `load` gets an address, a bit for each word from
    /// there on that is wanted, and their temps. It returns how many words it took.
    pub fn load_words(
        &mut self,
        value: Value,
        file: File,
        mut load: impl FnMut(&mut Self, Address, u32, &mut [Operand]) -> u32,
    ) -> Operand {
        let (at, _) = self.func.split_element(self.func.def(value).address());
        let mut used = u32::from(self.analysis.uses(value));
        let lowest = used.trailing_zeros();
        let origin = Operand::of_temp(
            file,
            Temp((self.program.temp_count() as u32).wrapping_sub(lowest)),
        );
        for _ in lowest..=used.ilog2() {
            self.program.new_temp(file);
        }
        while used != 0 {
            let first = used.trailing_zeros();
            let mut defs: [Operand; LOAD_WORDS as usize] =
                std::array::from_fn(|index| origin.plus(first + index as u32));
            let loaded = load(self, at.plus(4 * first), used >> first, &mut defs);
            used &= u32::MAX << (first + loaded);
        }
        origin
    }

    /// How many words `at` is sure to be a multiple of, up to four.
    pub fn aligned_words(&self, at: Address) -> u32 {
        1 << (self.func.known(at.base).ones | at.offset | 16)
            .trailing_zeros()
            .saturating_sub(2)
    }

    /// Whether the second arm of an `If` does nothing but exit to its end.
    pub fn has_empty_else(&self, marker: Value) -> bool {
        let inst = self.func.def(marker);
        let mut arm = (inst.else_index()..inst.end_index()).map(Value::at);
        let first = arm
            .find(|&value| self.analysis.is_live(value))
            .map(|value| self.func.def(value));
        first.is_some_and(|def| def.op == Op::Exit && def.construct() == marker)
    }

    /// The live phis or parameters after an `End` or a `Loop`.
    pub fn merges(&self, index: usize) -> impl Iterator<Item = Value> + use<'a, T> {
        self.analysis.merges(self.func, index)
    }

    /// The live phis of a construct, each with its value for exit number `column`, or the last exit.
    pub fn phi_values(
        &self,
        marker: Value,
        column: Option<usize>,
    ) -> impl Iterator<Item = (Value, Value)> + use<'a, T> {
        let func = self.func;
        self.merges(func.def(marker).end_index()).map(move |phi| {
            let values = func.list(&func.def(phi));
            (phi, values[column.unwrap_or(values.len() - 1)])
        })
    }

    pub fn new_label(&mut self, files: u8) -> LabelId {
        self.buffers.reached.push(false);
        self.program.new_label(files)
    }

    pub fn is_reached(&self, label: LabelId) -> bool {
        self.buffers.reached[label.index()]
    }

    /// Adds an argument for the next edge.
    pub fn pass_operand(&mut self, argument: Operand) {
        self.buffers.passed.push(argument);
    }

    /// Turns the last instruction into an edge, with the arguments passed since the one before.
    pub fn make_edge(&mut self, target: LabelId, is_conditional: bool) {
        self.program
            .make_edge(target, &self.buffers.passed, is_conditional);
        self.buffers.passed.clear();
        self.buffers.reached[target.index()] = true;
    }

    /// Makes a phi or a loop's parameter a parameter of the next label.
    pub fn receive(&mut self, merge: Value, file: File) {
        let parameter = self.program.new_temp(file);
        self.set_operand(merge, parameter);
        self.buffers.passed.push(parameter);
    }

    pub fn place(&mut self, label: LabelId) {
        self.program.place_label(label, &self.buffers.passed);
        self.buffers.passed.clear();
        self.region += 1;
        self.region_start = self.program.next_temp();
        self.remembered.clear();
    }
}

/// The operands of `inst`, and again swapped if it commutes.
pub fn orders(inst: Inst) -> impl Iterator<Item = (Value, Value)> {
    let (a, b) = (inst.arg(0), inst.arg(1));
    [(a, b), (b, a)]
        .into_iter()
        .take(1 + usize::from(inst.op.commutes()))
}
