//! Commands, which all go straight to the inner back end.

use std::ops::Range;

use wgpu::hal::{self, Api, BufferBinding, DeviceError, PipelineGroupData};
use wgpu::wgt;

use super::Wrapped;
use super::resources::{ComputePipeline, PipelineLayout, RenderPipeline};

pub struct Encoder<A: Api> {
    pub(super) raw: A::CommandEncoder,
}

/// The same as `forward`, for methods whose last argument is an iterator.
macro_rules! forward_lists {
    ($(fn $name:ident$(<$life:lifetime>)?($($argument:ident: $type:ty,)* [$item:ty]);)*) => {$(
        #[inline]
        unsafe fn $name<$($life,)? T: Iterator<Item = $item>>(&mut self, $($argument: $type,)* list: T) {
            // SAFETY: the caller keeps the same contract.
            unsafe { self.raw.$name($($argument,)* list) }
        }
    )*};
}

impl<A: Api> hal::CommandEncoder for Encoder<A> {
    type A = Wrapped<A>;

    #[inline]
    unsafe fn set_bind_group(
        &mut self,
        layout: &PipelineLayout<A>,
        index: u32,
        group: &A::BindGroup,
        offsets: &[wgpu::DynamicOffset],
    ) {
        // SAFETY: the caller keeps the same contract.
        unsafe { self.raw.set_bind_group(layout.raw(), index, group, offsets) }
    }

    #[inline]
    unsafe fn set_immediates(&mut self, layout: &PipelineLayout<A>, offset: u32, data: &[u32]) {
        // SAFETY: the caller keeps the same contract.
        unsafe { self.raw.set_immediates(layout.raw(), offset, data) }
    }

    #[inline]
    unsafe fn set_render_pipeline(&mut self, pipeline: &RenderPipeline<A>) {
        // SAFETY: the caller keeps the same contract. The pipeline may have been made with another
        // layout than the program's, but then with one that is defined alike, and so compatible.
        unsafe { self.raw.set_render_pipeline(&pipeline.0.raw) }
    }

    #[inline]
    unsafe fn set_compute_pipeline(&mut self, pipeline: &ComputePipeline<A>) {
        // SAFETY: as for a render pipeline.
        unsafe { self.raw.set_compute_pipeline(&pipeline.0.raw) }
    }

