//! The cache as a running program uses it, and the thread that looks after it.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::Mutex;

use crate::error::Warnings;
use crate::format::{Kind, RECORD_HEADER_BYTES};
use crate::mount::Mount;
use crate::store::{MAX_UNSAVED_KEYS, Store};
use crate::{Bytes, Error, Key, compact};

/// How often an idle cache records its uses and checks its size.
const IDLE_INTERVAL: Duration = Duration::from_secs(10);

/// The first time is sooner, to save the result of a long scan, but not in the way of the first reads.
const FIRST_INTERVAL: Duration = Duration::from_secs(1);

/// Where a [`Cache`] keeps and finds its values.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// The directory to read and write, which is created if need be.
    pub directory: Option<PathBuf>,
    /// The cap on the size of our files in that directory.
    pub max_bytes: u64,
    /// Exported packs to read as well.
    pub mounts: Vec<PathBuf>,
}

impl Config {
    /// The cap, unless another is chosen.
    pub const DEFAULT_MAX_BYTES: u64 = 1 << 30;
}

impl Default for Config {
    fn default() -> Self {
        Self {
            directory: None,
            max_bytes: Self::DEFAULT_MAX_BYTES,
            mounts: Vec::new(),
        }
    }
}

/// Why [`Cache::get`] has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Miss {
    /// It was never stored, or has been evicted.
    Absent,
    /// Its record failed its check.
    Damaged,
}

/// A cache that never fails: whatever is wrong with its files costs misses and a warning.
///
/// Any number of threads and processes may use one directory.
pub struct Cache {
    shared: Arc<Shared>,
    tasks: Sender<Task>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

#[derive(Default)]
struct Shared {
    config: Config,
    files: OnceLock<Files>,
    warnings: Arc<Warnings>,
    /// What has been stored since the size was last checked.
    unchecked_bytes: AtomicU64,
    unchecked_records: AtomicU64,
    closed: AtomicBool,
}

#[derive(Default)]
struct Files {
    store: Option<Store>,
    mounts: Vec<Mount>,
}

enum Task {
    /// Whoever waits for it learns that it is done when the sender is dropped.
    Maintain(Option<Sender<()>>),
    Close,
}

impl Cache {
    /// Returns at once. The files are opened on the cache's own thread, and a first use waits.
    pub fn open(config: Config) -> Self {
        let shared = Arc::new(Shared {
            config,
            ..Shared::default()
        });
        let (tasks, receiver) = mpsc::channel();
        let keeper = Keeper(shared.clone());
        let builder = thread::Builder::new().name("hotshade-cache".to_owned());
        let thread = builder.spawn(move || keeper.run(&receiver));
        let directory = shared.config.directory.clone().unwrap_or_default();
        let thread = shared.warnings.check(thread.map_err(Error::at(&directory)));
        Self {
            shared,
            tasks,
            thread: Mutex::new(thread),
        }
    }

    fn store(&self) -> Option<&Store> {
        let store = self.shared.files.wait().store.as_ref();
        store.filter(|_| !self.shared.closed.load(Ordering::Relaxed))
    }

    /// The value of `key`, checked against its checksum.
    pub fn get(&self, key: &Key) -> Result<Bytes, Miss> {
        self.find(key, true)
    }

    /// The same, but this does not count as a use, so it changes nothing.
    pub fn peek(&self, key: &Key) -> Result<Bytes, Miss> {
        self.find(key, false)
    }

    fn find(&self, key: &Key, is_use: bool) -> Result<Bytes, Miss> {
        let mut miss = Miss::Absent;
        let mounts = self.shared.files.wait().mounts.iter();
        for found in mounts.filter_map(|mount| mount.get(key)) {
            match self.shared.warnings.check(found) {
                Some(bytes) => return Ok(bytes),
                None => miss = Miss::Damaged,
            }
        }
        match self.store().map(|store| store.get(key)) {
            None | Some(Err(Miss::Absent)) => Err(miss),
            Some(found) if is_use => found.inspect(|_| self.touch(key)),
            Some(found) => found,
        }
    }

    /// Stores a value, if there is a directory and it can be written.
    pub fn put(&self, key: Key, value: &[u8]) {
        self.put_all(&[(key, value)]);
    }

    /// Stores several, which takes fewer calls to the system.
    pub fn put_all(&self, values: &[(Key, &[u8])]) {
        self.store_records(Kind::Value, values);
    }

