//! Matches what a fragment shader reads with what a vertex shader writes.
//!
//! GLSL's varyings are matched by name unless both sides give a location. Those of WGSL and of
//! modules have only locations, so against them a GLSL varying counts by the one that it was given.

use std::borrow::Cow;

use hotshade_codegen::Options;
use naga::{Binding, ScalarKind, ShaderStage, TypeInner};

use super::Validated;
use crate::abi::{
    ColorTarget, DeclaredVarying, Reflection, Stage, StageSettings, Varying, VaryingType,
};
use crate::error::Failure;
use crate::{ErrorKind, Request, keys};

/// What stands for a name and a type in code objects and logs. Logs store it, so it cannot change.
fn name_hash(name: &str, ty: &str) -> u64 {
    let key = keys::hash("varying", &(name, ty));
    u64::from_le_bytes(std::array::from_fn(|at| key.as_bytes()[at]))
}

#[cfg(feature = "glsl")]
pub(super) fn declared(it: hotshade_glsl::Varying) -> DeclaredVarying {
    let varying = match it.has_location {
        true => Varying::Location(it.location),
        false => Varying::Named(name_hash(&it.name, &it.ty)),
    };
    DeclaredVarying::new(it.name, it.ty, it.location, varying)
}

/// What a vertex shader must know of an input.
fn wanted(input: &DeclaredVarying) -> Varying {
    Varying::Wanted {
        name: name_hash(&input.name, &input.ty),
        location: input.location,
        has_location: input.varying == Varying::Location(input.location),
    }
}

/// What `fragment` reads, for [`VertexState::varyings`](hotshade_codegen::VertexState).
pub(crate) fn wanted_by(fragment: &Reflection) -> Vec<Varying> {
    let Some(StageSettings::Fragment(settings)) = &fragment.settings else {
        return Vec::new();
    };
    let mut varyings = Vec::new();
    for &(varying, _) in &settings.parameters {
        let input = fragment.varyings.iter().find(|it| it.varying == varying);
        let want = input.map_or(varying, wanted);
        varyings.push(want);
        // The types are in the request itself, so that its key and its record in a log have them.
        let typed = location_of(want).zip(fragment.type_of(varying));
        varyings.extend(typed.map(|(location, ty)| Varying::WantedType(location, ty)));
    }
    varyings.sort_unstable();
    varyings
}

/// Where the fragment shader has an input.
fn location_of(want: Varying) -> Option<u32> {
    match want {
        Varying::Location(location) | Varying::Wanted { location, .. } => Some(location),
        _ => None,
    }
}

/// Turns blending off where it cannot change the code, so that an opaque and a transparent material have
/// one module key.
fn without_idle_blending(options: &Options) -> Cow<'_, Options> {
    let is_idle = |target: &ColorTarget| target.blends && !target.depends_on_blending();
    if !(options.fragment.targets.iter().flatten().flatten()).any(is_idle) {
        return Cow::Borrowed(options);
    }
    let mut options = options.clone();
    for target in options.fragment.targets.iter_mut().flatten().flatten() {
        target.blends &= target.depends_on_blending();
    }
    Cow::Owned(options)
}

impl Validated {
    /// The location and the type of each output of a vertex shader, or input of a fragment shader.
    fn varying_types(&self, entry: usize) -> Vec<(u32, VaryingType)> {
        let (types, entry) = (&self.module.types, &self.module.entry_points[entry]);
        let arguments = entry.function.arguments.iter();
        let result = entry.function.result.iter();
        let mut parts = match entry.stage {
            ShaderStage::Vertex => Vec::from_iter(result.map(|it| (it.ty, &it.binding))),
            ShaderStage::Fragment => Vec::from_iter(arguments.map(|it| (it.ty, &it.binding))),
            _ => Vec::new(),
        };
        for at in 0..parts.len() {
            if let TypeInner::Struct { members, .. } = &types[parts[at].0].inner {
                parts.extend(members.iter().map(|member| (member.ty, &member.binding)));
            }
        }
        Vec::from_iter(parts.into_iter().filter_map(|(ty, binding)| {
            let Some(Binding::Location { location, .. }) = *binding else {
                return None;
            };
            let (size, scalar) = types[ty].inner.vector_size_and_scalar()?;
            let ty = VaryingType {
                is_float: scalar.kind == ScalarKind::Float,
                is_64_bit: scalar.width == 8,
                components: size.map_or(1, u8::from),
            };
            Some((location, ty))
        }))
    }

