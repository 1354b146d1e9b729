//! Interpolation, derivatives, `discard`, and a fragment shader's outputs.

use wgpu::TextureFormat::*;
use wgpu::{BindingResource, BlendFactor, BufferUsages, TextureUsages};

use crate::Case;
use crate::gpu::{Gpu, Shape, scalar};
use crate::render::{Render, SCREEN, SIZE, depth_test};
use crate::textures::storage_formats;

const INTERPOLATION: f32 = 2e-3;

/// Two triangles in perspective, one of each winding, whose corners lie on the rasteriser's grid.
/// `fields` are the varyings, and `values` give them from `n`, the vertex's own noise.
fn triangles(fields: &str, values: &str) -> String {
    format!(
        "struct Between {{ @builtin(position) at: vec4f, {fields} }}
        @vertex fn vertex(@builtin(vertex_index) i: u32) -> Between {{
            let pixel = array(vec2(0.5625, 0.25), vec2(2.3125, 7.75), vec2(9.6875, 1.5), vec2(11.75, 0.4375), vec2(11.25, 7.8125), vec2(4.1875, 7.0625))[i];
            let n = noise(i); let w = array(1.0, 2.0, 4.0, 0.5, 1.0, 2.0)[i];
            return Between(vec4(pixel / vec2(6, -4) + vec2(-1, 1), n.z, 1) * w, {values});
        }}"
    )
}

fn multisampled(source: &str) -> Render<'static> {
    let multisample = wgpu::MultisampleState {
        count: 4,
        ..Default::default()
    };
    Render {
        multisample,
        targets: vec![Some(Rgba16Float.into())],
        ..Render::new(source)
    }
}

fn interpolation(cases: &mut Vec<Case>) {
    let modes = [
        "perspective",
        "linear",
        "flat",
        "flat, either",
        "perspective, centroid",
        "linear, centroid",
        "perspective, sample",
        "linear, sample",
    ];
    for mode in modes {
        // Where a centroid is in a partly covered pixel is not defined, only that it is inside.
        let result = if mode.ends_with("centroid") {
            "select(vec4f(f32(all(in.x >= vec4(0)) && all(in.x <= vec4(1)))), in.x, covered == 15)"
        } else {
            "in.x"
        };
        let value = if mode.ends_with("centroid") {
            "vec4(vec3f(vec3(i % 3) == vec3(0, 1, 2)), n.x)"
        } else if mode.ends_with("either") {
            "noise(i / 3)"
        } else {
            "n"
        };
        let source = format!(
            "{} @fragment fn fragment(in: Between, @builtin(sample_mask) covered: u32) -> @location(0) vec4f {{ return {result}; }}",
            triangles(
                &format!("@location(3) @interpolate({mode}) x: vec4f"),
                value
            )
        );
        cases.push(Case::render(mode, INTERPOLATION, move |gpu| {
            [
                Render::new(&source).vertices(gpu, 6),
                multisampled(&source).vertices(gpu, 6),
            ]
            .concat()
        }));
    }
    let mut add = |name: &str,
                   head: &str,
                   [fields, values]: [&str; 2],
                   inputs: &str,
                   result: &str| {
        let source = format!(
            "{head} {} @fragment fn fragment(in: Between, {inputs}) -> @location(0) vec4f {{ return {result}; }}",
            triangles(fields, values)
        );
        let samples = inputs.contains("sample");
        cases.push(Case::render(name, INTERPOLATION, move |gpu| {
            if samples {
                multisampled(&source)
            } else {
                Render::new(&source)
            }
            .vertices(gpu, 6)
        }));
    };
    let plain = ["@location(0) x: vec4f", "n"];
    add("position", "", plain, "", "in.at");
    add(
        "facing",
        "enable primitive_index;",
        plain,
        "@builtin(primitive_index) index: u32, @builtin(front_facing) front: bool",
        "vec4(f32(front), f32(index), in.x.yw)",
    );
    add(
        "covered samples",
        "",
        plain,
        "@builtin(sample_mask) mask: u32",
        "vec4(f32(mask), in.at.xy, 0)",
    );
    add(
        "sample index",
        "",
        plain,
        "@builtin(sample_index) index: u32",
        "vec4(f32(index), fract(in.at.xy), 0)",
    );
    let mixed = [
        "@location(9) @interpolate(flat) a: vec2u, @location(1) b: vec3h, @location(4) unread: vec4f, @location(2) @interpolate(flat) c: i32, @location(0) d: f32",
        "bits(i).xy >> vec2(9u), vec3h(n.xyz), n, -i32(i), n.w",
    ];
    add(
        "types of varyings",
        "enable f16;",
        mixed,
        "",
        "vec4(f32(in.a.y), f32(in.b.z), f32(in.c), in.d)",
    );
    for axis in ["dpdx", "dpdy", "fwidth"] {
        add(
            &format!("fine {axis}"),
            "",
            plain,
            "",
            &format!("vec4({axis}Fine(in.x.xyz * in.x.w), {axis}Fine(in.at.x * in.at.y))"),
        );
        // A coarse derivative may be any row's or column's, and these all agree.
        let linear = ["@location(0) @interpolate(linear) x: vec4f", "n"];
        add(
            &format!("coarse {axis}"),
            "",
            linear,
            "",
            &format!("vec4({axis}Coarse(in.x.xy), {axis}(in.x.z), {axis}(7.0))"),
        );
    }
    add(
        "quad operations",
        "",
        plain,
        "",
        "vec4(quadSwapX(in.x.x), quadSwapY(in.at.y), quadSwapDiagonal(in.x.z), quadBroadcast(in.x.w, 1u))",
    );
}

