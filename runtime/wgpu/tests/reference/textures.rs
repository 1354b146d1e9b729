//! Every texture built-in, on every dimension that has it.

use wgpu::TextureFormat::{self, *};
use wgpu::TextureViewDimension::{self as Dimension, *};
use wgpu::{
    AddressMode, BindingResource, FilterMode, MipmapFilterMode, SamplerDescriptor, TextureUsages,
};

use crate::Case;
use crate::gpu::{Gpu, PROBES, Shape, scalar};
use crate::render::{Render, SCREEN, SIZE};

/// Filter weights have eight bits on GPUs, and texels go up to two.
const FILTERING: f32 = 0.02;

/// The level of detail is approximate too.
const DERIVED_LEVEL: f32 = 0.06;

const EXACT: f32 = 1e-6;

fn shape(format: TextureFormat, dimension: Dimension) -> Shape {
    let (size, levels) = match dimension {
        D1 => ([16, 1, 1], 1),
        D2 => ([16, 8, 1], 3),
        D2Array => ([8, 16, 3], 3),
        D3 => ([8, 4, 16], 3),
        Cube => ([8, 8, 6], 3),
        CubeArray => ([8, 8, 18], 3),
    };
    Shape {
        format,
        dimension,
        size,
        levels,
        samples: 1,
    }
}

fn sampler(filter: FilterMode, mode: AddressMode) -> SamplerDescriptor<'static> {
    SamplerDescriptor {
        address_mode_u: mode,
        address_mode_v: mode,
        address_mode_w: mode,
        mag_filter: filter,
        min_filter: filter,
        mipmap_filter: if filter == FilterMode::Linear {
            MipmapFilterMode::Linear
        } else {
            MipmapFilterMode::Nearest
        },
        ..Default::default()
    }
}

fn smooth() -> SamplerDescriptor<'static> {
    sampler(FilterMode::Linear, AddressMode::Repeat)
}

