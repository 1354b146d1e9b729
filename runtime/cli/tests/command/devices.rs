//! `devices`, `targets`, `--target native` and `check` on a GPU, through a library that runs the emulator.

use hotshade::Target;
use serde_json::json;

use crate::{Project, shader};

/// The exit status and all that was printed.
fn with_driver(project: &Project, line: &str, settings: &[(&str, &str)]) -> (i32, String) {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_hotshade"));
    command.args(line.split(' ')).current_dir(project.path("."));
    command.env("HOTSHADE_CUDA_DRIVER", hotshade_test_driver::path());
    command.env("HOTSHADE_HIP_RUNTIME", hotshade_test_driver::path());
    command.envs(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].map(|name| (name, "absent.json")));
    let output = command.envs(settings.iter().copied()).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

#[test]
fn devices_says_what_is_usable_and_why_not() {
    let listed = |settings| with_driver(&Project::new(), "devices", settings);
    let (status, text) = listed(&[]);
    let starts = [
        "emulator  gfx1",
        "cuda      not usable: Hotshade has no target for the Emulated GPU 0 (sm_75), only for sm_80",
        "cuda      Emulated GPU 1 (sm_90)",
        "cuda      Emulated GPU 2 (sm_86)",
        "hip       not usable: Hotshade has no target for the Emulated Radeon 0 (gfx900)",
        "hip       Emulated Radeon 1 (gfx1100)",
        "hip       Emulated Radeon 2 (gfx1100)",
        "hip       Emulated Radeon 3 (gfx1033)",
        "hip       Emulated Radeon 4 (gfx1201)",
        "radv      not usable: Vulkan has found no GPU",
    ];
    assert_eq!((status, text.lines().count()), (0, starts.len()), "{text}");
    assert!(
        text.lines()
            .zip(starts)
            .all(|(line, start)| line.starts_with(start)),
        "{text}"
    );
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
        (
            &[("HOTSHADE_HIP_RUNTIME", "absent.so")],
            "AMD's HIP runtime cannot be loaded: absent.so",
        ),
        (
            &[("HOTSHADE_TEST_HIP", "50221153")],
            "is for HIP 5.2, but 5.7 is needed",
        ),
        (
            &[("HOTSHADE_TEST_RADEONS", "")],
            "hipInit failed: no ROCm-capable device is detected",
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
    let ran = "2 passed, 1 failed";
    for (device, target, settings, expected) in [
        ("cuda", "sm_90", &[][..], ran),
        ("cuda", "sm_86", &[], ran),
        ("cuda", "native", &[("HOTSHADE_TEST_GPUS", "89")], ran),
        (
            "cuda",
            "sm_90",
            &[("HOTSHADE_TEST_GPUS", "120")],
            "no target for the Emulated GPU 0 (sm_120)",
        ),
        (
            "cuda",
            "gfx1100",
            &[],
            "the code is for gfx1100, but the device runs sm_90",
        ),
        ("hip", "gfx1100", &[], ran),
        ("hip", "native", &[], ran),
        ("hip", "gfx1030", &[], ran),
        (
            "hip",
            "native",
            &[("HOTSHADE_TEST_RADEONS", "gfx1200")],
            ran,
        ),
        (
            "hip",
            "sm_86",
            &[],
            "the code is for sm_86, but the device runs gfx1100",
        ),
    ] {
        let line = format!("check v.jsonl --device {device} --target {target}");
        let (status, text) = with_driver(&project, &line, settings);
        assert!(
            status == 1 && text.matches(expected).count() == 1,
            "{line}: {text}"
        );
    }
}

#[test]
fn native_is_the_first_usable_gpu_wherever_a_target_is_taken() {
    let project = Project::new();
    project.write("s.wgsl", shader(1));
    let no_cuda = ("HOTSHADE_TEST_GPUS", "75");
    for (setting, file) in [
        (("HOTSHADE_TEST_GPUS", "75,89"), "cubin"),
        (no_cuda, "hsaco"),
    ] {
        for line in [
            "compile s.wgsl --no-cache --record log -o out",
            &format!("warm log --cache {file}"),
            &format!("cache export --cache {file} -o pack"),
        ] {
            let (status, text) =
                with_driver(&project, &format!("{line} --target native"), &[setting]);
            assert_eq!(status, 0, "{line}: {text}");
        }
        let mut written = std::fs::read_dir(project.path("out")).unwrap();
        assert!(written.any(|entry| entry.unwrap().path().extension().unwrap() == file));
    }
    let none = [no_cuda, ("HOTSHADE_TEST_RADEONS", "")];
    let (status, text) = with_driver(&project, "compile s.wgsl --target native", &none);
    for cause in [
        "has no GPU to take the target from",
        "CUDA: Hotshade has no target",
        "HIP: hipInit",
    ] {
        assert!(status == 2 && text.contains(cause), "{text}");
    }
}

#[test]
fn targets_lists_the_stages_and_the_evidence_of_each() {
    let (status, text) = with_driver(&Project::new(), "targets", &[]);
    assert_eq!((status, text.lines().count()), (0, 1 + Target::ALL.len()));
    let row = |name: &str| {
        let line = text.lines().find(|line| line.starts_with(name)).unwrap();
        let cells = line
            .split("  ")
            .map(str::trim)
            .filter(|cell| !cell.is_empty());
        Vec::from_iter(cells.skip(2).take(4))
    };
    assert_eq!(
        row("target"),
        ["stages", "disassembler", "emulator", "real GPU"]
    );
    assert_eq!(row("sm_86"), ["compute", "nvdisasm", "runs", "not run"]);
    assert_eq!(
        row("gfx1100"),
        ["compute, vertex, fragment", "llvm-mc", "runs", "not run"]
    );
}
