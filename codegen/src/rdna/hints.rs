//! The hints that change only the speed. The fields are those of AMD's RDNA3 manual.
//!
//! `s_delay_alu` lets another wave issue while this one waits for a recent vector result.
//! `s_clause` keeps a run of loads together, which helps the caches.

use hotshade_isa::rdna::{Class, Generation, Inst, Opcode, Operand, Waitcnt, encode};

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
    /// By the register's code: the clock of its last vector result.
    written: Vec<u32>,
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
        if are_wanted && (self.written.is_empty() || self.clock > u32::MAX / 8) {
            self.written = vec![0; usize::from(Operand::NONE.code()) + 1];
            (self.clock, self.stalled, self.stalled_at) = Default::default();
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
        let sources = insts.iter().flat_map(|inst| &inst.src[..3]);
        let latest = sources.fold(0, |latest, source| {
            self.written[usize::from(source.code())].max(latest)
        });
        self.clock += 1;
        for inst in insts {
            self.written[usize::from(inst.dst.code())] = self.clock;
        }
        let distance = self.clock - latest;
        let stalls_since = self.stalled - self.stalled_at[latest as usize % 4];
        let stall = match latest > self.settled {
            true => LATENCY.saturating_sub(distance.saturating_add(stalls_since)),
            false => 0,
        };
        self.stalled += stall;
        self.stalled_at[self.clock as usize % 4] = self.stalled;
        if stall < LEAST_STALL {
            return 0;
        }
        match self.open_delay.take() {
            Some((word, first)) if number - first <= MAX_SKIP => {
                code[word] |= (number - first) << SKIP_SHIFT | distance << SECOND_SHIFT;
                0
            }
            _ => {
                self.open_delay = Some((code.len(), number + 1));
                encode(
                    self.generation,
                    &Inst::control(Opcode::SDelayAlu, distance as i32),
                    code,
                );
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
fn followers(first: &Inst, next: &[Line], waits: &Waits) -> usize {
    let kind = |inst: &Inst| {
        let info = inst.opcode.info();
        (info.class, info.format, info.has_sampler())
    };
    let loads = next
        .iter()
        .take(MAX_CLAUSE - 1)
        .map_while(|line| match line {
            Line::Inst(inst) if kind(inst) == kind(first) => Some(inst),
            _ => None,
        });
    let is_free = |&(count, load): &(usize, &Inst)| {
        let earlier = [first].into_iter().chain(loads.clone().take(count));
        let conflicts = |result: std::ops::Range<usize>| {
            load.reads()
                .chain(load.writes())
                .any(|own| own.codes().start < result.end && result.start < own.codes().end)
        };
        waits.before(load) == Waitcnt::NONE
            && !earlier
                .map(|inst| inst.destination().codes())
                .any(conflicts)
    };
    loads.clone().enumerate().take_while(is_free).count()
}
