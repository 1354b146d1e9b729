//! Each operation on edge cases, with its operands divergent, uniform and constant. That compares
//! the vector unit, the scalar unit and the constant folder with one answer.

use std::fmt::Write;

use crate::harness::{INVOCATIONS, expect_words, shader};

const INTEGERS: [u32; 16] = [
    0,
    1,
    2,
    3,
    7,
    10,
    31,
    32,
    33,
    641,
    0xff_ffff,
    0x100_0001,
    0x7fff_ffff,
    0x8000_0000,
    0xffff_fff9,
    u32::MAX,
];
const FLOATS: [f32; 14] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    -2.5,
    3.5,
    1e-40,
    -1e-10,
    0.1,
    16_777_218.0,
    2_147_483_648.0,
    -3e9,
    5e9,
];

/// `expression` is a `u32` made from the `u32`s `a` and `b`.
fn check(expression: &str, operands: &[u32], answer: impl Fn(u32, u32) -> u32) {
    let count = operands.len();
    let pairs = count * count;
    let mut body = format!(
        "for (var k = i; k < {pairs}u; k += {INVOCATIONS}u) {{ output[k] = f(input[k / {count}u], input[k % {count}u]); }}
         for (var k = 0u; k < {pairs}u; k++) {{ output[{pairs}u + k] = f(input[k / {count}u], input[k % {count}u]); }}"
    );
    for (column, b) in operands.iter().enumerate() {
        write!(
            body,
            "if i < {count}u {{ output[{}u + i * {count}u] = f(input[i], {b}u); }}",
            2 * pairs + column
        )
        .unwrap();
        for (row, a) in operands.iter().enumerate() {
            write!(
                body,
                "output[{}] = f({a}u, {b}u);",
                3 * pairs + row * count + column
            )
            .unwrap();
        }
    }
    let function = format!(
        "fn f(a: u32, b: u32) -> u32 {{ let x = bitcast<f32>(a); let y = bitcast<f32>(b); return {expression}; }}"
    );
    let table: Vec<u32> = (0..pairs)
        .map(|k| answer(operands[k / count], operands[k % count]))
        .collect();
    expect_words(&shader(&function, &body), operands, &table.repeat(4));
}

fn check_floats(expression: &str, answer: impl Fn(f32, f32) -> u32) {
    check(expression, &FLOATS.map(f32::to_bits), |a, b| {
        answer(f32::from_bits(a), f32::from_bits(b))
    });
}

#[test]
fn division() {
    check("a / b", &INTEGERS, |a, b| a.checked_div(b).unwrap_or(a));
    check("a % b", &INTEGERS, |a, b| a.checked_rem(b).unwrap_or(0));
    check("(a & 0xffffu) / b", &INTEGERS, |a, b| {
        (a & 0xffff) / b.max(1)
    });
    check("u32(i32(a) / i32(b))", &INTEGERS, |a, b| {
        (a as i32).checked_div(b as i32).map_or(a, |q| q as u32)
    });
    check("u32(i32(a) % i32(b))", &INTEGERS, |a, b| {
        (a as i32).checked_rem(b as i32).unwrap_or(0) as u32
    });
}

#[test]
fn shifts_and_products() {
    check("(a << b) << 3u", &INTEGERS, |a, b| a.wrapping_shl(b) << 3);
    check("((a << 5u) >> b) & 0xffu", &INTEGERS, |a, b| {
        (a << 5).wrapping_shr(b) & 0xff
    });
    check("u32(i32(a << 4u) >> b)", &INTEGERS, |a, b| {
        ((a << 4) as i32).wrapping_shr(b) as u32
    });
    check("(a >> 8u) * (b & 0xffffffu) + a", &INTEGERS, |a, b| {
        (a >> 8).wrapping_mul(b & 0xff_ffff).wrapping_add(a)
    });
    check("a * b - (b << 2u)", &INTEGERS, |a, b| {
        a.wrapping_mul(b).wrapping_sub(b << 2)
    });
}

