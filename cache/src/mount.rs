//! An exported pack, which is only ever read.

use std::path::Path;

use rustc_hash::FxHashMap;

use crate::error::Warnings;
use crate::format::{FILE_HEADER_BYTES, Kind, PACK};
use crate::reader::Reader;
use crate::{Bytes, Error, Key};

pub(crate) struct Mount {
    file: Reader,
    /// Each record's offset, by its key's prefix.
    records: FxHashMap<u64, usize>,
}

impl Mount {
    pub fn open(path: &Path, warnings: &Warnings) -> Result<Self, Error> {
        let file = Reader::open(path)?;
        PACK.check(&file.bytes(0, FILE_HEADER_BYTES)?, path)?;
        let mut records = FxHashMap::default();
        let gaps = file.walk(false, |record, _| {
            if record.kind != Kind::Uses {
                records.insert(record.key.prefix(), record.offset);
            }
        })?;
        if gaps.any {
            warnings.report(Error::damaged(path));
        }
        Ok(Self { file, records })
    }

    pub fn get(&self, key: &Key) -> Option<Result<Bytes, Error>> {
        let &offset = self.records.get(&key.prefix())?;
        Some(self.file.value(offset, key))
    }
}
