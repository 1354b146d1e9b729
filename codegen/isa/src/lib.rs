//! What the compiler and the devices must agree on: instruction encodings, code-object containers
//! and the binding ABI.
//!
//! This crate knows neither naga nor the compiler's IR.

pub mod abi;
pub mod cubin;
mod disassemble;
mod elf;
pub mod hsa;
pub mod pal;
pub mod rdna;
pub mod sass;
mod target;

pub use disassemble::{DisassembleError, disassemble};
pub use target::{Target, UnknownTarget, Vendor};

/// A hash of this crate's sources, which is part of every cache key.
pub const SOURCE_HASH: &str = env!("SOURCE_HASH");
