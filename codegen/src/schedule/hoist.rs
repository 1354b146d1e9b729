//! Loop-invariant motion, for the instructions of a loop that are in no `If` and no inner loop.
//!
//! Loops that follow each other often have the same invariants, as those over each kind of light
//! do. Value numbering could not see that while they were inside, so it is done again here.

use rustc_hash::FxHashMap;

use super::{Arm, Pressure, Walk};
use crate::ir::{Function, Op, Value};

/// The arithmetic that has been hoisted.
#[derive(Default)]
pub struct Invariants {
    /// By the arm that it went to, its operation, and the originals of its operands.
    numbered: FxHashMap<(u32, u8, [Value; 3]), Value>,
    /// For each repetition, the first value that is equal to it.
    originals: FxHashMap<Value, Value>,
}

impl Invariants {
    pub fn clear(&mut self) {
        self.numbered.clear();
        self.originals.clear();
    }

    fn number(&mut self, func: &Function, value: Value, body: &Arm) {
        let inst = func.def(value);
        if !inst.op.is_arithmetic() {
            return;
        }
        let mut args = (inst.args()).map(|arg| *self.originals.get(&arg).unwrap_or(&arg));
        if inst.op.commutes() && args[1] < args[0] {
            args.swap(0, 1);
        }
        let key = (body.parent, inst.op as u8, args);
        let original = *self.numbered.entry(key).or_insert(value);
        // One from the same loop may yet be scheduled later. And what is known may rest on a branch
        // in one of the loops, while selection relies on it.
        if original < body.construct && func.known(original) == func.known(value) {
            self.originals.insert(value, original);
        }
    }

    /// Negations stay as they are, since their users take them as modifiers.
    pub fn mark_reuses(&self, func: &mut Function) {
        for (value, &original) in &self.originals {
            let inst = &mut func.insts[value.index()];
            if !matches!(inst.op, Op::FNeg | Op::FAbs | Op::Not) {
                inst.op = Op::Reuse;
                inst.set_arg(0, original);
            }
        }
    }
}

impl Walk<'_> {
    /// Hoists the invariants that pay out of the loop at `position` among the live instructions.
    pub(super) fn hoist(&mut self, mut position: usize, arm: u32, pressure: Pressure) {
        let body = self.state.arms[arm as usize];
        let room = (self.room - body.peak).max(Pressure::default());
        let mut taken = Pressure::default();
        while position + 1 < body.end as usize {
            position += 1;
            let value = self.live[position];
            if matches!(self.func.op(value), Op::If | Op::Loop) {
                let inner = self.state.places[value.index()].arm;
                position = self.state.arms[inner as usize].end as usize;
            } else if let Some(cost) = self.hoisting_cost(value, body.construct)
                && !(taken + cost).exceeds(room)
            {
                taken = taken + cost;
                self.state.places[value.index()].is_hoisted = true;
                self.take_moved(value, pressure + taken);
                self.state.invariants.number(self.func, value, &body);
            }
        }
        self.state.arms[arm as usize].through = body.through + taken;
    }

    /// How many more registers the loop needs without `value` in it. `None` if that must stay.
    #[inline]
    fn hoisting_cost(&self, value: Value, marker: Value) -> Option<Pressure> {
        let (inst, places) = (&self.func.insts[value.index()], &self.state.places);
        let mut cost = places[value.index()].weight();
        for &operand in self
            .func
            .operands(inst)
            .iter()
            .filter(|operand| operand.is_from(marker))
        {
            let place = Some(&places[operand.index()]).filter(|place| place.is_hoisted)?;
            if self.analysis.uses(operand) == 1 {
                cost = cost - place.weight();
            }
        }
        match inst.op {
            _ if places[value.index()].is_sunk => None,
            op if op.is_arithmetic() => Some(cost),
            Op::Extract => Some(Pressure::default()),
            // The loop may never get to the load, so its address must be safe anyway.
            Op::Load
                if self.is_uniform_load(value)
                    && inst.arg(0).is_constant()
                    && (self.has_scalar_unit || !self.func.is_unchecked) =>
            {
                let words = self.analysis.uses(value).count_ones() as i32;
                let scalar = if self.has_scalar_unit { words } else { 0 };
                Some(Pressure {
                    scalar,
                    vector: words - scalar,
                })
            }
            _ => None,
        }
    }
}
