//! From clip space to triangles on the screen. Points and lines become two triangles each.
//!
//! The sides of the view are left to the scissor, and only what passes a wide guard band is cut.

use hotshade_device::{DepthBias, Error, Face, Viewport, Winding};

use super::targets::Targets;
use super::triangle::{Bounds, Point, SUBPIXELS, Source, Triangle, intersection, twice_area};
use super::{Drawing, refuse};
use crate::lanes::lanes_of;

/// A viewport lies within this many pixels of the origin.
const VIEWPORT_RANGE: f32 = 32768.0;

/// How far from the viewport's centre a vertex may lie, in pixels.
const GUARD_BAND: f64 = 65536.0;

/// Keeps the division by w finite.
const LEAST_W: f64 = 1e-30;

/// The hardware's greatest point size.
const LARGEST_POINT: f32 = 8191.875;

/// What a vertex shader exported for one vertex.
#[derive(Clone, Copy)]
pub struct Corner {
    pub position: [f32; 4],
    pub size: f32,
    pub layer: Option<u32>,
    pub distances: [f32; 8],
}

impl Default for Corner {
    fn default() -> Self {
        Self {
            position: [0.0; 4],
            size: 1.0,
            layer: None,
            distances: [0.0; 8],
        }
    }
}

/// A vertex of a clipped primitive: its position, and then the weights of the primitive's own vertices.
type Clipped = [f64; 7];

/// The state that places primitives on the screen.
pub struct Screen {
    centre: [f64; 3],
    scale: [f64; 3],
    /// The least and the greatest depth of the viewport.
    pub depth_range: [f32; 2],
    /// The pixels that may be drawn.
    pub bounds: Bounds,
    /// A position is inside if its product with each of these, plus the fifth number, is not negative.
    planes: Vec<[f64; 5]>,
    /// A bit for each distance that clips, and for each that culls.
    distances: [u8; 2],
    draws_rectangles: bool,
    front_face: Winding,
    cull: Option<Face>,
    outlines: bool,
    bias: DepthBias,
    /// The smallest step of the depth format, unless it is a float.
    depth_step: Option<f64>,
}

impl Screen {
    pub fn new(drawing: &Drawing<'_>, targets: &Targets<'_>) -> Result<Self, Error> {
        let state = &drawing.state;
        let whole = targets.size.map(|size| Viewport {
            origin: [0.0; 2],
            size: size.map(|size| size as f32),
            depths: [0.0, 1.0],
        });
        let Some(Viewport {
            origin,
            size,
            depths,
        }) = state.viewport.or(whole)
        else {
            return refuse("it has neither an attachment nor a viewport");
        };
        let far = [0, 1].map(|axis| origin[axis] + size[axis]);
        let fits = origin
            .iter()
            .chain(&far)
            .all(|edge| edge.abs() <= VIEWPORT_RANGE);
        if !(fits && depths.iter().all(|depth| (0.0..=1.0).contains(depth))) {
            return refuse(format!(
                "its viewport must lie within {VIEWPORT_RANGE} pixels of the origin, with depths from 0 to 1"
            ));
        }
        // The pixels whose centres are inside.
        let pixels = |edges: [f32; 2]| edges.map(|edge| ((edge - 0.5).ceil() as i32).max(0));
        let mut bounds = [f32::min, f32::max]
            .map(|pick| pixels([0, 1].map(|axis| pick(origin[axis], far[axis]))));
        let limit = |corner: [u32; 2]| corner.map(|part| part.min(VIEWPORT_RANGE as u32) as i32);
        if let Some(size) = targets.size {
            bounds = intersection(bounds, [[0; 2], limit(size)]);
        }
        if let Some(scissor) = state.scissor {
            let end = [0, 1].map(|axis| scissor.origin[axis].saturating_add(scissor.size[axis]));
            bounds = intersection(bounds, [limit(scissor.origin), limit(end)]);
        }
        let [x, y] = size.map(|size| f64::from(size) / 2.0);
        let mut planes = vec![[0.0, 0.0, 0.0, 1.0, -LEAST_W]];
        if !state.unclipped_depth {
            planes.extend([[0.0, 0.0, 1.0, 0.0, 0.0], [0.0, 0.0, -1.0, 1.0, 0.0]]);
        }
        for sign in [1.0, -1.0] {
            planes.extend([
                [sign * x, 0.0, 0.0, GUARD_BAND, 0.0],
                [0.0, sign * y, 0.0, GUARD_BAND, 0.0],
            ]);
        }
        Ok(Self {
            centre: [
                f64::from(origin[0]) + x,
                f64::from(origin[1]) + y,
                depths[0].into(),
            ],
            scale: [x, -y, f64::from(depths[1]) - f64::from(depths[0])],
            depth_range: drawing
                .depth_clamp
                .unwrap_or([depths[0].min(depths[1]), depths[0].max(depths[1])]),
            bounds,
            planes,
            distances: drawing.vertex.shader.registers.distances(),
            draws_rectangles: drawing.draws_rectangles,
            front_face: state.front_face,
            cull: state.cull,
            outlines: state.outlines,
            bias: state.depth_bias,
            depth_step: targets.depth_step(),
        })
    }

