//! Counts what the runtime does.

use std::collections::HashMap;
use std::time::Duration;

use hdrhistogram::Histogram;

use crate::error::Failure;
use crate::handle::Product;
use crate::{MissReason, Origin};

/// What a runtime has done since it was built.
///
/// A request is one job, and a tiered one two. Each job is counted in exactly one of the fields
/// from `pending` to `cancelled`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Statistics {
    /// Jobs asked for.
    pub jobs: u64,
    /// Those that are queued or running.
    pub pending: u64,
    /// Those that shared the work of an equal one that was pending.
    pub joined: u64,
    /// Those answered from memory.
    pub memory_hits: u64,
    /// Those answered from the cache directory or a mounted pack.
    pub disk_hits: u64,
    /// Those that were compiled. [`Self::misses`] says why.
    pub compiled: u64,
    /// Those that ended in an error.
    pub failed: u64,
    /// Those that were cancelled before they started.
    pub cancelled: u64,
    /// How often naga's front end ran.
    pub parses: u64,
    /// Pipelines that the log lacks, because it could not be written.
    pub unrecorded: u64,
    /// What the memory level holds.
    pub memory_bytes: usize,
    /// From request to result, for the jobs that went through the queue.
    pub latency: Latency,
    misses: HashMap<MissReason, u64>,
}

/// Percentiles, exact to 1%.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Latency {
    pub p50: Duration,
    pub p90: Duration,
    pub p99: Duration,
    pub max: Duration,
}

impl Statistics {
    /// How many jobs were compiled for this reason.
    pub fn misses(&self, reason: MissReason) -> u64 {
        self.misses.get(&reason).copied().unwrap_or(0)
    }

    /// The share of jobs that are no longer pending, from 0 to 1.
    pub fn progress(&self) -> f32 {
        1.0 - self.pending as f32 / self.jobs.max(1) as f32
    }
}

pub(crate) struct Counters {
    pub totals: Statistics,
    microseconds: Histogram<u64>,
}

impl Default for Counters {
    fn default() -> Self {
        Self {
            totals: Statistics::default(),
            microseconds: Histogram::new(2).expect("two digits are within the limit of five"),
        }
    }
}

impl Counters {
    /// Counts a job from the queue.
    pub fn finished(&mut self, result: &Result<Product, Failure>, latency: Duration) {
        self.totals.pending -= 1;
        match result {
            Err(failure) if failure.is_cancellation() => self.totals.cancelled += 1,
            _ => self.ended(result.as_ref().ok().map(Product::origin), latency),
        }
    }

    /// Counts a job that its caller did.
    pub fn unqueued(&mut self, origin: Option<Origin>, latency: Duration) {
        self.totals.jobs += 1;
        self.ended(origin, latency);
    }

    fn ended(&mut self, origin: Option<Origin>, latency: Duration) {
        let totals = &mut self.totals;
        match origin {
            Some(Origin::Memory) => totals.memory_hits += 1,
            Some(Origin::Disk) => totals.disk_hits += 1,
            Some(Origin::Compiled(reason)) => {
                totals.compiled += 1;
                *totals.misses.entry(reason).or_default() += 1;
            }
            None => totals.failed += 1,
        }
        // It fails only beyond 2^63 microseconds.
        let _ = self.microseconds.record(latency.as_micros() as u64);
    }

    pub fn snapshot(&self) -> Statistics {
        let at = |quantile| Duration::from_micros(self.microseconds.value_at_quantile(quantile));
        let latency = Latency {
            p50: at(0.5),
            p90: at(0.9),
            p99: at(0.99),
            max: at(1.0),
        };
        Statistics {
            latency,
            ..self.totals.clone()
        }
    }
}
