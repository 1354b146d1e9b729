//! Test vectors: compute dispatches with their right answers. `docs/command.md` gives the format.

mod dispatch;
#[cfg(feature = "wgpu")]
mod modules;
#[cfg(feature = "wgpu")]
mod on_wgpu;
mod vector;

pub use dispatch::{GUARD_BYTES, run_and_compare};
#[cfg(feature = "wgpu")]
pub use on_wgpu::OnWgpu;
pub use vector::{Binding, Kind, Vector};
