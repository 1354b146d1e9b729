//! A texture unit for any target: formats, layout, addressing and filtering, as Vulkan defines them.
//!
//! An instruction set decodes its descriptor or handle to an [`Image`], opens that as [`Texels`] once
//! for each instruction, and then asks for each lane. Filter weights are exact, where a GPU keeps
//! eight bits of them, and filtering is isotropic.

mod codec;
pub mod cube;
mod filter;

#[cfg(test)]
mod tests;
mod texels;

pub use codec::{
    decode, decode_channels, encode, encode_channels, lengthened, shortened, swizzled,
};
pub use filter::Lookup;
pub use hotshade_device::linear::{Image, Textures, descriptors};
pub use texels::{At, Texels};

/// Red, green, blue and alpha as a shader has them: the bits of floats, or integers. A 64-bit channel
/// takes the first two.
pub type Texel = [u32; 4];
