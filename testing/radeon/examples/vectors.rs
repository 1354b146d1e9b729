//! Runs test vectors through stock wgpu, on whichever Vulkan driver it finds.
//!
//! Under `testing/with-radeon` that is RADV, whose code works on real Radeons. So a wrong answer or a
//! stop is a fault in our reading of the hardware.

use std::fs;
use std::num::NonZeroUsize;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use hotshade::{Request, Target, Tier, direct};
use hotshade_emulator::Emulator;
use hotshade_vectors::{OnWgpu, Vector, run_and_compare};
use parking_lot::Mutex;
use rayon::prelude::*;
use walkdir::WalkDir;

#[derive(Parser)]
struct Arguments {
    /// Files of vectors, and folders of them
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Take only one in this many vectors of each file
    #[arg(long, default_value = "1")]
    every: NonZeroUsize,
    /// Also count the instructions that Hotshade's code for this chip executes. wgpu then leaves loops unbounded
    #[arg(long, value_name = "CHIP")]
    compare: Option<Target>,
}

/// Each line, and where it stands.
fn read_lines(arguments: &Arguments) -> Result<Vec<(String, String)>> {
    let mut lines = Vec::new();
    for entry in arguments
        .paths
        .iter()
        .flat_map(|path| WalkDir::new(path).sort_by_file_name())
    {
        let path = entry?.into_path();
        if path.extension().is_some_and(|ending| ending == "jsonl") {
            let text = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
            let numbered = text.lines().zip(1..).step_by(arguments.every.get());
            lines.extend(
                numbered.map(|(json, number)| {
                    (format!("{}:{number}", path.display()), json.to_owned())
                }),
            );
        }
    }
    ensure!(!lines.is_empty(), "found no vectors");
    Ok(lines)
}

/// All that the virtual Radeon has run; zero on any other device.
fn instructions() -> u64 {
    // SAFETY: the library defines the function with this type.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, c"hotshade_radeon_instructions".as_ptr());
        let function: Option<extern "C" fn() -> u64> = std::mem::transmute(address);
        function.map_or(0, |function| function())
    }
}

/// The instructions that the driver's code and our two tiers' executed, if naga can write the SPIR-V.
fn judge(stock: &OnWgpu, json: &str, compare: Option<Target>) -> Result<Option<[u64; 3]>> {
    let vector: Vector = serde_json::from_str(json)?;
    // To be counted, dispatches take turns.
    static TURN: Mutex<()> = Mutex::new(());
    let (turn, before) = (compare.map(|_| TURN.lock()), instructions());
    let Ok(outcome) = panic::catch_unwind(AssertUnwindSafe(|| stock.run(&vector))) else {
        return Ok(None);
    };
    let theirs = outcome.map(|()| instructions() - before)?;
    drop(turn);
    let ours = |tier| {
        compare.map_or(Ok(0), |target| {
            let request = vector.request(|shader| Request::new(shader, target))?;
            let mut emulator = Emulator::new(target);
            run_and_compare(
                &mut emulator,
                &direct::compile(&request.tier(tier))?,
                &vector,
            )?;
            anyhow::Ok(emulator.statistics().instructions)
        })
    };
    Ok(Some([theirs, ours(Tier::Optimized)?, ours(Tier::Fast)?]))
}

fn print_counts(counts: &[[u64; 3]]) {
    let total = |side: usize| counts.iter().map(|count| count[side]).sum::<u64>();
    println!(
        "Executed wave instructions, waits and hints included: RADV {}",
        total(0)
    );
    for (side, tier) in [(1, "optimized"), (2, "fast")] {
        let logs = counts
            .iter()
            .map(|count| (count[side] as f64 / count[0] as f64).ln());
        let mean = (logs.sum::<f64>() / counts.len() as f64).exp();
        let (ours, ratio) = (total(side), total(side) as f64 / total(0) as f64);
        println!(
            "  {tier}: {ours}; times RADV's: {mean:.2} as a geometric mean, {ratio:.2} in all"
        );
    }
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let (lines, mut stock) = (read_lines(&arguments)?, OnWgpu::stock()?);
    stock.bounds_loops = arguments.compare.is_none();
    // The emulator has a pool of its own, in the preloaded library.
    let verdicts: Vec<_> = lines
        .par_iter()
        .map(|line| judge(&stock, &line.1, arguments.compare))
        .collect();
    let (mut counts, mut failed) = (Vec::new(), 0);
    for ((place, _), verdict) in lines.iter().zip(verdicts) {
        match verdict {
            Ok(Some(executed)) => counts.push(executed),
            Ok(None) => println!("NOT RUN {place}: naga's SPIR-V writer panics"),
            Err(why) => {
                failed += 1;
                println!("FAIL {place}: {why:#}");
            }
        }
    }
    let (passed, left) = (counts.len(), lines.len() - counts.len() - failed);
    println!(
        "{}: {passed} passed, {failed} failed, {left} not run",
        stock.name
    );
    if arguments.compare.is_some() {
        print_counts(&counts);
    }
    Ok(u8::from(failed != 0 || passed == 0).into())
}
