//! Between views and samplers and the hardware's words in RDNA's table entries.

use std::sync::LazyLock;

use hotshade_isa::abi::{Channels, Packing, TextureFormat, ViewDimension};
use hotshade_isa::rdna::{DataFormat, Dim, Generation, ImageDescriptor, SamplerDescriptor};

use super::{Image, Layout, Plane, Tiling};
use crate::{AddressMode, BorderColor, Comparison, Error, Filter, SamplerDescription};

const CLAMPS: [(AddressMode, u32); 4] = [
    (AddressMode::Repeat, 0),
    (AddressMode::MirrorRepeat, 1),
    (AddressMode::ClampToEdge, 2),
    (AddressMode::ClampToBorder, 6),
];

type FormatRow = (DataFormat, [u8; 4], TextureFormat);

/// Each format's number and swizzle. Of those that share both, the first stands for all.
fn formats(generation: Generation) -> &'static [FormatRow] {
    static ALL: LazyLock<[Vec<FormatRow>; Generation::ALL.len()]> = LazyLock::new(|| {
        Generation::ALL.map(|generation| {
            let row = |&format: &TextureFormat| {
                let channels = match format {
                    TextureFormat::R64Uint => TextureFormat::Rg32Uint.channels(),
                    _ => format.channels(),
                };
                Some((
                    DataFormat::of(generation, channels)?,
                    swizzle(channels),
                    format,
                ))
            };
            TextureFormat::ALL.iter().filter_map(row).collect()
        })
    });
    &ALL[generation as usize]
}

fn swizzle(channels: Channels) -> [u8; 4] {
    let mut swizzle = [0, 1, 2, 3].map(|index: u8| match channels.bits[usize::from(index)] {
        0 => u8::from(index == 3),
        _ => 4 + index,
    });
    if channels.packing == Packing::Reversed {
        swizzle.swap(0, 2);
    }
    swizzle
}

/// Only an array's descriptor has a last layer: a plain one keeps its row pitch in that field.
fn dim(image: &Image) -> Dim {
    use ViewDimension::*;
    Dim::of(match (image.dimension, image.first_layer) {
        (D1, 1..) => D1Array,
        (D2, 1..) => D2Array,
        (D2Multisampled, 1..) => D2MultisampledArray,
        (dimension, _) => dimension,
    })
}

/// The descriptor of `image`.
pub fn image_words(generation: Generation, image: &Image) -> Result<[u32; 8], Error> {
    let plane = &image.plane;
    let row = formats(generation).iter().find(|row| row.2 == plane.format);
    let unknown = || {
        Error::BadView(format!(
            "{generation} has no format {}",
            plane.format.name()
        ))
    };
    let &(format, swizzle, _) = row.ok_or_else(unknown)?;
    let sample_bits = plane.samples.ilog2();
    let descriptor = ImageDescriptor {
        address: plane.address,
        format,
        swizzle,
        swizzle_mode: 0,
        dim: dim(image),
        last_texel: [plane.size[0] - 1, plane.size[1] - 1],
        first_layer: image.first_layer,
        last_layer: (image.first_layer + image.layers).max(plane.size[2]) - 1,
        first_level: image.first_level,
        last_level: image.first_level + image.levels - 1 + sample_bits,
        max_level: plane.levels - 1 + sample_bits,
    };
    Ok(descriptor.pack(generation))
}

/// The view that `words` describe, if they are a valid descriptor.
pub fn image_from_words(generation: Generation, words: [u32; 8]) -> Option<Image> {
    image_of(generation, &ImageDescriptor::unpack(generation, words)?)
}

