//! A run as one HTML page, without scripts or links.

use super::compare::{Comparison, show_bytes, show_time};
use super::plots::{self, escape};
use super::report::{Entry, Report};
use super::sections::{self, Section};
use crate::table;

/// How many entry points a plot shows. The table has them all.
const MOST_BARS: usize = 15;

const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>hotshade bench</title>
<style>
body { font: 15px/1.4 system-ui, sans-serif; color: #222; background: #fff; max-width: 60em; margin: 2em auto; padding: 0 1em }
h2 { font-size: 1.15em; margin-top: 2em }
svg { display: block; max-width: 100%; height: auto; margin-bottom: 1em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2em .7em; border-bottom: 1px solid #ddd; text-align: right; white-space: nowrap }
.words { text-align: left; white-space: normal; overflow-wrap: anywhere }
</style>
<h1>hotshade bench</h1>
"#;

pub fn html(report: &Report, comparison: Option<&Comparison<'_>>) -> String {
    let Report {
        hotshade,
        flags,
        runs,
        ..
    } = report;
    let mut page =
        HEAD.to_owned() + &paragraph(&format!("Hotshade {hotshade}, {flags} --runs {runs}"));
    if let Some(comparison) = comparison {
        page.extend(
            comparison
                .other_flags
                .iter()
                .map(|text| paragraph(&format!("Note: {text}."))),
        );
        page.extend(
            sections::comparison(comparison)
                .iter()
                .map(|part| section(part, "")),
        );
    }
    let [totals, latency, passes, memory, scaling] = sections::summary(report);
    let pass_times = Vec::from_iter(report.passes().into_iter().map(|pass| (pass.name, pass.us)));
    let heaps = largest(report, |entry| entry.details.peak_heap_bytes as f64);
    let slowest = largest(report, |entry| entry.times.first_us.unwrap_or_default());
    let slowest =
        paragraph("The longest first compiles, in CPU time:") + &plots::bars(&slowest, show_time);
    page.extend([
        section(&totals, &slowest),
        section(&latency, &plots::latency(&report.latency)),
        section(&passes, &plots::bars(&pass_times, show_time)),
        section(&memory, &plots::bars(&heaps, show_bytes)),
        section(&scaling, &plots::scaling(&report.scaling)),
        section(&sections::entries(report), ""),
    ]);
    page + "</html>\n"
}

fn largest(report: &Report, value: fn(&Entry) -> f64) -> Vec<(String, f64)> {
    let mut bars = Vec::from_iter(
        report
            .entries
            .iter()
            .map(|entry| (entry.name.clone(), value(entry))),
    );
    bars.sort_by(|a, b| b.1.total_cmp(&a.1));
    bars.truncate(MOST_BARS);
    bars
}

fn paragraph(text: &str) -> String {
    format!("<p>{}</p>\n", escape(text))
}

fn section(section: &Section, plot: &str) -> String {
    let mut html = format!("<h2>{}</h2>\n{plot}", escape(&section.title));
    let Some(first) = section.lines.first() else {
        return html;
    };
    let cell = |tag: &str, heading: &str, text: &str| {
        let class = if table::holds_words(heading) {
            " class=\"words\""
        } else {
            ""
        };
        format!("<{tag}{class}>{}</{tag}>", escape(text))
    };
    html += "<table>\n<tr>";
    html.extend(
        first
            .iter()
            .map(|(heading, _)| cell("th", heading, heading)),
    );
    for line in &section.lines {
        html += "</tr>\n<tr>";
        html.extend(line.iter().map(|(heading, text)| cell("td", heading, text)));
    }
    html + "</tr>\n</table>\n"
}
