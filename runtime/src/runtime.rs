//! What an engine holds.

use std::fmt;
use std::sync::Arc;

use crate::engine::{Engine, Work};
use crate::error::Failure;
use crate::log::{Step, Wanted};
use crate::{
    Budget, Builder, Error, FileError, Handle, Key, Log, Outline, Pipeline, Priority, Recorder,
    Request, Shader, Statistics, Target, Warmup,
};

/// Compiles shaders on a thread pool, behind a cache in memory and on disk.
///
/// Dropping it cancels the jobs that have not started, waits for those that have, and closes the
/// cache. Its handles and pipelines stay valid.
pub struct Runtime {
    pub(crate) engine: Arc<Engine>,
}

impl Runtime {
    /// The stack size of the runtime's own threads. Any other works too, but then parsing a shader may
    /// take a moment to get a stack of its own. The system commits only what is used.
    pub const STACK_BYTES: usize = 64 << 20;

    /// The default settings, to be changed and built.
    pub fn builder() -> Builder {
        Builder::new()
    }

    /// Returns at once, without touching the disk or naga. Equal requests share one job.
    pub fn request(&self, request: &Request) -> Handle {
        self.engine.request(request)
    }

    /// Makes all the requests and waits for their final results, which keep their order.
    pub fn compile_batch(&self, requests: &[Request]) -> Vec<Result<Pipeline, Error>> {
        let handles = Vec::from_iter(requests.iter().map(|request| self.request(request)));
        handles.iter().map(Handle::wait_final).collect()
    }

    /// Finds or compiles a pipeline on this thread, as a part of the work of a
    /// [foreign compiler](crate::foreign). That has the job, so this is neither counted nor recorded.
    /// New code reaches the disk when that compiler's pipeline is recorded, or at a [flush](Self::flush).
    pub fn compile_part(&self, request: Request) -> Result<Pipeline, Error> {
        let (resolver, key) = (&self.engine.resolver, request.key());
        let name = request.shader.name.clone();
        let mut task = resolver.task(request, key, None);
        task.is_part = true;
        let product = Failure::catch_panic(|| task.run(resolver));
        Ok(product.map_err(|failure| failure.named(&name))?.native())
    }

    /// The pipeline with this [`Request::key`], if it is in memory.
    pub fn get(&self, key: &Key) -> Option<Pipeline> {
        self.engine.resolver.levels.get_from_memory(key)
    }

    /// Lists a shader's entry points and overrides. This blocks: it reads the cache, and on a miss
    /// parses the shader on the calling thread.
    pub fn outline(&self, shader: &Shader) -> Result<Outline, Error> {
        let outline = Failure::catch_panic(|| self.engine.resolver.outline(shader));
        outline.map_err(|failure| failure.named(&shader.name))
    }

    /// Starts to compile the pipelines of `log` that the cache lacks, in the order of their first
    /// use and at background priority. [Stale](Log::stale) ones come last. It passes over those of [other compilers](crate::foreign).
    pub fn warm(&self, log: Log, target: Target, budget: Budget) -> Warmup {
        let submit = move |engine: &Arc<Engine>, step: &Step<'_>, shaders: &[Shader]| {
            let request = step.request(shaders.first()?, target)?;
            Some(
                engine
                    .request(&request.priority(Priority::Background))
                    .map(drop),
            )
        };
        let total = log.count(Wanted::Native);
        Warmup::start(&self.engine, |_| log, total, Wanted::Native, budget, submit)
    }

    /// Progress, hits, the reasons for misses, and latency.
    pub fn statistics(&self) -> Statistics {
        let resolver = &self.engine.resolver;
        let mut statistics = resolver.counters.lock().snapshot();
        statistics.memory_bytes = resolver.levels.memory_bytes();
        statistics
    }

    /// The first problem of each kind with the cache, a pack or the log. They cost misses, never
    /// errors. Each was also logged through `tracing`.
    pub fn warnings(&self) -> Vec<FileError> {
        let resolver = &self.engine.resolver;
        let mut warnings = resolver.levels.disk.warnings();
        warnings.extend(resolver.recorder.as_ref().and_then(Recorder::failure));
        warnings
    }

    /// Waits until no job is pending, the log is written and the cache is within its cap.
    pub fn flush(&self) {
        self.engine.wait_until_idle();
        self.engine.resolver.flush();
        self.engine.resolver.levels.disk.flush();
    }

    /// Waits for a warm-up from [`Self::warm`], and counts those of its pipelines that a later run
    /// would not find. They were evicted to stay within the cap, or else [`Self::warnings`] says
    /// why they could not be written.
    pub fn count_unstored(&self, warmup: &Warmup) -> usize {
        warmup.wait();
        self.flush();
        let levels = &self.engine.resolver.levels;
        let keys = warmup.keys().into_iter();
        keys.filter(|&key| !levels.is_stored(key)).count()
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.engine.close();
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Runtime").field(&self.statistics()).finish()
    }
}
