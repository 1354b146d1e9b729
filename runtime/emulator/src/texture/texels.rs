//! Loads, stores and atomics on single texels.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use hotshade_device::linear::{Level, MAX_LEVELS};
use hotshade_isa::abi::{Channels, TextureFormat, ViewDimension};

use super::{Image, Texel, codec};
use crate::fault::Checked;
use crate::memory::{Memory, update, update_pair};

/// One sample of one texel. The layer and the level count from the view's first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct At {
    /// Zero in the directions that the texture lacks.
    pub position: [u32; 3],
    pub layer: u32,
    pub level: u32,
    pub sample: u32,
}

/// The memory of an [`Image`].
pub struct Texels<'a> {
    /// From the view's first layer.
    words: &'a [AtomicU32],
    address: u64,
    layer_bytes: u64,
    samples: u32,
    /// Of a sample, or of a block.
    bytes: u32,
    is_compressed: bool,
    format: TextureFormat,
    pub(super) channels: Channels,
    pub(super) dimension: ViewDimension,
    pub(super) levels: [Level; MAX_LEVELS],
    pub(super) level_count: u32,
    pub(super) layers: u32,
}

impl<'a> Texels<'a> {
    /// Fails unless all the view's layers are inside one allocation.
    pub fn new(memory: &'a Memory, image: &Image) -> Checked<Self> {
        let (plane, channels) = (&image.plane, image.plane.format.channels());
        let (mut levels, mut level_count, mut layer_bytes) = ([Level::default(); MAX_LEVELS], 0, 0);
        for (index, level) in (0..).zip(plane.all_levels()) {
            if index >= image.first_level && level_count < image.levels {
                levels[level_count as usize] = level;
                level_count += 1;
            }
            layer_bytes = level.slice.saturating_mul(plane.size[2].into());
        }
        let address = plane
            .address
            .saturating_add(layer_bytes.saturating_mul(image.first_layer.into()));
        Ok(Self {
            words: memory.words(address, layer_bytes.saturating_mul(image.layers.into()))?,
            address,
            layer_bytes,
            samples: plane.samples,
            bytes: channels.bytes(),
            is_compressed: channels.block_size() > 1,
            format: plane.format,
            channels,
            dimension: image.dimension,
            levels,
            level_count,
            layers: image.layers,
        })
    }

    /// Width, height and depth; zeros if the view lacks `level`.
    pub fn level_size(&self, level: u32) -> [u32; 3] {
        self.levels
            .get(level as usize)
            .map_or([0; 3], |level| level.size)
    }

    /// The size of a sample, or of a compressed block.
    pub fn texel_bytes(&self) -> u32 {
        self.bytes
    }

    /// Like the functions below, it gives nothing if `at` is outside the view.
    #[inline]
    pub fn address(&self, at: At) -> Option<u64> {
        Some(self.address + self.checked_offset(at)?)
    }

    #[inline]
    pub fn load(&self, at: At) -> Option<Texel> {
        Some(self.texel(self.checked_offset(at)?, at.position))
    }

    /// The bits in memory, without conversion.
    #[inline]
    pub fn load_bits(&self, at: At) -> Option<u128> {
        Some(self.bits(self.checked_offset(at)?))
    }

    /// Compressed texels stay as they are.
    #[inline]
    pub fn store(&self, at: At, texel: Texel) {
        if !self.is_compressed {
            self.store_bits(at, codec::encode(self.format, texel));
        }
    }

    #[inline]
    pub fn store_bits(&self, at: At, bits: u128) {
        let Some(offset) = self.checked_offset(at) else {
            return;
        };
        let words = &self.words[(offset / 4) as usize..];
        if self.bytes < 4 {
            let shift = 8 * (offset % 4);
            let mask = ((1 << (8 * self.bytes)) - 1) << shift;
            update(&words[0], |old| old & !mask | (bits as u32) << shift & mask);
        }
        for (index, word) in words[..self.bytes as usize / 4].iter().enumerate() {
            word.store((bits >> (32 * index)) as u32, Relaxed);
        }
    }

    /// Replaces a texel of 32 or 64 bits with `change` of it, and gives the old one.
    pub fn atomic(&self, at: At, change: impl Fn(u64) -> u64) -> Option<u64> {
        let words = &self.words[(self.checked_offset(at)? / 4) as usize..];
        match self.bytes {
            4 => Some(update(&words[0], |old| change(old.into()) as u32).into()),
            8 => Some(update_pair([&words[0], &words[1]], change)),
            _ => None,
        }
    }

    #[inline]
    fn checked_offset(&self, at: At) -> Option<u64> {
        let level = self.levels.get(at.level as usize)?;
        let is_inside = (0..3).all(|axis| at.position[axis] < level.size[axis])
            && at.layer < self.layers
            && at.sample < self.samples;
        is_inside
            .then(|| self.offset(level, at.layer, at.position) + u64::from(at.sample * self.bytes))
    }

    #[inline(always)]
    pub(super) fn offset(&self, level: &Level, layer: u32, position: [u32; 3]) -> u64 {
        let [x, y, z] = position.map(u64::from);
        let shift = if self.is_compressed { 2 } else { 0 };
        let start = self.layer_bytes * u64::from(layer) + level.offset + z * level.slice;
        start + (y >> shift) * level.row + (x >> shift) * u64::from(self.bytes * self.samples)
    }

    #[inline(always)]
    pub(super) fn texel(&self, offset: u64, [x, y, _]: [u32; 3]) -> Texel {
        let bits = self.bits(offset);
        if self.is_compressed {
            codec::decode_compressed(self.channels, bits, (y % 4 * 4 + x % 4) as usize)
        } else {
            codec::decode(self.format, bits)
        }
    }

    #[inline(always)]
    fn bits(&self, offset: u64) -> u128 {
        let word = |index: usize| {
            u128::from(self.words[(offset / 4) as usize + index].load(Relaxed)) << (32 * index)
        };
        match self.bytes {
            4 => word(0),
            8 => word(0) | word(1),
            16 => word(0) | word(1) | word(2) | word(3),
            bytes => u128::from(word(0) as u32 >> (8 * (offset % 4)) & ((1 << (8 * bytes)) - 1)),
        }
    }
}
