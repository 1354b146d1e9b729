//! Measures Hotshade against NVIDIA's ptxas in one run: compile time, and the code that results.
//!
//! Both compile for sm_90, without bounds checks or zeroed workgroup memory. ptxas is charged only
//! for turning PTX into a cubin, in this process. No GPU is needed.

mod assembler;
mod complete;
mod cuda;
mod figures;
mod hlsl;
mod library;
mod nvrtc;
mod route;
mod slang;

use std::ffi::CString;
use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use hotshade::Target;
use hotshade_benches::{Column, Outcome, Peer, Subject, Turns};
use hotshade_codegen::{Compiled, Options};

use assembler::Assembler;
use figures::{Figures, only_kernel};
use library::Words;
use route::Kept;
use slang::Slang;

/// Times Hotshade and ptxas on the same compute shaders, and compares their code.
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    common: hotshade_benches::Arguments,
    /// Write each entry point's HLSL, CUDA C++, PTX and cubin to this folder
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
}

struct Ptxas {
    keep: Option<PathBuf>,
}

impl Peer for Ptxas {
    type Figures = Figures;

    const NAME: &str = "ptxas";
    const DRAWS: bool = false;
    const SIZES: &[Column<Figures>] = &[("instructions; × ptxas's", |code| code.instructions)];
    const COUNTS: &[Column<Figures>] = &[
        ("registers", |code| code.registers),
        ("spills", |code| code.spills),
        ("local bytes", |code| code.local_bytes),
    ];

    fn options(&self) -> Options {
        let mut options = Options::new(Target::Sm90);
        options.bounds_checks = false;
        options.zeroes_workgroup_memory = false;
        options
    }

    fn our_figures(code: &Compiled, _: &str) -> Result<Figures> {
        let kernel = only_kernel(&code.code_object)?;
        Ok(Figures::new(&kernel, code.statistics.spills))
    }

    fn measure(&self, subject: &Subject, turns: &mut Turns) -> Result<Outcome<Figures>> {
        let (slang, ptxas) = (Slang::load()?, Assembler::load()?);
        let kept = Kept::new(self.keep.as_deref(), subject);
        let ptx = CString::new(route::to_ptx(subject, &slang, &kept)?)?;

        let verbose = Words::new(&format!("{} --verbose", assembler::OPTIONS))?;
        let program = ptxas.compile(&ptx, &verbose)?;
        let cubin = program.cubin()?;
        kept.write("cubin", &cubin)?;
        let kernel = only_kernel(&cubin)?;
        complete::check_kernel(&kernel, &only_kernel(&subject.ours.code_object)?)?;
        let figures = Figures::new(&kernel, figures::spills(&program.info_log()?)?);

        let options = Words::new(assembler::OPTIONS)?;
        turns.take(|| ptxas.compile(&ptx, &options), drop)?;
        Ok(Outcome {
            version: format!("ptxas {}, Slang {}", ptxas.version(), slang.version()),
            figures,
            asm: hotshade_witnesses::nvidia_tools::run_on("nvdisasm -c", &cubin),
        })
    }
}

fn main() -> Result<ExitCode> {
    let Arguments { common, keep } = Arguments::parse();
    library::folder()?;
    if let Some(folder) = &keep {
        fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
    }
    // SAFETY: no other thread exists.
    unsafe { hotshade_benches::run(&Ptxas { keep }, &common) }
}
