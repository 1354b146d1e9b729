//! What passes between the stages and the hardware around them. Each check is also a witness.

use std::collections::BTreeSet;

use super::*;

/// Runs every check on llc's object file, and gives the mnemonics that ran.
pub fn check_all(mut bench: Bench) -> BTreeSet<&'static str> {
    for check in [
        interpolation,
        vertex_numbers,
        corners,
        export_formats,
        depth_export,
        two_sources,
        sampling_after_discard,
        distances,
    ] {
        check(&mut bench);
    }
    bench.device.statistics().mnemonics.clone()
}

/// Every way to interpolate, across a triangle that the near plane cuts, shaded by pixel and by sample.
fn interpolation(bench: &mut Bench) {
    const POSITIONS: [[f32; 2]; 4] = [
        [0.375, 0.125],
        [0.875, 0.375],
        [0.125, 0.625],
        [0.625, 0.875],
    ];
    let (w, red, depth) = ([1.0, 4.0, 2.0], [1.0, 5.0, -2.0], [0.5, -0.25, -0.5]);
    let corners = [[0.0, 0.0], [0.0, 16.0], [16.0, 0.0]];
    let vertices = [0, 1, 2].map(|index| {
        let [position, color] = at(
            corners[index][0],
            corners[index][1],
            depth[index],
            [red[index]; 4],
        );
        [position.map(|part| part * w[index]), color]
    });
    let mix = |[x, y]: [f32; 2], values: [f32; 3]| {
        (1.0 - (x + y) / 16.0) * values[0] + y / 16.0 * values[1] + x / 16.0 * values[2]
    };
    let w_at = |point| mix(point, w.map(f32::recip)).recip();
    let corrected = |point| mix(point, [0, 1, 2].map(|index| red[index] / w[index])) * w_at(point);
    for per_sample in [false, true] {
        let settings = fragment_settings(|settings| {
            PixelInput::ALL
                .into_iter()
                .for_each(|input| settings.inputs.insert(input));
            settings.colors[..3].fill(ExportFormat::Rgba32);
            settings.per_sample = per_sample;
        });
        let shaders = [
            bench.load("vs_color", vertex_settings(|_| {})),
            bench.load("ps_inputs", settings),
        ];
        let targets = [0; 3].map(|_| bench.floats(4));
        let mut draw = draw_with(&shaders, targets[0]);
        draw.color(1, targets[1].view).color(2, targets[2].view);
        let passed = bench.draw(&mut draw, &vertices);
        let [perspective, linear, others] = targets.map(|target| bench.colors(target));
        let mut count = 0;
        for (pixel, [x, y]) in pixels().enumerate() {
            let point = |offset: [f32; 2]| [x as f32 + offset[0], y as f32 + offset[1]];
            let is_inside = |&sample: &usize| {
                mix(point(POSITIONS[sample]), [1.0, 0.0, 0.0]) > 0.0
                    && mix(point(POSITIONS[sample]), depth) > 0.0
            };
            let covered = Vec::from_iter((0..4).filter(is_inside));
            for &sample in &covered {
                let centre = point([0.5; 2]);
                let own = if per_sample {
                    point(POSITIONS[sample])
                } else {
                    centre
                };
                let centroid = if per_sample || covered.len() == 4 {
                    own
                } else {
                    point(POSITIONS[covered[0]])
                };
                let (index, points) = (4 * pixel + sample, [own, centre, centroid]);
                let [a, b, c] = points.map(corrected);
                assert_near(perspective[index], [a, b, c, w_at(own)], 5e-3);
                let [a, b, c] = points.map(|point| mix(point, red));
                assert_near(linear[index], [a, b, c, 1.0], 5e-3);
                let numbers = 100 * sample * usize::from(per_sample)
                    + covered.iter().map(|sample| 1 << sample).sum::<usize>();
                assert_near(
                    others[index],
                    [own[0], own[1], mix(own, depth).max(0.0), numbers as f32],
                    1e-3,
                );
                count += 1;
            }
        }
        assert_eq!(passed, count);
    }
}

