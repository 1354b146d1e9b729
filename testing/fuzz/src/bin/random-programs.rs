//! Runs random programs until enough have passed, and turns each failure into a file test.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, anyhow};
use clap::Parser;
use hotshade_fuzz::programs::{Runner, Trial, generate};
use rayon::prelude::*;

/// Compares random WGSL programs across targets, tiers and register files. Stops at the first failure.
#[derive(Parser)]
struct Arguments {
    /// How many programs to run
    #[arg(default_value_t = 100_000)]
    count: u64,
    /// The seed of the first
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// Also compare with the first Vulkan device, where the size of a subgroup does not matter
    #[arg(long)]
    vulkan: bool,
    /// Only print the first program
    #[arg(long)]
    print: bool,
    /// Where to write a failing program, once it is reduced
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/filetests"))]
    output: PathBuf,
}

#[cfg(feature = "vulkan")]
fn open_vulkan() -> Result<Box<dyn Runner>> {
    Ok(Box::new(hotshade_fuzz::programs::Vulkan::open()?))
}

#[cfg(not(feature = "vulkan"))]
fn open_vulkan() -> Result<Box<dyn Runner>> {
    Err(anyhow!("this build lacks the feature `vulkan`"))
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    if arguments.print {
        print!("{}", generate(arguments.first).tree);
        return Ok(());
    }
    let witness = arguments.vulkan.then(open_vulkan).transpose()?;
    let (passed, witnessed) = (AtomicU64::new(0), AtomicU64::new(0));
    let seeds = arguments.first..arguments.first.saturating_add(arguments.count);
    let failed = seeds.par_bridge().find_map_any(|seed| {
        let trial = Trial::new(seed, witness.as_deref());
        if let Err(failure) = trial.run() {
            return Some((seed, trial, failure));
        }
        witnessed.fetch_add(trial.has_witness().into(), Relaxed);
        let count = passed.fetch_add(1, Relaxed) + 1;
        if count.is_multiple_of(10_000) {
            eprintln!("{count} so far");
        }
        None
    });
    println!("{} programs passed", passed.into_inner());
    if let Some(witness) = &witness {
        println!("{} of them also on {witness}", witnessed.into_inner());
    }
    let Some((seed, trial, failure)) = failed else {
        return Ok(());
    };
    eprintln!("seed {seed}: {failure}");
    let path = arguments.output.join(format!("seed_{seed}.wgsl"));
    fs::create_dir_all(&arguments.output)?;
    fs::write(&path, trial.reduce(&failure))?;
    Err(anyhow!("wrote {}", path.display()))
}
