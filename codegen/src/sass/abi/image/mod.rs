//! Texture built-ins in terms of what CUDA's handles can do, as `docs/abi.md` lays it out.
//!
//! A handle names a whole texture and one filter, so the code adds the view's first level and layer,
//! clamps the level of detail, checks bounds, compares depths and converts storage formats.
//!
//! The `Tuple` of an instruction made here has the handle, the guard as a word, the point, and then the rest.

mod cube;
mod sample;
mod storage;

use hotshade_isa::abi::{ViewDimension, nvidia};

use crate::abi::{TextureProperty, descriptor_word};
use crate::builder::{Builder, ImageRequest};
use crate::ir::{ImageAccess, ImageAction, Op, Value};

/// One built-in, while it is being built.
struct Lowering<'a> {
    b: &'a mut Builder,
    request: &'a ImageRequest,
    dimension: ViewDimension,
}

pub fn lower_image(b: &mut Builder, request: &ImageRequest) -> [Value; 4] {
    let access = request.access;
    let mut lowering = Lowering {
        b,
        request,
        dimension: access.dimension,
    };
    match access.format {
        _ if access.has_sampler() => lowering.sample(),
        Some(format) => lowering.access_storage(format),
        None => lowering.load(),
    }
}

impl Lowering<'_> {
    fn view_word(&mut self, index: u32) -> Value {
        let group = self.request.access.texture_group;
        descriptor_word(self.b, group, self.request.texture, index)
    }

    /// Of the view's `level`. For an array, the third is its length.
    fn size(&mut self, axis: usize, level: Value) -> Value {
        let size = TextureProperty::Size(axis as u32).load(self.b, self.request);
        if level == Value::ZERO {
            return size;
        }
        let halved = self.b.binary(Op::UShr, size, level);
        self.b.binary(Op::UMax, halved, Value::ONE)
    }

    /// Every texture is a volume, layers, or layers of cubes.
    fn instruction(
        &mut self,
        access: ImageAccess,
        handle: Value,
        guard: Value,
        operands: &[Value],
    ) -> [Value; 4] {
        let dimension = match self.dimension {
            ViewDimension::D3 => ViewDimension::D3,
            dimension if dimension.is_cube() => ViewDimension::CubeArray,
            _ => ViewDimension::D2Array,
        };
        let request = ImageRequest {
            texture: handle,
            sampler: self.b.word_of_bool(guard),
            ..*self.request
        };
        self.b.image(
            &request,
            ImageAccess {
                dimension,
                ..access
            },
            operands,
        )
    }

    fn plain_access(&self, action: ImageAction) -> ImageAccess {
        ImageAccess::new(action, self.dimension, 0)
    }

    fn with_alpha(&mut self, [red, green, blue, alpha]: [Value; 4]) -> [Value; 4] {
        let least = self.view_word(nvidia::LEAST_ALPHA_WORD);
        [red, green, blue, self.b.binary(Op::UMax, alpha, least)]
    }

    fn zero_unless(&mut self, is_valid: Value, texel: [Value; 4]) -> [Value; 4] {
        texel.map(|channel| self.b.select(is_valid, channel, Value::ZERO))
    }

    fn and_below(&mut self, holds: Value, index: Value, end: Value) -> Value {
        let is_below = self.b.binary(Op::ULt, index, end);
        self.b.binary(Op::And, holds, is_below)
    }

    /// Where an integer access goes in the whole texture, and whether that is inside it. The third
    /// coordinate is its layer, unless the texture is 3D.
    ///
    /// An entry that is not bound has no size, so nothing is inside it.
    fn locate(&mut self, level: Value) -> ([Value; 3], Value) {
        let (mut position, mut is_inside) = (self.request.coordinates, Value::TRUE);
        let axes = self.dimension.coordinates();
        for (axis, &coordinate) in position[..axes].iter().enumerate() {
            let size = self.size(axis, level);
            is_inside = self.and_below(is_inside, coordinate, size);
        }
        let mut layer = self.request.layer;
        if self.dimension.is_array() {
            let layers = self.size(2, Value::ZERO);
            is_inside = self.and_below(is_inside, layer, layers);
        }
        if self.request.level != Value::ZERO || self.dimension.is_multisampled() {
            let count = TextureProperty::Levels.load(self.b, self.request);
            is_inside = self.and_below(is_inside, self.request.level, count);
            if self.dimension.is_multisampled() {
                let first = self.b.binary(Op::IMul, layer, count);
                layer = self.b.binary(Op::IAdd, first, self.request.level);
            }
        }
        if self.dimension != ViewDimension::D3 {
            let first = self.view_word(nvidia::FIRST_LAYER_WORD);
            position[2] = self.b.binary(Op::IAdd, first, layer);
        }
        (position, is_inside)
    }

    fn load(&mut self) -> [Value; 4] {
        let level = if self.dimension.is_multisampled() {
            Value::ZERO
        } else {
            self.request.level
        };
        let ([x, y, z], is_inside) = self.locate(level);
        let handle = self.view_word(nvidia::HANDLE_WORD);
        let first_level = self.view_word(nvidia::FIRST_LEVEL_WORD);
        let level = self.b.binary(Op::IAdd, first_level, level);
        let operands = if self.dimension == ViewDimension::D3 {
            [x, y, z, level]
        } else {
            [z, x, y, level]
        };
        let texel = self.instruction(
            self.plain_access(ImageAction::Load),
            handle,
            is_inside,
            &operands,
        );
        let texel = self.with_alpha(texel);
        self.zero_unless(is_inside, texel)
    }
}
