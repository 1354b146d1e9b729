//! NVIDIA's chips.
//!
//! Stalls and scoreboards do not depend on data, so `stalls` and `scoreboards` check them once, when
//! a kernel is loaded, along every path. After that every instruction takes effect at once.

mod arithmetic;
mod clock;
mod divergence;
mod float;
mod flow;
mod halves;
mod images;
mod memory;
mod objects;
mod program;
#[cfg(target_arch = "x86_64")]
mod quick;
mod registers;
mod scoreboards;
mod stalls;
mod warp;
mod wide;

pub use objects::Objects;
pub use program::Program;
pub use warp::Warps;