/// Indexed, indirect, instanced draws of points into one layer, with typed attributes.
fn vertex_numbers(bench: &mut Bench) {
    let vertex = vertex_settings(|settings| {
        settings
            .attributes
            .push(VertexAttribute::new(2, 1, 12, VertexFormat::Float32x3));
        settings.parameters = vec![
            Varying::Location(0),
            Varying::Location(5),
            Varying::Location(2),
            Varying::PrimitiveIndex,
        ];
    });
    let fragment = fragment_settings(|settings| {
        settings.inputs = PixelInputs(1);
        let varyings = [0, 2, 5, 9]
            .map(Varying::Location)
            .into_iter()
            .chain([Varying::PrimitiveIndex]);
        settings.parameters = varyings.map(|varying| (varying, Delivery::Flat)).collect();
        [0, 2, 3, 7]
            .into_iter()
            .for_each(|location| settings.colors[location] = ExportFormat::Rgba32);
    });
    let shaders = [
        bench.load("vs_numbers", vertex),
        bench.load("ps_flat", fragment),
    ];
    let layered = TextureDescription::new(
        TextureDimension::D2,
        TextureFormat::Rgba32Float,
        [SIZE, SIZE, 2],
    );
    let targets = [0; 4].map(|_| bench.image_like(layered, ViewDimension::D2Array));
    let mut draw = draw_with(&shaders, targets[0]);
    draw.color(2, targets[1].view)
        .color(3, targets[2].view)
        .color(7, targets[3].view);
    (draw.state.topology, draw.state.view_index) = (Topology::PointList, 1);
    // Each instance is one pixel further right. The last record lacks its end, so it reads as zero.
    bench.set_vertices(
        &mut draw,
        &Vec::from_iter((0..18).map(|row| at(0.5, row as f32 - 1.5, 0.0, [0.0; 4]))),
    );
    let record = |index: u32| {
        [
            0xff00_3300 | index,
            0x8000_7fff,
            index << 16,
            1f32.to_bits(),
            2f32.to_bits(),
            (index as f32).to_bits(),
            0,
        ]
    };
    let records = bytes(&Vec::from_iter((0..19).flat_map(record)));
    draw.vertex_buffer(1, bench.device.upload(&records).unwrap(), 28 * 18 + 23, 28);
    let indices = Vec::from_iter((0..16u16).rev().flat_map(|row| (row + 5).to_le_bytes()));
    draw.index_buffer(
        bench.device.upload(&indices).unwrap(),
        32,
        IndexFormat::Uint16,
    );
    let arguments = [
        [10, 16, 0, -3i32 as u32, 3],
        [6, 16, 10, -3i32 as u32, 3],
        [16, 16, 0, 0, 0],
        [2, 0, 0, 0, 0],
    ];
    let address = bench
        .device
        .upload(&bytes(arguments.as_flattened()))
        .unwrap();
    let vertices = Vertices::Indirect {
        address,
        indexed: true,
        count: 3,
        count_address: Some(address.offset(60)),
    };
    assert_eq!(draw.run(&mut bench.device, vertices).unwrap(), 256);
    let [numbers, typed, color, others] = targets.map(|target| bench.colors(target).split_off(256));
    for (index, [x, y]) in pixels().enumerate() {
        let (record, kept) = (x as f32 + 3.0, f32::from(x < 15));
        assert_eq!(
            numbers[index],
            [y as f32 + 2.0, record, f32::from(y < 6), 1.0]
        );
        assert_eq!(
            color[index],
            [record / 255.0, 0.2, 0.0, 1.0].map(|part| part * kept)
        );
        assert_eq!(
            typed[index],
            [1.0, -1.0, record, 3.0 + record].map(|part| part * kept)
        );
        assert_eq!(others[index], [0.0, ((15 - y) % 10) as f32, 1.0, 0.0]);
    }
}

/// A parameter that keeps its three values, in the order of a strip's second triangle.
fn corners(bench: &mut Bench) {
    let settings = fragment_settings(|settings| settings.parameters[0].1 = Delivery::PerVertex);
    let shaders = [
        bench.load("vs_color", vertex_settings(|_| {})),
        bench.load("ps_corners", settings),
    ];
    let target = bench.floats(1);
    let mut draw = draw_with(&shaders, target);
    draw.state.topology = Topology::TriangleStrip;
    bench.draw(
        &mut draw,
        &[0, 1, 2, 3].map(|index| {
            at(
                (index / 2 * 16) as f32,
                (index % 2 * 16) as f32,
                0.0,
                [index as f32 + 1.0; 4],
            )
        }),
    );
    let colors = bench.colors(target);
    assert_eq!(
        [colors[0], colors[255]],
        [[1.0, 2.0, 3.0, 1.0 / 32.0], [2.0, 4.0, 3.0, 30.0 / 32.0]]
    );
}

