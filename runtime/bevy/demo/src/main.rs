//! A small Bevy scene. It says what became of its pipelines, and saves a picture or shows a window.

use std::path::PathBuf;
use std::time::Duration;

use bevy::app::ScheduleRunnerPlugin;
use bevy::camera::RenderTarget;
use bevy::post_process::bloom::Bloom;
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::renderer::RenderDevice;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::time::TimeUpdateStrategy;
use bevy::window::ExitCondition;
use bevy::winit::WinitPlugin;
use clap::{Parser, ValueEnum};

const SIZE: (u32, u32) = (480, 270);

/// Draws a Bevy scene through Hotshade.
#[derive(Parser, Resource)]
struct Arguments {
    /// Where to run it
    #[arg(long, default_value = "vulkan")]
    device: Device,
    /// The picture to write
    #[arg(long, default_value = "bevy.png", value_name = "FILE.png")]
    out: PathBuf,
    /// Show it live, until the window is closed
    #[arg(long)]
    window: bool,
    /// Save the picture of this frame and end [default: 6, or never in a window]
    #[arg(long)]
    frames: Option<u32>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Device {
    /// The system's driver, with its pipelines cached, recorded and warmed up by Hotshade
    Vulkan,
    /// Hotshade's code, on the CPU
    Emulator,
    /// Stock Bevy
    Driver,
}

/// What the camera draws to, if there is no window.
#[derive(Resource)]
struct Canvas(Option<Handle<Image>>);

#[derive(Component)]
struct Spin;

fn main() -> AppExit {
    let arguments = Arguments::parse();
    let mut render = match arguments.device {
        Device::Vulkan => hotshade_bevy::render_plugin(),
        Device::Emulator => hotshade_bevy::emulated(hotshade::Target::Gfx1100),
        Device::Driver => RenderPlugin::default(),
    };
    // A picture must have all its pipelines.
    render.synchronous_pipeline_compilation = !arguments.window;
    let window = Window {
        title: "Hotshade: Bevy".to_owned(),
        resolution: SIZE.into(),
        ..default()
    };
    let plugins = DefaultPlugins.set(render).set(WindowPlugin {
        primary_window: arguments.window.then_some(window),
        exit_condition: match arguments.window {
            true => ExitCondition::OnAllClosed,
            false => ExitCondition::DontExit,
        },
        ..default()
    });
    let mut app = App::new();
    match arguments.window {
        true => app.add_plugins(plugins),
        false => app
            .add_plugins((
                plugins.disable::<WinitPlugin>(),
                ScheduleRunnerPlugin::default(),
            ))
            .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(
                100,
            ))),
    };
    app.insert_resource(arguments)
        .add_systems(Startup, (wait_for_warm_up, camera, scene))
        .add_systems(Update, (spin, take_picture))
        .add_systems(Last, report.run_if(on_message::<AppExit>))
        .run()
}

/// A game would show a loading screen meanwhile, or just start: a pipeline that is not ready yet is
/// made when it is asked for, as it would be without Hotshade.
fn wait_for_warm_up(device: Res<RenderDevice>) {
    if let Some(pipelines) = hotshade_bevy::pipelines(&device) {
        let done = pipelines.warmup().wait();
        println!(
            "Warmed up {} of {} pipelines",
            done.cached + done.compiled,
            done.total
        );
    }
}

fn report(device: Res<RenderDevice>) {
    if let Some(calls) = hotshade_bevy::pipelines(&device).map(|it| it.calls()) {
        println!(
            "Bevy waited {:.1?} for pipelines: {} were ready, {} came from the driver's cache, {} were compiled",
            calls.time, calls.found, calls.from_disk, calls.compiled
        );
    }
}

fn camera(mut commands: Commands, arguments: Res<Arguments>, mut images: ResMut<Assets<Image>>) {
    let format = wgpu::TextureFormat::Rgba8UnormSrgb;
    let image = || images.add(Image::new_target_texture(SIZE.0, SIZE.1, format, None));
    let canvas = (!arguments.window).then(image);
    let view = Transform::from_xyz(0.0, 2.5, 6.0).looking_at(Vec3::Y * 0.5, Vec3::Y);
    let target = canvas
        .clone()
        .map_or_else(RenderTarget::default, Into::into);
    commands.spawn((Camera3d::default(), Bloom::NATURAL, view, target));
    commands.insert_resource(Canvas(canvas));
}

/// Each kind of material needs pipelines of its own.
fn scene(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    let plain = |red, green, blue| StandardMaterial::from(Color::srgb(red, green, blue));
    let metal = StandardMaterial {
        metallic: 1.0,
        perceptual_roughness: 0.35,
        ..plain(1.0, 0.8, 0.3)
    };
    let lamp = StandardMaterial {
        emissive: LinearRgba::rgb(8.0, 2.0, 0.5),
        ..plain(0.0, 0.0, 0.0)
    };
    let lacquer = StandardMaterial {
        clearcoat: 1.0,
        ..plain(0.7, 0.05, 0.1)
    };
    let glass = StandardMaterial::from(Color::srgba(0.3, 0.6, 1.0, 0.5));
    let objects: [(Mesh, _); 4] = [
        (Torus::new(0.3, 0.7).into(), metal),
        (Sphere::new(0.4).into(), lamp),
        (Cuboid::default().into(), lacquer),
        (Capsule3d::default().into(), glass),
    ];
    for (place, (mesh, material)) in (0u8..).zip(objects) {
        let at = Transform::from_xyz(f32::from(place) * 1.7 - 2.55, 1.0, 0.0);
        let parts = (
            Mesh3d(meshes.add(mesh)),
            MeshMaterial3d(materials.add(material)),
        );
        commands.spawn((parts, at, Spin));
    }
    let floor = Mesh3d(meshes.add(Plane3d::default().mesh().size(20.0, 20.0)));
    commands.spawn((floor, MeshMaterial3d(materials.add(plain(0.3, 0.4, 0.3)))));
    let sun = DirectionalLight {
        illuminance: 4000.0,
        shadow_maps_enabled: true,
        ..default()
    };
    commands.spawn((
        sun,
        Transform::from_xyz(3.0, 6.0, 4.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
}

fn spin(time: Res<Time>, mut objects: Query<&mut Transform, With<Spin>>) {
    for mut object in &mut objects {
        object.rotate_axis(Dir3::from_xyz_unchecked(0.6, 0.8, 0.0), time.delta_secs());
    }
}

fn take_picture(
    mut commands: Commands,
    arguments: Res<Arguments>,
    canvas: Res<Canvas>,
    mut frame: Local<u32>,
) {
    *frame += 1;
    if Some(*frame) == arguments.frames.or((!arguments.window).then_some(6)) {
        let shot = (canvas.0.clone()).map_or_else(Screenshot::primary_window, Screenshot::image);
        commands.spawn(shot).observe(save_and_exit);
    }
}

fn save_and_exit(
    shot: On<ScreenshotCaptured>,
    arguments: Res<Arguments>,
    mut exit: MessageWriter<AppExit>,
) {
    let save = || -> Result {
        let picture = shot.image.clone().try_into_dynamic()?.to_rgb8();
        let file = std::fs::File::create(&arguments.out)?;
        let mut encoder = png::Encoder::new(file, picture.width(), picture.height());
        encoder.set_color(png::ColorType::Rgb);
        Ok(encoder.write_header()?.write_image_data(&picture)?)
    };
    exit.write(match save() {
        Ok(()) => AppExit::Success,
        Err(error) => {
            eprintln!("error: cannot write {}: {error}", arguments.out.display());
            AppExit::error()
        }
    });
}
