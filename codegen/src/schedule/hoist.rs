//! Loop-invariant motion, for the instructions of a loop that are in no `If` and no inner loop.

use super::{Pressure, Walk};
use crate::ir::{Op, Value};

impl Walk<'_> {
    /// Hoists the invariants that pay out of the loop at `position` among the live instructions.
    pub(super) fn hoist(&mut self, mut position: usize, arm: u32, pressure: Pressure) {
        let body = self.state.arms[arm as usize];
        let (room, mut taken) = (
            (self.room - body.peak).max(Pressure::default()),
            Pressure::default(),
        );
        while position + 1 < body.end as usize {
            position += 1;
            let value = self.analysis.live[position];
            if matches!(self.func.op(value), Op::If | Op::Loop) {
                let inner = self.state.places[value.index()].arm;
                position = self.state.arms[inner as usize].end as usize;
            } else if let Some(cost) = self.hoisting_cost(value, body.construct)
                && !(taken + cost).exceeds(room)
            {
                taken = taken + cost;
                self.state.places[value.index()].is_hoisted = true;
                self.take_moved(value, pressure + taken);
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
