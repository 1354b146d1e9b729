//! Measures Hotshade against Mesa's RADV in one run: compile time, and the code that results.
//!
//! Both compile for wave32, with robust buffer access, clamped indices, defined integer division
//! and zeroed workgroup memory, and without any cache. No GPU is needed.

mod device;
mod figures;
mod isolate;
mod layout;
mod measure;
mod pipeline;
mod report;
mod shader;
mod spirv;
mod statistics;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use clap::{Parser, value_parser};
use hotshade::abi::Stage;
use hotshade::{ErrorKind, Language, Request, Shader, Target, direct};
use walkdir::WalkDir;

use measure::Comparison;

const TARGET: Target = Target::Gfx1100;

/// Times Hotshade and RADV on the same compute shaders, and compares their code.
#[derive(Parser)]
struct Arguments {
    /// .wgsl or .comp files, or folders of them [default: Vello's shaders without textures]
    paths: Vec<PathBuf>,
    /// Take the least time of this many compiles
    #[arg(long, default_value = "10", value_parser = value_parser!(u32).range(1..))]
    runs: u32,
    /// Print a line of JSON for each entry point
    #[arg(long)]
    json: bool,
    /// Put all three disassemblies in the JSON
    #[arg(long, requires = "json")]
    asm: bool,
}

struct Source {
    name: String,
    language: Language,
    text: String,
    shader: Shader,
}

impl Source {
    fn new(name: String, language: Language, text: String) -> Self {
        Self {
            shader: Shader::new(language, &text).with_name(&name),
            name,
            language,
            text,
        }
    }
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    ensure!(!cfg!(debug_assertions), "build with --release");
    if env::var_os("VK_DRIVER_FILES").is_none() {
        let mut again = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/with-radv"));
        let status = again
            .arg(env::current_exe()?)
            .args(env::args_os().skip(1))
            .status();
        return Ok(u8::from(!status.context("cannot run with-radv")?.success()).into());
    }
    // SAFETY: no other thread exists.
    unsafe { device::configure_radv() };

    let (mut comparisons, mut failed) = (Vec::new(), false);
    for source in sources(&arguments.paths)? {
        for result in compare_all(&source, arguments.runs) {
            match result {
                Ok(comparison) => comparisons.push(comparison),
                Err(error) => {
                    eprintln!("left out: {error:#}");
                    let ours = error.downcast_ref::<hotshade::Error>();
                    failed |= ours.is_none_or(|error| error.kind() != ErrorKind::Unsupported);
                }
            }
        }
    }
    if comparisons.is_empty() {
        bail!("nothing was measured");
    }
    match arguments.json {
        true => print_json(comparisons, arguments.asm)?,
        false => report::print(&mut io::stdout(), &comparisons, arguments.runs)?,
    }
    Ok(u8::from(failed).into())
}

fn sources(paths: &[PathBuf]) -> Result<Vec<Source>> {
    if paths.is_empty() {
        let vello = hotshade_demos::vello::shaders_without_textures().into_iter();
        return Ok(vello
            .map(|(name, text)| Source::new(name, Language::Wgsl, text))
            .collect());
    }
    let mut sources = Vec::new();
    for entry in paths
        .iter()
        .flat_map(|path| WalkDir::new(path).sort_by_file_name())
    {
        let entry = entry?;
        let path: &Path = entry.path();
        if let Some(language) = Language::from_path(path) {
            let name = path.display().to_string();
            let text = fs::read_to_string(path).context(name.clone())?;
            sources.push(Source::new(name, language, text));
        }
    }
    Ok(sources)
}

fn compare_all(source: &Source, runs: u32) -> Vec<Result<Comparison>> {
    let outline = match direct::parse(&source.shader) {
        Ok(outline) => outline,
        Err(error) => return vec![Err(error.into())],
    };
    let compare = |entry: &hotshade::EntryPoint| {
        direct::compile(&Request::new(&source.shader, TARGET).entry_point(&entry.name))?;
        ensure!(
            entry.stage == Stage::Compute,
            "{}: only compute is measured",
            source.name
        );
        let work = || measure::compare(source, &entry.name, TARGET, runs);
        // SAFETY: this process starts no threads, and only its children load the driver.
        let result = unsafe { isolate::in_child(work) };
        result.with_context(|| format!("{}: {}", source.name, entry.name))
    };
    outline.entry_points.iter().map(compare).collect()
}

fn print_json(comparisons: Vec<Comparison>, with_asm: bool) -> Result<()> {
    for mut line in comparisons {
        if !with_asm {
            for side in [&mut line.radv, &mut line.optimized, &mut line.fast] {
                side.asm.clear();
            }
        }
        writeln!(io::stdout(), "{}", serde_json::to_string(&line)?)?;
    }
    Ok(())
}
