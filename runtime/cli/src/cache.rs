//! `hotshade cache`, and the cache flags of the other commands.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use hotshade::{Builder, CacheDirectory, CacheReport, FileError, Runtime, Target};
use rayon::ThreadPool;
use serde_json::json;

use crate::args::{Cache, CachePlace, CacheUse};
use crate::console::Console;
use crate::plural::{self, counted};

pub fn runtime_builder(arguments: &CacheUse, pool: &Arc<ThreadPool>) -> Result<Builder> {
    let mut builder = Runtime::builder()
        .thread_pool(pool.clone())
        .cache_bytes(arguments.cache_size.as_u64());
    if let Some(path) = &arguments.place.cache {
        builder = builder.cache_directory(path);
    }
    for pack in &arguments.packs {
        ensure!(pack.is_file(), "there is no pack {}", pack.display());
        builder = builder.mount(pack);
    }
    Ok(builder)
}

pub fn run(command: &Cache, console: &Console) -> Result<()> {
    match command {
        Cache::Stats { place, json } => stats(place, *json, console),
        Cache::Verify(place) => verify(place, console),
        Cache::Prune { place, cache_size } => prune(place, cache_size.as_u64(), console),
        Cache::Clear(place) => prune(place, 0, console),
        Cache::Export {
            place,
            output,
            target,
        } => {
            let targets = if target.is_empty() {
                Target::ALL.to_vec()
            } else {
                Vec::from_iter(target.iter().map(|choice| choice.target()))
            };
            let (path, directory) = open(place)?;
            let report = directory.export(output, &targets)?;
            report.problems.iter().for_each(|p| console.warn(p));
            let (path, output) = (path.display(), output.display());
            ensure!(
                report.pipelines > 0,
                "{path} has no pipelines for this build and target, so {output} was not written"
            );
            console.print(format_args!("{output}: {}", pipelines(&report)));
            Ok(())
        }
    }
}

fn open(place: &CachePlace) -> Result<(PathBuf, CacheDirectory)> {
    let path = place
        .cache
        .clone()
        .or_else(hotshade::default_cache_directory);
    let path = path.context("this user has no cache folder; name one with --cache")?;
    if place.cache.is_none() {
        std::fs::create_dir_all(&path)?;
    }
    let directory = CacheDirectory::open(&path)?;
    Ok((path, directory))
}

fn pipelines(report: &CacheReport) -> String {
    let size = ByteSize(report.code_bytes);
    format!("{}, {size} of code", plural::pipelines(report.pipelines))
}

fn stats(place: &CachePlace, json: bool, console: &Console) -> Result<()> {
    let (path, directory) = open(place)?;
    let report = directory.inspect()?;
    report.problems.iter().for_each(|p| console.warn(p));
    if json {
        console.print(json!({
            "directory": path.to_string_lossy(),
            "pipelines": report.pipelines,
            "code_bytes": report.code_bytes,
            "other_entries": report.other_entries,
            "packs": report.packs,
            "disk_bytes": report.disk_bytes,
        }));
    } else {
        let others = counted(
            report.other_entries,
            "entry from another build",
            "entries from other builds",
        );
        let packs = counted(report.packs as u64, "pack", "packs");
        let size = ByteSize(report.disk_bytes);
        console.print(format_args!("{}: {}", path.display(), pipelines(&report)));
        console.print(format_args!("{others} of Hotshade"));
        console.print(format_args!("{size} on disk, in {packs} and the index"));
    }
    Ok(())
}

/// Prints the problems, and counts the faults among them. A file from a newer version is none.
fn print_problems(problems: &[FileError], console: &Console) -> usize {
    let mut faults = 0;
    for problem in problems {
        if let FileError::NewerVersion { .. } = problem {
            console.warn(problem);
        } else {
            console.error(problem);
            faults += 1;
        }
    }
    faults
}

fn verify(place: &CachePlace, console: &Console) -> Result<()> {
    let report = open(place)?.1.inspect()?;
    let faults = print_problems(&report.problems, console);
    let intact = plural::pipelines(report.pipelines);
    let damaged = counted(faults as u64, "file", "files");
    console.print(format_args!("{intact} intact, {damaged} damaged"));
    if faults > 0 {
        console.print("`hotshade cache prune` drops what is damaged and keeps the rest");
    }
    Ok(())
}

fn prune(place: &CachePlace, max_bytes: u64, console: &Console) -> Result<()> {
    let (path, directory) = open(place)?;
    print_problems(&directory.prune(max_bytes), console);
    let report = directory.inspect()?;
    let (path, size) = (path.display(), ByteSize(report.disk_bytes));
    console.print(format_args!(
        "{path}: {} left, {size} on disk",
        plural::pipelines(report.pipelines)
    ));
    if report.disk_bytes > max_bytes {
        console.warn("files that a running program is using were left");
    }
    Ok(())
}
