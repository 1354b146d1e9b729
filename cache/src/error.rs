//! What can be wrong with a stored file, and how a cache that carries on reports it.

use std::io;
use std::mem::discriminant;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

/// A file that could not be used as intended. To a [`Cache`](crate::Cache) it is only a warning.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Error {
    #[error("cannot use {}: {cause}", path.display())]
    Io {
        path: PathBuf,
        cause: Arc<io::Error>,
    },
    #[error("{} is damaged", path.display())]
    Damaged { path: PathBuf },
    #[error(
        "{} has format version {version}, from a newer Hotshade; it is left untouched",
        path.display()
    )]
    NewerVersion { path: PathBuf, version: u32 },
    #[error("{} is not a {expected}", path.display())]
    WrongFormat {
        path: PathBuf,
        expected: &'static str,
    },
}

impl Error {
    /// For `map_err`: names the file of an I/O error.
    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io {
            path: path.to_owned(),
            cause: Arc::new(cause),
        }
    }

    pub(crate) fn damaged(path: &Path) -> Self {
        let path = path.to_owned();
        Self::Damaged { path }
    }
}

/// The first error of each kind, so that a full disk does not fill the engine's log as well.
#[derive(Default)]
pub(crate) struct Warnings(Mutex<Vec<Error>>);

impl Warnings {
    pub fn report(&self, error: Error) {
        let mut seen = self.0.lock();
        if !seen.iter().any(|e| discriminant(e) == discriminant(&error)) {
            tracing::warn!("shader cache: {error}");
            seen.push(error);
        }
    }

    /// The value, or `None` after reporting the error.
    pub fn check<T>(&self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.report(error)).ok()
    }

    pub fn to_vec(&self) -> Vec<Error> {
        self.0.lock().clone()
    }
}
