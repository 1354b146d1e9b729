//! An append-only file of keyed records, which several processes may add to.
//!
//! Unlike a pack it is one file that its user names and keeps, so it is continued even after a
//! record that was cut off. Readers check every value, and so find the records behind such a one.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::format::{ALIGNMENT, FILE_HEADER_BYTES, Kind, MAX_VALUE_BYTES, Record};
use crate::pack::PackFile;
use crate::{Bytes, Error, Format, Key};

/// A journal that is open for appending.
#[derive(Debug)]
pub struct Journal {
    path: PathBuf,
    format: Format,
    file: File,
}

/// One intact record.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
#[non_exhaustive]
pub struct JournalEntry {
    pub key: Key,
    pub stamp: u64,
    pub value: Bytes,
}

/// What a journal holds.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct JournalContents {
    /// The intact records, in the order of writing.
    pub entries: Vec<JournalEntry>,
    /// Whether anything was damaged or cut off.
    pub damaged: bool,
}

impl Journal {
    /// Reads a journal. A file of another format or a newer version is an error.
    pub fn read(path: &Path, format: Format) -> Result<JournalContents, Error> {
        let file = PackFile::new(path.to_owned());
        let map = file.map(0)?;
        let mut contents = JournalContents::default();
        let header = format.check(&map, path);
        let mut offset = FILE_HEADER_BYTES;
        while offset < map.len() && !matches!(header, Err(Error::NewerVersion { .. })) {
            let Some(record) = Record::at(&map, offset).filter(|r| r.value(&map).is_some()) else {
                contents.damaged = true;
                offset += ALIGNMENT;
                continue;
            };
            offset = record.end();
            contents.entries.push(JournalEntry {
                key: record.key,
                stamp: record.stamp,
                value: Bytes::mapped(map.clone(), file.clone(), record.value_range()),
            });
        }
        // Intact records show that a header with a flipped bit is still ours.
        let is_ours = format.nearly_matches(&map) && !contents.entries.is_empty();
        match header {
            Err(error) if !is_ours => return Err(error),
            _ => contents.damaged |= header.is_err(),
        }
        Ok(contents)
    }

    /// Opens or creates a journal, and reads what it holds. What cannot be read is left untouched.
    pub fn open(path: &Path, format: Format) -> Result<(Self, JournalContents), Error> {
        let mut options = File::options();
        let file = options.read(true).append(true).create(true).open(path);
        let mut journal = Self {
            path: path.to_owned(),
            format,
            file: file.map_err(Error::at(path))?,
        };
        let contents = Self::read(path, format)?;
        journal.append_with(|_| Vec::new())?;
        Ok((journal, contents))
    }

    /// Adds a record.
    pub fn append(&mut self, key: Key, stamp: u64, value: &[u8]) -> Result<(), Error> {
        if value.len() > MAX_VALUE_BYTES {
            return Err(Error::at(&self.path)(io::ErrorKind::FileTooLarge.into()));
        }
        self.append_with(|offset| Record::new(offset, Kind::Value, key, stamp, value).encode(value))
    }

    /// Completes the header or the padding, then adds the bytes that belong at that offset.
    fn append_with(&mut self, encode: impl FnOnce(usize) -> Vec<u8>) -> Result<(), Error> {
        let write = || {
            let len = self.file.metadata()?.len() as usize;
            let mut bytes = match self.format.header().get(len..) {
                Some(rest) => rest.to_vec(),
                None => vec![0; len.next_multiple_of(ALIGNMENT) - len],
            };
            bytes.extend(encode(len + bytes.len()));
            (&self.file).write_all(&bytes)
        };
        let written = self.file.lock().and_then(|()| write());
        written
            .and(self.file.unlock())
            .map_err(Error::at(&self.path))
    }
}
