//! The descriptors of buffers, images and samplers, as far as Hotshade uses their fields.
//!
//! `unpack` refuses words with a bit that `pack` would not have set, unless that only tunes a cache or
//! the last bits of a filter.

use super::{DataFormat, Dim, Generation};

fn field(word: u32, low: u32, count: u32) -> u32 {
    word >> low & ((1 << count) - 1)
}

/// Whether the words differ only in the bits of `hints`.
fn agree<const N: usize>(ours: [u32; N], theirs: [u32; N], hints: [u32; N]) -> bool {
    (0..N).all(|index| (ours[index] ^ theirs[index]) & !hints[index] == 0)
}

/// `BC_SWIZZLE`, which orders a border's channels as the format does; `BIG_PAGE` and `LLC_NOALLOC`;
/// and `ITERATE_256` and the settings for a compression that is off.
const IMAGE_HINTS: [[u32; 8]; 3] = [
    [0, 0, 0, 7 << 25, 0, 1 << 31, 0x004f_8700, 0],
    [0, 7 << 13, 0, 7 << 25, 0, 0, 0x004f_8400, 0],
    [0; 8],
];

/// `ANISO_THRESHOLD`, `ANISO_BIAS` and `TRUNC_COORD`; `PERF_MIP`; and `ANISO_OVERRIDE`.
const SAMPLER_HINTS: [u32; 4] = [7 << 16 | 0x7f << 21, 15 << 24, 1 << 29, 0];

/// The `OOB_SELECT` field: when a buffer access is out of range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RangeCheck {
    /// When it is beyond the last record, or beyond the end of its own.
    IndexAndOffset,
    /// When it is beyond the last record.
    Index,
    /// When there are no records at all.
    Empty,
    /// When its offset is beyond `records` bytes.
    Raw,
}

/// A buffer resource, with 32-bit data and the identity swizzle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferDescriptor {
    /// 48 bits.
    pub address: u64,
    /// The size of a record, up to [`Self::MAX_STRIDE`].
    pub stride: u32,
    /// How many records there are, or bytes.
    pub records: u32,
    /// What is out of range.
    pub check: RangeCheck,
    /// Whether each 32 records are interleaved in pieces of 16 bytes, as in the attribute ring.
    pub swizzled: bool,
}

impl BufferDescriptor {
    /// The greatest stride.
    pub const MAX_STRIDE: u32 = 0x3fff;

    /// The last word of a raw buffer's descriptor.
    pub const fn raw_flags(generation: Generation) -> u32 {
        Self::constant_flags(generation) | (RangeCheck::Raw as u32) << 28
    }

    /// The identity swizzle, a 32-bit format, and RDNA2's `RESOURCE_LEVEL`.
    const fn constant_flags(generation: Generation) -> u32 {
        0x1_6fac | generation.pick([1 << 24, 0, 0])
    }

    /// The four words.
    pub fn pack(self, generation: Generation) -> [u32; 4] {
        let swizzled = u32::from(self.swizzled);
        let high = field((self.address >> 32) as u32, 0, 16) | field(self.stride, 0, 14) << 16;
        let flags = Self::constant_flags(generation) | swizzled << 22 | (self.check as u32) << 28;
        [
            self.address as u32,
            high | (3 * swizzled) << 30,
            self.records,
            flags,
        ]
    }

    /// The descriptor in these words. It may name any valid format and any order of channels, which
    /// only the untyped `buffer_load_format` would use.
    #[inline]
    pub fn unpack(
        generation: Generation,
        words @ [low, high, records, flags]: [u32; 4],
    ) -> Option<Self> {
        use RangeCheck::*;
        let descriptor = Self {
            address: u64::from(field(high, 0, 16)) << 32 | u64::from(low),
            stride: field(high, 16, 14),
            records,
            check: [IndexAndOffset, Index, Empty, Raw][field(flags, 28, 2) as usize],
            swizzled: high >> 30 != 0,
        };
        let packed = descriptor.pack(generation);
        let is_known = packed[1] == words[1] && packed[3] >> 19 == flags >> 19;
        (is_known && field(flags, 12, generation.pick([7, 6, 6])) != 0).then_some(descriptor)
    }

    /// The format in a descriptor's words, and its swizzle, which is as [an image's](ImageDescriptor::swizzle).
    pub fn format_in([.., flags]: [u32; 4]) -> (DataFormat, [u8; 4]) {
        (
            DataFormat(field(flags, 12, 7) as u8),
            [0, 3, 6, 9].map(|low| field(flags, low, 3) as u8),
        )
    }

