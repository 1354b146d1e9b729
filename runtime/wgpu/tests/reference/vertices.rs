//! Vertex fetch, primitives, clipping, and the depth and stencil tests.

use wgpu::PrimitiveTopology::{self, *};
use wgpu::VertexFormat::{self, *};
use wgpu::{
    BufferUsages, IndexFormat, TextureFormat, VertexAttribute, VertexBufferLayout, VertexStepMode,
};

use crate::Case;
use crate::gpu::noise;
use crate::render::{Render, depth_test};

pub const BETWEEN: &str = "struct Between { @builtin(position) at: vec4f, @location(0) @interpolate(flat) x: vec4f }
    @fragment fn fragment(in: Between) -> @location(0) vec4f { return in.x; }
    fn pixel(i: u32) -> vec4f { return vec4((vec2f(vec2(i % 12, i / 12 % 8)) + 0.5) / vec2(6, -4) + vec2(-1, 1), 0.5, 1); }
    fn corner(i: u32) -> vec2f { return (vec2f(bits(i).xy % vec2(224, 160)) / 16 - 0.9375) / vec2(6, 4) - 1; }";

pub fn primitives(topology: PrimitiveTopology, source: &str) -> Render<'static> {
    let mut render = Render::new(format!("{source} {BETWEEN}"));
    render.primitive.topology = topology;
    render
}

/// Draws a point for each of 40 vertices, coloured with the attribute. That takes two waves.
fn fetch(format: VertexFormat) -> Case {
    let name = format!("{format:?}");
    let ty = if name.starts_with("Uint") {
        "u32"
    } else if name.starts_with("Sint") {
        "i32"
    } else {
        "f32"
    };
    let source = format!(
        "@vertex fn vertex(@builtin(vertex_index) i: u32, @location(5) x: vec4<{ty}>) -> Between {{ return Between(pixel(i), vec4f(x)); }}"
    );
    Case::render(format!("fetch {name}"), 1e-6, move |gpu| {
        // These bytes make no NaN in any float.
        let bytes = Vec::from_iter(noise(7).take(40 * 24).map(|byte| {
            if name.starts_with("Float") {
                byte & 0xbf | 0x20
            } else {
                byte
            }
        }));
        let buffer = gpu.buffer(&bytes, BufferUsages::VERTEX);
        let attributes = &[VertexAttribute {
            format,
            offset: 4 + format.size() % 4 % 3,
            shader_location: 5,
        }];
        let buffers = &[
            None,
            Some(VertexBufferLayout {
                array_stride: 24,
                step_mode: VertexStepMode::Vertex,
                attributes,
            }),
        ];
        Render {
            buffers,
            ..primitives(PointList, &source)
        }
        .run(gpu, |pass| {
            pass.set_vertex_buffer(1, buffer.slice(..));
            pass.draw(0..40, 0..1);
        })
    })
}

fn instances() -> Case {
    let source = "@vertex fn vertex(@builtin(vertex_index) i: u32, @builtin(instance_index) n: u32, @location(0) a: f32, @location(1) b: vec2f, @location(2) c: f32) -> Between {
        return Between(pixel(i + 12 * n), vec4(a, b, c));
    }";
    Case::render("instances, indices and indirect draws", 0.0, move |gpu| {
        let numbers = gpu.buffer(
            bytemuck::cast_slice(&Vec::from_iter((0..64).map(|n| n as f32))),
            BufferUsages::VERTEX,
        );
        let indices = gpu.buffer(
            bytemuck::cast_slice(&[9_u16, 1, 4, 2, 7, 3]),
            BufferUsages::INDEX,
        );
        let arguments = gpu.buffer(
            bytemuck::cast_slice(&[2_i32, 1, 3, 4, 3, 1, 6, 5, 2, 1, 3, -1, 6, 1]),
            BufferUsages::INDIRECT,
        );
        let attributes = [
            wgpu::vertex_attr_array![0 => Float32],
            wgpu::vertex_attr_array![1 => Float32x2],
            wgpu::vertex_attr_array![2 => Float32],
        ];
        let steps = [
            (4, VertexStepMode::Vertex),
            (12, VertexStepMode::Instance),
            (0, VertexStepMode::Vertex),
        ];
        let buffers = &Vec::from_iter(steps.into_iter().zip(&attributes).map(
            |((array_stride, step_mode), attributes)| {
                Some(VertexBufferLayout {
                    array_stride,
                    step_mode,
                    attributes,
                })
            },
        ));
        Render {
            buffers,
            ..primitives(PointList, source)
        }
        .run(gpu, |pass| {
            (0..3).for_each(|slot| {
                pass.set_vertex_buffer(slot, numbers.slice(8 * u64::from(slot)..))
            });
            pass.set_index_buffer(indices.slice(2..), IndexFormat::Uint16);
            pass.draw(3..7, 0..2);
            pass.draw_indexed(1..4, 2, 2..4);
            pass.multi_draw_indirect_count(&arguments, 0, &arguments, 0, 2);
            pass.draw_indexed_indirect(&arguments, 32);
        })
    })
}

