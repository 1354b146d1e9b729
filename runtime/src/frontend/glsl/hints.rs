//! What `rewrite` cannot know without types, learned from naga's errors for another attempt.
//!
//! Only a shader that naga refuses pays for this. From the second attempt on, each token that a
//! hint could concern is followed by its index in a comment.

use naga::front::glsl::{Error, ErrorKind};
use rustc_hash::FxHashSet;

/// naga stops at the first swizzle of a scalar, so each takes an attempt.
const MAX_ATTEMPTS: usize = 200;

/// naga cannot choose among their overloads for a mix of `int` and `uint`.
pub(super) const MIXES_SIGNS: [&str; 9] = [
    "min",
    "max",
    "clamp",
    "equal",
    "notEqual",
    "lessThan",
    "lessThanEqual",
    "greaterThan",
    "greaterThanEqual",
];

#[derive(Default)]
pub(super) struct Hints {
    retries: usize,
    /// The fields that swizzle a scalar, and the functions that are called with mixed signs.
    tokens: FxHashSet<usize>,
}

impl Hints {
    pub fn concern(&self, token: usize) -> bool {
        self.tokens.contains(&token)
    }

    pub fn marker(&self, token: usize) -> Option<String> {
        (self.retries > 0).then(|| format!("/*{token}*/"))
    }

    /// Returns whether another attempt may get further.
    pub fn learn(&mut self, errors: &[Error], text: &str) -> bool {
        let mut is_worth_it = false;
        for error in errors {
            let (ErrorKind::SemanticError(message), Some(span)) =
                (&error.kind, error.meta.to_range())
            else {
                continue;
            };
            let marker = if message.starts_with("Can't lookup field on this type") {
                text.get(span.end..)
            } else if message.starts_with("Ambiguous best function") {
                text.get(span.start..)
                    .map(|call| call.trim_start_matches(char::is_alphabetic))
            } else {
                continue;
            };
            let token =
                marker.and_then(|rest| rest.strip_prefix(" /*")?.split_once('*')?.0.parse().ok());
            is_worth_it |=
                self.retries == 0 || token.is_some_and(|token| self.tokens.insert(token));
        }
        self.retries += 1;
        is_worth_it && self.retries < MAX_ATTEMPTS
    }
}
