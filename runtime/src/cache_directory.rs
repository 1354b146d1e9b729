//! What tools do to a cache directory.

use std::path::{Path, PathBuf};

use hotshade_cache::{Directory, Report};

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
    /// Counts `value` if it is for a target that is `wanted`, and says whether it is of use.
    fn count(&mut self, value: &[u8], wanted: impl Fn(Target) -> bool) -> bool {
        let Some((stored, code_bytes)) = Stored::decode(value) else {
            self.other_entries += 1;
            return false;
        };
        let is_wanted = stored.target().is_none_or(wanted);
        if is_wanted && matches!(stored, Stored::Code { .. }) {
            self.pipelines += 1;
            self.code_bytes += code_bytes as u64;
        }
        is_wanted
    }

    fn with_files(self, files: Report) -> Self {
        Self {
            packs: files.packs,
            disk_bytes: files.pack_bytes + files.index_bytes,
            problems: files.problems,
            ..self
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
        let mut report = CacheReport::default();
        let files = self
            .0
            .inspect(|_, value| _ = report.count(value, |_| true))?;
        Ok(report.with_files(files))
    }

    /// Drops what is damaged or stored twice, and the least recently used entries beyond
    /// `max_bytes`; with 0, everything. What a running program is writing stays. Returns the files
    /// that could not be dealt with.
    pub fn prune(&self, max_bytes: u64) -> Vec<FileError> {
        self.0.prune(max_bytes)
    }

    /// Writes this build's pipelines for `targets` to a pack that
    /// [`Builder::mount`](crate::Builder::mount) takes. The report counts those pipelines only.
    pub fn export(&self, pack: &Path, targets: &[Target]) -> Result<CacheReport, FileError> {
        let mut report = CacheReport::default();
        let wanted = |value: &[u8]| report.count(value, |target| targets.contains(&target));
        let files = self.0.export(pack, wanted)?;
        Ok(report.with_files(files))
    }
}
