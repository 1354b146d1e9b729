//! The fragment stage: rasterising in quads, packing them into waves, and merging what those export.

use hotshade_device::{Error, Topology};
use hotshade_isa::abi::{
    Delivery, DepthOrder, ExportFormat, FragmentSettings, PixelInput, StageSettings, Varying,
};
use hotshade_isa::rdna::{Export, Generation, ParameterLoad};

use super::clip::Screen;
use super::color::ColorTarget;
use super::exports::{DEPTH, Exports};
use super::targets::Targets;
use super::triangle::{Bounds, Triangle, intersection, sample_positions, within};
use super::vertex::ShadedGroup;
use super::{Bound, Context, Drawing, ParameterSource, depth, refuse};
use crate::fault::{Cause, Checked, stop};
use crate::float::saturate;
use crate::lanes::{LANES, Scalar, Vector, lanes_of};
use crate::rdna::{Ports, Progress, StageWave};
use crate::{Fault, Statistics};

const CENTRE: [i64; 2] = [8, 8];

/// A triangle is tried against squares of this many pixels before their quads.
const BLOCK: i32 = 8;

/// The low half of the primitive mask: where the wave's parameters are in LDS.
const PARAMETER_OFFSET: u32 = 0x180;

/// Two by two pixels of one triangle.
#[derive(Clone, Copy)]
struct Quad<'a> {
    group: &'a ShadedGroup,
    triangle: &'a Triangle,
    corner: [i32; 2],
    /// For each pixel, the samples that the triangle covers, and those that this invocation is for.
    covered: [u8; 4],
    shaded: [u8; 4],
    /// The sample, if each is shaded by itself.
    sample: Option<usize>,
}

impl Quad<'_> {
    #[inline]
    fn pixel(&self, lane: usize) -> [i32; 2] {
        [
            self.corner[0] + (lane & 1) as i32,
            self.corner[1] + (lane >> 1 & 1) as i32,
        ]
    }
}

/// The fragment shader of a draw.
struct Shading<'a> {
    bound: &'a Bound<'a>,
    settings: &'a FragmentSettings,
    sources: &'a [ParameterSource],
    /// The channels of the depth export that are used: depth, stencil reference, and sample mask.
    depth_channels: u8,
    /// The export whose alpha decides coverage, if any does.
    coverage_slot: Option<usize>,
    has_integer_front_face: bool,
    /// The targets that it writes, and the channels of both sources that each needs.
    colors: Vec<(&'a ColorTarget<'a>, [u8; 2])>,
    /// Whether depth and stencil are tested before it runs.
    tests_early: bool,
}

pub struct FragmentStage<'a> {
    context: &'a Context<'a>,
    screen: &'a Screen,
    targets: &'a Targets<'a>,
    positions: &'static [[i64; 2]],
    shading: Option<Shading<'a>>,
}

