//! Names, maps and locks pack files.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use memmap2::Mmap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::format::Record;
use crate::lock::Locked;
use crate::{Bytes, Error, Key};

/// The random part of a pack's file name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct PackId(u64);

impl PackId {
    pub fn random() -> Self {
        Self(RandomState::new().hash_one(std::process::id()))
    }

    fn file_name(self) -> String {
        format!("hotshade-{:016x}.pack", self.0)
    }

    pub fn path(self, directory: &Path) -> PathBuf {
        directory.join(self.file_name())
    }

    /// Only files with exactly such a name are ever changed or deleted.
    fn parse(name: &str) -> Option<Self> {
        let digits = name.strip_prefix("hotshade-")?.strip_suffix(".pack")?;
        let id = Self(u64::from_str_radix(digits, 16).ok()?);
        (id.file_name() == name).then_some(id)
    }
}

/// The packs in `directory`, with their lengths.
pub(crate) fn list(directory: &Path) -> Result<Vec<(PackId, usize)>, Error> {
    let entries = fs::read_dir(directory).map_err(Error::at(directory))?;
    let packs = entries.flatten().filter_map(|entry| {
        let id = PackId::parse(entry.file_name().to_str()?)?;
        // On Windows, the entry's own metadata lags behind a file that is being written.
        let metadata = fs::symlink_metadata(entry.path()).ok()?;
        metadata.is_file().then_some((id, metadata.len() as usize))
    });
    Ok(packs.collect())
}

/// Takes the lock that a process needs to append to a pack or to delete it, if that is free.
pub(crate) fn claim(path: &Path) -> Option<Locked> {
    let file = File::options().read(true).append(true).open(path).ok()?;
    let file = Locked::try_new(file).ok()??;
    // The last holder of the lock may have deleted it.
    path.exists().then_some(file)
}

/// A record file that is read through a memory map, which grows with it.
pub(crate) struct PackFile {
    pub path: PathBuf,
    map: Mutex<Option<Arc<Mmap>>>,
    removed: AtomicBool,
}

impl PackFile {
    pub fn new(path: PathBuf) -> Arc<Self> {
        Arc::new(Self {
            path,
            map: Mutex::default(),
            removed: AtomicBool::new(false),
        })
    }

    /// A map of at least `len` bytes, or else of the whole file.
    pub fn map(&self, len: usize) -> Result<Arc<Mmap>, Error> {
        let mut current = self.map.lock();
        if let Some(map) = current.as_ref().filter(|map| map.len() >= len) {
            return Ok(map.clone());
        }
        let file = File::open(&self.path).map_err(Error::at(&self.path))?;
        // SAFETY: record files are appended to, replaced or unlinked, but never changed in place,
        // so mapped bytes stay as they are. The docs ask the same of other programs.
        let map = unsafe { Mmap::map(&file) }.map_err(Error::at(&self.path))?;
        Ok(current.insert(Arc::new(map)).clone())
    }

    /// The value of the record that takes `size` bytes at `offset`, if it is intact and `key`'s.
    pub fn read(self: &Arc<Self>, offset: usize, size: usize, key: &Key) -> Result<Bytes, Error> {
        let map = self.map(offset + size)?;
        match Record::at(&map, offset) {
            Some(record) if record.key == *key && record.value(&map).is_some() => {
                Ok(Bytes::mapped(map, self.clone(), record.value_range()))
            }
            _ => Err(Error::damaged(&self.path)),
        }
    }

    /// Lets go of the map, which keeps the disk space in use and, on Windows, prevents deletion.
    pub fn mark_removed(&self) {
        self.removed.store(true, Ordering::Relaxed);
        self.map.lock().take();
    }

    pub fn is_removed(&self) -> bool {
        self.removed.load(Ordering::Relaxed)
    }
}
