//! An append-only file of keyed records, which several processes may add to.
//!
//! Unlike a pack it is one file that its user names and keeps, so it is continued even after a
//! record that was cut off. Readers check every value, and so find the records behind such a one.
//! The user may also replace it at any time, so a writer opens it anew for each record.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::draft::Draft;
use crate::format::{
    ALIGNMENT, FILE_HEADER_BYTES, Kind, MAX_VALUE_BYTES, RECORD_HEADER_BYTES, Record, record_bytes,
};
use crate::lock::Locked;
use crate::reader::{self, Reader};
use crate::{Bytes, Error, Format, Key};

/// What a power cut can leave of a file whose length had reached the disk before its bytes.
const LOST_HEADER: [u8; FILE_HEADER_BYTES] = [0; FILE_HEADER_BYTES];

/// A journal that is open for appending.
#[derive(Debug)]
pub struct Journal {
    path: PathBuf,
    format: Format,
    /// The last record that was read or written. While it is in its place, so are the others.
    last: Option<Record>,
}

/// A record that was intact when its journal was read. Its value stays in the file.
#[derive(Clone, Debug)]
pub struct JournalEntry {
    record: Record,
    file: Arc<Reader>,
}

impl JournalEntry {
    /// The key that it was appended with.
    pub fn key(&self) -> Key {
        self.record.key
    }

    /// The stamp that it was appended with.
    pub fn stamp(&self) -> u64 {
        self.record.stamp
    }

    /// The length of its value.
    pub fn value_bytes(&self) -> usize {
        self.record.len
    }

    /// Reads its value again, which fails if the file has been overwritten meanwhile.
    pub fn value(&self) -> Result<Bytes, Error> {
        let record = &self.record;
        self.file.value(record.offset, &record.key)
    }
}

impl Journal {
    /// Passes each intact record and its value to `visit`, in the order of writing, and says whether
    /// anything was damaged or cut off. A file of another format or a newer version is an error.
    pub fn read(
        path: &Path,
        format: Format,
        mut visit: impl FnMut(JournalEntry, &[u8]),
    ) -> Result<bool, Error> {
        let file = Arc::new(Reader::open(path)?);
        let header = file.bytes(0, FILE_HEADER_BYTES)?;
        let checked = format.check(&header, path);
        if !may_continue(format, &header, &checked) {
            checked.clone()?;
        }
        let mut has_records = false;
        let gaps = file.walk(true, |record, value| {
            has_records = true;
            let file = file.clone();
            visit(JournalEntry { record, file }, value);
        })?;
        // Intact records show that a file with a damaged header is still ours.
        let is_blank = LOST_HEADER.starts_with(&header) && !gaps.has_data;
        match checked {
            Err(error) if !has_records && !is_blank => Err(error),
            _ => Ok(gaps.any || checked.is_err()),
        }
    }

    /// Opens or creates a journal, and visits what it holds as [`Self::read`] does. A file that
    /// cannot be read is left untouched.
    pub fn open(
        path: &Path,
        format: Format,
        mut visit: impl FnMut(JournalEntry, &[u8]),
    ) -> Result<Self, Error> {
        let at = Error::at(path);
        let mut journal = Self {
            // The program may change its working directory later.
            path: std::path::absolute(path).map_err(&at)?,
            format,
            last: None,
        };
        if let (file, 0) = journal.lock().map_err(&at)? {
            (&*file).write_all(&format.header()).map_err(&at)?;
        }
        Self::read(path, format, |entry, value| {
            journal.last = Some(entry.record);
            visit(entry, value);
        })?;
        Ok(journal)
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the file has been overwritten, cut short or deleted, so that what it held is unknown.
    pub fn was_replaced(&self) -> bool {
        let Some(last) = self.last else { return false };
        let is_in_place = Reader::open(&self.path).and_then(|file| {
            let header = file.bytes(last.offset, RECORD_HEADER_BYTES)?;
            let is_whole = file.len()? >= last.value_range().end;
            Ok(is_whole && Record::parse(&header, last.offset) == Some(last))
        });
        !is_in_place.unwrap_or(false)
    }

    /// Adds a record. A file of an older version becomes one of the current version.
    pub fn append(&mut self, key: Key, stamp: u64, value: &[u8]) -> Result<(), Error> {
        self.append_all(&[(key, stamp, value)])
    }

    /// Adds several, each with its key and its stamp, in one write.
    pub fn append_all(&mut self, records: &[(Key, u64, &[u8])]) -> Result<(), Error> {
        let at = Error::at(&self.path);
        if records
            .iter()
            .any(|(.., value)| value.len() > MAX_VALUE_BYTES)
        {
            return Err(at(io::ErrorKind::FileTooLarge.into()));
        }
        let (file, len) = self.lock().map_err(&at)?;
        let header = reader::read_at(&file, 0, FILE_HEADER_BYTES).map_err(&at)?;
        let checked = self.format.check(&header, &self.path);
        if !may_continue(self.format, &header, &checked) {
            checked?;
        }
        let write_at = |offset: usize, bytes: &[u8]| {
            (&*file).seek(SeekFrom::Start(offset as u64))?;
            (&*file).write_all(bytes)
        };
        if header != self.format.header() {
            write_at(0, &self.format.header()).map_err(&at)?;
        }
        let offset = len.max(FILE_HEADER_BYTES).next_multiple_of(ALIGNMENT);
        let sizes = records.iter().map(|(.., value)| record_bytes(value.len()));
        let (mut bytes, mut last) = (Vec::with_capacity(sizes.sum()), self.last);
        for &(key, stamp, value) in records {
            let record = Record::new(offset + bytes.len(), Kind::Value, key, stamp, value);
            last.insert(record).encode_onto(&mut bytes, value);
        }
        write_at(offset, &bytes).map_err(&at)?;
        self.last = last;
        Ok(())
    }

    /// The locked file, and its length.
    fn lock(&self) -> io::Result<(Locked, usize)> {
        let mut file = Locked::new(open_for_writing(&self.path)?)?;
        // Whoever had the lock may have put another file in this one's place.
        if fs::metadata(&self.path)?.len() != file.metadata()?.len() {
            drop(file);
            file = Locked::new(open_for_writing(&self.path)?)?;
        }
        let len = file.metadata()?.len() as usize;
        Ok((file, len))
    }

    /// Replaces a journal with the records that `fill` appends, in one step and only if it succeeds.
    /// Writers wait meanwhile, so `fill` can read the old journal without missing a record.
    pub fn rewrite<T>(
        path: &Path,
        format: Format,
        fill: impl FnOnce(&mut dyn FnMut(Key, u64, &[u8]) -> Result<(), Error>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let old = File::open(path).map_err(Error::at(path))?;
        old.lock_shared().map_err(Error::at(path))?;
        let mut draft = Draft::new(path, format)?;
        let filled = fill(&mut |key, stamp, value| draft.append(key, stamp, value));
        let result = filled.and_then(|filled| draft.finish().map(|()| filled));
        let _ = old.unlock();
        result
    }
}

fn open_for_writing(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    let options = options.read(true).write(true);
    options.create(true).truncate(false).open(path)
}

/// Whether a file with this header may be a journal of `format`, if a damaged one.
fn may_continue(format: Format, header: &[u8], checked: &Result<(), Error>) -> bool {
    match checked {
        Ok(()) => true,
        Err(Error::NewerVersion { .. }) => false,
        Err(_) => LOST_HEADER.starts_with(header) || format.nearly_matches(header),
    }
}
