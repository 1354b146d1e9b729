//! Stubs: the smallest shaders for which RADV sets up the hardware as our code needs it.
//!
//! A stub's header says how RADV links its stage to the next, what it exports, and which registers get
//! which pointers. Every stub uses every kind of pointer, so pipeline layouts do not multiply stubs.
//! What remains is the *interface* of each stage, of which a game has a few dozen.

mod compile;
mod source;

use hotshade::abi::{
    Delivery, DepthOrder, ExportFormat, FragmentSettings, MAX_COLOR_TARGETS, Reflection, Varying,
    VertexSettings,
};
use serde::Serialize;

pub use self::compile::StubCompiler;
pub use self::source::spirv;
use crate::{Refusal, Result};

/// The size of the push constants that every stub reads, which is RADV's limit.
pub const PUSH_CONSTANT_BYTES: u32 = 256;

/// What one stage's stub depends on.
#[derive(Serialize)]
pub enum Interface<'a> {
    Compute([u32; 3]),
    Vertex(&'a Vertex),
    Fragment(&'a Fragment),
}

#[derive(Clone, Default, Serialize)]
pub struct Vertex {
    /// There is always one, so that the registers after their pointer stay in place.
    more_buffers: u32,
    parameters: u32,
    passes_primitive_index: bool,
    writes_point_size: bool,
    clip_distances: u8,
    /// With scratch memory, RADV must not let waves start before there is room for their exports.
    pub has_scratch: bool,
}

#[derive(Clone, Default, Serialize)]
pub struct Fragment {
    parameters: u32,
    /// A bit for each of those.
    flat: u32,
    reads_primitive_index: bool,
    colors: [ExportFormat; MAX_COLOR_TARGETS],
    dual_source: bool,
    writes_depth: bool,
    writes_sample_mask: bool,
    writes_coverage_alpha: bool,
    discards: bool,
    writes_memory: bool,
    per_sample: bool,
    tests_early: bool,
}

/// How many parameters belong to vertices, and whether the primitive's index follows them.
fn count(parameters: impl ExactSizeIterator<Item = Varying>) -> (u32, bool) {
    let all = parameters.len() as u32;
    let has_index = parameters.last() == Some(Varying::PrimitiveIndex);
    (all - u32::from(has_index), has_index)
}

impl Vertex {
    pub fn new(reflection: &Reflection, settings: &VertexSettings) -> Result<Self> {
        if settings.cull_distances != 0 {
            return Err(Refusal::Unsupported("cull distances"));
        }
        let (parameters, passes_primitive_index) = count(settings.parameters.iter().copied());
        Ok(Self {
            more_buffers: settings
                .attributes
                .iter()
                .map(|it| it.buffer)
                .max()
                .unwrap_or(0),
            parameters,
            passes_primitive_index,
            writes_point_size: settings.writes_point_size,
            clip_distances: settings.clip_distances,
            has_scratch: reflection.scratch_bytes != 0,
        })
    }
}

impl Fragment {
    /// `None` for a shader that has no effect, which is the same as none.
    pub fn new(settings: &FragmentSettings) -> Result<Option<Self>> {
        let mut flat = 0;
        for (index, parameter) in settings.parameters.iter().enumerate() {
            match parameter {
                (Varying::PointCoordinate, _) => {
                    return Err(Refusal::Unsupported("a point's coordinates"));
                }
                (_, Delivery::PerVertex) => {
                    return Err(Refusal::Unsupported("inputs for each vertex"));
                }
                (Varying::PrimitiveIndex, _) | (_, Delivery::Interpolated) => {}
                (_, Delivery::Flat) => flat |= 1 << index,
            }
        }
        let (parameters, reads_primitive_index) = count(settings.parameters.iter().map(|it| it.0));
        let exports = settings
            .colors
            .into_iter()
            .chain([settings.depth_format()])
            .any(|it| it != ExportFormat::Nothing);
        let has_effect = exports || settings.discards || settings.writes_memory;
        Ok(has_effect.then_some(Self {
            parameters,
            flat,
            reads_primitive_index,
            colors: settings.colors,
            dual_source: settings.dual_source,
            writes_depth: settings.writes_depth,
            writes_sample_mask: settings.writes_sample_mask,
            writes_coverage_alpha: settings.writes_coverage_alpha,
            discards: settings.discards,
            writes_memory: settings.writes_memory,
            per_sample: settings.per_sample,
            tests_early: settings.depth_order == DepthOrder::Early,
        }))
    }

    /// One without inputs, beside which a vertex stub without outputs is compiled.
    pub fn plain() -> Self {
        let mut plain = Self::default();
        plain.colors[0] = ExportFormat::Float16;
        plain
    }

    /// Whether `vertex` writes exactly what this reads.
    pub fn follows(&self, vertex: &Vertex) -> bool {
        (self.parameters, self.reads_primitive_index)
            == (vertex.parameters, vertex.passes_primitive_index)
    }
}
