//! Reads a shader with naga as wgpu would, and picks out one entry point for a peer.

use std::borrow::Cow;

use anyhow::Result;
use hotshade::Language;
use naga::back::pipeline_constants::process_overrides;
use naga::back::{PipelineConstants, spv};
use naga::front::{glsl, wgsl};
use naga::valid::{ModuleInfo, ValidationFlags, Validator};
use naga::{EntryPoint, GlobalVariable, Module, ShaderStage};

/// A module with exactly one entry point and no overrides.
pub struct Entry {
    /// The module.
    pub module: Module,
    /// What naga's validator returned for it.
    pub info: ModuleInfo,
}

/// The whole module, validated.
pub(crate) fn parse(language: Language, text: &str) -> Result<(Module, ModuleInfo)> {
    let module = match language {
        Language::Wgsl => wgsl::parse_str(text)?,
        _ => glsl::Frontend::default().parse(&ShaderStage::Compute.into(), text)?,
    };
    let mut validator = Validator::new(ValidationFlags::all(), spv::supported_capabilities());
    let info = validator.validate(&module)?;
    Ok((module, info))
}

impl Entry {
    /// Drops the other entry points and gives overrides their defaults.
    pub(crate) fn new(module: &Module, info: &ModuleInfo, name: &str) -> Result<Self> {
        let point = Some((ShaderStage::Compute, name));
        let (module, info) = process_overrides(module, info, point, &PipelineConstants::default())?;
        Ok(Self {
            module: Cow::into_owned(module),
            info: Cow::into_owned(info),
        })
    }

    /// The entry point.
    pub fn point(&self) -> &EntryPoint {
        &self.module.entry_points[0]
    }

    /// The variables that the entry point uses.
    pub fn used_globals(&self) -> impl Iterator<Item = &GlobalVariable> {
        let uses = self.info.get_entry_point(0);
        let globals = self.module.global_variables.iter();
        globals.filter_map(|(handle, global)| (!uses[handle].is_empty()).then_some(global))
    }
}
