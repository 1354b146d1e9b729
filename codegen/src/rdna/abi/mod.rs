//! The ABI on RDNA: which register or offset holds each thing that the IR names, and the code around
//! a shader that the hardware needs. All that a driver may choose comes from the [`Description`].

mod fragment;
mod image;
mod vertex;

use hotshade_isa::abi::{Description, ScratchSgprs, Stage, UserSgprs, vertex_entry};
use hotshade_isa::rdna::{Export, ExportTarget, Features, Generation};

pub use image::data_words;

use crate::abi::{Abi, ExportWords, FragmentStage, TextureProperty, VertexStage, descriptor_word};
use crate::builder::{Builder, ImageRequest};
use crate::ir::{Op, SystemValue, Value};

#[derive(Clone, Copy)]
pub struct RdnaAbi<'a> {
    pub generation: Generation,
    pub description: &'a Description,
}

impl RdnaAbi<'_> {
    /// Those of a vertex or a fragment wave.
    pub fn user_sgprs(&self, stage: Stage) -> UserSgprs {
        match stage {
            Stage::Vertex => self.description.vertex,
            _ => self.description.fragment,
        }
    }

    /// The register that holds `value` when a wave starts: a scalar one if it is uniform.
    pub fn register(&self, stage: Stage, value: SystemValue) -> u8 {
        let [base_vertex, first_instance, draw_index] = self.description.draw_sgprs;
        match value {
            SystemValue::BaseVertex => base_vertex,
            SystemValue::FirstInstance => first_instance,
            SystemValue::DrawIndex => draw_index,
            SystemValue::ViewIndex => self.user_sgprs(stage).view_index,
            SystemValue::WaveInfo => vertex_entry::WAVE_INFO_SGPR,
            SystemValue::RingOffset => vertex_entry::RING_OFFSET_SGPR,
            SystemValue::Vertex => vertex_entry::vertex_vgpr(self.generation),
            SystemValue::Instance => vertex_entry::instance_vgpr(self.generation),
            SystemValue::Primitive => vertex_entry::PRIMITIVE_VGPR,
            SystemValue::PrimitiveIndex => vertex_entry::primitive_index_vgpr(self.generation),
        }
    }

    /// The register that tells a fragment wave's parameter loads where its primitives are.
    pub fn primitive_mask_sgpr(&self) -> u8 {
        self.description.fragment.end_on(self.generation)
    }

    /// Where a vertex or a fragment wave finds its scratch memory, if it must set that up itself.
    pub fn scratch_sgprs(&self, stage: Stage) -> ScratchSgprs {
        let base = self.user_sgprs(stage).end;
        let offset = match stage {
            Stage::Vertex => vertex_entry::SCRATCH_SGPRS.offset,
            _ => self.primitive_mask_sgpr() + 1,
        };
        ScratchSgprs { base, offset }
    }

    /// Where the vertex table has the descriptor of a vertex buffer.
    pub fn vertex_buffer_descriptor(&self, buffer: u8) -> u32 {
        self.description.vertex_buffer_descriptors + 16 * u32::from(buffer)
    }

    /// `done` marks the last export of its kind, and `is_packed` one with two channels in each word.
    fn export(
        &self,
        b: &mut Builder,
        target: ExportTarget,
        words: ExportWords,
        done: bool,
        is_packed: bool,
    ) {
        let has_flags = self.generation.has(Features::EXPORT_FLAGS);
        let export = Export {
            target,
            done,
            is_compressed: has_flags && is_packed,
            has_valid_mask: has_flags && done && b.func.stage == Stage::Fragment,
        };
        let enabled = (0..4).map(|index| u16::from(words[index].is_some()) << index);
        let (enabled, words) = (
            enabled.sum(),
            b.tuple(&words.map(|word| word.unwrap_or(Value::ZERO))),
        );
        b.effect(Op::Export, enabled, words, export.pack() as u32);
    }
}

impl Abi for RdnaAbi<'_> {
    fn image(&self, b: &mut Builder, request: &ImageRequest) -> [Value; 4] {
        image::lower_image(self, b, request)
    }

    fn texture_property(
        &self,
        b: &mut Builder,
        group: u8,
        descriptor: Value,
        property: TextureProperty,
    ) -> Value {
        descriptor_word(b, group, descriptor, property.word(self.description))
    }

    fn graphics(&self) -> Option<(&dyn VertexStage, &dyn FragmentStage)> {
        Some((self, self))
    }
}
