//! Scheduling: chooses the order in which selection takes the live instructions. In the IR itself, it
//! only marks the invariants that two loops share.
//!
//! A backward walk sinks each value into the arm that uses it, and estimates the register pressure.
//! A forward walk hoists invariants out of loops. Together they are a cheap form of Click's "Global
//! Code Motion / Global Value Numbering" (1995). The forward walk also holds back the users of slow
//! results, to hide latency. If the pressure is too high, values are first [deferred](defer) to
//! their users.
//!
//! Hoisting and holding back cost registers, and more registers mean fewer waves on the chip at
//! once, which is its *occupancy*. So both stop short of the next step down in occupancy, much as
//! Goodman and Hsu's scheduler turns to saving registers as they run out ("Code Scheduling and
//! Register Allocation in Large Basic Blocks", 1988).

mod defer;
mod hoist;
mod latency;
mod sink;
mod window;

use std::ops::{Add, Sub};

use crate::analysis::Analysis;
use crate::ir::{Function, Op, Value};
use crate::regalloc::Resources;

/// A number of scalar and of vector registers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Pressure {
    pub scalar: i32,
    pub vector: i32,
}

impl Pressure {
    fn exceeds(self, limit: Self) -> bool {
        (self.scalar > limit.scalar) | (self.vector > limit.vector)
    }

    fn max(self, other: Self) -> Self {
        Self {
            scalar: self.scalar.max(other.scalar),
            vector: self.vector.max(other.vector),
        }
    }
}

impl Add for Pressure {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            scalar: self.scalar + other.scalar,
            vector: self.vector + other.vector,
        }
    }
}

impl Sub for Pressure {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            scalar: self.scalar - other.scalar,
            vector: self.vector - other.vector,
        }
    }
}

/// What scheduling must know about a target.
#[derive(Clone, Copy)]
pub struct PressureModel {
    /// Whether uniform words are in the scalar file.
    pub has_scalar_unit: bool,
    /// Whether a fragment shader loads its attributes. If not, interpolation reads them itself.
    pub loads_attributes: bool,
    /// How many vector registers it is always worth using to hide latency, whatever that costs in
    /// occupancy.
    pub register_budget: usize,
    /// Whether to [`defer`] values when the budget is exceeded, which takes two more walks.
    pub defers: bool,
    /// What selection needs for values that are not in the IR.
    pub overhead: Pressure,
}

/// What the walks know about a value.
#[derive(Clone, Copy, Default)]
struct Place {
    /// The innermost arm with all its users, or the root if it must stay. For a marker, its arm.
    arm: u32,
    /// Zero until a user has been seen.
    last_user: u32,
    /// See [`latency`].
    ready: u32,
    scalar: bool,
    vector: bool,
    is_sunk: bool,
    is_hoisted: bool,
}

impl Place {
    fn weight(&self) -> Pressure {
        Pressure {
            scalar: self.scalar.into(),
            vector: self.vector.into(),
        }
    }
}

/// The body of a block or a loop, or one arm of an `If`. An arm's number is above its parent's.
#[derive(Clone, Copy)]
struct Arm {
    construct: Value,
    kind: Op,
    parent: u32,
    /// Where the construct's `End` is among the live instructions.
    end: u32,
    /// The head of its list in [`Schedule::sunk`].
    sunk: u32,
    /// For a loop: the values from outside that it keeps alive, and the pressure at its worst.
    through: Pressure,
    peak: Pressure,
}

/// Working memory that outlives a compile.
#[derive(Default)]
pub struct Schedule {
    pub order: Vec<Value>,
    /// The most registers that the IR's values need at once.
    pub peak: Pressure,
    /// By value, and then one for all constants.
    places: Vec<Place>,
    arms: Vec<Arm>,
    sunk: Vec<(Value, u32)>,
    /// After each live instruction, without what only passes through the loops around it.
    pressures: Vec<Pressure>,
    loops: Vec<sink::OpenLoop>,
    queues: latency::Queues,
    invariants: hoist::Invariants,
    deferral: defer::Deferral,
    deferred: Vec<Value>,
}

