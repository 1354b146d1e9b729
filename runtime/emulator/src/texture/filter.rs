//! Sampling: the level of detail, address modes, filters, comparison and gathering.

use hotshade_device::linear::Level;
use hotshade_device::{AddressMode, Filter, SamplerDescription};
use hotshade_isa::abi::Numeric;

use super::{Texel, Texels, codec, cube};
use crate::float::saturate;

/// Coordinates are held to this many texels, so that offsets and neighbours cannot overflow.
const FARTHEST: f32 = (1 << 30) as f32;

/// Where one lane samples.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lookup {
    /// From 0 to 1 across the texture, or across one face of a cube.
    pub coordinates: [f32; 3],
    /// Six times the cube plus the face, in a cube. It is clamped to the view.
    pub layer: u32,
    /// The level of detail with any bias, before the sampler's clamps.
    pub lod: f32,
    /// In texels.
    pub offset: [i32; 3],
    /// What each depth is compared with, if the sampler has a comparison.
    pub reference: Option<f32>,
}

/// The two texels along each axis that a point lies between, and the share of the second.
struct Footprint {
    first: [i32; 3],
    shares: [f32; 3],
}

/// Brings `texel` into `0..size`, or to -1 for the border.
#[inline(always)]
fn wrap(mode: AddressMode, texel: i32, size: i32) -> i32 {
    match mode {
        _ if (texel as u32) < size as u32 => texel,
        AddressMode::ClampToEdge => texel.clamp(0, size - 1),
        AddressMode::Repeat => texel.rem_euclid(size),
        AddressMode::MirrorRepeat => {
            let folded = texel.rem_euclid(2 * size);
            folded.min(2 * size - 1 - folded)
        }
        AddressMode::ClampToBorder => -1,
    }
}