impl<'a> FragmentStage<'a> {
    pub fn new(
        context: &'a Context<'a>,
        screen: &'a Screen,
        targets: &'a Targets<'a>,
        drawing: &'a Drawing<'a>,
    ) -> Result<Self, Error> {
        let positions = sample_positions(targets.samples);
        let mut stage = Self {
            context,
            screen,
            targets,
            positions,
            shading: None,
        };
        let Some(bound @ Bound { shader, .. }) = &drawing.fragment else {
            return Ok(stage);
        };
        let StageSettings::Fragment(settings) = &shader.settings else {
            return refuse("its fragment shader is for another stage");
        };
        let depth_channels = u8::from(settings.writes_depth)
            | u8::from(shader.registers.writes_stencil()) << 1
            | u8::from(settings.writes_sample_mask) << 2;
        let needed = depth_channels | u8::from(settings.writes_coverage_alpha) << 3;
        if shader
            .registers
            .depth_format()
            .is_none_or(|format| needed & !format.channels() != 0)
        {
            return refuse("SPI_SHADER_Z_FORMAT lacks a channel that DB_SHADER_CONTROL uses");
        }
        let (has_depth_export, uses_alpha) = (needed != 0, context.state.alpha_to_coverage);
        // From RDNA3 on, the hardware looks for that alpha in the depth export whenever there is one.
        let looks_in_depth = settings.writes_coverage_alpha
            || (has_depth_export && context.generation != Generation::Rdna2);
        let (coverage_slot, format) = match looks_in_depth {
            true => (DEPTH, shader.registers.depth_format().unwrap_or_default()),
            false => (0, settings.colors[0]),
        };
        if uses_alpha && format.channels() < 8 {
            return refuse(
                "alpha to coverage needs the alpha in the depth export, or in the first colour if there is no such export",
            );
        }
        let is_exported = |target: &&ColorTarget<'_>| {
            settings.colors[target.location] != ExportFormat::Nothing
                && !(settings.dual_source && target.location != 0)
        };
        let mut colors = Vec::new();
        for target in targets.colors.iter().filter(is_exported) {
            let needed = target.needed_channels();
            if needed[0] != 0 {
                target.check(settings)?;
                colors.push((target, needed));
            }
        }
        // Testing early is only quicker, unless the shader affects the tests or has other effects.
        let order_shows =
            has_depth_export || uses_alpha || settings.discards || settings.writes_memory;
        stage.shading = Some(Shading {
            bound,
            settings,
            sources: &drawing.sources,
            depth_channels,
            coverage_slot: uses_alpha.then_some(coverage_slot),
            has_integer_front_face: shader.registers.has_integer_front_face(),
            colors,
            tests_early: settings.depth_order == DepthOrder::Early || !order_shows,
        });
        Ok(stage)
    }

    /// Those of a pixel's `samples` that pass the depth and stencil tests, with the shader's depth and
    /// stencil reference if it has them.
    #[inline]
    fn test(
        &self,
        triangle: &Triangle,
        pixel: [i32; 2],
        samples: u8,
        (depth, reference): (Option<f32>, Option<u8>),
    ) -> u8 {
        if self.targets.depth.is_none() && self.targets.stencil.is_none() {
            return samples;
        }
        let passes = |&sample: &usize| {
            let depth =
                depth.unwrap_or_else(|| triangle.depth(within(pixel, self.positions[sample])));
            depth::test(
                self.targets,
                self.context.state,
                (pixel, triangle.source.layer),
                sample,
                (
                    self.clamped(depth),
                    reference.unwrap_or(self.context.state.stencil_reference),
                ),
                triangle.is_front,
            )
        };
        lanes_of(samples.into())
            .filter(passes)
            .map(|sample| 1 << sample)
            .sum()
    }

    #[inline]
    fn clamped(&self, depth: f32) -> f32 {
        depth
            .max(self.screen.depth_range[0])
            .min(self.screen.depth_range[1])
    }

    /// The one or two registers of an input, in a lane of `quad`.
    #[inline]
    fn input(&self, input: PixelInput, quad: &Quad<'_>, lane: usize) -> [u32; 2] {
        use PixelInput::*;
        let (triangle, pixel, covered) = (quad.triangle, quad.pixel(lane), quad.covered[lane % 4]);
        let is_partial = covered != 0 && covered.count_ones() < self.positions.len() as u32;
        let offset = match (input, quad.sample) {
            (PerspectiveCenter | LinearCenter, _) => CENTRE,
            (_, Some(sample)) => self.positions[sample],
            (PerspectiveCentroid | LinearCentroid, None) if is_partial => {
                self.positions[covered.trailing_zeros() as usize]
            }
            _ => CENTRE,
        };
        let at = within(pixel, offset);
        let float = |value: f32| [value.to_bits(); 2];
        match input {
            PerspectiveSample | PerspectiveCenter | PerspectiveCentroid => {
                triangle.perspective(at).map(f32::to_bits)
            }
            LinearSample | LinearCenter | LinearCentroid => triangle.linear(at).map(f32::to_bits),
            X => float(pixel[0] as f32 + offset[0] as f32 / 16.0),
            Y => float(pixel[1] as f32 + offset[1] as f32 / 16.0),
            Z => float(self.clamped(triangle.depth(at))),
            W => float(triangle.w(at)),
            FrontFace
                if self
                    .shading
                    .as_ref()
                    .is_some_and(|it| it.has_integer_front_face) =>
            {
                [triangle.is_front.into(); 2]
            }
            FrontFace => float(if triangle.is_front { 1.0 } else { -1.0 }),
            // The layer is above the sample's number.
            Ancillary => {
                [(quad.sample.unwrap_or(0) as u32) << 8 | (triangle.source.layer & 0x1fff) << 16; 2]
            }
            SampleCoverage => [covered.into(); 2],
            WholePosition => [(pixel[0] | pixel[1] << 16) as u32; 2],
        }
    }
}