fn comparing(base: SamplerDescriptor<'static>) -> SamplerDescriptor<'static> {
    SamplerDescriptor {
        compare: Some(wgpu::CompareFunction::LessEqual),
        ..base
    }
}

/// Spells out `AT` (coordinates and layer), `AT_FACE` (the same, away from a cube's corners),
/// `TEXEL`, `OFFSET`, `DX` and `DY` for a dimension.
fn spell(call: &str, shape: Shape) -> String {
    let (axes, count) = match shape.dimension {
        D1 => ("x", 1),
        D2 | D2Array => ("xy", 2),
        _ => ("xyz", 3),
    };
    let is_array = matches!(shape.dimension, D2Array | CubeArray);
    let layer = |text: &'static str| if is_array { text } else { "" };
    let along = |axis: usize| {
        format!(
            "vec{count}({})",
            Vec::from_iter((0..count).map(|own| if own == axis { "slope" } else { "0.0" }))
                .join(", ")
        )
    };
    call.replace("AT_FACE", &format!("on_edge(p.xyz, i){}", layer(", i % 3")))
        .replace("AT", &format!("p.{axes}{}", layer(", i32(i % 5) - 1")))
        .replace(
            "TEXEL",
            &format!("(bits(i) % vec4(4u, 2, 4, 1)).{axes}{}", layer(", i % 3")),
        )
        .replace("OFFSET", &format!("vec3(-3, 2, 5).{axes}"))
        .replace("DX", &along(0))
        .replace("DY", &along(1))
}

fn declarations(shape: Shape, sampler: Option<&SamplerDescriptor<'_>>) -> String {
    let kind = sampler.map(|sampler| {
        if sampler.compare.is_some() {
            "sampler_comparison"
        } else {
            "sampler"
        }
    });
    let sampler = kind.map_or(String::new(), |kind| {
        format!("@group(0) @binding(1) var s: {kind};")
    });
    format!("@group(0) @binding(0) var t: {}; {sampler}", shape.wgsl())
}

fn with_resources<T>(
    gpu: &Gpu,
    shape: Shape,
    sampler: Option<&SamplerDescriptor<'_>>,
    work: impl FnOnce(&[BindingResource<'_>]) -> T,
) -> T {
    let view = shape.view(&gpu.texture(shape, TextureUsages::empty(), 1));
    let sampler = sampler.map(|sampler| gpu.device.create_sampler(sampler));
    work(&Vec::from_iter(
        [BindingResource::TextureView(&view)]
            .into_iter()
            .chain(sampler.as_ref().map(BindingResource::Sampler)),
    ))
}

fn name(call: &str, shape: Shape, sampler: Option<&SamplerDescriptor<'_>>) -> String {
    let how = sampler.map(|s| {
        format!(
            " {:?} {:?} {:?} {:?}",
            s.mag_filter, s.mipmap_filter, s.address_mode_u, s.compare
        )
    });
    format!(
        "{call} {:?} {:?}{}",
        shape.dimension,
        shape.format,
        how.unwrap_or_default()
    )
}

/// `call` at scattered points of a compute shader.
fn scattered(
    call: &str,
    shape: Shape,
    sampler: Option<SamplerDescriptor<'static>>,
    tolerance: f32,
) -> Case {
    let source = format!(
        "{}
        fn on_edge(p: vec3f, i: u32) -> vec3f {{
            let v = vec3(select(-1.0, 1.0, p.x > 0), p.y / 1.5, p.z / 2);
            return array(v, v.zxy, v.yzx)[i / 3 % 3];
        }}
        fn probe(i: u32) -> vec4f {{
            let p = noise(i) * 3 - 1.5; let q = noise(i + 99); let slope = exp2(3 * q.x - 4);
            return vec4f(vec4({}));
        }}",
        declarations(shape, sampler.as_ref()),
        spell(call, shape)
    );
    Case::compute(name(call, shape, sampler.as_ref()), tolerance, move |gpu| {
        with_resources(gpu, shape, sampler.as_ref(), |resources| {
            gpu.compute(&source, resources, PROBES)
        })
    })
}

/// `call` across the screen, where the texture is two or three times too large.
fn across_screen(call: &str, shape: Shape, sampler: SamplerDescriptor<'static>) -> Case {
    // A cube's derivatives are approximate near the edge of a face, so its directions stay on one.
    let is_cube = matches!(shape.dimension, Cube | CubeArray);
    let p = if is_cube {
        "vec3(at.xy / 7.3 - 0.7, 1).yzx"
    } else {
        "vec3(at.x / 6.1, at.y / 7.3, 0.3)"
    };
    let source = format!(
        "{} {SCREEN} @fragment fn fragment(@builtin(position) at: vec4f) -> @location(0) vec4f {{
            let i = u32(at.y) / 2 * {} + u32(at.x) / 2; let p = {p}; let q = noise(i);
            return vec4({});
        }}",
        declarations(shape, Some(&sampler)),
        SIZE[0],
        spell(call, shape)
    );
    Case::render(
        name(call, shape, Some(&sampler)),
        DERIVED_LEVEL,
        move |gpu| {
            with_resources(gpu, shape, Some(&sampler), |resources| {
                Render {
                    resources,
                    ..Render::new(&source)
                }
                .vertices(gpu, 3)
            })
        },
    )
}

/// `call`, and if the dimension allows it, the same with an offset.
fn and_offset(call: &str, dimension: Dimension) -> Vec<String> {
    let offset = call.replace("#", ", OFFSET");
    [call.replace("#", "")]
        .into_iter()
        .chain(matches!(dimension, D2 | D2Array | D3).then_some(offset))
        .collect()
}

fn sampling(cases: &mut Vec<Case>) {
    for dimension in [D1, D2, D2Array, D3, Cube, CubeArray] {
        let color = shape(Rgba32Float, dimension);
        let depth = shape(Depth16Unorm, dimension);
        let calls = |call: &str| and_offset(call, dimension);
        cases.extend(
            calls("textureSample(t, s, AT#)")
                .iter()
                .map(|call| across_screen(call, color, smooth())),
        );
        cases.extend(
            calls("textureSampleLevel(t, s, AT, 3 * q.x - 0.5#)")
                .iter()
                .map(|call| scattered(call, color, Some(smooth()), FILTERING)),
        );
        if dimension == D1 {
            continue;
        }
        cases.extend(
            calls("textureSampleBias(t, s, AT, q.x#)")
                .iter()
                .map(|call| across_screen(call, color, smooth())),
        );
        cases.extend(
            calls("textureSampleLevel(t, s, AT, 0#)")
                .iter()
                .map(|call| scattered(call, color, Some(smooth()), FILTERING)),
        );
        cases.extend(
            calls("textureSampleGrad(t, s, AT, DX, DY#)")
                .iter()
                .map(|call| scattered(call, color, Some(smooth()), DERIVED_LEVEL)),
        );
        if dimension == D3 {
            continue;
        }
        for call in [
            "textureSample(t, s, AT#)",
            "textureSampleCompare(t, s, AT, q.y#)",
        ] {
            let sampler = if call.contains("Compare") {
                comparing(smooth())
            } else {
                smooth()
            };
            cases.extend(
                calls(call)
                    .iter()
                    .map(|call| across_screen(call, depth, sampler.clone())),
            );
        }
        let sharp = sampler(FilterMode::Nearest, AddressMode::MirrorRepeat);
        let gathers = [
            ("textureGather(2, t, s, AT#)", color, smooth()),
            (
                "textureGather(1, t, s, AT#)",
                shape(Rgba8Uint, dimension),
                sharp.clone(),
            ),
            (
                "textureGather(3, t, s, AT#)",
                shape(Rgba16Sint, dimension),
                sharp.clone(),
            ),
            ("textureGather(t, s, AT#)", depth, sharp.clone()),
            (
                "textureGatherCompare(t, s, AT, q.y#)",
                depth,
                comparing(smooth()),
            ),
            ("textureSampleLevel(t, s, AT, i % 3#)", depth, sharp.clone()),
            (
                "textureSampleCompareLevel(t, s, AT, q.y#)",
                depth,
                comparing(smooth()),
            ),
            (
                "textureSampleCompareLevel(t, s, AT, q.y#)",
                depth,
                comparing(sharp),
            ),
        ];
        for (call, shape, sampler) in gathers {
            // No texel is the right one beyond a cube's corner, and no average of integers exists.
            let is_cube = matches!(dimension, Cube | CubeArray);
            let call = if is_cube {
                call.replace("AT", "AT_FACE")
            } else {
                call.to_owned()
            };
            cases.extend(
                calls(&call)
                    .iter()
                    .map(|call| scattered(call, shape, Some(sampler.clone()), FILTERING)),
            );
        }
    }
}

fn samplers(cases: &mut Vec<Case>) {
    use AddressMode::*;
    let flat = shape(Rgba32Float, D2);
    let level = "textureSampleLevel(t, s, AT, 4 * q.y - 1)";
    for mode in [ClampToEdge, Repeat, MirrorRepeat, ClampToBorder] {
        for filter in [FilterMode::Nearest, FilterMode::Linear] {
            let border_color =
                (mode == ClampToBorder).then_some(wgpu::SamplerBorderColor::OpaqueWhite);
            cases.push(scattered(
                level,
                flat,
                Some(SamplerDescriptor {
                    border_color,
                    ..sampler(filter, mode)
                }),
                FILTERING,
            ));
        }
    }
    let limited = SamplerDescriptor {
        lod_min_clamp: 0.5,
        lod_max_clamp: 1.25,
        ..smooth()
    };
    cases.push(scattered(
        "textureSampleLevel(t, s, AT, 3 * q.z)",
        flat,
        Some(limited),
        FILTERING,
    ));
    cases.push(scattered(
        "textureSampleBaseClampToEdge(t, s, AT)",
        flat,
        Some(smooth()),
        FILTERING,
    ));
    use wgpu::CompareFunction::*;
    for compare in [Less, Equal, Greater, NotEqual, GreaterEqual] {
        let sampler = SamplerDescriptor {
            compare: Some(compare),
            ..sampler(FilterMode::Nearest, Repeat)
        };
        let call = "textureGatherCompare(t, s, (vec2f(bits(i).xy % 7) + 1) / vec2(16, 8), textureLoad(t, bits(i).xy % 7, 0))";
        cases.push(scattered(
            call,
            shape(Depth16Unorm, D2),
            Some(sampler),
            EXACT,
        ));
    }
}

fn loads_and_queries(cases: &mut Vec<Case>) {
    for dimension in [D1, D2, D2Array, D3, Cube, CubeArray] {
        let color = shape(Rgba32Float, dimension);
        let level = format!("i % {}", color.levels);
        let layers = if matches!(dimension, D2Array | CubeArray) {
            "textureNumLayers(t)"
        } else {
            "0u"
        };
        let size = |level: &str| {
            let padding = match dimension {
                D1 => ", 0, 0",
                D3 => "",
                _ => ", 0",
            };
            format!("dot(vec3u(textureDimensions(t{level}){padding}), vec3(1, 100, 10000))")
        };
        let query = format!(
            "{}, {}, textureNumLevels(t), {layers}",
            size(""),
            size(&format!(", {level}"))
        );
        cases.push(scattered(&query, color, None, 0.0));
        if !matches!(dimension, Cube | CubeArray) {
            cases.push(scattered(
                &format!("textureLoad(t, TEXEL, {level} % 2)"),
                color,
                None,
                0.0,
            ));
        }
        if matches!(dimension, D2 | D2Array) {
            cases.push(scattered(
                "textureLoad(t, TEXEL, i % 3)",
                shape(Depth16Unorm, dimension),
                None,
                EXACT,
            ));
        }
    }
    let compressed = [
        Bc1RgbaUnorm,
        Bc1RgbaUnormSrgb,
        Bc2RgbaUnorm,
        Bc3RgbaUnorm,
        Bc4RUnorm,
        Bc4RSnorm,
        Bc5RgUnorm,
        Bc5RgSnorm,
        Bc6hRgbUfloat,
        Bc6hRgbFloat,
        Bc7RgbaUnorm,
        Bc7RgbaUnormSrgb,
    ];
    for format in storage_formats()
        .into_iter()
        .map(|(format, _)| format)
        .chain(compressed)
        .chain([Rgba8UnormSrgb, Bgra8UnormSrgb, Rgb9e5Ufloat])
    {
        let tolerance = if format.is_compressed() || format.is_srgb() {
            FILTERING
        } else {
            EXACT
        };
        cases.push(scattered(
            "textureLoad(t, bits(i).xy % vec2(16, 8), 0)",
            Shape::flat(format, 16, 8),
            None,
            tolerance,
        ));
    }
    cases.push(Case::compute("a view of some levels and layers", FILTERING, |gpu| {
        let whole = shape(Rgba32Float, CubeArray);
        let view = gpu.texture(whole, TextureUsages::empty(), 4).create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(D2Array),
            base_mip_level: 1,
            base_array_layer: 7,
            array_layer_count: Some(2),
            ..Default::default()
        });
        let source = "@group(0) @binding(0) var t: texture_2d_array<f32>; @group(0) @binding(1) var s: sampler;
            fn probe(i: u32) -> vec4f {
                let sizes = textureDimensions(t).x + 10 * textureNumLevels(t) + 100 * textureNumLayers(t);
                return vec4(textureLoad(t, bits(i).xy % 2, i % 2, i / 2 % 2).xy, textureSampleLevel(t, s, noise(i).xy, i % 3, 0.5).x, f32(sizes));
            }";
        gpu.compute(source, &[BindingResource::TextureView(&view), BindingResource::Sampler(&gpu.device.create_sampler(&smooth()))], PROBES)
    }));
}

