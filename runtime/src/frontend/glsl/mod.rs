//! Brings everyday GLSL through naga's front end, which takes only part of the language and gives
//! some of that part the wrong meaning.
//!
//! ```text
//! files → preprocess → rewrite → naga → patch → module
//! ```
//!
//! `rewrite` knows no types. It turns the tokens into forms that naga gets right, and declares what
//! naga lacks as stand-ins: structs for textures, prototypes for built-in functions. naga resolves
//! types and overloads. `patch` then replaces the stand-ins and lays out memory. Every token keeps
//! its place in the user's files. `docs/glsl.md` says what users see of all this.

mod hints;
mod integers;
mod library;
mod macros;
mod opaque;
mod patch;
mod preprocess;
mod resources;
mod rewrite;
mod token;

use std::collections::BTreeMap;

use bumpalo::Bump;
use naga::ShaderStage;
use tracing::info_span;

use self::hints::Hints;
pub(crate) use self::preprocess::include_directives;
use super::limits::Extent;
use super::source_map::{Place, SourceMap};
use crate::ErrorKind;
use crate::error::Failure;
use crate::includes::Includes;

/// Starts the names that we make up. GLSL reserves names with two underscores in a row.
const PREFIX: &str = "hs__";

/// Starts a name of the user's that naga takes for a keyword.
const ESCAPE: &str = "hs___";

/// How deeply expressions, statements, macro calls and includes may nest.
const MAX_DEPTH: usize = 1000;

fn too_deep(what: &str) -> String {
    format!("{what} are nested beyond the limit of {MAX_DEPTH} levels")
}

/// A message or a name, in the user's words.
pub(super) fn without_prefixes(text: &str) -> String {
    text.replace(ESCAPE, "").replace(PREFIX, "")
}

/// An error at a place in the user's files.
#[derive(Clone)]
struct Problem {
    kind: ErrorKind,
    at: Place,
    message: String,
}

type Result<T> = std::result::Result<T, Problem>;

pub(super) fn parse(
    stage: ShaderStage,
    text: &str,
    includes: &Includes,
    defines: &BTreeMap<String, String>,
    map: &mut SourceMap,
) -> std::result::Result<naga::Module, Failure> {
    let extent = Extent {
        nesting: MAX_DEPTH,
        declarations: 0,
    };
    extent.with_stack(|| adapt_and_parse(stage, text, includes, defines, map))
}

fn adapt_and_parse(
    stage: ShaderStage,
    text: &str,
    includes: &Includes,
    defines: &BTreeMap<String, String>,
    map: &mut SourceMap,
) -> std::result::Result<naga::Module, Failure> {
    let arena = Bump::new();
    let report = |map: &SourceMap, problem: Problem| {
        map.point_at(
            Failure::new(problem.kind, problem.message),
            [(problem.at, "")],
        )
    };
    let tokens =
        info_span!("preprocess").in_scope(|| preprocess::run(&arena, text, includes, defines));
    let tokens = rewrite::without_no_ops(&tokens.map_err(|problem| report(map, problem))?);
    let mut hints = Hints::default();
    let (parsed, facts, adapted, extent) = loop {
        let rewritten =
            info_span!("rewrite").in_scope(|| rewrite::run(&arena, stage, &tokens, &hints));
        let (pieces, facts) = rewritten.map_err(|problem| report(map, problem))?;
        let mut adapted = String::with_capacity(text.len());
        map.pieces.clear();
        for piece in pieces {
            map.pieces.push((adapted.len() as u32, piece.at));
            adapted.push_str(piece.text);
            adapted.push(' ');
        }
        let extent = super::measure(&adapted, map)?;
        match extent
            .with_stack(|| naga::front::glsl::Frontend::default().parse(&stage.into(), &adapted))
        {
            Err(errors) if hints.learn(&errors.errors, &adapted) => {}
            parsed => break (parsed, facts, adapted, extent),
        }
    };
    let module = parsed.map_err(|errors| {
        let errors = errors.errors.iter();
        let mut all = Vec::from_iter(errors.map(|error| (error.meta, describe(&error.kind))));
        let first = all.first_mut().map(|(_, message)| std::mem::take(message));
        let failure = Failure::new(ErrorKind::Parse, first.unwrap_or_default());
        map.locate(failure, all.iter().map(|(span, label)| (*span, &**label)))
    })?;
    let _span = info_span!("patch").entered();
    let patched = extent.with_stack(|| {
        let module = module;
        patch::run(&module, &facts, &adapted)
    });
    patched.map_err(|refusal| {
        let failure = Failure::new(refusal.kind, refusal.message);
        map.locate(failure, [(refusal.span, "")])
    })
}

fn describe(error: &naga::front::glsl::ErrorKind) -> String {
    if let naga::front::glsl::ErrorKind::UnsupportedMatrixWithTwoRowsInStd140 { columns } = error {
        return format!("a matrix with two rows cannot be in a struct here: use `vec2[{columns}]`");
    }
    let message = error.to_string();
    match message.strip_prefix("Unknown function ") {
        Some(name) => format!("there is no function {name} that takes these arguments"),
        None => message,
    }
}
