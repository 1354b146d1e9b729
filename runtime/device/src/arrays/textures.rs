//! Textures, views and samplers in terms of arrays and their handles.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use hotshade_isa::abi::{Numeric, Packing, TextureFormat, nvidia};

use super::convert::Transfer;
use super::{Array, Arrays, states};
use crate::{
    Address, Aspect, Error, MAX_TEXTURE_DEPTH, Region, Sampler, SamplerDescription, SamplerId,
    TextureDescription, TextureDimension, TextureId, View, ViewDescription, ViewId,
};

/// What a device keeps about its textures. Each method does what its namesake in
/// [`Device`](crate::Device) says.
#[derive(Default)]
pub struct Textures {
    textures: HashMap<TextureId, Texture>,
    views: HashMap<ViewId, ViewRecord>,
    samplers: HashMap<SamplerId, [u32; 3]>,
    /// Those that the next launch may write.
    written: Vec<TextureId>,
    made: u64,
}

struct Texture {
    description: TextureDescription,
    /// A second one holds the stencil of a format that also has depth.
    planes: Vec<Array>,
    /// Counts the times that it may have changed.
    version: u64,
}

struct ViewRecord {
    texture: TextureId,
    array: Array,
    is_cube: bool,
    format: TextureFormat,
    /// Set if `array` is the view's own, since CUDA cannot show the texture's in this way.
    copy: Option<Mirror>,
    surface: Option<u32>,
    table: Option<Address>,
    /// By sampler state.
    handles: BTreeMap<u32, u32>,
}

struct Mirror {
    source: Array,
    first_layer: u32,
    /// The version of the texture that it holds.
    version: Option<u64>,
}

impl Texture {
    fn plane(&self, aspect: Aspect) -> Array {
        self.planes[if aspect == Aspect::Stencil {
            self.planes.len() - 1
        } else {
            0
        }]
    }
}

/// Each layer or slice of each level, so that no copy needs much memory on the host.
fn slices(description: TextureDescription) -> impl Iterator<Item = Region> {
    (0..description.levels).flat_map(move |level| {
        let whole = description.region(level);
        let [width, height, depth] = whole.size;
        (0..depth).map(move |z| Region {
            origin: [0, 0, z],
            size: [width, height, 1],
            ..whole
        })
    })
}

fn zeroed_array(device: &mut impl Arrays, description: TextureDescription) -> Result<Array, Error> {
    let array = Array {
        id: device.create_array(&description, false)?,
        description,
    };
    let zeroed = slices(description).try_for_each(|slice| {
        device.write_array(
            &array,
            &slice,
            &vec![0; description.region_bytes(&slice) as usize],
        )
    });
    zeroed
        .map(|()| array)
        .inspect_err(|_| _ = device.destroy_array(array.id))
}

#[allow(missing_docs)]
impl Textures {
    fn next_id(&mut self) -> u64 {
        self.made += 1;
        self.made
    }

    fn texture(&mut self, id: TextureId) -> Result<&mut Texture, Error> {
        self.textures.get_mut(&id).ok_or(Error::UnknownTexture(id))
    }

    pub fn create_texture(
        &mut self,
        device: &mut impl Arrays,
        description: &TextureDescription,
    ) -> Result<TextureId, Error> {
        description.check()?;
        let mut stored = TextureDescription {
            samples: 1,
            ..*description
        };
        stored.size[2] *= description.samples;
        if stored.size[2] > MAX_TEXTURE_DEPTH {
            return Err(Error::BadTexture(format!(
                "on NVIDIA its layers times its samples are at most {MAX_TEXTURE_DEPTH}"
            )));
        }
        if stored.dimension == TextureDimension::D1 {
            stored.dimension = TextureDimension::D2;
        }
        let has_both = description.format.channels().packing == Packing::DepthStencil;
        let mut planes: Vec<Array> = Vec::new();
        for format in [description.format]
            .into_iter()
            .chain(has_both.then_some(TextureFormat::Stencil8))
        {
            stored.format = nvidia::stored_format(format);
            let plane = zeroed_array(device, stored).inspect_err(|_| {
                planes
                    .iter()
                    .for_each(|plane| _ = device.destroy_array(plane.id))
            })?;
            planes.push(plane);
        }
        let id = TextureId(self.next_id());
        self.textures.insert(
            id,
            Texture {
                description: *description,
                planes,
                version: 0,
            },
        );
        Ok(id)
    }