pub fn storage_formats() -> Vec<(TextureFormat, String)> {
    let all = [
        R8Unorm,
        R8Snorm,
        R8Uint,
        R8Sint,
        Rg8Unorm,
        Rg8Snorm,
        Rg8Uint,
        Rg8Sint,
        Rgba8Unorm,
        Rgba8Snorm,
        Rgba8Uint,
        Rgba8Sint,
        Bgra8Unorm,
        R16Unorm,
        R16Snorm,
        R16Uint,
        R16Sint,
        R16Float,
        Rg16Unorm,
        Rg16Snorm,
        Rg16Uint,
        Rg16Sint,
        Rg16Float,
        Rgba16Unorm,
        Rgba16Snorm,
        Rgba16Uint,
        Rgba16Sint,
        Rgba16Float,
        R32Uint,
        R32Sint,
        R32Float,
        Rg32Uint,
        Rg32Sint,
        Rg32Float,
        Rgba32Uint,
        Rgba32Sint,
        Rgba32Float,
        Rgb10a2Uint,
        Rgb10a2Unorm,
        Rg11b10Ufloat,
    ];
    all.map(|format| (format, format!("{format:?}").to_lowercase()))
        .into()
}

/// Runs `body` for each texel `at` of a storage texture `t`, and gives its results and then the texture.
fn on_storage(name: &str, shape: Shape, access: &'static str, body: &str, tolerance: f32) -> Case {
    let [width, height, depth] = shape.size;
    let place = match shape.dimension {
        D1 => "at.x",
        D2 => "at.xy",
        D3 => "at",
        _ => "at.xy, at.z",
    };
    let source = format!(
        "@group(0) @binding(0) var t: texture_storage_{}<{}, {access}>;
        fn probe(i: u32) -> vec4f {{ let at = vec3(i % {width}, i / {width} % {height}, i / {}); {} }}",
        shape.suffix(),
        format!("{:?}", shape.format).to_lowercase(),
        width * height,
        body.replace("AT", place).replace("T(", &format!("{}(", scalar(shape.format)))
    );
    Case::compute(
        format!("{name} {:?} {:?}", shape.dimension, shape.format),
        tolerance,
        move |gpu| {
            let atomic = if access == "atomic" {
                TextureUsages::STORAGE_ATOMIC
            } else {
                TextureUsages::empty()
            };
            let view = shape.view(&gpu.texture(shape, TextureUsages::STORAGE_BINDING | atomic, 2));
            [
                gpu.compute(
                    &source,
                    &[BindingResource::TextureView(&view)],
                    width * height * depth,
                ),
                gpu.dump(shape, &view),
            ]
            .concat()
        },
    )
}

