//! `hotshade bench`.

use std::num::NonZeroU32;

use anyhow::Result;
use cpu_time::ThreadTime;
use hotshade::{Error, direct};

use crate::args::Bench;
use crate::console::{Console, progress_bar};
use crate::plan::{self, Work};
use crate::rows::{self, Failure, Figures};

/// Measures on the calling thread alone, so that one compiler is reused as it is in an engine.
pub fn run(arguments: &Bench, console: &Console) -> Result<()> {
    let json = arguments.shaders.json;
    let plan = plan::plan(&arguments.shaders, direct::parse);
    let bar = progress_bar(plan.len(), !json);
    let rows = bar.wrap_iter(plan.into_iter()).map(|work| match work {
        Ok(work) => {
            let work = work.link(direct::compile);
            let outcome = measure(&work, arguments.runs);
            work.row.with(outcome)
        }
        Err(failed) => *failed,
    });
    Ok(rows::print(&Vec::from_iter(rows), json, console)?)
}

fn measure(work: &Work, runs: NonZeroU32) -> Result<Figures, Failure> {
    // This first compile also parses, so it is not timed.
    let mut figures = Figures::new(&direct::compile(&work.request)?, false);
    figures.frontend_us = Some(least_microseconds(runs, || direct::parse(&work.shader))?);
    figures.compile_us = Some(least_microseconds(runs, || direct::compile(&work.request))?);
    Ok(figures)
}

/// The thread's CPU clock does not run while other programs have the core.
fn least_microseconds<T>(
    runs: NonZeroU32,
    work: impl Fn() -> Result<T, Error>,
) -> Result<f64, Error> {
    (0..runs.get()).try_fold(f64::INFINITY, |least, _| {
        let start = ThreadTime::now();
        let _result = work()?;
        Ok(least.min(start.elapsed().as_nanos() as f64 / 1e3))
    })
}
