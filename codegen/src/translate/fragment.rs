//! A fragment shader's inputs and outputs.

use hotshade_isa::abi::{
    ColorTarget, Delivery, DepthOrder, FragmentSettings, MAX_COLOR_TARGETS, StageSettings,
    TextureFormat, Varying,
};
use naga::{Binding, BuiltIn, EarlyDepthTest, Interpolation, Sampling, ScalarKind};

use super::stages::{IoVariable, check_parameters, misplaced, rank, varying_scalar, varyings};
use super::summary::Root;
use super::types::Layout;
use super::vertex::kind_of;
use super::{Scalars, Translator, layout_error};
use crate::abi::{FragmentOutputs, FragmentStage, PixelValue, SamplePoint};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Op, SystemValue, Value};
use crate::{FragmentState, Options};

/// An input that comes through parameters.
#[derive(Clone, Copy)]
struct VaryingInput<'a> {
    /// What one vertex has of it.
    io: IoVariable<'a>,
    first: Varying,
    delivery: Delivery,
    is_perspective: bool,
    point: SamplePoint,
}

impl VaryingInput<'_> {
    fn varyings(self) -> impl Iterator<Item = Varying> {
        let (location, words) = match self.first {
            Varying::Location(location) => (location, self.io.words),
            _ => (0, 0),
        };
        [self.first]
            .into_iter()
            .chain(varyings(location, words).skip(1))
    }
}

fn runs_per_sample(io: &IoVariable<'_>) -> bool {
    matches!(
        io.binding,
        Binding::BuiltIn(BuiltIn::SampleIndex)
            | Binding::Location {
                sampling: Some(Sampling::Sample),
                ..
            }
    )
}

fn is_second_source(io: &IoVariable<'_>) -> bool {
    matches!(
        io.binding,
        Binding::Location {
            blend_src: Some(1),
            ..
        }
    )
}

/// Where the output at `location` goes.
fn color_target(
    state: &FragmentState,
    location: u32,
    kind: ScalarKind,
) -> Result<Option<ColorTarget>> {
    if location as usize >= MAX_COLOR_TARGETS {
        let message = format!(
            "the output at @location({location}) is beyond the limit of {MAX_COLOR_TARGETS} colour targets"
        );
        return Err(Error::new(ErrorKind::Limit, message));
    }
    let Some(targets) = &state.targets else {
        return Ok(Some(ColorTarget::new(match kind {
            ScalarKind::Uint => TextureFormat::Rgba16Uint,
            ScalarKind::Sint => TextureFormat::Rgba16Sint,
            _ => TextureFormat::Rgba16Float,
        })));
    };
    match targets.get(location as usize).copied().flatten() {
        Some(target)
            if target.write_mask != 0 && kind_of(target.format.channels().numeric) != kind =>
        {
            Err(layout_error(format!(
                "the target at @location({location}) is {}, but the output is {kind:?}",
                target.format.name()
            )))
        }
        target => Ok(target),
    }
}

impl<'a> Translator<'a> {
    pub(super) fn fragment_shader(
        &mut self,
        abi: &dyn FragmentStage,
        options: &Options,
    ) -> Result<()> {
        let (state, inputs, mut outputs) = (&options.fragment, self.inputs()?, self.outputs()?);
        outputs.retain(|io| !(options.drops_second_source && is_second_source(io)));
        let does = |root: Root| {
            self.buffers
                .summaries
                .writes(&self.frame.summary.body)
                .contains(&root)
        };
        let mut settings = FragmentSettings::default();
        (settings.discards, settings.per_sample) =
            (does(Root::Discard), inputs.iter().any(runs_per_sample));
        settings.dual_source = outputs.iter().any(is_second_source);
        self.b.func.needs_quads = does(Root::Quads) || settings.dual_source;
        self.has_helpers = self.b.func.needs_quads || settings.discards;
        if self.shader.module.entry_points[self.shader.entry_point].early_depth_test
            == Some(EarlyDepthTest::Force)
        {
            settings.depth_order = DepthOrder::Early;
        }

        // All the loads go first, so that they overlap.
        settings.parameters.reserve(inputs.len());
        let mut read = Vec::from_iter(inputs.iter().filter_map(|&io| self.varying_input(io)));
        read.sort_by_key(|input| rank(input.first));
        for input in read {
            for (part, varying) in (0..).zip(input.varyings()) {
                for word in 0..(input.io.words - 4 * part).min(4) {
                    self.b.attribute(settings.parameters.len(), word);
                }
                settings.parameters.push((varying, input.delivery));
            }
        }
        check_parameters(settings.parameters.len())?;
        self.receive(&inputs, |this, io| this.fragment_input(abi, io, &settings))?;
        self.b.discard_if(Value::FALSE);
        if let Some(result) = self.run_with_result()? {
            self.export_fragment(abi, &outputs, result, state, &mut settings)?;
        }
        settings.writes_memory = self.writes_memory;
        self.reflection.settings = Some(StageSettings::Fragment(settings));
        Ok(())
    }

