//! The hardware's words in gfx1100's table entries.

use hotshade_device::{Error, SamplerDescription};

use super::Image;

pub fn image_words(_: &Image) -> Result<[u32; 8], Error> {
    Err(Error::Unavailable(
        "gfx1100 has no image descriptors yet".into(),
    ))
}

pub fn sampler_words(_: &SamplerDescription) -> Result<[u32; 4], Error> {
    Err(Error::Unavailable(
        "gfx1100 has no sampler descriptors yet".into(),
    ))
}
