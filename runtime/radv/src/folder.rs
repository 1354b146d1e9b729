//! What is kept on disk for one build of the driver: its stubs, and the verdict of the start-up check.
//!
//! The driver trusts what it imports, and crashes on another build's binary. So the folder is named after
//! the driver's own key, and each file ends in a checksum that covers that key and the file's name.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::probe::Facts;
use crate::{Refusal, Result};

/// Each update of the driver or of the program starts a new folder. Older ones than these are deleted.
const KEPT_FOLDERS: usize = 8;

const VERDICT: &str = "verdict";
const MARKER: &str = "unfinished-check";

pub struct Folder {
    path: PathBuf,
    key: [u8; 32],
}

impl Folder {
    pub fn new(parent: &Path, key: [u8; 32]) -> Self {
        let path = parent.join(&blake3::Hash::from(key).to_hex()[..32]);
        Self { path, key }
    }

    fn checksum(&self, name: &str, bytes: &[u8]) -> blake3::Hash {
        blake3::Hasher::new_keyed(&self.key)
            .update(name.as_bytes())
            .update(bytes)
            .finalize()
    }

    /// `None` if it is missing or damaged.
    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        let mut bytes = fs::read(self.path.join(name)).ok()?;
        let checksum = bytes.split_off(bytes.len().saturating_sub(blake3::OUT_LEN));
        let is_whole = self.checksum(name, &bytes) == checksum[..];
        if !is_whole {
            tracing::warn!(name, folder = %self.path.display(), "a damaged file is made again");
        }
        is_whole.then_some(bytes)
    }

    /// A failure costs only time. So does a reader that comes halfway, since the checksum then fails.
    pub fn write(&self, name: &str, bytes: &[u8]) {
        let whole = [bytes, self.checksum(name, bytes).as_bytes()].concat();
        if let Err(error) = fs::write(self.path.join(name), whole) {
            tracing::warn!(%error, folder = %self.path.display(), "a file could not be kept");
        }
    }

    fn verdict(&self) -> Option<Result<Facts>> {
        let verdict: Result<Facts, String> = postcard::from_bytes(&self.read(VERDICT)?).ok()?;
        Some(verdict.map_err(Refusal::CheckFailed))
    }

    /// The verdict of an earlier run, or else that of `check`. A marker is on the disk while that runs,
    /// so that a check which crashes the program or hangs the machine does so only once.
    pub fn verdict_or(&self, check: impl FnOnce() -> Result<Facts>) -> Result<Facts> {
        if let Some(verdict) = self.verdict() {
            return verdict;
        }
        let no_marker =
            |error: io::Error| Refusal::NoMarker(format!("{}: {error}", self.path.display()));
        // Another process may be in its check, and its marker is then no sign of a crash.
        let _lock = self.lock().map_err(no_marker)?;
        if let Some(verdict) = self.verdict() {
            return verdict;
        }
        let marker = self.path.join(MARKER);
        if marker.exists() {
            return Err(Refusal::Crashed(marker));
        }
        self.delete_older();
        self.leave(&marker).map_err(no_marker)?;
        let verdict = check();
        // Any other failure, such as a lack of memory, says nothing about the next run.
        let lasting = match &verdict {
            Ok(facts) => Some(Ok(facts)),
            Err(Refusal::CheckFailed(cause)) => Some(Err(cause)),
            Err(_) => None,
        };
        if let Some(lasting) = lasting {
            self.write(
                VERDICT,
                &postcard::to_stdvec(&lasting).expect("derived types serialise"),
            );
        }
        let _ = fs::remove_file(marker);
        verdict
    }

    fn lock(&self) -> io::Result<File> {
        fs::create_dir_all(&self.path)?;
        let file = File::create(self.path.join("lock"))?;
        file.lock()?;
        Ok(file)
    }

    fn leave(&self, marker: &Path) -> io::Result<()> {
        let mut file = File::create(marker)?;
        file.write_all(b"Hotshade's check of the RADV route did not end. While this file exists, the route is off.\n")?;
        file.sync_all()?;
        File::open(&self.path)?.sync_all()
    }

    fn delete_older(&self) {
        let entries = self
            .path
            .parent()
            .and_then(|it| fs::read_dir(it).ok())
            .into_iter()
            .flatten();
        // A marker stays, since the player may go back to that driver.
        let is_ours = |path: &PathBuf| path.join("lock").exists() && !path.join(MARKER).exists();
        let mut all = Vec::from_iter(entries.flatten().map(|entry| entry.path()).filter(is_ours));
        all.sort_by_cached_key(|path| {
            std::cmp::Reverse(path.metadata().and_then(|it| it.modified()).ok())
        });
        for old in all
            .iter()
            .skip(KEPT_FOLDERS)
            .filter(|old| **old != self.path)
        {
            let _ = fs::remove_dir_all(old);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fails() -> Result<Facts> {
        Err(Refusal::CheckFailed("wrong".to_owned()))
    }

    #[test]
    fn a_file_is_read_only_whole_and_under_its_own_name_and_key() {
        let parent = tempfile::tempdir().unwrap();
        let [ours, other] = [1, 2].map(|it| Folder::new(parent.path(), [it; 32]));
        for folder in [&ours, &other] {
            folder.lock().unwrap();
        }
        ours.write("a", b"stub");
        assert_eq!(ours.read("a").unwrap(), b"stub");
        fs::copy(ours.path.join("a"), ours.path.join("b")).unwrap();
        fs::copy(ours.path.join("a"), other.path.join("a")).unwrap();
        assert_eq!((ours.read("b"), other.read("a")), (None, None));
        let whole = fs::read(ours.path.join("a")).unwrap();
        for length in 0..whole.len() {
            fs::write(ours.path.join("a"), &whole[..length]).unwrap();
            assert_eq!(ours.read("a"), None);
        }
    }

    #[test]
    fn a_failed_check_is_not_run_again_but_one_that_could_not_run_is() {
        let parent = tempfile::tempdir().unwrap();
        let folder = Folder::new(parent.path(), [1; 32]);
        let no_memory = || Err(ash::vk::Result::ERROR_OUT_OF_HOST_MEMORY.into());
        assert!(matches!(
            folder.verdict_or(no_memory),
            Err(Refusal::Vulkan(_))
        ));
        assert!(matches!(
            folder.verdict_or(fails),
            Err(Refusal::CheckFailed(_))
        ));
        assert!(matches!(
            folder.verdict_or(|| unreachable!()),
            Err(Refusal::CheckFailed(_))
        ));
    }

    #[test]
    fn old_folders_go_but_markers_stay() {
        let parent = tempfile::tempdir().unwrap();
        let crashed = Folder::new(parent.path(), [0; 32]);
        std::panic::catch_unwind(|| crashed.verdict_or(|| panic!("a crash"))).unwrap_err();
        for key in 1..20 {
            Folder::new(parent.path(), [key; 32])
                .verdict_or(fails)
                .unwrap_err();
        }
        assert!(fs::read_dir(parent.path()).unwrap().count() <= KEPT_FOLDERS + 2);
        assert!(matches!(
            crashed.verdict_or(|| unreachable!()),
            Err(Refusal::Crashed(_))
        ));
    }
}
