//! An exported pack, which is only ever read.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use crate::error::Warnings;
use crate::format::{Kind, PACK, Scan};
use crate::key::ShortKey;
use crate::pack::PackFile;
use crate::{Bytes, Error, Key};

pub(crate) struct Mount {
    file: Arc<PackFile>,
    /// Each record's offset and size.
    records: HashMap<ShortKey, (usize, usize)>,
}

impl Mount {
    pub fn open(path: &Path, warnings: &Warnings) -> Result<Self, Error> {
        let file = PackFile::new(path.to_owned());
        let map = file.map(0)?;
        PACK.check(&map, path)?;
        let mut scan = Scan::new(&map, 0);
        let records = scan
            .by_ref()
            .filter(|record| record.kind != Kind::Uses)
            .map(|record| (record.key.short(), (record.offset, record.size())))
            .collect();
        if scan.damaged || scan.position != map.len() {
            warnings.report(Error::damaged(path));
        }
        Ok(Self { file, records })
    }

    pub fn get(&self, key: &Key) -> Option<Result<Bytes, Error>> {
        let &(offset, size) = self.records.get(&key.short())?;
        Some(self.file.read(offset, size, key))
    }
}
