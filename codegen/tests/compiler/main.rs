//! Compiles shaders, runs them in the emulator, and compares with answers that Rust computes.

mod abi;
mod arithmetic;
mod control;
mod errors;
mod functions;
mod hardware;
mod harness;
mod interface;
mod memory;
mod overrides;
mod random;
mod savings;
mod subgroups;
mod walkthrough;
mod widths;
mod witnesses;
