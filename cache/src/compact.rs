//! Gives disk space back: copies the records worth keeping out of a pack, and deletes the pack.
//!
//! Any process may do so at any time, since it needs only the pack's own lock. A kill between the
//! copy and the deletion leaves duplicates, which the next compaction drops.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::atomic::Ordering;

use rustc_hash::FxHashMap;

use crate::format::{self, FILE_HEADER_BYTES, Kind, RECORD_HEADER_BYTES, USE_BYTES};
use crate::key::ShortKey;
use crate::pack::{self, PackId};
use crate::reader::Reader;
use crate::store::Store;
use crate::view::Pack;
use crate::writer::Writer;
use crate::{Error, Key};

/// Killed and concurrent writers leave short packs. Past this many, they are merged.
const MAX_SHORT_PACKS: usize = 32;

/// Spare records may take this much, and a quarter of the packs, before they are dropped.
const FREE_SPARE_BYTES: u64 = 256 << 10;

/// Beyond either size, compaction takes too long for a program that is ending.
const SMALL_CACHE_BYTES: u64 = 64 << 20;
const SMALL_CACHE_RECORDS: u64 = 50_000;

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

/// The latest record of a key.
#[derive(Clone, Copy)]
struct Entry {
    pack: PackId,
    offset: usize,
    size: u64,
    kind: Kind,
    /// When it was written or last used.
    stamp: u64,
}

