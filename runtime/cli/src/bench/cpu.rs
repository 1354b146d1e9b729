//! The CPU time of the front end and of the compiler.

use std::num::NonZeroU32;
use std::time::Duration;

use cpu_time::ThreadTime;
use hotshade::{Error, Request, direct};
use serde::{Deserialize, Serialize};

use crate::rows::Figures;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Times {
    pub frontend_us: f64,
    pub compile_us: f64,
}

impl Times {
    pub fn least(self, other: Self) -> Self {
        Self {
            frontend_us: self.frontend_us.min(other.frontend_us),
            compile_us: self.compile_us.min(other.compile_us),
        }
    }

    pub fn put_in(self, figures: &mut Figures) {
        figures.frontend_us = Some(self.frontend_us);
        figures.compile_us = Some(self.compile_us);
    }
}

/// Measures on the calling thread alone, so that one compiler is reused as it is in an engine.
/// The request must have been compiled before, or its first run would also parse.
pub fn measure(request: &Request, runs: NonZeroU32) -> Result<Times, Error> {
    Ok(Times {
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
