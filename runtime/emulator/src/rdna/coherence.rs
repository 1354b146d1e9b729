//! Whether data that passes between waves would arrive on the hardware.
//!
//! A barrier only lines the waves up. The writer must have waited for its access before it, and in
//! WGP mode the reader of global memory must drop its L0 cache after it. Accesses that no barrier
//! separates are a race in the shader, which is no fault of the code.

use std::cell::Cell;

use hotshade_isa::rdna::{Generation, Scope};
use rustc_hash::FxHashMap;

use super::counters::{Progress, Ticket};
use super::program::Code;
use crate::fault::{Cause, Checked, Space, stop};
use crate::memory::{Word, Writer};

/// A memory operation of one wave of the workgroup.
#[derive(Clone, Copy, Default)]
pub struct Access {
    wave: u32,
    /// How many barriers had passed.
    epoch: u64,
    ticket: Ticket,
}

impl Access {
    pub fn wave(self) -> u32 {
        self.wave
    }
}

/// The write that gave a word its value.
#[derive(Clone, Copy, Default)]
pub struct Write {
    access: Access,
    /// The waves that wrote this same value themselves, and so depend on no other.
    writers: u32,
}

impl Write {
    /// Notes a store, which `changed` the word or repeated its value.
    #[inline]
    pub fn update(&mut self, access: Access, changed: bool) {
        if changed {
            *self = Self { access, writers: 0 };
        }
        self.writers |= 1 << access.wave;
    }

    /// The access that `wave` depends on when it reads the word.
    #[inline]
    pub fn foreign_to(&self, wave: u32) -> Option<Access> {
        (self.writers & 1 << wave == 0).then_some(self.access)
    }
}

/// The state of a wave's caches.
#[derive(Clone, Default)]
struct Caches {
    /// What each wave had released when this one last invalidated L0.
    acquired: Vec<Progress>,
    invalidated_l0: bool,
    invalidated_l1: bool,
}

/// What the waves of one workgroup have shown each other.
pub struct Coherence {
    pub generation: Generation,
    workgroup: u64,
    wgp_mode: bool,
    has_barrier: bool,
    epoch: u64,
    /// What each wave had waited for at the last barrier.
    released: Vec<Progress>,
    caches: Vec<Caches>,
    /// The workgroup's writes to global memory, by address.
    writes: FxHashMap<u64, Write>,
    /// As [`Statistics::racy_loads`](crate::Statistics::racy_loads), where they do not stop the wave.
    racy_loads: Option<Cell<u64>>,
}

impl Coherence {
    pub fn new(code: &Code, waves: usize, wgp_mode: bool, has_barrier: bool) -> Self {
        let released = vec![Progress::default(); waves];
        let caches = Caches {
            acquired: released.clone(),
            ..Caches::default()
        };
        Self {
            generation: code.generation,
            workgroup: 0,
            wgp_mode,
            has_barrier,
            epoch: 0,
            released,
            caches: vec![caches; waves],
            writes: FxHashMap::default(),
            racy_loads: code.is_bare().then(Cell::default),
        }
    }

    pub fn racy_loads(&self) -> u64 {
        self.racy_loads.as_ref().map_or(0, Cell::get)
    }

    pub fn start(&mut self, workgroup: u64) {
        self.workgroup = workgroup;
        self.writes.clear();
        for caches in &mut self.caches {
            (caches.invalidated_l0, caches.invalidated_l1) = (false, false);
        }
    }

    /// Passes a barrier, at which each wave has `finished` so much.
    pub fn pass_barrier(&mut self, finished: impl Iterator<Item = Progress>) {
        self.epoch += 1;
        self.released.clear();
        self.released.extend(finished);
    }

    pub fn invalidate_l0(&mut self, wave: u32) {
        let caches = &mut self.caches[wave as usize];
        caches.acquired.copy_from_slice(&self.released);
        caches.invalidated_l0 = true;
    }

    pub fn invalidate_l1(&mut self, wave: u32) {
        self.caches[wave as usize].invalidated_l1 = true;
    }

    pub fn access(&self, wave: u32, ticket: Ticket) -> Access {
        Access {
            wave,
            epoch: self.epoch,
            ticket,
        }
    }

    /// Checks that `earlier` has finished, if it is another wave's and a barrier came after it.
    #[inline]
    pub fn check_order(&self, earlier: Access, now: Access, space: Space, address: u64) -> Checked {
        let crosses = earlier.wave != now.wave && earlier.epoch < now.epoch;
        if crosses && !self.released[earlier.wave as usize].covers(earlier.ticket) {
            let other_wave = earlier.wave;
            let counter = earlier.ticket.queue.counter_name(self.generation);
            return stop(Cause::UnfinishedAtBarrier {
                space,
                address,
                other_wave,
                counter,
            });
        }
        Ok(())
    }

    /// Checks a read of global memory, which is coherent with the waves in `scope`.
    #[inline]
    pub fn check_read(&self, word: Word<'_>, read: Access, scope: Scope) -> Checked {
        match word.writer() {
            // Atomics are ordered among themselves, and need no barrier to be of use.
            Some(writer) if !(scope >= Scope::Device && writer.was_atomic()) => {
                self.check_written(word.address(), writer, read, scope)
            }
            _ => Ok(()),
        }
    }

    fn check_written(&self, address: u64, writer: Writer, read: Access, scope: Scope) -> Checked {
        let caches = &self.caches[read.wave as usize];
        let misses_l0 = scope >= Scope::ShaderEngine;
        let stale = if !writer.is_workgroup(self.workgroup) {
            // Only atomics are meant to pass between workgroups.
            writer.was_atomic() && !((misses_l0 || caches.invalidated_l0) && caches.invalidated_l1)
        } else if misses_l0 && writer.was_atomic() {
            false
        } else if let Some(write) = self
            .writes
            .get(&address)
            .and_then(|w| w.foreign_to(read.wave))
        {
            self.check_order(write, read, Space::Global, address)?;
            let is_meant_to_arrive = write.epoch < read.epoch || writer.was_atomic();
            let acquired = caches.acquired[write.wave as usize].covers(write.ticket);
            let is_stale = self.wgp_mode && !misses_l0 && is_meant_to_arrive && !acquired;
            match self
                .racy_loads
                .as_ref()
                .filter(|_| is_stale && !writer.was_atomic())
            {
                Some(count) => {
                    count.set(count.get() + 1);
                    false
                }
                None => is_stale,
            }
        } else {
            false
        };
        if stale {
            stop(Cause::StaleLine { address })
        } else {
            Ok(())
        }
    }

    /// What to mark a word with before writing it.
    pub fn writer(&self, atomic: bool) -> Writer {
        Writer::new(self.workgroup, atomic)
    }

    /// Notes a write to global memory that `changed` the word or repeated its value.
    #[inline]
    pub fn note_write(&mut self, address: u64, access: Access, atomic: bool, changed: bool) {
        if self.released.len() == 1 || !(self.has_barrier || atomic) {
            return;
        }
        if changed || self.writes.contains_key(&address) {
            self.writes
                .entry(address)
                .or_default()
                .update(access, changed);
        }
    }
}
