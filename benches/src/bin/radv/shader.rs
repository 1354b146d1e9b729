//! Reads a shader with naga as wgpu would, and picks out one entry point for RADV.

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
    pub module: Module,
    pub info: ModuleInfo,
}

impl Entry {
    /// Drops the other entry points and gives overrides their defaults.
    pub fn load(language: Language, text: &str, name: &str) -> Result<Self> {
        let module = match language {
            Language::Wgsl => wgsl::parse_str(text)?,
            _ => glsl::Frontend::default().parse(&ShaderStage::Compute.into(), text)?,
        };
        let mut validator = Validator::new(ValidationFlags::all(), spv::supported_capabilities());
        let info = validator.validate(&module)?;
        let point = Some((ShaderStage::Compute, name));
        let (module, info) =
            process_overrides(&module, &info, point, &PipelineConstants::default())?;
        Ok(Self {
            module: Cow::into_owned(module),
            info: Cow::into_owned(info),
        })
    }

    pub fn point(&self) -> &EntryPoint {
        &self.module.entry_points[0]
    }

    pub fn used_globals(&self) -> impl Iterator<Item = &GlobalVariable> {
        let uses = self.info.get_entry_point(0);
        let globals = self.module.global_variables.iter();
        globals.filter_map(|(handle, global)| (!uses[handle].is_empty()).then_some(global))
    }
}
