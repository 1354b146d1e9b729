//! The command line. Scripts are written against it, so it only grows.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use clap::{Args, Parser, Subcommand, ValueEnum};
use hotshade::direct::{Listing, RegisterLimit, TestSwitches};
use hotshade::{Request, Shader, Target};
use hotshade_device::gpu::TargetChoice;

/// Compiles WGSL and GLSL to GPU machine code.
#[derive(Parser)]
#[command(name = "hotshade", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Use this many threads [default: one for each core]
    #[arg(long, short, global = true, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Write a trace that Perfetto opens
    #[arg(long, global = true, value_name = "FILE")]
    pub trace: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile shaders, through the cache
    Compile(Compile),
    /// Measure the latency, passes, memory and scaling of shaders or a pipeline log
    Bench(Bench),
    /// Run test vectors and compare the results
    Check(Check),
    /// List the devices that can run code
    Devices,
    /// List the chips that Hotshade compiles for, and how far each has been checked
    Targets,
    /// Look after a cache directory
    #[command(subcommand)]
    Cache(Cache),
    /// Compile the pipelines of a log into the cache
    Warm(Warm),
    /// Work with pipeline logs
    #[command(subcommand)]
    Log(Log),
}

#[derive(Args)]
pub struct Compile {
    #[command(flatten)]
    pub shaders: Shaders,
    /// Write the code objects into this folder
    #[arg(long, short, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// Print the code as text, or with -o, write that beside the code object
    #[arg(long)]
    pub emit: Option<Emit>,
    #[command(flatten)]
    pub cache: CacheUse,
    /// Neither read nor write a cache
    #[arg(long, conflicts_with_all = ["cache", "cache_size"])]
    pub no_cache: bool,
    /// Add the pipelines to this log, for `hotshade warm`
    #[arg(long, value_name = "LOG")]
    pub record: Option<PathBuf>,
}

#[derive(Args)]
pub struct Bench {
    #[command(flatten)]
    pub shaders: Shaders,
    /// Repeat each measurement this many times
    #[arg(long, default_value = "5", value_name = "N")]
    pub runs: NonZeroU32,
    /// With --json, also measure latency, passes and memory
    #[arg(long)]
    pub full: bool,
    /// Save the run, for --compare
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    /// Compare with a saved run
    #[arg(long, value_name = "FILE")]
    pub compare: Option<PathBuf>,
    /// How much CPU time or memory may grow before that is a regression
    #[arg(long, default_value = "20", value_name = "PERCENT", requires = "compare", value_parser = parse_percent)]
    pub tolerance: f64,
    /// Exit with status 1 on a regression
    #[arg(long, requires = "compare")]
    pub fail_on_regression: bool,
    /// Write one self-contained page with plots
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
}

#[derive(Args, Clone)]
#[command(mut_arg("target", |it| it.value_parser(TargetChoice::unresolved)))]
pub struct Check {
    /// .jsonl files of test vectors, or folders of them
    #[arg(required = true)]
    pub vectors: Vec<PathBuf>,
    #[command(flatten)]
    pub code: Code,
    /// Where to run them
    #[arg(long, default_value = "emulator")]
    pub device: Device,
    /// Run only the tests whose name contains this
    #[arg(long, value_name = "TEXT")]
    pub filter: Option<String>,
    /// Name each skipped vector, instead of counting them by reason
    #[arg(long)]
    pub show_skipped: bool,
}

#[derive(Subcommand)]
pub enum Cache {
    /// Say what the cache holds
    Stats {
        #[command(flatten)]
        place: CachePlace,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Check every record, and fail if any is damaged
    Verify(CachePlace),
    /// Drop what is damaged, and the least recently used entries beyond a size
    Prune {
        #[command(flatten)]
        place: CachePlace,
        /// The size to keep, such as 200MB
        #[arg(
            long,
            visible_alias = "max-size",
            default_value = "1GiB",
            value_name = "SIZE"
        )]
        cache_size: ByteSize,
    },
    /// Delete everything that Hotshade stored
    Clear(CachePlace),
    /// Write a read-only pack that a game can mount
    Export {
        #[command(flatten)]
        place: CachePlace,
        /// The pack to write
        #[arg(long, short, value_name = "FILE")]
        output: PathBuf,
        /// Only this target's code; may be repeated [default: every target's]
        #[arg(long)]
        target: Vec<TargetChoice>,
    },
}

