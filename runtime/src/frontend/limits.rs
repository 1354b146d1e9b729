//! What is measured before naga runs, since naga recurses and has no limits of its own.
//!
//! A shader beyond a limit is refused. Any other gets a stack that is large enough for it, whichever
//! thread it is on. `docs/semantics.md` states the limits.

use std::ops::Range;

use super::source_map::Refusal;
use crate::ErrorKind;
use crate::abi::MAX_IMMEDIATE_BYTES;
use crate::error::Failure;

pub const MAX_SOURCE_BYTES: usize = 4 << 20;
pub const MAX_NESTING: usize = 4096;
/// naga's validator keeps a table of functions by global variables.
pub const MAX_DECLARATIONS: usize = 16_384;

/// These hold for an unoptimised build of naga too. The system commits only what is used.
const STACK_BYTES: usize = 256 << 10;
const STACK_BYTES_PER_LEVEL: usize = 40 << 10;
const STACK_BYTES_PER_DECLARATION: usize = 1 << 10;

/// How far naga may recurse over a shader.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub nesting: usize,
    /// Each may refer to the next.
    pub declarations: usize,
}

impl Extent {
    pub fn check(self) -> Result<Self, Failure> {
        let message = if self.nesting > MAX_NESTING {
            format!(
                "the nesting is beyond the limit of {MAX_NESTING} levels, \
                 where each operator and each `else if` of a chain is one"
            )
        } else if self.declarations > MAX_DECLARATIONS {
            format!("the shader is beyond the limit of {MAX_DECLARATIONS} declarations")
        } else {
            return Ok(self);
        };
        Err(Failure::new(ErrorKind::Limit, message))
    }

    /// Runs `work` on this thread, and on a new stack if too little is left of its own.
    pub fn with_stack<T>(self, work: impl FnOnce() -> T) -> T {
        let bytes = STACK_BYTES
            + self.nesting * STACK_BYTES_PER_LEVEL
            + self.declarations * STACK_BYTES_PER_DECLARATION;
        stacker::maybe_grow(bytes, bytes, work)
    }
}

pub fn check_source_size(bytes: usize) -> Result<(), Failure> {
    let message =
        || format!("the source has {bytes} bytes, beyond the limit of {MAX_SOURCE_BYTES}");
    match bytes <= MAX_SOURCE_BYTES {
        true => Ok(()),
        false => Err(Failure::new(ErrorKind::Limit, message())),
    }
}

/// naga's validator overflows on a large block of immediate data.
pub fn check_immediates(module: &naga::Module) -> Result<(), Failure> {
    let globals = module.global_variables.iter().map(|(_, global)| global);
    let immediates = globals.filter(|global| global.space == naga::AddressSpace::Immediate);
    let types = immediates.filter_map(|global| module.types.get_handle(global.ty).ok());
    match types
        .filter_map(|ty| ty.inner.try_size(module.to_ctx()))
        .max()
    {
        Some(bytes) if bytes > MAX_IMMEDIATE_BYTES => Err(Failure::new(
            ErrorKind::Limit,
            format!(
                "the immediate data has {bytes} bytes, beyond the limit of {MAX_IMMEDIATE_BYTES}"
            ),
        )),
        _ => Ok(()),
    }
}

/// The text between a pair of brackets, as far as it has been read.
#[derive(Default)]
struct Group {
    /// The nesting around it.
    outside: usize,
    /// How many `else`s the current statement has had.
    chain: usize,
    /// Those of the current expression, each of which may be a level above its deepest group.
    operators: usize,
    deepest_inner: usize,
    /// A comma does not end an expression while one of these is open.
    templates: usize,
    deepest: usize,
}

impl Group {
    fn depth(&self) -> usize {
        self.deepest
            .max(self.chain + self.operators + self.deepest_inner)
    }

    fn end_expression(&mut self) {
        self.deepest = self.depth();
        (self.operators, self.deepest_inner, self.templates) = (0, 0, 0);
    }
}

/// An upper bound for WGSL, valid or not. Or else the place of the first excess.
pub fn measure_text(
    text: &str,
    tokens: impl Iterator<Item = Range<usize>>,
) -> Result<Extent, Refusal> {
    let (mut group, mut outer) = (Group::default(), Vec::<Group>::new());
    let (mut extent, mut has_ended_statement) = (Extent::default(), false);
    for token in tokens {
        let word = &text.as_bytes()[token.clone()];
        let after = text.as_bytes().get(token.end);
        if std::mem::take(&mut has_ended_statement) && word != b"else" {
            group.chain = 0;
        }
        match word {
            b"else" => group.chain += 1,
            b"(" | b"[" | b"{" => {
                if word == b"{" {
                    group.end_expression();
                }
                group.operators += 1;
                let outside = group.outside + group.chain + group.operators;
                outer.push(std::mem::take(&mut group));
                group.outside = outside;
            }
            b")" | b"]" | b"}" => {
                let inner = group.depth();
                group = outer.pop().unwrap_or_default();
                group.deepest_inner = group.deepest_inner.max(inner);
            }
            b"," if group.templates == 0 => group.end_expression(),
            b"<" => {
                let is_operator =
                    matches!(after, Some(b'<' | b'=')) || text[..token.start].ends_with('<');
                group.templates += usize::from(!is_operator);
                group.operators += 1;
            }
            b">" => {
                group.templates = group.templates.saturating_sub(1);
                group.operators += 1;
            }
            b"." if after.is_some_and(u8::is_ascii_digit) => {}
            [
                b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'!' | b'~' | b'=' | b'?'
                | b'.',
            ] => group.operators += 1,
            b";" => {}
            _ => continue,
        }
        extent.nesting = extent.nesting.max(group.outside + group.depth());
        if matches!(word, b";" | b"}") {
            group.end_expression();
            has_ended_statement = true;
            extent.declarations += usize::from(outer.is_empty());
        }
        extent.check().map_err(|failure| (failure, token))?;
    }
    Ok(extent)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nesting(text: &str) -> usize {
        measure_text(text, crate::frontend::tokens::tokens(text))
            .ok()
            .unwrap()
            .nesting
    }

    #[test]
    fn chains_count_and_lists_do_not() {
        for link in [
            "+ a",
            ".x",
            "[0]",
            "+ array<f32, 1>()",
            "else if a {}",
            "else if (a) b;",
        ] {
            assert!(nesting(&link.repeat(100)) >= 100, "{link}");
        }
        for item in [
            "a + b;",
            "vec2<f32>(-1.0, 1 << 2),",
            "1 << 2,",
            "if a {} else {}",
            "/* ( */",
            "// +\n",
        ] {
            assert!(nesting(&item.repeat(100)) < 10, "{item}");
        }
        let halves = "(".repeat(10) + &"+ a".repeat(50) + &")".repeat(10) + &"+ a".repeat(50);
        assert!(nesting(&halves) >= 110);
    }
}
