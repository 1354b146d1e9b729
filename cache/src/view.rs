//! What one process knows of a cache directory, and how it catches up with the others.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::Warnings;
use crate::format::{self, FILE_HEADER_BYTES, Kind, PACK, Record};
use crate::index::Index;
use crate::pack::{self, PackId};
use crate::reader::Reader;
use crate::snapshot::Snapshot;

/// How much of a pack is in the index.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// The end of the last record scanned.
    pub scanned: usize,
    pub records: u64,
    /// The latest stamp in it.
    pub latest: u64,
    /// The size of the records that compaction would drop or sum up: those of uses, and large values
    /// that have been stored anew.
    pub spare_bytes: usize,
    pub damaged: bool,
}

#[derive(Clone)]
pub(crate) struct Pack {
    pub path: Arc<Path>,
    /// The file's length when last seen; `None` until then.
    len: Option<usize>,
    pub progress: Progress,
    /// It is of a newer version or cannot be read, so it is not ours to touch.
    pub foreign: bool,
}

impl Pack {
    fn new(directory: &Path, id: PackId, progress: Progress) -> Self {
        Self {
            path: id.path(directory).into(),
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
        self.progress.latest = self.progress.latest.max(record.stamp);
        if record.kind == Kind::Uses {
            self.progress.spare_bytes += record.size();
            self.progress.damaged |= value.is_none();
            for (_, stamp) in format::decode_uses(value.unwrap_or_default()) {
                self.progress.latest = self.progress.latest.max(stamp);
            }
        } else {
            self.progress.records += 1;
            index.insert(id, record);
        }
    }

    /// Indexes the records that were added since the last scan.
    fn scan(&mut self, id: PackId, len: usize, index: &mut Index) -> Result<(), Error> {
        self.foreign = true;
        let file = Reader::open(&self.path)?;
        let header = PACK.check(&file.bytes(0, FILE_HEADER_BYTES)?, &self.path);
        if let Err(Error::NewerVersion { .. }) = header {
            return header;
        }
        self.foreign = false;
        // A file that has shrunk may be another one under the same name.
        if len < self.progress.scanned {
            self.progress = Progress::default();
            self.progress.damaged = true;
        }
        // Records check themselves, so those behind a damaged file header still count.
        let mut scan = file.scan(self.progress.scanned..len);
        while let Some(record) = scan.next_record()? {
            let value = match record.kind {
                Kind::Uses => scan.value(&record)?,
                _ => None,
            };
            self.absorb(id, &record, value, index);
        }
        if len >= FILE_HEADER_BYTES {
            self.progress.scanned = scan.position;
        }
        self.progress.damaged |= scan.damaged || header.is_err();
        match self.progress.damaged {
            true => Err(Error::damaged(&self.path)),
            false => Ok(()),
        }
    }
}

#[derive(Default)]
pub(crate) struct View {
    directory: PathBuf,
    pub packs: BTreeMap<PackId, Pack>,
    pub index: Index,
    /// Packs that were compacted but could not be deleted yet, with their lengths then.
    pub undeleted: BTreeMap<PackId, usize>,
    /// How far the last snapshot had scanned each pack.
    saved: BTreeMap<PackId, usize>,
}

impl View {
    /// A view that knows nothing yet.
    pub fn new(directory: &Path) -> Self {
        Self {
            directory: directory.to_owned(),
            ..Self::default()
        }
    }

    /// Continues from a saved view.
    pub fn restore(&mut self, snapshot: Snapshot) {
        for (&id, progress) in snapshot.table.packs.iter().zip(snapshot.progress) {
            let pack = Pack::new(&self.directory, id, progress);
            self.packs.insert(id, pack);
            self.saved.insert(id, progress.scanned);
        }
        self.index.table = snapshot.table;
    }

    pub fn snapshot(&mut self) -> Snapshot {
        let packs = || self.own_packs();
        let progress = Vec::from_iter(packs().map(|(_, pack)| pack.progress));
        self.saved = BTreeMap::from_iter(packs().map(|(id, pack)| (id, pack.progress.scanned)));
        self.index.fold(self.saved.keys().copied().collect());
        let table = self.index.table.clone();
        Snapshot { table, progress }
    }

    /// How much of the packs a process would have to scan after loading the last snapshot.
    pub fn unsaved_bytes(&self) -> u64 {
        let unsaved = |(id, pack): (PackId, &Pack)| {
            let saved = self.saved.get(&id).copied().unwrap_or(0);
            pack.progress.scanned.abs_diff(saved) as u64
        };
        self.own_packs().map(unsaved).sum()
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
        // One that has grown is in use by another process, which does not know that it was copied.
        self.undeleted.retain(|id, len| listed.get(id) == Some(len));
        for (id, len) in listed {
            if self.undeleted.contains_key(&id) {
                continue;
            }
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
        if self.packs.remove(&id).is_some() {
            self.index.forget(id);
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

    pub fn records(&self) -> u64 {
        self.own_packs()
            .map(|(_, pack)| pack.progress.records)
            .sum()
    }

    pub fn latest_stamp(&self) -> u64 {
        let stamps = self.own_packs().map(|(_, pack)| pack.progress.latest);
        stamps.max().unwrap_or(0)
    }
}

/// Another process may delete a pack at any time, which is no cause for a warning.
pub(crate) fn is_not_found(error: &Error) -> bool {
    matches!(error, Error::Io { cause, .. } if cause.kind() == ErrorKind::NotFound)
}
