//! wgpu's descriptors, with what the demos always put in them.

use crate::Gpu;

pub fn flat_texture(
    [width, height]: [u32; 2],
    format: wgpu::TextureFormat,
    usage: wgpu::TextureUsages,
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d {
            width,
            height,
            depth_or_array_layers: 1,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
    }
}

pub fn empty_buffer(gpu: &Gpu, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
    gpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    })
}

/// wgpu's `create_buffer_init` would panic once the device is lost.
pub fn buffer<T: bytemuck::NoUninit>(
    gpu: &Gpu,
    items: &[T],
    usage: wgpu::BufferUsages,
) -> wgpu::Buffer {
    let buffer = empty_buffer(
        gpu,
        size_of_val(items) as u64,
        usage | wgpu::BufferUsages::COPY_DST,
    );
    gpu.queue
        .write_buffer(&buffer, 0, bytemuck::cast_slice(items));
    buffer
}

pub fn uniforms<T: bytemuck::NoUninit>(gpu: &Gpu, items: &[T]) -> wgpu::Buffer {
    buffer(gpu, items, wgpu::BufferUsages::UNIFORM)
}

/// Binds the resources in order, from binding zero.
pub fn bind_group(
    gpu: &Gpu,
    layout: &wgpu::BindGroupLayout,
    resources: &[wgpu::BindingResource<'_>],
) -> wgpu::BindGroup {
    let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
    let entries = &Vec::from_iter((0..).zip(resources.iter().cloned()).map(entry));
    gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout,
        entries,
    })
}

/// A pipeline with nothing but a vertex stage.
pub fn pipeline<'a>(
    module: &'a wgpu::ShaderModule,
    entry_point: &'a str,
) -> wgpu::RenderPipelineDescriptor<'a> {
    wgpu::RenderPipelineDescriptor {
        label: Some(entry_point),
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: Some(entry_point),
            compilation_options: Default::default(),
            buffers: &[],
        },
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        fragment: None,
        multiview_mask: None,
        cache: None,
    }
}

/// The module's only fragment stage.
pub fn fragment<'a>(
    module: &'a wgpu::ShaderModule,
    targets: &'a [Option<wgpu::ColorTargetState>],
) -> wgpu::FragmentState<'a> {
    wgpu::FragmentState {
        module,
        entry_point: None,
        compilation_options: Default::default(),
        targets,
    }
}

pub const CLEAR: wgpu::LoadOp<wgpu::Color> = wgpu::LoadOp::Clear(wgpu::Color::BLACK);

pub fn attachment(
    view: &wgpu::TextureView,
    load: wgpu::LoadOp<wgpu::Color>,
) -> wgpu::RenderPassColorAttachment<'_> {
    wgpu::RenderPassColorAttachment {
        view,
        depth_slice: None,
        resolve_target: None,
        ops: wgpu::Operations {
            load,
            store: wgpu::StoreOp::Store,
        },
    }
}

/// A pass with one colour target.
pub fn pass<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    view: &wgpu::TextureView,
    load: wgpu::LoadOp<wgpu::Color>,
) -> wgpu::RenderPass<'a> {
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(attachment(view, load))],
        ..Default::default()
    })
}
