//! Depth, stencil, blending, clears and resolves.

use super::*;

#[test]
fn every_depth_comparison_works_without_a_fragment_shader() {
    let mut bench = Bench::new();
    let vertex = bench.load("vs_color", vertex_settings(|_| {}));
    let holds = [
        [0, 0, 0],
        [1, 0, 0],
        [0, 1, 0],
        [1, 1, 0],
        [0, 0, 1],
        [1, 0, 1],
        [0, 1, 1],
        [1, 1, 1],
    ];
    // Sixteen bits cannot tell the middle depth from the stored one.
    for (format, middle) in [
        (TextureFormat::Depth32Float, 0.4),
        (TextureFormat::Depth16Unorm, 0.400_001),
    ] {
        let depth = bench.image(format, 1);
        bench.clear(depth, ClearValue::Depth(0.4));
        let mut draw = Draw::new((vertex.0, &vertex.1), None);
        draw.depth_stencil(depth.view);
        for (comparison, holds) in Comparison::ALL.into_iter().zip(holds) {
            draw.state.depth_test = comparison;
            assert_eq!(
                [0.3, middle, 0.5].map(|z| bench.draw(&mut draw, &everywhere(z, [0.0; 4])) / 256),
                holds,
                "{comparison:?}"
            );
        }
    }
}

#[test]
fn depth_is_mapped_biased_and_clamped() {
    let mut bench = Bench::new();
    let (shaders, depth) = (bench.plain(), bench.image(TextureFormat::Depth32Float, 1));
    let mut draw = draw_with(&shaders, bench.floats(1));
    draw.depth_stencil(depth.view).state.depth_write = true;
    draw.state.viewport = Some(Viewport {
        origin: [0.0; 2],
        size: [16.0; 2],
        depths: [0.5, 0.75],
    });
    // The depth grows by 1/128 a pixel, and a float near it has steps of 2^-24.
    let ramp = [[0.0, 0.0], [0.0, 32.0], [32.0, 0.0]].map(|[x, y]| at(x, y, x / 32.0, [0.0; 4]));
    let cases = [
        ((0, 0.0, 0.0), 0.0),
        ((1 << 18, 0.0, 0.0), 2.0),
        ((0, 3.0, 0.0), 3.0),
        ((0, 3.0, 1.0 / 128.0), 1.0),
        ((0, -3.0, -1.0 / 64.0), -2.0),
        ((0, 99.0, 0.0), 27.5),
    ];
    for ((constant, slope, clamp), steps) in cases {
        draw.state.depth_bias = DepthBias {
            constant,
            slope,
            clamp,
        };
        bench.draw(&mut draw, &ramp);
        assert_eq!(bench.depths(depth)[4], 0.5 + (4.5 + steps) / 128.0);
    }
}

#[test]
fn each_stencil_operation_follows_its_outcome_and_face() {
    use StencilOperation::*;
    let mut bench = Bench::new();
    let shaders = bench.plain();
    let both = bench.image(TextureFormat::Depth24PlusStencil8, 1);
    bench.clear(both, ClearValue::Depth(0.5));
    let mut draw = draw_with(&shaders, bench.floats(1));
    draw.depth_stencil(both.view);
    (draw.state.depth_test, draw.state.stencil_reference) = (Comparison::Less, 0x35);
    let mut run = |draw: &mut Draw<'_>, stored: u8, depth: f32| {
        bench.clear(both, ClearValue::Stencil(stored));
        (
            bench.draw(draw, &everywhere(depth, [0.0; 4])) / 256,
            bench.bytes(both, Aspect::Stencil)[100],
        )
    };
    let results = [
        (Keep, [0, 255]),
        (Zero, [0, 0]),
        (Replace, [0x35; 2]),
        (Invert, [255, 0]),
        (IncrementClamp, [1, 255]),
        (DecrementClamp, [0, 254]),
        (IncrementWrap, [1, 0]),
        (DecrementWrap, [255, 254]),
    ];
    for (pass, results) in results {
        draw.state.stencil[0].pass = pass;
        assert_eq!(
            [0, 255].map(|stored| run(&mut draw, stored, 0.0).1),
            results,
            "{pass:?}"
        );
    }
    draw.state.stencil[1] = StencilFace {
        comparison: Comparison::Less,
        fail: Zero,
        depth_fail: Invert,
        pass: Replace,
    };
    (
        draw.state.front_face,
        draw.state.stencil_read_mask,
        draw.state.stencil_write_mask,
    ) = (Winding::Clockwise, 0x0f, 0x3c);
    assert_eq!(
        [
            run(&mut draw, 0xf5, 0.0),
            run(&mut draw, 0x06, 0.9),
            run(&mut draw, 0x06, 0.0)
        ],
        [(0, 0xc1), (0, 0x3a), (1, 0x36)]
    );
}

