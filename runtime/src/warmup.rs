//! Replays a log.
//!
//! A thread of its own feeds the queue a few requests at a time, so a log of any length takes no
//! more of the pool and of memory than its budget. That thread only loads sources and sleeps.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use hashlink::LruCache;
use parking_lot::{Condvar, Mutex};

use crate::engine::Engine;
use crate::log::{Step, Wanted};
use crate::{Error, ErrorKind, Handle, Key, Log, Origin, Shader};

/// What a parsed shader and its compile are taken to need, for each byte of source.
const MEMORY_PER_SOURCE_BYTE: usize = 64;

/// How much of the machine a warm-up may take.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Budget {
    threads: usize,
    memory_bytes: usize,
}

/// One thread and 256 MiB.
impl Default for Budget {
    fn default() -> Self {
        Self {
            threads: 1,
            memory_bytes: 256 << 20,
        }
    }
}

impl Budget {
    /// Runs this many jobs at once, at most.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads.max(1);
        self
    }

    /// Keeps the shaders being worked on within this size, as estimated from their sources. One
    /// that is larger alone runs alone.
    pub fn memory_bytes(mut self, bytes: usize) -> Self {
        self.memory_bytes = bytes;
        self
    }
}

/// How far a warm-up has come.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WarmupProgress {
    /// The pipelines in the log that are for this compiler.
    pub total: usize,
    /// Those that the cache had already.
    pub cached: usize,
    /// Those that were compiled.
    pub compiled: usize,
    /// Those that failed.
    pub errors: Vec<Error>,
    /// Those that could not be read, as when the log was overwritten meanwhile.
    pub lost: usize,
    /// Whether it has ended, by coming to the end or by being cancelled.
    pub finished: bool,
}

/// A running warm-up, from [`Runtime::warm`](crate::Runtime::warm). It goes on if this is dropped.
#[derive(Debug)]
pub struct Warmup {
    shared: Arc<Shared>,
    engine: Weak<Engine>,
}

#[derive(Debug, Default)]
struct Shared {
    progress: Mutex<WarmupProgress>,
    /// Of the pipelines that were cached or compiled.
    keys: Mutex<Vec<Key>>,
    finished: Condvar,
    cancelled: AtomicBool,
}

