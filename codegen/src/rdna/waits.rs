//! Waits for loads just before their registers are touched.
//!
//! Vector loads return in order, and so do workgroup accesses, so a wait may leave the later ones
//! outstanding. Scalar loads return in any order and share their counter with workgroup accesses.

use hotshade_isa::rdna::{Class, Inst, Opcode, Registers, Waitcnt};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Queue {
    Vector,
    Workgroup,
    Scalar,
}

#[derive(Clone, Copy)]
pub struct Pending {
    first: u16,
    end: u16,
    queue: Queue,
    /// The least number of operations behind it in its queue, on any path.
    followers: u8,
}

/// A wait for the largest count waits for nothing.
const MAX_FOLLOWERS: u8 = Waitcnt::NONE.vm - 1;

impl Pending {
    fn overlaps(&self, registers: Registers) -> bool {
        let first = registers.first.code();
        first < self.end && self.first < first + u16::from(registers.count)
    }

    fn add_to(&self, wait: &mut Waitcnt) {
        let count = if self.queue == Queue::Vector {
            &mut wait.vm
        } else {
            &mut wait.lgkm
        };
        *count = self.followers.min(*count);
    }

    fn is_covered_by(&self, wait: Waitcnt) -> bool {
        self.followers
            >= if self.queue == Queue::Vector {
                wait.vm
            } else {
                wait.lgkm
            }
    }
}

/// The loads that may not have returned.
#[derive(Default)]
pub struct Waits {
    pub pending: Vec<Pending>,
}

impl Waits {
    /// The wait that must come before `inst`.
    #[inline]
    pub fn before(&self, inst: &Inst) -> Option<Inst> {
        if self.pending.is_empty() {
            return None;
        }
        let mut wait = Waitcnt::NONE;
        for registers in inst.reads().chain(inst.writes()) {
            self.pending
                .iter()
                .filter(|load| load.overlaps(registers))
                .for_each(|load| load.add_to(&mut wait));
        }
        instruction(wait)
    }

    /// The wait for everything.
    pub fn drain(&self) -> Option<Inst> {
        let mut wait = Waitcnt::NONE;
        self.pending.iter().for_each(|load| load.add_to(&mut wait));
        instruction(wait)
    }

    #[inline]
    pub fn after(&mut self, inst: &Inst) {
        let info = inst.opcode.info();
        let queue = match info.class {
            Class::VmemLoad | Class::VmemAtomic if inst.dst.is_register() => Queue::Vector,
            Class::Lds => Queue::Workgroup,
            Class::Smem => Queue::Scalar,
            Class::Wait if inst.opcode == Opcode::SWaitcnt => {
                let wait = Waitcnt::unpack(inst.imm);
                return self.pending.retain(|load| !load.is_covered_by(wait));
            }
            _ => return,
        };
        for earlier in self
            .pending
            .iter_mut()
            .filter(|load| load.queue == queue && queue != Queue::Scalar)
        {
            earlier.followers = MAX_FOLLOWERS.min(earlier.followers + 1);
        }
        if inst.dst.is_register() {
            let first = inst.dst.code();
            self.pending.push(Pending {
                first,
                end: first + u16::from(info.dst[0].dwords),
                queue,
                followers: 0,
            });
        }
    }

    /// Adds what is pending on another path.
    pub fn merge(&mut self, other: &[Pending]) {
        for load in other {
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

fn instruction(wait: Waitcnt) -> Option<Inst> {
    (wait != Waitcnt::NONE).then(|| Inst::control(Opcode::SWaitcnt, wait.pack()))
}
