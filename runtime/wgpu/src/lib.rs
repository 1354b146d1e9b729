//! wgpu programs on Hotshade.
//!
//! [`Native`] gives an ordinary `wgpu::Instance` whose pipelines Hotshade compiles, caches and runs.
//! [`Driver`] makes the pipelines of any `wgpu::Device` through the same queue, log and cache.

mod driver;
mod native;

pub use driver::{ComputeRequest, Driver, RenderRequest, Stage};
pub use native::Native;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/wgpu.md")]
struct Guide;
