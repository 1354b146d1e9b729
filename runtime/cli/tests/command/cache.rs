//! The cache, packs and logs, across processes.

use crate::*;

fn span_names(project: &Project, trace: &str) -> Vec<String> {
    let events: Vec<Value> =
        serde_json::from_slice(&fs::read(project.path(trace)).unwrap()).unwrap();
    let begun = events.iter().filter(|event| event["ph"] == "B");
    begun
        .map(|event| event["name"].as_str().unwrap().to_owned())
        .collect()
}

fn pipelines(project: &Project) -> u64 {
    project.run("cache stats --cache c --json").rows()[0]["pipelines"]
        .as_u64()
        .unwrap()
}

#[test]
fn a_second_process_gets_identical_bytes_without_parsing() {
    let project = Project::with_shaders(40);
    let cold = project.run("compile shaders --cache c --json -o cold --trace cold.json");
    let warm = project.run("compile shaders --cache c --json -o warm --trace warm.json --jobs 1");
    assert!(cold.column("cache") == ["miss"; 40] && warm.column("cache") == ["hit"; 40]);
    assert!(project.outputs(&cold) == project.outputs(&warm));
    let count = |trace, name| {
        span_names(&project, trace)
            .iter()
            .filter(|n| *n == name)
            .count()
    };
    for stage in ["parse", "validate", "compile"] {
        assert_eq!(
            (count("cold.json", stage), count("warm.json", stage)),
            (40, 0),
            "{stage}"
        );
    }
    assert_eq!(count("warm.json", "read_cache"), 40);
    assert!(
        !fs::read_to_string(project.path("cold.json"))
            .unwrap()
            .contains("sled")
    );
}

#[cfg(target_os = "linux")]
#[test]
fn the_default_directory_follows_the_platform() {
    let project = Project::with_shaders(1);
    project.run("compile shaders");
    assert_eq!(
        project
            .run("compile shaders --cache .cache/hotshade --json")
            .column("cache"),
        ["hit"]
    );
}

#[test]
fn four_processes_at_once_agree() {
    let project = &Project::with_shaders(40);
    let expected = project.outputs(&project.run("compile shaders --no-cache --json -o out"));
    std::thread::scope(|scope| {
        for process in 0..4 {
            let line = format!("compile shaders --cache c --json -o {process}");
            let expected = &expected;
            scope.spawn(move || assert!(project.outputs(&project.run(&line)) == *expected));
        }
    });
    assert_eq!(
        project
            .run("compile shaders --cache c --json")
            .column("cache"),
        ["hit"; 40]
    );
}