fn topologies(cases: &mut Vec<Case>) {
    let source = "@vertex fn vertex(@builtin(vertex_index) i: u32) -> Between { return Between(vec4(corner(i), 0.5, 1), noise(i)); }";
    for cull_mode in [None, Some(wgpu::Face::Back), Some(wgpu::Face::Front)] {
        cases.push(Case::render(
            format!("strips, culling {cull_mode:?}"),
            0.0,
            move |gpu| {
                let indices = gpu.buffer(
                    bytemuck::cast_slice(&[0, 1, 2, 3, 4, u32::MAX, 7, 8, 9, 10]),
                    BufferUsages::INDEX,
                );
                let mut render = primitives(TriangleStrip, source);
                (
                    render.primitive.cull_mode,
                    render.primitive.strip_index_format,
                ) = (cull_mode, Some(IndexFormat::Uint32));
                render.run(gpu, |pass| {
                    pass.set_index_buffer(indices.slice(..), IndexFormat::Uint32);
                    pass.draw_indexed(0..10, 0, 0..1);
                })
            },
        ));
    }
    cases.push(Case::render(
        "many triangles keep their order, in a viewport and a scissor",
        0.0,
        move |gpu| {
            primitives(TriangleList, source).run(gpu, |pass| {
                pass.set_viewport(0.0, 0.0, 6.0, 8.0, 0.0, 1.0);
                pass.draw(0..120, 0..1);
                pass.set_viewport(0.0, 0.0, 12.0, 8.0, 0.0, 1.0);
                pass.set_scissor_rect(5, 1, 6, 5);
                pass.draw(120..129, 0..1);
            })
        },
    ));
    let edges = "@vertex fn vertex(@builtin(vertex_index) i: u32) -> Between { return Between(pixel(array(13u, 19, 73, 19, 79, 73, 19, 22, 79)[i]), noise(i)); }";
    cases.push(Case::render(
        "edges through pixel centres",
        0.0,
        move |gpu| primitives(TriangleList, edges).vertices(gpu, 9),
    ));
    // Vulkan leaves the ends of a line open, so these reach beyond the target.
    let lines = "@vertex fn vertex(@builtin(vertex_index) i: u32) -> Between {
        return Between(vec4(array(vec2(-1.5, 0.4), vec2(1.5, 0.4), vec2(0.3, 1.5), vec2(0.3, -1.5))[i], 0.5, 1), noise(i));
    }";
    cases.push(Case::render("lines", 0.0, move |gpu| {
        primitives(LineList, lines).vertices(gpu, 4)
    }));
}

