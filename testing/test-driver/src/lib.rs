//! The calls of the CUDA driver and of the HIP runtime that Hotshade makes, on top of the emulator.
//!
//! It is as strict as the vendors' manuals: calls need a current context or the right device, new
//! memory holds garbage, an empty grid is an error, and a kernel's fault shows at the next wait and
//! then in every call. Each function is as safe to call as its namesake, and trusts its pointers.
//!
//! `HOTSHADE_TEST_GPUS` and `HOTSHADE_TEST_RADEONS` list the chips. `HOTSHADE_TEST_CUDA` and
//! `HOTSHADE_TEST_HIP` are the versions, and `HOTSHADE_TEST_STEPS` the number of instructions after
//! which a workgroup faults.

mod arrays;
mod context;
mod cuda;
mod hip;

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::PathBuf;

/// The built library, for a test that depends on this crate.
pub fn path() -> PathBuf {
    let test = std::env::current_exe().expect("a test knows its own path");
    test.with_file_name(format!("{DLL_PREFIX}hotshade_test_driver{DLL_SUFFIX}"))
}
