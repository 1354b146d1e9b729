//! Register allocation, for any target, without an interference graph.
//!
//! Each register file has its own control-flow graph. Liveness walks backwards over both at once.
//! It marks last uses, and notes which temps should share a register. Assignment then walks
//! forwards over each, in dominance order, and gives a temp a register where it is defined. The
//! first edge to a label decides where everything is there, and later edges get parallel copies to
//! match. This is the tree scan of Colombet and others, "Graph-Coloring and Treescan Register
//! Allocation Using Repairing" (2011).
//!
//! Spilling follows Braun and Hack, "Register Spilling and Live-Range Splitting for SSA-Form
//! Programs" (2009): evict the value whose next use is furthest away, and before a loop what the
//! loop does not use. Unlike theirs, it happens in the same walk and not before it, so a reloaded
//! value keeps its name and neither SSA nor liveness needs repair. A spilled value is stored once,
//! where it is defined, and a constant is rematerialised instead.

mod assign;
mod check;
mod edges;
mod frame;
mod liveness;
mod moves;
mod spill;
mod tuples;

pub use frame::{Edits, Frame, Resources, SCALAR, SlotLocation, VECTOR};

use self::check::check;

use crate::machine::{File, LabelId, Program, RegisterSet, Temp};

/// What the allocator may use of one file.
#[derive(Clone, Copy)]
pub struct FileLimits {
    pub file: File,
    /// With up to this many registers, the chip still runs as many waves as it can. Each further
    /// `step` of them lowers that occupancy.
    pub at_full_occupancy: usize,
    pub step: usize,
    /// At least as many as one instruction reads, and as one writes.
    pub limit: usize,
    /// A tuple starts at a multiple of its size, rounded up to a power of two, or of this.
    pub max_alignment: usize,
    /// A register beyond the limit that makes [conditions](crate::machine::Operand::CONDITION)
    /// cheaper, as `vcc` does.
    pub condition_register: Option<u8>,
    /// A register within the limit that the target keeps for itself.
    pub reserved: Option<u8>,
    /// Whether results get the registers of an occupancy step in round-robin order, alternating
    /// between even and odd. Neighbouring instructions can then be moved past each other, and
    /// paired.
    pub rotates: bool,
}

impl FileLimits {
    fn reserved_set(&self) -> RegisterSet {
        let alone = |register: u8| RegisterSet::span(register.into(), 1);
        self.reserved.map(alone).unwrap_or_default()
    }

    /// The registers below `end` that may be allocated.
    fn usable_below(&self, end: usize) -> RegisterSet {
        RegisterSet::span(0, end.min(self.limit)) - self.reserved_set()
    }

