//! Lines up columns of text.

/// The heading and the content of each cell.
pub type Line = Vec<(&'static str, String)>;

/// Whether a column holds words, which go to the left, rather than numbers.
pub fn holds_words(heading: &str) -> bool {
    matches!(
        heading,
        "pipeline" | "file" | "entry" | "cache" | "request" | "pass" | "measure" | "only in"
    )
}

/// The headings and then the lines, or nothing if there are no lines.
pub fn text(lines: &[Line]) -> Vec<String> {
    aligned(lines, holds_words)
}

/// The same where every column holds words.
pub fn of_words(lines: &[Line]) -> Vec<String> {
    aligned(lines, |_| true)
}

fn aligned(lines: &[Line], holds_words: fn(&str) -> bool) -> Vec<String> {
    let Some(first) = lines.first() else {
        return Vec::new();
    };
    let headings = Vec::from_iter(first.iter().map(|(name, _)| (*name, (*name).to_owned())));
    let lines = || std::iter::once(&headings).chain(lines);
    let width = |column: usize| lines().map(|line| line[column].1.chars().count()).max();
    let widths = Vec::from_iter((0..headings.len()).filter_map(width));
    let pad = |((name, cell), width): (&(&str, String), &usize)| {
        // A name can be longer than the widest padding that `format!` allows.
        let padding = " ".repeat(width - cell.chars().count());
        match holds_words(name) {
            true => format!("{cell}{padding}"),
            false => format!("{padding}{cell}"),
        }
    };
    let join = |line: &Line| Vec::from_iter(line.iter().zip(&widths).map(pad)).join("  ");
    lines()
        .map(|line| join(line).trim_end().to_owned())
        .collect()
}
