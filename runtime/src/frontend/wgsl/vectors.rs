//! Makes every constant vector a flat list of scalars.
//!
//! naga keeps `vec3(vec2(1, 2), 3)` as it was written, and then pairs up the parts, not the
//! components, in `select` and in products of matrices. Indexing and swizzles also take a part that
//! is a zero value, such as `vec2f()`, for one component.
//!
//! Two operations that change no value mend this without knowing any type: `select(a, a, true)`
//! spells out a zero value, and a swizzle of all the components flattens the rest.

use std::ops::Range;

use super::edits::Edits;
use super::syntax::{Constness, Kind, Syntax};

/// A vector constructor with fewer arguments than components.
struct Nested {
    name: usize,
    open: usize,
    size: usize,
}

pub fn flatten_constructors(syntax: &Syntax<'_>, edits: &mut Edits<'_>) {
    let constructors = nested_constructors(syntax);
    let mut insertions = Vec::new();
    let may_have_zeros = !constructors.is_empty() && has_zero_values(syntax);
    for constructor in &constructors {
        let parts = syntax.items(constructor.open).filter(|_| may_have_zeros);
        // A part is written twice, so it must not hold another part that is.
        for part in parts.filter(|part| !has_any(&constructors, part)) {
            let bytes = syntax.bytes(part);
            let copy = edits.copy(bytes.clone());
            insertions.push((bytes.start, format!("select(({copy}), (")));
            insertions.push((bytes.end, "), true)".to_owned()));
        }
        let end = syntax
            .bytes(constructor.name..syntax.after(constructor.open))
            .end;
        insertions.push((end, format!(".{} ", &"xyzw"[..constructor.size])));
    }
    for (offset, text) in insertions {
        edits.insert(offset, text);
    }
}

fn has_any(constructors: &[Nested], tokens: &Range<usize>) -> bool {
    let first = constructors.partition_point(|nested| nested.name < tokens.start);
    constructors
        .get(first)
        .is_some_and(|nested| nested.name < tokens.end)
}

/// Whether there is a constructor without arguments, and `select` is there to spell it out.
fn has_zero_values(syntax: &Syntax<'_>) -> bool {
    let is_zero_value = |&name: &usize| {
        let open = syntax.after_template(name);
        (syntax.word(open), syntax.word(open + 1)) == ("(", ")")
            && syntax.kind(syntax.word(name)) != Some(Kind::Function)
    };
    syntax.calls.iter().any(is_zero_value) && syntax.is_predeclared("select")
}

/// Those that naga may evaluate, now or when it is given the values of overrides.
fn nested_constructors(syntax: &Syntax<'_>) -> Vec<Nested> {
    let mut constness = Constness::new(syntax);
    if syntax.has(Kind::Override) {
        // When naga resolves overrides, it sees through a `let` too.
        for name in (1..syntax.len()).filter(|&at| syntax.word_before(at) == "let") {
            if constness.may_be_constant(syntax.initializer(name)) {
                constness.lets.insert(syntax.word(name));
            }
        }
    }
    let has_aliases = syntax.has(Kind::Alias);
    let nested = |&name: &usize| {
        let mut ty = syntax.word(name);
        if has_aliases {
            ty = syntax.resolve_alias(ty);
        }
        let size = match ty {
            "vec3" | "vec3f" | "vec3h" | "vec3i" | "vec3u" => 3,
            "vec4" | "vec4f" | "vec4h" | "vec4i" | "vec4u" => 4,
            _ => return None,
        };
        let open = syntax.after_template(name);
        let is_nested = syntax.word(open) == "("
            && constness.may_be_constant(open..syntax.after(open))
            && (2..size).contains(&syntax.items(open).count())
            && syntax.declaration(ty).is_none();
        is_nested.then_some(Nested { name, open, size })
    };
    syntax.calls.iter().filter_map(nested).collect()
}
