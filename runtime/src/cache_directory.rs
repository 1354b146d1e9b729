//! What tools do to a cache directory.

use std::path::{Path, PathBuf};

use hotshade_cache::Directory;

use crate::stored::Stored;
use crate::{FileError, Target};

/// A cache directory, which running programs may be using at the same time. Files in it that are
/// not Hotshade's, or that come from a newer version, are never changed.
#[derive(Clone, Debug)]
pub struct CacheDirectory(Directory);

/// What a [`CacheDirectory`] holds.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CacheReport {
    /// The pipelines that this build of Hotshade can use.
    pub pipelines: u64,
    /// The size of their code objects.
    pub code_bytes: u64,
    /// Entries that other builds wrote.
    pub other_entries: u64,
    /// Pack files.
    pub packs: usize,
    /// The size of the packs and the index.
    pub disk_bytes: u64,
    /// Files that are damaged, cannot be read or come from a newer version.
    pub problems: Vec<FileError>,
}

impl CacheReport {
    fn count(&mut self, value: &[u8], targets: &[Target]) {
        match Stored::decode(value) {
            None => self.other_entries += 1,
            Some((stored @ Stored::Code { .. }, code_bytes)) if stored.serves(targets) => {
                self.pipelines += 1;
                self.code_bytes += code_bytes as u64;
            }
            Some(_) => {}
        }
    }
}

impl CacheDirectory {
    /// Fails if `path` is not a directory that can be read.
    pub fn open(path: impl Into<PathBuf>) -> Result<Self, FileError> {
        Directory::open(path).map(Self)
    }

    /// Reads and checks everything, and changes nothing.
    pub fn inspect(&self) -> Result<CacheReport, FileError> {
        self.inspect_for(Target::ALL)
    }

    fn inspect_for(&self, targets: &[Target]) -> Result<CacheReport, FileError> {
        let mut report = CacheReport::default();
        let files = self.0.inspect(|_, value| report.count(value, targets))?;
        report.packs = files.packs;
        report.disk_bytes = files.pack_bytes + files.index_bytes;
        report.problems = files.problems;
        Ok(report)
    }

    /// Drops what is damaged or stored twice, and the least recently used entries beyond
    /// `max_bytes`; with 0, everything. What a running program is writing stays. Returns the files
    /// that could not be dealt with.
    pub fn prune(&self, max_bytes: u64) -> Vec<FileError> {
        self.0.prune(max_bytes)
    }

    /// Writes this build's pipelines for `targets` to a pack that
    /// [`Builder::mount`](crate::Builder::mount) takes. The report counts those pipelines only.
    /// If there are none, no file is written or replaced.
    pub fn export(&self, pack: &Path, targets: &[Target]) -> Result<CacheReport, FileError> {
        let report = self.inspect_for(targets)?;
        if report.pipelines > 0 {
            let wanted = |value: &[u8]| {
                Stored::decode(value).is_some_and(|(stored, _)| stored.serves(targets))
            };
            self.0.export(pack, wanted)?;
        }
        Ok(report)
    }
}
