//! Each way of falling back to the driver's compiler. The program must draw the right pixel in all.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use hotshade_wgpu::{Options, Pipelines};

use crate::{is_inner, on_radeon, outcome};

/// A program that asks for the route unless `UNASKED` is set. `POSITION` adds an attribute to its position.
fn program() {
    let options = if env::var_os("UNASKED").is_some() {
        Options::default()
    } else {
        // SAFETY: the GPU is virtual, or the route refuses it.
        unsafe { Options::default().radv() }
    };
    let (device, queue) = crate::list::open(Some(options)).unwrap();
    let pipelines = Pipelines::of(&device).unwrap();
    pipelines.warmup().wait();
    let source = format!(
        "struct Out {{ @builtin(position) {} at: vec4f, @location(0) x: f32 }}
        @vertex fn vertex(@builtin(vertex_index) i: u32) -> Out {{
            return Out(vec4(vec2f(vec2(i & 1, i >> 1)) * 4 - 1, 0, 1), f32(i & 1) * 8);
        }}
        @fragment fn fragment(in: Out) -> @location(0) u32 {{ return u32(round(in.x * 21)); }}",
        env::var("POSITION").unwrap_or_default()
    );
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(source.into()),
    });
    let format = wgpu::TextureFormat::R32Uint;
    let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(format.into())],
        }),
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    });
    let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC;
    let target = crate::launch::texture(&device, format, wgpu::TextureViewDimension::D2, 1, usage);
    let result = crate::launch::buffer(
        &device,
        4,
        wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
    );
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = crate::launch::begin(&mut encoder, &[Some(target.clone())], None);
    pass.set_pipeline(&pipeline);
    pass.draw(0..3, 0..1);
    drop(pass);
    let copy = wgpu::TexelCopyBufferInfo {
        buffer: &result,
        layout: Default::default(),
    };
    encoder.copy_texture_to_buffer(target.texture().as_image_copy(), copy, Default::default());
    queue.submit([encoder.finish()]);
    result.map_async(wgpu::MapMode::Read, .., Result::unwrap);
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    assert_eq!(*result.get_mapped_range(..).unwrap(), 42_u32.to_le_bytes());
    let report = pipelines.radv();
    println!(
        "{report}\n{} stubs, {} found, {:?}",
        report.compiled_stubs,
        pipelines.calls().found,
        report.fallbacks
    );
}

/// One program's runs, which share its directory.
struct Runs {
    test: &'static str,
    directory: tempfile::TempDir,
}

const OURS: &str = "1 pipeline by Hotshade, 0 by the driver";

impl Runs {
    /// In the inner process, this runs the program instead.
    fn of(test: &'static str) -> Option<Self> {
        if is_inner() {
            program();
            return None;
        }
        Some(Self {
            test,
            directory: tempfile::tempdir().unwrap(),
        })
    }

    fn command(&self, options: &[&str]) -> Command {
        let mut command = on_radeon(
            &[&["--gpu", "gfx1033"], options].concat(),
            &format!("fallbacks::{}", self.test),
        );
        command.env("HOTSHADE_DIRECTORY", self.directory.path());
        command
    }

    /// The one folder for the driver's build.
    fn folder(&self) -> PathBuf {
        let mut all = fs::read_dir(self.directory.path().join("radv")).unwrap();
        all.next()
            .filter(|_| all.next().is_none())
            .unwrap()
            .unwrap()
            .path()
    }
}

#[track_caller]
fn expect(command: &mut Command, signs: &[&str]) -> String {
    let (passed, text) = outcome(command);
    assert!(
        passed && signs.iter().all(|sign| text.contains(sign)),
        "{signs:?} in\n{text}"
    );
    text
}

/// A folder in which `with-radv` finds a copy of the driver with some bytes changed.
fn changed_driver(from: &str, to: &str) -> tempfile::TempDir {
    let home = || Path::new(&env::var_os("HOME").unwrap()).join(".cache");
    let original = env::var_os("XDG_CACHE_HOME")
        .map_or_else(home, PathBuf::from)
        .join("radv");
    let copy = tempfile::tempdir().unwrap();
    let suite = env::var("HOTSHADE_RADEON_SUITE").unwrap_or("trixie".into());
    assert!(
        Command::new("cp")
            .arg("-as")
            .arg(original)
            .arg(copy.path())
            .status()
            .unwrap()
            .success()
    );
    let library = copy.path().join(format!(
        "radv/{suite}/usr/lib/x86_64-linux-gnu/libvulkan_radeon.so"
    ));
    let mut bytes = fs::read(&library).unwrap();
    for at in 0..bytes.len() {
        if bytes[at..].starts_with(from.as_bytes()) {
            bytes[at..][..to.len()].copy_from_slice(to.as_bytes());
        }
    }
    fs::remove_file(&library).unwrap();
    fs::write(library, bytes).unwrap();
    copy
}

#[test]
#[ignore = "needs Debian's Mesa"]
fn radeon_takes_the_route_when_the_program_or_the_player_asks() {
    let Some(runs) = Runs::of("radeon_takes_the_route_when_the_program_or_the_player_asks") else {
        return;
    };
    expect(
        runs.command(&[]).env("UNASKED", "1"),
        &["not in use: it is switched off", "{}"],
    );
    assert!(!runs.directory.path().join("radv").exists());
    expect(
        runs.command(&[]).env("HOTSHADE_RADV", "off"),
        &["HOTSHADE_RADV says so"],
    );
    expect(
        runs.command(&[]).env("HOTSHADE_RADV", "maybe"),
        &["HOTSHADE_RADV is none of"],
    );
    // The warm-up makes the pipeline that the earlier runs have recorded.
    expect(&mut runs.command(&[]), &[OURS, "1 stubs, 1 found"]);
    expect(
        runs.command(&[])
            .envs([("UNASKED", "1"), ("HOTSHADE_RADV", "on")]),
        &[OURS, "0 stubs, 1 found"],
    );
}

