//! Matches what a fragment shader reads with what a vertex shader writes.
//!
//! GLSL's varyings are matched by name unless both sides give a location. Those of WGSL and of
//! modules have only locations, so against them a GLSL varying counts by the one that it was given.

use std::borrow::Cow;

use hotshade_codegen::Options;
use naga::Binding;

use super::Validated;
use crate::abi::{DeclaredVarying, Reflection, Stage, StageSettings, Varying};
use crate::error::Failure;
use crate::{ErrorKind, Request, keys};

/// What stands for a name and a type in code objects and logs. Logs store it, so it cannot change.
fn name_hash(name: &str, ty: &str) -> u64 {
    let key = keys::hash("varying", &(name, ty));
    u64::from_le_bytes(std::array::from_fn(|at| key.as_bytes()[at]))
}

#[cfg(feature = "glsl")]
pub(super) fn declared(
    name: String,
    ty: String,
    location: u32,
    has_location: bool,
) -> DeclaredVarying {
    let varying = if has_location {
        Varying::Location(location)
    } else {
        Varying::Named(name_hash(&name, &ty))
    };
    DeclaredVarying::new(name, ty, location, varying)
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
    let describe = |&(varying, _): &(Varying, _)| {
        fragment
            .varyings
            .iter()
            .find(|input| input.varying == varying)
            .map_or(varying, wanted)
    };
    let mut varyings = Vec::from_iter(settings.parameters.iter().map(describe));
    varyings.sort_unstable();
    varyings
}

impl Validated {
    /// The locations that an entry point's result has.
    fn output_locations(&self, entry: usize) -> Vec<u32> {
        let Some(result) = &self.module.entry_points[entry].function.result else {
            return Vec::new();
        };
        let members = match &self.module.types[result.ty].inner {
            naga::TypeInner::Struct { members, .. } => &members[..],
            _ => &[],
        };
        let location = |binding: &Option<Binding>| match *binding {
            Some(Binding::Location { location, .. }) => Some(location),
            _ => None,
        };
        Vec::from_iter(
            members
                .iter()
                .map(|member| &member.binding)
                .chain([&result.binding])
                .filter_map(location),
        )
    }

    /// The location from which this vertex shader feeds a [`Varying::Wanted`], and what the fragment
    /// shader calls it. `inputs` give its name, unless the request comes from a log.
    fn source_of(
        &self,
        entry: usize,
        want: Varying,
        inputs: &[DeclaredVarying],
    ) -> Result<(u32, Varying), Failure> {
        let Varying::Wanted {
            name,
            location,
            has_location,
        } = want
        else {
            return Ok((
                if let Varying::Location(location) = want {
                    location
                } else {
                    u32::MAX
                },
                want,
            ));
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
            None => self
                .output_locations(entry)
                .contains(&location)
                .then_some(location),
        };
        let input = inputs.iter().find(|input| wanted(input) == want);
        if let Some(source) = source {
            check_types(source, input, inputs, outputs)?;
            return Ok((
                source,
                if has_location {
                    Varying::Location(location)
                } else {
                    Varying::Named(name)
                },
            ));
        }
        let message = match input {
            Some(input) => input.mismatch(outputs),
            None => format!(
                "the vertex shader does not write the fragment shader's input at location {location}"
            ),
        };
        Err(Failure::new(ErrorKind::Layout, message))
    }

    /// The options for the compiler, which knows varyings only by their locations in this module.
    pub(super) fn linked_options<'a>(
        &self,
        entry: usize,
        request: &'a Request,
    ) -> Result<Cow<'a, Options>, Failure> {
        let mut options = Cow::Borrowed(&request.options);
        let is_vertex =
            hotshade_codegen::stage(self.module.entry_points[entry].stage) == Stage::Vertex;
        let is_named =
            |varying: &Varying| matches!(varying, Varying::Wanted { .. } | Varying::Named(_));
        let mut own = self
            .interface
            .varyings
            .iter()
            .map(|own| (own.location, own.varying));
        match &request.options.vertex.varyings {
            Some(wanted)
                if is_vertex
                    && (wanted.iter().any(is_named)
                        || own.any(|(_, varying)| is_named(&varying))) =>
            {
                let sources = wanted
                    .iter()
                    .map(|&want| self.source_of(entry, want, &request.linked_inputs));
                let sources = sources.collect::<Result<Vec<_>, _>>()?;
                check_distinct(&sources, &self.interface.varyings)?;
                let by_location = |&(location, varying)| match varying {
                    Varying::Location(_) | Varying::Named(_) => Varying::Location(location),
                    other => other,
                };
                options.to_mut().vertex.varyings =
                    Some(Vec::from_iter(sources.iter().map(by_location)));
                options.to_mut().varying_names = sources;
            }
            Some(_) if is_vertex => {}
            _ => {
                for named in own.filter(|(_, varying)| is_named(varying)) {
                    options.to_mut().varying_names.push(named);
                }
            }
        }
        Ok(options)
    }

    /// Adds what only the text knew. `options` are from [`Self::linked_options`].
    pub(super) fn complete(&self, reflection: &mut Reflection, options: &Options) {
        reflection.varyings.clone_from(&self.interface.varyings);
        for declared in &mut reflection.varyings {
            if let Some(&(_, name)) = options
                .varying_names
                .iter()
                .find(|(location, _)| *location == declared.location)
            {
                declared.varying = name;
            }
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

/// As in Vulkan, an output may have more components than the input at its location.
fn check_types(
    source: u32,
    input: Option<&DeclaredVarying>,
    inputs: &[DeclaredVarying],
    outputs: &[DeclaredVarying],
) -> Result<(), Failure> {
    // Several may share a location, as its components.
    let Some((input, output)) = input
        .and_then(|input| only_at(inputs, input.location))
        .zip(only_at(outputs, source))
    else {
        return Ok(());
    };
    let is_float = |ty: &str| ty.starts_with(['v', 'f', 'd']);
    let size = |ty: &str| ty.split_once("vec").map(|(_, size)| size.to_owned());
    if is_float(&input.ty) == is_float(&output.ty) && size(&input.ty) <= size(&output.ty) {
        return Ok(());
    }
    let message = format!(
        "the fragment shader reads `{} {}` where the vertex shader writes `{} {}`",
        input.ty, input.name, output.ty, output.name
    );
    Err(Failure::new(ErrorKind::Layout, message))
}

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
    let sources = firsts
        .iter()
        .map(|input| vertex.source_of(0, wanted(input), inputs))
        .collect::<Result<Vec<_>, _>>()?;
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
