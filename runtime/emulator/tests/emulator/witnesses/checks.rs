//! Runs the kernels of `checks.cl`, which write what they got beside what they should have got.

use std::collections::BTreeSet;

use hotshade_device::*;
use hotshade_emulator::Emulator;
use hotshade_isa::abi::{TextureFormat, ViewDimension};
use hotshade_isa::{hsa, rdna::Generation};

use super::{ALONE, build, read};
use crate::program::{bytes, reflection};

const MAX_CHECKS: usize = 256;

/// A texture whose texels hold their x, y, layer or z, and level or sample.
fn numbered(device: &mut Emulator, description: &TextureDescription) -> TextureId {
    let texture = device.create_texture(description).unwrap();
    for level in 0..description.levels {
        let ([width, height, depth], samples) =
            (description.level_size(level), description.samples);
        let texel = |index: u32| {
            let place = index / samples;
            [
                place % width,
                place / width % height,
                place / width / height,
                level + index % samples,
            ]
            .map(|part| (part as f32).to_bits())
        };
        let words = Vec::from_iter((0..width * height * depth * samples).flat_map(texel));
        device
            .write_texture(texture, &description.region(level), &bytes(&words))
            .unwrap();
    }
    texture
}

/// The table of views, in the order of the kernels' names for them.
fn views(device: &mut Emulator) -> Vec<u32> {
    use TextureDimension as T;
    use ViewDimension::*;
    let shapes = [
        (D1, T::D1, [16, 1, 1]),
        (D1Array, T::D1, [16, 1, 3]),
        (D2, T::D2, [16, 16, 1]),
        (D2Array, T::D2, [16, 16, 3]),
        (D3, T::D3, [16; 3]),
        (CubeArray, T::D2, [16, 16, 12]),
        (D2Multisampled, T::D2, [16, 16, 1]),
        (D2MultisampledArray, T::D2, [16, 16, 2]),
        (D2Array, T::D2, [16, 16, 4]),
    ];
    let mut words = Vec::new();
    for (index, (dimension, shape, size)) in shapes.into_iter().enumerate() {
        let (levels, samples) = if dimension.is_multisampled() {
            (1, 4)
        } else {
            (5, 1)
        };
        let description = TextureDescription {
            levels,
            samples,
            ..TextureDescription::new(shape, TextureFormat::Rgba32Float, size)
        };
        let (texture, mut view) = (numbered(device, &description), description.view(dimension));
        if index + 1 == shapes.len() {
            (view.first_level, view.levels, view.first_layer, view.layers) = (1, 2, 1, 2);
        }
        words.extend(device.create_view(texture, &view).unwrap().words);
    }
    for format in [
        TextureFormat::Bgra8Unorm,
        TextureFormat::R32Uint,
        TextureFormat::R64Uint,
        TextureFormat::R8Uint,
    ] {
        let description = TextureDescription::new(T::D2, format, [16, 16, 1]);
        let texture = device.create_texture(&description).unwrap();
        words.extend(
            device
                .create_view(texture, &description.view(D2))
                .unwrap()
                .words,
        );
    }
    words.extend([0; 12]);
    words
}

fn samplers(device: &mut Emulator) -> Vec<u32> {
    let nearest = SamplerDescription::default();
    let all = [
        nearest,
        SamplerDescription::new(Filter::Linear, AddressMode::ClampToEdge),
        SamplerDescription {
            address_modes: [
                AddressMode::Repeat,
                AddressMode::MirrorRepeat,
                AddressMode::Repeat,
            ],
            ..nearest
        },
        SamplerDescription {
            comparison: Some(Comparison::Less),
            ..nearest
        },
        SamplerDescription {
            address_modes: [AddressMode::ClampToBorder; 3],
            border: BorderColor::OpaqueWhite,
            ..nearest
        },
    ];
    all.iter()
        .flat_map(|sampler| device.create_sampler(sampler).unwrap().words)
        .collect()
}

fn check(generation: Generation, object: &[u8]) -> BTreeSet<&'static str> {
    let mut device = Emulator::new(generation.representative());
    let mut wrong = Vec::new();
    for entry in hsa::read(object).unwrap().kernels {
        let kernel = device
            .load(
                object,
                &reflection(generation.representative(), &entry.name, [32, 1, 1]),
            )
            .unwrap();
        let tables = [views(&mut device), samplers(&mut device)]
            .map(|words| device.upload(&bytes(&words)).unwrap());
        let [output, memory] =
            [24 * 32 * MAX_CHECKS, 1024].map(|size| device.allocate(size as u64).unwrap());
        let arguments =
            [output, memory, tables[0], tables[1]].map(|address| address.0.to_le_bytes());
        let launched = device.launch(kernel, arguments.as_flattened(), Workgroups::Direct([1; 3]));
        launched.unwrap_or_else(|error| panic!("{generation} {}: {error}", entry.name));
        let output = device.download(output, 24 * 32 * MAX_CHECKS).unwrap();
        let words = Vec::from_iter(output.as_chunks().0.iter().copied().map(u64::from_le_bytes));
        let checks = Vec::from_iter(
            words
                .as_chunks::<3>()
                .0
                .chunks(32)
                .take_while(|lanes| lanes[0][0] != 0),
        );
        assert!(
            checks.len() > 10 && checks[checks.len() - 1].iter().all(|lane| lane[1] == !0),
            "{} did not finish",
            entry.name
        );
        for (number, lanes) in checks.into_iter().enumerate() {
            let failed = lanes
                .iter()
                .enumerate()
                .find(|(_, [_, got, wanted])| got != wanted);
            wrong.extend(failed.map(|(lane, [line, got, wanted])| {
                format!("line {line}, check {number}, lane {lane}: {got:#x}, not {wanted:#x}")
            }));
        }
    }
    assert!(wrong.is_empty(), "{generation}: {}", wrong.join("\n"));
    device.statistics().mnemonics.clone()
}

/// Checks the recorded kernels, and gives the mnemonics that ran.
pub fn check_recorded(generation: Generation) -> BTreeSet<&'static str> {
    check(generation, &read(generation, "checks.hsaco"))
}

#[test]
#[ignore = "needs clang-22 and lld-22"]
fn clang_builds_checks_that_pass_today() {
    for generation in Generation::ALL {
        // As Hotshade does, RDNA2 then uses scratch instructions, and no long lists of addresses.
        let features = generation.pick(["+enable-flat-scratch,-nsa-encoding", "", ""]);
        let features = features
            .split_terminator(',')
            .map(|feature| format!("-Xclang -target-feature -Xclang {feature} "));
        let features = String::from_iter(features);
        let flags = format!(
            "{ALONE} {features} -fatomic-ignore-denormal-mode -mllvm -amdgpu-atomic-optimizer-strategy=None"
        );
        check(
            generation,
            &build(generation, "checks", &flags, "checks.hsaco"),
        );
    }
}
