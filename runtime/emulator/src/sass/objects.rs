//! Arrays, texture objects and surface objects, as the CUDA driver has them.

use hotshade_device::arrays::{Array, ArrayId, Arrays};
use hotshade_device::{
    Error, Region, SamplerDescription, TextureDescription, TextureDimension, TextureId,
    ViewDescription, ViewId,
};
use hotshade_isa::abi::{TextureFormat, ViewDimension};
use rustc_hash::FxHashMap;

use crate::Emulator;
use crate::texture::Image;

/// What each handle names. No two kinds of object share a number, so that a mix-up shows.
#[derive(Default)]
pub struct Objects {
    pub(super) textures: FxHashMap<u32, (Image, SamplerDescription)>,
    pub(super) surfaces: FxHashMap<u32, Image>,
    made: u32,
}

impl Objects {
    fn next_handle(&mut self) -> u32 {
        self.made += 1;
        self.made
    }
}

impl Emulator {
    fn image_of(
        &self,
        array: &Array,
        is_cube: bool,
        change: impl FnOnce(&mut ViewDescription),
    ) -> Result<Image, Error> {
        let mut view = array.description.view(match array.description.dimension {
            TextureDimension::D3 => ViewDimension::D3,
            _ if is_cube => ViewDimension::CubeArray,
            _ => ViewDimension::D2Array,
        });
        change(&mut view);
        Ok(self
            .textures
            .describe_view(TextureId(array.id.0), &view)?
            .image)
    }
}

impl Arrays for Emulator {
    fn create_array(
        &mut self,
        description: &TextureDescription,
        _: bool,
    ) -> Result<ArrayId, Error> {
        Ok(ArrayId(
            self.textures
                .create(self.target, &mut self.memory, description)?
                .0,
        ))
    }

    fn destroy_array(&mut self, array: ArrayId) -> Result<(), Error> {
        self.textures.destroy(&mut self.memory, TextureId(array.0))
    }

    fn write_array(&mut self, array: &Array, region: &Region, bytes: &[u8]) -> Result<(), Error> {
        let mut rows = self
            .textures
            .rows(TextureId(array.id.0), region, bytes.len())?;
        rows.try_for_each(|(address, row)| self.memory.write(address, &bytes[row]))
    }

    fn read_array(
        &mut self,
        array: &Array,
        region: &Region,
        bytes: &mut [u8],
    ) -> Result<(), Error> {
        let mut rows = self
            .textures
            .rows(TextureId(array.id.0), region, bytes.len())?;
        rows.try_for_each(|(address, row)| self.memory.read(address, &mut bytes[row]))
    }

    fn create_texture_object(
        &mut self,
        array: &Array,
        is_cube: bool,
        format: TextureFormat,
        sampler: &SamplerDescription,
    ) -> Result<u32, Error> {
        let mut image = self.image_of(array, is_cube, |_| {})?;
        if format.channels().bits != image.plane.format.channels().bits {
            return Err(Error::BadView(
                "its channels are not those of the array".into(),
            ));
        }
        image.plane.format = format;
        let handle = self.objects.next_handle();
        self.objects.textures.insert(handle, (image, *sampler));
        Ok(handle)
    }

    fn destroy_texture_object(&mut self, handle: u32) -> Result<(), Error> {
        let object = self.objects.textures.remove(&handle);
        object
            .map(drop)
            .ok_or(Error::UnknownView(ViewId(handle.into())))
    }

    fn create_surface_object(&mut self, array: &Array, level: u32) -> Result<u32, Error> {
        let image = self.image_of(array, false, |view| {
            (view.first_level, view.levels) = (level, 1)
        })?;
        let handle = self.objects.next_handle();
        self.objects.surfaces.insert(handle, image);
        Ok(handle)
    }

    fn destroy_surface_object(&mut self, handle: u32) -> Result<(), Error> {
        let object = self.objects.surfaces.remove(&handle);
        object
            .map(drop)
            .ok_or(Error::UnknownView(ViewId(handle.into())))
    }
}
