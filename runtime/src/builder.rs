//! Sets up a [`Runtime`].

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use hotshade_cache::Config;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::engine::Engine;
use crate::levels::Levels;
use crate::resolve::Resolver;
use crate::{Recorder, Runtime};

/// `hotshade` in the user's cache folder: `$XDG_CACHE_HOME` or `~/.cache` on Linux,
/// `~/Library/Caches` on macOS, and `%LOCALAPPDATA%` on Windows.
pub fn default_cache_directory() -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("hotshade"))
}

/// The settings of a [`Runtime`], from [`Runtime::builder`].
#[derive(Debug)]
#[must_use]
pub struct Builder {
    cache: Config,
    memory_bytes: usize,
    recorder: Option<Recorder>,
    pool: Option<Arc<ThreadPool>>,
    threads: usize,
    queue_length: usize,
}

impl Builder {
    pub(crate) fn new() -> Self {
        let mut cache = Config::default();
        cache.directory = default_cache_directory();
        Self {
            cache,
            memory_bytes: 64 << 20,
            recorder: None,
            pool: None,
            threads: 0,
            queue_length: 250_000,
        }
    }

    /// Keeps the cache here, instead of in [`default_cache_directory`]. An empty path, as from a
    /// setting that was left blank, means the default and not the working directory.
    pub fn cache_directory(mut self, path: impl Into<PathBuf>) -> Self {
        let given = Some(path.into()).filter(|path| !path.as_os_str().is_empty());
        self.cache.directory = given.or_else(default_cache_directory);
        self
    }

    /// Keeps no cache directory. The memory level and mounted packs still serve.
    pub fn no_cache_directory(mut self) -> Self {
        self.cache.directory = None;
        self
    }

    /// Caps the size of the cache directory. The default is 1 GiB.
    pub fn cache_bytes(mut self, bytes: u64) -> Self {
        self.cache.max_bytes = bytes;
        self
    }

    /// Caps the code that is kept in memory. The default is 64 MiB.
    pub fn memory_bytes(mut self, bytes: usize) -> Self {
        self.memory_bytes = bytes;
        self
    }

    /// Also reads an exported pack. One that is missing or damaged is a warning.
    pub fn mount(mut self, pack: impl Into<PathBuf>) -> Self {
        self.cache.mounts.push(pack.into());
        self
    }

    /// Records the inputs of every pipeline, for [`Runtime::warm`] in a later run.
    pub fn record(mut self, recorder: Recorder) -> Self {
        self.recorder = Some(recorder);
        self
    }

    /// Compiles on the engine's pool, instead of starting one.
    pub fn thread_pool(mut self, pool: Arc<ThreadPool>) -> Self {
        self.pool = Some(pool);
        self
    }

    /// Uses this many threads at most. The default, 0, means one for each core, or all the pool's.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// Lets this many jobs wait. A request for another fails with [`ErrorKind::Limit`](crate::ErrorKind),
    /// and can be made again later. The default is 250,000.
    pub fn queue_length(mut self, jobs: usize) -> Self {
        self.queue_length = jobs;
        self
    }

    /// Returns without touching the disk. It fails only if the system refuses to start threads.
    pub fn build(self) -> io::Result<Runtime> {
        let own_pool = || {
            let builder = ThreadPoolBuilder::new()
                .num_threads(self.threads)
                .stack_size(Runtime::STACK_BYTES)
                .thread_name(|index| format!("hotshade-{index}"));
            builder.build().map(Arc::new).map_err(io::Error::other)
        };
        let pool = self.pool.map_or_else(own_pool, Ok)?;
        let threads = match self.threads {
            0 => pool.current_num_threads(),
            threads => threads,
        };
        let levels = Levels::new(self.memory_bytes, self.cache);
        let engine = Engine::new(
            Resolver::new(levels, self.recorder),
            pool,
            threads,
            self.queue_length,
        );
        Ok(Runtime { engine })
    }
}
