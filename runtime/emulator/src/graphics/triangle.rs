//! A triangle on the screen: which samples it covers, and what it gives them.

/// Positions are rounded to this many parts of a pixel.
pub const SUBPIXELS: i64 = 256;

/// The first pixel of a rectangle, and the one beyond its last in both directions.
pub type Bounds = [[i32; 2]; 2];

pub fn intersection(a: Bounds, b: Bounds) -> Bounds {
    [
        [0, 1].map(|axis| a[0][axis].max(b[0][axis])),
        [0, 1].map(|axis| a[1][axis].min(b[1][axis])),
    ]
}

/// Vulkan's standard positions of a pixel's samples, in sixteenths.
pub fn sample_positions(samples: u32) -> &'static [[i64; 2]] {
    match samples {
        1 => &[[8, 8]],
        2 => &[[12, 12], [4, 4]],
        4 => &[[6, 2], [14, 6], [2, 10], [10, 14]],
        _ => &[
            [9, 5],
            [7, 11],
            [13, 9],
            [5, 3],
            [3, 13],
            [1, 7],
            [11, 15],
            [15, 1],
        ],
    }
}

/// The point of `pixel` at so many sixteenths, in subpixels.
#[inline]
pub fn within(pixel: [i32; 2], sixteenths: [i64; 2]) -> [i64; 2] {
    [0, 1].map(|axis| i64::from(pixel[axis]) * SUBPIXELS + sixteenths[axis] * (SUBPIXELS / 16))
}

/// A vertex on the screen.
#[derive(Clone, Copy)]
pub struct Point {
    /// In subpixels.
    pub position: [i64; 2],
    pub depth: f64,
    pub inverse_w: f64,
    /// The weights of the primitive's second and third vertex, in clip space and on the screen.
    pub perspective: [f64; 2],
    pub linear: [f64; 2],
}

/// The threads of its group at which a primitive's parameters were stored, and the layer that it chose.
#[derive(Clone, Copy)]
pub struct Source {
    pub vertices: [u8; 3],
    pub primitive: u8,
    pub layer: u32,
}

/// Positive if the points turn clockwise on the screen.
pub fn twice_area(points: [Point; 3]) -> i64 {
    let [[ax, ay], [bx, by], [cx, cy]] = points.map(|point| point.position);
    (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
}

/// A value at the first vertex, and its change along x and along y for each subpixel.
#[derive(Clone, Copy)]
struct Gradient([f64; 3]);

pub struct Triangle {
    /// The pixels that it may touch; never empty.
    pub bounds: Bounds,
    pub is_front: bool,
    pub source: Source,
    /// A point is inside if `a * x + b * y + c` is not negative for any of them.
    edges: [[i64; 3]; 3],
    origin: [i64; 2],
    depth: Gradient,
    inverse_w: Gradient,
    /// Divided by w.
    perspective: [Gradient; 2],
    linear: [Gradient; 2],
}

impl Triangle {
    /// The triangle between `points`, unless it has no area or misses `limits`.
    pub fn new(
        mut points: [Point; 3],
        limits: Bounds,
        is_front: bool,
        source: Source,
    ) -> Option<Self> {
        let area = twice_area(points);
        if area < 0 {
            points.swap(1, 2);
        }
        let positions = points.map(|point| point.position);
        let pixels =
            |axis: usize| positions.map(|position| position[axis].div_euclid(SUBPIXELS) as i32);
        let least = [0, 1].map(|axis| pixels(axis).into_iter().fold(i32::MAX, i32::min));
        let greatest = [0, 1].map(|axis| pixels(axis).into_iter().fold(i32::MIN, i32::max) + 1);
        let bounds = intersection(limits, [least, greatest]);
        if area == 0 || (0..2).any(|axis| bounds[0][axis] >= bounds[1][axis]) {
            return None;
        }
        let edges = [0, 1, 2].map(|index| {
            let ([x, y], [next_x, next_y]) = (positions[index], positions[(index + 1) % 3]);
            let (dx, dy) = (next_x - x, next_y - y);
            // A sample on an edge belongs to the triangle only if that is a top or a left edge.
            let is_top_left = dy < 0 || (dy == 0 && dx > 0);
            [-dy, dx, dy * x - dx * y - i64::from(!is_top_left)]
        });
        let [[bx, by], [cx, cy]] = [1, 2]
            .map(|index| [0, 1].map(|axis| (positions[index][axis] - positions[0][axis]) as f64));
        let gradient = |value: &dyn Fn(&Point) -> f64| {
            let (first, area) = (value(&points[0]), area.abs() as f64);
            let [b, c] = [1, 2].map(|index| value(&points[index]) - first);
            Gradient([first, (b * cy - c * by) / area, (c * bx - b * cx) / area])
        };
        Some(Self {
            bounds,
            is_front,
            source,
            edges,
            origin: positions[0],
            depth: gradient(&|point| point.depth),
            inverse_w: gradient(&|point| point.inverse_w),
            perspective: [0, 1]
                .map(|index| gradient(&|point| point.perspective[index] * point.inverse_w)),
            linear: [0, 1].map(|index| gradient(&|point| point.linear[index])),
        })
    }

    /// The greatest change of depth from one pixel to the next.
    pub fn depth_slope(&self) -> f64 {
        self.depth.0[1].abs().max(self.depth.0[2].abs()) * SUBPIXELS as f64
    }

    pub fn add_to_depth(&mut self, bias: f64) {
        self.depth.0[0] += bias;
    }

    /// Whether no edge has all of the square of `size` pixels from `corner` outside it.
    #[inline]
    pub fn may_touch(&self, corner: [i32; 2], size: i64) -> bool {
        let [x, y] = within(corner, [0; 2]);
        self.edges
            .iter()
            .all(|&[a, b, c]| a * x + b * y + c + (a.max(0) + b.max(0)) * size * SUBPIXELS >= 0)
    }

    /// The samples of `pixel` that it covers.
    #[inline]
    pub fn coverage(&self, pixel: [i32; 2], positions: &[[i64; 2]]) -> u8 {
        let mut covered = 0;
        for (sample, &position) in positions.iter().enumerate() {
            let [x, y] = within(pixel, position);
            let signs = self
                .edges
                .iter()
                .fold(0, |signs, &[a, b, c]| signs | (a * x + b * y + c));
            covered |= u8::from(signs >= 0) << sample;
        }
        covered
    }

    #[inline]
    fn value(&self, Gradient([first, along_x, along_y]): Gradient, [x, y]: [i64; 2]) -> f64 {
        first + along_x * (x - self.origin[0]) as f64 + along_y * (y - self.origin[1]) as f64
    }

    #[inline]
    pub fn depth(&self, at: [i64; 2]) -> f32 {
        self.value(self.depth, at) as f32
    }

    #[inline]
    pub fn w(&self, at: [i64; 2]) -> f32 {
        self.value(self.inverse_w, at).recip() as f32
    }

    /// The weights i and j, with the correction for perspective.
    #[inline]
    pub fn perspective(&self, at: [i64; 2]) -> [f32; 2] {
        let w = self.value(self.inverse_w, at).recip();
        self.perspective
            .map(|gradient| (self.value(gradient, at) * w) as f32)
    }

    #[inline]
    pub fn linear(&self, at: [i64; 2]) -> [f32; 2] {
        self.linear.map(|gradient| self.value(gradient, at) as f32)
    }
}
