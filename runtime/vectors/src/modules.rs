//! Reads a vector's shader with Hotshade's front ends, since naga's get some things wrong.

use std::collections::BTreeMap;

use anyhow::Result;
use hotshade::foreign::{Compiler, Foreign, Order};
use hotshade::{Runtime, Shader};
use wgpu::naga::Module;

use crate::Vector;

pub struct Modules(Foreign<Identity>);

type Overrides = BTreeMap<String, f64>;

/// Its pipelines are the modules themselves.
struct Identity;

impl Compiler for Identity {
    type State = Overrides;
    type Pipeline = Module;

    const FORMAT: &'static str = "module";

    fn encode(overrides: &Overrides) -> Vec<u8> {
        format!("{overrides:?}").into()
    }

    fn decode(_: &str, _: &[u8]) -> Result<Overrides, String> {
        Err("nothing is logged".to_owned())
    }

    fn is_in_use(_: &Module) -> bool {
        false
    }

    fn overrides(overrides: &Overrides, _: usize) -> Option<&Overrides> {
        Some(overrides)
    }

    fn create(&self, _: &Order<Overrides>, modules: &[&Module]) -> Result<Module, String> {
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
        let overrides = vector
            .constants()
            .map(|(key, value)| (key.to_owned(), value));
        let order = Order::new(vec![Shader::new(language, text)], overrides.collect());
        Ok(self.0.request(order).wait()?)
    }
}