/// `body` has a pixel's number `i`, a texture `t` with its sampler `s`, and a buffer `log`.
fn with_helpers(name: &str, body: &str) -> Case {
    let source = format!(
        "diagnostic(off, derivative_uniformity);
        struct Log {{ count: atomic<u32>, turns: atomic<u32>, words: array<u32> }}
        @group(0) @binding(0) var t: texture_2d<f32>; @group(0) @binding(1) var s: sampler;
        @group(0) @binding(2) var<storage, read_write> log: Log;
        fn drop_if(unwanted: bool) {{ if unwanted {{ discard; }} }}
        {} @fragment fn fragment(in: Between) -> @location(0) vec4f {{
            let i = u32(in.at.y) * {} + u32(in.at.x); let quad = u32(in.at.y) / 2 * 9 + u32(in.at.x) / 2;
            let uv = in.at.xy / 6.1;
            _ = textureSampleLevel(t, s, uv, 0); _ = log.words[0];
            {body}
        }}",
        triangles("@location(0) x: vec4f", "n"),
        SIZE[0]
    );
    Case::render(name, 0.06, move |gpu| {
        let shape = Shape {
            levels: 4,
            ..Shape::flat(Rgba32Float, 16, 16)
        };
        let view = shape.view(&gpu.texture(shape, TextureUsages::empty(), 6));
        let sampler = gpu.device.create_sampler(&wgpu::SamplerDescriptor {
            min_filter: wgpu::FilterMode::Linear,
            ..Default::default()
        });
        let log = gpu.buffer(
            &vec![0; 8 + 4 * (SIZE[0] * SIZE[1]) as usize],
            BufferUsages::STORAGE,
        );
        let resources = &[
            BindingResource::TextureView(&view),
            BindingResource::Sampler(&sampler),
            log.as_entire_binding(),
        ];
        let picture = Render {
            resources,
            ..Render::new(&source)
        }
        .vertices(gpu, 6);
        // Any count that is off by one is then out of tolerance.
        let words = gpu
            .read::<u32>(&log)
            .into_iter()
            .flat_map(|word| [word % 8, word / 8 % 8, word / 64]);
        picture
            .into_iter()
            .chain(words.map(|digit| digit as f32))
            .collect()
    })
}

