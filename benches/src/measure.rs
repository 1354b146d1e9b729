//! Times a peer and both of Hotshade's tiers on one entry point, taking turns.
//!
//! Each side starts from what its front end hands it. For Hotshade that is a validated naga
//! module, so the resolution of overrides is in its time and in no peer's.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cpu_time::{ProcessTime, ThreadTime};
use hotshade_codegen::{Compiled, Compiler, Options, Shader, Tier};
use serde::{Deserialize, Serialize};

use crate::source::Source;
use crate::{Entry, Peer, entry};

/// The share of the process's CPU time that may be missing from the timed thread's clock.
const OTHER_THREADS_SHARE: f64 = 0.02;

#[derive(Serialize, Deserialize)]
pub struct Comparison<Figures> {
    pub file: String,
    pub entry: String,
    pub version: String,
    /// The least thread CPU time from source text to a validated module, which both sides need.
    pub frontend_us: f64,
    pub peer: Side<Figures>,
    pub optimized: Side<Figures>,
    pub fast: Side<Figures>,
}

/// One compiler's result for one entry point.
#[derive(Serialize, Deserialize)]
pub struct Side<Figures> {
    /// The least thread CPU time.
    pub compile_us: f64,
    /// From a validated module to what the compiler takes, where that is naga's work.
    pub translation_us: f64,
    #[serde(flatten)]
    pub figures: Figures,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub asm: String,
}

/// What a peer is to compile.
pub struct Subject<'a> {
    /// Where it came from.
    pub file: &'a Path,
    /// The entry point.
    pub entry: Entry,
    /// What Hotshade's optimized tier makes of it.
    pub ours: &'a Compiled,
}

/// The clocks of one comparison.
pub struct Turns<'a> {
    runs: u32,
    compiler: Compiler,
    shader: Shader<'a>,
    options: [Options; 2],
    peer: Duration,
    translation: Option<Duration>,
    ours: [Duration; 2],
}

impl Turns<'_> {
    /// Times what naga must do for the peer alone.
    pub fn translate<T>(&mut self, work: impl Fn() -> Result<T>) -> Result<()> {
        let least = self.translation.insert(Duration::MAX);
        (0..self.runs).try_for_each(|_| timed(least, &work).map(drop))
    }

    /// Times `compile` in turn with Hotshade's tiers. It runs before each of them, so that both
    /// find the CPU's caches as it leaves them. `discard` frees its result, off the clock.
    pub fn take<T>(&mut self, compile: impl Fn() -> Result<T>, discard: impl Fn(T)) -> Result<()> {
        let (process, thread) = (ProcessTime::now(), ThreadTime::now());
        for _ in 0..self.runs {
            for (least, options) in self.ours.iter_mut().zip(&self.options) {
                discard(timed(&mut self.peer, &compile)?);
                timed(least, || self.compiler.compile(self.shader, options))?;
            }
        }
        let (process, thread) = (process.elapsed(), thread.elapsed());
        ensure!(
            process.saturating_sub(thread) <= process.mul_f64(OTHER_THREADS_SHARE),
            "other threads took part: this one ran for {thread:?} of the process's {process:?}"
        );
        Ok(())
    }
}

/// The thread's CPU clock does not run while other programs have the core.
fn timed<T>(least: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = ThreadTime::now();
    let result = work();
    *least = start.elapsed().min(*least);
    result
}

fn microseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}

pub fn compare<P: Peer>(
    peer: &P,
    source: &Source,
    entry: &str,
    runs: u32,
) -> Result<Comparison<P::Figures>> {
    let parse = || entry::parse(source.language, &source.text);
    let mut frontend = Duration::MAX;
    (0..runs).try_for_each(|_| timed(&mut frontend, parse).map(drop))?;
    let (module, info) = parse()?;
    let mut points = module.entry_points.iter();
    let shader = Shader::new(
        &module,
        &info,
        points
            .position(|point| point.name == entry)
            .context("no such entry point")?,
    );
    let mut turns = Turns {
        runs,
        compiler: Compiler::default(),
        shader,
        options: [Tier::Optimized, Tier::Fast].map(|tier| {
            let mut options = peer.options();
            options.tier = tier;
            options
        }),
        peer: Duration::MAX,
        translation: None,
        ours: [Duration::MAX; 2],
    };
    // The first compile is not timed: it bears one-time costs.
    let optimized = turns.compiler.compile(shader, &turns.options[0])?;
    let fast = turns.compiler.compile(shader, &turns.options[1])?;
    let subject = Subject {
        file: Path::new(&source.name),
        entry: Entry::new(
            &module,
            &info,
            &module.entry_points[shader.entry_point],
            &Default::default(),
        )?,
        ours: &optimized,
    };
    let outcome = peer.measure(&subject, &mut turns)?;

    let side = |least: Duration, figures, asm| Side {
        compile_us: microseconds(least),
        translation_us: 0.0,
        figures,
        asm,
    };
    let our_side = |least, code: &Compiled| {
        let asm = hotshade_isa::disassemble(&code.code_object)?;
        anyhow::Ok(side(least, P::our_figures(code, &asm)?, asm))
    };
    Ok(Comparison {
        file: source.name.clone(),
        entry: entry.to_owned(),
        version: outcome.version,
        frontend_us: microseconds(frontend),
        peer: Side {
            translation_us: turns.translation.map_or(0.0, microseconds),
            ..side(turns.peer, outcome.figures, outcome.asm)
        },
        optimized: our_side(turns.ours[0], &optimized)?,
        fast: our_side(turns.ours[1], &fast)?,
    })
}
