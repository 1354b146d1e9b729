//! hal's device and queue.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use hotshade::Shader;
use wgpu::hal::{self, DeviceError, PipelineError};
use wgpu::wgt;

use super::commands::CommandBuffer;
use super::encoder::Encoder;
use super::pipelines::{Layout, RenderPipeline, ShaderModule, Stage};
use super::resources::{
    BindGroup, BindGroupDescriptor, BindGroupLayout, Buffer, Fence, QuerySet, Sampler, Texture,
    TextureView,
};
use super::surface::Surface;
use super::{Absent, Api, Context, convert};

type Result<T, E = DeviceError> = std::result::Result<T, E>;

impl hal::Queue for Context {
    type A = Api;

    unsafe fn submit(
        &self,
        buffers: &[&CommandBuffer],
        _: &[&Texture],
        (fence, value): (&Fence, u64),
    ) -> Result<()> {
        let mut commands = buffers.iter().flat_map(|buffer| &buffer.0);
        let outcome = commands.try_for_each(|command| self.0.run(command));
        fence.0.store(value, Ordering::Release);
        outcome
    }

    unsafe fn present(&self, surface: &Surface, texture: Texture) -> Result<(), hal::SurfaceError> {
        surface.present(&self.0, texture)
    }

    unsafe fn get_timestamp_period(&self) -> f32 {
        1.0
    }

    unsafe fn wait_for_idle(&self) -> Result<()> {
        Ok(())
    }
}

impl hal::Device for Context {
    type A = Api;

    unsafe fn create_buffer(&self, descriptor: &hal::BufferDescriptor<'_>) -> Result<Buffer> {
        self.0
            .with_device(|device| Buffer::new(device, descriptor.size))
    }

    unsafe fn destroy_buffer(&self, buffer: Buffer) {
        self.0.release(|device| device.free(buffer.span.address));
    }

    unsafe fn map_buffer(
        &self,
        buffer: &Buffer,
        range: hal::MemoryRange,
    ) -> Result<hal::BufferMapping> {
        let ptr = self.0.with_device(|device| buffer.map(device, range))?;
        Ok(hal::BufferMapping {
            ptr,
            is_coherent: false,
        })
    }

    unsafe fn flush_mapped_ranges<I: Iterator<Item = hal::MemoryRange>>(
        &self,
        buffer: &Buffer,
        mut ranges: I,
    ) {
        // A device that fails here fails the next submission too.
        _ = self
            .0
            .with_device(|device| ranges.try_for_each(|range| buffer.flush(device, range)));
    }

    /// Mapping has just read the range.
    unsafe fn invalidate_mapped_ranges<I>(&self, _: &Buffer, _: I) {}

    unsafe fn unmap_buffer(&self, buffer: &Buffer) {
        buffer.unmap();
    }

    unsafe fn create_texture(&self, descriptor: &hal::TextureDescriptor<'_>) -> Result<Texture> {
        let Some(description) = convert::texture(descriptor) else {
            return self.0.lacks("this texture format");
        };
        Ok(Texture {
            id: self
                .0
                .with_device(|device| device.create_texture(&description))?,
            description,
        })
    }

    unsafe fn destroy_texture(&self, texture: Texture) {
        self.0.release(|device| device.destroy_texture(texture.id));
    }

    unsafe fn create_texture_view(
        &self,
        texture: &Texture,
        descriptor: &hal::TextureViewDescriptor<'_>,
    ) -> Result<TextureView> {
        let Some(description) = convert::view(&texture.description, descriptor) else {
            return self.0.lacks("this view format");
        };
        let view = self
            .0
            .with_device(|device| device.create_view(texture.id, &description))?;
        Ok(TextureView {
            view,
            texture: *texture,
            description,
        })
    }

    unsafe fn destroy_texture_view(&self, view: TextureView) {
        self.0.release(|device| device.destroy_view(view.view.id));
    }

    unsafe fn create_sampler(&self, descriptor: &hal::SamplerDescriptor<'_>) -> Result<Sampler> {
        self.0
            .with_device(|device| device.create_sampler(&convert::sampler(descriptor)))
            .map(Sampler)
    }

    unsafe fn destroy_sampler(&self, sampler: Sampler) {
        self.0
            .release(|device| device.destroy_sampler(sampler.0.id));
    }

    unsafe fn create_command_encoder(
        &self,
        _: &hal::CommandEncoderDescriptor<'_, Self>,
    ) -> Result<Encoder> {
        Ok(Encoder::default())
    }

    unsafe fn create_bind_group_layout(
        &self,
        descriptor: &hal::BindGroupLayoutDescriptor<'_>,
    ) -> Result<BindGroupLayout> {
        // Only a pipeline layout gives it a group's number.
        let bindings = descriptor.entries.iter().map(|it| convert::binding(0, it));
        Option::from_iter(bindings)
            .map(BindGroupLayout)
            .map_or_else(|| self.0.lacks("this kind of binding"), Ok)
    }

    unsafe fn create_pipeline_layout(
        &self,
        descriptor: &hal::PipelineLayoutDescriptor<'_, BindGroupLayout>,
    ) -> Result<Layout> {
        Ok(Layout::new(descriptor))
    }

    unsafe fn create_bind_group(&self, descriptor: &BindGroupDescriptor<'_>) -> Result<BindGroup> {
        Ok(BindGroup::new(descriptor))
    }

