//! Hides latency within a stretch of straight code.
//!
//! Arithmetic goes through a [`Window`], which interleaves independent chains. The users of a load
//! are held until the stretch ends, or their queue or the registers are full. So the loads that do
//! not depend on each other are all in flight together.
//!
//! A value's `ready` is the clock from which it can be used, or one of the two marks below.

use std::hint::select_unpredictable;

use super::window::Window;
use super::{Pressure, Walk};
use crate::ir::{Inst, Op, Value};

const LOADING: u32 = u32::MAX - 1;
const HELD: u32 = u32::MAX;

/// The latency of arithmetic, counted in instructions, some of which will be paired.
const ARITHMETIC_LATENCY: u32 = 6;
const TRANSCENDENTAL_LATENCY: u32 = 14;

const MAX_HELD: usize = 160;

#[derive(Default)]
pub struct Queues {
    window: Window,
    /// The clock of the last instruction that is not arithmetic. Those keep their order.
    next_access: u32,
    held: Vec<Value>,
    spare: Vec<Value>,
    /// The loads in flight: those from constant caches, and the rest.
    loads: [Vec<Value>; 2],
    /// What is alive only because its last user is held.
    extra: Pressure,
    holds_read: bool,
    holds_write: bool,
}

impl Queues {
    pub fn restart(&mut self) {
        self.window.restart();
        self.next_access = 0;
    }
}

impl Walk<'_> {
    /// Schedules `value`, after which the unscheduled code has this `pressure`.
    #[inline(always)]
    pub(super) fn take(&mut self, value: Value, pressure: Pressure) {
        self.enqueue(value);
        if self.is_full(pressure) {
            self.make_room(pressure);
        }
    }

    #[inline]
    fn is_full(&self, pressure: Pressure) -> bool {
        let queues = &self.state.queues;
        queues.held.len() > MAX_HELD
            || (pressure + queues.extra + queues.window.weight).exceeds(self.room)
    }

    fn make_room(&mut self, pressure: Pressure) {
        while self.is_full(pressure) {
            let state = &mut *self.state;
            if !state.queues.window.is_empty() {
                state.queues.window.close_some(&mut state.order);
            } else if state.queues.held.is_empty() {
                return;
            } else {
                self.release();
            }
        }
    }

    /// The same as [`Self::take`], out of line, for the few instructions that were sunk or hoisted.
    #[inline(never)]
    pub(super) fn take_moved(&mut self, value: Value, pressure: Pressure) {
        self.take(value, pressure);
    }

    #[inline]
    pub(super) fn finish_region(&mut self) {
        while !self.state.queues.held.is_empty() {
            self.release();
        }
        self.state.queues.window.close_all(&mut self.state.order);
        (0..2).for_each(|kind| self.land(kind));
    }

    #[inline(always)]
    fn enqueue(&mut self, value: Value) {
        let (inst, places) = (&self.func.insts[value.index()], &self.state.places);

        let ready_at = |operand: &Value| places[operand.slot().min(places.len() - 1)].ready;
        if inst.op == Op::Extract {
            return match ready_at(&inst.arg(0)) {
                LOADING.. => self.hold_extract(value),
                ready => self.state.places[value.index()].ready = self.issue(value, ready),
            };
        }
        if !inst.op.is_arithmetic() {
            let ready = self.func.operands(inst).iter().map(ready_at).max();
            return self.enqueue_access(value, inst, ready.unwrap_or(0));
        }
        let [a, b, c] = inst.args();
        let latency = match inst.op {
            op if op.is_transcendental() => TRANSCENDENTAL_LATENCY,
            // Its users take it as a modifier.
            Op::FNeg | Op::FAbs => 0,
            _ => u32::from(places[value.index()].vector) * ARITHMETIC_LATENCY,
        };
        match ready_at(a).max(ready_at(b)).max(ready_at(c)) {
            LOADING.. => self.hold(value, inst),
            ready => self.state.places[value.index()].ready = self.issue(value, ready) + latency,
        }
    }

    fn enqueue_access(&mut self, value: Value, inst: &Inst, mut ready: u32) {
        let (writes, queues) = (inst.op.has_effect(), &mut self.state.queues);
        let reads = match inst.op {
            Op::Load => self.func.is_writable(inst.address().memory),
            Op::ImageRead => inst.arg(1) != Value::ZERO,
            op => op == Op::LoadThrough,
        };
        if ready >= LOADING
            || (queues.holds_write && (reads || writes))
            || (queues.holds_read && writes)
        {
            queues.holds_read |= reads;
            queues.holds_write |= writes;
            return self.hold(value, inst);
        }
        let earliest = ready.max(queues.next_access);
        ready = self.issue(value, earliest);
        self.state.queues.next_access = ready;
        let is_quick =
            (inst.op == Op::Attribute && self.loads_attributes) || self.is_uniform_load(value);
        if is_quick
            || inst.op.is_atomic()
            || matches!(
                inst.op,
                Op::Load | Op::LoadThrough | Op::ImageRead | Op::Fetch
            )
        {
            self.state.queues.loads[usize::from(!is_quick)].push(value);
            ready = LOADING;
        }
        self.state.places[value.index()].ready = ready;
    }

    /// Gives the clock that `value` gets, which is `ready` or later.
    #[inline(always)]
    fn issue(&mut self, value: Value, ready: u32) -> u32 {
        let state = &mut *self.state;
        let weight = state.places[value.index()].weight();
        (state.queues.window).place(value, weight, ready, &mut state.order)
    }

    #[inline]
    fn hold(&mut self, value: Value, inst: &Inst) {
        let (places, queues) = (&mut self.state.places, &mut self.state.queues);
        for &operand in self.func.operands(inst) {
            let place = &places[operand.slot().min(places.len() - 1)];
            let is_kept_alive = (place.last_user as usize == value.index())
                & ((place.ready != HELD) | (self.func.op(operand) == Op::Extract));
            queues.extra = queues.extra
                + select_unpredictable(is_kept_alive, place.weight(), Pressure::default());
        }
        places[value.index()].ready = HELD;
        queues.held.push(value);
    }

    #[inline]
    fn hold_extract(&mut self, value: Value) {
        self.state.places[value.index()].ready = HELD;
        self.state.queues.held.push(value);
    }

    fn land(&mut self, kind: usize) {
        for load in self.state.queues.loads[kind].drain(..) {
            self.state.places[load.index()].ready = 0;
        }
    }

    /// Treats the loads from constant caches, or else the others, as finished, and schedules again
    /// all that was held back for them.
    fn release(&mut self) {
        self.state.queues.window.close_all(&mut self.state.order);
        self.land(usize::from(self.state.queues.loads[0].is_empty()));
        let queues = &mut self.state.queues;
        (queues.extra, queues.holds_read, queues.holds_write) = Default::default();
        let mut held = std::mem::replace(&mut queues.held, std::mem::take(&mut queues.spare));
        held.drain(..).for_each(|value| self.enqueue(value));
        self.state.queues.spare = held;
    }
}
