//! Orders the writes and uses of a cache without the wall clock, which users set back and forth.
//!
//! It is a Lamport clock that also advances with the time that passes: each stamp is later than
//! all that this process has seen in the packs, and processes that run side by side keep in step.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

pub(crate) struct Clock {
    started: Instant,
    /// What it read when it was started.
    origin: AtomicU64,
    next: AtomicU64,
}

impl Clock {
    pub fn new() -> Self {
        Self {
            started: Instant::now(),
            origin: AtomicU64::new(0),
            next: AtomicU64::new(0),
        }
    }

    fn elapsed(&self) -> u64 {
        self.started.elapsed().as_micros() as u64
    }

    /// Makes every later stamp greater than `stamp`.
    pub fn observe(&self, stamp: u64) {
        let origin = stamp.saturating_add(1).saturating_sub(self.elapsed());
        self.origin.fetch_max(origin, Ordering::Relaxed);
    }

    /// Never the same twice.
    pub fn stamp(&self) -> u64 {
        let origin = self.origin.load(Ordering::Relaxed);
        let now = origin.saturating_add(self.elapsed());
        self.next.fetch_max(now, Ordering::Relaxed);
        self.next.fetch_add(1, Ordering::Relaxed)
    }
}
