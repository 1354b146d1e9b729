//! What an engine asks for.

use hotshade_codegen::Options;

use crate::abi::{
    ColorTarget, DeclaredVarying, Description, PipelineLayout, Reflection, VertexAttribute,
};
use crate::frontend::{self, Specialization};
use crate::{Key, Pipeline, Shader, Target, Tier, keys};

/// How soon a request should run. Those of one priority run in the order in which they were made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Priority {
    /// Nobody is waiting for it, as in a warm-up.
    Background,
    /// It will be needed soon.
    #[default]
    Normal,
    /// A frame is waiting for it.
    Urgent,
}

/// One entry point of a shader, and how to compile it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Request {
    pub(crate) shader: Shader,
    pub(crate) entry_point: Option<String>,
    pub(crate) options: Options,
    pub(crate) priority: Priority,
    pub(crate) tiered: bool,
    pub(crate) is_recorded: bool,
    /// The inputs of the GLSL fragment shader that it is linked to, for errors to name.
    pub(crate) linked_inputs: Vec<DeclaredVarying>,
    /// The fragment shader that a vertex shader is yet to be linked to.
    pub(crate) link: Option<Box<Request>>,
}

impl Request {
    /// The shader's only entry point, in the optimized tier, at normal priority.
    pub fn new(shader: &Shader, target: Target) -> Self {
        Self {
            shader: shader.clone(),
            entry_point: None,
            options: Options::new(target),
            priority: Priority::default(),
            tiered: false,
            is_recorded: true,
            linked_inputs: Vec::new(),
            link: None,
        }
    }

    /// Chooses the entry point, as is necessary if the shader has several.
    pub fn entry_point(mut self, name: &str) -> Self {
        self.entry_point = Some(name.to_owned());
        self
    }

    /// Chooses one tier.
    pub fn tier(mut self, tier: Tier) -> Self {
        (self.options.tier, self.tiered) = (tier, false);
        self
    }

    /// Chooses both tiers. Unless the optimized code is cached, the handle first gives the fast
    /// tier's, and the optimized one's once that has been compiled in the background.
    pub fn tiered(mut self) -> Self {
        (self.options.tier, self.tiered) = (Tier::Optimized, true);
        self
    }

    /// Sets an `override`, by its `@id` in decimal if it has one, or else by name.
    pub fn override_value(mut self, key: &str, value: f64) -> Self {
        self.options.overrides.insert(key.to_owned(), value);
        self
    }

    /// Sets the pipeline layout. Without one, it is the bindings that the entry point uses.
    pub fn layout(mut self, layout: PipelineLayout) -> Self {
        self.options.layout = Some(layout);
        self
    }

    /// Says where a vertex shader's inputs are. Without this, they follow each other in buffer 0,
    /// with 32 bits a component.
    pub fn vertex_attributes(
        mut self,
        attributes: impl IntoIterator<Item = VertexAttribute>,
    ) -> Self {
        let mut attributes = Vec::from_iter(attributes);
        attributes.sort_by_key(|attribute| attribute.location);
        self.options.vertex.attributes = Some(attributes);
        self
    }

    /// Makes a vertex shader write only what `fragment` reads; nothing, if the pipeline has no
    /// fragment shader. One that is not linked suits any that does not read the primitive index.
    pub fn linked_to(self, fragment: Option<&Pipeline>) -> Self {
        self.linked(fragment.map(Pipeline::reflection))
    }

    /// The same for a fragment shader that need not be compiled yet, so that the two stages compile
    /// side by side. If that shader has an error, this one stays unlinked.
    pub fn linked_to_request(mut self, fragment: &Self) -> Self {
        // The fast tier reads all that the optimized one does.
        let tier = if fragment.tiered {
            Tier::Fast
        } else {
            fragment.options.tier
        };
        self.link = Some(fragment.clone().tier(tier).into());
        self
    }

    pub(crate) fn linked(mut self, fragment: Option<&Reflection>) -> Self {
        self.options.vertex.varyings = Some(fragment.map(frontend::wanted_by).unwrap_or_default());
        self.linked_inputs = fragment.map(|it| it.varyings.clone()).unwrap_or_default();
        self.link = None;
        self
    }

    /// Says what a fragment shader draws to, by location. Without this, each of its outputs has a
    /// target with four 16-bit channels.
    pub fn color_targets(mut self, targets: impl IntoIterator<Item = Option<ColorTarget>>) -> Self {
        self.options.fragment.targets = Some(targets.into_iter().collect());
        self
    }

    /// Says whether a fragment shader's first alpha decides which samples are covered.
    pub fn alpha_to_coverage(mut self, enabled: bool) -> Self {
        self.options.fragment.alpha_to_coverage = enabled;
        self
    }

    /// Leaves out a fragment shader's second blend source, for a pipeline whose blending has no use for
    /// it. A log does not record such requests.
    pub fn drop_second_blend_source(mut self) -> Self {
        (self.options.drops_second_source, self.is_recorded) = (true, false);
        self
    }

    /// Turns bounds checks on, as they are by default, or off. Without them, an index out of range
    /// may read or write any of the GPU's memory.
    pub fn bounds_checks(mut self, enabled: bool) -> Self {
        self.options.bounds_checks = enabled;
        self
    }

    /// Says whether workgroup memory starts at zero, as it does by default.
    pub fn zero_workgroup_memory(mut self, enabled: bool) -> Self {
        self.options.zeroes_workgroup_memory = enabled;
        self
    }

    /// Compiles for a driver's ABI in place of Hotshade's own. A log does not record such requests.
    pub fn abi(mut self, description: Description) -> Self {
        (self.options.abi, self.is_recorded) = (description, false);
        self
    }

    /// Takes from the end of each group of the layout those bindings that the module does not declare,
    /// unless that would move another under the request's [ABI](Self::abi). The code stays the same, and
    /// is shared with pipelines whose layouts differ only there. The reflection has the narrower layout.
    ///
    /// A request for text stays as it is, and a log does not record any other.
    pub fn narrow_layout(mut self) -> Self {
        if let Some((layout, module)) = self.options.layout.as_mut().zip(self.shader.module()) {
            frontend::narrow(layout, module, &self.options.abi);
            self.is_recorded = false;
        }
        self
    }

    /// Sets how soon it runs. [`Handle::raise`](crate::Handle::raise) can make that sooner.
    pub fn priority(mut self, priority: Priority) -> Self {
        self.priority = priority;
        self
    }

    pub(crate) fn specialization(&self) -> Specialization<'_> {
        Specialization {
            constants: &self.options.overrides,
            is_portable: false,
        }
    }

    /// The shader that it is for.
    pub fn shader(&self) -> &Shader {
        &self.shader
    }

    /// The entry point, if one was chosen.
    pub fn entry_point_name(&self) -> Option<&str> {
        self.entry_point.as_deref()
    }

    /// A hash of all that decides the code, for [`Runtime::get`](crate::Runtime::get).
    pub fn key(&self) -> Key {
        keys::source_key(self)
    }
}