/// One core's state for drawing tiles.
pub struct TileWorker<'a> {
    stage: &'a FragmentStage<'a>,
    wave: Option<(StageWave<'a>, Exports<'a>)>,
    /// The quads of the next wave, in the order in which they must reach the targets.
    quads: Vec<Quad<'a>>,
    passed: u64,
}

impl<'a> TileWorker<'a> {
    pub fn new(stage: &'a FragmentStage<'a>) -> Self {
        let Context {
            memory, settings, ..
        } = *stage.context;
        let wave = |shading: &Shading<'a>| {
            (
                StageWave::new(shading.bound.shader, memory, settings),
                Exports::new(
                    stage.context.generation,
                    shading.settings,
                    &shading.bound.shader.registers,
                ),
            )
        };
        Self {
            stage,
            wave: stage.shading.as_ref().map(wave),
            quads: Vec::new(),
            passed: 0,
        }
    }

    pub fn add_to(&self, statistics: &mut Statistics) {
        self.wave
            .iter()
            .for_each(|(wave, _)| wave.add_to(statistics));
    }

    /// Draws the parts of `triangles` within `tile`, and counts the samples that pass.
    pub fn draw(
        &mut self,
        triangles: &[(&'a ShadedGroup, &'a Triangle)],
        tile: Bounds,
    ) -> Result<u64, Fault> {
        for &(group, triangle) in triangles {
            let bounds = intersection(triangle.bounds, tile);
            for block in
                squares(bounds, BLOCK).filter(|&block| triangle.may_touch(block, BLOCK.into()))
            {
                for corner in squares(
                    intersection(bounds, [block, block.map(|start| start + BLOCK)]),
                    2,
                ) {
                    self.rasterise(Quad {
                        group,
                        triangle,
                        corner,
                        covered: [0; 4],
                        shaded: [0; 4],
                        sample: None,
                    })?;
                }
            }
        }
        self.shade()?;
        Ok(std::mem::take(&mut self.passed))
    }

    #[inline]
    fn rasterise(&mut self, mut quad: Quad<'a>) -> Result<(), Fault> {
        let (stage, [first, end]) = (self.stage, quad.triangle.bounds);
        let tests_early = stage
            .shading
            .as_ref()
            .is_none_or(|shading| shading.tests_early);
        for lane in 0..4 {
            let pixel = quad.pixel(lane);
            if (0..2).all(|axis| (first[axis]..end[axis]).contains(&pixel[axis])) {
                let covered = quad.triangle.coverage(pixel, stage.positions)
                    & stage.context.state.sample_mask as u8;
                (quad.covered[lane], quad.shaded[lane]) = (covered, covered);
                if tests_early && covered != 0 {
                    quad.shaded[lane] = stage.test(quad.triangle, pixel, covered, (None, None));
                    self.passed += u64::from(quad.shaded[lane].count_ones());
                }
            }
        }
        match &stage.shading {
            Some(shading) if shading.settings.per_sample => (0..stage.positions.len())
                .try_for_each(|sample| {
                    self.push(Quad {
                        shaded: quad.shaded.map(|samples| samples & 1 << sample),
                        sample: Some(sample),
                        ..quad
                    })
                }),
            Some(_) => self.push(quad),
            None => Ok(()),
        }
    }

    #[inline]
    fn push(&mut self, quad: Quad<'a>) -> Result<(), Fault> {
        self.quads.extend((quad.shaded != [0; 4]).then_some(quad));
        if self.quads.len() == LANES / 4 {
            self.shade()
        } else {
            Ok(())
        }
    }

    /// Runs a wave for the waiting quads, if there are any.
    fn shade(&mut self) -> Result<(), Fault> {
        let (stage, quads) = (self.stage, &self.quads[..]);
        let (Some(shading), Some((wave, exports)), Some(first)) =
            (&stage.shading, &mut self.wave, quads.first())
        else {
            return Ok(());
        };
        let lanes = 4 * quads.len();
        let covered = (0..lanes)
            .map(|lane| u32::from(quads[lane / 4].shaded[lane % 4] != 0) << lane)
            .sum();
        let starts_primitive = |quad: usize| {
            u32::from(!std::ptr::eq(
                quads[quad].triangle,
                quads[quad - 1].triangle,
            )) << (15 + quad)
        };
        let registers = &shading.bound.shader.registers;
        let is_whole = |quad: &Quad<'_>| {
            let is_partial = |samples: &_| {
                (1..stage.positions.len() as u32).contains(&u32::count_ones(u32::from(*samples)))
            };
            !quad.covered.iter().any(is_partial)
        };
        let skips_centroids = registers.may_skip_centroids() && quads.iter().all(is_whole);
        let primitive_mask = (1..quads.len()).map(starts_primitive).sum::<u32>()
            | PARAMETER_OFFSET
            | u32::from(skips_centroids) << 31;
        wave.start(
            stage.context.next_wave(),
            Some(covered),
            &shading.bound.sgprs,
        );
        wave.set_sgpr(registers.user_sgprs(), primitive_mask);
        let (inputs, layout) = (shading.settings.inputs, registers.input_layout());
        for input in PixelInput::ALL
            .into_iter()
            .filter(|&input| inputs.has(input))
        {
            let is_skipped = skips_centroids
                && match input {
                    PixelInput::PerspectiveCentroid => inputs.has(PixelInput::PerspectiveCenter),
                    PixelInput::LinearCentroid => inputs.has(PixelInput::LinearCenter),
                    _ => false,
                };
            let lanes = if is_skipped { 0 } else { lanes };
            let mut values = [Vector {
                poison: (!0u32).unbounded_shl(lanes as u32),
                ..Vector::UNWRITTEN
            }; 2];
            for lane in 0..lanes {
                [values[0].lanes[lane], values[1].lanes[lane]] =
                    stage.input(input, &quads[lane / 4], lane);
            }
            for (register, value) in
                (layout.register(input)..).zip(&values[..input.registers().into()])
            {
                *wave.vgpr_mut(register) = *value;
            }
        }
        exports.reset();
        let mut pixels = Pixels {
            stage,
            shading,
            quads,
            exports,
            covered,
            primitive_mask,
            passed: &mut self.passed,
        };
        let place = [first.corner[0] as u32, first.corner[1] as u32, 0];
        let outcome = wave
            .run(&mut pixels)
            .map_err(|cause| wave.fault(place, 0, *cause));
        self.quads.clear();
        outcome
    }
}

