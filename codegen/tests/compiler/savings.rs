//! Rewrites that save instructions or registers: each must happen, and keep the result.

use hotshade_codegen::{Compiled, Options};
use hotshade_isa::{Target, disassemble};

use crate::harness::{INVOCATIONS, Random, compile, expect, shader};

fn for_the_deck(declarations: &str, body: &str) -> Compiled {
    compile(&shader(declarations, body), &Options::new(Target::Gfx1030)).unwrap()
}

/// The Steam Deck's code for a whole shader.
fn listing(source: &str) -> String {
    disassemble(
        &compile(source, &Options::new(Target::Gfx1030))
            .unwrap()
            .code_object,
    )
    .unwrap()
}

/// How often `text` is in the code for the Steam Deck.
fn count(declarations: &str, body: &str, text: &str) -> usize {
    listing(&shader(declarations, body)).matches(text).count()
}

const SPECIAL_FLOATS: [f32; 6] = [f32::NAN, -0.0, 1.0, 1.5, f32::NEG_INFINITY, 1e-40];

/// Two of those floats for each invocation, so that every pair occurs.
fn float_pairs() -> Vec<[f32; 2]> {
    let pair = |i: usize| [SPECIAL_FLOATS[i % 6], SPECIAL_FLOATS[i / 6 % 6]];
    (0..INVOCATIONS as usize).map(pair).collect()
}

fn pair_input() -> Vec<u32> {
    let pairs = float_pairs();
    pairs.as_flattened().iter().map(|x| x.to_bits()).collect()
}

const READ_PAIR: &str =
    "let a = bitcast<f32>(input[2 * i]); let b = bitcast<f32>(input[2 * i + 1]);";

#[test]
fn a_comparison_switches_lanes_off_by_itself() {
    type Test = fn(&f32, &f32) -> bool;
    let tests: [(_, Test); 4] = [
        ("<", f32::lt),
        (">=", f32::ge),
        ("==", f32::eq),
        ("!=", f32::ne),
    ];
    for (operator, holds) in tests {
        for (branch, when) in [("{ return; }", false), ("{} else { return; }", true)] {
            let body = format!("{READ_PAIR} if a {operator} b {branch} output[i] = 7;");
            expect("", &body, &pair_input(), |i| {
                let [a, b] = float_pairs()[i as usize];
                7 * u32::from(holds(&a, &b) == when)
            });
            assert_eq!(count("", &body, "v_cmpx"), 1, "{body}");
        }
    }
}

#[test]
fn branches_in_a_row_share_a_saved_mask_and_nested_ones_a_restore() {
    let body = "if i > 9 { output[i] += 1; if i < 40 { output[i] += 2; } }
        if i % 2 == 0 { output[i] += 4; }
        output[i] += 8;";
    expect("", body, &[0], |i| {
        8 + u32::from(i > 9) + 2 * u32::from(i > 9 && i < 40) + 4 * u32::from(i % 2 == 0)
    });
    assert_eq!(count("", body, "s_mov_b32 exec_lo"), 2);
    assert_eq!(count("", body, "v_cmpx"), 1);
}

#[test]
fn tests_against_one_bound_become_one() {
    let body = format!(
        "{READ_PAIR} output[i] = u32(a < 1.0 || b < 1.0) + 2 * u32(1.0 <= a || 1.0 <= b || 1.0 <= -b);"
    );
    expect("", &body, &pair_input(), |i| {
        let [a, b] = float_pairs()[i as usize];
        u32::from(a < 1.0 || b < 1.0) + 2 * u32::from(1.0 <= a || 1.0 <= b || 1.0 <= -b)
    });
    assert_eq!(count("", &body, "v_cmp"), 2);
}

#[test]
fn the_sign_of_zero_and_of_nan_is_zero() {
    let body = format!("{READ_PAIR} output[i] = bitcast<u32>(sign(a));");
    let signs = [0f32, 0.0, 1.0, 1.0, -1.0, 1.0];
    expect("", &body, &pair_input(), |i| {
        signs[i as usize % 6].to_bits()
    });
}

