//! Reads GLSL with Hotshade's front end, since naga's gets some of it wrong, such as `barrier()`.

use anyhow::Result;
use hotshade::foreign::{Compiler, Foreign, Order};
use hotshade::{Runtime, Shader};
use hotshade_vectors::Vector;
use wgpu::naga::Module;

pub struct Modules(Foreign<Identity>);

/// Its pipelines are the modules themselves.
struct Identity;

impl Compiler for Identity {
    type State = ();
    type Pipeline = Module;

    const FORMAT: &'static str = "module";

    fn encode((): &()) -> Vec<u8> {
        Vec::new()
    }

    fn decode(_: &str, _: &[u8]) -> Result<(), String> {
        Ok(())
    }

    fn create(&self, _: &Order<()>, modules: &[&Module]) -> Result<Module, String> {
        Ok(modules[0].clone())
    }
}

impl Modules {
    pub fn new() -> Result<Self> {
        let runtime = Runtime::builder().no_cache_directory().build()?;
        Ok(Self(Foreign::new(runtime.into(), Identity)))
    }

    pub fn of(&self, vector: &Vector) -> Result<Module> {
        let (language, text) = vector.source()?;
        let order = Order::new(vec![Shader::new(language, text)], ());
        Ok(self.0.request(order).wait()?)
    }
}
