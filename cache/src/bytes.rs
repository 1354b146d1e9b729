//! A value in memory.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use crate::format::ALIGNMENT;

/// A value, cheap to clone. It is a copy, which stays as it is whatever happens to the file that it
/// came from. One that came from a file starts at a multiple of 16 in memory.
#[derive(Clone)]
pub struct Bytes {
    buffer: Arc<Vec<u8>>,
    range: Range<usize>,
}

impl Bytes {
    pub(crate) fn aligned_copy(bytes: &[u8]) -> Self {
        let mut buffer = Vec::<u8>::with_capacity(bytes.len() + ALIGNMENT);
        let start = buffer.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        buffer.resize(start, 0);
        buffer.extend_from_slice(bytes);
        Self {
            range: start..buffer.len(),
            buffer: Arc::new(buffer),
        }
    }

    /// Keeps the first `len` bytes.
    pub fn truncate(&mut self, len: usize) {
        self.range.end = self.range.start + len.min(self.range.len());
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self {
            range: 0..bytes.len(),
            buffer: Arc::new(bytes),
        }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.buffer[self.range.clone()]
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.len())
    }
}