    /// Checks the type of the output at `source` against that of the input which it feeds.
    fn check_type(
        &self,
        output_types: &[(u32, VaryingType)],
        source: u32,
        (location, ty): (u32, VaryingType),
        inputs: &[DeclaredVarying],
    ) -> Result<(), Failure> {
        let output = output_types.iter().find(|output| output.0 == source);
        let checked = output.map_or(Ok(()), |output| output.1.check_feeds(ty, location));
        checked.map_err(|unnamed| {
            let named = only_at(inputs, location).zip(only_at(&self.interface.varyings, source));
            let message = named.map_or(unnamed, |(input, output)| {
                format!(
                    "the fragment shader reads `{} {}` where the vertex shader writes `{} {}`",
                    input.ty, input.name, output.ty, output.name
                )
            });
            Failure::new(ErrorKind::Layout, message)
        })
    }

    /// The location from which this vertex shader feeds a [`Varying::Wanted`], and what the fragment
    /// shader calls it. `inputs` give its name, unless the request comes from a log.
    fn source_of(
        &self,
        output_types: &[(u32, VaryingType)],
        want: Varying,
        inputs: &[DeclaredVarying],
    ) -> Result<(u32, Varying), Failure> {
        let Varying::Wanted {
            name,
            location,
            has_location,
        } = want
        else {
            return Ok((location_of(want).unwrap_or(u32::MAX), want));
        };
        let outputs = &self.interface.varyings;
        let namesake = outputs
            .iter()
            .find(|output| name_hash(&output.name, &output.ty) == name);
        let source = match namesake
            .filter(|output| !has_location || matches!(output.varying, Varying::Named(_)))
        {
            Some(output) => Some(output.location),
            None if self.is_glsl && !has_location => None,
            None => output_types
                .iter()
                .map(|it| it.0)
                .find(|&it| it == location),
        };
        if let Some(source) = source {
            return match has_location {
                true => Ok((source, Varying::Location(location))),
                false => Ok((source, Varying::Named(name))),
            };
        }
        let message = match inputs.iter().find(|input| wanted(input) == want) {
            Some(input) => input.mismatch(outputs),
            None => format!(
                "the vertex shader does not write the fragment shader's input at location {location}"
            ),
        };
        Err(Failure::new(ErrorKind::Layout, message))
    }

    /// The options for the compiler, which knows varyings only by their locations in this module.
    pub fn linked_options<'a>(
        &self,
        entry: usize,
        request: &'a Request,
    ) -> Result<Cow<'a, Options>, Failure> {
        let mut options = without_idle_blending(&request.options);
        let is_vertex = self.module.entry_points[entry].stage == ShaderStage::Vertex;
        let is_named = |it: &Varying| matches!(it, Varying::Wanted { .. } | Varying::Named(_));
        let own = self.interface.varyings.iter();
        let mut named = own.filter(|own| is_named(&own.varying));
        let wanted = request.options.vertex.varyings.as_ref();
        let Some(wanted) = wanted.filter(|_| is_vertex) else {
            for own in named {
                options
                    .to_mut()
                    .varying_names
                    .push((own.location, own.varying));
            }
            return Ok(options);
        };
        let (types, inputs) = (self.varying_types(entry), &request.linked_inputs);
        let mut sources = Vec::new();
        for &want in wanted
            .iter()
            .filter(|it| !matches!(it, Varying::WantedType(..)))
        {
            let source = self.source_of(&types, want, inputs)?;
            for other in wanted {
                if let Varying::WantedType(location, ty) = *other
                    && Some(location) == location_of(want)
                {
                    self.check_type(&types, source.0, (location, ty), inputs)?;
                }
            }
            sources.push(source);
        }
        let by_location = |&(location, varying)| match varying {
            Varying::Location(_) | Varying::Named(_) => Varying::Location(location),
            other => other,
        };
        options.to_mut().vertex.varyings = Some(sources.iter().map(by_location).collect());
        if wanted.iter().any(is_named) || named.next().is_some() {
            check_distinct(&sources, &self.interface.varyings)?;
            options.to_mut().varying_names = sources;
        }
        Ok(options)
    }

    /// Adds what only the front end knows. `options` are from [`Self::linked_options`].
    pub(super) fn complete(&self, entry: usize, reflection: &mut Reflection, options: &Options) {
        let renamed = |location| {
            let found = options.varying_names.iter().find(|it| it.0 == location);
            found.map(|it| it.1)
        };
        let written = options.vertex.varyings.as_ref();
        let written = written.filter(|_| reflection.stage == Stage::Vertex);
        for (location, ty) in self.varying_types(entry) {
            let own = Varying::Location(location);
            if written.is_none_or(|written| written.contains(&own)) {
                (reflection.varying_types).push((renamed(location).unwrap_or(own), ty));
            }
        }
        reflection.varyings.clone_from(&self.interface.varyings);
        for declared in &mut reflection.varyings {
            declared.varying = renamed(declared.location).unwrap_or(declared.varying);
        }
        for (binding, bytes) in &self.interface.initial_values {
            let mut resources = reflection.resources.iter_mut();
            if let Some(resource) =
                resources.find(|it| (it.group, it.binding) == (binding.group, binding.binding))
            {
                resource.initial_bytes.clone_from(bytes);
            }
        }
    }
}

