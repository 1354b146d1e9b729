//! A lake among mountains, at sunset.

use std::f32::consts::TAU;

use glam::Vec2;
use vello::Scene;
use vello::kurbo::{Affine, BezPath, Cap, Circle, Line, Point, Rect, Stroke};
use vello::peniko::{Color, Extend, Fill, Gradient, ImageBrush, Mix};

use super::{HEIGHT, WIDTH, downwards, fill, images, rgb};
use crate::random;

const HORIZON: f64 = 252.0;
const SUN: Point = Point::new(352.0, 196.0);
const SKY: Rect = Rect::new(0.0, 0.0, WIDTH, HORIZON + 1.0);
const LAKE: Rect = Rect::new(0.0, HORIZON, WIDTH, HEIGHT);
const HERE: Affine = Affine::IDENTITY;
const NIGHT: Color = rgb(0x120c2c);

fn number(seed: u32) -> f64 {
    random::number(seed).into()
}

pub fn draw(scene: &mut Scene, moon: &ImageBrush, seconds: f64) {
    let mut distance = Scene::new();
    sky(&mut distance, seconds);
    mountains(&mut distance);
    scene.append(&distance, None);
    night_sky(scene, moon, seconds);

    scene.push_clip_layer(Fill::NonZero, HERE, &LAKE);
    let mirror = Affine::translate((0.0, HORIZON))
        * Affine::scale_non_uniform(1.0, -0.72)
        * Affine::translate((0.0, -HORIZON));
    scene.append(&distance, Some(mirror));
    fill(
        scene,
        HERE,
        &downwards(
            HORIZON,
            HEIGHT,
            [
                rgb(0xff9d8a).with_alpha(0.35),
                rgb(0x2a1f6b).with_alpha(0.55),
                rgb(0x15124a).with_alpha(0.9),
            ],
        ),
        &LAKE,
    );
    ripples(scene, seconds);
    scene.pop_layer();

    boat(
        scene,
        Affine::translate((268.0 + 20.0 * (0.1 * seconds).sin(), 300.0)),
    );
    birds(scene, seconds);
    shore(scene);
}

fn sky(scene: &mut Scene, seconds: f64) {
    let colors = [0x141346, 0x3b2578, 0x93398c, 0xf06a70, 0xffb86b, 0xffe2a0].map(rgb);
    fill(scene, HERE, &downwards(0.0, HORIZON, colors), &SKY);
    let light = rgb(0xffe9b8);
    let rays = Gradient::new_sweep(SUN, 0.0, TAU / 44.0)
        .with_extend(Extend::Reflect)
        .with_stops([
            light.with_alpha(0.0),
            light.with_alpha(0.0),
            light.with_alpha(0.3),
        ]);
    let halo = |alphas: [f32; 3], radius| {
        Gradient::new_radial(SUN, radius).with_stops(alphas.map(|alpha| light.with_alpha(alpha)))
    };
    // The rays fade with distance from the sun.
    scene.push_layer(Fill::NonZero, Mix::Screen, 1.0, HERE, &SKY);
    scene.fill(
        Fill::NonZero,
        HERE,
        &rays,
        Some(Affine::rotate_about(0.02 * seconds, SUN)),
        &SKY,
    );
    scene.push_luminance_mask_layer(Fill::NonZero, 1.0, HERE, &SKY);
    fill(scene, HERE, &halo([1.0, 0.4, 0.0], 260.0), &SKY);
    scene.pop_layer();
    scene.pop_layer();
    fill(scene, HERE, &halo([0.9, 0.22, 0.0], 130.0), &SKY);
    fill(
        scene,
        HERE,
        &downwards(SUN.y - 40.0, SUN.y + 40.0, [rgb(0xfffef0), rgb(0xffdf80)]),
        &Circle::new(SUN, 40.0),
    );
    for cloud in 0..14 {
        let x = (number(cloud + 300) * 800.0 + 3.0 * seconds) % 800.0 - 140.0;
        let y = 104.0 + 6.0 * f64::from(cloud);
        let length = 50.0 + 90.0 * number(cloud + 400);
        let color = rgb(if cloud % 2 == 0 { 0xffc9a8 } else { 0xb8488c }).with_alpha(0.6);
        scene.draw_blurred_rounded_rect(
            HERE,
            Rect::new(x, y, x + length, y + 5.0),
            color,
            2.5,
            2.2,
        );
    }
}

fn night_sky(scene: &mut Scene, moon: &ImageBrush, seconds: f64) {
    for star in 0..150 {
        let x = WIDTH * number(3 * star);
        let y = 105.0 * number(3 * star + 1).powf(1.4);
        let twinkle = 0.75 + 0.25 * (2.0 * seconds + x).sin();
        let color = Color::WHITE.with_alpha((twinkle * (1.0 - y / 110.0)) as f32);
        fill(
            scene,
            HERE,
            color,
            &Circle::new((x, y), 0.35 + 0.8 * number(3 * star + 2).powi(4)),
        );
    }
    let half = f64::from(images::SIZE) / 2.0;
    let place = Affine::translate((352.0, 26.0)) * Affine::scale(0.56);
    let glow = Gradient::new_radial((half, half), 80.0)
        .with_stops([0.6, 0.14, 0.0].map(|alpha| rgb(0xcfc4ff).with_alpha(alpha)));
    fill(scene, place, &glow, &Circle::new((half, half), 80.0));
    scene.push_clip_layer(Fill::NonZero, place, &Circle::new((half, half), half - 1.0));
    scene.draw_image(moon, place);
    scene.pop_layer();
}

