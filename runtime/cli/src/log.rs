//! `hotshade warm` and `hotshade log`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use bytesize::ByteSize;
use hotshade::{Budget, FileError, Log, Recorder};
use rayon::ThreadPool;

use crate::args::{self, Warm};
use crate::console::{Console, progress_bar};
use crate::plural::{counted, pipelines, pipelines_are};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(20);

pub fn warm(arguments: &Warm, pool: &Arc<ThreadPool>, console: &Console) -> Result<()> {
    let log = read_all(&arguments.logs, console);
    let runtime = crate::cache::runtime_builder(&arguments.cache, pool)?.build()?;
    let budget = Budget::default()
        .threads(pool.current_num_threads())
        .memory_bytes(arguments.memory.as_u64().try_into().unwrap_or(usize::MAX));
    let logged = log.len();
    if let stale @ 1.. = log.stale() {
        let stale = pipelines_are(stale as u64);
        console.warn(format_args!(
            "{stale} stale, and will come last; `hotshade log prune` drops what is stale"
        ));
    }
    let warmup = runtime.warm(log, arguments.target.target(), budget);
    let total = warmup.progress().total;
    if total < logged {
        console.warn(passed_over(logged - total));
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
        let lost = pipelines(lost as u64);
        console.warn(format_args!("{lost} could no longer be read from the log"));
    }
    let (compiled, cached, failed) = (done.compiled, done.cached, done.errors.len());
    console.print(format_args!(
        "{compiled} compiled, {cached} already cached, {failed} failed"
    ));
    if unstored == 0 {
        return Ok(());
    }
    let made = pipelines((compiled + cached) as u64);
    let verb = if unstored == 1 { "is" } else { "are" };
    let missing = format!("{unstored} of {made} {verb} not in the cache");
    let cap = arguments.cache.cache_size;
    match warnings.iter().find(|w| matches!(w, FileError::Io { .. })) {
        Some(cause) => bail!("{missing}: {cause}"),
        None => bail!("{missing}, whose cap of {cap} is too small: raise --cache-size"),
    }
}

/// The warning about the pipelines of a log that only a GPU's driver can compile.
pub fn passed_over(count: usize) -> String {
    let others = pipelines_are(count as u64);
    format!("{others} for a GPU's driver, and will be passed over")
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
    let kept = pipelines(kept as u64);
    let dropped = counted(dropped as u64, "stale one", "stale ones");
    let (size, path) = (ByteSize(path.metadata()?.len()), path.display());
    console.print(format_args!(
        "{path}: {kept} kept, {dropped} dropped, {size} on disk"
    ));
    Ok(())
}

fn merge(logs: &[PathBuf], output: &Path, console: &Console) -> Result<()> {
    let log = read_all(logs, console);
    ensure!(
        !(log.is_empty() && console.has_failed()),
        "there is nothing to merge, so {} was not written",
        output.display()
    );
    Recorder::open(output)?.append(&log)?;
    let total = pipelines(Log::read(output)?.len() as u64);
    console.print(format_args!("{}: {total}", output.display()));
    Ok(())
}

/// Reads as much of a log as is intact, and warns if that is not all of it.
pub fn read(path: &Path, console: &Console) -> Result<Log, FileError> {
    let log = Log::read(path)?;
    if log.is_damaged() {
        let (path, intact) = (path.display(), pipelines_are(log.len() as u64));
        console.warn(format_args!(
            "{path} is damaged or cut off; {intact} intact"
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
