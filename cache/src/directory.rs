//! What tools do to a cache directory: inspect, verify, prune, clear and export.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::compact::{self, Goal};
use crate::draft::Draft;
use crate::format::{FILE_HEADER_BYTES, Kind, PACK};
use crate::reader::Reader;
use crate::sealed::{self, IndexLock};
use crate::store::Store;
use crate::{Config, Error, Key, pack};

/// A cache directory, which running programs may be using at the same time.
///
/// Everything here reads the packs themselves, never the index.
#[derive(Clone, Debug)]
pub struct Directory(PathBuf);

/// The state of a [`Directory`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Pack files of this version.
    pub packs: usize,
    /// Their size.
    pub pack_bytes: u64,
    /// The size of the index.
    pub index_bytes: u64,
    /// Files that are damaged, cannot be read or come from a newer version.
    pub problems: Vec<Error>,
}

impl Directory {
    /// Fails if `path` cannot be listed.
    pub fn open(path: impl Into<PathBuf>) -> Result<Self, Error> {
        let path = path.into();
        pack::list(&path)?;
        Ok(Self(path))
    }

    /// Checks every record and the index's seal, and passes the latest intact value of each key to
    /// `visit`, ordered by key. Changes nothing.
    pub fn inspect(&self, mut visit: impl FnMut(Key, &[u8])) -> Result<Report, Error> {
        let mut report = Report {
            index_bytes: sealed::disk_bytes(&self.0),
            problems: Vec::from_iter(sealed::check_version(&self.0).err()),
            ..Report::default()
        };
        let mut latest = BTreeMap::new();
        for (id, len) in pack::list(&self.0)? {
            let path = id.path(&self.0);
            let header = Reader::open(&path).and_then(|file| {
                let header = PACK.check(&file.bytes(0, FILE_HEADER_BYTES)?, &path);
                Ok((header, Rc::new(file)))
            });
            let (header, file) = match header {
                Err(error) if crate::view::is_not_found(&error) => continue,
                Err(error) | Ok((Err(error @ Error::NewerVersion { .. }), _)) => {
                    report.problems.push(error);
                    continue;
                }
                Ok(readable) => readable,
            };
            report.packs += 1;
            report.pack_bytes += len as u64;
            let mut damaged = header.is_err();
            let mut scan = file.scan(0..len);
            while let Some(record) = scan.next_record()? {
                if scan.value(&record)?.is_none() {
                    damaged = true;
                } else if record.kind == Kind::Value {
                    let known = latest.entry(record.key).or_insert((record, file.clone()));
                    if known.0.stamp < record.stamp {
                        *known = (record, file.clone());
                    }
                }
            }
            // A record that is cut off is damage, unless its writer is still at work.
            let is_torn = scan.position != len && is_finished(&path, len);
            if damaged || scan.damaged || is_torn {
                report.problems.push(Error::damaged(&path));
            }
        }
        if report.index_bytes > 0
            && let Ok(Some(lock)) = IndexLock::acquire(&self.0)
        {
            report.problems.extend(lock.is_sealed().err());
        }
        for (key, (record, file)) in latest {
            match file.value(record.offset, &key) {
                Ok(value) => visit(key, &value),
                Err(error) => report.problems.push(error),
            }
        }
        report.problems.dedup_by_key(|problem| problem.to_string());
        Ok(report)
    }

    /// Rewrites the packs without damaged and duplicate records, and without the least recently
    /// used values beyond `max_bytes`. A pack that is being written stays.
    /// Returns what went wrong on the way.
    pub fn prune(&self, max_bytes: u64) -> Vec<Error> {
        let store = Store::scan(&self.0, max_bytes.min(Config::DEFAULT_MAX_BYTES));
        if sealed::disk_bytes(&self.0) > 0
            && let Some(Some(lock)) = store.warnings.check(IndexLock::acquire(&self.0))
        {
            lock.discard();
        }
        sealed::discard_older(&self.0);
        let goal = Goal {
            keep_bytes: max_bytes,
            pack_bytes: max_bytes,
        };
        compact::compact(&store, goal, |_| true, &|| false);
        let mut problems = store.warnings.to_vec();
        problems.retain(|problem| !matches!(problem, Error::Damaged { .. }));
        let undeleted = store.view.read().undeleted.clone();
        problems.extend(undeleted.into_keys().filter_map(|id| {
            let path = id.path(&self.0);
            std::fs::remove_file(&path).map_err(Error::at(&path)).err()
        }));
        problems
    }

    /// Writes the values that `wanted` accepts to a pack for [`Config::mounts`]. The same
    /// values always give the same file.
    pub fn export(&self, path: &Path, mut wanted: impl FnMut(&[u8]) -> bool) -> Result<(), Error> {
        let mut draft = Draft::new(path, PACK)?;
        let mut written = Ok(());
        self.inspect(|key, value| {
            if written.is_ok() && wanted(value) {
                written = draft.append(key, 0, value);
            }
        })?;
        written.and_then(|()| draft.finish())
    }
}

/// Whether the pack has no writer and still has `len` bytes.
fn is_finished(path: &Path, len: usize) -> bool {
    let metadata = pack::claim(path).and_then(|file| file.metadata().ok());
    metadata.is_some_and(|metadata| metadata.len() == len as u64)
}
