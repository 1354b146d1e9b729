//! Lowers the register pressure of a shader that has too much for full occupancy, by computing
//! values just before their first use.
//!
//! People name many values first and use them afterwards, such as all the offsets of a filter or
//! all the matrices of a skin. Within a stretch of straight code, a backward walk defers each
//! instruction that would keep no more registers alive than its own result takes. A forward
//! walk then gives it out when a user asks for it. That is the order of Sethi and Ullman's
//! evaluation on demand, and hiding latency afterwards moves things up again as far as there is
//! room.

use crate::analysis::Analysis;
use crate::ir::{Function, Inst, Op, Value};

/// What a register costs, and so the most that the operands of a deferred instruction may. An
/// operand with several users charges each its share, since the first that keeps it alive does so
/// for all.
const REGISTER: u32 = 64;

#[derive(Clone, Copy)]
struct Uses {
    /// The positions at which its first and its last user end up.
    first: u32,
    last: u32,
    is_deferred: bool,
    /// For a deferred load its first `Extract`, and for one of those the next.
    next_word: Value,
}

/// Working memory that outlives a compile.
#[derive(Default)]
pub struct Deferral {
    uses: Vec<Uses>,
    /// The deferred instructions of the current stretch.
    waiting: Vec<Value>,
    stack: Vec<Value>,
}

fn ends_stretch(op: Op) -> bool {
    op.is_control() || matches!(op, Op::Discard | Op::Barrier)
}

impl Deferral {
    /// Fills `order` with the live instructions.
    #[inline(never)]
    pub fn run(&mut self, func: &Function, analysis: &Analysis, order: &mut Vec<Value>) {
        self.choose(func, analysis);
        order.clear();
        for &value in &analysis.live {
            let inst = &func.insts[value.index()];
            if self.uses[value.index()].is_deferred {
                self.waiting.push(value);
                continue;
            }
            if ends_stretch(inst.op) {
                for index in 0..self.waiting.len() {
                    self.demand(func, self.waiting[index], order);
                }
                self.waiting.clear();
            }
            if !matches!(inst.op, Op::Phi | Op::Parameter) {
                for &operand in func.operands(inst) {
                    self.demand(func, operand, order);
                }
            }
            order.push(value);
        }
        self.waiting.clear();
    }

    fn choose(&mut self, func: &Function, analysis: &Analysis) {
        let unused = Uses {
            first: u32::MAX,
            last: 0,
            is_deferred: false,
            next_word: Value::ZERO,
        };
        self.uses.clear();
        self.uses.resize(func.insts.len(), unused);
        let mut end = analysis.live.len() as u32;
        for (position, &value) in analysis.live.iter().enumerate().rev() {
            let (inst, mut position) = (&func.insts[value.index()], position as u32);
            if ends_stretch(inst.op) {
                end = position;
            }
            let first_use = self.uses[value.index()].first.min(end);
            if inst.op == Op::Extract {
                let load = &mut self.uses[inst.arg(0).index()];
                load.first = load.first.min(first_use);
                if load.last != end {
                    (load.last, load.next_word) = (end, Value::ZERO);
                }
                self.uses[value.index()].next_word = std::mem::replace(&mut load.next_word, value);
                continue;
            }
            if self.may_wait(func, analysis, value, first_use) {
                self.defer(value, inst, end);
                position = first_use;
            }
            for operand in func.operands(inst) {
                if let Some(uses) = self.uses.get_mut(operand.slot()) {
                    (uses.first, uses.last) = (uses.first.min(position), uses.last.max(position));
                }
            }
        }
    }

    fn may_wait(&self, func: &Function, analysis: &Analysis, value: Value, until: u32) -> bool {
        let inst = &func.insts[value.index()];
        let can_move = match inst.op {
            Op::Load => !func.is_writable(inst.address().memory),
            op => op.is_arithmetic(),
        };
        let cost = |&operand: &Value| match analysis.is_vector(operand) {
            true if self.uses[operand.index()].last < until => {
                REGISTER / u32::from(analysis.uses(operand).max(1))
            }
            _ => 0,
        };
        can_move
            && analysis.is_vector(value)
            && !inst.op.is_comparison()
            && func.operands(inst).iter().map(cost).sum::<u32>() <= REGISTER
    }

    /// A load takes along the words that are extracted in its stretch, which ends at `end`.
    fn defer(&mut self, value: Value, inst: &Inst, end: u32) {
        let uses = &mut self.uses[value.index()];
        uses.is_deferred = true;
        if inst.op == Op::Load && uses.last != end {
            uses.next_word = Value::ZERO;
        }
        let mut next = uses.next_word;
        while let Some(word) = self.uses.get_mut(next.slot()) {
            (word.is_deferred, next) = (true, word.next_word);
        }
    }

    fn is_waiting(&self, value: Value) -> bool {
        (self.uses.get(value.slot())).is_some_and(|uses| uses.is_deferred)
    }

    /// Gives out `value` if it is still waiting, after its operands that are.
    #[inline]
    fn demand(&mut self, func: &Function, value: Value, order: &mut Vec<Value>) {
        if !self.is_waiting(value) {
            return;
        }
        self.stack.push(value);
        while let Some(&top) = self.stack.last() {
            let mut operands = func.operands(&func.insts[top.index()]).iter();
            if let Some(&operand) = operands.find(|&&operand| self.is_waiting(operand)) {
                self.stack.push(operand);
                continue;
            }
            self.stack.pop();
            let mut next = top;
            while self.is_waiting(next) {
                order.push(next);
                let uses = &mut self.uses[next.index()];
                (uses.is_deferred, next) = (false, uses.next_word);
            }
        }
    }
}
