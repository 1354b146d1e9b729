//! Copies, dynamic offsets, immediates, indirect dispatches and queries.

use wgpu::{BufferUsages, TextureFormat, TextureUsages, TextureViewDimension};

use crate::Case;
use crate::gpu::{Gpu, Shape, noise};
use crate::render::{Render, SCREEN};

fn floats<T: Into<f64>>(numbers: Vec<T>) -> Vec<f32> {
    numbers
        .into_iter()
        .map(|number| number.into() as f32)
        .collect()
}

fn offsets_and_immediates(gpu: &Gpu) -> Vec<f32> {
    let entry = |binding: u32, ty: wgpu::BufferBindingType| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty,
            has_dynamic_offset: true,
            min_binding_size: None,
        },
        count: None,
    };
    let entries = &[
        entry(1, wgpu::BufferBindingType::Storage { read_only: false }),
        entry(0, wgpu::BufferBindingType::Uniform),
    ];
    let group_layout = gpu
        .device
        .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries,
        });
    let layout = gpu
        .device
        .create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[None, Some(&group_layout)],
            immediate_size: 16,
        });
    let source = "@group(1) @binding(0) var<uniform> given: vec4u; @group(1) @binding(1) var<storage, read_write> out: array<u32>;
        var<immediate> now: vec4u;
        @compute @workgroup_size(2) fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
            out[id.x] = given[id.x % 4] + now[id.x % 4] * 100 + groups.x * 1000 + arrayLength(&out) * 10000;
        }";
    let pipeline = gpu.compute_pipeline(source, Some(&layout));
    let input = gpu.buffer(
        bytemuck::cast_slice(&Vec::from_iter(0..200_u32)),
        BufferUsages::UNIFORM | BufferUsages::INDIRECT,
    );
    let output = gpu.buffer(&[0; 800], BufferUsages::STORAGE);
    let part = |buffer, offset: u64, size: u64| {
        wgpu::BindingResource::Buffer(wgpu::BufferBinding {
            buffer,
            offset,
            size: wgpu::BufferSize::new(size),
        })
    };
    let group = gpu.group(
        &group_layout,
        &[part(&input, 256, 16), part(&output, 0, 28)],
    );
    gpu.submit(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(1, &group, &[0, 512]);
        pass.set_immediates(0, bytemuck::cast_slice(&[1_u32, 2, 3, 4]));
        pass.dispatch_workgroups(2, 1, 1);
        pass.set_bind_group(1, &group, &[256, 256]);
        pass.set_immediates(4, bytemuck::cast_slice(&[7_u32]));
        pass.dispatch_workgroups_indirect(&input, 12);
    });
    floats(gpu.read::<u32>(&output))
}

fn copies(format: TextureFormat, dimension: TextureViewDimension) -> Case {
    Case::compute(
        format!("copies {format:?} {dimension:?}"),
        0.0,
        move |gpu| {
            let shape = Shape {
                format,
                dimension,
                size: [16, 16, 6],
                levels: 2,
                samples: 1,
            };
            let [first, second] =
                [1, 2].map(|seed| gpu.texture(shape, TextureUsages::empty(), seed));
            let buffer = gpu.buffer(
                &Vec::from_iter(noise(5).take(256 * 25)),
                BufferUsages::empty(),
            );
            let at = |texture, mip_level: u32, [x, y, z]: [u32; 3]| wgpu::TexelCopyTextureInfo {
                texture,
                mip_level,
                origin: wgpu::Origin3d { x, y, z },
                aspect: wgpu::TextureAspect::All,
            };
            let in_buffer = |offset: u64| wgpu::TexelCopyBufferInfo {
                buffer: &buffer,
                layout: wgpu::TexelCopyBufferLayout {
                    offset,
                    bytes_per_row: Some(256),
                    rows_per_image: Some(9),
                },
            };
            let size = |width: u32, height: u32| wgpu::Extent3d {
                width,
                height,
                depth_or_array_layers: 2,
            };
            gpu.submit(|encoder| {
                encoder.copy_buffer_to_texture(in_buffer(32), at(&first, 0, [4, 8, 3]), size(8, 4));
                encoder.copy_texture_to_texture(
                    at(&first, 0, [8, 4, 2]),
                    at(&second, 1, [0, 0, 1]),
                    size(4, 8),
                );
                encoder.clear_buffer(&buffer, 0, None);
                encoder.copy_texture_to_buffer(
                    at(&second, 1, [0, 0, 1]),
                    in_buffer(16),
                    size(8, 8),
                );
            });
            floats(gpu.read::<u16>(&buffer))
        },
    )
}

fn queries(gpu: &Gpu) -> Vec<f32> {
    let set = |ty| {
        gpu.device.create_query_set(&wgpu::QuerySetDescriptor {
            label: None,
            ty,
            count: 2,
        })
    };
    let samples = set(wgpu::QueryType::Occlusion);
    let times = set(wgpu::QueryType::Timestamp);
    let source = format!(
        "{SCREEN} @fragment fn fragment(@builtin(position) at: vec4f) -> @location(0) vec4f {{ if at.x > 4 {{ discard; }} return at; }}"
    );
    let pipeline = Render::new(source).pipeline(gpu);
    let shape = Shape::flat(TextureFormat::Rgba32Float, 8, 8);
    let view = &shape.view(
        &gpu.device
            .create_texture(&shape.descriptor(TextureUsages::RENDER_ATTACHMENT)),
    );
    let results = gpu.buffer(&[0; 512], BufferUsages::QUERY_RESOLVE);
    gpu.submit(|encoder| {
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view,
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })],
            occlusion_query_set: Some(&samples),
            timestamp_writes: Some(wgpu::RenderPassTimestampWrites {
                query_set: &times,
                beginning_of_pass_write_index: Some(0),
                end_of_pass_write_index: Some(1),
            }),
            ..Default::default()
        });
        pass.set_pipeline(&pipeline);
        for (query, x) in [(0, 5), (1, 2)] {
            pass.set_scissor_rect(x, 0, 3, 8);
            pass.begin_occlusion_query(query);
            pass.draw(0..3, 0..1);
            pass.end_occlusion_query();
        }
        drop(pass);
        encoder.resolve_query_set(&samples, 0..2, &results, 0);
        encoder.resolve_query_set(&times, 0..2, &results, 256);
    });
    let results = gpu.read::<u64>(&results);
    [results[0] > 0, results[1] > 0, results[33] > results[32]]
        .map(f32::from)
        .into()
}

pub(crate) fn cases() -> Vec<Case> {
    vec![
        Case::compute(
            "dynamic offsets, immediates and an indirect dispatch",
            0.0,
            offsets_and_immediates,
        ),
        copies(TextureFormat::Rgba8Uint, TextureViewDimension::D2Array),
        copies(TextureFormat::R16Uint, TextureViewDimension::D3),
        copies(TextureFormat::Bc1RgbaUnorm, TextureViewDimension::D2Array),
        Case::render("queries", 0.0, queries),
    ]
}
