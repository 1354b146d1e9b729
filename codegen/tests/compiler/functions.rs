//! The built-in functions that are expanded into several instructions, and the atomics.

use std::f64::consts::PI;

use crate::harness::{
    INVOCATIONS, compile, compile_module, configurations, expect, expect_words, launch, shader,
};

fn assert_close(found: u32, wanted: f64, what: &str) {
    let found = f64::from(f32::from_bits(found));
    assert!(
        (found - wanted).abs() <= 2e-5 * wanted.abs().max(1.0),
        "{what}: {found}, not {wanted}"
    );
}

/// `x` sweeps from `low` to `high`, and `y` takes the same values in another order.
fn check(expression: &str, (low, high): (f32, f32), answer: impl Fn(f64, f64) -> f64) {
    let xs: Vec<f32> = (0..INVOCATIONS)
        .map(|i| low + (high - low) * i as f32 / 47.0)
        .collect();
    let input: Vec<u32> = xs.iter().map(|x| x.to_bits()).collect();
    let body = format!(
        "let x = bitcast<f32>(input[i]); let y = bitcast<f32>(input[(i * 7u + 3u) % 48u]); output[i] = bitcast<u32>({expression});"
    );
    for options in configurations() {
        let output = launch(
            &compile(&shader("", &body), &options).unwrap(),
            &[&input, &[0; 48]],
            [1; 3],
            |_| {},
        );
        for (i, found) in output.into_iter().enumerate() {
            let (x, y) = (f64::from(xs[i]), f64::from(xs[(i * 7 + 3) % 48]));
            assert_close(found, answer(x, y), &format!("{expression} at {x}, {y}"));
        }
    }
}

#[test]
fn trigonometry() {
    check("sin(x) + 2.0 * cos(y)", (-7.0, 7.0), |x, y| {
        x.sin() + 2.0 * y.cos()
    });
    check("tan(x)", (-1.4, 1.4), |x, _| x.tan());
    check("asin(x) + 2.0 * acos(y)", (-1.0, 1.0), |x, y| {
        x.asin() + 2.0 * y.acos()
    });
    check("atan(x) + degrees(y)", (-30.0, 30.0), |x, y| {
        x.atan() + y * 180.0 / PI
    });
    check("atan2(y, x)", (-3.0, 3.0), |x, y| y.atan2(x));
    check("atan2(x * 0.0, y * y * 0.0)", (1.0, 2.0), |_, _| 0.0);
}

#[test]
fn exponentials() {
    check("exp(x) + log(y) + pow(x, y)", (0.1, 4.0), |x, y| {
        x.exp() + y.ln() + x.powf(y)
    });
    check("sinh(x) + 2.0 * cosh(y)", (-4.0, 4.0), |x, y| {
        x.sinh() + 2.0 * y.cosh()
    });
    check("tanh(x) + asinh(y)", (-100.0, 100.0), |x, y| {
        x.tanh() + y.asinh()
    });
    check("acosh(x + 2.0) + atanh(y)", (-0.9, 0.9), |x, y| {
        (x + 2.0).acosh() + y.atanh()
    });
}

#[test]
fn geometry() {
    check(
        "faceForward(vec2(x, 1.0), vec2(y, 0.0), vec2(1.0)).x",
        (-2.0, 2.0),
        |x, y| if y < 0.0 { x } else { -x },
    );
    check(
        "reflect(vec2(x, y), normalize(vec2(3.0, 4.0))).y",
        (-2.0, 2.0),
        |x, y| y - 1.6 * (0.6 * x + 0.8 * y),
    );
    check(
        "cross(vec3(x, y, 1.0), vec3(2.0, x, y)).y + distance(vec2(x, 0.0), vec2(0.0, y))",
        (-2.0, 2.0),
        |x, y| 2.0 - x * y + x.hypot(y),
    );
    check(
        "mix(x, y, smoothstep(-1.0, 1.0, x))",
        (-2.0, 2.0),
        |x, y| {
            let t = f64::midpoint(x, 1.0).clamp(0.0, 1.0);
            x + (y - x) * t * t * (3.0 - 2.0 * t)
        },
    );
}

