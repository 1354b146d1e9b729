//! GLSL text to a [`naga::Module`].
//!
//! ```text
//! files → preprocess → tokens → syntax → tree → lower → module
//! ```
//!
//! `preprocess` and `syntax` know no types. `lower` resolves names, checks types, folds constants
//! and builds the module, all in one walk from `main`. It reports whatever is wrong with a shader
//! in GLSL's own terms, so naga's validator should find nothing to refuse.
//!
//! Specialization constants get their values here, and not later from naga, so they may do all that
//! any constant does. The module declares an override for each, which nothing refers to.
//!
//! Two facts that naga's IR has no place for travel as names: see [`PRECISE`] and [`INTEGER_TEXELS`].

mod error;
mod fold;
mod lower;
mod preprocess;
mod syntax;
mod types;

use std::collections::BTreeMap;
use std::sync::Arc;

use bumpalo::Bump;

pub use self::error::{Error, ErrorKind};
pub use self::preprocess::include_directives;

/// A hash of this crate's sources, for cache keys.
pub const SOURCE_HASH: &str = env!("SOURCE_HASH");

/// The name of each product that must be rounded before it is added to anything. No other
/// expression has a name.
pub const PRECISE: &str = "__precise";

/// The name of a texture type that is declared with floats, because naga samples nothing else, but
/// whose texels are integers. The shader reinterprets the bits.
pub const INTEGER_TEXELS: &str = "__integer_texels";

/// The stage that a shader is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Stage {
    Vertex,
    Fragment,
    Compute,
}

/// Given the index of a file and a path that it includes, says which file is meant, or why none is.
pub type Resolver<'a> = &'a dyn Fn(u32, &str) -> Result<u32, String>;

/// A shader, and all else that decides its module.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    /// The stage of its `main`.
    pub stage: Stage,
    /// The shader's own text, and then those of the files that it may include. Spans count bytes as
    /// if these were joined, with one byte between each and the next.
    pub files: &'a [&'a str],
    /// Finds the file for an `#include`.
    pub resolve: Resolver<'a>,
    /// Macros that are defined before the first line.
    pub defines: &'a BTreeMap<String, String>,
    /// Values for specialization constants, by their `constant_id` in decimal. Other keys are ignored.
    pub constants: &'a BTreeMap<String, f64>,
    /// Whether the module is for a compiler that does not know [`INTEGER_TEXELS`].
    pub is_portable: bool,
}

/// A shader's module, and what the module cannot say about its interface.
#[derive(Debug)]
pub struct Parsed {
    /// It has one entry point, `main`.
    pub module: naga::Module,
    /// The locations that a vertex shader writes for the next stage, or that a fragment shader reads.
    pub varyings: Vec<Varying>,
    /// The uniform buffers that have members with initial values, each with all its bytes.
    pub initial_values: Vec<(naga::ResourceBinding, Vec<u8>)>,
}

/// One location between the vertex and the fragment stage.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Varying {
    /// The variable, or the way to a part of it, as in `uv` or `Block.lights[1]`.
    pub name: String,
    /// The type of that part, as in `vec2`.
    pub ty: String,
    /// Its location in the module.
    pub location: u32,
    /// Whether the source gives the location. Otherwise the stages are matched by name.
    pub has_location: bool,
}

/// A `#line`, which renumbers the rest of the file that it is in.
#[derive(Clone, Debug)]
pub struct LineDirective {
    /// A byte in its last line, as spans count them.
    pub offset: u32,
    /// The number of that line.
    pub line: i64,
    /// The name that the file goes by from there on, if a directive has given one.
    pub file: Option<Arc<str>>,
}

/// Builds the module of a shader, or reports its first error. Either way, it adds to `lines` the
/// directives that it has read. It fits on any thread's stack.
pub fn parse(source: Source<'_>, lines: &mut Vec<LineDirective>) -> Result<Parsed, Error> {
    let arena = Bump::new();
    let mut names = preprocess::Names::default();
    let (tokens, dialect) = preprocess::run(&arena, &mut names, source, lines)?;
    let unit = syntax::parse(&arena, &names, &tokens)?;
    drop(tokens);
    Ok(lower::run(&arena, &mut names, &unit, dialect, source)?)
}
