//! The tables that the terminal and the page share.

use super::compare::{Change, Comparison, show_bytes};
use super::cpu::Times;
use super::report::Report;
use crate::table::{self, Line};

pub struct Section {
    pub title: String,
    pub lines: Vec<Line>,
}

impl Section {
    fn new(title: impl Into<String>, lines: impl IntoIterator<Item = Line>) -> Self {
        Self {
            title: title.into(),
            lines: lines.into_iter().collect(),
        }
    }

    pub fn text(&self) -> Vec<String> {
        [
            vec![String::new(), self.title.clone()],
            table::text(&self.lines),
        ]
        .concat()
    }
}

pub fn summary(report: &Report) -> [Section; 5] {
    [
        totals(report),
        latency(report),
        passes(report),
        memory(report),
        scaling(report),
    ]
}

fn totals(report: &Report) -> Section {
    let sum = |of: fn(Times) -> f64| report.entries.iter().map(|entry| of(entry.times)).sum();
    let sums = Times {
        first_us: Some(sum(|times| times.first_us.unwrap_or_default())),
        frontend_us: sum(|times| times.frontend_us),
        compile_us: sum(|times| times.compile_us),
    };
    Section::new("CPU time, over all entry points", [sums.cells()])
}

fn latency(report: &Report) -> Section {
    let lines = report.latency.iter().map(|level| {
        vec![
            ("request", level.level.clone()),
            ("samples", level.requests.to_string()),
            ("p50 µs", format!("{:.1}", level.p50_us)),
            ("p90 µs", format!("{:.1}", level.p90_us)),
            ("p99 µs", format!("{:.1}", level.p99_us)),
            ("max µs", format!("{:.1}", level.max_us)),
        ]
    });
    Section::new("Latency, in wall time", lines)
}

fn passes(report: &Report) -> Section {
    let passes = report.passes();
    let total: f64 = passes.iter().map(|pass| pass.us).sum();
    let lines = passes.into_iter().map(|pass| {
        vec![
            ("pass", pass.name),
            ("µs", format!("{:.1}", pass.us)),
            ("share", format!("{:.1}%", 100.0 * pass.us / total)),
        ]
    });
    Section::new("Time per pass, over all entry points", lines)
}

fn memory(report: &Report) -> Section {
    let largest = report
        .entries
        .iter()
        .max_by_key(|entry| entry.details.peak_heap_bytes);
    let line = largest.map(|entry| {
        vec![
            ("entry", entry.name.clone()),
            (
                "peak heap",
                show_bytes(entry.details.peak_heap_bytes as f64),
            ),
        ]
    });
    Section::new("Peak memory, of the largest compile", line)
}

fn scaling(report: &Report) -> Section {
    let lines = report.scaling.iter().map(|batch| {
        vec![
            ("threads", batch.threads.to_string()),
            ("wall ms", format!("{:.2}", batch.wall_us / 1e3)),
            ("speedup", format!("{:.2}", batch.speedup)),
        ]
    });
    let count = report.entries.len();
    Section::new(format!("Thread scaling, on a batch of {count}"), lines)
}

pub fn entries(report: &Report) -> Section {
    let lines = report.entries.iter().map(|entry| {
        let name = vec![("entry", entry.name.clone())];
        [name, entry.times.cells(), entry.details.cells()].concat()
    });
    Section::new("Entry points", lines)
}

pub fn comparison(comparison: &Comparison<'_>) -> Vec<Section> {
    let title = format!(
        "Against the saved run, with {} in common",
        comparison.matched
    );
    let mut sections = vec![Section::new(title, comparison.sums.iter().map(change))];
    let sides = [
        ("saved run", &comparison.only_saved),
        ("this run", &comparison.only_now),
    ];
    let unmatched = Vec::from_iter(sides.iter().flat_map(|&(side, names)| {
        let line =
            move |name: &&str| vec![("only in", side.to_owned()), ("entry", name.to_string())];
        names.iter().map(line)
    }));
    if !unmatched.is_empty() {
        sections.push(Section::new("Not compared", unmatched));
    }
    let verdict = format!("Result: {}", comparison.verdict());
    sections.push(Section::new(
        verdict,
        comparison.regressions.iter().map(change),
    ));
    sections
}

fn change(change: &Change<'_>) -> Line {
    let percent = match change.before > 0.0 {
        true => format!("{:+.1}%", 100.0 * (change.now / change.before - 1.0)),
        false => "-".to_owned(),
    };
    vec![
        ("entry", change.entry.to_owned()),
        ("measure", change.measure.name.to_owned()),
        ("saved", (change.measure.show)(change.before)),
        ("now", (change.measure.show)(change.now)),
        ("change", percent),
    ]
}
