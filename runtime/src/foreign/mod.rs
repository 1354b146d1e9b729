//! Pipelines that another compiler makes, such as a GPU's driver, through a [`Runtime`].
//!
//! They share its threads, queue, statistics, log and cache. `hotshade-wgpu` builds its `Driver` on
//! this, and an engine with a graphics layer of its own can do the same.

mod blob;
mod modules;

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::{Mutex, RwLock};
use tracing::info_span;

use self::blob::Blob;
use crate::engine::{Engine, Work};
use crate::error::Failure;
use crate::handle::{Job, Product};
use crate::log::{Step, Wanted};
use crate::resolve::Resolver;
use crate::{Budget, ErrorKind, Handle, Key, Log, Origin, Priority, Runtime, Shader, Warmup, keys};

/// What a [`Foreign`] needs of the other compiler. It is called on the runtime's threads.
pub trait Compiler: Send + Sync + 'static {
    /// All that decides a pipeline besides its shaders.
    type State: Send + 'static;
    /// What it makes. Equal orders get clones of one.
    type Pipeline: Clone + Send + Sync + 'static;

    /// Names what [`Self::encode`] writes. A warm-up replays only the orders of its own format.
    const FORMAT: &'static str;

    /// The state as bytes, for its key and for the log. Equal bytes must mean equal pipelines.
    fn encode(state: &Self::State) -> Vec<u8>;

    /// Reads back the state of a logged pipeline, or says why it cannot.
    fn decode(bytes: &[u8]) -> Result<Self::State, String>;

    /// The values that `state` gives to the overrides of the shader with this index. GLSL's
    /// specialization constants get theirs before the module is made. Without an answer they keep
    /// their defaults, and the module declares none of them.
    fn overrides(_state: &Self::State, _shader: usize) -> Option<&BTreeMap<String, f64>> {
        None
    }

    /// The device and the version of its driver, if the compiler has a cache that can be kept. A
    /// cache is given back only to a compiler for which both are the same.
    fn cache_owner(&self) -> Option<[String; 2]> {
        None
    }

    /// Called once before any pipeline is made, if there is a [`Self::cache_owner`]. It is given what
    /// [`Self::export_cache`] once returned, which has passed its checksum.
    fn open_cache(&self, _kept: Option<&[u8]>) {}

    /// The cache's bytes, unless it holds nothing.
    fn export_cache(&self) -> Option<Vec<u8>> {
        None
    }

    /// Makes the pipeline of an order, from a valid module for each of its shaders.
    fn create(
        &self,
        order: &Order<Self::State>,
        modules: &[&naga::Module],
    ) -> Result<Self::Pipeline, String>;
}

/// A request to a [`Foreign`]. Those with equal shaders and state are one pipeline.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Order<State> {
    /// Shown in errors.
    pub name: Option<String>,
    /// The shaders of its stages.
    pub shaders: Vec<Shader>,
    /// All else that decides the pipeline.
    pub state: State,
    /// How soon it should run.
    pub priority: Priority,
    pub(crate) is_stale: bool,
}

impl<State> Order<State> {
    /// An order without a name, at normal priority.
    pub fn new(shaders: Vec<Shader>, state: State) -> Self {
        Self {
            name: None,
            shaders,
            state,
            priority: Priority::default(),
            is_stale: false,
        }
    }

    /// The same order with its state in another form.
    pub fn map<Other>(self, convert: impl FnOnce(State) -> Other) -> Order<Other> {
        Order {
            name: self.name,
            shaders: self.shaders,
            state: convert(self.state),
            priority: self.priority,
            is_stale: self.is_stale,
        }
    }
}

/// Another compiler behind a runtime's queue.
///
/// It keeps each pipeline that it has made. Dropping it cancels the orders that have not started,
/// waits for the others, and saves the compiler's cache.
pub struct Foreign<C: Compiler> {
    runtime: Arc<Runtime>,
    shared: Arc<Shared<C>>,
}

struct Shared<C: Compiler> {
    compiler: C,
    slots: Mutex<HashMap<Key, Arc<Slot<C::Pipeline>>>>,
    /// Opened by the first job, so that no caller waits for the disk.
    blob: OnceLock<Option<Blob>>,
    /// Each running job holds it for reading.
    is_open: RwLock<bool>,
}

/// Where a job puts its pipeline, and where all that wait for the job find it.
struct Slot<Pipeline> {
    /// No other slot has it, so the jobs of two devices stay apart.
    job: Key,
    pipeline: OnceLock<Pipeline>,
}

impl<Pipeline> Default for Slot<Pipeline> {
    fn default() -> Self {
        static SLOTS: AtomicU64 = AtomicU64::new(0);
        Self {
            job: keys::hash("slot", &SLOTS.fetch_add(1, Ordering::Relaxed)),
            pipeline: OnceLock::new(),
        }
    }
}

impl<C: Compiler> Foreign<C> {
    /// Returns without touching the disk.
    pub fn new(runtime: Arc<Runtime>, compiler: C) -> Self {
        let shared = Arc::new(Shared {
            compiler,
            slots: Mutex::default(),
            blob: OnceLock::new(),
            is_open: RwLock::new(true),
        });
        Self { runtime, shared }
    }

