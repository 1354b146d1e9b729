//! Prints the comparisons as a table.

use std::io::{self, Write};
use std::path::Path;

use crate::figures::Figures;
use crate::measure::Comparison;

/// RADV, the optimized tier and the fast tier.
type Sides<T> = [T; 3];

/// A figure of all three, and how much better or worse each tier is.
struct Measure {
    title: &'static str,
    figure: fn(&Figures) -> f64,
    /// From RADV's figure and ours.
    ratio: fn(f64, f64) -> f64,
}

const MEASURES: [Measure; 3] = [
    Measure {
        title: "compile µs; times faster",
        figure: |figures| figures.compile_us,
        ratio: |radv, ours| radv / ours,
    },
    Measure {
        title: "instructions; times RADV's",
        figure: |figures| figures.instructions.into(),
        ratio: |radv, ours| ours / radv,
    },
    Measure {
        title: "without waits and hints",
        figure: |figures| figures.working_instructions.into(),
        ratio: |radv, ours| ours / radv,
    },
];

type Count = fn(&Figures) -> u32;

const COUNTS: [(&str, Count); 3] = [
    ("VGPRs", |figures| figures.vector_registers),
    ("waves", |figures| figures.waves_per_simd),
    ("spills", |figures| figures.spills),
];

/// The cells of one line.
struct Line {
    name: String,
    measures: [Sides<f64>; 3],
    counts: [Sides<f64>; 3],
}

impl Line {
    fn of(comparison: &Comparison) -> Self {
        let sides = [&comparison.radv, &comparison.optimized, &comparison.fast];
        let file = Path::new(&comparison.file).file_stem().unwrap_or_default();
        Self {
            name: format!("{} {}", file.display(), comparison.entry),
            measures: MEASURES.map(|measure| sides.map(measure.figure)),
            counts: COUNTS.map(|(_, count)| sides.map(|side| count(side).into())),
        }
    }

    fn combined(name: &str, lines: &[Self], combine: fn(Vec<f64>) -> f64) -> Self {
        let cells = |group: fn(&Self) -> &[Sides<f64>; 3]| {
            let cell = |at: usize, side: usize| lines.iter().map(move |l| group(l)[at][side]);
            [0, 1, 2].map(|at| [0, 1, 2].map(|side| combine(cell(at, side).collect())))
        };
        Self {
            name: name.to_owned(),
            measures: cells(|line| &line.measures),
            counts: cells(|line| &line.counts),
        }
    }

    fn print(&self, out: &mut impl Write, width: usize) -> io::Result<()> {
        write!(out, "{:width$}", self.name)?;
        for (measure, [radv, optimized, fast]) in MEASURES.iter().zip(self.measures) {
            let [better, quicker] = [optimized, fast].map(|ours| (measure.ratio)(radv, ours));
            write!(
                out,
                " | {radv:7.0} {optimized:6.0} {better:5.2} {quicker:5.2}"
            )?;
        }
        for [radv, optimized, fast] in self.counts {
            write!(out, " | {radv:4.0} {optimized:4.0} {fast:4.0}")?;
        }
        writeln!(out)
    }
}

pub fn print(out: &mut impl Write, comparisons: &[Comparison], runs: u32) -> io::Result<()> {
    let Some(first) = comparisons.first() else {
        return Ok(());
    };
    let mut lines = Vec::from_iter(comparisons.iter().map(Line::of));
    let geometric_mean =
        |all: Vec<f64>| (all.iter().map(|x| x.ln()).sum::<f64>() / all.len() as f64).exp();
    lines.extend([
        Line::combined("geometric mean", &lines, geometric_mean),
        Line::combined("total", &lines, |all| all.iter().sum()),
    ]);
    let names = lines.iter().map(|line| line.name.chars().count());
    let width = names.max().unwrap_or_default();

    let (driver, count) = (&first.driver, comparisons.len());
    writeln!(
        out,
        "{count} entry points; {driver}; least thread CPU time of {runs} runs\n"
    )?;
    let titles = MEASURES
        .map(|measure| format!(" | {:26}", measure.title))
        .concat();
    let counts = COUNTS.map(|(title, _)| format!(" | {title:14}")).concat();
    writeln!(out, "{:width$}{titles}{}", "", counts.trim_end())?;
    let columns = " |    RADV    opt  opt× fast×".repeat(3) + &" | RADV  opt fast".repeat(3);
    writeln!(out, "{:width$}{columns}", "")?;
    lines.iter().try_for_each(|line| line.print(out, width))
}
