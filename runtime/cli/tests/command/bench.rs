//! `hotshade bench`. No test relies on a measured time: a saved run is edited instead.

use std::fs;

use serde_json::{Value, json};

use crate::{Project, shader};

fn read_json(project: &Project, name: &str) -> Value {
    serde_json::from_slice(&fs::read(project.path(name)).unwrap()).unwrap()
}

fn each(list: &Value, field: &str) -> Vec<Value> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[field].clone())
        .collect()
}

/// A saved run of `shaders` in which everything took an hour, so that no run is slower.
fn slow_run(project: &Project) -> Value {
    project.run("bench shaders --runs 1 --save run.json");
    let mut run = read_json(project, "run.json");
    for entry in run["entries"].as_array_mut().unwrap() {
        entry["frontend_us"] = json!(3.6e9);
        entry["compile_us"] = json!(3.6e9);
        // The first release saved runs without it.
        entry.as_object_mut().unwrap().remove("first_us").unwrap();
    }
    project.write("run.json", run.to_string());
    run
}

#[test]
fn a_run_has_every_measurement_and_leaves_no_cache() {
    let project = Project::with_shaders(2);
    project.write("shaders/twin.wgsl", shader(1));
    fs::create_dir(project.path("tmp")).unwrap();
    let mut command = project.command("bench shaders --runs 3 --jobs 3 --save run.json");
    let output = command.env("TMPDIR", project.path("tmp")).output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
    let table = String::from_utf8(output.stdout).unwrap();
    assert!(table.find("first compile µs").unwrap() < table.find("repeated µs").unwrap());
    for text in ["p99", "disk hit", "allocate", "peak heap", "speedup"] {
        assert!(table.contains(text), "{table}");
    }
    assert_eq!(fs::read_dir(project.path("")).unwrap().count(), 3);
    assert_eq!(fs::read_dir(project.path("tmp")).unwrap().count(), 0);

    let run = read_json(&project, "run.json");
    assert_eq!(
        each(&run["latency"], "level"),
        ["cold", "disk hit", "memory hit"]
    );
    // The twin is always a hit in memory, and counts as nothing else.
    assert_eq!(each(&run["latency"], "requests"), [6, 6, 9]);
    assert!(run["entries"][0]["cold_us"].is_f64() && run["entries"][2]["cold_us"].is_null());
    assert_eq!(each(&run["scaling"], "threads"), [1, 2, 3]);
}

#[test]
fn json_has_the_details_only_when_asked() {
    let project = Project::with_shaders(1);
    let body = "data[data[0]] += data[data[1]];".repeat(300);
    project.write(
        "shaders/long.wgsl",
        shader(1).replace("data[i] += 1u;", &body),
    );
    let quick = project.run("bench shaders --runs 1 --json").rows();
    assert!(quick[0]["first_us"].is_f64());
    assert!(quick[0].get("cold_us").is_none() && quick[0].get("passes").is_none());
    for target in ["gfx1100", "sm_90"] {
        let rows = project
            .run(&format!(
                "bench shaders --runs 1 --json --full --target {target}"
            ))
            .rows();
        assert_eq!(rows.len(), 2);
        let mut passes = each(&rows[0]["passes"], "name");
        passes.retain(|name| name != "verify");
        assert!(passes.first().unwrap() == "build" && passes.last().unwrap() == "package");
        let heap = |row: usize| rows[row]["peak_heap_bytes"].as_u64().unwrap();
        assert!(heap(0) > 0 && heap(1) > heap(0));
    }
}

#[test]
fn a_log_is_measured_without_its_sources() {
    let project = Project::with_shaders(1);
    project.run("compile shaders --no-cache --record game.pipelines");
    project.run("compile shaders --no-cache --record game.pipelines --tier fast");
    fs::remove_dir_all(project.path("shaders")).unwrap();
    let run = project.run("bench game.pipelines --runs 1 --json --save run.json");
    assert_eq!(run.column("stage"), ["compute", "compute"]);
    assert_eq!(
        each(&read_json(&project, "run.json")["entries"], "name"),
        ["shaders/00.wgsl: main", "shaders/00.wgsl: main #2"]
    );
    let run = project.fail("bench game.pipelines --entry other");
    assert!(run.err.contains("no entry point `other`"), "{run:?}");
    project.write("text.log", "This is the log of something else entirely.");
    assert!(project.fail("bench text.log").err.contains("pipeline log"));
}

