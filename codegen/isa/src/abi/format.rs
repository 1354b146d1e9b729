//! The formats of texels and of vertex attributes, by WebGPU's names.

use serde::{Deserialize, Serialize};

/// How a channel's bits stand for a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Numeric {
    Unorm,
    Snorm,
    Uint,
    Sint,
    /// Without a sign if it has fewer than 16 bits.
    Float,
    /// As `Unorm`, with the sRGB curve on all channels but alpha.
    Srgb,
}

impl Numeric {
    /// Whether a shader gets integers from it, and not floats.
    #[inline]
    pub const fn is_integer(self) -> bool {
        matches!(self, Self::Uint | Self::Sint)
    }
}

/// How the channels of a format are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Packing {
    /// In order, from the lowest bit.
    Plain,
    /// Blue, green, red, alpha.
    Reversed,
    /// Three mantissas, then an exponent of five bits.
    SharedExponent,
    Depth,
    Stencil,
    /// The channel is the depth. The stencil is a plane of its own, of bytes.
    DepthStencil,
    Bc1,
    Bc2,
    Bc3,
    Bc4,
    Bc5,
    Bc6Unsigned,
    Bc6Signed,
    Bc7,
}

/// What a format holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Channels {
    /// The same for every channel.
    pub numeric: Numeric,
    /// The widths of red, green, blue and alpha, after decompression; zero for an absent one.
    pub bits: [u8; 4],
    /// How they are stored.
    pub packing: Packing,
}

impl Channels {
    /// How many there are.
    pub fn count(self) -> usize {
        self.bits.iter().filter(|&&bits| bits != 0).count()
    }

    /// The size of a texel, of an attribute, or of a compressed block.
    pub fn bytes(self) -> u32 {
        match self.packing {
            Packing::Bc1 | Packing::Bc4 => 8,
            _ if self.block_size() > 1 => 16,
            _ => self.bits.map(u32::from).iter().sum::<u32>().div_ceil(8),
        }
    }

    /// The width and height of a block, in texels.
    pub fn block_size(self) -> u32 {
        use Packing::*;
        match self.packing {
            Plain | Reversed | SharedExponent | Depth | Stencil | DepthStencil => 1,
            Bc1 | Bc2 | Bc3 | Bc4 | Bc5 | Bc6Unsigned | Bc6Signed | Bc7 => 4,
        }
    }
}

/// Logs and keys hold a format by its position, so new rows go at the end.
macro_rules! formats {
    ($(#[$doc:meta])* $type:ident {
        $($name:ident $text:literal $numeric:ident $bits:tt $packing:ident;)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum $type {
            $(#[doc = concat!("`", $text, "`")] #[serde(rename = $text)] $name,)*
        }

        impl $type {
            /// Every format.
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            /// WebGPU's name.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$name => $text,)* }
            }

            /// The format with this name.
            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|format| format.name() == name)
            }

            /// What it holds.
            pub const fn channels(self) -> Channels {
                match self {
                    $(Self::$name => Channels {
                        numeric: Numeric::$numeric,
                        bits: $bits,
                        packing: Packing::$packing,
                    },)*
                }
            }
        }
    };
}

