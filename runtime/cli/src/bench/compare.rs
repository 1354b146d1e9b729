//! Compares a run with a saved one, by CPU time and heap: wall time is too noisy to fail on.

use bytesize::ByteSize;

use super::cpu::Times;
use super::report::{Entry, Report};
use crate::plural::counted;

pub struct Measure {
    pub name: &'static str,
    of: fn(&Entry) -> f64,
    pub show: fn(f64) -> String,
    /// Less growth than this in one entry point is noise, whatever its percentage.
    noise: f64,
}

const MEASURES: &[Measure] = &[
    Measure {
        name: "front end",
        of: |entry| entry.times.frontend_us,
        show: show_time,
        noise: 20.0,
    },
    Measure {
        name: "compile",
        of: |entry| entry.times.compile_us,
        show: show_time,
        noise: 20.0,
    },
    Measure {
        name: "peak heap",
        of: |entry| entry.details.peak_heap_bytes as f64,
        show: show_bytes,
        noise: 16384.0,
    },
];

pub fn show_time(us: f64) -> String {
    format!("{us:.1} µs")
}

pub fn show_bytes(bytes: f64) -> String {
    ByteSize(bytes as u64).to_string()
}

#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub entry: &'a str,
    pub measure: &'static Measure,
    pub before: f64,
    pub now: f64,
}

pub struct Comparison<'a> {
    /// The number of entry points that both runs have.
    pub matched: usize,
    /// Each measure, summed over those.
    pub sums: Vec<Change<'a>>,
    pub regressions: Vec<Change<'a>>,
    pub only_saved: Vec<&'a str>,
    pub only_now: Vec<&'a str>,
    /// Says so if the runs were made with different flags.
    pub other_flags: Option<String>,
    tolerance: f64,
}

impl<'a> Comparison<'a> {
    /// The tolerance is in percent.
    pub fn new(saved: &'a Report, now: &'a Report, tolerance: f64) -> Self {
        let by_name = saved.entries_by_name();
        let pair = |entry: &'a Entry| Some((*by_name.get(entry.name.as_str())?, entry));
        let pairs = Vec::from_iter(now.entries.iter().filter_map(pair));
        let (mut sums, mut regressions) = (Vec::new(), Vec::new());
        for measure in MEASURES.iter().filter(|_| !pairs.is_empty()) {
            let changes = pairs.iter().map(|&(before, now)| Change {
                entry: &now.name,
                measure,
                before: (measure.of)(before),
                now: (measure.of)(now),
            });
            let sum = Change {
                entry: "(sum)",
                measure,
                before: changes.clone().map(|change| change.before).sum(),
                now: changes.clone().map(|change| change.now).sum(),
            };
            let beyond_noise = changes.filter(|change| change.now - change.before > measure.noise);
            let candidates = beyond_noise.chain([sum]);
            regressions
                .extend(candidates.filter(|change| exceeds(change.before, change.now, tolerance)));
            sums.push(sum);
        }
        let other_flags = (saved.flags != now.flags).then(|| {
            format!(
                "the saved run has `{}`, and this one `{}`",
                saved.flags, now.flags
            )
        });
        Self {
            matched: pairs.len(),
            sums,
            regressions,
            only_saved: only_in(saved, now),
            only_now: only_in(now, saved),
            other_flags,
            tolerance,
        }
    }

    pub fn verdict(&self) -> String {
        let tolerance = self.tolerance;
        match self.regressions.len() {
            _ if self.matched == 0 => "nothing to compare".to_owned(),
            0 => format!("no regression beyond {tolerance}%"),
            count => {
                let regressions = counted(count as u64, "regression", "regressions");
                format!("{regressions} beyond {tolerance}%")
            }
        }
    }
}

pub fn looks_slower(before: Times, now: Times, tolerance: f64) -> bool {
    exceeds(before.frontend_us, now.frontend_us, tolerance)
        || exceeds(before.compile_us, now.compile_us, tolerance)
}

/// A time of zero says only that the clock was too coarse.
fn exceeds(before: f64, now: f64, tolerance: f64) -> bool {
    before > 0.0 && now > before * (1.0 + tolerance / 100.0)
}

fn only_in<'a>(report: &'a Report, other: &Report) -> Vec<&'a str> {
    let others = other.entries_by_name();
    let names = report.entries.iter().map(|entry| entry.name.as_str());
    names.filter(|name| !others.contains_key(name)).collect()
}
