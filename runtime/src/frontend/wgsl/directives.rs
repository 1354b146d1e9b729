//! Blanks the directives that naga refuses although it has their features.

use std::borrow::Cow;
use std::ops::Range;

use crate::frontend::tokens::tokens;

/// Where naga has only part of a feature, it reports the use that it cannot take.
const UNKNOWN_TO_NAGA: [(&str, &str); 6] = [
    ("enable", "subgroups"),
    ("requires", "unrestricted_pointer_parameters"),
    ("requires", "subgroup_id"),
    ("requires", "subgroup_uniformity"),
    ("requires", "immediate_address_space"),
    ("requires", "texture_formats_tier1"),
];

/// Reads only the directives, which come first. Every byte keeps its offset.
pub fn blank_unknown(text: &str) -> Cow<'_, str> {
    let mut adapted = Cow::Borrowed(text);
    let mut tokens = tokens(text);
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
