//! Instructions that read other lanes.
//!
//! Convergence barriers make the running lanes those of structured control flow. Where they may be only
//! a part of the warp, they wait for each other before a shuffle or a reduction, as in ptxas's code.

use hotshade_isa::sass::{Compare, Opcode, SpecialRegister};

use super::logic::{A, B, C};
use super::{Purpose, Selector, ZERO, negated_if};
use crate::ir::{Inst, Op, SUBGROUP_LANES};
use crate::machine::{Operand, Role};
use crate::sass::form::{self, HIGH, SIGNED, TRUE, WRAP, variant};

/// What has a `Reduce` and a `Scan`.
#[rustfmt::skip]
pub const COLLECTIVES: &[Op] = &[
    Op::IAdd, Op::IMul, Op::And, Op::Or, Op::Xor, Op::UMin, Op::UMax, Op::IMin, Op::IMax,
    Op::FAdd, Op::FMul, Op::FMin, Op::FMax,
];

const LAST_LANE: Operand = Operand::constant(SUBGROUP_LANES - 1);
/// A shuffle within each four lanes.
const QUADS: Operand = Operand::constant(0x1c03);

#[rustfmt::skip]
fn reduction(op: Op) -> Option<(Opcode, u16)> {
    Some(match op {
        Op::IAdd => (Opcode::ReduxSum, 0),
        Op::And  => (Opcode::ReduxAnd, 0),
        Op::Or   => (Opcode::ReduxOr, 0),
        Op::Xor  => (Opcode::ReduxXor, 0),
        Op::UMin => (Opcode::ReduxMin, 0),
        Op::UMax => (Opcode::ReduxMax, 0),
        Op::IMin => (Opcode::ReduxMin, SIGNED),
        Op::IMax => (Opcode::ReduxMax, SIGNED),
        _ => return None,
    })
}

