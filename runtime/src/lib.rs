//! Hotshade compiles WGSL and GLSL to GPU machine code, in parallel, and remembers the results.
//!
//! ```
//! use hotshade::{Request, Runtime, Shader, Target};
//!
//! # let folder = tempfile::tempdir()?;
//! let runtime = Runtime::builder().cache_directory(folder.path()).build()?;
//! let shader = Shader::wgsl(
//!     "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
//!      @compute @workgroup_size(64)
//!      fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] *= 2u; }",
//! );
//! let pipeline = runtime.request(&Request::new(&shader, Target::Gfx1100)).wait()?;
//! assert!(pipeline.code_object().starts_with(b"\x7fELF"));
//! assert_eq!(pipeline.reflection().workgroup_size, [64, 1, 1]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `docs/linking.md` is a guide for engines. This crate knows neither wgpu nor devices.

mod builder;
mod cache_directory;
pub mod direct;
mod encoder;
mod engine;
mod error;
pub mod foreign;
mod frontend;
mod handle;
mod history;
mod includes;
mod keys;
mod levels;
mod log;
mod pipeline;
mod queue;
mod request;
mod resolve;
mod runtime;
mod shader;
mod statistics;
mod stored;
mod warmup;

pub use builder::{Builder, default_cache_directory};
pub use cache_directory::{CacheDirectory, CacheReport};
pub use error::{Error, ErrorKind, Location};
pub use handle::Handle;
pub use hotshade_cache::{Error as FileError, Key};
pub use hotshade_codegen::{Statistics as CodeStatistics, Tier};
pub use hotshade_isa::{Target, UnknownTarget, Vendor, abi};
pub use includes::Include;
pub use log::{Log, Recorder};
pub use pipeline::{MissReason, Origin, Pipeline};
pub use request::{Priority, Request};
pub use runtime::Runtime;
pub use shader::{EntryPoint, Language, Outline, Override, Shader};
pub use statistics::{Latency, Statistics};
pub use warmup::{Budget, Warmup, WarmupProgress};

#[cfg(doctest)]
#[doc = include_str!("../../docs/linking.md")]
struct LinkingGuide;

#[cfg(doctest)]
#[doc = include_str!("../../docs/glsl.md")]
struct GlslGuide;