fn helpers(cases: &mut Vec<Case>) {
    let all = [
        (
            "helpers write nothing",
            "atomicAdd(&log.count, 1u); log.words[i] += 5; return textureSample(t, s, uv);",
        ),
        (
            "sampling after discard",
            "log.words[i] = 1; if bits(i).x % 3 == 0 { discard; } log.words[i] = 2; atomicAdd(&log.count, 1u); return textureSample(t, s, uv);",
        ),
        (
            "a derivative after discard in a call",
            "if i % 2 == 0 { drop_if(bits(i).y % 2 == 0); log.words[i] = 3; } return dpdxFine(in.x) + dpdyFine(in.x.yzwx);",
        ),
        (
            "discard without quads",
            "drop_if(i % 5 == 0); if i % 2 == 0 { log.words[i] = 1; if i % 3 == 0 { discard; } } atomicAdd(&log.count, 1u); return in.x;",
        ),
        (
            "all are discarded",
            "log.words[i] = 4; if in.at.x > 0 { discard; } log.words[i] = 9; return textureSample(t, s, uv);",
        ),
        (
            "only discard leaves the loop",
            "var k = 0u; loop { drop_if(k > 3); if k == bits(i).z % 9 && k < 4 { break; } k++; } log.words[i] = k; return in.x;",
        ),
        (
            "sampling in a loop that quads leave apart",
            "var sum = vec4f(); for (var k = 0u; k < bits(quad).x % 4; k++) { if (quad + k) % 3 == 0 { continue; } sum += textureSample(t, s, uv * f32(k + 1)); } return sum + dpdxFine(in.x);",
        ),
        (
            "sampling after a loop that lanes leave apart",
            "var k = 0u; while k < bits(i).x % 5 { log.words[i] += k; k++; } return textureSample(t, s, uv) + dpdyFine(in.x) * f32(k);",
        ),
        (
            "sampling and discard in one loop",
            "var sum = vec4f(); for (var k = 0u; k < 2 + quad % 3; k++) { drop_if((bits(i).x + k) % 7 == 0); sum += textureSample(t, s, uv + f32(k) / 3); log.words[i] += 1; } return sum;",
        ),
        (
            "explicit levels where lanes diverge",
            "var sum = vec4f(); for (var k = 0u; k < bits(i).x % 4; k++) { sum += textureSampleLevel(t, s, uv * f32(k), f32(k)); } if i % 3 == 0 { return sum; } return sum + 1;",
        ),
        (
            "helpers leave a loop of retries",
            "let d = dpdx(in.at.x); loop { let seen = atomicLoad(&log.turns); if atomicCompareExchangeWeak(&log.turns, seen, seen + 1).exchanged { break; } } return vec4(d);",
        ),
    ];
    cases.extend(all.map(|(name, body)| with_helpers(name, body)));
}

