//! Calls the GLSL front end, which a build may leave out.

use std::collections::BTreeMap;

use super::source_map::SourceMap;
use super::{Interface, Text};
use crate::ErrorKind;
use crate::error::Failure;

/// What a request adds to a GLSL shader before it is parsed.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "glsl"), allow(dead_code))]
pub(crate) struct Specialization<'a> {
    pub constants: &'a BTreeMap<String, f64>,
    /// Whether the module is for another compiler.
    pub is_portable: bool,
}

impl Specialization<'_> {
    pub const NONE: Self = Self {
        constants: &BTreeMap::new(),
        is_portable: false,
    };
}

#[cfg(feature = "glsl")]
pub(crate) use hotshade_glsl::{SOURCE_HASH, include_directives};

#[cfg(feature = "glsl")]
pub(super) fn parse(
    text: &Text,
    specialization: Specialization<'_>,
    map: &mut SourceMap,
) -> Result<(naga::Module, Interface), Failure> {
    use hotshade_glsl::{ErrorKind as Kind, Source, Stage};

    let included = text.includes.files.iter().map(|(_, text)| &**text);
    let source = Source {
        stage: match text.language {
            crate::Language::GlslVertex => Stage::Vertex,
            crate::Language::GlslFragment => Stage::Fragment,
            _ => Stage::Compute,
        },
        files: &Vec::from_iter([&*text.text].into_iter().chain(included)),
        resolve: &|from, path| text.includes.find(from, path).map_err(str::to_owned),
        defines: &text.defines,
        constants: specialization.constants,
        is_portable: specialization.is_portable,
    };
    let mut lines = Vec::new();
    let parsed = hotshade_glsl::parse(source, &mut lines);
    map.lines = Vec::from_iter(
        lines
            .into_iter()
            .map(|it| (it.offset as usize, it.line, it.file)),
    );
    let parsed = parsed.map_err(|error| {
        let kind = match error.kind {
            Kind::Invalid => ErrorKind::Parse,
            Kind::Unsupported => ErrorKind::Unsupported,
            Kind::Limit => ErrorKind::Limit,
            Kind::Specialization => ErrorKind::Override,
        };
        map.locate(Failure::new(kind, error.message), [(error.span, "")])
    })?;
    let varyings = parsed.varyings.into_iter();
    let interface = Interface {
        varyings: varyings.map(super::link::declared).collect(),
        initial_values: parsed.initial_values,
    };
    Ok((parsed.module, interface))
}

#[cfg(not(feature = "glsl"))]
pub(crate) const SOURCE_HASH: &str = "";

#[cfg(not(feature = "glsl"))]
pub(crate) fn include_directives(_: &str) -> Vec<String> {
    Vec::new()
}

#[cfg(not(feature = "glsl"))]
pub(super) fn parse(
    _: &Text,
    _: Specialization<'_>,
    _: &mut SourceMap,
) -> Result<(naga::Module, Interface), Failure> {
    let message = "this build of Hotshade reads no GLSL: turn on its feature `glsl`";
    Err(Failure::new(ErrorKind::Unsupported, message))
}