fn clipping_and_tests(cases: &mut Vec<Case>) {
    let deep = "@vertex fn vertex(@builtin(vertex_index) i: u32) -> Between { return Between(vec4(corner(i), noise(i).x * 1.6 - 0.3, 1), noise(i)); }";
    for unclipped_depth in [false, true] {
        cases.push(Case::render(
            format!("depth, unclipped {unclipped_depth}"),
            2e-3,
            move |gpu| {
                let mut render = Render {
                    depth_stencil: depth_test(TextureFormat::Depth32Float),
                    ..primitives(TriangleList, deep)
                };
                render.primitive.unclipped_depth = unclipped_depth;
                render.run(gpu, |pass| {
                    pass.set_viewport(0.0, 0.0, 12.0, 8.0, 0.125, 0.75);
                    pass.draw(0..18, 0..1);
                })
            },
        ));
    }
    cases.push(Case::render("biased depth without a fragment shader", 2e-3, |gpu| {
        let source = "@vertex fn vertex(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f { return vec4(vec2f(vec2(i & 1, i >> 1)) * 4 - 1, noise(i).x * 0.7, 1); }";
        let mut state = depth_test(TextureFormat::Depth16Unorm);
        state.as_mut().unwrap().bias = wgpu::DepthBiasState { constant: 1000, slope_scale: 2.0, clamp: 0.0 };
        Render { depth_stencil: state, targets: Vec::new(), ..Render::new(source) }.vertices(gpu, 3)
    }));
    cases.push(Case::render("stencil", 2e-3, move |gpu| {
        use wgpu::StencilOperation::*;
        let face = |compare, [fail_op, depth_fail_op, pass_op]: [_; 3]| wgpu::StencilFaceState {
            compare,
            fail_op,
            depth_fail_op,
            pass_op,
        };
        let mut state = depth_test(TextureFormat::Depth24PlusStencil8);
        state.as_mut().unwrap().stencil = wgpu::StencilState {
            front: face(
                wgpu::CompareFunction::Greater,
                [Invert, DecrementWrap, IncrementClamp],
            ),
            back: face(
                wgpu::CompareFunction::NotEqual,
                [Zero, IncrementWrap, Replace],
            ),
            read_mask: 0x0f,
            write_mask: 0x3f,
        };
        Render {
            depth_stencil: state,
            ..primitives(TriangleList, deep)
        }
        .run(gpu, |pass| {
            pass.set_stencil_reference(0x15);
            pass.draw(0..30, 0..1);
        })
    }));
    cases.push(Case::render("clip distances, and a vertex behind the eye", 5e-3, |gpu| {
        let source = "enable clip_distances;
            struct Between { @builtin(position) at: vec4f, @location(0) x: vec4f, @builtin(clip_distances) cut: array<f32, 5> }
            @vertex fn vertex(@builtin(vertex_index) i: u32) -> Between {
                let at = array(vec4(-3, -2, 0.5, 2), vec4(3.1, -2.3, 1, 2), vec4(0.2, 2, -0.6, -0.5))[i];
                return Between(at, noise(i), array(1, at.x + 0.63 * at.w, 2, 3, 0.71 * at.w - at.x - at.y));
            }
            @fragment fn fragment(@location(0) x: vec4f) -> @location(0) vec4f { return x; }";
        Render::new(source).vertices(gpu, 3)
    }));
}

pub(crate) fn cases() -> Vec<Case> {
    let formats = [
        Uint8,
        Uint8x2,
        Uint8x4,
        Sint8,
        Sint8x2,
        Sint8x4,
        Unorm8,
        Unorm8x2,
        Unorm8x4,
        Snorm8,
        Snorm8x2,
        Snorm8x4,
        Uint16,
        Uint16x2,
        Uint16x4,
        Sint16,
        Sint16x2,
        Sint16x4,
        Unorm16,
        Unorm16x2,
        Unorm16x4,
        Snorm16,
        Snorm16x2,
        Snorm16x4,
        Float16,
        Float16x2,
        Float16x4,
        Float32,
        Float32x2,
        Float32x3,
        Float32x4,
        Uint32,
        Uint32x2,
        Uint32x3,
        Uint32x4,
        Sint32,
        Sint32x2,
        Sint32x3,
        Sint32x4,
        Unorm10_10_10_2,
        Unorm8x4Bgra,
    ];
    let mut cases = Vec::from_iter(formats.map(fetch).into_iter().chain([instances()]));
    topologies(&mut cases);
    clipping_and_tests(&mut cases);
    cases
}
