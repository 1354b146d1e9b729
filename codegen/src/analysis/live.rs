//! Dead-code elimination: finds the instructions that an effect depends on, and counts their uses.
//!
//! Everything is dead until it is shown to be needed, as in the algorithm of Cytron and others
//! ("Efficiently Computing Static Single Assignment Form and the Control Dependence Graph", 1991),
//! so a loop's unused cycles die too. One backward walk finds nearly all of it. An instruction that
//! turns out to be needed after the walk has passed it, as a loop's next values do, goes on a
//! worklist. A construct is kept only if something in it or after it needs it.

use super::{Analysis, LIVE, MARKER, NONE};
use crate::ir::{Function, Op, Value};

impl Analysis {
    pub(super) fn find_live(&mut self, func: &mut Function) {
        let mut construct = NONE;
        for index in (0..func.insts.len()).rev() {
            let op = func.insts[index].op;
            if op.has_effect() | op.is_control() {
                self.note_structure(func, index, &mut construct);
            }
            if self.nodes[index].flags & LIVE == 0 {
                continue;
            }
            if op.is_arithmetic() {
                self.keep_earlier(func, index);
                continue;
            }
            let mut next = Some(index as u32);
            while let Some(user) = next {
                self.keep_operands(func, user as usize, index);
                next = self.worklist.pop();
            }
        }
    }

    /// The common case, for arithmetic, whose operands all come before it.
    #[inline]
    fn keep_earlier(&mut self, func: &mut Function, user: usize) {
        for position in 0..3 {
            let mut operand = func.insts[user].arg(position);
            if func.op(operand) == Op::Alias {
                operand = func.resolve(operand);
                func.insts[user].set_arg(position, operand);
            }
            if let Some(node) = self.nodes.get_mut(operand.slot()) {
                node.flags |= LIVE;
                node.uses = node.uses.saturating_add(1);
            }
        }
    }

    fn note_structure(&mut self, func: &Function, index: usize, construct: &mut u32) {
        let (inst, mut node) = (func.insts[index], self.nodes[index]);
        match inst.op {
            Op::End => {
                let marker = inst.construct().index();
                self.nodes[marker].parent = std::mem::replace(construct, marker as u32);
                for phi in func.merges_after(index) {
                    self.nodes[phi].parent = marker as u32;
                    self.nodes[marker].flags |= self.nodes[phi].flags & LIVE;
                }
                node.flags = MARKER;
            }
            Op::Else | Op::Repeat => node.flags = MARKER,
            Op::Exit => {
                let target = &mut self.nodes[inst.construct().index()];
                node.exit = std::mem::replace(&mut target.exit, index as u32);
                (node.flags, node.parent) = (target.flags & LIVE, *construct);
            }
            Op::Block | Op::Loop | Op::If => {
                // A loop with no exit must stay: without it, control would go on to the code after
                // it.
                let never_ends = inst.op == Op::Loop && node.exit == NONE;
                node.flags |= MARKER | if never_ends { LIVE } else { 0 };
                *construct = node.parent;
            }
            _ => (node.flags, node.parent) = (node.flags | LIVE, *construct),
        }
        self.nodes[index] = node;
    }

    /// Marks the operands of `user` as live. Those that the backward walk has passed, which is at
    /// `reached`, go on the worklist.
    #[inline]
    fn keep_operands(&mut self, func: &mut Function, user: usize, reached: usize) {
        let inst = func.insts[user];
        if !inst.op.is_arithmetic() {
            if inst.op == Op::Extract {
                self.nodes[inst.arg(0).index()].uses |= 1 << inst.aux;
                return self.keep(inst.arg(0).index(), reached);
            }
            let node = self.nodes[user];
            self.keep(node.parent as usize, reached);
            self.keep(node.exit as usize, reached);
            if matches!(inst.op, Op::Phi | Op::Tuple) {
                for position in 0..func.list(&inst).len() {
                    let value = self.count_use(func, func.list(&inst)[position], reached);
                    func.list_mut(&inst)[position] = value;
                }
            }
        }
        for position in 0..inst.op.arity().min(3) {
            let value = self.count_use(func, inst.arg(position), reached);
            func.insts[user].set_arg(position, value);
        }
    }

    /// Counts a use of `value`. If that is an alias, it counts and returns the value behind it.
    #[inline(always)]
    fn count_use(&mut self, func: &Function, mut value: Value, reached: usize) -> Value {
        if func.op(value) == Op::Alias {
            value = func.resolve(value);
        }
        if let Some(node) = self.nodes.get_mut(value.slot()) {
            node.uses = node.uses.saturating_add(1);
            self.keep(value.slot(), reached);
        }
        value
    }

    #[inline(always)]
    fn keep(&mut self, index: usize, reached: usize) {
        if let Some(node) = self.nodes.get_mut(index) {
            if index >= reached && node.flags & LIVE == 0 {
                self.worklist.push(index as u32);
            }
            node.flags |= LIVE;
        }
    }
}
