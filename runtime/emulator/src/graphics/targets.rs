//! The attachments of a draw, and the operations on whole attachments.

use hotshade_device::{Error, Rectangle, RenderState};
use hotshade_isa::abi::{Numeric, TextureFormat};

use super::color::ColorTarget;
use super::{Attachments, Layers, refuse};
use crate::memory::Memory;
use crate::texture::{At, Texels};

/// A pixel's column and row, and the layer that its primitive is drawn into.
pub type Pixel = ([i32; 2], u32);

/// One level of one aspect of an attachment.
pub struct Surface<'a> {
    pub texels: Texels<'a>,
    pub format: TextureFormat,
    size: [u32; 2],
    pub samples: u32,
    layers: u32,
    slice: u32,
    slices: u32,
}

impl<'a> Surface<'a> {
    pub fn new(memory: &'a Memory, layers: &Layers) -> Result<Self, Error> {
        let (image, slice) = (&layers.image, layers.first_slice);
        let Ok(texels) = Texels::new(memory, image) else {
            return refuse("the texture of an attachment has been destroyed");
        };
        let ([width, height, depth], format) = (texels.level_size(0), image.plane.format);
        if slice >= depth {
            return refuse(format!("an attachment has no slice {slice} in layer 0"));
        }
        if format.channels().block_size() > 1 {
            return refuse(format!("{} cannot be drawn into", format.name()));
        }
        Ok(Self {
            texels,
            format,
            size: [width, height],
            samples: image.plane.samples,
            layers: image.layers,
            slice,
            slices: layers.slices.clamp(1, depth - slice),
        })
    }

    #[inline]
    pub fn at(&self, ([x, y], layer): Pixel, sample: usize) -> At {
        At {
            position: [x as u32, y as u32, self.slice + layer.min(self.slices - 1)],
            layer: layer.min(self.layers - 1),
            level: 0,
            sample: sample as u32,
        }
    }

    /// The first sample of every pixel of every layer.
    pub fn pixels(&self) -> impl Iterator<Item = At> {
        let [width, height] = self.size.map(|size| size as i32);
        let rows = (0..self.layers).flat_map(move |layer| (0..height).map(move |y| (layer, y)));
        rows.flat_map(move |(layer, y)| (0..width).map(move |x| self.at(([x, y], layer), 0)))
    }
}

pub struct Targets<'a> {
    pub colors: Vec<ColorTarget<'a>>,
    pub depth: Option<Surface<'a>>,
    pub stencil: Option<Surface<'a>>,
    /// What every attachment covers, if there is any.
    pub size: Option<[u32; 2]>,
    pub samples: u32,
}

impl<'a> Targets<'a> {
    pub fn new(
        memory: &'a Memory,
        attachments: &Attachments,
        state: &RenderState,
    ) -> Result<Self, Error> {
        let open = |layers: &Layers| match layers.image.plane.samples == attachments.samples {
            true => Surface::new(memory, layers),
            false => refuse("an attachment has another number of samples than the rasteriser"),
        };
        let colors = attachments.colors.iter();
        let colors = colors.map(|color| ColorTarget::new(open(&color.layers)?, color, state));
        let colors = colors.collect::<Result<Vec<_>, _>>()?;
        let depth = attachments.depth.as_ref().map(open).transpose()?;
        let stencil = attachments.stencil.as_ref().map(open).transpose()?;
        let all = colors
            .iter()
            .map(|color| &color.surface)
            .chain(&depth)
            .chain(&stencil);
        let sizes = all.map(|surface| surface.size);
        Ok(Self {
            size: sizes.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1])]),
            samples: attachments.samples,
            colors,
            depth,
            stencil,
        })
    }

    /// The smallest step of the depth format, unless it is a float.
    pub fn depth_step(&self) -> Option<f64> {
        let channels = self.depth.as_ref()?.format.channels();
        (channels.numeric == Numeric::Unorm)
            .then(|| (2f64.powi(channels.bits[0].into()) - 1.0).recip())
    }
}

/// Writes the mean of each pixel's samples, or the first one if they are integers. Without an `area`,
/// that is every pixel.
pub fn resolve_layers(
    memory: &Memory,
    source: &Layers,
    target: &Layers,
    area: Option<Rectangle>,
) -> Result<(), Error> {
    let (source, target) = (Surface::new(memory, source)?, Surface::new(memory, target)?);
    let is_inside = |at: &At| {
        let along = |area: Rectangle, axis: usize| {
            at.position[axis].wrapping_sub(area.origin[axis]) < area.size[axis]
        };
        area.is_none_or(|area| along(area, 0) && along(area, 1))
    };
    let shape = |surface: &Surface<'_>| (surface.size, surface.layers, surface.format);
    if shape(&source) != shape(&target) || source.samples == 1 || target.samples != 1 {
        return refuse("a resolve goes from several samples to one, of the same size and format");
    }
    let is_integer = source.format.channels().numeric.is_integer();
    for (from, to) in source
        .pixels()
        .zip(target.pixels())
        .filter(|pair| is_inside(&pair.0))
    {
        let texel = |sample| {
            source
                .texels
                .load(At { sample, ..from })
                .unwrap_or_default()
        };
        let mut sum = [0.0; 4];
        for texel in (0..source.samples).map(texel) {
            sum = [0, 1, 2, 3]
                .map(|channel| sum[channel] + f64::from(f32::from_bits(texel[channel])));
        }
        let mean = sum.map(|sum| ((sum / f64::from(source.samples)) as f32).to_bits());
        target
            .texels
            .store(to, if is_integer { texel(0) } else { mean });
    }
    Ok(())
}
