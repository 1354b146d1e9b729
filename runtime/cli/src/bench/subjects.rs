//! Finds the entry points to measure, in shaders and logs, and takes their CPU times.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use hotshade::{Language, Log, Request, direct};

use super::cpu::{self, Times};
use crate::args::{Bench, Shaders};
use crate::console::{Console, progress_bar};
use crate::rows::{Failure, Figures, Row};
use crate::{files, plan};

/// An entry point that compiles.
pub struct Subject {
    /// Tells it from all others, and finds it in a saved run.
    pub name: String,
    /// The index of its row.
    pub row: usize,
    pub request: Request,
    pub times: Times,
}

type Found = Result<(Row, Request), Box<Row>>;

/// A row for each entry point, and if `keep` is set, a subject for each that compiles.
pub fn time_all(arguments: &Bench, keep: bool, console: &Console) -> (Vec<Row>, Vec<Subject>) {
    let shaders = &arguments.shaders;
    let (logs, paths): (Vec<PathBuf>, _) = shaders.paths.iter().cloned().partition(|p| is_log(p));
    let plan = plan::plan(&paths, shaders, direct::parse);
    let logged = Vec::from_iter(logs.iter().flat_map(|log| from_log(log, shaders, console)));
    let bar = progress_bar(2 * (plan.len() + logged.len()), !shaders.json);
    let planned = (plan.into_iter()).map(|work| work.map(|work| (work.row, work.request)));
    // All first compiles come first, lest the repeats of one warm the CPU's caches for the next.
    let compile_once = |(row, request): (Row, Request)| {
        let request = direct::link(&request);
        let first = cpu::first(&request).map(|(code, us)| (Figures::new(&code, false), us));
        (row, request, first)
    };
    let all = planned.chain(logged).inspect(|_| bar.inc(1));
    let all = Vec::from_iter(all.map(|found| found.map(compile_once)));
    let (mut rows, mut subjects, mut names) = (Vec::new(), Vec::new(), HashSet::new());
    for found in bar.wrap_iter(all.into_iter()) {
        let (row, request, first) = match found {
            Ok(compiled) => compiled,
            Err(failed) => {
                rows.push(*failed);
                continue;
            }
        };
        let outcome = first.and_then(|(mut figures, first_us)| {
            let mut times = cpu::measure(&request, arguments.runs)?;
            times.first_us = Some(first_us);
            figures.times = Some(times);
            Ok(figures)
        });
        if keep && let Some(times) = outcome.as_ref().ok().and_then(|figures| figures.times) {
            subjects.push(Subject {
                name: unique_name(&row, &mut names),
                row: rows.len(),
                request,
                times,
            });
        }
        rows.push(row.with(outcome.map_err(Failure::from)));
    }
    (rows, subjects)
}

/// A log can have one entry point many times, with other options.
fn unique_name(row: &Row, taken: &mut HashSet<String>) -> String {
    let file = row.file.replace('\\', "/");
    let parts = [
        row.pipeline.as_deref(),
        Some(file.trim_start_matches("./")),
        row.entry.as_deref(),
    ];
    let plain = Vec::from_iter(parts.into_iter().flatten()).join(": ");
    let (mut name, mut number) = (plain.clone(), 1);
    while !taken.insert(name.clone()) {
        number += 1;
        name = format!("{plain} #{number}");
    }
    name
}

/// An engine names its logs as it likes.
fn is_log(path: &Path) -> bool {
    let is_source = Language::from_path(path).is_some() || files::has_extension(path, "json");
    let has_pipelines = || Log::read(path).is_ok_and(|log| !log.is_empty());
    path.is_file() && !is_source && (files::has_extension(path, "log") || has_pipelines())
}

fn from_log(path: &Path, arguments: &Shaders, console: &Console) -> Vec<Found> {
    let name = path.to_string_lossy();
    let refuse = |problem| {
        vec![Err(Row::new(name.to_string(), None)
            .failed(Failure::new(problem))
            .into())]
    };
    let log = match crate::log::read(path, console) {
        Ok(log) => log,
        Err(error) => return refuse(error.to_string()),
    };
    let requests = log.requests(arguments.code.target());
    if let others @ 1.. = log.opaque() {
        console.warn(format_args!("{name}: {}", crate::log::passed_over(others)));
    }
    let wanted = arguments.entry.as_ref();
    let is_wanted = |found: &Found| match found {
        Ok((row, _)) => wanted.is_none() || row.entry.as_ref() == wanted,
        Err(_) => true,
    };
    let described = requests.into_iter().map(|request| describe(request, &name));
    let found = Vec::from_iter(described.filter(is_wanted));
    match wanted {
        _ if !found.is_empty() => found,
        Some(entry) => refuse(format!("{name}: there is no entry point `{entry}`")),
        None => refuse(format!("{name}: the log has no pipelines to measure")),
    }
}

fn describe(request: Request, log_name: &str) -> Found {
    let file = request.shader().name().unwrap_or(log_name).to_owned();
    let outline = match direct::parse(request.shader()) {
        Ok(outline) => outline,
        Err(error) => return Err(Row::new(file, None).failed(error.into()).into()),
    };
    let chosen = request.entry_point_name();
    let mut entry_points = outline.entry_points.iter();
    let entry = entry_points.find(|entry| chosen.is_none_or(|name| name == entry.name));
    Ok((Row::new(file, entry), request))
}
