//! Where texels lie in device memory.

use hotshade_isa::abi::{TextureFormat, ViewDimension};
use hotshade_isa::rdna::{Features, Generation};

use super::Tiling;

/// The most levels that a texture can have.
pub const MAX_LEVELS: usize = 16;

/// A level takes as much room as if its rows were multiples of this.
const ROW_ROOM: u64 = 256;

/// One aspect of a texture. Its layers or slices follow each other, each with all its levels, the smallest
/// first. The hardware has no linear layout for samples; here those of a texel are neighbours.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plane {
    pub address: u64,
    pub format: TextureFormat,
    /// Of level zero. The depth is one unless the texture is 3D.
    pub size: [u32; 3],
    pub levels: u32,
    pub samples: u32,
    pub layout: Layout,
}

/// How a level is arranged. Hotshade's devices make only the linear layouts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Row by row, each padded to 256 bytes.
    Linear,
    /// The same with 128 bytes, as on RDNA4.
    ShortRows,
    /// A driver's.
    Tiled(Tiling),
}

/// The levels and layers of a plane that a view has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Image {
    pub plane: Plane,
    pub dimension: ViewDimension,
    pub first_level: u32,
    pub levels: u32,
    /// A cube takes six.
    pub first_layer: u32,
    pub layers: u32,
    /// If the channels are not in the format's own order: as in `ImageDescriptor`.
    pub swizzle: Option<[u8; 4]>,
}

/// One level of a layer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Level {
    /// In texels.
    pub size: [u32; 3],
    /// From the start of the layer. All three are in bytes.
    pub offset: u64,
    /// To the next row of texels or blocks.
    pub row: u64,
    /// To the same level of the next slice or layer.
    pub slice: u64,
}

impl Layout {
    /// The linear layout of a generation.
    pub fn linear(generation: Generation) -> Self {
        match generation.has(Features::SHORT_IMAGE_ROWS) {
            true => Self::ShortRows,
            false => Self::Linear,
        }
    }
}

impl Plane {
    /// The bytes of a row of level `index`, and of all its rows. The hardware rounds the blocks of a level
    /// up, where WebGPU rounds its texels down.
    fn extent(&self, index: u32) -> (u64, u64) {
        let channels = self.format.channels();
        let blocks =
            |size: u32| u64::from(size.div_ceil(channels.block_size()).div_ceil(1 << index));
        let bytes = u64::from(channels.bytes()) * u64::from(self.samples);
        if let Layout::Tiled(tiling) = self.layout {
            return tiling.extent(self, index);
        }
        let row = (blocks(self.size[0]) * bytes)
            .next_multiple_of(ROW_ROOM >> u8::from(self.layout == Layout::ShortRows));
        (
            row,
            row.next_multiple_of(ROW_ROOM)
                .saturating_mul(blocks(self.size[1])),
        )
    }

    fn level_indices(&self) -> std::ops::Range<u32> {
        0..self.levels.min(MAX_LEVELS as u32)
    }

    fn slice_bytes(&self) -> u64 {
        let levels = self.level_indices().map(|index| self.extent(index).1);
        levels.fold(0, u64::saturating_add)
    }

    /// From the largest on.
    pub fn all_levels(&self) -> impl Iterator<Item = Level> {
        let slice = self.slice_bytes();
        let mut offset = slice;
        self.level_indices().map(move |index| {
            let (row, bytes) = self.extent(index);
            offset = offset.saturating_sub(bytes);
            Level {
                size: self.size.map(|size| (size >> index).max(1)),
                offset,
                row,
                slice,
            }
        })
    }

    /// The size of one layer, or of a whole volume.
    pub fn layer_bytes(&self) -> u64 {
        self.slice_bytes().saturating_mul(self.size[2].into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_padded_and_the_smallest_level_comes_first() {
        let plane = Plane {
            address: 0,
            format: TextureFormat::Rgba8Unorm,
            size: [129, 5, 2],
            levels: 3,
            samples: 1,
            layout: Layout::Linear,
        };
        // The hardware's levels have 129 by 5, 65 by 3, and 33 by 2 texels.
        let places = Vec::from_iter(plane.all_levels().map(|level| (level.offset, level.row)));
        assert_eq!(places, [(2048, 768), (512, 512), (0, 256)]);
        assert_eq!(plane.layer_bytes(), 2 * (2048 + 5 * 768));
        let short = Plane {
            layout: Layout::ShortRows,
            ..plane
        };
        let places = Vec::from_iter(short.all_levels().map(|level| (level.offset, level.row)));
        assert_eq!(places, [(2048, 640), (512, 384), (0, 256)]);
    }
}
