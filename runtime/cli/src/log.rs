//! `hotshade warm` and `hotshade log`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use bytesize::ByteSize;
use hotshade::{Budget, FileError, Log, Recorder};
use rayon::ThreadPool;

use crate::args::{self, Warm};
use crate::console::{Console, progress_bar};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(20);

pub fn warm(arguments: &Warm, pool: &Arc<ThreadPool>, console: &Console) -> Result<()> {
    let log = read_all(&arguments.logs, console);
    let runtime = crate::cache::runtime_builder(&arguments.cache, pool)?.build()?;
    let budget = Budget::default()
        .threads(pool.current_num_threads())
        .memory_bytes(arguments.memory.as_u64().try_into().unwrap_or(usize::MAX));
    let logged = log.len();
    if let stale @ 1.. = log.stale() {
        console.warn(format_args!(
            "{stale} pipelines are stale versions, and come last; `hotshade log prune` drops them"
        ));
    }
    let warmup = runtime.warm(log, arguments.target.target(), budget);
    let total = warmup.progress().total;
    if total < logged {
        let others = logged - total;
        console.warn(format_args!(
            "{others} pipelines are for a GPU's driver, and are passed over"
        ));
    }
    let bar = progress_bar(total, true);
    while !bar.is_hidden()
        && let progress = warmup.progress()
        && !progress.finished
    {
        bar.set_position((progress.cached + progress.compiled + progress.errors.len()) as u64);
        std::thread::sleep(PROGRESS_INTERVAL);
    }
    drop(bar);
    let done = warmup.wait();
    done.errors.iter().for_each(|e| console.error(e.report()));
    let unstored = runtime.count_unstored(&warmup);
    let warnings = runtime.warnings();
    warnings.iter().for_each(|w| console.warn(w));
    if let lost @ 1.. = done.lost {
        console.warn(format_args!(
            "{lost} pipelines could no longer be read from their log"
        ));
    }
    let (compiled, cached, failed) = (done.compiled, done.cached, done.errors.len());
    console.print(format_args!(
        "{compiled} compiled, {cached} already cached, {failed} failed"
    ));
    if unstored == 0 {
        return Ok(());
    }
    let (made, cap) = (compiled + cached, arguments.cache.cache_size);
    match warnings.iter().find(|w| matches!(w, FileError::Io { .. })) {
        Some(cause) => bail!("{unstored} of {made} pipelines are not in the cache: {cause}"),
        None => bail!(
            "{unstored} of {made} pipelines are not in the cache, whose cap of {cap} is too small: raise --cache-size"
        ),
    }
}

pub fn run(command: &args::Log, console: &Console) -> Result<()> {
    match command {
        args::Log::Merge { logs, output } => merge(logs, output, console),
        args::Log::Prune { logs } => {
            let failures = logs.iter().filter_map(|log| prune(log, console).err());
            failures.for_each(|error| console.error(error));
            Ok(())
        }
    }
}

fn prune(path: &Path, console: &Console) -> Result<()> {
    let (dropped, kept) = (Log::prune(path)?, Log::read(path)?.len());
    let (size, path) = (ByteSize(path.metadata()?.len()), path.display());
    console.print(format_args!(
        "{path}: {kept} pipelines kept, {dropped} stale ones dropped, {size} on disk"
    ));
    Ok(())
}

fn merge(logs: &[PathBuf], output: &Path, console: &Console) -> Result<()> {
    let log = read_all(logs, console);
    Recorder::open(output)?.append(&log)?;
    let pipelines = Log::read(output)?.len();
    console.print(format_args!("{}: {pipelines} pipelines", output.display()));
    Ok(())
}

/// Reads as much of a log as is intact, and warns if that is not all of it.
pub fn read(path: &Path, console: &Console) -> Result<Log, FileError> {
    let log = Log::read(path)?;
    if log.is_damaged() {
        let (path, intact) = (path.display(), log.len());
        console.warn(format_args!(
            "{path} is damaged or cut off; {intact} pipelines are intact"
        ));
    }
    Ok(log)
}

fn read_all(paths: &[PathBuf], console: &Console) -> Log {
    let mut all = Log::default();
    for path in paths {
        match read(path, console) {
            Ok(log) => all.merge(log),
            Err(error) => console.error(error),
        }
    }
    all
}
