//! The address words of an image instruction, in the order and form that the hardware takes.

use arrayvec::ArrayVec;
use hotshade_isa::abi::{TextureFormat, ViewDimension};

use crate::abi::{Abi, TextureProperty};
use crate::builder::{Builder, ImageRequest};
use crate::ir::{ImageAccess, ImageAction, Level, Op, Value};

/// A cube's third coordinate steps by this for each cube of an array.
const CUBE_STEP: f32 = 8.0;

/// The coordinates on a face run from one to two.
const FACE_CENTER: f32 = 1.5;

/// How many words of data come before the address.
pub fn data_words(access: ImageAccess) -> usize {
    match (access.action, access.format) {
        _ if !access.writes() => 0,
        (_, Some(TextureFormat::R64Uint)) => 2,
        (ImageAction::Store, Some(format)) => format.channels().count(),
        _ => 1,
    }
}

pub fn lower_image(abi: &impl Abi, b: &mut Builder, request: &ImageRequest) -> [Value; 4] {
    let (mut request, access) = (*request, request.access);
    let dimension = access.dimension;
    let axes = dimension.axes();
    if dimension.is_cube() {
        project_on_cube(abi, b, &mut request);
    } else if access.has_sampler() {
        // The hardware clamps a negative layer by itself.
        request.layer = match b.func.with_constant(request.layer, Op::IMax) {
            Some((signed, 0)) => b.unary(Op::IToF, signed),
            _ => b.unary(Op::UToF, request.layer),
        };
    }
    let offsets = (0..3 * usize::from(access.has_offset)).fold(Value::ZERO, |packed, axis| {
        let field = b.binary_with(Op::And, request.offset[axis], 0x3f);
        let placed = b.binary_with(Op::Shl, field, 8 * axis as u32);
        b.binary(Op::Or, packed, placed)
    });
    let mut words: ArrayVec<Value, 16> =
        request.data.into_iter().take(data_words(access)).collect();
    words.extend(access.has_offset.then_some(offsets));
    words.extend((access.level == Level::Biased).then_some(request.level));
    words.extend(access.compares.then_some(request.reference));
    if access.level == Level::Gradients {
        for gradient in request.gradients {
            words.extend(gradient.into_iter().take(axes));
        }
    }
    words.extend(request.coordinates.into_iter().take(axes));
    words.extend((dimension.is_array() || dimension.is_cube()).then_some(request.layer));
    words.extend(
        (access.level == Level::Exact || dimension.is_multisampled()).then_some(request.level),
    );
    b.image(&request, access, &words)
}

/// Turns the direction and its gradients into coordinates on a face, and the layer into that face.
fn project_on_cube(abi: &impl Abi, b: &mut Builder, request: &mut ImageRequest) {
    let [face, s, t, major] = [Op::CubeFace, Op::CubeS, Op::CubeT, Op::CubeMajor]
        .map(|op| b.ternary(op, request.coordinates));
    let magnitude = b.unary(Op::FAbs, major);
    let (scale, center) = (b.unary(Op::FRcp, magnitude), b.float(FACE_CENTER));
    let on_face = [s, t].map(|along| b.mul_add(along, scale, center));
    request.coordinates[..2].copy_from_slice(&on_face);
    if request.access.level == Level::Gradients {
        let centered = [s, t].map(|along| b.binary(Op::FMul, along, scale));
        for gradient in &mut request.gradients {
            // The quotient rule, for s / |major| and t / |major|.
            let [ds, dt, outwards] = along_face_axes(b, *gradient, face, major);
            let growth = b.binary(Op::FAdd, outwards, outwards);
            for (axis, change) in [ds, dt].into_iter().enumerate() {
                let numerator = b.mul_subtract(centered[axis], growth, change);
                gradient[axis] = b.binary(Op::FMul, numerator, scale);
            }
        }
    }
    request.layer = if request.access.dimension == ViewDimension::CubeArray {
        // The hardware's own clamp would end on the wrong face.
        let cubes = abi.texture_property(b, request, TextureProperty::Size(2));
        let last = b.binary(Op::ISub, cubes, Value::ONE);
        let cube = b.binary(Op::UMin, request.layer, last);
        let (cube, step) = (b.unary(Op::UToF, cube), b.float(CUBE_STEP));
        b.mul_add(cube, step, face)
    } else {
        face
    };
}

/// A vector's components along the two axes of `face`, and out of it.
fn along_face_axes(
    b: &mut Builder,
    [x, y, z]: [Value; 3],
    face: Value,
    major: Value,
) -> [Value; 3] {
    let [is_x, is_not_z] = [2f32, 4.0].map(|end| b.binary_with(Op::FLt, face, end.to_bits()));
    let [minus_y, minus_z] = [y, z].map(|component| b.unary(Op::FNeg, component));
    let y_or_z = b.select(is_not_z, y, z);
    let outwards = b.select(is_x, x, y_or_z);
    let [signed_x, signed_z, signed_minus_z] =
        [x, z, minus_z].map(|component| b.flip_sign_with(component, major));
    let other_s = b.select(is_not_z, x, signed_x);
    let other_t = b.select(is_not_z, signed_z, minus_y);
    [
        b.select(is_x, signed_minus_z, other_s),
        b.select(is_x, minus_y, other_t),
        b.flip_sign_with(outwards, major),
    ]
}
