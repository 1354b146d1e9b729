//! The work of one job: by source key, by module key, or by compiling.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use hotshade_cache::Miss;
use parking_lot::Mutex;
use tracing::info_span;

use crate::engine::Work;
use crate::error::Failure;
use crate::frontend::{Module, Specialization, Validated};
use crate::handle::Product;
use crate::history::History;
use crate::levels::Levels;
use crate::pipeline::Code;
use crate::shader::{Content, Source};
use crate::statistics::Counters;
use crate::{
    FileError, Key, MissReason, Origin, Outline, Pipeline, Recorder, Request, Shader, Tier, direct,
    keys,
};

pub(crate) struct Task {
    request: Request,
    source_key: Key,
    /// For the fast half of a tiered request, the source key of the optimized half.
    stands_in_for: Option<Key>,
    requested: Instant,
    /// It is part of another compiler's job, so nobody will ask why it missed, and that compiler's
    /// keeper writes the code.
    pub is_part: bool,
    /// What is done in its place, if it has to be linked first.
    linked: OnceLock<Box<Task>>,
}

pub(crate) struct Resolver {
    pub levels: Levels,
    pub counters: Mutex<Counters>,
    pub recorder: Option<Recorder>,
    history: History,
    /// Lets equal shaders that were created apart share one parse.
    contents: Mutex<Living<Content>>,
    /// Lets jobs with different source keys and one module key share one compile.
    compiles: Mutex<Living<Mutex<Option<Arc<Code>>>>>,
    started: Instant,
}

impl Resolver {
    pub fn new(levels: Levels, recorder: Option<Recorder>) -> Self {
        Self {
            levels,
            counters: Mutex::default(),
            recorder,
            history: History::default(),
            contents: Mutex::default(),
            compiles: Mutex::default(),
            started: Instant::now(),
        }
    }

    /// Counts a job that was answered at once.
    pub fn count_memory_hit(&self) {
        let totals = &mut self.counters.lock().totals;
        totals.jobs += 1;
        totals.memory_hits += 1;
    }

    pub fn task(&self, mut request: Request, source_key: Key, stands_in_for: Option<Key>) -> Task {
        request.shader.content = self.share(&request.shader.content);
        if let Some(fragment) = &mut request.link {
            fragment.shader.content = self.share(&fragment.shader.content);
        }
        Task {
            request,
            source_key,
            stands_in_for,
            requested: Instant::now(),
            is_part: false,
            linked: OnceLock::new(),
        }
    }

    pub fn share(&self, content: &Arc<Content>) -> Arc<Content> {
        match content.source {
            // It is known to equal its module only for the pipelines that were recorded with it.
            Source::Logged(_) => content.clone(),
            _ => (self.contents.lock()).get_or_insert(content.digest, || content.clone()),
        }
    }

    pub fn validated(
        &self,
        content: &Content,
        specialization: Specialization<'_>,
    ) -> Result<Arc<Validated>, Failure> {
        content.specialized(specialization, || self.counters.lock().totals.parses += 1)
    }

