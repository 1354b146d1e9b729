//! The whole check, through a driver that runs the emulator.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

const PROGRAM: &str = env!("CARGO_BIN_EXE_hotshade-hardware");

/// Whether it succeeded, and all that it printed.
fn run(program: impl AsRef<Path>, folder: &Path, line: &str) -> (bool, String) {
    let mut command = Command::new(program.as_ref());
    command.args(line.split(' ')).current_dir(folder);
    let output = command
        .env("HOTSHADE_CUDA_DRIVER", hotshade_test_driver::path())
        .env("HOTSHADE_HIP_RUNTIME", hotshade_test_driver::path())
        .output()
        .unwrap();
    (
        output.status.success(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

/// A folder whose vectors each run these statements, and expect a 1.
fn with_vectors(bodies: &[&str]) -> tempfile::TempDir {
    let vector = |body| {
        let wgsl = format!(
            "@group(0) @binding(0) var<storage, read_write> data: u32; @compute @workgroup_size(1) fn main() {{ {body} }}"
        );
        let data = json!({"group": 0, "binding": 0, "kind": "storage_rw", "before": "AAAAAA==", "after": "AQAAAA=="});
        json!({"test": body, "wgsl": wgsl, "entry_point": "main", "workgroups": [1, 1, 1], "bindings": [data]}).to_string() + "\n"
    };
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("given/deep")).unwrap();
    fs::write(
        folder.path().join("given/deep/v.jsonl"),
        String::from_iter(bodies.iter().map(vector)),
    )
    .unwrap();
    folder
}

/// Changes the first result in the first record of `file`, and replays only the first records.
fn damage(file: &Path, pointer: &str) {
    let text = fs::read_to_string(file).unwrap();
    let mut record: Value = serde_json::from_str(text.lines().next().unwrap()).unwrap();
    let results = record.pointer_mut(pointer).unwrap();
    *results = format!("77777777{}", &results.as_str().unwrap()[8..]).into();
    fs::write(file, record.to_string()).unwrap();
}

#[test]
fn a_bundle_passes_the_stages_without_vulkan_and_its_records_replay() {
    let folder = with_vectors(&["data += 1;"]);
    let folder = folder.path();
    assert!(run(PROGRAM, folder, "prepare --vectors given --out bundle").0);
    assert!(
        run(PROGRAM, folder, "prepare --vectors given --out bundle")
            .1
            .contains("is not empty")
    );
    fs::remove_dir_all(folder.join("given")).unwrap();

    let bundled = folder
        .join("bundle")
        .join(Path::new(PROGRAM).file_name().unwrap());
    let stages = "vendor container safe scheduled spilled forms folding shaders programs demos";
    let line = format!(
        "run --patience 20 --programs 5 --stage {}",
        stages.replace(' ', " --stage ")
    );
    let (passed, text) = run(bundled, folder, &line);
    assert!(
        passed && text.matches(" 0 failed, 0 skipped, 0 not run").count() == 10,
        "{text}"
    );
    let report = fs::read_to_string(folder.join("results/report.txt")).unwrap();
    for expected in [
        "On Emulated GPU 1 (sm_90)",
        "pathtracer, safe: ",
        "vello, optimized: ",
    ] {
        assert!(report.contains(expected), "{report}");
    }

    let (passed, text) = run(PROGRAM, folder, "replay results");
    assert!(passed && text.contains(", 0 differ"), "{text}");
    damage(&folder.join("results/forms.jsonl"), "/output");
    damage(&folder.join("results/folding.jsonl"), "/bindings/0/after");
    damage(&folder.join("results/shaders.jsonl"), "/output");
    let (passed, text) = run(PROGRAM, folder, "replay results");
    assert!(
        !passed && text.contains("0 records agree, 3 differ"),
        "{text}"
    );
}

#[test]
fn a_geforce_passes_the_stages_that_depend_on_its_encodings() {
    check_stages(
        "--target sm_86",
        "vendor container safe forms",
        "On Emulated GPU 2 (sm_86), with CUDA 13.0",
    );
}

#[test]
fn a_radeon_passes_its_stages() {
    check_stages(
        "--device hip --target gfx1033",
        "vendor scheduled",
        "On Emulated Radeon 3 (gfx1033)",
    );
    let on = "On Emulated Radeon 4 (gfx1201), with HIP 6.3";
    let folder = check_stages(
        "--device hip --target gfx1201",
        "vendor scheduled spilled folding shaders",
        on,
    );
    let (passed, text) = run(PROGRAM, folder.path(), "replay results");
    assert!(passed && text.contains(", 0 differ"), "{text}");
}

fn check_stages(flags: &str, stages: &str, device: &str) -> tempfile::TempDir {
    let folder = with_vectors(&["data += 1;"]);
    let line = format!(
        "run --vectors given --patience 20 {flags} --stage {}",
        stages.replace(' ', " --stage ")
    );
    let (passed, text) = run(PROGRAM, folder.path(), &line);
    let clean = text.matches(" 0 failed").count();
    assert!(
        passed && text.contains(device) && clean == stages.split(' ').count(),
        "{text}"
    );
    folder
}

#[test]
#[ignore = "needs lavapipe: see testing/install/lavapipe"]
fn the_demos_are_compared_with_a_vulkan_driver() {
    let folder = with_vectors(&[]);
    let line = "run --vectors given --stage vulkan --width 96 --patience 20";
    let (passed, text) = run(PROGRAM, folder.path(), line);
    assert!(passed && text.contains("2 passed, 0 failed"), "{text}");
    let results = folder.path().join("results");
    let report = fs::read_to_string(results.join("report.txt")).unwrap();
    assert_eq!(report.matches(" to the first frame").count(), 8, "{report}");
    assert!(
        report.contains("llvmpipe") && results.join("vello-vulkan.png").exists(),
        "{report}"
    );
}

#[test]
#[ignore = "needs Debian's Mesa"]
fn the_route_is_rehearsed_on_the_virtual_radeon() {
    let folder = with_vectors(&["data = 1;"]);
    let radeon = concat!(env!("CARGO_MANIFEST_DIR"), "/../with-radeon");
    let line =
        format!("run --vectors given --device radv --width 64 --patience 20 --through {radeon}");
    let (passed, text) = run(PROGRAM, folder.path(), &line);
    assert!(
        passed && text.matches(" passed, 0 failed").count() == 4,
        "{text}"
    );
    let report = fs::read_to_string(folder.path().join("results/report.txt")).unwrap();
    assert!(
        report.contains("RADV") && report.matches("with Hotshade's code").count() == 3,
        "{report}"
    );
}

#[test]
#[ignore = "needs lavapipe: see testing/install/lavapipe"]
fn the_report_says_why_the_route_cannot_be_used() {
    let folder = with_vectors(&["data = 1;"]);
    let (passed, text) = run(
        PROGRAM,
        folder.path(),
        "run --vectors given --device radv --patience 20",
    );
    let report = fs::read_to_string(folder.path().join("results/report.txt")).expect(&text);
    assert!(
        !passed && report.contains("not RADV") && !report.contains("scheduled"),
        "{report}"
    );
}

#[test]
fn a_wrong_answer_or_a_fault_fails_its_own_case_only() {
    let folder = with_vectors(&["data = 2;", "while data != 7 { data += 2; }", "data = 1;"]);
    let mut command = Command::new(PROGRAM);
    command
        .args("run --vectors given --stage scheduled --patience 20".split(' '))
        .current_dir(&folder);
    command.env("HOTSHADE_CUDA_DRIVER", hotshade_test_driver::path());
    let output = command
        .env("HOTSHADE_TEST_STEPS", "10000")
        .output()
        .unwrap();
    let report = fs::read_to_string(folder.path().join("results/report.txt")).unwrap();
    assert!(!output.status.success());
    for expected in [
        "1 passed, 2 failed, 0 skipped, 0 not run",
        "v.jsonl:1: data = 2;: @group(0)",
        "CUDA_ERROR_LAUNCH_FAILED",
    ] {
        assert!(report.contains(expected), "{report}");
    }
}

#[test]
fn what_is_missing_is_named() {
    let folder = with_vectors(&[]);
    for (line, cause) in [
        (
            "prepare --vectors nowhere --out bundle",
            "cannot read the vectors in nowhere",
        ),
        (
            "run --vectors nowhere --stage safe --patience 20",
            "cannot read the vectors in nowhere",
        ),
        (
            "run --vectors given --stage safe --patience 20",
            "not everything passed",
        ),
        ("replay nowhere", "target.txt"),
        (
            "run --vectors given --device hip --stage forms",
            "not for this device",
        ),
    ] {
        let (passed, text) = run(PROGRAM, folder.path(), line);
        assert!(!passed && text.contains(cause), "{text}");
    }
}
