//! What stands where, and what it is made of.

use std::f32::consts::TAU;

use glam::{Vec3, vec3};

use super::Controls;
use super::mesh::Shape;
use super::textures::Surface;

/// The position and the scale; the tint and the metalness; the turn, the roughness and the layer.
pub type Instance = [f32; 11];

pub const ATTRIBUTES: [wgpu::VertexAttribute; 3] =
    wgpu::vertex_attr_array![4 => Float32x4, 5 => Float32x4, 6 => Float32x3];

/// How many spheres `lit.wgsl` takes to dim the sky's light near objects.
pub const OCCLUDERS: usize = 8;

#[derive(Clone, Copy)]
struct Material {
    surface: Surface,
    tint: [f32; 3],
    metalness: f32,
    roughness: f32,
}

const fn matter(surface: Surface, tint: [f32; 3], roughness: f32) -> Material {
    Material {
        surface,
        tint,
        metalness: 0.0,
        roughness,
    }
}

const fn metal(surface: Surface, tint: [f32; 3], roughness: f32) -> Material {
    Material {
        metalness: 1.0,
        ..matter(surface, tint, roughness)
    }
}

const MARBLE: Material = matter(Surface::Marble, [1.0; 3], 0.45);

/// Where each touches the floor, and its radius.
const SPHERES: [([f32; 3], Material); 6] = [
    (
        [-2.0, 1.15, 0.56],
        matter(Surface::Plain, [0.62, 0.015, 0.02], 0.16),
    ),
    (
        [2.05, 1.0, 0.6],
        metal(Surface::Hammered, [0.95, 0.52, 0.36], 0.3),
    ),
    (
        [-0.75, 2.25, 0.36],
        metal(Surface::Plain, [0.9, 0.92, 0.95], 0.12),
    ),
    ([0.95, 2.3, 0.4], matter(Surface::Wood, [1.0; 3], 0.4)),
    (
        [3.35, -0.7, 0.45],
        matter(Surface::Marble, [0.06, 0.42, 0.26], 0.2),
    ),
    ([-2.5, -1.7, 0.6], matter(Surface::Marble, [1.0; 3], 0.25)),
];

const VASE: Vec3 = vec3(1.95, 0.0, -1.5);

pub struct Object {
    pub shape: Shape,
    pub instance: Instance,
}

fn object(
    shape: Shape,
    Vec3 { x, y, z }: Vec3,
    scale: f32,
    turn: f32,
    material: Material,
) -> Object {
    let Material {
        surface,
        tint: [red, green, blue],
        metalness,
        roughness,
    } = material;
    let layer = f32::from(surface as u8);
    Object {
        shape,
        instance: [
            x, y, z, scale, red, green, blue, metalness, turn, roughness, layer,
        ],
    }
}

/// Those of one shape are together, and the floor, which most others hide, is last.
pub fn all(controls: &Controls, seconds: f32) -> Vec<Object> {
    let gold = Material {
        metalness: controls.metalness,
        ..metal(Surface::Plain, [1.0, 0.71, 0.26], controls.roughness)
    };
    let mut objects = vec![
        object(
            Shape::Knot,
            vec3(0.0, 1.66, 0.0),
            1.0,
            0.3 + 0.3 * seconds,
            gold,
        ),
        object(Shape::Pedestal, Vec3::ZERO, 1.0, 0.0, MARBLE),
        object(
            Shape::Vase,
            VASE,
            1.6,
            0.0,
            matter(Surface::Marble, [0.03, 0.13, 0.6], 0.2),
        ),
    ];
    objects.extend(SPHERES.map(|([x, z, radius], material)| {
        object(Shape::Sphere, vec3(x, 0.0, z), radius, x, material)
    }));
    objects.extend((0u8..9).map(|index| {
        let (sine, cosine) = (TAU * (f32::from(index) - 4.0) / 16.0).sin_cos();
        object(
            Shape::Column,
            vec3(5.6 * sine, 0.0, -0.6 - 5.6 * cosine),
            1.0,
            index.into(),
            MARBLE,
        )
    }));
    objects.push(object(
        Shape::Floor,
        Vec3::ZERO,
        1.0,
        0.0,
        matter(Surface::Tiles, [1.0; 3], 1.0),
    ));
    objects
}

/// Centres and radii.
pub fn occluders() -> [[f32; 4]; OCCLUDERS] {
    let mut occluders = [[0.0, 1.5, 0.0, 0.7]; OCCLUDERS];
    occluders[SPHERES.len()] = [VASE.x, 0.55, VASE.z, 0.5];
    for (occluder, ([x, z, radius], _)) in occluders.iter_mut().zip(SPHERES) {
        *occluder = [x, radius, z, radius];
    }
    occluders
}