#[test]
fn floats_come_apart_and_go_together() {
    let floats = [
        0.0,
        -0.0,
        1.0,
        -0.75,
        1e-40,
        f32::MIN_POSITIVE,
        f32::MAX,
        12345.678,
    ]
    .map(f32::to_bits);
    let body = "let x = bitcast<f32>(input[i % 8u]); let parts = frexp(x);
                let is_normalised = (abs(parts.fract) >= 0.5 && abs(parts.fract) < 1.0) || (x == 0.0 && parts.exp == 0);
                output[i] = select(1u, bitcast<u32>(ldexp(parts.fract, parts.exp)), is_normalised) + bitcast<u32>(abs(ldexp(x, -100000 - i32(i))));";
    expect("", body, &floats, |i| floats[i as usize % 8]);
    let body = "output[i] = pack2x16float(unpack2x16float(input[i % 3u]).yx);";
    let halves = [0x3c00_c000, 0x7bff_0001, 0x8000_3555];
    expect("", body, &halves, |i| {
        u32::rotate_left(halves[i as usize % 3], 16)
    });
}

#[test]
fn glsl_inverts_and_takes_outer_products() {
    for size in 2..=4 {
        let source = format!(
            "#version 450
             layout(local_size_x = 1) in;
             layout(set = 0, binding = 0) readonly buffer In {{ vec4 a; vec4 b; }};
             layout(set = 0, binding = 1) buffer Out {{ float result[]; }};
             void main() {{
                 mat{size} m = outerProduct(vec{size}(a), vec{size}(b)) + mat{size}(3.0);
                 mat{size} unit = inverse(m) * m;
                 for (int k = 0; k < {size} * {size}; k++) {{ result[k] = unit[k / {size}][k % {size}]; }}
                 result[16] = m[1][0];
                 result[17] = determinant(m);
             }}"
        );
        let module = naga::front::glsl::Frontend::default()
            .parse(&naga::ShaderStage::Compute.into(), &source)
            .unwrap();
        let input = [1f32, 2.0, -1.0, 0.5, 0.25, 3.0, 1.0, -2.0];
        let dot: f32 = (0..size).map(|k| input[k] * input[4 + k]).sum();
        for options in configurations() {
            let output = launch(
                &compile_module(&module, &options).unwrap(),
                &[&input.map(f32::to_bits), &[0; 18]],
                [1; 3],
                |_| {},
            );
            (0..size * size).for_each(|k| {
                assert_close(output[k], f64::from(k % (size + 1) == 0), "the unit matrix")
            });
            assert_close(output[16], 3.0, "an outer product");
            assert_close(
                output[17],
                3f64.powi(size as i32 - 1) * f64::from(3.0 + dot),
                "a determinant",
            );
        }
    }
}

#[test]
fn atomics_in_both_kinds_of_memory() {
    let body = "let n = i32(i) - 5;
                atomicAdd(&cells[0], n); atomicSub(&cells[1], n); atomicMin(&cells[2], n); atomicMax(&cells[3], n);
                atomicOr(&cells[4], 1i << (i % 9u)); atomicXor(&cells[5], n); atomicAnd(&cells[6], n);
                atomicAdd(&cells[7], atomicAdd(&cells[8], 1));
                atomicAdd(&cells[9], i32(atomicCompareExchangeWeak(&cells[10], 0, 77).exchanged));
                atomicAdd(&cells[11], atomicExchange(&cells[12], 2));
                if i == 0u { atomicStore(&cells[13], -9); }
                storageBarrier(); workgroupBarrier();
                if i < 14u { output[i] = u32(atomicLoad(&cells[i])); }";
    let (sum, xor) = ((-5..43).sum::<i32>(), (-5..43).fold(0, |all, n| all ^ n));
    let expected = [
        sum,
        -sum,
        -5,
        42,
        511,
        xor,
        0,
        47 * 24,
        48,
        1,
        77,
        94,
        2,
        -9,
    ]
    .map(i32::cast_unsigned);
    expect_words(
        &shader("var<workgroup> cells: array<atomic<i32>, 14>;", body),
        &[0],
        &expected,
    );
    let in_storage = shader("", body).replace(
        "var<storage> input: array<u32>",
        "var<storage, read_write> cells: array<atomic<i32>>",
    );
    expect_words(&in_storage, &[0; 14], &expected);
}

#[test]
fn a_loop_that_only_waits_on_an_atomic_stays() {
    let source = shader(
        "var<workgroup> flag: atomic<u32>;",
        "while atomicLoad(&flag) == 1u {} output[i] = 1u;",
    );
    let without = source.replace(
        "while atomicLoad(&flag) == 1u {}",
        "atomicStore(&flag, 0u);",
    );
    for options in configurations() {
        let [waiting, plain] = [&source, &without].map(|text| compile(text, &options).unwrap());
        assert!(waiting.statistics.instructions > plain.statistics.instructions + 1);
        assert_eq!(launch(&waiting, &[&[0], &[0; 48]], [1; 3], |_| {}), [1; 48]);
    }
}
