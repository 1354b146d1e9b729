//! Numbers that look random and are the same on every run, for making assets.

use glam::{FloatExt, IVec2, Vec2};

/// From zero to one.
pub fn number(seed: u32) -> f32 {
    let x = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9);
    let x = (x ^ x >> 15).wrapping_mul(0x85eb_ca6b);
    let x = (x ^ x >> 13).wrapping_mul(0xc2b2_ae35);
    (x >> 8) as f32 / (1 << 24) as f32
}

/// Smooth noise from zero to one, with this many `cells` in a unit square that repeats.
pub fn noise(point: Vec2, cells: IVec2) -> f32 {
    let point = point * cells.as_vec2();
    let (corner, rest) = (point.floor().as_ivec2(), point - point.floor());
    let at = |x, y| {
        let cell = (corner + IVec2::new(x, y)).rem_euclid(cells);
        number((cell.x + 1021 * cell.y + 77_003 * cells.x) as u32)
    };
    let weight = rest * rest * (3.0 - 2.0 * rest);
    at(0, 0)
        .lerp(at(1, 0), weight.x)
        .lerp(at(0, 1).lerp(at(1, 1), weight.x), weight.y)
}

/// Five octaves of [`noise`].
pub fn clouds(point: Vec2, cells: i32) -> f32 {
    let octave = |n: i32| noise(point, IVec2::splat(cells << n)) / (2 << n) as f32;
    (0..5).map(octave).sum::<f32>() * 32.0 / 31.0
}
