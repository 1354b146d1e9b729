//! The texture unit against values worked out from the definitions.

use hotshade_device::{
    AddressMode, Aspect, BorderColor, Comparison, Device, Filter, Region, SamplerDescription,
    TextureDescription, TextureDimension,
};
use hotshade_isa::Target;
use hotshade_isa::abi::TextureFormat::{self, *};
use hotshade_isa::abi::{Numeric, Packing, ViewDimension};

use super::{At, Lookup, Texels, cube, decode, encode};
use crate::Emulator;

/// Runs `test` on a 2D texture of floats with these levels.
fn with_floats(
    dimension: ViewDimension,
    size: [u32; 3],
    levels: &[&[f32]],
    test: impl FnOnce(&Texels),
) {
    let shape = if dimension == ViewDimension::D3 {
        TextureDimension::D3
    } else {
        TextureDimension::D2
    };
    let mut description = TextureDescription::new(shape, R32Float, size);
    description.levels = levels.len() as u32;
    let mut device = Emulator::new(Target::Gfx1100);
    let id = device.create_texture(&description).unwrap();
    for (level, texels) in (0..).zip(levels) {
        device
            .write_texture(id, &description.region(level), bytemuck::cast_slice(texels))
            .unwrap();
    }
    let view = device
        .textures
        .describe_view(id, &description.view(dimension))
        .unwrap();
    test(&Texels::new(&device.memory, &view.image).unwrap());
}

fn at(u: f32, v: f32) -> Lookup {
    Lookup {
        coordinates: [u, v, 0.0],
        ..Lookup::default()
    }
}

fn red(texels: &Texels, sampler: &SamplerDescription, lookup: Lookup) -> f32 {
    f32::from_bits(texels.sample(sampler, &lookup)[0])
}

#[test]
fn formats_have_their_defined_values() {
    let cases: [(TextureFormat, u128, [f32; 4]); 7] = [
        (Bgra8Unorm, 0x00ff_3300, [1.0, 0.2, 0.0, 0.0]),
        (Rg8Snorm, 0x7f81, [-1.0, 1.0, 0.0, 1.0]),
        (Rgba8UnormSrgb, 0x3300_ffbc, [0.502_886_5, 1.0, 0.0, 0.2]),
        (Rg16Float, 0xc000_3800, [0.5, -2.0, 0.0, 1.0]),
        (Rgb10a2Unorm, 0xc00f_fc00, [0.0, 1.0, 0.0, 1.0]),
        (
            Rg11b10Ufloat,
            0x3e0 | 1 << 11 | 0x3df << 22,
            [1.5, 1.0 / 1048576.0, 64512.0, 1.0],
        ),
        (Rgb9e5Ufloat, 256 | 64 << 9 | 17 << 27, [2.0, 0.5, 0.0, 1.0]),
    ];
    for (format, bits, channels) in cases {
        assert_eq!(
            decode(format, bits).map(f32::from_bits),
            channels,
            "{format:?}"
        );
        assert_eq!(
            encode(format, channels.map(f32::to_bits)),
            bits,
            "{format:?}"
        );
    }
    assert_eq!(decode(Rg8Sint, 0x0780), [-128i32 as u32, 7, 0, 1]);
    assert_eq!(encode(Rg8Sint, [-300i32 as u32, 300, 0, 0]), 0x7f80);
    assert_eq!(
        encode(
            Rg11b10Ufloat,
            [-1.0, 1e9, f32::INFINITY, 0.0].map(f32::to_bits)
        ),
        0x7bf << 11 | 0x3e0 << 22
    );
}

#[test]
fn what_is_decoded_survives_encoding() {
    for &format in TextureFormat::ALL
        .iter()
        .filter(|format| format.channels().block_size() == 1)
    {
        for seed in 0..4096u128 {
            let texel = decode(
                format,
                seed.wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835),
            );
            if format.channels().numeric != Numeric::Float
                || !texel.map(f32::from_bits).iter().any(|value| value.is_nan())
            {
                assert_eq!(decode(format, encode(format, texel)), texel, "{format:?}");
            }
        }
    }
}

#[test]
fn regions_of_every_format_keep_their_bytes() {
    let mut device = Emulator::new(Target::Gfx1100);
    for &format in TextureFormat::ALL {
        let mut description = TextureDescription::new(TextureDimension::D2, format, [24, 20, 3]);
        description.levels = 3;
        let id = device.create_texture(&description).unwrap();
        let aspect = if format.channels().packing == Packing::DepthStencil {
            Aspect::Stencil
        } else {
            Aspect::All
        };
        let region = Region {
            level: 1,
            aspect,
            origin: [4, 4, 1],
            size: [8, 6, 2],
        };
        let bytes = Vec::from_iter(
            (0..description.region_bytes(&region)).map(|index| (index % 251 + 1) as u8),
        );
        device.write_texture(id, &region, &bytes).unwrap();
        for level in 0..3 {
            let whole = Region {
                aspect,
                ..description.region(level)
            };
            let mut all = vec![0; description.region_bytes(&whole) as usize];
            device.read_texture(id, &whole, &mut all).unwrap();
            all.retain(|&byte| byte != 0);
            assert_eq!(all, if level == 1 { &bytes[..] } else { &[] }, "{format:?}");
        }
        let error = device
            .write_texture(id, &Region { level: 2, ..region }, &bytes)
            .unwrap_err();
        assert!(
            error.to_string().contains("not inside its level"),
            "{error}"
        );
        device.destroy_texture(id).unwrap();
    }
}