#[derive(Args)]
pub struct Warm {
    /// Logs from `compile --record` or from an engine
    #[arg(required = true, value_name = "LOG")]
    pub logs: Vec<PathBuf>,
    /// The chip to compile for: one of `hotshade targets`, or `native`
    #[arg(long)]
    pub target: TargetChoice,
    #[command(flatten)]
    pub cache: CacheUse,
    /// The memory that the shaders being compiled may take
    #[arg(long, default_value = "256MiB", value_name = "SIZE")]
    pub memory: ByteSize,
}

#[derive(Subcommand)]
pub enum Log {
    /// Add the pipelines of some logs to another, each once
    Merge {
        /// The logs to read
        #[arg(required = true, value_name = "LOG")]
        logs: Vec<PathBuf>,
        /// The log to create or add to
        #[arg(long, short, value_name = "LOG")]
        output: PathBuf,
    },
    /// Drop the versions of a shader that a later edit has replaced, and what is damaged
    Prune {
        /// The logs to rewrite
        #[arg(required = true, value_name = "LOG")]
        logs: Vec<PathBuf>,
    },
}

/// Which entry points to compile, and how to report them.
#[derive(Args)]
pub struct Shaders {
    /// .wgsl, .comp, .vert, .frag or .glsl files, folders of them, or .json lists of pipelines
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub code: Code,
    /// Only the entry points of this name
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// Set an override, by name or @id, in the shaders that declare it; may be repeated
    #[arg(long = "override", value_name = "NAME=VALUE", value_parser = parse_override)]
    pub overrides: Vec<(String, f64)>,
    /// Define a macro in GLSL, as 1 if no value is given; may be repeated
    #[arg(long = "define", short = 'D', value_name = "NAME[=VALUE]", value_parser = parse_define)]
    pub defines: Vec<(String, String)>,
    /// Look here too for what GLSL includes; may be repeated
    #[arg(
        long = "include",
        short = 'I',
        visible_alias = "include-dir",
        value_name = "DIR"
    )]
    pub include_folders: Vec<PathBuf>,
    /// The stage of the GLSL files whose names do not give one
    #[arg(long)]
    pub stage: Option<Stage>,
    /// In a list of pipelines, keep the varyings that the fragment shader does not read
    #[arg(long)]
    pub no_link: bool,
    /// Print a line of JSON for each entry point
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Stage {
    #[value(alias = "comp")]
    Compute,
    #[value(alias = "vert")]
    Vertex,
    #[value(alias = "frag")]
    Fragment,
}

/// What code to make.
#[derive(Args, Clone)]
pub struct Code {
    /// The chip to compile for: one of `hotshade targets`, or `native`
    #[arg(long)]
    pub target: TargetChoice,
    /// How much time the compiler may spend
    #[arg(long, default_value = "optimized")]
    tier: Tier,
    /// Shrink the register file to force spills: two counts, or `smallest`
    #[arg(long, value_name = "VECTOR,SCALAR", value_parser = parse_registers)]
    registers: Option<RegisterLimit>,
    /// Leave out bounds checks, so that a wrong index may read or write any memory
    #[arg(long)]
    no_bounds_checks: bool,
    /// Let workgroup memory start as garbage
    #[arg(long)]
    no_workgroup_zeroing: bool,
    /// On NVIDIA, make every instruction wait for all before it
    #[arg(long)]
    safe_scheduling: bool,
}

impl Code {
    pub fn target(&self) -> Target {
        self.target.target()
    }

