//! Stall counts and scoreboards. The hardware has no other interlocks.
//!
//! A result of fixed latency is covered by the stalls between producer and consumer. A branch
//! stalls until all of those are ready, so no path has to know another's. Anything of variable
//! latency counts on a scoreboard; what is outstanding there flows along forward branches, and a
//! backward branch waits for all of it.

use hotshade_isa::sass::{Access, Control, Dependency, File, Inst, Opcode, Sm, latency};

use crate::machine::RegisterSet;

const SCOREBOARDS: usize = Control::SCOREBOARDS as usize;

/// The first scoreboards count results, and the rest count sources that are still to be read.
const RESULT_SCOREBOARDS: usize = 4;

/// Among the registers that a scoreboard guards, two that no code can name stand for other files.
const ANY_UNIFORM: u8 = u8::MAX;
const ANY_PREDICATE: u8 = u8::MAX - 1;

/// Where each file starts in the table of producers.
const PREDICATES: usize = 256;
const UNIFORMS: usize = PREDICATES + 8;
const PLACES: usize = UNIFORMS + 64;

/// The registers that each scoreboard guards.
#[derive(Clone, Copy, Default)]
pub struct Outstanding {
    /// A bit for each scoreboard whose set is not empty.
    busy: u8,
    registers: [RegisterSet; SCOREBOARDS],
}

impl Outstanding {
    pub fn is_empty(&self) -> bool {
        self.busy == 0
    }

    pub fn merge(&mut self, other: &Self) {
        self.busy |= other.busy;
        self.registers =
            std::array::from_fn(|index| self.registers[index] | other.registers[index]);
    }

    /// Those of the scoreboards in `candidates` that guard `access`.
    #[inline]
    fn guarding(&self, access: &Access, candidates: u8) -> u8 {
        let guards = |&index: &usize| {
            guarded(access).any(|register| self.registers[index].contains(register))
        };
        bits(self.busy & candidates)
            .filter(guards)
            .fold(0, |found, index| found | 1 << index)
    }

    fn clear(&mut self, scoreboards: u8) {
        bits(self.busy & scoreboards)
            .for_each(|index| self.registers[index] = RegisterSet::default());
        self.busy &= !scoreboards;
    }
}

fn guarded(access: &Access) -> impl Iterator<Item = u8> {
    let (first, count) = match access.file {
        File::Register => (access.first, access.count),
        File::Predicate => (ANY_PREDICATE, 1),
        File::Uniform | File::UniformPredicate => (ANY_UNIFORM, 1),
    };
    (0..count).map(move |offset| first + offset)
}

/// A uniform register or a predicate may be written late, but is read at once.
fn is_tracked(access: &Access) -> bool {
    access.file == File::Register || access.dependency == Dependency::Overwrite
}

fn bits(mut set: u8) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}

#[derive(Clone, Copy)]
struct Producer {
    opcode: Opcode,
    cycle: u32,
}

pub struct Scheduler {
    sm: &'static Sm,
    pub outstanding: Outstanding,
    /// The cycle at which the last instruction issues, counting only stalls.
    cycle: u32,
    /// The cycle by which every result of fixed latency is ready for any use.
    settled: u32,
    /// The first cycle at which a `BSYNC` may issue.
    joinable: u32,
    producers: [Producer; PLACES],
    /// When each scoreboard was last set.
    set_at: [u32; SCOREBOARDS],
}

/// A number of cycles that is longer than any fixed latency.
const LONG_AGO: u32 = Control::MAX_STALL as u32;

fn places(access: &Access) -> std::ops::Range<usize> {
    let start = match access.file {
        File::Register => 0,
        File::Predicate => PREDICATES,
        File::Uniform | File::UniformPredicate => UNIFORMS,
    };
    let first = start + usize::from(access.first);
    first..first + usize::from(access.count)
}

impl Scheduler {
    pub fn new(sm: &'static Sm) -> Self {
        Self {
            sm,
            outstanding: Outstanding::default(),
            cycle: LONG_AGO,
            settled: 0,
            joinable: 0,
            producers: [Producer {
                opcode: Opcode::Nop,
                cycle: 0,
            }; PLACES],
            set_at: [0; SCOREBOARDS],
        }
    }