    fn alignment(&self, width: usize) -> usize {
        width.next_power_of_two().min(self.max_alignment)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Location {
    Register(u8),
    /// A word of spill space.
    Slot(u32),
    /// Only ever a source.
    Constant(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Before,
    /// Only if the instruction, an edge, is taken.
    OnEdge,
    After,
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Copy { to: Location, from: Location },
    Swap(u8, u8),
}

/// Something that the allocator adds to the program.
#[derive(Clone, Copy, Debug)]
pub struct Edit {
    pub position: u32,
    pub phase: Phase,
    pub action: Action,
}

/// The result for one file, besides the `register` of each operand.
#[derive(Default)]
pub struct Allocation {
    /// In the order in which they happen.
    pub edits: Vec<Edit>,
    /// One more than the highest register used, the condition register aside.
    pub registers: u32,
    pub slots: u32,
    /// How many temps have a slot.
    pub spills: u32,
}

const FILES: usize = 2;

const NOWHERE: u16 = u16::MAX;
/// The hint of a parameter that arrives in its slot.
const IN_SLOT: u16 = NOWHERE - 1;
const NO_TEMP: Temp = Temp(u32::MAX);
const NO_TUPLE: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct TempState {
    /// Its register on the path that is being walked.
    register: u16,
    /// For a parameter, the register that it has or is likely to get.
    hint: u16,
    /// A parameter that it is passed to.
    phi_target: Temp,
    /// For a parameter, the position of the last edge that may pass to it.
    last_edge: u32,
    /// The index of an operand where it is part of a tuple, and that instruction's position.
    tuple_operand: u32,
    tuple_position: u32,
}

impl TempState {
    const NEW: Self = Self {
        register: NOWHERE,
        hint: NOWHERE,
        phi_target: NO_TEMP,
        last_edge: 0,
        tuple_operand: NO_TUPLE,
        tuple_position: 0,
    };

    /// The last temp stands for all operands outside the file. It is always in place.
    const OUTSIDE: Self = Self {
        register: 0,
        ..Self::NEW
    };
}

/// Working memory that outlives a compile.
#[derive(Default)]
struct Allocator {
    temps: Vec<TempState>,
    tables: Option<Box<Tables>>,
    liveness: liveness::Liveness,
    state: State,
}

#[derive(Default)]
struct State {
    entries: edges::Entries,
    moves: moves::ParallelCopy,
    spills: spill::Spills,
    open_loops: Vec<LabelId>,
}

/// Indexed by register: the temp that it holds, and until where it is kept free for another. Only
/// the entries of occupied or wanted registers mean anything.
struct Tables {
    holders: [Temp; 256],
    wanted_until: [u32; 256],
}

/// The forward walk over one file.
struct Walk<'a> {
    program: &'a mut Program,
    temps: &'a mut [TempState],
    lives: &'a liveness::LiveSets,
    state: &'a mut State,
    result: &'a mut Allocation,
    limits: FileLimits,
    position: u32,
    holders: &'a mut [Temp; 256],
    occupied: RegisterSet,
    /// The registers of the occupancy step that has been reached.
    allowed: RegisterSet,
    /// One more than the highest of those.
    allowed_end: usize,
    ever_used: RegisterSet,
    /// Registers that a parameter or a tuple will want, until the position given.
    wanted: RegisterSet,
    wanted_until: &'a mut [u32; 256],
    next_expiry: u32,
    /// For round-robin assignment: the register of the last result, where the next search starts,
    /// and the end of the registers that take part.
    latest: u8,
    rotation_next: u8,
    rotation_end: usize,
    /// The label that the last instruction led to, if every value that is live there was already in
    /// its register.
    in_place_for: Option<LabelId>,
    placement: edges::Placement,
}

impl Allocator {
    /// Call once for each program, before [`Self::allocate`].
    fn prepare(&mut self, program: &mut Program) {
        self.temps.clear();
        self.temps.resize(program.temp_count() + 1, TempState::NEW);
        self.temps[program.temp_count()] = TempState::OUTSIDE;
        self.liveness.compute(program, &mut self.temps);
    }

    fn allocate(&mut self, program: &mut Program, limits: FileLimits, result: &mut Allocation) {
        let (lives, positions) = self.liveness.of(limits.file);
        self.state.entries.clear(program);
        self.state.spills.clear();
        result.edits.clear();
        let tables = self.tables.get_or_insert_with(|| {
            Box::new(Tables {
                holders: [NO_TEMP; 256],
                wanted_until: [0; 256],
            })
        });
        let mut walk = Walk {
            program,
            temps: &mut self.temps,
            lives,
            state: &mut self.state,
            result,
            limits,
            position: 0,
            holders: &mut tables.holders,
            occupied: RegisterSet::default(),
            allowed: limits.usable_below(limits.at_full_occupancy),
            allowed_end: limits.at_full_occupancy.min(limits.limit),
            ever_used: limits.reserved_set(),
            wanted: RegisterSet::default(),
            wanted_until: &mut tables.wanted_until,
            next_expiry: u32::MAX,
            latest: 1,
            rotation_next: 0,
            rotation_end: limits.step,
            in_place_for: None,
            placement: edges::Placement::default(),
        };
        walk.run(positions);
        walk.result.registers = (walk.ever_used & RegisterSet::span(0, limits.limit)).end();
        walk.place_spills();
    }
}
