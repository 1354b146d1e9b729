//! Why a request failed, and where in the source.

use std::fmt;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use codespan_reporting::diagnostic::{self, Diagnostic, LabelStyle};
use codespan_reporting::files::{Files, SimpleFiles};
use codespan_reporting::term;

use crate::Shader;

/// The kind of an [`Error`], for programs that react to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text is not a shader in its language.
    Parse,
    /// The shader breaks a rule of its language.
    Validation,
    /// The request does not name one of the shader's entry points.
    EntryPoint,
    /// The shader uses a feature that Hotshade cannot compile for this target.
    Unsupported,
    /// An override has no value, does not exist, or its value does not fit.
    Override,
    /// The pipeline layout does not fit the shader.
    Layout,
    /// The shader is beyond a limit of the chip or of the compiler.
    Limit,
    /// Another compiler, such as wgpu with a GPU's driver, refused the pipeline.
    Refused,
    /// The request was cancelled, or the runtime was dropped before it ran.
    Cancelled,
    /// Hotshade or naga panicked or failed a check of its own. This is a bug.
    Internal,
}

impl ErrorKind {
    pub(crate) fn of_compiler(kind: hotshade_codegen::ErrorKind) -> Self {
        use hotshade_codegen::ErrorKind as Compiler;
        match kind {
            Compiler::Unsupported => Self::Unsupported,
            Compiler::Override => Self::Override,
            Compiler::Layout => Self::Layout,
            Compiler::Limit => Self::Limit,
            Compiler::Invalid => Self::Validation,
            _ => Self::Internal,
        }
    }
}

/// A place in a shader's text. Both numbers start at 1, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Location {
    pub line: usize,
    pub column: usize,
}

/// The name of a file, unless it is the shader's own text, and its text.
pub(crate) type File = (Option<Arc<str>>, Arc<str>);

/// Some bytes of a file, and what is to be said about them.
#[derive(Clone, Debug)]
pub(crate) struct Label {
    pub file: usize,
    pub bytes: Range<usize>,
    pub message: String,
    /// The line, and perhaps the name of the file, that a `#line` of GLSL gives the place.
    pub renumbered: Option<(usize, Option<Arc<str>>)>,
}

/// An [`Error`] without the shader's name, which requests that share a job may differ in.
#[derive(Clone, Debug)]
pub(crate) struct Failure(Arc<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    files: Vec<File>,
    /// The first is the place of the error.
    labels: Vec<Label>,
    notes: Vec<String>,
}

impl Failure {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new(Details {
            kind,
            message: message.into(),
            files: Vec::new(),
            labels: Vec::new(),
            notes: Vec::new(),
        }))
    }

    pub fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "the request was cancelled")
    }

    /// Keeps those of `labels` that lie in `files`.
    pub fn with_labels(mut self, files: &[File], mut labels: Vec<Label>) -> Self {
        let text = |label: &Label| files.get(label.file)?.1.get(label.bytes.clone());
        labels.retain(|label| text(label).is_some());
        let details = Arc::make_mut(&mut self.0);
        (details.files, details.labels) = (files.to_vec(), labels);
        self
    }

    /// For a request with several shaders, whose own name may be another.
    pub fn in_shader(mut self, shader: &Shader) -> Self {
        if let Some((name, _)) = Arc::make_mut(&mut self.0).files.first_mut() {
            name.clone_from(&shader.name);
        }
        self
    }

    pub fn is_cancellation(&self) -> bool {
        self.0.kind == ErrorKind::Cancelled
    }

    pub fn with_notes(mut self, notes: Vec<String>) -> Self {
        Arc::make_mut(&mut self.0).notes = notes;
        self
    }

    /// Where panics unwind, turns one in `work` into a failure.
    pub fn catch_panic<T>(work: impl FnOnce() -> Result<T, Self>) -> Result<T, Self> {
        panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
            let message = payload.downcast_ref::<String>().map(String::as_str);
            let message = message.or(payload.downcast_ref::<&str>().copied());
            let message = format!("the compiler panicked: {}", message.unwrap_or("no message"));
            Err(Self::new(ErrorKind::Internal, message))
        })
    }

    pub fn named(self, name: &Option<Arc<str>>) -> Error {
        Error {
            name: name.clone(),
            failure: self,
        }
    }
}

/// A failed request. It displays as `name:line:column: message`; [`Self::report`] adds an excerpt.
#[derive(Clone)]
pub struct Error {
    name: Option<Arc<str>>,
    failure: Failure,
}

impl Error {
    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.failure.0.kind
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.failure.0.message
    }

    /// Where it is wrong, if the shader is text and the cause has a place.
    pub fn location(&self) -> Option<Location> {
        let label = self.failure.0.labels.first()?;
        let location = self.files().location(label.file, label.bytes.start).ok()?;
        Some(Location {
            line: label
                .renumbered
                .as_ref()
                .map_or(location.line_number, |it| it.0),
            column: location.column_number,
        })
    }

    /// The error as it displays, followed by the lines of source that it is about.
    pub fn report(&self) -> String {
        let details = &*self.failure.0;
        let labels = details.labels.iter().enumerate().map(|(index, label)| {
            let style = match index {
                0 => LabelStyle::Primary,
                _ => LabelStyle::Secondary,
            };
            diagnostic::Label::new(style, label.file, label.bytes.clone())
                .with_message(&label.message)
        });
        let diagnostic = Diagnostic::error()
            .with_labels_iter(labels)
            .with_notes(details.notes.clone());
        let excerpt = term::emit_into_string(&term::Config::default(), &self.files(), &diagnostic);
        // Our own heading replaces the first line.
        let excerpt = excerpt.unwrap_or_default();
        let (_, excerpt) = excerpt.split_once('\n').unwrap_or_default();
        format!("{self}\n{excerpt}").trim_end().to_owned()
    }

    /// The name of the file that [`Self::location`] is in: the shader's, or an included one's.
    pub fn file(&self) -> Option<&str> {
        let Details { files, labels, .. } = &*self.failure.0;
        let included = labels.first().and_then(|label| {
            let renamed = label.renumbered.as_ref().and_then(|it| it.1.as_deref());
            renamed.or(files[label.file].0.as_deref())
        });
        included.or(self.name.as_deref())
    }

    fn files(&self) -> SimpleFiles<&str, &str> {
        let mut files = SimpleFiles::new();
        for (name, text) in &self.failure.0.files {
            let name = name.as_deref().or(self.name.as_deref());
            files.add(name.unwrap_or("shader"), &**text);
        }
        files
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.file(), self.location()) {
            (Some(name), Some(at)) => write!(f, "{name}:{}:{}: ", at.line, at.column)?,
            (Some(name), None) => write!(f, "{name}: ")?,
            (None, Some(at)) => write!(f, "{}:{}: ", at.line, at.column)?,
            (None, None) => {}
        }
        f.write_str(self.message())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.kind(), self.report())
    }
}

impl std::error::Error for Error {}
