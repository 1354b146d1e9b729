//! Waits for loads just before their registers are touched.
//!
//! Vector loads return in order, and so do workgroup accesses, so a wait may leave the later ones
//! outstanding. Scalar loads return in any order. RDNA4 counts loads with a sampler apart.
//! Parameter loads return in order, and share theirs with exports, which read their sources late.

use std::hint::select_unpredictable;

use hotshade_isa::rdna::{Class, Counter, Format, Generation, Inst, Operand, Registers, Waitcnt};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Queue {
    Vector,
    Sample,
    Workgroup,
    Scalar,
    Parameter,
    Export,
}

impl Queue {
    fn counter(self) -> Counter {
        match self {
            Self::Vector => Counter::Load,
            Self::Sample => Counter::Sample,
            Self::Workgroup => Counter::Lds,
            Self::Scalar => Counter::Scalar,
            Self::Parameter | Self::Export => Counter::Export,
        }
    }

    /// The most later operations that a wait can leave outstanding. The counter's largest value
    /// means no wait at all.
    fn max_followers(self) -> u8 {
        match self {
            Self::Scalar | Self::Export => 0,
            _ => self.counter().capacity() - 1,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Pending {
    first: u16,
    end: u16,
    queue: Queue,
    /// The least number of operations behind it in its queue, on any path.
    followers: u8,
}

/// A bit for each register, by its code. It has room for every other operand too.
#[derive(Default)]
struct Guarded([u64; 10]);

impl Guarded {
    /// The first of the two words that hold `count` registers from `first` on, and their bits there.
    #[inline]
    fn place(first: u16, count: u16) -> (usize, u128) {
        let bits = u128::from((1u64 << count) - 1) << (first % 64);
        (usize::from(first / 64).min(8), bits)
    }

    #[inline]
    fn has(&self, operand: Operand) -> bool {
        self.0[Self::place(operand.code(), 1).0] >> (operand.code() % 64) & 1 != 0
    }

    #[inline]
    fn has_any(&self, registers: Registers) -> bool {
        let first = registers.first.code();
        let word = Self::place(first, 1).0;
        let both = u128::from(self.0[word + 1]) << 64 | u128::from(self.0[word]);
        ((both >> (first % 64)) as u64).trailing_zeros() < registers.count.into()
    }

    #[inline]
    fn add(&mut self, load: &Pending) {
        let (word, bits) = Self::place(load.first, load.end - load.first);
        self.0[word] |= bits as u64;
        self.0[word + 1] |= (bits >> 64) as u64;
    }
}

impl Pending {
    fn overlaps(&self, registers: Registers) -> bool {
        let first = registers.first.code();
        (first < self.end) & (self.first < first + u16::from(registers.count))
    }

    fn add_to(&self, wait: &mut Waitcnt) {
        *wait = wait.with(self.queue.counter(), self.followers);
    }

    fn is_covered_by(&self, wait: Waitcnt) -> bool {
        self.followers >= wait.get(self.queue.counter())
    }
}

/// The loads that may not have returned.
#[derive(Default)]
pub struct Waits {
    pub generation: Generation,
    pending: Vec<Pending>,
    /// The registers that they cover.
    guarded: Guarded,
}

impl Waits {
    /// The wait that must come before `inst`.
    #[inline]
    pub fn before(&self, inst: &Inst) -> Waitcnt {
        if self.pending.is_empty() || (inst.opcode.info().is_narrow && !self.guards(inst)) {
            return Waitcnt::NONE;
        }
        self.search(inst)
    }

    /// Whether an instruction on single registers touches one that a load has yet to write.
    #[inline]
    pub fn guards(&self, inst: &Inst) -> bool {
        let guard = |index: usize| self.guarded.has(inst.src[index]);
        !self.pending.is_empty() && self.guarded.has(inst.dst) | guard(0) | guard(1) | guard(2)
    }

    pub fn pending(&self) -> &[Pending] {
        &self.pending
    }

    pub fn clear(&mut self) {
        self.pending.clear();
        self.guarded = Guarded::default();
    }

    #[inline(never)]
    fn search(&self, inst: &Inst) -> Waitcnt {
        let mut wait = Waitcnt::NONE;
        inst.visit_reads(|registers| {
            if self.guarded.has_any(registers) {
                wait = self.also_for(wait, registers, false);
            }
        });
        for registers in inst.destinations() {
            if self.guarded.has_any(registers) {
                wait = self.also_for(wait, registers, true);
            }
        }
        wait
    }

    #[inline(never)]
    fn also_for(&self, wait: Waitcnt, registers: Registers, is_written: bool) -> Waitcnt {
        self.pending.iter().fold(wait, |wait, load| {
            let conflicts = load.overlaps(registers) & (is_written | (load.queue != Queue::Export));
            wait.with(
                load.queue.counter(),
                select_unpredictable(conflicts, load.followers, u8::MAX),
            )
        })
    }

    /// The wait for everything.
    pub fn drain(&self) -> Waitcnt {
        let mut wait = Waitcnt::NONE;
        self.pending.iter().for_each(|load| load.add_to(&mut wait));
        wait
    }

    #[inline]
    pub fn after(&mut self, inst: &Inst) {
        if !inst.opcode.info().is_narrow {
            self.count(inst);
        }
    }

    fn count(&mut self, inst: &Inst) {
        let info = inst.opcode.info();
        let queue = match info.class {
            Class::VmemLoad | Class::VmemAtomic => match Counter::of(self.generation, inst) {
                Some(Counter::Load) => Queue::Vector,
                Some(Counter::Sample) => Queue::Sample,
                _ => return,
            },
            Class::Lds => Queue::Workgroup,
            Class::Smem => Queue::Scalar,
            Class::Parameter => Queue::Parameter,
            Class::Export => {
                let read = inst.src.into_iter().chain([Operand::EXEC_LO]);
                return read
                    .filter(|source| source.is_register())
                    .for_each(|first| self.add(Registers { first, count: 1 }, Queue::Export));
            }
            class if class == Class::Wait || info.format == Format::Vinterp => {
                return self.forget_covered(Waitcnt::of(self.generation, inst));
            }
            _ => return,
        };
        let most = queue.max_followers();
        for earlier in &mut self.pending {
            earlier.followers += u8::from((earlier.queue == queue) & (earlier.followers < most));
        }
        if inst.dst.is_register() {
            self.add(inst.destination(), queue);
        }
    }

    fn add(&mut self, registers: Registers, queue: Queue) {
        let first = registers.first.code();
        let load = Pending {
            first,
            end: first + u16::from(registers.count),
            queue,
            followers: 0,
        };
        self.guarded.add(&load);
        self.pending.push(load);
    }

    pub fn forget_covered(&mut self, wait: Waitcnt) {
        if wait == Waitcnt::NONE {
            return;
        }
        self.guarded = Guarded::default();
        self.pending.retain(|load| {
            let remains = !load.is_covered_by(wait);
            if remains {
                self.guarded.add(load);
            }
            remains
        });
    }

    /// Adds what is pending on another path.
    pub fn merge(&mut self, other: &[Pending]) {
        for load in other {
            self.guarded.add(load);
            match self
                .pending
                .iter_mut()
                .find(|own| (own.first, own.end, own.queue) == (load.first, load.end, load.queue))
            {
                Some(own) => own.followers = own.followers.min(load.followers),
                None => self.pending.push(*load),
            }
        }
    }
}