    forward_lists! {
        fn reset_all([A::CommandBuffer]);
        fn transition_buffers<'a>([hal::BufferBarrier<'a, A::Buffer>]);
        fn transition_textures<'a>([hal::TextureBarrier<'a, A::Texture>]);
        fn copy_buffer_to_buffer(from: &A::Buffer, to: &A::Buffer, [hal::BufferCopy]);
        fn copy_buffer_to_texture(from: &A::Buffer, to: &A::Texture, [hal::BufferTextureCopy]);
        fn copy_texture_to_texture(from: &A::Texture, uses: wgt::TextureUses, to: &A::Texture, [hal::TextureCopy]);
        fn copy_texture_to_buffer(from: &A::Texture, uses: wgt::TextureUses, to: &A::Buffer, [hal::BufferTextureCopy]);
    }

    forward! { &mut self:
        fn begin_encoding(label: hal::Label<'_>) -> Result<(), DeviceError>;
        fn discard_encoding();
        fn end_encoding() -> Result<A::CommandBuffer, DeviceError>;
        fn clear_buffer(buffer: &A::Buffer, range: hal::MemoryRange);
        fn insert_debug_marker(label: &str);
        fn begin_debug_marker(label: &str);
        fn end_debug_marker();

        fn begin_query(set: &A::QuerySet, index: u32);
        fn end_query(set: &A::QuerySet, index: u32);
        fn write_timestamp(set: &A::QuerySet, index: u32);
        fn reset_queries(set: &A::QuerySet, range: Range<u32>);
        fn copy_query_results(set: &A::QuerySet, range: Range<u32>, to: &A::Buffer, offset: u64, stride: wgpu::BufferSize);

        fn begin_render_pass(pass: &hal::RenderPassDescriptor<'_, A::QuerySet, A::TextureView>) -> Result<(), DeviceError>;
        fn end_render_pass();
        fn set_index_buffer(binding: BufferBinding<'_, A::Buffer>, format: wgpu::IndexFormat);
        fn set_vertex_buffer(index: u32, binding: BufferBinding<'_, A::Buffer>);
        fn set_viewport(rectangle: &hal::Rect<f32>, depths: Range<f32>);
        fn set_scissor_rect(rectangle: &hal::Rect<u32>);
        fn set_stencil_reference(value: u32);
        fn set_blend_constants(color: &[f32; 4]);
        fn draw(first_vertex: u32, vertices: u32, first_instance: u32, instances: u32);
        fn draw_indexed(first_index: u32, indices: u32, base_vertex: i32, first_instance: u32, instances: u32);
        fn draw_indirect(buffer: &A::Buffer, offset: u64, count: u32);
        fn draw_indexed_indirect(buffer: &A::Buffer, offset: u64, count: u32);
        fn draw_indirect_count(buffer: &A::Buffer, offset: u64, counts: &A::Buffer, count_offset: u64, most: u32);
        fn draw_indexed_indirect_count(buffer: &A::Buffer, offset: u64, counts: &A::Buffer, count_offset: u64, most: u32);
        fn draw_mesh_tasks(x: u32, y: u32, z: u32);
        fn draw_mesh_tasks_indirect(buffer: &A::Buffer, offset: u64, count: u32);
        fn draw_mesh_tasks_indirect_count(buffer: &A::Buffer, offset: u64, counts: &A::Buffer, count_offset: u64, most: u32);

        fn begin_compute_pass(pass: &hal::ComputePassDescriptor<'_, A::QuerySet>);
        fn end_compute_pass();
        fn dispatch_workgroups(count: [u32; 3]);
        fn dispatch_workgroups_indirect(buffer: &A::Buffer, offset: u64);

        fn begin_ray_tracing_pass(pass: &hal::RayTracingPassDescriptor<'_>);
        fn end_ray_tracing_pass();
        fn set_ray_tracing_pipeline(pipeline: &A::RayTracingPipeline);
        fn place_acceleration_structure_barrier(barrier: hal::AccelerationStructureBarrier);
        fn read_acceleration_structure_compact_size(structure: &A::AccelerationStructure, to: &A::Buffer);
        fn copy_acceleration_structure_to_acceleration_structure(
            from: &A::AccelerationStructure,
            to: &A::AccelerationStructure,
            copy: wgt::AccelerationStructureCopy
        );
    }

    unsafe fn trace_rays<'a>(
        &mut self,
        count: [u32; 3],
        generation: PipelineGroupData<'a, A::Buffer>,
        miss: PipelineGroupData<'a, A::Buffer>,
        intersection: PipelineGroupData<'a, A::Buffer>,
    ) {
        // SAFETY: the caller keeps the same contract.
        unsafe { self.raw.trace_rays(count, generation, miss, intersection) }
    }

    unsafe fn build_acceleration_structures<'a, T>(&mut self, count: u32, descriptors: T)
    where
        Self::A: 'a,
        T: IntoIterator<
            Item = hal::BuildAccelerationStructureDescriptor<
                'a,
                A::Buffer,
                A::AccelerationStructure,
            >,
        >,
    {
        // SAFETY: the caller keeps the same contract.
        unsafe { self.raw.build_acceleration_structures(count, descriptors) }
    }

    unsafe fn set_acceleration_structure_dependencies(
        buffers: &[&A::CommandBuffer],
        dependencies: &[&A::AccelerationStructure],
    ) {
        // SAFETY: the caller keeps the same contract.
        unsafe { A::CommandEncoder::set_acceleration_structure_dependencies(buffers, dependencies) }
    }
}
