//! The built-ins that take a sampler.
//!
//! CUDA gathers only from plain 2D arrays and never compares, so both read four texels one by one.

use arrayvec::ArrayVec;
use hotshade_isa::abi::{ViewDimension, nvidia};

use super::Lowering;
use super::cube::{self, Face};
use crate::abi::{TextureProperty, descriptor_word};
use crate::ir::{ImageAccess, ImageAction, Level, Op, Value};

/// The steps from the first texel of a footprint to each, in the order of a gather.
const CORNERS: [[usize; 2]; 4] = [[0, 1], [1, 1], [1, 0], [0, 0]];

/// One channel of the texels around a point, and how far the point is from the first towards the others.
struct Footprint {
    texels: [Value; 4],
    shares: [Value; 2],
}

impl Lowering<'_> {
    pub(super) fn sample(&mut self) -> [Value; 4] {
        let (access, is_bound) = (self.request.access, self.is_bound());
        let texel = match access.action {
            ImageAction::Gather => {
                let texels = self.footprint(Value::ZERO, is_bound).texels;
                texels.map(|texel| {
                    if access.compares {
                        self.compare(texel)
                    } else {
                        texel
                    }
                })
            }
            _ if access.compares => [
                self.compare_filtered(is_bound),
                Value::ZERO,
                Value::ZERO,
                Value::ZERO,
            ],
            _ => self.filtered(is_bound),
        };
        self.zero_unless(is_bound, texel)
    }

    fn is_bound(&mut self) -> Value {
        if !self.request.may_be_unbound {
            return Value::TRUE;
        }
        let width = self.size(0, Value::ZERO);
        self.b.binary(Op::INe, width, Value::ZERO)
    }

    fn sampler_word(&mut self, index: u32) -> Value {
        let group = self.request.access.sampler_group;
        descriptor_word(self.b, group, self.request.sampler, index)
    }

    /// For magnifying and for minifying.
    fn states(&mut self) -> [Value; 2] {
        let both = self.sampler_word(nvidia::STATES_WORD);
        [
            self.b.binary_with(Op::And, both, 0xffff),
            self.b.binary_with(Op::UShr, both, 16),
        ]
    }

    fn handle(&mut self, state: Value) -> Value {
        let table = [0, 1].map(|word| self.view_word(nvidia::HANDLES_WORD + word));
        let is_bound = self.is_bound();
        self.b.load_through(table, state, is_bound)
    }

    /// The level of detail within the view, and whether it minifies.
    fn level_of_detail(&mut self) -> (Value, Value) {
        let [least, greatest] = [0, 1].map(|word| self.sampler_word(nvidia::LOD_WORD + word));
        let lod = match self.request.access.level {
            Level::Exact => self.b.clamp(self.request.level, least, greatest),
            Level::Gradients => {
                let lod = self.lod_of_gradients();
                self.b.clamp(lod, least, greatest)
            }
            _ => least,
        };
        let levels = TextureProperty::Levels.load(self.b, self.request);
        let last = self.b.binary(Op::ISub, levels, Value::ONE);
        let last = self.b.unary(Op::UToF, last);
        (
            self.b.binary(Op::FMin, lod, last),
            self.b.binary(Op::FLt, Value::ZERO, lod),
        )
    }

    fn lod_of_gradients(&mut self) -> Value {
        let axes = self.dimension.axes();
        let [along_x, along_y] = self.request.gradients.map(|mut gradient| {
            if self.dimension.is_cube() {
                gradient = self.gradient_on_face(gradient);
            }
            (0..axes).fold(Value::ZERO, |sum, axis| {
                let size = self.size(axis, Value::ZERO);
                let size = self.b.unary(Op::UToF, size);
                let texels = self.b.binary(Op::FMul, gradient[axis], size);
                self.b.mul_add(texels, texels, sum)
            })
        });
        let squared = self.b.binary(Op::FMax, along_x, along_y);
        let twice = self.b.unary(Op::FLog2, squared);
        self.b.scale(twice, 0.5)
    }

    /// The quotient rule, for coordinates that run from zero to one.
    fn gradient_on_face(&mut self, gradient: [Value; 3]) -> [Value; 3] {
        let (b, direction) = (&mut *self.b, self.request.coordinates);
        let face = Face::of(b, direction);
        let scale = cube::scale_of(b, direction);
        let point = cube::normalized(b, direction);
        let point = face.parts(b, point);
        let change = face.parts(b, gradient);
        let half = b.scale(scale, 0.5);
        [0, 1, 2].map(|axis| {
            let numerator = b.mul_subtract(point[axis], change[2], change[axis]);
            b.binary(Op::FMul, numerator, half)
        })
    }

    /// The request's coordinates; a 1D texture is one row.
    fn coordinates(&mut self) -> [Value; 3] {
        let mut coordinates = self.request.coordinates;
        if self.dimension.coordinates() == 1 {
            coordinates[1] = self.b.float(0.5);
        }
        coordinates
    }

    fn layer(&mut self) -> Value {
        let mut layer = self.request.layer;
        if layer != Value::ZERO {
            let layers = self.size(2, Value::ZERO);
            let last = self.b.binary(Op::ISub, layers, Value::ONE);
            layer = self.b.binary(Op::UMin, layer, last);
        }
        // A view of cubes has an array of its own.
        if self.dimension.is_cube() {
            return layer;
        }
        let first = self.view_word(nvidia::FIRST_LAYER_WORD);
        self.b.binary(Op::IAdd, first, layer)
    }

    /// One instruction. `lod` counts from the view's first level.
    fn fetch(
        &mut self,
        state: Value,
        guard: Value,
        point: [Value; 3],
        lod: Value,
        offsets: Value,
    ) -> [Value; 4] {
        let mut operands = ArrayVec::<Value, 6>::new();
        match self.dimension {
            ViewDimension::D3 => operands.extend(point),
            dimension if dimension.is_cube() => {
                operands.push(self.layer());
                operands.extend(cube::normalized(self.b, point));
            }
            _ => operands.extend([self.layer(), point[0], point[1]]),
        }
        let first_level = self.view_word(nvidia::FIRST_LEVEL_WORD);
        let first_level = self.b.unary(Op::UToF, first_level);
        operands.push(if lod == Value::ZERO {
            first_level
        } else {
            self.b.binary(Op::FAdd, first_level, lod)
        });
        let access = ImageAccess {
            has_offset: offsets != Value::ZERO,
            ..self.plain_access(ImageAction::Sample)
        };
        operands.extend(access.has_offset.then_some(offsets));
        let handle = self.handle(state);
        self.instruction(access, handle, guard, &operands)
    }

    fn filtered(&mut self, is_bound: Value) -> [Value; 4] {
        let ((lod, minifies), [magnifying, minifying], point) =
            (self.level_of_detail(), self.states(), self.coordinates());
        let offsets = (0..3).fold(Value::ZERO, |packed, axis| {
            let field = self.b.binary_with(Op::And, self.request.offset[axis], 0xf);
            let placed = self.b.binary_with(Op::Shl, field, 4 * axis as u32);
            self.b.binary(Op::Or, packed, placed)
        });
        if self.request.access.level != Level::Gradients && self.request.level.is_constant() {
            let state = self.b.select(minifies, minifying, magnifying);
            let texel = self.fetch(state, is_bound, point, lod, offsets);
            return self.with_alpha(texel);
        }
        // A handle is the same for all lanes. With most samplers, no lane takes the second.
        let differ = self.b.binary(Op::INe, magnifying, minifying);
        let takes_second = self.b.binary(Op::And, minifies, differ);
        let second_guard = self.b.binary(Op::And, takes_second, is_bound);
        let [first, second] = [(magnifying, is_bound), (minifying, second_guard)]
            .map(|(state, guard)| self.fetch(state, guard, point, lod, offsets));
        let texel = [0, 1, 2, 3]
            .map(|channel| self.b.select(takes_second, second[channel], first[channel]));
        self.with_alpha(texel)
    }

    /// `level` is a whole number, as a float.
    fn footprint(&mut self, level: Value, guard: Value) -> Footprint {
        let (mut point, whole_level) = (self.coordinates(), self.b.unary(Op::FToU, level));
        let face = self.dimension.is_cube().then(|| Face::of(self.b, point));
        if let Some(face) = face {
            let direction = cube::normalized(self.b, point);
            point = face
                .parts(self.b, direction)
                .map(|part| self.b.scale_and_offset(part, 0.5, 0.5));
        }
        let [(columns, across), (rows, down)] =
            [0, 1].map(|axis| self.centres_around(point[axis], axis, whole_level));
        let [state, _] = self.states();
        let state = self
            .b
            .binary_with(Op::And, state, !(nvidia::LINEAR | nvidia::LINEAR_LEVELS));
        let centres = CORNERS.map(|[x, y]| {
            [columns[x], rows[y]].map(|part| {
                if face.is_some() {
                    self.b.scale_and_offset(part, 2.0, -1.0)
                } else {
                    part
                }
            })
        });
        let mut texels = centres.map(|[u, v]| {
            let point = face.map_or([u, v, Value::ZERO], |face| face.direction(self.b, [u, v]));
            let texel = self.fetch(state, guard, point, level, Value::ZERO);
            self.with_alpha(texel)[usize::from(self.request.access.component)]
        });
        if face.is_some() && !self.request.has_integers {
            texels = self.with_cube_corner(texels, centres);
        }
        Footprint {
            texels,
            shares: [across, down],
        }
    }

    /// The centres of the two texels around `coordinate`, and the share of the second.
    fn centres_around(
        &mut self,
        coordinate: Value,
        axis: usize,
        level: Value,
    ) -> ([Value; 2], Value) {
        let size = self.size(axis, level);
        let (b, offset) = (&mut *self.b, self.request.offset[axis]);
        let size = b.unary(Op::UToF, size);
        let minus_half = b.float(-0.5);
        let offset = b.unary(Op::IToF, offset);
        let position = b.mul_add(coordinate, size, minus_half);
        let texel = b.unary(Op::FRcp, size);
        let below = b.unary(Op::FFloor, position);
        let centres = [0.5f32, 1.5].map(|step| {
            let step = b.binary_with(Op::FAdd, offset, step.to_bits());
            let centre = b.binary(Op::FAdd, below, step);
            b.binary(Op::FMul, centre, texel)
        });
        (centres, b.subtract(position, below))
    }

    /// Only three texels meet at a corner of a cube. Their mean stands for the fourth.
    fn with_cube_corner(&mut self, texels: [Value; 4], centres: [[Value; 2]; 4]) -> [Value; 4] {
        let (b, one) = (&mut *self.b, 1f32.to_bits());
        [0, 1, 2, 3].map(|index| {
            let [u, v] = centres[index].map(|part| b.unary(Op::FAbs, part));
            let nearer = b.binary(Op::FMin, u, v);
            let exists = b.binary_with(Op::FLe, nearer, one);
            let sum = b.binary(Op::FAdd, texels[(index + 1) % 4], texels[(index + 3) % 4]);
            let sum = b.binary(Op::FAdd, sum, texels[(index + 2) % 4]);
            let mean = b.scale(sum, 1.0 / 3.0);
            b.select(exists, texels[index], mean)
        })
    }

    fn has_bit(&mut self, word: Value, bit: u32) -> Value {
        let masked = self.b.binary_with(Op::And, word, bit);
        self.b.binary(Op::INe, masked, Value::ZERO)
    }

    /// One if the sampler's test of the reference against `depth` holds, and otherwise zero.
    fn compare(&mut self, depth: Value) -> Value {
        let clamps = self.view_word(nvidia::CLAMPS_REFERENCE_WORD);
        let outcomes = self.sampler_word(nvidia::COMPARISON_WORD);
        let clamps = self.b.binary(Op::INe, clamps, Value::ZERO);
        let one = self.b.float(1.0);
        let [if_less, if_equal, if_greater] = [1, 2, 4].map(|bit| {
            let holds = self.has_bit(outcomes, bit);
            self.b.select(holds, one, Value::ZERO)
        });
        let clamped = self.b.unary(Op::FSaturate, self.request.reference);
        let reference = self.b.select(clamps, clamped, self.request.reference);
        let [is_less, is_equal] = [Op::FLt, Op::FEq].map(|op| self.b.binary(op, reference, depth));
        let otherwise = self.b.select(is_equal, if_equal, if_greater);
        self.b.select(is_less, if_less, otherwise)
    }

    /// `share` if the filter is linear, and otherwise the nearer of zero and one. `tie` is the comparison
    /// that says which a half is.
    fn weight(&mut self, is_linear: Value, share: Value, tie: Op) -> Value {
        let (half, one) = (self.b.float(0.5), self.b.float(1.0));
        let is_second = self.b.binary(tie, half, share);
        let nearest = self.b.select(is_second, one, Value::ZERO);
        self.b.select(is_linear, share, nearest)
    }

    fn compare_filtered(&mut self, is_bound: Value) -> Value {
        let ((lod, minifies), [magnifying, minifying]) = (self.level_of_detail(), self.states());
        let state = self.b.select(minifies, minifying, magnifying);
        let [is_linear, blends] =
            [nvidia::LINEAR, nvidia::LINEAR_LEVELS].map(|bit| self.has_bit(state, bit));
        let fine = self.b.unary(Op::FFloor, lod);
        let share = self.b.subtract(lod, fine);
        let coarse = self.b.binary_with(Op::FAdd, fine, 1f32.to_bits());
        let share = self.weight(blends, share, Op::FLt);
        let needs_coarse = self.b.binary(Op::FLt, Value::ZERO, share);
        let coarse_guard = self.b.binary(Op::And, needs_coarse, is_bound);
        let [fine, coarse] = [(fine, is_bound), (coarse, coarse_guard)].map(|(level, guard)| {
            let Footprint { texels, shares } = self.footprint(level, guard);
            let [lower_left, lower_right, upper_right, upper_left] =
                texels.map(|depth| self.compare(depth));
            let [across, down] = shares.map(|share| self.weight(is_linear, share, Op::FLe));
            let upper = self.b.mix(upper_left, upper_right, across);
            let lower = self.b.mix(lower_left, lower_right, across);
            self.b.mix(upper, lower, down)
        });
        let blended = self.b.mix(fine, coarse, share);
        self.b.select(needs_coarse, blended, fine)
    }
}
