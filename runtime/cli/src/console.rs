//! Standard output, standard error and the exit status.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::{ProgressBar, ProgressFinish};

/// Shorter batches are over before a progress bar could be read.
const LONG_BATCH: usize = 32;

#[derive(Default)]
pub struct Console {
    failed: AtomicBool,
    output_closed: AtomicBool,
}

impl Console {
    /// Prints a line. If the reader has left, as `head` does, the work goes on unseen.
    pub fn print(&self, line: impl Display) {
        if self.output_closed.load(Ordering::Relaxed) {
            return;
        }
        if let Err(error) = writeln!(io::stdout(), "{line}") {
            self.output_closed.store(true, Ordering::Relaxed);
            if error.kind() != ErrorKind::BrokenPipe {
                self.error(format_args!("cannot write the output: {error}"));
            }
        }
    }

    /// Prints a line where it does not mix with JSON.
    pub fn note(&self, line: impl Display) {
        let _ = writeln!(io::stderr(), "{line}");
    }

    pub fn warn(&self, message: impl Display) {
        let _ = writeln!(io::stderr(), "warning: {message}");
    }

    pub fn error(&self, message: impl Display) {
        self.fail();
        let _ = writeln!(io::stderr(), "error: {message}");
    }

    /// Makes the exit status 1.
    pub fn fail(&self) {
        self.failed.store(true, Ordering::Relaxed);
    }

    pub fn has_failed(&self) -> bool {
        self.failed.load(Ordering::Relaxed)
    }

    pub fn exit_code(&self) -> ExitCode {
        u8::from(self.has_failed()).into()
    }
}

/// A bar on standard error, if that is a terminal and the batch is long.
pub fn progress_bar(steps: usize, wanted: bool) -> ProgressBar {
    match wanted && steps >= LONG_BATCH {
        true => ProgressBar::new(steps as u64).with_finish(ProgressFinish::AndClear),
        false => ProgressBar::hidden(),
    }
}
