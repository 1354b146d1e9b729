//! Blending, and writing colours to their targets.

use hotshade_device::{Blend, BlendEquation, BlendFactor, BlendOperation, Error, RenderState};
use hotshade_isa::abi::{ExportFormat, FragmentSettings, Numeric};

use super::targets::{Pixel, Surface};
use super::{ColorLayers, refuse};
use crate::float::saturate;
use crate::lanes::lanes_of;
use crate::texture::{self, Texel};

const ALPHA: usize = 3;

pub struct ColorTarget<'a> {
    pub location: usize,
    pub surface: Surface<'a>,
    numeric: Numeric,
    blend: Option<Blend>,
    constant: [f32; 4],
    /// The channels that the format has, and those of them that are written.
    present: u8,
    written: u8,
}

impl<'a> ColorTarget<'a> {
    pub fn new(
        surface: Surface<'a>,
        attachment: &ColorLayers,
        state: &RenderState,
    ) -> Result<Self, Error> {
        let (location, channels) = (attachment.location, surface.format.channels());
        let present = (1 << channels.count()) - 1;
        let target = Self {
            location,
            surface,
            numeric: channels.numeric,
            blend: attachment.blend,
            constant: state.blend_constant,
            present,
            written: present & attachment.write_mask,
        };
        if target.blend.is_some() && target.numeric.is_integer() {
            return refuse(format!(
                "colour target {location} holds integers, which cannot be blended"
            ));
        }
        Ok(target)
    }

    fn uses(&self, factors: &[BlendFactor]) -> bool {
        self.blend.is_some_and(|blend| {
            blend
                .factors()
                .iter()
                .any(|factor| factors.contains(factor))
        })
    }

    /// The channels of the first and of the second source that reach the target.
    pub fn needed_channels(&self) -> [u8; 2] {
        use BlendFactor::*;
        let alpha_if =
            |factors: &[BlendFactor]| u8::from(self.written != 0 && self.uses(factors)) << ALPHA;
        let second = if self.uses(&[Second, OneMinusSecond]) {
            self.written
        } else {
            0
        };
        [
            self.written | alpha_if(&[SourceAlpha, OneMinusSourceAlpha, SourceAlphaSaturated]),
            second | alpha_if(&[SecondAlpha, OneMinusSecondAlpha]),
        ]
    }

    /// Checks that a shader which exports this colour does so in a way that suits the target.
    pub fn check(&self, settings: &FragmentSettings) -> Result<(), Error> {
        use ExportFormat::*;
        let location = self.location;
        let format = settings.colors[self.location];
        let [first, second] = self.needed_channels();
        let suits = match format {
            Uint16 => self.numeric == Numeric::Uint,
            Sint16 => self.numeric == Numeric::Sint,
            Float16 | Unorm16 | Snorm16 => !self.numeric.is_integer(),
            _ => true,
        };
        if !suits || (first | second) & !format.channels() != 0 {
            let name = self.surface.format.name();
            return refuse(format!(
                "colour {location} is exported as {format:?}, which does not suit its {name} target"
            ));
        }
        if second != 0 && !(settings.dual_source && location == 0) {
            return refuse(format!(
                "colour target {location} blends with a second source that the shader lacks"
            ));
        }
        Ok(())
    }

    /// Writes a pixel's colour to its `samples`.
    #[inline]
    pub fn write(&self, pixel: Pixel, samples: u8, [source, second]: [Texel; 2]) {
        let Surface { texels, format, .. } = &self.surface;
        if self.blend.is_none() && self.written == self.present {
            let bits = texture::encode(*format, source);
            return lanes_of(samples.into())
                .for_each(|sample| texels.store_bits(self.surface.at(pixel, sample), bits));
        }
        for at in lanes_of(samples.into()).map(|sample| self.surface.at(pixel, sample)) {
            let old = texels.load(at).unwrap_or_default();
            let new = self
                .blend
                .map_or(source, |blend| self.blended(blend, [source, second, old]));
            texels.store(
                at,
                [0, 1, 2, 3].map(|channel| {
                    if self.written >> channel & 1 != 0 {
                        new[channel]
                    } else {
                        old[channel]
                    }
                }),
            );
        }
    }

    fn blended(&self, blend: Blend, colors: [Texel; 3]) -> Texel {
        let clamp = |color: [f32; 4]| match self.numeric {
            Numeric::Unorm | Numeric::Srgb => color.map(saturate),
            Numeric::Snorm => color.map(|channel| channel.clamp(-1.0, 1.0)),
            _ => color,
        };
        let [source, second, destination] = colors.map(|color| clamp(color.map(f32::from_bits)));
        let inputs = BlendInputs {
            source,
            second,
            destination,
            constant: clamp(self.constant),
        };
        [0, 1, 2, 3].map(|channel| {
            inputs
                .evaluate(
                    if channel == ALPHA {
                        blend.alpha
                    } else {
                        blend.color
                    },
                    channel,
                )
                .to_bits()
        })
    }
}

struct BlendInputs {
    source: [f32; 4],
    second: [f32; 4],
    destination: [f32; 4],
    constant: [f32; 4],
}

impl BlendInputs {
    fn evaluate(&self, equation: BlendEquation, channel: usize) -> f32 {
        let (source, destination) = (self.source[channel], self.destination[channel]);
        // An infinity that a factor of zero leaves out must not make a NaN.
        let product = |value: f32, factor| match factor {
            BlendFactor::Zero => 0.0,
            _ => value * self.factor(factor, channel),
        };
        let new = product(source, equation.source);
        let old = product(destination, equation.destination);
        match equation.operation {
            BlendOperation::Add => new + old,
            BlendOperation::Subtract => new - old,
            BlendOperation::ReverseSubtract => old - new,
            BlendOperation::Min => source.min(destination),
            BlendOperation::Max => source.max(destination),
        }
    }

    fn factor(&self, factor: BlendFactor, channel: usize) -> f32 {
        use BlendFactor::*;
        match factor {
            Zero => 0.0,
            One => 1.0,
            Source => self.source[channel],
            OneMinusSource => 1.0 - self.source[channel],
            SourceAlpha => self.source[ALPHA],
            OneMinusSourceAlpha => 1.0 - self.source[ALPHA],
            Destination => self.destination[channel],
            OneMinusDestination => 1.0 - self.destination[channel],
            DestinationAlpha => self.destination[ALPHA],
            OneMinusDestinationAlpha => 1.0 - self.destination[ALPHA],
            SourceAlphaSaturated if channel == ALPHA => 1.0,
            SourceAlphaSaturated => self.source[ALPHA].min(1.0 - self.destination[ALPHA]),
            Constant => self.constant[channel],
            OneMinusConstant => 1.0 - self.constant[channel],
            Second => self.second[channel],
            OneMinusSecond => 1.0 - self.second[channel],
            SecondAlpha => self.second[ALPHA],
            OneMinusSecondAlpha => 1.0 - self.second[ALPHA],
        }
    }
}
