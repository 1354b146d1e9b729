//! Reads a record file that belongs to the user: an exported pack or a journal.
//!
//! An updater may overwrite or shorten such a file at any moment. Through a memory map that would
//! be a SIGBUS, so these files are read with ordinary calls, which merely come up short.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::format::{ALIGNMENT, FILE_HEADER_BYTES, RECORD_HEADER_BYTES, Record};
use crate::{Bytes, Error, Key};

/// A walk reads at least this much at a time.
const BUFFER_BYTES: usize = 32 << 10;

#[derive(Debug)]
pub(crate) struct Reader {
    pub path: PathBuf,
    file: Mutex<File>,
}

/// What a walk over a file came across besides intact records.
#[derive(Default)]
pub(crate) struct Gaps {
    /// Whether anything was stepped over or cut off.
    pub any: bool,
    /// Whether any of that was other than zeros.
    pub has_data: bool,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self, Error> {
        Ok(Self {
            file: File::open(path).map_err(Error::at(path))?.into(),
            path: path.to_owned(),
        })
    }

    /// The `len` bytes at `offset`, or as many of them as there are.
    pub fn bytes(&self, offset: usize, len: usize) -> Result<Vec<u8>, Error> {
        let file = self.file.lock();
        let mut bytes = read_at(&file, offset, len);
        // Windows refuses to read a file while a writer has its lock, so wait for that.
        if cfg!(windows) && bytes.is_err() && file.lock_shared().is_ok() {
            bytes = read_at(&file, offset, len);
            let _ = file.unlock();
        }
        bytes.map_err(Error::at(&self.path))
    }

    /// The value of the record that takes `size` bytes at `offset`, if it is intact and `key`'s.
    pub fn value(&self, offset: usize, size: usize, key: &Key) -> Result<Bytes, Error> {
        let value = Record::copy_value(&self.bytes(offset, size)?, offset, key);
        value.ok_or_else(|| Error::damaged(&self.path))
    }

    /// Visits each record whose header is intact. With `reads_values` its value must be too, and is
    /// passed along; that finds even the records which were appended behind one that was cut off.
    pub fn walk(
        &self,
        reads_values: bool,
        mut visit: impl FnMut(Record, &[u8]),
    ) -> Result<Gaps, Error> {
        let len = self
            .file
            .lock()
            .metadata()
            .map_err(Error::at(&self.path))?
            .len() as usize;
        let mut window = Window {
            reader: self,
            start: 0,
            bytes: Vec::new(),
        };
        let (mut gaps, mut offset) = (Gaps::default(), FILE_HEADER_BYTES);
        while offset < len {
            let header = window.read(offset, RECORD_HEADER_BYTES)?;
            if header.is_empty() {
                gaps.any = true;
                break;
            }
            let is_zero = header.iter().take(ALIGNMENT).all(|&byte| byte == 0);
            let record = Record::parse(header, offset);
            if let Some(record) = record.filter(|record| record.value_range().end <= len) {
                let value = match reads_values {
                    true => window.read(record.value_range().start, record.len)?,
                    false => &[],
                };
                if !reads_values || record.matches(value) {
                    visit(record, value);
                    offset = record.end();
                    continue;
                }
            }
            gaps.any = true;
            gaps.has_data |= !is_zero;
            offset += ALIGNMENT;
        }
        Ok(gaps)
    }
}

pub(crate) fn read_at(mut file: &File, offset: usize, len: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(len);
    file.seek(SeekFrom::Start(offset as u64))?;
    file.take(len as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The part of the file that was read last.
struct Window<'a> {
    reader: &'a Reader,
    start: usize,
    bytes: Vec<u8>,
}

impl Window<'_> {
    fn read(&mut self, offset: usize, len: usize) -> Result<&[u8], Error> {
        if offset < self.start || offset + len > self.start + self.bytes.len() {
            self.bytes = self.reader.bytes(offset, len.max(BUFFER_BYTES))?;
            self.start = offset;
        }
        let rest = &self.bytes[offset - self.start..];
        Ok(&rest[..len.min(rest.len())])
    }
}
