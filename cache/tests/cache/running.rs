//! A cache that is in use.

use std::fs;

use hotshade_cache::{Error, Miss};
use tempfile::tempdir;

use crate::*;

#[test]
fn values_outlive_the_cache_and_are_aligned() {
    let folder = tempdir().unwrap();
    let cache = open(folder.path(), LARGE);
    assert_eq!(cache.get(&key(0)).unwrap_err(), Miss::Absent);
    fill(&cache, 0..50);
    cache.put(key(99), b"");
    assert_eq!(hits(&cache, 0..50), 50);
    drop(cache);

    let cache = open(folder.path(), LARGE);
    assert_eq!(hits(&cache, 0..60), 50);
    assert!(cache.get(&key(99)).unwrap().is_empty());
    let bytes = cache.get(&key(7)).unwrap();
    assert!(cache.warnings().is_empty());
    drop(cache);
    assert_eq!((bytes.as_ptr() as usize % 16, &*bytes), (0, &*value(7)));
}

#[test]
fn a_sealed_index_saves_the_scan() {
    let folder = tempdir().unwrap();
    fill(&open(folder.path(), LARGE), 0..5);
    // Only a scan, or a read of that very record, would come across its header.
    flip(&packs(folder.path())[0], |_| 20);
    for _ in 0..5 {
        let cache = open(folder.path(), LARGE);
        assert_eq!(hits(&cache, 1..5), 4);
        assert!(cache.warnings().is_empty(), "{:?}", cache.warnings());
    }
    fs::remove_file(folder.path().join("hotshade-index-2.seal")).unwrap();
    let cache = open(folder.path(), LARGE);
    assert_eq!(hits(&cache, 0..5), 4);
    assert!(matches!(cache.warnings()[..], [Error::Damaged { .. }]));
}

#[test]
fn short_runs_share_a_pack() {
    let folder = tempdir().unwrap();
    for run in 0..10 {
        fill(&open(folder.path(), LARGE), [run]);
    }
    assert_eq!(packs(folder.path()).len(), 1);
    assert_eq!(hits(&open(folder.path(), LARGE), 0..10), 10);
}

#[test]
fn two_caches_see_each_other() {
    let folder = tempdir().unwrap();
    let [game, editor] = [(); 2].map(|()| open(folder.path(), LARGE));
    for round in 0..3 {
        fill(&game, [2 * round]);
        fill(&editor, [2 * round + 1]);
        for cache in [&game, &editor] {
            cache.flush();
            assert_eq!(hits(cache, 0..6), 2 * round as usize + 2);
            assert!(cache.warnings().is_empty());
        }
    }
}

#[test]
fn eviction_frees_the_disk_and_spares_what_is_used() {
    const CAP: u64 = 1 << 20;
    let folder = tempdir().unwrap();
    for run in 0..20 {
        let cache = open(folder.path(), CAP);
        fill(&cache, run * 100..(run + 1) * 100);
        assert_eq!(hits(&cache, 0..20), 20, "run {run}");
        drop(cache);
        assert!(disk_bytes(folder.path()) <= CAP, "run {run}");
    }
    let cache = open(folder.path(), CAP);
    assert_eq!(hits(&cache, 1800..2000), 200);
    // A few stay because they share a pack with values that are in use.
    assert!(hits(&cache, 20..1000) < 30);
    assert!(cache.warnings().is_empty());
}

#[test]
fn a_use_by_another_process_counts() {
    const CAP: u64 = 1 << 20;
    let folder = tempdir().unwrap();
    let editor = open(folder.path(), CAP);
    fill(&editor, 0..250);
    assert_eq!(hits(&open(folder.path(), CAP), 0..30), 30);
    fill(&editor, 250..450);
    editor.flush();
    assert_eq!((hits(&editor, 0..30), hits(&editor, 60..100)), (30, 0));
}

#[test]
fn notes_outlive_values_and_a_huge_value_evicts_nothing() {
    const CAP: u64 = 256 << 10;
    let folder = tempdir().unwrap();
    let cache = open(folder.path(), CAP);
    cache.put_note(key(9999), b"note");
    fill(&cache, 0..400);
    cache.put(key(9998), &vec![0; CAP as usize]);
    cache.flush();
    assert_eq!((hits(&cache, 0..10), hits(&cache, 390..400)), (0, 10));
    assert_eq!(*cache.get(&key(9999)).unwrap(), *b"note");
}

#[test]
fn evicted_bytes_stay_readable() {
    let folder = tempdir().unwrap();
    let cache = open(folder.path(), 64 << 10);
    fill(&cache, [0]);
    let held = cache.get(&key(0)).unwrap();
    fill(&cache, 1..200);
    cache.flush();
    assert!(!has(&cache, 0));
    assert_eq!(*held, value(0));
}

#[test]
fn records_of_uses_do_not_pile_up() {
    let folder = tempdir().unwrap();
    let cache = open(folder.path(), LARGE);
    (0..2000).for_each(|number| cache.put(key(number), b"small"));
    for _ in 0..60 {
        (0..2000).for_each(|number| cache.touch(&key(number)));
        cache.flush();
    }
    assert!(disk_bytes(folder.path()) < 1 << 20);
    assert!((0..2000).all(|number| cache.get(&key(number)).is_ok()));
}

