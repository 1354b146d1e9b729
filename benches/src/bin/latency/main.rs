//! Measures what an engine waits for: hits, opening a large cache, requests and batches.
//!
//! Times are on the wall clock, since threads hand work to each other, so use an idle machine. It
//! writes up to 1.5 GB to the temporary folder, and reads it back from the page cache.

mod disk;
mod queue;
mod start;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use hotshade::Target;

const TARGET: Target = Target::Gfx1100;

/// Measures the latency of the runtime.
#[derive(Parser)]
struct Arguments {
    /// What to measure [default: all]
    parts: Vec<Part>,
    /// Be the process that fills this cache and is killed
    #[arg(long, hide = true)]
    fill: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Memory,
    Queue,
    Batch,
    Disk,
    Start,
}

fn main() -> Result<()> {
    let Arguments { parts, fill } = Arguments::parse();
    ensure!(!cfg!(debug_assertions), "build with --release");
    if let Some(directory) = fill {
        return start::fill_and_wait(&directory);
    }
    let all = Part::value_variants().iter();
    for part in all.filter(|part| parts.is_empty() || parts.contains(part)) {
        match part {
            Part::Memory => queue::memory_hits()?,
            Part::Queue => queue::requests_with_a_long_queue()?,
            Part::Batch => queue::batch_on_one_and_two_threads()?,
            Part::Start => start::start_and_quit()?,
            Part::Disk => {
                let folder = tempfile::tempdir()?;
                disk::fill(folder.path());
                disk::hits(folder.path())?;
            }
        }
    }
    Ok(())
}

fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed(), result)
}

fn percentile(times: &mut [Duration], percent: usize) -> Duration {
    times.sort_unstable();
    times[(times.len() - 1) * percent / 100]
}

fn report(what: &str, figure: std::fmt::Arguments<'_>) {
    println!("{what:58} {figure}");
}

fn report_spread(what: &str, mut times: Vec<Duration>) {
    let [median, p99] = [50, 99].map(|percent| percentile(&mut times, percent));
    report(
        what,
        format_args!("median {median:.1?}, 99th percentile {p99:.1?}"),
    );
}
