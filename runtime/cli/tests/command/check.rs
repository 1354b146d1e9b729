//! `hotshade check`.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::*;

fn words(words: &[u32]) -> String {
    BASE64_STANDARD.encode(Vec::from_iter(
        words.iter().flat_map(|word| word.to_le_bytes()),
    ))
}

/// Adds 5 to `[1, 2]`, with the fields of `answer` in its binding, and an unused binding too.
fn vector(name: &str, answer: Value) -> Value {
    let mut data =
        json!({"group": 0, "binding": 0, "kind": "storage_rw", "before": words(&[1, 2])});
    data.as_object_mut()
        .unwrap()
        .extend(answer.as_object().unwrap().clone());
    let unused = json!({"group": 2, "binding": 9, "kind": "uniform", "before": words(&[0])});
    json!({
        "test": name, "wgsl": shader(5), "entry_point": "main", "constants": {},
        "workgroups": [1, 1, 1], "bindings": [data, unused],
    })
}

fn exact(name: &str, after: [u32; 2], checked: Value) -> Value {
    vector(name, json!({"after": words(&after), "checked": checked}))
}

/// The small whole numbers are also tiny floats, in the same order.
fn accepting(name: &str, records: &[u32]) -> Value {
    vector(
        name,
        json!({"accept": {"scalar": "f32", "ranges": words(records)}}),
    )
}

fn with(mut vector: Value, field: &str, value: Value) -> Value {
    vector[field] = value;
    vector
}

fn project_with(vectors: &[Value]) -> Project {
    let project = Project::new();
    let lines = Vec::from_iter(vectors.iter().map(|vector| format!("{vector}\r\n")));
    project.write("vectors/all.JSONL", lines.concat());
    project
}

#[test]
fn right_answers_pass_and_unsupported_features_are_skipped() {
    let ray_query = "enable wgpu_ray_query; @group(0) @binding(0) var scene: acceleration_structure;
        @compute @workgroup_size(1) fn main() { var q: ray_query; rayQueryInitialize(&q, scene, RayDesc()); }";
    let project = project_with(&[
        exact("whole", [6, 7], json!([[0, 8]])),
        exact("part", [6, 99], json!([[0, 4]])),
        accepting("alternatives", &[0, 1, 2, 4, 7, 7, 0, 5, 6]),
        with(exact("rays", [0, 0], json!([])), "wgsl", ray_query.into()),
    ]);
    for flags in [
        "",
        " --tier fast --device emulator",
        " --registers smallest",
    ] {
        let out = project.run(&format!("check vectors{flags}")).out;
        assert!(
            out.starts_with("skipped 1 because ")
                && out.ends_with("\n3 passed, 0 failed, 1 skipped\n")
        );
    }
    assert_eq!(
        project.run("check vectors --filter art").out,
        "1 passed, 0 failed, 0 skipped\n"
    );
    project.fail("check vectors --filter nothing");
}

#[test]
fn each_kind_of_wrong_is_a_named_failure() {
    let right = |name| exact(name, [6, 7], json!([[0, 8]]));
    let cases = [
        (
            exact("value", [6, 8], json!([[0, 8]])),
            "byte 4 holds 0x00000007, expected 0x00000008",
        ),
        (
            exact("range", [6, 7], json!([[4, 8]])),
            "outside the binding",
        ),
        (
            accepting("interval", &[0, 6, 6, 4, 1, 6, 4, 8, 9]),
            "byte 4 holds",
        ),
        (
            vector("read-only", json!({"kind": "storage_r"})),
            "read-only, but was written",
        ),
        (with(right("syntax"), "wgsl", "fn (".into()), "1:4"),
        (
            with(right("override"), "constants", json!({"absent": 1})),
            "absent",
        ),
        (
            with(right("unbound"), "bindings", json!([])),
            "nothing is bound",
        ),
        (json!({"test": "incomplete"}), "not a vector"),
    ];
    let project = project_with(&cases.clone().map(|(vector, _)| vector));
    let out = project.fail("check vectors gone.jsonl").out;
    let failures = Vec::from_iter(out.lines().filter(|line| line.starts_with("FAIL")));
    for ((_, expected), (failure, line)) in cases.iter().zip(failures.iter().zip(1..)) {
        assert!(
            failure.contains(&format!("all.JSONL:{line}: ")) && failure.contains(expected),
            "{failure}"
        );
    }
    assert!(
        failures[0].contains(": value: ") && out.ends_with("\n0 passed, 9 failed, 0 skipped\n")
    );
}

/// Small cases, drawn from public bug reports, that naga's front ends refuse or misread.
#[test]
fn the_front_ends_give_the_specified_answers() {
    let project = Project::new();
    project.write(
        "v/glsl.jsonl",
        include_str!("../../../../testing/vectors/glsl.jsonl"),
    );
    project.write(
        "v/wgsl.jsonl",
        include_str!("../../../../testing/vectors/wgsl.jsonl"),
    );
    for target in ["gfx1100", "sm_86"] {
        for tier in ["optimized", "fast"] {
            let out = project
                .run(&format!("check v --target {target} --tier {tier}"))
                .out;
            assert!(out.contains("79 passed, 0 failed, 0 skipped"), "{out}");
        }
    }
}
