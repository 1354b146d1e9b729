//! An ABI as data: where a launch puts each thing that a shader reads.

use serde::{Deserialize, Serialize};

use super::{
    BindingKind, IMMEDIATES_ARGUMENT, TEXTURE_LEVELS_WORD, TEXTURE_SIZE_WORD,
    WORKGROUP_COUNTS_ARGUMENT, fragment_entry, group_table_argument, vertex_entry,
};
use crate::rdna::{Features, Generation};

/// The offsets and registers that whoever launches a shader is free to choose. The compiler takes
/// them from here. What the hardware dictates is not listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Description {
    /// Where the argument block has the address of group 0's table. The other groups' follow.
    pub tables_argument: u32,
    /// Where it has the address of the three workgroup counts.
    pub workgroup_counts_argument: u32,
    /// Where it has the immediate data. The dynamic offsets follow.
    pub immediates_argument: u32,
    /// The size of a table's entry for a buffer, for a texture and for a sampler.
    pub descriptor_bytes: [u32; 3],
    /// The first of the three words of a texture's entry that hold its size.
    pub texture_size_word: u32,
    /// The word that holds its number of levels or samples.
    pub texture_levels_word: u32,
    /// The registers that a vertex wave is given.
    pub vertex: UserSgprs,
    /// The registers that a fragment wave is given.
    pub fragment: UserSgprs,
    /// The first of a vertex wave's two registers with the address of the vertex table.
    pub vertex_table_sgpr: u8,
    /// Its registers with the base vertex, the first instance and the number of the draw.
    pub draw_sgprs: [u8; 3],
    /// Where the vertex table has the descriptor of the attribute ring.
    pub ring_descriptor: u32,
    /// Where it has that of vertex buffer 0. The other buffers' follow.
    pub vertex_buffer_descriptors: u32,
}

/// The scalar registers that a driver fills for a wave of either graphics stage, on RDNA.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UserSgprs {
    /// The first of two with the address of the argument block.
    pub arguments: u8,
    /// Which view of a multiview pass this is.
    pub view_index: u8,
    /// The first after all of the stage's. Where waves set up their own scratch memory, this one and
    /// the next hold its address.
    pub end: u8,
}

impl UserSgprs {
    /// The first register that the driver does not fill. A fragment wave has its primitive mask there.
    pub const fn end_on(self, generation: Generation) -> u8 {
        self.end + 2 * !generation.has(Features::READY_SCRATCH) as u8
    }
}

impl Description {
    /// Hotshade's own ABI, which its devices follow and `docs/abi.md` describes.
    pub const HOTSHADE: Self = Self {
        tables_argument: group_table_argument(0),
        workgroup_counts_argument: WORKGROUP_COUNTS_ARGUMENT,
        immediates_argument: IMMEDIATES_ARGUMENT,
        descriptor_bytes: [
            BindingKind::UniformBuffer.descriptor_bytes(),
            BindingKind::Texture.descriptor_bytes(),
            BindingKind::Sampler.descriptor_bytes(),
        ],
        texture_size_word: TEXTURE_SIZE_WORD,
        texture_levels_word: TEXTURE_LEVELS_WORD,
        vertex: UserSgprs {
            arguments: vertex_entry::ARGUMENTS_SGPR,
            view_index: vertex_entry::VIEW_INDEX_SGPR,
            end: vertex_entry::SCRATCH_SGPRS.base,
        },
        fragment: UserSgprs {
            arguments: fragment_entry::ARGUMENTS_SGPR,
            view_index: fragment_entry::VIEW_INDEX_SGPR,
            end: fragment_entry::SCRATCH_SGPRS.base,
        },
        vertex_table_sgpr: vertex_entry::TABLE_SGPR,
        draw_sgprs: [
            vertex_entry::BASE_VERTEX_SGPR,
            vertex_entry::FIRST_INSTANCE_SGPR,
            vertex_entry::DRAW_INDEX_SGPR,
        ],
        ring_descriptor: vertex_entry::RING_DESCRIPTOR,
        vertex_buffer_descriptors: vertex_entry::buffer_descriptor(0),
    };

    /// Where the argument block has the address of `group`'s table.
    pub const fn table_argument(&self, group: u32) -> u32 {
        self.tables_argument + 8 * group
    }

    /// The size of a table's entry for a binding of this kind.
    pub fn entry_bytes(&self, kind: BindingKind) -> u32 {
        self.descriptor_bytes
            [usize::from(!kind.is_buffer()) + usize::from(kind == BindingKind::Sampler)]
    }
}
