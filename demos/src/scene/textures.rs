//! The materials' textures: two arrays, with a layer for each [`Surface`].

use std::f32::consts::TAU;

use glam::{IVec2, Vec2, Vec3, Vec4, vec2, vec3};
use wgpu::util::DeviceExt;
use wgpu::{TextureFormat, TextureUsages};

use crate::random::{clouds, noise, number};
use crate::{Gpu, render};

const SIZE: usize = 256;

#[derive(Clone, Copy)]
pub enum Surface {
    Plain,
    Tiles,
    Marble,
    Wood,
    Hammered,
}

const SURFACES: [Surface; 5] = [
    Surface::Plain,
    Surface::Tiles,
    Surface::Marble,
    Surface::Wood,
    Surface::Hammered,
];

struct Texel {
    /// In sRGB.
    color: Vec3,
    /// In texels.
    height: f32,
    roughness: f32,
}

impl Surface {
    fn at(self, point: Vec2) -> Texel {
        let (color, height, roughness) = match self {
            Self::Plain => (Vec3::ONE, 0.0, 1.0),
            Self::Tiles => {
                let (tile, inside) = ((4.0 * point).as_ivec2(), (4.0 * point).fract());
                let face = (40.0 * inside.min(1.0 - inside).min_element() - 0.4).clamp(0.0, 1.0);
                let stone = if (tile.x + tile.y) % 2 == 0 {
                    vec3(0.8, 0.73, 0.63)
                } else {
                    vec3(0.6, 0.4, 0.33)
                };
                let wear = clouds(point, 8);
                let stone =
                    stone * (0.72 + 0.16 * number((tile.x + 4 * tile.y) as u32) + 0.35 * wear);
                (
                    Vec3::splat(0.25).lerp(stone, face),
                    0.8 * face + 1.2 * wear,
                    1.0 - face * (0.75 - 0.4 * wear),
                )
            }
            Self::Marble => {
                let vein = 1.0
                    - (TAU * (point.x + point.y) + 13.0 * clouds(point, 3))
                        .sin()
                        .abs();
                (
                    vec3(0.94, 0.92, 0.88).lerp(vec3(0.45, 0.45, 0.5), 0.7 * vein.powi(5)),
                    0.0,
                    0.8 + 0.2 * vein,
                )
            }
            Self::Wood => {
                let ring =
                    0.5 + 0.5 * (TAU * 9.0 * point.y + 16.0 * noise(point, IVec2::new(2, 4))).sin();
                let grain = 0.65 * ring * ring + 0.35 * noise(point, IVec2::new(6, 96));
                (
                    vec3(0.76, 0.5, 0.26).lerp(vec3(0.36, 0.18, 0.08), grain),
                    -0.2 * grain,
                    0.7 + 0.3 * grain,
                )
            }
            Self::Hammered => {
                let row = (12.0 * point.y).floor();
                let dent = vec2(12.0 * point.x + 0.5 * row, 12.0 * point.y).fract() - 0.5;
                let depth = dent.length_squared().min(0.25);
                (
                    Vec3::splat(1.0 - 0.5 * depth),
                    6.0 * depth,
                    0.8 + 0.8 * depth,
                )
            }
        };
        Texel {
            color,
            height,
            roughness,
        }
    }
}

/// Appends a layer with all its levels, each texel the mean of four.
fn add_levels(bytes: &mut Vec<u8>, mut texels: Vec<Vec4>) {
    for size in (0..=SIZE.ilog2()).map(|level| SIZE >> level) {
        bytes.extend(
            texels
                .iter()
                .flat_map(|texel| texel.to_array())
                .map(|channel| (255.0 * channel + 0.5) as u8),
        );
        let half = size / 2;
        let corners = (0..half * half).map(|index| 2 * (index / half * size + index % half));
        texels = corners
            .map(|corner| {
                [0, 1, size, size + 1]
                    .iter()
                    .map(|step| texels[corner + step])
                    .sum::<Vec4>()
                    / 4.0
            })
            .collect();
    }
}

/// The colours, and the details: two slopes and the roughness.
pub fn create(gpu: &Gpu) -> [wgpu::TextureView; 2] {
    let (mut colors, mut details) = (Vec::new(), Vec::new());
    let places = || (0..SIZE * SIZE).map(|index| (index % SIZE, index / SIZE));
    for surface in SURFACES {
        let texels = Vec::from_iter(
            places().map(|(x, y)| surface.at((vec2(x as f32, y as f32) + 0.5) / SIZE as f32)),
        );
        let at = |x: usize, y: usize| &texels[y % SIZE * SIZE + x % SIZE];
        let detail = |(x, y)| {
            let slope = vec2(at(x + 1, y).height, at(x, y + 1).height) - at(x, y).height;
            (0.5 - 0.5 * slope).extend(at(x, y).roughness).extend(1.0)
        };
        add_levels(&mut details, places().map(detail).collect());
        add_levels(
            &mut colors,
            texels.iter().map(|texel| texel.color.extend(1.0)).collect(),
        );
    }
    [
        (TextureFormat::Rgba8UnormSrgb, colors),
        (TextureFormat::Rgba8Unorm, details),
    ]
    .map(|(format, bytes)| {
        let mut descriptor =
            render::flat_texture([SIZE as u32; 2], format, TextureUsages::TEXTURE_BINDING);
        descriptor.size.depth_or_array_layers = SURFACES.len() as u32;
        descriptor.mip_level_count = SIZE.ilog2() + 1;
        let texture = gpu.device.create_texture_with_data(
            &gpu.queue,
            &descriptor,
            wgpu::util::TextureDataOrder::LayerMajor,
            &bytes,
        );
        texture.create_view(&Default::default())
    })
}
