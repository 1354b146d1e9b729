//! How much sooner a batch ends on more threads.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use hotshade::{Request, Runtime, direct};
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::{Deserialize, Serialize};

use super::cpu::microseconds;

#[derive(Serialize, Deserialize)]
pub struct Batch {
    pub threads: usize,
    pub wall_us: f64,
    /// Against one thread.
    pub speedup: f64,
}

pub fn pool(threads: usize) -> Result<ThreadPool> {
    let builder = ThreadPoolBuilder::new().num_threads(threads);
    Ok(builder.stack_size(Runtime::STACK_BYTES).build()?)
}

/// On 1, 2, 4 and so on threads, and on `most_threads`.
pub fn measure(requests: &[Request], runs: NonZeroU32, most_threads: usize) -> Result<Vec<Batch>> {
    let doubled =
        |&threads: &usize| (threads < most_threads).then(|| most_threads.min(2 * threads));
    let mut batches = Vec::<Batch>::new();
    for threads in std::iter::successors(Some(1), doubled) {
        let wall_us = microseconds(least_time(requests, runs, threads)?);
        batches.push(Batch {
            threads,
            wall_us,
            speedup: batches.first().map_or(1.0, |alone| alone.wall_us / wall_us),
        });
    }
    Ok(batches)
}

fn least_time(requests: &[Request], runs: NonZeroU32, threads: usize) -> Result<Duration> {
    let pool = Arc::new(pool(threads)?);
    (0..runs.get()).try_fold(Duration::MAX, |least, _| {
        let builder = Runtime::builder().no_cache_directory();
        let runtime = builder.thread_pool(pool.clone()).build()?;
        let requests = Vec::from_iter(requests.iter().map(direct::unparsed));
        let start = Instant::now();
        let results = runtime.compile_batch(&requests);
        let time = start.elapsed();
        results
            .into_iter()
            .try_for_each(|result| result.map(drop))?;
        Ok(least.min(time))
    })
}