fn storage(cases: &mut Vec<Case>) {
    for (format, name) in storage_formats() {
        let (value, tolerance) = match scalar(format) {
            "u32" => ("bits(i) % vec4(200, 100, 50, 4)", 0.0),
            "i32" => ("vec4i(bits(i) % 200) - 100", 0.0),
            // Either neighbour of a value will do.
            _ => (
                "noise(i) * 2.5 - 1.25",
                if name == "rg11b10ufloat" { 0.04 } else { 0.008 },
            ),
        };
        let body = format!(
            "let old = textureLoad(t, AT); textureStore(t, AT, {value}); return vec4f(old);"
        );
        cases.push(on_storage(
            "load and store",
            Shape::flat(format, 4, 4),
            "read_write",
            &body,
            tolerance,
        ));
    }
    for dimension in [D1, D2, D2Array, D3] {
        let size = match dimension {
            D1 => [8, 1, 1],
            D2 => [4, 3, 1],
            _ => [2, 3, 3],
        };
        let small = |format: TextureFormat| Shape {
            size,
            levels: 1,
            ..shape(format, dimension)
        };
        let twice = "textureStore(t, AT, textureLoad(t, AT) * 2); textureStore(t, AT, textureLoad(t, AT) + 1); return textureLoad(t, AT);";
        cases.push(on_storage(
            "each load sees the last store",
            small(R32Float),
            "read_write",
            twice,
            0.0,
        ));
        let layers = if dimension == D2Array {
            "f32(textureNumLayers(t))"
        } else {
            "0"
        };
        let sizes = format!(
            "textureStore(t, AT, noise(i)); return vec4(f32(dot(vec2(1u, 0), vec2(textureDimensions(t){}, 0))), {layers}, 0, 0);",
            if dimension == D1 { "" } else { ".y" }
        );
        cases.push(on_storage(
            "store and size",
            small(Rgba8Unorm),
            "write",
            &sizes,
            0.004,
        ));
        cases.push(on_storage(
            "load",
            small(Rgba16Sint),
            "read",
            "return vec4f(textureLoad(t, AT));",
            0.0,
        ));
        for format in [R32Uint, R32Sint] {
            let all = ["Add", "And", "Or", "Xor", "Min", "Max"].iter().enumerate();
            let body = String::from_iter(all.map(|(k, name)| {
                format!("if i % 6 == {k} {{ textureAtomic{name}(t, AT, T(bits(i).x)); }}")
            }));
            cases.push(on_storage(
                "atomics",
                small(format),
                "atomic",
                &(body + "return vec4f();"),
                0.0,
            ));
        }
    }
    cases.push(Case::compute("64-bit atomics", 0.0, |gpu| {
        let shape = Shape::flat(R64Uint, 4, 2);
        let view = shape.view(&gpu.texture(shape, TextureUsages::STORAGE_BINDING | TextureUsages::STORAGE_ATOMIC, 3));
        let run = |access: &str, body: &str, count: u32| {
            let source = format!("@group(0) @binding(0) var t: texture_storage_2d<r64uint, {access}>; fn probe(i: u32) -> vec4f {{ {body} }}");
            gpu.compute(&source, &[BindingResource::TextureView(&view)], count)
        };
        let body = "let x = (u64(bits(i).x) << 32u) + u64(i); textureAtomicMax(t, vec2(i % 4, 0), x); textureAtomicMin(t, vec2(i % 4, 1), x); return vec4f();";
        run("atomic", body, 16);
        run("read", "let x = textureLoad(t, vec2(i % 4, i / 4)).x; return vec4f(vec4u(vec4(x, x >> 16u, x >> 32u, x >> 48u)) & vec4(0xffffu));", 8)
    }));
}

