//! Files of every format version, as the release that introduced it wrote them, in `tests/formats`.
//! They are never rewritten. `UPDATE_EXPECT=1` writes those that are missing.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use hotshade::{Budget, CacheDirectory, Log, Recorder};
use hotshade_cache::{Cache, Config, Directory};
use tempfile::tempdir;

use crate::foreign::{OWNER, mock, order};
use crate::log::{hits_after_warming, varied_requests};
use crate::*;

/// The files' version, how many of [`varied_requests`] they have, and how many values that makes.
const VERSIONS: [(u32, usize, u64); 2] = [(1, 13, 27), (2, 13, 27)];

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats");
    let [.., (version, ..)] = VERSIONS;
    let cache = folder.join(format!("cache-{version}"));
    if std::env::var_os("UPDATE_EXPECT").is_some() && !cache.exists() {
        fs::create_dir_all(&cache).unwrap();
        let recorder = Recorder::open(folder.join(format!("pipelines-{version}.log"))).unwrap();
        let runtime = Arc::new(on_disk(&cache).record(recorder).build().unwrap());
        runtime.compile_batch(&varied_requests());
        mock(&runtime, OWNER).0.request(order("a")).wait().unwrap();
        drop(runtime);
        let pack = folder.join(format!("exported-{version}.pack"));
        CacheDirectory::open(cache)
            .unwrap()
            .export(&pack, Target::ALL)
            .unwrap();
    }
    folder
});

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let to = to.join(entry.file_name());
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to),
            false => drop(fs::copy(entry.path(), to).unwrap()),
        }
    }
}

/// Git keeps no empty folder, and the seal covers sled's.
fn restore_cache(version: u32) -> tempfile::TempDir {
    let cache = tempdir().unwrap();
    copy(&FOLDER.join(format!("cache-{version}")), cache.path());
    fs::create_dir_all(cache.path().join(format!("hotshade-index-{version}/blobs"))).unwrap();
    cache
}

#[test]
fn every_value_of_an_old_cache_and_pack_is_found() {
    for (version, _, count) in VERSIONS {
        let (folder, mut values) = (restore_cache(version), Vec::new());
        let directory = Directory::open(folder.path()).unwrap();
        let report = directory.inspect(|key, value| values.push((key, value.to_vec())));
        assert!(report.unwrap().problems.is_empty());
        assert_eq!(values.len() as u64, count);

        let (mut own, mut mounted) = (Config::default(), Config::default());
        own.directory = Some(folder.path().to_owned());
        mounted
            .mounts
            .push(FOLDER.join(format!("exported-{version}.pack")));
        // A driver's cache is not exported.
        for (config, missing) in [(own, 0), (mounted, 1)] {
            let cache = Cache::open(config);
            let is_missing =
                |(key, value): &&(_, Vec<u8>)| !cache.get(key).is_ok_and(|found| *found == **value);
            assert_eq!(values.iter().filter(is_missing).count(), missing);
            assert!(cache.warnings().is_empty(), "{:?}", cache.warnings());
        }
    }
}

#[test]
fn a_runtime_adds_to_an_old_cache_and_keeps_what_it_had() {
    for (version, _, count) in VERSIONS {
        let folder = restore_cache(version);
        for origin_is_disk in [false, true] {
            let runtime =
                on_disk(folder.path()).mount(FOLDER.join(format!("exported-{version}.pack")));
            let runtime = runtime.build().unwrap();
            assert_eq!(
                origin(&runtime, &numbered(1)) == Origin::Disk,
                origin_is_disk
            );
            assert!(runtime.warnings().is_empty(), "{:?}", runtime.warnings());
        }
        let mut values = 0;
        Directory::open(folder.path())
            .unwrap()
            .inspect(|_, _| values += 1)
            .unwrap();
        assert_eq!(values, count + 2);
    }
}

#[test]
fn an_old_log_warms_every_pipeline() {
    for (version, count, _) in VERSIONS {
        let path = FOLDER.join(format!("pipelines-{version}.log"));
        let log = Log::read(&path).unwrap();
        assert_eq!((log.len(), log.is_damaged()), (count + 1, false));
        assert_eq!(
            hits_after_warming(&path, &varied_requests()[..count]),
            vec![true; count]
        );

        let runtime = Arc::new(in_memory().build().unwrap());
        let (foreign, calls) = mock(&runtime, OWNER);
        foreign.warm(log, Budget::default()).wait();
        assert_eq!(*calls.lock().unwrap(), ["open ", "a"]);
    }
}
