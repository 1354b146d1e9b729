//! Operations across the lanes of a subgroup or of a quad.
//!
//! Their results depend on which lanes are active, so they are neither numbered nor speculated.
//! Derivatives are both: they mean something only where the whole quad is active.

use super::{Builder, UNSPECULATABLE};
use crate::ir::{Inst, Known, Op, SUBGROUP_LANES, Type, Value};

/// Which lanes' values make each lane's result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Collective {
    All,
    UpToOwn,
    BelowOwn,
}

/// The `aux` of a `QuadShuffle` in which each lane reads the one given for it.
pub fn quad_pattern(source: impl Fn(u16) -> u16) -> u16 {
    (0..4).map(|lane| source(lane) << (2 * lane)).sum()
}

impl Builder {
    pub fn lane_id(&mut self) -> Value {
        self.input(Op::LaneId, 0, Known::at_most(SUBGROUP_LANES - 1))
    }

    fn across_lanes(&mut self, op: Op, aux: u16, args: [Value; 2], known: Known) -> Value {
        self.cost += UNSPECULATABLE;
        self.func
            .push(Inst::special(op, Type::Word, aux, args, 0), known)
    }

    pub fn ballot(&mut self, truth: Value) -> Value {
        if truth == Value::FALSE {
            return Value::ZERO;
        }
        self.across_lanes(Op::Ballot, 0, [truth, Value::ZERO], Known::NOTHING)
    }

    /// Another lane's `x`, of any type. `op` is `ReadFirst`, `ReadLane`, `Shuffle` or `QuadShuffle`.
    pub fn read_across(&mut self, op: Op, aux: u16, x: Value, lane: Value) -> Value {
        match self.func.ty(x) {
            _ if x.is_constant() => x,
            Type::Bool => {
                let word = self.word_of_bool(x);
                let read = self.read_across(op, aux, word, lane);
                self.binary(Op::INe, read, Value::ZERO)
            }
            Type::Words => {
                let words = self
                    .words_of(x)
                    .map(|word| self.read_across(op, aux, word, lane));
                self.pair(words)
            }
            // An inactive lane may hold anything, and only the first is sure to be active.
            _ if op == Op::ReadFirst => self.across_lanes(op, aux, [x, lane], self.func.known(x)),
            _ => self.across_lanes(op, aux, [x, lane], Known::NOTHING),
        }
    }

    /// The change of `x` along an axis of the quad: in its first row or column, unless `is_fine`.
    pub fn derivative(&mut self, x: Value, axis: u16, is_fine: bool) -> Value {
        let step = 1 << axis;
        let from = |lane: u16| if is_fine { lane & !step } else { 0 };
        let [near, far] = [0, step].map(|step| quad_pattern(|lane| from(lane) | step));
        self.cost += 2;
        let mut numbered = |op: Op, aux: u16, other: Value| {
            self.intern(
                Inst::special(op, Type::Word, aux, [x, other], 0),
                Known::NOTHING,
            )
        };
        let start = numbered(Op::QuadShuffle, near, Value::ZERO);
        numbered(Op::QuadSubtract, far, start)
    }

    /// Combines the active lanes' `x` with `op`. `identity` is the result where there are none.
    pub fn collect(&mut self, which: Collective, op: Op, x: Value, identity: Value) -> Value {
        let is_word = !self.is_pair(x);
        let native = |this: &mut Self, collective: Op| {
            this.across_lanes(collective, op as u16, [x, Value::ZERO], Known::NOTHING)
        };
        if which == Collective::All && is_word && self.chip.reductions.contains(&op) {
            return native(self, Op::Reduce);
        }
        let active = self.ballot(Value::TRUE);
        let scanned = if is_word && self.chip.scans.contains(&op) {
            native(self, Op::Scan)
        } else {
            self.scan_by_jumping(op, x, active)
        };
        match which {
            Collective::UpToOwn => scanned,
            Collective::All => {
                let last = self.first_leading_bit(active, false, 32);
                self.read_across(Op::ReadLane, 0, scanned, last)
            }
            Collective::BelowOwn if op == Op::IAdd => self.binary(Op::ISub, scanned, x),
            Collective::BelowOwn => {
                let previous = self.previous_lane(active);
                let (exists, read) = self.read_if_any(previous, [scanned]);
                self.select(exists, read[0], identity)
            }
        }
    }

    /// The nearest active lane below this one, or all ones.
    fn previous_lane(&mut self, active: Value) -> Value {
        let lane = self.lane_id();
        let bit = self.binary(Op::Shl, Value::ONE, lane);
        let lower = self.binary(Op::ISub, bit, Value::ONE);
        let candidates = self.binary(Op::And, active, lower);
        self.first_leading_bit(candidates, false, 32)
    }

    /// Whether `lane` names one, and its `values`, or else this lane's own.
    fn read_if_any<const N: usize>(
        &mut self,
        lane: Value,
        values: [Value; N],
    ) -> (Value, [Value; N]) {
        let exists = self.binary_with(Op::ULt, lane, SUBGROUP_LANES);
        let own = self.lane_id();
        let source = self.binary(Op::UMin, lane, own);
        (
            exists,
            values.map(|value| self.read_across(Op::Shuffle, 0, value, source)),
        )
    }

    /// Wyllie's pointer jumping over the list of active lanes, which never reads an inactive one.
    fn scan_by_jumping(&mut self, op: Op, mut x: Value, active: Value) -> Value {
        let mut link = self.previous_lane(active);
        for _ in 0..SUBGROUP_LANES.ilog2() {
            let (exists, [earlier, further]) = self.read_if_any(link, [x, link]);
            let combined = self.binary(op, earlier, x);
            (x, link) = (self.select(exists, combined, x), further);
        }
        x
    }
}
