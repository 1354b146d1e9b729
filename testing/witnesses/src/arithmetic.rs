//! The results of `arithmetic.cl`. Each table has the rows of its twin there, in the same order.

use super::{Witness, noise};

const ITEMS: usize = 128;

/// Makes a table of functions of three inputs, which the rows see under the names given.
macro_rules! rows {
    (|$a:ident, $b:ident, $c:ident, $i:ident, $j:ident, $k:ident, $x:ident, $y:ident, $z:ident| $($row:expr,)*) => {
        &[$(|inputs| {
            #[allow(unused_variables)]
            let ([$a, $b, $c], [$i, $j, $k], [$x, $y, $z]) =
                (inputs, inputs.map(u32::cast_signed), inputs.map(f32::from_bits));
            $row
        }),*]
    };
}
pub(crate) use rows;

pub(crate) type Rows<T> = &'static [fn([u32; 3]) -> T];

/// Each is computed without overflow, and then cut to 32 bits.
const INTEGERS: Rows<i128> = rows! { |a, b, c, i, j, k, x, y, z|
    wide(a) + wide(b),
    wide(a) - wide(b),
    wide(a) - 1000,
    wide(a) + wide(b) + wide(c),
    wide(a ^ b) + wide(c),
    wide(a) * 2 + wide(b),
    wide(a) * 4 + wide(b),
    wide(a) * 8 + wide(b),
    wide(a) * 16 + wide(b),
    (wide(a) + wide(b)) << (c % 32),
    wide(a) * wide(b),
    wide(a) * wide(b) + wide(c),
    wide(a) * 1234,
    (wide(a) * wide(b)) >> 32,
    (wide(i) * wide(j)) >> 32,
    wide(a & 0xffffff) * wide(b & 0xffffff),
    wide(a & 0xffffff) * wide(b & 0xffffff) + wide(c),
    wide(i << 8 >> 8) * wide(j << 8 >> 8),
    wide(i << 8 >> 8) * wide(j << 8 >> 8) + wide(c),
    wide(a / (b | 1)),
    wide(a % (b >> 12 | 1)),
    wide((i >> 1) / (j >> 9 | 1)),
    wide(a / 7),
    wide(a.saturating_add(b)),
    wide(a.saturating_sub(b)),
    wide(i).abs(),
    wide(a.min(b)),
    wide(a.max(b)),
    wide(i.min(j)),
    wide(i.max(j)),
    wide(a.min(b).min(c)),
    wide(a.max(b).max(c)),
    wide(i.min(j).min(k)),
    wide(i.max(j).max(k)),
    wide(a.min(b).max(c)),
    wide(a.max(b).min(c)),
    wide(i.min(j).max(k)),
    wide(i.max(j).min(k)),
    wide(a.clamp(5, 1 << 30)),
    wide(i.clamp(-9, 1 << 30)),
    wide(!a),
    wide(a & b),
    wide(a | b),
    wide(a ^ b),
    wide(!(a & b)),
    wide(!(a | b)),
    wide(!(a ^ b)),
    wide(a & !b),
    wide(a | !b),
    wide(a & b | c),
    wide(a | b | c),
    wide(a ^ b ^ c),
    wide(a & b | !a & c),
    wide(a | 1 << 20),
    wide(a & !(1 << 20)),
    wide(a << (b % 32)),
    wide(a >> (b % 32)),
    wide(i >> (b % 32)),
    wide(a << (b % 32) | c),
    ((1 << (a % 32)) - 1) << (b % 32),
    (1 << (a >> 27)) - 1,
    wide(a.rotate_right(b)),
    wide(a >> 7 & 0x7ff),
    wide(i << 5 >> 20),
    wide(a >> (b % 16)) % (1 << (c % 16)),
    if c % 16 == 0 { 0 } else { wide(i << (32 - b % 16 - c % 16) >> (32 - c % 16)) },
    wide(a as i8),
    wide(a as i16),
    wide(a.swap_bytes()),
    wide(a.reverse_bits()),
    wide(a.count_ones()) + wide(b),
    if a == 0 { -1 } else { wide(a.leading_zeros()) },
    if a == 0 { -1 } else { wide(a.trailing_zeros()) },
    if i == 0 || i == -1 { -1 } else { wide(a.leading_zeros().max(a.leading_ones())) },
    pair(a, b) << (c % 64) >> 32,
    pair(a, b) >> (c % 64),
    pair(i, b) >> (c % 64),
    (pair(a, b) + pair(b, c)) >> 32,
    (pair(a, b) - pair(b, c)) >> 32,
    (wide(i) * wide(j) + wide(k)) >> 32,
};