fn outputs(cases: &mut Vec<Case>) {
    for format in storage_formats()
        .into_iter()
        .map(|(format, _)| format)
        .chain([Rgba8UnormSrgb, Bgra8UnormSrgb])
    {
        let (ty, name) = (scalar(format), format!("{format:?}"));
        let (value, tolerance) = match ty {
            "u32" => ("bits(i) % vec4(250, 100, 50, 4)", 0.0),
            "i32" => ("vec4i(bits(i) % 250) - 125", 0.0),
            _ if format == Rg11b10Ufloat => ("noise(i) * 3", 0.04),
            _ if name.contains("32") => ("noise(i) * 4 - 1", 0.0),
            _ => (
                "noise(i) * 2.5 - 1.25",
                if name.contains("16") { 1e-3 } else { 0.012 },
            ),
        };
        let source = format!(
            "{SCREEN} @fragment fn fragment(@builtin(position) at: vec4f) -> @location(0) vec4<{ty}> {{ let i = u32(at.x + at.y) % 8; return {value}; }}"
        );
        cases.push(Case::render(
            format!("target {name}"),
            tolerance,
            move |gpu| {
                Render {
                    targets: vec![Some(format.into())],
                    ..Render::new(&source)
                }
                .vertices(gpu, 3)
            },
        ));
    }
    let shaded = |head: &str, fields: &str, values: &str| {
        format!(
            "{head} {} struct Out {{ {fields} }} @fragment fn fragment(in: Between) -> Out {{ return Out({values}); }}",
            triangles("@location(0) x: vec4f", "n")
        )
    };
    let source = shaded(
        "",
        "@location(3) a: vec2u, @location(0) b: vec4f, @location(1) c: vec4f, @location(2) d: vec3f",
        "vec2u(in.at.xy), in.x, in.x, in.x.zyx",
    );
    cases.push(Case::render(
        "several targets, with gaps and masks",
        0.004,
        move |gpu| {
            let masked = wgpu::ColorTargetState {
                write_mask: wgpu::ColorWrites::GREEN | wgpu::ColorWrites::ALPHA,
                ..Rgba8Unorm.into()
            };
            Render {
                targets: vec![
                    None,
                    Some(masked),
                    Some(Rg16Float.into()),
                    Some(Rg32Uint.into()),
                ],
                ..Render::new(&source)
            }
            .vertices(gpu, 6)
        },
    ));
    let blended = |format: wgpu::TextureFormat,
                   [src_factor, dst_factor]: [BlendFactor; 2],
                   operation: wgpu::BlendOperation| {
        let both = wgpu::BlendComponent {
            src_factor,
            dst_factor,
            operation,
        };
        vec![Some(wgpu::ColorTargetState {
            blend: Some(wgpu::BlendState {
                color: both,
                alpha: both,
            }),
            ..format.into()
        })]
    };
    use BlendFactor::*;
    use wgpu::BlendOperation::*;
    let blends = [
        (Rgba8UnormSrgb, [SrcAlpha, OneMinusSrcAlpha], Add),
        (R32Float, [SrcAlpha, Dst], Subtract),
        (Rg32Float, [OneMinusSrcAlpha, Constant], ReverseSubtract),
        (Rgba16Unorm, [SrcAlphaSaturated, OneMinusSrc], Add),
        (R8Unorm, [OneMinusConstant, SrcAlpha], Add),
        (Rgba16Float, [One, One], Min),
        (Rgba16Float, [Src1, OneMinusSrc1Alpha], Add),
        (Rgba32Float, [Src1Alpha, OneMinusSrc1], Add),
    ];
    for (format, factors, operation) in blends {
        let source = match factors[0].ref_second_blend_source() {
            true => shaded(
                "enable dual_source_blending;",
                "@location(0) @blend_src(0) a: vec4f, @location(0) @blend_src(1) b: vec4f",
                "in.x, in.x.wzxy * in.x.y",
            ),
            false => shaded("", "@location(0) a: vec4f", "in.x"),
        };
        cases.push(Case::render(
            format!("blending {format:?} {factors:?}"),
            0.012,
            move |gpu| {
                Render {
                    targets: blended(format, factors, operation),
                    ..Render::new(&source)
                }
                .run(gpu, |pass| {
                    pass.set_blend_constant(wgpu::Color {
                        r: 0.5,
                        g: 0.125,
                        b: 0.75,
                        a: 0.25,
                    });
                    pass.draw(0..6, 0..2);
                })
            },
        ));
    }
    let source = shaded(
        "",
        "@location(0) a: vec4f, @builtin(sample_mask) mask: u32, @builtin(frag_depth) depth: f32",
        "in.x, u32(in.at.x + in.at.y * 3), in.x.y * 1.2",
    );
    cases.push(Case::render(
        "depth and sample mask",
        INTERPOLATION,
        move |gpu| {
            let mut render = Render {
                depth_stencil: depth_test(Depth32Float),
                ..multisampled(&source)
            };
            render.multisample.mask = 0b1101;
            render.vertices(gpu, 6)
        },
    ));
    for (fields, values) in [("", ""), (", @builtin(frag_depth) depth: f32", ", 0.5")] {
        // Which samples another alpha covers is not defined.
        let source = shaded(
            "",
            &format!("@location(0) a: vec4f{fields}"),
            &format!("vec4(in.x.xyz, f32(u32(in.at.x) % 2)){values}"),
        );
        cases.push(Case::render(
            format!("alpha to coverage{fields}"),
            INTERPOLATION,
            move |gpu: &Gpu| {
                let mut render = Render {
                    depth_stencil: depth_test(Depth16Unorm),
                    ..multisampled(&source)
                };
                render.multisample.alpha_to_coverage_enabled = true;
                render.vertices(gpu, 6)
            },
        ));
    }
}

pub(crate) fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for add in [interpolation, helpers, outputs] {
        add(&mut cases);
    }
    cases
}
