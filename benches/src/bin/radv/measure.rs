//! Times RADV and both of Hotshade's tiers on one entry point, taking turns.
//!
//! Each side starts from what its front end hands it: Hotshade from a validated naga module, and
//! RADV from a shader module and a pipeline layout that exist already. So naga's SPIR-V writer is
//! in neither time, and the resolution of overrides only in Hotshade's.

use anyhow::Result;
use ash::vk::PipelineCreateFlags;
use cpu_time::ThreadTime;
use hotshade::{Request, Target, Tier, direct};
use serde::{Deserialize, Serialize};

use crate::Source;
use crate::device::Device;
use crate::figures::Figures;
use crate::pipeline::Compiler;
use crate::shader::Entry;
use crate::statistics;

#[derive(Serialize, Deserialize)]
pub struct Comparison {
    pub file: String,
    pub entry: String,
    pub driver: String,
    pub radv: Figures,
    pub optimized: Figures,
    pub fast: Figures,
}

pub fn compare(source: &Source, entry: &str, target: Target, runs: u32) -> Result<Comparison> {
    let request = Request::new(&source.shader, target).entry_point(entry);
    let requests = [Tier::Optimized, Tier::Fast].map(|tier| request.clone().tier(tier));
    // The first compile of each is not timed: it bears one-time costs, and RADV's captures more.
    let mut ours = [
        Figures::of(&direct::compile(&requests[0])?)?,
        Figures::of(&direct::compile(&requests[1])?)?,
    ];
    let device = Device::open()?;
    let compiler = Compiler::new(&device, &Entry::load(source.language, &source.text, entry)?)?;
    let mut radv = statistics::read(&device, compiler.compile(statistics::capture_flags())?)?;

    for _ in 0..runs {
        let compile = || compiler.compile(PipelineCreateFlags::empty());
        compiler.destroy(timed(&mut radv.compile_us, compile)?);
        for (figures, request) in ours.iter_mut().zip(&requests) {
            timed(&mut figures.compile_us, || direct::compile(request))?;
        }
    }
    let [optimized, fast] = ours;
    Ok(Comparison {
        file: source.name.clone(),
        entry: entry.to_owned(),
        driver: format!("{}, {}", device.driver, device.name),
        radv,
        optimized,
        fast,
    })
}

/// The thread's CPU clock does not run while other programs have the core.
fn timed<T>(least_us: &mut f64, work: impl FnOnce() -> T) -> T {
    let start = ThreadTime::now();
    let result = work();
    *least_us = least_us.min(start.elapsed().as_nanos() as f64 / 1e3);
    result
}