/// Makes the request for one pipeline of a log, from its shaders.
type Submit = dyn Fn(&Arc<Engine>, &Step<'_>, &[Shader]) -> Option<Handle<()>>;

impl Warmup {
    /// `read` runs on the warm-up's thread. Until it has, the log is said to have `total` pipelines.
    pub(crate) fn start(
        engine: &Arc<Engine>,
        read: impl FnOnce(&Engine) -> Log + Send + 'static,
        total: usize,
        wanted: Wanted,
        budget: Budget,
        submit: impl Fn(&Arc<Engine>, &Step<'_>, &[Shader]) -> Option<Handle<()>> + Send + 'static,
    ) -> Self {
        let shared = Arc::new(Shared::default());
        shared.progress.lock().total = total;
        let engine = Arc::downgrade(engine);
        let mut feeder = Feeder {
            shared: shared.clone(),
            engine: engine.clone(),
            budget,
            running: Vec::new(),
            parsed: LruCache::new_unbounded(),
        };
        let builder = thread::Builder::new().name("hotshade-warmup".to_owned());
        let run = move || {
            if let Some(log) = feeder.engine.upgrade().map(|engine| read(&engine)) {
                feeder.run(&log, wanted, &submit);
            }
        };
        if let Err(error) = builder.spawn(run) {
            tracing::warn!(%error, "the warm-up could not start");
        }
        Self { shared, engine }
    }

    /// How far it has come.
    pub fn progress(&self) -> WarmupProgress {
        self.shared.progress.lock().clone()
    }

    /// Waits until it has ended.
    pub fn wait(&self) -> WarmupProgress {
        if let Some(engine) = self.engine.upgrade() {
            let shared = &self.shared;
            engine.help_until(&shared.progress, &shared.finished, |p| p.finished);
        }
        let mut progress = self.shared.progress.lock();
        self.shared
            .finished
            .wait_while(&mut progress, |p| !p.finished);
        progress.clone()
    }

    pub(crate) fn keys(&self) -> Vec<Key> {
        self.shared.keys.lock().clone()
    }

    /// Makes no further requests.
    pub fn cancel(&self) {
        self.shared.cancelled.store(true, Ordering::Relaxed);
    }
}

struct Feeder {
    shared: Arc<Shared>,
    engine: Weak<Engine>,
    budget: Budget,
    /// Each request that is under way, with its shaders' keys and estimated memory.
    running: Vec<(Handle<()>, Vec<Key>, usize)>,
    /// Shaders that a later pipeline needs, kept so that they are parsed once.
    parsed: LruCache<Key, (Shader, usize)>,
}

impl Feeder {
    fn run(&mut self, log: &Log, wanted: Wanted, submit: &Submit) {
        let steps = || log.steps().filter(move |step| step.is(wanted)).enumerate();
        let (mut last_use, mut total) = (HashMap::new(), 0);
        for (index, step) in steps() {
            last_use.extend(step.shaders().map(|(key, _)| (key, index)));
            total += 1;
        }
        self.shared.progress.lock().total = total;
        for (index, step) in steps() {
            let needs = Vec::from_iter(
                step.shaders()
                    .map(|(key, bytes)| (key, bytes * MEMORY_PER_SOURCE_BYTE)),
            );
            let kept = Vec::from_iter(
                needs
                    .iter()
                    .map(|(key, _)| Some(self.parsed.remove(key)?.0)),
            );
            let cost = needs.iter().map(|(_, cost)| cost).sum();
            self.make_room(cost);
            let is_cancelled = self.shared.cancelled.load(Ordering::Relaxed);
            let Some(engine) = self.engine.upgrade().filter(|_| !is_cancelled) else {
                break;
            };
            let load = |(at, kept): (usize, Option<Shader>)| kept.or_else(|| step.load_shader(at));
            let shaders: Option<Vec<_>> = kept.into_iter().enumerate().map(load).collect();
            let Some(shaders) = shaders else {
                self.shared.progress.lock().lost += 1;
                continue;
            };
            let keys = needs.iter().map(|(key, _)| *key).collect();
            match submit(&engine, &step, &shaders) {
                Some(handle) => self.running.push((handle, keys, cost)),
                None => self.shared.progress.lock().lost += 1,
            }
            for ((key, cost), shader) in needs.into_iter().zip(shaders) {
                if last_use[&key] > index {
                    self.parsed.insert(key, (shader, cost));
                }
            }
        }
        while !self.running.is_empty() {
            self.wait_for_one();
        }
    }

    /// Waits, and forgets parsed shaders, until one more job of this cost is within the budget.
    fn make_room(&mut self, cost: usize) {
        loop {
            let is_idle = |key: &Key| {
                self.running
                    .iter()
                    .all(|(_, running, _)| !running.contains(key))
            };
            let idle = || self.parsed.iter().filter(|(key, _)| is_idle(key));
            let running = self.running.iter().map(|(_, _, cost)| cost);
            let used: usize = running.chain(idle().map(|(_, (_, cost))| cost)).sum();
            let fits = used + cost <= self.budget.memory_bytes;
            if !fits && let Some(oldest) = { idle().next().map(|(key, _)| *key) } {
                self.parsed.remove(&oldest);
            } else if self.running.len() >= self.budget.threads
                || !(fits || self.running.is_empty())
            {
                self.wait_for_one();
            } else {
                return;
            }
        }
    }

    fn wait_for_one(&mut self) {
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        let mut context = Context::from_waker(&waker);
        let before = self.running.len();
        loop {
            self.running.retain_mut(|(handle, ..)| {
                let Poll::Ready(result) = Future::poll(Pin::new(&mut *handle), &mut context) else {
                    return true;
                };
                (self.shared.keys.lock()).extend(result.is_ok().then(|| handle.key()));
                self.shared.count(result.map(|()| handle.origin()));
                false
            });
            if self.running.len() < before {
                return;
            }
            thread::park();
        }
    }
}

impl Drop for Feeder {
    fn drop(&mut self) {
        self.shared.progress.lock().finished = true;
        self.shared.finished.notify_all();
    }
}

impl Shared {
    fn count(&self, result: Result<Option<Origin>, Error>) {
        let mut progress = self.progress.lock();
        match result {
            Ok(Some(Origin::Compiled(_))) => progress.compiled += 1,
            Ok(_) => progress.cached += 1,
            Err(error) if error.kind() == ErrorKind::Cancelled => {
                self.cancelled.store(true, Ordering::Relaxed);
            }
            Err(error) => progress.errors.push(error),
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