pub const SAMPLED: [wgpu::BindingType; 2] = [
    wgpu::BindingType::Texture {
        sample_type: wgpu::TextureSampleType::Float { filterable: true },
        view_dimension: wgpu::TextureViewDimension::D2,
        multisampled: false,
    },
    wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering),
];

const WRITTEN: wgpu::BindingType = wgpu::BindingType::StorageTexture {
    access: wgpu::StorageTextureAccess::ReadWrite,
    format: R32Float,
    view_dimension: wgpu::TextureViewDimension::D2,
};

fn binding_arrays(cases: &mut Vec<Case>) {
    let declarations = "enable wgpu_binding_array;
        @group(0) @binding(0) var ts: binding_array<texture_2d<f32>, 3>;
        @group(0) @binding(1) var ss: binding_array<sampler, 2>;";
    let with_arrays = |gpu: &Gpu, work: &dyn Fn(&[BindingResource<'_>]) -> Vec<f32>| {
        let shapes = [[16, 8], [8, 8], [4, 16]].map(|[width, height]| Shape {
            levels: 3,
            ..Shape::flat(Rgba32Float, width, height)
        });
        let views = shapes
            .map(|shape| shape.view(&gpu.texture(shape, TextureUsages::empty(), shape.size[0])));
        let samplers = [AddressMode::Repeat, AddressMode::ClampToEdge].map(|mode| {
            gpu.device
                .create_sampler(&sampler(FilterMode::Linear, mode))
        });
        work(&[
            BindingResource::TextureViewArray(&views.each_ref()),
            BindingResource::SamplerArray(&samplers.each_ref()),
        ])
    };
    // lavapipe answers a query for the first lane's element, so `native` tests those that differ.
    for (index, queried) in [
        ("2", "k"),
        ("textureNumLevels(ts[0]) - 2", "k"),
        ("bits(i).x % 3", "1"),
    ] {
        let source = format!(
            "{declarations}
            fn width(t: texture_2d<f32>) -> f32 {{ return f32(textureDimensions(t).x); }}
            fn probe(i: u32) -> vec4f {{
                let k = {index};
                return vec4(textureSampleLevel(ts[k], ss[i % 2], noise(i).xy * 2, 0.5).xy, textureLoad(ts[k], vec2(i % 4), 0).x, width(ts[{queried}]));
            }}"
        );
        cases.push(Case::compute(
            format!("sampled arrays at {index}"),
            FILTERING,
            move |gpu| {
                with_arrays(gpu, &|resources| {
                    gpu.compute_with_arrays(&source, resources, &SAMPLED, PROBES)
                })
            },
        ));
    }
    let source = format!(
        "{declarations} {SCREEN} @fragment fn fragment(@builtin(position) at: vec4f) -> @location(0) vec4f {{
            let i = u32(at.x) / 2 + u32(at.y) / 2 * 7;
            return textureSample(ts[i % 3], ss[i % 2], at.xy / 5.3);
        }}"
    );
    cases.push(Case::render(
        "an array with a derived level",
        DERIVED_LEVEL,
        move |gpu| {
            with_arrays(gpu, &|resources| {
                Render {
                    resources,
                    types: &SAMPLED,
                    ..Render::new(&source)
                }
                .vertices(gpu, 3)
            })
        },
    ));
    cases.push(Case::compute("an array of storage textures", 0.0, |gpu| {
        let shape = Shape::flat(R32Float, 4, 4);
        let views = [1, 2].map(|seed| shape.view(&gpu.texture(shape, TextureUsages::STORAGE_BINDING, seed)));
        let source = "enable wgpu_binding_array; @group(0) @binding(0) var ts: binding_array<texture_storage_2d<r32float, read_write>, 2>;
            fn probe(i: u32) -> vec4f {
                let k = bits(i).y % 2; let at = vec2(i % 4, i / 4);
                textureStore(ts[k], at, textureLoad(ts[1 - k], at) + 5);
                return textureLoad(ts[k], at);
            }";
        [gpu.compute_with_arrays(source, &[BindingResource::TextureViewArray(&views.each_ref())], &[WRITTEN], 16), gpu.dump(shape, &views[0]), gpu.dump(shape, &views[1])].concat()
    }));
    cases.push(Case::compute("an array of buffers", 0.0, |gpu| {
        let buffers = [40, 48, 56].map(|words: u32| gpu.buffer(bytemuck::cast_slice(&Vec::from_iter((0..words).map(|word| word * words))), wgpu::BufferUsages::STORAGE));
        let source = "enable wgpu_binding_array; struct Part { count: atomic<u32>, words: array<u32> }
            @group(0) @binding(0) var<storage, read_write> parts: binding_array<Part, 3>;
            fn probe(i: u32) -> vec4f {
                let k = bits(i).x % 3;
                atomicAdd(&parts[k].count, i);
                parts[k].words[i] += parts[1].words[35];
                return vec4f(vec4(parts[k].words[i], parts[2 - k].words[34], arrayLength(&parts[0].words), arrayLength(&parts[2].words)));
            }";
        let bindings = buffers.each_ref().map(wgpu::Buffer::as_entire_buffer_binding);
        let results = gpu.compute_with_arrays(source, &[BindingResource::BufferArray(&bindings)], &[crate::gpu::STORAGE], PROBES);
        results.into_iter().chain(buffers.iter().flat_map(|buffer| gpu.read::<u32>(buffer)).map(|word| word as f32)).collect()
    }));
}

pub(crate) fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for add in [
        sampling,
        samplers,
        loads_and_queries,
        storage,
        binding_arrays,
    ] {
        add(&mut cases);
    }
    cases
}
