//! Textures in plain device memory, in AMD's linear layout, and RDNA's descriptors for them.
//!
//! The HIP device and the emulator keep their textures here, so a rehearsal meets the same bytes.

pub mod descriptors;
mod layout;
mod store;
mod tiled;

pub use layout::{Image, Layout, Level, MAX_LEVELS, Plane};
pub use store::{Heap, Textures, ViewRecord};
pub use tiled::Tiling;
