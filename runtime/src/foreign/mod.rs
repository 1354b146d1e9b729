//! Pipelines that another compiler makes, such as a GPU's driver, through a [`Runtime`].
//!
//! They share its threads, queue, statistics, log and cache. `hotshade-wgpu` builds on this, and an
//! engine with a graphics layer of its own can do the same.

mod blob;
mod job;
mod keeper;
mod modules;
mod store;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use parking_lot::{Mutex, RwLock};

use self::job::Shared;
use self::keeper::{Keeper, Message};
use crate::engine::Engine;
pub use crate::frontend::canonical;
use crate::log::{Step, Wanted};
use crate::{
    Budget, Error, FileError, Handle, Log, Origin, Priority, Request, Runtime, Shader, Warmup,
};

/// What a [`Foreign`] needs of the other compiler. It is called on the runtime's threads.
pub trait Compiler: Send + Sync + 'static {
    /// All that decides a pipeline besides its shaders.
    type State: Send + 'static;
    /// What it makes. Equal orders get clones of one.
    type Pipeline: Clone + Send + Sync + 'static;

    /// Names what [`Self::encode`] writes. A warm-up replays only the orders of its own formats.
    const FORMAT: &'static str;
    /// What earlier versions wrote, and [`Self::decode`] still reads.
    const OLDER_FORMATS: &'static [&'static str] = &[];

    /// The state as bytes, for its key and for the log. Equal bytes must mean equal pipelines.
    fn encode(state: &Self::State) -> Vec<u8>;

    /// Reads back the state of a logged pipeline, or says why it cannot.
    fn decode(format: &str, bytes: &[u8]) -> Result<Self::State, String>;

    /// What Hotshade's own compiler would be asked for each of the order's shaders, for any target.
    /// The log keeps these for [`Log::requests`], so that `hotshade bench` can measure them.
    fn requests(_order: &Order<Self::State>) -> Vec<Request> {
        Vec::new()
    }

    /// Whether the program still holds the pipeline. Of the others, only some two thousand are kept.
    fn is_in_use(_pipeline: &Self::Pipeline) -> bool {
        true
    }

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

    /// Makes the pipeline of an order, from a valid module for each of its shaders. A compiler
    /// whose own cache goes by the order of declarations should be given their [`canonical`] copies.
    fn create(
        &self,
        order: &Order<Self::State>,
        modules: &[&naga::Module],
    ) -> Result<Self::Pipeline, String>;
}

/// A request to a [`Foreign`]. Those with equal state, and shaders that mean the same, are one
/// pipeline. The order of declarations does not count, nor do names that no pipeline refers to.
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
    /// It comes from a warm-up, so it is no sign that the program needs it.
    pub(crate) is_replay: bool,
}

impl<State> Order<State> {
    /// An order without a name, at normal priority.
    pub fn new(shaders: Vec<Shader>, state: State) -> Self {
        Self {
            name: None,
            shaders,
            state,
            priority: Priority::default(),
            is_replay: false,
        }
    }

    /// The same order with its state in another form.
    pub fn map<Other>(self, convert: impl FnOnce(State) -> Other) -> Order<Other> {
        Order {
            name: self.name,
            shaders: self.shaders,
            state: convert(self.state),
            priority: self.priority,
            is_replay: self.is_replay,
        }
    }
}

/// Another compiler behind a runtime's queue.
///
/// It keeps the pipelines that it has made. Dropping it cancels the orders that have not started,
/// waits for the others, and saves the compiler's cache.
pub struct Foreign<C: Compiler> {
    runtime: Arc<Runtime>,
    shared: Arc<Shared<C>>,
    keeper: Mutex<Option<JoinHandle<()>>>,
}

impl<C: Compiler> Foreign<C> {
    /// Returns without touching the disk.
    pub fn new(runtime: Arc<Runtime>, compiler: C) -> Self {
        let (sender, messages) = mpsc::channel();
        let shared = Arc::new(Shared {
            compiler,
            store: Mutex::default(),
            blob: OnceLock::new(),
            is_open: RwLock::new(true),
            keeper: sender,
            max_log_bytes: OnceLock::new(),
        });
        let keeper = Keeper {
            shared: shared.clone(),
            engine: runtime.engine.clone(),
            used: Vec::new(),
        };
        let builder = thread::Builder::new().name("hotshade-keeper".to_owned());
        let keeper = builder.spawn(move || keeper.run(&messages));
        let keeper = keeper.inspect_err(|error| tracing::warn!(%error, "nothing will be saved"));
        Self {
            runtime,
            shared,
            keeper: Mutex::new(keeper.ok()),
        }
    }

    /// Returns at once.
    pub fn request(&self, order: Order<C::State>) -> Handle<C::Pipeline> {
        self.shared.request(&self.runtime.engine, order)
    }