#[test]
fn damage_is_found_costs_a_warning_and_heals() {
    let project = Project::with_shaders(1);
    let expected = project.outputs(&project.run("compile shaders --cache c --json -o out"));
    project.run("cache verify --cache c");
    let mut paths = fs::read_dir(project.path("c"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let pack = paths
        .find(|path| path.extension().is_some_and(|e| e == "pack"))
        .unwrap();
    let mut bytes = fs::read(&pack).unwrap();
    let code = bytes.windows(4).position(|at| at == b"\x7fELF").unwrap();
    bytes[code + 100] ^= 1;
    fs::write(pack, bytes).unwrap();

    assert!(
        project
            .fail("cache verify --cache c")
            .err
            .contains(".pack is damaged")
    );
    let run = project.try_run("compile shaders --cache c --json -o out");
    assert_eq!((run.status, run.err.lines().count()), (0, 1));
    assert!(run.column("miss_reason") == ["damaged"] && project.outputs(&run) == expected);
    project.run("cache verify --cache c");
}

#[test]
fn prune_and_clear_leave_other_files() {
    let project = Project::with_shaders(40);
    project.write("c/savegame.pack", "precious");
    project.run("compile shaders --cache c");
    project.run("compile shaders/00.wgsl --cache c");
    assert_eq!(pipelines(&project), 40);
    project.run("cache prune --cache c --cache-size 30KB");
    assert!((1..20).contains(&pipelines(&project)));
    assert_eq!(
        project
            .run("compile shaders/00.wgsl --cache c --json")
            .column("cache"),
        ["hit"]
    );
    project.run("cache clear --cache c");
    assert_eq!(pipelines(&project), 0);
    assert_eq!(
        fs::read(project.path("c/savegame.pack")).unwrap(),
        b"precious"
    );
    assert!(
        project
            .fail("cache stats --cache nowhere")
            .err
            .contains("nowhere")
    );
}

#[test]
fn a_log_becomes_a_pack_that_serves_another_machine() {
    let project = Project::with_shaders(3);
    project.run("compile shaders/00.wgsl shaders/01.wgsl --no-cache --record a.log");
    project.run("compile shaders/01.wgsl shaders/02.wgsl --no-cache --record b.log");
    assert!(
        project
            .run("log merge a.log b.log -o all.log")
            .out
            .contains("3 pipelines")
    );
    assert_eq!(
        project.run("warm a.log --cache c").out,
        "2 compiled, 0 already cached, 0 failed\n"
    );
    assert_eq!(
        project.run("warm all.log --cache c").out,
        "1 compiled, 2 already cached, 0 failed\n"
    );
    project.run("cache export --cache c --target gfx1100 -o game.pack");
    project.run("cache clear --cache c");
    project.fail("cache export --cache c -o game.pack");
    let run = project.run("compile shaders --cache other --pack game.pack --json");
    assert_eq!(run.column("cache"), ["hit"; 3]);
    assert!(
        project
            .fail("compile shaders --no-cache --pack gone.pack")
            .err
            .contains("gone.pack")
    );
}

#[test]
fn a_log_serves_any_target_and_a_pack_only_the_chosen_one() {
    let project = Project::with_shaders(2);
    project.run("compile shaders --target gfx1100 --cache c --record log");
    project.run("warm log --target sm_90 --cache c");
    project.run("cache export --cache c --target sm_90 -o pack");
    let compile = "compile shaders --no-cache --pack pack --json -o out --target";
    let [nvidia, amd] =
        ["sm_90", "gfx1100"].map(|target| project.run(&format!("{compile} {target}")));
    assert!(nvidia.column("cache") == ["hit"; 2] && amd.column("cache") == ["miss"; 2]);
    assert_eq!(nvidia.column("output")[0], "out/00.wgsl.main.cubin");
}

#[test]
fn a_file_that_is_no_log_is_not_written_to() {
    let project = Project::with_shaders(1);
    for line in [
        "compile shaders --no-cache --record shaders/00.wgsl",
        "warm shaders/00.wgsl --cache c",
    ] {
        assert!(
            project
                .fail(line)
                .err
                .contains("is not a Hotshade pipeline log")
        );
    }
    assert_eq!(
        fs::read_to_string(project.path("shaders/00.wgsl")).unwrap(),
        shader(1)
    );
}

#[test]
fn warm_fails_unless_all_is_stored() {
    let project = Project::with_shaders(60);
    project.run("compile shaders --no-cache --record log");
    let run = project.fail("warm log --cache small --cache-size 64KiB");
    assert!(
        run.err.contains("of 60 pipelines are not in the cache"),
        "{run:?}"
    );
    assert!(run.err.contains("--cache-size"));
    project.write("file", "");
    let run = project.fail("warm log --cache file/c");
    assert!(
        run.err
            .contains("60 of 60 pipelines are not in the cache: cannot use"),
        "{run:?}"
    );
    project.run("warm log --cache c --cache-size 1MiB");
    assert_eq!(pipelines(&project), 60);
}

#[test]
fn pruning_a_log_keeps_the_version_that_was_used_last() {
    let project = Project::new();
    project.write("copy.wgsl", shader(1));
    for version in [1, 2, 3, 4, 2] {
        project.write("edited.wgsl", shader(version));
        project.run("compile edited.wgsl copy.wgsl --no-cache --record log");
    }
    let run = project.run("log prune log");
    assert!(
        run.out.contains("2 pipelines kept, 2 stale ones dropped"),
        "{run:?}"
    );
    assert!(
        project
            .run("warm log --cache c")
            .out
            .starts_with("2 compiled")
    );
    let run = project.run("compile edited.wgsl copy.wgsl --cache c --json");
    assert_eq!(run.column("cache"), ["hit"; 2]);
    project.fail("log prune copy.wgsl missing.log");
    assert_eq!(
        fs::read_to_string(project.path("copy.wgsl")).unwrap(),
        shader(1)
    );
}

#[test]
fn one_of_a_thing_is_singular() {
    let project = Project::new();
    for version in [1, 2] {
        project.write("a.wgsl", shader(version));
        project.run("compile a.wgsl --no-cache --record log");
    }
    let says = |line: &str, expected: &str| {
        let run = project.try_run(line);
        let text = run.out + &run.err;
        assert!(text.contains(expected), "{line}: {text}");
    };
    says("warm log --cache both", "1 pipeline is stale");
    says("cache stats --cache both", "2 pipelines, ");
    says("log prune log", "1 pipeline kept, 1 stale one dropped");
    says("log merge log -o all", "all: 1 pipeline\n");
    says("warm log --cache log/c", "1 of 1 pipeline is not in");
    project.run("warm log --cache c");
    says("cache stats --cache c", "c: 1 pipeline, ");
    says("cache stats --cache c", "in 1 pack and");
    says("cache verify --cache c", "1 pipeline intact, 0 files");
    says("cache export --cache c -o pack", "pack: 1 pipeline, ");
    says("cache prune --cache c", "1 pipeline left");

    let log = fs::read(project.path("log")).unwrap();
    project.write("log", [&log[..], &[0xff; 64]].concat());
    says("warm log --cache c", "1 pipeline is intact");
}

#[test]
fn a_merge_that_reads_nothing_writes_nothing() {
    let project = Project::with_shaders(1);
    let run = project.fail("log merge missing.log -o all.log");
    assert!(run.err.contains("all.log was not written"), "{run:?}");
    assert!(!project.path("all.log").exists());

    project.run("compile shaders --no-cache --record a.log");
    let run = project.fail("log merge missing.log a.log -o all.log");
    assert_eq!(run.out, "all.log: 1 pipeline\n");
}
