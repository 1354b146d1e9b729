//! Where each key's record is, and when it was last used.
//!
//! What earlier runs knew stays in sled, which is only read until the cache closes. What this run
//! has scanned or written lies over it, in memory. A process without sled has only that layer.

use std::collections::HashMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::format::{Kind, Record};
use crate::key::ShortKey;
use crate::pack::PackId;

/// The place of a record.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub pack: PackId,
    pub offset: u32,
    pub size: u32,
    pub kind: Kind,
    /// When it was written or, in sled and in [`Index::entries`], last used.
    pub stamp: u64,
}

#[derive(Clone, Default)]
pub(crate) struct Index {
    pub saved: Option<sled::Db>,
    recent: HashMap<ShortKey, Entry>,
    uses: HashMap<ShortKey, u64>,
}

impl Index {
    pub fn get(&self, key: &ShortKey) -> sled::Result<Option<Entry>> {
        match (self.recent.get(key), &self.saved) {
            (Some(entry), _) => Ok(Some(*entry)),
            (None, Some(db)) => db.get(key)?.map(|value| decode(&value)).transpose(),
            (None, None) => Ok(None),
        }
    }

    /// Of two records with one key the later counts, so a fresh copy replaces a damaged one.
    pub fn insert(&mut self, pack: PackId, record: &Record) {
        let entry = Entry {
            pack,
            offset: record.offset as u32,
            size: record.size() as u32,
            kind: record.kind,
            stamp: record.stamp,
        };
        let known = self.recent.entry(record.key.short()).or_insert(entry);
        if known.stamp <= entry.stamp {
            *known = entry;
        }
    }

    pub fn note_use(&mut self, key: ShortKey, stamp: u64) {
        let last = self.uses.entry(key).or_default();
        *last = stamp.max(*last);
    }

    /// Forgets the recent records in `pack`. Readers of sled check that its packs still exist.
    pub fn forget(&mut self, pack: PackId) {
        self.recent.retain(|_, entry| entry.pack != pack);
    }

    fn with_last_use(&self, key: &ShortKey, mut entry: Entry) -> Entry {
        entry.stamp = entry.stamp.max(self.uses.get(key).copied().unwrap_or(0));
        entry
    }

    /// Every entry, stamped with its last use.
    pub fn entries(&self) -> sled::Result<HashMap<ShortKey, Entry>> {
        let mut entries = HashMap::new();
        for pair in self.saved.iter().flat_map(|db| db.iter()) {
            let (key, value) = pair?;
            if let Ok(key) = ShortKey::try_from(&*key) {
                entries.insert(key, decode(&value)?);
            }
        }
        entries.extend(&self.recent);
        for (key, entry) in &mut entries {
            *entry = self.with_last_use(key, *entry);
        }
        Ok(entries)
    }

    /// The entries that sled lacks or has an older state of, stamped with their last use.
    pub fn changes(&self) -> sled::Result<HashMap<ShortKey, Entry>> {
        let mut changes = HashMap::new();
        for key in self.recent.keys().chain(self.uses.keys()) {
            if let Some(entry) = self.get(key)? {
                changes.insert(*key, self.with_last_use(key, entry));
            }
        }
        Ok(changes)
    }
}

pub(crate) fn encode(value: &impl Serialize) -> sled::Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(|error| sled::Error::Unsupported(error.to_string()))
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> sled::Result<T> {
    postcard::from_bytes(bytes).map_err(|error| sled::Error::Unsupported(error.to_string()))
}
