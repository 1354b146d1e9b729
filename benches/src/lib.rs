//! What the benchmarks against other compilers share: shaders, timing and the report.

mod entry;
mod isolate;
mod measure;
mod report;
mod run;
pub mod source;
pub mod vello;

pub use entry::{Entry, Varying};
pub use measure::{Subject, Turns};
pub use run::{Arguments, run};

use anyhow::Result;
use hotshade_codegen::{Compiled, Options};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A column of the report: its title, and how to read it from one compiler's figures.
pub type Column<Figures> = (&'static str, fn(&Figures) -> u32);

/// A way to be worse than the peer, and whether our figures, the second, are.
pub type Loss<Figures> = (&'static str, fn(&Figures, &Figures) -> bool);

/// Another compiler for one of Hotshade's targets.
pub trait Peer {
    /// What is counted in the peer's code and in ours.
    type Figures: Serialize + DeserializeOwned + 'static;

    /// Its name in the report.
    const NAME: &str;
    /// Whether it has vertex and fragment stages.
    const DRAWS: bool;
    /// Figures that are reported as ratios.
    const SIZES: &[Column<Self::Figures>];
    /// Figures that are reported as they are.
    const COUNTS: &[Column<Self::Figures>];

    /// What the report counts the entry points for.
    const LOSSES: &[Loss<Self::Figures>] = &[];

    /// Asks Hotshade for the job that the peer does.
    fn options(&self) -> Options;

    /// The figures of Hotshade's code, whose disassembly is `asm`.
    fn our_figures(code: &Compiled, asm: &str) -> Result<Self::Figures>;

    /// Loads the peer and has it compile the subject: once to describe its code and to bear
    /// one-time costs, then through [`Turns::take`]. Each call has a process of its own.
    fn measure(&self, subject: &Subject, turns: &mut Turns) -> Result<Outcome<Self::Figures>>;
}

/// What a peer made of one entry point.
pub struct Outcome<Figures> {
    /// The versions of the peer and of what else shaped its code.
    pub version: String,
    /// What was counted in its code.
    pub figures: Figures,
    /// Its code as text.
    pub asm: String,
}
