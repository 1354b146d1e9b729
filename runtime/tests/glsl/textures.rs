//! Combined samplers, separate ones, and images.

use hotshade::abi::{TextureFormat, ViewDimension};
use hotshade_device::*;

use crate::{Emulator, Request, TARGET, bytes, check_with, compute};

/// A texture of 2 by 2 texels in each layer, with one 32-bit channel.
fn view(device: &mut Emulator, format: TextureFormat, texels: &[i32]) -> View {
    let layers = texels.len() as u32 / 4;
    let description = TextureDescription::new(TextureDimension::D2, format, [2, 2, layers]);
    let texture = device.create_texture(&description).unwrap();
    device
        .write_texture(texture, &description.region(0), &bytes(texels))
        .unwrap();
    let dimension = if layers > 1 {
        ViewDimension::D2Array
    } else {
        ViewDimension::D2
    };
    device
        .create_view(texture, &description.view(dimension))
        .unwrap()
}

fn floats(device: &mut Emulator, texels: &[f32]) -> View {
    let texels = Vec::from_iter(texels.iter().map(|texel| texel.to_bits() as i32));
    view(device, TextureFormat::R32Float, &texels)
}

fn sampler(device: &mut Emulator, mode: AddressMode) -> Sampler {
    device
        .create_sampler(&SamplerDescription::new(Filter::Nearest, mode))
        .unwrap()
}

#[test]
fn a_combined_sampler_goes_through_functions_arrays_and_structs() {
    let shader = compute(
        "layout(binding = 0) uniform sampler2D plain; layout(binding = 1) uniform sampler2D pair[2];
        struct Material { sampler2D map; }; uniform Material material;
        layout(binding = 3) uniform texture2D alone; layout(binding = 4) uniform sampler separate;
        int inner(sampler2D sampler) { return int(texture2D(sampler, vec2(1.25, 0.75)).r); }
        int outer(in highp sampler2D s) { return inner(s); }
        int pick(sampler2D all[2], int i) { return outer(all[nonuniformEXT(i)]); }
        void main() {
            o[0] = outer(plain); o[1] = outer(pair[0]); o[2] = pick(pair, outer(plain) - 2);
            o[3] = outer(material.map); o[4] = outer(sampler2D(alone, separate));
        }",
    );
    check_with(
        Request::new(&shader, TARGET),
        &[3, 4, 7, 8, 3],
        |device, dispatch| {
            let low = floats(device, &[1., 2., 3., 4.]);
            let high = floats(device, &[5., 6., 7., 8.]);
            let repeat = sampler(device, AddressMode::Repeat);
            let clamp = sampler(device, AddressMode::ClampToEdge);
            dispatch.bind_view(0, 0, low).bind_sampler(0, 500, repeat);
            dispatch
                .bind_element(0, 1, 0, low)
                .bind_element(0, 501, 0, clamp);
            dispatch
                .bind_element(0, 1, 1, high)
                .bind_element(0, 501, 1, repeat);
            dispatch.bind_view(0, 2, high).bind_sampler(0, 502, clamp);
            dispatch.bind_view(0, 3, low).bind_sampler(0, 4, repeat);
        },
    );
}

#[test]
fn texture_functions_pass_on_every_argument() {
    let shader = compute(
        "uniform sampler2D flat2; uniform sampler2DArray layers; uniform isampler2D numbers;
        void main() { const ivec2 DOWN = ivec2(0, 1); vec2 p = vec2(0.25);
            o[0] = int(textureLodOffset(flat2, p, 0, DOWN).r);
            o[1] = int(textureProj(flat2, vec4(3, 1, 9, 4)).r);
            o[2] = int(texelFetchOffset(flat2, ivec2(1, 0), 0, DOWN).r);
            o[3] = int(dot(textureGather(flat2, vec2(0.5)), vec4(1000, 100, 10, 1)));
            o[4] = int(textureGrad(layers, vec3(p, 0.7), vec2(0), vec2(0)).r);
            o[5] = textureSize(layers, 0).z + 10 * textureQueryLevels(flat2);
            o[6] = texture(numbers, vec2(1.7, 0.4)).r; o[7] = texture(numbers, vec2(0.49, 0.51)).r;
        }",
    );
    check_with(
        Request::new(&shader, TARGET),
        &[3, 2, 4, 3421, 5, 13, -2, -3],
        |device, dispatch| {
            let twelve = Vec::from_iter((1..=12).map(|texel| texel as f32));
            let views = [
                floats(device, &twelve[..4]),
                floats(device, &twelve),
                view(device, TextureFormat::R32Sint, &[-1, -2, -3, -4]),
            ];
            for (binding, view) in (0..).zip(views) {
                let repeat = sampler(device, AddressMode::Repeat);
                dispatch
                    .bind_view(0, binding, view)
                    .bind_sampler(0, binding + 500, repeat);
            }
        },
    );
}

