//! Programs that show Hotshade at work, and the real shaders that the tests and benchmarks share.

pub mod latency;
pub mod pathtracer;
pub mod vello;
