//! Another process overwrites a mounted pack or a log that is in use, as an updater does.

use std::process::Command;
use std::{env, fs};

use hotshade::{Budget, CacheDirectory, Log, Recorder, direct};
use tempfile::tempdir;

use crate::*;

/// The other process is this test program, run again.
fn overwrite(path: &Path, content: &[u8], times: u32) -> std::process::Child {
    let source = path.with_extension(format!("{}-{times}", content.len()));
    fs::write(&source, content).unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "overwritten::a_mounted_pack_costs_only_misses"]);
    command.env("UPDATE_FROM", source).env("UPDATE_TO", path);
    command.env("UPDATE_TIMES", times.to_string());
    command.stdout(std::process::Stdio::null()).spawn().unwrap()
}

fn overwrite_once(path: &Path, content: &[u8]) {
    assert!(overwrite(path, content, 1).wait().unwrap().success());
}

/// The bytes of a pack and of a log with these pipelines.
fn pack_and_log(numbers: std::ops::Range<u32>) -> [Vec<u8>; 2] {
    let folder = tempdir().unwrap();
    let [cache, pack, log] = ["cache", "pack", "log"].map(|name| folder.path().join(name));
    let builder = on_disk(&cache).record(Recorder::open(&log).unwrap());
    (builder.build().unwrap()).compile_batch(&Vec::from_iter(numbers.map(numbered)));
    let directory = CacheDirectory::open(cache).unwrap();
    directory.export(&pack, &[TARGET]).unwrap();
    [pack, log].map(|path| fs::read(path).unwrap())
}

#[test]
fn a_mounted_pack_costs_only_misses() {
    if let Ok(times) = env::var("UPDATE_TIMES") {
        let [from, to] = ["UPDATE_FROM", "UPDATE_TO"].map(|name| env::var_os(name).unwrap());
        return (0..times.parse().unwrap()).for_each(|_| _ = fs::copy(&from, &to).unwrap());
    }
    let folder = tempdir().unwrap();
    let path = folder.path().join("game.pack");
    let ([old, _], [new, _]) = (pack_and_log(0..40), pack_and_log(100..140));
    let right = Vec::from_iter((0..40).map(|n| direct::compile(&numbered(n)).unwrap()));
    let updates = [
        (&new[..], 1),
        (&old[..old.len() / 2], 1),
        (&[], 1),
        (&old, 300),
    ];
    for (update, times) in updates {
        fs::write(&path, &old).unwrap();
        let runtime = in_memory().memory_bytes(0).mount(&path).build().unwrap();
        let held = Vec::from_iter((0..20).map(|n| compile(&runtime, &numbered(n))));
        assert!(held.iter().all(|held| held.origin() == Origin::Disk));
        let mut updater = overwrite(&path, update, times);
        let mut is_done = false;
        while !is_done {
            is_done = updater.try_wait().unwrap().is_some();
            for (number, right) in (0..).zip(&right) {
                assert_same(&compile(&runtime, &numbered(number)), right);
            }
        }
        assert!(updater.wait().unwrap().success());
        assert!(times > 1 || runtime.statistics().compiled > 0);
        (held.iter().zip(&right)).for_each(|(held, right)| assert_same(held, right));
    }
}

#[test]
fn a_log_that_is_being_replayed_costs_only_misses() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("game.log");
    let ([_, old], [_, new]) = (pack_and_log(0..40), pack_and_log(100..140));
    for update in [&new[..], &old[..old.len() / 2], &[]] {
        fs::write(&path, &old).unwrap();
        let log = Log::read(&path).unwrap();
        overwrite_once(&path, update);
        let runtime = in_memory().build().unwrap();
        let done = runtime.warm(log, TARGET, Budget::default()).wait();
        assert!(done.lost >= 15 && done.errors.is_empty(), "{done:?}");
        assert_eq!(done.lost + done.compiled, 40);
        for request in (0..40).map(numbered) {
            assert_same(
                &compile(&runtime, &request),
                &direct::compile(&request).unwrap(),
            );
        }
    }
}

#[test]
fn a_log_that_is_being_recorded_gets_the_sources_that_it_has_lost() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("game.log");
    let [_, new] = pack_and_log(100..110);
    for (update, pipelines) in [(&new[..], 11), (&[], 1)] {
        fs::write(&path, []).unwrap();
        let builder = in_memory().record(Recorder::open(&path).unwrap());
        let runtime = builder.build().unwrap();
        let pair = Request::new(&Shader::wgsl(PAIR), TARGET);
        compile(&runtime, &pair.clone().entry_point("first"));
        runtime.flush();
        overwrite_once(&path, update);
        compile(&runtime, &pair.entry_point("second"));
        runtime.flush();
        let log = Log::read(&path).unwrap();
        assert_eq!((log.len(), log.is_damaged()), (pipelines, false));
    }
}
