//! The demos, as a user runs them.

use std::io::Cursor;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};

use hotshade::direct::{RegisterLimit, TestSwitches};
use hotshade::{Request, Runtime, Target, Tier, Vendor};
use hotshade_demos::{Gpu, Name, Picture, Settings};
use hotshade_emulator::Emulator;

/// Whether it succeeded, and all that it printed.
fn run(folder: &Path, line: &str) -> (bool, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hotshade-demos"));
    command
        .args(line.split(' '))
        .current_dir(folder)
        .env_remove("DISPLAY");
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

/// What it printed, and what it drew.
fn draw(folder: &Path, line: &str) -> (String, Picture) {
    let (succeeded, text) = run(folder, &format!("{line} --cache cache --out picture.png"));
    assert!(succeeded, "{text}");
    (text, read_picture(&folder.join("picture.png")))
}

fn read_picture(path: &Path) -> Picture {
    let file = std::fs::read(path).unwrap();
    let mut reader = png::Decoder::new(Cursor::new(file)).read_info().unwrap();
    let mut rgb = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut rgb).unwrap();
    let size = [frame.width, frame.height];
    Picture { size, rgb }
}

/// Both pictures, and what the second run printed.
fn run_cold_and_warm(line: &str) -> ([Picture; 2], String) {
    let folder = tempfile::tempdir().unwrap();
    let [(cold, first), (warm, second)] = [(); 2].map(|()| draw(folder.path(), line));
    assert!(cold.contains(" ms, cold: "), "{cold}");
    assert!(warm.contains(" ms, warm: 0 compiled"), "{warm}");
    ([first, second], warm)
}

/// The strongest channel at a place in the picture of 640 by 360 pixels.
fn hue(picture: &Picture, x: u32, y: u32) -> &'static str {
    let width = picture.size[0];
    let pixel = &picture.rgb[3 * (y * width / 640 * width + x * width / 640) as usize..][..3];
    let channels = pixel.iter().zip(["red", "green", "blue"]);
    channels.max().unwrap().1
}

fn emulated(target: Target, adjust: fn(Request) -> Request) -> Gpu {
    let emulator = Arc::new(Mutex::new(Emulator::new(target)));
    Gpu::native(emulator, Runtime::builder().no_cache_directory(), adjust).unwrap()
}

#[test]
fn pathtracer_draws_the_same_again_and_compiles_nothing() {
    let ([first, second], _) = run_cold_and_warm("pathtracer --width 64 --samples 20");
    assert!(first == second);
    assert_eq!(
        [hue(&first, 140, 140), hue(&first, 440, 220)],
        ["red", "blue"]
    );
}

#[test]
fn vello_draws_the_same_again_and_compiles_nothing() {
    let ([first, second], _) = run_cold_and_warm("vello --width 128");
    assert!(first == second);
    assert_eq!(
        [hue(&first, 505, 98), hue(&first, 260, 10)],
        ["red", "blue"]
    );
}

#[test]
fn scene_draws_the_same_again_and_compiles_nothing() {
    let ([first, second], _) = run_cold_and_warm("scene --width 128");
    assert!(first == second);
    assert_eq!(
        [hue(&first, 150, 250), hue(&first, 440, 200)],
        ["red", "blue"]
    );
}

#[test]
fn hitch_draws_the_same_materials_again_and_its_log_leaves_nothing_to_compile() {
    let ([first, second], text) = run_cold_and_warm("hitch --width 192");
    let materials = ..first.rgb.len() * 3 / 5;
    assert!(first.rgb[materials] == second.rgb[materials]);
    assert_eq!(
        [hue(&first, 13, 13), hue(&first, 253, 13)],
        ["red", "green"]
    );
    assert!(
        text.contains("Warm from a log") && text.contains("; 0 compiled, after"),
        "{text}"
    );
}

