//! Runs queued jobs on a rayon pool.
//!
//! rayon has no priorities, so it is given *runners* rather than jobs. A runner takes whichever job
//! is first in the queue at the moment it starts. A job never waits for one that has not started,
//! and a pool thread that waits for a job runs it itself, so waiting cannot deadlock.
//!
//! Lock order: `state`, then the resolver's `counters`.

use std::cell::Cell;
use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rayon::ThreadPool;

use crate::error::Failure;
use crate::handle::{Job, Product};
use crate::queue::Queue;
use crate::resolve::Resolver;
use crate::{ErrorKind, Handle, Key, Priority, Request, Tier, keys};

/// How long a pool thread that waits for many jobs sleeps when none is left for it to run.
const HELPER_PAUSE: Duration = Duration::from_millis(1);

/// A runner that yields may be handed another runner, which runs on top of it and yields in turn.
const MAX_NESTED_YIELDS: u32 = 8;

/// Lets one piece of the pool's other work run. A thread prefers what it spawned itself, so a chain
/// of runners would otherwise starve the pool's other users.
fn yield_to_pool() {
    thread_local!(static DEPTH: Cell<u32> = const { Cell::new(0) });
    let depth = DEPTH.get();
    if depth < MAX_NESTED_YIELDS {
        DEPTH.set(depth + 1);
        rayon::yield_now();
        DEPTH.set(depth);
    }
}

/// What a runner does for a job.
pub(crate) trait Work: Send + 'static {
    fn requested(&self) -> Instant;

    fn run(&self, resolver: &Resolver) -> Result<Product, Failure>;

    /// What nobody should have to wait for after a success, such as writing the log.
    fn follow_up(&self, resolver: &Resolver);
}

pub(crate) struct Engine {
    pub resolver: Resolver,
    pool: Arc<ThreadPool>,
    max_runners: usize,
    max_waiting: usize,
    state: Mutex<State>,
    job_ended: Condvar,
}

#[derive(Default)]
struct State {
    queue: Queue<Arc<Job>, Box<dyn Work>>,
    /// Runners that have been spawned and have not ended.
    runners: usize,
    /// The threads that are in a job.
    busy: Vec<ThreadId>,
    closed: bool,
}

impl Engine {
    pub fn new(
        resolver: Resolver,
        pool: Arc<ThreadPool>,
        max_runners: usize,
        max_waiting: usize,
    ) -> Arc<Self> {
        Arc::new(Self {
            resolver,
            pool,
            max_runners,
            max_waiting,
            state: Mutex::default(),
            job_ended: Condvar::new(),
        })
    }

    pub fn request(self: &Arc<Self>, request: &Request) -> Handle {
        let (key, name) = (request.key(), request.shader.name.clone());
        let handle = |first, better| Handle::new(self, name, first, better, Product::native);
        if let Some(pipeline) = self.resolver.levels.get_from_memory(&key) {
            self.resolver.count_memory_hit();
            if let Some(recorder) = &self.resolver.recorder {
                recorder.note_hit(request);
            }
            return handle(Job::finished(key, Ok(Product::Native(pipeline))), None);
        }
        let task = self.resolver.task(request.clone(), key, None);
        if !request.tiered {
            return handle(self.submit(key, request.priority, task), None);
        }
        let fast = request.clone().tier(Tier::Fast);
        let fast_key = fast.key();
        let stand_in = self.resolver.task(fast, fast_key, Some(key));
        // It may answer with optimized code, so a plain request for the fast tier must not join it.
        let first = self.submit(keys::hash("stand-in", &key), request.priority, stand_in);
        handle(first, Some(self.submit(key, Priority::Background, task)))
    }

    pub fn submit(self: &Arc<Self>, key: Key, priority: Priority, task: impl Work) -> Arc<Job> {
        let task = Box::new(task);
        let mut state = self.state.lock();
        if state.closed {
            return Job::finished(key, Err(Failure::cancelled()));
        }
        let mut counters = self.resolver.counters.lock();
        counters.totals.jobs += 1;
        if let Some(job) = state.queue.join(key, priority) {
            counters.totals.joined += 1;
            return job;
        }
        if state.queue.waiting() >= self.max_waiting {
            counters.totals.failed += 1;
            let message = format!("the queue is at its limit of {} jobs", self.max_waiting);
            return Job::finished(key, Err(Failure::new(ErrorKind::Limit, message)));
        }
        counters.totals.pending += 1;
        drop(counters);
        let job = Job::new(key);
        state.queue.push(key, priority, job.clone(), task);
        drop(state);
        self.spawn_runner();
        job
    }

