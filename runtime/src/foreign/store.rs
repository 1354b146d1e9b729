//! The pipelines that another compiler has made, and which of them to let go.
//!
//! As in the cache, there are two keys. A [`Slot`] stands for an order as it was spelt, which is known
//! without naga. It leads to a [`Made`], which stands for what the order means.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::{Key, keys};

/// How many pipelines are kept that the program is not using, in case it asks for them.
const MAX_IDLE: usize = 2048;

/// Never the same twice, and never zero.
fn tick() -> u64 {
    static TICKS: AtomicU64 = AtomicU64::new(1);
    TICKS.fetch_add(1, Ordering::Relaxed)
}

pub(super) struct Made<Pipeline> {
    pub key: Key,
    pub pipeline: OnceLock<Pipeline>,
    /// Held by whoever is making it, so that an equal order waits for that.
    pub making: Mutex<()>,
    created: u64,
    /// Zero while only a warm-up has asked for it.
    last_use: AtomicU64,
}

impl<Pipeline> Made<Pipeline> {
    /// Notes that the program has asked for it, and says whether that is the first time.
    pub fn note_use(&self) -> bool {
        self.last_use.swap(tick(), Ordering::Relaxed) == 0
    }
}

pub(super) struct Slot<Pipeline> {
    /// No other slot has it, so the jobs of two devices stay apart.
    id: u64,
    /// Set once it has its pipeline.
    pub made: OnceLock<Arc<Made<Pipeline>>>,
}

impl<Pipeline> Slot<Pipeline> {
    /// The program's own order does not join a warm-up's job, since only its job records it.
    pub fn job_key(&self, is_replay: bool) -> Key {
        keys::hash("slot", &(self.id, is_replay))
    }
}

pub(super) struct Store<Pipeline> {
    slots: HashMap<Key, Arc<Slot<Pipeline>>>,
    made: HashMap<Key, Arc<Made<Pipeline>>>,
    /// The number of pipelines at which the idle ones are next counted.
    sweep_at: usize,
}

impl<Pipeline> Default for Store<Pipeline> {
    fn default() -> Self {
        Self {
            slots: HashMap::new(),
            made: HashMap::new(),
            sweep_at: MAX_IDLE,
        }
    }
}

impl<Pipeline> Store<Pipeline> {
    pub fn slot(&mut self, spelling: Key) -> Arc<Slot<Pipeline>> {
        let new = || Slot {
            id: tick(),
            made: OnceLock::new(),
        };
        (self.slots.entry(spelling).or_insert_with(|| new().into())).clone()
    }

    pub fn made(&mut self, key: Key) -> Arc<Made<Pipeline>> {
        let new = || Made {
            key,
            pipeline: OnceLock::new(),
            making: Mutex::default(),
            created: tick(),
            last_use: AtomicU64::new(0),
        };
        self.made.entry(key).or_insert_with(|| new().into()).clone()
    }

    /// Now and then, forgets the orders that failed and removes the idle pipelines beyond the limit.
    /// Those go first that only a warm-up has asked for, from its end, and then the least recently
    /// used. They are returned, to be destroyed outside the lock.
    pub fn sweep(&mut self, is_in_use: impl Fn(&Pipeline) -> bool) -> Vec<Arc<Made<Pipeline>>> {
        if self.made.len() < self.sweep_at {
            return Vec::new();
        }
        let made = &mut self.made;
        made.retain(|_, made| made.pipeline.get().is_some() || Arc::strong_count(made) > 1);
        let is_idle = |made: &&Arc<Made<_>>| made.pipeline.get().is_some_and(|it| !is_in_use(it));
        let mut idle = Vec::from_iter(made.values().filter(is_idle).cloned());
        idle.sort_by_cached_key(|it| (it.last_use.load(Ordering::Relaxed), Reverse(it.created)));
        idle.truncate(idle.len().saturating_sub(MAX_IDLE));
        for dropped in &idle {
            made.remove(&dropped.key);
        }
        self.slots.retain(|_, slot| match slot.made.get() {
            Some(found) => made.contains_key(&found.key),
            None => Arc::strong_count(slot) > 1,
        });
        self.sweep_at = (made.len() + made.len() / 8).max(MAX_IDLE);
        idle
    }
}
