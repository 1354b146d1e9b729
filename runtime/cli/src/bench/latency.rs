//! The wall time from a request to its result, at each level of a temporary cache.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use hotshade::{Origin, Request, Runtime, direct};
use serde::{Deserialize, Serialize};

use super::cpu::microseconds;
use super::scaling;

const LEVELS: [&str; 3] = ["cold", "disk hit", "memory hit"];
const COLD: usize = 0;
const DISK: usize = 1;
const MEMORY: usize = 2;

/// One entry point's times in microseconds, for each of [`LEVELS`].
pub type Samples = [Vec<f64>; 3];

#[derive(Serialize, Deserialize)]
pub struct Distribution {
    pub level: String,
    pub requests: usize,
    pub p50_us: f64,
    pub p90_us: f64,
    pub p99_us: f64,
    pub max_us: f64,
    /// Percentiles 0 to 100, for the plot.
    #[serde(skip)]
    pub curve: Vec<f64>,
}

/// Makes one request at a time from outside the runtime's pool, as an engine's thread does.
pub fn measure(requests: &[Request], runs: NonZeroU32) -> Result<Vec<Samples>> {
    let pool = Arc::new(scaling::pool(1)?);
    let mut samples = vec![Samples::default(); requests.len()];
    let mut request_all = |runtime: &Runtime, level: usize| -> Result<()> {
        for (request, samples) in requests.iter().zip(&mut samples) {
            let request = direct::unparsed(request);
            if level != MEMORY {
                // Until the worker has let go of the last job, this one could share its parse.
                pool.install(|| ());
            }
            let start = Instant::now();
            let pipeline = runtime.request(&request).wait()?;
            let time = microseconds(start.elapsed());
            // An equal entry point may have come first, and made this one a hit.
            if level_of(pipeline.origin()) == level {
                samples[level].push(time);
            }
        }
        Ok(())
    };
    for _ in 0..runs.get() {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        for levels in [&[COLD][..], &[DISK, MEMORY]] {
            let runtime = Runtime::builder()
                .cache_directory(folder.path())
                .memory_bytes(usize::MAX)
                .thread_pool(pool.clone())
                .build()?;
            // The cache opens in the background, which no request should be charged for.
            runtime.flush();
            levels
                .iter()
                .try_for_each(|&level| request_all(&runtime, level))?;
            if let Some(problem) = runtime.warnings().pop() {
                return Err(problem.into());
            }
        }
    }
    Ok(samples)
}

fn level_of(origin: Origin) -> usize {
    match origin {
        Origin::Memory => MEMORY,
        Origin::Disk => DISK,
        _ => COLD,
    }
}

pub fn medians(samples: &Samples) -> [Option<f64>; 3] {
    samples.clone().map(|times| Some(percentiles(times)?[50]))
}

/// Of all entry points together, for each level that has any samples.
pub fn distributions(samples: &[Samples]) -> Vec<Distribution> {
    let distribution = |(level, name): (usize, &str)| {
        let times = Vec::from_iter(samples.iter().flat_map(|entry| &entry[level]).copied());
        let requests = times.len();
        let curve = percentiles(times)?;
        Some(Distribution {
            level: name.to_owned(),
            requests,
            p50_us: curve[50],
            p90_us: curve[90],
            p99_us: curve[99],
            max_us: curve[100],
            curve,
        })
    };
    LEVELS
        .into_iter()
        .enumerate()
        .filter_map(distribution)
        .collect()
}

/// Percentiles 0 to 100 by nearest rank, so that each is a time that was measured.
fn percentiles(mut times: Vec<f64>) -> Option<Vec<f64>> {
    times.sort_by(f64::total_cmp);
    let rank = |percent: usize| (percent * times.len()).div_ceil(100).max(1);
    (0..=100)
        .map(|percent| times.get(rank(percent) - 1).copied())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::percentiles;

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let all = percentiles(vec![40.0, 15.0, 50.0, 35.0, 20.0]).unwrap();
        let picked = [0, 30, 40, 50, 99, 100].map(|percent| all[percent]);
        assert_eq!(picked, [15.0, 20.0, 20.0, 35.0, 50.0, 50.0]);
        assert_eq!(percentiles(Vec::new()), None);
    }
}
