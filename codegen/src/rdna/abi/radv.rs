//! Textures under RADV, whose entries are only the hardware's descriptors.

use hotshade_isa::abi::{Radv, ViewDimension};
use hotshade_isa::rdna::{Dim, Generation, ImageDescriptor};

use super::{RdnaAbi, image};
use crate::abi::{TextureProperty, descriptor_word};
use crate::builder::{Builder, ImageRequest};
use crate::ir::{ImageAccess, ImageAction, Op, Value};

/// Decodes a property from the descriptor, which has the size of the whole texture and not the view's.
pub fn texture_property(
    generation: Generation,
    b: &mut Builder,
    request: &ImageRequest,
    property: TextureProperty,
) -> Value {
    let (fields, access) = (ImageDescriptor::fields(generation), request.access);
    let field = |b: &mut Builder, (word, low, count): (usize, u32, u32)| {
        let word = descriptor_word(b, access.texture_group, request.texture, word as u32);
        b.bits_at(word, low, count, false)
    };
    let span = |b: &mut Builder, first: Value, last: Value| {
        let others = b.binary(Op::ISub, last, first);
        b.binary(Op::IAdd, others, Value::ONE)
    };
    let is_multisampled = access.dimension.is_multisampled();
    let last_layer = (4, 0, fields.layer_bits);
    let last_texel = match property {
        TextureProperty::Levels => {
            let [first, last] = [fields.first_level, fields.last_level].map(|it| field(b, it));
            return match is_multisampled {
                true => b.binary(Op::Shl, Value::ONE, last),
                false => span(b, first, last),
            };
        }
        TextureProperty::Size(0) => {
            let [low, high] = [(1, 30, 2), (2, 0, fields.size_bits - 2)].map(|it| field(b, it));
            let high = b.binary_with(Op::Shl, high, 2);
            b.binary(Op::Or, high, low)
        }
        TextureProperty::Size(1) => field(b, (2, 14, fields.size_bits)),
        TextureProperty::Size(_) if access.dimension == ViewDimension::D3 => field(b, last_layer),
        TextureProperty::Size(_) => {
            let [first, last, dim] =
                [(4, 16, fields.layer_bits), last_layer, (3, 28, 3)].map(|it| field(b, it));
            let layers = span(b, first, last);
            if access.dimension.is_cube() {
                return b.unsigned_divide(layers, Value::small(6)).0;
            }
            // A texture of one layer may be described as no array, and the field is then its pitch.
            let is_single = b.binary_with(Op::IEq, dim, Dim::of(ViewDimension::D2) as u32);
            return b.select(is_single, Value::ONE, layers);
        }
    };
    let size = b.binary(Op::IAdd, last_texel, Value::ONE);
    if is_multisampled {
        return size;
    }
    let first_level = field(b, fields.first_level);
    let halved = b.binary(Op::UShr, size, first_level);
    b.binary(Op::UMax, halved, Value::ONE)
}

/// Where the sample that a load asks for is stored. A pixel keeps each distinct colour once, and its
/// texel in the FMASK has four bits for each sample. A texture without one has zeros for its descriptor.
pub fn stored_sample(abi: &RdnaAbi<'_>, b: &mut Builder, request: &ImageRequest) -> Value {
    let group = request.access.texture_group;
    let dimension = match request.access.dimension.is_array() {
        true => ViewDimension::D2Array,
        false => ViewDimension::D2,
    };
    let fmask = ImageRequest {
        access: ImageAccess::new(ImageAction::Load, dimension, group),
        texture: b.binary_with(Op::IAdd, request.texture, Radv::IMAGE_BYTES),
        ..*request
    };
    let [places, ..] = image::lower_image(abi, b, &fmask);
    let shift = b.binary_with(Op::Shl, request.level, 2);
    let place = b.binary(Op::UShr, places, shift);
    let place = b.binary_with(Op::And, place, 7);
    let format = descriptor_word(b, group, fmask.texture, 1);
    let is_absent = b.binary(Op::IEq, format, Value::ZERO);
    b.select(is_absent, request.level, place)
}
