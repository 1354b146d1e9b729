//! Between a texture's texels on the host and those of its array.

use hotshade_isa::abi::{TextureFormat, nvidia};

use crate::Region;

/// How the bytes of a region of one aspect are arranged.
pub struct Transfer {
    format: TextureFormat,
    samples: usize,
    /// The texels of one layer.
    layer: usize,
    /// The same region in the array.
    pub region: Region,
}

impl Transfer {
    pub fn new(format: TextureFormat, samples: u32, region: &Region) -> Self {
        let mut stored = Region {
            aspect: Default::default(),
            ..*region
        };
        stored.origin[2] *= samples;
        stored.size[2] *= samples;
        Self {
            format,
            samples: samples as usize,
            layer: region.size[0] as usize * region.size[1] as usize,
            region: stored,
        }
    }

    /// Whether the bytes are the same on both sides.
    pub fn is_plain(&self) -> bool {
        use TextureFormat::*;
        let is_converted = matches!(
            self.format,
            Bgra8Unorm | Bgra8UnormSrgb | Rgb10a2Uint | Rg11b10Ufloat | Rgb9e5Ufloat
        );
        self.samples == 1 && !is_converted
    }

    fn texel_bytes(&self) -> [usize; 2] {
        [self.format, nvidia::stored_format(self.format)]
            .map(|format| format.channels().bytes() as usize)
    }

    pub fn stored_bytes(&self, host_bytes: usize) -> usize {
        let [host, stored] = self.texel_bytes();
        host_bytes / host * stored
    }

    /// Where the array's bytes have the sample that is `index`th on the host.
    fn stored_range(&self, index: usize) -> std::ops::Range<usize> {
        let (texel, sample, [_, bytes]) = (
            index / self.samples,
            index % self.samples,
            self.texel_bytes(),
        );
        let start = ((texel / self.layer * self.samples + sample) * self.layer
            + texel % self.layer)
            * bytes;
        start..start + bytes
    }

    pub fn to_stored(&self, host: &[u8]) -> Vec<u8> {
        let mut stored = vec![0; self.stored_bytes(host.len())];
        for (index, texel) in host.chunks(self.texel_bytes()[0]).enumerate() {
            convert(texel, &mut stored[self.stored_range(index)], |bits| {
                widen(self.format, bits)
            });
        }
        stored
    }

    pub fn to_host(&self, stored: &[u8], host: &mut [u8]) {
        for (index, texel) in host.chunks_mut(self.texel_bytes()[0]).enumerate() {
            convert(&stored[self.stored_range(index)], texel, |bits| {
                narrow(self.format, bits)
            });
        }
    }
}

fn convert(from: &[u8], to: &mut [u8], change: impl Fn(u128) -> u128) {
    let mut bits = [0; 16];
    bits[..from.len()].copy_from_slice(from);
    to.copy_from_slice(&change(u128::from_le_bytes(bits)).to_le_bytes()[..to.len()]);
}

/// For each channel: where it starts, its width, and where it starts once it is widened.
fn fields(format: TextureFormat) -> &'static [[u32; 3]] {
    match format {
        TextureFormat::Bgra8Unorm | TextureFormat::Bgra8UnormSrgb => {
            &[[0, 8, 16], [8, 8, 8], [16, 8, 0], [24, 8, 24]]
        }
        TextureFormat::Rgb10a2Uint => &[[0, 10, 0], [10, 10, 16], [20, 10, 32], [30, 2, 48]],
        // The small floats are halves without the sign and the last bits.
        TextureFormat::Rg11b10Ufloat => &[[0, 11, 4], [11, 11, 20], [22, 10, 37]],
        _ => &[[0, 128, 0]],
    }
}

fn moved(bits: u128, from: u32, width: u32, to: u32) -> u128 {
    (bits >> from & u128::MAX >> (128 - width)) << to
}

fn widen(format: TextureFormat, bits: u128) -> u128 {
    if format != TextureFormat::Rgb9e5Ufloat {
        return fields(format)
            .iter()
            .map(|&[from, width, to]| moved(bits, from, width, to))
            .sum();
    }
    // Both formats count in steps of 2^-24. A half has eleven bits, and the leading one adds to its exponent.
    let half = |channel: u32| {
        let steps = moved(bits, 9 * channel, 9, 0) << (bits >> 27 & 31);
        let shift = (steps | 1).ilog2().saturating_sub(10);
        ((u128::from(shift) << 10) + (steps >> shift)) << (16 * channel)
    };
    (0..3).map(half).sum()
}

/// A shared exponent comes back as the least that holds the same values.
fn narrow(format: TextureFormat, bits: u128) -> u128 {
    if format != TextureFormat::Rgb9e5Ufloat {
        return fields(format)
            .iter()
            .map(|&[to, width, from]| moved(bits, from, width, to))
            .sum();
    }
    let steps = [0, 16, 32].map(|at| {
        let half = moved(bits, at, 15, 0);
        let shift = (half >> 10).saturating_sub(1);
        (half - (shift << 10)) << shift
    });
    let exponent = (steps[0] | steps[1] | steps[2] | 1)
        .ilog2()
        .saturating_sub(8);
    let [red, green, blue] = steps.map(|steps| steps >> exponent);
    red | green << 9 | blue << 18 | u128::from(exponent) << 27
}
