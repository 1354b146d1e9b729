//! Everything that touches naga's types: parsing, validation, hashing and the call to the compiler.

mod canonical;
mod glsl;
mod limits;
mod link;
mod module;
mod module_text;
mod source_map;
mod tokens;
mod wgsl;

use std::cell::Cell;
use std::error::Error as _;
use std::sync::{Arc, OnceLock};

use hotshade_codegen::{Compiled, Compiler, Listing};
use naga::compact::{KeepUnused, compact};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use tracing::info_span;

pub(crate) use self::glsl::{SOURCE_HASH as GLSL_SOURCE_HASH, Specialization, include_directives};
pub(crate) use self::link::{relocated, wanted_by};
pub(crate) use self::module::{Module, Packed};
pub(crate) use self::module_text::ModuleText;
use self::source_map::SourceMap;
use crate::abi::{DeclaredVarying, Reflection};
use crate::error::Failure;
use crate::shader::{Source, Text};
use crate::{EntryPoint, ErrorKind, Key, Language, Outline, Override, Request, Shader, keys};

thread_local! {
    /// Empty during a compile, so that a panic drops the compiler with whatever state it had.
    static COMPILER: Cell<Option<Box<Compiler>>> = const { Cell::new(None) };
}

/// A module of naga 30. It need not be validated.
impl From<naga::Module> for Shader {
    fn from(module: naga::Module) -> Self {
        let module = Module::new(module);
        let digest = match module.extent.check() {
            Ok(extent) => extent.with_stack(|| keys::hash("naga 30 module", &*module)),
            // Nothing but this error will come of it.
            Err(failure) => keys::hash("refused module", &failure.named(&None).message()),
        };
        Self::from_source(Source::Module(Arc::new(module)), digest)
    }
}

/// What a GLSL shader says about its interface, and a module cannot.
#[derive(Default, serde::Serialize)]
struct Interface {
    varyings: Vec<DeclaredVarying>,
    initial_values: Vec<(naga::ResourceBinding, Vec<u8>)>,
}

impl Shader {
    /// A module that has passed naga's validator, as those in a wgpu back end have. Its
    /// declarations are reordered at once and without a copy, so that every spelling of it has one
    /// key. An invalid module may make this panic.
    pub fn from_validated(module: naga::Module) -> Self {
        let module = Module::canonical(module);
        // Reflection has the names of the bindings.
        let names = Vec::from_iter(module.global_variables.iter().map(|(_, it)| &it.name));
        let digest = keys::hash("canonical module", &(module.meaning(), names));
        Self::from_source(Source::Module(Arc::new(module)), digest)
    }
}

/// A module that naga accepts.
pub(crate) struct Validated {
    module: Arc<Module>,
    info: ModuleInfo,
    /// What the module's spans refer to.
    map: SourceMap,
    interface: Interface,
    is_glsl: bool,
    /// Made on demand, unless `module` is canonical itself.
    canonical: OnceLock<Arc<Module>>,
}

impl Validated {
    pub fn new(source: &Source) -> Result<Self, Failure> {
        Self::specialized(source, Specialization::NONE)
    }

    /// Only GLSL text depends on the `specialization`.
    pub fn specialized(
        source: &Source,
        specialization: Specialization<'_>,
    ) -> Result<Self, Failure> {
        let shared = |(module, map, interface)| (Arc::new(Module::new(module)), map, interface);
        let (module, map, interface) = match source {
            Source::Text(text) => shared(parse(text, specialization)?),
            Source::Module(module) => (module.clone(), SourceMap::default(), Interface::default()),
            Source::Logged(logged) => shared(logged.to_module()?),
        };
        let info = module
            .extent
            .check()?
            .with_stack(|| validate(&module, &map))?;
        // The order of the globals shows in the code, and a log keeps one spelling of a module for all.
        if matches!(source, Source::Module(_)) && !module.is_canonical() {
            return Self::new(&Source::Module(module.to_canonical().into()));
        }
        Ok(Self {
            module,
            info,
            map,
            interface,
            is_glsl: source.glsl().is_some(),
            canonical: OnceLock::new(),
        })
    }

    pub fn canonical(&self) -> &Arc<Module> {
        match self.module.is_canonical() {
            true => &self.module,
            false => self
                .canonical
                .get_or_init(|| self.module.to_canonical().into()),
        }
    }

    pub fn module(&self) -> &naga::Module {
        &self.module
    }

    pub fn outline(&self) -> Outline {
        let entry_points = self.module.entry_points.iter().map(|entry| EntryPoint {
            name: entry.name.clone(),
            stage: hotshade_codegen::stage(entry.stage),
        });
        let overrides = self.module.overrides.iter().map(|(_, declared)| {
            let name = declared.name.clone().unwrap_or_default();
            let key = declared.id.map_or(name.clone(), |id| id.to_string());
            Override { name, key }
        });
        Outline {
            entry_points: entry_points.collect(),
            overrides: overrides.collect(),
        }
    }

    /// The index of the entry point with this name, or without a name, of the only one.
    pub fn entry_point(&self, name: Option<&str>) -> Result<usize, Failure> {
        let names = || self.module.entry_points.iter().map(|entry| &*entry.name);
        let found = match name {
            Some(name) => names().position(|candidate| candidate == name),
            None => (names().len() == 1).then_some(0),
        };
        found.ok_or_else(|| {
            let all = Vec::from_iter(names()).join("`, `");
            let message = match name {
                _ if names().len() == 0 => "the shader has no entry points".to_owned(),
                Some(name) => format!("there is no entry point `{name}`, only `{all}`"),
                None => format!("the request must name one of the entry points `{all}`"),
            };
            Failure::new(ErrorKind::EntryPoint, message)
        })
    }

