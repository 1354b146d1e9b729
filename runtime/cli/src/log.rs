//! `hotshade warm` and `hotshade log`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use hotshade::{Budget, Log, Recorder};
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
    runtime.flush();
    runtime.warnings().iter().for_each(|w| console.warn(w));
    let (compiled, cached, failed) = (done.compiled, done.cached, done.errors.len());
    console.print(format_args!(
        "{compiled} compiled, {cached} already cached, {failed} failed"
    ));
    Ok(())
}

pub fn merge(command: &args::Log, console: &Console) -> Result<()> {
    let args::Log::Merge { logs, output } = command;
    let log = read_all(logs, console);
    Recorder::open(output)?.append(&log)?;
    let pipelines = Log::read(output)?.len();
    console.print(format_args!("{}: {pipelines} pipelines", output.display()));
    Ok(())
}

fn read_all(paths: &[PathBuf], console: &Console) -> Log {
    let mut all = Log::default();
    for path in paths {
        match Log::read(path) {
            Ok(log) if log.is_damaged() => {
                let (path, intact) = (path.display(), log.len());
                console.warn(format_args!(
                    "{path} is damaged or cut off; {intact} pipelines are intact"
                ));
                all.merge(log);
            }
            Ok(log) => all.merge(log),
            Err(error) => console.error(error),
        }
    }
    all
}
