//! Names and locks pack files.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::lock::Locked;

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
