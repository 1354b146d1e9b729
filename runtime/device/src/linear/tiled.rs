//! Room for the levels of a tiled image, which only another driver makes.
//!
//! The hardware cuts each level into *tiles* of a fixed size, and all the levels that fit half a tile
//! share one, the *tail*. A driver relies on where each level starts, so that follows AMD's address
//! library. The order of the texels within a level stays hidden from it, and is row by row here.

use super::Plane;

/// One of the hardware's swizzle modes, other than the linear one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// The logarithm of a tile's bytes.
    tile_bits: u32,
    /// Whether a tile spans several slices of a volume.
    is_thick: bool,
}

impl Tiling {
    /// The tiling of a swizzle mode; none for the linear one.
    pub fn of(swizzle_mode: u8, is_volume: bool) -> Option<Self> {
        let tile_bits = match swizzle_mode {
            0 => return None,
            1..4 => 8,
            4..8 | 20..24 => 12,
            28.. => 18,
            _ => 16,
        };
        // The low two bits choose among the depth, standard, display and render orders.
        let is_thick = is_volume && matches!(swizzle_mode & 3, 1 | 2) && tile_bits > 8;
        Some(Self {
            tile_bits,
            is_thick,
        })
    }

    /// An image starts at a whole tile. The bits below that only permute its memory channels.
    pub fn start(self, address: u64) -> u64 {
        address >> self.tile_bits << self.tile_bits
    }

    /// A tile's width and height, in elements of this size.
    fn tile(self, bytes: u64) -> [u64; 2] {
        let bits = self.tile_bits - bytes.ilog2();
        let depth = if self.is_thick { (bits + 1) / 3 } else { 0 };
        [(bits - depth).div_ceil(2), (bits - depth) / 2].map(|bits| 1 << bits)
    }

    /// The bytes of a row of level `index`, and the room that the level takes in a slice.
    pub(super) fn extent(self, plane: &Plane, index: u32) -> (u64, u64) {
        let channels = plane.format.channels();
        let bytes = u64::from(channels.bytes());
        let size = |index: u32| {
            let blocks = |axis: usize| plane.size[axis].div_ceil(channels.block_size());
            [0, 1].map(|axis| u64::from(blocks(axis).div_ceil(1 << index)))
        };
        let tile = self.tile(bytes);
        let padded = match plane.samples {
            1 => [0, 1].map(|axis| size(index)[axis].next_multiple_of(tile[axis])),
            // There is one level, and no driver looks into it.
            samples => [size(0)[0] * u64::from(samples), size(0)[1]],
        };
        let half = [tile[0] / 2, tile[1]];
        let fits = |&index: &u32| (0..2).all(|axis| size(index)[axis] <= half[axis]);
        let has_tail = plane.levels > 1 && self.tile_bits > 8;
        let Some(first) = (0..=index).find(fits).filter(|_| has_tail) else {
            return (
                padded[0] * bytes,
                (padded[0] * bytes * padded[1]).next_multiple_of(4),
            );
        };
        // Each level of the tail has the place of the largest that could stand there. The last takes
        // what is left, which comes first in memory.
        let place = |number: u32| half.map(|size| (size >> number).max(1));
        let room = |number: u32| (place(number)[0] * place(number)[1] * bytes).next_multiple_of(4);
        let number = index - first;
        let rest = tile[0] * tile[1] * bytes - (0..number).map(room).sum::<u64>();
        (
            place(number)[0] * bytes,
            if index + 1 == plane.levels {
                rest
            } else {
                room(number)
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use hotshade_isa::abi::TextureFormat;

    use super::*;
    use crate::linear::Layout;

    #[test]
    fn levels_take_whole_tiles_and_the_small_ones_share_the_first() {
        let plane = Plane {
            address: 0,
            format: TextureFormat::Rgba8Unorm,
            size: [300, 200, 1],
            levels: 9,
            samples: 1,
            // 64 KiB hold 128 by 128 of these texels.
            layout: Layout::Tiled(Tiling::of(27, false).unwrap()),
        };
        let levels = Vec::from_iter(plane.all_levels());
        let tiles = Vec::from_iter(levels.iter().map(|level| level.offset >> 16));
        assert_eq!(
            (tiles, plane.layer_bytes() >> 16),
            (vec![4, 2, 1, 0, 0, 0, 0, 0, 0], 10)
        );
        for pair in levels.windows(2) {
            assert!(pair[1].row >= 4 * u64::from(pair[1].size[0]));
            assert!(pair[1].offset + pair[1].row * u64::from(pair[1].size[1]) <= pair[0].offset);
        }
    }
}