/// The corners of the aligned squares of `size` pixels that meet `bounds`, row by row.
#[inline]
fn squares([first, end]: Bounds, size: i32) -> impl Iterator<Item = [i32; 2]> {
    let starts = move |axis: usize| (first[axis] / size * size..end[axis]).step_by(size as usize);
    starts(1).flat_map(move |y| starts(0).map(move |x| [x, y]))
}

/// The surroundings of one fragment wave.
struct Pixels<'a, 'w> {
    stage: &'a FragmentStage<'a>,
    shading: &'a Shading<'a>,
    quads: &'w [Quad<'a>],
    exports: &'w mut Exports<'a>,
    covered: u32,
    primitive_mask: u32,
    passed: &'w mut u64,
}

impl Pixels<'_, '_> {
    /// Sends one surviving lane through the late tests and into the colour targets.
    #[inline]
    fn merge(&mut self, lane: usize) {
        let (settings, quad) = (self.shading.settings, &self.quads[lane / 4]);
        let (pixel, mut samples) = (quad.pixel(lane), quad.shaded[lane % 4]);
        let depth_export = |channel: usize| self.exports.channels(DEPTH, lane)[channel];
        if settings.writes_sample_mask {
            samples &= depth_export(2) as u8;
        }
        if let Some(slot) = self.shading.coverage_slot {
            let alpha = saturate(f32::from_bits(self.exports.channels(slot, lane)[3]));
            samples &=
                ((1u32 << (alpha * self.stage.positions.len() as f32).round() as u32) - 1) as u8;
        }
        if !self.shading.tests_early {
            let depth = settings
                .writes_depth
                .then(|| f32::from_bits(depth_export(0)));
            let reference = (self.shading.depth_channels & 2 != 0).then(|| depth_export(1) as u8);
            samples = self
                .stage
                .test(quad.triangle, pixel, samples, (depth, reference));
            *self.passed += u64::from(samples.count_ones());
        }
        for &(target, [_, second]) in self.shading.colors.iter().filter(|_| samples != 0) {
            let second = if second != 0 {
                self.exports.channels(1, lane)
            } else {
                [0; 4]
            };
            target.write(
                (pixel, quad.triangle.source.layer),
                samples,
                [self.exports.channels(target.location, lane), second],
            );
        }
    }
}