/// Several may share a location, as its components.
fn only_at(varyings: &[DeclaredVarying], location: u32) -> Option<&DeclaredVarying> {
    let mut there = varyings.iter().filter(|it| it.location == location);
    there.next().filter(|_| there.next().is_none())
}

fn check_distinct(sources: &[(u32, Varying)], outputs: &[DeclaredVarying]) -> Result<(), Failure> {
    let is_used_twice = |output: &&DeclaredVarying| {
        sources
            .iter()
            .filter(|source| source.0 == output.location)
            .count()
            > 1
    };
    outputs.iter().find(is_used_twice).map_or(Ok(()), |output| {
        let message = format!("`{}` feeds one input by its name and another by its location: give all or none a location", output.name);
        Err(Failure::new(ErrorKind::Layout, message))
    })
}

/// For another compiler, which matches by location: a copy of a GLSL fragment shader's module, with
/// each input at the location that feeds it. `None` if the module will do as it is.
pub(crate) fn relocated(
    vertex: &Validated,
    fragment: &Validated,
) -> Result<Option<naga::Module>, Failure> {
    let inputs = &fragment.interface.varyings;
    let stage = |shader: &Validated| {
        shader
            .is_glsl
            .then(|| hotshade_codegen::stage(shader.module.entry_points[0].stage))
    };
    if (stage(vertex), stage(fragment)) != (Some(Stage::Vertex), Some(Stage::Fragment)) {
        return Ok(None);
    }
    // Several inputs may share a location, as its components.
    let firsts = Vec::from_iter(
        inputs
            .chunk_by(|a, b| a.location == b.location)
            .map(|port| &port[0]),
    );
    let output_types = vertex.varying_types(0);
    let sources = firsts
        .iter()
        .map(|input| vertex.source_of(&output_types, wanted(input), inputs))
        .collect::<Result<Vec<_>, _>>()?;
    for input in fragment.varying_types(0) {
        if let Some(at) = firsts.iter().position(|first| first.location == input.0) {
            vertex.check_type(&output_types, sources[at].0, input, inputs)?;
        }
    }
    check_distinct(&sources, &vertex.interface.varyings)?;
    if firsts
        .iter()
        .zip(&sources)
        .all(|(input, source)| input.location == source.0)
    {
        return Ok(None);
    }
    let mut module = naga::Module::clone(&fragment.module);
    for argument in &mut module.entry_points[0].function.arguments {
        if let Some(Binding::Location { location, .. }) = &mut argument.binding
            && let Some(index) = firsts.iter().position(|input| input.location == *location)
        {
            *location = sources[index].0;
        }
    }
    Ok(Some(module))
}
