//! The ABI on NVIDIA's chips: where the constant banks hold each thing that the IR names, and
//! textures in terms of CUDA's handles. Hotshade's own is the only one there.

mod image;

use hotshade_isa::abi::{IMMEDIATES_ARGUMENT, group_table_argument};
use hotshade_isa::cubin::{DATA_BANK, LAUNCH_BANK, WORKGROUP_COUNTS_OFFSET};
use hotshade_isa::sass::Sm;

use super::form;
use crate::abi::{Abi, FragmentStage, TextureProperty, VertexStage};
use crate::builder::{Builder, ImageRequest};
use crate::ir::{MemoryId, Value};
use crate::machine::Operand;

#[derive(Clone, Copy)]
pub struct SassAbi {
    pub sm: &'static Sm,
}

impl SassAbi {
    /// The argument block is the kernel's one parameter, which the driver copies into the launch bank.
    fn in_launch_bank(&self, argument: u32) -> u32 {
        u32::from(self.sm.generation.arguments_offset) + argument
    }

    /// The word at this offset of the argument block.
    pub fn argument(&self, offset: u32) -> Operand {
        form::bank_word(LAUNCH_BANK, self.in_launch_bank(offset))
    }

    /// The first word of the address of a group's table.
    pub fn table_address(&self, group: u32) -> Operand {
        self.argument(group_table_argument(group))
    }

    /// The constant bank that holds `memory`, and where it starts there. `None` if it is in none.
    pub fn bank(&self, memory: MemoryId) -> Option<(u8, u32)> {
        let immediates = self.in_launch_bank(IMMEDIATES_ARGUMENT);
        match memory {
            MemoryId::IMMEDIATES => Some((LAUNCH_BANK, immediates)),
            MemoryId::WORKGROUP_COUNTS => Some((LAUNCH_BANK, WORKGROUP_COUNTS_OFFSET.into())),
            MemoryId::CONSTANTS => Some((DATA_BANK, 0)),
            _ => None,
        }
    }
}

impl Abi for SassAbi {
    fn image(&self, b: &mut Builder, request: &ImageRequest) -> [Value; 4] {
        image::lower_image(b, request)
    }

    fn texture_property(
        &self,
        b: &mut Builder,
        request: &ImageRequest,
        property: TextureProperty,
    ) -> Value {
        property.load(b, request)
    }

    fn graphics(&self) -> Option<(&dyn VertexStage, &dyn FragmentStage)> {
        None
    }
}
