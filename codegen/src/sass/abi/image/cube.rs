//! Directions and the faces that they meet.

use crate::builder::Builder;
use crate::ir::{Op, Value};

/// A face, by its axis and its side. In a tie z wins, and then y.
#[derive(Clone, Copy)]
pub struct Face {
    is_z: Value,
    /// Whether the axis is y. This means nothing if it is z.
    is_y: Value,
    /// One or minus one.
    side: Value,
}

/// One over the longest part of `direction`.
pub fn scale_of(b: &mut Builder, direction: [Value; 3]) -> Value {
    let [x, y, z] = direction.map(|part| b.unary(Op::FAbs, part));
    let longer = b.binary(Op::FMax, x, y);
    let longest = b.binary(Op::FMax, longer, z);
    b.unary(Op::FRcp, longest)
}

/// `direction` divided by its longest part, which the hardware does not do by itself.
pub fn normalized(b: &mut Builder, direction: [Value; 3]) -> [Value; 3] {
    let scale = scale_of(b, direction);
    direction.map(|part| b.binary(Op::FMul, part, scale))
}

impl Face {
    pub fn of(b: &mut Builder, direction: [Value; 3]) -> Self {
        let [x, y, z] = direction.map(|part| b.unary(Op::FAbs, part));
        let longer = b.binary(Op::FMax, x, y);
        let mut face = Self {
            is_z: b.binary(Op::FLe, longer, z),
            is_y: b.binary(Op::FLe, x, y),
            side: b.float(1.0),
        };
        let major = face.pick(b, direction);
        face.side = b.flip_sign_with(face.side, major);
        face
    }

    fn pick(self, b: &mut Builder, [x, y, z]: [Value; 3]) -> Value {
        let other = b.select(self.is_y, y, x);
        b.select(self.is_z, z, other)
    }

    /// A vector's parts along the face's u and v, and outwards.
    pub fn parts(self, b: &mut Builder, [x, y, z]: [Value; 3]) -> [Value; 3] {
        let [sided_x, sided_y, sided_z] = [x, y, z].map(|part| b.binary(Op::FMul, part, self.side));
        let [back, down] = [sided_z, y].map(|part| b.unary(Op::FNeg, part));
        [
            [back, x, sided_x],
            [down, sided_z, down],
            [sided_x, sided_y, sided_z],
        ]
        .map(|choices| self.pick(b, choices))
    }

    /// The direction of a point in the face's plane, which it covers from minus one to one.
    pub fn direction(self, b: &mut Builder, [u, v]: [Value; 2]) -> [Value; 3] {
        let [sided_u, sided_v] = [u, v].map(|part| b.binary(Op::FMul, part, self.side));
        let [back, down] = [sided_u, v].map(|part| b.unary(Op::FNeg, part));
        [
            [self.side, u, sided_u],
            [down, self.side, down],
            [back, sided_v, self.side],
        ]
        .map(|choices| self.pick(b, choices))
    }
}
