//! Which samples a primitive covers.

use super::*;

const WHITE: [f32; 4] = [1.0; 4];

/// How often each sample is drawn, with the state that `change` makes.
fn counts(samples: u32, vertices: &[Vertex], change: impl FnOnce(&mut RenderState)) -> Vec<u32> {
    let mut bench = Bench::new();
    let (shaders, target) = (bench.plain(), bench.floats(samples));
    let mut draw = draw_with(&shaders, target);
    draw.color(
        0,
        ColorAttachment {
            blend: Some(Blend::add(BlendFactor::One, BlendFactor::One)),
            ..target.view.into()
        },
    );
    change(&mut draw.state);
    let passed = bench.draw(&mut draw, vertices);
    let counts = Vec::from_iter(
        bench
            .colors(target)
            .iter()
            .map(|color| color[0].round() as u32),
    );
    assert_eq!(passed, counts.iter().sum::<u32>().into());
    counts
}

fn where_holds(test: impl Fn(u32, u32) -> bool) -> Vec<u32> {
    pixels().map(|[x, y]| test(x, y).into()).collect()
}

fn white(points: &[[f32; 2]]) -> Vec<Vertex> {
    points.iter().map(|&[x, y]| at(x, y, 0.5, WHITE)).collect()
}

#[test]
fn a_centre_on_an_edge_belongs_to_the_top_and_the_left() {
    let square = white(&[[2.5, 3.5], [2.5, 7.5], [6.5, 3.5], [6.5, 7.5]]);
    let drawn = counts(1, &square, |state| state.topology = Topology::TriangleStrip);
    assert_eq!(
        drawn,
        where_holds(|x, y| (2..6).contains(&x) && (3..7).contains(&y))
    );
}

#[test]
fn positions_have_eight_bits_within_a_pixel() {
    let from = |left: f32| {
        counts(
            1,
            &white(&[[left, -20.0], [left, 40.0], [90.0, 8.0]]),
            |_| {},
        )
    };
    assert_eq!(from(2.5 + 0.4 / 256.0), where_holds(|x, _| x >= 2));
    assert_eq!(from(2.5 + 0.6 / 256.0), where_holds(|x, _| x >= 3));
}

#[test]
fn a_mesh_covers_every_sample_once() {
    // Its vertices often lie on samples, and its rim far outside the guard band.
    let place = |index: u32, other: u32| match index {
        0 => -1e6,
        13 => 1e6,
        _ => 1.25 * index as f32 + ((index * 7 + other * 3) % 5) as f32 / 8.0,
    };
    let corners = [[0, 0], [0, 1], [1, 0], [1, 0], [0, 1], [1, 1]];
    let cells = (0..13 * 13).flat_map(|cell| corners.map(|[x, y]| [cell % 13 + x, cell / 13 + y]));
    let mesh = white(&Vec::from_iter(
        cells.map(|[x, y]| [place(x, y), place(y, x)]),
    ));
    for samples in [1, 4] {
        assert_eq!(
            counts(samples, &mesh, |_| {}),
            vec![1; 256 * samples as usize]
        );
    }
}

#[test]
fn the_winding_decides_the_face() {
    let turned = white(&[[0.0, 0.0], [32.0, 0.0], [0.0, 32.0]]);
    for (front_face, cull, is_drawn) in [
        (Winding::CounterClockwise, Face::Back, 1),
        (Winding::CounterClockwise, Face::Front, 0),
        (Winding::Clockwise, Face::Back, 0),
    ] {
        let change =
            |state: &mut RenderState| (state.front_face, state.cull) = (front_face, Some(cull));
        assert_eq!(
            [
                counts(1, &everywhere(0.5, WHITE), change)[0],
                counts(1, &turned, change)[0]
            ],
            [is_drawn, 1 - is_drawn]
        );
    }
}

#[test]
fn the_viewport_and_the_scissor_bound_a_draw() {
    let drawn = counts(1, &everywhere(0.5, WHITE), |state| {
        state.viewport = Some(Viewport {
            origin: [4.0, -2.0],
            size: [8.0, 12.0],
            depths: [0.0, 1.0],
        });
        state.scissor = Some(Rectangle {
            origin: [0, 3],
            size: [11, u32::MAX],
        });
    });
    assert_eq!(
        drawn,
        where_holds(|x, y| (4..11).contains(&x) && (3..10).contains(&y))
    );
}

#[test]
fn depth_is_clipped_unless_that_is_off() {
    let ramp =
        [[0.0, 0.0], [0.0, 32.0], [32.0, 0.0]].map(|[x, y]| at(x, y, (x - 4.0) / 8.0, WHITE));
    assert_eq!(
        counts(1, &ramp, |_| {}),
        where_holds(|x, _| (4..12).contains(&x))
    );
    assert_eq!(
        counts(1, &ramp, |state| state.unclipped_depth = true),
        [1; 256]
    );
}

