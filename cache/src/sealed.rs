//! A sled database that is opened only if it is exactly as it was closed.
//!
//! sled panics on some damaged files, and games build with `panic = "abort"`. So closing it
//! writes a hash of its files, the seal, and a database without the right seal is deleted unread.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use walkdir::WalkDir;

use crate::Error;
use crate::lock::Locked;

/// The format version is part of the names, so an index of another version is never touched.
const PREFIX: &str = "hotshade-index-";
const VERSION: u32 = 2;

/// Enough for the whole index, which is read or written once while the database is open.
const PAGE_CACHE_BYTES: u64 = 1 << 30;

/// A small cache gets a small index; sled's default is 512 KiB.
const SEGMENT_BYTES: usize = 64 << 10;

/// sled is not started on a nearly full disk, since it unwraps some I/O results.
const SPARE_DISK_BYTES: u64 = 16 << 20;

/// If sled takes longer than this to let go, the seal may be wrong, which costs a scan.
const CLOSE_PATIENCE: Duration = Duration::from_secs(2);

/// The right to use a directory's index. One process has it at a time.
pub(crate) struct IndexLock {
    folder: PathBuf,
    seal: PathBuf,
    _lock: Locked,
}

impl IndexLock {
    /// `None` if another process has it.
    pub fn acquire(directory: &Path) -> Result<Option<Self>, Error> {
        Self::of_version(directory, VERSION)
    }

    fn of_version(directory: &Path, version: u32) -> Result<Option<Self>, Error> {
        let folder = folder(directory, version);
        let mut options = File::options();
        let options = options.write(true).create(true).truncate(false);
        let lock = options.open(folder.with_extension("lock"));
        let lock = lock.and_then(Locked::try_new);
        Ok(lock.map_err(Error::at(directory))?.map(|lock| Self {
            seal: folder.with_extension("seal"),
            folder,
            _lock: lock,
        }))
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// Whether there is a sealed database. A wrong seal is an error; a missing one, which a
    /// process leaves if it is killed while the database is open, is not.
    pub fn is_sealed(&self) -> Result<bool, Error> {
        let Ok(seal) = fs::read(&self.seal) else {
            return Ok(false);
        };
        match hash_files(&self.folder) {
            Ok(hash) if *hash.as_bytes() == *seal => Ok(true),
            _ => Err(Error::damaged(&self.folder)),
        }
    }

    /// Opens the sealed database, if there is one, and breaks the seal.
    pub fn open(&self) -> Result<Option<sled::Db>, Error> {
        if !self.is_sealed()? {
            return Ok(None);
        }
        self.check_space()?;
        fs::remove_file(&self.seal).map_err(Error::at(&self.seal))?;
        self.start().map(Some)
    }

    /// Replaces the database with an empty one.
    pub fn create(&self) -> Result<sled::Db, Error> {
        self.check_space()?;
        self.discard();
        self.start()
    }

    fn start(&self) -> Result<sled::Db, Error> {
        let config = sled::Config::new()
            .path(&self.folder)
            .cache_capacity(PAGE_CACHE_BYTES)
            .segment_size(SEGMENT_BYTES)
            .flush_every_ms(None);
        config.open().map_err(|error| self.fault(error))
    }

    fn check_space(&self) -> Result<(), Error> {
        let directory = self.folder.parent().unwrap_or(&self.folder);
        match fs2::available_space(directory) {
            Ok(free) if free < SPARE_DISK_BYTES => {
                Err(Error::at(directory)(io::ErrorKind::StorageFull.into()))
            }
            _ => Ok(()),
        }
    }

    pub fn fault(&self, error: sled::Error) -> Error {
        match error {
            sled::Error::Io(cause) => Error::at(&self.folder)(cause),
            _ => Error::damaged(&self.folder),
        }
    }

    /// Closes the last handle to the database, and seals it.
    pub fn seal(&self, db: sled::Db) -> Result<(), Error> {
        db.flush().map_err(|error| self.fault(error))?;
        self.close(db);
        let hash = hash_files(&self.folder).map_err(Error::at(&self.folder))?;
        let draft = self.folder.with_extension("draft");
        let written = fs::write(&draft, hash.as_bytes());
        let renamed = written.and_then(|()| fs::rename(&draft, &self.seal));
        renamed.map_err(Error::at(&self.seal))
    }

    /// sled's threads may write after its last handle is gone, until they release its own lock.
    fn close(&self, db: sled::Db) {
        drop(db);
        let try_lock = || File::open(self.folder.join("db")).and_then(Locked::try_new);
        let deadline = Instant::now() + CLOSE_PATIENCE;
        while matches!(try_lock(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Deletes the database, as far as possible. What remains has no seal.
    pub fn discard(&self) {
        let _ = fs::remove_file(&self.seal);
        let _ = fs::remove_dir_all(&self.folder).or_else(|_| fs::remove_file(&self.folder));
    }
}

fn folder(directory: &Path, version: u32) -> PathBuf {
    directory.join(format!("{PREFIX}{version}"))
}

/// Deletes the indexes of earlier versions that no process is using. The packs have all that they did.
pub(crate) fn discard_older(directory: &Path) {
    for version in (1..VERSION).filter(|&version| folder(directory, version).exists()) {
        if let Ok(Some(lock)) = IndexLock::of_version(directory, version) {
            lock.discard();
        }
    }
}

/// Fails if `directory` also has the index of a newer Hotshade.
pub(crate) fn check_version(directory: &Path) -> Result<(), Error> {
    let newer = |entry: fs::DirEntry| {
        let version = entry
            .file_name()
            .to_str()?
            .strip_prefix(PREFIX)?
            .parse()
            .ok()?;
        let path = entry.path();
        (version > VERSION).then_some(Error::NewerVersion { path, version })
    };
    let mut entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.find_map(newer).map_or(Ok(()), Err)
}

/// The size of the index in `directory`.
pub(crate) fn disk_bytes(directory: &Path) -> u64 {
    let entries = WalkDir::new(folder(directory, VERSION))
        .into_iter()
        .flatten();
    let files = entries.filter_map(|entry| entry.metadata().ok().filter(|data| data.is_file()));
    files.map(|file| file.len()).sum()
}

fn hash_files(folder: &Path) -> io::Result<blake3::Hash> {
    let mut whole = blake3::Hasher::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        let name = entry.relative_path().as_os_str();
        whole.update(blake3::hash(name.as_encoded_bytes()).as_bytes());
        if entry.file_type().is_file() {
            let mut content = blake3::Hasher::new();
            content.update_reader(File::open(entry.path())?)?;
            whole.update(content.finalize().as_bytes());
        }
    }
    Ok(whole.finalize())
}
