//! Writes a whole record file beside its place and then renames it, so that no reader sees a part.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::format::{FILE_HEADER_BYTES, Kind, Record};
use crate::{Error, Format, Key};

pub(crate) struct Draft {
    path: PathBuf,
    out: BufWriter<NamedTempFile>,
    len: usize,
}

impl Draft {
    pub fn new(path: &Path, format: Format) -> Result<Self, Error> {
        // A link stays a link, and the file that it names is replaced.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        #[cfg_attr(not(unix), expect(unused_mut))]
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(match fs::metadata(&path) {
            Ok(old) => old.permissions(),
            Err(_) => std::os::unix::fs::PermissionsExt::from_mode(0o666),
        });
        let file = builder.tempfile_in(path.parent().unwrap_or(&path));
        // The whole error would name the temporary file, which the user has never heard of.
        let file = file.map_err(|error| Error::at(&path)(error.kind().into()))?;
        let mut out = BufWriter::new(file);
        out.write_all(&format.header()).map_err(Error::at(&path))?;
        let len = FILE_HEADER_BYTES;
        Ok(Self { path, out, len })
    }

    pub fn append(&mut self, key: Key, stamp: u64, value: &[u8]) -> Result<(), Error> {
        let record = Record::new(self.len, Kind::Value, key, stamp, value);
        self.len = record.end();
        let written = self.out.write_all(&record.encode(value));
        written.map_err(Error::at(&self.path))
    }

    pub fn finish(self) -> Result<(), Error> {
        let finish = || {
            let file = self.out.into_inner()?;
            file.as_file().sync_all()?;
            file.persist(&self.path)?;
            Ok(())
        };
        finish().map_err(Error::at(&self.path))
    }
}
