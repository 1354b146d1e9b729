//! RDNA2 to RDNA4 in wave32.
//!
//! Every instruction takes effect at once. The checks then ask whether the result would have been
//! the same with the hardware's delays and caches: `counters` for loads in flight, `hazards` and
//! `scalar_reads` for the pipelines, and `coherence` for data that passes between waves.

mod arithmetic;
mod atomic;
mod clock;
mod coherence;
mod compare;
mod counters;
mod division;
mod exchange;
mod halves;
mod hazards;
mod image;
mod lds;
mod parts;
mod ports;
mod program;
#[cfg(target_arch = "x86_64")]
mod quick;
mod registers;
mod scalar;
mod scalar_float;
mod scalar_reads;
mod scratch;
mod stage;
mod transfer;
mod typed;
mod variants;
mod vector;
mod vmem;
mod wave;
mod wide;
mod workgroup;

pub use counters::{Progress, Queue, Ticket};
pub use ports::Ports;
pub use program::{Code, Listing, Program, check_descriptor};
pub use scratch::BASE as SCRATCH_BASE;
pub use stage::{Shader, StageWave};
pub use variants::decode;
pub use workgroup::Waves;
