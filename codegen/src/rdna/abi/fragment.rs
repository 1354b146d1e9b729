//! The start and the end of a fragment shader: the rasteriser's inputs, and the exports of colours.

use arrayvec::ArrayVec;
use hotshade_isa::abi::{
    ColorTarget, ExportFormat, FragmentSettings, MAX_COLOR_TARGETS, Numeric, PixelInput,
};
use hotshade_isa::rdna::{ExportTarget, Features, Generation};

use super::RdnaAbi;
use crate::abi::{ExportWords, FragmentOutputs, FragmentStage, PixelValue, SamplePoint};
use crate::builder::{Builder, quad_pattern};
use crate::ir::{Known, Op, SystemValue, Value};

const ALPHA: u8 = 1 << 3;

/// `part` is 1 for the second weight of a barycentric input, and otherwise 0.
fn pixel_input(b: &mut Builder, input: PixelInput, part: u16) -> Value {
    b.input(Op::Pixel, (input as u16) << 1 | part, Known::NOTHING)
}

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
fn export_format(target: ColorTarget, covers: bool) -> ExportFormat {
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

/// `color` in the registers of [`export_format`].
fn packed(
    b: &mut Builder,
    target: ColorTarget,
    covers: bool,
    mut color: [Value; 4],
) -> ExportWords {
    let (channels, needed) = (target.format.channels(), needed_channels(target, covers));
    // The hardware would drop the high bits of an integer that is narrower than its export.
    for (value, bits) in color.iter_mut().zip(channels.bits) {
        *value = match (channels.numeric, bits) {
            (Numeric::Uint, 1..16) => b.binary_with(Op::UMin, *value, (1 << bits) - 1),
            (Numeric::Sint, 1..16) => {
                b.clamp_signed(*value, -1 << (bits - 1), (1 << (bits - 1)) - 1)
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
        Some(b.binary(op, either, color[index + 1].unwrap_or(either)))
    });
    [first, second, None, None]
}

/// Both sources of an even lane go in the first export, and those of an odd lane in the second.
fn interleave_sources(b: &mut Builder, colors: &mut [ExportWords]) {
    let lane = b.lane_id();
    let parity = b.binary(Op::And, lane, Value::ONE);
    let is_even = b.binary(Op::IEq, parity, Value::ZERO);
    let [first, second] = colors else { return };
    for (first, second) in first.iter_mut().zip(second) {
        if let (Some(first), Some(second)) = (first, second) {
            let sent = b.select(is_even, *second, *first);
            let received = b.read_across(
                Op::QuadShuffle,
                quad_pattern(|lane| lane ^ 1),
                sent,
                Value::ZERO,
            );
            *first = b.select(is_even, *first, received);
            *second = b.select(is_even, received, *second);
        }
    }
}

impl FragmentStage for RdnaAbi<'_> {
    fn pixel_value(&self, b: &mut Builder, value: PixelValue) -> Value {
        use PixelInput::{Ancillary, FrontFace, SampleCoverage, W, X, Y, Z};
        let input = match value {
            PixelValue::Position(axis) => [X, Y, Z, W][axis],
            PixelValue::FrontFacing => FrontFace,
            PixelValue::SampleIndex => Ancillary,
            PixelValue::Coverage => SampleCoverage,
        };
        let word = pixel_input(b, input, 0);
        match input {
            W => b.unary(Op::FRcp, word),
            FrontFace => b.binary(Op::FLt, Value::ZERO, word),
            Ancillary => b.bits_at(word, 8, 4, false),
            _ => word,
        }
    }

    fn barycentrics(
        &self,
        b: &mut Builder,
        is_perspective: bool,
        point: SamplePoint,
    ) -> [Value; 2] {
        use PixelInput::*;
        let inputs = match point {
            SamplePoint::Center => [LinearCenter, PerspectiveCenter],
            SamplePoint::Centroid => [LinearCentroid, PerspectiveCentroid],
            SamplePoint::Sample => [LinearSample, PerspectiveSample],
        };
        let weights = [0, 1].map(|part| pixel_input(b, inputs[usize::from(is_perspective)], part));
        if !matches!(point, SamplePoint::Centroid) || self.radv().is_none() {
            return weights;
        }
        // RADV lets the hardware skip the centroids of a wave whose pixels are all fully covered.
        let centers = self.barycentrics(b, is_perspective, SamplePoint::Center);
        let mask = b.system_value(SystemValue::PrimitiveMask);
        let are_skipped = b.binary(Op::ILt, mask, Value::ZERO);
        [0, 1].map(|part| b.select(are_skipped, centers[part], weights[part]))
    }

    fn pack_color(
        &self,
        b: &mut Builder,
        target: ColorTarget,
        covers: bool,
        color: [Value; 4],
    ) -> (ExportFormat, Option<ExportWords>) {
        let format = export_format(target, covers);
        let is_exported = format != ExportFormat::Nothing;
        (
            format,
            is_exported.then(|| packed(b, target, covers, color)),
        )
    }

    fn end_fragment(
        &self,
        b: &mut Builder,
        outputs: FragmentOutputs,
        settings: &mut FragmentSettings,
    ) {
        let FragmentOutputs {
            depth, sample_mask, ..
        } = outputs;
        // From RDNA3 on, the hardware looks for the alpha in the depth export if there is one.
        let has_alpha = depth.or(sample_mask).is_some() && self.generation != Generation::Rdna2;
        let alpha = outputs.coverage_alpha.filter(|_| has_alpha);
        [
            settings.writes_depth,
            settings.writes_sample_mask,
            settings.writes_coverage_alpha,
        ] = [depth, sample_mask, alpha].map(|word| word.is_some());
        let depth_format = settings.depth_format();
        let depth = match depth_format {
            ExportFormat::Ra32 => [depth, alpha, None, None],
            ExportFormat::Uint16 => [None, sample_mask, None, None],
            _ => [depth, None, sample_mask, alpha],
        };
        let mut colors: ArrayVec<ExportWords, MAX_COLOR_TARGETS> =
            outputs.colors.into_iter().flatten().collect();
        settings.dual_source &= colors.len() == 2;

        let mut target: fn(u8) -> ExportTarget = ExportTarget::Color;
        if settings.dual_source && self.generation.has(Features::INTERLEAVED_BLEND_SOURCES) {
            interleave_sources(b, &mut colors);
            target = ExportTarget::DualSource;
        }
        if depth != [None; 4] {
            let (is_last, is_packed) = (colors.is_empty(), depth_format.is_packed());
            self.export(b, ExportTarget::Depth, depth, is_last, is_packed);
        } else if colors.is_empty() {
            self.export(
                b,
                settings.empty_export(self.generation),
                depth,
                true,
                false,
            );
        }
        let formats = settings
            .colors
            .iter()
            .filter(|&&format| format != ExportFormat::Nothing);
        for (index, (&words, format)) in colors.iter().zip(formats).enumerate() {
            let is_last = index + 1 == colors.len();
            self.export(b, target(index as u8), words, is_last, format.is_packed());
        }
    }
}