impl Selector<'_> {
    pub(super) fn across_lanes(&mut self, inst: Inst) -> Operand {
        if inst.op == Op::Ballot {
            return self.compute(Opcode::VoteAny, 0, &[self.predicate(inst.arg(0), true)]);
        }
        let x = self.in_register(self.operand(inst.arg(0)));
        let lane = self.operand(inst.arg(1));
        self.converge_lanes();
        match inst.op {
            Op::ReadFirst if !self.is_in_divergent_construct() => {
                self.shuffle(Opcode::ShflIdx, x, ZERO)
            }
            Op::ReadFirst => {
                let first = self.first_lane();
                self.shuffle(Opcode::ShflIdx, x, first)
            }
            Op::ReadLane | Op::Shuffle => self.read_if_active(x, lane),
            Op::QuadShuffle => self.quad_shuffle(x, inst.aux),
            Op::Scan => self.scan(Op::ALL[usize::from(inst.aux)], x),
            _ => self.reduce(Op::ALL[usize::from(inst.aux)], x),
        }
    }

    fn is_warp_full(&self) -> bool {
        self.func.invocations().is_multiple_of(SUBGROUP_LANES) && !self.is_in_divergent_construct()
    }

    pub(super) fn active_lanes(&mut self) -> Operand {
        let active = self
            .target
            .active_lanes
            .unwrap_or_else(|| self.compute(Opcode::VoteAny, 0, &[TRUE]));
        *self.target.active_lanes.insert(active)
    }

    pub(super) fn wait_for_lanes(&mut self) {
        let active = self.active_lanes();
        self.emit(Role::Effect, Opcode::WarpsyncMask, 0, &[], &[active]);
        self.target.is_converged = true;
    }

    fn converge_lanes(&mut self) {
        if !self.target.is_converged && self.is_in_divergent_construct() {
            self.wait_for_lanes();
        }
    }

    pub(super) fn special_register(&mut self, register: SpecialRegister) -> Operand {
        let source = form::special_register(register);
        self.remember(source, Purpose::Copy(0).into(), |this| {
            this.compute(Opcode::S2r, 0, &[source])
        })
    }

    fn first_lane(&mut self) -> Operand {
        let active = self.active_lanes();
        let reversed = self.compute(Opcode::Brev, 0, &[active]);
        self.compute(Opcode::FloSh, 0, &[reversed])
    }

    fn shuffle(&mut self, opcode: Opcode, x: Operand, lane: Operand) -> Operand {
        let lane = lane.bits().map_or_else(
            || self.in_register(lane),
            |bits| Operand::constant(bits % SUBGROUP_LANES),
        );
        self.compute(
            opcode,
            0,
            &[
                x,
                lane,
                if opcode == Opcode::ShflUp {
                    ZERO
                } else {
                    LAST_LANE
                },
            ],
        )
    }

    /// A lane that does not run has no value, so it gives zero.
    fn read_if_active(&mut self, x: Operand, lane: Operand) -> Operand {
        let read = self.shuffle(Opcode::ShflIdx, x, lane);
        if self.is_warp_full() {
            return read;
        }
        let active = self.active_lanes();
        let shifted = self.compute(Opcode::ShfR, WRAP | HIGH, &[ZERO, lane, active]);
        let bit = self.compute_with(
            Opcode::Lop3,
            0,
            A & B,
            &[shifted, Operand::constant(1), ZERO],
        );
        let is_active = self.compute(
            Opcode::Isetp,
            variant(Compare::Ne as u8),
            &[bit, ZERO, TRUE],
        );
        self.compute(Opcode::Sel, 0, &[read, ZERO, is_active])
    }

    /// Compute shaders only swap and broadcast.
    fn quad_shuffle(&mut self, x: Operand, pattern: u16) -> Operand {
        let first = Operand::constant(u32::from(pattern & 3));
        let is_swap = pattern & 3 != pattern >> 2 & 3;
        if self.is_warp_full() {
            return self.compute(
                if is_swap {
                    Opcode::ShflBfly
                } else {
                    Opcode::ShflIdx
                },
                0,
                &[x, first, QUADS],
            );
        }
        let own = self.special_register(SpecialRegister::LaneId);
        let first = self.in_register(first);
        let table = if is_swap { A ^ C } else { A & !B | C };
        let lane = self.compute_with(Opcode::Lop3, 0, table, &[own, Operand::constant(3), first]);
        self.read_if_active(x, lane)
    }

    fn combine(&mut self, op: Op, a: Operand, b: Operand) -> Operand {
        let order = negated_if(TRUE, matches!(op, Op::UMax | Op::IMax | Op::FMax));
        match op {
            Op::IAdd => self.add(a, b),
            Op::IMul => self.compute(Opcode::Imad, SIGNED, &[a, b, ZERO]),
            Op::UMin | Op::UMax => self.compute(Opcode::Vimnmx, 0, &[a, b, order]),
            Op::IMin | Op::IMax => self.compute(Opcode::Vimnmx, SIGNED, &[a, b, order]),
            Op::FAdd => self.compute(Opcode::Fadd, 0, &[a, b]),
            Op::FMul => self.compute(Opcode::Fmul, 0, &[a, b]),
            Op::FMin | Op::FMax => self.compute(Opcode::Fmnmx, 0, &[a, b, order]),
            _ => self.compute_with(
                Opcode::Lop3,
                0,
                super::logic::combine(op, A, B),
                &[a, b, ZERO],
            ),
        }
    }

    fn reduce(&mut self, op: Op, x: Operand) -> Operand {
        if let Some((opcode, modifiers)) = reduction(op) {
            return self.compute(opcode, modifiers, &[x]);
        }
        if self.is_warp_full() {
            return (0..SUBGROUP_LANES.ilog2()).fold(x, |x, step| {
                let other = self.shuffle(Opcode::ShflBfly, x, Operand::constant(1 << step));
                self.combine(op, x, other)
            });
        }
        let (scanned, active) = (self.scan(op, x), self.active_lanes());
        let last = self.compute(Opcode::Flo, 0, &[active]);
        self.shuffle(Opcode::ShflIdx, scanned, last)
    }

    /// Each round doubles the reach. Among scattered lanes, it does so by Wyllie's pointer jumping.
    fn scan(&mut self, op: Op, mut x: Operand) -> Operand {
        let is_at_least = |this: &mut Self, lane: Operand, least: u32| {
            this.compute(
                Opcode::Isetp,
                SIGNED | variant(Compare::Ge as u8),
                &[lane, Operand::constant(least), TRUE],
            )
        };
        let mut link = self.is_in_divergent_construct().then(|| {
            let active = self.active_lanes();
            let lower = self.special_register(SpecialRegister::LtMask);
            let candidates = self.compute_with(Opcode::Lop3, 0, A & B, &[active, lower, ZERO]);
            self.compute(Opcode::Flo, 0, &[candidates])
        });
        for step in 0..SUBGROUP_LANES.ilog2() {
            let own = self.special_register(SpecialRegister::LaneId);
            let (exists, earlier) = match link {
                None => (
                    is_at_least(self, own, 1 << step),
                    self.shuffle(Opcode::ShflUp, x, Operand::constant(1 << step)),
                ),
                Some(lane) => {
                    // All ones, for no lane, turns into the lane's own.
                    let source = self.combine(Op::UMin, lane, own);
                    link = Some(self.shuffle(Opcode::ShflIdx, lane, source));
                    (
                        is_at_least(self, lane, 0),
                        self.shuffle(Opcode::ShflIdx, x, source),
                    )
                }
            };
            let combined = self.combine(op, earlier, x);
            x = self.compute(Opcode::Sel, 0, &[combined, x, exists]);
        }
        x
    }
}
