//! Counts the instructions that a miss through `Runtime` takes beyond naga and the compiler.
//!
//! The program runs itself under Valgrind's callgrind, and takes the runtime's calls to those two from
//! the total. The counts cover all threads, and do not depend on what else the machine is doing.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use hotshade::{Language, Origin, Request, Runtime, Shader, Target};
use hotshade_benches::source::{self, Source};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

/// Measures what the runtime adds to a compile. It needs `valgrind`.
#[derive(Parser)]
struct Arguments {
    /// WGSL files and folders [default: Vello's shaders]
    paths: Vec<PathBuf>,
    /// Measure only this
    #[arg(long)]
    route: Option<Route>,
    /// Keep callgrind's profiles in this folder
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// Be the process that is counted, with this cache directory
    #[arg(long, hide = true, requires = "route")]
    counted: Option<PathBuf>,
}

/// How each entry point is requested.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Route {
    /// From its text, with a cache on disk
    Text,
    /// From its text, without any cache
    Uncached,
    /// From the module that wgpu has validated, with a cache on disk
    Module,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    ensure!(!cfg!(debug_assertions), "build with --release");
    if let Some((route, cache)) = arguments.route.zip(arguments.counted) {
        return be_counted(route, source::load(&arguments.paths)?, &cache);
    }
    let temporary = tempfile::tempdir()?;
    let folder = arguments.keep.as_deref().unwrap_or(temporary.path());
    println!("Millions of instructions\nroute         naga  compiler  the rest");
    let routes = Route::value_variants().iter();
    for route in routes.filter(|&&route| arguments.route.is_none_or(|only| only == route)) {
        let name = route.to_possible_value().context("no route is hidden")?;
        let name = name.get_name();
        let profile = profile(name, &arguments.paths, &folder.join(name))?;
        let total = profile.lines().find_map(|it| it.strip_prefix("totals: "));
        let total = total.context("the profile has no total")?.parse::<f64>()? / 1e6;
        let naga = calls(&profile, "naga::front::wgsl::") + calls(&profile, "naga::valid::");
        let compiler = calls(&profile, "hotshade_codegen::compiler::Compiler::compile");
        ensure!(compiler > 0.0, "the profile has no call to the compiler");
        let rest = total - naga - compiler;
        let percent = 100.0 * rest / compiler;
        println!("{name:9}{naga:9.1}{compiler:10.1}{rest:10.1}, or {percent:.1}% of the compiler");
    }
    Ok(())
}

fn profile(route: &str, paths: &[PathBuf], output: &Path) -> Result<String> {
    let cache = tempfile::tempdir()?;
    let status = Command::new("valgrind")
        .args(["--tool=callgrind", "--quiet", "--compress-strings=no"])
        .arg("--zero-before=miss::request_all")
        .arg(format!("--callgrind-out-file={}", output.display()))
        .arg(std::env::current_exe()?)
        .args(["--route", route, "--counted"])
        .arg(cache.path())
        .args(paths)
        .status();
    ensure!(
        status.context("cannot run valgrind")?.success(),
        "it failed"
    );
    Ok(std::fs::read_to_string(output)?)
}

/// The millions of instructions in the runtime's own calls to the functions that start with `prefix`.
fn calls(profile: &str, prefix: &str) -> f64 {
    let (mut caller, mut callee, mut sum) = ("", "", 0.0);
    let mut lines = profile.lines();
    while let Some(line) = lines.next() {
        match line.split_once('=') {
            Some(("fn", name)) => caller = name,
            Some(("cfn", name)) => callee = name,
            Some(("calls", _))
                if caller.starts_with("hotshade::") && callee.starts_with(prefix) =>
            {
                let cost = lines.next().and_then(|line| line.split(' ').nth(1));
                sum += cost.and_then(|cost| cost.parse().ok()).unwrap_or(0.0);
            }
            _ => {}
        }
    }
    sum / 1e6
}

/// A shader as the runtime will be given it, and the names of its entry points.
type Prepared = (Source, Option<(naga::Module, ModuleInfo)>, Vec<String>);

fn be_counted(route: Route, mut sources: Vec<Source>, cache: &Path) -> Result<()> {
    sources.retain(|source| source.language == Language::Wgsl);
    let builder = Runtime::builder().threads(1);
    let runtime = match route {
        Route::Uncached => builder.no_cache_directory().memory_bytes(0),
        _ => builder.cache_directory(cache),
    };
    let runtime = runtime.build()?;
    let prepare = |source: Source| {
        let module = naga::front::wgsl::parse_str(&source.text).context(source.name.clone())?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module)?;
        let entries = module
            .entry_points
            .iter()
            .map(|it| it.name.clone())
            .collect();
        Ok((
            source,
            (route == Route::Module).then_some((module, info)),
            entries,
        ))
    };
    let prepared = sources.into_iter().map(prepare).collect::<Result<_>>()?;
    // Neither opening the cache nor closing it is part of a miss.
    runtime.flush();
    request_all(&runtime, prepared)?;
    std::process::exit(0)
}

#[inline(never)]
fn request_all(runtime: &Runtime, prepared: Vec<Prepared>) -> Result<()> {
    let mut hits = 0;
    for (source, parsed, entries) in prepared {
        let shader = match parsed {
            Some((module, info)) => Shader::from_analysed(module, info),
            None => Shader::wgsl(&source.text),
        };
        let shader = shader.with_name(&source.name);
        for entry in entries {
            let request = Request::new(&shader, Target::Gfx1100).entry_point(&entry);
            let pipeline = runtime.request(&request).wait()?;
            hits += usize::from(!matches!(pipeline.origin(), Origin::Compiled(_)));
        }
        // To free naga's module is no part of a miss either.
        std::mem::forget(shader);
    }
    if hits > 0 {
        eprintln!("{hits} entry points meant the same as an earlier one, and were not compiled");
    }
    Ok(())
}
