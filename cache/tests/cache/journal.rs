//! Journals.

use std::fs;

use hotshade_cache::{Error, Format, Journal, JournalEntry};
use tempfile::tempdir;

use crate::*;

const FORMAT: Format = Format {
    name: "test journal",
    magic: *b"TESTTEST",
    version: 1,
};

fn append(path: &Path, numbers: impl IntoIterator<Item = u64>) {
    let mut journal = Journal::open(path, FORMAT, |_, _| ()).unwrap();
    for number in numbers {
        journal
            .append(key(number), number, &value(number)[..40])
            .unwrap();
    }
}

fn read(path: &Path) -> Vec<u64> {
    let mut stamps = Vec::new();
    let check = |entry: JournalEntry, found: &[u8]| {
        assert_eq!(entry.key(), key(entry.stamp()));
        assert_eq!(found, &value(entry.stamp())[..40]);
        assert_eq!(*entry.value().unwrap(), *found);
        stamps.push(entry.stamp());
    };
    Journal::read(path, FORMAT, check).unwrap();
    stamps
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
        let error = Journal::open(&path, FORMAT, |_, _| ()).unwrap_err();
        assert_eq!(fs::read(&path).unwrap(), content);
        error
    };
    assert!(matches!(refusal(b"a shader"), Error::WrongFormat { .. }));
    let image = [&[0; 4096][..], b"a disk image"].concat();
    assert!(matches!(refusal(&image), Error::WrongFormat { .. }));
    let newer = refusal(&header_of_version_2(&FORMAT.magic));
    assert!(matches!(newer, Error::NewerVersion { version: 2, .. }));
}

#[test]
fn what_a_power_cut_has_zeroed_is_stepped_over() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("journal");
    for len in [1, 16, 4096, 5001] {
        fs::write(&path, vec![0; len]).unwrap();
        assert!(Journal::read(&path, FORMAT, |_, _| ()).unwrap());
        append(&path, 0..3);
        assert_eq!(read(&path), [0, 1, 2]);
    }
    let mut bytes = fs::read(&path).unwrap();
    bytes[..5100].fill(0);
    fs::write(&path, bytes).unwrap();
    append(&path, [3]);
    assert_eq!(read(&path), [1, 2, 3]);
}

#[test]
fn a_writer_notices_another_file_in_its_place() {
    let folder = tempdir().unwrap();
    let [path, other] = ["journal", "other"].map(|name| folder.path().join(name));
    let replacements: [&dyn Fn(); 4] = [
        &|| _ = fs::copy(&other, &path).unwrap(),
        &|| fs::write(&path, &fs::read(&path).unwrap()[..150]).unwrap(),
        &|| fs::remove_file(&path).unwrap(),
        &|| fs::rename(&other, &path).unwrap(),
    ];
    append(&other, 10..20);
    for replace in replacements {
        append(&path, 0..3);
        let mut journal = Journal::open(&path, FORMAT, |_, _| ()).unwrap();
        append(&path, [4]);
        assert!(!journal.was_replaced());
        replace();
        assert!(journal.was_replaced());
        journal.append(key(5), 5, &value(5)[..40]).unwrap();
        assert_eq!(read(&path).last(), Some(&5));
    }
    let mut journal = Journal::open(&path, FORMAT, |_, _| ()).unwrap();
    fs::write(&path, "someone else's file").unwrap();
    assert!(journal.append(key(6), 6, b"").is_err());
    assert_eq!(fs::read(&path).unwrap(), b"someone else's file");
}

#[test]
fn an_older_version_is_read_and_becomes_the_current_one_when_it_is_continued() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("journal");
    append(&path, 0..2);
    let newer = Format {
        version: 2,
        ..FORMAT
    };
    let mut journal = Journal::open(&path, newer, |_, _| ()).unwrap();
    assert_eq!(read(&path), [0, 1]);
    journal.append(key(2), 2, b"new").unwrap();
    assert!(Journal::read(&path, FORMAT, |_, _| ()).is_err());
    let mut count = 0;
    assert!(!Journal::read(&path, newer, |_, _| count += 1).unwrap());
    assert_eq!(count, 3);
}
