//! Everything that touches naga's types: parsing, validation, hashing and the call to the compiler.

mod canonical;
mod glsl;
mod late_vectors;
mod limits;
mod link;
mod meaning;
mod module;
mod module_text;
mod narrow;
mod packed;
mod source_map;
mod tokens;
mod validation;
mod wgsl;

use std::cell::Cell;
use std::sync::{Arc, OnceLock};

use hotshade_codegen::{Compiled, Compiler, Listing};
use naga::valid::ModuleInfo;
use tracing::info_span;

pub use self::canonical::canonical;
pub(crate) use self::glsl::{SOURCE_HASH as GLSL_SOURCE_HASH, Specialization, include_directives};
pub(crate) use self::link::{relocated, wanted_by};
pub(crate) use self::module::Module;
pub(crate) use self::module_text::ModuleText;
pub(crate) use self::narrow::narrow;
pub(crate) use self::packed::Packed;
use self::source_map::SourceMap;
use self::validation::validate;
use crate::abi::{DeclaredVarying, Reflection};
use crate::error::Failure;
use crate::shader::{Content, Source, Text};
use crate::{EntryPoint, ErrorKind, Key, Language, Outline, Override, Request, Shader, keys};

thread_local! {
    /// Empty during a compile, so that a panic drops the compiler with whatever state it had.
    static COMPILER: Cell<Option<Box<Compiler>>> = const { Cell::new(None) };
}

/// A module of naga 30. It need not be validated.
impl From<naga::Module> for Shader {
    fn from(mut module: naga::Module) -> Self {
        late_vectors::flatten(&mut module);
        let module = Module::new(module, false);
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
    /// A module that has passed naga's validator. All its spellings have one key, whatever the order
    /// of their declarations. An invalid module may make this panic.
    pub fn from_validated(mut module: naga::Module) -> Self {
        late_vectors::flatten(&mut module);
        let module = Module::new(module, true);
        let digest = module.meaning().named;
        Self::from_source(Source::Module(Arc::new(module)), digest)
    }

    /// The same with what the validator returned for it, as a wgpu back end is given both. It is then
    /// not validated again.
    pub fn from_analysed(mut module: naga::Module, info: ModuleInfo) -> Self {
        if late_vectors::flatten(&mut module) {
            return Self::from_validated(module);
        }
        let module = Arc::new(Module::new(module, true));
        let digest = module.meaning().named;
        let validated = Validated::checked(module.clone(), SourceMap::default(), None, Some(info));
        Self {
            name: None,
            content: Content::already_validated(Source::Module(module), digest, validated),
        }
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
    /// For each entry point.
    digests: Vec<OnceLock<Key>>,
}

impl Validated {
    /// Only GLSL text depends on the `specialization`.
    pub fn new(source: &Source, specialization: Specialization<'_>) -> Result<Self, Failure> {
        let (module, map, interface) = match source {
            Source::Module(it) => {
                return Self::checked(it.clone(), SourceMap::default(), None, None);
            }
            Source::Text(text) => parse(text, specialization)?,
            Source::Logged(logged) => logged.to_module()?,
        };
        let interface = source.glsl().map(|_| interface);
        Self::checked(Module::new(module, false).into(), map, interface, None)
    }

    /// Only a module from GLSL text has an interface. Without `info`, this runs naga's validator.
    fn checked(
        module: Arc<Module>,
        map: SourceMap,
        interface: Option<Interface>,
        info: Option<ModuleInfo>,
    ) -> Result<Self, Failure> {
        let extent = module.extent.check()?;
        let info = extent.with_stack(|| {
            limits::check_immediates(&module)?;
            info.map_or_else(|| validate(&module, &map), Ok)
        })?;
        if let Some(span) = late_vectors::misread(&module) {
            let failure = Failure::new(ErrorKind::Unsupported, late_vectors::REFUSAL);
            return Err(map.locate(failure, [(span, "")]));
        }
        Ok(Self {
            digests: vec![OnceLock::new(); module.entry_points.len()],
            module,
            info,
            map,
            is_glsl: interface.is_some(),
            interface: interface.unwrap_or_default(),
        })
    }

    pub fn module(&self) -> &Arc<Module> {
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
    /// another order of the declarations.
    pub fn entry_digest(&self, index: usize) -> Key {
        *self.digests[index].get_or_init(|| {
            let meaning = self.module.entry_meaning(index).named;
            match self.is_glsl {
                true => keys::hash("GLSL entry point", &(meaning, &self.interface)),
                false => meaning,
            }
        })
    }

    pub fn compile(&self, index: usize, request: &Request) -> Result<Compiled, Failure> {
        let entry = self.module.entry_points[index].name.as_str();
        let _span = info_span!("compile", entry).entered();
        let options = self.linked_options(index, request)?;
        let mut compiled =
            self.with_compiler(index, |compiler, shader| compiler.compile(shader, &options))?;
        self.complete(index, &mut compiled.reflection, &options);
        Ok(compiled)
    }

    pub fn interface(&self, index: usize, request: &Request) -> Result<Reflection, Failure> {
        let options = self.linked_options(index, request)?;
        let mut reflection =
            self.with_compiler(index, |it, shader| it.interface(shader, &options))?;
        self.complete(index, &mut reflection, &options);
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
