//! Structured control flow, and the SSA form of the variables that change inside it.
//!
//! A *construct* is a block, a loop or an `if`, and a *slot* is one scalar of a variable. Each exit
//! from a construct records the slots that have changed since it opened, and closing the construct
//! turns those records into phis. The caller says beforehand which slots a loop changes, so no phi
//! is ever added afterwards. This follows Brandis and Mössenböck, "Single-Pass Generation of Static
//! Single-Assignment Form for Structured Languages" (1994).
//!
//! A block stays *pending*, with nothing in the IR, until something exits to it. It then starts as
//! late as it can, so that values from before its first exit stay in scope after its end.

use std::ops::Range;

use super::evaluate::either;
use super::slots::{Scope, Slot};
use super::{Builder, UNSPECULATABLE};
use crate::ir::{Inst, Known, Op, Type, Value};

/// How many phis back an equal one is sought.
const TWIN_REACH: usize = 4;

/// How many instructions of a flattened branch are numbered again. Without a limit, nested branches
/// would take quadratic time.
const RENUMBERING_REACH: usize = 48;

/// Names an open construct.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Depth(usize);

pub struct CountedLoop {
    depth: Depth,
    slot: Slot,
    pub counter: Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    PendingBlock,
    Block,
    Then,
    Else,
    Loop,
}

/// The builder's state at the start of a construct.
#[derive(Clone, Copy)]
struct Start {
    marker: Value,
    log: usize,
    table: usize,
    assumptions: usize,
    cost: u64,
}

#[derive(Clone, Copy)]
struct Construct {
    kind: Kind,
    start: Start,
    scope: Scope,
    /// Slots from here on belong to variables that die before the construct ends.
    inner_slots: Slot,
    exit_count: usize,
    last_exit: usize,
    /// For a loop, where its entries in [`Flow::carried`] start.
    carried: usize,
    /// Whether it is the body of a function, so that nothing in it exits further out.
    is_body: bool,
}

impl Construct {
    /// Whether it has a scope of its own in the slots' undo log. The pending body of a function
    /// still has that of its call, which cannot have changed since.
    fn owns_scope(&self) -> bool {
        self.kind != Kind::PendingBlock || self.is_body
    }
}

struct ExitRecord {
    inst: Value,
    changes: Range<usize>,
    previous: usize,
}

#[derive(Default)]
pub(super) struct Flow {
    constructs: Vec<Construct>,
    exits: Vec<ExitRecord>,
    changes: Vec<(Slot, Value)>,
    /// The slot and parameter of each value that an open loop carries.
    carried: Vec<(Slot, Value)>,
    unreachable: bool,
    /// While a construct closes: its changed slots, and a row for each with a value for each exit.
    merged: Vec<Slot>,
    rows: Vec<Value>,
    row_of_slot: Vec<u32>,
}

impl Flow {
    pub fn clear(&mut self) {
        self.constructs.clear();
        self.exits.clear();
        self.changes.clear();
        self.carried.clear();
        self.unreachable = false;
    }

    fn innermost(&self) -> (Depth, Construct) {
        let depth = self.constructs.len() - 1;
        (Depth(depth), self.constructs[depth])
    }
}

impl Builder {
    /// Makes a variable's next scalar.
    pub fn new_slot(&mut self, value: Value) -> Slot {
        self.slots.push(value, false)
    }

    /// The slot that [`Self::new_slot`] will give.
    pub fn next_slot(&self) -> Slot {
        self.slots.next()
    }

    /// Frees `first` and all later slots.
    pub fn release_slots(&mut self, first: Slot) {
        self.slots.release_from(first);
    }

    pub fn get(&self, slot: Slot) -> Value {
        self.slots.get(slot)
    }

    #[inline]
    pub fn values(&self, first: Slot, count: u32) -> impl Iterator<Item = Value> {
        self.slots.values(first, count)
    }

    #[inline]
    pub fn set(&mut self, slot: Slot, value: Value) {
        if self.slots.get(slot) != value {
            self.slots.set(slot, value);
        }
    }

    /// Whether control can get here. If not, only closing a construct or an arm is allowed.
    pub fn is_reachable(&self) -> bool {
        !self.flow.unreachable
    }

    pub fn open_block(&mut self) -> Depth {
        let start = self.here();
        self.push_construct(Kind::PendingBlock, start)
    }

    pub fn open_function_body(&mut self) -> Depth {
        let depth = self.open_block();
        self.flow.constructs[depth.0].is_body = true;
        depth
    }

