//! Reads a module from a log of version 1, which stored it as WGSL.

use std::sync::Arc;

use naga::Module;
use serde::{Deserialize, Serialize};

use super::{Interface, SourceMap, Specialization, parse};
use crate::Language;
use crate::error::Failure;
use crate::shader::Text;

/// A module as WGSL, with the names that requests and reflection use, which naga's writer changes.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ModuleText {
    pub text: Arc<str>,
    entry_points: Vec<String>,
    overrides: Vec<Option<String>>,
    globals: Vec<Option<String>>,
}

impl ModuleText {
    pub(super) fn to_module(&self) -> Result<(Module, SourceMap, Interface), Failure> {
        let (mut module, map, interface) =
            parse(&Text::new(Language::Wgsl, &self.text), Specialization::NONE)?;
        for (entry, name) in module.entry_points.iter_mut().zip(&self.entry_points) {
            entry.name.clone_from(name);
        }
        for ((_, declared), name) in module.overrides.iter_mut().zip(&self.overrides) {
            declared.name.clone_from(name);
        }
        for ((_, global), name) in module.global_variables.iter_mut().zip(&self.globals) {
            global.name.clone_from(name);
        }
        Ok((module, map, interface))
    }
}