fn export_formats(bench: &mut Bench) {
    use TextureFormat::*;
    let settings =
        fragment_settings(|settings| settings.colors.copy_from_slice(&ExportFormat::ALL[1..9]));
    let shaders = [
        bench.load("vs_color", vertex_settings(|_| {})),
        bench.load("ps_formats", settings),
    ];
    let floats =
        |values: &[f32]| Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()));
    let shorts = |values: [i32; 4]| {
        Vec::from_iter(
            values
                .iter()
                .flat_map(|&value| (value as u16).to_le_bytes()),
        )
    };
    let cases = [
        (R32Float, floats(&[0.25])),
        (Rg32Float, floats(&[0.25, -0.5])),
        (R32Float, floats(&[0.25 * 0.75])),
        (Bgra8UnormSrgb, vec![255, 0, 137, 191]),
        (Rgba16Unorm, shorts([16384, 0, 65535, 49151])),
        (Rgba16Snorm, shorts([8192, -16384, 32767, 24575])),
        (Rgba16Uint, shorts([25, 65535, 200, 75])),
        (Rgba16Sint, shorts([25, -50, 200, 75])),
    ];
    let targets = cases.each_ref().map(|case| bench.image(case.0, 1));
    let mut draw = draw_with(&shaders, targets[0]);
    (0..)
        .zip(targets)
        .for_each(|(location, target)| _ = draw.color(location, target.view));
    draw.resources.colors.get_mut(&2).unwrap().blend =
        Some(Blend::add(BlendFactor::SourceAlpha, BlendFactor::Zero));
    bench.draw(&mut draw, &everywhere(0.0, [0.25, -0.5, 2.0, 0.75]));
    for (target, (format, texel)) in targets.into_iter().zip(cases) {
        assert_eq!(
            bench.bytes(target, Aspect::All)[..texel.len()],
            texel,
            "{format:?}"
        );
    }
}

/// The shader's depth, mask, alpha and discard all come before the depth test, unless that is early.
fn depth_export(bench: &mut Bench) {
    for order in [DepthOrder::Late, DepthOrder::Early] {
        let settings = fragment_settings(|settings| {
            (
                settings.writes_depth,
                settings.writes_sample_mask,
                settings.writes_coverage_alpha,
            ) = (true, true, true);
            (settings.discards, settings.depth_order) = (true, order);
        });
        let shaders = [
            bench.load("vs_color", vertex_settings(|_| {})),
            bench.load("ps_depth", settings),
        ];
        let (target, depth) = (bench.floats(4), bench.image(TextureFormat::Depth32Float, 4));
        bench.clear(depth, ClearValue::Depth(0.5));
        let mut draw = draw_with(&shaders, target);
        draw.depth_stencil(depth.view);
        (
            draw.state.depth_test,
            draw.state.depth_write,
            draw.state.alpha_to_coverage,
        ) = (Comparison::Less, true, true);
        // Red is negative in the top five rows, and the depth passes in the left eight columns.
        let vertices = [[0.0, 0.0], [0.0, 32.0], [32.0, 0.0]]
            .map(|[x, y]| at(x, y, 0.25, [y - 5.0, x / 16.0, 13.0, 0.75]));
        bench.draw(&mut draw, &vertices);
        let (colors, depths) = (bench.colors(target), bench.depths(depth));
        for (index, [x, y]) in pixels().flat_map(|pixel| [pixel; 4]).enumerate() {
            let is_drawn = y >= 5 && index % 2 == 0 && (x < 8 || order == DepthOrder::Early);
            let late_depth = if is_drawn {
                (x as f32 + 0.5) / 16.0
            } else {
                0.5
            };
            assert_eq!(
                (colors[index][3] != 0.0, depths[index]),
                (
                    is_drawn,
                    if order == DepthOrder::Late {
                        late_depth
                    } else {
                        0.25
                    }
                )
            );
        }
    }
}

fn two_sources(bench: &mut Bench) {
    let settings = fragment_settings(|settings| {
        (settings.colors[1], settings.dual_source) = (ExportFormat::Rgba32, true)
    });
    let shaders = [
        bench.load("vs_color", vertex_settings(|_| {})),
        bench.load("ps_two_sources", settings),
    ];
    let target = bench.floats(1);
    bench.clear(target, ClearValue::Color([100.0; 4]));
    let mut draw = draw_with(&shaders, target);
    draw.color(
        0,
        ColorAttachment {
            blend: Some(Blend::add(BlendFactor::One, BlendFactor::Second)),
            ..target.view.into()
        },
    );
    // The scissor leaves quads with only their even lanes, and with only their odd ones.
    draw.state.scissor = Some(Rectangle {
        origin: [1, 0],
        size: [14, 16],
    });
    bench.draw(
        &mut draw,
        &[[0.0, 0.0], [0.0, 32.0], [32.0, 0.0]]
            .map(|[x, y]| at(x, y, 0.0, [x - 0.5, y - 0.5, 2.0, 3.0])),
    );
    for (color, [x, y]) in bench
        .colors(target)
        .into_iter()
        .zip(pixels().map(|pixel| pixel.map(|part| part as f32)))
    {
        let blended = [x + 300.0, y + 200.0, 2.0 + 100.0 * y, 3.0 + 100.0 * x];
        assert_eq!(
            color,
            if (1.0..15.0).contains(&x) {
                blended
            } else {
                [100.0; 4]
            }
        );
    }
}