formats! {
    /// The format of a texture or of a render target.
    TextureFormat {
        R8Unorm "r8unorm" Unorm [8, 0, 0, 0] Plain;
        R8Snorm "r8snorm" Snorm [8, 0, 0, 0] Plain;
        R8Uint "r8uint" Uint [8, 0, 0, 0] Plain;
        R8Sint "r8sint" Sint [8, 0, 0, 0] Plain;
        Rg8Unorm "rg8unorm" Unorm [8, 8, 0, 0] Plain;
        Rg8Snorm "rg8snorm" Snorm [8, 8, 0, 0] Plain;
        Rg8Uint "rg8uint" Uint [8, 8, 0, 0] Plain;
        Rg8Sint "rg8sint" Sint [8, 8, 0, 0] Plain;
        Rgba8Unorm "rgba8unorm" Unorm [8, 8, 8, 8] Plain;
        Rgba8Snorm "rgba8snorm" Snorm [8, 8, 8, 8] Plain;
        Rgba8Uint "rgba8uint" Uint [8, 8, 8, 8] Plain;
        Rgba8Sint "rgba8sint" Sint [8, 8, 8, 8] Plain;
        R16Unorm "r16unorm" Unorm [16, 0, 0, 0] Plain;
        R16Snorm "r16snorm" Snorm [16, 0, 0, 0] Plain;
        R16Uint "r16uint" Uint [16, 0, 0, 0] Plain;
        R16Sint "r16sint" Sint [16, 0, 0, 0] Plain;
        R16Float "r16float" Float [16, 0, 0, 0] Plain;
        Rg16Unorm "rg16unorm" Unorm [16, 16, 0, 0] Plain;
        Rg16Snorm "rg16snorm" Snorm [16, 16, 0, 0] Plain;
        Rg16Uint "rg16uint" Uint [16, 16, 0, 0] Plain;
        Rg16Sint "rg16sint" Sint [16, 16, 0, 0] Plain;
        Rg16Float "rg16float" Float [16, 16, 0, 0] Plain;
        Rgba16Unorm "rgba16unorm" Unorm [16, 16, 16, 16] Plain;
        Rgba16Snorm "rgba16snorm" Snorm [16, 16, 16, 16] Plain;
        Rgba16Uint "rgba16uint" Uint [16, 16, 16, 16] Plain;
        Rgba16Sint "rgba16sint" Sint [16, 16, 16, 16] Plain;
        Rgba16Float "rgba16float" Float [16, 16, 16, 16] Plain;
        R32Uint "r32uint" Uint [32, 0, 0, 0] Plain;
        R32Sint "r32sint" Sint [32, 0, 0, 0] Plain;
        R32Float "r32float" Float [32, 0, 0, 0] Plain;
        Rg32Uint "rg32uint" Uint [32, 32, 0, 0] Plain;
        Rg32Sint "rg32sint" Sint [32, 32, 0, 0] Plain;
        Rg32Float "rg32float" Float [32, 32, 0, 0] Plain;
        Rgba32Uint "rgba32uint" Uint [32, 32, 32, 32] Plain;
        Rgba32Sint "rgba32sint" Sint [32, 32, 32, 32] Plain;
        Rgba32Float "rgba32float" Float [32, 32, 32, 32] Plain;
        Rgba8UnormSrgb "rgba8unorm-srgb" Srgb [8, 8, 8, 8] Plain;
        Bgra8Unorm "bgra8unorm" Unorm [8, 8, 8, 8] Reversed;
        Bgra8UnormSrgb "bgra8unorm-srgb" Srgb [8, 8, 8, 8] Reversed;
        Rgb10a2Uint "rgb10a2uint" Uint [10, 10, 10, 2] Plain;
        Rgb10a2Unorm "rgb10a2unorm" Unorm [10, 10, 10, 2] Plain;
        Rg11b10Ufloat "rg11b10ufloat" Float [11, 11, 10, 0] Plain;
        Rgb9e5Ufloat "rgb9e5ufloat" Float [9, 9, 9, 0] SharedExponent;
        R64Uint "r64uint" Uint [64, 0, 0, 0] Plain;
        Stencil8 "stencil8" Uint [8, 0, 0, 0] Stencil;
        Depth16Unorm "depth16unorm" Unorm [16, 0, 0, 0] Depth;
        Depth24Plus "depth24plus" Float [32, 0, 0, 0] Depth;
        Depth24PlusStencil8 "depth24plus-stencil8" Float [32, 0, 0, 0] DepthStencil;
        Depth32Float "depth32float" Float [32, 0, 0, 0] Depth;
        Depth32FloatStencil8 "depth32float-stencil8" Float [32, 0, 0, 0] DepthStencil;
        Bc1RgbaUnorm "bc1-rgba-unorm" Unorm [8, 8, 8, 8] Bc1;
        Bc1RgbaUnormSrgb "bc1-rgba-unorm-srgb" Srgb [8, 8, 8, 8] Bc1;
        Bc2RgbaUnorm "bc2-rgba-unorm" Unorm [8, 8, 8, 8] Bc2;
        Bc2RgbaUnormSrgb "bc2-rgba-unorm-srgb" Srgb [8, 8, 8, 8] Bc2;
        Bc3RgbaUnorm "bc3-rgba-unorm" Unorm [8, 8, 8, 8] Bc3;
        Bc3RgbaUnormSrgb "bc3-rgba-unorm-srgb" Srgb [8, 8, 8, 8] Bc3;
        Bc7RgbaUnorm "bc7-rgba-unorm" Unorm [8, 8, 8, 8] Bc7;
        Bc7RgbaUnormSrgb "bc7-rgba-unorm-srgb" Srgb [8, 8, 8, 8] Bc7;
        Bc4RUnorm "bc4-r-unorm" Unorm [8, 0, 0, 0] Bc4;
        Bc5RgUnorm "bc5-rg-unorm" Unorm [8, 8, 0, 0] Bc5;
        Bc4RSnorm "bc4-r-snorm" Snorm [8, 0, 0, 0] Bc4;
        Bc5RgSnorm "bc5-rg-snorm" Snorm [8, 8, 0, 0] Bc5;
        Bc6hRgbUfloat "bc6h-rgb-ufloat" Float [16, 16, 16, 0] Bc6Unsigned;
        Bc6hRgbFloat "bc6h-rgb-float" Float [16, 16, 16, 0] Bc6Signed;
    }
}

