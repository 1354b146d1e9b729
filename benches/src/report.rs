//! Prints the comparisons as a table.

use std::io::{self, Write};
use std::iter;
use std::path::Path;

use crate::Peer;
use crate::measure::Comparison;

/// The peer, the optimized tier and the fast tier.
type Sides = [f64; 3];

/// Below this many instructions, a few more make a large ratio.
const LARGE: f64 = 100.0;

/// The cells of one line.
struct Line {
    name: String,
    /// The time, then the peer's sizes, then its counts.
    groups: Vec<Sides>,
}

impl Line {
    fn of<P: Peer>(comparison: &Comparison<P::Figures>) -> Self {
        let sides = [&comparison.peer, &comparison.optimized, &comparison.fast];
        let file = Path::new(&comparison.file).file_stem().unwrap_or_default();
        let time = sides.map(|side| side.compile_us);
        let columns = P::SIZES.iter().chain(P::COUNTS);
        let figures = columns.map(|(_, read)| sides.map(|side| read(&side.figures).into()));
        Self {
            name: format!("{} {}", file.display(), comparison.entry),
            groups: iter::once(time).chain(figures).collect(),
        }
    }

    fn combined(name: &str, lines: &[Self], combine: fn(Vec<f64>) -> f64) -> Self {
        let cells = |at: usize, side: usize| lines.iter().map(move |line| line.groups[at][side]);
        let group = |at| [0, 1, 2].map(|side| combine(cells(at, side).collect()));
        Self {
            name: name.to_owned(),
            groups: (0..lines[0].groups.len()).map(group).collect(),
        }
    }

    fn print<P: Peer>(&self, out: &mut impl Write, width: usize) -> io::Result<()> {
        write!(out, "{:width$}", self.name)?;
        let (with_ratios, counts) = self.groups.split_at(1 + P::SIZES.len());
        for (at, &[peer, optimized, fast]) in with_ratios.iter().enumerate() {
            let ratio = |ours: f64| match at {
                0 => format!("{:5.1}", peer / ours),
                _ => format!("{:5.2}", ours / peer),
            };
            let [better, quicker] = [optimized, fast].map(ratio);
            write!(out, " | {peer:7.0} {optimized:6.0} {better} {quicker}")?;
        }
        for [peer, optimized, fast] in counts {
            write!(out, " | {peer:5.0} {optimized:4.0} {fast:4.0}")?;
        }
        writeln!(out)
    }
}

fn geometric_mean(all: Vec<f64>) -> f64 {
    (all.iter().map(|x| x.ln()).sum::<f64>() / all.len() as f64).exp()
}

fn print_heading<P: Peer>(out: &mut impl Write, width: usize) -> io::Result<()> {
    let name = P::NAME;
    let (mut titles, mut columns) = (String::new(), String::new());
    let sizes = P::SIZES.iter().map(|(title, _)| *title);
    for title in iter::once("compile µs; times faster").chain(sizes) {
        titles += &format!(" | {title:26}");
        columns += &format!(" | {name:>7}    opt  opt× fast×");
    }
    for (title, _) in P::COUNTS {
        titles += &format!(" | {title:15}");
        columns += &format!(" | {name:>5}  opt fast");
    }
    writeln!(out, "{:width$}{}", "", titles.trim_end())?;
    writeln!(out, "{:width$}{columns}", "")
}

pub fn print<P: Peer>(
    out: &mut impl Write,
    comparisons: &[Comparison<P::Figures>],
    runs: u32,
) -> io::Result<()> {
    let Some(first) = comparisons.first() else {
        return Ok(());
    };
    let mut lines = Vec::from_iter(comparisons.iter().map(Line::of::<P>));
    lines.extend([
        Line::combined("geometric mean", &lines, geometric_mean),
        Line::combined("total", &lines, |all| all.iter().sum()),
    ]);
    let names = lines.iter().map(|line| line.name.chars().count());
    let width = names.max().unwrap_or_default();

    let (version, count) = (&first.version, comparisons.len());
    writeln!(
        out,
        "{count} entry points; {version}; least thread CPU time of {runs} runs\n"
    )?;
    print_heading::<P>(out, width)?;
    lines
        .iter()
        .try_for_each(|line| line.print::<P>(out, width))?;
    ["optimized", "fast"]
        .into_iter()
        .enumerate()
        .try_for_each(|(tier, name)| {
            writeln!(out, "\n{name}:")?;
            print_extremes::<P>(out, &lines[..count], 1 + tier)?;
            print_summary::<P>(out, comparisons, tier)
        })
}

fn print_extremes<P: Peer>(out: &mut impl Write, lines: &[Line], side: usize) -> io::Result<()> {
    let worst = |group: usize, least_size: f64| {
        let large = lines
            .iter()
            .filter(|line| line.groups[group][0] >= least_size);
        large
            .map(|line| (line.groups[group][side] / line.groups[group][0], &line.name))
            .max_by(|a, b| a.0.total_cmp(&b.0))
    };
    if let Some((ratio, name)) = worst(0, 0.0) {
        writeln!(out, "  least lead: {:.1} times, on {name}", ratio.recip())?;
    }
    for (group, (title, _)) in (1..).zip(P::SIZES) {
        if let Some((ratio, name)) = worst(group, LARGE) {
            writeln!(
                out,
                "  {title}, worst from {LARGE} on: {ratio:.2}, on {name}"
            )?;
        }
    }
    Ok(())
}

fn print_summary<P: Peer>(
    out: &mut impl Write,
    comparisons: &[Comparison<P::Figures>],
    tier: usize,
) -> io::Result<()> {
    let pairs = comparisons
        .iter()
        .map(|both| (both, [&both.optimized, &both.fast][tier]));
    let from_text = pairs.clone().map(|(both, ours)| {
        [&both.peer, ours].map(|side| both.frontend_us + side.translation_us + side.compile_us)
    });
    let mean = geometric_mean(
        from_text
            .clone()
            .map(|[theirs, ours]| theirs / ours)
            .collect(),
    );
    let [theirs, ours] =
        [0, 1].map(|side| from_text.clone().map(|times| times[side]).sum::<f64>() / 1e3);
    writeln!(
        out,
        "  from source text: {mean:.1} times faster; in total {theirs:.1} ms against {ours:.1}, {:.1} times",
        theirs / ours
    )?;
    for (title, is_worse) in P::LOSSES {
        let count = pairs
            .clone()
            .filter(|(both, ours)| is_worse(&both.peer.figures, &ours.figures))
            .count();
        writeln!(out, "  {title}: {count} of {}", comparisons.len())?;
    }
    Ok(())
}
