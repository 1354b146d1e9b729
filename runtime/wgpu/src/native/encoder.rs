//! Records commands. Each dispatch and draw takes a copy of the state that it needs.

use std::collections::BTreeMap;
use std::ops::Range;

use hotshade::abi::{MAX_BIND_GROUPS, PipelineLayout};
use hotshade_device::{
    Aspect, Attachment, Bindings, ClearValue, ColorAttachment, DrawRange, DrawResources,
    IndexBuffer, IndexFormat, Rectangle, VertexBuffer, Vertices, Viewport, Workgroups,
};
use wgpu::hal::{self, AttachmentOps, DeviceError};
use wgpu::wgt;

use super::commands::{Command, CommandBuffer, DrawCommand, Transfer, regions};
use super::pipelines::{Layout, RenderPipeline, Stage};
use super::resources::{BindGroup, Buffer, QuerySet, Span, Texture, TextureView, bound_span};
use super::{Absent, Api};

#[derive(Debug, Default)]
pub struct Encoder {
    commands: Vec<Command>,
    pass: Pass,
}

#[derive(Debug, Default)]
struct Pass {
    /// Each with its dynamic offsets.
    groups: [Option<(BindGroup, Vec<u32>)>; MAX_BIND_GROUPS as usize],
    immediates: Vec<u8>,
    compute: Option<Stage>,
    render: Option<RenderPipeline>,
    vertex_buffers: BTreeMap<u32, Span>,
    index_buffer: Option<IndexBuffer>,
    colors: Vec<Option<Attachment>>,
    depth_stencil: Option<Attachment>,
    viewport: Option<Viewport>,
    scissor: Option<Rectangle>,
    stencil_reference: u8,
    blend_constant: [f32; 4],
    /// A bit for each view.
    views: u32,
    occlusion: Option<(QuerySet, u32)>,
    /// What its end does.
    last_commands: Vec<Command>,
}

impl Pass {
    fn bindings(&mut self, layout: &PipelineLayout) -> Bindings {
        let (mut bindings, mut dynamic_offsets) = (Bindings::default(), Vec::new());
        for of_group in layout.bindings().chunk_by(|a, b| a.group == b.group) {
            let number = of_group[0].group;
            let Some((group, offsets)) = &self.groups[number as usize] else {
                continue;
            };
            for &(binding, index, bound) in group.0.iter() {
                bindings.bind_element(number, binding, index, bound);
            }
            dynamic_offsets.extend(offsets);
        }
        let bytes = layout.immediate_bytes() as usize;
        self.immediates.resize(self.immediates.len().max(bytes), 0);
        bindings
            .immediates(&self.immediates[..bytes])
            .dynamic_offsets(&dynamic_offsets);
        bindings
    }

    fn resources(&self, pipeline: &RenderPipeline) -> DrawResources {
        let mut resources = DrawResources::default();
        (resources.index_buffer, resources.depth_stencil) = (self.index_buffer, self.depth_stencil);
        for (&number, &Span { address, bytes }) in &self.vertex_buffers {
            let stride = pipeline
                .0
                .strides
                .get(number as usize)
                .copied()
                .unwrap_or(0);
            resources.vertex_buffers.insert(
                number,
                VertexBuffer {
                    address,
                    bytes,
                    stride,
                },
            );
        }
        for (location, (&target, &output)) in (0..).zip(self.colors.iter().zip(&pipeline.0.outputs))
        {
            if let Some((target, (blend, write_mask))) = target.zip(output) {
                resources.colors.insert(
                    location,
                    ColorAttachment {
                        target,
                        blend,
                        write_mask,
                    },
                );
            }
        }
        resources
    }
}

impl Encoder {
    fn begin_pass(&mut self, timestamps: Option<&hal::PassTimestampWrites<'_, QuerySet>>) {
        self.pass = Pass::default();
        if let Some(writes) = timestamps {
            let write = |index: u32| Command::Timestamp(writes.query_set.clone(), index);
            self.commands
                .extend(writes.beginning_of_pass_write_index.map(write));
            self.pass
                .last_commands
                .extend(writes.end_of_pass_write_index.map(write));
        }
    }

    fn end_pass(&mut self) {
        self.commands.extend(
            std::mem::take(&mut self.pass)
                .last_commands
                .into_iter()
                .rev(),
        );
    }

    fn load(&mut self, ops: AttachmentOps, target: &TextureView, slice: u32, value: ClearValue) {
        if ops.contains(AttachmentOps::LOAD_CLEAR) {
            self.commands.push(Command::Clear(*target, slice, value));
        }
    }

    fn record_dispatch(&mut self, workgroups: Workgroups) {
        if let Some(stage) = self.pass.compute.clone() {
            let bindings = self.pass.bindings(&stage.code.reflection().layout);
            self.commands
                .push(Command::Dispatch(stage, bindings, workgroups));
        }
    }