#[test]
fn blend_factors_and_operations_are_webgpus() {
    use BlendFactor::*;
    let source = [0.5, 0.25, 2.0, 0.75];
    let stored = [0.125, 4.0, 1.0, 0.5];
    let constant = [3.0, 5.0, 7.0, 9.0];
    let mut bench = Bench::new();
    let (shaders, target) = (bench.plain(), bench.floats(1));
    let mut blended = |color, alpha, write_mask| {
        bench.clear(target, ClearValue::Color(stored.map(f64::from)));
        let mut draw = draw_with(&shaders, target);
        draw.color(
            0,
            ColorAttachment {
                blend: Some(Blend { color, alpha }),
                write_mask,
                ..target.view.into()
            },
        );
        draw.state.blend_constant = constant;
        bench.draw(&mut draw, &everywhere(0.0, source));
        bench.colors(target)[37]
    };
    let rest = |values: [f32; 4]| values.map(|value| 1.0 - value);
    let factors = [
        (Zero, [0.0; 4]),
        (One, [1.0; 4]),
        (Source, source),
        (OneMinusSource, rest(source)),
        (SourceAlpha, [0.75; 4]),
        (OneMinusSourceAlpha, [0.25; 4]),
        (Destination, stored),
        (OneMinusDestination, rest(stored)),
        (DestinationAlpha, [0.5; 4]),
        (OneMinusDestinationAlpha, [0.5; 4]),
        (SourceAlphaSaturated, [0.5, 0.5, 0.5, 1.0]),
        (Constant, constant),
        (OneMinusConstant, rest(constant)),
    ];
    for (factor, values) in factors {
        let equation = Blend::add(factor, One).color;
        assert_eq!(
            blended(equation, equation, 15),
            [0, 1, 2, 3].map(|index| source[index] * values[index] + stored[index]),
            "{factor:?}"
        );
    }
    let with = |operation| BlendEquation {
        source: One,
        destination: SourceAlpha,
        operation,
    };
    assert_eq!(
        blended(
            with(BlendOperation::Subtract),
            with(BlendOperation::Max),
            15
        ),
        [0.40625, -2.75, 1.25, 0.75]
    );
    assert_eq!(
        blended(
            with(BlendOperation::Min),
            with(BlendOperation::ReverseSubtract),
            0b1010
        ),
        [0.125, 0.25, 1.0, -0.375]
    );
}

#[test]
fn srgb_targets_blend_and_resolve_in_linear_light() {
    let mut bench = Bench::new();
    let shaders = bench.plain();
    let [target, resolved] =
        [4, 1].map(|samples| bench.image(TextureFormat::Rgba8UnormSrgb, samples));
    bench.clear(target, ClearValue::Color([1.0, 0.0, 0.0, 1.0]));
    let mut draw = draw_with(&shaders, target);
    draw.color(
        0,
        ColorAttachment {
            blend: Some(Blend::add(
                BlendFactor::SourceAlpha,
                BlendFactor::OneMinusSourceAlpha,
            )),
            ..target.view.into()
        },
    );
    draw.state.sample_mask = 0b0011;
    // The green is clamped before it is blended.
    bench.draw(&mut draw, &everywhere(0.0, [0.0, 3.0, 0.0, 0.5]));
    assert_eq!(
        bench.bytes(target, Aspect::All)[4..12],
        [188, 188, 0, 191, 255, 0, 0, 255]
    );
    bench
        .device
        .resolve(target.view.into(), resolved.view.into())
        .unwrap();
    assert_eq!(bench.bytes(resolved, Aspect::All)[..4], [225, 137, 0, 223]);
}

#[test]
fn a_slice_of_a_volume_is_a_target() {
    let mut bench = Bench::new();
    let shaders = bench.plain();
    let volume = bench.image_like(
        TextureDescription::new(TextureDimension::D3, TextureFormat::R8Unorm, [1, 1, 3]),
        ViewDimension::D3,
    );
    let slice = |slice| Attachment {
        slice,
        ..volume.view.into()
    };
    bench
        .device
        .clear(slice(2), ClearValue::Color([0.2; 4]))
        .unwrap();
    let mut draw = draw_with(&shaders, volume);
    draw.color(
        0,
        ColorAttachment {
            target: slice(1),
            ..volume.view.into()
        },
    );
    bench.draw(&mut draw, &everywhere(0.0, [1.0; 4]));
    assert_eq!(bench.bytes(volume, Aspect::All), [0, 255, 51]);
}
