//! What an image instruction does, apart from its operands.

use hotshade_isa::abi::{TextureFormat, ViewDimension};

field! {
    ImageAction {
        Sample,
        /// One component of each of the four texels that filtering would take.
        Gather,
        Load,
        Store,
        Add,
        And,
        Or,
        Xor,
        UMin,
        UMax,
        IMin,
        IMax,
        Swap,
    }
}

field! {
    /// How the mip level is chosen.
    Level {
        Zero,
        Exact,
        /// From the differences between the lanes of a quad.
        Implicit,
        Biased,
        Gradients,
    }
}

const DIMENSIONS: [ViewDimension; 9] = {
    use ViewDimension::*;
    [
        D1,
        D1Array,
        D2,
        D2Array,
        D3,
        Cube,
        CubeArray,
        D2Multisampled,
        D2MultisampledArray,
    ]
};

/// It fits the immediate of an `ImageRead` or `ImageWrite`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageAccess {
    pub action: ImageAction,
    pub dimension: ViewDimension,
    pub level: Level,
    pub compares: bool,
    pub has_offset: bool,
    /// Which one a gather takes.
    pub component: u8,
    pub texture_group: u8,
    pub sampler_group: u8,
    /// That of a storage texture.
    pub format: Option<TextureFormat>,
}

impl ImageAccess {
    /// At level zero, with nothing optional.
    pub fn new(action: ImageAction, dimension: ViewDimension, texture_group: u8) -> Self {
        Self {
            action,
            dimension,
            level: Level::Zero,
            compares: false,
            has_offset: false,
            component: 0,
            texture_group,
            sampler_group: 0,
            format: None,
        }
    }

    pub fn has_sampler(self) -> bool {
        matches!(self.action, ImageAction::Sample | ImageAction::Gather)
    }

    pub fn writes(self) -> bool {
        !self.has_sampler() && self.action != ImageAction::Load
    }

    pub fn needs_quads(self) -> bool {
        matches!(self.level, Level::Implicit | Level::Biased)
    }

    pub fn pack(self) -> u32 {
        self.action as u32
            | (self.dimension as u32) << 4
            | (self.level as u32) << 8
            | u32::from(self.compares) << 12
            | u32::from(self.has_offset) << 13
            | u32::from(self.component) << 14
            | u32::from(self.texture_group) << 16
            | u32::from(self.sampler_group) << 20
            | self.format.map_or(0xff, |format| format as u32) << 24
    }

    pub fn unpack(bits: u32) -> Self {
        let nibble = |index: u32| (bits >> (4 * index)) as usize & 0xf;
        Self {
            action: ImageAction::ALL[nibble(0)],
            dimension: DIMENSIONS[nibble(1)],
            level: Level::ALL[nibble(2)],
            compares: nibble(3) & 1 != 0,
            has_offset: nibble(3) & 2 != 0,
            component: nibble(3) as u8 >> 2,
            texture_group: nibble(4) as u8,
            sampler_group: nibble(5) as u8,
            format: TextureFormat::ALL.get(bits as usize >> 24).copied(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_access_survives_packing() {
        for (index, dimension) in DIMENSIONS.into_iter().enumerate() {
            let access = ImageAccess {
                level: Level::ALL[index % 5],
                compares: index % 2 == 0,
                has_offset: index % 3 == 0,
                component: index as u8 % 4,
                sampler_group: 7,
                format: TextureFormat::ALL.get(9 * index).copied(),
                ..ImageAccess::new(ImageAction::ALL[12 - index], dimension, index as u8 % 8)
            };
            assert_eq!(ImageAccess::unpack(access.pack()), access);
        }
    }
}
