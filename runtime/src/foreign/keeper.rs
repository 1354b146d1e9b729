//! The thread that does for another compiler what no caller should wait for: it records pipelines,
//! writes their code, saves the compiler's cache, and keeps the log within its cap.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use hotshade_cache::Cache;

use super::{Compiler, Order, Shared};
use crate::engine::Engine;
use crate::error::Failure;
use crate::{Key, encoder, keys};

/// Pipelines come in bursts, so a save waits for this much quiet.
const QUIET: Duration = Duration::from_millis(500);

/// Each save writes the whole cache again, so they are this far apart. A burst that never ends
/// delays one by no more than this.
const SAVE_INTERVAL: Duration = Duration::from_secs(10);

/// More would need larger buffers than the allocator has at hand, whose pages cost more than a call.
const ORDERS_PER_WRITE: usize = 8;

/// The order of use is remembered for this many pipelines.
const MAX_REMEMBERED: usize = 1 << 17;

pub(super) enum Message<State> {
    /// The program has asked for a pipeline for the first time in this run. Unless its job has
    /// recorded it, there is the order and the time of asking.
    FirstUse(Key, Option<(Order<State>, Instant)>),
    /// A warm-up has its pipeline, so the compiler's cache may have grown.
    Replayed,
    /// Whoever waits for it learns that it is done when the sender is dropped.
    Save(#[expect(dead_code, reason = "it is only dropped")] Sender<()>),
    Stop,
}

impl<State> Message<State> {
    fn asks_to_save(&self) -> bool {
        matches!(self, Self::Save(_) | Self::Stop)
    }
}

pub(super) struct Keeper<C: Compiler> {
    pub shared: Arc<Shared<C>>,
    pub engine: Arc<Engine>,
    /// This run's pipelines, in the order of first use.
    pub used: Vec<Key>,
}

impl<C: Compiler> Keeper<C> {
    pub fn run(mut self, messages: &Receiver<Message<C::State>>) {
        // After a panic, the first pipeline tries again and has the error.
        let _ = Failure::catch_panic(|| Ok(self.shared.blob(&self.engine.resolver.levels.disk)));
        let (mut unsaved_since, mut earliest_save) = (None, Instant::now());
        loop {
            let wait = unsaved_since.map_or(Duration::MAX, |since: Instant| {
                let due = (Instant::now() + QUIET).min(since + SAVE_INTERVAL);
                due.max(earliest_save)
                    .saturating_duration_since(Instant::now())
            });
            let first = match wait.is_zero() {
                true => Err(RecvTimeoutError::Timeout),
                false => messages.recv_timeout(wait),
            };
            let batch = match first {
                // What has queued up meanwhile is written along with it. Nothing waits for more, since a
                // kill would lose it.
                Ok(first) => Vec::from_iter([first].into_iter().chain(messages.try_iter())),
                Err(RecvTimeoutError::Timeout) => Vec::new(),
                Err(RecvTimeoutError::Disconnected) => vec![Message::Stop],
            };
            self.record(&batch);
            if batch.is_empty() || batch.iter().any(Message::asks_to_save) {
                self.save();
                (unsaved_since, earliest_save) = (None, Instant::now() + SAVE_INTERVAL);
            } else {
                unsaved_since.get_or_insert_with(Instant::now);
            }
            if batch.iter().any(|it| matches!(it, Message::Stop)) {
                return;
            }
        }
    }

    fn record(&mut self, batch: &[Message<C::State>]) {
        let (resolver, mut orders) = (&self.engine.resolver, Vec::new());
        resolver.levels.write_held();
        for message in batch {
            if let Message::FirstUse(key, unrecorded) = message {
                self.used.push(*key);
                if let Some((order, requested)) = unrecorded {
                    orders.push((order, *key, resolver.first_use(*requested)));
                }
            }
        }
        for some in orders.chunks(ORDERS_PER_WRITE) {
            resolver.record(some.len(), |recorder| recorder.record_orders::<C>(some));
        }
    }

    fn save(&mut self) {
        let (shared, resolver) = (&*self.shared, &self.engine.resolver);
        let disk = &resolver.levels.disk;
        if let Some(Some(blob)) = shared.blob.get() {
            let _ = Failure::catch_panic(|| {
                blob.save(&shared.compiler, disk);
                Ok(())
            });
        }
        let used = std::mem::take(&mut self.used);
        let Some(&max_bytes) = shared.max_log_bytes.get().filter(|_| !used.is_empty()) else {
            return;
        };
        let (before, mut seen) = (last_uses::<C>(disk), HashSet::new());
        let all = used.iter().chain(&before).copied();
        let now = Vec::from_iter(all.filter(|&key| seen.insert(key)).take(MAX_REMEMBERED));
        if now != before {
            disk.put_note(last_uses_key::<C>(), &encoder::serialize(&now));
        }
        if let Some(recorder) = &resolver.recorder {
            recorder.trim(max_bytes, &now);
        }
        self.used = used;
        self.used.truncate(MAX_REMEMBERED);
    }
}

fn last_uses_key<C: Compiler>() -> Key {
    keys::hash("last uses", &C::FORMAT)
}

/// The pipelines of the last run in the order of their first use, then those of the run before,
/// and so on. It is kept in the cache, so that a run with nothing new leaves the log as it is.
pub(super) fn last_uses<C: Compiler>(disk: &Cache) -> Vec<Key> {
    let note = disk.get(&last_uses_key::<C>()).ok();
    (note.and_then(|note| postcard::from_bytes(&note).ok())).unwrap_or_default()
}
