//! Where each key's record is.
//!
//! Most of that is in a sorted table, which is saved to sled and loaded from it in a few large
//! pieces: a million single insertions would take sled ten seconds. What has been scanned or written
//! since lies over the table in a hash map, until it is folded in.

use rustc_hash::FxHashMap;
use sled::IVec;

use crate::Key;
use crate::format::Record;
use crate::pack::PackId;

/// The table is cut into this many pieces, by the first bits of the keys.
pub(crate) const PIECES: usize = 16;

/// A key's prefix, its pack's place in [`Table::packs`] and its record's offset, all big-endian,
/// so that rows sort by key.
type Row = [u8; 16];

/// The place of a record.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub pack: PackId,
    pub offset: u32,
}

/// Cheap to clone.
#[derive(Clone, Default)]
pub(crate) struct Table {
    pub packs: Vec<PackId>,
    pub pieces: [IVec; PIECES],
}

impl Table {
    fn rows(&self, piece: usize) -> &[Row] {
        self.pieces[piece].as_chunks().0
    }

    pub fn len(&self) -> usize {
        (0..PIECES).map(|piece| self.rows(piece).len()).sum()
    }

    fn get(&self, prefix: u64) -> Option<Place> {
        let rows = self.rows(piece_of(prefix));
        let at = rows.binary_search_by_key(&prefix, |row| split(row).0);
        let (_, slot, offset) = split(&rows[at.ok()?]);
        let pack = *self.packs.get(slot as usize)?;
        Some(Place { pack, offset })
    }
}

fn piece_of(prefix: u64) -> usize {
    (prefix >> (u64::BITS - PIECES.ilog2())) as usize
}

fn split(row: &Row) -> (u64, u32, u32) {
    let row = u128::from_be_bytes(*row);
    ((row >> 64) as u64, (row >> 32) as u32, row as u32)
}

fn join(prefix: u64, slot: usize, offset: u32) -> u128 {
    u128::from(prefix) << 64 | (slot as u128) << 32 | u128::from(offset)
}

#[derive(Default)]
pub(crate) struct Index {
    pub table: Table,
    /// With each record's stamp.
    recent: FxHashMap<u64, (Place, u64)>,
}

impl Index {
    pub fn get(&self, key: &Key) -> Option<Place> {
        match self.recent.get(&key.prefix()) {
            Some(&(place, _)) => Some(place),
            None => self.table.get(key.prefix()),
        }
    }

    /// Of two records with one key the later counts, so a fresh copy replaces a damaged one.
    pub fn insert(&mut self, pack: PackId, record: &Record) {
        let offset = record.offset as u32;
        let entry = (Place { pack, offset }, record.stamp);
        let known = self.recent.entry(record.key.prefix()).or_insert(entry);
        if known.1 <= record.stamp {
            *known = entry;
        }
    }

    /// Forgets the recent records in `pack`. Readers of the table check that its packs still exist.
    pub fn forget(&mut self, pack: PackId) {
        self.recent.retain(|_, (place, _)| place.pack != pack);
    }

    /// How many keys the table lacks, or has an older place of.
    pub fn recent_keys(&self) -> usize {
        self.recent.len()
    }

    /// Moves the recent records into the table, and keeps only those in `packs`, which are sorted.
    pub fn fold(&mut self, packs: Vec<PackId>) {
        let slot_of = |pack: &PackId| packs.binary_search(pack).ok();
        let new_slots = Vec::from_iter(self.table.packs.iter().map(slot_of));
        let recent = std::mem::take(&mut self.recent);
        let mut pieces: [Vec<u128>; PIECES] = Default::default();
        for (piece, rows) in pieces.iter_mut().enumerate() {
            rows.extend(self.table.rows(piece).iter().filter_map(|row| {
                let (prefix, slot, offset) = split(row);
                let slot = (*new_slots.get(slot as usize)?)?;
                (!recent.contains_key(&prefix)).then(|| join(prefix, slot, offset))
            }));
        }
        for (prefix, (place, _)) in recent {
            let row = slot_of(&place.pack).map(|slot| join(prefix, slot, place.offset));
            pieces[piece_of(prefix)].extend(row);
        }
        let pieces = pieces.map(|mut rows| {
            // This sort gains from the old rows being in order already.
            rows.sort();
            let rows = Vec::from_iter(rows.into_iter().map(u128::to_be_bytes));
            IVec::from(rows.as_flattened())
        });
        self.table = Table { packs, pieces };
    }
}