    fn record_draw(&mut self, vertices: Vertices) {
        let pass = &mut self.pass;
        let Some(pipeline) = pass.render.clone() else {
            return;
        };
        let mut state = pipeline.0.state;
        (state.viewport, state.scissor) = (pass.viewport, pass.scissor);
        (state.stencil_reference, state.blend_constant) =
            (pass.stencil_reference, pass.blend_constant);
        let views = pass.views;
        for view in (0..u32::BITS).filter(|view| views >> view & 1 == 1) {
            state.view_index = view;
            self.commands.push(Command::Draw(Box::new(DrawCommand {
                bindings: pass.bindings(&pipeline.0.vertex.code.reflection().layout),
                resources: pass.resources(&pipeline),
                pipeline: pipeline.clone(),
                state,
                vertices,
                occlusion: pass.occlusion.clone(),
            })));
        }
    }

    fn record_indirect(
        &mut self,
        (buffer, offset): (&Buffer, u64),
        indexed: bool,
        count: u32,
        counted: Option<(&Buffer, u64)>,
    ) {
        let count_address = counted.map(|(buffer, offset)| buffer.at(offset));
        self.record_draw(Vertices::Indirect {
            address: buffer.at(offset),
            indexed,
            count,
            count_address,
        });
    }

    fn record_transfers(
        &mut self,
        buffer: &Buffer,
        texture: &Texture,
        copies: impl Iterator<Item = hal::BufferTextureCopy>,
        direction: fn(Transfer) -> Command,
    ) {
        for copy in copies {
            self.commands
                .extend(regions(&copy.texture_base, copy.size).map(|region| {
                    direction(Transfer {
                        buffer: buffer.at(0),
                        layout: copy.buffer_layout,
                        texture: *texture,
                        region,
                    })
                }));
        }
    }
}

impl hal::CommandEncoder for Encoder {
    type A = Api;

    unsafe fn begin_encoding(&mut self, _: hal::Label<'_>) -> Result<(), DeviceError> {
        Ok(())
    }

    unsafe fn discard_encoding(&mut self) {
        *self = Self::default();
    }

    unsafe fn end_encoding(&mut self) -> Result<CommandBuffer, DeviceError> {
        Ok(CommandBuffer(std::mem::take(self).commands))
    }

    unsafe fn clear_buffer(&mut self, buffer: &Buffer, range: hal::MemoryRange) {
        self.commands.push(Command::Zero(Span {
            address: buffer.at(range.start),
            bytes: range.end - range.start,
        }));
    }

    unsafe fn copy_buffer_to_buffer<T: Iterator<Item = hal::BufferCopy>>(
        &mut self,
        from: &Buffer,
        to: &Buffer,
        copies: T,
    ) {
        self.commands.extend(copies.map(|copy| Command::CopyBytes {
            from: Span {
                address: from.at(copy.src_offset),
                bytes: copy.size.get(),
            },
            to: to.at(copy.dst_offset),
        }));
    }

    unsafe fn copy_texture_to_texture<T: Iterator<Item = hal::TextureCopy>>(
        &mut self,
        from: &Texture,
        _: wgt::TextureUses,
        to: &Texture,
        copies: T,
    ) {
        for copy in copies {
            let pairs = regions(&copy.src_base, copy.size).zip(regions(&copy.dst_base, copy.size));
            self.commands
                .extend(pairs.map(|(source, target)| Command::CopyTexels {
                    from: (*from, source),
                    to: (*to, target),
                }));
        }
    }

    unsafe fn copy_buffer_to_texture<T: Iterator<Item = hal::BufferTextureCopy>>(
        &mut self,
        from: &Buffer,
        to: &Texture,
        copies: T,
    ) {
        self.record_transfers(from, to, copies, Command::Upload);
    }

    unsafe fn copy_texture_to_buffer<T: Iterator<Item = hal::BufferTextureCopy>>(
        &mut self,
        from: &Texture,
        _: wgt::TextureUses,
        to: &Buffer,
        copies: T,
    ) {
        self.record_transfers(to, from, copies, Command::Download);
    }

    unsafe fn begin_query(&mut self, set: &QuerySet, index: u32) {
        self.commands
            .push(Command::ResetQueries(set.clone(), index..index + 1));
        self.pass.occlusion = Some((set.clone(), index));
    }

    unsafe fn end_query(&mut self, _: &QuerySet, _: u32) {
        self.pass.occlusion = None;
    }

    unsafe fn write_timestamp(&mut self, set: &QuerySet, index: u32) {
        self.commands.push(Command::Timestamp(set.clone(), index));
    }