impl Ports for Pixels<'_, '_> {
    fn real_lanes(&self) -> u32 {
        if self.shading.settings.writes_memory {
            self.covered
        } else {
            0
        }
    }

    fn parameter(&self, m0: u32, load: ParameterLoad) -> Checked<Vector> {
        let attribute = usize::from(load.attribute);
        let Some(&(varying, delivery)) = self.shading.settings.parameters.get(attribute) else {
            return stop(Cause::Protocol(
                "the shader's registers do not declare this parameter",
            ));
        };
        if m0 != self.primitive_mask {
            return stop(Cause::Protocol(
                "m0 does not hold the wave's primitive mask",
            ));
        }
        let mut result = Vector::UNWRITTEN;
        for (index, quad) in self.quads.iter().enumerate() {
            let source = quad.triangle.source;
            let stored = |thread| match self.shading.sources[attribute] {
                ParameterSource::Slot(slot) => quad.group.parameter(thread, slot, load.channel),
                ParameterSource::Constant(value) => {
                    Scalar::known(value[usize::from(load.channel)].to_bits())
                }
            };
            let [a, b, c] = source.vertices.map(stored);
            let from_first = |other: Scalar| {
                Scalar::tainted(
                    (f32::from_bits(other.bits) - f32::from_bits(a.bits)).to_bits(),
                    a.poison | other.poison,
                )
            };
            let values = match delivery {
                _ if varying == Varying::PrimitiveIndex => {
                    [stored(source.primitive), Scalar::known(0), Scalar::known(0)]
                }
                _ if varying == Varying::PointCoordinate => {
                    let is_point = self.stage.context.state.topology == Topology::PointList;
                    [3, 0, 1].map(|channel| {
                        Scalar::known(f32::from(is_point && channel == load.channel).to_bits())
                    })
                }
                Delivery::Interpolated => [a, from_first(b), from_first(c)],
                Delivery::Flat => [a, Scalar::known(0), Scalar::known(0)],
                Delivery::PerVertex => [a, b, c],
            };
            (4 * index..)
                .zip(values)
                .for_each(|(lane, value)| result.set_lane(lane, value));
        }
        Ok(result)
    }

    fn export(
        &mut self,
        export: Export,
        channels: [Option<&Vector>; 4],
        exec: u32,
        _: &Progress,
    ) -> Checked {
        self.exports.take(export, channels, exec)
    }

    fn end(&mut self) -> Checked {
        let survivors = self.exports.finish(self.covered)?;
        self.exports
            .require(DEPTH, self.shading.depth_channels, survivors)?;
        self.shading
            .coverage_slot
            .map_or(Ok(()), |slot| self.exports.require(slot, 8, survivors))?;
        for &(target, [first, second]) in &self.shading.colors {
            self.exports.require(target.location, first, survivors)?;
            self.exports.require(1, second, survivors)?;
        }
        lanes_of(survivors).for_each(|lane| self.merge(lane));
        Ok(())
    }
}
