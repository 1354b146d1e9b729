//! The table entries of textures and samplers, as far as all targets agree on them.

use serde::{Deserialize, Serialize};

/// A texture's entry: eight words for the hardware, then four that answer queries.
pub const TEXTURE_WORDS: usize = 12;

/// The first of three words with the size of the view's first level. A dimension that it lacks is
/// one, and the third word of an array counts its layers, or its cubes.
pub const TEXTURE_SIZE_WORD: u32 = 8;

/// The word with the view's number of levels, or of samples if it has several.
pub const TEXTURE_LEVELS_WORD: u32 = 11;

/// A sampler's entry.
pub const SAMPLER_WORDS: usize = 4;

/// How a shader addresses a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum ViewDimension {
    D1,
    D1Array,
    D2,
    D2Array,
    D3,
    Cube,
    CubeArray,
    D2Multisampled,
    D2MultisampledArray,
}

impl ViewDimension {
    /// How many coordinates name a point, the layer and the sample left out.
    pub const fn coordinates(self) -> usize {
        match self {
            Self::D1 | Self::D1Array => 1,
            Self::D3 | Self::Cube | Self::CubeArray => 3,
            _ => 2,
        }
    }

    /// Whether an access names a layer.
    pub const fn is_array(self) -> bool {
        use ViewDimension::*;
        matches!(self, D1Array | D2Array | CubeArray | D2MultisampledArray)
    }

    /// Whether the coordinates are a direction.
    pub const fn is_cube(self) -> bool {
        matches!(self, Self::Cube | Self::CubeArray)
    }

    /// Whether an access names a sample.
    pub const fn is_multisampled(self) -> bool {
        matches!(self, Self::D2Multisampled | Self::D2MultisampledArray)
    }
}

/// A texture binding and a sampler binding that a shader uses together, each as group and binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Sampling {
    pub texture: (u32, u32),
    pub sampler: (u32, u32),
}
