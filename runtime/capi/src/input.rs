//! The descriptions that C passes in. Their fields are private, so only C can make one, and the
//! header says what their pointers must be.

use std::collections::HashMap;
use std::ffi::{CStr, c_char};

use anyhow::{Context, Result, bail, ensure};
use hotshade::abi::{
    BindingKind, BindingLayout, ColorTarget, PipelineLayout, TextureFormat, VertexAttribute,
    VertexFormat,
};
use hotshade::{Builder, Language, Priority, Recorder, Request, Runtime, Shader, Tier};

/// The header's enumerations, in its order.
pub const BINDING_KINDS: [BindingKind; 6] = [
    BindingKind::UniformBuffer,
    BindingKind::ReadOnlyStorageBuffer,
    BindingKind::StorageBuffer,
    BindingKind::Texture,
    BindingKind::StorageTexture,
    BindingKind::Sampler,
];
const LANGUAGES: [Language; 4] = [
    Language::Wgsl,
    Language::GlslCompute,
    Language::GlslVertex,
    Language::GlslFragment,
];

fn choose<T: Copy>(choices: &[T], number: i32, what: &str) -> Result<T> {
    let choice = usize::try_from(number).ok().and_then(|at| choices.get(at));
    choice
        .copied()
        .with_context(|| format!("{number} is no {what}"))
}

pub fn priority(number: i32) -> Priority {
    match number {
        ..0 => Priority::Background,
        0 => Priority::Normal,
        1.. => Priority::Urgent,
    }
}

/// NULL, or a string that ends with a zero byte.
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    /// An empty string, as in a zeroed array of characters, is left out like NULL.
    fn optional(&self, field: &str) -> Result<Option<&str>> {
        Ok(self.read(field)?.filter(|text| !text.is_empty()))
    }

    fn read(&self, field: &str) -> Result<Option<&str>> {
        // SAFETY: the header requires a terminated string, which lasts as long as the call.
        let text = (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_str());
        text.transpose()
            .with_context(|| format!("`{field}` is not UTF-8"))
    }

    pub fn required(&self, field: &str) -> Result<&str> {
        let text = self.possibly_empty(field)?;
        ensure!(!text.is_empty(), "`{field}` is empty");
        Ok(text)
    }

    fn possibly_empty(&self, field: &str) -> Result<&str> {
        (self.read(field)?).with_context(|| format!("`{field}` is NULL"))
    }
}

/// A pointer field and the count that follows it.
#[repr(C)]
pub struct Array<T> {
    start: *const T,
    count: usize,
}

impl<T> Array<T> {
    /// For C to read, while `items` lives.
    pub fn of(items: &[T]) -> Self {
        Self {
            start: items.as_ptr(),
            count: items.len(),
        }
    }

    fn items(&self, field: &str) -> Result<&[T]> {
        if self.count == 0 {
            return Ok(&[]);
        }
        ensure!(!self.start.is_null(), "`{field}` is NULL");
        // SAFETY: the header requires `count` items there, which last as long as the call.
        Ok(unsafe { std::slice::from_raw_parts(self.start, self.count) })
    }
}

#[repr(C)]
pub struct RuntimeDesc {
    cache_directory: Text,
    cache_bytes: u64,
    pack: Text,
    log: Text,
    threads: u32,
    no_cache_directory: bool,
}

impl RuntimeDesc {
    pub fn builder(&self) -> Result<Builder> {
        let mut builder = Runtime::builder().threads(self.threads as usize);
        if let Some(path) = self.cache_directory.optional("cache_directory")? {
            builder = builder.cache_directory(path);
        }
        if self.no_cache_directory {
            builder = builder.no_cache_directory();
        }
        if self.cache_bytes != 0 {
            builder = builder.cache_bytes(self.cache_bytes);
        }
        if let Some(path) = self.pack.optional("pack")? {
            builder = builder.mount(path);
        }
        if let Some(path) = self.log.optional("log")? {
            builder = builder.record(Recorder::open(path)?);
        }
        Ok(builder)
    }
}

#[repr(C)]
struct Define {
    name: Text,
    value: Text,
}

#[repr(C)]
struct Include {
    path: Text,
    source: Text,
}

#[repr(C)]
pub struct ShaderDesc {
    name: Text,
    source: Array<u8>,
    language: i32,
    defines: Array<Define>,
    includes: Array<Include>,
}

impl ShaderDesc {
    pub fn shader(&self) -> Result<Shader> {
        let terminated = Text(self.source.start.cast());
        let text = match self.source.items("source")? {
            [] => terminated.possibly_empty("source")?,
            bytes => str::from_utf8(bytes).context("`source` is not UTF-8")?,
        };
        // A size that was taken with `sizeof` counts the zeros at the end.
        let text = text.trim_end_matches('\0');
        let mut shader = Shader::new(choose(&LANGUAGES, self.language, "language")?, text);
        if let Some(name) = self.name.optional("name")? {
            shader = shader.with_name(name);
        }
        for define in self.defines.items("defines")? {
            shader = shader.with_define(
                define.name.required("name")?,
                define.value.possibly_empty("value")?,
            );
        }
        let mut sources = HashMap::new();
        for include in self.includes.items("includes")? {
            sources.insert(
                include.path.required("path")?,
                include.source.possibly_empty("source")?,
            );
        }
        Ok(
            shader.with_includes(|include| match sources.get(include.path) {
                Some(&source) => Ok((include.path.to_owned(), source.to_owned())),
                None => Err("it is not among the `includes`".to_owned()),
            }),
        )
    }
}

