//! An ABI as data: where a launch puts each thing that a shader reads.

use serde::{Deserialize, Serialize};

use super::{BindingKind, BindingLayout, BindingPlace, PipelineLayout, Stage};
use crate::Target;
use crate::rdna::{Generation, Processor};

/// Whose conventions the code follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Description {
    /// Hotshade's own ABI, which its devices follow. Its offsets and registers are this module's
    /// constants, and `docs/abi.md` describes it.
    #[default]
    Hotshade,
    /// That of Mesa's RADV driver, on RDNA2 and RDNA3. The code object is then the bytes that the
    /// driver uploads: the instructions, padding, and the constant data.
    Radv(Radv),
}

/// What differs between RADV's releases, chips and settings. `hotshade-radv` asks the driver for it.
///
/// A bind group is a *descriptor set* there, and immediate data is *push constants*.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Radv {
    /// A pointer takes one register, and this is the high half of all of them.
    pub address_high: u32,
    /// The size of a sampled texture's entry. With 64 bytes on RDNA2, the second descriptor is that of
    /// its *FMASK*, which says where each sample of a multisampled pixel is stored.
    pub texture_bytes: u32,
    /// Whether a group of vertex waves must ask for export space with a message.
    pub allocates_exports: bool,
    /// For compute, vertex and fragment waves.
    pub sgprs: [RadvSgprs; 3],
}

/// The scalar registers that RADV fills for a wave of one stage. Before those come `s[0:1]`, which
/// lead to the scratch memory and the attribute ring.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RadvSgprs {
    /// The pointer to set 0. Those to the other sets follow.
    pub sets: u8,
    /// The pointer to the push constants.
    pub push_constants: u8,
    /// The pointer to the descriptors of buffers with dynamic offsets, which have been added to them.
    /// Without one, they follow the push constants.
    pub dynamic_buffers: Option<u8>,
    /// The first of three with a dispatch's workgroup counts, or with a draw's base vertex, its number
    /// and its first instance.
    pub launch: u8,
    /// The pointer to the descriptors of the vertex buffers.
    pub vertex_buffers: u8,
    /// The first register after all of these.
    pub end: u8,
}

impl Radv {
    /// Where the table behind `s[0:1]` has the descriptor of the attribute ring, without a stride.
    pub const RING_DESCRIPTOR: u32 = 0xa0;

    /// The size of an image descriptor.
    pub const IMAGE_BYTES: u32 = 32;

    /// The registers of a compute, vertex or fragment wave.
    pub fn sgprs(&self, stage: Stage) -> RadvSgprs {
        self.sgprs[stage as usize]
    }
}

impl Description {
    /// Whether there is such an ABI on `target`.
    pub fn serves(&self, target: Target) -> bool {
        let is_known = |it: &Processor| it.generation != Generation::Rdna4;
        *self == Self::Hotshade || Processor::of(target).is_some_and(is_known)
    }

    /// The size of a table's entry for a binding of this kind.
    pub fn entry_bytes(&self, kind: BindingKind) -> u32 {
        match (self, kind) {
            (Self::Radv(radv), BindingKind::Texture) => radv.texture_bytes,
            (Self::Radv(_), BindingKind::StorageTexture) => Radv::IMAGE_BYTES,
            _ => kind.descriptor_bytes(),
        }
    }

    /// Adds where each binding of `layout` goes, in the order of [`PipelineLayout::bindings`].
    ///
    /// Under RADV, a buffer with a dynamic offset has no entry in its table. Its
    /// [`BindingPlace::dynamic_offset_argument`] is where its whole descriptor is.
    pub fn lay_out(&self, layout: &PipelineLayout, places: &mut Vec<BindingPlace>) {
        let first = places.len();
        places.extend(layout.places());
        let Self::Radv(radv) = self else { return };
        let mut dynamic = match radv.sgprs[0].dynamic_buffers {
            Some(_) => 0,
            None => layout.immediate_bytes().next_multiple_of(16),
        };
        let is_image = |it: &BindingLayout| self.entry_bytes(it.kind) >= Radv::IMAGE_BYTES;
        for set in places[first..].chunk_by_mut(|a, b| a.layout.group == b.layout.group) {
            // Images and the rest are placed apart, and the last binding's kind goes second.
            let images_last = set.last().is_some_and(|last| is_image(&last.layout));
            let mut end = 0_u32;
            for images in [!images_last, images_last] {
                for place in set.iter_mut().filter(|it| is_image(&it.layout) == images) {
                    if let Some(argument) = &mut place.dynamic_offset_argument {
                        (*argument, dynamic) = (dynamic, dynamic + 16);
                        continue;
                    }
                    place.table_offset = end.next_multiple_of(16 << u32::from(images));
                    end = place.table_offset
                        + place.layout.count * self.entry_bytes(place.layout.kind);
                }
            }
        }
    }
}