#[test]
fn an_index_that_a_branch_keeps_from_wrapping_is_not_clamped() {
    let declaration = "var<workgroup> row: array<u32, 48>;";
    let body = |least: u32| {
        format!("row[i] = i + 5; workgroupBarrier(); if i >= {least} {{ output[i] = row[i - 3]; }}")
    };
    for least in [2, 3] {
        expect(declaration, &body(least), &[0], |i| match i >= least {
            true => i.wrapping_sub(3).min(47) + 5,
            false => 0,
        });
    }
    let clamps = |least| count(declaration, &body(least), "v_min_u32");
    assert_eq!(clamps(3) + 1, clamps(2));
}

#[test]
fn exits_that_give_one_constant_share_its_move() {
    let declaration = "fn f(x: u32) -> u32 {
        if x < 9 { return 0x1234; }
        if input[x] % 2 == 0 { return 0x1234; }
        return input[x + 1];
    }";
    let (body, input) = ("output[i] = f(i);", Random(1).words(49));
    expect(declaration, body, &input, |i| {
        let is_early = i < 9 || input[i as usize].is_multiple_of(2);
        if is_early {
            0x1234
        } else {
            input[i as usize + 1]
        }
    });
    assert_eq!(count(declaration, body, ", 0x1234"), 1);
}

#[test]
fn loops_in_a_row_share_their_invariants() {
    let body = "var x = 1u;
        for (var k = 0u; k < input[0]; k++) { x += x ^ reverseBits(i); }
        for (var k = 0u; k < input[0]; k++) { x -= k & reverseBits(i); x *= 3; }
        output[i] = x;";
    expect("", body, &[3], |i| {
        let x = (0..3).fold(1u32, |x, _| x.wrapping_add(x ^ i.reverse_bits()));
        (0..3).fold(x, |x, k| {
            x.wrapping_sub(k & i.reverse_bits()).wrapping_mul(3)
        })
    });
    assert_eq!(count("", body, "v_bfrev"), 1);
}

#[test]
fn an_invariant_is_not_shared_with_a_loop_that_knows_less_of_it() {
    let body = "var x = 0u; let n = input[i + 1];
        for (var k = 0u; k < input[0]; k++) { if n > 99 { break; } x += (n + 1) * 77; }
        for (var k = 0u; k < input[0]; k++) { x += (n + 1) * 77; }
        output[i] = x;";
    let mut input = Random(2).words(49);
    input[..3].copy_from_slice(&[2, 5, 99]);
    expect("", body, &input, |i| {
        let n = input[i as usize + 1];
        (n.wrapping_add(1)).wrapping_mul(77 * if n > 99 { 2 } else { 4 })
    });
}

#[test]
fn values_that_are_named_early_are_computed_late_where_registers_are_short() {
    let named = (0..120).map(|k| format!("let v{k} = input[i * 128 + {k}] ^ i;"));
    let used = (0..120).map(|k| format!("x = x * 3 + v{k};"));
    let [named, used]: [String; 2] = [named.collect(), used.collect()];
    let body = format!("{named} var x = i; {used} output[i] = x;");
    let input = Random(3).words(48 * 128);
    expect("", &body, &input, |i| {
        let words = &input[128 * i as usize..][..120];
        (words.iter()).fold(i, |x, word| x.wrapping_mul(3).wrapping_add(word ^ i))
    });
    assert_eq!(for_the_deck("", &body).statistics.waves_per_simd, 16);
}

#[test]
fn a_mix_of_constants_is_one_operation_if_both_ends_stay_exact() {
    for (from, to, operations) in [(17f32, 2.5f32, 1), (1e8, 1.5, 2), (0.1, 700.0, 2)] {
        let body = format!("output[i] = bitcast<u32>(mix({from:?}, {to:?}, f32(input[i % 2])));");
        expect("", &body, &[0, 1], |i| [from, to][i as usize % 2].to_bits());
        assert_eq!(count("", &body, "v_fma"), operations, "{body}");
    }
}