struct Walk<'a> {
    func: &'a Function,
    analysis: &'a Analysis,
    /// The live instructions, in the order that the walks start from.
    live: &'a [Value],
    state: &'a mut Schedule,
    has_scalar_unit: bool,
    loads_attributes: bool,
    /// The registers that are left for the current instruction's own pressure.
    room: Pressure,
}

impl Schedule {
    pub fn run(&mut self, func: &mut Function, analysis: &Analysis, resources: &Resources) {
        self.order.clear();
        self.invariants.clear();
        self.queues.restart();
        let mut deferred = std::mem::take(&mut self.deferred);
        let mut walk = Walk {
            func,
            analysis,
            live: &analysis.live,
            state: self,
            has_scalar_unit: resources.pressure_model.has_scalar_unit,
            loads_attributes: resources.pressure_model.loads_attributes,
            room: Pressure::default(),
        };
        let model = resources.pressure_model;
        let most = if model.defers {
            within_budget(model)
        } else {
            i32::MAX
        };
        walk.sink(most);
        if walk.state.peak.vector > most {
            walk.state.deferral.run(func, analysis, &mut deferred);
            walk.live = &deferred;
            walk.sink(i32::MAX);
        }
        walk.room = room(walk.state.peak, resources);
        walk.forward();
        self.deferred = deferred;
        self.invariants.mark_reuses(func);
    }
}

/// The highest peak at which a shader is likely to keep to the budget of vector registers.
fn within_budget(model: PressureModel) -> i32 {
    model.register_budget as i32 - model.overhead.vector / 2
}

/// How many registers the IR's values may take without leaving the occupancy step that they need
/// anyway.
fn room(peak: Pressure, resources: &Resources) -> Pressure {
    let (vector, pressure_model) = (resources.vector, resources.pressure_model);
    let beyond = (peak.vector - within_budget(pressure_model)).max(0) as usize;
    let registers = Pressure {
        scalar: resources.scalar.limit as i32,
        vector: (pressure_model.register_budget + beyond.next_multiple_of(vector.step))
            .min(vector.limit) as i32,
    };
    registers - pressure_model.overhead
}

impl Walk<'_> {
    fn forward(&mut self) {
        for (position, &value) in self.live.iter().enumerate() {
            let inst = &self.func.insts[value.index()];
            let place = self.state.places[value.index()];
            if place.is_sunk | place.is_hoisted | matches!(inst.op, Op::Phi | Op::Parameter) {
                continue;
            }
            let pressure = self.state.pressures[position];
            let changes_lanes = match inst.op {
                Op::Discard => inst.arg(0) != Value::FALSE || !self.func.needs_quads,
                op => op.is_control() || op == Op::Export,
            };
            if !changes_lanes {
                self.take(value, pressure);
                continue;
            }
            if inst.op == Op::Loop {
                self.hoist(position, place.arm, pressure);
            }
            self.finish_region();
            self.state.order.push(value);
            match inst.op {
                Op::If | Op::Else => {
                    let mut next = self.state.arms[place.arm as usize].sunk;
                    while let Some(&(sunk, after)) = self.state.sunk.get(next as usize) {
                        self.take_moved(sunk, pressure);
                        next = after;
                    }
                }
                Op::Loop => self.room = self.room - self.state.arms[place.arm as usize].through,
                Op::End => self.room = self.room + self.state.arms[place.arm as usize].through,
                _ => {}
            }
        }
        self.finish_region();
    }

    /// Whether it loads what neither changes nor differs between lanes.
    fn is_uniform_load(&self, value: Value) -> bool {
        let inst = &self.func.insts[value.index()];
        inst.op == Op::Load
            && !self.analysis.is_divergent(value)
            && !self.func.is_writable(inst.address().memory)
    }
}
