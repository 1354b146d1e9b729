//! Launches a listed pipeline once, with empty resources of the right kinds.

use wgpu::{
    BindingResource, BindingType, BufferUsages, TextureFormat, TextureSampleType, TextureUsages,
    TextureView, TextureViewDimension,
};

use crate::list::{Pipeline, Prepared, items, number, texture_format};

pub fn buffer(device: &wgpu::Device, size: u64, usage: BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    })
}

pub fn texture(
    device: &wgpu::Device,
    format: TextureFormat,
    dimension: TextureViewDimension,
    sample_count: u32,
    usage: TextureUsages,
) -> TextureView {
    let is_cube = matches!(
        dimension,
        TextureViewDimension::Cube | TextureViewDimension::CubeArray
    );
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d {
            depth_or_array_layers: if is_cube { 6 } else { 1 },
            ..Default::default()
        },
        mip_level_count: 1,
        sample_count,
        dimension: dimension.compatible_texture_dimension(),
        format,
        usage,
        view_formats: &[],
    });
    texture.create_view(&wgpu::TextureViewDescriptor {
        dimension: Some(dimension),
        ..Default::default()
    })
}

pub fn begin<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    colors: &[Option<TextureView>],
    depth: Option<&TextureView>,
) -> wgpu::RenderPass<'a> {
    let colors = Vec::from_iter(colors.iter().map(|view| {
        Some(wgpu::RenderPassColorAttachment {
            view: view.as_ref()?,
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        })
    }));
    let depth_stencil_attachment = depth.map(|view| wgpu::RenderPassDepthStencilAttachment {
        view,
        depth_ops: view
            .texture()
            .format()
            .has_depth_aspect()
            .then(Default::default),
        stencil_ops: view
            .texture()
            .format()
            .has_stencil_aspect()
            .then(Default::default),
    });
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &colors,
        depth_stencil_attachment,
        ..Default::default()
    })
}

enum Resource {
    Buffer(wgpu::Buffer),
    Sampler(wgpu::Sampler),
    View(TextureView),
}

fn resource(device: &wgpu::Device, ty: BindingType) -> Resource {
    match ty {
        BindingType::Sampler(kind) => Resource::Sampler(
            device.create_sampler(&wgpu::SamplerDescriptor {
                compare: (kind == wgpu::SamplerBindingType::Comparison)
                    .then_some(wgpu::CompareFunction::Less),
                ..Default::default()
            }),
        ),
        BindingType::Texture {
            sample_type,
            view_dimension,
            multisampled,
        } => {
            let format = match sample_type {
                TextureSampleType::Depth => TextureFormat::Depth32Float,
                TextureSampleType::Uint => TextureFormat::R8Uint,
                TextureSampleType::Sint => TextureFormat::R8Sint,
                TextureSampleType::Float { .. } => TextureFormat::R8Unorm,
            };
            let (samples, usage) = if multisampled {
                (4, TextureUsages::RENDER_ATTACHMENT)
            } else {
                (1, TextureUsages::empty())
            };
            Resource::View(texture(
                device,
                format,
                view_dimension,
                samples,
                usage | TextureUsages::TEXTURE_BINDING,
            ))
        }
        BindingType::StorageTexture {
            format,
            view_dimension,
            ..
        } => Resource::View(texture(
            device,
            format,
            view_dimension,
            1,
            TextureUsages::STORAGE_BINDING,
        )),
        _ => Resource::Buffer(buffer(
            device,
            1 << 16,
            BufferUsages::UNIFORM | BufferUsages::STORAGE,
        )),
    }
}

/// A binding array gets one element.
fn group(device: &wgpu::Device, entries: &[wgpu::BindGroupLayoutEntry]) -> wgpu::BindGroup {
    let layout = &device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries,
    });
    let resources = Vec::from_iter(
        entries
            .iter()
            .map(|entry| &*Box::leak(Box::new(resource(device, entry.ty)))),
    );
    let entries = Vec::from_iter(entries.iter().zip(resources).map(|(entry, resource)| {
        wgpu::BindGroupEntry {
            binding: entry.binding,
            resource: match (resource, entry.count.is_some()) {
                (Resource::Buffer(it), false) => it.as_entire_binding(),
                (Resource::Sampler(it), false) => BindingResource::Sampler(it),
                (Resource::View(it), false) => BindingResource::TextureView(it),
                (Resource::Buffer(it), true) => {
                    BindingResource::BufferArray(vec![it.as_entire_buffer_binding()].leak())
                }
                (Resource::Sampler(it), true) => BindingResource::SamplerArray(vec![it].leak()),
                (Resource::View(it), true) => BindingResource::TextureViewArray(vec![it].leak()),
            },
        }
    }));
    device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout,
        entries: &entries,
    })
}

/// Draws `size` vertices, or dispatches that many workgroups.
pub fn launch(device: &wgpu::Device, prepared: &Prepared, size: u32) -> wgpu::CommandBuffer {
    let (listed, (groups, immediate_bytes)) = (&prepared.listed, &prepared.bindings);
    let groups = Vec::from_iter((0..).zip(groups.iter().map(|entries| group(device, entries))));
    let immediates = vec![0; *immediate_bytes as usize];
    let mut encoder = device.create_command_encoder(&Default::default());
    match prepared.create(device).unwrap() {
        Pipeline::Compute(pipeline) => {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            groups
                .iter()
                .for_each(|(index, group)| pass.set_bind_group(*index, group, &[]));
            pass.set_immediates(0, &immediates);
            pass.dispatch_workgroups(size, 1, 1);
        }
        Pipeline::Render(pipeline) => {
            let samples = number(&listed["samples"]).max(1) as u32;
            let attach = |name: &serde_json::Value| {
                let format = texture_format(name).ok()?;
                Some(texture(
                    device,
                    format,
                    TextureViewDimension::D2,
                    samples,
                    TextureUsages::RENDER_ATTACHMENT,
                ))
            };
            let colors = Vec::from_iter(
                items(&listed["fragment"]["targets"]).map(|it| attach(&it["format"])),
            );
            let mut pass = begin(
                &mut encoder,
                &colors,
                attach(&listed["depth_format"]).as_ref(),
            );
            pass.set_pipeline(&pipeline);
            groups
                .iter()
                .for_each(|(index, group)| pass.set_bind_group(*index, group, &[]));
            pass.set_immediates(0, &immediates);
            let vertices = buffer(device, 1 << 20, BufferUsages::VERTEX);
            (0..items(&listed["vertex"]["buffers"]).count())
                .for_each(|slot| pass.set_vertex_buffer(slot as u32, vertices.slice(..)));
            pass.draw(0..size, 0..1);
        }
    }
    encoder.finish()
}
