//! Gives disk space back: copies the records worth keeping out of a pack, and deletes the pack.
//!
//! Any process may do so at any time, since it needs only the pack's own lock. A kill between the
//! copy and the deletion leaves duplicates, which the next compaction drops.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs;

use crate::format::{self, FILE_HEADER_BYTES, Kind, RECORD_HEADER_BYTES, Scan, USE_BYTES};
use crate::index::Entry;
use crate::key::ShortKey;
use crate::pack::{self, PackId};
use crate::store::Store;
use crate::view::{Pack, View};
use crate::writer::Writer;
use crate::{Error, Key};

/// Killed and concurrent writers leave short packs. Past this many, they are merged.
const MAX_SHORT_PACKS: usize = 32;

/// Records of uses may take this much, and a quarter of the packs, before they are summed up.
const FREE_USE_BYTES: u64 = 256 << 10;

/// Notes are evicted only when they take more than this fraction of what is kept.
const NOTE_SHARE: u64 = 8;

/// What compaction aims at.
#[derive(Clone, Copy)]
pub(crate) struct Goal {
    /// The most recently used entries of this size in all are kept.
    pub keep_bytes: u64,
    /// Packs are rewritten, those with least to keep first, until they take no more than this.
    pub pack_bytes: u64,
}

/// Compacts if the cap is exceeded or the packs are untidy. With `repair`, also if one is damaged.
pub(crate) fn maintain(store: &Store, max_bytes: u64, repair: bool) {
    store.refresh();
    let budget = store.pack_budget(max_bytes);
    let view = store.view.read();
    let total = view.pack_bytes();
    let packs = || view.own_packs().map(|(_, pack)| pack);
    let is_short = |pack: &Pack| pack.len() < store.pack_limit / 2;
    let merge = packs().filter(|pack| is_short(pack)).count() > MAX_SHORT_PACKS;
    let use_bytes: u64 = packs().map(|pack| pack.progress.use_bytes as u64).sum();
    let sum_up = use_bytes > FREE_USE_BYTES + total / 4;
    let is_untidy = |pack: &Pack| {
        (repair && pack.progress.damaged)
            || (merge && is_short(pack))
            || (sum_up && pack.progress.use_bytes > 0)
    };
    if total <= budget && !packs().any(is_untidy) {
        return;
    }
    drop(view);
    let goal = match total > budget {
        // The gap between the two spares the packs that have little to drop.
        true => Goal {
            keep_bytes: budget / 4 * 3,
            pack_bytes: budget / 8 * 7,
        },
        false => Goal {
            keep_bytes: u64::MAX,
            pack_bytes: u64::MAX,
        },
    };
    compact(store, goal, is_untidy);
}

/// Works towards `goal`, and rewrites every pack that `is_untidy` anyway.
pub(crate) fn compact(store: &Store, goal: Goal, is_untidy: impl Fn(&Pack) -> bool) {
    let _span = tracing::info_span!("compact_cache").entered();
    store.write_uses();
    store.release_writer();
    // A copy, so that readers need not wait while sled is walked.
    let view = store.view.read().clone();
    let Ok(entries) = view.index.entries() else {
        return store.rebuild_index();
    };
    let kept = most_recent(entries, &view, goal.keep_bytes);
    let mut kept_bytes: HashMap<PackId, u64> = HashMap::new();
    for entry in kept.values() {
        *kept_bytes.entry(entry.pack).or_default() += u64::from(entry.size);
    }
    let mut packs: Vec<_> = view.own_packs().collect();
    packs.sort_by_key(|(id, pack)| {
        (kept_bytes.get(id).unwrap_or(&0) << 16) / (pack.len() as u64 + 1)
    });

    let mut compaction = Compaction {
        store,
        kept,
        writer: None,
    };
    let is_evicting = view.pack_bytes() > goal.pack_bytes;
    for (id, pack) in packs {
        // Nothing is saved by sparing a pack with nothing to copy.
        let is_cold = is_evicting && !kept_bytes.contains_key(&id);
        let must_go = is_cold || store.view.read().pack_bytes() > goal.pack_bytes;
        if must_go || is_untidy(pack) {
            store.warnings.check(compaction.rewrite(id, pack, must_go));
        }
    }
}

