//! The start and the end of a fragment shader: interpolation, `discard` and exports.

use hotshade_isa::abi::{ColorTarget, ExportFormat, FragmentSettings, Numeric, PixelInput};
use hotshade_isa::rdna::Features;

use super::subgroup::quad_pattern;
use super::{Builder, FORBIDDING_COST};
use crate::ir::{Export, Inst, Known, Op, Type, Value};

const ALPHA: u8 = 1 << 3;

/// The registers of an export.
pub type ExportWords = [Option<Value>; 4];

/// The channels of `target` whose values matter.
fn needed_channels(target: ColorTarget, covers: bool) -> u8 {
    let written = target.write_mask & ((1 << target.format.channels().count()) - 1);
    written
        | if covers || (target.blends && written != 0) {
            ALPHA
        } else {
            0
        }
}

/// The narrowest export that loses nothing. `covers` says whether alpha decides the coverage.
pub fn export_format(target: ColorTarget, covers: bool) -> ExportFormat {
    let (channels, needed) = (target.format.channels(), needed_channels(target, covers));
    match (channels.numeric, channels.bits[0]) {
        _ if needed == 0 => ExportFormat::Nothing,
        (Numeric::Uint, ..=16) => ExportFormat::Uint16,
        (Numeric::Sint, ..=16) => ExportFormat::Sint16,
        // The hardware blends neither of these two.
        (Numeric::Unorm, 16) if !target.blends => ExportFormat::Unorm16,
        (Numeric::Snorm, 16) if !target.blends => ExportFormat::Snorm16,
        (Numeric::Float, 16) | (_, ..16) => ExportFormat::Float16,
        _ => match (channels.count(), needed & ALPHA != 0) {
            (1, false) => ExportFormat::R32,
            (1, true) => ExportFormat::Ra32,
            (2, false) => ExportFormat::Rg32,
            _ => ExportFormat::Rgba32,
        },
    }
}

impl Builder {
    /// `part` is 1 for the j of a barycentric input, and otherwise 0.
    pub fn pixel_input(&mut self, input: PixelInput, part: u16) -> Value {
        self.input(Op::Pixel, (input as u16) << 1 | part, Known::NOTHING)
    }

    /// One word of a parameter, with the three vertices' values spread over the quad.
    pub fn attribute(&mut self, parameter: usize, word: u32) -> Value {
        self.input(
            Op::Attribute,
            4 * parameter as u16 + word as u16,
            Known::NOTHING,
        )
    }

    /// The i and the j of a barycentric input.
    pub fn barycentrics(&mut self, input: PixelInput) -> [Value; 2] {
        [0, 1].map(|part| self.pixel_input(input, part))
    }

    pub fn interpolate(&mut self, attribute: Value, [i, j]: [Value; 2]) -> Value {
        self.ternary(Op::Interpolate, [attribute, i, j])
    }

    pub fn of_vertex(&mut self, attribute: Value, vertex: u16) -> Value {
        self.read_across(
            Op::QuadShuffle,
            quad_pattern(|_| vertex),
            attribute,
            Value::ZERO,
        )
    }

    /// Makes helpers of the lanes where `condition` holds.
    pub fn discard_if(&mut self, condition: Value) {
        self.effect(Op::Discard, 0, condition, 0);
    }

    /// Whether this lane is not a helper, as of now.
    pub fn is_live(&mut self) -> Value {
        self.cost += FORBIDDING_COST;
        self.func.push(
            Inst::special(Op::IsLive, Type::Bool, 0, [Value::ZERO; 2], 0),
            Known::NOTHING,
        )
    }

    /// `color` in the registers of [`export_format`].
    pub fn pack_color(
        &mut self,
        target: ColorTarget,
        covers: bool,
        mut color: [Value; 4],
    ) -> ExportWords {
        let (channels, needed) = (target.format.channels(), needed_channels(target, covers));
        // The hardware would drop the high bits of an integer that is narrower than its export.
        for (value, bits) in color.iter_mut().zip(channels.bits) {
            *value = match (channels.numeric, bits) {
                (Numeric::Uint, 1..16) => self.binary_with(Op::UMin, *value, (1 << bits) - 1),
                (Numeric::Sint, 1..16) => {
                    self.clamp_signed(*value, -1 << (bits - 1), (1 << (bits - 1)) - 1)
                }
                _ => *value,
            };
        }
        let color = [0, 1, 2, 3].map(|index| (needed >> index & 1 == 1).then_some(color[index]));
        let op = match export_format(target, covers) {
            ExportFormat::Float16 => Op::PackTruncated,
            ExportFormat::Unorm16 => Op::PackUnorm,
            ExportFormat::Snorm16 => Op::PackSnorm,
            ExportFormat::Uint16 => Op::PackUnsigned,
            ExportFormat::Sint16 => Op::PackSigned,
            ExportFormat::Ra32 => return [color[0], color[3], None, None],
            _ => return color,
        };
        let [first, second] = [0, 2].map(|index| {
            let either = color[index].or(color[index + 1])?;
            Some(self.binary(op, either, color[index + 1].unwrap_or(either)))
        });
        [first, second, None, None]
    }

    /// Both sources of an even lane go in the first export, and those of an odd lane in the second.
    fn interleave_sources(&mut self, colors: &mut [ExportWords]) {
        let lane = self.lane_id();
        let parity = self.binary(Op::And, lane, Value::ONE);
        let is_even = self.binary(Op::IEq, parity, Value::ZERO);
        let [first, second] = colors else { return };
        for (first, second) in first.iter_mut().zip(second) {
            if let (Some(first), Some(second)) = (first, second) {
                let sent = self.select(is_even, *second, *first);
                let received = self.read_across(
                    Op::QuadShuffle,
                    quad_pattern(|lane| lane ^ 1),
                    sent,
                    Value::ZERO,
                );
                *first = self.select(is_even, *first, received);
                *second = self.select(is_even, received, *second);
            }
        }
    }

    /// Ends the shader. `depth` has the depth, nothing, the sample mask and the alpha for coverage.
    pub fn export_fragment(
        &mut self,
        depth: ExportWords,
        colors: &mut [ExportWords],
        settings: &FragmentSettings,
    ) {
        let (generation, mut first_target) = (self.generation(), Export::COLOR);
        let has_flags = generation.has(Features::EXPORT_FLAGS);
        if settings.dual_source && generation.has(Features::INTERLEAVED_BLEND_SOURCES) {
            self.interleave_sources(colors);
            first_target = Export::DUAL_SOURCE;
        }
        if depth != [None; 4] {
            self.export(Export::DEPTH, depth, colors.is_empty());
        } else if colors.is_empty() {
            self.export(
                if has_flags {
                    Export::NULL
                } else {
                    Export::COLOR
                },
                [None; 4],
                true,
            );
        }
        let formats = settings
            .colors
            .iter()
            .filter(|&&format| format != ExportFormat::Nothing);
        for (index, (&words, format)) in colors.iter().zip(formats).enumerate() {
            let (target, is_last) = (first_target + index as u8, index + 1 == colors.len());
            self.export_as(target, words, is_last, has_flags && format.is_packed());
        }
    }
}