    pub fn open_if(&mut self, condition: Value) {
        self.open(Kind::Then, Inst::control(Op::If, condition, Value::ZERO));
        self.assume(condition, true);
    }

    /// Follow this with [`Self::carry`] for each slot that the loop may change.
    pub fn open_loop(&mut self) -> Depth {
        self.open(Kind::Loop, Inst::marker(Op::Loop, 0))
    }

    pub fn carry(&mut self, slot: Slot) {
        let initial = self.get(slot);
        if self.slots.is_version(slot) {
            return self.advance_version(slot);
        }
        let is_carried = initial.is_from(self.flow.innermost().1.start.marker);
        if !is_carried {
            let inst = Inst::pure(
                Op::Parameter,
                self.func.ty(initial),
                [initial, initial, Value::ZERO],
            );
            let parameter = self.func.push(inst, Known::NOTHING);
            self.flow.carried.push((slot, parameter));
            self.set(slot, parameter);
        }
    }

    /// Opens a loop that counts from `first`, and changes no variable but memory of class `written`.
    pub fn open_counted_loop(&mut self, first: Value, written: Slot) -> CountedLoop {
        let slot = self.new_slot(first);
        let depth = self.open_loop();
        self.carry(slot);
        self.carry(written);
        CountedLoop {
            depth,
            slot,
            counter: self.get(slot),
        }
    }

    /// Adds `step` to the counter, and repeats while that is below `end`.
    pub fn close_counted_loop(&mut self, counted: CountedLoop, step: u32, end: u32) {
        let next = self.binary_with(Op::IAdd, counted.counter, step);
        self.set(counted.slot, next);
        let end = self.constant(end);
        let done = self.binary(Op::ULe, end, next);
        self.exit_if(counted.depth, done);
        self.close();
        self.release_slots(counted.slot);
    }

    fn here(&self) -> Start {
        Start {
            marker: self.func.next_value(),
            log: self.slots.mark(),
            table: self.table.mark(),
            assumptions: self.assumptions.len(),
            cost: self.cost,
        }
    }

    fn open(&mut self, kind: Kind, marker: Inst) -> Depth {
        self.anchor_pending_blocks();
        let start = self.here();
        self.push_control(marker);
        self.slots.scope = self.slots.new_scope();
        self.push_construct(kind, start)
    }

    fn push_construct(&mut self, kind: Kind, start: Start) -> Depth {
        self.flow.constructs.push(Construct {
            kind,
            start,
            scope: self.slots.scope,
            inner_slots: self.slots.next(),
            exit_count: 0,
            last_exit: 0,
            carried: self.flow.carried.len(),
            is_body: false,
        });
        Depth(self.flow.constructs.len() - 1)
    }

    fn push_control(&mut self, inst: Inst) {
        self.memory.last_store = None;
        self.func.push(inst, Known::NOTHING);
    }

    /// Leaves placeholders here, in which the innermost pending blocks can start if an exit needs
    /// them.
    fn anchor_pending_blocks(&mut self) {
        let constructs = &self.flow.constructs;
        let first = match constructs.iter().rposition(Construct::owns_scope) {
            Some(depth) => depth + usize::from(constructs[depth].kind != Kind::PendingBlock),
            None => 0,
        };
        for depth in first..self.flow.constructs.len() {
            self.flow.constructs[depth].start = self.here();
            self.func.push(Inst::NOP, Known::NOTHING);
        }
    }

    fn resume_scope(&mut self) {
        let owner = self
            .flow
            .constructs
            .iter()
            .rfind(|construct| construct.owns_scope());
        self.slots.scope = owner.map_or(Scope::default(), |construct| construct.scope);
    }

    pub fn exit(&mut self, target: Depth) {
        self.exit_if(target, Value::TRUE);
    }

    pub fn exit_if(&mut self, target: Depth, condition: Value) {
        if condition == Value::FALSE {
            return;
        }
        if self.flow.constructs[target.0].kind == Kind::PendingBlock {
            self.start_block(target);
        }
        self.record_exit(target, condition);
        self.cost += UNSPECULATABLE;
        self.assume(condition, false);
    }

    fn start_block(&mut self, block: Depth) {
        let mut inner = self.flow.constructs[block.0..].iter();
        if inner.all(|construct| construct.kind == Kind::PendingBlock) {
            self.anchor_pending_blocks();
        }
        let construct = &mut self.flow.constructs[block.0];
        construct.kind = Kind::Block;
        construct.scope = self.slots.new_scope();
        self.func.insts[construct.start.marker.index()] = Inst::marker(Op::Block, 0);
        self.resume_scope();
    }

