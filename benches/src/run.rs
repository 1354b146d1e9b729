//! The command line of a comparison, and its walk over the shaders.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::value_parser;

use hotshade::{EntryPoint, ErrorKind, Request, direct};

use crate::measure::{self, Comparison};
use crate::source::{self, Source};
use crate::{Peer, isolate, report};

/// The options of every comparison.
#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Shader files, or folders of them [default: Vello's shaders]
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

/// Measures and reports. Whatever is left out goes to standard error with its reason, and fails
/// the run unless that reason is a feature that Hotshade lacks.
///
/// # Safety
///
/// The process must have one thread.
pub unsafe fn run<P: Peer>(peer: &P, arguments: &Arguments) -> Result<ExitCode> {
    ensure!(!cfg!(debug_assertions), "build with --release");
    let (mut comparisons, mut failed) = (Vec::new(), false);
    for source in source::load(&arguments.paths)? {
        // SAFETY: the caller has one thread, and this function starts none.
        for result in unsafe { compare_all(peer, &source, arguments.runs) } {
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
    ensure!(!comparisons.is_empty(), "nothing was measured");
    match arguments.json {
        true => print_json::<P>(comparisons, arguments.asm)?,
        false => report::print::<P>(&mut io::stdout(), &comparisons, arguments.runs)?,
    }
    Ok(u8::from(failed).into())
}

/// # Safety
///
/// The process must have one thread.
unsafe fn compare_all<P: Peer>(
    peer: &P,
    source: &Source,
    runs: u32,
) -> Vec<Result<Comparison<P::Figures>>> {
    let outline = match direct::parse(&source.shader) {
        Ok(outline) => outline,
        Err(error) => return vec![Err(error.into())],
    };
    let compare = |entry: &EntryPoint| {
        // The runtime words the reason, if Hotshade refuses.
        direct::compile(
            &Request::new(&source.shader, peer.options().target).entry_point(&entry.name),
        )?;
        let work = || measure::compare(peer, source, &entry.name, runs);
        // SAFETY: there is one thread, and only children load the peer.
        let result = unsafe { isolate::in_child(work) };
        result.with_context(|| format!("{}: {}", source.name, entry.name))
    };
    let can_run = |entry: &&EntryPoint| P::DRAWS || entry.stage == hotshade::abi::Stage::Compute;
    outline
        .entry_points
        .iter()
        .filter(can_run)
        .map(compare)
        .collect()
}

fn print_json<P: Peer>(comparisons: Vec<Comparison<P::Figures>>, with_asm: bool) -> Result<()> {
    for mut line in comparisons {
        if !with_asm {
            for side in [&mut line.peer, &mut line.optimized, &mut line.fast] {
                side.asm.clear();
            }
        }
        writeln!(io::stdout(), "{}", serde_json::to_string(&line)?)?;
    }
    Ok(())
}
