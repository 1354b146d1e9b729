//! The textures of `textures.cl`, and its results.
//!
//! A texel is a linear function of where it is, so a filtered one is the same function of a point.
//! Points lie on sixteenths of a texel, for which a GPU's eight bits of weight are exact.

use hotshade_device::{
    Address, AddressMode, Device, Error, Filter, SamplerDescription, SamplerId, TextureDescription,
    TextureDimension, TextureId, ViewId,
};
use hotshade_isa::abi::TextureFormat::{self, *};
use hotshade_isa::abi::{ViewDimension, nvidia};

use super::{Witness, noise};

const HANDLES: usize = 10;
const LAYERED: [u32; 3] = [8, 4, 3];
const VOLUME: [u32; 3] = [8, 4, 4];

fn texel([x, y, z]: [f32; 3], level: u32) -> [f32; 4] {
    [0.0, 1.0, 2.0, 3.0]
        .map(|channel| x + 8.0 * y + 32.0 * z + 512.0 * level as f32 + 2048.0 * channel)
}

/// What a launch has made on its device.
#[derive(Default)]
pub struct Scene {
    textures: Vec<TextureId>,
    views: Vec<ViewId>,
    samplers: Vec<SamplerId>,
    /// Two words each.
    pub handles: Vec<u32>,
}

impl Scene {
    pub fn new(device: &mut dyn Device) -> Result<Self, Error> {
        use ViewDimension::*;
        let mut scene = Self::default();
        for (dimension, size, filter) in [
            (D2Array, LAYERED, Filter::Linear),
            (D2Array, LAYERED, Filter::Nearest),
            (D3, VOLUME, Filter::Linear),
            (CubeArray, [4, 4, 12], Filter::Linear),
        ] {
            scene.add(device, dimension, Rgba32Float, size, Some(filter))?;
        }
        for format in [R8Uint, R16Uint, R32Uint, Rg32Uint, Rgba32Uint] {
            scene.add(device, D2Array, format, [4; 3], None)?;
        }
        scene.add(device, D3, R32Uint, [4; 3], None).map(|()| scene)
    }

    /// Without a filter, it is a surface of zeros.
    fn add(
        &mut self,
        device: &mut dyn Device,
        dimension: ViewDimension,
        format: TextureFormat,
        size: [u32; 3],
        filter: Option<Filter>,
    ) -> Result<(), Error> {
        let shape = if dimension == ViewDimension::D3 {
            TextureDimension::D3
        } else {
            TextureDimension::D2
        };
        let description = TextureDescription {
            levels: 3,
            ..TextureDescription::new(shape, format, size)
        };
        let texture = device.create_texture(&description)?;
        let view = device.create_view(texture, &description.view(dimension))?;
        self.textures.push(texture);
        self.views.push(view.id);
        let Some(filter) = filter else {
            self.handles
                .extend([view.words[nvidia::SURFACE_WORD as usize], 0]);
            return Ok(());
        };
        for level in 0..description.levels {
            let [width, height, depth] = description.level_size(level);
            let place = |index: u32| {
                [
                    index % width,
                    index / width % height,
                    index / width / height,
                ]
                .map(|part| part as f32)
            };
            let channels = (0..width * height * depth).flat_map(|index| texel(place(index), level));
            device.write_texture(
                texture,
                &description.region(level),
                &Vec::from_iter(channels.flat_map(f32::to_le_bytes)),
            )?;
        }
        let description = SamplerDescription {
            mip_filter: Filter::Linear,
            ..SamplerDescription::new(filter, AddressMode::ClampToEdge)
        };
        let sampler = device.create_sampler(&description)?;
        self.samplers.push(sampler.id);
        device.prepare_views(&[view.id], &[sampler.id], false)?;
        let [low, high] =
            [0, 1].map(|word| u64::from(view.words[nvidia::HANDLES_WORD as usize + word]));
        let (state, mut handle) = (sampler.words[nvidia::STATES_WORD as usize] & 0xffff, [0; 4]);
        device.read(Address(high << 32 | low).offset(state.into()), &mut handle)?;
        self.handles.extend([u32::from_le_bytes(handle), 0]);
        Ok(())
    }

    pub fn destroy(self, device: &mut dyn Device) -> Result<(), Error> {
        self.samplers
            .into_iter()
            .try_for_each(|id| device.destroy_sampler(id))?;
        self.views
            .into_iter()
            .try_for_each(|id| device.destroy_view(id))?;
        self.textures
            .into_iter()
            .try_for_each(|id| device.destroy_texture(id))
    }
}

