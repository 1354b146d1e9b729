//! Bytes that may live in a mapped file.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use memmap2::Mmap;

use crate::pack::PackFile;

/// A value, cheap to clone. One that came from a file starts at a multiple of 16 in memory.
#[derive(Clone)]
pub struct Bytes {
    owner: Owner,
    range: Range<usize>,
}

#[derive(Clone)]
enum Owner {
    Heap(Arc<Vec<u8>>),
    Mapped(Arc<Mmap>, Arc<PackFile>),
}

impl Bytes {
    pub(crate) fn mapped(map: Arc<Mmap>, file: Arc<PackFile>, range: Range<usize>) -> Self {
        let owner = Owner::Mapped(map, file);
        Self { owner, range }
    }

    /// Keeps the first `len` bytes.
    pub fn truncate(&mut self, len: usize) {
        self.range.end = self.range.start + len.min(self.range.len());
    }

    /// Whether these bytes keep the disk space of an evicted pack in use. They stay readable.
    pub fn pins_removed_file(&self) -> bool {
        matches!(&self.owner, Owner::Mapped(_, file) if file.is_removed())
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self {
            range: 0..bytes.len(),
            owner: Owner::Heap(Arc::new(bytes)),
        }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.owner {
            Owner::Heap(bytes) => &bytes[self.range.clone()],
            Owner::Mapped(map, _) => &map[self.range.clone()],
        }
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.len())
    }
}