#[test]
fn spills_and_tiers_do_not_change_the_picture() {
    let settings = Settings {
        width: 64,
        samples: 8,
    };
    let render = |adjust| {
        Name::Pathtracer
            .render(&emulated(Target::Gfx1100, adjust), settings)
            .unwrap()
    };
    let optimized = render(Request::verify);
    assert!(optimized == render(|request| request.register_limit(RegisterLimit::SMALLEST)));
    // The tiers may round differently, which now and then sends a path elsewhere.
    assert!(optimized.psnr(&render(|request| request.tier(Tier::Fast))) > 40.0);
}

#[test]
fn cuda_and_hip_draw_what_the_emulator_does() {
    let folder = tempfile::tempdir().unwrap();
    let on = |device| {
        draw(
            folder.path(),
            &format!("pathtracer --width 32 --samples 2 {device}"),
        )
    };
    for (device, name, emulator) in [
        ("--device cuda", "Emulated GPU 1", "--target native"),
        (
            "--device cuda --target sm_86",
            "Emulated GPU 2",
            "--target sm_86",
        ),
        (
            "--device hip --target native",
            "Emulated Radeon 1",
            "--target gfx1100",
        ),
        (
            "--device hip --target gfx1201",
            "Emulated Radeon 4",
            "--target gfx1201",
        ),
    ] {
        let (text, picture) = on(device);
        assert!(text.contains(name), "{text}");
        assert!(picture == on(emulator).1, "{device}");
    }
}

#[test]
fn what_cannot_work_is_explained() {
    let folder = tempfile::tempdir().unwrap();
    let small = "pathtracer --cache cache --width 16 --samples 1";
    for (line, cause) in [
        (
            "scene --cache cache --target sm_90",
            "runs only compute pipelines",
        ),
        (
            "hitch --cache cache --device cuda",
            "runs only compute pipelines",
        ),
        (
            "vello --device cuda --target gfx1100",
            "the code is for gfx1100, but the device runs sm_90",
        ),
        (
            "vello --device driver --target gfx1100",
            "are for Hotshade's compiler",
        ),
        (
            &format!("{small} --out no/folder.png"),
            "cannot write no/folder.png",
        ),
        #[cfg(target_os = "linux")]
        (&format!("{small} --window"), "cannot open a window"),
    ] {
        let (succeeded, text) = run(folder.path(), line);
        assert!(!succeeded && text.contains(cause), "{line}: {text}");
    }
}

#[test]
fn a_fault_is_an_error_that_names_its_cause() {
    for demo in [Name::Pathtracer, Name::Vello, Name::Scene, Name::Hitch] {
        let mut emulator = Emulator::new(Target::Gfx1100);
        emulator.set_step_budget(10);
        let runtime = Runtime::builder().no_cache_directory();
        let gpu = Gpu::native(Arc::new(Mutex::new(emulator)), runtime, |request| request).unwrap();
        let error = demo.render(&gpu, Settings::DEFAULT).err().unwrap();
        assert!(
            error.to_string().contains("spent its budget"),
            "{demo}: {error}"
        );
    }
}

fn compare_with_lavapipe(demo: Name, targets: &[Target], settings: Settings, least: f64) {
    let driver = Gpu::driver().unwrap();
    assert!(driver.name().contains("llvmpipe"), "{}", driver.name());
    let expected = demo.render(&driver, settings).unwrap();
    for &target in targets {
        let picture = demo
            .render(&emulated(target, Request::verify), settings)
            .unwrap();
        let psnr = picture.psnr(&expected);
        println!("{demo} on {target}: {psnr:.1} dB");
        assert!(psnr >= least, "{demo} on {target}: {psnr:.1} dB");
    }
}

#[test]
#[ignore = "needs lavapipe: see testing/install/lavapipe"]
fn pathtracer_matches_lavapipe() {
    let settings = Settings {
        samples: 8,
        ..Settings::DEFAULT
    };
    compare_with_lavapipe(Name::Pathtracer, Target::REPRESENTATIVES, settings, 35.0);
}