    fn varying_input(&self, mut io: IoVariable<'a>) -> Option<VaryingInput<'a>> {
        let (first, interpolation, sampling) = match *io.binding {
            Binding::Location {
                location,
                interpolation,
                sampling,
                ..
            } => (Varying::Location(location), interpolation, sampling),
            Binding::BuiltIn(BuiltIn::PrimitiveIndex) => {
                (Varying::PrimitiveIndex, Some(Interpolation::Flat), None)
            }
            Binding::BuiltIn(BuiltIn::PointCoord) => {
                (Varying::PointCoordinate, Some(Interpolation::Linear), None)
            }
            Binding::BuiltIn(_) => return None,
        };
        let delivery = match interpolation {
            Some(Interpolation::PerVertex) => {
                io.shape = self.buffers.types.elements(io.shape, Layout::Packed)?.shape;
                io.words = self.buffers.types.words(io.shape);
                Delivery::PerVertex
            }
            Some(Interpolation::Flat) => Delivery::Flat,
            _ if varying_scalar(io.shape.scalar()) != naga::Scalar::F32 => Delivery::Flat,
            _ => Delivery::Interpolated,
        };
        Some(VaryingInput {
            io,
            first,
            delivery,
            is_perspective: interpolation != Some(Interpolation::Linear),
            point: match sampling {
                Some(Sampling::Centroid) => SamplePoint::Centroid,
                Some(Sampling::Sample) => SamplePoint::Sample,
                _ => SamplePoint::Center,
            },
        })
    }

    fn read_parameters(
        &mut self,
        abi: &dyn FragmentStage,
        input: VaryingInput<'_>,
        words: u32,
        settings: &FragmentSettings,
    ) -> Scalars {
        let first = settings
            .parameters
            .iter()
            .position(|&(varying, _)| varying == input.first)
            .unwrap_or(0);
        let weights = (input.delivery == Delivery::Interpolated)
            .then(|| abi.barycentrics(self.b, input.is_perspective, input.point));
        let attributes = self.generate(words, |this, index| {
            let word = index % input.io.words;
            this.b.attribute(first + word as usize / 4, word % 4)
        });
        let values = match weights {
            // Each step is taken for all words in turn, so that none waits for the one before it.
            Some([i, j]) => {
                let halfway = self.map([attributes], |b, [it]| b.binary(Op::InterpolateI, it, i));
                self.map([attributes, halfway], |b, [it, halfway]| {
                    b.ternary(Op::InterpolateJ, [it, j, halfway])
                })
            }
            None => self.generate(words, |this, index| {
                let vertex = index / input.io.words;
                this.b.of_vertex(this.at(attributes, index), vertex as u16)
            }),
        };
        match input.io.shape.scalar() {
            naga::Scalar::F16 => self.map([values], |b, [value]| b.unary(Op::FToHalf, value)),
            _ => values,
        }
    }

    fn fragment_input(
        &mut self,
        abi: &dyn FragmentStage,
        io: IoVariable<'a>,
        settings: &FragmentSettings,
    ) -> Result<Scalars> {
        if let Some(input) = self.varying_input(io) {
            return Ok(self.read_parameters(abi, input, io.words, settings));
        }
        let word = match *io.binding {
            Binding::BuiltIn(BuiltIn::Position { .. }) => {
                let position =
                    [0, 1, 2, 3].map(|axis| abi.pixel_value(self.b, PixelValue::Position(axis)));
                return Ok(self.gather(&position));
            }
            Binding::BuiltIn(BuiltIn::Barycentric { perspective }) => {
                let [i, j] = abi.barycentrics(self.b, perspective, SamplePoint::Center);
                let (sum, one) = (self.b.binary(Op::FAdd, i, j), self.b.float(1.0));
                let rest = self.b.subtract(one, sum);
                return Ok(self.gather(&[rest, i, j]));
            }
            Binding::BuiltIn(BuiltIn::FrontFacing) => {
                abi.pixel_value(self.b, PixelValue::FrontFacing)
            }
            Binding::BuiltIn(BuiltIn::SampleIndex) => {
                abi.pixel_value(self.b, PixelValue::SampleIndex)
            }
            Binding::BuiltIn(BuiltIn::SampleMask) if settings.per_sample => {
                let covered = abi.pixel_value(self.b, PixelValue::Coverage);
                let index = abi.pixel_value(self.b, PixelValue::SampleIndex);
                let own = self.b.binary(Op::Shl, Value::ONE, index);
                self.b.binary(Op::And, covered, own)
            }
            Binding::BuiltIn(BuiltIn::SampleMask) => abi.pixel_value(self.b, PixelValue::Coverage),
            Binding::BuiltIn(BuiltIn::ViewIndex) => self.b.system_value(SystemValue::ViewIndex),
            _ => self.subgroup_input(io, "a fragment shader's input")?,
        };
        Ok(self.gather(&[word]))
    }

    /// An output as four words. Channels that it lacks are zero, and one for alpha.
    fn color(&mut self, io: IoVariable<'_>, result: Scalars) -> [Value; 4] {
        let scalar = io.shape.scalar();
        let components = self.join(io.of(result), scalar);
        let numbers = self.widen_halves(components, scalar);
        let word = naga::Scalar { width: 4, ..scalar };
        [0, 1, 2, 3].map(|channel| {
            let (number, from) = if channel < numbers.len() {
                (self.at(numbers, channel), scalar)
            } else {
                (Value::boolean(channel == 3), naga::Scalar::BOOL)
            };
            let number = super::conversions::convert(self.b, number, from, word);
            self.b.narrow_float(number)
        })
    }

    fn export_fragment(
        &mut self,
        abi: &dyn FragmentStage,
        outputs: &[IoVariable<'_>],
        result: Scalars,
        state: &FragmentState,
        settings: &mut FragmentSettings,
    ) -> Result<()> {
        let mut written = FragmentOutputs::default();
        for &io in outputs {
            match *io.binding {
                Binding::BuiltIn(BuiltIn::FragDepth) => {
                    written.depth = Some(self.at(io.of(result), 0))
                }
                Binding::BuiltIn(BuiltIn::SampleMask) => {
                    written.sample_mask = Some(self.at(io.of(result), 0))
                }
                Binding::Location { location, .. } => {
                    let Some(target) = color_target(state, location, io.shape.scalar().kind)?
                    else {
                        continue;
                    };
                    let slot = location as usize + usize::from(is_second_source(&io));
                    let color = self.color(io, result);
                    let covers = state.alpha_to_coverage && location == 0;
                    if covers && slot == 0 {
                        written.coverage_alpha = Some(color[3]);
                    }
                    (settings.colors[slot], written.colors[slot]) =
                        abi.pack_color(self.b, target, covers, color);
                }
                Binding::BuiltIn(_) => return Err(misplaced(io, "a fragment shader's output")),
            }
        }
        abi.end_fragment(self.b, written, settings);
        Ok(())
    }
}
