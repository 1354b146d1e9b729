//! Parses WGSL, after blanking the directives that naga refuses although it has their features.

use std::borrow::Cow;
use std::ops::Range;

use super::source_map::SourceMap;
use crate::ErrorKind;
use crate::error::Failure;

/// Where naga has only part of a feature, it reports the use that it cannot take.
const UNKNOWN_TO_NAGA: [(&str, &str); 6] = [
    ("enable", "subgroups"),
    ("requires", "unrestricted_pointer_parameters"),
    ("requires", "subgroup_id"),
    ("requires", "subgroup_uniformity"),
    ("requires", "immediate_address_space"),
    ("requires", "texture_formats_tier1"),
];

pub(super) fn parse(text: &str, map: &SourceMap) -> Result<naga::Module, Failure> {
    let parsed =
        super::measure(text, map)?.with_stack(|| naga::front::wgsl::parse_str(&adapt(text)));
    parsed.map_err(|error| {
        let failure = Failure::new(ErrorKind::Parse, error.message());
        let failure = failure.with_notes(error.notes().map(str::to_owned).collect());
        map.locate(failure, error.labels())
    })
}

/// Reads only the directives, which come first. Every byte keeps its offset.
fn adapt(text: &str) -> Cow<'_, str> {
    let mut adapted = Cow::Borrowed(text);
    let mut tokens = super::tokens::tokens(text);
    let word = |token: &Range<usize>| &text[token.clone()];
    while let Some(keyword) = tokens.next()
        && matches!(word(&keyword), "enable" | "requires" | "diagnostic")
    {
        let mut directive = vec![keyword.clone()];
        while directive.last().is_some_and(|last| word(last) != ";") {
            let Some(token) = tokens.next() else {
                return adapted;
            };
            directive.push(token);
        }
        let mut blank = Vec::new();
        for pair in directive[1..].chunks_exact(2) {
            if UNKNOWN_TO_NAGA.contains(&(word(&keyword), word(&pair[0]))) {
                // A list may end with a comma, so the one before the last name can stay.
                blank.push(&pair[0]);
                blank.extend((word(&pair[1]) == ",").then_some(&pair[1]));
            }
        }
        if !blank.is_empty() && blank.len() + 2 == directive.len() {
            blank = directive.iter().collect();
        }
        for token in blank {
            let spaces = " ".repeat(token.len());
            adapted.to_mut().replace_range(token.clone(), &spaces);
        }
    }
    adapted
}
