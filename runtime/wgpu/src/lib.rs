//! wgpu programs on Hotshade.
//!
//! [`Native`] gives an ordinary `wgpu::Instance` whose pipelines Hotshade compiles, caches and runs.

mod native;

pub use native::Native;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/wgpu.md")]
struct Guide;
