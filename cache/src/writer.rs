//! Appends records to a pack that this process has locked.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::clock::Clock;
use crate::format::{FILE_HEADER_BYTES, Kind, PACK, Record, record_bytes};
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
        let writer = Self {
            id,
            len,
            path,
            file,
        };
        writer.is_undisturbed().then_some(writer)
    }

    /// Whether the file is as this writer left it. The lock does not stop another program.
    pub fn is_undisturbed(&self) -> bool {
        (self.file.metadata()).is_ok_and(|metadata| metadata.len() == self.len as u64)
    }

    pub fn append(
        &mut self,
        kind: Kind,
        key: Key,
        stamp: u64,
        value: &[u8],
    ) -> Result<Record, Error> {
        let record = Record::new(self.len, kind, key, stamp, value);
        self.write(&record.encode(value)).map(|()| record)
    }

    /// Appends several in one write.
    pub fn append_all(
        &mut self,
        kind: Kind,
        values: &[(Key, &[u8])],
        clock: &Clock,
    ) -> Result<Vec<Record>, Error> {
        let sizes = values.iter().map(|(_, value)| record_bytes(value.len()));
        let mut bytes = Vec::with_capacity(sizes.sum());
        let records = Vec::from_iter(values.iter().map(|&(key, value)| {
            let record = Record::new(self.len + bytes.len(), kind, key, clock.stamp(), value);
            record.encode_onto(&mut bytes, value);
            record
        }));
        self.write(&bytes).map(|()| records)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let written = (&*self.file).write_all(bytes);
        written.map_err(Error::at(&self.path))?;
        self.len += bytes.len();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Cache, Config};

    /// Releases that stamped records with the wall clock left such packs.
    #[test]
    fn records_from_the_future_are_evicted_before_new_ones() {
        let folder = tempfile::tempdir().unwrap();
        let key = |number: u64| Key::of(&number.to_le_bytes());
        let far_ahead = 4_000_000_000_000_000;
        let mut writer = Writer::create(folder.path()).unwrap();
        for number in 0..200 {
            let appended = writer.append(Kind::Value, key(number), far_ahead + number, &[0; 4000]);
            appended.unwrap();
        }
        drop(writer);
        let cache = Cache::open(Config {
            directory: Some(folder.path().to_owned()),
            max_bytes: 1 << 20,
            ..Config::default()
        });
        (200..300).for_each(|number| cache.put(key(number), &[0; 4000]));
        cache.flush();
        assert!((200..300).all(|number| cache.get(&key(number)).is_ok()));
        assert!(cache.get(&key(0)).is_err());
    }
}