#[test]
fn comparisons_and_ranges() {
    check(
        "u32(i32(a >> 1u) < i32(b)) + 2u * u32((a & 31u) <= b)",
        &INTEGERS,
        |a, b| u32::from(((a >> 1) as i32) < b as i32) + 2 * u32::from(a & 31 <= b),
    );
    check(
        "u32(b < (a & 6u)) + 2u * u32((a & 6u) != b)",
        &INTEGERS,
        |a, b| u32::from(b < a & 6) + 2 * u32::from(a & 6 != b),
    );
    check("u32(clamp(i32(a), -7, i32(b >> 1u)))", &INTEGERS, |a, b| {
        (a as i32).clamp(-7, (b >> 1) as i32) as u32
    });
    check(
        "min(max(a, 7u), 641u) + min(max(b, 32u), 3u) + u32(clamp(i32(b), -3, 10))",
        &INTEGERS,
        |a, b| (a.clamp(7, 641) + 3).wrapping_add_signed((b as i32).clamp(-3, 10)),
    );
    check("min(a & 63u, b) ^ u32(abs(i32(a)))", &INTEGERS, |a, b| {
        (a & 63).min(b) ^ (a as i32).unsigned_abs()
    });
}

#[test]
fn bits() {
    let field = |offset: u32, count: u32| (offset.min(32), count.min(32 - offset.min(32)));
    let mask = |count: u32| ((1u64 << count) - 1) as u32;
    check("extractBits(0xdeadbeefu, a, b)", &INTEGERS, |a, b| {
        (0xdead_beef_u64 >> field(a, b).0) as u32 & mask(field(a, b).1)
    });
    check(
        "u32(extractBits(i32(a), 3u, b))",
        &INTEGERS,
        |a, b| match field(3, b).1 {
            0 => 0,
            count => ((a << (29 - count)) as i32 >> (32 - count)) as u32,
        },
    );
    check("insertBits(0x12345678u, ~a, a, b)", &INTEGERS, |a, b| {
        let (offset, count) = field(a, b);
        0x1234_5678 & !mask(count).wrapping_shl(offset) | (!a & mask(count)).wrapping_shl(offset)
    });
    check(
        "countLeadingZeros(a) + 64u * countTrailingZeros(b) + (firstLeadingBit(a) << 16u)",
        &INTEGERS,
        |a, b| {
            a.leading_zeros()
                + 64 * b.trailing_zeros()
                + (a.checked_ilog2().unwrap_or(u32::MAX) << 16)
        },
    );
    check(
        "reverseBits(a) ^ countOneBits(b) ^ (firstTrailingBit(a) << 8u)",
        &INTEGERS,
        |a, b| {
            a.reverse_bits()
                ^ b.count_ones()
                ^ if a == 0 {
                    u32::MAX << 8
                } else {
                    a.trailing_zeros() << 8
                }
        },
    );
}

#[test]
fn floats_round_once_and_keep_denormals() {
    check_floats("bitcast<u32>(x - y)", |x, y| (x - y).to_bits());
    check_floats(
        "bitcast<u32>(clamp(x, -1.0, 3.0) + min(max(y, 2.0), 0.5))",
        |x, _| (x.clamp(-1.0, 3.0) + 0.5).to_bits(),
    );
    check_floats("bitcast<u32>(-abs(x) * y)", |x, y| (-x.abs() * y).to_bits());
    check_floats("bitcast<u32>(x * y - x)", |x, y| x.mul_add(y, -x).to_bits());
    check_floats("bitcast<u32>(0.1 - x * y)", |x, y| {
        (-x).mul_add(y, 0.1).to_bits()
    });
    check_floats("bitcast<u32>(round(x)) ^ bitcast<u32>(floor(y))", |x, y| {
        x.round_ties_even().to_bits() ^ y.floor().to_bits()
    });
    check_floats("bitcast<u32>(fract(x)) ^ bitcast<u32>(ceil(y))", |x, y| {
        (x - x.floor()).min(1f32.next_down()).to_bits() ^ y.ceil().to_bits()
    });
}

#[test]
fn conversions_saturate() {
    check_floats("u32(x) ^ u32(i32(y))", |x, y| {
        x.min(4_294_967_040.0) as u32 ^ y.min(2_147_483_520.0) as i32 as u32
    });
    check_floats(
        "u32(!(x < y)) + 2u * u32(x >= y) + 4u * u32(x != y)",
        |x, y| 3 * u32::from(x >= y) + 4 * u32::from(x != y),
    );
    check(
        "bitcast<u32>(f32(a)) ^ bitcast<u32>(f32(i32(b)) + f32((a >> 8u) & 0xffu))",
        &INTEGERS,
        |a, b| (a as f32).to_bits() ^ (b as i32 as f32 + (a >> 8 & 0xff) as f32).to_bits(),
    );
}