#[test]
fn a_vertex_behind_the_eye_is_cut_off() {
    // A floor that runs from under the viewer to the horizon, which is the middle row.
    let floor = [
        [-1e3, -1.0, 0.0, -1.0],
        [1e3, -1.0, 0.0, -1.0],
        [0.0, -1.0, 0.0, 1e3],
    ]
    .map(|position| [position, WHITE]);
    assert_eq!(counts(1, &floor, |_| {}), where_holds(|_, y| y >= 8));
    let broken = everywhere(f32::NAN, WHITE);
    assert_eq!(counts(1, &broken, |_| {}), [0; 256]);
}

#[test]
fn lines_are_one_pixel_wide_and_share_no_end() {
    let path = white(&[[1.0, 2.5], [9.0, 2.5], [15.0, 2.5]]);
    assert_eq!(
        counts(1, &path, |state| state.topology = Topology::LineStrip),
        where_holds(|x, y| y == 2 && (1..15).contains(&x))
    );
    let lines = white(&[
        [3.25, -50.0],
        [3.25, 50.0],
        [8.0, 8.0],
        [12.0, 12.0],
        [0.0, 0.0],
    ]);
    let drawn = counts(1, &lines, |state| state.topology = Topology::LineList);
    assert_eq!(
        drawn,
        where_holds(|x, y| x == 3 || (x == y && (8..12).contains(&x)))
    );
}

#[test]
fn the_sample_mask_and_alpha_limit_the_samples() {
    assert_eq!(
        counts(4, &everywhere(0.5, WHITE), |state| state.sample_mask =
            0b1010)[..4],
        [0, 1, 0, 1]
    );
    for (alpha, covered) in [(0.0, 0), (0.5, 2), (1.0, 4)] {
        let drawn = counts(4, &everywhere(0.5, [1.0, 0.0, 0.0, alpha]), |state| {
            state.alpha_to_coverage = true
        });
        assert_eq!(drawn.iter().sum::<u32>(), 256 * covered);
    }
}

#[test]
fn the_greatest_index_restarts_a_strip() {
    let mut bench = Bench::new();
    let (shaders, target) = (bench.plain(), bench.floats(1));
    let mut draw = draw_with(&shaders, target);
    (draw.state.topology, draw.state.cull) = (Topology::TriangleStrip, Some(Face::Back));
    bench.set_vertices(
        &mut draw,
        &white(&Vec::from_iter((0..10).map(|index| {
            [(index / 2 * 4) as f32, (index % 2 * 16) as f32]
        }))),
    );
    let indices = [0, 1, 2, 3, !0, 6, 7, 8, 9u32];
    for (format, size) in [(IndexFormat::Uint16, 2), (IndexFormat::Uint32, 4)] {
        let data = Vec::from_iter(
            indices
                .iter()
                .flat_map(|index| index.to_le_bytes().into_iter().take(size)),
        );
        draw.index_buffer(
            bench.device.upload(&data).unwrap(),
            data.len() as u64,
            format,
        );
        assert_eq!(
            draw.run(&mut bench.device, Vertices::indexed(0..9, 0, 0..1))
                .unwrap(),
            128
        );
        assert_eq!(
            Vec::from_iter(bench.colors(target).iter().map(|color| color[0] as u32)),
            where_holds(|x, _| !(4..12).contains(&x))
        );
    }
}

#[test]
fn primitives_keep_their_order_across_batches_and_tiles() {
    let mut bench = Bench::new();
    let shaders = bench.plain();
    let target = bench.image_like(
        TextureDescription::new(
            TextureDimension::D2,
            TextureFormat::Rgba32Float,
            [256, 1, 1],
        ),
        ViewDimension::D2,
    );
    let mut draw = draw_with(&shaders, target);
    draw.state.topology = Topology::PointList;
    let points = Vec::from_iter((0..80 * 256).map(|index| {
        at(
            ((index * 37 % 256) as f32 + 0.5) / 16.0,
            8.0,
            0.0,
            [(index / 256) as f32; 4],
        )
    }));
    assert_eq!(bench.draw(&mut draw, &points), 80 * 256);
    assert_eq!(bench.colors(target), [[79.0; 4]; 256]);
}

#[test]
fn a_stride_of_zero_repeats_a_vertex() {
    let mut bench = Bench::new();
    let (shaders, target) = (bench.plain(), bench.floats(1));
    let mut draw = draw_with(&shaders, target);
    draw.state.topology = Topology::PointList;
    bench.set_vertices(&mut draw, &white(&[[2.5, 0.5]]));
    draw.resources.vertex_buffers.get_mut(&0).unwrap().stride = 0;
    assert_eq!(
        draw.run(&mut bench.device, Vertices::direct(7..57, 0..3))
            .unwrap(),
        150
    );
    assert_eq!(bench.colors(target)[2], WHITE);
}