    /// Sets the scoreboards of `inst`, and returns the stall of the instruction before it.
    ///
    /// `least_stall` is what that one needs anyway. `inst` may already wait for some scoreboards.
    #[inline]
    pub fn issue(&mut self, inst: &mut Inst, least_stall: u8) -> u8 {
        let (reads, writes) = (inst.reads(), inst.writes());
        let mut ready = self.cycle + u32::from(least_stall);
        match inst.opcode {
            // What is settled at a branch is joinable after that branch's own stall.
            Opcode::Bra => ready = ready.max(self.settled),
            Opcode::Bsync => ready = ready.max(self.joinable),
            _ => {}
        }
        for access in reads.iter().chain(&writes) {
            for producer in self.producers[places(access)]
                .iter()
                .filter(|producer| producer.cycle + LONG_AGO > self.cycle)
            {
                ready = ready.max(
                    producer.cycle
                        + u32::from(latency(producer.opcode, inst.opcode, access.dependency)),
                );
            }
            let candidates = if access.dependency == Dependency::Overwrite {
                u8::MAX
            } else {
                (1 << RESULT_SCOREBOARDS) - 1
            };
            inst.control.wait |= self.outstanding.guarding(access, candidates);
        }
        self.outstanding.clear(inst.control.wait);
        ready = bits(inst.control.wait).fold(ready, |ready, index| {
            ready.max(self.set_at[index] + u32::from(Control::SCOREBOARD_DELAY))
        });
        let stall = ready - std::mem::replace(&mut self.cycle, ready);

        if self.sm.writes_late(inst.opcode) {
            inst.control.write_scoreboard = self.track(&writes, 0..RESULT_SCOREBOARDS);
            if self.sm.reads_late(inst.opcode) {
                inst.control.read_scoreboard = self.track(&reads, RESULT_SCOREBOARDS..SCOREBOARDS);
            }
        }
        if !inst.opcode.unit().is_variable() {
            writes.iter().for_each(|access| self.produce(inst, access));
        }
        stall as u8
    }

    fn produce(&mut self, inst: &Inst, access: &Access) {
        let slowest = match access.file {
            File::Register => Dependency::Register,
            File::Predicate => Dependency::Guard,
            File::Uniform | File::UniformPredicate => Dependency::Uniform,
        };
        self.settled = self
            .settled
            .max(self.cycle + u32::from(latency(inst.opcode, Opcode::Ldg, slowest)));
        let to_join = self.sm.join_distance(inst.opcode, access.file);
        self.joinable = self.joinable.max(self.cycle + u32::from(to_join));
        self.producers[places(access)].fill(Producer {
            opcode: inst.opcode,
            cycle: self.cycle,
        });
    }

    /// Puts the registers of `accesses` on the one of `scoreboards` that was set longest ago.
    fn track(&mut self, accesses: &[Access], scoreboards: std::ops::Range<usize>) -> Option<u8> {
        let mut registers = accesses
            .iter()
            .filter(|access| is_tracked(access))
            .peekable();
        registers.peek()?;
        let index = scoreboards
            .min_by_key(|&index| (self.outstanding.busy >> index & 1, self.set_at[index]))?;
        registers
            .flat_map(guarded)
            .for_each(|register| self.outstanding.registers[index].insert(register));
        self.outstanding.busy |= 1 << index;
        self.set_at[index] = self.cycle;
        Some(index as u8)
    }

    /// The scoreboards that a backward branch must wait for.
    pub fn busy(&self) -> u8 {
        self.outstanding.busy
    }
}

/// The longest stall, and a wait for everything. If code works only like this, its timing is wrong.
pub fn make_safe(sm: &Sm, inst: &mut Inst) {
    let has_register = |accesses: &[Access]| accesses.iter().any(is_tracked);
    inst.control = Control::stall(Control::MAX_STALL);
    inst.control.wait = 0b11;
    if sm.writes_late(inst.opcode) {
        inst.control.write_scoreboard = has_register(&inst.writes()).then_some(0);
        inst.control.read_scoreboard =
            (sm.reads_late(inst.opcode) && has_register(&inst.reads())).then_some(1);
    }
}