    pub fn valid_module<'a>(&self, content: &'a Content) -> Result<&'a Arc<Module>, Failure> {
        content.valid_module(|| self.counters.lock().totals.parses += 1)
    }

    pub fn outline(&self, shader: &Shader) -> Result<Outline, Failure> {
        let key = keys::outline_key(shader);
        if let Some(outline) = self.levels.get_outline(&key) {
            return Ok(outline);
        }
        let outline = self
            .validated(&self.share(&shader.content), Specialization::NONE)?
            .outline();
        self.levels.put_outline(key, &outline);
        Ok(outline)
    }

    /// The task of a vertex shader once its fragment shader's inputs are known.
    fn link(&self, task: &Task, fragment: &Request) -> Task {
        let request = match self.levels.get(&fragment.key()) {
            Ok(compiled) => task.request.clone().linked_to(Some(&compiled)),
            Err(_) => {
                // This stage is parsed and hashed while the other's job does the same. GLSL that is
                // specialized for the request would not be kept, so that waits.
                if (task.request.shader.content.source.glsl().is_none()
                    || task.request.options.overrides.is_empty())
                    && let Ok((own, entry)) = self.entry_point(&task.request)
                    && !self.levels.keeps_nothing
                {
                    own.entry_digest(entry);
                }
                let _ = self.validated(&fragment.shader.content, Specialization::NONE);
                direct::link(&task.request)
            }
        };
        let optimized = || request.clone().tier(Tier::Optimized).key();
        Task {
            source_key: request.key(),
            stands_in_for: task.stands_in_for.map(|_| optimized()),
            request,
            linked: OnceLock::new(),
            ..*task
        }
    }

    fn resolve(&self, task: &Task) -> Result<Pipeline, Failure> {
        let request = &task.request;
        let (shader, entry) = (request.shader.name(), request.entry_point.as_deref());
        let _span = info_span!("job", shader, entry).entered();
        if self.levels.keeps_nothing {
            let (validated, entry) = self.entry_point(request)?;
            let code = compile(task, &validated, entry)?;
            let origin = Origin::Compiled(MissReason::New);
            return Ok(Pipeline { code, origin });
        }
        if let Some(Ok(optimized)) = task.stands_in_for.map(|key| self.levels.get(&key)) {
            return Ok(optimized);
        }
        let source_miss = match self.levels.get(&task.source_key) {
            Ok(pipeline) => return Ok(pipeline),
            Err(miss) => miss,
        };
        let mut pipeline = self.resolve_module(task)?;
        if task.is_part {
            return Ok(pipeline);
        }
        let stand_in = task.stands_in_for.is_some();
        let noted = (self.history).explain_and_note(request, stand_in, &self.levels.disk);
        if let Origin::Compiled(reason) = &mut pipeline.origin {
            *reason = match (source_miss, *reason) {
                (Miss::Damaged, _) | (_, MissReason::Damaged) => MissReason::Damaged,
                _ => noted,
            };
            tracing::debug!(shader, entry, reason = reason.name(), "cache miss");
        }
        Ok(pipeline)
    }

    /// The request's module, and the index of its entry point.
    fn entry_point(&self, request: &Request) -> Result<(Arc<Validated>, usize), Failure> {
        let validated = self.validated(&request.shader.content, request.specialization())?;
        let entry = validated.entry_point(request.entry_point.as_deref())?;
        Ok((validated, entry))
    }

    /// Finds or compiles the code by its module key, and stores it under both keys.
    fn resolve_module(&self, task: &Task) -> Result<Pipeline, Failure> {
        let request = &task.request;
        let (validated, entry) = self.entry_point(request)?;
        // The key leaves out what linking only checks, so that must be checked for a hit too.
        let options = validated.linked_options(entry, request)?;
        let module_key = keys::module_key(validated.entry_digest(entry), &options);

        let put = match task.is_part {
            true => Levels::hold,
            false => Levels::put,
        };
        // Only code is shared. An error has places in the text, which may differ.
        let slot = self.compiles.lock().get_or_insert(module_key, Arc::default);
        let mut compiled = slot.lock();
        let origin = Origin::Memory;
        let shared = compiled.clone().map(|code| Pipeline { code, origin });
        let reason = match shared.map_or_else(|| self.levels.get(&module_key), Ok) {
            Ok(pipeline) => {
                put(&self.levels, &[task.source_key], &pipeline.code);
                return Ok(pipeline);
            }
            Err(Miss::Damaged) => MissReason::Damaged,
            Err(_) => MissReason::New,
        };
        let code = compile(task, &validated, entry)?;
        put(&self.levels, &[task.source_key, module_key], &code);
        *compiled = Some(code.clone());
        let origin = Origin::Compiled(reason);
        Ok(Pipeline { code, origin })
    }

    /// Writes all that the cache and the log have been left to write later.
    pub fn flush(&self) {
        self.levels.write_held();
        self.recorder.iter().for_each(Recorder::flush);
    }

    /// The time that a log has for a request.
    pub fn first_use(&self, requested: Instant) -> Duration {
        requested - self.started
    }

    /// Lets `write` add so many finished jobs to the log, if there is one.
    pub fn record(&self, jobs: usize, write: impl FnOnce(&Recorder) -> Result<(), FileError>) {
        if let Some(recorder) = &self.recorder
            && let Err(error) = write(recorder)
        {
            self.counters.lock().totals.unrecorded += jobs as u64;
            recorder.report(error);
        }
    }
}

fn compile(task: &Task, validated: &Validated, entry: usize) -> Result<Arc<Code>, Failure> {
    let output = validated.compile(entry, &task.request)?;
    let tier = task.request.options.tier;
    Ok(Code::new(task.source_key, output, tier).into())
}

impl Work for Task {
    fn requested(&self) -> Instant {
        self.requested
    }

    fn run(&self, resolver: &Resolver) -> Result<Product, Failure> {
        let Some(fragment) = &self.request.link else {
            return resolver.resolve(self).map(Product::Native);
        };
        let linked = self
            .linked
            .get_or_init(|| resolver.link(self, fragment).into());
        let pipeline = resolver.resolve(linked)?;
        if self.stands_in_for.is_none() {
            resolver.levels.keep(self.source_key, &pipeline.code);
        }
        Ok(Product::Native(pipeline))
    }

    fn follow_up(&self, resolver: &Resolver) {
        let request = &self.linked.get().map_or(self, |linked| linked).request;
        if self.stands_in_for.is_none() && request.is_recorded {
            let first_use = resolver.first_use(self.requested);
            resolver.record(1, |recorder| recorder.record(request, first_use));
        }
    }
}

/// Values by key, for as long as someone else holds them.
struct Living<T> {
    values: HashMap<Key, Weak<T>>,
    /// The size at which dead entries are next dropped.
    sweep_at: usize,
}

impl<T> Default for Living<T> {
    fn default() -> Self {
        Self {
            values: HashMap::new(),
            sweep_at: 0,
        }
    }
}

impl<T> Living<T> {
    fn get_or_insert(&mut self, key: Key, new: impl FnOnce() -> Arc<T>) -> Arc<T> {
        if let Some(value) = self.values.get(&key).and_then(Weak::upgrade) {
            return value;
        }
        if self.values.len() >= self.sweep_at {
            self.values.retain(|_, value| value.strong_count() > 0);
            self.sweep_at = 2 * self.values.len() + 64;
        }
        let value = new();
        self.values.insert(key, Arc::downgrade(&value));
        value
    }
}
