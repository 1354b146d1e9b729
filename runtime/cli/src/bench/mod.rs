//! `hotshade bench`: what is measured, in which order, and where it goes.

mod compare;
mod cpu;
mod heap;
mod latency;
mod page;
mod passes;
mod plots;
mod report;
mod scaling;
mod sections;
mod subjects;

use std::fs;
use std::path::Path;
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use hotshade::{Request, Runtime, direct};

use self::compare::Comparison;
pub use self::cpu::Times;
pub use self::report::Details;
use self::report::{Entry, Report};
use self::subjects::Subject;
use crate::args::Bench;
use crate::console::{Console, progress_bar};
use crate::rows::{self, Row};

/// How often an entry point that looks slower than in a saved run is timed again.
const SECOND_CHANCES: usize = 3;

pub fn run(arguments: &Bench, console: &Console) -> Result<()> {
    let json = arguments.shaders.json;
    let saved = arguments.compare.as_deref().map(Report::read).transpose()?;
    let writes_files = arguments.save.is_some() || arguments.html.is_some();
    let is_full = !json || arguments.full || writes_files || saved.is_some();

    let (mut rows, mut subjects) = subjects::time_all(arguments, is_full, console);
    if subjects.is_empty() {
        return Ok(rows::print(&rows, json, console)?);
    }
    if let Some(saved) = &saved {
        time_suspects_again(&mut subjects, saved, arguments)?;
    }
    let report = measure(&subjects, arguments)?;
    add_to_rows(&report, &subjects, &mut rows);
    rows::print(&rows, json, console)?;
    if !json {
        let summary = sections::summary(&report);
        let lines = summary.iter().flat_map(sections::Section::text);
        lines.for_each(|line| console.print(line));
    }

    let compare = |saved| Comparison::new(saved, &report, arguments.tolerance);
    let comparison = saved.as_ref().map(compare);
    if let Some(path) = &arguments.save {
        write(
            path,
            &(serde_json::to_string_pretty(&report)? + "\n"),
            console,
        );
    }
    if let Some(path) = &arguments.html {
        write(path, &page::html(&report, comparison.as_ref()), console);
    }
    comparison.map_or(Ok(()), |comparison| judge(&comparison, arguments, console))
}

/// A busy neighbour slows even CPU time, but seldom several times in a row.
fn time_suspects_again(subjects: &mut [Subject], saved: &Report, arguments: &Bench) -> Result<()> {
    let saved = saved.entries_by_name();
    for _ in 0..SECOND_CHANCES {
        for subject in &mut *subjects {
            if let Some(before) = saved.get(subject.name.as_str())
                && compare::looks_slower(before.times, subject.times, arguments.tolerance)
            {
                let again = cpu::measure(&subject.request, arguments.runs)?;
                subject.times = subject.times.least(again);
            }
        }
    }
    Ok(())
}

fn measure(subjects: &[Subject], arguments: &Bench) -> Result<Report> {
    let requests = Vec::from_iter(subjects.iter().map(|subject| subject.request.clone()));
    let latencies = latency::measure(&requests, arguments.runs).context("cannot time the cache")?;
    let scaling = scaling::measure(&requests, arguments.runs, rayon::current_num_threads())?;
    // Passes come last: once there has been a subscriber, spans cost time on every thread.
    let bar = progress_bar(subjects.len(), !arguments.shaders.json);
    let entry = |(subject, samples): (&Subject, &latency::Samples)| {
        let [cold_us, disk_hit_us, memory_hit_us] = latency::medians(samples);
        let details = Details {
            cold_us,
            disk_hit_us,
            memory_hit_us,
            peak_heap_bytes: peak_heap_bytes(&subject.request)?,
            passes: passes::measure(&subject.request, arguments.runs)?,
        };
        Ok(Entry {
            name: subject.name.clone(),
            times: subject.times,
            details,
        })
    };
    let entries = bar.wrap_iter(subjects.iter().zip(&latencies)).map(entry);
    Ok(Report {
        header: report::Header::current(),
        hotshade: env!("CARGO_PKG_VERSION").to_owned(),
        flags: arguments.shaders.code.flags(),
        runs: arguments.runs.get(),
        latency: latency::distributions(&latencies),
        scaling,
        entries: entries.collect::<Result<_>>()?,
    })
}

fn add_to_rows(report: &Report, subjects: &[Subject], rows: &mut [Row]) {
    for (entry, subject) in report.entries.iter().zip(subjects) {
        if let Some(figures) = &mut rows[subject.row].figures {
            figures.times = Some(entry.times);
            figures.details = Some(entry.details.clone());
        }
    }
}

fn write(path: &Path, text: &str, console: &Console) {
    if let Err(error) = fs::write(path, text) {
        console.error(format_args!("cannot write {}: {error}", path.display()));
    }
}

fn judge(comparison: &Comparison<'_>, arguments: &Bench, console: &Console) -> Result<()> {
    if let Some(difference) = &comparison.other_flags {
        console.warn(difference);
    }
    let sections = sections::comparison(comparison);
    for line in sections.iter().flat_map(sections::Section::text) {
        match arguments.shaders.json {
            true => console.note(line),
            false => console.print(line),
        }
    }
    ensure!(
        comparison.matched > 0,
        "the saved run has none of these entry points; give the same paths as then"
    );
    ensure!(
        comparison.regressions.is_empty() || !arguments.fail_on_regression,
        "{}",
        comparison.verdict()
    );
    Ok(())
}

/// The most heap that parsing and compiling hold. A new thread has a new compiler, whose working
/// memory therefore counts.
fn peak_heap_bytes(request: &Request) -> Result<u64> {
    let request = direct::unparsed(request);
    let builder = thread::Builder::new().stack_size(Runtime::STACK_BYTES);
    let counting = builder.spawn(move || heap::peak_growth(|| direct::compile(&request)))?;
    let (bytes, pipeline) = counting
        .join()
        .map_err(|_| anyhow!("cannot measure the heap"))?;
    Ok(pipeline.map(|_| bytes as u64)?)
}