    /// Returns at once.
    pub fn request(&self, order: Order<C::State>) -> Handle<C::Pipeline> {
        self.shared.request(&self.runtime.engine, order)
    }

    /// Starts to make the pipelines that `log` has in this compiler's format, as
    /// [`Runtime::warm`] does for Hotshade's own.
    pub fn warm(&self, log: Log, budget: Budget) -> Warmup {
        let (shared, wanted) = (Arc::downgrade(&self.shared), Wanted::Foreign(C::FORMAT));
        let submit = move |engine: &Arc<Engine>, step: &Step<'_>, shaders: &[Shader]| {
            let order = step.order(shaders)?;
            let state = C::decode(order.state).ok()?;
            let handle = shared.upgrade()?.request(engine, order.map(|_| state));
            Some(handle.map(drop))
        };
        Warmup::start(&self.runtime.engine, log, wanted, budget, submit)
    }

    /// Writes the compiler's cache now, if it has gained a pipeline. That also happens on drop, and
    /// now and then while pipelines are being made.
    pub fn save(&self) {
        if let Some(Some(blob)) = self.shared.blob.get() {
            let disk = &self.runtime.engine.resolver.levels.disk;
            blob.save(&self.shared.compiler, disk);
        }
    }

    /// Lets go of the pipelines made so far. Handles keep theirs.
    pub fn clear(&self) {
        let slots = std::mem::take(&mut *self.shared.slots.lock());
        drop(slots);
    }

    /// The runtime that it shares.
    pub fn runtime(&self) -> &Arc<Runtime> {
        &self.runtime
    }
}

impl<C: Compiler> Drop for Foreign<C> {
    fn drop(&mut self) {
        *self.shared.is_open.write() = false;
        self.save();
    }
}

impl<C: Compiler> fmt::Debug for Foreign<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Foreign").field(&C::FORMAT).finish()
    }
}

impl<C: Compiler> Shared<C> {
    fn request(
        self: &Arc<Self>,
        engine: &Arc<Engine>,
        mut order: Order<C::State>,
    ) -> Handle<C::Pipeline> {
        let digests = Vec::from_iter(order.shaders.iter().map(|shader| shader.content.digest));
        let key = keys::hash("order", &(C::FORMAT, digests, C::encode(&order.state)));
        let name = (order.name.as_deref()).or_else(|| order.shaders.first()?.name());
        let name = name.map(Arc::from);
        let slot = self.slots.lock().entry(key).or_default().clone();
        let job = if slot.pipeline.get().is_some() {
            engine.resolver.count_memory_hit();
            Job::finished(key, Ok(Product::Foreign(Origin::Memory)))
        } else {
            for shader in &mut order.shaders {
                shader.content = engine.resolver.share(&shader.content);
            }
            let priority = order.priority;
            let task = Task {
                shared: self.clone(),
                slot: slot.clone(),
                order,
                key,
                requested: Instant::now(),
            };
            engine.submit(slot.job, priority, task)
        };
        let extract = move |_: &Product| slot.pipeline.wait().clone();
        Handle::new(engine, name, job, None, extract)
    }
}

struct Task<C: Compiler> {
    shared: Arc<Shared<C>>,
    slot: Arc<Slot<C::Pipeline>>,
    order: Order<C::State>,
    key: Key,
    requested: Instant,
}

impl<C: Compiler> Work for Task<C> {
    fn requested(&self) -> Instant {
        self.requested
    }

    fn run(&self, resolver: &Resolver) -> Result<Product, Failure> {
        let (shared, order) = (&*self.shared, &self.order);
        let name = order.name.as_deref();
        let _span = info_span!("foreign_job", name).entered();
        let is_open = shared.is_open.read();
        if !*is_open {
            return Err(Failure::cancelled());
        }
        // An equal job may have ended between the request's look and its joining the queue.
        if self.slot.pipeline.get().is_some() {
            return Ok(Product::Foreign(Origin::Memory));
        }
        let modules = modules::prepare(resolver, &order.shaders, |index| {
            C::overrides(&order.state, index)
        })?;
        let modules = Vec::from_iter(modules.iter().map(modules::Prepared::module));
        let disk = &resolver.levels.disk;
        let blob = shared
            .blob
            .get_or_init(|| Blob::open(&shared.compiler, disk));
        let pipeline = shared.compiler.create(order, &modules);
        let pipeline = pipeline.map_err(|message| Failure::new(ErrorKind::Refused, message))?;
        self.slot.pipeline.get_or_init(|| pipeline);
        let origin = blob.as_ref().map(|blob| blob.add(self.key, disk));
        let new = Origin::Compiled(crate::MissReason::New);
        Ok(Product::Foreign(origin.unwrap_or(new)))
    }

    fn follow_up(&self, resolver: &Resolver, _: &Product) {
        let (shared, order) = (&*self.shared, &self.order);
        if !order.is_stale {
            resolver.record(self.requested, |recorder, first_use| {
                recorder.record_order::<C>(order, first_use)
            });
        }
        // A game may never drop anything, and a frame may be waiting for the next job.
        let is_open = shared.is_open.read();
        if let Some(Some(blob)) = shared.blob.get()
            && *is_open
            && resolver.counters.lock().totals.pending == 0
            && blob.is_due()
        {
            blob.save(&shared.compiler, &resolver.levels.disk);
        }
    }
}
