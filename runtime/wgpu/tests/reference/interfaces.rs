//! What a driver has to set up around a shader: its rarer inputs and outputs, and its memory.

use wgpu::{BufferUsages, PrimitiveTopology::PointList, TextureFormat};

use crate::Case;
use crate::gpu::{Gpu, Shape};
use crate::render::{Render, SCREEN, depth_test};
use crate::vertices::primitives;

/// Two triangles that cover the target, each with its own flat values.
const QUAD: &str = "
    struct Out {
        @location(7) @interpolate(flat) a: vec2f, @builtin(position) at: vec4f,
        @location(0) unread: f32, @location(3) b: f32, @location(1) @interpolate(flat) c: u32,
    }
    @vertex fn vertex(@builtin(vertex_index) i: u32) -> Out {
        let corner = vec2f(vec2(0x32u >> i, 0x2cu >> i) & vec2(1));
        return Out(noise(i).xy, vec4(corner * vec2(2.5, 2) - 1, 0.5, 1), 9, corner.x, i + 5);
    }";

fn inputs(cases: &mut Vec<Case>) {
    for (name, inputs, color) in [
        (
            "the primitive's index alone",
            "@builtin(primitive_index) n: u32",
            "vec4(f32(n), 2, 3, 4)",
        ),
        (
            "the primitive's index after others",
            "@builtin(primitive_index) n: u32, @location(3) b: f32, @location(1) @interpolate(flat) c: u32",
            "vec4(f32(n), b, f32(c), 4)",
        ),
        (
            "locations in any order",
            "@location(3) b: f32, @location(7) @interpolate(flat) a: vec2f, @location(1) @interpolate(flat) c: u32",
            "vec4(a, b, f32(c))",
        ),
    ] {
        let source = format!(
            "enable primitive_index; {QUAD} @fragment fn fragment({inputs}) -> @location(0) vec4f {{ return {color}; }}"
        );
        cases.push(Case::render(name, 1e-5, move |gpu| {
            Render::new(&source).vertices(gpu, 6)
        }));
    }
    cases.push(Case::render("the draw's index", 0.0, |gpu| {
        let source = "enable draw_index;
            @vertex fn vertex(@builtin(vertex_index) i: u32, @builtin(instance_index) n: u32, @builtin(draw_index) d: u32) -> Between {
                return Between(pixel(i + 12 * n), vec4f(vec4(i, n, d, 1)));
            }";
        let draws = gpu.buffer(bytemuck::cast_slice(&[2, 1, 3, 0, 3, 2, 1, 2, 1, 1, 9, 6]), BufferUsages::INDIRECT);
        primitives(PointList, source).run(gpu, |pass| pass.multi_draw_indirect_count(&draws, 0, &draws, 8, 3))
    }));
}

fn outputs(cases: &mut Vec<Case>) {
    for (name, covers) in [
        ("a sample mask alone", false),
        ("a sample mask and alpha to coverage", true),
    ] {
        let source = format!(
            "{SCREEN} struct Out {{ @location(0) color: vec4f, @builtin(sample_mask) mask: u32 }}
            @fragment fn fragment(@builtin(position) at: vec4f) -> Out {{
                return Out(vec4(1, 0, 1, f32(u32(at.y) % 2)), u32(at.x) + 3);
            }}"
        );
        cases.push(Case::render(name, 1e-3, move |gpu| {
            let mut render = Render::new(&source);
            render.targets = vec![Some(TextureFormat::Rgba16Float.into())];
            (
                render.multisample.count,
                render.multisample.alpha_to_coverage_enabled,
            ) = (4, covers);
            render.vertices(gpu, 3)
        }));
    }
    for (name, fragment) in [
        (
            "a fragment shader without effect",
            "@fragment fn fragment(@location(3) b: f32) { _ = b; }",
        ),
        (
            "a fragment shader that only discards",
            "@fragment fn fragment(@location(3) b: f32) { if b < 0.4 { discard; } }",
        ),
        (
            "a fragment shader that only writes depth",
            "@fragment fn fragment(@builtin(position) at: vec4f) -> @builtin(frag_depth) f32 { return at.x / 16; }",
        ),
        (
            "a depth test before a discard",
            "@fragment @early_depth_test(force) fn fragment(@location(3) b: f32) { if b < 0.4 { discard; } }",
        ),
    ] {
        cases.push(Case::render(name, 0.0, move |gpu| {
            let mut render = Render::new(format!("{QUAD} {fragment}"));
            (render.targets, render.depth_stencil) =
                (Vec::new(), depth_test(TextureFormat::Depth32Float));
            render.vertices(gpu, 3)
        }));
    }
}

fn unused_second_source(gpu: &Gpu) -> Vec<f32> {
    let mut render = Render::new(format!(
        "enable dual_source_blending; {SCREEN}
        struct Out {{ @location(0) @blend_src(0) a: vec4f, @location(0) @blend_src(1) b: vec4f }}
        @fragment fn fragment(@builtin(position) at: vec4f) -> Out {{ return Out(vec4(at.xy, 1, 0.5), vec4(7)); }}"
    ));
    render.targets = vec![Some(wgpu::ColorTargetState {
        blend: Some(wgpu::BlendState::ALPHA_BLENDING),
        ..TextureFormat::Rgba16Float.into()
    })];
    render.vertices(gpu, 3)
}