    pub fn destroy_texture(
        &mut self,
        device: &mut impl Arrays,
        id: TextureId,
    ) -> Result<(), Error> {
        let texture = self.textures.remove(&id).ok_or(Error::UnknownTexture(id))?;
        texture
            .planes
            .iter()
            .try_for_each(|plane| device.destroy_array(plane.id))
    }

    fn transfer(
        &mut self,
        id: TextureId,
        region: &Region,
        bytes: usize,
    ) -> Result<(Array, Transfer), Error> {
        let texture = self.texture(id)?;
        let format = texture.description.check_region(region, bytes)?;
        Ok((
            texture.plane(region.aspect),
            Transfer::new(format, texture.description.samples, region),
        ))
    }

    pub fn write_texture(
        &mut self,
        device: &mut impl Arrays,
        id: TextureId,
        region: &Region,
        bytes: &[u8],
    ) -> Result<(), Error> {
        let (array, transfer) = self.transfer(id, region, bytes.len())?;
        self.texture(id)?.version += 1;
        match bytes {
            [] => Ok(()),
            _ if transfer.is_plain() => device.write_array(&array, &transfer.region, bytes),
            _ => device.write_array(&array, &transfer.region, &transfer.to_stored(bytes)),
        }
    }

    pub fn read_texture(
        &mut self,
        device: &mut impl Arrays,
        id: TextureId,
        region: &Region,
        bytes: &mut [u8],
    ) -> Result<(), Error> {
        let (array, transfer) = self.transfer(id, region, bytes.len())?;
        match bytes {
            [] => Ok(()),
            _ if transfer.is_plain() => device.read_array(&array, &transfer.region, bytes),
            _ => {
                let mut stored = vec![0; transfer.stored_bytes(bytes.len())];
                device
                    .read_array(&array, &transfer.region, &mut stored)
                    .map(|()| transfer.to_host(&stored, bytes))
            }
        }
    }

    pub fn create_view(
        &mut self,
        device: &mut impl Arrays,
        id: TextureId,
        view: &ViewDescription,
    ) -> Result<View, Error> {
        let texture = self.texture(id)?;
        let (description, source) = (texture.description, texture.plane(view.aspect));
        let seen = description.check_view(view)?;
        let mut record = ViewRecord {
            texture: id,
            array: source,
            is_cube: view.dimension.is_cube(),
            format: nvidia::stored_format(seen),
            copy: None,
            surface: None,
            table: None,
            handles: BTreeMap::new(),
        };
        if let Err(error) = record.open(device, view) {
            _ = record.close(device);
            return Err(error);
        }
        let (channels, table) = (seen.channels(), record.table.map_or(0, |table| table.0));
        let one = if channels.numeric.is_integer() {
            1
        } else {
            1f32.to_bits()
        };
        let mut words = [0; 8];
        for (word, value) in [
            (nvidia::HANDLE_WORD, record.handles[&0]),
            (nvidia::SURFACE_WORD, record.surface.unwrap_or(0)),
            (nvidia::HANDLES_WORD, table as u32),
            (nvidia::HANDLES_WORD + 1, (table >> 32) as u32),
            (
                nvidia::FIRST_LAYER_WORD,
                view.first_layer * description.samples * u32::from(record.copy.is_none()),
            ),
            (nvidia::FIRST_LEVEL_WORD, view.first_level),
            (
                nvidia::LEAST_ALPHA_WORD,
                one * u32::from(channels.bits[3] == 0),
            ),
            (
                nvidia::CLAMPS_REFERENCE_WORD,
                (channels.numeric == Numeric::Unorm).into(),
            ),
        ] {
            words[word as usize] = value;
        }
        let id = ViewId(self.next_id());
        self.views.insert(id, record);
        Ok(View {
            id,
            words: description.view_words(view, words),
        })
    }

    pub fn destroy_view(&mut self, device: &mut impl Arrays, id: ViewId) -> Result<(), Error> {
        self.views
            .remove(&id)
            .ok_or(Error::UnknownView(id))?
            .close(device)
    }

    pub fn create_sampler(&mut self, description: &SamplerDescription) -> Result<Sampler, Error> {
        description.check()?;
        let id = SamplerId(self.next_id());
        self.samplers.insert(id, states::states(description));
        Ok(Sampler {
            id,
            words: states::sampler_words(description),
        })
    }

    pub fn destroy_sampler(&mut self, id: SamplerId) -> Result<(), Error> {
        self.samplers
            .remove(&id)
            .map(drop)
            .ok_or(Error::UnknownSampler(id))
    }