#[repr(C)]
struct Override {
    key: Text,
    value: f64,
}

#[repr(C)]
pub struct Binding {
    pub group: u32,
    pub binding: u32,
    pub kind: i32,
    pub has_dynamic_offset: bool,
    pub count: u32,
    pub table_offset: u32,
    pub min_bytes: u32,
}

#[repr(C)]
pub struct Layout {
    pub bindings: Array<Binding>,
    pub immediate_bytes: u32,
}

impl Layout {
    fn layout(&self) -> Result<PipelineLayout> {
        let convert = |given: &Binding| {
            let kind = choose(&BINDING_KINDS, given.kind, "kind of binding")?;
            let mut binding =
                BindingLayout::new(given.group, given.binding, kind).with_count(given.count.max(1));
            binding.dynamic_offset = given.has_dynamic_offset;
            Ok(binding)
        };
        let bindings: Result<Vec<_>> = self
            .bindings
            .items("bindings")?
            .iter()
            .map(convert)
            .collect();
        Ok(PipelineLayout::new(bindings?, self.immediate_bytes)?)
    }
}

#[repr(C)]
struct Attribute {
    format: Text,
    location: u32,
    buffer: u32,
    offset: u32,
    per_instance: bool,
}

impl Attribute {
    fn attribute(&self) -> Result<VertexAttribute> {
        let name = self.format.required("format")?;
        let format = VertexFormat::from_name(name)
            .with_context(|| format!("`{name}` is no vertex format"))?;
        let mut attribute = VertexAttribute::new(self.location, self.buffer, self.offset, format);
        attribute.per_instance = self.per_instance;
        Ok(attribute)
    }
}

#[repr(C)]
struct Target {
    format: Text,
    masked_channels: u8,
    blends: bool,
}

impl Target {
    fn target(&self) -> Result<Option<ColorTarget>> {
        let Some(name) = self.format.optional("format")? else {
            return Ok(None);
        };
        let format = TextureFormat::from_name(name)
            .with_context(|| format!("`{name}` is no texture format"))?;
        let mut target = ColorTarget::new(format);
        (target.write_mask, target.blends) =
            (target.write_mask & !self.masked_channels, self.blends);
        Ok(Some(target))
    }
}

#[repr(C)]
pub struct RequestDesc<'a> {
    shader: Option<&'a Shader>,
    target: Text,
    entry_point: Text,
    tier: i32,
    priority: i32,
    overrides: Array<Override>,
    layout: Option<&'a Layout>,
    no_bounds_checks: bool,
    no_workgroup_zeroing: bool,
    attributes: Array<Attribute>,
    color_targets: Array<Target>,
    alpha_to_coverage: bool,
    is_linked: bool,
    fragment: Option<&'a crate::output::OwnedPipeline>,
}

impl RequestDesc<'_> {
    pub fn request(&self) -> Result<Request> {
        let shader = self.shader.context("`shader` is NULL")?;
        let request = Request::new(shader, self.target.required("target")?.parse()?)
            .bounds_checks(!self.no_bounds_checks)
            .zero_workgroup_memory(!self.no_workgroup_zeroing);
        let mut request = match self.tier {
            0 => request.tier(Tier::Optimized),
            1 => request.tier(Tier::Fast),
            2 => request.tiered(),
            other => bail!("{other} is no tier"),
        };
        if let Some(name) = self.entry_point.optional("entry_point")? {
            request = request.entry_point(name);
        }
        for given in self.overrides.items("overrides")? {
            request = request.override_value(given.key.required("key")?, given.value);
        }
        if let Some(layout) = self.layout {
            request = request.layout(layout.layout()?);
        }
        if !self.attributes.start.is_null() {
            let attributes = self
                .attributes
                .items("attributes")?
                .iter()
                .map(Attribute::attribute);
            request = request.vertex_attributes(attributes.collect::<Result<Vec<_>>>()?);
        }
        if !self.color_targets.start.is_null() {
            let targets = self
                .color_targets
                .items("color_targets")?
                .iter()
                .map(Target::target);
            request = request.color_targets(targets.collect::<Result<Vec<_>>>()?);
        }
        if self.is_linked {
            request = request.linked_to(self.fragment.map(|fragment| &fragment.pipeline));
        }
        Ok(request
            .alpha_to_coverage(self.alpha_to_coverage)
            .priority(priority(self.priority)))
    }
}
