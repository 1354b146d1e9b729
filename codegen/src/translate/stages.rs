//! What the vertex and fragment stages share: their inputs and outputs, one binding at a time.

use hotshade_isa::abi::{MAX_PARAMETERS, StageSettings, Varying};
use naga::{Binding, Handle, Scalar, Type, TypeInner};

use super::types::Shape;
use super::{Evaluated, Scalars, Translator, invalid};
use crate::error::{Error, ErrorKind, Result};

/// An input or an output of the entry point.
#[derive(Clone, Copy)]
pub struct IoVariable<'a> {
    pub binding: &'a Binding,
    pub shape: Shape,
    /// Where its words start among those of all inputs, or of the result.
    first_word: u32,
    pub words: u32,
}

impl IoVariable<'_> {
    pub fn of(self, all: Scalars) -> Scalars {
        all.part(self.first_word, self.words)
    }
}

/// Both stages order their parameters by this, so that a driver need only pair them off in turn.
pub fn rank(varying: Varying) -> u64 {
    match varying {
        Varying::Location(location) | Varying::LocationRest(location) => u64::from(location) + 1,
        Varying::PointCoordinate => 0,
        _ => u64::MAX,
    }
}

/// The parameters that carry this many words of a location.
pub fn varyings(location: u32, words: u32) -> impl Iterator<Item = Varying> {
    [Varying::Location(location), Varying::LocationRest(location)]
        .into_iter()
        .take(words.div_ceil(4) as usize)
}

pub fn rename_varyings(settings: &mut Option<StageSettings>, names: &[(u32, Varying)]) {
    let rename = |varying: &mut Varying| {
        let named = names
            .iter()
            .find(|(location, _)| *varying == Varying::Location(*location));
        *varying = named.map_or(*varying, |&(_, name)| name);
    };
    match settings {
        Some(StageSettings::Vertex(settings)) => settings.parameters.iter_mut().for_each(rename),
        Some(StageSettings::Fragment(settings)) => settings
            .parameters
            .iter_mut()
            .map(|(varying, _)| varying)
            .for_each(rename),
        _ => {}
    }
}

pub fn check_parameters(count: usize) -> Result<()> {
    if count > MAX_PARAMETERS {
        let message = format!("{count} varyings are beyond the limit of {MAX_PARAMETERS}");
        return Err(Error::new(ErrorKind::Limit, message));
    }
    Ok(())
}

pub fn misplaced(io: IoVariable<'_>, role: &str) -> Error {
    Error::new(
        ErrorKind::Unsupported,
        format!("{:?} is not supported as {role}", io.binding),
    )
}

/// The type in which a scalar travels between stages.
pub fn varying_scalar(scalar: Scalar) -> Scalar {
    Scalar {
        width: scalar.width.max(4),
        ..scalar
    }
}

impl<'a> Translator<'a> {
    fn io_variables(
        &mut self,
        typed: impl Iterator<Item = (&'a Option<Binding>, Handle<Type>)>,
    ) -> Result<Vec<IoVariable<'a>>> {
        let (module, mut io_variables) =
            (self.shader.module, Vec::<IoVariable<'a>>::with_capacity(16));
        let mut add = |binding: &'a Option<Binding>, ty: Handle<Type>| {
            let unbound = || invalid("an input or output has no location");
            let shape = self.shape(ty)?;
            io_variables.push(IoVariable {
                binding: binding.as_ref().ok_or_else(unbound)?,
                shape,
                first_word: io_variables
                    .last()
                    .map_or(0, |last| last.first_word + last.words),
                words: self.buffers.types.words(shape),
            });
            Result::<_>::Ok(())
        };
        for (binding, ty) in typed {
            match &module.types[ty].inner {
                TypeInner::Struct { members, .. } if binding.is_none() => {
                    members
                        .iter()
                        .try_for_each(|member| add(&member.binding, member.ty))?;
                }
                _ => add(binding, ty)?,
            }
        }
        Ok(io_variables)
    }

    pub(super) fn inputs(&mut self) -> Result<Vec<IoVariable<'a>>> {
        self.io_variables(
            self.frame
                .function
                .arguments
                .iter()
                .map(|argument| (&argument.binding, argument.ty)),
        )
    }

    pub(super) fn outputs(&mut self) -> Result<Vec<IoVariable<'a>>> {
        self.io_variables(
            self.frame
                .function
                .result
                .iter()
                .map(|result| (&result.binding, result.ty)),
        )
    }

    /// Makes the entry point's arguments from the words that `read` gives for each of `inputs`.
    pub(super) fn receive(
        &mut self,
        inputs: &[IoVariable<'a>],
        mut read: impl FnMut(&mut Self, IoVariable<'a>) -> Result<Scalars>,
    ) -> Result<()> {
        self.buffers.received.clear();
        for &io in inputs {
            let words = read(self, io)?;
            self.buffers.received.push(words);
        }
        let mut start = self.buffers.scalars.len() as u32;
        for part in &self.buffers.received {
            self.buffers.scalars.extend_from_within(part.range());
        }
        for argument in &self.frame.function.arguments {
            let shape = self.shape(argument.ty)?;
            let len = self.buffers.types.words(shape);
            self.buffers
                .values
                .push(Evaluated::Scalars(Scalars::new(start, len)));
            start += len;
        }
        Ok(())
    }
}
