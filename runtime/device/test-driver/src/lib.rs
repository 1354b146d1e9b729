//! The calls of the CUDA driver that Hotshade makes, on top of the emulator.
//!
//! It is as strict as NVIDIA's manual: calls need a current context, new memory holds garbage, an
//! empty grid is an error, and a kernel's fault shows at the next wait and then in every call.
//!
//! `HOTSHADE_TEST_GPUS` lists the chips, by default `86,90`. `HOTSHADE_TEST_CUDA` is the version,
//! and `HOTSHADE_TEST_STEPS` the number of instructions after which a workgroup faults.

mod arrays;
mod calls;

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::PathBuf;

/// The built library, for a test that depends on this crate.
pub fn path() -> PathBuf {
    let test = std::env::current_exe().expect("a test knows its own path");
    test.with_file_name(format!("{DLL_PREFIX}hotshade_test_driver{DLL_SUFFIX}"))
}
