//! Turns an error of naga's parser into ours.
//!
//! Where naga cannot work out an expression's type, its error has no place. That is found by bisection:
//! the text is parsed again without its later statements, until the first that brings the error is known.

use std::ops::Range;

use naga::Span;
use naga::front::wgsl::{ParseError, parse_str};

use super::bitcasts;
use crate::ErrorKind;
use crate::error::Failure;
use crate::frontend::source_map::SourceMap;
use crate::frontend::tokens::tokens;

/// A text with more statements may take seconds to parse, so it is not parsed a dozen times more.
const MAX_SEARCHED_STATEMENTS: usize = 8192;

pub fn explain(error: &ParseError, text: &str, map: &SourceMap) -> Failure {
    let Some((place, _)) = error.labels().find(|(span, _)| span.is_defined()) else {
        let failure = Failure::new(ErrorKind::Parse, reworded(error.message()));
        let place = first_statement_with(error, text);
        return map.locate(failure, place.map(|bytes| (Span::from(bytes), "")));
    };
    let mut notes = Vec::from_iter(error.notes().map(str::to_owned));
    if place
        .to_range()
        .and_then(|bytes| text.get(bytes))
        .is_some_and(bitcasts::is_call)
    {
        notes.push(bitcasts::NOT_CONSTANT.to_owned());
    }
    let failure = Failure::new(ErrorKind::Parse, error.message());
    map.locate(failure.with_notes(notes), error.labels())
}

/// naga's errors without a place show its own data structures.
fn reworded(message: &str) -> &str {
    let mut words = message
        .split(|c: char| !c.is_alphabetic())
        .filter(|it| !it.is_empty());
    match [words.next(), words.next(), words.next()].map(Option::unwrap_or_default) {
        ["Incompatible", "operands", operation] => match operation {
            "LogicalAnd" | "LogicalOr" => "`&&` and `||` take only `bool`",
            "Equal" | "NotEqual" | "Less" | "LessEqual" | "Greater" | "GreaterEqual" => {
                "only scalars and vectors can be compared"
            }
            _ => "an operation here cannot take operands of these types",
        },
        ["Invalid", "access" | "sub", _] => "only a vector, a matrix or an array can have an index",
        ["Index", "is", "out"] => "an index is out of range",
        ["Invalid", "image", _] => "a texture function here is given no texture",
        _ => message,
    }
}

/// A statement up to its semicolon, or up to the brace that opens its block.
struct Statement {
    bytes: Range<usize>,
    /// How many braces are open after it.
    depth: usize,
    /// Where its function ends.
    function_end: usize,
}

/// Those of all the functions, in the order of the text. Each function's head counts as one.
fn statements(text: &str) -> Vec<Statement> {
    let (mut all, mut start) = (Vec::<Statement>::new(), None);
    let (mut depth, mut parentheses, mut function) = (0usize, 0usize, None);
    for token in tokens(text) {
        let first = *start.get_or_insert(token.start);
        let word = &text[token.clone()];
        match word {
            "fn" => function = Some(all.len()),
            "(" => parentheses += 1,
            ")" => parentheses = parentheses.saturating_sub(1),
            "{" | ";" if parentheses == 0 => {
                (depth, start) = (depth + usize::from(word == "{"), None);
                if function.is_some() {
                    all.push(Statement {
                        bytes: first..token.end,
                        depth,
                        function_end: text.len(),
                    });
                }
            }
            "}" => {
                (depth, start) = (depth.saturating_sub(1), None);
                if let Some(head) = function.take_if(|_| depth == 0) {
                    all[head..]
                        .iter_mut()
                        .for_each(|it| it.function_end = token.end);
                }
            }
            _ => {}
        }
    }
    all
}

/// `None` if the error is in no function.
fn first_statement_with(error: &ParseError, text: &str) -> Option<Range<usize>> {
    let all = statements(text);
    let lacks_error_up_to = |last: &Statement| {
        let (mut shorter, mut at) = (String::new(), 0);
        // Each later function keeps its head, since it may be called.
        for cut in all.iter().filter(|it| it.bytes.end >= last.bytes.end) {
            if cut.bytes.start >= at {
                shorter.extend([&text[at..cut.bytes.end], &"}".repeat(cut.depth)]);
                at = cut.function_end;
            }
        }
        !parse_str(&(shorter + &text[at..])).is_err_and(|it| it.message() == error.message())
    };
    if all.len() > MAX_SEARCHED_STATEMENTS || !lacks_error_up_to(all.first()?) {
        return None;
    }
    Some(
        all.get(all.partition_point(lacks_error_up_to))?
            .bytes
            .clone(),
    )
}
