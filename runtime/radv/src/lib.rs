//! Hotshade's machine code on Mesa's stock RADV driver.
//!
//! Vulkan takes no foreign machine code, but RADV imports its own *pipeline binaries* without compiling
//! or checking them. So RADV compiles a *stub*, a tiny shader with the same interface as the real one,
//! and our code takes the place of the stub's in its binary. The driver still programs all state, lays
//! out all memory and submits all work.
//!
//! This is outside Vulkan's valid usage, and rests on a private format. `docs/internals/radv.md`
//! describes the precautions. Programs use it through `hotshade-wgpu`.

mod binary;
mod checked;
mod folder;
mod hook;
mod probe;
mod route;
mod stub;
mod vulkan;

pub use checked::Gpu;
pub use hook::{Binaries, create_device};
pub use route::Route;

/// Why the driver has to compile: all pipelines of a device, or one of them.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Refusal {
    #[error("it is switched off: {0}")]
    Off(&'static str),
    #[error("the driver is {0}, not RADV with its own compiler")]
    OtherDriver(String),
    #[error("Mesa {0} has not been checked with this build of Hotshade")]
    UncheckedRelease(String),
    #[error("the chip {chip} has not been checked on Mesa {release}")]
    UncheckedChip { chip: String, release: String },
    #[error("the driver's binaries are not as expected: {0}")]
    Probe(&'static str),
    #[error("the start-up check failed: {0}")]
    CheckFailed(String),
    #[error("the start-up check could not be run: {0}")]
    CheckNotRun(String),
    #[error("an earlier start-up check never ended; delete {} to try again", .0.display())]
    Crashed(std::path::PathBuf),
    #[error("the start-up check cannot leave its marker on disk: {0}")]
    NoMarker(String),
    #[error("the pipeline has {0}")]
    Unsupported(&'static str),
    #[error("Hotshade cannot compile it: {0}")]
    Compiler(String),
    #[error("the driver returned {0:?}")]
    Vulkan(#[from] ash::vk::Result),
}

type Result<T, E = Refusal> = std::result::Result<T, E>;