    fn record_exit(&mut self, target: Depth, condition: Value) {
        let flow = &mut self.flow;
        let construct = &mut flow.constructs[target.0];
        let first = flow.changes.len();
        let changed = self.slots.changed_since(construct.start.log);
        let outliving = changed.filter(|&slot| slot < construct.inner_slots);
        flow.changes
            .extend(outliving.map(|slot| (slot, self.slots.get(slot))));
        let previous = std::mem::replace(&mut construct.last_exit, flow.exits.len());
        let changes = first..flow.changes.len();
        flow.exits.push(ExitRecord {
            inst: self.func.next_value(),
            changes,
            previous,
        });
        construct.exit_count += 1;
        flow.unreachable = condition == Value::TRUE;
        let marker = construct.start.marker;
        self.push_control(Inst::control(Op::Exit, condition, marker));
    }

    /// Ends an arm or a body, and goes back to the state at its start.
    fn end_arm(&mut self) {
        let (depth, construct) = self.flow.innermost();
        if self.is_reachable() {
            self.record_exit(depth, Value::TRUE);
        }
        self.slots.rewind(construct.start.log);
        self.table.rewind(construct.start.table);
        self.retract(construct.start.assumptions);
    }

    pub fn begin_else(&mut self) {
        self.end_arm();
        let (depth, construct) = self.flow.innermost();
        self.flow.constructs[depth.0].kind = Kind::Else;
        self.func.push_boundary(Op::Else, construct.start.marker);
        self.assume(self.func.def(construct.start.marker).arg(0), false);
        self.flow.unreachable = false;
    }

    /// Closes the innermost construct. Values from the result on, if any, are then out of scope.
    pub fn close(&mut self) -> Option<Value> {
        match self.flow.innermost().1.kind {
            Kind::PendingBlock => {
                self.flow.constructs.pop();
                return None;
            }
            Kind::Then if self.make_conditional_exit() => return None,
            Kind::Then => self.begin_else(),
            Kind::Loop => self.repeat(),
            Kind::Block | Kind::Else => {}
        }
        let early_exits = self.flow.innermost().1.exit_count;
        self.end_arm();
        let (_, construct) = self.flow.innermost();
        self.flow.constructs.pop();
        self.resume_scope();
        self.gather_rows(&construct);
        self.flow.unreachable = construct.exit_count == 0;
        if self.make_selects(&construct, early_exits) {
            return None;
        }
        self.func.push_boundary(Op::End, construct.start.marker);
        self.cost += UNSPECULATABLE;
        self.make_phis(&construct);
        Some(construct.start.marker)
    }

    /// Turns `if c { cheap code; exit }` into `cheap code; exit if c`.
    fn make_conditional_exit(&mut self) -> bool {
        let start = self.flow.innermost().1.start;
        let last = self.func.insts.len() - 1;
        let besides_exit = (self.cost - start.cost).wrapping_sub(UNSPECULATABLE);
        let ends_in_exit = !self.is_reachable() && self.func.insts[last].op == Op::Exit;
        if !ends_in_exit || besides_exit > self.budget.speculation / 4 {
            return false;
        }
        let branch = std::mem::replace(&mut self.func.insts[start.marker.index()], Inst::NOP);
        self.func.insts[last].set_arg(0, branch.arg(0));
        self.slots.rewind(start.log);
        if self.assumptions.len() > start.assumptions {
            // What is known of the arm's values holds only for the lanes that leave.
            self.table.rewind(start.table);
            self.retract(start.assumptions);
        }
        self.assume(branch.arg(0), false);
        self.flow.constructs.pop();
        self.resume_scope();
        self.flow.unreachable = false;
        true
    }

    /// Ends a loop's body, and completes its parameters.
    fn repeat(&mut self) {
        let (_, construct) = self.flow.innermost();
        for index in construct.carried..self.flow.carried.len() {
            let (slot, parameter) = self.flow.carried[index];
            let next = self.func.resolve(self.get(slot));
            let inst = &mut self.func.insts[parameter.index()];
            if self.flow.unreachable || next == parameter || next == inst.arg(0) {
                inst.op = Op::Alias;
            } else {
                inst.set_arg(1, next);
            }
        }
        self.flow.carried.truncate(construct.carried);
        if self.is_reachable() {
            self.push_control(Inst::control(
                Op::Repeat,
                Value::TRUE,
                construct.start.marker,
            ));
            self.flow.unreachable = true;
        }
    }

