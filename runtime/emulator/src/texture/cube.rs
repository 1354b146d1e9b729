//! The faces of a cube: +x, -x, +y, -y, +z, -z.

use std::ops::Neg;

/// A direction as seen from `face`: along its u, along its v, and outwards.
#[inline]
pub fn onto_face<T: Neg<Output = T>>(face: u32, [x, y, z]: [T; 3]) -> [T; 3] {
    match face {
        0 => [-z, -y, x],
        1 => [z, -y, -x],
        2 => [x, z, y],
        3 => [x, -z, -y],
        4 => [x, -y, z],
        _ => [-x, -y, -z],
    }
}

fn from_face<T: Neg<Output = T>>(face: u32, [u, v, out]: [T; 3]) -> [T; 3] {
    match face {
        0 => [out, -v, -u],
        1 => [-out, -v, u],
        2 => [u, out, v],
        3 => [u, -out, -v],
        4 => [u, -v, out],
        _ => [-u, -v, -out],
    }
}

/// In a tie z wins, and then y.
#[inline]
pub fn face_of(direction: [f32; 3]) -> u32 {
    let [x, y, z] = direction.map(f32::abs);
    let axis = if z >= x && z >= y {
        2
    } else {
        usize::from(y >= x)
    };
    2 * axis as u32 + u32::from(direction[axis] < 0.0)
}

/// The face that `direction` meets, and the point on it from 0 to 1. Its longest part must be one.
pub fn project(direction: [f32; 3]) -> (u32, [f32; 3]) {
    let face = face_of(direction);
    let [u, v, _] = onto_face(face, direction);
    (face, [0.5 * u + 0.5, 0.5 * v + 0.5, 0.0])
}

/// A direction that meets `face` at that point.
pub fn direction(face: u32, [u, v, _]: [f32; 3]) -> [f32; 3] {
    from_face(face, [2.0 * u - 1.0, 2.0 * v - 1.0, 1.0])
}

/// How that point moves when `direction` changes by `gradient`.
pub fn project_gradient(direction: [f32; 3], gradient: [f32; 3]) -> [f32; 3] {
    let face = face_of(direction);
    let ([u, v, out], [du, dv, dout]) = (onto_face(face, direction), onto_face(face, gradient));
    let scale = 0.5 / (out * out);
    [
        (du * out - u * dout) * scale,
        (dv * out - v * dout) * scale,
        0.0,
    ]
}

/// The face and the texel that a texel of `face`, at most one beyond its edge, stands for. There is none
/// beyond a corner.
pub(super) fn across_edge(face: u32, position: [i32; 2], size: i32) -> Option<(u32, [u32; 3])> {
    // In half texels from the centre of the cube, where a step over the edge is also a step inwards.
    let [u, v] = position.map(|texel| (2 * texel + 1 - size).clamp(-size, size));
    let out = match (u.abs() == size, v.abs() == size) {
        (true, true) => return None,
        (false, false) => size,
        _ => size - 1,
    };
    let direction = from_face(face, [u, v, out]);
    let face = face_of(direction.map(|part| part as f32));
    let [x, y, _] = onto_face(face, direction).map(|part| ((part + size - 1) / 2) as u32);
    Some((face, [x, y, 0]))
}