    /// The flags that give these settings.
    pub fn flags(&self) -> String {
        let mut flags = format!("--target {}", self.target());
        if let Some(RegisterLimit { vector, scalar, .. }) = self.registers {
            flags += &format!(" --registers {vector},{scalar}");
        }
        let switches = [
            (matches!(self.tier, Tier::Fast), " --tier fast"),
            (self.no_bounds_checks, " --no-bounds-checks"),
            (self.no_workgroup_zeroing, " --no-workgroup-zeroing"),
            (self.safe_scheduling, " --safe-scheduling"),
        ];
        flags.extend(switches.iter().filter(|(on, _)| *on).map(|(_, flag)| *flag));
        flags
    }

    pub fn request(&self, shader: &Shader) -> Request {
        self.adjust(Request::new(shader, self.target()))
    }

    /// Applies all but the target.
    pub fn adjust(&self, request: Request) -> Request {
        let tier = match self.tier {
            Tier::Fast => hotshade::Tier::Fast,
            Tier::Optimized => hotshade::Tier::Optimized,
        };
        let mut request = request
            .tier(tier)
            .bounds_checks(!self.no_bounds_checks)
            .zero_workgroup_memory(!self.no_workgroup_zeroing);
        if let Some(limit) = self.registers {
            request = request.register_limit(limit);
        }
        if self.safe_scheduling {
            request = request.safe_scheduling();
        }
        request
    }
}

#[derive(Args)]
pub struct CachePlace {
    /// The cache directory [default: `hotshade` in the user's cache folder]
    #[arg(long, value_name = "DIR")]
    pub cache: Option<PathBuf>,
}

#[derive(Args)]
pub struct CacheUse {
    #[command(flatten)]
    pub place: CachePlace,
    /// The cap on the cache's size, such as 200MB
    #[arg(long, default_value = "1GiB", value_name = "SIZE")]
    pub cache_size: ByteSize,
    /// Also read this exported pack; may be repeated
    #[arg(long = "pack", value_name = "FILE")]
    pub packs: Vec<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Tier {
    Fast,
    Optimized,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Emit {
    /// The machine code
    Asm,
    /// The compiler's IR, before instruction selection
    Ir,
    /// The machine IR, before register allocation
    Mir,
    /// The machine IR, after register allocation
    MirAllocated,
}

impl Emit {
    /// The compiler's name for it. Assembly comes from the code object instead.
    pub fn listing(self) -> Option<Listing> {
        match self {
            Self::Asm => None,
            Self::Ir => Some(Listing::Ir),
            Self::Mir => Some(Listing::Selected),
            Self::MirAllocated => Some(Listing::Allocated),
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Device {
    Emulator,
    /// The first NVIDIA GPU that Hotshade has a target for
    Cuda,
    /// The first AMD GPU that Hotshade has a target for
    Hip,
    /// A Radeon, through Mesa's Vulkan driver and the RADV route, with no falling back
    Radv,
}

fn parse_override(text: &str) -> Result<(String, f64)> {
    let (name, value) = text.split_once('=').context("expected NAME=VALUE")?;
    let value = match value.trim() {
        "true" => 1.0,
        "false" => 0.0,
        number => number
            .parse()
            .context("the value is neither a number, true nor false")?,
    };
    Ok((name.trim().to_owned(), value))
}

fn parse_define(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').unwrap_or((text, "1"));
    let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let starts_well = name.starts_with(|c: char| !c.is_ascii_digit());
    ensure!(is_word && starts_well, "`{name}` is not a macro name");
    Ok((name.to_owned(), value.to_owned()))
}

fn parse_percent(text: &str) -> Result<f64> {
    let percent = text.trim_end_matches('%').parse::<f64>().ok();
    let percent = percent.filter(|percent| percent.is_finite() && *percent >= 0.0);
    percent.context("expected a percentage of 0 or more")
}

fn parse_registers(text: &str) -> Result<RegisterLimit> {
    if text == "smallest" {
        return Ok(RegisterLimit::SMALLEST);
    }
    let count = |text: &str| text.trim().parse().ok();
    let counts = text.split_once(',');
    let counts = counts.and_then(|(vector, scalar)| count(vector).zip(count(scalar)));
    let (vector, scalar) = counts.context("expected two counts, such as 32,24, or `smallest`")?;
    Ok(RegisterLimit::new(vector, scalar))
}
