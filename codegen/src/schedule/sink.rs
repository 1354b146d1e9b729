//! The backward walk: it moves a value into the arm of an `If` that has all its users, and counts
//! the live values.
//!
//! The count takes the code as one line, so it is too high where only the other arm needs a value.

use std::hint::select_unpredictable;

use super::{Arm, Place, Pressure, Walk};
use crate::ir::{Inst, Op, Type, Value};

const ROOT: u32 = 0;

/// How many levels of nesting a search goes through.
const MAX_STEPS: usize = 8;

pub struct OpenLoop {
    arm: u32,
    marker: Value,
    /// The peak so far of the code around it.
    outer_peak: Pressure,
}

/// Where the walk is.
#[derive(Clone, Copy)]
struct Cursor {
    arm: u32,
    /// Values from here on are the arm's own.
    arm_start: Value,
    /// The innermost loop.
    loop_start: Value,
    /// The construct that follows without another in between.
    next_construct: Value,
    live: Pressure,
    peak: Pressure,
}

impl Walk<'_> {
    /// Gives up once the peak is above `most` vector registers, and only that is then known.
    pub(super) fn sink(&mut self, most: i32) {
        let (state, start) = (&mut *self.state, Value::at(0));
        state.places.clear();
        state
            .places
            .resize(self.func.insts.len() + 1, Place::default());

        state.pressures.resize(self.live.len(), Pressure::default());
        state.arms.clear();
        state.sunk.clear();
        state.loops.clear();
        let mut at = Cursor {
            arm: ROOT,
            arm_start: start,
            loop_start: start,
            next_construct: Value::ZERO,
            live: Pressure::default(),
            peak: Pressure::default(),
        };
        self.open_arm(start, Op::Block, 0, &mut at);
        for (position, &value) in self.live.iter().enumerate().rev() {
            self.state.pressures[position] = at.live;
            at.peak = at.peak.max(at.live);
            if at.peak.vector > most {
                break;
            }
            let inst = &self.func.insts[value.index()];
            let place = self.state.places[value.index()];
            at.live = at.live - place.weight();
            if inst.op.is_arithmetic() && place.arm <= at.arm {
                // Not a loop, so that each operand has branches of its own to predict.
                let [a, b, c] = *inst.args();
                self.note_use(a, value, at.arm, &mut at);
                self.note_use(b, value, at.arm, &mut at);
                self.note_use(c, value, at.arm, &mut at);
            } else if inst.op.is_control() {
                self.structure(value, inst, position as u32, &mut at);
            } else if !matches!(inst.op, Op::Phi | Op::Parameter) {
                let mut arm = if place.arm > at.arm {
                    self.move_down(value, &at)
                } else {
                    at.arm
                };
                // What reads other lanes needs its operands in those too.
                if inst.op.crosses_lanes() || (inst.op == Op::Tuple && self.func.needs_quads) {
                    arm = ROOT;
                }
                for &operand in self.func.operands(inst) {
                    self.note_use(operand, value, arm, &mut at);
                }
            }
        }
        self.state.peak = at.peak;
    }

    fn open_arm(&mut self, construct: Value, kind: Op, end: u32, at: &mut Cursor) {
        self.state.arms.push(Arm {
            construct,
            kind,
            parent: at.arm,
            end,
            sunk: u32::MAX,
            through: Pressure::default(),
            peak: Pressure::default(),
        });
        (at.arm, at.arm_start) = (self.state.arms.len() as u32 - 1, construct);
        at.next_construct = Value::ZERO;
    }

    #[inline(never)]
    fn structure(&mut self, value: Value, inst: &Inst, position: u32, at: &mut Cursor) {
        let (func, arm) = (self.func, self.state.arms[at.arm as usize]);
        match inst.op {
            Op::End => {
                let (marker, kind) = (inst.construct(), func.op(inst.construct()));
                self.open_arm(marker, kind, position, at);
                self.state.places[value.index()].arm = at.arm;
                if kind == Op::Loop {
                    let (arm, outer_peak) = (at.arm, std::mem::take(&mut at.peak));
                    self.state.loops.push(OpenLoop {
                        arm,
                        marker,
                        outer_peak,
                    });
                    at.loop_start = marker;
                }
            }
            Op::Else => {
                self.state.places[value.index()].arm = std::mem::replace(&mut at.arm, arm.parent);
                self.open_arm(arm.construct, Op::If, arm.end, at);
            }
            Op::Exit => {
                self.note_use(inst.arg(0), value, at.arm, at);
                // A construct has no users, so this counts its exits instead.
                let later_exits = &mut self.state.places[inst.construct().index()].last_user;
                *later_exits += 1;
                let from_end = *later_exits as usize;
                for phi in self
                    .analysis
                    .merges(func, func.def(inst.construct()).end_index())
                {
                    let values = func.list(&func.insts[phi.index()]);
                    self.note_use(values[values.len() - from_end], value, ROOT, at);
                }
            }
            Op::Repeat => self.note_parameters(inst.construct(), 1, value, at),
            _ => {
                self.state.places[value.index()].arm = std::mem::replace(&mut at.arm, arm.parent);
                at.arm_start = self.state.arms[at.arm as usize].construct;
                at.next_construct = value;
                match inst.op {
                    Op::If => self.note_use(inst.arg(0), value, at.arm, at),
                    Op::Loop => self.close_loop(at),
                    _ => {}
                }
            }
        }
    }

    fn close_loop(&mut self, at: &mut Cursor) {
        let Some(closed) = self.state.loops.pop() else {
            return;
        };
        let arm = &mut self.state.arms[closed.arm as usize];
        arm.peak = at.peak + arm.through;
        (at.live, at.peak) = (at.live + arm.through, closed.outer_peak.max(arm.peak));
        at.loop_start = self
            .state
            .loops
            .last()
            .map_or(Value::at(0), |outer| outer.marker);
        self.note_parameters(closed.marker, 0, closed.marker, at);
    }

    fn note_parameters(&mut self, marker: Value, operand: usize, user: Value, at: &mut Cursor) {
        for parameter in self.analysis.merges(self.func, marker.index()) {
            self.note_use(self.func.def(parameter).arg(operand), user, ROOT, at);
        }
    }

    /// `arm` is where the user ends up.
    #[inline(always)]
    fn note_use(&mut self, operand: Value, user: Value, mut arm: u32, at: &mut Cursor) {
        let Some(place) = self.state.places.get_mut(operand.slot()) else {
            return;
        };
        arm = select_unpredictable((operand > at.arm_start) & (arm == at.arm), ROOT, arm);
        if place.last_user != 0 {
            if (place.arm != ROOT) & (place.arm != arm) {
                place.arm = common_arm(&self.state.arms, place.arm, arm);
            }
            return;
        }
        let ty = self.func.insts[operand.index()].ty;
        let vector =
            (ty == Type::Word) & (!self.has_scalar_unit | self.analysis.is_vector(operand));
        (place.vector, place.scalar) = (vector, matches!(ty, Type::Bool | Type::Word) & !vector);
        (place.arm, place.last_user) = (arm, user.index() as u32);
        if operand < at.loop_start {
            let loops = &self.state.loops;
            let outermost = &loops[loops.partition_point(|open| open.marker < operand)];
            let arm = &mut self.state.arms[outermost.arm as usize];
            (arm.through, place.last_user) = (arm.through + place.weight(), u32::MAX);
        } else {
            at.live = at.live + place.weight();
        }
    }

    /// Sinks `value` as far as is good, and gives the arm that it is then in.
    #[inline(never)]
    fn move_down(&mut self, value: Value, at: &Cursor) -> u32 {
        let inst = &self.func.insts[value.index()];
        if !(inst.op.is_arithmetic() || inst.op == Op::Extract || self.is_uniform_load(value)) {
            return at.arm;
        }
        // With more operands than results, it must not keep them alive across other code.
        let operands = self.func.operands(inst).iter();
        let is_light = operands.filter(|operand| !operand.is_constant()).count() <= 1;
        let (mut next, mut best) = (self.state.places[value.index()].arm, at.arm);
        for _ in 0..MAX_STEPS {
            let arm = &self.state.arms[next as usize];
            match arm.kind {
                Op::Loop => best = at.arm,
                Op::If if best == at.arm && (is_light || arm.construct == at.next_construct) => {
                    best = next
                }
                _ => {}
            }
            next = arm.parent;
            if next == at.arm {
                break;
            }
        }
        if next != at.arm || best == at.arm {
            return at.arm;
        }
        let state = &mut *self.state;
        let later = std::mem::replace(&mut state.arms[best as usize].sunk, state.sunk.len() as u32);
        state.sunk.push((value, later));
        state.places[value.index()].is_sunk = true;
        best
    }
}

fn common_arm(arms: &[Arm], mut a: u32, mut b: u32) -> u32 {
    for _ in 0..MAX_STEPS {
        if a == b || b == ROOT {
            return b;
        }
        (a, b) = (arms[a.max(b) as usize].parent, a.min(b));
    }
    ROOT
}
