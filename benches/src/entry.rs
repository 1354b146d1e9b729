//! Reads a shader with naga as wgpu would, and picks out one entry point for a peer.

use std::borrow::Cow;

use anyhow::Result;
use hotshade::Language;
use naga::back::pipeline_constants::process_overrides;
use naga::back::{PipelineConstants, spv};
use naga::front::{glsl, wgsl};
use naga::valid::{ModuleInfo, ValidationFlags, Validator};
use naga::{Binding, EntryPoint, GlobalVariable, Handle, Module, ShaderStage, Type, TypeInner};

/// A module with exactly one entry point and no overrides.
pub struct Entry {
    /// The module.
    pub module: Module,
    /// What naga's validator returned for it.
    pub info: ModuleInfo,
}

/// An input or an output.
#[allow(missing_docs)]
pub struct Varying<'a> {
    pub binding: &'a Binding,
    pub ty: &'a TypeInner,
}

/// The whole module, validated.
pub(crate) fn parse(language: Language, text: &str) -> Result<(Module, ModuleInfo)> {
    let glsl = |stage: ShaderStage| glsl::Frontend::default().parse(&stage.into(), text);
    let module = match language {
        Language::Wgsl => wgsl::parse_str(text)?,
        Language::GlslVertex => glsl(ShaderStage::Vertex)?,
        Language::GlslFragment => glsl(ShaderStage::Fragment)?,
        _ => glsl(ShaderStage::Compute)?,
    };
    let info = validate(&module)?;
    Ok((module, info))
}

fn validate(module: &Module) -> Result<ModuleInfo> {
    let mut validator = Validator::new(ValidationFlags::all(), spv::supported_capabilities());
    Ok(validator.validate(module)?)
}

impl Entry {
    /// Drops the other entry points and resolves the overrides.
    pub(crate) fn new(
        module: &Module,
        info: &ModuleInfo,
        point: &EntryPoint,
        constants: &PipelineConstants,
    ) -> Result<Self> {
        let point = Some((point.stage, point.name.as_str()));
        let (module, info) = process_overrides(module, info, point, constants)?;
        Ok(Self {
            module: Cow::into_owned(module),
            info: Cow::into_owned(info),
        })
    }

    /// The entry point.
    pub fn point(&self) -> &EntryPoint {
        &self.module.entry_points[0]
    }

    /// The entry point's inputs.
    pub fn inputs(&self) -> impl Iterator<Item = Varying<'_>> {
        let arguments = self.point().function.arguments.iter();
        arguments.flat_map(|argument| self.varyings(&argument.binding, argument.ty))
    }

    /// The entry point's outputs.
    pub fn outputs(&self) -> impl Iterator<Item = Varying<'_>> {
        let result = self.point().function.result.iter();
        result.flat_map(|result| self.varyings(&result.binding, result.ty))
    }

    fn varyings<'a>(&'a self, binding: &'a Option<Binding>, ty: Handle<Type>) -> Vec<Varying<'a>> {
        match (binding, &self.module.types[ty].inner) {
            (Some(binding), ty) => vec![Varying { binding, ty }],
            (None, TypeInner::Struct { members, .. }) => Vec::from_iter(
                members
                    .iter()
                    .flat_map(|member| self.varyings(&member.binding, member.ty)),
            ),
            (None, _) => Vec::new(),
        }
    }

    /// The variables that the entry point uses.
    pub fn used_globals(&self) -> impl Iterator<Item = &GlobalVariable> {
        let uses = self.info.get_entry_point(0);
        let globals = self.module.global_variables.iter();
        globals.filter_map(|(handle, global)| (!uses[handle].is_empty()).then_some(global))
    }
}