/// The view with these fields, if they are valid. A render target's registers have the same ones.
pub fn image_of(generation: Generation, found: &ImageDescriptor) -> Option<Image> {
    use ViewDimension::*;
    let mut rows = formats(generation)
        .iter()
        .filter(|row| row.0 == found.format);
    let same_order = rows.clone().find(|row| row.1 == found.swizzle);
    let row = same_order.or(rows.next())?;
    let tiling = Tiling::of(found.swizzle_mode, found.dim == Dim::D3);
    let dimension = [
        D1,
        D2,
        D3,
        CubeArray,
        D1Array,
        D2Array,
        D2Multisampled,
        D2MultisampledArray,
    ][found.dim as usize];
    // A volume has no layers, and the hardware ignores its first.
    let (depth, first_layer, last_layer) = match dimension {
        D3 => (found.last_layer + 1, 0, 0),
        _ => (1, found.first_layer, found.last_layer),
    };
    let (samples, last_level, max_level) = match found.dim.is_multisampled() {
        true => (1 << found.last_level, 0, 0),
        false => (1, found.last_level, found.max_level),
    };
    let image = Image {
        plane: Plane {
            address: tiling.map_or(found.address, |tiling| tiling.start(found.address)),
            format: row.2,
            size: [found.last_texel[0] + 1, found.last_texel[1] + 1, depth],
            levels: max_level + 1,
            samples,
            layout: tiling.map_or(Layout::linear(generation), Layout::Tiled),
        },
        dimension,
        first_level: found.first_level,
        levels: last_level.checked_sub(found.first_level)? + 1,
        first_layer,
        layers: last_layer.checked_sub(first_layer)? + 1,
        swizzle: same_order.is_none().then_some(found.swizzle),
    };
    let has_whole_cubes = !dimension.is_cube() || image.layers.is_multiple_of(6);
    let has_channels = found
        .swizzle
        .iter()
        .all(|selector| !matches!(selector, 2 | 3));
    (last_level <= max_level && has_whole_cubes && has_channels).then_some(image)
}

/// The descriptor of `sampler`.
pub fn sampler_words(generation: Generation, sampler: &SamplerDescription) -> [u32; 4] {
    let clamp = |mode| {
        CLAMPS
            .iter()
            .find(|row| row.0 == mode)
            .map_or(0, |row| row.1)
    };
    let descriptor = SamplerDescriptor {
        clamps: sampler.address_modes.map(clamp),
        anisotropy: sampler.max_anisotropy.clamp(1, 16).ilog2(),
        comparison: sampler.comparison.map_or(0, |comparison| comparison as u32),
        levels: [sampler.min_lod, sampler.max_lod].map(|level| (256.0 * level.min(15.0)) as u32),
        linear: [sampler.mag_filter, sampler.min_filter].map(|filter| filter == Filter::Linear),
        mip_filter: 1 + u32::from(sampler.mip_filter == Filter::Linear),
        border: sampler.border as u32,
    };
    descriptor.pack(generation)
}

/// The sampler that `words` describe. It always has a comparison, which an instruction may ignore.
pub fn sampler_from_words(generation: Generation, words: [u32; 4]) -> Option<SamplerDescription> {
    use BorderColor::*;
    let found = SamplerDescriptor::unpack(generation, words)?;
    let [u, v, w] = found
        .clamps
        .map(|clamp| CLAMPS.iter().find(|row| row.1 == clamp));
    let filter = |is_linear| {
        if is_linear {
            Filter::Linear
        } else {
            Filter::Nearest
        }
    };
    let [min_lod, max_lod] = found.levels.map(|level| level as f32 / 256.0);
    Some(SamplerDescription {
        address_modes: [u?.0, v?.0, w?.0],
        border: *[TransparentBlack, OpaqueBlack, OpaqueWhite].get(found.border as usize)?,
        mag_filter: filter(found.linear[0]),
        min_filter: filter(found.linear[1]),
        mip_filter: filter(found.mip_filter == 2),
        min_lod,
        max_lod: if found.mip_filter == 0 {
            max_lod.min(0.5)
        } else {
            max_lod
        },
        comparison: Some(Comparison::ALL[found.comparison as usize]),
        max_anisotropy: 1 << found.anisotropy,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_view_of_one_later_layer_is_described_as_an_array() {
        let view = |first_layer| Image {
            plane: Plane {
                address: 0x10000,
                format: TextureFormat::Rgba8Unorm,
                size: [16, 16, 1],
                levels: 1,
                samples: 1,
                layout: Layout::Linear,
            },
            dimension: ViewDimension::D2,
            first_level: 0,
            levels: 1,
            first_layer,
            layers: 1,
            swizzle: None,
        };
        for generation in Generation::ALL {
            let read = |layer| {
                let words = image_words(generation, &view(layer)).unwrap();
                let image = image_from_words(generation, words).unwrap();
                (image.dimension, image.first_layer, image.layers)
            };
            assert_eq!(read(0), (ViewDimension::D2, 0, 1));
            assert_eq!(read(3), (ViewDimension::D2Array, 3, 1));
        }
    }
}
