//! Why a compile failed.

use std::ops::Range;

/// The kind of a failure, for programs that react to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The shader uses a feature that Hotshade cannot compile for this target.
    Unsupported,
    /// An override has no value, does not exist, or its value does not fit.
    Override,
    /// The pipeline layout does not fit the shader.
    Layout,
    /// The shader is beyond a limit of the chip or of the compiler.
    Limit,
    /// The shader or the request is wrong in a way that naga's validator does not catch.
    Invalid,
    /// A check of the compiler's own work failed. This is a bug in Hotshade.
    Internal,
}

/// A failed compile.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.message)]
// Boxed, so that the results on the compile path stay small.
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    span: Option<Range<usize>>,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The bytes of the source text that caused it, if the module has spans.
    pub fn span(&self) -> Option<Range<usize>> {
        self.0.span.clone()
    }

    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            span: None,
        }))
    }

    /// `feature` is a plural, such as "textures".
    #[cold]
    pub(crate) fn unsupported(feature: &str) -> Self {
        Self::new(
            ErrorKind::Unsupported,
            format!("{feature} are not supported"),
        )
    }

    /// Says where the cause is, unless that is known already.
    pub(crate) fn at(mut self, span: Option<Range<usize>>) -> Self {
        self.0.span = self.0.span.take().or(span);
        self
    }
}
