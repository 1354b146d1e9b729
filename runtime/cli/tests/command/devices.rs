//! `devices`, and `check --device cuda`, through a driver that runs the emulator.

use serde_json::json;

use crate::{Project, shader};

/// The exit status and all that was printed.
fn with_driver(project: &Project, line: &str, settings: &[(&str, &str)]) -> (i32, String) {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_hotshade"));
    command.args(line.split(' ')).current_dir(project.path("."));
    command.env("HOTSHADE_CUDA_DRIVER", hotshade_test_driver::path());
    let output = command.envs(settings.iter().copied()).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

#[test]
fn devices_says_what_is_usable_and_why_not() {
    let listed = |settings| with_driver(&Project::new(), "devices", settings);
    let expected = "emulator  gfx1100, sm_90
cuda      not usable: Hotshade compiles for sm_90, and not for the Emulated GPU 0 (sm_86)
cuda      Emulated GPU 1 (sm_90)
";
    assert_eq!(listed(&[]), (0, expected.to_owned()));
    for (setting, cause) in [
        (
            &[("HOTSHADE_CUDA_DRIVER", "absent.so")],
            "NVIDIA's driver cannot be loaded: absent.so",
        ),
        (
            &[("HOTSHADE_TEST_CUDA", "12040")],
            "is for CUDA 12.4, but 13.0 is needed",
        ),
        (
            &[("HOTSHADE_TEST_GPUS", "none")],
            "cuInit failed: no CUDA-capable device is detected",
        ),
    ] {
        let (status, text) = listed(setting);
        assert!(status == 0 && text.contains(cause), "{text}");
    }
}

#[test]
fn check_runs_on_the_first_usable_gpu() {
    let project = Project::new();
    let vector = |number| {
        let data = json!({"group": 0, "binding": 0, "kind": "storage_rw", "before": "AAAAAAAAAAA=", "after": "AQAAAAEAAAA="});
        json!({"test": "sum", "wgsl": shader(number), "entry_point": "main", "workgroups": [1, 1, 1], "bindings": [data]})
    };
    project.write(
        "v.jsonl",
        format!("{}\n{}\n{}\n", vector(1), vector(2), vector(1)),
    );
    for (target, settings, expected) in [
        ("sm_90", &[][..], "2 passed, 1 failed"),
        (
            "sm_90",
            &[("HOTSHADE_TEST_GPUS", "120")],
            "not for the Emulated GPU 0 (sm_120)",
        ),
        (
            "gfx1100",
            &[],
            "the code is for gfx1100, but the device runs sm_90",
        ),
    ] {
        let (status, text) = with_driver(
            &project,
            &format!("check v.jsonl --device cuda --target {target}"),
            settings,
        );
        assert!(status == 1 && text.matches(expected).count() == 1, "{text}");
    }
}
