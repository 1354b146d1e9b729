//! Has RADV compile stubs, and takes their binaries.

use std::sync::Arc;

use ash::vk::{self, DescriptorType as Type, ShaderStageFlags as Stages};
use hotshade::abi::{ExportFormat, MAX_BIND_GROUPS};

use super::{Fragment, PUSH_CONSTANT_BYTES, Vertex, source};
use crate::vulkan::{self, CAPTURE_DATA, Driver, Handle};
use crate::{Refusal, Result};

pub struct StubCompiler {
    driver: Arc<Driver>,
    /// That of set 0, and that of the others.
    sets: [vk::DescriptorSetLayout; 2],
    layout: vk::PipelineLayout,
}

/// A target for which RADV chooses this export, and whether it must blend with the alpha for that.
/// The pipeline's real targets decide only how the export is converted.
fn target_for(format: ExportFormat) -> (vk::Format, bool) {
    let target = match format {
        ExportFormat::Nothing => vk::Format::UNDEFINED,
        ExportFormat::R32 | ExportFormat::Ra32 => vk::Format::R32_SFLOAT,
        ExportFormat::Rg32 => vk::Format::R32G32_SFLOAT,
        ExportFormat::Float16 => vk::Format::R16G16B16A16_SFLOAT,
        ExportFormat::Unorm16 => vk::Format::R16G16B16A16_UNORM,
        ExportFormat::Snorm16 => vk::Format::R16G16B16A16_SNORM,
        ExportFormat::Uint16 => vk::Format::R16G16B16A16_UINT,
        ExportFormat::Sint16 => vk::Format::R16G16B16A16_SINT,
        ExportFormat::Rgba32 => vk::Format::R32G32B32A32_SFLOAT,
    };
    (target, format == ExportFormat::Ra32)
}

fn targets(fragment: &Fragment) -> (Vec<vk::Format>, Vec<vk::PipelineColorBlendAttachmentState>) {
    let count = if fragment.dual_source {
        1
    } else {
        fragment.colors.len()
    };
    let describe = |&format: &ExportFormat| {
        let (target, needs_alpha) = target_for(format);
        let state = vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA)
            .blend_enable(needs_alpha || fragment.dual_source)
            .src_color_blend_factor(vk::BlendFactor::SRC_ALPHA)
            .dst_color_blend_factor(match fragment.dual_source {
                true => vk::BlendFactor::SRC1_COLOR,
                false => vk::BlendFactor::ONE,
            });
        (target, state)
    };
    fragment.colors[..count].iter().map(describe).unzip()
}

