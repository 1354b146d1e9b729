//! What the compiler and the devices must agree on: instruction encodings, code-object containers
//! and the binding ABI.
//!
//! This crate knows neither naga nor the compiler's IR.

pub mod abi;
mod target;

pub use target::{Target, UnknownTarget};
