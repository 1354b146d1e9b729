//! Hotshade's compiler: a pure function from a naga module to GPU machine code.

mod error;
mod options;
mod output;

pub use error::{Error, ErrorKind};
pub use options::{Options, RegisterLimit, Tier};
pub use output::{Compiled, Statistics};

use hotshade_isa::abi::Stage;

/// A hash of this crate's sources, which is part of every cache key.
pub const SOURCE_HASH: &str = env!("SOURCE_HASH");

/// A validated module and one of its entry points.
#[derive(Clone, Copy)]
pub struct Shader<'a> {
    /// The module.
    pub module: &'a naga::Module,
    /// What naga's validator returned for it.
    pub info: &'a naga::valid::ModuleInfo,
    /// An index into the module's entry points.
    pub entry_point: usize,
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

/// The compiler and its working memory. Keep one for each thread.
#[derive(Default)]
pub struct Compiler {}

impl Compiler {
    /// Compiles one entry point. The same input always gives the same bytes.
    pub fn compile(&mut self, _: Shader<'_>, _: &Options) -> error::Result<Compiled> {
        Err(Error::unsupported("shaders").at(None))
    }

    /// The entry point's IR as text, as instruction selection receives it.
    pub fn ir_text(&mut self, _: Shader<'_>, _: &Options) -> error::Result<String> {
        Err(Error::unsupported("shaders"))
    }
}
