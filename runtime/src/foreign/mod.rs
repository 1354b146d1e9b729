//! Pipelines that another compiler makes, such as a GPU's driver, through a [`Runtime`].
//!
//! They share its threads, queue, statistics, log and cache. `hotshade-wgpu` builds its `Driver` on
//! this, and an engine with a graphics layer of its own can do the same.

mod blob;

use std::any::Any;
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::{Mutex, RwLock};
use tracing::info_span;

use self::blob::Blob;
use crate::engine::{Engine, Work};
use crate::error::Failure;
use crate::handle::{Job, Product};
use crate::log::Wanted;
use crate::resolve::Resolver;
use crate::{Budget, ErrorKind, Handle, Key, Log, Origin, Priority, Runtime, Shader, Warmup, keys};

/// A pipeline of whatever type its compiler makes.
pub type AnyPipeline = Arc<dyn Any + Send + Sync>;

/// What a [`Foreign`] needs of the other compiler. It is called on the runtime's threads.
pub trait Compiler: Send + Sync + 'static {
    /// Names the format of [`Order::state`]. A warm-up replays only the orders of its own format.
    fn format(&self) -> &'static str;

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
        name: Option<&str>,
        state: &[u8],
        modules: &[&naga::Module],
    ) -> Result<AnyPipeline, String>;
}

/// A request to a [`Foreign`]. Those with equal shaders and state are one pipeline.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Order {
    /// Shown in errors.
    pub name: Option<String>,
    /// The shaders of its stages.
    pub shaders: Vec<Shader>,
    /// All else that decides the pipeline, in the compiler's [format](Compiler::format).
    pub state: Vec<u8>,
    /// How soon it should run.
    pub priority: Priority,
    pub(crate) is_stale: bool,
}

impl Order {
    /// An order without a name, at normal priority.
    pub fn new(shaders: Vec<Shader>, state: Vec<u8>) -> Self {
        Self {
            shaders,
            state,
            ..Self::default()
        }
    }
}

/// Another compiler behind a runtime's queue.
///
/// It keeps each pipeline that it has made. Dropping it cancels the orders that have not started,
/// waits for the others, and saves the compiler's cache.
pub struct Foreign {
    runtime: Arc<Runtime>,
    shared: Arc<Shared>,
}

struct Shared {
    compiler: Box<dyn Compiler>,
    /// Keeps the jobs of two devices apart.
    id: u64,
    made: Mutex<HashMap<Key, AnyPipeline>>,
    /// Opened by the first job, so that no caller waits for the disk.
    blob: OnceLock<Option<Blob>>,
    /// Each running job holds it for reading.
    is_open: RwLock<bool>,
}

impl Foreign {
    /// Returns without touching the disk.
    pub fn new(runtime: Arc<Runtime>, compiler: impl Compiler) -> Self {
        let shared = Arc::new(Shared {
            compiler: Box::new(compiler),
            id: runtime.engine.new_client(),
            made: Mutex::default(),
            blob: OnceLock::new(),
            is_open: RwLock::new(true),
        });
        Self { runtime, shared }
    }

    /// Returns at once. `T` is the type that the compiler makes for this order.
    pub fn request<T: Any + Clone>(&self, order: Order) -> Handle<T> {
        let extract = |product: &Product| match product {
            Product::Foreign(pipeline, _) => pipeline.downcast_ref().cloned(),
            Product::Native(_) => None,
        };
        self.shared.request(&self.runtime.engine, order, extract)
    }

    /// Starts to make the pipelines that `log` has in this compiler's format, as
    /// [`Runtime::warm`] does for Hotshade's own.
    pub fn warm(&self, log: Log, budget: Budget) -> Warmup {
        let (shared, format) = (Arc::downgrade(&self.shared), self.shared.compiler.format());
        let wanted = Wanted::Foreign(format);
        Warmup::start(
            &self.runtime.engine,
            log,
            wanted,
            budget,
            move |engine, step, shaders| {
                let order = Order {
                    priority: Priority::Background,
                    ..step.order(shaders)?
                };
                Some(
                    shared
                        .upgrade()?
                        .request(engine, order, Product::only_origin),
                )
            },
        )
    }