    unsafe fn create_shader_module(
        &self,
        descriptor: &hal::ShaderModuleDescriptor<'_>,
        input: hal::ShaderInput<'_>,
    ) -> Result<ShaderModule, hal::ShaderError> {
        let hal::ShaderInput::Naga(input) = input else {
            return Err(hal::ShaderError::Compilation(
                "Hotshade takes no passthrough shaders".to_owned(),
            ));
        };
        let mut shader = Shader::from_analysed(input.module.into_owned(), input.info);
        if let Some(label) = descriptor.label.filter(|label| !label.is_empty()) {
            shader = shader.with_name(label);
        }
        Ok(ShaderModule {
            shader,
            bounds_checks: descriptor.runtime_checks.bounds_checks,
        })
    }

    unsafe fn create_render_pipeline(
        &self,
        descriptor: &hal::RenderPipelineDescriptor<'_, Layout, ShaderModule, Absent>,
    ) -> Result<RenderPipeline, PipelineError> {
        self.0.render_pipeline(descriptor)
    }

    unsafe fn destroy_render_pipeline(&self, pipeline: RenderPipeline) {
        [&pipeline.0.vertex]
            .into_iter()
            .chain(&pipeline.0.fragment)
            .for_each(|stage| self.0.unload(stage));
    }

    unsafe fn create_compute_pipeline(
        &self,
        descriptor: &hal::ComputePipelineDescriptor<'_, Layout, ShaderModule, Absent>,
    ) -> Result<Stage, PipelineError> {
        self.0.compute_pipeline(descriptor)
    }

    unsafe fn destroy_compute_pipeline(&self, pipeline: Stage) {
        self.0.unload(&pipeline);
    }

    unsafe fn create_query_set(
        &self,
        descriptor: &wgt::QuerySetDescriptor<hal::Label<'_>>,
    ) -> Result<QuerySet> {
        Ok(QuerySet(Arc::new(
            vec![0; descriptor.count as usize].into(),
        )))
    }

    unsafe fn create_fence(&self) -> Result<Fence> {
        Ok(Fence::default())
    }

    unsafe fn get_fence_value(&self, fence: &Fence) -> Result<u64> {
        Ok(fence.0.load(Ordering::Acquire))
    }

    unsafe fn wait(&self, fence: &Fence, value: u64, _: Option<Duration>) -> Result<bool> {
        Ok(fence.0.load(Ordering::Acquire) >= value)
    }

    fn get_internal_counters(&self) -> wgt::HalCounters {
        wgt::HalCounters::default()
    }

    fn check_if_oom(&self) -> Result<()> {
        Ok(())
    }

    // These own nothing on the device.
    unsafe fn add_raw_buffer(&self, _: &Buffer) {}
    unsafe fn add_raw_texture(&self, _: &Texture) {}
    unsafe fn destroy_bind_group_layout(&self, _: BindGroupLayout) {}
    unsafe fn destroy_pipeline_layout(&self, _: Layout) {}
    unsafe fn destroy_bind_group(&self, _: BindGroup) {}
    unsafe fn destroy_shader_module(&self, _: ShaderModule) {}
    unsafe fn destroy_query_set(&self, _: QuerySet) {}
    unsafe fn destroy_fence(&self, _: Fence) {}

    // The adapter advertises none of the rest.
    unsafe fn start_graphics_debugger_capture(&self) -> bool {
        false
    }
    unsafe fn stop_graphics_debugger_capture(&self) {}
    unsafe fn create_pipeline_cache(
        &self,
        _: &hal::PipelineCacheDescriptor<'_>,
    ) -> Result<Absent, hal::PipelineCacheError> {
        Ok(self.0.lacks("wgpu's pipeline cache")?)
    }
    unsafe fn destroy_pipeline_cache(&self, _: Absent) {}
    unsafe fn create_ray_tracing_pipeline(
        &self,
        _: &hal::RayTracingPipelineDescriptor<'_, Layout, ShaderModule, Absent>,
    ) -> Result<Absent, PipelineError> {
        Ok(self.0.lacks("ray tracing")?)
    }
    unsafe fn destroy_ray_tracing_pipeline(&self, _: Absent) {}
    unsafe fn get_raytracing_pipeline_group_data(
        &self,
        absent: &Absent,
        _: Range<u32>,
    ) -> Result<Vec<u8>> {
        match *absent {}
    }
    unsafe fn create_acceleration_structure(
        &self,
        _: &hal::AccelerationStructureDescriptor<'_>,
    ) -> Result<Absent> {
        self.0.lacks("ray tracing")
    }
    unsafe fn get_acceleration_structure_build_sizes(
        &self,
        _: &hal::GetAccelerationStructureBuildSizesDescriptor<'_, Buffer>,
    ) -> hal::AccelerationStructureBuildSizes {
        hal::AccelerationStructureBuildSizes::default()
    }
    unsafe fn get_acceleration_structure_device_address(&self, absent: &Absent) -> u64 {
        match *absent {}
    }
    unsafe fn destroy_acceleration_structure(&self, _: Absent) {}
    fn tlas_instance_to_bytes(&self, _: hal::TlasInstance) -> Vec<u8> {
        Vec::new()
    }
}
