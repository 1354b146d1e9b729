//! Tests of the cache through its public interface.

mod directory;
mod journal;
mod processes;
mod running;

use std::path::{Path, PathBuf};

use hotshade_cache::{Cache, Config, Key};
use walkdir::WalkDir;

fn open(directory: &Path, max_bytes: u64) -> Cache {
    let mut config = Config::default();
    (config.directory, config.max_bytes) = (Some(directory.to_owned()), max_bytes);
    Cache::open(config)
}

const LARGE: u64 = 1 << 30;

fn key(number: u64) -> Key {
    Key::of(&number.to_le_bytes())
}

/// The one right value of `key(number)`, of 500 to 4,500 bytes.
fn value(number: u64) -> Vec<u8> {
    let mut bytes = vec![0; 500 + (number as usize * 977) % 4000];
    let mut hasher = blake3::Hasher::new();
    hasher.update(&number.to_be_bytes());
    hasher.finalize_xof().fill(&mut bytes);
    bytes
}

fn fill(cache: &Cache, numbers: impl IntoIterator<Item = u64>) {
    for number in numbers {
        cache.put(key(number), &value(number));
    }
}

/// Whether the cache has the value, which must then be right.
fn has(cache: &Cache, number: u64) -> bool {
    let found = cache.get(&key(number));
    found.is_ok_and(|bytes| {
        assert!(*bytes == value(number), "wrong bytes for {number}");
        true
    })
}

fn hits(cache: &Cache, numbers: impl IntoIterator<Item = u64>) -> usize {
    numbers.into_iter().filter(|&n| has(cache, n)).count()
}

fn files(directory: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(directory).sort_by_file_name().into_iter();
    let entries = entries
        .map(Result::unwrap)
        .filter(|e| e.file_type().is_file());
    entries.map(|entry| entry.into_path()).collect()
}

fn packs(directory: &Path) -> Vec<PathBuf> {
    let mut files = files(directory);
    files.retain(|path| path.extension().is_some_and(|e| e == "pack"));
    files
}

fn disk_bytes(directory: &Path) -> u64 {
    let files = files(directory);
    files
        .iter()
        .map(|path| path.metadata().unwrap().len())
        .sum()
}

fn flip(path: &Path, at: impl FnOnce(usize) -> usize) {
    let mut bytes = std::fs::read(path).unwrap();
    let at = at(bytes.len());
    if let Some(byte) = bytes.get_mut(at) {
        *byte ^= 0x10;
    }
    std::fs::write(path, bytes).unwrap();
}

/// A file header as a later release would write it.
fn header_of_version_2(magic: &[u8; 8]) -> Vec<u8> {
    let start = [&magic[..], &2u32.to_le_bytes()].concat();
    [&start, &blake3::hash(&start).as_bytes()[..4]].concat()
}