fn mountains(scene: &mut Scene) {
    let ranges = [
        (112.0, 0xa9508f, 0xf7967f),
        (80.0, 0x713a86, 0xd8688a),
        (52.0, 0x41296e, 0x93448a),
        (25.0, 0x231a52, 0x472a6e),
    ];
    for (range, (height, peak, foot)) in (0u8..).zip(ranges) {
        let mut ridge = BezPath::new();
        ridge.move_to((0.0, HORIZON + 1.0));
        for x in (0..=160).map(|step| f64::from(step) * WIDTH / 160.0) {
            let rough = random::clouds(
                Vec2::new((x / WIDTH) as f32, 0.13 + 0.23 * f32::from(range)),
                7,
            );
            let valley = 1.0 - 0.72 * (-((x - SUN.x) / 120.0).powi(2)).exp();
            ridge.line_to((
                x,
                HORIZON - height * valley * (0.25 + 1.2 * f64::from(rough)),
            ));
        }
        ridge.line_to((WIDTH, HORIZON + 1.0));
        fill(
            scene,
            HERE,
            &downwards(HORIZON - height, HORIZON, [rgb(peak), rgb(foot)]),
            &ridge,
        );
    }
}

fn ripples(scene: &mut Scene, seconds: f64) {
    for row in 0..26 {
        let depth = f64::from(row) / 26.0;
        let y = HORIZON + 1.5 + 104.0 * depth.powf(1.5);
        let dashes =
            [0, 1, 2, 3].map(|dash| (3.0 + 22.0 * number(4 * row + dash + 900)) * (0.5 + depth));
        let stroke = Stroke::new(0.6 + 1.3 * depth)
            .with_caps(Cap::Round)
            .with_dashes(20.0 + 8.0 * (seconds + y).sin(), dashes);
        let reach = 70.0 + 110.0 * depth;
        let alphas = [0.05, 0.16, 0.95 - 0.55 * depth as f32, 0.16, 0.05];
        let glitter = Gradient::new_linear((SUN.x - reach, 0.0), (SUN.x + reach, 0.0))
            .with_stops(alphas.map(|alpha| rgb(0xffe2a8).with_alpha(alpha)));
        scene.stroke(
            &stroke,
            HERE,
            &glitter,
            None,
            &Line::new((0.0, y), (WIDTH, y)),
        );
    }
}

fn boat(scene: &mut Scene, place: Affine) {
    let mut sails = BezPath::new();
    for (mast, top, clew) in [(-1.0, -46.0, -22.0), (1.5, -40.0, 18.0)] {
        sails.move_to((mast, top));
        sails.quad_to((0.85 * clew, 0.6 * top), (clew, -7.0));
        sails.line_to((mast, -7.0));
        sails.close_path();
    }
    let mut hull = BezPath::new();
    hull.move_to((-24.0, -5.0));
    hull.curve_to((-18.0, 4.0), (14.0, 4.0), (24.0, -6.0));
    hull.close_path();
    for (place, alpha) in [
        (place * Affine::scale_non_uniform(1.0, -0.6), 0.2),
        (place, 1.0),
    ] {
        fill(
            scene,
            place,
            &downwards(
                -46.0,
                -7.0,
                [0xfff4e0, 0xffb08a].map(|hex| rgb(hex).with_alpha(alpha)),
            ),
            &sails,
        );
        fill(scene, place, NIGHT.with_alpha(alpha), &hull);
    }
}

fn birds(scene: &mut Scene, seconds: f64) {
    for bird in 0..7 {
        let lift = 3.0 * (5.0 * seconds + f64::from(bird)).sin();
        let mut wings = BezPath::new();
        wings.move_to((-7.0, lift - 2.0));
        wings.quad_to((-3.0, -4.0), (0.0, 0.0));
        wings.quad_to((3.0, -4.0), (7.0, lift - 2.0));
        let place = Affine::translate((
            306.0 + 15.0 * f64::from(bird),
            122.0 + 34.0 * number(bird + 70),
        ));
        scene.stroke(
            &Stroke::new(1.4).with_caps(Cap::Round),
            place * Affine::scale(0.5 + 0.4 * number(bird + 80)),
            rgb(0x3a1c52),
            None,
            &wings,
        );
    }
}

fn shore(scene: &mut Scene) {
    let mut bank = BezPath::new();
    bank.move_to((0.0, 312.0));
    bank.curve_to((70.0, 306.0), (130.0, 345.0), (215.0, HEIGHT));
    bank.line_to((0.0, HEIGHT));
    let mut pine = BezPath::new();
    for tier in (0..9).map(f64::from) {
        let (top, reach) = (-100.0 + 9.5 * tier, 5.0 + 2.3 * tier);
        pine.move_to((0.0, top));
        pine.quad_to((0.35 * reach, top + 14.0), (reach, top + 20.0));
        pine.quad_to((0.0, top + 16.0), (-reach, top + 20.0));
        pine.quad_to((-0.35 * reach, top + 14.0), (0.0, top));
    }
    let right = Affine::new([-0.8, 0.0, 0.0, 0.7, WIDTH, 0.3 * HEIGHT]);
    for (side, seed) in [(HERE, 500), (right, 600)] {
        fill(scene, side, NIGHT, &bank);
        for tree in 0..8 {
            let x = 6.0 + 19.0 * f64::from(tree);
            let scale = (1.2 - x / 190.0) * (0.7 + 0.45 * number(seed + tree));
            fill(
                scene,
                side * Affine::translate((x, 322.0 + x * x / 700.0)) * Affine::scale(scale),
                NIGHT,
                &pine,
            );
        }
    }
}
