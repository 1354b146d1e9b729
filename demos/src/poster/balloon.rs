//! Hot-air balloons. Each envelope is a clip around its pattern and its shading.

use std::f64::consts::PI;

use vello::Scene;
use vello::kurbo::{Affine, BezPath, Circle, Line, Rect, RoundedRect, Stroke};
use vello::peniko::{Color, Fill, Gradient, ImageBrush, Mix};

use super::{downwards, fill, rgb};

const BOUNDS: Rect = Rect::new(-60.0, -60.0, 60.0, 70.0);
const GORES: u32 = 9;

enum Pattern<'a> {
    Gores([u32; 3]),
    Image(&'a ImageBrush),
}

pub fn draw_all(scene: &mut Scene, quilt: &ImageBrush, seconds: f64) {
    let balloons = [
        (
            262.0,
            150.0,
            0.17,
            Pattern::Gores([0x7c5ce0, 0xffe9c9, 0xf0609a]),
        ),
        (
            596.0,
            172.0,
            0.22,
            Pattern::Gores([0xffc145, 0xf2545b, 0xffe9c9]),
        ),
        (150.0, 148.0, 0.46, Pattern::Image(quilt)),
        (
            505.0,
            98.0,
            1.0,
            Pattern::Gores([0xe8344e, 0xfff1d6, 0xffa62b]),
        ),
    ];
    for (x, y, scale, pattern) in balloons {
        let phase = 0.5 * seconds + x;
        let place = Affine::translate((
            x + 8.0 * scale * (0.7 * phase).cos(),
            y + 6.0 * scale * phase.sin(),
        ));
        draw(
            scene,
            place * Affine::rotate(0.05 * phase.cos()) * Affine::scale(scale),
            &pattern,
        );
    }
}

/// The part of the envelope between two seams, which run from -1 at its left to 1 at its right.
fn between(left: f64, right: f64) -> BezPath {
    let mut path = BezPath::new();
    path.move_to((0.0, -52.0));
    path.curve_to(
        (32.0 * right, -52.0),
        (52.0 * right, -30.0),
        (52.0 * right, -4.0),
    );
    path.curve_to(
        (52.0 * right, 24.0),
        (22.0 * right, 44.0),
        (11.0 * right, 64.0),
    );
    path.line_to((11.0 * left, 64.0));
    path.curve_to(
        (22.0 * left, 44.0),
        (52.0 * left, 24.0),
        (52.0 * left, -4.0),
    );
    path.curve_to((52.0 * left, -30.0), (32.0 * left, -52.0), (0.0, -52.0));
    path.close_path();
    path
}

fn draw(scene: &mut Scene, place: Affine, pattern: &Pattern<'_>) {
    let dark = rgb(0x2b1638);
    for x in [-1.0, -0.35, 0.35, 1.0] {
        scene.stroke(
            &Stroke::new(0.7),
            place,
            dark,
            None,
            &Line::new((10.0 * x, 64.0), (6.5 * x, 79.0)),
        );
    }
    let flame = Gradient::new_radial((0.0, 68.0), 11.0).with_stops([
        rgb(0xfff6c0),
        rgb(0xff9a3c).with_alpha(0.5),
        rgb(0xff9a3c).with_alpha(0.0),
    ]);
    fill(scene, place, &flame, &Circle::new((0.0, 68.0), 11.0));
    let wicker = downwards(78.0, 89.0, [rgb(0xa9653a), rgb(0x4a2433)]);
    fill(
        scene,
        place,
        &wicker,
        &RoundedRect::new(-7.5, 78.0, 7.5, 89.0, (0.5, 0.5, 3.0, 3.0)),
    );

    scene.push_layer(Fill::NonZero, Mix::Normal, 1.0, place, &between(-1.0, 1.0));
    let seam = |index: u32| -1.01 * (PI * f64::from(index) / f64::from(GORES)).cos();
    if let Pattern::Image(image) = pattern {
        fill(scene, place, *image, &BOUNDS);
    }
    for index in 0..GORES {
        if let Pattern::Gores(colors) = pattern {
            // Each reaches under those to its right, so that no sky shows at a seam.
            fill(
                scene,
                place,
                rgb(colors[index as usize % colors.len()]),
                &between(seam(index), 1.05),
            );
        }
        scene.stroke(
            &Stroke::new(0.6),
            place,
            dark.with_alpha(0.3),
            None,
            &between(seam(index), seam(index)),
        );
    }
    fill(scene, place, dark, &Rect::new(-20.0, 59.0, 20.0, 66.0));
    scene.push_layer(Fill::NonZero, Mix::Multiply, 1.0, place, &BOUNDS);
    let shade = Gradient::new_two_point_radial((-22.0, 6.0), 8.0, (-8.0, 2.0), 72.0).with_stops([
        Color::WHITE,
        rgb(0xf3c9c9),
        rgb(0x55408f),
    ]);
    fill(scene, place, &shade, &BOUNDS);
    scene.pop_layer();
    scene.pop_layer();
}
