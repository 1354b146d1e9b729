//! The colour, depth and stencil targets.
//!
//! Their registers have the fields of an image descriptor, in other places. They become one here, so
//! that what is drawn lies where a shader will look for it.

use anyhow::{Context, Result, bail, ensure};
use hotshade_device::linear::{Image, descriptors};
use hotshade_device::{Blend, BlendEquation, BlendFactor, BlendOperation};
use hotshade_emulator::bare::{Attachments, ColorLayers, Layers};
use hotshade_isa::abi::{Channels, MAX_COLOR_TARGETS, Numeric, Packing, TextureFormat};
use hotshade_isa::rdna::{DataFormat, Dim, Generation, ImageDescriptor};

use super::state;
use crate::registers::*;

/// The distance between the first registers of two colour targets.
const COLOR_STRIDE: u16 = 15;

const VOLUME: u32 = 2;

/// What the registers of any target say.
struct Target {
    address: u64,
    format: TextureFormat,
    swizzle_mode: u32,
    last_texel: [u32; 2],
    /// The last slice, if it is a volume.
    last_slice: Option<u32>,
    /// The first and the last that are drawn into.
    layers: [u32; 2],
    level: u32,
    max_level: u32,
    sample_bits: u32,
}

impl Target {
    fn layers(self, generation: Generation) -> Result<Layers> {
        let is_multisampled = self.sample_bits != 0;
        let format = DataFormat::of(generation, self.format.channels());
        let descriptor = ImageDescriptor {
            address: self.address,
            format: format.context("the format is not modelled")?,
            swizzle: [4, 5, 6, 7],
            swizzle_mode: self.swizzle_mode as u8,
            dim: match self.last_slice {
                Some(_) => Dim::D3,
                None if is_multisampled => Dim::D2MsaaArray,
                None => Dim::D2Array,
            },
            last_texel: self.last_texel,
            first_layer: self.last_slice.map_or(self.layers[0], |_| 0),
            last_layer: self.last_slice.unwrap_or(self.layers[1]),
            first_level: self.level,
            last_level: self.level + self.sample_bits,
            max_level: self.max_level + self.sample_bits,
        };
        let image = descriptors::image_of(generation, &descriptor)
            .context("its levels or layers are out of range")?;
        let mut image = Image {
            swizzle: None,
            ..image
        };
        image.plane.format = self.format;
        let [first, last] = self.last_slice.map_or([0; 2], |_| self.layers);
        Ok(Layers {
            image,
            first_slice: first,
            slices: last.saturating_sub(first) + 1,
        })
    }
}

pub fn read(
    generation: Generation,
    registers: &Registers,
    has_colors: bool,
) -> Result<Attachments> {
    let mut colors = Vec::new();
    for number in (0..MAX_COLOR_TARGETS as u16).filter(|_| has_colors) {
        let write_mask = registers.get(CB_TARGET_MASK).bits(4 * u32::from(number), 4) as u8;
        if write_mask != 0
            && let Some(layers) = color(generation, registers, number)?
        {
            // Integers pass the blender by.
            let is_blendable = !registers
                .get(CB_COLOR_INFO.plus(COLOR_STRIDE * number))
                .bit(16);
            let blend = blend(generation, registers.get(CB_BLEND_CONTROL.plus(number)))?;
            colors.push(ColorLayers {
                location: number.into(),
                layers,
                blend: blend.filter(|_| is_blendable),
                write_mask,
            });
        }
    }
    let control = registers.get(DB_DEPTH_CONTROL);
    let depth_format = registers.get(DB_Z_INFO).bits(0, 2);
    let depth = match depth_format {
        _ if !control.bit(1) => None,
        0 => None,
        1 => Some(TextureFormat::Depth16Unorm),
        3 => Some(TextureFormat::Depth32Float),
        other => bail!("format {other} of DB_Z_INFO is not modelled"),
    };
    let stencil = (control.bit(0) && registers.get(DB_STENCIL_INFO).bit(0))
        .then_some(TextureFormat::Stencil8);
    let [depth, stencil] = [(depth, 0), (stencil, 1)].map(|(format, aspect)| {
        format
            .map(|format| depth_or_stencil(generation, registers, format, aspect))
            .transpose()
    });
    Ok(Attachments {
        colors,
        depth: depth.context("the depth target")?,
        stencil: stencil.context("the stencil target")?,
        samples: state::sample_count(registers),
    })
}

/// Each register of the stencil, which is `aspect` 1, follows that of the depth.
fn depth_or_stencil(
    generation: Generation,
    registers: &Registers,
    format: TextureFormat,
    aspect: u16,
) -> Result<Layers> {
    let [read, written] = [0, 2].map(|offset| {
        registers.address(
            DB_BASE.plus(offset + aspect),
            DB_BASE_HI.plus(offset + aspect),
        )
    });
    ensure!(
        read == written,
        "it is read and written at different addresses"
    );
    let view = registers.get(DB_DEPTH_VIEW);
    let info = registers.get(DB_Z_INFO);
    let size = registers.get(DB_DEPTH_SIZE_XY);
    let target = Target {
        address: read,
        format,
        swizzle_mode: registers.get(DB_Z_INFO.plus(aspect)).bits(4, 5),
        last_texel: [0, 16].map(|low| size.bits(low, 14)),
        last_slice: None,
        layers: [view.bits(0, 13), view.bits(13, 11) | view.bits(30, 2) << 11],
        level: view.bits(26, 4),
        max_level: info.bits(16, 4),
        sample_bits: info.bits(2, 2),
    };
    target.layers(generation)
}

