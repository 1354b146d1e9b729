//! The `hotshade` command. `docs/command.md` is its manual.

mod args;
mod bench;
mod cache;
mod check;
mod compile;
mod console;
mod devices;
mod files;
mod includes;
mod languages;
mod log;
mod output_paths;
mod pipeline_list;
mod plan;
mod plural;
mod rows;
mod table;

use std::fs::File;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Parser;
use hotshade::Runtime;
use rayon::ThreadPoolBuilder;
use tracing_chrome::{ChromeLayerBuilder, FlushGuard};
use tracing_subscriber::layer::SubscriberExt;

use args::{Arguments, Command};
use console::Console;

fn main() -> ExitCode {
    let console = Console::default();
    if let Err(error) = run(&Arguments::parse(), &console) {
        console.error(format_args!("{error:#}"));
    }
    console.exit_code()
}

fn run(arguments: &Arguments, console: &Console) -> Result<()> {
    let _trace = arguments.trace.as_deref().map(start_trace).transpose()?;
    let pool = ThreadPoolBuilder::new()
        .num_threads(arguments.jobs.map_or(0, usize::from))
        .stack_size(Runtime::STACK_BYTES)
        .thread_name(|index| format!("worker-{index}"))
        .build()?;
    let pool = Arc::new(pool);
    match &arguments.command {
        Command::Compile(compile) => compile::run(compile, &pool, console),
        Command::Bench(bench) => pool.install(|| bench::run(bench, console)),
        Command::Check(check) => pool.install(|| check::run(check, console)),
        Command::Devices => {
            devices::list_devices(console);
            Ok(())
        }
        Command::Targets => {
            devices::list_targets(console);
            Ok(())
        }
        Command::Cache(cache) => cache::run(cache, console),
        Command::Warm(warm) => log::warm(warm, &pool, console),
        Command::Log(command) => log::run(command, console),
    }
}

fn start_trace(path: &Path) -> Result<FlushGuard> {
    let file = File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
    let builder = ChromeLayerBuilder::new().writer(file).include_args(true);
    let (layer, guard) = builder.include_locations(false).build();
    // The `log` crate stays unconnected: sled has something to say there about every key.
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer))?;
    Ok(guard)
}
