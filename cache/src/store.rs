//! Reads and writes one cache directory, from any thread.
//!
//! Lock order: `output`, then `view`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::{Mutex, RwLock};

use crate::error::Warnings;
use crate::format::{self, Kind, MAX_VALUE_BYTES};
use crate::key::ShortKey;
use crate::sealed::{self, IndexLock};
use crate::view::{self, View};
use crate::writer::Writer;
use crate::{Bytes, Error, Key, Miss};

/// A miss looks for other processes' writes at most this often.
const REFRESH_INTERVAL: Duration = Duration::from_millis(20);

/// After a failed write, such as to a full disk, values are dropped for this long.
const WRITE_PAUSE: Duration = Duration::from_secs(1);

pub(crate) struct Store {
    pub directory: PathBuf,
    /// A pack that has reached this size is not appended to.
    pub pack_limit: usize,
    pub view: RwLock<View>,
    pub warnings: Arc<Warnings>,
    index_lock: Mutex<Option<IndexLock>>,
    output: Mutex<Output>,
    /// Reads that no pack has a record of yet.
    unwritten_uses: Mutex<HashMap<ShortKey, u64>>,
    refreshed: Mutex<Instant>,
    last_stamp: AtomicU64,
}

#[derive(Default)]
struct Output {
    writer: Option<Writer>,
    failed: Option<Instant>,
}

impl Store {
    /// Opens `directory` with its sled index, if no other process has that.
    pub fn open(directory: &Path, max_bytes: u64, warnings: Arc<Warnings>) -> Self {
        let created = std::fs::create_dir_all(directory).map_err(Error::at(directory));
        let lock = created.and_then(|()| IndexLock::acquire(directory));
        let lock = warnings.check(lock).flatten();
        let saved = lock.as_ref().map(|lock| View::load(directory, lock));
        let saved = saved.and_then(|saved| warnings.check(saved));
        let view = saved.unwrap_or_else(|| View::new(directory));
        Self::new(directory, max_bytes, warnings, view, lock)
    }

    /// Opens `directory` by scanning its packs, and changes nothing in it.
    pub fn scan(directory: &Path, max_bytes: u64) -> Self {
        let view = View::new(directory);
        Self::new(directory, max_bytes, Arc::default(), view, None)
    }

    fn new(
        directory: &Path,
        max_bytes: u64,
        warnings: Arc<Warnings>,
        mut view: View,
        index_lock: Option<IndexLock>,
    ) -> Self {
        view.refresh(&warnings);
        warnings.check(sealed::check_version(directory));
        Self {
            directory: directory.to_owned(),
            // Nobody can evict from a pack while it is written, so it is a small share of the cap.
            pack_limit: (max_bytes / 16).clamp(4 << 10, 64 << 20) as usize,
            view: RwLock::new(view),
            warnings,
            index_lock: Mutex::new(index_lock),
            output: Mutex::default(),
            unwritten_uses: Mutex::default(),
            refreshed: Mutex::new(Instant::now()),
            last_stamp: AtomicU64::new(0),
        }
    }

    pub fn get(&self, key: &Key) -> Result<Bytes, Miss> {
        let mut found = self.read(key);
        if found.is_err() && self.refreshed.lock().elapsed() > REFRESH_INTERVAL {
            self.refresh();
            found = self.read(key);
        }
        if found.is_ok() {
            self.touch(key);
        }
        found
    }

    fn read(&self, key: &Key) -> Result<Bytes, Miss> {
        let view = self.view.read();
        let Ok(entry) = view.index.get(&key.short()) else {
            drop(view);
            self.rebuild_index();
            return self.read(key);
        };
        let entry = entry.ok_or(Miss::Absent)?;
        let pack = view.packs.get(&entry.pack).filter(|pack| !pack.foreign);
        let file = pack.ok_or(Miss::Absent)?.file.clone();
        drop(view);
        match file.read(entry.offset as usize, entry.size as usize, key) {
            Ok(bytes) => Ok(bytes),
            // Another process has compacted the pack, and may have moved the record.
            Err(error) if view::is_not_found(&error) => {
                self.view.write().remove(entry.pack);
                self.refresh();
                self.read(key)
            }
            Err(error) => {
                if let Some(pack) = self.view.write().packs.get_mut(&entry.pack) {
                    pack.progress.damaged |= matches!(error, Error::Damaged { .. });
                }
                self.warnings.report(error);
                Err(Miss::Damaged)
            }
        }
    }

    /// Carries on without sled, after a fault in it.
    pub fn rebuild_index(&self) {
        self.warnings.report(Error::damaged(&self.directory));
        self.view.write().rebuild(&self.warnings);
    }

    pub fn refresh(&self) {
        *self.refreshed.lock() = Instant::now();
        self.view.write().refresh(&self.warnings);
    }

    pub fn touch(&self, key: &Key) {
        let stamp = self.stamp();
        self.unwritten_uses.lock().insert(key.short(), stamp);
    }

    /// The time, never the same twice, so that uses have an order.
    fn stamp(&self) -> u64 {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let earliest = now.as_micros() as u64;
        self.last_stamp.fetch_max(earliest, Ordering::Relaxed);
        self.last_stamp.fetch_add(1, Ordering::Relaxed)
    }

    pub fn put(&self, kind: Kind, key: Key, value: &[u8]) {
        let mut output = self.output.lock();
        let paused = output.failed.is_some_and(|at| at.elapsed() < WRITE_PAUSE);
        if paused || value.len() > MAX_VALUE_BYTES {
            return;
        }
        let current = output.writer.take();
        // The lock does not stop a user from deleting the pack.
        let exists = |writer: &Writer| self.view.read().packs.contains_key(&writer.id);
        let current = current.filter(|writer| writer.len < self.pack_limit && exists(writer));
        let written = current.map_or_else(|| self.find_writer(), Ok);
        let written = written.and_then(|mut writer| {
            let record = writer.append(kind, key, self.stamp(), value)?;
            self.view.write().appended(writer.id, &record, value);
            Ok(writer)
        });
        output.writer = self.warnings.check(written);
        output.failed = output.writer.is_none().then(Instant::now);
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
            self.put(Kind::Uses, no_key, &format::encode_uses(uses));
        }
    }

    /// Unlocks the pack that is being written, so that it can be compacted.
    pub fn release_writer(&self) {
        self.output.lock().writer = None;
    }

    /// The room that a cap of `max_bytes` leaves for packs.
    pub fn pack_budget(&self, max_bytes: u64) -> u64 {
        max_bytes - sealed::disk_bytes(&self.directory).min(max_bytes / 2)
    }

    /// Saves the index, if this process has it, and lets go of every file.
    pub fn close(&self, max_bytes: u64) {
        self.release_writer();
        let view = std::mem::replace(&mut *self.view.write(), View::new(&self.directory));
        let Some(lock) = self.index_lock.lock().take() else {
            return;
        };
        let room = max_bytes.saturating_sub(view.pack_bytes());
        let saved = self.warnings.check(view.save(&lock));
        if saved.is_none() || sealed::disk_bytes(&self.directory) > room {
            tracing::debug!(path = %lock.path().display(), "the index is not kept");
            lock.discard();
        }
    }
}
