//! The CPU time of the front end and of the compiler.

use std::num::NonZeroU32;
use std::time::Duration;

use cpu_time::ThreadTime;
use hotshade::{Error, Pipeline, Request, direct};
use serde::{Deserialize, Serialize};

use crate::table;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Times {
    /// Runs that earlier releases saved lack it.
    pub first_us: Option<f64>,
    pub frontend_us: f64,
    pub compile_us: f64,
}

impl Times {
    pub fn least(self, other: Self) -> Self {
        Self {
            first_us: self.first_us.or(other.first_us),
            frontend_us: self.frontend_us.min(other.frontend_us),
            compile_us: self.compile_us.min(other.compile_us),
        }
    }

    pub fn cells(self) -> table::Line {
        vec![
            (
                "first compile µs",
                format!("{:.1}", self.first_us.unwrap_or_default()),
            ),
            ("repeated µs", format!("{:.1}", self.compile_us)),
            ("front end µs", format!("{:.1}", self.frontend_us)),
        ]
    }
}

/// Times a request's first compile, right after its shader has been parsed, as in a game. The CPU's
/// caches and branch predictors then know nothing of it.
pub fn first(request: &Request) -> Result<(Pipeline, f64), Error> {
    direct::prepare(request)?;
    let start = ThreadTime::now();
    let pipeline = direct::compile(request)?;
    Ok((pipeline, microseconds(start.elapsed())))
}

/// Measures on the calling thread alone, so that one compiler is reused as it is in an engine.
/// The request must have been compiled before, or its first run would also parse.
pub fn measure(request: &Request, runs: NonZeroU32) -> Result<Times, Error> {
    Ok(Times {
        first_us: None,
        frontend_us: least_microseconds(runs, || direct::parse(request.shader()))?,
        compile_us: least_microseconds(runs, || direct::compile(request))?,
    })
}

/// The thread's CPU clock does not run while other programs have the core.
fn least_microseconds<T>(
    runs: NonZeroU32,
    work: impl Fn() -> Result<T, Error>,
) -> Result<f64, Error> {
    (0..runs.get()).try_fold(f64::INFINITY, |least, _| {
        let start = ThreadTime::now();
        let _result = work()?;
        Ok(least.min(microseconds(start.elapsed())))
    })
}

pub fn microseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e3
}