impl StubCompiler {
    pub fn new(driver: &Arc<Driver>) -> Result<Self> {
        let mut this = Self {
            driver: driver.clone(),
            sets: Default::default(),
            layout: Default::default(),
        };
        this.sets[0] = driver.set_layout(&[
            Type::UNIFORM_BUFFER,
            Type::UNIFORM_BUFFER_DYNAMIC,
            Type::STORAGE_BUFFER,
        ])?;
        this.sets[1] = driver.set_layout(&[Type::UNIFORM_BUFFER])?;
        let sets = Vec::from_iter((0..MAX_BIND_GROUPS).map(|set| this.sets[usize::from(set != 0)]));
        let constants = [vk::PushConstantRange::default()
            .stage_flags(Stages::ALL)
            .size(PUSH_CONSTANT_BYTES)];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&sets)
            .push_constant_ranges(&constants);
        // SAFETY: the description is valid.
        this.layout = unsafe { driver.device.create_pipeline_layout(&info, None) }?;
        Ok(this)
    }

    /// Makes a pipeline from `stages` with `create`, and gives what `take` makes of it.
    fn with_pipeline<T>(
        &self,
        stages: &[(Stages, Vec<u32>)],
        create: impl FnOnce(
            &[vk::PipelineShaderStageCreateInfo<'_>],
            &mut vk::PipelineCreateFlags2CreateInfoKHR<'_>,
        ) -> Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
        take: impl FnOnce(vk::Pipeline) -> Result<T>,
    ) -> Result<T> {
        let _span = tracing::info_span!("compile_stub").entered();
        let mut parts = Vec::from_iter(stages.iter().map(|(_, code)| {
            // RADV honours this in every stage, though it does not say so.
            let wave32 = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
                .required_subgroup_size(32);
            (vk::ShaderModuleCreateInfo::default().code(code), wave32)
        }));
        let infos = Vec::from_iter(parts.iter_mut().zip(stages).map(
            |((code, wave32), (stage, _))| {
                let info = vk::PipelineShaderStageCreateInfo::default()
                    .stage(*stage)
                    .name(c"main");
                info.push_next(code).push_next(wave32)
            },
        ));
        // Optimising takes longer, and would pack and reorder the parameters between the stages.
        let flags = CAPTURE_DATA | vk::PipelineCreateFlags2KHR::DISABLE_OPTIMIZATION;
        let mut flags = vk::PipelineCreateFlags2CreateInfoKHR::default().flags(flags);
        let pipeline = create(&infos, &mut flags).map_err(|(_, error)| error)?[0];
        let taken = take(pipeline);
        // SAFETY: it was never used.
        unsafe { self.driver.device.destroy_pipeline(pipeline, None) };
        taken
    }

    /// The same for a compute stub. Given `binaries`, the driver takes those in place of compiling it.
    fn with_compute<T>(
        &self,
        wgsl: &str,
        binaries: Option<&[Handle]>,
        take: impl FnOnce(vk::Pipeline) -> Result<T>,
    ) -> Result<T> {
        let binaries = binaries.map(|handles| vulkan::binary_info(std::ptr::null(), handles));
        let device = &self.driver.device;
        self.with_pipeline(
            &[(Stages::COMPUTE, source::spirv(wgsl, false)?)],
            |stages, flags| {
                let mut info = vk::ComputePipelineCreateInfo::default()
                    .stage(stages[0])
                    .layout(self.layout);
                match &binaries {
                    Some(binaries) => info.p_next = binaries.as_next(),
                    None => info = info.push_next(flags),
                }
                // SAFETY: the stub fits the layout, and a binary has the form that this driver gave.
                unsafe { device.create_compute_pipelines(Default::default(), &[info], None) }
            },
            take,
        )
    }

    fn export<const N: usize>(&self, pipeline: vk::Pipeline) -> Result<[Vec<u8>; N]> {
        // SAFETY: it was just made on this device.
        let binaries = unsafe { self.driver.export(pipeline) }?;
        (binaries.try_into()).map_err(|_| Refusal::Probe("there is not one binary for each stage"))
    }

    pub fn compute(&self, size: [u32; 3], workgroup_bytes: u32) -> Result<Vec<u8>> {
        let wgsl = source::compute(size, workgroup_bytes);
        let [binary] = self.with_compute(&wgsl, None, |pipeline| self.export(pipeline))?;
        Ok(binary)
    }

    /// The statistics with these names that the driver reports for a compute stub's `binary`. It is
    /// never launched, so its header may hold markers.
    pub fn statistics<const N: usize>(
        &self,
        binary: Vec<u8>,
        names: [&std::ffi::CStr; N],
    ) -> Result<[Option<u64>; N]> {
        let handles = self.driver.import(&[binary])?;
        let found = self.with_compute(&source::compute([1; 3], 0), Some(&handles), |pipeline| {
            // SAFETY: it was just made on this device.
            Ok(names.map(|name| unsafe { self.driver.statistic(pipeline, name) }.ok()?))
        });
        self.driver.release(&handles);
        found
    }

    /// The binaries of both stages.
    pub fn graphics(&self, vertex: &Vertex, fragment: &Fragment) -> Result<[Vec<u8>; 2]> {
        self.link(&source::vertex(vertex), vertex, fragment)
    }

    /// The same fragment binary as [`Self::graphics`] gives, for less work.
    pub fn fragment(&self, fragment: &Fragment) -> Result<Vec<u8>> {
        let [_, binary] = self.link(&source::feeder(fragment), &Vertex::default(), fragment)?;
        Ok(binary)
    }

    /// Compiles the vertex shader in `wgsl`, with the state that `vertex` needs, and a fragment stub.
    fn link(&self, wgsl: &str, vertex: &Vertex, fragment: &Fragment) -> Result<[Vec<u8>; 2]> {
        let stages = [
            (
                Stages::VERTEX,
                source::spirv(wgsl, vertex.writes_point_size)?,
            ),
            (
                Stages::FRAGMENT,
                source::spirv(&source::fragment(fragment), false)?,
            ),
        ];
        let buffers = || 0..=vertex.more_buffers;
        let bindings = Vec::from_iter(buffers().map(|it| {
            vk::VertexInputBindingDescription::default()
                .binding(it)
                .stride(4)
        }));
        let attributes = Vec::from_iter(buffers().map(|it| {
            vk::VertexInputAttributeDescription::default()
                .location(it)
                .binding(it)
                .format(vk::Format::R32_UINT)
        }));
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(
            match vertex.writes_point_size {
                true => vk::PrimitiveTopology::POINT_LIST,
                false => vk::PrimitiveTopology::TRIANGLE_LIST,
            },
        );
        let viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewport_count(1)
            .scissor_count(1);
        let dynamic = [vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR];
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        // With one sample or no depth target, RADV would simplify the stub.
        let multisample = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_4)
            .alpha_to_coverage_enable(fragment.writes_coverage_alpha);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(true)
            .depth_write_enable(true)
            .depth_compare_op(vk::CompareOp::LESS);
        let (formats, blending) = targets(fragment);
        let blending = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blending);
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&formats)
            .depth_attachment_format(vk::Format::D32_SFLOAT);
        self.with_pipeline(
            &stages,
            |stages, flags| {
                let info = vk::GraphicsPipelineCreateInfo::default()
                    .stages(stages)
                    .layout(self.layout)
                    .vertex_input_state(&input)
                    .input_assembly_state(&assembly)
                    .viewport_state(&viewport)
                    .dynamic_state(&dynamic)
                    .rasterization_state(&rasterization)
                    .multisample_state(&multisample)
                    .depth_stencil_state(&depth)
                    .color_blend_state(&blending)
                    .push_next(&mut rendering)
                    .push_next(flags);
                // SAFETY: the stubs fit the layout and this state.
                unsafe {
                    self.driver
                        .device
                        .create_graphics_pipelines(Default::default(), &[info], None)
                }
            },
            |pipeline| self.export(pipeline),
        )
    }
}

impl Drop for StubCompiler {
    fn drop(&mut self) {
        let device = &self.driver.device;
        // SAFETY: each is null or this device's, and no pipeline that uses them is left.
        unsafe {
            device.destroy_pipeline_layout(self.layout, None);
            self.sets
                .iter()
                .for_each(|&set| device.destroy_descriptor_set_layout(set, None));
        }
    }
}
