//! The bytes of a record file, which packs and journals both are. See `docs/internals/formats.md`.

use std::ops::Range;
use std::path::Path;

use crate::key::ShortKey;
use crate::{Error, Key};

pub(crate) const FILE_HEADER_BYTES: usize = 16;
pub(crate) const RECORD_HEADER_BYTES: usize = 80;
pub(crate) const ALIGNMENT: usize = 16;

/// The size of one key and its time in a [`Kind::Uses`] record.
pub(crate) const USE_BYTES: usize = 24;

/// Keeps every offset in a pack within 32 bits.
pub(crate) const MAX_VALUE_BYTES: usize = 1 << 30;

const MARKER: &[u8; 3] = b"HSr";

pub(crate) const PACK: Format = Format {
    name: "Hotshade pack",
    magic: *b"HSHDPACK",
    version: 1,
};

/// A kind of record file.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// What messages call such a file.
    pub name: &'static str,
    /// The file's first bytes.
    pub magic: [u8; 8],
    /// The version that is written, and the newest that is read.
    pub version: u32,
}

impl Format {
    pub(crate) fn header(self) -> [u8; FILE_HEADER_BYTES] {
        let mut header = [0; FILE_HEADER_BYTES];
        header[..8].copy_from_slice(&self.magic);
        header[8..12].copy_from_slice(&self.version.to_le_bytes());
        // The check tells a newer version from a flipped bit.
        let check = blake3::hash(&header[..12]);
        header[12..].copy_from_slice(&check.as_bytes()[..4]);
        header
    }

    /// The header of each version that is read.
    fn known_headers(self) -> impl Iterator<Item = [u8; FILE_HEADER_BYTES]> {
        (1..=self.version).map(move |version| Self { version, ..self }.header())
    }

    /// Whether the file has a header that differs from one of ours in a byte or two at most.
    pub(crate) fn nearly_matches(self, file: &[u8]) -> bool {
        self.known_headers().any(|header| {
            let equal = header
                .iter()
                .zip(file)
                .filter(|(ours, found)| ours == found);
            equal.count() >= FILE_HEADER_BYTES - 2
        })
    }

    /// Checks the start of a file. One that ends inside a correct header is merely empty.
    pub(crate) fn check(self, file: &[u8], path: &Path) -> Result<(), Error> {
        let found = &file[..file.len().min(FILE_HEADER_BYTES)];
        if self.known_headers().any(|ours| ours.starts_with(found)) {
            return Ok(());
        }
        let path = path.to_owned();
        if found.len() < FILE_HEADER_BYTES || !found.starts_with(&self.magic) {
            let expected = self.name;
            return Err(Error::WrongFormat { path, expected });
        }
        let version = u32::from_le_bytes(field(found, 8));
        if version > self.version && found == (Self { version, ..self }).header() {
            return Err(Error::NewerVersion { path, version });
        }
        Err(Error::Damaged { path })
    }
}

/// What a record holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The value of its key.
    Value = 0,
    /// A small value that outlives the others.
    Note = 1,
    /// Keys, and when each was read.
    Uses = 2,
}

/// A record's header, and where it was found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Record {
    pub offset: usize,
    pub kind: Kind,
    pub len: usize,
    /// In a pack, a reading of the [`Clock`](crate::clock::Clock).
    pub stamp: u64,
    pub key: Key,
    checksum: [u8; 24],
}

impl Record {
    /// Describes `value`, which is to be written at `offset`.
    pub fn new(offset: usize, kind: Kind, key: Key, stamp: u64, value: &[u8]) -> Self {
        Self {
            offset,
            kind,
            len: value.len(),
            stamp,
            key,
            checksum: field(blake3::hash(value).as_bytes(), 0),
        }
    }

    /// The header, the value and the padding.
    pub fn encode(&self, value: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.size());
        self.encode_onto(&mut bytes, value);
        bytes
    }

    pub fn encode_onto(&self, bytes: &mut Vec<u8>, value: &[u8]) {
        let start = bytes.len();
        bytes.extend(MARKER);
        bytes.push(self.kind as u8);
        bytes.extend((self.len as u32).to_le_bytes());
        bytes.extend(self.stamp.to_le_bytes());
        bytes.extend(self.key.as_bytes());
        bytes.extend(self.checksum);
        bytes.extend(header_check(&bytes[start..], self.offset));
        bytes.extend(value);
        bytes.resize(start + self.size(), 0);
    }

    /// The header that `bytes` start with, if it is intact and was written at `offset`. The value may
    /// be damaged or cut off.
    pub fn parse(bytes: &[u8], offset: usize) -> Option<Self> {
        let header = bytes.get(..RECORD_HEADER_BYTES)?;
        if !header.starts_with(MARKER) || header[72..] != header_check(&header[..72], offset) {
            return None;
        }
        Some(Self {
            offset,
            kind: *[Kind::Value, Kind::Note, Kind::Uses].get(usize::from(header[3]))?,
            len: u32::from_le_bytes(field(header, 4)) as usize,
            stamp: u64::from_le_bytes(field(header, 8)),
            key: Key::from_bytes(field(header, 16)),
            checksum: field(header, 48),
        })
    }

    pub fn size(&self) -> usize {
        record_bytes(self.len)
    }

    pub fn end(&self) -> usize {
        self.offset + self.size()
    }

    pub fn value_range(&self) -> Range<usize> {
        let start = self.offset + RECORD_HEADER_BYTES;
        start..start + self.len
    }

    pub fn matches(&self, value: &[u8]) -> bool {
        blake3::hash(value).as_bytes()[..24] == self.checksum
    }
}

/// The size of a record whose value has `len` bytes.
pub(crate) fn record_bytes(len: usize) -> usize {
    RECORD_HEADER_BYTES + len.next_multiple_of(ALIGNMENT)
}

/// Covers the offset, so that a record inside another's value is never taken for one of the file's.
fn header_check(header: &[u8], offset: usize) -> [u8; 8] {
    let mut input = [0; 80];
    input[..72].copy_from_slice(header);
    input[72..].copy_from_slice(&(offset as u64).to_le_bytes());
    field(blake3::hash(&input).as_bytes(), 0)
}

fn field<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes[at + index])
}

pub(crate) fn encode_uses(uses: impl IntoIterator<Item = (ShortKey, u64)>) -> Vec<u8> {
    let bytes = |(key, stamp): (ShortKey, u64)| key.into_iter().chain(stamp.to_le_bytes());
    uses.into_iter().flat_map(bytes).collect()
}

pub(crate) fn decode_uses(value: &[u8]) -> impl Iterator<Item = (ShortKey, u64)> {
    let uses = value.chunks_exact(USE_BYTES);
    uses.map(|one| (field(one, 0), u64::from_le_bytes(field(one, 16))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_version_differs_from_a_flipped_one() {
        let check = |header: &[u8]| PACK.check(header, Path::new("pack"));
        let newer = check(&Format { version: 3, ..PACK }.header());
        assert!(matches!(newer, Err(Error::NewerVersion { version: 3, .. })));
        let mut flipped = PACK.header();
        flipped[8] ^= 2;
        assert!(matches!(check(&flipped), Err(Error::Damaged { .. })));
    }
}
