//! The index as it is saved in sled.
//!
//! The database is open only for the moment that loading or saving takes, and is sealed the rest of
//! the time. So a process that is killed leaves it usable, and a second process can load it too.
//! It may lag behind the packs: whoever loads it scans what they have gained since.

use crate::Error;
use crate::index::Table;
use crate::pack::PackId;
use crate::sealed::IndexLock;
use crate::view::Progress;

/// Where sled keeps each pack's [`Progress`]. A piece of the table is under its number, in one byte.
const PACKS_KEY: &[u8] = b"packs";

/// Each value has a tree to itself. In a shared one, merely reading makes sled write merged copies.
fn tree(db: &sled::Db, key: &[u8]) -> sled::Result<sled::Tree> {
    db.open_tree(key)
}

pub(crate) struct Snapshot {
    pub table: Table,
    /// For each of the table's packs.
    pub progress: Vec<Progress>,
}

impl Snapshot {
    /// The one that was last saved, if there is one with the right seal.
    pub fn load(lock: &IndexLock) -> Result<Option<Self>, Error> {
        let Some(db) = lock.open()? else {
            return Ok(None);
        };
        let get = |key: &[u8]| match tree(&db, key).and_then(|tree| tree.get(key)) {
            Ok(value) => value.ok_or_else(|| Error::damaged(lock.path())),
            Err(error) => Err(lock.fault(error)),
        };
        let packs = postcard::from_bytes::<Vec<(PackId, Progress)>>(&get(PACKS_KEY)?);
        let packs = packs.map_err(|_| Error::damaged(lock.path()))?;
        let (packs, progress) = packs.into_iter().unzip();
        let mut table = Table {
            packs,
            ..Table::default()
        };
        for (number, piece) in (0..).zip(&mut table.pieces) {
            *piece = get(&[number])?;
        }
        lock.seal(db)?;
        Ok(Some(Self { table, progress }))
    }

    /// Replaces the database, since sled gives little space back when values are overwritten.
    pub fn save(&self, lock: &IndexLock) -> Result<(), Error> {
        let packs = Vec::from_iter(self.table.packs.iter().zip(&self.progress));
        let packs = postcard::to_stdvec(&packs).expect("derived types serialise");
        let db = lock.create()?;
        let write = || {
            for (number, piece) in (0..).zip(&self.table.pieces) {
                tree(&db, &[number])?.insert([number], piece)?;
            }
            tree(&db, PACKS_KEY)?.insert(PACKS_KEY, packs)
        };
        write().map_err(|error| lock.fault(error))?;
        lock.seal(db)
    }
}
