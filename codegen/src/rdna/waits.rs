//! Waits for loads just before their registers are touched.
//!
//! Vector loads return in order, and so do workgroup accesses, so a wait may leave the later ones
//! outstanding. Scalar loads return in any order. RDNA4 counts loads with a sampler apart.
//! Parameter loads return in order, and share theirs with exports, which read their sources late.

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

    /// A wait for the largest count waits for nothing.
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

/// Where `count` registers from the code `first` on are in a set of bits.
#[inline]
fn words(first: u16, count: u16) -> [(usize, u64); 2] {
    let (word, bits) = (
        usize::from(first / 64),
        u128::from((1u64 << count) - 1) << (first % 64),
    );
    [
        (word % 8, bits as u64),
        ((word + 1) % 8, (bits >> 64) as u64),
    ]
}

impl Pending {
    fn overlaps(&self, registers: Registers) -> bool {
        let first = registers.first.code();
        first < self.end && self.first < first + u16::from(registers.count)
    }

    fn mark(&self, guarded: &mut [u64; 8]) {
        for (word, bits) in words(self.first, self.end - self.first) {
            guarded[word] |= bits;
        }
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
    /// A bit for each register that one of them covers, by its code.
    guarded: [u64; 8],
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

    /// Whether a narrow instruction touches a register that a load has yet to write.
    #[inline]
    pub fn guards(&self, inst: &Inst) -> bool {
        let guard = |operand: Operand| {
            self.guarded[usize::from(operand.code() / 64 % 8)] >> (operand.code() % 64)
                & u64::from(operand != Operand::NONE)
        };
        let [a, b, c, _] = inst.src;
        !self.pending.is_empty() && guard(inst.dst) | guard(a) | guard(b) | guard(c) != 0
    }

    pub fn pending(&self) -> &[Pending] {
        &self.pending
    }

    pub fn clear(&mut self) {
        self.pending.clear();
        self.guarded = [0; 8];
    }

    #[inline(never)]
    fn search(&self, inst: &Inst) -> Waitcnt {
        let mut wait = Waitcnt::NONE;
        let mut touch = |registers: Registers, is_written: bool| {
            let [(low, low_bits), (high, high_bits)] =
                words(registers.first.code(), registers.count.into());
            if self.guarded[low] & low_bits | self.guarded[high] & high_bits == 0 {
                return;
            }
            let conflicts = |load: &&Pending| {
                load.overlaps(registers) && (is_written || load.queue != Queue::Export)
            };
            self.pending
                .iter()
                .filter(conflicts)
                .for_each(|load| load.add_to(&mut wait));
        };
        inst.reads().for_each(|registers| touch(registers, false));
        inst.writes().for_each(|registers| touch(registers, true));
        wait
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
                let exec = Registers {
                    first: Operand::EXEC_LO,
                    count: 1,
                };
                return inst
                    .reads()
                    .chain([exec])
                    .for_each(|registers| self.add(registers, Queue::Export));
            }
            class if class == Class::Wait || info.format == Format::Vinterp => {
                return self.forget_covered(Waitcnt::of(self.generation, inst));
            }
            _ => return,
        };
        for earlier in self.pending.iter_mut().filter(|load| load.queue == queue) {
            earlier.followers = queue.max_followers().min(earlier.followers + 1);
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
        load.mark(&mut self.guarded);
        self.pending.push(load);
    }

    fn forget_covered(&mut self, wait: Waitcnt) {
        if wait == Waitcnt::NONE {
            return;
        }
        self.pending.retain(|load| !load.is_covered_by(wait));
        self.guarded = [0; 8];
        self.pending
            .iter()
            .for_each(|load| load.mark(&mut self.guarded));
    }

    /// Adds what is pending on another path.
    pub fn merge(&mut self, other: &[Pending]) {
        for load in other {
            load.mark(&mut self.guarded);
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
