//! How long modules take to load, and the demo's path tracer to run.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hotshade::{Request, Shader, Target, Tier, direct};
use hotshade_demos::pathtracer::{self, Frame};
use hotshade_demos::vello;
use hotshade_device::Device;
use hotshade_emulator::Emulator;

use crate::stage::{Case, Findings};

const LOADS: usize = 5;
/// Small enough for the emulator to draw too.
const FRAME: Frame = Frame {
    width: 320,
    height: 180,
    samples: 2,
};

pub fn cases() -> Vec<Case> {
    let tracer = Request::new(&Shader::wgsl(pathtracer::SOURCE), Target::Sm90);
    let variants = [
        ("optimized", tracer.clone()),
        ("fast", tracer.clone().tier(Tier::Fast)),
        ("safe", tracer.safe_scheduling()),
    ];
    let renders = variants.map(|(name, request)| {
        Case::new(format!("path tracer, {name}"), move |device, findings| {
            render(&request, device, findings)
        })
    });
    let loads = vello::shaders().into_iter();
    let loads = loads.map(|(name, source)| {
        Case::new(format!("Vello's {name}"), move |device, findings| {
            load(&source, device, findings)
        })
    });
    renders.into_iter().chain(loads).collect()
}

fn load(source: &str, device: &mut dyn Device, findings: &mut Findings) -> Result<()> {
    let pipeline = direct::compile(&Request::new(&Shader::wgsl(source), Target::Sm90))?;
    let mut times = [Duration::ZERO; LOADS];
    for time in &mut times {
        let start = Instant::now();
        let kernel = device.load(pipeline.code_object(), pipeline.reflection())?;
        *time = start.elapsed();
        device.unload(kernel)?;
    }
    let (instructions, first, least) = (
        pipeline.statistics().instructions,
        times[0],
        times.into_iter().fold(Duration::MAX, Ord::min),
    );
    findings.note = Some(format!(
        "{instructions} instructions load in {first:.1?} at first, and {least:.1?} at best"
    ));
    Ok(())
}

fn render(request: &Request, device: &mut dyn Device, findings: &mut Findings) -> Result<()> {
    let pipeline = direct::compile(request)?;
    let start = Instant::now();
    let picture = pathtracer::render(device, &pipeline, FRAME)?;
    let Frame {
        width,
        height,
        samples,
    } = FRAME;
    let note = findings.note.insert(format!(
        "{width}×{height}×{samples} paths take {:.1?} from load to picture",
        start.elapsed()
    ));
    if let Some(kernel) = device.last_launch_time() {
        *note += &format!(", and {kernel:.1?} in the kernel");
    }
    // The last bits of `MUFU` now and then send a path elsewhere.
    let expected = pathtracer::render(&mut Emulator::new(Target::Sm90), &pipeline, FRAME)?;
    let differing = picture
        .iter()
        .zip(&expected)
        .filter(|(a, b)| a.abs_diff(**b) > 1)
        .count();
    ensure!(
        differing < picture.len() / 100,
        "{differing} of {} bytes differ from the emulator's picture",
        picture.len()
    );
    Ok(())
}
