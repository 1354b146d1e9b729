//! Reads and writes one cache directory, from any thread.
//!
//! Lock order: `output`, then `view`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};

use crate::clock::Clock;
use crate::error::Warnings;
use crate::format::{self, Kind, MAX_VALUE_BYTES, RECORD_HEADER_BYTES, Record};
use crate::key::ShortKey;
use crate::pack::{self, PackId};
use crate::reader::Reader;
use crate::sealed::{self, IndexLock};
use crate::snapshot::Snapshot;
use crate::view::{self, View};
use crate::writer::Writer;
use crate::{Bytes, Error, Key, Miss};

/// A miss looks for other processes' writes at most this often.
const REFRESH_INTERVAL: Duration = Duration::from_millis(20);

/// After a failed write, such as to a full disk, values are dropped for this long.
const WRITE_PAUSE: Duration = Duration::from_secs(1);

/// The index is saved whenever it lags this far behind, which bounds the scan after a kill.
pub(crate) const MAX_UNSAVED_KEYS: usize = 1 << 16;
const MAX_UNSAVED_BYTES: u64 = 128 << 20;

/// What the index is expected to take on disk: this much, and a little for each record.
const SMALL_INDEX_BYTES: u64 = 256 << 10;
const INDEX_BYTES_PER_RECORD: u64 = 40;

/// Replacing a value of this size is worth a look at how much the old one wastes.
const LARGE_VALUE_BYTES: usize = 256 << 10;

pub(crate) struct Store {
    pub directory: PathBuf,
    /// A pack that has reached this size is not appended to.
    pub pack_limit: usize,
    pub view: RwLock<View>,
    pub warnings: Arc<Warnings>,
    /// Set when the program is waiting to end.
    pub is_closing: AtomicBool,
    output: Mutex<Output>,
    /// Reads that no pack has a record of yet.
    unwritten_uses: Mutex<HashMap<ShortKey, u64>>,
    refreshed: Mutex<Instant>,
    clock: Clock,
}

#[derive(Default)]
struct Output {
    writer: Option<Writer>,
    failed: Option<Instant>,
}

impl Store {
    /// Opens `directory` with its index, unless another process is loading or saving that.
    pub fn open(directory: &Path, max_bytes: u64, warnings: Arc<Warnings>) -> Self {
        let created = std::fs::create_dir_all(directory).map_err(Error::at(directory));
        let lock = created.and_then(|()| IndexLock::acquire(directory));
        let mut view = View::new(directory);
        if let Some(Some(lock)) = warnings.check(lock) {
            match Snapshot::load(&lock) {
                Ok(snapshot) => snapshot.into_iter().for_each(|saved| view.restore(saved)),
                Err(error) => {
                    if let Error::Damaged { .. } = error {
                        lock.discard();
                    }
                    warnings.report(error);
                }
            }
        }
        Self::new(directory, max_bytes, warnings, view)
    }

    /// Opens `directory` by scanning its packs, and changes nothing in it.
    pub fn scan(directory: &Path, max_bytes: u64) -> Self {
        Self::new(directory, max_bytes, Arc::default(), View::new(directory))
    }

    fn new(directory: &Path, max_bytes: u64, warnings: Arc<Warnings>, view: View) -> Self {
        let store = Self {
            directory: directory.to_owned(),
            // Nobody can evict from a pack while it is written, so it is a small share of the cap.
            pack_limit: (max_bytes / 16).clamp(4 << 10, 64 << 20) as usize,
            view: RwLock::new(view),
            warnings,
            is_closing: AtomicBool::new(false),
            output: Mutex::default(),
            unwritten_uses: Mutex::default(),
            refreshed: Mutex::new(Instant::now()),
            clock: Clock::new(),
        };
        store.refresh();
        store.warnings.check(sealed::check_version(directory));
        store
    }

    /// The value of `key`. This does not count as a use.
    pub fn get(&self, key: &Key) -> Result<Bytes, Miss> {
        let found = self.read(key);
        if found.is_err() && self.refreshed.lock().elapsed() > REFRESH_INTERVAL {
            self.refresh();
            return self.read(key);
        }
        found
    }

