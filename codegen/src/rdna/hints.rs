//! The hints that change only the speed. The fields are those of AMD's RDNA3 manual.
//!
//! `s_delay_alu` lets another wave issue while this one waits for a recent vector result.
//! `s_clause` keeps a run of loads together, which helps the caches.

use std::ops::Range;

use arrayvec::ArrayVec;
use hotshade_isa::rdna::{Class, Generation, Inst, Opcode, Registers, Waitcnt, encode_control};

use super::by_register::ByRegister;
use super::lower::Line;
use super::waits::Waits;

/// The cycles from a vector instruction to its result.
const LATENCY: u32 = 5;

/// A shorter stall than this does not pay for a hint.
const LEAST_STALL: u32 = 3;

/// A delay has room for a second dependence, at most this many instructions after its first.
const MAX_SKIP: u32 = 5;
const SKIP_SHIFT: u32 = 4;
const SECOND_SHIFT: u32 = 7;

const MAX_CLAUSE: usize = 16;

#[derive(Default)]
pub struct Hints {
    pub are_wanted: bool,
    pub generation: Generation,
    /// Counts vector instructions. It goes on from one program to the next.
    clock: u32,
    /// The results up to this clock are ready.
    settled: u32,
    /// The clock of each register's last vector result.
    written: ByRegister<u32>,
    /// The cycles that have been spent in stalls, and that figure at each recent clock.
    stalled: u32,
    stalled_at: [u32; 4],
    /// The word of a delay with room left, and the number of the instruction that it is for.
    open_delay: Option<(usize, u32)>,
    left_in_clause: usize,
}

impl Hints {
    pub fn start(&mut self, are_wanted: bool) {
        self.are_wanted = are_wanted;
        if self.clock > u32::MAX / 8 {
            (self.written, self.clock, self.stalled, self.stalled_at) = Default::default();
        }
        self.forget();
    }

    /// A branch takes long enough for every result.
    pub fn forget(&mut self) {
        (self.settled, self.open_delay) = (self.clock, None);
    }

    /// Notes `insts`, which issue together as instruction `number`, and gives how many it appended.
    #[inline(always)]
    pub fn delay(
        &mut self,
        insts: &[&Inst],
        has_waited: bool,
        number: u32,
        code: &mut Vec<u32>,
    ) -> u32 {
        if has_waited {
            self.settled = self.clock;
        }
        if !insts[0].opcode.info().class.is_valu() {
            return 0;
        }
        let mut latest = 0;
        for inst in insts {
            let written = |index: usize| self.written[inst.src[index]];
            latest = latest.max(written(0)).max(written(1)).max(written(2));
        }
        self.clock += 1;
        for inst in insts {
            self.written[inst.dst] = self.clock;
        }
        let distance = self.clock - latest;
        if latest <= self.settled || distance >= LATENCY {
            self.stalled_at[self.clock as usize % 4] = self.stalled;
            return 0;
        }
        let stalls_since = self.stalled - self.stalled_at[latest as usize % 4];
        let stall = LATENCY.saturating_sub(distance + stalls_since);
        self.stalled += stall;
        self.stalled_at[self.clock as usize % 4] = self.stalled;
        if stall < LEAST_STALL {
            return 0;
        }
        self.add_delay(distance, number, code)
    }

    /// Gives how many instructions it appended.
    #[inline(never)]
    fn add_delay(&mut self, distance: u32, number: u32, code: &mut Vec<u32>) -> u32 {
        match self.open_delay.take() {
            Some((word, first)) if number - first <= MAX_SKIP => {
                code[word] |= (number - first) << SKIP_SHIFT | distance << SECOND_SHIFT;
                0
            }
            _ => {
                self.open_delay = Some((code.len(), number + 1));
                code.push(encode_control(
                    self.generation,
                    Opcode::SDelayAlu,
                    distance as i32,
                ));
                1
            }
        }
    }

    /// The clause that starts with `inst`, which has had its wait.
    #[inline]
    pub fn clause(&mut self, inst: &Inst, next: &[Line], waits: &Waits) -> Option<Inst> {
        if !matches!(inst.opcode.info().class, Class::VmemLoad | Class::Smem) {
            return None;
        }
        if self.left_in_clause > 0 {
            self.left_in_clause -= 1;
            return None;
        }
        self.left_in_clause = followers(inst, next, waits);
        (self.left_in_clause > 0)
            .then(|| Inst::control(Opcode::SClause, self.left_in_clause as i32))
    }
}

/// How many loads like `first` follow it without needing a wait.
#[inline(never)]
fn followers(first: &Inst, next: &[Line], waits: &Waits) -> usize {
    let kind = |inst: &Inst| {
        let info = inst.opcode.info();
        (info.class, info.format, info.has_sampler())
    };
    let mut results = ArrayVec::<Range<usize>, MAX_CLAUSE>::new();
    results.push(first.destination().codes());
    for line in next.iter().take(MAX_CLAUSE - 1) {
        let Line::Inst(load) = line else { break };
        if kind(load) != kind(first) || waits.before(load) != Waitcnt::NONE {
            break;
        }
        let conflicts = |own: Registers| {
            let overlaps = |result: &Range<usize>| {
                own.codes().start < result.end && result.start < own.codes().end
            };
            own.first.is_register() && results.iter().any(overlaps)
        };
        let mut is_free = !load.destinations().into_iter().any(conflicts);
        load.visit_reads(|registers| is_free &= !conflicts(registers));
        if !is_free {
            break;
        }
        results.push(load.destination().codes());
    }
    results.len() - 1
}
