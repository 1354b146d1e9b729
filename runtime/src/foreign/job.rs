//! Makes another compiler's pipeline, once for all equal orders, on the pool or on the caller's thread.

use std::sync::mpsc::Sender;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use hotshade_cache::Cache;
use parking_lot::{Mutex, RwLock};
use tracing::info_span;

use super::blob::Blob;
use super::keeper::Message;
use super::store::{Made, Slot, Store};
use super::{Compiler, Order, modules};
use crate::engine::{Engine, Work};
use crate::error::Failure;
use crate::frontend::Module;
use crate::handle::{Job, Product};
use crate::resolve::Resolver;
use crate::{ErrorKind, Handle, MissReason, Origin, keys};

pub(super) struct Shared<C: Compiler> {
    pub compiler: C,
    pub store: Mutex<Store<C::Pipeline>>,
    /// The keeper opens it, so that setting up never waits for the disk, and the first pipeline seldom.
    pub blob: OnceLock<Option<Blob>>,
    /// Each running job holds it for reading.
    pub is_open: RwLock<bool>,
    pub keeper: Sender<Message<C::State>>,
    pub max_log_bytes: OnceLock<u64>,
}

type Found<C> = (Arc<Made<<C as Compiler>::Pipeline>>, Origin);

impl<C: Compiler> Shared<C> {
    pub fn request(
        self: &Arc<Self>,
        engine: &Arc<Engine>,
        mut order: Order<C::State>,
    ) -> Handle<C::Pipeline> {
        let digests = Vec::from_iter(order.shaders.iter().map(|shader| shader.content.digest));
        let spelling = keys::hash("order", &(digests, C::encode(&order.state)));
        let name = (order.name.as_deref()).or_else(|| order.shaders.first()?.name());
        let name = name.map(Arc::from);
        let slot = self.store.lock().slot(spelling);
        let job = if let Some(made) = slot.made.get() {
            engine.resolver.count_memory_hit();
            self.note_use(made, order, Instant::now());
            Job::finished(spelling, Ok(Product::Foreign(Origin::Memory)))
        } else {
            for shader in &mut order.shaders {
                shader.content = engine.resolver.share(&shader.content);
            }
            let (key, priority) = (slot.job_key(order.is_replay), order.priority);
            let task = Task {
                shared: self.clone(),
                slot: slot.clone(),
                order,
                requested: Instant::now(),
            };
            engine.submit(key, priority, task)
        };
        let extract = move |_: &Product| slot.made.wait().pipeline.wait().clone();
        Handle::new(engine, name, job, None, extract)
    }

    /// Finds the pipeline that means the same, waits for whoever is making it, or has `create` make it.
    pub fn find_or_make<E>(
        &self,
        resolver: &Resolver,
        state: &C::State,
        modules: &[Arc<Module>],
        create: impl FnOnce(&[&naga::Module]) -> Result<C::Pipeline, E>,
    ) -> Result<Found<C>, E> {
        let meanings = Vec::from_iter(modules.iter().map(|module| module.meaning().unnamed));
        let key = keys::hash("meant order", &(C::FORMAT, meanings, C::encode(state)));
        let mut store = self.store.lock();
        let (made, idle) = (store.made(key), store.sweep(C::is_in_use));
        drop(store);
        drop(idle);
        let making = made.making.lock();
        let mut origin = Origin::Memory;
        if made.pipeline.get().is_none() {
            let disk = &resolver.levels.disk;
            let blob = self.blob(disk);
            let pipeline = create(&Vec::from_iter(modules.iter().map(|module| &***module)))?;
            made.pipeline.get_or_init(|| pipeline);
            let new = Origin::Compiled(MissReason::New);
            origin = blob.map_or(new, |blob| blob.add(key, disk));
        }
        drop(making);
        Ok((made, origin))
    }

    /// Has the keeper record the order, if the program has not asked for this pipeline before.
    pub fn note_use(&self, made: &Made<C::Pipeline>, order: Order<C::State>, requested: Instant) {
        if !order.is_replay && made.note_use() {
            let _ = (self.keeper).send(Message::FirstUse(made.key, Some((order, requested))));
        }
    }

    /// The compiler's cache, which the first caller opens.
    pub fn blob(&self, disk: &Cache) -> Option<&Blob> {
        (self.blob.get_or_init(|| Blob::open(&self.compiler, disk))).as_ref()
    }
}

struct Task<C: Compiler> {
    shared: Arc<Shared<C>>,
    slot: Arc<Slot<C::Pipeline>>,
    order: Order<C::State>,
    requested: Instant,
}

impl<C: Compiler> Work for Task<C> {
    fn requested(&self) -> Instant {
        self.requested
    }

    fn run(&self, resolver: &Resolver) -> Result<Product, Failure> {
        let (shared, order) = (&*self.shared, &self.order);
        let _span = info_span!("foreign_job", name = order.name.as_deref()).entered();
        let is_open = shared.is_open.read();
        if !*is_open {
            return Err(Failure::cancelled());
        }
        let modules = modules::prepare::<C>(resolver, order)?;
        let create = |modules: &[&naga::Module]| shared.compiler.create(order, modules);
        let found = shared.find_or_make(resolver, &order.state, &modules, create);
        let (made, origin) = found.map_err(|message| Failure::new(ErrorKind::Refused, message))?;
        self.slot.made.get_or_init(|| made);
        Ok(Product::Foreign(origin))
    }

    fn follow_up(&self, resolver: &Resolver) {
        let made = self.slot.made.wait();
        if self.order.is_replay {
            let _ = self.shared.keeper.send(Message::Replayed);
        } else if made.note_use() {
            let order = (&self.order, made.key, resolver.first_use(self.requested));
            resolver.record(1, |recorder| recorder.record_orders::<C>(&[order]));
            let _ = self.shared.keeper.send(Message::FirstUse(made.key, None));
        }
    }
}
