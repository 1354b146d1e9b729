//! The wrapped instance. What needs no results runs on wgpu's back end that does nothing.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use hotshade::{Log, Target, direct};
use hotshade_wgpu::{Options, Pipelines, Wrapped};
use tempfile::tempdir;
use wgpu::hal::{self, Instance as _, api::Noop};

use crate::gpu::{self, Gpu};
use crate::{ADD, STORAGE, TWO_COLORS};

/// One run of a program.
struct Run {
    gpu: Gpu,
    pipelines: Pipelines,
}

fn noop_instance(options: Options, flags: wgpu::InstanceFlags) -> wgpu::Instance {
    let mut descriptor = hal::InstanceDescriptor {
        name: "test",
        flags,
        memory_budget_thresholds: Default::default(),
        backend_options: Default::default(),
        telemetry: None,
        display: None,
    };
    descriptor.backend_options.noop.enable = true;
    // SAFETY: this back end touches no GPU.
    unsafe { options.wrap::<Noop>(hal::noop::Context::init(&descriptor).unwrap(), flags) }
}

fn in_folder(folder: &Path) -> Options {
    Options::default().directory(folder)
}

impl Run {
    fn noop(options: Options) -> Self {
        Self::noop_with(options, wgpu::Features::empty())
    }

    fn noop_with(options: Options, features: wgpu::Features) -> Self {
        let gpu = Gpu::with(&noop_instance(options, Default::default()), features);
        let pipelines = Pipelines::on::<Noop>(&gpu.device).unwrap();
        Self { gpu, pipelines }
    }

    fn lavapipe(options: Options) -> Self {
        let instance = options.instance(wgpu::InstanceDescriptor::new_without_display_handle());
        let gpu = Gpu::with(&instance, wgpu::Features::empty());
        let pipelines = Pipelines::of(&gpu.device).unwrap();
        Self { gpu, pipelines }
    }

    /// How many pipelines the warm-up made, which must be all that it tried.
    fn warmed(&self) -> usize {
        let done = self.pipelines.warmup().wait();
        assert!(done.errors.is_empty() && done.lost == 0, "{done:?}");
        done.compiled + done.cached
    }

    fn found_and_compiled(&self) -> [u64; 2] {
        let calls = self.pipelines.calls();
        [calls.found, calls.compiled]
    }

    fn add(&self, amount: u32) -> wgpu::ComputePipeline {
        add(
            &self.gpu.device,
            ADD,
            amount,
            wgpu::ShaderRuntimeChecks::checked(),
        )
    }

    /// With a layout that wgpu derives.
    fn triangle(&self, target: wgpu::ColorTargetState) -> wgpu::RenderPipeline {
        let source = "struct Out { @builtin(position) at: vec4f, @location(0) color: vec4f }
            @vertex fn corner(@builtin(vertex_index) i: u32, @location(0) color: vec4f) -> Out {
                return Out(vec4(select(vec2(-1.0), vec2(3.0), vec2(i == 1, i == 2)), 0, 1), color);
            }
            @fragment fn paint(in: Out) -> @location(0) vec4f { return in.color; }";
        let device = &self.gpu.device;
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: Some("triangle.wgsl"),
            source: wgpu::ShaderSource::Wgsl(source.into()),
        });
        device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some("triangle"),
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[Some(wgpu::VertexBufferLayout {
                    array_stride: 4,
                    step_mode: wgpu::VertexStepMode::Instance,
                    attributes: &wgpu::vertex_attr_array![0 => Unorm8x4],
                })],
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[Some(target)],
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        })
    }
}

/// The module and the layouts are gone by the time that the pipeline is used.
fn add(
    device: &wgpu::Device,
    source: &str,
    amount: u32,
    checks: wgpu::ShaderRuntimeChecks,
) -> wgpu::ComputePipeline {
    let (label, source) = (None, wgpu::ShaderSource::Wgsl(source.into()));
    let descriptor = wgpu::ShaderModuleDescriptor { label, source };
    // SAFETY: the shaders here have no index, loop or division.
    let module = unsafe { device.create_shader_module_trusted(descriptor, checks) };
    let entries = &[STORAGE];
    let group =
        device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries });
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        bind_group_layouts: &[Some(&group)],
        ..Default::default()
    });
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some("add"),
        layout: Some(&layout),
        module: &module,
        entry_point: None,
        compilation_options: wgpu::PipelineCompilationOptions {
            constants: &[("amount", amount.into())],
            ..Default::default()
        },
        cache: None,
    })
}

fn respelt() -> String {
    Vec::from_iter(ADD.lines().rev())
        .join("\n// A comment.\n")
        .replace("total", "sum")
}

fn log_of(folder: &Path) -> std::path::PathBuf {
    folder.join(Options::LOG_NAME)
}