const INTEGER_CONDITIONS: Rows<bool> = rows! { |a, b, c, i, j, k, x, y, z|
    a == b,
    a != b,
    a < b,
    a <= b,
    a > b,
    a >= b,
    i < j,
    i <= j,
    i > j,
    i >= j,
    a == 1000,
    a != 1000,
    a < 1000,
    a > 1000,
    i < -1000,
    i > -1000,
    a & 16 == 0,
    a & 16 != 0,
    a < b && b < c,
    a < b || j < k,
    pair(a, b) < pair(b, c),
    pair(i, b) > pair(j, c),
};

#[allow(
    clippy::neg_cmp_op_on_partial_ord,
    clippy::double_comparisons,
    reason = "NaN is the point"
)]
const FLOAT_CONDITIONS: Rows<bool> = rows! { |a, b, c, i, j, k, x, y, z|
    x < y,
    x <= y,
    x > y,
    x >= y,
    x == y,
    x < y || x > y,
    x.is_nan() || y.is_nan(),
    !(x < y),
    !(x <= y),
    !(x > y),
    !(x >= y),
    x != y,
    !(x < y || x > y),
    !(x.is_nan() || y.is_nan()),
    x.is_normal(),
    x.is_nan() || a == 1 << 31 || (x.is_subnormal() && x > 0.0) || x == f32::NEG_INFINITY,
};

const EXACT_FLOATS: Rows<f32> = rows! { |a, b, c, i, j, k, x, y, z|
    x + y,
    x - y,
    x - f32::from_bits(float_inputs(1)[0]),
    -x * y.abs(),
    x.mul_add(y, z),
    x.mul_add(-y, z),
    x.mul_add(y, 3.25),
    x.mul_add(3.25, z) * z,
    least(&[x, y]),
    greatest(&[x, y]),
    least(&[x, y, z]),
    greatest(&[x, y, z]),
    greatest(&[least(&[x, y]), z]),
    least(&[greatest(&[x, y]), z]),
    least(&[greatest(&[x + y, -2.0]), 4.0]),
    least(&[greatest(&[x * y, 0.0]), 1.0]),
    x.floor(),
    x.ceil(),
    x.trunc(),
    x.round_ties_even(),
    if x.is_finite() { (x - x.floor()).min(0.99999994) } else { f32::NAN },
    x * ((j & 63) as f32 - 32.0).exp2(),
    x.copysign(y),
    if x < z { -y } else { z },
};

const CONVERSIONS: Rows<u32> = rows! { |a, b, c, i, j, k, x, y, z|
    (a as f32).to_bits(),
    (i as f32).to_bits(),
    ((a & 255) as f32).to_bits(),
    ((a >> 8 & 255) as f32).to_bits(),
    ((a >> 16 & 255) as f32).to_bits(),
    ((a >> 24) as f32).to_bits(),
    ((a >> 8) as f32 * 0.75) as u32,
    ((i >> 8) as f32 * 0.75) as i32 as u32,
};

const HALVES: Rows<u32> = rows! { |a, b, c, i, j, k, x, y, z|
    half_of(i >> 21) | half_of(j >> 21) << 16,
    float_of(a & 0xbfff).to_bits(),
    float_of(a >> 16 & 0xbfff).to_bits(),
};

const APPROXIMATE_FLOATS: Rows<f32> = rows! { |a, b, c, i, j, k, x, y, z|
    x / y,
    x.sqrt(),
    1.0 / (1.0 + x * x).sqrt(),
    x.exp2(),
    x.log2(),
    2.0 + least(&[greatest(&[x, -8.0]), 8.0]).sin(),
    2.0 + least(&[greatest(&[x, -8.0]), 8.0]).cos(),
};

fn wide(value: impl Into<i128>) -> i128 {
    value.into()
}

fn pair(high: impl Into<i128>, low: u32) -> i128 {
    wide(high) << 32 | wide(low)
}

fn least(values: &[f32]) -> f32 {
    let numbers = values.iter().copied().filter(|value| !value.is_nan());
    numbers.min_by(f32::total_cmp).unwrap_or(f32::NAN)
}

fn greatest(values: &[f32]) -> f32 {
    let numbers = values.iter().copied().filter(|value| !value.is_nan());
    numbers.max_by(f32::total_cmp).unwrap_or(f32::NAN)
}

