//! Where texels lie in device memory.

use hotshade_isa::abi::{TextureFormat, ViewDimension};

/// The most levels that a texture can have.
pub const MAX_LEVELS: usize = 16;

/// Levels start at a multiple of this, so that no texel or block straddles more words than it must.
const LEVEL_ALIGNMENT: u64 = 16;

/// One aspect of a texture. Its layers follow each other, each with all its levels. A level has no gaps
/// between its slices, rows, texels and samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plane {
    pub address: u64,
    pub format: TextureFormat,
    /// Of level zero. The depth is one unless the texture is 3D.
    pub size: [u32; 3],
    pub levels: u32,
    pub samples: u32,
}

/// The levels and layers of a plane that a view has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    pub plane: Plane,
    pub dimension: ViewDimension,
    pub first_level: u32,
    pub levels: u32,
    /// A cube takes six.
    pub first_layer: u32,
    pub layers: u32,
}

/// One level of a layer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Level {
    pub size: [u32; 3],
    /// From the start of the layer. All three are in bytes.
    pub offset: u64,
    /// To the next row of texels or blocks.
    pub row: u64,
    pub slice: u64,
}

impl Level {
    pub fn end(&self) -> u64 {
        let bytes = self.slice.saturating_mul(self.size[2].into());
        self.offset
            .saturating_add(bytes)
            .saturating_add(LEVEL_ALIGNMENT - 1)
            & !(LEVEL_ALIGNMENT - 1)
    }
}

impl Plane {
    pub fn all_levels(&self) -> impl Iterator<Item = Level> {
        let channels = self.format.channels();
        let shift = channels.block_size().ilog2();
        let bytes = u64::from(channels.bytes()) * u64::from(self.samples);
        let mut offset = 0;
        (0..self.levels.min(MAX_LEVELS as u32)).map(move |index| {
            let size = self.size.map(|size| (size >> index).max(1));
            let [columns, rows, _] = size.map(|size| u64::from((size - 1) >> shift) + 1);
            let row = columns.saturating_mul(bytes);
            let level = Level {
                size,
                offset,
                row,
                slice: row.saturating_mul(rows),
            };
            offset = level.end();
            level
        })
    }

    pub fn layer_bytes(&self) -> u64 {
        self.all_levels().last().map_or(0, |level| level.end())
    }
}
