//! Plots as inline SVG.

use super::latency::Distribution;
use super::scaling::Batch;

const WIDTH: f64 = 760.0;
/// Okabe and Ito's, which the colour-blind can tell apart.
const COLOURS: [&str; 3] = ["#0072b2", "#d55e00", "#009e73"];

/// Makes any text safe as the content of an element or of a quoted attribute.
pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '&' | '<' | '>' | '"' | '\'' => escaped += &format!("&#{};", u32::from(character)),
            _ if character.is_control() => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(character),
        }
    }
    escaped
}

fn svg(height: f64, body: &str) -> String {
    format!(
        "<svg width=\"{WIDTH}\" height=\"{height}\" viewBox=\"0 0 {WIDTH} {height}\" \
         font-family=\"sans-serif\" font-size=\"12\">\n{body}</svg>\n"
    )
}

fn label(x: f64, y: f64, anchor: &str, text: &str) -> String {
    format!(
        "<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\">{}</text>\n",
        escape(text)
    )
}

fn stroke(points: impl IntoIterator<Item = (f64, f64)>, colour: &str, width: u32) -> String {
    let points = String::from_iter(points.into_iter().map(|(x, y)| format!("{x:.1},{y:.1} ")));
    format!(
        "<polyline points=\"{points}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"{width}\"/>\n"
    )
}

/// A horizontal bar for each name.
pub fn bars(bars: &[(String, f64)], show: fn(f64) -> String) -> String {
    const ROW: f64 = 22.0;
    const MOST_CHARACTERS: usize = 44;
    let characters = bars.iter().map(|(name, _)| name.chars().count()).max();
    let left = 16.0 + 7.5 * characters.unwrap_or(0).min(MOST_CHARACTERS) as f64;
    let most = bars
        .iter()
        .map(|bar| bar.1)
        .fold(f64::MIN_POSITIVE, f64::max);
    let bar = |(row, (name, value)): (usize, &(String, f64))| {
        // The end of a path says the most.
        let short = match name.chars().count().saturating_sub(MOST_CHARACTERS) {
            0 => name.clone(),
            excess => String::from_iter(['…'].into_iter().chain(name.chars().skip(excess + 1))),
        };
        let (y, length) = (row as f64 * ROW, value / most * (WIDTH - left - 90.0));
        let (colour, title) = (COLOURS[0], escape(name));
        format!(
            "<rect x=\"{left}\" y=\"{}\" width=\"{length:.1}\" height=\"16\" fill=\"{colour}\">\
             <title>{title}</title></rect>\n",
            y + 3.0
        ) + &label(left - 8.0, y + 15.0, "end", &short)
            + &label(left + length + 6.0, y + 15.0, "start", &show(*value))
    };
    svg(
        bars.len() as f64 * ROW,
        &String::from_iter(bars.iter().enumerate().map(bar)),
    )
}

/// The share of requests that took at most each time, which is on a logarithmic axis.
pub fn latency(levels: &[Distribution]) -> String {
    let decade = |us: f64| us.max(0.01).log10();
    let decades = || {
        levels
            .iter()
            .flat_map(|level| &level.curve)
            .map(|&us| decade(us))
    };
    let first = decades().reduce(f64::min).unwrap_or(0.0).floor() as i32;
    let last = decades().reduce(f64::max).unwrap_or(0.0).floor() as i32 + 1;
    let time = |decade: i32| match decade {
        ..0 => format!("{} ns", 10_f64.powi(decade + 3)),
        0..3 => format!("{} µs", 10_f64.powi(decade)),
        3..6 => format!("{} ms", 10_f64.powi(decade - 3)),
        _ => format!("{} s", 10_f64.powi(decade - 6)),
    };
    let series = levels.iter().map(|level| {
        let points = (0..)
            .zip(&level.curve)
            .map(|(percent, &us)| (decade(us), f64::from(percent)));
        (level.level.as_str(), points.collect())
    });
    let x = Axis::new(
        "latency",
        (first..=last).map(|decade| (decade.into(), time(decade))),
    );
    let percents = [0.0, 25.0, 50.0, 75.0, 100.0].map(|percent| (percent, format!("{percent}%")));
    lines(&x, &Axis::new("requests answered", percents), series)
}

pub fn scaling(batches: &[Batch]) -> String {
    if batches.len() < 2 {
        return String::new();
    }
    let threads = || batches.iter().map(|batch| batch.threads as f64);
    let speedups = || batches.iter().map(|batch| batch.speedup);
    let x = Axis::new("threads", threads().map(|count| (count, count.to_string())));
    let step = (threads().chain(speedups()).fold(1.0, f64::max) / 2.0).ceil() / 2.0;
    let ticks = (0..=4).map(|tick| f64::from(tick) * step);
    let y = Axis::new(
        "speedup",
        ticks.map(|speedup| (speedup, format!("{speedup}×"))),
    );
    let series = [
        ("measured", threads().zip(speedups()).collect()),
        ("ideal", threads().zip(threads()).collect()),
    ];
    lines(&x, &y, series)
}

/// It runs from the first of at least two ticks to the last.
struct Axis {
    title: &'static str,
    ticks: Vec<(f64, String)>,
}

impl Axis {
    fn new(title: &'static str, ticks: impl IntoIterator<Item = (f64, String)>) -> Self {
        let ticks = ticks.into_iter().collect();
        Self { title, ticks }
    }

    fn place(&self, value: f64, from: f64, to: f64) -> f64 {
        let (first, last) = (self.ticks[0].0, self.ticks[self.ticks.len() - 1].0);
        from + (value - first) / (last - first) * (to - from)
    }
}

fn lines<'a>(
    x: &Axis,
    y: &Axis,
    series: impl IntoIterator<Item = (&'a str, Vec<(f64, f64)>)>,
) -> String {
    let (left, right, top, bottom) = (50.0, WIDTH - 130.0, 30.0, 250.0);
    let mut body = label(0.0, 14.0, "start", y.title);
    body += &label((left + right) / 2.0, bottom + 38.0, "middle", x.title);
    for (value, text) in &x.ticks {
        let at = x.place(*value, left, right);
        body += &stroke([(at, top), (at, bottom)], "#ddd", 1);
        body += &label(at, bottom + 18.0, "middle", text);
    }
    for (value, text) in &y.ticks {
        let at = y.place(*value, bottom, top);
        body += &stroke([(left, at), (right, at)], "#ddd", 1);
        body += &label(left - 8.0, at + 4.0, "end", text);
    }
    for (row, ((name, points), colour)) in series.into_iter().zip(COLOURS).enumerate() {
        let place = |(across, up)| (x.place(across, left, right), y.place(up, bottom, top));
        body += &stroke(points.into_iter().map(place), colour, 2);
        let at = top + 10.0 + 20.0 * row as f64;
        body += &stroke([(right + 15.0, at), (right + 35.0, at)], colour, 3);
        body += &label(right + 42.0, at + 4.0, "start", name);
    }
    svg(bottom + 46.0, &body)
}
