//! A shader, as an engine hands it over.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::abi::Stage;
use crate::error::Failure;
use crate::frontend::{self, ModuleText, Specialization, Validated};
use crate::includes::Includes;
use crate::{Include, Key, keys};

/// The language of a shader's text. A GLSL file has one stage.
// Logs store the variant's index, so new ones go last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Language {
    Wgsl,
    GlslCompute,
    GlslVertex,
    GlslFragment,
}

impl Language {
    /// The language of a `.wgsl`, `.comp`, `.vert` or `.frag` file, in upper or lower case. GLSL's
    /// stage may also come before `.glsl`, as in `sky.frag.glsl`, `sky_fs.glsl` or `frag.glsl`.
    pub fn from_path(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
        let stage = match name.rsplit_once('.')? {
            (_, "wgsl") => return Some(Self::Wgsl),
            (stem, "glsl") => stem.rsplit(['.', '_', '-']).next()?,
            (_, extension @ ("comp" | "vert" | "frag" | "vs" | "fs" | "vsh" | "fsh")) => extension,
            _ => return None,
        };
        match stage {
            "comp" | "compute" | "cs" => Some(Self::GlslCompute),
            "vert" | "vertex" | "vs" | "vsh" => Some(Self::GlslVertex),
            "frag" | "fragment" | "fs" | "fsh" => Some(Self::GlslFragment),
            _ => None,
        }
    }
}

/// Source text, or a `naga::Module` through [`From`]. Cheap to clone.
///
/// Creating one only hashes it. It is parsed when a request first misses the cache, and keeps the
/// result for its other entry points until it is dropped.
#[derive(Clone)]
pub struct Shader {
    pub(crate) name: Option<Arc<str>>,
    pub(crate) content: Arc<Content>,
}

pub(crate) struct Content {
    pub source: Source,
    /// Covers all of `source`.
    pub digest: Key,
    /// Leaves out the language and the defines.
    pub text_digest: Key,
    validated: OnceLock<Result<Arc<Validated>, Failure>>,
}

#[derive(Clone)]
pub(crate) enum Source {
    Text(Text),
    Module(Arc<frontend::Module>),
    /// Stands in for the module that a log of version 1 recorded, and has that module's digest.
    Logged(ModuleText),
}

#[derive(Clone)]
pub(crate) struct Text {
    pub language: Language,
    pub text: Arc<str>,
    pub includes: Arc<Includes>,
    pub defines: BTreeMap<String, String>,
}

impl Source {
    pub fn glsl(&self) -> Option<&Text> {
        match self {
            Self::Text(text) if text.language != Language::Wgsl => Some(text),
            _ => None,
        }
    }
}

impl Text {
    pub fn new(language: Language, text: &str) -> Self {
        Self {
            language,
            text: text.into(),
            includes: Arc::default(),
            defines: BTreeMap::new(),
        }
    }
}

impl From<Text> for Shader {
    fn from(source: Text) -> Self {
        let mut digest = keys::text_digest(&source.text);
        if !source.includes.is_empty() {
            digest = keys::hash("text with includes", &(digest, &source.includes));
        }
        Self::from_source(Source::Text(source), digest)
    }
}

impl Content {
    pub fn new(source: Source, text_digest: Key) -> Arc<Self> {
        let digest = match &source {
            Source::Text(text) => {
                keys::hash("source", &(text_digest, text.language, &text.defines))
            }
            Source::Module(_) | Source::Logged(_) => text_digest,
        };
        Arc::new(Self {
            source,
            digest,
            text_digest,
            validated: OnceLock::new(),
        })
    }

    pub fn already_validated(
        source: Source,
        digest: Key,
        validated: Result<Validated, Failure>,
    ) -> Arc<Self> {
        let content = Self::new(source, digest);
        content.validated.get_or_init(|| validated.map(Arc::new));
        content
    }

