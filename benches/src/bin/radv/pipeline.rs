//! Makes RADV compile one entry point, by creating a pipeline that holds nothing else.

use std::ffi::CString;

use anyhow::Result;
use ash::vk;

use crate::device::{Device, WAVE_SIZE};
use crate::layout::Layout;
use crate::spirv;
use hotshade_benches::Entry;

const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

/// Everything that can be made ready beforehand, SPIR-V included, so that [`Self::compile`] adds
/// nothing measurable to the driver's work.
pub struct Compiler<'a> {
    device: &'a Device,
    name: CString,
    module: vk::ShaderModule,
    layout: vk::PipelineLayout,
}

impl<'a> Compiler<'a> {
    pub fn new(device: &'a Device, entry: &Entry) -> Result<Self> {
        let layout = Layout::reflect(entry)?;
        let words = spirv::write(entry, &spirv::options(layout.binding_map()))?;
        let info = vk::ShaderModuleCreateInfo::default().code(&words);
        // SAFETY: naga wrote this SPIR-V from a validated module.
        let module = unsafe { device.raw.create_shader_module(&info, None) }?;
        Ok(Self {
            device,
            name: CString::new(entry.point().name.as_str())?,
            module,
            layout: layout.create(device, STAGE)?,
        })
    }

    pub fn compile(&self, flags: vk::PipelineCreateFlags) -> Result<vk::Pipeline> {
        let mut wave_size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
            .required_subgroup_size(WAVE_SIZE);
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(STAGE)
            .module(self.module)
            .name(&self.name)
            .push_next(&mut wave_size);
        let info = vk::ComputePipelineCreateInfo::default()
            .flags(flags)
            .stage(stage)
            .layout(self.layout);
        let (device, no_cache) = (&self.device.raw, vk::PipelineCache::null());
        // SAFETY: the handles belong to the device, and the layout was derived from the shader.
        let created = unsafe { device.create_compute_pipelines(no_cache, &[info], None) };
        Ok(created.map_err(|(_, error)| error)?[0])
    }

    pub fn destroy(&self, pipeline: vk::Pipeline) {
        // SAFETY: `compile` made the pipeline, and nothing is ever submitted.
        unsafe { self.device.raw.destroy_pipeline(pipeline, None) };
    }
}
