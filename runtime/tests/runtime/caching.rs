//! Hits, misses and their reasons.

use std::fs;

use hotshade::{CacheDirectory, FileError, MissReason, Tier, direct};
use tempfile::tempdir;

use crate::*;

fn pair(text: &str, entry: &str) -> Request {
    Request::new(&Shader::wgsl(text).with_name("pair.wgsl"), TARGET).entry_point(entry)
}

#[test]
fn a_hit_by_source_never_parses() {
    let folder = tempdir().unwrap();
    let runs = [(); 2].map(|()| {
        let runtime = on_disk(folder.path()).build().unwrap();
        let shader = Shader::wgsl(PAIR);
        let outline = runtime.outline(&shader).unwrap();
        let request = Request::new(&shader, TARGET).entry_point(&outline.entry_points[1].name);
        let pipeline = compile(&runtime, &request);
        assert_eq!(origin(&runtime, &request), Origin::Memory);
        (outline, pipeline, runtime.statistics().parses)
    });
    let [(outline, cold, 1), (cached_outline, warm, 0)] = runs else {
        panic!("{runs:?}");
    };
    assert_eq!((outline, warm.origin()), (cached_outline, Origin::Disk));
    assert_same(&cold, &warm);
}

#[test]
fn a_module_hits_what_its_text_compiled_and_the_reverse() {
    let text = pair(PAIR, "second");
    let module = Shader::from(naga::front::wgsl::parse_str(PAIR).unwrap());
    let module = Request::new(&module, TARGET).entry_point("second");
    for requests in [[&text, &module], [&module, &text]] {
        let folder = tempdir().unwrap();
        let run = |request| compile(&on_disk(folder.path()).build().unwrap(), request);
        let [cold, warm] = requests.map(run);
        assert_eq!(warm.origin(), Origin::Disk);
        assert_same(&cold, &warm);
    }
}

#[test]
fn hot_reload_compiles_only_the_entry_points_that_changed() {
    let runtime = in_memory().build().unwrap();
    let reload = |text: &str| ["first", "second"].map(|entry| origin(&runtime, &pair(text, entry)));
    let (kept, changed) = (Origin::Memory, Origin::Compiled(MissReason::SourceChanged));
    assert_eq!(reload(PAIR), [Origin::Compiled(MissReason::New); 2]);
    assert_eq!(reload(&format!("// A comment.\r\n{PAIR}")), [kept, kept]);
    assert_eq!(reload(&PAIR.replace("1000u", "1001u")), [kept, changed]);
    assert_eq!(reload(&PAIR.replace("77u", "78u")), [changed, kept]);
}

#[test]
fn each_miss_has_its_reason() {
    let folder = tempdir().unwrap();
    let run = |request: &Request| {
        let runtime = on_disk(folder.path()).build().unwrap();
        let Origin::Compiled(reason) = origin(&runtime, request) else {
            return None;
        };
        assert_eq!(runtime.statistics().misses(reason), 1);
        Some(reason)
    };
    let request = pair(PAIR, "second");
    assert_eq!(run(&request), Some(MissReason::New));
    assert_eq!(run(&request), None);

    let is_pack = |path: &std::path::PathBuf| path.extension().is_some_and(|e| e == "pack");
    let mut paths = fs::read_dir(folder.path())
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let pack = paths.find(is_pack).unwrap();
    let mut bytes = fs::read(&pack).unwrap();
    bytes[200] ^= 1;
    fs::write(pack, bytes).unwrap();
    assert_eq!(run(&request), Some(MissReason::Damaged));
    assert_eq!(run(&request), None);

    assert_eq!(
        run(&request.clone().tier(Tier::Fast)),
        Some(MissReason::OptionsChanged)
    );
    let edited = pair(&PAIR.replace("1000u", "5u"), "second");
    assert_eq!(run(&edited), Some(MissReason::SourceChanged));

    let small = on_disk(folder.path())
        .cache_bytes(256 << 10)
        .build()
        .unwrap();
    let filler = |n: u32| {
        Request::new(&Shader::wgsl(PAIR), TARGET)
            .entry_point("second")
            .override_value("factor", n.into())
    };
    small.compile_batch(&Vec::from_iter((100..200).map(filler)));
    drop(small);
    assert_eq!(run(&request), Some(MissReason::Evicted));
}

#[test]
fn the_memory_level_is_bounded_and_keeps_what_is_used() {
    const CAP: usize = 100_000;
    let runtime = in_memory().memory_bytes(CAP).build().unwrap();
    compile(&runtime, &numbered(0));
    for number in 1..100 {
        compile(&runtime, &numbered(number));
        assert_eq!(origin(&runtime, &numbered(0)), Origin::Memory);
        assert!((1..=CAP).contains(&runtime.statistics().memory_bytes));
    }
    assert_eq!(
        origin(&runtime, &numbered(1)),
        Origin::Compiled(MissReason::Evicted)
    );
}

#[test]
fn a_pipeline_outlives_its_evicted_pack() {
    let folder = tempdir().unwrap();
    let start = || {
        on_disk(folder.path())
            .cache_bytes(64 << 10)
            .build()
            .unwrap()
    };
    compile(&start(), &numbered(0));
    let runtime = start();
    let held = compile(&runtime, &numbered(0));
    assert_eq!(held.origin(), Origin::Disk);
    runtime.compile_batch(&Vec::from_iter((1..100).map(numbered)));
    runtime.flush();
    assert_ne!(origin(&start(), &numbered(0)), Origin::Disk);
    assert_same(&held, &direct::compile(&numbered(0)).unwrap());
}

#[test]
fn an_unusable_directory_costs_one_warning() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let runtime = on_disk(file.path()).build().unwrap();
    (0..5).for_each(|number| drop(compile(&runtime, &numbered(number))));
    runtime.flush();
    assert!(matches!(runtime.warnings()[..], [FileError::Io { .. }]));
}

#[test]
fn an_exported_pack_serves_a_game_with_an_empty_cache() {
    let (build, game) = (tempdir().unwrap(), tempdir().unwrap());
    let shipped = compile(&on_disk(build.path()).build().unwrap(), &numbered(1));
    let directory = CacheDirectory::open(build.path()).unwrap();
    let pack = build.path().join("game.pack");
    assert_eq!(directory.export(&pack, &[]).unwrap().pipelines, 0);
    assert_eq!(directory.export(&pack, &[TARGET]).unwrap().pipelines, 1);

    let runtime = on_disk(game.path()).mount(&pack).build().unwrap();
    assert_same(&compile(&runtime, &numbered(1)), &shipped);
    assert_eq!(
        (runtime.statistics().disk_hits, runtime.statistics().parses),
        (1, 0)
    );
    compile(&runtime, &numbered(2));
    drop(runtime);
    assert_eq!(
        CacheDirectory::open(game.path())
            .unwrap()
            .inspect()
            .unwrap()
            .pipelines,
        1
    );
}

#[test]
fn a_runtime_without_any_cache_compiles_each_request() {
    let runtime = in_memory().memory_bytes(0).build().unwrap();
    for _ in 0..2 {
        let pipeline = compile(&runtime, &numbered(0));
        assert_eq!(pipeline.origin(), Origin::Compiled(MissReason::New));
        assert_same(&pipeline, &direct::compile(&numbered(0)).unwrap());
    }
}