    fn read(&self, key: &Key) -> Result<Bytes, Miss> {
        let view = self.view.read();
        let place = view.index.get(key).ok_or(Miss::Absent)?;
        let pack = view.packs.get(&place.pack).filter(|pack| !pack.foreign);
        let path = pack.ok_or(Miss::Absent)?.path.clone();
        drop(view);
        // No pack is kept open, since that would keep its space in use once it has been deleted.
        match Reader::open(&path).and_then(|file| file.value(place.offset as usize, key)) {
            Ok(bytes) => Ok(bytes),
            // Another process has compacted the pack, and may have moved the record.
            Err(error) if view::is_not_found(&error) => {
                self.view.write().remove(place.pack);
                self.refresh();
                self.read(key)
            }
            Err(error) => {
                if let Some(pack) = self.view.write().packs.get_mut(&place.pack) {
                    pack.progress.damaged |= matches!(error, Error::Damaged { .. });
                }
                self.warnings.report(error);
                Err(Miss::Damaged)
            }
        }
    }

    pub fn refresh(&self) {
        *self.refreshed.lock() = Instant::now();
        let mut view = self.view.write();
        view.refresh(&self.warnings);
        self.clock.observe(view.latest_stamp());
    }

    pub fn touch(&self, key: &Key) {
        let stamp = self.clock.stamp();
        self.unwritten_uses.lock().insert(key.short(), stamp);
    }

    pub fn put(&self, kind: Kind, values: &[(Key, &[u8])]) {
        let mut output = self.output.lock();
        let fits = |(_, value): &&(Key, &[u8])| value.len() <= MAX_VALUE_BYTES;
        let values = Vec::from_iter(values.iter().filter(fits).copied());
        let mut rest = &values[..];
        while !rest.is_empty() && output.failed.is_none_or(|at| at.elapsed() >= WRITE_PAUSE) {
            // The lock does not stop a user from deleting the pack.
            let exists = |writer: &Writer| self.view.read().packs.contains_key(&writer.id);
            let current = output.writer.take().filter(|writer| {
                writer.len < self.pack_limit && exists(writer) && writer.is_undisturbed()
            });
            let written = current.map_or_else(|| self.find_writer(), Ok);
            let written = written.and_then(|mut writer| {
                rest = self.fill(&mut writer, kind, rest)?;
                Ok(writer)
            });
            output.writer = self.warnings.check(written);
            output.failed = output.writer.is_none().then(Instant::now);
        }
    }