    /// Runs naga's front end, once. `on_parse` is called if this is that once.
    pub fn validated(&self, on_parse: impl FnOnce()) -> Result<&Arc<Validated>, Failure> {
        let validated = self.validated.get_or_init(|| {
            on_parse();
            Failure::catch_panic(|| {
                Validated::new(&self.source, Specialization::NONE).map(Arc::new)
            })
        });
        validated.as_ref().map_err(Failure::clone)
    }

    /// The module for a request. GLSL is parsed anew for each specialization, since a specialization
    /// constant may do what an override cannot, such as size any array.
    pub fn specialized(
        &self,
        specialization: Specialization<'_>,
        on_parse: impl FnOnce(),
    ) -> Result<Arc<Validated>, Failure> {
        if self.source.glsl().is_none()
            || (specialization.constants.is_empty() && !specialization.is_portable)
        {
            return self.validated(on_parse).cloned();
        }
        on_parse();
        Failure::catch_panic(|| Validated::new(&self.source, specialization).map(Arc::new))
    }

    /// Its module, if naga accepts that.
    pub fn valid_module(&self, on_parse: impl FnOnce()) -> Result<&Arc<frontend::Module>, Failure> {
        match &self.source {
            Source::Module(module) if module.was_valid => Ok(module),
            _ => Ok(self.validated(on_parse)?.module()),
        }
    }
}

impl Shader {
    /// A shader in any language. A byte-order mark is ignored.
    pub fn new(language: Language, text: &str) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        Text::new(language, text).into()
    }

    /// A shader in WGSL.
    pub fn wgsl(text: &str) -> Self {
        Self::new(Language::Wgsl, text)
    }

    pub(crate) fn from_source(source: Source, text_digest: Key) -> Self {
        Self {
            name: None,
            content: Content::new(source, text_digest),
        }
    }

    /// Names it, usually after its file. Errors show the name, and it lets a miss be explained as
    /// [`MissReason::SourceChanged`](crate::MissReason). It is no part of the cache key.
    #[must_use]
    pub fn with_name(mut self, name: &str) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Adds `#define name value` to GLSL. Other shaders have no preprocessor, and stay as they are.
    #[must_use]
    pub fn with_define(mut self, name: &str, value: &str) -> Self {
        if let Some(mut source) = self.glsl() {
            source.defines.insert(name.to_owned(), value.to_owned());
            self.content = Content::new(Source::Text(source), self.content.text_digest);
        }
        self
    }

    /// Gives GLSL the files that it includes. Other shaders stay as they are.
    ///
    /// `resolve` is called now, for each `#include` in the text and in what that includes, even one
    /// that an `#if` leaves out. It returns the file's name, which errors show and which must be the
    /// same however the file is reached, and its text. Or it says why there is no such file, which
    /// is an error only if that `#include` is carried out.
    #[must_use]
    pub fn with_includes(
        mut self,
        resolve: impl FnMut(Include<'_>) -> Result<(String, String), String>,
    ) -> Self {
        if let Some(mut source) = self.glsl() {
            source.includes = Arc::new(Includes::gather(&source.text, resolve));
            self.content = Self::from(source).content;
        }
        self
    }

    fn glsl(&self) -> Option<Text> {
        self.content.source.glsl().cloned()
    }

    /// Its module, if it was made from one.
    pub fn module(&self) -> Option<&naga::Module> {
        match &self.content.source {
            Source::Module(module) => Some(module),
            _ => None,
        }
    }

    /// The name that it was given.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }
}

impl fmt::Debug for Shader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shader = f.debug_struct("Shader");
        shader.field("name", &self.name);
        shader.field("digest", &self.content.digest).finish()
    }
}

/// What a shader offers to a request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outline {
    /// Its entry points, in the module's order.
    pub entry_points: Vec<EntryPoint>,
    /// Its `override` declarations.
    pub overrides: Vec<Override>,
}

/// An entry point of a shader.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct EntryPoint {
    pub name: String,
    pub stage: Stage,
}

/// An `override` declaration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Override {
    /// Its name in the source.
    pub name: String,
    /// What a request calls it: its `@id` in decimal if it has one, or else its name.
    pub key: String,
}