    unsafe fn reset_queries(&mut self, set: &QuerySet, range: Range<u32>) {
        self.commands
            .push(Command::ResetQueries(set.clone(), range));
    }

    unsafe fn copy_query_results(
        &mut self,
        set: &QuerySet,
        range: Range<u32>,
        buffer: &Buffer,
        offset: u64,
        stride: wgpu::BufferSize,
    ) {
        self.commands.push(Command::CopyQueries {
            from: set.clone(),
            range,
            to: buffer.at(offset),
            stride: stride.get(),
        });
    }

    unsafe fn set_bind_group(
        &mut self,
        _: &Layout,
        index: u32,
        group: &BindGroup,
        dynamic_offsets: &[u32],
    ) {
        self.pass.groups[index as usize] = Some((group.clone(), dynamic_offsets.to_vec()));
    }

    unsafe fn set_immediates(&mut self, _: &Layout, offset: u32, words: &[u32]) {
        let (bytes, all): (&[u8], _) = (bytemuck::cast_slice(words), &mut self.pass.immediates);
        all.resize(all.len().max(offset as usize + bytes.len()), 0);
        all[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    unsafe fn begin_compute_pass(&mut self, descriptor: &hal::ComputePassDescriptor<'_, QuerySet>) {
        self.begin_pass(descriptor.timestamp_writes.as_ref());
    }

    unsafe fn end_compute_pass(&mut self) {
        self.end_pass();
    }

    unsafe fn set_compute_pipeline(&mut self, pipeline: &Stage) {
        self.pass.compute = Some(pipeline.clone());
    }

    unsafe fn dispatch_workgroups(&mut self, counts: [u32; 3]) {
        self.record_dispatch(Workgroups::Direct(counts));
    }

    unsafe fn dispatch_workgroups_indirect(&mut self, buffer: &Buffer, offset: u64) {
        self.record_dispatch(Workgroups::Indirect(buffer.at(offset)));
    }

    unsafe fn begin_render_pass(
        &mut self,
        descriptor: &hal::RenderPassDescriptor<'_, QuerySet, TextureView>,
    ) -> Result<(), DeviceError> {
        self.begin_pass(descriptor.timestamp_writes.as_ref());
        self.pass.views = descriptor.multiview_mask.map_or(1, u32::from);
        for color in descriptor.color_attachments {
            let attachment = color.as_ref().map(|color| {
                let (target, slice) = (color.target.view, color.depth_slice.unwrap_or(0));
                let wgpu::Color { r, g, b, a } = color.clear_value;
                self.load(color.ops, target, slice, ClearValue::Color([r, g, b, a]));
                let from = Attachment {
                    view: target.view.id,
                    slice,
                };
                let resolve = |to: &hal::Attachment<'_, TextureView>| Command::Resolve {
                    from,
                    to: to.view.view.into(),
                };
                self.pass
                    .last_commands
                    .extend(color.resolve_target.as_ref().map(resolve));
                from
            });
            self.pass.colors.push(attachment);
        }
        if let Some(both) = &descriptor.depth_stencil_attachment {
            let (target, (depth, stencil)) = (both.target.view, both.clear_value);
            let aspects = [
                (Aspect::Depth, both.depth_ops, ClearValue::Depth(depth)),
                (
                    Aspect::Stencil,
                    both.stencil_ops,
                    ClearValue::Stencil(stencil as u8),
                ),
            ];
            for (_, ops, value) in aspects
                .into_iter()
                .filter(|(aspect, ..)| aspect.of(target.description.format).is_some())
            {
                self.load(ops, target, 0, value);
            }
            self.pass.depth_stencil = Some(target.view.into());
        }
        Ok(())
    }

    unsafe fn end_render_pass(&mut self) {
        self.end_pass();
    }

    unsafe fn set_render_pipeline(&mut self, pipeline: &RenderPipeline) {
        self.pass.render = Some(pipeline.clone());
    }

    unsafe fn set_index_buffer(
        &mut self,
        binding: hal::BufferBinding<'_, Buffer>,
        format: wgpu::IndexFormat,
    ) {
        let Span { address, bytes } = bound_span(&binding);
        let format = if format == wgpu::IndexFormat::Uint16 {
            IndexFormat::Uint16
        } else {
            IndexFormat::Uint32
        };
        self.pass.index_buffer = Some(IndexBuffer {
            address,
            bytes,
            format,
        });
    }

    unsafe fn set_vertex_buffer(&mut self, index: u32, binding: hal::BufferBinding<'_, Buffer>) {
        self.pass.vertex_buffers.insert(index, bound_span(&binding));
    }

    unsafe fn set_viewport(&mut self, area: &hal::Rect<f32>, depths: Range<f32>) {
        self.pass.viewport = Some(Viewport {
            origin: [area.x, area.y],
            size: [area.w, area.h],
            depths: [depths.start, depths.end],
        });
    }

    unsafe fn set_scissor_rect(&mut self, area: &hal::Rect<u32>) {
        self.pass.scissor = Some(Rectangle {
            origin: [area.x, area.y],
            size: [area.w, area.h],
        });
    }

    unsafe fn set_stencil_reference(&mut self, value: u32) {
        self.pass.stencil_reference = value as u8;
    }

    unsafe fn set_blend_constants(&mut self, color: &[f32; 4]) {
        self.pass.blend_constant = *color;
    }

    unsafe fn draw(&mut self, first: u32, count: u32, first_instance: u32, instances: u32) {
        self.record_draw(Vertices::Direct(DrawRange {
            first,
            count,
            base_vertex: None,
            first_instance,
            instances,
        }));
    }

    unsafe fn draw_indexed(
        &mut self,
        first: u32,
        count: u32,
        base_vertex: i32,
        first_instance: u32,
        instances: u32,
    ) {
        self.record_draw(Vertices::Direct(DrawRange {
            first,
            count,
            base_vertex: Some(base_vertex),
            first_instance,
            instances,
        }));
    }

    unsafe fn draw_indirect(&mut self, buffer: &Buffer, offset: u64, count: u32) {
        self.record_indirect((buffer, offset), false, count, None);
    }

    unsafe fn draw_indexed_indirect(&mut self, buffer: &Buffer, offset: u64, count: u32) {
        self.record_indirect((buffer, offset), true, count, None);
    }

    unsafe fn draw_indirect_count(
        &mut self,
        buffer: &Buffer,
        offset: u64,
        counts: &Buffer,
        count_offset: u64,
        most: u32,
    ) {
        self.record_indirect((buffer, offset), false, most, Some((counts, count_offset)));
    }

    unsafe fn draw_indexed_indirect_count(
        &mut self,
        buffer: &Buffer,
        offset: u64,
        counts: &Buffer,
        count_offset: u64,
        most: u32,
    ) {
        self.record_indirect((buffer, offset), true, most, Some((counts, count_offset)));
    }

    // Commands run one after another, and there is no debugger to tell.
    unsafe fn reset_all<I>(&mut self, _: I) {}
    unsafe fn transition_buffers<'a, T: Iterator<Item = hal::BufferBarrier<'a, Buffer>>>(
        &mut self,
        _: T,
    ) {
    }
    unsafe fn transition_textures<'a, T: Iterator<Item = hal::TextureBarrier<'a, Texture>>>(
        &mut self,
        _: T,
    ) {
    }
    unsafe fn insert_debug_marker(&mut self, _: &str) {}
    unsafe fn begin_debug_marker(&mut self, _: &str) {}
    unsafe fn end_debug_marker(&mut self) {}

    // The rest need a mesh pipeline or an acceleration structure, and neither can be made.
    unsafe fn draw_mesh_tasks(&mut self, _: u32, _: u32, _: u32) {}
    unsafe fn draw_mesh_tasks_indirect(&mut self, _: &Buffer, _: u64, _: u32) {}
    unsafe fn draw_mesh_tasks_indirect_count(
        &mut self,
        _: &Buffer,
        _: u64,
        _: &Buffer,
        _: u64,
        _: u32,
    ) {
    }
    unsafe fn build_acceleration_structures<'a, T>(&mut self, _: u32, _: T)
    where
        Api: 'a,
        T: IntoIterator<Item = hal::BuildAccelerationStructureDescriptor<'a, Buffer, Absent>>,
    {
    }
    unsafe fn place_acceleration_structure_barrier(
        &mut self,
        _: hal::AccelerationStructureBarrier,
    ) {
    }
    unsafe fn read_acceleration_structure_compact_size(&mut self, _: &Absent, _: &Buffer) {}
    unsafe fn copy_acceleration_structure_to_acceleration_structure(
        &mut self,
        _: &Absent,
        _: &Absent,
        _: wgt::AccelerationStructureCopy,
    ) {
    }
    unsafe fn set_acceleration_structure_dependencies(_: &[&CommandBuffer], _: &[&Absent]) {}
    unsafe fn begin_ray_tracing_pass(&mut self, _: &hal::RayTracingPassDescriptor<'_>) {}
    unsafe fn end_ray_tracing_pass(&mut self) {}
    unsafe fn set_ray_tracing_pipeline(&mut self, _: &Absent) {}
    unsafe fn trace_rays(
        &mut self,
        _: [u32; 3],
        _: hal::PipelineGroupData<'_, Buffer>,
        _: hal::PipelineGroupData<'_, Buffer>,
        _: hal::PipelineGroupData<'_, Buffer>,
    ) {
    }
}
