//! A virtual Radeon: a preloaded library on which the stock RADV driver runs whole Vulkan programs.
//!
//! Mesa's drm-shim makes a device appear, and says what chip it is. This library takes the place of
//! the rest of the amdgpu kernel driver, in `kernel`. It hands each submission to the command
//! processor in `packets`, which keeps the chip's `registers`. From those alone, `compute` and
//! `graphics` make work for the emulator. `docs/internals/radeon.md` says how to use it.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
// The tests' own process must keep the C library's functions.
#![cfg_attr(test, allow(dead_code))]

mod compute;
mod gpu;
mod graphics;
#[cfg(not(test))]
mod interpose;
mod kernel;
mod packets;
mod record;
mod registers;
mod shaders;