    fn gather_rows(&mut self, construct: &Construct) {
        let flow = &mut self.flow;
        flow.merged.clear();
        flow.rows.clear();
        if flow.row_of_slot.len() < construct.inner_slots.0 as usize {
            flow.row_of_slot.resize(construct.inner_slots.0 as usize, 0);
        }
        let width = construct.exit_count;
        let mut exit = construct.last_exit;
        for column in (0..width).rev() {
            let record = &flow.exits[exit];
            for &(slot, value) in &flow.changes[record.changes.clone()] {
                let row = &mut flow.row_of_slot[slot.0 as usize];
                if flow.merged.get(*row as usize) != Some(&slot) {
                    *row = flow.merged.len() as u32;
                    flow.merged.push(slot);
                    let unchanged = self.func.resolve(self.slots.get(slot));
                    flow.rows.extend(std::iter::repeat_n(unchanged, width));
                }
                flow.rows[*row as usize * width + column] = self.func.resolve(value);
            }
            exit = record.previous;
        }
    }

    /// Runs all of an `If` or a block and selects its results, if that is safe and cheap.
    fn make_selects(&mut self, construct: &Construct, early_exits: usize) -> bool {
        let (start, width) = (construct.start, construct.exit_count);
        let own_exits_cost = match construct.kind {
            Kind::Block => early_exits as u64 * UNSPECULATABLE,
            Kind::Else => 0,
            _ => return false,
        };
        let selects = self.flow.merged.len() * width.saturating_sub(1);
        if self.cost - own_exits_cost - start.cost + selects as u64 > self.budget.speculation {
            return false;
        }
        self.cost -= own_exits_cost;
        let opening = std::mem::replace(&mut self.func.insts[start.marker.index()], Inst::NOP);
        if opening.op == Op::If {
            self.func.insts[opening.else_index()] = Inst::NOP;
        }
        self.number_again(start.marker);
        // The last column collects the results, from the last exit back to the first.
        let mut exit = construct.last_exit;
        for column in (0..width).rev() {
            let ExitRecord { inst, previous, .. } = self.flow.exits[exit];
            let inst = std::mem::replace(&mut self.func.insts[inst.index()], Inst::NOP);
            let condition = if opening.op == Op::If {
                opening.arg(0)
            } else {
                inst.arg(0)
            };
            for row in (0..self.flow.merged.len()).map(|row| row * width) {
                let taken = self.flow.rows[row + column];
                let later = self.flow.rows[row + width - 1];
                self.flow.rows[row + width - 1] = self.select(condition, taken, later);
            }
            exit = previous;
        }
        for row in 0..self.flow.merged.len() {
            self.set(self.flow.merged[row], self.flow.rows[(row + 1) * width - 1]);
        }
        true
    }

    /// Brings the values from `first` on back into scope, since their branch has been flattened. One
    /// whose range is known stays out, as that may follow from the branch's condition.
    fn number_again(&mut self, first: Value) {
        for index in (first.index()..self.func.insts.len())
            .rev()
            .take(RENUMBERING_REACH)
        {
            let (value, inst) = (Value::at(index), self.func.insts[index]);
            if inst.op.is_arithmetic() && self.func.known(value) == Known::NOTHING {
                self.table.insert(inst, value);
            }
        }
    }

    /// One of the last few phis of `construct` that has these values, as in a splatted vector.
    fn twin_phi(&self, construct: &Construct, row: &[Value]) -> Option<Value> {
        let phis = self.func.def(construct.start.marker).end_index() + 1..self.func.insts.len();
        let mut last = phis.rev().take(TWIN_REACH).map(Value::at);
        last.find(|&phi| {
            let values = self.func.list(&self.func.insts[phi.index()]);
            (values[0] == row[0]) & (values.last() == row.last()) && values == row
        })
    }

    fn make_phis(&mut self, construct: &Construct) {
        let width = construct.exit_count;
        for index in 0..self.flow.merged.len() {
            let slot = self.flow.merged[index];
            let row = &self.flow.rows[index * width..][..width];
            let first = row[0];
            let in_scope = !first.is_from(construct.start.marker);
            if in_scope && row.iter().all(|&value| value == first) {
                self.set(slot, first);
            } else if self.slots.is_version(slot) {
                self.advance_version(slot);
            } else if let Some(twin) = self.twin_phi(construct, row) {
                self.set(slot, twin);
            } else {
                let known = row
                    .iter()
                    .map(|&value| self.func.known(value))
                    .reduce(either);
                let ty = self.func.ty(first);
                let known = known.filter(|_| ty == Type::Word).unwrap_or(Known::NOTHING);
                let phi = self.func.push_list(Op::Phi, ty, row, known);
                self.set(slot, phi);
            }
        }
    }
}