#[test]
#[ignore = "needs lavapipe: see testing/install/lavapipe"]
fn vello_matches_lavapipe() {
    compare_with_lavapipe(
        Name::Vello,
        Target::REPRESENTATIVES,
        Settings::DEFAULT,
        40.0,
    );
}

#[test]
#[ignore = "needs lavapipe: see testing/install/lavapipe"]
fn scene_matches_lavapipe() {
    let mut targets = Target::REPRESENTATIVES.to_vec();
    targets.retain(|target| target.vendor() == Vendor::Amd);
    compare_with_lavapipe(Name::Scene, &targets, Settings::DEFAULT, 40.0);
}

#[test]
#[ignore = "needs lavapipe: see testing/install/lavapipe"]
fn the_wrapped_instance_draws_what_the_stock_one_does() {
    for demo in ["pathtracer --samples 4", "vello", "scene"] {
        let folder = tempfile::tempdir().unwrap();
        let line = format!("{demo} --width 192 --device");
        let (succeeded, text) = run(folder.path(), &format!("{line} driver --out stock.png"));
        assert!(succeeded, "{text}");
        let stock = read_picture(&folder.path().join("stock.png"));
        for is_warm in [false, true] {
            let (text, picture) = draw(folder.path(), &format!("{line} vulkan"));
            assert!(picture == stock, "{demo}");
            assert_eq!(text.contains("cache, 0 compiled"), is_warm, "{text}");
        }
    }
}

#[test]
#[ignore = "needs lavapipe, and Debian's Mesa"]
fn the_virtual_radeon_matches_lavapipe() {
    let (driver, folder) = (Gpu::driver().unwrap(), tempfile::tempdir().unwrap());
    assert!(driver.name().contains("llvmpipe"), "{}", driver.name());
    let settings = Settings {
        samples: 8,
        ..Settings::DEFAULT
    };
    for (demo, least) in [
        (Name::Scene, 40.0),
        (Name::Vello, 40.0),
        (Name::Pathtracer, 35.0),
        (Name::Hitch, 40.0),
    ] {
        // The lower part of `hitch` plots the times of its own run.
        let comparable = |mut picture: Picture| {
            if demo == Name::Hitch {
                picture.rgb.truncate(picture.rgb.len() * 3 / 5);
            }
            picture
        };
        let expected = comparable(demo.render(&driver, settings).unwrap());
        let gpus = std::env::var("HOTSHADE_RADEON_GPUS").unwrap_or("gfx1033 gfx1100".to_owned());
        // With the driver's code, `hitch` would only show again what `scene` does.
        let devices = &["radv", "driver"][..if demo == Name::Hitch { 1 } else { 2 }];
        for (gpu, device) in gpus
            .split_whitespace()
            .flat_map(|gpu| devices.iter().map(move |it| (gpu, it)))
        {
            let mut command = Command::new(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/../testing/with-radeon"
            ));
            command.args([
                "--gpu",
                gpu,
                env!("CARGO_BIN_EXE_hotshade-demos"),
                &demo.to_string(),
            ]);
            command
                .args(["--device", device, "--samples", "8", "--out"])
                .env("HOTSHADE_DIRECTORY", folder.path());
            let output = command
                .arg(folder.path().join("picture.png"))
                .output()
                .unwrap();
            let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            assert!(output.status.success() && text.contains("RADV"), "{text}");
            let is_ours =
                text.contains("by Hotshade, 0 by the driver") && !text.contains("warning");
            assert_eq!(is_ours, *device == "radv", "{text}");
            let psnr = comparable(read_picture(&folder.path().join("picture.png"))).psnr(&expected);
            println!("{demo} on {gpu}, {device}: {psnr:.1} dB");
            assert!(psnr >= least, "{demo} on {gpu}: {psnr:.1} dB");
        }
    }
}