impl Texels<'_> {
    /// The level of detail for these changes of [`Lookup::coordinates`] from pixel to pixel.
    pub fn lod(&self, along_x: [f32; 3], along_y: [f32; 3]) -> f32 {
        let size = self.levels[0].size;
        let squared = |gradient: [f32; 3]| -> f32 {
            (0..self.dimension.axes())
                .map(|axis| (gradient[axis] * size[axis] as f32).powi(2))
                .sum()
        };
        0.5 * squared(along_x).max(squared(along_y)).log2()
    }

    /// A filtered texel. The result of a comparison is in its first channel.
    pub fn sample(&self, sampler: &SamplerDescription, lookup: &Lookup) -> Texel {
        if self.level_count == 0 || self.layers == 0 {
            return [0; 4];
        }
        let lod = lookup.lod.max(sampler.min_lod).min(sampler.max_lod);
        let (filter, mip_filter) = match self.channels.numeric.is_integer() {
            true => (Filter::Nearest, Filter::Nearest),
            false if lod > 0.0 => (sampler.min_filter, sampler.mip_filter),
            false => (sampler.mag_filter, sampler.mip_filter),
        };
        let lod = lod.max(0.0).min((self.level_count - 1) as f32);
        let in_level = |level: usize| match filter {
            Filter::Nearest => self.nearest(sampler, lookup, &self.levels[level]),
            Filter::Linear => self.linear(sampler, lookup, &self.levels[level]),
        };
        let (level, share) = (lod as usize, lod - (lod as u32) as f32);
        if mip_filter == Filter::Nearest || share == 0.0 {
            return in_level(level + usize::from(share > 0.5));
        }
        let [fine, coarse] = [level, level + 1].map(|level| in_level(level).map(f32::from_bits));
        std::array::from_fn(|channel| {
            (fine[channel] * (1.0 - share) + coarse[channel] * share).to_bits()
        })
    }

    /// One channel of the four texels that a linear filter would read in the view's first level: lower
    /// left, lower right, upper right and upper left, where v points down.
    pub fn gather(&self, sampler: &SamplerDescription, lookup: &Lookup, channel: usize) -> Texel {
        if self.level_count == 0 || self.layers == 0 {
            return [0; 4];
        }
        let level = &self.levels[0];
        let [x, y, _] = self.footprint(lookup, level, 0.5).first;
        [[x, y + 1], [x + 1, y + 1], [x + 1, y], [x, y]]
            .map(|[x, y]| self.neighbour(sampler, lookup, level, [x, y, 0])[channel % 4])
    }

    #[inline(always)]
    fn footprint(&self, lookup: &Lookup, level: &Level, shift: f32) -> Footprint {
        let mut footprint = Footprint {
            first: [0; 3],
            shares: [0.0; 3],
        };
        for axis in 0..self.dimension.axes() {
            let mut coordinate = lookup.coordinates[axis];
            if self.dimension.is_cube() || coordinate.is_nan() {
                coordinate = saturate(coordinate);
            }
            let point = (coordinate * level.size[axis] as f32 - shift).clamp(-FARTHEST, FARTHEST);
            // `floor` is a call, on processors that may lack SSE4.
            let below = point as i32 - i32::from((point as i32) as f32 > point);
            footprint.first[axis] = below + lookup.offset[axis];
            footprint.shares[axis] = point - below as f32;
        }
        footprint
    }

    #[inline]
    fn nearest(&self, sampler: &SamplerDescription, lookup: &Lookup, level: &Level) -> Texel {
        let mut texel = self.footprint(lookup, level, 0.0).first;
        if self.dimension.is_cube() {
            texel = [0, 1, 2].map(|axis| texel[axis].clamp(0, level.size[axis] as i32 - 1));
        }
        self.neighbour(sampler, lookup, level, texel)
    }

    #[inline]
    fn linear(&self, sampler: &SamplerDescription, lookup: &Lookup, level: &Level) -> Texel {
        let Footprint { first, shares } = self.footprint(lookup, level, 0.5);
        let weights = shares.map(|share| [1.0 - share, share]);
        let mut sum = [0.0; 4];
        for corner in 0..1 << self.dimension.axes() {
            let step = [corner & 1, corner >> 1 & 1, corner >> 2 & 1];
            let weight = weights[0][step[0]] * weights[1][step[1]] * weights[2][step[2]];
            // An infinity without weight must not spoil the sum.
            if weight != 0.0 {
                let texel = [0, 1, 2].map(|axis| first[axis] + step[axis] as i32);
                let texel = self.neighbour(sampler, lookup, level, texel);
                sum = [0, 1, 2, 3]
                    .map(|channel| sum[channel] + weight * f32::from_bits(texel[channel]));
            }
        }
        sum.map(f32::to_bits)
    }

    /// The texel at a position that may be outside the level, after any comparison.
    #[inline(always)]
    fn neighbour(
        &self,
        sampler: &SamplerDescription,
        lookup: &Lookup,
        level: &Level,
        position: [i32; 3],
    ) -> Texel {
        let is_inside = (0..3).all(|axis| (position[axis] as u32) < level.size[axis]);
        let mut texel = if is_inside {
            self.fetch(level, self.layer(lookup), position.map(|part| part as u32))
        } else {
            self.outside(sampler, self.layer(lookup), level, position)
        };
        if let (Some(reference), Some(comparison)) = (lookup.reference, sampler.comparison) {
            let is_unorm = self.channels.numeric == Numeric::Unorm;
            let reference = if is_unorm {
                saturate(reference)
            } else {
                reference
            };
            texel[0] = f32::from(comparison.holds(reference, f32::from_bits(texel[0]))).to_bits();
        }
        texel
    }

    #[inline(always)]
    fn layer(&self, lookup: &Lookup) -> u32 {
        match lookup.layer {
            layer if layer < self.layers => layer,
            layer if self.dimension.is_cube() => self.layers.saturating_sub(6 - layer % 6),
            _ => self.layers - 1,
        }
    }

    #[inline(always)]
    fn fetch(&self, level: &Level, layer: u32, position: [u32; 3]) -> Texel {
        self.texel(self.offset(level, layer, position), position)
    }

    #[inline(never)]
    fn outside(
        &self,
        sampler: &SamplerDescription,
        layer: u32,
        level: &Level,
        position: [i32; 3],
    ) -> Texel {
        if self.dimension.is_cube() {
            return self.over_edge(layer, level, [position[0], position[1]]);
        }
        let wrapped = [0, 1, 2].map(|axis| {
            wrap(
                sampler.address_modes[axis],
                position[axis],
                level.size[axis] as i32,
            )
        });
        if !wrapped.contains(&-1) {
            return self.fetch(level, layer, wrapped.map(|part| part as u32));
        }
        let (numeric, color) = (self.channels.numeric, sampler.border.channels());
        std::array::from_fn(|channel| match self.channels.bits[channel] {
            0 => codec::absent(numeric)[channel],
            _ if numeric.is_integer() => color[channel] as u32,
            _ => color[channel].to_bits(),
        })
    }

    /// The texel of the next face; at a corner, the mean of the three that meet there.
    fn over_edge(&self, layer: u32, level: &Level, [x, y]: [i32; 2]) -> Texel {
        let (face, last) = (layer % 6, level.size[0].min(level.size[1]) as i32 - 1);
        let at = |position| {
            let (other, position) = cube::across_edge(face, position, last + 1)?;
            Some(self.fetch(level, (layer - face + other).min(self.layers - 1), position))
        };
        at([x, y]).unwrap_or_else(|| {
            let [inner_x, inner_y] = [x, y].map(|part| part.clamp(0, last));
            let three = [[inner_x, inner_y], [x, inner_y], [inner_x, y]]
                .map(|position| at(position).unwrap_or_default());
            if self.channels.numeric.is_integer() {
                return three[0];
            }
            std::array::from_fn(|channel| {
                let [a, b, c] = three.map(|texel| f64::from(f32::from_bits(texel[channel])));
                (((a + b + c) / 3.0) as f32).to_bits()
            })
        })
    }
}
