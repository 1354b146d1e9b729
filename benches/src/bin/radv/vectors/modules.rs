//! Gives RADV the modules that Hotshade compiles. naga alone gets some GLSL wrong, such as `barrier()`.

use std::sync::Arc;

use anyhow::Result;
use hotshade::foreign::{AnyPipeline, Compiler, Foreign, Order};
use hotshade::{Runtime, Shader};
use hotshade_vectors::Vector;
use naga::{MemoryDecorations, Module, StorageAccess};

pub struct Modules(Foreign);

/// Its pipelines are the modules themselves.
struct Identity;

impl Compiler for Identity {
    fn format(&self) -> &'static str {
        "module"
    }

    fn create(
        &self,
        _: Option<&str>,
        _: &[u8],
        modules: &[&Module],
    ) -> Result<AnyPipeline, String> {
        Ok(Arc::new(modules[0].clone()))
    }
}

impl Modules {
    pub fn new() -> Result<Self> {
        let runtime = Runtime::builder().no_cache_directory().build()?;
        Ok(Self(Foreign::new(runtime.into(), Identity)))
    }

    pub fn of(&self, vector: &Vector) -> Result<Module> {
        let (language, text) = vector.source()?;
        let order = Order::new(vec![Shader::new(language, text)], Vec::new());
        let mut module = self.0.request::<Module>(order).wait()?;
        // In Vulkan a barrier makes only coherent buffers visible, and naga 30 does not mark them so.
        if text.contains("storageBarrier") || text.contains("memoryBarrier") {
            for (_, global) in module.global_variables.iter_mut() {
                if global.binding.is_some() && global.space.access().contains(StorageAccess::STORE)
                {
                    global.memory_decorations |= MemoryDecorations::COHERENT;
                }
            }
        }
        Ok(module)
    }
}
