//! Measures Hotshade against Mesa's RADV in one run: compile time, and the code that results.
//!
//! Both compile for wave32, with robust buffer access, clamped indices, defined integer division
//! and zeroed workgroup memory, and without any cache. No GPU is needed. RADV starts from a shader
//! module and a pipeline layout that exist already, so naga's SPIR-V writer is in neither time.

mod device;
mod figures;
mod graphics;
mod layout;
mod pipeline;
mod spirv;
mod statistics;

use std::env;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use ash::vk::PipelineCreateFlags;
use clap::Parser;
use hotshade::Target;
use hotshade_benches::{Column, Loss, Outcome, Peer, Subject, Turns};
use hotshade_codegen::{Compiled, Options};

use device::Device;
use figures::Figures;
use pipeline::Compiler;

/// Times Hotshade and RADV on the same shaders, and compares their code.
#[derive(Parser)]
#[group(skip)]
struct Arguments {
    /// The chip: gfx1030, gfx1100, gfx1150 or gfx1201
    #[arg(long, default_value = "gfx1100")]
    target: Target,
    #[command(flatten)]
    common: hotshade_benches::Arguments,
}

struct Radv(Target);

impl Peer for Radv {
    type Figures = Figures;

    const NAME: &str = "RADV";
    const DRAWS: bool = true;
    const SIZES: &[Column<Figures>] = &[
        ("instructions; times RADV's", |code| code.instructions),
        ("without waits and hints", |code| code.working_instructions),
    ];
    const COUNTS: &[Column<Figures>] = &[
        ("VGPRs", |code| code.vector_registers),
        ("waves", |code| code.waves_per_simd),
        ("spills", |code| code.spills),
    ];

    const LOSSES: &[Loss<Figures>] = &[
        ("fewer waves", |theirs, ours| {
            ours.waves_per_simd < theirs.waves_per_simd
        }),
        ("spills where RADV has none", |theirs, ours| {
            theirs.spills == 0 && ours.spills > 0
        }),
    ];

    fn options(&self) -> Options {
        Options::new(self.0)
    }

    fn our_figures(code: &Compiled, asm: &str) -> Result<Figures> {
        Ok(Figures::of(code, asm))
    }

    fn measure(&self, subject: &Subject, turns: &mut Turns) -> Result<Outcome<Figures>> {
        let device = Device::open()?;
        let compiler = Compiler::new(&device, &subject.entry)?;
        turns.translate(|| spirv::write(&subject.entry, &compiler.spirv_options))?;
        let captured = compiler.compile(statistics::capture_flags())?;
        let (figures, asm) = statistics::read(&device, captured)?;
        turns.take(
            || compiler.compile(PipelineCreateFlags::empty()),
            |pipeline| compiler.destroy(pipeline),
        )?;
        Ok(Outcome {
            version: format!("{}, {}", device.driver, device.name),
            figures,
            asm,
        })
    }
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    if env::var_os("VK_DRIVER_FILES").is_none() {
        let mut again = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/with-radv"));
        let status = again
            .args(["--gpu", arguments.target.name()])
            .arg(env::current_exe()?)
            .args(env::args_os().skip(1))
            .status();
        return Ok(u8::from(!status.context("cannot run with-radv")?.success()).into());
    }
    // SAFETY: no other thread exists.
    unsafe {
        device::configure_radv();
        hotshade_benches::run(&Radv(arguments.target), &arguments.common)
    }
}
