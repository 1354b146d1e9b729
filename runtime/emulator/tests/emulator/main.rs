//! The emulator against small programs that break one rule each, and against clang's kernels.

mod device;
mod program;
mod semantics;
mod stops;
mod witnesses;
