//! Runs a demo.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum, value_parser};
use hotshade::Target;
use hotshade_demos::pathtracer::{self, Frame};
use hotshade_demos::{latency, vello};
use hotshade_device::cuda::Cuda;
use hotshade_emulator::Emulator;

/// Compiles a demo's shaders, runs them and writes the picture.
#[derive(Parser)]
struct Arguments {
    demo: Demo,
    /// The picture to write
    #[arg(long, default_value = "pathtracer.png", value_name = "FILE.png")]
    out: PathBuf,
    /// Where to run it
    #[arg(long, default_value = "emulator")]
    device: Device,
    /// The chip to compile for
    #[arg(
        long,
        default_value = "gfx1100",
        default_value_if("device", "cuda", "sm_90")
    )]
    target: Target,
    /// The picture's width; its height is 9/16 of that
    #[arg(long, default_value = "640", value_parser = value_parser!(u32).range(16..=8192))]
    width: u32,
    /// Paths for each pixel; a power of two gives the least noise
    #[arg(long, default_value = "64", value_parser = value_parser!(u32).range(1..=1024))]
    samples: u32,
}

#[derive(Clone, Copy, ValueEnum)]
enum Demo {
    /// A path tracer. Vello's shaders are compiled along with it
    Pathtracer,
}

#[derive(Clone, Copy, ValueEnum)]
enum Device {
    Emulator,
    /// The first NVIDIA GPU that Hotshade has a target for
    Cuda,
}

impl Device {
    /// The device, and where to say that the demo runs.
    fn open(self, target: Target) -> Result<(Box<dyn hotshade_device::Device>, String)> {
        Ok(match self {
            Self::Emulator => (
                Box::new(Emulator::new(target)),
                "in the emulator".to_owned(),
            ),
            Self::Cuda => {
                let device = Cuda::open()?;
                let place = format!("on the {}", device.gpu());
                (Box::new(device), place)
            }
        })
    }
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    match arguments.demo {
        Demo::Pathtracer => run_pathtracer(&arguments),
    }
}

fn run_pathtracer(arguments: &Arguments) -> Result<()> {
    // The picture is the result, so a closed pipe does not stop the demo.
    let say = |line: String| _ = writeln!(io::stdout(), "{line}");
    let target = arguments.target;
    let (mut device, place) = arguments.device.open(target)?;
    let mut sources = vec![("pathtracer.wgsl".to_owned(), pathtracer::SOURCE.to_owned())];
    sources.extend(vello::shaders());

    // A new directory, so that the first start is cold on every run.
    let cache = tempfile::tempdir()?;
    let cold = latency::start(&sources, target, cache.path())?;
    let warm = latency::start(&sources, target, cache.path())?;
    let pipelines = cold.pipelines.iter();
    let instructions: u32 = pipelines.map(|p| p.statistics().instructions).sum();
    let vello = sources.len() - 1;
    say(format!(
        "The path tracer and {vello} Vello shaders: {instructions} {target} instructions"
    ));
    for (name, start) in [("cold", &cold), ("warm", &warm)] {
        let (done, milliseconds) = (&start.statistics, start.elapsed.as_secs_f64() * 1e3);
        let (compiled, hits) = (done.compiled, done.disk_hits);
        say(format!(
            "  {name}: {milliseconds:6.1} ms, {compiled} compiled, {hits} from the disk cache"
        ));
    }

    let (width, samples) = (arguments.width, arguments.samples);
    let height = width * 9 / 16;
    let frame = Frame {
        width,
        height,
        samples,
    };
    say(format!(
        "Running {width}×{height} pixels of {samples} paths {place}..."
    ));
    let began = Instant::now();
    let pixels = pathtracer::render(&mut *device, &warm.pipelines[0], frame)?;
    if let Some(time) = device.last_launch_time() {
        say(format!("  kernel: {:.2} ms", time.as_secs_f64() * 1e3));
    }
    let (seconds, path) = (began.elapsed().as_secs_f64(), arguments.out.display());
    write_png(&arguments.out, frame, &pixels).with_context(|| format!("cannot write {path}"))?;
    say(format!("Wrote {path} after {seconds:.1} s"));
    Ok(())
}

fn write_png(path: &Path, frame: Frame, pixels: &[u8]) -> Result<()> {
    let file = BufWriter::new(File::create(path)?);
    let mut encoder = png::Encoder::new(file, frame.width, frame.height);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    Ok(writer.finish()?)
}