    pub fn prepare_views(
        &mut self,
        device: &mut impl Arrays,
        views: &[ViewId],
        samplers: &[SamplerId],
        is_storage: bool,
    ) -> Result<(), Error> {
        let mut states = BTreeSet::<u32>::new();
        for &id in samplers {
            states.extend(self.samplers.get(&id).ok_or(Error::UnknownSampler(id))?);
        }
        for &id in views {
            let view = self.views.get_mut(&id).ok_or(Error::UnknownView(id))?;
            let texture = self
                .textures
                .get_mut(&view.texture)
                .ok_or(Error::UnknownTexture(view.texture))?;
            if is_storage && view.surface.is_none() {
                return Err(Error::BadView(
                    "a cube or a compressed texture cannot be a storage texture".into(),
                ));
            }
            view.refresh(device, texture.version)?;
            states
                .iter()
                .try_for_each(|&state| view.add_handle(device, state))?;
        }
        // A copy that this launch refreshes later is still older than what the launch writes.
        for id in views.iter().filter(|_| is_storage) {
            self.written.push(self.views[id].texture);
        }
        Ok(())
    }

    /// Notes that the launch for which views were prepared has run.
    pub fn after_launch(&mut self) {
        for id in self.written.drain(..) {
            self.textures
                .entry(id)
                .and_modify(|texture| texture.version += 1);
        }
    }

    /// Destroys everything, as far as the device still can.
    pub fn clear(&mut self, device: &mut impl Arrays) {
        self.views
            .drain()
            .for_each(|(_, view)| _ = view.close(device));
        let planes = self
            .textures
            .drain()
            .flat_map(|(_, texture)| texture.planes);
        planes.for_each(|plane| _ = device.destroy_array(plane.id));
    }
}

impl ViewRecord {
    fn open(&mut self, device: &mut impl Arrays, view: &ViewDescription) -> Result<(), Error> {
        let (source, is_compressed) = (self.array, self.format.channels().block_size() > 1);
        if self.is_cube || is_compressed && self.format != source.description.format {
            let mut description = TextureDescription {
                format: self.format,
                ..source.description
            };
            if description.dimension != TextureDimension::D3 {
                description.size[2] = view.layers;
            }
            self.array = Array {
                id: device.create_array(&description, self.is_cube)?,
                description,
            };
            self.copy = Some(Mirror {
                source,
                first_layer: view.first_layer,
                version: None,
            });
        } else if !is_compressed {
            self.surface = Some(device.create_surface_object(&source, view.first_level)?);
        }
        self.table = Some(device.allocate(nvidia::HANDLES_BYTES.into())?);
        self.add_handle(device, 0)
    }

    fn add_handle(&mut self, device: &mut impl Arrays, state: u32) -> Result<(), Error> {
        let (Some(table), false) = (self.table, self.handles.contains_key(&state)) else {
            return Ok(());
        };
        // CUDA refuses to filter integers.
        let is_integer = self.format.channels().numeric.is_integer();
        let filters = if is_integer {
            nvidia::LINEAR | nvidia::LINEAR_LEVELS
        } else {
            0
        };
        let sampler = states::sampler_of(state & !filters);
        let handle =
            device.create_texture_object(&self.array, self.is_cube, self.format, &sampler)?;
        self.handles.insert(state, handle);
        device.write(table.offset(state.into()), &handle.to_le_bytes())
    }

    fn refresh(&mut self, device: &mut impl Arrays, version: u64) -> Result<(), Error> {
        let Some(copy) = self
            .copy
            .as_mut()
            .filter(|copy| copy.version != Some(version))
        else {
            return Ok(());
        };
        for slice in slices(self.array.description) {
            let mut bytes = vec![0; self.array.description.region_bytes(&slice) as usize];
            let from = Region {
                origin: [0, 0, slice.origin[2] + copy.first_layer],
                ..slice
            };
            device.read_array(&copy.source, &from, &mut bytes)?;
            device.write_array(&self.array, &slice, &bytes)?;
        }
        copy.version = Some(version);
        Ok(())
    }

    fn close(self, device: &mut impl Arrays) -> Result<(), Error> {
        self.handles
            .into_values()
            .try_for_each(|handle| device.destroy_texture_object(handle))?;
        self.surface
            .map_or(Ok(()), |handle| device.destroy_surface_object(handle))?;
        self.table.map_or(Ok(()), |table| device.free(table))?;
        self.copy
            .map_or(Ok(()), |_| device.destroy_array(self.array.id))
    }
}