/// Colour target `number`, if it has a format.
pub fn color(generation: Generation, registers: &Registers, number: u16) -> Result<Option<Layers>> {
    let own = |register: Register| register.plus(COLOR_STRIDE * number);
    let [view, info, attributes] =
        [CB_COLOR_VIEW, CB_COLOR_INFO, CB_COLOR_ATTRIB].map(|it| registers.get(own(it)));
    let [size, layout] =
        [CB_COLOR_ATTRIB2, CB_COLOR_ATTRIB3].map(|it| registers.get(it.plus(number)));
    let shape = info.bits(generation.pick([2, 0, 0]), 5);
    if shape == 0 {
        return Ok(None);
    }
    // Fast clears, compression, and an alpha that is forced to one.
    match generation {
        Generation::Rdna2 => registers.require(own(CB_COLOR_INFO), 0x9000_6083, 0)?,
        _ => registers.require(own(CB_COLOR_DCC_CONTROL), 1 << 22, 0)?,
    }
    let format = color_format(shape, info.bits(8, 3), info.bits(11, 2));
    let format = format.with_context(|| {
        format!(
            "the format in {} = {:#x} is not modelled",
            own(CB_COLOR_INFO),
            info.0
        )
    })?;
    if format.channels().count() == 4 {
        registers.require(
            own(CB_COLOR_ATTRIB),
            generation.pick([1 << 17, 1 << 2, 1 << 2]),
            0,
        )?;
    }
    let target = Target {
        address: registers.address(own(CB_COLOR_BASE), CB_COLOR_BASE_EXT.plus(number)),
        format,
        swizzle_mode: layout.bits(14, 5),
        last_texel: [14, 0].map(|low| size.bits(low, 14)),
        last_slice: (layout.bits(24, 2) == VOLUME).then(|| layout.bits(0, 13)),
        layers: [0, 13].map(|low| view.bits(low, 13)),
        level: view.bits(26, 4),
        max_level: size.bits(28, 4),
        sample_bits: attributes.bits(generation.pick([15, 0, 0]), 2),
    };
    target
        .layers(generation)
        .map(Some)
        .with_context(|| format!("colour target {number}"))
}

fn color_format(shape: u32, number_type: u32, order: u32) -> Option<TextureFormat> {
    use Numeric::*;
    let bits = match shape {
        1 => [8, 0, 0, 0],
        2 => [16, 0, 0, 0],
        3 => [8, 8, 0, 0],
        4 => [32, 0, 0, 0],
        5 => [16, 16, 0, 0],
        6 => [11, 11, 10, 0],
        9 => [10, 10, 10, 2],
        10 => [8; 4],
        11 => [32, 32, 0, 0],
        12 => [16; 4],
        14 => [32; 4],
        24 => return Some(TextureFormat::Rgb9e5Ufloat),
        _ => return None,
    };
    let numerics = [
        Some(Unorm),
        Some(Snorm),
        None,
        None,
        Some(Uint),
        Some(Sint),
        Some(Srgb),
        Some(Float),
    ];
    let channels = Channels {
        numeric: numerics[number_type as usize]?,
        bits,
        packing: *[Packing::Plain, Packing::Reversed].get(order as usize)?,
    };
    TextureFormat::ALL
        .iter()
        .copied()
        .find(|format| format.channels() == channels)
}

fn blend(generation: Generation, control: Value) -> Result<Option<Blend>> {
    use BlendFactor::*;
    use BlendOperation::*;
    const FIRST: [BlendFactor; 11] = [
        Zero,
        One,
        Source,
        OneMinusSource,
        SourceAlpha,
        OneMinusSourceAlpha,
        DestinationAlpha,
        OneMinusDestinationAlpha,
        Destination,
        OneMinusDestination,
        SourceAlphaSaturated,
    ];
    const LATER: [BlendFactor; 6] = [
        Constant,
        OneMinusConstant,
        Second,
        OneMinusSecond,
        SecondAlpha,
        OneMinusSecondAlpha,
    ];
    if !control.bit(30) {
        return Ok(None);
    }
    let factor = |low| {
        // RDNA2 has two more between them.
        let number = control.bits(low, 5) as usize;
        FIRST
            .get(number)
            .or_else(|| LATER.get(number.checked_sub(generation.pick([13, 11, 11]))?))
            .copied()
    };
    let equation = |low| {
        Some(BlendEquation {
            source: factor(low)?,
            operation: *[Add, Subtract, Min, Max, ReverseSubtract]
                .get(control.bits(low + 5, 3) as usize)?,
            destination: factor(low + 8)?,
        })
    };
    let both = equation(0).zip(equation(if control.bit(29) { 16 } else { 0 }));
    let (color, alpha) =
        both.with_context(|| format!("CB_BLEND_CONTROL = {:#x} is not modelled", control.0))?;
    Ok(Some(Blend { color, alpha }))
}
