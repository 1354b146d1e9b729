//! Errors, and the limit on nesting that every recursive walk shares.

use std::fmt;

use naga::Span;

/// How deeply statements, expressions, types, macro calls and includes may nest.
pub const MAX_DEPTH: u32 = 4096;

/// Why a shader was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// It is not GLSL.
    Invalid,
    /// It is GLSL, but uses something that Hotshade lacks.
    Unsupported,
    /// It is too large or too deeply nested.
    Limit,
    /// The value that was given for a specialization constant does not fit its type.
    Specialization,
}

/// What is wrong with a shader, and where.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The kind of fault.
    pub kind: ErrorKind,
    /// The fault in words.
    pub message: String,
    /// Its bytes, as [`Source::files`](crate::Source::files) counts them. It may be undefined.
    pub span: Span,
}

impl From<Box<Error>> for Error {
    fn from(error: Box<Error>) -> Self {
        *error
    }
}

/// The error is boxed to keep the results of the hot recursive functions small.
pub type Result<T> = std::result::Result<T, Box<Error>>;

#[cold]
pub fn fail<T>(kind: ErrorKind, span: Span, message: impl Into<String>) -> Result<T> {
    let message = message.into();
    Err(Box::new(Error {
        kind,
        message,
        span,
    }))
}

pub fn invalid<T>(span: Span, message: impl Into<String>) -> Result<T> {
    fail(ErrorKind::Invalid, span, message)
}

/// `instead` says what to write in its place.
pub fn unsupported<T>(span: Span, what: impl fmt::Display, instead: &str) -> Result<T> {
    fail(
        ErrorKind::Unsupported,
        span,
        format!("{what} is not supported: {instead}"),
    )
}

/// Runs one level of a recursive walk, which is `depth` levels deep. It moves to a new stack
/// before the thread's own runs out.
#[inline]
pub fn descend<T>(depth: u32, span: Span, walk: impl FnOnce() -> Result<T>) -> Result<T> {
    if !depth.is_multiple_of(4) {
        return walk();
    }
    if depth >= MAX_DEPTH {
        let message = format!(
            "the nesting is beyond the limit of {MAX_DEPTH} levels, \
             where each operator and each `else if` of a chain is one"
        );
        return fail(ErrorKind::Limit, span, message);
    }
    stacker::maybe_grow(256 << 10, 4 << 20, walk)
}