fn large_variables(gpu: &Gpu) -> Vec<f32> {
    let table = Vec::from_iter((0..60_u32).map(|it| it * it % 37));
    let source = format!(
        "const TABLE = array<u32, 60>({});
        fn mixed(key: u32) -> u32 {{
            var own: array<u32, 400>;
            for (var n = 0u; n < 60; n++) {{ own[(key + 7 * n) % 400] = TABLE[(key + n) % 60]; }}
            return own[(key + 21) % 400] + 100 * own[(8 * key) % 400];
        }}
        struct Out {{ @builtin(position) at: vec4f, @location(0) @interpolate(flat) n: u32 }}
        @vertex fn vertex(@builtin(vertex_index) i: u32) -> Out {{
            return Out(vec4(vec2f(vec2(i & 1, i >> 1)) * 4 - 1, 0.5, 1), mixed(i + 3));
        }}
        @fragment fn fragment(in: Out) -> @location(0) vec4f {{
            return vec4f(vec4(in.n, mixed(u32(in.at.x)), mixed(u32(in.at.y) + in.n), 1));
        }}",
        format!("{table:?}").trim_matches(['[', ']'])
    );
    Render::new(source).vertices(gpu, 3)
}

/// Each of eight groups has a texture between two buffers, and some of those have dynamic offsets.
fn eight_groups(gpu: &Gpu) -> Vec<f32> {
    let is_dynamic = |group: u32, binding: u32| (group + binding).is_multiple_of(3);
    let layouts = Vec::from_iter((0..8).map(|group| {
        let entries = [0, 1, 2].map(|binding| wgpu::BindGroupLayoutEntry {
            binding: 2 * binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: match binding {
                1 => wgpu::BindingType::Texture {
                    sample_type: wgpu::TextureSampleType::Uint,
                    view_dimension: wgpu::TextureViewDimension::D2,
                    multisampled: false,
                },
                _ => wgpu::BindingType::Buffer {
                    ty: match binding {
                        0 => wgpu::BufferBindingType::Uniform,
                        _ => wgpu::BufferBindingType::Storage { read_only: false },
                    },
                    has_dynamic_offset: is_dynamic(group, binding),
                    min_binding_size: None,
                },
            },
            count: None,
        });
        gpu.device
            .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label: None,
                entries: &entries,
            })
    }));
    let layout = gpu
        .device
        .create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &Vec::from_iter(layouts.iter().map(Some)),
            immediate_size: 4,
        });
    let each =
        |text: &str| String::from_iter((0..8).map(|group| text.replace('#', &group.to_string())));
    let source = format!(
        "var<immediate> more: u32; {} @compute @workgroup_size(1) fn main() {{ {} }}",
        each("@group(#) @binding(0) var<uniform> u#: u32; @group(#) @binding(2) var t#: texture_2d<u32>;
            @group(#) @binding(4) var<storage, read_write> s#: u32;"),
        each("s# = u# + 1000 * textureDimensions(t#).x + more;"),
    );
    let pipeline = gpu.compute_pipeline(&source, Some(&layout));
    let input = gpu.buffer(
        bytemuck::cast_slice(&Vec::from_iter(0..1024_u32)),
        BufferUsages::UNIFORM,
    );
    let output = gpu.buffer(&[0; 4096], BufferUsages::STORAGE);
    gpu.submit(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        for (group, layout) in (0..).zip(&layouts) {
            let shape = Shape::flat(TextureFormat::R8Uint, group + 1, 1);
            let view = shape.view(&gpu.texture(shape, wgpu::TextureUsages::empty(), 1));
            let [given, result] = [&input, &output].map(|buffer| {
                wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                    buffer,
                    offset: 512 * u64::from(group),
                    size: wgpu::BufferSize::new(4),
                })
            });
            let entries = Vec::from_iter(
                [0, 2, 4]
                    .into_iter()
                    .zip([given, wgpu::BindingResource::TextureView(&view), result])
                    .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }),
            );
            let made = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout,
                entries: &entries,
            });
            let offsets = [0, 2]
                .into_iter()
                .filter(|&binding| is_dynamic(group, binding));
            pass.set_bind_group(group, &made, &Vec::from_iter(offsets.map(|_| 256)));
        }
        pass.set_immediates(0, &50_000_u32.to_le_bytes());
        pass.dispatch_workgroups(1, 1, 1);
    });
    Vec::from_iter(
        gpu.read::<u32>(&output)
            .into_iter()
            .step_by(64)
            .map(|it| it as f32),
    )
}

pub(crate) fn cases() -> Vec<Case> {
    let mut cases = vec![
        Case::render(
            "scratch memory and constants in both stages",
            0.0,
            large_variables,
        ),
        Case::render(
            "a second blend source that is not used",
            0.0,
            unused_second_source,
        ),
        Case::compute("eight groups", 0.0, eight_groups),
    ];
    inputs(&mut cases);
    outputs(&mut cases);
    cases
}
