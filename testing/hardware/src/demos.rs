//! The demos that need only compute pipelines, against the emulator and against the Vulkan driver.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use hotshade::direct::TestSwitches;
use hotshade::{Request, Runtime, Target, Tier};
use hotshade_demos::{Canvas, Gpu, Name, Picture, Settings, SharedDevice};
use hotshade_emulator::Emulator;
use hotshade_wgpu::Options;

use crate::stage::Case;

/// NVIDIA's and Mesa's switches, so that a driver's first frame is cold too.
pub const NO_DRIVER_CACHE: [(&str, &str); 2] = [
    ("__GL_SHADER_DISK_CACHE", "0"),
    ("MESA_SHADER_CACHE_DISABLE", "true"),
];

/// Each demo, and the least PSNR. The last bits of `MUFU` now and then send a path elsewhere.
const DEMOS: [(Name, f64); 2] = [(Name::Pathtracer, 35.0), (Name::Vello, 40.0)];
pub const SAMPLES: u32 = 16;

/// Frames are timed until there are this many, or this much time has passed.
const TIMED_FRAMES: (usize, Duration) = (21, Duration::from_secs(1));

type Adjust = fn(Request) -> Request;

fn cold(device: SharedDevice, adjust: Adjust) -> Result<Gpu> {
    Gpu::native(device, Runtime::builder().no_cache_directory(), adjust)
}

pub fn require(psnr: f64, least: f64) -> Result<()> {
    ensure!(
        psnr >= least,
        "the pictures agree to {psnr:.1} dB, which is below {least}"
    );
    Ok(())
}

pub fn against_the_emulator(target: Target) -> Vec<Case> {
    let small = Settings {
        width: 128,
        samples: 8,
    };
    let [pathtracer, vello] = DEMOS;
    let variants: [(_, _, Adjust); 4] = [
        (pathtracer, "safe", Request::safe_scheduling),
        (pathtracer, "fast", |request| request.tier(Tier::Fast)),
        (pathtracer, "optimized", |request| request),
        (vello, "optimized", |request| request),
    ];
    Vec::from(variants.map(|((demo, least), variant, adjust)| {
        Case::sharing(format!("{demo}, {variant}"), move |device, findings| {
            let picture = demo.render(&cold(device.clone(), adjust)?, small)?;
            let emulator = Arc::new(Mutex::new(Emulator::new(target)));
            let psnr = picture.psnr(&demo.render(&cold(emulator, adjust)?, small)?);
            findings.note = Some(format!("{psnr:.1} dB against the emulator's picture"));
            require(psnr, least)
        })
    }))
}

/// The pictures go into `folder`.
pub fn against_vulkan(width: u32, folder: PathBuf) -> Vec<Case> {
    let settings = Settings {
        width,
        samples: SAMPLES,
    };
    Vec::from(DEMOS.map(|(demo, least)| {
        let folder = folder.clone();
        Case::sharing(demo.to_string(), move |device, findings| {
            let note = findings
                .note
                .insert(format!("{width}×{} pixels", settings.size()[1]));
            let file = |side| folder.join(format!("{demo}-{side}.png"));
            let ours = measure(
                demo,
                &cold(device.clone(), |request| request)?,
                settings,
                &file("hotshade"),
                note,
            )?;
            let theirs = measure(demo, &Gpu::driver()?, settings, &file("vulkan"), note)?;
            let directory = tempfile::tempdir()?;
            for start in ["first", "second"] {
                let gpu = Gpu::wrapped(Options::default().directory(directory.path()))?;
                let pipelines = gpu.pipelines().context("the instance is not wrapped")?;
                pipelines.warmup().wait();
                let wrapped = measure(demo, &gpu, settings, &file("wrapped"), note)?;
                *note += &format!(", wrapped, at its {start} start");
                require(wrapped.psnr(&theirs), least)?;
            }
            let psnr = ours.psnr(&theirs);
            *note += &format!("\n  the pictures agree to {psnr:.1} dB");
            require(psnr, least)
        })
    }))
}

/// Draws the picture, and adds the times to `note`.
pub fn measure(
    demo: Name,
    gpu: &Gpu,
    settings: Settings,
    file: &Path,
    note: &mut String,
) -> Result<Picture> {
    let began = Instant::now();
    let mut demo = demo.start(gpu, settings)?;
    let canvas = Canvas::new(gpu, settings.size());
    let mut frame = || {
        let began = Instant::now();
        demo.draw(gpu, &canvas, None)?;
        gpu.finish().map(|()| began.elapsed())
    };
    frame()?;
    let first = began.elapsed();
    let mut times = Vec::new();
    while times.len() < TIMED_FRAMES.0 && times.iter().sum::<Duration>() < TIMED_FRAMES.1 {
        times.push(frame()?);
    }
    times.sort_unstable();
    let (name, count, median) = (gpu.name(), times.len(), times[times.len() / 2]);
    *note += &format!(
        "\n  {name}: {first:.1?} to the first frame, then {median:.1?} a frame (median of {count})"
    );
    let picture = canvas.read(gpu)?;
    picture.save(file)?;
    Ok(picture)
}
