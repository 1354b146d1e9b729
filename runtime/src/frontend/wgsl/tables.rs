//! Keeps naga from copying a whole constant table for each element that a function reads.
//!
//! For `T[3]` in a function, naga copies all of `T` into the function, and then picks the element.
//! At module scope it picks the element in place. So such an expression becomes a constant of its
//! own, which has the same type and value, and is abstract if the element is.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::edits::Edits;
use super::syntax::{Kind, Syntax};
use super::weights::Weights;

/// Copying a constant with fewer nodes costs no more than declaring another.
const TABLE_NODES: u64 = 32;

/// By the token that names a table, how many of the accessors after it were moved out with it.
pub type Hoisted = FxHashMap<usize, usize>;

pub fn hoist_elements(
    syntax: &Syntax<'_>,
    weights: &Weights<'_>,
    edits: &mut Edits<'_>,
) -> Hoisted {
    let is_table = |name: &str| {
        weights
            .get(name)
            .is_some_and(|weight| weight.nodes(0) >= TABLE_NODES)
            && is_module_constant(syntax, name)
    };
    let mut hoisted = Hoisted::default();
    let mut constants = syntax.names_of(Kind::Constant);
    if !constants.any(|name| is_table(syntax.word(name))) {
        return hoisted;
    }
    let (mut names, mut end) = (FxHashMap::default(), 0);
    for at in syntax.functions.iter().cloned().flatten() {
        let is_accessed = matches!(syntax.word(at + 1), "[" | ".");
        if at < end || !is_accessed || !syntax.is_name(at) || !is_table(syntax.word(at)) {
            continue;
        }
        let mut accessors = 0;
        end = at + 1;
        while let Some(next) = after_constant_accessor(syntax, end) {
            (end, accessors) = (next, accessors + 1);
        }
        if accessors > 0 {
            let (bytes, source) = (syntax.bytes(at..end), syntax.source(at..end));
            let name = names.entry(source).or_insert_with(|| {
                edits.declare(bytes.clone(), |name| format!("const {name} = {source};"))
            });
            edits.replace(bytes, format!("{name} "));
            hoisted.insert(at, accessors);
        }
    }
    hoisted
}

fn is_module_constant(syntax: &Syntax<'_>, name: &str) -> bool {
    syntax.kind(name) == Some(Kind::Constant) && !syntax.may_be_shadowed(name)
}

fn after_constant_accessor(syntax: &Syntax<'_>, at: usize) -> Option<usize> {
    let means_the_same_anywhere = |mut tokens: Range<usize>| {
        tokens.all(|at| {
            let word = syntax.word(at);
            !syntax.is_name(at)
                || is_module_constant(syntax, word)
                || (matches!(word, "i32" | "u32") && syntax.is_predeclared(word))
        })
    };
    match syntax.word(at) {
        "." => Some(at + 2),
        "[" if means_the_same_anywhere(at..syntax.after(at)) => Some(syntax.after(at)),
        _ => None,
    }
}