/// Compacts if the cap is exceeded or the packs are untidy.
///
/// A large cache stops when the program ends, and leaves the rest to the next run. Only one that is
/// well over its cap carries on, or a program that never runs for long would fill the disk.
pub(crate) fn maintain(store: &Store, max_bytes: u64) {
    store.refresh();
    store.retry_deletions();
    let budget = store.pack_budget(max_bytes);
    let is_closing = || store.is_closing.load(Ordering::Relaxed);
    let view = store.view.read();
    let total = view.pack_bytes();
    let is_large = total > SMALL_CACHE_BYTES || view.records() > SMALL_CACHE_RECORDS;
    let may_stop = is_large && total <= budget.saturating_add(budget / 8);
    // Repair waits for the end where it can, so that a miss can still be told from an eviction.
    let repair = is_large || is_closing();
    let packs = || view.own_packs().map(|(_, pack)| pack);
    let is_short = |pack: &Pack| pack.len() < store.pack_limit / 2;
    let merge = packs().filter(|pack| is_short(pack)).count() > MAX_SHORT_PACKS;
    let spare_bytes: u64 = packs().map(|pack| pack.progress.spare_bytes as u64).sum();
    let shed = spare_bytes > FREE_SPARE_BYTES + total / 4;
    let is_untidy = |pack: &Pack| {
        (repair && pack.progress.damaged)
            || (merge && is_short(pack))
            || (shed && pack.progress.spare_bytes > 0)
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
    compact(store, goal, is_untidy, &|| may_stop && is_closing());
}

/// Works towards `goal`, and rewrites every pack that `is_untidy` anyway, until it `must_stop`.
pub(crate) fn compact(
    store: &Store,
    goal: Goal,
    is_untidy: impl Fn(&Pack) -> bool,
    must_stop: &dyn Fn() -> bool,
) {
    let _span = tracing::info_span!("compact_cache").entered();
    store.write_uses();
    store.release_writer();
    // Copies, so that readers need not wait while the packs are scanned.
    let view = store.view.read();
    let mut packs = Vec::from_iter(view.own_packs().map(|(id, pack)| (id, pack.clone())));
    let is_evicting = view.pack_bytes() > goal.pack_bytes;
    drop(view);
    let Some(entries) = survey(&mut packs, must_stop) else {
        return;
    };
    let kept = most_recent(entries, packs.len(), goal.keep_bytes);
    let mut kept_bytes: HashMap<PackId, u64> = HashMap::new();
    for entry in kept.values() {
        *kept_bytes.entry(entry.pack).or_default() += entry.size;
    }
    packs.sort_by_key(|(id, pack)| {
        (kept_bytes.get(id).unwrap_or(&0) << 16) / (pack.len() as u64 + 1)
    });

    let mut compaction = Compaction {
        store,
        kept,
        writer: None,
        must_stop,
    };
    for (id, pack) in packs.iter().take_while(|_| !must_stop()) {
        // Nothing is saved by sparing a pack with nothing to copy.
        let is_cold = is_evicting && !kept_bytes.contains_key(id);
        let must_go = is_cold || store.view.read().pack_bytes() > goal.pack_bytes;
        if must_go || is_untidy(pack) {
            store.warnings.check(compaction.rewrite(*id, pack, must_go));
        }
    }
}

/// Every key's entry, from the packs themselves: the index knows neither sizes nor uses. Removes
/// the packs that cannot be read from the list.
fn survey(
    packs: &mut Vec<(PackId, Pack)>,
    must_stop: &dyn Fn() -> bool,
) -> Option<FxHashMap<ShortKey, Entry>> {
    let mut entries = FxHashMap::<ShortKey, Entry>::default();
    let mut last_uses = FxHashMap::<ShortKey, u64>::default();
    let mut read = |id: PackId, pack: &Pack| {
        let file = Reader::open(&pack.path)?;
        let mut scan = file.scan(0..pack.progress.scanned);
        while let Some(record) = scan.next_record()? {
            if record.kind == Kind::Uses {
                for (key, stamp) in format::decode_uses(scan.value(&record)?.unwrap_or_default()) {
                    let last = last_uses.entry(key).or_default();
                    *last = stamp.max(*last);
                }
                continue;
            }
            let entry = Entry {
                pack: id,
                offset: record.offset,
                size: record.size() as u64,
                kind: record.kind,
                stamp: record.stamp,
            };
            let known = entries.entry(record.key.short()).or_insert(entry);
            if known.stamp <= entry.stamp {
                *known = entry;
            }
        }
        Ok::<_, Error>(())
    };
    packs.retain(|(id, pack)| !must_stop() && read(*id, pack).is_ok());
    if must_stop() {
        return None;
    }
    for (key, stamp) in last_uses {
        (entries.entry(key)).and_modify(|entry| entry.stamp = entry.stamp.max(stamp));
    }
    Some(entries)
}

/// The entries to keep.
fn most_recent(
    entries: FxHashMap<ShortKey, Entry>,
    packs: usize,
    keep_bytes: u64,
) -> FxHashMap<ShortKey, Entry> {
    let mut entries: Vec<_> = entries.into_iter().collect();
    entries.sort_unstable_by_key(|(_, entry)| Reverse(entry.stamp));
    let mut total = (packs * (FILE_HEADER_BYTES + RECORD_HEADER_BYTES)) as u64;
    let mut kept = FxHashMap::default();
    for (kind, limit) in [
        (Kind::Note, keep_bytes / NOTE_SHARE),
        (Kind::Value, keep_bytes),
    ] {
        for (key, entry) in entries.iter().filter(|(_, entry)| entry.kind == kind) {
            let cost = entry.size + USE_BYTES as u64;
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
    kept: FxHashMap<ShortKey, Entry>,
    writer: Option<Writer>,
    must_stop: &'a dyn Fn() -> bool,
}

impl Compaction<'_> {
    /// Replaces a pack, unless it is being written. With `must_go`, even if the copy fails.
    fn rewrite(&mut self, id: PackId, pack: &Pack, must_go: bool) -> Result<(), Error> {
        let path = &pack.path;
        let Some(lock) = pack::claim(path) else {
            return Ok(());
        };
        let len = lock.metadata().map_err(Error::at(path))?.len();
        let copied = self.copy(id, pack);
        if (copied.is_ok() || must_go) && !(self.must_stop)() {
            self.store.delete(id, len as usize);
        }
        copied
    }

    fn copy(&mut self, id: PackId, pack: &Pack) -> Result<(), Error> {
        let file = Reader::open(&pack.path)?;
        let (mut scan, mut uses) = (file.scan(0..file.len()?), HashMap::new());
        while let Some(record) = scan.next_record()?.filter(|_| !(self.must_stop)()) {
            let is_new = record.offset >= pack.progress.scanned;
            if record.kind == Kind::Uses {
                // A record that is copied takes its last use along, as its stamp.
                let matters = |(key, stamp): &(ShortKey, u64)| {
                    let entry = self.kept.get(key);
                    is_new || entry.is_some_and(|entry| entry.pack != id && entry.stamp == *stamp)
                };
                let value = scan.value(&record)?.unwrap_or_default();
                uses.extend(format::decode_uses(value).filter(matters));
                continue;
            }
            let stamp = match self.kept.get(&record.key.short()) {
                Some(entry) if (entry.pack, entry.offset) == (id, record.offset) => entry.stamp,
                _ if is_new => record.stamp,
                _ => continue,
            };
            if let Some(value) = scan.value(&record)? {
                // One later, so that every index prefers the copy.
                self.append(record.kind, record.key, stamp.saturating_add(1), value)?;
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
