//! Hotshade's compiler: a pure function from a naga module to GPU machine code.

mod abi;
mod analysis;
mod builder;
mod compiler;
mod error;
#[cfg(test)]
mod filetests;
mod ir;
mod machine;
mod options;
mod output;
mod passes;
mod rdna;
mod regalloc;
mod sass;
mod schedule;
mod select;
mod translate;

pub use compiler::Compiler;
pub use error::{Error, ErrorKind};
pub use options::{FragmentState, Options, RegisterLimit, Tier, VertexState};
pub use output::{Compiled, Statistics};
pub use passes::Listing;
pub use rdna::opcodes as rdna_opcodes;
pub use sass::opcodes as sass_opcodes;

use hotshade_isa::abi::Stage;

/// A hash of this crate's sources, which is part of every cache key.
pub const SOURCE_HASH: &str = env!("SOURCE_HASH");

/// A validated module and one of its entry points.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Shader<'a> {
    /// The module.
    pub module: &'a naga::Module,
    /// What naga's validator returned for it.
    pub info: &'a naga::valid::ModuleInfo,
    /// An index into the module's entry points.
    pub entry_point: usize,
}

impl<'a> Shader<'a> {
    /// The entry point with this index. `info` must be what naga's validator returned for `module`.
    pub fn new(
        module: &'a naga::Module,
        info: &'a naga::valid::ModuleInfo,
        entry_point: usize,
    ) -> Self {
        Self {
            module,
            info,
            entry_point,
        }
    }
}

/// Hotshade's name for one of naga's stages.
pub fn stage(stage: naga::ShaderStage) -> Stage {
    match stage {
        naga::ShaderStage::Compute => Stage::Compute,
        naga::ShaderStage::Vertex => Stage::Vertex,
        naga::ShaderStage::Fragment => Stage::Fragment,
        naga::ShaderStage::Task => Stage::Task,
        naga::ShaderStage::Mesh => Stage::Mesh,
        _ => Stage::RayTracing,
    }
}

/// Parses and verifies IR text.
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub fn check_ir_text(text: &str) -> Result<(), String> {
    ir::verify(&ir::parse(text)?)
}