    /// Appends the triangles that cover the primitive with these `corners`.
    pub fn set_up(&self, corners: &[Corner], source: Source, triangles: &mut Vec<Triangle>) {
        let [clip, cull] = self.distances.map(u32::from);
        let is_culled = |index: usize| corners.iter().all(|corner| corner.distances[index] < 0.0);
        let is_beyond = |axis: usize, sign: f32| {
            corners
                .iter()
                .all(|corner| sign * corner.position[axis] > corner.position[3])
        };
        if lanes_of(clip | cull).any(is_culled)
            || (0..2).any(|axis| is_beyond(axis, 1.0) || is_beyond(axis, -1.0))
            || !corners
                .iter()
                .flat_map(|corner| corner.position)
                .all(f32::is_finite)
        {
            return;
        }
        let mut polygon = Vec::from_iter(corners.iter().enumerate().map(|(index, corner)| {
            std::array::from_fn(|part| {
                corner
                    .position
                    .get(part)
                    .map_or((part == 4 + index).into(), |&value| value.into())
            })
        }));
        for plane in &self.planes {
            cut(&mut polygon, corners.len(), |vertex| {
                (0..4).map(|axis| plane[axis] * vertex[axis]).sum::<f64>() + plane[4]
            });
        }
        for index in lanes_of(clip) {
            let share = |vertex: &Clipped, corner: usize| {
                vertex[4 + corner] * f64::from(corners[corner].distances[index])
            };
            cut(&mut polygon, corners.len(), |vertex| {
                (0..corners.len()).map(|corner| share(vertex, corner)).sum()
            });
        }
        let points = Vec::from_iter(polygon.iter().map(|vertex| self.project(vertex, corners)));
        let (points, is_front) = match (corners, &points[..]) {
            ([corner], &[point]) => (square(point, corner.size), true),
            ([_, _], &[start, end]) => (parallelogram(start, end), true),
            ([_, _, _], &[a, b, c]) if self.draws_rectangles => (rectangle(a, b, c), true),
            ([_, _, _], _) => return self.set_up_polygon(&points, source, triangles),
            _ => return,
        };
        triangles.extend(self.halves(points, is_front, source));
    }

    fn halves(
        &self,
        quad: [Point; 4],
        is_front: bool,
        source: Source,
    ) -> impl Iterator<Item = Triangle> {
        let half = move |fan: [usize; 3]| {
            Triangle::new(fan.map(|at| quad[at]), self.bounds, is_front, source)
        };
        [[0, 1, 2], [0, 2, 3]].into_iter().filter_map(half)
    }

    fn set_up_polygon(&self, points: &[Point], source: Source, triangles: &mut Vec<Triangle>) {
        let fan = || (2..points.len()).map(|last| [points[0], points[last - 1], points[last]]);
        let area: i64 = fan().map(twice_area).sum();
        let is_front = (area > 0) == (self.front_face == Winding::Clockwise);
        if self.cull == Some(if is_front { Face::Front } else { Face::Back }) {
            return;
        }
        if self.outlines {
            let face = fan().find_map(|three| Triangle::new(three, self.bounds, is_front, source));
            let bias = face.map_or(0.0, |face| self.bias(&face, points));
            for (&start, &end) in points.iter().zip(points.iter().cycle().skip(1)) {
                for mut half in self.halves(parallelogram(start, end), is_front, source) {
                    half.add_to_depth(bias);
                    triangles.push(half);
                }
            }
            return;
        }
        // Rounding may turn a sliver of the fan over, and it would then cover its neighbour.
        for three in fan().filter(|&three| twice_area(three).signum() == area.signum()) {
            if let Some(mut triangle) = Triangle::new(three, self.bounds, is_front, source) {
                triangle.add_to_depth(self.bias(&triangle, points));
                triangles.push(triangle);
            }
        }
    }

