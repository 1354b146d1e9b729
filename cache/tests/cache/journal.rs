//! Journals.

use std::fs;

use hotshade_cache::{Error, Format, Journal};
use tempfile::tempdir;

use crate::*;

const FORMAT: Format = Format {
    name: "test journal",
    magic: *b"TESTTEST",
    version: 1,
};

fn append(path: &Path, numbers: impl IntoIterator<Item = u64>) {
    let (mut journal, _) = Journal::open(path, FORMAT).unwrap();
    for number in numbers {
        journal
            .append(key(number), number, &value(number)[..40])
            .unwrap();
    }
}

fn read(path: &Path) -> Vec<u64> {
    let entries = Journal::read(path, FORMAT).unwrap().entries;
    for entry in &entries {
        assert_eq!(entry.key, key(entry.stamp));
        assert_eq!(*entry.value, value(entry.stamp)[..40]);
    }
    entries.iter().map(|entry| entry.stamp).collect()
}

#[test]
fn it_can_be_cut_off_anywhere_and_continued() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("journal");
    append(&path, 0..3);
    let whole = fs::read(&path).unwrap();
    for len in 0..whole.len() {
        fs::write(&path, &whole[..len]).unwrap();
        // A header of 16 bytes, then records of 120 bytes and 8 of padding.
        let mut expected = Vec::from_iter((0..3).filter(|n| 16 + 128 * n + 120 <= len as u64));
        assert_eq!(read(&path), expected, "cut at {len}");
        append(&path, [7, 8]);
        expected.extend([7, 8]);
        assert_eq!(read(&path), expected, "cut at {len} and continued");
    }
}

#[test]
fn a_flipped_bit_costs_one_record_at_most() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("journal");
    append(&path, 0..3);
    for at in 0..path.metadata().unwrap().len() as usize {
        flip(&path, |_| at);
        assert!(read(&path).len() >= 2, "byte {at}");
        flip(&path, |_| at);
    }
}

#[test]
fn writers_share_it() {
    let folder = tempdir().unwrap();
    let path = &folder.path().join("journal");
    std::thread::scope(|scope| {
        for writer in 0..4 {
            scope.spawn(move || append(path, writer * 200..(writer + 1) * 200));
        }
    });
    let mut found = read(path);
    found.sort_unstable();
    assert_eq!(found, Vec::from_iter(0..800));
}

#[test]
fn another_format_or_version_is_refused_and_untouched() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("journal");
    let refusal = |content: &[u8]| {
        fs::write(&path, content).unwrap();
        let error = Journal::open(&path, FORMAT).unwrap_err();
        assert_eq!(fs::read(&path).unwrap(), content);
        error
    };
    assert!(matches!(refusal(b"a shader"), Error::WrongFormat { .. }));
    let newer = refusal(&header_of_version_2(&FORMAT.magic));
    assert!(matches!(newer, Error::NewerVersion { version: 2, .. }));
}