    /// Stores a small value that is evicted after the others and never exported, such as a note of
    /// what the cache once held.
    pub fn put_note(&self, key: Key, value: &[u8]) {
        self.put_notes(&[(key, value)]);
    }

    /// Stores several of those.
    pub fn put_notes(&self, notes: &[(Key, &[u8])]) {
        self.store_records(Kind::Note, notes);
    }

    fn store_records(&self, kind: Kind, values: &[(Key, &[u8])]) {
        let Some(store) = self.store() else { return };
        store.put(kind, values);
        let sizes = values.iter().map(|(_, it)| RECORD_HEADER_BYTES + it.len());
        let (size, count) = (sizes.sum::<usize>() as u64, values.len() as u64);
        let before = self
            .shared
            .unchecked_bytes
            .fetch_add(size, Ordering::Relaxed);
        let records = (self.shared.unchecked_records).fetch_add(count, Ordering::Relaxed);
        if (before..before + size).contains(&(store.pack_limit as u64))
            || (records..records + count).contains(&(MAX_UNSAVED_KEYS as u64))
        {
            let _ = self.tasks.send(Task::Maintain(None));
        }
    }

    /// Counts as a use of `key`, for a caller who has the value already. Never waits for the disk.
    pub fn touch(&self, key: &Key) {
        if let Some(store) = self.opened_store() {
            store.touch(key);
        }
    }

    fn opened_store(&self) -> Option<&Store> {
        self.shared.files.get()?.store.as_ref()
    }

    /// The first problem of each kind so far. Each was also logged through `tracing`.
    pub fn warnings(&self) -> Vec<Error> {
        self.shared.warnings.to_vec()
    }

    /// Waits until uses are recorded, other processes' values are visible and the cap holds.
    pub fn flush(&self) {
        let (done, wait) = mpsc::channel();
        let _ = self.tasks.send(Task::Maintain(Some(done)));
        let _ = wait.recv();
    }

    /// Flushes, repairs damage and saves the index, as dropping does. Afterwards the directory is
    /// neither read nor written. A process that ends without this loses no value.
    pub fn close(&self) {
        self.shared.closed.store(true, Ordering::Relaxed);
        if let Some(store) = self.opened_store() {
            store.is_closing.store(true, Ordering::Relaxed);
        }
        let _ = self.tasks.send(Task::Close);
        if let Some(thread) = self.thread.lock().take() {
            // A panic there has been printed, and has left the packs as a kill would.
            let _ = thread.join();
        }
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        self.close();
    }
}

/// The work of the cache's thread.
struct Keeper(Arc<Shared>);

impl Keeper {
    fn run(&self, tasks: &Receiver<Task>) {
        let shared = &*self.0;
        let Some(store) = &shared.files.get_or_init(|| self.open()).store else {
            return;
        };
        let max_bytes = shared.config.max_bytes;
        let mut interval = FIRST_INTERVAL;
        loop {
            let task = tasks.recv_timeout(std::mem::replace(&mut interval, IDLE_INTERVAL));
            let closing = matches!(task, Ok(Task::Close) | Err(RecvTimeoutError::Disconnected));
            let _span = closing.then(|| tracing::info_span!("close_cache").entered());
            store.is_closing.fetch_or(closing, Ordering::Relaxed);
            shared.unchecked_bytes.store(0, Ordering::Relaxed);
            shared.unchecked_records.store(0, Ordering::Relaxed);
            store.write_uses();
            compact::maintain(store, max_bytes);
            store.save_index_if_due(max_bytes);
            match task {
                _ if closing => return store.close(),
                Ok(Task::Maintain(done)) => drop(done),
                _ => {}
            }
        }
    }

    fn open(&self) -> Files {
        let _span = tracing::info_span!("open_cache").entered();
        let (config, warnings) = (&self.0.config, &self.0.warnings);
        let open_store = |path: &PathBuf| Store::open(path, config.max_bytes, warnings.clone());
        let open_mount = |path: &PathBuf| warnings.check(Mount::open(path, warnings));
        Files {
            store: config.directory.as_ref().map(open_store),
            mounts: config.mounts.iter().filter_map(open_mount).collect(),
        }
    }
}

impl Drop for Keeper {
    /// If the thread could not start or has panicked, users must not wait for it.
    fn drop(&mut self) {
        self.0.files.get_or_init(Files::default);
    }
}