impl TextureFormat {
    /// The format that stores the same bits without the sRGB curve.
    pub fn without_srgb(self) -> Self {
        self.name()
            .strip_suffix("-srgb")
            .and_then(Self::from_name)
            .unwrap_or(self)
    }
}

formats! {
    /// The format of a vertex attribute.
    VertexFormat {
        Uint8 "uint8" Uint [8, 0, 0, 0] Plain;
        Uint8x2 "uint8x2" Uint [8, 8, 0, 0] Plain;
        Uint8x4 "uint8x4" Uint [8, 8, 8, 8] Plain;
        Sint8 "sint8" Sint [8, 0, 0, 0] Plain;
        Sint8x2 "sint8x2" Sint [8, 8, 0, 0] Plain;
        Sint8x4 "sint8x4" Sint [8, 8, 8, 8] Plain;
        Unorm8 "unorm8" Unorm [8, 0, 0, 0] Plain;
        Unorm8x2 "unorm8x2" Unorm [8, 8, 0, 0] Plain;
        Unorm8x4 "unorm8x4" Unorm [8, 8, 8, 8] Plain;
        Snorm8 "snorm8" Snorm [8, 0, 0, 0] Plain;
        Snorm8x2 "snorm8x2" Snorm [8, 8, 0, 0] Plain;
        Snorm8x4 "snorm8x4" Snorm [8, 8, 8, 8] Plain;
        Uint16 "uint16" Uint [16, 0, 0, 0] Plain;
        Uint16x2 "uint16x2" Uint [16, 16, 0, 0] Plain;
        Uint16x4 "uint16x4" Uint [16, 16, 16, 16] Plain;
        Sint16 "sint16" Sint [16, 0, 0, 0] Plain;
        Sint16x2 "sint16x2" Sint [16, 16, 0, 0] Plain;
        Sint16x4 "sint16x4" Sint [16, 16, 16, 16] Plain;
        Unorm16 "unorm16" Unorm [16, 0, 0, 0] Plain;
        Unorm16x2 "unorm16x2" Unorm [16, 16, 0, 0] Plain;
        Unorm16x4 "unorm16x4" Unorm [16, 16, 16, 16] Plain;
        Snorm16 "snorm16" Snorm [16, 0, 0, 0] Plain;
        Snorm16x2 "snorm16x2" Snorm [16, 16, 0, 0] Plain;
        Snorm16x4 "snorm16x4" Snorm [16, 16, 16, 16] Plain;
        Float16 "float16" Float [16, 0, 0, 0] Plain;
        Float16x2 "float16x2" Float [16, 16, 0, 0] Plain;
        Float16x4 "float16x4" Float [16, 16, 16, 16] Plain;
        Float32 "float32" Float [32, 0, 0, 0] Plain;
        Float32x2 "float32x2" Float [32, 32, 0, 0] Plain;
        Float32x3 "float32x3" Float [32, 32, 32, 0] Plain;
        Float32x4 "float32x4" Float [32, 32, 32, 32] Plain;
        Uint32 "uint32" Uint [32, 0, 0, 0] Plain;
        Uint32x2 "uint32x2" Uint [32, 32, 0, 0] Plain;
        Uint32x3 "uint32x3" Uint [32, 32, 32, 0] Plain;
        Uint32x4 "uint32x4" Uint [32, 32, 32, 32] Plain;
        Sint32 "sint32" Sint [32, 0, 0, 0] Plain;
        Sint32x2 "sint32x2" Sint [32, 32, 0, 0] Plain;
        Sint32x3 "sint32x3" Sint [32, 32, 32, 0] Plain;
        Sint32x4 "sint32x4" Sint [32, 32, 32, 32] Plain;
        Float64 "float64" Float [64, 0, 0, 0] Plain;
        Float64x2 "float64x2" Float [64, 64, 0, 0] Plain;
        Float64x3 "float64x3" Float [64, 64, 64, 0] Plain;
        Float64x4 "float64x4" Float [64, 64, 64, 64] Plain;
        Unorm10_10_10_2 "unorm10-10-10-2" Unorm [10, 10, 10, 2] Plain;
        Unorm8x4Bgra "unorm8x4-bgra" Unorm [8, 8, 8, 8] Reversed;
    }
}
