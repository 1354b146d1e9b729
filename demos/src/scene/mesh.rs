//! The scene's shapes, all made of parametric surfaces.

use std::f32::consts::{PI, TAU};
use std::ops::Range;

use glam::{Vec2, Vec3, vec2, vec3};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Floor,
    Sphere,
    Knot,
    Pedestal,
    Column,
    Vase,
}

/// The position, the normal, the tangent and the texture coordinates.
pub type Vertex = [f32; 11];

pub const ATTRIBUTES: [wgpu::VertexAttribute; 4] =
    wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x3, 3 => Float32x2];

#[derive(Default)]
pub struct Mesh {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
}

/// A point at this radius and height, a share of a turn around the y axis.
fn turned(turn: f32, profile: Vec2) -> Vec3 {
    let (sine, cosine) = (TAU * turn).sin_cos();
    vec3(profile.x * cosine, profile.y, -profile.x * sine)
}

/// A tube that winds three times through a ring as it goes twice around it.
fn knot(at: Vec2) -> Vec3 {
    let outwards = |along: f32| turned(2.0 * along, Vec2::from_angle(3.0 * TAU * along));
    let center = |along: f32| turned(2.0 * along, vec2(0.62, 0.0)) + 0.3 * outwards(along);
    let forwards = (center(at.x + 0.002) - center(at.x - 0.002)).normalize();
    let (sine, cosine) = (TAU * at.y).sin_cos();
    let point =
        center(at.x) + 0.17 * (cosine * outwards(at.x) - sine * forwards.cross(outwards(at.x)));
    // Stood on its edge.
    vec3(point.z, point.x, point.y)
}

impl Mesh {
    /// Gives the shape's indices.
    pub fn add(&mut self, shape: Shape) -> Range<u32> {
        let first = self.indices.len() as u32;
        match shape {
            Shape::Floor => self.surface([12, 12], |at| {
                (vec3(at.x - 0.5, 0.0, 0.5 - at.y) * 120.0, at * 40.0)
            }),
            Shape::Sphere => self.surface([40, 20], |at| {
                (
                    turned(at.x, Vec2::from_angle(PI * (at.y - 0.5))) + Vec3::Y,
                    at * vec2(2.0, 1.0),
                )
            }),
            Shape::Knot => self.surface([180, 16], |at| (knot(at), at * vec2(10.0, 1.0))),
            Shape::Pedestal => self.lathe(
                64,
                &[
                    [1.35, 0.0],
                    [1.35, 0.11],
                    [1.32, 0.14],
                    [1.05, 0.14],
                    [1.05, 0.26],
                    [1.02, 0.29],
                    [0.75, 0.29],
                    [0.68, 0.36],
                    [0.68, 0.52],
                    [0.78, 0.58],
                    [0.78, 0.65],
                    [0.0, 0.65],
                ],
            ),
            Shape::Column => self.column(),
            Shape::Vase => self.surface([32, 32], |at| {
                let radius = 0.2
                    + 0.17 * (6.6 * at.y - 0.7).sin() * (1.0 - 0.55 * at.y)
                    + 0.05 * (1.0 - at.y);
                (turned(at.x, vec2(radius, at.y)), at * vec2(2.0, 1.0))
            }),
        }
        first..self.indices.len() as u32
    }

    fn column(&mut self) {
        self.lathe(
            24,
            &[
                [0.48, 0.0],
                [0.48, 0.14],
                [0.4, 0.16],
                [0.42, 0.24],
                [0.28, 0.32],
            ],
        );
        self.surface([72, 2], |at| {
            let radius = 0.31 - 0.05 * at.y + 0.014 * (12.0 * TAU * at.x).cos();
            (
                turned(at.x, vec2(radius, 0.28 + 2.7 * at.y)),
                at * vec2(1.0, 1.5),
            )
        });
        self.lathe(
            24,
            &[
                [0.24, 2.94],
                [0.33, 3.0],
                [0.3, 3.05],
                [0.44, 3.18],
                [0.44, 3.3],
                [0.0, 3.3],
            ],
        );
    }

    /// Turns a line of radii and heights around the y axis. Its corners stay sharp.
    fn lathe(&mut self, sides: u32, profile: &[[f32; 2]]) {
        for ends in profile.windows(2) {
            self.surface([sides, 1], |at| {
                let point = turned(at.x, Vec2::from(ends[0]).lerp(ends[1].into(), at.y));
                (point, 0.45 * (vec2(point.x, point.z) + point.y))
            });
        }
    }

    /// `point` gives a position and its texture coordinates for each place in the unit square.
    fn surface(&mut self, [columns, rows]: [u32; 2], point: impl Fn(Vec2) -> (Vec3, Vec2)) {
        const STEP: f32 = 1e-3;
        let first = self.vertices.len() as u32;
        for (row, column) in
            (0..=rows).flat_map(|row| (0..=columns).map(move |column| (row, column)))
        {
            let at = vec2(column as f32 / columns as f32, row as f32 / rows as f32);
            // At a pole, the slope is taken just beside it.
            let near = vec2(at.x, at.y.clamp(5.0 * STEP, 1.0 - 5.0 * STEP));
            let slope = |axis: Vec2| {
                (point(near + STEP * axis).0 - point(near - STEP * axis).0).normalize()
            };
            let (Vec3 { x, y, z }, uv) = point(at);
            let tangent = slope(Vec2::X);
            let normal = tangent.cross(slope(Vec2::Y)).normalize();
            self.vertices.push([
                x, y, z, normal.x, normal.y, normal.z, tangent.x, tangent.y, tangent.z, uv.x, uv.y,
            ]);
            if row < rows && column < columns {
                let (here, above) = (first + row * (columns + 1) + column, columns + 1);
                self.indices
                    .extend([0, 1, above + 1, 0, above + 1, above].map(|step| here + step));
            }
        }
    }
}