    /// Gives the order's pipeline on this thread, for a caller who would wait anyway. If an equal
    /// one is neither there nor being made, `create` is called in place of [`Compiler::create`].
    pub fn make<E>(
        &self,
        order: Order<C::State>,
        create: impl FnOnce(&Order<C::State>) -> Result<C::Pipeline, E>,
        bad_shader: impl FnOnce(Error) -> E,
    ) -> Result<(C::Pipeline, Origin), E> {
        let (resolver, requested) = (&self.runtime.engine.resolver, Instant::now());
        let modules = modules::prepare::<C>(resolver, &order);
        let modules = modules
            .map_err(|failure| bad_shader(failure.named(&order.name.as_deref().map(Arc::from))));
        let found = modules.and_then(|modules| {
            (self.shared).find_or_make(resolver, &order.state, &modules, |_| create(&order))
        });
        let origin = found.as_ref().ok().map(|&(_, origin)| origin);
        (resolver.counters.lock()).unqueued(origin, requested.elapsed());
        let (made, origin) = found?;
        self.shared.note_use(&made, order, requested);
        Ok((made.pipeline.wait().clone(), origin))
    }

    /// Starts to make the pipelines that `log` has in this compiler's formats, as
    /// [`Runtime::warm`] does for Hotshade's own. They are recorded only if the program asks for them.
    pub fn warm(&self, log: Log, budget: Budget) -> Warmup {
        let total = log.count(Self::WANTED);
        self.start_warmup(move |_| log, total, budget)
    }

    /// Takes up where the program's earlier runs left off, without waiting for the disk.
    ///
    /// It warms up from those of `logs` that exist, and starts with what the last run used. From now
    /// on, the log that the runtime records is kept within `max_log_bytes`, by dropping the pipelines
    /// that have gone unused for the most runs.
    pub fn resume(&self, logs: Vec<PathBuf>, max_log_bytes: u64, budget: Budget) -> Warmup {
        self.shared.max_log_bytes.get_or_init(|| max_log_bytes);
        let read = move |engine: &Engine| {
            let mut all = Log::default();
            for path in logs {
                match Log::read(path) {
                    Ok(log) => all.merge(log),
                    Err(FileError::Io { cause, .. })
                        if cause.kind() == std::io::ErrorKind::NotFound => {}
                    Err(error) => tracing::warn!("pipeline log: {error}"),
                }
            }
            all.put_first(&keeper::last_uses::<C>(&engine.resolver.levels.disk));
            all
        };
        self.start_warmup(read, 0, budget)
    }

    const WANTED: Wanted = Wanted::Foreign(C::FORMAT, C::OLDER_FORMATS);

    fn start_warmup(
        &self,
        read: impl FnOnce(&Engine) -> Log + Send + 'static,
        total: usize,
        budget: Budget,
    ) -> Warmup {
        let shared = Arc::downgrade(&self.shared);
        let submit = move |engine: &Arc<Engine>, step: &Step<'_>, shaders: &[Shader]| {
            let order = step.order(shaders)?;
            let (format, bytes) = order.state;
            let state = C::decode(format, bytes).ok()?;
            let handle = shared.upgrade()?.request(engine, order.map(|_| state));
            Some(handle.map(drop))
        };
        Warmup::start(
            &self.runtime.engine,
            read,
            total,
            Self::WANTED,
            budget,
            submit,
        )
    }

    /// Waits until the log has every pipeline so far, and the caches are written. That also happens on
    /// drop. Otherwise the compiler's own cache is written when a burst of pipelines is over, at most every
    /// ten seconds, and the rest at once, in the background.
    pub fn save(&self) {
        let (done, wait) = mpsc::channel();
        let _ = self.shared.keeper.send(Message::Save(done));
        let _ = wait.recv();
    }

    /// Does what dropping does, for a program that is about to end without that. From now on only
    /// [`Self::make`] calls the compiler, and nothing more is saved.
    pub fn close(&self) {
        *self.shared.is_open.write() = false;
        let _ = self.shared.keeper.send(Message::Stop);
        if let Some(keeper) = self.keeper.lock().take() {
            let _ = keeper.join();
        }
    }

    /// Lets go of the pipelines made so far. Handles keep theirs.
    pub fn clear(&self) {
        let store = std::mem::take(&mut *self.shared.store.lock());
        drop(store);
    }

    /// The compiler that it was made with.
    pub fn compiler(&self) -> &C {
        &self.shared.compiler
    }

    /// The runtime that it shares.
    pub fn runtime(&self) -> &Arc<Runtime> {
        &self.runtime
    }
}

impl<C: Compiler> Drop for Foreign<C> {
    fn drop(&mut self) {
        self.close();
    }
}

impl<C: Compiler> fmt::Debug for Foreign<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Foreign").field(&C::FORMAT).finish()
    }
}
