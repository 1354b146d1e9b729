//! The device, which sends pipelines to its [`Manager`] and everything else straight on.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use hotshade::Shader;
use wgpu::hal::{self, Api, DeviceError, PipelineError, ShaderError};
use wgpu::naga::{self, ShaderStage};
use wgpu::wgt;

use super::Wrapped;
use super::adapter::Queue;
use super::encoder::Encoder;
use super::manager::{Manager, compute_order, render_order};
use super::resources::{
    ComputeDescriptor, ComputePipeline, GroupLayout, NagaModule, PipelineLayout, RawModules,
    RenderDescriptor, RenderPipeline, ShaderModule, make_compute, make_render,
};

type Result<T, E = DeviceError> = std::result::Result<T, E>;

pub struct Device<A: Api> {
    pub(super) manager: Option<Arc<Manager<A>>>,
    pub(super) raw: Arc<A::Device>,
}

/// Whether it has only the stages that a log can describe, and traces no rays.
fn is_ordinary(module: &naga::Module) -> bool {
    let mut stages = module.entry_points.iter().map(|entry| entry.stage);
    let traces =
        |ty: &naga::Type| matches!(ty.inner, naga::TypeInner::AccelerationStructure { .. });
    stages.all(|it| {
        matches!(
            it,
            ShaderStage::Vertex | ShaderStage::Fragment | ShaderStage::Compute
        )
    }) && !module.types.iter().any(|(_, ty)| traces(ty))
}

impl<A: Api> hal::Device for Device<A> {
    type A = Wrapped<A>;

    unsafe fn create_shader_module(
        &self,
        descriptor: &hal::ShaderModuleDescriptor<'_>,
        input: hal::ShaderInput<'_>,
    ) -> Result<ShaderModule<A>, ShaderError> {
        match input {
            hal::ShaderInput::Naga(input)
                if self.manager.is_some() && is_ordinary(&input.module) =>
            {
                let mut shader = Shader::from_analysed(input.module.into_owned(), input.info);
                if let Some(label) = descriptor.label.filter(|label| !label.is_empty()) {
                    shader = shader.with_name(label);
                }
                Ok(ShaderModule::Naga(NagaModule {
                    shader,
                    checks: descriptor.runtime_checks,
                    debug_source: input.debug_source,
                }))
            }
            // SAFETY: the caller keeps the same contract.
            _ => unsafe { ShaderModule::<A>::raw(&self.raw, descriptor, input) }
                .map(ShaderModule::Raw),
        }
    }

    unsafe fn create_compute_pipeline(
        &self,
        descriptor: &ComputeDescriptor<'_, A>,
    ) -> Result<ComputePipeline<A>, PipelineError> {
        // SAFETY: the caller keeps the same contract.
        let create = |cache: Option<&_>| unsafe { make_compute(&self.raw, descriptor, cache) };
        let made = match &self.manager {
            Some(manager) => manager.make(compute_order(descriptor), descriptor.layout, create),
            None => create(None),
        };
        Ok(ComputePipeline(made?.into_compute()))
    }

    unsafe fn create_render_pipeline(
        &self,
        descriptor: &RenderDescriptor<'_, A>,
    ) -> Result<RenderPipeline<A>, PipelineError> {
        // SAFETY: the caller keeps the same contract.
        let create = |cache: Option<&_>| unsafe { make_render(&self.raw, descriptor, cache) };
        let made = match &self.manager {
            Some(manager) => manager.make(render_order(descriptor), descriptor.layout, create),
            None => create(None),
        };
        Ok(RenderPipeline(made?.into_render()))
    }

