//! The poster's two images.

use glam::{Vec2, Vec3};
use vello::peniko::{Extend, ImageAlphaType, ImageBrush, ImageData, ImageFormat};

use crate::random::{clouds, number};

/// The width and height of each.
pub const SIZE: u32 = 64;

/// `color` takes a point in the unit square.
fn image(color: impl Fn(Vec2) -> Vec3) -> ImageBrush {
    let points = (0..SIZE * SIZE)
        .map(|index| (Vec2::new((index % SIZE) as f32, (index / SIZE) as f32) + 0.5) / SIZE as f32);
    let bytes = points.flat_map(|point| {
        color(point)
            .extend(1.0)
            .to_array()
            .map(|channel| (channel * 255.0) as u8)
    });
    ImageBrush::new(ImageData {
        data: Vec::from_iter(bytes).into(),
        format: ImageFormat::Rgba8,
        alpha_type: ImageAlphaType::Alpha,
        width: SIZE,
        height: SIZE,
    })
}

pub fn moon() -> ImageBrush {
    image(|point| {
        let crater = |n: u32| {
            let distance = point.distance(Vec2::new(number(3 * n), number(3 * n + 1)));
            let radius = 0.03 + 0.07 * number(3 * n + 2);
            0.16 * (4.0 - 4.0 * distance / radius).clamp(0.0, 1.0)
        };
        let seas = (5.0 * clouds(point, 3) - 2.3).clamp(0.0, 1.0);
        Vec3::new(1.0, 0.97, 0.92).lerp(
            Vec3::new(0.5, 0.48, 0.7),
            0.45 * seas + (0..22).map(crater).sum::<f32>(),
        )
    })
}

/// Zigzag bands, which repeat.
pub fn quilt() -> ImageBrush {
    let bands = [
        [0.05, 0.62, 0.66],
        [1.0, 0.96, 0.84],
        [0.98, 0.72, 0.2],
        [0.1, 0.22, 0.45],
    ]
    .map(Vec3::from);
    let pattern = image(|point| {
        let band = 4.0 * point.y + 3.0 * ((2.0 * point.x).fract() - 0.5).abs();
        let [this, next] = [0, 1].map(|step| bands[(band as usize + step) % bands.len()]);
        this.lerp(next, (6.0 * band.fract() - 5.0).max(0.0))
    });
    pattern.with_extend(Extend::Repeat)
}