    /// Where `offset` within record `index` is, counted from the address.
    #[inline]
    pub fn place(self, index: u32, offset: u64) -> u64 {
        let (index, stride) = (u64::from(index), u64::from(self.stride));
        if self.swizzled {
            32 * (index / 32 * stride + offset / 16 * 16) + index % 32 * 16 + offset % 16
        } else {
            (index * stride).wrapping_add(offset)
        }
    }

    /// Whether `bytes` at `offset` within record `index` are in range.
    #[inline]
    pub fn holds(self, index: u32, offset: u64, bytes: u32) -> bool {
        let end = offset.saturating_add(bytes.into());
        match self.check {
            RangeCheck::Raw => end <= self.records.into(),
            RangeCheck::Index => index < self.records,
            RangeCheck::IndexAndOffset => index < self.records && end <= self.stride.into(),
            RangeCheck::Empty => self.records != 0,
        }
    }
}

/// An image resource without compression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageDescriptor {
    /// Of level zero of layer zero: 48 bits, and a multiple of 256.
    pub address: u64,
    /// What a texel holds.
    pub format: DataFormat,
    /// For red, green, blue and alpha: 0 or 1 for that constant, or 4 plus a stored channel.
    pub swizzle: [u8; 4],
    /// How its texels are tiled. Zero is the linear layout.
    pub swizzle_mode: u8,
    /// The kind of image.
    pub dim: Dim,
    /// The width and height of level zero, less one.
    pub last_texel: [u32; 2],
    /// The view's first layer.
    pub first_layer: u32,
    /// The view's last layer, or the last slice of a 3D image's level zero.
    pub last_layer: u32,
    /// The view's first level.
    pub first_level: u32,
    /// The view's last level, or the logarithm of the number of samples.
    pub last_level: u32,
    /// The same for the whole image.
    pub max_level: u32,
}

/// The fields of an [`ImageDescriptor`] that moved between generations, as their word, their first bit
/// and their width.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct ImageFields {
    format: (usize, u32, u32),
    pub first_level: (usize, u32, u32),
    pub last_level: (usize, u32, u32),
    max_level: (usize, u32, u32),
    /// The widths of a size and of a layer's number.
    pub size_bits: u32,
    pub layer_bits: u32,
    /// `RESOURCE_LEVEL`, in word 2.
    constant: u32,
}

#[rustfmt::skip]
const IMAGE_FIELDS: [ImageFields; 3] = [
    ImageFields { format: (1, 20, 8), first_level: (3, 12, 4), last_level: (3, 16, 4), max_level: (5, 4, 4),  size_bits: 14, layer_bits: 13, constant: 1 << 31 },
    ImageFields { format: (1, 20, 8), first_level: (3, 12, 4), last_level: (3, 16, 4), max_level: (1, 16, 4), size_bits: 14, layer_bits: 13, constant: 0 },
    ImageFields { format: (1, 17, 8), first_level: (1, 25, 5), last_level: (3, 15, 5), max_level: (1, 12, 5), size_bits: 16, layer_bits: 14, constant: 0 },
];

impl ImageDescriptor {
    /// `WRITE_COMPRESS_ENABLE` on RDNA2, as a word and a bit of it.
    pub const COMPRESSES_STORES: (usize, u32) = (6, 1 << 20);

    /// Where its fields are, for code that reads them.
    pub fn fields(generation: Generation) -> ImageFields {
        generation.pick(IMAGE_FIELDS)
    }

    /// The eight words.
    pub fn pack(self, generation: Generation) -> [u32; 8] {
        let fields = generation.pick(IMAGE_FIELDS);
        let [width, height] = self.last_texel.map(|last| field(last, 0, fields.size_bits));
        let [first_layer, last_layer] =
            [self.first_layer, self.last_layer].map(|layer| field(layer, 0, fields.layer_bits));
        let swizzle: u32 = (0..4)
            .map(|index| u32::from(self.swizzle[index] & 7) << (3 * index))
            .sum();
        let mut words = [
            (self.address >> 8) as u32,
            field((self.address >> 40) as u32, 0, 8) | width << 30,
            width >> 2 | height << 14 | fields.constant,
            swizzle | u32::from(self.swizzle_mode & 31) << 20 | (8 + self.dim as u32) << 28,
            last_layer | first_layer << 16,
            // The sampler's performance settings apply in full.
            4 << 20,
            0,
            0,
        ];
        for ((word, low, count), value) in [
            (fields.format, self.format.0.into()),
            (fields.first_level, self.first_level),
            (fields.last_level, self.last_level),
            (fields.max_level, self.max_level),
        ] {
            words[word] |= field(value, 0, count) << low;
        }
        words
    }