    /// Appends values in one write until the pack has reached its limit, and returns the others.
    fn fill<'a>(
        &self,
        writer: &mut Writer,
        kind: Kind,
        values: &'a [(Key, &'a [u8])],
    ) -> Result<&'a [(Key, &'a [u8])], Error> {
        let mut len = writer.len;
        let last = values.iter().position(|(_, value)| {
            len += format::record_bytes(value.len());
            len >= self.pack_limit
        });
        let (values, rest) = values.split_at(last.map_or(values.len(), |last| last + 1));
        for (key, value) in values {
            if value.len() >= LARGE_VALUE_BYTES {
                self.count_as_spare(key);
            }
        }
        let records = writer.append_all(kind, values, &self.clock)?;
        let mut view = self.view.write();
        for (record, (_, value)) in records.iter().zip(values) {
            view.appended(writer.id, record, value);
        }
        Ok(rest)
    }

    /// Notes that the record of `key` is about to be replaced, as a driver's cache is at each save.
    fn count_as_spare(&self, key: &Key) -> Option<()> {
        let mut view = self.view.write();
        let place = view.index.get(key)?;
        let pack = view.packs.get_mut(&place.pack)?;
        let (file, offset) = (Reader::open(&pack.path).ok()?, place.offset as usize);
        let record = Record::parse(&file.bytes(offset, RECORD_HEADER_BYTES).ok()?, offset)?;
        pack.progress.spare_bytes += record.size();
        Some(())
    }

    /// Continues a pack if it can, so that short runs do not leave a file each.
    fn find_writer(&self) -> Result<Writer, Error> {
        let view = self.view.read();
        let resumed = view
            .own_packs()
            .filter(|(_, pack)| pack.is_intact() && (1..self.pack_limit).contains(&pack.len()))
            .find_map(|(id, pack)| Writer::resume(&self.directory, id, pack.len()));
        resumed.map_or_else(|| Writer::create(&self.directory), Ok)
    }

    /// Puts the order of use in the packs, where other processes see it and a kill cannot lose it.
    pub fn write_uses(&self) {
        let uses = std::mem::take(&mut *self.unwritten_uses.lock());
        if !uses.is_empty() {
            let no_key = Key::from_bytes([0; 32]);
            self.put(Kind::Uses, &[(no_key, &format::encode_uses(uses))]);
        }
    }

    /// Unlocks the pack that is being written, so that it can be compacted.
    pub fn release_writer(&self) {
        self.output.lock().writer = None;
    }

    /// Deletes a pack of `len` bytes, which the caller has locked. Windows may refuse while a process
    /// has it open. The pack is then set aside, so that it is neither read nor copied again.
    pub fn delete(&self, id: PackId, len: usize) {
        let mut view = self.view.write();
        view.remove(id);
        view.undeleted.insert(id, len);
        drop(view);
        match std::fs::remove_file(id.path(&self.directory)) {
            Ok(()) => _ = self.view.write().undeleted.remove(&id),
            Err(error) => tracing::debug!(%error, "a pack will be deleted later"),
        }
    }

    /// Tries again to delete the packs that were set aside.
    pub fn retry_deletions(&self) {
        let undeleted = self.view.read().undeleted.clone();
        for (id, len) in undeleted {
            if let Some(_lock) = pack::claim(&id.path(&self.directory)) {
                self.delete(id, len);
            }
        }
    }

    fn expected_index_bytes(&self) -> u64 {
        SMALL_INDEX_BYTES + self.view.read().records() * INDEX_BYTES_PER_RECORD
    }

    /// The room that a cap of `max_bytes` leaves for packs. It does not depend on whether the index
    /// has been saved yet, so what fits at a flush still fits at the close.
    pub fn pack_budget(&self, max_bytes: u64) -> u64 {
        max_bytes - self.expected_index_bytes().min(max_bytes / 4)
    }

    /// Saves the index if it lags far behind the packs, or at the close, by a sixteenth. That takes
    /// time in proportion to the whole cache, which a run that added little should not pay.
    pub fn save_index_if_due(&self, max_bytes: u64) {
        let index_bytes = sealed::disk_bytes(&self.directory);
        // sled's files grow a little each time that they are opened.
        let is_bloated = index_bytes > self.expected_index_bytes();
        let view = self.view.read();
        let (keys, bytes) = (view.index.recent_keys(), view.unsaved_bytes());
        let room = max_bytes.saturating_sub(view.pack_bytes());
        let has_grown = keys > view.index.table.len() / 16;
        drop(view);
        let is_closing = self.is_closing.load(Ordering::Relaxed);
        let is_due = keys >= MAX_UNSAVED_KEYS
            || bytes >= MAX_UNSAVED_BYTES
            || (is_closing && (has_grown || is_bloated || index_bytes > room));
        if is_due && let Some(Some(lock)) = self.warnings.check(IndexLock::acquire(&self.directory))
        {
            let _span = tracing::info_span!("save_index").entered();
            let snapshot = self.view.write().snapshot();
            self.warnings.check(snapshot.save(&lock));
            sealed::discard_older(&self.directory);
            if is_closing && sealed::disk_bytes(&self.directory) > room {
                tracing::debug!(path = %lock.path().display(), "the index is not kept");
                lock.discard();
            }
        }
    }

    /// Lets go of every file.
    pub fn close(&self) {
        self.release_writer();
        *self.view.write() = View::new(&self.directory);
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::compact;

    #[test]
    fn values_that_are_put_together_keep_to_the_size_of_a_pack() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::scan(folder.path(), 1 << 20);
        let values = Vec::from_iter((0..100).map(|number| [number; 4001]));
        let values = Vec::from_iter(values.iter().map(|value| (Key::of(value), &value[..])));
        store.put(Kind::Value, &values);
        let packs = pack::list(folder.path()).unwrap();
        assert!(packs.iter().all(|&(_, len)| len < store.pack_limit + 4096));
        for store in [&store, &Store::scan(folder.path(), 1 << 20)] {
            assert!(
                values
                    .iter()
                    .all(|(key, value)| *store.get(key).unwrap() == **value)
            );
        }
    }

    #[test]
    fn a_pack_that_cannot_be_deleted_is_set_aside_and_deleted_later() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::scan(folder.path(), 1 << 30);
        store.put(Kind::Value, &[(Key::of(b"key"), b"value")]);
        store.release_writer();
        let (id, len) = pack::list(folder.path()).unwrap()[0];
        let (path, aside) = (id.path(folder.path()), folder.path().join("aside"));
        // No system removes a folder as a file.
        fs::rename(&path, &aside).unwrap();
        fs::create_dir(&path).unwrap();
        store.delete(id, len);
        fs::remove_dir(&path).unwrap();
        fs::rename(&aside, &path).unwrap();

        store.refresh();
        assert_eq!(store.view.read().pack_bytes(), 0);
        compact::maintain(&store, 1 << 30);
        assert!(!path.exists() && store.warnings.to_vec().is_empty());
    }
}
