//! What one process knows of a cache directory, and how it catches up with the others.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::Warnings;
use crate::format::{self, FILE_HEADER_BYTES, Kind, PACK, Record, Scan};
use crate::index::{self, Index};
use crate::pack::{self, PackFile, PackId};
use crate::sealed::{self, IndexLock};

/// Where sled keeps each pack's [`Progress`]. No entry's key has this length.
const PROGRESS_KEY: &[u8] = b"packs";

/// Updates leave garbage in sled's files. Past this much for each record, they are written anew.
const INDEX_BYTES_PER_RECORD: u64 = 200;
const SMALL_INDEX_BYTES: u64 = 256 << 10;

/// How much of a pack is in the index.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// The end of the last record scanned.
    pub scanned: usize,
    pub records: u64,
    /// The size of its [`Kind::Uses`] records.
    pub use_bytes: usize,
    pub damaged: bool,
}

#[derive(Clone)]
pub(crate) struct Pack {
    pub file: Arc<PackFile>,
    /// The file's length when last seen; `None` until then.
    len: Option<usize>,
    pub progress: Progress,
    /// It is of a newer version or cannot be read, so it is not ours to touch.
    pub foreign: bool,
}

impl Pack {
    fn new(directory: &Path, id: PackId, progress: Progress) -> Self {
        Self {
            file: PackFile::new(id.path(directory)),
            len: None,
            progress,
            foreign: false,
        }
    }

    pub fn len(&self) -> usize {
        self.len.unwrap_or(0)
    }

    /// Whether it is whole, so that a record could follow its last.
    pub fn is_intact(&self) -> bool {
        !self.foreign && !self.progress.damaged && self.progress.scanned == self.len()
    }

    fn absorb(&mut self, id: PackId, record: &Record, value: Option<&[u8]>, index: &mut Index) {
        self.progress.scanned = record.end();
        if record.kind == Kind::Uses {
            self.progress.use_bytes += record.size();
            self.progress.damaged |= value.is_none();
            for (key, stamp) in format::decode_uses(value.unwrap_or_default()) {
                index.note_use(key, stamp);
            }
        } else {
            self.progress.records += 1;
            index.insert(id, record);
        }
    }

