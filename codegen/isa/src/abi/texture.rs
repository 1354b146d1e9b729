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

    /// How many axes one layer, or one face of a cube, has.
    #[inline]
    pub const fn axes(self) -> usize {
        self.coordinates() - self.is_cube() as usize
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

/// The target's own words on NVIDIA, where a handle names a whole texture together with a sampler state.
pub mod nvidia {
    use crate::abi::TextureFormat;

    /// The view's word with its handle for state zero, which serves for loads.
    pub const HANDLE_WORD: u32 = 0;
    /// The handle of its first level as a surface.
    pub const SURFACE_WORD: u32 = 1;
    /// Two words with the address of its handles, one word for each sampler state.
    pub const HANDLES_WORD: u32 = 2;
    /// Its first layer in the texture. Each sample of a multisampled texture is a layer.
    pub const FIRST_LAYER_WORD: u32 = 4;
    /// Its first level in the texture.
    pub const FIRST_LEVEL_WORD: u32 = 5;
    /// The bits of one if the format has no alpha, and otherwise zero.
    pub const LEAST_ALPHA_WORD: u32 = 6;
    /// One if a depth reference is clamped from 0 to 1, and otherwise zero.
    pub const CLAMPS_REFERENCE_WORD: u32 = 7;

    /// The sampler's word with its state for magnifying, and in the high half that for minifying.
    pub const STATES_WORD: u32 = 0;
    /// Bits 0 to 2 say whether the comparison holds for a reference that is less, equal or greater.
    pub const COMPARISON_WORD: u32 = 1;
    /// Two floats: the least and the greatest level of detail.
    pub const LOD_WORD: u32 = 2;

    /// A state is the offset in bytes of its handle. This bit asks for a linear filter within a level.
    pub const LINEAR: u32 = 1 << 2;
    /// The same between levels.
    pub const LINEAR_LEVELS: u32 = 1 << 3;
    /// From here on come two bits for each address mode, and two for the border colour.
    pub const MODES_SHIFT: u32 = 4;
    /// The size of a view's table of handles.
    pub const HANDLES_BYTES: u32 = 3 << (MODES_SHIFT + 6);

    /// The format that holds texels of `format` in a CUDA array, without loss.
    pub const fn stored_format(format: TextureFormat) -> TextureFormat {
        use TextureFormat::*;
        match format {
            Bgra8Unorm => Rgba8Unorm,
            Bgra8UnormSrgb => Rgba8UnormSrgb,
            Rgb10a2Uint => Rgba16Uint,
            Rg11b10Ufloat | Rgb9e5Ufloat => Rgba16Float,
            R64Uint => Rg32Uint,
            Stencil8 => R8Uint,
            Depth16Unorm => R16Unorm,
            Depth24Plus | Depth24PlusStencil8 | Depth32Float | Depth32FloatStencil8 => R32Float,
            other => other,
        }
    }
}