#[test]
fn equal_requests_are_one_pipeline_even_at_the_same_time() {
    let folder = tempdir().unwrap();
    let run = Run::noop(in_folder(folder.path()));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| (0..10).for_each(|amount| drop(run.add(amount))));
        }
    });
    assert_eq!(run.found_and_compiled(), [70, 10]);
    add(
        &run.gpu.device,
        &respelt(),
        0,
        wgpu::ShaderRuntimeChecks::checked(),
    );
    assert_eq!(run.found_and_compiled(), [71, 10]);
    add(
        &run.gpu.device,
        ADD,
        0,
        wgpu::ShaderRuntimeChecks::unchecked(),
    );
    _ = [gpu::FORMAT.into(), crate::adding(), crate::adding()].map(|target| run.triangle(target));
    let by_label = run.pipelines.calls_by_label();
    let counts = by_label
        .iter()
        .map(|(label, it)| (&**label, it.found, it.compiled));
    assert_eq!(
        Vec::from_iter(counts),
        [("add", 71, 11), ("triangle", 1, 2)]
    );
}

#[test]
fn later_runs_find_every_pipeline_and_leave_the_log_alone() {
    let folder = tempdir().unwrap();
    let logs = [ADD, &respelt(), ADD].map(|source| {
        let run = Run::noop(in_folder(folder.path()));
        let warmed = run.warmed() as u64;
        add(
            &run.gpu.device,
            source,
            1,
            wgpu::ShaderRuntimeChecks::unchecked(),
        );
        run.triangle(crate::adding());
        assert_eq!(run.found_and_compiled(), [warmed, 2 - warmed]);
        drop(run);
        (warmed, fs::read(log_of(folder.path())).unwrap())
    });
    assert_eq!(logs.each_ref().map(|(warmed, _)| *warmed), [0, 2, 2]);
    assert!(logs[0].1 == logs[2].1);

    // What `hotshade bench` reads.
    let requests = Log::read(log_of(folder.path()))
        .unwrap()
        .requests(Target::Gfx1100);
    let names = requests
        .iter()
        .map(|it| (it.shader().name().unwrap(), it.entry_point_name().unwrap()));
    assert_eq!(
        Vec::from_iter(names),
        [
            ("add", "add"),
            ("triangle", "corner"),
            ("triangle", "paint")
        ]
    );
    assert!(requests.iter().all(|it| direct::compile(it).is_ok()));
}

#[test]
fn a_shipped_log_warms_the_first_start_with_what_the_device_supports() {
    let [studio, player] = [(); 2].map(|()| tempdir().unwrap());
    let rich = Run::noop_with(in_folder(studio.path()), wgpu::Features::SHADER_F16);
    let halves = format!(
        "enable f16; {}",
        ADD.replace("+= amount", "= u32(f16(total + amount))")
    );
    add(&rich.gpu.device, &halves, 1, Default::default());
    _ = [1, 2].map(|amount| rich.add(amount));
    drop(rich);

    let run = Run::noop(in_folder(player.path()).shipped_log(log_of(studio.path())));
    let done = run.pipelines.warmup().wait();
    assert_eq!((done.compiled, done.errors.len()), (2, 1));
    assert!(
        done.errors[0].to_string().contains("add: Validation Error"),
        "{done:?}"
    );
    run.add(2);
    assert_eq!(run.found_and_compiled(), [1, 0]);
    run.pipelines.save();
    assert_eq!(Log::read(log_of(player.path())).unwrap().len(), 1);
}

#[test]
fn a_bad_log_or_directory_costs_only_time() {
    let folder = tempdir().unwrap();
    let run = |directory: &Path| {
        let run = Run::noop(in_folder(directory).shipped_log(env::current_exe().unwrap()));
        let warmed = run.warmed();
        _ = [1, 2, 3].map(|amount| run.add(amount));
        warmed
    };
    run(folder.path());
    let path = log_of(folder.path());
    let whole = fs::read(log_of(folder.path())).unwrap();
    let cut = whole[..whole.len() - 20].to_vec();
    for (content, intact) in [(cut, 2), (vec![0; 5000], 0), (b"a text".to_vec(), 0)] {
        fs::write(&path, content).unwrap();
        assert_eq!([run(folder.path()), run(folder.path())], [intact, 3]);
    }
    assert_eq!([(); 2].map(|()| run(&path.join("under a file"))), [0, 0]);
}

/// The game is this test program, run again with its directory on a file system of its own.
#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs `unshare` and the right to mount a tmpfs"]
fn a_read_only_disk_costs_only_time() {
    if let Ok(expected) = env::var("GAME_WARMED") {
        let run = Run::noop(Options::default());
        let warmed = run.warmed() as u64;
        assert_eq!(warmed.to_string(), expected);
        // Each run adds a pipeline, if it can.
        (0..=warmed).for_each(|amount| drop(run.add(amount as u32)));
        assert_eq!(run.found_and_compiled(), [warmed, 1]);
        return run.pipelines.save();
    }
    let script = r#"set -e; mount -t tmpfs tmpfs "$D"; export HOTSHADE_DIRECTORY=$D/game
        turn() { mount -o "remount,bind,$1" "$D"; }
        turn ro; GAME_WARMED=0 "$@"; GAME_WARMED=0 "$@"
        turn rw; GAME_WARMED=0 "$@"; GAME_WARMED=1 "$@"
        turn ro; GAME_WARMED=2 "$@"; GAME_WARMED=2 "$@"
        turn rw; GAME_WARMED=2 "$@"; GAME_WARMED=3 "$@""#;
    let folder = tempdir().unwrap();
    let output = Command::new("unshare")
        .args(["--map-root-user", "--mount", "sh", "-c", script, "sh"])
        .arg(env::current_exe().unwrap())
        .args(["--ignored", "a_read_only_disk"])
        .env("D", folder.path())
        .output()
        .unwrap();
    let passes = String::from_utf8_lossy(&output.stdout)
        .matches("1 passed")
        .count();
    assert!(output.status.success() && passes == 8, "{output:?}");
}