    /// Spawns a runner, if there is a job for it and room.
    fn spawn_runner(self: &Arc<Self>) {
        let mut state = self.state.lock();
        if state.queue.waiting() == 0 || state.runners >= self.max_runners {
            return;
        }
        state.runners += 1;
        drop(state);
        let engine = Arc::downgrade(self);
        self.pool.spawn(move || {
            let Some(engine) = engine.upgrade() else {
                return;
            };
            engine.run(None);
            engine.state.lock().runners -= 1;
            yield_to_pool();
            engine.spawn_runner();
        });
    }

    /// Runs the job for `key` if it is waiting, or without a key, the first that is.
    fn run(&self, key: Option<Key>) -> bool {
        let this_thread = thread::current().id();
        let mut state = self.state.lock();
        let Some((job, task)) = state.queue.start(key) else {
            return false;
        };
        state.busy.push(this_thread);
        drop(state);

        let result = Failure::catch_panic(|| task.run(&self.resolver));
        let latency = task.requested().elapsed();
        self.resolver.counters.lock().finished(&result, latency);
        self.state.lock().queue.finish(job.key);
        // The engine's wakers run here, and may panic too.
        let _ = Failure::catch_panic(|| {
            job.complete(result.clone());
            result.map(|_| task.follow_up(&self.resolver))
        });
        drop(task);

        let mut state = self.state.lock();
        if let Some(at) = state.busy.iter().position(|id| *id == this_thread) {
            state.busy.swap_remove(at);
        }
        self.job_ended.notify_all();
        true
    }

    fn is_in_pool(&self) -> bool {
        self.pool.current_thread_index().is_some()
    }

    /// To be called before waiting for `job`: the waiter may be the only thread that could run it.
    pub fn help_with(&self, job: &Job) {
        if self.is_in_pool() {
            self.run(Some(job.key));
        }
    }

    /// Waits until `done` holds, which is looked at again whenever `changed` is notified. A pool
    /// thread runs jobs meanwhile.
    pub fn help_until<T>(&self, mutex: &Mutex<T>, changed: &Condvar, done: impl Fn(&T) -> bool) {
        loop {
            let in_pool = self.is_in_pool();
            let ran = in_pool && self.run(None);
            let mut guard = mutex.lock();
            match done(&guard) {
                true => return,
                false if ran => {}
                false if in_pool => {
                    _ = changed.wait_until(&mut guard, Instant::now() + HELPER_PAUSE)
                }
                false => changed.wait(&mut guard),
            }
        }
    }

    pub fn wait_until_idle(&self) {
        // A waker that waits is itself inside a job.
        let this_thread = thread::current().id();
        self.help_until(&self.state, &self.job_ended, |state| {
            state.queue.waiting() == 0 && state.busy.iter().all(|id| *id == this_thread)
        });
    }

    pub fn raise(&self, job: &Job, priority: Priority) {
        self.state.lock().queue.raise(job.key, priority);
    }

    /// One request no longer wants `job`.
    pub fn withdraw(&self, job: &Arc<Job>) {
        let mut state = self.state.lock();
        // The job may have ended, and another have been queued for its key.
        let is_current = state
            .queue
            .get(job.key)
            .is_some_and(|j| Arc::ptr_eq(j, job));
        let task = is_current.then(|| state.queue.withdraw(job.key)).flatten();
        drop(state);
        if task.is_some() {
            self.abandon(job);
        }
    }

    fn abandon(&self, job: &Job) {
        let mut counters = self.resolver.counters.lock();
        counters.totals.pending -= 1;
        counters.totals.cancelled += 1;
        drop(counters);
        job.complete(Err(Failure::cancelled()));
        self.job_ended.notify_all();
    }

    /// Cancels what is queued, waits for what is running, and closes the cache.
    pub fn close(&self) {
        let mut state = self.state.lock();
        state.closed = true;
        let queued = Vec::from_iter(std::iter::from_fn(|| state.queue.start(None)));
        drop(state);
        for (job, _) in queued {
            self.abandon(&job);
        }
        self.wait_until_idle();
        self.resolver.flush();
        self.resolver.levels.disk.close();
    }
}