/// Coordinates, a level of detail, and a direction.
fn inputs(id: u32) -> [f32; 8] {
    let [u, v, w] = [7, 11, 13].map(|step| (id * step % 16 * 2 + 1) as f32 / 32.0);
    let [s, t] = on_face(id).map(|part| 2.0 * part - 1.0);
    let faces = [
        [1.0, -t, -s],
        [-1.0, -t, s],
        [s, 1.0, t],
        [s, -1.0, -t],
        [s, -t, 1.0],
        [-s, -t, -1.0],
    ];
    let [x, y, z] = faces[id as usize / 2 % 6].map(|part| 4.0 * part);
    [u, v, w, (id % 5) as f32 / 2.0, x, y, z, 0.0]
}

fn on_face(id: u32) -> [f32; 2] {
    [id % 5, id % 7].map(|step| (4 + step) as f32 / 16.0)
}

/// `layer` is none in the volume. `snap` turns a point into the position that the filter gives.
fn sampled(
    id: u32,
    layer: Option<u32>,
    lod: f32,
    offset: [f32; 3],
    snap: fn(f32) -> f32,
) -> [f32; 4] {
    let in_level = |level: u32| {
        let size = VOLUME.map(|size| (size >> level) as f32);
        let mut point = [0, 1, 2].map(|axis| {
            (snap(inputs(id)[axis] * size[axis]) + offset[axis]).clamp(0.0, size[axis] - 1.0)
        });
        point[2] = layer.map_or(point[2], |layer| layer as f32);
        texel(point, level)
    };
    let [fine, coarse] = [lod.floor(), lod.ceil()].map(|level| in_level(level as u32));
    [0, 1, 2, 3].map(|channel| (fine[channel] + coarse[channel]) / 2.0)
}

fn fetches(id: u32) -> [[f32; 4]; 12] {
    let (linear, layer, lod): (fn(f32) -> f32, _, _) =
        (|point| point - 0.5, Some(id % 3), inputs(id)[3]);
    let gathered = |channel: usize, [x, y]: [f32; 2]| {
        [[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]].map(|[right, down]| {
            sampled(id, layer, 0.0, [x + right, y + down, 0.0], |point| {
                (point - 0.5).floor()
            })[channel]
        })
    };
    let [x, y, z] = [0, 1, 2].map(|bit| (id >> bit & 1) as f32);
    let [_, green, _, alpha] = sampled(id, layer, 0.0, [0.0; 3], linear);
    let [s, t] = on_face(id).map(|part| 4.0 * part - 0.5);
    let cube = texel([s, t, (id % 2 * 6 + id / 2 % 6) as f32], 0);
    [
        sampled(id, layer, lod, [0.0; 3], linear),
        sampled(id, layer, lod, [-2.0, 1.0, 0.0], linear),
        sampled(
            id,
            layer,
            lod,
            [0.0; 3],
            if z == 0.0 { linear } else { f32::floor },
        ),
        sampled(id, None, lod, [1.0, 0.0, -1.0], linear),
        gathered(1, [0.0; 2]),
        gathered(2, [-3.0, 1.0]),
        texel([x, y, (id % 3) as f32], id >> 3 & 1),
        texel([x, y, (id % 3) as f32], 0),
        texel([x, y, z], id >> 3 & 1),
        sampled(id, layer, (id % 3) as f32, [1.0, 0.0, 0.0], linear),
        [green, alpha, 0.0, 0.0],
        [cube[0], cube[2], cube[3], 0.0],
    ]
}

fn accesses(values: &[u32], id: usize) -> [u32; 11] {
    let (other, [a, b]) = (id * 5 % 64, [0, 1].map(|index| values[id % 32 * 2 + index]));
    let (value, other) = (values[other], other as u32);
    let reduced = if id < 32 {
        a.wrapping_add(b)
    } else {
        (a as i32).min(b as i32).min(0) as u32
    };
    [
        value & 0xff,
        value & 0xffff,
        value,
        value,
        other,
        value,
        !other,
        !other,
        value,
        reduced,
        0,
    ]
}

pub fn all() -> Vec<Witness> {
    let with_scene = |name, input: Vec<u32>, expected: Vec<u32>, tolerance| Witness {
        has_scene: true,
        tolerance,
        ..Witness::new(name, 1, &[vec![0; 2 * HANDLES], input].concat(), expected)
    };
    let values = noise(64);
    let rows = (0..12).flat_map(|row| (0..64).flat_map(move |id| fetches(id)[row]));
    vec![
        with_scene(
            "texture_fetches",
            (0..64).flat_map(inputs).map(f32::to_bits).collect(),
            rows.map(f32::to_bits).collect(),
            Some(8),
        ),
        with_scene(
            "surface_accesses",
            values.clone(),
            (0..64).flat_map(|id| accesses(&values, id)).collect(),
            None,
        ),
    ]
}