#[test]
fn shadow_samplers_compare() {
    let shader = compute(
        "uniform sampler2DShadow shadow; uniform texture2D depths; uniform sampler compares;
        int lit(sampler2DShadow s, float z) { return int(texture(s, vec3(0.75, 0.25, z))); }
        void main() {
            o[0] = lit(shadow, 0.3); o[1] = lit(shadow, 0.5); o[2] = lit(sampler2DShadow(depths, compares), 0.3);
            o[3] = int(textureProj(shadow, vec4(1.5, 0.5, 0.6, 2)));
            o[4] = int(dot(textureGather(shadow, vec2(0.5), 0.5), vec4(1000, 100, 10, 1)));
        }",
    );
    check_with(
        Request::new(&shader, TARGET),
        &[1, 0, 1, 1, 1100],
        |device, dispatch| {
            let texels = [0.2f32, 0.4, 0.6, 0.8].map(|depth| depth.to_bits() as i32);
            let depths = view(device, TextureFormat::Depth32Float, &texels);
            let description = SamplerDescription {
                comparison: Some(Comparison::Less),
                ..Default::default()
            };
            let less = device.create_sampler(&description).unwrap();
            dispatch.bind_view(0, 0, depths).bind_sampler(0, 500, less);
            dispatch.bind_view(0, 1, depths).bind_sampler(0, 2, less);
        },
    );
}

#[test]
fn images_are_loaded_stored_and_added_to() {
    let shader = compute(
        "layout(local_size_x = 8) in; layout(r32i) coherent uniform iimage2D counts;
        void add(iimage2D image, int x) { imageAtomicAdd(image, ivec2(1, 0), x); }
        void main() {
            add(counts, 2); imageStore(counts, ivec2(0, 1), ivec4(imageSize(counts).x));
            memoryBarrierImage(); barrier();
            o[0] = imageLoad(counts, ivec2(1, 0)).r; o[1] = imageLoad(counts, ivec2(0, 1)).r;
        }",
    );
    check_with(
        Request::new(&shader, TARGET),
        &[36, 2],
        |device, dispatch| {
            dispatch.bind_view(
                0,
                0,
                view(device, TextureFormat::R32Sint, &[10, 20, 30, 40]),
            );
        },
    );
}

#[test]
fn integer_textures_have_every_lookup() {
    let shader = compute(
        "layout(binding = 0) uniform itexture2D ids; layout(binding = 0) uniform sampler nearest;
        #define IDS isampler2D(ids, nearest)
        void main() { o[0] = textureLod(IDS, vec2(0.7), 1).r; o[1] = textureProjOffset(IDS, vec3(1, 1, 4), ivec2(1, 0)).r;
            o[2] = textureGrad(IDS, vec2(0.2), vec2(1, 0), vec2(0, 1)).r; o[3] = texelFetch(ids, ivec2(0, 1), 0).r;
            o[4] = textureGatherOffset(IDS, vec2(0.5), ivec2(textureQueryLevels(ids) - 1, 0)).w; o[5] = texture(IDS, vec2(0)).a; }",
    );
    for target in [TARGET, hotshade::Target::Sm86] {
        crate::check_on(
            target,
            Request::new(&shader, target),
            &[-1, 2, -1, i32::MAX, 2, 1],
            |device, dispatch| {
                let mut description = TextureDescription::new(
                    TextureDimension::D2,
                    TextureFormat::R32Sint,
                    [2, 2, 1],
                );
                description.levels = 2;
                let texture = device.create_texture(&description).unwrap();
                for (level, texels) in [(0, &[1, 2, i32::MAX, 4][..]), (1, &[-1])] {
                    device
                        .write_texture(texture, &description.region(level), &bytes(texels))
                        .unwrap();
                }
                let view = device
                    .create_view(texture, &description.view(ViewDimension::D2))
                    .unwrap();
                dispatch.bind_view(0, 0, view).bind_sampler(
                    0,
                    500,
                    sampler(device, AddressMode::Repeat),
                );
            },
        );
    }
}