    /// Indexes the records that were added since the last scan.
    fn scan(&mut self, id: PackId, len: usize, index: &mut Index) -> Result<(), Error> {
        self.foreign = true;
        let map = self.file.map(len)?;
        let header = PACK.check(&map, &self.file.path);
        if let Err(Error::NewerVersion { .. }) = header {
            return header;
        }
        self.foreign = false;
        if len < self.progress.scanned {
            self.progress = Progress::default();
            self.progress.damaged = true;
        }
        // Records check themselves, so those behind a damaged file header still count.
        let mut scan = Scan::new(&map[..len.min(map.len())], self.progress.scanned);
        for record in &mut scan {
            let value = (record.kind == Kind::Uses).then(|| record.value(&map));
            self.absorb(id, &record, value.flatten(), index);
        }
        if len >= FILE_HEADER_BYTES {
            self.progress.scanned = scan.position;
        }
        self.progress.damaged |= scan.damaged || header.is_err();
        match self.progress.damaged {
            true => Err(Error::damaged(&self.file.path)),
            false => Ok(()),
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct View {
    directory: PathBuf,
    pub packs: BTreeMap<PackId, Pack>,
    pub index: Index,
    /// How many packs have gone, each of which may have left dead entries in sled.
    pub removed_packs: u64,
}

impl View {
    /// A view that knows nothing yet.
    pub fn new(directory: &Path) -> Self {
        Self {
            directory: directory.to_owned(),
            ..Self::default()
        }
    }

    /// The view that was last saved, if its seal is right.
    pub fn load(directory: &Path, lock: &IndexLock) -> Result<Self, Error> {
        let mut view = Self::new(directory);
        let Some(db) = lock.open()? else {
            return Ok(view);
        };
        let saved = db.get(PROGRESS_KEY);
        let saved = saved.and_then(|bytes| index::decode(&bytes.unwrap_or_default()));
        let saved: Vec<(PackId, Progress)> = saved.map_err(|error| lock.fault(error))?;
        for (id, progress) in saved {
            view.packs.insert(id, Pack::new(directory, id, progress));
        }
        view.index.saved = Some(db);
        Ok(view)
    }

    /// Writes what this run learnt to sled, and seals it.
    pub fn save(mut self, lock: &IndexLock) -> Result<(), Error> {
        lock.check_space()?;
        let fault = |error| lock.fault(error);
        let records: u64 = self.packs.values().map(|pack| pack.progress.records).sum();
        let expected_bytes = SMALL_INDEX_BYTES + records * INDEX_BYTES_PER_RECORD;
        // Removing keys from sled gives little space back, so a new database replaces it.
        let anew = self.removed_packs > 0 || sealed::disk_bytes(&self.directory) > expected_bytes;
        let entries = match anew {
            true => self.index.entries(),
            false => self.index.changes(),
        };
        let mut entries: Vec<_> = entries.map_err(fault)?.into_iter().collect();
        entries.retain(|(_, entry)| self.packs.contains_key(&entry.pack));
        entries.sort_unstable_by_key(|(key, _)| *key);
        let db = match self.index.saved.take() {
            Some(db) if !anew => db,
            old => {
                old.into_iter().for_each(|db| lock.close(db));
                lock.create()?
            }
        };
        let progress = self.packs.iter().map(|(id, pack)| (id, pack.progress));
        let write = || {
            for (key, entry) in &entries {
                db.insert(key, index::encode(entry)?)?;
            }
            db.insert(PROGRESS_KEY, index::encode(&Vec::from_iter(progress))?)
        };
        write().map_err(fault)?;
        lock.seal(db)
    }

    /// Drops the index, after a fault in sled, and scans every pack.
    pub fn rebuild(&mut self, warnings: &Warnings) {
        self.index = Index::default();
        for pack in self.packs.values_mut() {
            (pack.len, pack.progress) = (None, Progress::default());
        }
        self.refresh(warnings);
    }

    /// Catches up with the packs that have appeared, grown or gone.
    pub fn refresh(&mut self, warnings: &Warnings) {
        let listed = match pack::list(&self.directory) {
            Err(error) if !is_not_found(&error) => return warnings.report(error),
            listed => BTreeMap::from_iter(listed.unwrap_or_default()),
        };
        let known: Vec<PackId> = self.packs.keys().copied().collect();
        for id in known.into_iter().filter(|id| !listed.contains_key(id)) {
            self.remove(id);
        }
        for (id, len) in listed {
            let (pack, index) = self.pack_and_index(id);
            if pack.len.replace(len) == Some(len) {
                continue;
            }
            match pack.scan(id, len, index) {
                Err(error) if is_not_found(&error) => self.remove(id),
                result => _ = warnings.check(result),
            }
        }
    }

    fn pack_and_index(&mut self, id: PackId) -> (&mut Pack, &mut Index) {
        let new = || Pack::new(&self.directory, id, Progress::default());
        (self.packs.entry(id).or_insert_with(new), &mut self.index)
    }

    pub fn remove(&mut self, id: PackId) {
        if let Some(pack) = self.packs.remove(&id) {
            pack.file.mark_removed();
            self.index.forget(id);
            self.removed_packs += 1;
        }
    }

    /// Indexes a record that this process wrote, unless a refresh has found it already.
    pub fn appended(&mut self, id: PackId, record: &Record, value: &[u8]) {
        let (pack, index) = self.pack_and_index(id);
        if pack.progress.scanned.max(FILE_HEADER_BYTES) == record.offset {
            pack.absorb(id, record, Some(value), index);
            pack.len = Some(record.end());
        }
    }

    /// The packs that this version may read, rewrite and delete.
    pub fn own_packs(&self) -> impl Iterator<Item = (PackId, &Pack)> {
        let packs = self.packs.iter().filter(|(_, pack)| !pack.foreign);
        packs.map(|(id, pack)| (*id, pack))
    }

    pub fn pack_bytes(&self) -> u64 {
        self.own_packs().map(|(_, pack)| pack.len() as u64).sum()
    }
}

/// Another process may delete a pack at any time, which is no cause for a warning.
pub(crate) fn is_not_found(error: &Error) -> bool {
    matches!(error, Error::Io { cause, .. } if cause.kind() == ErrorKind::NotFound)
}
