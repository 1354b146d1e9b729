//! Runs RADV's code for test vectors in our emulator, with all its checks on.
//!
//! That code works on real Radeons, so a wrong answer or a stop is a fault in our reading of the
//! hardware. Our own code runs too, for its count of instructions.

mod binary;
mod entry_state;
mod modules;

use std::collections::BTreeMap;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use hotshade::{Request, Target, Tier, direct};
use hotshade_benches::Entry;
use hotshade_device::{Address, Device as _};
use hotshade_emulator::Emulator;
use hotshade_vectors::{Buffers, Vector, run_and_compare};
use rayon::prelude::*;
use walkdir::WalkDir;

use self::binary::Binary;
use self::modules::Modules;
use crate::device::Device;
use crate::pipeline::Compiler;

const TARGET: Target = Target::Gfx1100;

/// The share of the vectors whose code the emulator must be able to run.
const LEAST_COVERAGE: f64 = 0.95;

enum Verdict {
    /// With the instructions that RADV's code and our two tiers' executed.
    Passed([u64; 3]),
    /// What the emulator or the prologue lacks.
    Missing(String),
    Failed(String),
}

pub fn run(paths: &[PathBuf], every: usize) -> Result<ExitCode> {
    let mut lines = Vec::new();
    for entry in paths
        .iter()
        .flat_map(|path| WalkDir::new(path).sort_by_file_name())
    {
        let path = entry?.into_path();
        if path.extension().is_some_and(|ending| ending == "jsonl") {
            let text = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
            let numbered = text.lines().zip(1..).step_by(every);
            lines.extend(
                numbered.map(|(json, number)| {
                    (format!("{}:{number}", path.display()), json.to_owned())
                }),
            );
        }
    }
    ensure!(!lines.is_empty(), "found no vectors");
    let (device, modules) = (Device::open()?, Modules::new()?);
    let judge_line = |(_, json): &(_, String)| {
        let vector = serde_json::from_str(json).map_err(anyhow::Error::from);
        let verdict = vector.and_then(|vector| judge(&device, &modules, &vector));
        verdict.unwrap_or_else(|error| Verdict::Failed(format!("{error:#}")))
    };
    let verdicts: Vec<Verdict> = lines.par_iter().map(judge_line).collect();

    let (mut counts, mut failed) = (Vec::new(), 0);
    let mut missing: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for ((place, _), verdict) in lines.iter().zip(verdicts) {
        match verdict {
            Verdict::Passed(executed) => counts.push(executed),
            Verdict::Missing(what) => missing.entry(what).or_default().push(place),
            Verdict::Failed(why) => {
                failed += 1;
                println!("FAIL {place}: {why}");
            }
        }
    }
    for (what, places) in &missing {
        println!("NOT RUN, {} from {}: {what}", places.len(), places[0]);
    }
    let (passed, left) = (counts.len(), lines.len() - counts.len() - failed);
    println!(
        "{}, {}: {passed} passed, {failed} failed, {left} not run",
        device.driver, device.name
    );
    print_counts(&counts);
    let is_good = failed == 0 && passed as f64 >= LEAST_COVERAGE * lines.len() as f64;
    Ok(u8::from(!is_good).into())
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

fn judge(device: &Device, modules: &Modules, vector: &Vector) -> Result<Verdict> {
    let request = vector.request(|shader| Request::new(shader, TARGET))?;
    let [optimized, fast] =
        [Tier::Optimized, Tier::Fast].map(|tier| direct::compile(&request.clone().tier(tier)));
    let (ours, mut executed) = ([optimized?, fast?], [0; 3]);
    for (pipeline, count) in ours.iter().zip(&mut executed[1..]) {
        let mut emulator = Emulator::new(TARGET);
        run_and_compare(&mut emulator, pipeline, vector).context("Hotshade's code")?;
        *count = emulator.statistics().instructions;
    }

    let entry = Entry::from_module(
        &modules.of(vector)?,
        vector.entry_point(),
        vector.constants(),
    )?;
    let Ok(compiler) = catch_unwind(AssertUnwindSafe(|| Compiler::new(device, &entry))) else {
        return Ok(Verdict::Missing("naga's SPIR-V writer panics".to_owned()));
    };
    let binary = Binary::read(&compiler?.cache_data()?)?;
    let reflection = ours[0].reflection();
    let (code_object, prologue) = match entry_state::wrap(&binary, reflection) {
        Ok(wrapped) => wrapped,
        Err(error) => return Ok(Verdict::Missing(error.to_string())),
    };
    let mut emulator = Emulator::new(TARGET);
    let buffers = Buffers::upload(&mut emulator, vector)?;
    let kernel = emulator.load(&code_object, reflection)?;
    emulator.allocate_from(Address(entry_state::TABLES_ADDRESS));
    buffers.run_and_compare(&mut emulator, kernel, reflection)?;
    let waves = reflection
        .workgroup_size
        .iter()
        .product::<u32>()
        .div_ceil(32);
    let waves = vector
        .workgroups()
        .iter()
        .fold(u64::from(waves), |all, &count| all * u64::from(count));
    executed[0] = emulator.statistics().instructions - waves * prologue;
    Ok(Verdict::Passed(executed))
}
