//! The textures of NVIDIA's chips, on what CUDA offers: arrays, texture objects and surface objects.
//!
//! The GPU and the emulator both implement [`Arrays`], so they share all that `docs/abi.md` says about
//! views and samplers on this target.

mod convert;
mod states;
mod textures;

use hotshade_isa::abi::TextureFormat;

use crate::{Device, Error, Region, SamplerDescription, TextureDescription};

pub use textures::Textures;

/// Names an array on the device that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ArrayId(pub u64);

/// An array: layers of 2D texels, cubes, or a volume.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Array {
    /// Its name.
    pub id: ArrayId,
    /// It is 2D or 3D, has one sample, and a [stored format](hotshade_isa::abi::nvidia::stored_format).
    pub description: TextureDescription,
}

/// The calls that [`Textures`] needs of a device.
pub trait Arrays: Device {
    /// Makes an array, which may hold anything. With `is_cube`, each six layers form a cube.
    fn create_array(
        &mut self,
        description: &TextureDescription,
        is_cube: bool,
    ) -> Result<ArrayId, Error>;

    /// Frees an array.
    fn destroy_array(&mut self, array: ArrayId) -> Result<(), Error>;

    /// Copies `bytes` into a region.
    fn write_array(&mut self, array: &Array, region: &Region, bytes: &[u8]) -> Result<(), Error>;

    /// Fills `bytes` from a region.
    fn read_array(&mut self, array: &Array, region: &Region, bytes: &mut [u8])
    -> Result<(), Error>;

    /// A handle that samples all of `array` as `format`, which has the same channels. The sampler has one
    /// filter within a level, no clamps and no comparison.
    fn create_texture_object(
        &mut self,
        array: &Array,
        is_cube: bool,
        format: TextureFormat,
        sampler: &SamplerDescription,
    ) -> Result<u32, Error>;

    /// Forgets such a handle.
    fn destroy_texture_object(&mut self, handle: u32) -> Result<(), Error>;

    /// A handle for the bytes of one level.
    fn create_surface_object(&mut self, array: &Array, level: u32) -> Result<u32, Error>;

    /// Forgets such a handle.
    fn destroy_surface_object(&mut self, handle: u32) -> Result<(), Error>;
}