#[test]
fn damage_is_a_miss_with_one_warning_and_is_repaired() {
    let folder = tempdir().unwrap();
    fill(&open(folder.path(), LARGE), 0..3);
    let pack = &packs(folder.path())[0];
    flip(pack, |_| 200);
    flip(pack, |len| len - 100);
    let cache = open(folder.path(), LARGE);
    assert_eq!(cache.get(&key(0)).unwrap_err(), Miss::Damaged);
    assert_eq!(cache.get(&key(2)).unwrap_err(), Miss::Damaged);
    assert!(matches!(cache.warnings()[..], [Error::Damaged { .. }]));
    fill(&cache, [0]);
    drop(cache);

    let cache = open(folder.path(), LARGE);
    assert_eq!(hits(&cache, 0..2), 2);
    assert_eq!(cache.get(&key(2)).unwrap_err(), Miss::Absent);
    assert!(cache.warnings().is_empty());
}

#[test]
fn a_directory_that_cannot_exist_costs_one_warning() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let cache = open(&file.path().join("cache"), LARGE);
    fill(&cache, 0..10);
    assert_eq!(hits(&cache, 0..10), 0);
    cache.close();
    assert!(matches!(cache.warnings()[..], [Error::Io { .. }]));
}

#[cfg(unix)]
#[test]
fn a_directory_that_is_deleted_in_use_comes_back() {
    let folder = tempdir().unwrap();
    let directory = folder.path().join("cache");
    let cache = open(&directory, LARGE);
    fill(&cache, 0..5);
    fs::remove_dir_all(&directory).unwrap();
    cache.flush();
    fill(&cache, 5..10);
    drop(cache);
    assert_eq!(hits(&open(&directory, LARGE), 0..10), 5);
}

#[test]
fn a_pack_that_is_overwritten_in_use_costs_only_misses() {
    let [folder, other] = [(); 2].map(|()| tempdir().unwrap());
    fill(&open(other.path(), LARGE), 100..300);
    let foreign = fs::read(&packs(other.path())[0]).unwrap();
    for len in [0, 5000, foreign.len()] {
        let cache = open(folder.path(), LARGE);
        fill(&cache, 0..50);
        let held = cache.get(&key(40)).unwrap();
        for pack in packs(folder.path()) {
            fs::write(pack, &foreign[..len]).unwrap();
        }
        assert_eq!(hits(&cache, 0..50), 0);
        assert_eq!(*held, value(40));
        fill(&cache, 0..50);
        assert_eq!(hits(&cache, 0..50), 50);
    }
}

#[test]
fn the_index_is_saved_while_the_cache_runs() {
    let folder = tempdir().unwrap();
    let running = open(folder.path(), LARGE);
    (0..70_000).for_each(|number| running.put(key(number), b"small"));
    running.flush();
    running.put(key(70_000), b"small");
    // A scan would come across this, and warn.
    flip(&packs(folder.path())[0], |_| 20);
    let next = open(folder.path(), LARGE);
    assert!((1..=70_000).all(|number| next.get(&key(number)).is_ok()));
    assert!(next.warnings().is_empty(), "{:?}", next.warnings());
}

#[test]
fn a_large_value_that_is_stored_again_and_again_does_not_pile_up() {
    let folder = tempdir().unwrap();
    let cache = open(folder.path(), LARGE);
    for round in 0..30 {
        cache.put(key(0), &vec![round; 1 << 20]);
        cache.flush();
    }
    assert!(disk_bytes(folder.path()) < 3 << 20);
    assert_eq!(cache.get(&key(0)).unwrap()[0], 29);
}

/// Through a memory map, this would end the process with a SIGBUS.
#[test]
fn a_pack_that_is_cut_short_during_a_read_costs_a_miss() {
    let large = vec![7; 8 << 20];
    for _ in 0..10 {
        let folder = tempdir().unwrap();
        let cache = open(folder.path(), LARGE);
        cache.put(key(0), &large);
        drop(cache);
        let cache = open(folder.path(), LARGE);
        assert!(*cache.get(&key(0)).unwrap() == *large);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(std::time::Duration::from_millis(1));
                fs::write(&packs(folder.path())[0], []).unwrap();
            });
            while let Ok(found) = cache.get(&key(0)) {
                assert!(*found == *large);
            }
        });
    }
}

#[test]
fn a_pack_that_is_cut_short_during_an_inspection_is_reported() {
    let folder = tempdir().unwrap();
    fill(&open(folder.path(), LARGE), 0..50);
    let mut visited = 0;
    let directory = hotshade_cache::Directory::open(folder.path()).unwrap();
    let report = directory.inspect(|found, bytes| {
        fs::write(&packs(folder.path())[0], []).unwrap();
        assert!((0..50).any(|number| key(number) == found && value(number) == bytes));
        visited += 1;
    });
    assert!(matches!(
        report.unwrap().problems[..],
        [Error::Damaged { .. }]
    ));
    assert_eq!(visited, 1);
}