/// The entries to keep.
fn most_recent(
    entries: HashMap<ShortKey, Entry>,
    view: &View,
    keep_bytes: u64,
) -> HashMap<ShortKey, Entry> {
    let mut entries: Vec<_> = entries.into_iter().collect();
    entries.retain(|(_, entry)| view.packs.contains_key(&entry.pack));
    entries.sort_unstable_by_key(|(_, entry)| Reverse(entry.stamp));
    let pack_overhead = FILE_HEADER_BYTES + RECORD_HEADER_BYTES;
    let mut total = (view.packs.len() * pack_overhead) as u64;
    let mut kept = HashMap::new();
    for (kind, limit) in [
        (Kind::Note, keep_bytes / NOTE_SHARE),
        (Kind::Value, keep_bytes),
    ] {
        for (key, entry) in entries.iter().filter(|(_, entry)| entry.kind == kind) {
            let cost = u64::from(entry.size) + USE_BYTES as u64;
            // One value that could never fit must not push out all the older ones.
            if cost > limit {
                continue;
            }
            if total + cost > limit {
                break;
            }
            total += cost;
            kept.insert(*key, *entry);
        }
    }
    kept
}

struct Compaction<'a> {
    store: &'a Store,
    kept: HashMap<ShortKey, Entry>,
    writer: Option<Writer>,
}

impl Compaction<'_> {
    /// Replaces a pack, unless it is being written. With `must_go`, even if the copy fails.
    fn rewrite(&mut self, id: PackId, pack: &Pack, must_go: bool) -> Result<(), Error> {
        let path = &pack.file.path;
        let Some(lock) = pack::claim(path) else {
            return Ok(());
        };
        let len = lock.metadata().map_err(Error::at(path))?.len();
        let copied = self.copy(id, pack, len as usize);
        if copied.is_ok() || must_go {
            pack.file.mark_removed();
            fs::remove_file(path).map_err(Error::at(path))?;
            self.store.view.write().remove(id);
        }
        copied
    }

    fn copy(&mut self, id: PackId, pack: &Pack, len: usize) -> Result<(), Error> {
        let map = pack.file.map(len)?;
        let mut uses = HashMap::new();
        for record in Scan::new(&map, 0) {
            let is_new = record.offset >= pack.progress.scanned;
            if record.kind == Kind::Uses {
                // A record that is copied takes its last use along, as its stamp.
                let matters = |(key, stamp): &(ShortKey, u64)| {
                    let entry = self.kept.get(key);
                    is_new || entry.is_some_and(|entry| entry.pack != id && entry.stamp == *stamp)
                };
                let value = record.value(&map).unwrap_or_default();
                uses.extend(format::decode_uses(value).filter(matters));
                continue;
            }
            let stamp = match self.kept.get(&record.key.short()) {
                Some(entry) if (entry.pack, entry.offset as usize) == (id, record.offset) => {
                    entry.stamp
                }
                _ if is_new => record.stamp,
                _ => continue,
            };
            if let Some(value) = record.value(&map) {
                // One later, so that every index prefers the copy.
                self.append(record.kind, record.key, stamp + 1, value)?;
            }
        }
        if uses.is_empty() {
            return Ok(());
        }
        let no_key = Key::from_bytes([0; 32]);
        self.append(Kind::Uses, no_key, 0, &format::encode_uses(uses))
    }

    fn append(&mut self, kind: Kind, key: Key, stamp: u64, value: &[u8]) -> Result<(), Error> {
        let mut writer = match self.writer.take() {
            Some(writer) if writer.len < self.store.pack_limit => writer,
            _ => Writer::create(&self.store.directory)?,
        };
        let record = writer.append(kind, key, stamp, value)?;
        self.store.view.write().appended(writer.id, &record, value);
        self.writer = Some(writer);
        Ok(())
    }
}