#[test]
fn neighbours_share_a_multiplication() {
    let body = "let x = input[i]; output[i] = (x * 0x9e3779b9) ^ ((x - 1) * 0x9e3779b9);";
    let mut input = Random(5).words(INVOCATIONS as usize);
    input[0] = 0;
    expect("", body, &input, |i| {
        let x = input[i as usize];
        x.wrapping_mul(0x9e37_79b9) ^ x.wrapping_sub(1).wrapping_mul(0x9e37_79b9)
    });
    assert_eq!(count("", body, "v_mul_lo"), 1);
}

#[test]
fn an_images_descriptor_does_not_wait_for_a_uniform() {
    let declarations = "@group(0) @binding(2) var<uniform> gain: u32;
                        @group(0) @binding(3) var image: texture_2d<u32>;";
    let body = "output[i] = gain * textureLoad(image, vec2(i), 0).x;";
    let code = listing(&shader(declarations, body));
    let [descriptor, uniform] =
        ["s_load_dwordx8", "s_buffer_load"].map(|it| code.rfind(it).unwrap());
    assert!(descriptor < uniform, "{code}");
}

#[test]
fn a_descriptor_is_loaded_ahead_of_scalar_arithmetic() {
    let declarations = "@group(0) @binding(2) var image: texture_2d<u32>;";
    let body = "let row = select(input[0] * 77, 5u, input[1] > 9);
        output[i] = textureLoad(image, vec2(i, row), 0).x;";
    let code = listing(&shader(declarations, body));
    let [descriptor, product] = ["s_load_dwordx8", "s_mul_i32"].map(|it| code.find(it).unwrap());
    assert!(descriptor < product, "{code}");
}

#[test]
fn a_textures_size_is_loaded_with_the_descriptors() {
    let declarations = "@group(0) @binding(2) var<uniform> gain: u32;
                        @group(0) @binding(3) var image: texture_2d<u32>;";
    let code = listing(&shader(
        declarations,
        "output[i] = gain * textureDimensions(image).x;",
    ));
    assert!(
        code.rfind("s_load").unwrap() < code.find("s_buffer_load").unwrap(),
        "{code}"
    );
}

#[test]
fn the_one_of_a_point_takes_no_operation() {
    let body =
        "let m = mat4x2f(bitcast<vec2f>(vec2(input[0], input[1])), vec2f(2), vec2f(3), vec2f(4));
        let p = m * vec4(f32(i), f32(i + 1), f32(i + 2), 1);
        output[i] = u32(p.x);";
    expect("", body, &[5f32.to_bits(); 2], |i| 10 * i + 12);
    assert_eq!(count("", body, "v_fma"), 3);
    assert_eq!(
        count("", body, "v_add_f32") + count("", body, "v_mul_f32"),
        0
    );
}

#[test]
fn a_signed_number_is_divided_by_a_power_of_two_with_shifts() {
    let mut input = Random(6).words(INVOCATIONS as usize);
    input[..6].copy_from_slice(&[i32::MIN, i32::MAX, -1, -8, -9, 0].map(i32::cast_unsigned));
    for divisor in [2, 8, 1 << 30] {
        let body =
            format!("let x = i32(input[i]); output[i] = u32(x / {divisor} * 3 + x % {divisor});");
        expect("", &body, &input, |i| {
            let x = input[i as usize].cast_signed();
            (x / divisor)
                .wrapping_mul(3)
                .wrapping_add(x % divisor)
                .cast_unsigned()
        });
        assert_eq!(count("", &body, "v_xor"), 0);
    }
}

#[test]
fn a_second_literal_comes_from_the_scalar_unit() {
    let body = "output[i] = u32(f32(i) * 7 + 9);";
    expect("", body, &[0], |i| 7 * i + 9);
    assert_eq!(count("", body, "v_mov"), 0);
}

#[test]
fn a_discard_that_ends_a_shader_needs_no_branch_around_it() {
    let code = listing("@fragment fn f(@location(0) alpha: f32) { if alpha < 0.5 { discard; } }");
    assert!(!code.contains("execz"), "{code}");
}

#[test]
fn the_steps_of_interpolation_are_interleaved() {
    let code = listing("@fragment fn f(@location(0) c: vec4f) -> @location(0) vec4f { return c; }");
    assert!(
        code.rfind("v_interp_p1").unwrap() < code.find("v_interp_p2").unwrap(),
        "{code}"
    );
}
