//! The attachments of a draw, and the operations on whole attachments.

use hotshade_device::{Attachment, ClearValue, DrawResources, Error, RenderState};
use hotshade_isa::abi::{MAX_COLOR_TARGETS, Numeric, Packing, TextureFormat};

use super::color::ColorTarget;
use super::refuse;
use crate::memory::Memory;
use crate::texture::{self, At, Image, Texels, Textures};

/// One level of one aspect of an attachment.
pub struct Surface<'a> {
    pub texels: Texels<'a>,
    pub format: TextureFormat,
    size: [u32; 2],
    samples: u32,
    layers: u32,
    slice: u32,
    layer: u32,
}

impl<'a> Surface<'a> {
    fn new(memory: &'a Memory, image: &Image, slice: u32, view_index: u32) -> Result<Self, Error> {
        let Ok(texels) = Texels::new(memory, image) else {
            return refuse("the texture of an attachment has been destroyed");
        };
        let ([width, height, depth], format) = (texels.level_size(0), image.plane.format);
        let layer = if image.layers > 1 { view_index } else { 0 };
        if slice >= depth || layer >= image.layers {
            return refuse(format!(
                "an attachment has no slice {slice} in layer {layer}"
            ));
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
            layer,
        })
    }

    #[inline]
    pub fn at(&self, [x, y]: [i32; 2], sample: usize) -> At {
        At {
            position: [x as u32, y as u32, self.slice],
            layer: self.layer,
            level: 0,
            sample: sample as u32,
        }
    }

    /// The first sample of every pixel of every layer.
    fn pixels(&self) -> impl Iterator<Item = At> {
        let [width, height] = self.size.map(|size| size as i32);
        let rows = (0..self.layers).flat_map(move |layer| (0..height).map(move |y| (layer, y)));
        rows.flat_map(move |(layer, y)| {
            (0..width).map(move |x| At {
                layer,
                ..self.at([x, y], 0)
            })
        })
    }
}

/// The colour, depth and stencil that an attachment has.
fn surfaces<'a>(
    memory: &'a Memory,
    textures: &Textures,
    attachment: Attachment,
    view_index: u32,
) -> Result<[Option<Surface<'a>>; 3], Error> {
    let view = textures.view(attachment.view)?;
    let open = |image: Option<Image>| {
        image
            .map(|image| Surface::new(memory, &image, attachment.slice, view_index))
            .transpose()
    };
    let (color, depth) = match view.image.plane.format.channels().packing {
        Packing::Depth => (None, Some(view.image)),
        Packing::Stencil => (None, None),
        _ => (Some(view.image), None),
    };
    Ok([open(color)?, open(depth)?, open(view.stencil)?])
}

pub struct Targets<'a> {
    pub colors: Vec<ColorTarget<'a>>,
    pub depth: Option<Surface<'a>>,
    pub stencil: Option<Surface<'a>>,
    /// That of every attachment, if there is any.
    pub size: Option<[u32; 2]>,
    pub samples: u32,
}

impl<'a> Targets<'a> {
    pub fn new(
        memory: &'a Memory,
        textures: &Textures,
        resources: &DrawResources,
        state: &RenderState,
    ) -> Result<Self, Error> {
        let open = |attachment| surfaces(memory, textures, attachment, state.view_index);
        let mut colors = Vec::new();
        for (&location, attachment) in &resources.colors {
            match open(attachment.target)? {
                _ if location as usize >= MAX_COLOR_TARGETS => {
                    return refuse(format!("there is no colour target {location}"));
                }
                [Some(surface), ..] => colors.push(ColorTarget::new(
                    location as usize,
                    surface,
                    attachment,
                    state,
                )?),
                _ => return refuse(format!("colour attachment {location} has no colour")),
            }
        }
        let [None, depth, stencil] = resources
            .depth_stencil
            .map(open)
            .transpose()?
            .unwrap_or_default()
        else {
            return refuse("its depth and stencil attachment has neither");
        };
        let all = colors
            .iter()
            .map(|color| &color.surface)
            .chain(&depth)
            .chain(&stencil);
        let mut shapes = all.map(|surface| (surface.size, surface.samples));
        let first = shapes.next();
        if shapes.any(|shape| Some(shape) != first) {
            return refuse("its attachments differ in size or in samples");
        }
        Ok(Self {
            colors,
            depth,
            stencil,
            size: first.map(|shape| shape.0),
            samples: first.map_or(1, |shape| shape.1),
        })
    }

    /// The smallest step of the depth format, unless it is a float.
    pub fn depth_step(&self) -> Option<f64> {
        let channels = self.depth.as_ref()?.format.channels();
        (channels.numeric == Numeric::Unorm)
            .then(|| (2f64.powi(channels.bits[0].into()) - 1.0).recip())
    }
}

/// Fills one aspect of every layer of `attachment`.
pub fn clear(
    memory: &Memory,
    textures: &Textures,
    attachment: Attachment,
    value: ClearValue,
) -> Result<(), Error> {
    let (surface, channels) = match (surfaces(memory, textures, attachment, 0)?, value) {
        ([Some(color), ..], ClearValue::Color(channels)) => (color, channels),
        ([_, Some(depth), _], ClearValue::Depth(value)) => (depth, [value.into(); 4]),
        ([.., Some(stencil)], ClearValue::Stencil(value)) => (stencil, [value.into(); 4]),
        _ => return refuse(format!("the attachment has nothing to clear to {value:?}")),
    };
    let texel = channels.map(|channel| match surface.format.channels().numeric {
        Numeric::Uint => channel as u32,
        Numeric::Sint => (channel as i32).cast_unsigned(),
        _ => (channel as f32).to_bits(),
    });
    let bits = texture::encode(surface.format, texel);
    surface.pixels().for_each(|at| {
        (0..surface.samples).for_each(|sample| surface.texels.store_bits(At { sample, ..at }, bits))
    });
    Ok(())
}

/// Writes the mean of each pixel's samples, or the first one if they are integers.
pub fn resolve(
    memory: &Memory,
    textures: &Textures,
    source: Attachment,
    target: Attachment,
) -> Result<(), Error> {
    let [source, target] =
        [source, target].map(|attachment| surfaces(memory, textures, attachment, 0));
    let ([Some(source), ..], [Some(target), ..]) = (source?, target?) else {
        return refuse("only colours can be resolved");
    };
    let shape = |surface: &Surface<'_>| (surface.size, surface.layers, surface.format);
    if shape(&source) != shape(&target) || source.samples == 1 || target.samples != 1 {
        return refuse("a resolve goes from several samples to one, of the same size and format");
    }
    let is_integer = matches!(
        source.format.channels().numeric,
        Numeric::Uint | Numeric::Sint
    );
    for (from, to) in source.pixels().zip(target.pixels()) {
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
