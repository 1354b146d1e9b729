//! Appends records to a pack that this process has locked.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::format::{FILE_HEADER_BYTES, Kind, PACK, Record};
use crate::lock::Locked;
use crate::pack::{self, PackId};
use crate::{Error, Key};

/// A pack that only its holder may append to. After an error it must be dropped, since whatever
/// followed a torn record would be taken for that record's value.
pub(crate) struct Writer {
    pub id: PackId,
    pub len: usize,
    path: PathBuf,
    file: Locked,
}

impl Writer {
    /// Starts a new pack.
    pub fn create(directory: &Path) -> Result<Self, Error> {
        let id = PackId::random();
        let path = id.path(directory);
        let start = || {
            let mut options = File::options();
            let options = options.read(true).append(true).create_new(true);
            let file = Locked::new(options.open(&path)?)?;
            (&*file).write_all(&PACK.header())?;
            io::Result::Ok(file)
        };
        // The directory may have been deleted since the cache was opened.
        match fs::create_dir_all(directory).and_then(|()| start()) {
            Ok(file) => Ok(Self {
                id,
                len: FILE_HEADER_BYTES,
                path,
                file,
            }),
            Err(cause) => {
                let _ = fs::remove_file(&path);
                Err(Error::at(directory)(cause))
            }
        }
    }

    /// Continues a pack whose last record ends at `len`, if nobody else has since or is now.
    pub fn resume(directory: &Path, id: PackId, len: usize) -> Option<Self> {
        let path = id.path(directory);
        let file = pack::claim(&path)?;
        (file.metadata().ok()?.len() == len as u64).then_some(Self {
            id,
            len,
            path,
            file,
        })
    }

    pub fn append(
        &mut self,
        kind: Kind,
        key: Key,
        stamp: u64,
        value: &[u8],
    ) -> Result<Record, Error> {
        let record = Record::new(self.len, kind, key, stamp, value);
        let written = (&*self.file).write_all(&record.encode(value));
        written.map_err(Error::at(&self.path))?;
        self.len = record.end();
        Ok(record)
    }
}
