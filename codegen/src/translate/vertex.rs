//! A vertex shader's inputs and outputs.

use arrayvec::ArrayVec;
use hotshade_isa::abi::{
    MAX_ATTRIBUTE_OFFSET, MAX_VERTEX_BUFFERS, Numeric, StageSettings, Varying, VertexAttribute,
    VertexFormat, VertexSettings,
};
use naga::{Binding, BuiltIn, Scalar, ScalarKind};

use super::conversions::convert;
use super::stages::{IoVariable, check_parameters, misplaced, rank, varying_scalar, varyings};
use super::{Scalars, Translator, layout_error};
use crate::VertexState;
use crate::abi::VertexStage;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Barrier, SystemValue, Value};

const MAX_DISTANCES: usize = 8;

/// The kind of scalar that a shader gets from channels of this sort.
pub fn kind_of(numeric: Numeric) -> ScalarKind {
    match numeric {
        Numeric::Uint => ScalarKind::Uint,
        Numeric::Sint => ScalarKind::Sint,
        _ => ScalarKind::Float,
    }
}

fn component_count(io: IoVariable<'_>) -> u32 {
    io.words / (u32::from(io.shape.scalar().width) / 4).max(1)
}

/// The attribute after `previous` that holds an input as it is.
fn neutral_attribute(
    io: IoVariable<'_>,
    location: u32,
    previous: Option<&VertexAttribute>,
) -> Option<VertexAttribute> {
    let scalar = varying_scalar(io.shape.scalar());
    let format = VertexFormat::ALL.iter().find(|format| {
        let channels = format.channels();
        channels.bits[0] == 8 * scalar.width
            && channels.count() as u32 == component_count(io)
            && (scalar.width == 8 || kind_of(channels.numeric) == scalar.kind)
    })?;
    let offset = previous.map_or(0, |previous| {
        previous.offset + previous.format.channels().bytes()
    });
    Some(VertexAttribute::new(location, 0, offset, *format))
}

fn check_attribute(attribute: VertexAttribute, wanted: Scalar) -> Result<()> {
    let VertexAttribute {
        location,
        buffer,
        offset,
        format,
        ..
    } = attribute;
    let channels = format.channels();
    let is_raw = channels.bits[0] == 64 && wanted.width == 8;
    let fault = if !is_raw && kind_of(channels.numeric) != wanted.kind {
        format!(
            "is {} in the pipeline, but {:?} in the shader",
            format.name(),
            wanted.kind
        )
    } else if buffer >= MAX_VERTEX_BUFFERS {
        format!("is in buffer {buffer}, beyond the limit of {MAX_VERTEX_BUFFERS} vertex buffers")
    } else if offset > MAX_ATTRIBUTE_OFFSET {
        format!("has the offset {offset}, beyond the limit of {MAX_ATTRIBUTE_OFFSET}")
    } else if offset % channels.bytes().min(4) != 0 {
        format!(
            "has the offset {offset}, which is not aligned for {}",
            format.name()
        )
    } else {
        return Ok(());
    };
    Err(layout_error(format!(
        "the vertex attribute at @location({location}) {fault}"
    )))
}

