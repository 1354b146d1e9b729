//! The demo and its shaders, with nothing but Rust.

use std::io::Cursor;
use std::process::Command;

use hotshade::{Origin, RegisterLimit, Request, Shader, Target, Tier, direct};
use hotshade_demos::pathtracer::{self, Frame};
use hotshade_demos::{latency, vello};
use hotshade_emulator::Emulator;

const FRAME: Frame = Frame {
    width: 64,
    height: 36,
    samples: 4,
};

#[test]
fn every_vello_shader_without_textures_compiles_and_is_cached() {
    let sources = vello::shaders();
    assert_eq!(sources.len(), 20);
    let cache = tempfile::tempdir().unwrap();
    let [cold, warm] =
        [(); 2].map(|()| latency::start(&sources, Target::Gfx1100, cache.path()).unwrap());
    assert_eq!((cold.statistics.compiled, warm.statistics.parses), (20, 0));
    for (cold, warm) in cold.pipelines.iter().zip(&warm.pipelines) {
        assert_eq!(warm.origin(), Origin::Disk);
        assert!(cold.code_object() == warm.code_object());
    }
}

#[test]
fn spills_and_tiers_do_not_change_the_picture() {
    let request = Request::new(&Shader::wgsl(pathtracer::SOURCE), Target::Gfx1100).verify();
    let render = |request: Request| {
        let pipeline = direct::compile(&request).unwrap();
        pathtracer::render(&mut Emulator::new(Target::Gfx1100), &pipeline, FRAME).unwrap()
    };
    let optimized = render(request.clone());
    assert!(optimized == render(request.clone().register_limit(RegisterLimit::SMALLEST)));
    // The tiers may round differently, which now and then sends a path elsewhere.
    let fast = render(request.tier(Tier::Fast));
    let differing = optimized
        .iter()
        .zip(&fast)
        .filter(|(a, b)| a.abs_diff(**b) > 1);
    assert!(differing.count() < optimized.len() / 200);
}

#[test]
fn the_demo_draws_its_scene() {
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_hotshade-demos"))
        .args(["pathtracer", "--width=64", "--samples=8", "--out=small.png"])
        .current_dir(folder.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.contains("24 compiled, 0 from") && text.contains("0 compiled, 24 from"));

    let file = std::fs::read(folder.path().join("small.png")).unwrap();
    let mut reader = png::Decoder::new(Cursor::new(file)).read_info().unwrap();
    let mut pixels = vec![0; 64 * 36 * 4];
    reader.next_frame(&mut pixels).unwrap();
    let strongest =
        |x: usize, y: usize| (0..3).max_by_key(|channel| pixels[4 * (64 * y + x) + channel]);
    let (red_sphere, blue_sphere) = (strongest(14, 14), strongest(44, 22));
    assert_eq!((red_sphere, blue_sphere), (Some(0), Some(2)));
}

#[test]
fn the_demo_draws_the_same_through_the_cuda_driver() {
    let folder = tempfile::tempdir().unwrap();
    let draw = |choice: &str| {
        let output = Command::new(env!("CARGO_BIN_EXE_hotshade-demos"))
            .args(["pathtracer", "--width=32", "--samples=2", choice])
            .env("HOTSHADE_CUDA_DRIVER", hotshade_test_driver::path())
            .current_dir(folder.path())
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        let picture = std::fs::read(folder.path().join("pathtracer.png")).unwrap();
        (String::from_utf8(output.stdout).unwrap(), picture)
    };
    let (text, picture) = draw("--device=cuda");
    assert!(
        text.contains("on the Emulated GPU 1 (sm_90)") && text.contains("kernel: "),
        "{text}"
    );
    assert!(picture == draw("--target=sm_90").1);
}