#[test]
fn compressed_texels_come_from_their_block() {
    let description = TextureDescription::new(TextureDimension::D2, Bc1RgbaUnorm, [8, 4, 1]);
    let mut device = Emulator::new(Target::Gfx1100);
    let id = device.create_texture(&description).unwrap();
    // The second block has red and blue, and only its texel (1, 2) takes the blue.
    let blocks = [0, 0xf800 | 0x001f << 16 | 1u64 << (32 + 2 * 9)];
    device
        .write_texture(id, &description.region(0), bytemuck::cast_slice(&blocks))
        .unwrap();
    let view = device
        .textures
        .describe_view(id, &description.view(ViewDimension::D2))
        .unwrap();
    let texels = Texels::new(&device.memory, &view.image).unwrap();
    let load = |x, y| {
        texels
            .load(At {
                position: [x, y, 0],
                ..At::default()
            })
            .map(|texel| texel.map(f32::from_bits))
    };
    assert_eq!(load(5, 2), Some([0.0, 0.0, 1.0, 1.0]));
    assert_eq!(load(6, 1), Some([1.0, 0.0, 0.0, 1.0]));
    assert_eq!(load(8, 1), None);
}

#[test]
fn address_modes_and_filters() {
    with_floats(
        ViewDimension::D2,
        [4, 1, 1],
        &[&[10.0, 20.0, 30.0, 40.0]],
        |texels| {
            use AddressMode::*;
            for (mode, nearest, linear) in [
                (ClampToEdge, 40.0, 10.0),
                (Repeat, 20.0, 25.0),
                (MirrorRepeat, 30.0, 10.0),
                (ClampToBorder, 1.0, 5.5),
            ] {
                let mut sampler = SamplerDescription::new(Filter::Nearest, mode);
                sampler.border = BorderColor::OpaqueWhite;
                assert_eq!(red(texels, &sampler, at(1.3, 0.5)), nearest, "{mode:?}");
                assert_eq!(
                    red(
                        texels,
                        &sampler,
                        Lookup {
                            offset: [4, 0, 0],
                            ..at(0.3, 0.5)
                        }
                    ),
                    nearest,
                    "{mode:?}"
                );
                sampler.mag_filter = Filter::Linear;
                assert_eq!(red(texels, &sampler, at(0.0, 0.5)), linear, "{mode:?}");
            }
        },
    );
    with_floats(ViewDimension::D3, [1, 1, 2], &[&[0.0, 8.0]], |texels| {
        let lookup = Lookup {
            coordinates: [0.5, 0.5, 0.375],
            ..Lookup::default()
        };
        assert_eq!(
            red(
                texels,
                &SamplerDescription::new(Filter::Linear, AddressMode::Repeat),
                lookup
            ),
            2.0
        );
    });
}

#[test]
fn levels_gathers_and_comparisons() {
    with_floats(
        ViewDimension::D2,
        [2, 2, 1],
        &[&[1.0, 2.0, 3.0, 4.0], &[10.5]],
        |texels| {
            let mut sampler = SamplerDescription::new(Filter::Linear, AddressMode::ClampToEdge);
            let centre = |lod| Lookup {
                lod,
                ..at(0.5, 0.5)
            };
            assert_eq!(
                [-1.0, 0.25, 7.0].map(|lod| red(texels, &sampler, centre(lod))),
                [2.5, 4.5, 10.5]
            );
            sampler.max_lod = 0.5;
            assert_eq!(red(texels, &sampler, centre(7.0)), 6.5);
            assert_eq!(texels.lod([0.5, 0.0, 0.0], [0.0, 2.0, 0.0]), 2.0);
            assert_eq!(
                texels.gather(&sampler, &centre(0.0), 0).map(f32::from_bits),
                [3.0, 4.0, 2.0, 1.0]
            );
            sampler.comparison = Some(Comparison::Less);
            assert_eq!(
                red(
                    texels,
                    &sampler,
                    Lookup {
                        reference: Some(3.0),
                        ..centre(0.0)
                    }
                ),
                0.25
            );
        },
    );
}

#[test]
fn cubes_have_no_seams() {
    let faces: [f32; 24] = std::array::from_fn(|index| (index * index % 17) as f32);
    with_floats(ViewDimension::Cube, [2, 2, 6], &[&faces], |texels| {
        let sampler = SamplerDescription::new(Filter::Linear, AddressMode::Repeat);
        let towards = |direction: [f32; 3]| {
            let longest = direction.map(f32::abs).into_iter().fold(0.0, f32::max);
            let (layer, coordinates) = cube::project(direction.map(|part| part / longest));
            red(
                texels,
                &sampler,
                Lookup {
                    coordinates,
                    layer,
                    ..Lookup::default()
                },
            )
        };
        assert_eq!(towards([-1.0, 0.5, 0.5]), faces[5]);
        // On every edge and corner, a nudge towards any face changes next to nothing.
        for index in 0..27 {
            let point = [index % 3, index / 3 % 3, index / 9].map(|part| [-1.0, 0.3, 1.0][part]);
            for axis in 0..3 {
                let mut nudged = point;
                nudged[axis] *= 1.0001;
                assert!(
                    (towards(point) - towards(nudged)).abs() < 0.01,
                    "{nudged:?}"
                );
            }
        }
    });
}