    /// Writes the compiler's cache now, if it has gained a pipeline. That also happens on drop, and
    /// now and then while pipelines are being made.
    pub fn save(&self) {
        if let Some(Some(blob)) = self.shared.blob.get() {
            blob.save(
                &*self.shared.compiler,
                &self.runtime.engine.resolver.levels.disk,
            );
        }
    }

    /// Lets go of the pipelines made so far. Handles keep theirs.
    pub fn clear(&self) {
        let made = std::mem::take(&mut *self.shared.made.lock());
        drop(made);
    }

    /// The runtime that it shares.
    pub fn runtime(&self) -> &Arc<Runtime> {
        &self.runtime
    }
}

impl Drop for Foreign {
    fn drop(&mut self) {
        *self.shared.is_open.write() = false;
        self.save();
    }
}

impl fmt::Debug for Foreign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Foreign")
            .field(&self.shared.compiler.format())
            .finish()
    }
}

impl Shared {
    fn request<T>(
        self: &Arc<Self>,
        engine: &Arc<Engine>,
        mut order: Order,
        extract: fn(&Product) -> Option<T>,
    ) -> Handle<T> {
        let digests = Vec::from_iter(order.shaders.iter().map(|shader| shader.content.digest));
        let key = keys::hash("order", &(self.compiler.format(), digests, &order.state));
        let name = order
            .name
            .as_deref()
            .or_else(|| order.shaders.first()?.name());
        let name = name.map(Arc::from);
        let job = if let Some(product) = self.get(&key) {
            engine.resolver.count_memory_hit();
            Job::finished(key, Ok(product))
        } else {
            for shader in &mut order.shaders {
                shader.content = engine.resolver.share(&shader.content);
            }
            let (shared, priority, requested) = (self.clone(), order.priority, Instant::now());
            let task = Task {
                shared,
                order,
                key,
                requested,
            };
            engine.submit(keys::hash("client", &(self.id, key)), priority, task)
        };
        Handle::new(engine, name, job, None, extract)
    }

    fn get(&self, key: &Key) -> Option<Product> {
        let pipeline = self.made.lock().get(key)?.clone();
        Some(Product::Foreign(pipeline, Origin::Memory))
    }
}

struct Task {
    shared: Arc<Shared>,
    order: Order,
    key: Key,
    requested: Instant,
}

impl Work for Task {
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
        if let Some(product) = shared.get(&self.key) {
            return Ok(product);
        }
        let modules = order.shaders.iter().map(|shader| {
            let validated = resolver.validated(&shader.content);
            validated
                .map(|validated| validated.module())
                .map_err(|failure| failure.in_shader(shader))
        });
        let modules = modules.collect::<Result<Vec<_>, _>>()?;
        let disk = &resolver.levels.disk;
        let blob = shared
            .blob
            .get_or_init(|| Blob::open(&*shared.compiler, disk));
        let pipeline = shared.compiler.create(name, &order.state, &modules);
        let pipeline = pipeline.map_err(|message| Failure::new(ErrorKind::Refused, message))?;
        shared.made.lock().insert(self.key, pipeline.clone());
        let origin = blob.as_ref().map(|blob| blob.add(self.key, disk));
        Ok(Product::Foreign(
            pipeline,
            origin.unwrap_or(Origin::Compiled(crate::MissReason::New)),
        ))
    }

    fn follow_up(&self, resolver: &Resolver, _: &Product) {
        let (shared, order) = (&*self.shared, &self.order);
        if !order.is_stale {
            resolver.record(self.requested, |recorder, first_use| {
                recorder.record_order(shared.compiler.format(), order, first_use)
            });
        }
        // A game may never drop anything, and a frame may be waiting for the next job.
        let is_open = shared.is_open.read();
        if let Some(Some(blob)) = shared.blob.get()
            && *is_open
            && resolver.counters.lock().totals.pending == 0
            && blob.is_due()
        {
            blob.save(&*shared.compiler, &resolver.levels.disk);
        }
    }
}