    /// A hash of what one entry point can reach, which an edit to anything else leaves alone. So does
    /// another order of the declarations, but for that of the globals, which the compiler follows.
    pub fn entry_digest(&self, index: usize) -> Key {
        let _span = info_span!("hash_module").entered();
        (self.module.extent).with_stack(|| self.hash_reachable(index))
    }

    fn hash_reachable(&self, index: usize) -> Key {
        let whole = self.module();
        let mut reachable = naga::Module {
            types: whole.types.clone(),
            special_types: whole.special_types.clone(),
            constants: whole.constants.clone(),
            overrides: whole.overrides.clone(),
            global_variables: whole.global_variables.clone(),
            global_expressions: whole.global_expressions.clone(),
            functions: whole.functions.clone(),
            entry_points: vec![whole.entry_points[index].clone()],
            diagnostic_filters: whole.diagnostic_filters.clone(),
            diagnostic_filter_leaf: whole.diagnostic_filter_leaf,
            doc_comments: None,
        };
        compact(&mut reachable, KeepUnused::No);
        let reachable = canonical::reorder(reachable);
        // Compaction drops two things that count: a dead load still puts its binding in the layout,
        // and a value for an override that is declared nowhere is an error.
        let uses = self.info.get_entry_point(index);
        let used_globals = Vec::from_iter(
            (whole.global_variables.iter())
                .filter(|(handle, _)| !uses[*handle].is_empty())
                .map(|(_, global)| {
                    let mut ty = &whole.types[global.ty].inner;
                    let mut count = None;
                    if let naga::TypeInner::BindingArray { base, size } = *ty {
                        (ty, count) = (&whole.types[base].inner, Some(size));
                    }
                    let handle = (global.space == naga::AddressSpace::Handle).then_some(ty);
                    (
                        &global.name,
                        global.space,
                        global.binding,
                        ty.try_size(whole.to_ctx()),
                        count,
                        handle,
                    )
                }),
        );
        let mut overrides = self.outline().overrides;
        overrides.sort_by_cached_key(keys::serialize);
        let linking = (&self.interface, self.is_glsl);
        keys::hash(
            "entry point",
            &(reachable, used_globals, overrides, linking),
        )
    }

    pub fn compile(&self, index: usize, request: &Request) -> Result<Compiled, Failure> {
        let entry = self.module.entry_points[index].name.as_str();
        let _span = info_span!("compile", entry).entered();
        let options = self.linked_options(index, request)?;
        let mut compiled =
            self.with_compiler(index, |compiler, shader| compiler.compile(shader, &options))?;
        self.complete(&mut compiled.reflection, &options);
        Ok(compiled)
    }

    pub fn interface(&self, index: usize, request: &Request) -> Result<Reflection, Failure> {
        let options = self.linked_options(index, request)?;
        let mut reflection =
            self.with_compiler(index, |it, shader| it.interface(shader, &options))?;
        self.complete(&mut reflection, &options);
        Ok(reflection)
    }

    pub fn listing(
        &self,
        index: usize,
        request: &Request,
        listing: Listing,
    ) -> Result<String, Failure> {
        let options = self.linked_options(index, request)?;
        self.with_compiler(index, |compiler, shader| {
            compiler.listing(shader, &options, listing)
        })
    }

    fn with_compiler<T>(
        &self,
        entry_point: usize,
        work: impl FnOnce(&mut Compiler, hotshade_codegen::Shader<'_>) -> CompilerResult<T>,
    ) -> Result<T, Failure> {
        let shader = hotshade_codegen::Shader::new(&self.module, &self.info, entry_point);
        let mut compiler = COMPILER.take().unwrap_or_default();
        // naga resolves overrides.
        let result = (self.module.extent).with_stack(|| work(&mut compiler, shader));
        COMPILER.set(Some(compiler));
        result.map_err(|error| {
            let failure = Failure::new(ErrorKind::of_compiler(error.kind()), error.to_string());
            let span = error
                .span()
                .map(|bytes| naga::Span::new(bytes.start as u32, bytes.end as u32));
            self.map.locate(failure, span.map(|span| (span, "")))
        })
    }
}

type CompilerResult<T> = Result<T, hotshade_codegen::Error>;

fn validate(module: &naga::Module, map: &SourceMap) -> Result<ModuleInfo, Failure> {
    let _span = info_span!("validate").entered();
    limits::check_immediates(module)?;
    // With every capability, the compiler gets to name the feature that it lacks.
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    validator.validate(module).map_err(|error| {
        let causes = std::iter::successors(error.as_inner().source(), |&cause| cause.source());
        let message = causes.fold(error.to_string(), |all, cause| format!("{all}: {cause}"));
        // naga goes from the function to the expression, and the last is the place to look at.
        let spans = Vec::from_iter(error.spans().map(|(span, label)| (*span, label.as_str())));
        map.locate(
            Failure::new(ErrorKind::Validation, message),
            spans.into_iter().rev(),
        )
    })
}

fn parse(
    source: &Text,
    specialization: Specialization<'_>,
) -> Result<(naga::Module, SourceMap, Interface), Failure> {
    let Text { text, includes, .. } = source;
    let _span = info_span!("parse", bytes = text.len()).entered();
    limits::check_source_size(text.len() + includes.bytes())?;
    let mut map = SourceMap::new(text, includes);
    let (module, interface) = match source.language {
        Language::Wgsl => (wgsl::parse(text, &mut map)?, Interface::default()),
        _ => glsl::parse(source, specialization, &mut map)?,
    };
    Ok((module, map, interface))
}
