//! The descriptors of buffers, images and samplers, against the fields of AMD's register headers.

use hotshade_isa::rdna::{Generation::*, *};
use hotshade_isa::{Target, abi};

#[test]
fn an_image_has_its_fields_in_place() {
    let image = ImageDescriptor {
        swizzle_mode: 0,
        address: 0x3456_789a_bc00,
        format: DataFormat(66),
        swizzle: [6, 5, 4, 1],
        dim: Dim::Cube,
        last_texel: [0x1235, 0x2abc],
        first_layer: 6,
        last_layer: 17,
        first_level: 2,
        last_level: 9,
        max_level: 13,
    };
    let mut words = [
        0x5678_9abc,
        0x442d_0034,
        0x0aaf_048d,
        0xb009_232e,
        0x0006_0011,
        0x0040_0000,
        0,
        0,
    ];
    assert_eq!(
        (image.pack(Rdna3), ImageDescriptor::unpack(Rdna3, words)),
        (words, Some(image))
    );
    for (generation, middle) in [
        (
            Rdna2,
            [
                0x4420_0034,
                0x8aaf_048d,
                0xb009_232e,
                0x0006_0011,
                0x0040_00d0,
            ],
        ),
        (
            Rdna4,
            [
                0x4484_d034,
                0x0aaf_048d,
                0xb004_832e,
                0x0006_0011,
                0x0040_0000,
            ],
        ),
    ] {
        let words = image.pack(generation);
        assert_eq!(words[1..6], middle);
        assert_eq!(ImageDescriptor::unpack(generation, words), Some(image));
    }
    // A tiled layout, and then compression.
    words[3] |= 27 << 20;
    let tiled = ImageDescriptor {
        swizzle_mode: 27,
        ..image
    };
    assert_eq!(ImageDescriptor::unpack(Rdna3, words), Some(tiled));
    words[6] |= 1 << 21;
    assert_eq!(ImageDescriptor::unpack(Rdna3, words), None);
}

#[test]
fn a_sampler_has_its_fields_in_place() {
    let sampler = SamplerDescriptor {
        clamps: [1, 2, 6],
        anisotropy: 4,
        comparison: 3,
        levels: [0x180, 0xf00],
        linear: [false, true],
        mip_filter: 2,
        border: 1,
    };
    let words = [0x3991, 0x00f0_0180, 0x08e0_0000, 0x4000_0000];
    assert_eq!(
        (sampler.pack(Rdna3), SamplerDescriptor::unpack(Rdna3, words)),
        (words, Some(sampler))
    );
}

#[test]
fn buffers_are_raw_structured_or_swizzled() {
    let raw = BufferDescriptor::unpack(Rdna3, abi::buffer_descriptor(Target::Gfx1100, 1 << 40, 10))
        .unwrap();
    assert_eq!(
        (raw.address, raw.holds(99, 6, 4), raw.holds(0, 7, 4)),
        (1 << 40, true, false)
    );
    let records = BufferDescriptor {
        stride: 48,
        check: RangeCheck::Index,
        ..raw
    };
    assert_eq!(
        (
            records.place(9, 50),
            records.holds(9, 50, 4),
            records.holds(10, 0, 4)
        ),
        (482, true, false)
    );
    let ring = BufferDescriptor {
        swizzled: true,
        check: RangeCheck::IndexAndOffset,
        ..records
    };
    assert_eq!(ring.pack(Rdna3), [0, 0xc030_0100, 10, 0x0041_6fac]);
    assert_eq!(
        (ring.place(33, 20), ring.holds(0, 48, 4)),
        (32 * 48 + 512 + 16 + 4, false)
    );
}
