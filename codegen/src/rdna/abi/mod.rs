//! The ABI on RDNA: which register or offset holds each thing that the IR names, and the code around
//! a shader that the hardware needs. All that a driver may choose comes from the [`Description`].

mod fragment;
mod image;
mod radv;
mod vertex;

use hotshade_isa::abi::{Description, Radv, RadvSgprs, Stage, fragment_entry, vertex_entry};
use hotshade_isa::rdna::{Export, ExportTarget, Features, Generation};

pub use image::data_words;

use crate::abi::{Abi, ExportWords, FragmentStage, TextureProperty, VertexStage};
use crate::builder::{Builder, ImageRequest};
use crate::ir::{Op, SystemValue, Value};

#[derive(Clone, Copy)]
pub struct RdnaAbi<'a> {
    pub generation: Generation,
    pub description: &'a Description,
}

impl RdnaAbi<'_> {
    pub fn radv(&self) -> Option<&Radv> {
        match self.description {
            Description::Radv(radv) => Some(radv),
            _ => None,
        }
    }

    pub fn radv_sgprs(&self, stage: Stage) -> Option<RadvSgprs> {
        self.radv().map(|radv| radv.sgprs(stage))
    }

    /// How many scalar registers a wave of `stage` may read before it has written them, without those
    /// for its scratch memory. Under Hotshade's own ABI, a compute wave asks for those that it needs.
    pub fn entry_sgprs(&self, stage: Stage) -> u8 {
        match (stage, self.radv_sgprs(stage)) {
            (Stage::Fragment, _) => self.register(stage, SystemValue::PrimitiveMask) + 1,
            (Stage::Vertex, Some(user)) => user.end,
            (Stage::Vertex, None) => vertex_entry::VIEW_INDEX_SGPR + 1,
            // The three workgroup ids follow the driver's registers.
            (_, user) => user.map_or(0, |user| user.end + 3),
        }
    }

    /// The register that holds `value` when a wave starts: a scalar one if it is uniform.
    pub fn register(&self, stage: Stage, value: SystemValue) -> u8 {
        let radv = self.radv_sgprs(stage);
        let of_draw = |own, place| radv.map_or(own, |user| user.launch + place);
        match value {
            SystemValue::BaseVertex => of_draw(vertex_entry::BASE_VERTEX_SGPR, 0),
            SystemValue::DrawIndex => of_draw(vertex_entry::DRAW_INDEX_SGPR, 1),
            SystemValue::FirstInstance => of_draw(vertex_entry::FIRST_INSTANCE_SGPR, 2),
            SystemValue::ViewIndex if stage == Stage::Vertex => vertex_entry::VIEW_INDEX_SGPR,
            SystemValue::ViewIndex => fragment_entry::VIEW_INDEX_SGPR,
            SystemValue::PrimitiveMask => radv.map_or(
                fragment_entry::primitive_mask_sgpr(self.generation),
                |user| user.end,
            ),
            SystemValue::WaveInfo => vertex_entry::WAVE_INFO_SGPR,
            SystemValue::RingOffset => vertex_entry::RING_OFFSET_SGPR,
            SystemValue::Vertex => vertex_entry::vertex_vgpr(self.generation),
            SystemValue::Instance => vertex_entry::instance_vgpr(self.generation),
            SystemValue::Primitive => vertex_entry::PRIMITIVE_VGPR,
            SystemValue::PrimitiveIndex => vertex_entry::primitive_index_vgpr(self.generation),
        }
    }

    /// Whether a group of vertex waves must ask for export space.
    pub fn allocates_exports(&self) -> bool {
        let own = self.generation.has(Features::ALLOCATES_EXPORTS);
        self.radv().map_or(own, |radv| radv.allocates_exports)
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
        let enabled = enabled.sum();
        let words = b.tuple(&words.map(|word| word.unwrap_or(Value::ZERO)));
        b.effect(Op::Export, enabled, words, export.pack() as u32);
    }
}

impl Abi for RdnaAbi<'_> {
    fn image(&self, b: &mut Builder, request: &ImageRequest) -> [Value; 4] {
        let has_fmask = self.generation == Generation::Rdna2
            && self
                .radv()
                .is_some_and(|radv| radv.texture_bytes > Radv::IMAGE_BYTES);
        if has_fmask && request.access.dimension.is_multisampled() {
            let level = radv::stored_sample(self, b, request);
            return image::lower_image(self, b, &ImageRequest { level, ..*request });
        }
        image::lower_image(self, b, request)
    }

    fn texture_property(
        &self,
        b: &mut Builder,
        request: &ImageRequest,
        property: TextureProperty,
    ) -> Value {
        match self.radv() {
            Some(_) => radv::texture_property(self.generation, b, request, property),
            None => property.load(b, request),
        }
    }

    fn graphics(&self) -> Option<(&dyn VertexStage, &dyn FragmentStage)> {
        Some((self, self))
    }
}
