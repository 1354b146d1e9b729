//! What tools do to a directory, and exported packs.

use std::fs;

use hotshade_cache::{Directory, Error, Miss};
use tempfile::tempdir;

use crate::*;

fn problems(path: &Path) -> Vec<Error> {
    let report = Directory::open(path).unwrap().inspect(|_, _| ());
    report.unwrap().problems
}

fn mount(pack: &Path, directory: Option<&Path>) -> Cache {
    let mut config = Config::default();
    config.directory = directory.map(Path::to_owned);
    config.mounts.push(pack.to_owned());
    Cache::open(config)
}

#[test]
fn inspection_finds_damage_and_pruning_removes_it() {
    let folder = tempdir().unwrap();
    fill(&open(folder.path(), LARGE), 0..20);
    assert!(problems(folder.path()).is_empty());
    flip(&packs(folder.path())[0], |_| 200);
    flip(&folder.path().join("hotshade-index-2/db"), |len| len / 2);
    for _ in 0..2 {
        let found = problems(folder.path());
        assert!(matches!(
            found[..],
            [Error::Damaged { .. }, Error::Damaged { .. }]
        ));
    }
    assert!(
        Directory::open(folder.path())
            .unwrap()
            .prune(LARGE)
            .is_empty()
    );
    assert!(problems(folder.path()).is_empty());
    assert_eq!(hits(&open(folder.path(), LARGE), 0..20), 19);
}

#[test]
fn pruning_keeps_the_most_recently_used() {
    let folder = tempdir().unwrap();
    fill(&open(folder.path(), LARGE), 0..100);
    assert_eq!(hits(&open(folder.path(), LARGE), 0..3), 3);
    Directory::open(folder.path()).unwrap().prune(20_000);
    assert!(disk_bytes(folder.path()) <= 20_000);
    let cache = open(folder.path(), LARGE);
    let found = [0..3, 3..90, 98..100].map(|numbers| hits(&cache, numbers));
    assert_eq!(found, [3, 0, 2]);
}

#[test]
fn other_files_and_newer_versions_are_never_touched() {
    let folder = tempdir().unwrap();
    let newer = [header_of_version_2(b"HSHDPACK"), vec![7; 500]].concat();
    let others: [(&str, &[u8]); 5] = [
        ("hotshade-00000000000000aa.pack", &newer),
        ("hotshade-index-3/db", b"a newer index"),
        ("hotshade-textures.pack", b"not ours"),
        ("notes.txt", b"not ours"),
        ("saves/hotshade-00000000000000bb.pack", b"not ours"),
    ];
    for (name, content) in others {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let cache = open(folder.path(), 64 << 10);
    fill(&cache, 0..200);
    cache.close();
    assert!(matches!(cache.warnings()[..], [Error::NewerVersion { .. }]));
    assert_eq!(problems(folder.path()).len(), 2);
    Directory::open(folder.path()).unwrap().prune(0);
    for (name, content) in others {
        assert_eq!(fs::read(folder.path().join(name)).unwrap(), content);
    }
    let theirs: usize = others.iter().map(|(_, content)| content.len()).sum();
    assert_eq!(disk_bytes(folder.path()), theirs as u64);
}

#[test]
fn an_export_is_reproducible_and_mounts_under_a_cache() {
    let folder = tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    fill(&open(&path("a"), LARGE), 0..10);
    fill(&open(&path("b"), LARGE), (0..10).rev());
    for (directory, pack) in [("a", "a.pack"), ("b", "b.pack")] {
        let directory = Directory::open(path(directory)).unwrap();
        directory
            .export(&path(pack), |found| found != value(9))
            .unwrap();
    }
    let exported = fs::read(path("a.pack")).unwrap();
    assert_eq!(exported, fs::read(path("b.pack")).unwrap());

    let cache = mount(&path("a.pack"), Some(&path("game")));
    fill(&cache, [20]);
    assert_eq!((hits(&cache, 0..10), has(&cache, 20)), (9, true));
    drop(cache);
    assert_eq!(fs::read(path("a.pack")).unwrap(), exported);

    flip(&path("a.pack"), |_| 200);
    let cache = mount(&path("a.pack"), None);
    let misses = Vec::from_iter((0..9).filter_map(|number| cache.get(&key(number)).err()));
    assert_eq!(misses, [Miss::Damaged]);
    let cache = mount(&path("missing.pack"), None);
    assert!(!has(&cache, 0) && matches!(cache.warnings()[..], [Error::Io { .. }]));
}
