//! Reads a record file: a pack or a journal.
//!
//! Another program may overwrite or shorten any file at any moment. Through a memory map that would
//! be a SIGBUS, so files are read with ordinary calls, which merely come up short.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::format::{ALIGNMENT, FILE_HEADER_BYTES, RECORD_HEADER_BYTES, Record};
use crate::{Bytes, Error, Key};

/// A scan reads at least this much at a time.
const SCAN_BYTES: usize = 32 << 10;

/// So much is read with a single record's header, in the hope that its value is no longer.
const LOOKUP_BYTES: usize = 4 << 10;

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

    pub fn len(&self) -> Result<usize, Error> {
        let metadata = self.file.lock().metadata();
        Ok(metadata.map_err(Error::at(&self.path))?.len() as usize)
    }

    /// The `len` bytes at `offset`, or as many of them as there are.
    pub fn bytes(&self, offset: usize, len: usize) -> Result<Vec<u8>, Error> {
        let file = self.file.lock();
        let bytes = read_at(&file, offset, len);
        #[cfg(windows)]
        let bytes = bytes.or_else(|_| read_despite_lock(&file, offset, len));
        bytes.map_err(Error::at(&self.path))
    }

    /// The value of the record at `offset`, if it is intact and `key`'s.
    pub fn value(&self, offset: usize, key: &Key) -> Result<Bytes, Error> {
        let mut scan = self.scan(offset..usize::MAX);
        scan.least_read = LOOKUP_BYTES;
        let record = Record::parse(scan.read(offset, RECORD_HEADER_BYTES)?, offset);
        let value = match record.filter(|record| record.key == *key) {
            Some(record) => scan.value(&record)?.map(Bytes::aligned_copy),
            None => None,
        };
        value.ok_or_else(|| Error::damaged(&self.path))
    }

    /// The records that lie within these bytes.
    pub fn scan(&self, bytes: Range<usize>) -> Scan<'_> {
        Scan {
            reader: self,
            position: bytes.start.max(FILE_HEADER_BYTES),
            end: bytes.end,
            damaged: false,
            least_read: SCAN_BYTES,
            window: Vec::new(),
            window_start: 0,
        }
    }

    /// Visits each record whose header is intact. With `reads_values` its value must be too, and is
    /// passed along; that finds even the records which were appended behind one that was cut off.
    pub fn walk(
        &self,
        reads_values: bool,
        mut visit: impl FnMut(Record, &[u8]),
    ) -> Result<Gaps, Error> {
        let len = self.len()?;
        let mut scan = self.scan(0..len);
        let (mut gaps, mut offset) = (Gaps::default(), FILE_HEADER_BYTES);
        while offset < len {
            let header = scan.read(offset, RECORD_HEADER_BYTES)?;
            if header.is_empty() {
                gaps.any = true;
                break;
            }
            let is_zero = header.iter().take(ALIGNMENT).all(|&byte| byte == 0);
            let record = Record::parse(header, offset);
            if let Some(record) = record.filter(|record| record.value_range().end <= len) {
                let value = match reads_values {
                    true => scan.value(&record)?,
                    false => Some(&[][..]),
                };
                if let Some(value) = value {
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
    file.seek(SeekFrom::Start(offset as u64))?;
    // One call usually gets it all, where `read_to_end` would take small steps.
    let mut bytes = vec![0; len];
    let first = file.read(&mut bytes).unwrap_or(0);
    bytes.truncate(first);
    file.take((len - first) as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Windows refuses to read a file while a writer has its lock, but lets it be mapped.
#[cfg(windows)]
fn read_despite_lock(file: &File, offset: usize, len: usize) -> io::Result<Vec<u8>> {
    // SAFETY: Windows lets nobody shorten a mapped file, and the bytes are only copied.
    let map = unsafe { memmap2::Mmap::map(file) }?;
    let rest = map.get(offset..).unwrap_or_default();
    Ok(rest[..len.min(rest.len())].to_vec())
}

/// Goes through a pack's records, without checking their values. It steps over damaged headers, and
/// stops before a record that is cut off, which another process may still be writing.
pub(crate) struct Scan<'a> {
    reader: &'a Reader,
    /// Where the next record is expected.
    pub position: usize,
    end: usize,
    /// Whether anything was stepped over.
    pub damaged: bool,
    least_read: usize,
    /// The part of the file that was read last.
    window: Vec<u8>,
    window_start: usize,
}

impl Scan<'_> {
    pub fn next_record(&mut self) -> Result<Option<Record>, Error> {
        while self.position + RECORD_HEADER_BYTES <= self.end {
            let position = self.position;
            let header = self.read(position, RECORD_HEADER_BYTES)?;
            let is_cut_off = header.len() < RECORD_HEADER_BYTES;
            match Record::parse(header, position) {
                Some(record) if record.end() <= self.end => {
                    self.position = record.end();
                    return Ok(Some(record));
                }
                None if !is_cut_off => (self.damaged, self.position) = (true, position + ALIGNMENT),
                _ => break,
            }
        }
        Ok(None)
    }

    /// The record's value, if it is whole and matches its checksum.
    pub fn value(&mut self, record: &Record) -> Result<Option<&[u8]>, Error> {
        let value = self.read(record.value_range().start, record.len)?;
        Ok(record.matches(value).then_some(value))
    }

    fn read(&mut self, offset: usize, len: usize) -> Result<&[u8], Error> {
        if offset < self.window_start || offset + len > self.window_start + self.window.len() {
            let ahead = self.least_read.min(self.end.saturating_sub(offset));
            self.window = self.reader.bytes(offset, len.max(ahead))?;
            self.window_start = offset;
        }
        let rest = &self.window[offset - self.window_start..];
        Ok(&rest[..len.min(rest.len())])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::{Kind, PACK};

    fn file_of(values: &[&[u8]]) -> Vec<u8> {
        let mut file = PACK.header().to_vec();
        for value in values {
            let record = Record::new(file.len(), Kind::Value, Key::of(value), 7, value);
            file.extend(record.encode(value));
        }
        file
    }

    fn intact_records(bytes: &[u8]) -> Vec<(Record, Vec<u8>)> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let reader = Reader::open(file.path()).unwrap();
        let (mut scan, mut found) = (reader.scan(0..bytes.len()), Vec::new());
        while let Some(record) = scan.next_record().unwrap() {
            found.extend(scan.value(&record).unwrap().map(|it| (record, it.to_vec())));
        }
        found
    }

    fn intact_values(bytes: &[u8]) -> Vec<Vec<u8>> {
        Vec::from_iter(intact_records(bytes).into_iter().map(|(_, value)| value))
    }

    #[test]
    fn a_flipped_bit_costs_exactly_its_record() {
        let values: [&[u8]; 3] = [&[1; 32], &[2; 48], &[3; 16]];
        let file = file_of(&values);
        for (lost, (record, _)) in intact_records(&file).into_iter().enumerate() {
            for at in record.offset..record.end() {
                let mut damaged = file.clone();
                damaged[at] ^= 4;
                let mut expected = values.to_vec();
                expected.remove(lost);
                assert_eq!(intact_values(&damaged), expected, "byte {at}");
            }
        }
    }

    #[test]
    fn a_pack_stored_as_a_value_is_not_scanned() {
        let mut file = file_of(&[&file_of(&[b"inner"]), b"outer"]);
        file[FILE_HEADER_BYTES] ^= 1;
        assert_eq!(intact_values(&file), [b"outer"]);
    }
}
