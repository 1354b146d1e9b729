//! Looks for faults with inputs that nobody wrote. `docs/internals/testing.md` says how to run it for longer.

pub mod panics;
pub mod parsers;
pub mod programs;