/// The `f16` bits of an integer of at most 11 bits.
fn half_of(value: i32) -> u32 {
    let magnitude = value.unsigned_abs();
    let bits = magnitude
        .checked_ilog2()
        .map_or(0, |log| (log + 15) << 10 | magnitude << (10 - log) & 0x3ff);
    bits | u32::from(value < 0) << 15
}

/// The value of finite `f16` bits.
fn float_of(bits: u32) -> f32 {
    let (exponent, fraction) = (bits >> 10 & 31, bits & 0x3ff);
    let units = if exponent == 0 {
        fraction
    } else {
        (fraction + 1024) << (exponent - 1)
    };
    units as f32 / 16_777_216.0 * if bits >> 15 == 1 { -1.0 } else { 1.0 }
}

/// Inputs of which half are `edges`. In every eighth triple the first two are equal.
fn inputs(rows: usize, edges: &[u32], ordinary: fn(u32) -> u32) -> Vec<u32> {
    let pick = |random: u32| match (random >> 7) as usize % (2 * edges.len()) {
        index if index < edges.len() => edges[index],
        _ => ordinary(random),
    };
    let mut inputs: Vec<u32> = noise(3 * ITEMS * rows).into_iter().map(pick).collect();
    for triple in inputs.chunks_mut(3).step_by(8) {
        triple[1] = triple[0];
    }
    inputs
}

pub fn integer_inputs(rows: usize) -> Vec<u32> {
    let edges = [0, 1, 31, 32, 1000, -1, -1000, i32::MIN, i32::MAX];
    inputs(rows, &edges.map(i32::cast_unsigned), |random| random)
}

pub fn float_inputs(rows: usize) -> Vec<u32> {
    let infinity = f32::INFINITY;
    let edges = [
        0.0,
        -0.0,
        1.0,
        2.5,
        -0.5,
        1e-40,
        -1e-40,
        1e30,
        -140.25,
        infinity,
        -infinity,
        f32::NAN,
    ];
    inputs(rows, &edges.map(f32::to_bits), |random| {
        (random.cast_signed() as f32 / 1e8).to_bits()
    })
}

pub fn table<T>(
    name: &'static str,
    lanes: usize,
    rows: Rows<T>,
    inputs: fn(usize) -> Vec<u32>,
    stored: impl Fn(T, u32) -> u32,
) -> Witness {
    let input = inputs(rows.len());
    let triples = input.as_chunks::<3>().0.iter().enumerate();
    let expected = triples.map(|(item, &triple)| stored(rows[item / ITEMS](triple), triple[2]));
    Witness::new(name, (ITEMS / lanes) as u32, &input, expected)
}

pub fn all() -> Vec<Witness> {
    let select = |holds, c| if holds { c } else { !0 };
    let branch = |holds, c: u32| if holds { !c } else { 0 };
    let floats = |name, rows, ulps| Witness {
        tolerance: Some(ulps),
        ..table(name, 64, rows, float_inputs, |value: f32, _| {
            value.to_bits()
        })
    };
    vec![
        table(
            "vector_integers",
            64,
            INTEGERS,
            integer_inputs,
            |value, _| value as u32,
        ),
        table(
            "scalar_integers",
            1,
            INTEGERS,
            integer_inputs,
            |value, _| value as u32,
        ),
        table(
            "integer_selects",
            64,
            INTEGER_CONDITIONS,
            integer_inputs,
            select,
        ),
        table(
            "scalar_selects",
            1,
            INTEGER_CONDITIONS,
            integer_inputs,
            select,
        ),
        table(
            "integer_branches",
            64,
            INTEGER_CONDITIONS,
            integer_inputs,
            branch,
        ),
        table(
            "scalar_branches",
            1,
            INTEGER_CONDITIONS,
            integer_inputs,
            branch,
        ),
        table("float_selects", 64, FLOAT_CONDITIONS, float_inputs, select),
        table("float_branches", 64, FLOAT_CONDITIONS, float_inputs, branch),
        table(
            "uniform_float_branches",
            1,
            FLOAT_CONDITIONS,
            float_inputs,
            branch,
        ),
        table(
            "conversions",
            64,
            CONVERSIONS,
            integer_inputs,
            |value, _| value,
        ),
        table("halves", 64, HALVES, integer_inputs, |value, _| value),
        floats("exact_floats", EXACT_FLOATS, 0),
        floats("approximate_floats", APPROXIMATE_FLOATS, 6),
    ]
}