#[test]
#[ignore = "needs lavapipe"]
fn another_driver_compiles() {
    let Some(runs) = Runs::of("another_driver_compiles") else {
        return;
    };
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([
        "--ignored",
        "--nocapture",
        "--exact",
        "fallbacks::another_driver_compiles",
    ]);
    command
        .env(crate::INNER, "1")
        .env("HOTSHADE_DIRECTORY", runs.directory.path());
    expect(&mut command, &["not in use: the driver is llvmpipe"]);
    let (passed, text) = outcome(command.env("HOTSHADE_RADV", "required"));
    assert!(
        !passed && text.contains("the RADV route is required, but the driver is"),
        "{text}"
    );
}

#[test]
#[ignore = "needs Debian's Mesa"]
fn radeon_falls_back_on_an_unknown_release_or_a_probe_that_does_not_add_up() {
    let Some(runs) =
        Runs::of("radeon_falls_back_on_an_unknown_release_or_a_probe_that_does_not_add_up")
    else {
        return;
    };
    // This fetches the driver, if need be.
    expect(runs.command(&[]).env("HOTSHADE_RADV", "off"), &[]);
    for (from, to, sign) in [
        ("Mesa 2", "Mesa 9", "has not been checked with this build"),
        (
            "Scratch ",
            "Private ",
            "not as expected: the size of scratch memory was not found",
        ),
    ] {
        let changed = changed_driver(from, to);
        expect(
            runs.command(&[]).env("XDG_CACHE_HOME", changed.path()),
            &["not in use", sign],
        );
    }
}

#[test]
#[ignore = "needs Debian's Mesa"]
fn radeon_remembers_a_failed_check() {
    let Some(runs) = Runs::of("radeon_remembers_a_failed_check") else {
        return;
    };
    // Only our code has a workgroup count in this register.
    let failed = "the start-up check failed: Hotshade's code gave";
    expect(
        &mut runs.command(&["--flip", "COMPUTE_USER_DATA_13=0x4"]),
        &[failed],
    );
    expect(&mut runs.command(&[]), &[failed]);
    fs::write(runs.folder().join("verdict"), "damaged").unwrap();
    expect(&mut runs.command(&[]), &[OURS]);
    expect(
        &mut runs.command(&["--flip", "COMPUTE_USER_DATA_13=0x4"]),
        &[OURS],
    );
}

#[test]
#[ignore = "needs Debian's Mesa"]
fn radeon_stays_off_after_a_check_that_crashed() {
    let Some(runs) = Runs::of("radeon_stays_off_after_a_check_that_crashed") else {
        return;
    };
    // Only our code has the pointer to the push constants in this register.
    let (passed, text) = outcome(&mut runs.command(&["--flip", "COMPUTE_USER_DATA_10=0x70000000"]));
    assert!(!passed && text.contains("virtual Radeon"), "{text}");
    expect(
        &mut runs.command(&[]),
        &["an earlier start-up check never ended"],
    );
    fs::remove_file(runs.folder().join("unfinished-check")).unwrap();
    expect(&mut runs.command(&[]), &[OURS]);
}

#[test]
#[ignore = "needs Debian's Mesa"]
fn radeon_is_not_tried_where_no_marker_can_be_left() {
    let Some(runs) = Runs::of("radeon_is_not_tried_where_no_marker_can_be_left") else {
        return;
    };
    fs::write(runs.directory.path().join("radv"), "not a folder").unwrap();
    expect(&mut runs.command(&[]), &["cannot leave its marker"]);
}

#[test]
#[ignore = "needs Debian's Mesa"]
fn radeon_never_gets_a_damaged_stub() {
    let Some(runs) = Runs::of("radeon_never_gets_a_damaged_stub") else {
        return;
    };
    expect(&mut runs.command(&[]), &[OURS, "1 stubs"]);
    let files = fs::read_dir(runs.folder())
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let stubs =
        Vec::from_iter(files.filter(|path| path.extension().is_some_and(|it| it == "stub")));
    let [first, second] = &stubs[..] else {
        panic!("{stubs:?}")
    };
    let whole = fs::read(first).unwrap();
    let flipped = Vec::from_iter(
        (0..)
            .zip(&whole)
            .map(|(at, byte)| byte ^ u8::from(at == 48)),
    );
    for damaged in [&flipped, &whole[..300], &[], &fs::read(second).unwrap()] {
        fs::write(first, damaged).unwrap();
        expect(&mut runs.command(&[]), &[OURS, "1 stubs"]);
    }
    expect(&mut runs.command(&[]), &[OURS, "0 stubs"]);
}

#[test]
#[ignore = "needs Debian's Mesa"]
fn radeon_leaves_invariant_positions_to_one_compiler() {
    let Some(runs) = Runs::of("radeon_leaves_invariant_positions_to_one_compiler") else {
        return;
    };
    let signs = [
        "0 pipelines by Hotshade, 1 by the driver",
        "1: the pipeline has an @invariant position",
    ];
    expect(runs.command(&[]).env("POSITION", "@invariant"), &signs);
    // Where nothing may fall back, that compiler is Hotshade.
    expect(
        runs.command(&[])
            .envs([("POSITION", "@invariant"), ("HOTSHADE_RADV", "required")]),
        &[OURS],
    );
}