    /// The descriptor in these words.
    pub fn unpack(generation: Generation, words: [u32; 8]) -> Option<Self> {
        let fields = generation.pick(IMAGE_FIELDS);
        let read = |(word, low, count): (usize, u32, u32)| field(words[word], low, count);
        let descriptor = Self {
            address: u64::from(field(words[1], 0, 8)) << 40 | u64::from(words[0]) << 8,
            format: DataFormat(read(fields.format) as u8),
            swizzle: [0, 3, 6, 9].map(|low| field(words[3], low, 3) as u8),
            swizzle_mode: field(words[3], 20, 5) as u8,
            dim: Dim::ALL[field(words[3], 28, 3) as usize],
            last_texel: [
                field(words[2], 0, fields.size_bits - 2) << 2 | words[1] >> 30,
                field(words[2], 14, fields.size_bits),
            ],
            first_layer: field(words[4], 16, fields.layer_bits),
            last_layer: field(words[4], 0, fields.layer_bits),
            first_level: read(fields.first_level),
            last_level: read(fields.last_level),
            max_level: read(fields.max_level),
        };
        agree(
            descriptor.pack(generation),
            words,
            generation.pick(IMAGE_HINTS),
        )
        .then_some(descriptor)
    }
}

/// A sampler for normalised coordinates, with seamless cubes and without a bias.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SamplerDescriptor {
    /// For each axis: 0 repeats, 1 mirrors, 2 clamps to the edge and 6 to the border.
    pub clamps: [u32; 3],
    /// The logarithm of the greatest anisotropy, up to 4.
    pub anisotropy: u32,
    /// Bits 0, 1 and 2 say whether a comparison holds for a reference that is less, equal and greater.
    pub comparison: u32,
    /// The least and the greatest level, in 256ths.
    pub levels: [u32; 2],
    /// Whether magnifying and minifying are linear.
    pub linear: [bool; 2],
    /// Between levels: 0 for none, 1 for the nearest and 2 for linear.
    pub mip_filter: u32,
    /// 0 for transparent black, 1 for opaque black and 2 for white.
    pub border: u32,
}

impl SamplerDescriptor {
    /// `TRUNC_COORD`, as a word and a bit of it. A driver may set it for the nearest texel.
    pub const TRUNCATES: (usize, u32) = (0, 1 << 27);

    /// The width of each of the two levels.
    const LEVEL_BITS: [u32; 3] = [12, 12, 13];

    /// The four words.
    pub fn pack(self, generation: Generation) -> [u32; 4] {
        let [x, y, z] = self.clamps.map(|clamp| clamp & 7);
        let [least, greatest] = self.levels.map(|level| level.min(0xfff));
        let [mag, min] = self
            .linear
            .map(|linear| u32::from(linear) | u32::from(self.anisotropy != 0) << 1);
        [
            x | y << 3 | z << 6 | (self.anisotropy & 7) << 9 | (self.comparison & 7) << 12,
            least | greatest << generation.pick(Self::LEVEL_BITS),
            mag << 20 | min << 22 | (self.mip_filter & 3) << 26,
            self.border << 30,
        ]
    }

    /// The descriptor in these words.
    pub fn unpack(generation: Generation, words: [u32; 4]) -> Option<Self> {
        let level_bits = generation.pick(Self::LEVEL_BITS);
        let descriptor = Self {
            clamps: [0, 3, 6].map(|low| field(words[0], low, 3)),
            anisotropy: field(words[0], 9, 3),
            comparison: field(words[0], 12, 3),
            levels: [0, level_bits].map(|low| field(words[1], low, level_bits)),
            linear: [20, 22].map(|low| field(words[2], low, 1) != 0),
            mip_filter: field(words[2], 26, 2),
            border: words[3] >> 30,
        };
        agree(descriptor.pack(generation), words, SAMPLER_HINTS).then_some(descriptor)
    }
}
