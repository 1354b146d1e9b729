//! The hardware check. `docs/hardware-check.md` is its manual.

mod bundle;
mod demos;
mod folding;
mod forms;
mod harness;
mod programs;
mod radv;
mod report;
mod shaders;
mod stage;
mod supervisor;
mod worker;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Parser, ValueEnum};
use hotshade::Target;
use hotshade_demos::SharedDevice;
use hotshade_device::Device as _;
use hotshade_device::gpu::{Api, TargetChoice};
use hotshade_emulator::Emulator;

use report::Report;
use stage::Stage;
use supervisor::Limits;

/// Checks Hotshade's code and its emulator against a real GPU.
#[derive(Parser)]
enum Arguments {
    /// Make a folder with all that `run` needs on another machine
    Prepare {
        /// The folder of test vectors
        #[arg(long, value_name = "DIR")]
        vectors: PathBuf,
        /// The folder to make
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Run the stages, and write a report and what the GPU returned
    Run(Run),
    /// Check the emulator and the constant folder against what a run recorded
    Replay {
        /// The folder that `run` wrote
        results: PathBuf,
    },
    /// Run one stage from one case on, and print its progress as JSON
    #[command(hide = true)]
    Worker {
        stage: Stage,
        #[command(flatten)]
        setup: Setup,
        #[arg(long)]
        from: usize,
    },
}

#[derive(Args)]
struct Run {
    #[command(flatten)]
    setup: Setup,
    /// Only this stage; may be repeated
    #[arg(long = "stage", value_name = "STAGE")]
    stages: Vec<Stage>,
    /// Multiply the time limits by this
    #[arg(long, default_value = "1", value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    patience: u32,
    /// Start each worker through this program, for a rehearsal on the virtual Radeon
    #[arg(long, value_name = "PROGRAM")]
    through: Option<PathBuf>,
}

#[derive(Args)]
struct Setup {
    /// Where to run; `emulator` is a rehearsal
    #[arg(long, default_value = "cuda")]
    device: Device,
    /// The chip to emulate in a rehearsal [default: sm_90], or to expect of the GPU
    #[arg(long)]
    target: Option<TargetChoice>,
    /// The test vectors [default: the bundle's]
    #[arg(long, value_name = "DIR")]
    vectors: Option<PathBuf>,
    /// The folder for the results
    #[arg(long, default_value = "results", value_name = "DIR")]
    out: PathBuf,
    /// The width of the pictures in the `vulkan` stage
    #[arg(long, default_value = "640", value_parser = clap::value_parser!(u32).range(16..=3840))]
    width: u32,
    /// How many random programs the `programs` stage runs
    #[arg(long, default_value = "300", value_name = "N")]
    programs: u64,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Device {
    Cuda,
    Hip,
    /// A Radeon, through the RADV route
    Radv,
    Emulator,
}

impl Setup {
    fn api(&self) -> Option<Api> {
        match self.device {
            Device::Cuda => Some(Api::Cuda),
            Device::Hip => Some(Api::Hip),
            Device::Radv | Device::Emulator => None,
        }
    }

    fn emulated_target(&self) -> Target {
        self.target.map_or(Target::Sm90, TargetChoice::target)
    }

    fn has(&self, stage: Stage) -> bool {
        let vendor = self
            .api()
            .map_or(self.emulated_target().vendor(), Api::vendor);
        match self.device {
            Device::Radv => radv::STAGES.contains(&stage),
            _ => stage != Stage::Route && stage.suits(vendor),
        }
    }

    /// The device and its description.
    fn open(&self) -> Result<(SharedDevice, String)> {
        let Some(api) = self.api() else {
            let emulator = Emulator::new(self.emulated_target());
            let description = format!("{}, as a rehearsal", emulator.name());
            return Ok((Arc::new(Mutex::new(emulator)), description));
        };
        let device = api.open_for(self.target)?;
        let description = format!("{}, with {api} {}", device.gpu(), device.gpu().version());
        Ok((Arc::new(Mutex::new(device)), description))
    }

    fn vectors(&self) -> Result<PathBuf> {
        self.vectors.clone().map_or_else(bundle::vectors, Ok)
    }
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse() {
        Arguments::Prepare { vectors, out } => bundle::prepare(&vectors, &out),
        Arguments::Run(arguments) => run(&arguments),
        Arguments::Replay { results } => replay(&results),
        Arguments::Worker { stage, setup, from } => worker::run(stage, &setup, from),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn name_of(value: &impl ValueEnum) -> String {
    value
        .to_possible_value()
        .expect("no value is hidden")
        .get_name()
        .to_owned()
}

fn run(arguments: &Run) -> Result<()> {
    let (program, vectors) = (std::env::current_exe()?, arguments.setup.vectors()?);
    if let Some(stage) = arguments
        .stages
        .iter()
        .find(|&&it| !arguments.setup.has(it))
    {
        bail!("the stage `{}` is not for this device", name_of(stage));
    }
    let mut report = Report::new(&arguments.setup.out)?;
    let is_wanted = |stage: &&Stage| {
        arguments.setup.has(**stage)
            && (arguments.stages.is_empty() || arguments.stages.contains(stage))
    };
    for &stage in Stage::value_variants().iter().filter(is_wanted) {
        let worker = |from: usize| {
            let mut command = Command::new(arguments.through.as_ref().unwrap_or(&program));
            command.args(arguments.through.as_ref().map(|_| &program));
            command.args([
                "worker",
                &name_of(&stage),
                "--device",
                &name_of(&arguments.setup.device),
            ]);
            command.args([
                OsString::from("--vectors"),
                vectors.clone().into(),
                "--out".into(),
                arguments.setup.out.clone().into(),
                format!("--width={}", arguments.setup.width).into(),
                format!("--programs={}", arguments.setup.programs).into(),
                format!("--from={from}").into(),
            ]);
            command.args(
                arguments
                    .setup
                    .target
                    .map(|target| format!("--target={target}")),
            );
            command.envs(demos::NO_DRIVER_CACHE);
            command
        };
        let limits = Limits {
            stage: stage.time_limit() * arguments.patience,
            case: stage.case_time_limit() * arguments.patience,
        };
        report.add(stage, &supervisor::run(worker, limits)?)?;
        if stage == Stage::Route && !report.has_passed {
            break;
        }
    }
    report.finish()
}

fn replay(results: &Path) -> Result<()> {
    let read = |path: &Path| {
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
    };
    let target: Target = read(&report::target_path(results))?.trim().parse()?;
    let mut emulator = Emulator::new(target);
    let (mut agreed, mut differed) = (0, 0);
    for (stage, check) in [
        (
            Stage::Forms,
            forms::replay as fn(&str, &mut Emulator) -> Result<()>,
        ),
        (Stage::Folding, folding::replay),
        (Stage::Shaders, shaders::replay),
    ] {
        if !stage.suits(target.vendor()) {
            continue;
        }
        let path = report::records_path(results, stage);
        let records = read(&path).context("a replay needs the records of a run with all stages")?;
        ensure!(!records.is_empty(), "{} is empty", path.display());
        for (line, record) in (1..).zip(records.lines()) {
            match check(record, &mut emulator) {
                Ok(()) => agreed += 1,
                Err(why) => {
                    differed += 1;
                    println!("FAIL {}:{line}: {why:#}", path.display());
                }
            }
        }
    }
    println!("{agreed} records agree, {differed} differ");
    ensure!(differed == 0, "the recorded results differ from today's");
    Ok(())
}
