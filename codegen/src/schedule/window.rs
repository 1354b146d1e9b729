//! The next issue slots. Each instruction takes the first free one at which its operands are ready,
//! so a later chain fills the gaps that an earlier one leaves.

use super::Pressure;
use crate::ir::Value;

const SLOTS: u32 = u64::BITS;

/// How many slots are closed at a time.
const STRIDE: u32 = 8;

pub struct Window {
    /// The clock of the first open slot.
    start: u32,
    /// A bit for each slot from there on.
    taken: u64,
    /// By clock, modulo their number.
    slots: [(Value, Pressure); SLOTS as usize],
    /// The results in the window, any of which may have moved up.
    pub weight: Pressure,
}

impl Default for Window {
    fn default() -> Self {
        Self {
            start: 0,
            taken: 0,
            slots: [(Value::ZERO, Pressure::default()); SLOTS as usize],
            weight: Pressure::default(),
        }
    }
}

impl Window {
    pub fn restart(&mut self) {
        self.start = 0;
    }

    pub fn is_empty(&self) -> bool {
        self.taken == 0
    }

    /// Gives the clock of the slot. What is pushed out of the window goes to `order`.
    #[inline(always)]
    pub fn place(
        &mut self,
        value: Value,
        weight: Pressure,
        ready: u32,
        order: &mut Vec<Value>,
    ) -> u32 {
        loop {
            let free = !self.taken & u64::MAX.unbounded_shl(ready.saturating_sub(self.start));
            if free != 0 {
                let clock = self.start + free.trailing_zeros();
                self.taken |= free & free.wrapping_neg();
                self.slots[(clock % SLOTS) as usize] = (value, weight);
                self.weight = self.weight + weight;
                return clock;
            }
            self.close_some(order);
        }
    }

    pub fn close_some(&mut self, order: &mut Vec<Value>) {
        self.close(STRIDE, order);
    }

    #[inline]
    pub fn close_all(&mut self, order: &mut Vec<Value>) {
        self.close(SLOTS - self.taken.leading_zeros(), order);
    }

    #[inline(never)]
    fn close(&mut self, count: u32, order: &mut Vec<Value>) {
        let mut closing = self.taken & !u64::MAX.unbounded_shl(count);
        while closing != 0 {
            let (value, weight) =
                self.slots[((self.start + closing.trailing_zeros()) % SLOTS) as usize];
            order.push(value);
            self.weight = self.weight - weight;
            closing &= closing - 1;
        }
        (self.start, self.taken) = (self.start + count, self.taken.unbounded_shr(count));
    }
}