/// What the outputs and the next stage have in common, in the order of their locations.
fn parameters(outputs: &[IoVariable<'_>], state: &VertexState) -> Result<Vec<Varying>> {
    let mut all = Vec::with_capacity(outputs.len() + 1);
    for io in outputs {
        if let Binding::Location { location, .. } = *io.binding {
            all.extend(varyings(location, io.words));
        }
    }
    all.sort_by_key(|&varying| rank(varying));
    if let Some(read) = &state.varyings {
        let missing = read.iter().find_map(|varying| match varying {
            Varying::Location(location) if !all.contains(varying) => Some(location),
            _ => None,
        });
        if let Some(location) = missing {
            return Err(layout_error(format!(
                "the fragment shader reads @location({location}), which the vertex shader does not write"
            )));
        }
        all.push(Varying::PrimitiveIndex);
        all.retain(|varying| read.contains(varying));
    }
    check_parameters(all.len())?;
    Ok(all)
}

impl Translator<'_> {
    pub(super) fn vertex_shader(
        &mut self,
        abi: &dyn VertexStage,
        state: &VertexState,
    ) -> Result<()> {
        let (inputs, outputs) = (self.inputs()?, self.outputs()?);
        let mut settings = VertexSettings::default();
        settings.parameters = parameters(&outputs, state)?;
        abi.begin_vertex(self.b, &settings);
        self.receive(&inputs, |this, io| {
            this.vertex_input(io, state, &mut settings.attributes)
        })?;
        if let Some(result) = self.run_with_result()? {
            self.export_vertex(abi, &outputs, result, &mut settings)?;
        }
        self.b.close();
        self.reflection.settings = Some(StageSettings::Vertex(settings));
        Ok(())
    }

    fn vertex_input(
        &mut self,
        io: IoVariable<'_>,
        state: &VertexState,
        used: &mut Vec<VertexAttribute>,
    ) -> Result<Scalars> {
        let word = match *io.binding {
            Binding::Location { location, .. } => {
                let attribute = match &state.attributes {
                    Some(given) => given
                        .iter()
                        .find(|attribute| attribute.location == location)
                        .copied(),
                    None => neutral_attribute(io, location, used.last()),
                };
                let missing =
                    || layout_error(format!("no vertex attribute has @location({location})"));
                let attribute = attribute.ok_or_else(missing)?;
                check_attribute(attribute, io.shape.scalar())?;
                used.push(attribute);
                return Ok(self.fetch(attribute, io));
            }
            Binding::BuiltIn(BuiltIn::VertexIndex) => self.b.vertex_index(false),
            Binding::BuiltIn(BuiltIn::InstanceIndex) => self.b.vertex_index(true),
            Binding::BuiltIn(BuiltIn::BaseVertex) => self.b.system_value(SystemValue::BaseVertex),
            Binding::BuiltIn(BuiltIn::BaseInstance) => {
                self.b.system_value(SystemValue::FirstInstance)
            }
            Binding::BuiltIn(BuiltIn::DrawIndex) => self.b.system_value(SystemValue::DrawIndex),
            Binding::BuiltIn(BuiltIn::ViewIndex) => self.b.system_value(SystemValue::ViewIndex),
            _ => self.subgroup_input(io, "a vertex shader's input")?,
        };
        Ok(self.gather(&[word]))
    }

    /// Channels that the attribute lacks are zero, and one for the fourth.
    fn fetch(&mut self, attribute: VertexAttribute, io: IoVariable<'_>) -> Scalars {
        let (channels, wanted) = (attribute.format.channels(), io.shape.scalar());
        let stored = Scalar {
            width: channels.bits[0].max(32) / 8,
            ..wanted
        };
        let numbers = self.generate(component_count(io), |this, channel| {
            match channel as usize {
                channel if channel < channels.count() => {
                    let number = this.b.fetch(attribute, channel);
                    convert(this.b, number, stored, wanted)
                }
                channel => convert(this.b, Value::boolean(channel == 3), Scalar::BOOL, wanted),
            }
        });
        self.words_of_numbers(numbers, wanted)
    }

    fn export_vertex(
        &mut self,
        abi: &dyn VertexStage,
        outputs: &[IoVariable<'_>],
        result: Scalars,
        settings: &mut VertexSettings,
    ) -> Result<()> {
        let (mut position, mut point_size) = ([Value::ZERO; 4], None);
        let mut distances = [Vec::new(), Vec::new()];
        if abi.writes_parameters_first() {
            self.pass_parameters(abi, outputs, result, settings);
        }
        for &io in outputs {
            let words = &self.buffers.scalars[io.of(result).range()];
            match *io.binding {
                Binding::Location { .. } => {}
                Binding::BuiltIn(BuiltIn::Position { .. }) => {
                    position = [0, 1, 2, 3].map(|axis| words[axis])
                }
                Binding::BuiltIn(BuiltIn::PointSize) => point_size = Some(words[0]),
                Binding::BuiltIn(BuiltIn::ClipDistances) => distances[0] = words.to_vec(),
                Binding::BuiltIn(BuiltIn::CullDistance) => distances[1] = words.to_vec(),
                _ => return Err(misplaced(io, "a vertex shader's output")),
            }
        }
        let all = distances.concat();
        if all.len() > MAX_DISTANCES {
            let message = format!(
                "{} clip and cull distances are beyond the limit of {MAX_DISTANCES}",
                all.len()
            );
            return Err(Error::new(ErrorKind::Limit, message));
        }
        [settings.clip_distances, settings.cull_distances] = distances.map(|some| some.len() as u8);
        settings.writes_point_size = point_size.is_some();
        // With no parameters to wait for, the hardware starts fragments at the last position export.
        if self.writes_memory && settings.parameters.is_empty() {
            self.b.barrier(Barrier::RELEASE);
        }
        let rows = [&position[..]]
            .into_iter()
            .chain(point_size.as_slice().chunks(1));
        let rows: ArrayVec<_, 4> = rows.chain(all.chunks(4)).collect();
        abi.write_position(self.b, &rows);
        if !abi.writes_parameters_first() {
            self.pass_parameters(abi, outputs, result, settings);
        }
        Ok(())
    }

    fn pass_parameters(
        &mut self,
        abi: &dyn VertexStage,
        outputs: &[IoVariable<'_>],
        result: Scalars,
        settings: &VertexSettings,
    ) {
        for &io in outputs {
            let Binding::Location { location, .. } = *io.binding else {
                continue;
            };
            let words = self.widen_halves(io.of(result), io.shape.scalar());
            let words = &self.buffers.scalars[words.range()];
            for (varying, words) in varyings(location, io.words).zip(words.chunks(4)) {
                if let Some(parameter) =
                    settings.parameters.iter().position(|&kept| kept == varying)
                {
                    abi.write_parameter(self.b, parameter, words);
                }
            }
        }
    }
}
