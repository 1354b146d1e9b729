//! Parses WGSL with naga, and steers it around what it would misread or take too long over.
//!
//! naga evaluates constants while it parses, so most faults cannot be mended in its result. The
//! text is therefore edited first, into WGSL that means the same and that naga reads correctly.
//! Most shaders need no edit. `docs/wgsl.md` describes the effects for users.

mod bitcasts;
mod clues;
mod cost;
mod directives;
mod edits;
mod errors;
mod layouts;
mod sieve;
mod skim;
mod syntax;
mod tables;
mod vectors;
mod weights;

use self::edits::Edits;
use self::skim::Skimmed;
use self::syntax::{Kind, Syntax};
use self::weights::Weights;
use super::limits::{self, Extent};
use super::source_map::{Refusal, SourceMap};
use super::tokens::tokens;
use crate::error::Failure;

/// The edits put each vector constructor a few levels deeper than it was written.
const ADDED_NESTING: usize = 8;

pub(super) fn parse(text: &str, map: &mut SourceMap) -> Result<naga::Module, Failure> {
    let text = &*directives::blank_unknown(text);
    if let Some(parsed) = skim::skim(text).and_then(|skimmed| parse_skimmed(text, skimmed, map)) {
        return parsed;
    }
    let tokens = Vec::from_iter(tokens(text));
    let extent = limits::measure_text(text, tokens.iter().cloned());
    let extent = extent.map_err(|it| map.point_at_bytes(it))?;
    with_stack(extent, || {
        let syntax = Syntax::new(text, tokens, true);
        let mut edits = Edits::new(text);
        let weights = Weights::new(&syntax);
        let hoisted = tables::hoist_elements(&syntax, &weights, &mut edits);
        cost::check(&syntax, &weights, &hoisted).map_err(|it| map.point_at_bytes(it))?;
        edit_and_parse(&syntax, edits, map)
    })
}

/// `None` if the tokens that were skimmed are not enough for this shader.
fn parse_skimmed(
    text: &str,
    skimmed: Skimmed<'_>,
    map: &mut SourceMap,
) -> Option<Result<naga::Module, Failure>> {
    with_stack(skimmed.extent, || {
        let syntax = Syntax::new(text, skimmed.tokens, false);
        // Through an alias or an override, any call and any `let` may be a constant vector.
        let mut names = syntax.declarations.iter().map(|it| syntax.word(it.name));
        let has_vector_alias = syntax.has(Kind::Alias)
            && names.any(|name| syntax.resolve_alias(name).starts_with("vec"));
        let may_hide_vectors = has_vector_alias || syntax.has(Kind::Override);
        let is_enough =
            !may_hide_vectors && cost::is_surely_cheap(&syntax, &skimmed.code, &skimmed.counts);
        is_enough.then(|| edit_and_parse(&syntax, Edits::new(text), map))
    })
}

fn with_stack<T>(mut extent: Extent, work: impl FnOnce() -> T) -> T {
    extent.nesting += ADDED_NESTING;
    extent.with_stack(work)
}

fn edit_and_parse(
    syntax: &Syntax<'_>,
    mut edits: Edits<'_>,
    map: &mut SourceMap,
) -> Result<naga::Module, Failure> {
    vectors::flatten_constructors(syntax, &mut edits);
    let bitcasts = bitcasts::wrap(syntax, &mut edits);
    let attributes = layouts::export_attributes(syntax, &mut edits);

    let edited = edits.apply(&mut map.runs);
    let parsed = naga::front::wgsl::parse_str(&edited);
    let mut module = parsed.map_err(|error| errors::explain(&error, &edited, map))?;
    bitcasts::define(&mut module, &bitcasts).map_err(|it| map.point_at_bytes(it))?;
    layouts::correct(&mut module, &attributes).map_err(|it| map.point_at_bytes(it))?;
    Ok(module)
}
