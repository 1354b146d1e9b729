//! Makes RADV compile one entry point, by creating a pipeline that holds nothing else.

use std::ffi::CString;

use anyhow::Result;
use ash::vk::{self, ShaderStageFlags};
use naga::ShaderStage;

use crate::device::{Device, WAVE_SIZE};
use crate::graphics::{FragmentState, VertexState};
use crate::layout::Layout;
use crate::spirv;
use hotshade_benches::Entry;

enum State {
    Compute,
    Vertex(VertexState),
    Fragment(FragmentState),
}

/// Everything that can be made ready beforehand, SPIR-V included, so that [`Self::compile`] adds
/// nothing measurable to the driver's work.
pub struct Compiler<'a> {
    device: &'a Device,
    pub spirv_options: naga::back::spv::Options<'static>,
    name: CString,
    stage: ShaderStageFlags,
    state: State,
    module: vk::ShaderModule,
    layout: vk::PipelineLayout,
}

impl<'a> Compiler<'a> {
    pub fn new(device: &'a Device, entry: &Entry) -> Result<Self> {
        let (stage, state) = match entry.point().stage {
            ShaderStage::Vertex => (
                ShaderStageFlags::VERTEX,
                State::Vertex(VertexState::new(entry, &device.limits)?),
            ),
            ShaderStage::Fragment => (
                ShaderStageFlags::FRAGMENT,
                State::Fragment(FragmentState::new(entry, &device.limits)?),
            ),
            _ => (ShaderStageFlags::COMPUTE, State::Compute),
        };
        let layout = Layout::reflect(entry)?;
        let spirv_options = spirv::options(layout.binding_map());
        let words = spirv::write(entry, &spirv_options)?;
        let info = vk::ShaderModuleCreateInfo::default().code(&words);
        // SAFETY: naga wrote this SPIR-V from a validated module.
        let module = unsafe { device.raw.create_shader_module(&info, None) }?;
        Ok(Self {
            device,
            spirv_options,
            name: CString::new(entry.point().name.as_str())?,
            stage,
            state,
            module,
            layout: layout.create(device, stage)?,
        })
    }

    pub fn compile(&self, flags: vk::PipelineCreateFlags) -> Result<vk::Pipeline> {
        let cache = vk::PipelineCache::null();
        let mut wave_size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
            .required_subgroup_size(WAVE_SIZE);
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(self.stage)
            .module(self.module)
            .name(&self.name);
        if self.device.sized_stages.contains(self.stage) {
            stage = stage.push_next(&mut wave_size);
        }
        let (device, stages) = (&self.device.raw, [stage]);
        let library = vk::GraphicsPipelineCreateInfo::default()
            .flags(flags | vk::PipelineCreateFlags::LIBRARY_KHR)
            .stages(&stages)
            .layout(self.layout);
        // SAFETY: the handles belong to the device, and the state was derived from the shader.
        let create_library = |info: vk::GraphicsPipelineCreateInfo| unsafe {
            device.create_graphics_pipelines(cache, &[info], None)
        };
        let created = match &self.state {
            State::Vertex(state) => state.complete(library, create_library),
            State::Fragment(state) => state.complete(library, create_library),
            State::Compute => {
                let info = vk::ComputePipelineCreateInfo::default()
                    .flags(flags)
                    .stage(stage)
                    .layout(self.layout);
                // SAFETY: as above.
                unsafe { device.create_compute_pipelines(cache, &[info], None) }
            }
        };
        Ok(created.map_err(|(_, error)| error)?[0])
    }

    pub fn destroy(&self, pipeline: vk::Pipeline) {
        // SAFETY: `compile` made the pipeline, and nothing is ever submitted.
        unsafe { self.device.raw.destroy_pipeline(pipeline, None) };
    }
}
