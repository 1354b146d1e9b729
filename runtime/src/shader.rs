//! A shader, as an engine hands it over.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::abi::Stage;
use crate::error::Failure;
use crate::frontend::{self, ModuleText, Validated};
use crate::{Key, keys};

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
    /// The language of a `.wgsl`, `.comp`, `.vert` or `.frag` file, in upper or lower case.
    pub fn from_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "wgsl" => Some(Self::Wgsl),
            "comp" => Some(Self::GlslCompute),
            "vert" => Some(Self::GlslVertex),
            "frag" => Some(Self::GlslFragment),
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
    validated: OnceLock<Result<Validated, Failure>>,
}

pub(crate) enum Source {
    Text {
        language: Language,
        text: Arc<str>,
        defines: BTreeMap<String, String>,
    },
    Module(frontend::Module),
    /// Stands in for the module that a log recorded, and has that module's digest.
    Logged(ModuleText),
}

impl Content {
    pub fn new(source: Source, text_digest: Key) -> Arc<Self> {
        let digest = match &source {
            Source::Text {
                language, defines, ..
            } => keys::hash("source", &(text_digest, language, defines)),
            Source::Module(_) | Source::Logged(_) => text_digest,
        };
        Arc::new(Self {
            source,
            digest,
            text_digest,
            validated: OnceLock::new(),
        })
    }

    /// Runs naga's front end, once. `on_parse` is called if this is that once.
    pub fn validated(&self, on_parse: impl FnOnce()) -> Result<&Validated, Failure> {
        let validated = self.validated.get_or_init(|| {
            on_parse();
            Failure::catch_panic(|| Validated::new(&self.source))
        });
        validated.as_ref().map_err(Failure::clone)
    }
}

impl Shader {
    /// A shader in any language. A byte-order mark is ignored.
    pub fn new(language: Language, text: &str) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let source = Source::Text {
            language,
            text: text.into(),
            defines: BTreeMap::new(),
        };
        Self::from_source(source, keys::text_digest(text))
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
        if let Source::Text {
            language,
            text,
            defines,
        } = &self.content.source
            && *language != Language::Wgsl
        {
            let mut defines = defines.clone();
            defines.insert(name.to_owned(), value.to_owned());
            let source = Source::Text {
                language: *language,
                text: text.clone(),
                defines,
            };
            self.content = Content::new(source, self.content.text_digest);
        }
        self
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
