//! `hotshade check`.

use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use anyhow::{Result, ensure};
use hotshade::direct::TestSwitches;
use hotshade::{ErrorKind, direct};
use hotshade_device::Device as _;
use hotshade_device::gpu::{Api, GpuDevice};
use hotshade_emulator::Emulator;
use hotshade_vectors::{OnWgpu, Vector, run_and_compare};
use hotshade_wgpu::Options;
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::args::{Check, Device};
use crate::console::{Console, progress_bar};
use crate::files;

enum Verdict {
    Passed,
    Failed(String),
    Skipped(String),
}

enum Gpu {
    /// Vectors take turns on it.
    Direct(Box<Mutex<GpuDevice>>),
    /// With a folder for its cache, which is dropped after it.
    Radv(Box<OnWgpu>, #[expect(dead_code)] tempfile::TempDir),
}

/// A line of a vector file, or the reason why a file has none.
struct Line<'a> {
    place: String,
    json: Result<&'a str, String>,
}

pub fn run(arguments: &Check, console: &Console) -> Result<()> {
    let arguments = &mut arguments.clone();
    let gpu = open_gpu(arguments)?;
    let arguments = &*arguments;
    let is_vectors = |path: &Path| files::has_extension(path, "jsonl");
    let inputs = files::find(&arguments.vectors, is_vectors, ".jsonl");
    let texts = Vec::from_iter(inputs.iter().map(|input| (input.name(), input.read())));
    let lines = Vec::from_iter(texts.iter().flat_map(|(name, text)| lines(name, text)));

    let bar = progress_bar(lines.len(), true);
    let judge = |line| {
        let verdict = judge_line(line, arguments, gpu.as_ref());
        bar.inc(1);
        verdict
    };
    let verdicts: Vec<(String, Verdict)> = lines.par_iter().filter_map(judge).collect();
    drop(bar);
    summarise(&verdicts, arguments.show_skipped, console);
    let filter = arguments.filter.as_deref().unwrap_or_default();
    ensure!(!verdicts.is_empty(), "no test's name contains `{filter}`");
    Ok(())
}

/// `None` for the emulator, of which each vector has its own.
fn open_gpu(arguments: &mut Check) -> Result<Option<Gpu>> {
    let choice = arguments.code.target;
    let api = match arguments.device {
        Device::Emulator => {
            arguments.code.target = choice.resolve()?.into();
            return Ok(None);
        }
        Device::Radv => {
            let (folder, code) = (tempfile::tempdir()?, arguments.code.clone());
            let options = Options::default().directory(folder.path());
            // SAFETY: the user has asked for the route.
            let gpu = unsafe { OnWgpu::radv(options, move |it| code.adjust(it).verify()) }?;
            if let Some((asked, found)) = choice.named().zip(gpu.target) {
                ensure!(
                    asked.code_target() == found.code_target(),
                    "the code is for {asked}, but the device runs {found}"
                );
            }
            return Ok(Some(Gpu::Radv(gpu.into(), folder)));
        }
        Device::Cuda => Api::Cuda,
        Device::Hip => Api::Hip,
    };
    let gpu = api.open_for(Some(choice))?;
    // `native` means this GPU, whatever other the machine has.
    arguments.code.target = gpu.target().into();
    Ok(Some(Gpu::Direct(Mutex::new(gpu).into())))
}

fn lines<'a>(name: &str, text: &'a Result<String, String>) -> Vec<Line<'a>> {
    let problem = match text {
        Ok(text) if !text.trim().is_empty() => {
            let numbered = text
                .lines()
                .zip(1..)
                .filter(|(json, _)| !json.trim().is_empty());
            let line = |(json, number)| Line {
                place: format!("{name}:{number}"),
                json: Ok(json),
            };
            return numbered.map(line).collect();
        }
        Ok(_) => "the file has no vectors".to_owned(),
        Err(problem) => problem.clone(),
    };
    vec![Line {
        place: name.to_owned(),
        json: Err(problem),
    }]
}

/// The vector's place and name, and its verdict; `None` if the filter leaves it out.
fn judge_line(line: &Line<'_>, arguments: &Check, gpu: Option<&Gpu>) -> Option<(String, Verdict)> {
    let parse = |json| serde_json::from_str(json).map_err(|error| format!("not a vector: {error}"));
    let vector: Vector = match line.json.clone().and_then(parse) {
        Ok(vector) => vector,
        Err(problem) => return Some((line.place.clone(), Verdict::Failed(problem))),
    };
    if !vector
        .test
        .contains(arguments.filter.as_deref().unwrap_or_default())
    {
        return None;
    }
    let verdict = panic::catch_unwind(AssertUnwindSafe(|| judge(&vector, arguments, gpu)));
    let verdict = verdict.unwrap_or_else(|_| Verdict::Failed("the device panicked".to_owned()));
    Some((format!("{}: {}", line.place, vector.test), verdict))
}

fn judge(vector: &Vector, arguments: &Check, gpu: Option<&Gpu>) -> Verdict {
    let verdict = |outcome: Result<()>| match outcome {
        Ok(()) => Verdict::Passed,
        Err(error) => Verdict::Failed(error.to_string()),
    };
    let gpu = match gpu {
        Some(Gpu::Radv(gpu, _)) => return verdict(gpu.run(vector)),
        Some(Gpu::Direct(gpu)) => Some(gpu),
        None => None,
    };
    let request = match vector.request(|shader| arguments.code.request(shader)) {
        Ok(request) => request.verify(),
        Err(error) => return Verdict::Failed(error.to_string()),
    };
    let pipeline = match direct::compile(&request) {
        Ok(pipeline) => pipeline,
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            return Verdict::Skipped(error.message().to_owned());
        }
        Err(error) => return Verdict::Failed(error.report()),
    };
    verdict(match gpu {
        Some(gpu) => run_and_compare(&mut *gpu.lock(), &pipeline, vector),
        None => run_and_compare(
            &mut Emulator::new(arguments.code.target()),
            &pipeline,
            vector,
        ),
    })
}

fn summarise(verdicts: &[(String, Verdict)], show_skipped: bool, console: &Console) {
    let (mut passed, mut failed) = (0, 0);
    let mut skipped: BTreeMap<&str, usize> = BTreeMap::new();
    for (name, verdict) in verdicts {
        match verdict {
            Verdict::Passed => passed += 1,
            Verdict::Failed(why) => {
                failed += 1;
                console.fail();
                console.print(format_args!("FAIL {name}: {why}"));
            }
            Verdict::Skipped(why) => {
                *skipped.entry(why).or_default() += 1;
                if show_skipped {
                    console.print(format_args!("SKIP {name}: {why}"));
                }
            }
        }
    }
    for (why, count) in &skipped {
        console.print(format_args!("skipped {count} because {why}"));
    }
    let skipped: usize = skipped.values().sum();
    console.print(format_args!(
        "{passed} passed, {failed} failed, {skipped} skipped"
    ));
}