    fn bias(&self, triangle: &Triangle, points: &[Point]) -> f64 {
        let greatest = points
            .iter()
            .map(|point| point.depth.abs() as f32)
            .fold(0.0, f32::max);
        let step = self
            .depth_step
            .unwrap_or(f64::from(greatest.next_up() - greatest));
        let bias = f64::from(self.bias.constant) * step
            + f64::from(self.bias.slope) * triangle.depth_slope();
        match f64::from(self.bias.clamp) {
            clamp if clamp > 0.0 => bias.min(clamp),
            clamp if clamp < 0.0 => bias.max(clamp),
            _ => bias,
        }
    }

    fn project(&self, vertex: &Clipped, corners: &[Corner]) -> Point {
        let inverse_w = vertex[3].max(LEAST_W).recip();
        let [x, y, depth] =
            [0, 1, 2].map(|axis| self.centre[axis] + self.scale[axis] * vertex[axis] * inverse_w);
        let own_w = |corner: usize| {
            corners
                .get(corner)
                .map_or(0.0, |corner| f64::from(corner.position[3]))
        };
        Point {
            // Cancellation may leave a vertex a little outside the band that it was cut to.
            position: [x, y].map(|part| {
                (part.clamp(-2.0 * GUARD_BAND, 2.0 * GUARD_BAND) * SUBPIXELS as f64)
                    .round_ties_even() as i64
            }),
            depth,
            inverse_w,
            perspective: [vertex[5], vertex[6]],
            linear: [1, 2].map(|corner| vertex[4 + corner] * own_w(corner) * inverse_w),
        }
    }
}

/// Keeps the part of `polygon` where `distance` is not negative. It came from a primitive of `corners`.
fn cut(polygon: &mut Vec<Clipped>, corners: usize, distance: impl Fn(&Clipped) -> f64) {
    if polygon.iter().all(|vertex| distance(vertex) >= 0.0) {
        return;
    }
    let mut kept = Vec::new();
    for (index, vertex) in polygon.iter().enumerate() {
        let is_inside = distance(vertex) >= 0.0;
        kept.extend(is_inside.then_some(vertex));
        let next = &polygon[(index + 1) % polygon.len()];
        let has_edge = corners == 3 || index + 1 < polygon.len();
        if has_edge && is_inside != (distance(next) >= 0.0) {
            // Always from the inside, so that neighbours cut their common edge at the same point.
            let (from, to) = if is_inside {
                (vertex, next)
            } else {
                (next, vertex)
            };
            let share = distance(from) / (distance(from) - distance(to));
            let crossing: Clipped =
                std::array::from_fn(|part| from[part] + share * (to[part] - from[part]));
            kept.extend(share.is_finite().then_some(crossing));
        }
    }
    *polygon = kept;
}

fn moved(point: Point, [x, y]: [i64; 2]) -> Point {
    Point {
        position: [point.position[0] + x, point.position[1] + y],
        ..point
    }
}

fn square(centre: Point, size: f32) -> [Point; 4] {
    let half = (size.clamp(0.0, LARGEST_POINT) * SUBPIXELS as f32 / 2.0) as i64;
    // The weights count across the point, whose three vertices are the same.
    [[0, 0], [1, 0], [1, 1], [0, 1]].map(|corner: [i64; 2]| {
        let weights = corner.map(|side| side as f64);
        Point {
            perspective: weights,
            linear: weights,
            ..moved(centre, corner.map(|side| (2 * side - 1) * half))
        }
    })
}

/// The first point has the right angle, and all values change evenly towards the missing corner.
fn rectangle(a: Point, b: Point, c: Point) -> [Point; 4] {
    let opposite = Point {
        position: [0, 1].map(|axis| b.position[axis] + c.position[axis] - a.position[axis]),
        depth: b.depth + c.depth - a.depth,
        inverse_w: a.inverse_w,
        perspective: [1.0; 2],
        linear: [1.0; 2],
    };
    [a, b, opposite, c]
}

/// A line is one pixel wide along its minor axis.
fn parallelogram(start: Point, end: Point) -> [Point; 4] {
    let [width, height] = [0, 1].map(|axis| start.position[axis].abs_diff(end.position[axis]));
    let [x, y] = if width >= height {
        [0, SUBPIXELS / 2]
    } else {
        [SUBPIXELS / 2, 0]
    };
    [
        moved(start, [-x, -y]),
        moved(end, [-x, -y]),
        moved(end, [x, y]),
        moved(start, [x, y]),
    ]
}
