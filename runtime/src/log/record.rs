//! The records of a log. They are a stored format: a change needs a new version, and new variants
//! go last. `docs/internals/formats.md` describes them.

use std::collections::BTreeMap;
use std::sync::Arc;

use hotshade_codegen::{FragmentState, VertexState};
use serde::{Deserialize, Serialize};

use crate::abi::{BindingKind, BindingLayout, PipelineLayout};
use crate::foreign::{Compiler, Order};
use crate::frontend::{Module, ModuleText, Packed};
use crate::includes::Includes;
use crate::shader::{Content, Source, Text};
use crate::{Key, Language, Priority, Request, Shader, Target, Tier, encoder, keys};

#[derive(Serialize, Deserialize)]
pub(super) enum Record<'a> {
    Pipeline(Box<LoggedPipeline>),
    /// Its key is the text's digest.
    Text(&'a str),
    /// From version 1. Its key is the digest of the module that the text was written from.
    Module(ModuleText),
    /// Its key is a digest of both.
    TextWithIncludes(&'a str, Arc<Includes>),
    /// From version 1.
    Order(LoggedOrder),
    /// With the digest of the spelling that it came from. Its key is its meaning.
    Naga(Key, Packed),
    /// With what Hotshade's own compiler would be asked for each of its shaders, if that is known.
    DescribedOrder(LoggedOrder, Vec<Settings>),
}

pub(super) fn encode_source(content: &Content) -> Vec<u8> {
    encoder::serialize(&match &content.source {
        Source::Text(text) if text.includes.is_empty() => Record::Text(&text.text),
        Source::Text(text) => Record::TextWithIncludes(&text.text, text.includes.clone()),
        Source::Logged(text) => Record::Module(text.clone()),
        Source::Module(_) => Record::Naga(content.digest, module(content).pack()),
    })
}

fn module(content: &Content) -> &Module {
    content
        .valid_module(|| ())
        .expect("only a shader that gave a pipeline is recorded")
}

/// A record that is not a source.
pub(super) enum Logged {
    Pipeline(Box<LoggedPipeline>),
    Order(LoggedOrder, Vec<Settings>),
}

impl Logged {
    /// Whether a source's record is of text, and not of a module.
    pub fn is_text(source: &[u8]) -> bool {
        matches!(source.first(), Some(1 | 3))
    }

    /// About how long a source would be as text.
    pub fn text_bytes(source: &[u8]) -> usize {
        source.len() * if source.first() == Some(&5) { 4 } else { 1 }
    }

    pub fn is_in(bytes: &[u8]) -> bool {
        matches!(bytes.first(), Some(0 | 4 | 6))
    }

    pub fn read(bytes: &[u8]) -> Option<Self> {
        match postcard::from_bytes(bytes).ok()? {
            Record::Pipeline(pipeline) => Some(Self::Pipeline(pipeline)),
            Record::Order(order) => Some(Self::Order(order, Vec::new())),
            Record::DescribedOrder(order, stages) => Some(Self::Order(order, stages)),
            _ => None,
        }
    }

    /// What the versions of one pipeline have in common: all but their sources. A shader without a
    /// name has no other versions.
    pub fn family(&self) -> Option<Key> {
        let shaders = self.shaders().iter().map(|shader| {
            let name = shader.name.as_ref()?;
            Some((name, shader.language, &shader.defines))
        });
        let shaders = shaders.collect::<Option<Vec<_>>>()?;
        Some(match self {
            Self::Pipeline(pipeline) => keys::hash("family", &(shaders, &pipeline.settings)),
            Self::Order(order, _) => keys::hash("family", &(shaders, &order.format, &order.state)),
        })
    }

    pub fn encode(self) -> Vec<u8> {
        encoder::serialize(&match self {
            Self::Pipeline(pipeline) => Record::Pipeline(pipeline),
            Self::Order(order, stages) => Record::DescribedOrder(order, stages),
        })
    }

    pub fn shaders(&self) -> &[LoggedShader] {
        match self {
            Self::Pipeline(pipeline) => std::slice::from_ref(&pipeline.shader),
            Self::Order(order, _) => &order.shaders,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct LoggedShader {
    name: Option<String>,
    pub source: Key,
    language: Language,
    defines: BTreeMap<String, String>,
}

impl LoggedShader {
    pub fn new(shader: &Shader) -> Self {
        let (language, defines) = match &shader.content.source {
            Source::Text(text) => (text.language, text.defines.clone()),
            Source::Module(_) | Source::Logged(_) => (Language::Wgsl, BTreeMap::new()),
        };
        let source = match shader.content.source {
            Source::Module(_) => module(&shader.content).meaning().unnamed,
            _ => shader.content.text_digest,
        };
        Self {
            name: shader.name().map(str::to_owned),
            source,
            language,
            defines,
        }
    }

    pub fn key(&self) -> Key {
        keys::hash(
            "logged shader",
            &(self.source, self.language, &self.defines),
        )
    }

    pub fn load(&self, source_record: &[u8]) -> Option<Shader> {
        let (text, includes) = match postcard::from_bytes(source_record).ok()? {
            Record::Pipeline(_) | Record::Order(_) | Record::DescribedOrder(..) => return None,
            Record::Naga(digest, packed) => {
                let module = Module::unpack(&packed)?;
                return Some(Shader::from_source(Source::Module(module.into()), digest));
            }
            Record::Module(text) => {
                return Some(Shader::from_source(Source::Logged(text), self.source));
            }
            Record::Text(text) => (text, Arc::default()),
            Record::TextWithIncludes(text, includes) => (text, includes),
        };
        Some(Shader::from(Text {
            includes,
            defines: self.defines.clone(),
            ..Text::new(self.language, text)
        }))
    }

    fn name(&self, shader: &Shader) -> Shader {
        Shader {
            name: self.name.as_deref().map(Into::into),
            ..shader.clone()
        }
    }
}

/// A pipeline of another compiler.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct LoggedOrder {
    pub format: String,
    name: Option<String>,
    shaders: Vec<LoggedShader>,
    state: Vec<u8>,
}

impl LoggedOrder {
    pub fn new<C: Compiler>(order: &Order<C::State>) -> Self {
        Self {
            format: C::FORMAT.to_owned(),
            name: order.name.clone(),
            shaders: order.shaders.iter().map(LoggedShader::new).collect(),
            state: C::encode(&order.state),
        }
    }

    /// The shader of one stage, named after its pipeline.
    pub fn stage_shader(&self, at: usize, shader: &Shader) -> Shader {
        match &self.name {
            Some(label) => shader.clone().with_name(label),
            None => self.shaders[at].name(shader),
        }
    }

    /// Its state is the name of a format, and bytes in that.
    pub fn order(&self, shaders: &[Shader]) -> Order<(&str, &[u8])> {
        let named = self.shaders.iter().zip(shaders);
        let shaders = named.map(|(logged, shader)| logged.name(shader)).collect();
        Order {
            name: self.name.clone(),
            priority: Priority::Background,
            is_replay: true,
            ..Order::new(shaders, (&*self.format, &*self.state))
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct LoggedPipeline {
    shader: LoggedShader,
    settings: Settings,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Settings {
    entry_point: Option<String>,
    tier: Tier,
    overrides: BTreeMap<String, f64>,
    layout: Option<LoggedLayout>,
    bounds_checks: bool,
    zeroes_workgroup_memory: bool,
    vertex: VertexState,
    fragment: FragmentState,
}

#[derive(Clone, Serialize, Deserialize)]
struct LoggedLayout {
    /// Group, binding, kind, whether it has a dynamic offset, and count.
    bindings: Vec<(u32, u32, BindingKind, bool, u32)>,
    immediate_bytes: u32,
}

impl LoggedPipeline {
    pub fn new(request: &Request) -> Self {
        let settings = Settings::new(request);
        let shader = LoggedShader::new(&request.shader);
        Self { shader, settings }
    }

    /// The record's key, which the name is no part of.
    pub fn key(&self) -> Key {
        let mut unnamed = self.clone();
        unnamed.shader.name = None;
        keys::hash("logged pipeline", &unnamed)
    }

    pub fn request(&self, shader: &Shader, target: Target) -> Option<Request> {
        self.settings.request(&self.shader.name(shader), target)
    }
}

impl Settings {
    pub fn new(request: &Request) -> Self {
        let binding = |b: &BindingLayout| (b.group, b.binding, b.kind, b.dynamic_offset, b.count);
        Self {
            entry_point: request.entry_point.clone(),
            tier: request.options.tier,
            overrides: request.options.overrides.clone(),
            layout: request.options.layout.as_ref().map(|layout| LoggedLayout {
                bindings: layout.bindings().iter().map(binding).collect(),
                immediate_bytes: layout.immediate_bytes(),
            }),
            bounds_checks: request.options.bounds_checks,
            zeroes_workgroup_memory: request.options.zeroes_workgroup_memory,
            vertex: request.options.vertex.clone(),
            fragment: request.options.fragment.clone(),
        }
    }

    pub fn request(&self, shader: &Shader, target: Target) -> Option<Request> {
        let mut request = Request::new(shader, target)
            .tier(self.tier)
            .bounds_checks(self.bounds_checks)
            .zero_workgroup_memory(self.zeroes_workgroup_memory);
        request.entry_point.clone_from(&self.entry_point);
        request.options.overrides.clone_from(&self.overrides);
        request.options.vertex.clone_from(&self.vertex);
        request.options.fragment.clone_from(&self.fragment);
        let Some(layout) = &self.layout else {
            return Some(request);
        };
        let bindings = layout
            .bindings
            .iter()
            .map(|&(group, binding, kind, dynamic, count)| {
                let mut binding = BindingLayout::new(group, binding, kind).with_count(count);
                binding.dynamic_offset = dynamic;
                binding
            });
        Some(request.layout(PipelineLayout::new(bindings, layout.immediate_bytes).ok()?))
    }
}