/// Discarded lanes still give derivatives, but neither write memory nor reach the target.
fn sampling_after_discard(bench: &mut Bench) {
    let settings = fragment_settings(|settings| {
        settings.inputs.insert(PixelInput::X);
        (settings.discards, settings.writes_memory) = (true, true);
    });
    let mut shaders = [
        bench.load("vs_color", vertex_settings(|_| {})),
        bench.load("ps_texture", settings),
    ];
    let kinds = [
        BindingKind::Texture,
        BindingKind::Sampler,
        BindingKind::StorageBuffer,
    ];
    shaders[1].1.layout = PipelineLayout::new(
        (0..)
            .zip(kinds)
            .map(|(binding, kind)| BindingLayout::new(0, binding, kind)),
        0,
    )
    .unwrap();
    let description = TextureDescription {
        levels: 3,
        ..TextureDescription::new(TextureDimension::D2, TextureFormat::R8Unorm, [64, 64, 1])
    };
    let texture = bench.image_like(description, ViewDimension::D2);
    let target = bench.floats(1);
    bench
        .device
        .write_texture(
            texture.texture,
            &description.region(2),
            &Vec::from_iter(0..=255),
        )
        .unwrap();
    let sampler = bench
        .device
        .create_sampler(&SamplerDescription::default())
        .unwrap();
    let count = bench.device.allocate(4).unwrap();
    let mut draw = draw_with(&shaders, target);
    draw.bind_view(0, 0, texture.view)
        .bind_sampler(0, 1, sampler)
        .bind(0, 2, count, 4);
    let passed = bench.draw(
        &mut draw,
        &[[0.0, 0.0], [0.0, 16.25], [16.25, 0.0]]
            .map(|[x, y]| at(x, y, 0.0, [x / 16.0, y / 16.0, 0.0, 0.0])),
    );
    for (color, [x, y]) in bench.colors(target).into_iter().zip(pixels()) {
        let sampled = [(16 * y + x) as f32 / 255.0, 0.0, x as f32, 1.0];
        assert_eq!(
            color,
            if x % 2 == 0 && x + y < 16 {
                sampled
            } else {
                [0.0; 4]
            }
        );
    }
    assert_eq!(
        (passed, words(&bench.device.download(count, 4).unwrap())[0]),
        (72, 72)
    );
}

/// A clip distance cuts, a cull distance drops whole primitives, and a point has its size and coordinates.
fn distances(bench: &mut Bench) {
    let settings = vertex_settings(|settings| {
        (
            settings.writes_point_size,
            settings.clip_distances,
            settings.cull_distances,
        ) = (true, 1, 1)
    });
    let shaders = [
        bench.load("vs_distances", settings),
        bench.load("ps_color", fragment_settings(|_| {})),
    ];
    let mut draw = draw_with(&shaders, bench.floats(1));
    let triangle = |cull: f32| {
        [[0.0, 0.0], [0.0, 32.0], [32.0, 0.0]]
            .map(|[x, y]| at(x, y, 0.0, [5.0 - x, cull - y, 0.0, 1.0]))
    };
    assert_eq!(
        [1.0, -1.0].map(|cull| bench.draw(&mut draw, &triangle(cull))),
        [5 * 16, 0]
    );
    draw.state.topology = Topology::PointList;
    assert_eq!(
        [1.0, -1.0].map(|clip| bench.draw(&mut draw, &[at(8.0, 8.0, 0.0, [clip, 1.0, 0.0, 4.0])])),
        [16, 0]
    );
    let settings =
        fragment_settings(|settings| settings.parameters[0].0 = Varying::PointCoordinate);
    let [vertex, _] = shaders;
    let (shaders, target) = ([vertex, bench.load("ps_color", settings)], bench.floats(1));
    let mut draw = draw_with(&shaders, target);
    draw.state.topology = Topology::PointList;
    bench.draw(&mut draw, &[at(8.0, 8.0, 0.0, [4.0; 4])]);
    assert_eq!(bench.colors(target)[6 * 16 + 9], [0.875, 0.125, 0.0, 1.0]);
}
