//! How long a program waits for its pipelines, the first time it runs and every time after.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use hotshade::{Pipeline, Request, Runtime, Shader, Statistics, Target};

/// One start of a program.
pub struct Start {
    /// From before the runtime is built until the last pipeline is there.
    pub elapsed: Duration,
    /// What the runtime did in that time.
    pub statistics: Statistics,
    /// The pipelines, in the order of the sources.
    pub pipelines: Vec<Pipeline>,
}

/// Gets a pipeline for each named WGSL source from a new runtime, which has only `cache` to go on.
pub fn start(sources: &[(String, String)], target: Target, cache: &Path) -> Result<Start> {
    let began = Instant::now();
    let runtime = Runtime::builder().cache_directory(cache).build()?;
    let shaders = sources
        .iter()
        .map(|(name, text)| Shader::wgsl(text).with_name(name));
    let requests = Vec::from_iter(shaders.map(|shader| Request::new(&shader, target)));
    let pipelines: Result<_, _> = runtime.compile_batch(&requests).into_iter().collect();
    Ok(Start {
        elapsed: began.elapsed(),
        statistics: runtime.statistics(),
        pipelines: pipelines.map_err(|error| anyhow!(error.report()))?,
    })
}
