//! Test vectors: compute dispatches with their right answers. `docs/command.md` gives the format.

mod dispatch;
mod vector;

pub use dispatch::{GUARD_BYTES, run_and_compare};
pub use vector::{Binding, Kind, Vector};
