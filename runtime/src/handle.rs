//! A request's result, now or later.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, OnceLock, Weak};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::engine::Engine;
use crate::error::Failure;
use crate::{Error, Key, Origin, Pipeline, Priority};

type Outcome = Result<Product, Failure>;

/// What a job makes.
#[derive(Clone)]
pub(crate) enum Product {
    Native(Pipeline),
    /// The pipeline itself is in a slot of its own type.
    Foreign(Origin),
}

impl Product {
    pub fn origin(&self) -> Origin {
        match self {
            Self::Native(pipeline) => pipeline.origin,
            Self::Foreign(origin) => *origin,
        }
    }

    pub fn native(&self) -> Pipeline {
        match self {
            Self::Native(pipeline) => pipeline.clone(),
            Self::Foreign(_) => unreachable!("no native key is that of a slot"),
        }
    }
}

/// What all the requests for one key wait on.
pub(crate) struct Job {
    pub key: Key,
    outcome: OnceLock<Outcome>,
    wakers: Mutex<Vec<Waker>>,
    changed: Condvar,
}

impl Job {
    pub fn new(key: Key) -> Arc<Self> {
        Arc::new(Self {
            key,
            outcome: OnceLock::new(),
            wakers: Mutex::default(),
            changed: Condvar::new(),
        })
    }

    pub fn finished(key: Key, outcome: Outcome) -> Arc<Self> {
        let job = Self::new(key);
        job.outcome.get_or_init(|| outcome);
        job
    }

    pub fn complete(&self, outcome: Outcome) {
        self.outcome.get_or_init(|| outcome);
        self.wake();
    }

    fn wake(&self) {
        let wakers = std::mem::take(&mut *self.wakers.lock());
        self.changed.notify_all();
        wakers.into_iter().for_each(Waker::wake);
    }
}

/// A request that was made: poll it, wait for it, `.await` it or cancel it.
///
/// Dropping it does not cancel the request, whose result still reaches the cache. A thread of the
/// runtime's pool that waits or awaits does the work itself, if nobody has started it.
pub struct Handle<T = Pipeline> {
    engine: Weak<Engine>,
    name: Option<Arc<str>>,
    first: Arc<Job>,
    /// The optimized half of a tiered request.
    better: Option<Arc<Job>>,
    /// What it gave when it was cancelled, and gives from then on.
    frozen: OnceLock<Outcome>,
    extract: Box<dyn Fn(&Product) -> T + Send + Sync>,
}

impl<T> Handle<T> {
    pub(crate) fn new(
        engine: &Arc<Engine>,
        name: Option<Arc<str>>,
        first: Arc<Job>,
        better: Option<Arc<Job>>,
        extract: impl Fn(&Product) -> T + Send + Sync + 'static,
    ) -> Self {
        Self {
            engine: Arc::downgrade(engine),
            name,
            first,
            better,
            frozen: OnceLock::new(),
            extract: Box::new(extract),
        }
    }

    /// The same request, whose pipeline is passed through `convert`.
    pub fn map<U>(self, convert: fn(T) -> U) -> Handle<U>
    where
        T: 'static,
        U: 'static,
    {
        Handle {
            extract: Box::new(move |product| convert((self.extract)(product))),
            engine: self.engine,
            name: self.name,
            first: self.first,
            better: self.better,
            frozen: self.frozen,
        }
    }

    pub(crate) fn key(&self) -> Key {
        self.last().key
    }

    fn last(&self) -> &Arc<Job> {
        self.better.as_ref().unwrap_or(&self.first)
    }

    fn outcome(&self) -> Option<&Outcome> {
        let better = || self.better.as_ref()?.outcome.get().filter(|o| o.is_ok());
        (self.frozen.get().or_else(better)).or_else(|| self.first.outcome.get())
    }

    fn is_past(&self, job: &Job) -> bool {
        self.frozen.get().is_some() || job.outcome.get().is_some()
    }

    /// The result, if there is one yet. For a tiered request, the best so far. Never blocks.
    pub fn poll(&self) -> Option<Result<T, Error>> {
        let result = self.outcome()?.as_ref().map(&self.extract);
        Some(result.map_err(|failure| failure.clone().named(&self.name)))
    }

    /// Where the pipeline that [`Self::poll`] gives came from, if it gives one.
    pub fn origin(&self) -> Option<Origin> {
        self.outcome()?.as_ref().ok().map(Product::origin)
    }

    /// Whether [`Self::poll`] has a result that will not be replaced by a better one.
    pub fn is_final(&self) -> bool {
        self.is_past(self.last()) && self.outcome().is_some()
    }

    /// Waits for the first result.
    pub fn wait(&self) -> Result<T, Error> {
        let result = self.wait_until(None);
        result.expect("a wait without a deadline ends with a result")
    }

    /// Waits for the first result, for `timeout` at most. A pool thread that does the work itself
    /// takes as long as that takes.
    pub fn wait_timeout(&self, timeout: Duration) -> Option<Result<T, Error>> {
        self.wait_until(Instant::now().checked_add(timeout))
    }

    /// Waits for the result that will not be replaced.
    pub fn wait_final(&self) -> Result<T, Error> {
        self.block_on(self.last(), None);
        self.wait()
    }

    fn wait_until(&self, deadline: Option<Instant>) -> Option<Result<T, Error>> {
        if self.outcome().is_none() {
            self.block_on(&self.first, deadline);
        }
        self.poll()
    }

    fn block_on(&self, job: &Job, deadline: Option<Instant>) {
        self.help_with(job);
        let mut guard = job.wakers.lock();
        let pending = |_: &mut _| !self.is_past(job);
        match deadline {
            Some(deadline) => _ = job.changed.wait_while_until(&mut guard, pending, deadline),
            None => job.changed.wait_while(&mut guard, pending),
        }
    }

    fn help_with(&self, job: &Job) {
        if let Some(engine) = self.engine.upgrade().filter(|_| !self.is_past(job)) {
            engine.help_with(job);
        }
    }

    /// Moves what it is waiting for ahead of all the jobs of lower priority. It never lowers.
    pub fn raise(&self, priority: Priority) {
        let mut jobs = [&self.first, self.last()].into_iter();
        if let Some(job) = jobs.find(|job| !self.is_past(job))
            && let Some(engine) = self.engine.upgrade()
        {
            engine.raise(job, priority);
        }
    }

    /// Gives up on what has not arrived. The handle keeps the result that it has, or else gives
    /// [`ErrorKind::Cancelled`](crate::ErrorKind). A job that has started, or that another request
    /// wants, still runs.
    pub fn cancel(&self) {
        let last = self.outcome().cloned();
        let last = last.unwrap_or_else(|| Err(Failure::cancelled()));
        if self.frozen.set(last).is_err() {
            return;
        }
        for job in std::iter::once(&self.first).chain(&self.better) {
            if let Some(engine) = self.engine.upgrade() {
                engine.withdraw(job);
            }
            job.wake();
        }
    }
}

/// Completes with the first result. Await `&handle` to keep the handle.
impl<T> Future for &Handle<T> {
    type Output = Result<T, Error>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.help_with(&self.first);
        let mut wakers = self.first.wakers.lock();
        if let Some(result) = Handle::poll(&self) {
            return Poll::Ready(result);
        }
        if !wakers.iter().any(|known| known.will_wake(context.waker())) {
            wakers.push(context.waker().clone());
        }
        Poll::Pending
    }
}

impl<T> Future for Handle<T> {
    type Output = Result<T, Error>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        Future::poll(Pin::new(&mut &*self), context)
    }
}

impl<T: fmt::Debug> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Handle").field(&self.poll()).finish()
    }
}
