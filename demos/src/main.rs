//! Runs a demo.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum, value_parser};
use hotshade::{Runtime, Target};
use hotshade_demos::{Gpu, Name, Settings, SharedDevice, window};
use hotshade_device::gpu::{Api, TargetChoice};
use hotshade_emulator::Emulator;
use hotshade_wgpu::Options;

/// Runs a wgpu program, and writes its picture or shows it in a window.
#[derive(Parser)]
struct Arguments {
    demo: Name,
    /// Where to run it
    #[arg(long, default_value = "emulator")]
    device: Device,
    /// The chip to compile for, or `native` [default: gfx1100, or the GPU's]
    #[arg(long, value_parser = TargetChoice::unresolved)]
    target: Option<TargetChoice>,
    /// The picture to write [default: DEMO.png]
    #[arg(long, value_name = "FILE.png")]
    out: Option<PathBuf>,
    /// Show it live, until the window is closed or Escape is pressed
    #[arg(long, conflicts_with = "out")]
    window: bool,
    /// Hotshade's cache [default: the user's]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// The picture's width; its height is 9/16 of that
    #[arg(long, default_value_t = Settings::DEFAULT.width, value_parser = value_parser!(u32).range(16..=3840))]
    width: u32,
    /// The path tracer's paths for each pixel; a power of two gives the least noise
    #[arg(long, default_value_t = Settings::DEFAULT.samples, value_parser = value_parser!(u32).range(1..=1024))]
    samples: u32,
}

#[derive(Clone, Copy, ValueEnum)]
enum Device {
    /// Hotshade's code, on the CPU
    Emulator,
    /// Hotshade's code, on the first NVIDIA GPU that it has a target for
    Cuda,
    /// Hotshade's code, on the first AMD GPU that it has a target for
    Hip,
    /// Hotshade's code, on a Radeon through Mesa's Vulkan driver, with no falling back
    Radv,
    /// The system's Vulkan driver, with its pipelines cached, recorded and warmed up by Hotshade
    Vulkan,
    /// Stock wgpu, on the system's Vulkan driver
    Driver,
}

impl Arguments {
    fn open(&self) -> Result<Gpu> {
        let device: SharedDevice = match self.device {
            Device::Emulator => Arc::new(Mutex::new(Emulator::new(
                self.target
                    .map_or(Ok(Target::Gfx1100), TargetChoice::resolve)?,
            ))),
            Device::Cuda => Arc::new(Mutex::new(Api::Cuda.open_for(self.target)?)),
            Device::Hip => Arc::new(Mutex::new(Api::Hip.open_for(self.target)?)),
            Device::Vulkan | Device::Radv => {
                let options = Options::default().directory(self.cache.clone().unwrap_or_default());
                let gpu = if let Device::Radv = self.device {
                    // SAFETY: the user has asked for the route.
                    unsafe { Gpu::radv(options, self.target.and_then(TargetChoice::named)) }?
                } else {
                    ensure!(
                        self.target.is_none(),
                        "`--target` is for Hotshade's compiler, which `--device vulkan` does not use"
                    );
                    Gpu::wrapped(options)?
                };
                // As a game would behind its loading screen.
                gpu.pipelines().inspect(|it| _ = it.warmup().wait());
                return Ok(gpu);
            }
            Device::Driver => {
                ensure!(
                    self.target.is_none() && self.cache.is_none(),
                    "`--target` and `--cache` are for Hotshade's compiler, which `--device driver` does not use"
                );
                return Gpu::driver();
            }
        };
        let runtime = match &self.cache {
            Some(directory) => Runtime::builder().cache_directory(directory),
            None => Runtime::builder(),
        };
        Gpu::native(device, runtime, |request| request)
    }
}

/// The picture is the result, so a closed pipe does not stop the demo.
fn say(line: String) {
    _ = writeln!(io::stdout(), "{line}");
}

fn describe_pipelines(gpu: &Gpu) -> String {
    let from_driver = match gpu.pipelines().map(|it| it.calls()) {
        Some(calls) => format!(
            "{} ready, {} from the disk cache, {} compiled",
            calls.found, calls.from_disk, calls.compiled
        ),
        None => "from the driver, which may have cached them".to_owned(),
    };
    let source = gpu.runtime().map_or(from_driver, |runtime| {
        let done = runtime.statistics();
        let start = match (done.compiled, done.disk_hits) {
            (0, _) => "warm",
            (_, 0) => "cold",
            _ => "partly warm",
        };
        format!(
            "{start}: {} compiled, {} from the disk cache",
            done.compiled, done.disk_hits
        )
    });
    format!(
        "Pipelines took {:.1} ms, {source}",
        gpu.pipeline_time().as_secs_f64() * 1e3
    )
}

fn run(arguments: &Arguments) -> Result<()> {
    let name = arguments.demo;
    let settings = Settings {
        width: arguments.width,
        samples: arguments.samples,
    };
    let gpu = arguments.open()?;
    say(format!("Running `{name}` on {}", gpu.name()));
    let mut demo = name.start(&gpu, settings)?;
    demo.findings().into_iter().for_each(say);
    say(describe_pipelines(&gpu));
    let radv = gpu.pipelines().map(|it| it.radv());
    radv.filter(|it| it.status.is_ok())
        .inspect(|it| say(format!("On {it}")));
    let warnings = gpu.runtime().map(Runtime::warnings);
    for warning in warnings
        .or(gpu.pipelines().map(|it| it.warnings()))
        .unwrap_or_default()
    {
        _ = writeln!(io::stderr(), "warning: {warning}");
    }
    if arguments.window {
        return window::show(
            &gpu,
            &mut *demo,
            &format!("Hotshade: {name}"),
            settings.size(),
        );
    }
    let began = Instant::now();
    let picture = demo.still(&gpu, settings)?;
    let ([width, height], milliseconds) = (picture.size, began.elapsed().as_secs_f64() * 1e3);
    let path = arguments
        .out
        .clone()
        .unwrap_or_else(|| format!("{name}.png").into());
    picture.save(&path)?;
    say(format!(
        "Drew {width}×{height} pixels in {milliseconds:.0} ms, and wrote {}",
        path.display()
    ));
    Ok(())
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            _ = writeln!(io::stderr(), "error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
