//! A device's textures, views and samplers.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use hotshade_isa::Target;
use hotshade_isa::abi::{Packing, TextureFormat};
use hotshade_isa::rdna::Generation;

use super::{Image, Layout, Plane, descriptors};
use crate::{
    Address, Aspect, Error, Region, Sampler, SamplerDescription, SamplerId, TextureDescription,
    TextureId, View, ViewDescription, ViewId,
};

/// Where textures get their memory.
pub trait Heap {
    /// As [`Device::allocate`](crate::Device::allocate).
    fn take(&mut self, bytes: u64) -> Result<Address, Error>;

    /// As [`Device::free`](crate::Device::free).
    fn give_back(&mut self, address: Address) -> Result<(), Error>;
}

/// Each method does what its namesake in [`Device`](crate::Device) says.
#[derive(Default)]
pub struct Textures {
    textures: HashMap<TextureId, Texture>,
    views: HashMap<ViewId, ViewRecord>,
    samplers: HashSet<SamplerId>,
    made: u64,
}

struct Texture {
    description: TextureDescription,
    plane: Plane,
    /// The second plane of a format with both depth and stencil.
    stencil: Option<Plane>,
}

/// What a view shows.
#[derive(Clone, Copy, Debug)]
pub struct ViewRecord {
    /// What a shader sees.
    pub image: Image,
    /// The stencil, if the view has that aspect, with others or alone.
    pub stencil: Option<Image>,
}

impl Texture {
    fn plane(&self, aspect: Aspect) -> Plane {
        self.stencil
            .filter(|_| aspect == Aspect::Stencil)
            .unwrap_or(self.plane)
    }
}

#[allow(missing_docs)]
impl Textures {
    fn next_id(&mut self) -> u64 {
        self.made += 1;
        self.made
    }

    fn texture(&self, id: TextureId) -> Result<&Texture, Error> {
        self.textures.get(&id).ok_or(Error::UnknownTexture(id))
    }

    pub fn create(
        &mut self,
        target: Target,
        memory: &mut impl Heap,
        description: &TextureDescription,
    ) -> Result<TextureId, Error> {
        description.check()?;
        let ([width, height, depth], layers) = (description.size, description.layers());
        let mut allocate = |format| {
            let mut plane = Plane {
                address: 0,
                format,
                size: [width, height, depth / layers],
                levels: description.levels,
                samples: description.samples,
                layout: Generation::of(target).map_or(Layout::Linear, Layout::linear),
            };
            plane.address = memory
                .take(plane.layer_bytes().saturating_mul(layers.into()))?
                .0;
            Ok::<_, Error>(plane)
        };
        let format = description.format;
        let plane = allocate(Aspect::All.of(format).unwrap_or(format))?;
        let has_both = format.channels().packing == Packing::DepthStencil;
        let stencil = has_both
            .then(|| allocate(TextureFormat::Stencil8))
            .transpose();
        let stencil = stencil.inspect_err(|_| _ = memory.give_back(Address(plane.address)))?;
        let id = TextureId(self.next_id());
        self.textures.insert(
            id,
            Texture {
                description: *description,
                plane,
                stencil,
            },
        );
        Ok(id)
    }

    pub fn destroy(&mut self, memory: &mut impl Heap, id: TextureId) -> Result<(), Error> {
        let texture = self.textures.remove(&id).ok_or(Error::UnknownTexture(id))?;
        let mut planes = texture.stencil.into_iter().chain([texture.plane]);
        planes.try_for_each(|plane| memory.give_back(Address(plane.address)))
    }

    /// Each row of `region`: where it is on the device, and among the `bytes` on the host.
    pub fn rows(
        &self,
        id: TextureId,
        region: &Region,
        bytes: usize,
    ) -> Result<impl Iterator<Item = (Address, Range<usize>)> + use<>, Error> {
        let texture = self.texture(id)?;
        let channels = texture.description.check_region(region, bytes)?.channels();
        let plane = texture.plane(region.aspect);
        let level = plane
            .all_levels()
            .nth(region.level as usize)
            .expect("the level was checked");

        let blocks = |[x, y, z]: [u32; 3]| {
            [
                x.div_ceil(channels.block_size()),
                y.div_ceil(channels.block_size()),
                z,
            ]
            .map(u64::from)
        };
        let ([x, y, z], [columns, rows, slices]) = (blocks(region.origin), blocks(region.size));
        let texel = u64::from(channels.bytes() * plane.samples);
        let length = (columns * texel) as usize;
        Ok((0..rows * slices).map(move |row| {
            let offset = level.offset
                + (z + row / rows) * level.slice
                + (y + row % rows) * level.row
                + x * texel;
            let start = row as usize * length;
            (Address(plane.address + offset), start..start + length)
        }))
    }

    /// What a view with this description shows.
    pub fn describe_view(
        &self,
        id: TextureId,
        view: &ViewDescription,
    ) -> Result<ViewRecord, Error> {
        let texture = self.texture(id)?;
        let format = texture.description.check_view(view)?;
        let image = |plane| Image {
            plane,
            dimension: view.dimension,
            first_level: view.first_level,
            levels: view.levels,
            first_layer: view.first_layer,
            layers: view.layers,
            swizzle: None,
        };
        let has_stencil = view.aspect != Aspect::Depth
            && Aspect::Stencil.of(texture.description.format).is_some();
        Ok(ViewRecord {
            image: image(Plane {
                format,
                ..texture.plane(view.aspect)
            }),
            stencil: has_stencil.then(|| image(texture.plane(Aspect::Stencil))),
        })
    }

    pub fn create_view(
        &mut self,
        target: Target,
        texture: TextureId,
        view: &ViewDescription,
    ) -> Result<View, Error> {
        let record = self.describe_view(texture, view)?;
        let words = self.texture(texture)?.description.view_words(
            view,
            descriptors::image_words(generation(target), &record.image)?,
        );
        let id = ViewId(self.next_id());
        self.views.insert(id, record);
        Ok(View { id, words })
    }

    pub fn view(&self, id: ViewId) -> Result<&ViewRecord, Error> {
        self.views.get(&id).ok_or(Error::UnknownView(id))
    }

    pub fn destroy_view(&mut self, id: ViewId) -> Result<(), Error> {
        self.views
            .remove(&id)
            .map(drop)
            .ok_or(Error::UnknownView(id))
    }

    pub fn create_sampler(
        &mut self,
        target: Target,
        description: &SamplerDescription,
    ) -> Result<Sampler, Error> {
        description.check()?;
        let words = descriptors::sampler_words(generation(target), description);
        let id = SamplerId(self.next_id());
        self.samplers.insert(id);
        Ok(Sampler { id, words })
    }

    pub fn destroy_sampler(&mut self, id: SamplerId) -> Result<(), Error> {
        self.samplers
            .take(&id)
            .map(drop)
            .ok_or(Error::UnknownSampler(id))
    }
}

fn generation(target: Target) -> Generation {
    Generation::of(target).expect("only AMD's chips have linear textures")
}
