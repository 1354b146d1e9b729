//! The instructions that the emulator executes for a frame of a demo, and its estimate of the cycles.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use clap::Parser;
use hotshade::{Runtime, Target, Tier};
use hotshade_demos::{Gpu, Name, Picture, Settings};
use hotshade_device::gpu::TargetChoice;
use hotshade_emulator::{Emulator, Statistics};

/// Draws one frame for each demo, target and tier, and counts what the emulator executes.
#[derive(Parser)]
struct Arguments {
    #[arg(default_values = ["vello", "scene"])]
    demos: Vec<Name>,
    /// Only this chip
    #[arg(long)]
    target: Option<TargetChoice>,
    /// The frame's width; its height is 9/16 of that
    #[arg(long, default_value_t = Settings::DEFAULT.width, value_parser = clap::value_parser!(u32).range(16..=3840))]
    width: u32,
}

/// Nothing, if the target cannot run the demo.
fn measure(
    demo: Name,
    target: Target,
    tier: Tier,
    width: u32,
) -> Result<Option<(Statistics, Picture)>> {
    let mut emulator = Emulator::new(target);
    emulator.estimate_cycles(true);
    let emulator = Arc::new(Mutex::new(emulator));
    let runtime = Runtime::builder().no_cache_directory();
    let gpu = Gpu::native(emulator.clone(), runtime, move |request| request.tier(tier))?;
    if !demo.runs_on(&gpu) {
        return Ok(None);
    }
    let picture = demo.render(&gpu, Settings { width, samples: 4 })?;
    let emulator = emulator.lock().unwrap_or_else(PoisonError::into_inner);
    Ok(Some((emulator.statistics().clone(), picture)))
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let targets = arguments
        .target
        .map_or(Target::REPRESENTATIVES.to_vec(), |choice| {
            vec![choice.target()]
        });
    println!(
        "| Demo | Target | Tier | Wave instructions | Estimated cycles | PSNR against the first row |"
    );
    println!("|---|---|---|--:|--:|--:|");
    for &demo in &arguments.demos {
        let mut first = None;
        for &target in &targets {
            for (name, tier) in [("optimized", Tier::Optimized), ("fast", Tier::Fast)] {
                if let Some((done, picture)) = measure(demo, target, tier, arguments.width)? {
                    let psnr = first.get_or_insert_with(|| picture.clone()).psnr(&picture);
                    println!(
                        "| {demo} | {target} | {name} | {} | {} | {psnr:.1} |",
                        done.instructions, done.cycles
                    );
                }
            }
        }
    }
    Ok(())
}
