//! The emulator against small programs that break one rule each, and against the vendors' kernels.

mod bare;
mod cycles;
mod device;
mod generations;
mod graphics;
mod images;
mod program;
mod quick;
mod sass;
mod semantics;
mod stops;
mod witnesses;