#[test]
fn the_log_keeps_within_its_cap_what_was_used_last() {
    const CAP: u64 = 20_000;
    let folder = tempdir().unwrap();
    for number in 0..8 {
        let run = Run::noop(in_folder(folder.path()).log_bytes(CAP));
        run.warmed();
        run.add(1000);
        (0..20).for_each(|amount| drop(run.add(number * 10 + amount)));
        assert_eq!(run.found_and_compiled()[0], if number > 0 { 11 } else { 0 });
        drop(run);
        assert!(fs::metadata(log_of(folder.path())).unwrap().len() <= CAP);
    }
    assert!(Log::read(log_of(folder.path())).unwrap().len() < 91);
}

#[test]
fn only_so_many_dropped_pipelines_are_kept() {
    let folder = tempdir().unwrap();
    let run = Run::noop(in_folder(folder.path()));
    let _held = run.add(0);
    (1..3000).for_each(|amount| drop(run.add(amount)));
    _ = [0, 2999, 1500].map(|amount| run.add(amount));
    assert_eq!(run.found_and_compiled(), [3, 3000]);
    run.add(1);
    assert_eq!(run.found_and_compiled(), [3, 3001]);
}

#[test]
fn the_instance_has_the_programs_flags() {
    let folder = tempdir().unwrap();
    let flags = wgpu::InstanceFlags::DISCARD_HAL_LABELS;
    let gpu = Gpu::with(
        &noop_instance(in_folder(folder.path()), flags),
        Default::default(),
    );
    add(&gpu.device, ADD, 1, Default::default());
    let labels = Pipelines::on::<Noop>(&gpu.device).unwrap().calls_by_label();
    assert_eq!(Vec::from_iter(labels.keys()), [""]);
}

#[test]
#[ignore = "needs lavapipe"]
fn shared_and_warmed_pipelines_give_the_right_results() {
    let folder = tempdir().unwrap();
    for warmed in [0, 3] {
        let run = Run::lavapipe(in_folder(folder.path()));
        assert_eq!(run.warmed() as u64, warmed);
        for _ in 0..2 {
            assert_eq!(
                [5, 7].map(|it| run.gpu.dispatch(&run.add(it), 100)),
                [105, 107]
            );
            let drawn = run.gpu.draw(&run.triangle(crate::adding()), &TWO_COLORS);
            assert_eq!(drawn, [11, 0, 33, 40]);
        }
        assert_eq!(run.found_and_compiled(), [3 + warmed, 3 - warmed]);
        // SAFETY: the handle is only compared.
        let raw = unsafe { run.gpu.device.as_hal::<Wrapped<hal::api::Vulkan>>() }.unwrap();
        assert_ne!(raw.raw_device().handle(), Default::default());
    }
}

/// The game is this test program, run again. It ends with `exit`, and drops nothing.
#[test]
#[ignore = "needs lavapipe"]
fn a_game_needs_no_settings_and_may_quit_at_any_time() {
    if let Ok(count) = env::var("GAME_PIPELINES") {
        let instance =
            hotshade_wgpu::instance(wgpu::InstanceDescriptor::new_without_display_handle());
        let gpu = Gpu::with(&instance, Default::default());
        let pipelines = Pipelines::of(&gpu.device);
        match (count.parse().unwrap(), pipelines) {
            (0, Some(it)) => while it.warmup().progress().compiled == 0 {},
            (count, _) => {
                (0..count).for_each(|n| drop(add(&gpu.device, ADD, n, Default::default())))
            }
        }
        std::process::exit(0);
    }
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let game = home.path().join("game");
    fs::hard_link(env::current_exe().unwrap(), &game).unwrap();
    let play = |count: u32, switch: &str| {
        let mut command = Command::new(&game);
        command.args(["--ignored", "a_game_needs_no_settings"]);
        command
            .env("XDG_CACHE_HOME", home.path())
            .env("HOTSHADE", switch);
        let output = command.env("GAME_PIPELINES", count.to_string()).output();
        assert!(output.as_ref().unwrap().status.success(), "{output:?}");
    };
    let directory = home.path().join("hotshade/programs/game");
    play(1, "off");
    assert!(!directory.exists());
    play(300, "");
    assert_eq!(Log::read(log_of(&directory)).unwrap().len(), 300);
    // These would never end without a warm-up.
    (0..3).for_each(|_| play(0, ""));
    fs::rename(log_of(&directory), home.path().join("game.pipelines.log")).unwrap();
    play(0, "");
}