    unsafe fn create_ray_tracing_pipeline(
        &self,
        descriptor: &hal::RayTracingPipelineDescriptor<
            '_,
            PipelineLayout<A>,
            ShaderModule<A>,
            A::PipelineCache,
        >,
    ) -> Result<A::RayTracingPipeline, PipelineError> {
        let hits = descriptor.intersection.iter();
        let hits = hits.flat_map(|it| std::iter::once(&it.closest_hit).chain(&it.any_hit));
        let stages = hits.chain([&descriptor.ray_generation, &descriptor.miss]);
        let modules = RawModules::new(&self.raw, stages.map(|stage| stage.module))?;
        let intersection = descriptor.intersection.iter();
        let intersection = Vec::from_iter(intersection.map(|it| hal::RayObjectIntersectionState {
            closest_hit: modules.stage(&it.closest_hit),
            any_hit: it.any_hit.as_ref().map(|stage| modules.stage(stage)),
        }));
        let inner = hal::RayTracingPipelineDescriptor {
            label: descriptor.label,
            layout: descriptor.layout.raw(),
            ray_generation: modules.stage(&descriptor.ray_generation),
            miss: modules.stage(&descriptor.miss),
            intersection: &intersection,
            max_recursion_depth: descriptor.max_recursion_depth,
            cache: descriptor.cache,
        };
        // SAFETY: the caller keeps the same contract.
        unsafe { self.raw.create_ray_tracing_pipeline(&inner) }
    }

    unsafe fn create_bind_group_layout(
        &self,
        descriptor: &hal::BindGroupLayoutDescriptor<'_>,
    ) -> Result<GroupLayout<A>> {
        // SAFETY: the caller keeps the same contract.
        unsafe { GroupLayout::new(&self.raw, descriptor) }
    }

    unsafe fn create_pipeline_layout(
        &self,
        descriptor: &hal::PipelineLayoutDescriptor<'_, GroupLayout<A>>,
    ) -> Result<PipelineLayout<A>> {
        let usual = self.manager.as_ref().map(|manager| manager.layout_flags());
        // SAFETY: the caller keeps the same contract.
        unsafe { PipelineLayout::new(&self.raw, descriptor, usual) }
    }

    unsafe fn destroy_shader_module(&self, _: ShaderModule<A>) {}
    unsafe fn destroy_compute_pipeline(&self, _: ComputePipeline<A>) {}
    unsafe fn destroy_render_pipeline(&self, _: RenderPipeline<A>) {}
    unsafe fn destroy_bind_group_layout(&self, _: GroupLayout<A>) {}
    unsafe fn destroy_pipeline_layout(&self, _: PipelineLayout<A>) {}

    unsafe fn create_bind_group(
        &self,
        descriptor: &hal::BindGroupDescriptor<
            '_,
            GroupLayout<A>,
            A::Buffer,
            A::Sampler,
            A::TextureView,
            A::AccelerationStructure,
        >,
    ) -> Result<A::BindGroup> {
        let inner = hal::BindGroupDescriptor {
            label: descriptor.label,
            layout: &**descriptor.layout.raw,
            buffers: descriptor.buffers,
            samplers: descriptor.samplers,
            textures: descriptor.textures,
            entries: descriptor.entries,
            acceleration_structures: descriptor.acceleration_structures,
            external_textures: descriptor.external_textures,
        };
        // SAFETY: the caller keeps the same contract.
        unsafe { self.raw.create_bind_group(&inner) }
    }

    unsafe fn create_command_encoder(
        &self,
        descriptor: &hal::CommandEncoderDescriptor<'_, Queue<A>>,
    ) -> Result<Encoder<A>> {
        let inner = hal::CommandEncoderDescriptor {
            label: descriptor.label,
            queue: &descriptor.queue.raw,
        };
        // SAFETY: the caller keeps the same contract.
        unsafe { self.raw.create_command_encoder(&inner) }.map(|raw| Encoder { raw })
    }

    unsafe fn flush_mapped_ranges<I>(&self, buffer: &A::Buffer, ranges: I)
    where
        I: Iterator<Item = hal::MemoryRange>,
    {
        // SAFETY: the caller keeps the same contract.
        unsafe { self.raw.flush_mapped_ranges(buffer, ranges) }
    }