#[test]
fn a_regression_fails_only_when_asked_and_beyond_the_tolerance() {
    let project = Project::with_shaders(2);
    let mut saved = slow_run(&project);
    let compare = "bench ./shaders --runs 1 --compare run.json";
    let strict = format!("{compare} --fail-on-regression");
    assert!(
        project
            .run(&strict)
            .out
            .contains("no regression beyond 20%")
    );

    for entry in 0..2 {
        saved["entries"][entry]["peak_heap_bytes"] = json!(1);
    }
    project.write("run.json", saved.to_string());
    let out = project.run(compare).out;
    let (_, regressions) = out.split_once("Result: ").unwrap();
    assert!(
        regressions.contains("(sum)") && regressions.contains("peak heap"),
        "{out}"
    );
    assert!(!regressions.contains("compile"), "{out}");
    assert!(project.fail(&strict).err.contains("beyond 20%"));
    project.run(&format!("{strict} --tolerance 1e15"));
    assert_eq!(
        project
            .try_run(&format!("{compare} --tolerance NaN"))
            .status,
        2
    );
}

#[test]
fn one_slower_entry_point_is_named_though_the_sum_is_better() {
    let project = Project::with_shaders(1);
    // No machine compiles this within the allowance for noise.
    let body = "data[data[0]] += data[data[1]];".repeat(300);
    project.write(
        "shaders/long.wgsl",
        shader(1).replace("data[i] += 1u;", &body),
    );
    let mut saved = slow_run(&project);
    saved["entries"][1]["compile_us"] = json!(0.001);
    project.write("run.json", saved.to_string());
    let run = project.fail("bench shaders --runs 1 --json --compare run.json --fail-on-regression");
    assert_eq!(run.column("entry"), ["main", "main"]);
    let (_, regressions) = run.err.split_once("Result: 1 regression").unwrap();
    assert!(
        regressions.contains("shaders/long.wgsl: main  compile"),
        "{run:?}"
    );
}

#[test]
fn entry_points_of_one_side_are_listed() {
    let project = Project::with_shaders(2);
    slow_run(&project);
    fs::rename(
        project.path("shaders/01.wgsl"),
        project.path("shaders/new.wgsl"),
    )
    .unwrap();
    let out = project
        .run("bench shaders --runs 1 --compare run.json --fail-on-regression")
        .out;
    assert!(out.contains("saved run  shaders/01.wgsl: main"), "{out}");
    assert!(out.contains("this run   shaders/new.wgsl: main"), "{out}");
    let run = project.fail("bench shaders/new.wgsl --runs 1 --compare run.json --tier fast");
    assert!(run.err.contains("none of these entry points") && run.err.contains("--tier fast"));
}

#[test]
fn bad_files_get_clear_errors() {
    let project = Project::with_shaders(1);
    let saved = slow_run(&project);
    let edited = |pointer: &str, value: Value| {
        let mut run = saved.clone();
        *run.pointer_mut(pointer).unwrap() = value;
        run.to_string()
    };
    let whole = saved.to_string();
    for (text, expected) in [
        (String::new(), "not a run saved by"),
        (edited("/format", json!("other")), "not a run saved by"),
        (edited("/version", json!(2)), "format version 2"),
        (edited("/entries", json!(7)), "damaged"),
        (edited("/entries/0/compile_us", json!(-1)), "negative time"),
        (whole[..whole.len() - 5].to_owned(), "damaged"),
    ] {
        project.write("bad.json", text);
        let run = project.fail("bench shaders --compare bad.json");
        assert!(
            run.err.contains("bad.json") && run.err.contains(expected),
            "{run:?}"
        );
        assert_eq!(run.out, "");
    }
    let run = project.fail("bench shaders --runs 1 --save gone/run.json --html page.html");
    assert!(run.err.contains("cannot write gone/run.json") && project.path("page.html").exists());
}

#[test]
fn the_page_stands_alone_and_names_stay_text() {
    let project = Project::with_shaders(1);
    let name = "</title></svg><script>a&b\"</script>";
    let list = json!([{ "name": name, "file": "shaders/00.wgsl" }]);
    project.write("list.json", list.to_string());
    let mut saved = slow_run(&project);
    let mut gone = saved["entries"][0].clone();
    gone["name"] = json!("<img src=x>");
    saved["entries"].as_array_mut().unwrap().push(gone);
    project.write("run.json", saved.to_string());
    project.run("bench list.json shaders --runs 1 --jobs 2 --compare run.json --html page.html");
    let page = fs::read_to_string(project.path("page.html")).unwrap();
    assert!(page.contains("&#60;script&#62;a&#38;b&#34;") && page.contains("&#60;img src=x&#62;"));
    for text in ["<script", "<img", "href", "://", "NaN"] {
        assert!(!page.contains(text), "{text}");
    }
    assert_eq!(page.matches("</svg>").count(), 5);
}

#[test]
fn a_closed_pipe_does_not_stop_the_saving() {
    let project = Project::with_shaders(1);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = project.command("bench shaders --runs 1 --save run.json");
    let output = command.stdout(writer).output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
    assert_eq!(read_json(&project, "run.json")["version"], 1);
}
