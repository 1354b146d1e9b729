//! gfx1100 in wave32.
//!
//! Every instruction takes effect at once. The checks then ask whether the result would have been
//! the same with the hardware's delays and caches: `counters` for loads in flight, `hazards` for the
//! vector pipelines, and `coherence` for data that passes between waves.

mod arithmetic;
mod atomic;
mod coherence;
mod compare;
mod counters;
mod hazards;
mod lds;
mod program;
mod registers;
mod scalar;
mod vector;
mod vmem;
mod wave;
mod workgroup;

pub use program::Program;
pub use workgroup::Waves;