    unsafe fn invalidate_mapped_ranges<I>(&self, buffer: &A::Buffer, ranges: I)
    where
        I: Iterator<Item = hal::MemoryRange>,
    {
        // SAFETY: the caller keeps the same contract.
        unsafe { self.raw.invalidate_mapped_ranges(buffer, ranges) }
    }

    forward! { &self:
        fn create_buffer(descriptor: &hal::BufferDescriptor<'_>) -> Result<A::Buffer>;
        fn destroy_buffer(buffer: A::Buffer);
        fn add_raw_buffer(buffer: &A::Buffer);
        fn map_buffer(buffer: &A::Buffer, range: hal::MemoryRange) -> Result<hal::BufferMapping>;
        fn unmap_buffer(buffer: &A::Buffer);
        fn create_texture(descriptor: &hal::TextureDescriptor<'_>) -> Result<A::Texture>;
        fn destroy_texture(texture: A::Texture);
        fn add_raw_texture(texture: &A::Texture);
        fn create_texture_view(texture: &A::Texture, descriptor: &hal::TextureViewDescriptor<'_>) -> Result<A::TextureView>;
        fn destroy_texture_view(view: A::TextureView);
        fn create_sampler(descriptor: &hal::SamplerDescriptor<'_>) -> Result<A::Sampler>;
        fn destroy_sampler(sampler: A::Sampler);
        fn destroy_bind_group(group: A::BindGroup);

        fn create_pipeline_cache(descriptor: &hal::PipelineCacheDescriptor<'_>) -> Result<A::PipelineCache, hal::PipelineCacheError>;
        fn destroy_pipeline_cache(cache: A::PipelineCache);
        fn pipeline_cache_get_data(cache: &A::PipelineCache) -> Option<Vec<u8>>;

        fn create_query_set(descriptor: &wgt::QuerySetDescriptor<hal::Label<'_>>) -> Result<A::QuerySet>;
        fn destroy_query_set(set: A::QuerySet);
        fn create_fence() -> Result<A::Fence>;
        fn destroy_fence(fence: A::Fence);
        fn get_fence_value(fence: &A::Fence) -> Result<hal::FenceValue>;
        fn wait(fence: &A::Fence, value: hal::FenceValue, timeout: Option<Duration>) -> Result<bool>;
        fn start_graphics_debugger_capture() -> bool;
        fn stop_graphics_debugger_capture();

        fn destroy_ray_tracing_pipeline(pipeline: A::RayTracingPipeline);
        fn get_raytracing_pipeline_group_data(pipeline: &A::RayTracingPipeline, groups: Range<u32>) -> Result<Vec<u8>>;
        fn create_acceleration_structure(descriptor: &hal::AccelerationStructureDescriptor<'_>) -> Result<A::AccelerationStructure>;
        fn destroy_acceleration_structure(structure: A::AccelerationStructure);
        fn get_acceleration_structure_device_address(structure: &A::AccelerationStructure) -> u64;
        fn get_acceleration_structure_build_sizes(
            descriptor: &hal::GetAccelerationStructureBuildSizesDescriptor<'_, A::Buffer>
        ) -> hal::AccelerationStructureBuildSizes;
    }

    fn pipeline_cache_validation_key(&self) -> Option<[u8; 16]> {
        self.raw.pipeline_cache_validation_key()
    }

    fn tlas_instance_to_bytes(&self, instance: hal::TlasInstance) -> Vec<u8> {
        self.raw.tlas_instance_to_bytes(instance)
    }

    fn get_internal_counters(&self) -> wgt::HalCounters {
        self.raw.get_internal_counters()
    }

    fn generate_allocator_report(&self) -> Option<wgt::AllocatorReport> {
        self.raw.generate_allocator_report()
    }

    fn check_if_oom(&self) -> Result<()> {
        self.raw.check_if_oom()
    }
}
