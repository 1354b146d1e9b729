//! The results of `nvidia.cl`.

use super::arithmetic::{Rows, float_inputs, integer_inputs, rows, table};
use super::programs::{each_invocation, sum};
use super::{Witness, noise};

const INTEGERS: Rows<u32> = rows! { |a, b, c, i, j, k, x, y, z|
    (pair(b, a) << (c % 32) >> 32) as u32,
    (pair(b, a) >> (c % 32)) as u32,
    (pair(b, a) << c.min(32) >> 32) as u32,
    a.unbounded_shl(b),
    a.unbounded_shr(b),
    (i >> b.min(31)).cast_unsigned(),
    a.checked_ilog2().unwrap_or(!0),
    if i < 0 { !a } else { a }.checked_ilog2().unwrap_or(!0),
    a.checked_ilog2().map_or(!0, |log| 31 - log),
    (0..4).map(|at| picked_byte(pair(b, a), c >> (4 * at)) << (8 * at)).sum(),
    (((u64::from(a) * u64::from(b)) >> 32) as u32).wrapping_add(c),
    a.wrapping_add(b).min(c),
    (pair(a, a).wrapping_add(b.into()).wrapping_add(c.into()) >> 32) as u32,
    (pair(b, c).wrapping_add_signed(i64::from(i) * 8) >> 32) as u32,
    if (a < b) ^ (b < c) ^ (j < 0) { a } else { c },
    x as u32,
    (x as i32).cast_unsigned(),
    x.round_ties_even() as u32,
    (x.floor() as i32).cast_unsigned(),
    toward_zero(a.into()).to_bits(),
    (a as f32).to_bits(),
    (i as f32).to_bits(),
};

const FLOATS: Rows<f32> = rows! { |a, b, c, i, j, k, x, y, z|
    unit(x + y),
    unit(x * y),
    unit(x.mul_add(y, z)),
    normal(normal(x) * normal(y)),
    toward_zero(f64::from(x) * f64::from(y)),
    f32::from(x < y),
    x as u32 as f32,
    x as i32 as f32,
    half::f16::from_f32(x).to_f32(),
    half::f16::from_bits((a ^ b >> 16) as u16).to_f32(),
};

const APPROXIMATIONS: Rows<f32> = rows! { |a, b, c, i, j, k, x, y, z|
    normal(1.0 / normal(x)),
    1.0 / x,
    normal(x).sqrt(),
    1.0 / x.sqrt(),
    x.exp2(),
    200.0 + x.log2(),
    2.0 + angle(x).sin(),
    2.0 + angle(x).cos(),
};

fn pair(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn picked_byte(bytes: u64, selector: u32) -> u32 {
    let byte = (bytes >> (8 * (selector % 8))) as u32 % 256;
    if selector & 8 == 0 {
        byte
    } else {
        byte / 128 * 255
    }
}

fn unit(value: f32) -> f32 {
    if value > 0.0 { value.min(1.0) } else { 0.0 }
}

fn normal(value: f32) -> f32 {
    if value.is_subnormal() {
        value * 0.0
    } else {
        value
    }
}

fn angle(value: f32) -> f32 {
    if value.is_nan() {
        -3.0
    } else {
        value.clamp(-3.0, 3.0)
    }
}

fn toward_zero(exact: f64) -> f32 {
    let nearest = exact as f32;
    f32::from_bits(nearest.to_bits() - u32::from(f64::from(nearest).abs() > exact.abs()))
}

pub fn all() -> Vec<Witness> {
    let input = noise(2048);
    let floats = |name, rows, ulps| Witness {
        tolerance: Some(ulps),
        ..table(name, 64, rows, float_inputs, |value: f32, _| {
            value.to_bits()
        })
    };
    let reduced = (0..4).flat_map(|first| {
        let values = || input[first..128].iter().copied().step_by(4);
        let least = values()
            .map(u32::cast_signed)
            .fold(0, i32::min)
            .cast_unsigned();
        [
            sum(values()),
            least,
            values().fold(0, u32::max),
            values().fold(0, |a, b| a | b),
            values().fold(0, |a, b| a ^ b),
        ]
    });
    let sums = (1..=64).flat_map(|len| [sum(input[..len].iter().copied()), 1]);
    let nested = |id: usize| {
        (0..18).rev().fold(0, |inner, n| {
            (1 + u32::from(input[id + n] % 32 >= 28)) * inner + n as u32 + 1
        })
    };
    vec![
        table("ptx_integers", 64, INTEGERS, integer_inputs, |value, _| {
            value
        }),
        floats("ptx_floats", FLOATS, 0),
        floats("ptx_approximations", APPROXIMATIONS, 8),
        Witness::new(
            "shuffles",
            2,
            &input,
            input[..128].chunks(32).flat_map(shuffles),
        ),
        Witness::new(
            "wide_copies",
            2,
            &input,
            input
                .chunks(16)
                .flat_map(|row| [&row[..14], &[0; 2]].concat()),
        ),
        Witness::new("reductions", 2, &input, reduced),
        Witness::new("fenced_sum", 64, &input, sums),
        each_invocation("early_exits", &input, |id| early_exits(&input, id)),
        each_invocation("uniform_frame", &input, |id| {
            let word = |index: usize| input[index].wrapping_add(id as u32 % 64);
            word(id / 64) ^ word(id / 64 + id % 64)
        }),
        each_invocation("deep_nest", &input, nested),
        each_invocation("many_predicates", &input, |id| many_predicates(&input, id)),
    ]
}

fn shuffles(warp: &[u32]) -> impl Iterator<Item = u32> {
    (0..32).flat_map(move |lane: usize| {
        [
            warp[warp[lane] as usize >> 27],
            warp[lane.checked_sub(3).unwrap_or(lane)],
            warp[if lane % 8 + 5 < 8 { lane + 5 } else { lane }],
            warp[lane ^ 9],
            (0..lane).map(|below| (warp[below] & 1) << below).sum(),
            warp.iter().all(|&value| value > 1 << 27).into(),
            u32::from(warp.iter().any(|&value| value < 1 << 27)) + lane as u32,
        ]
    })
}

fn early_exits(input: &[u32], id: usize) -> u32 {
    let mut total = 0;
    'rounds: for round in 0..2 + input[0] as usize % 2 {
        for outer in 0..input[id] as usize % 8 {
            for inner in 0..input[id + outer] as usize % 4 {
                match input[id + outer + inner + round] % 23 {
                    7 => continue 'rounds,
                    9 => return total,
                    word => total += word,
                }
            }
            total ^= 5;
        }
        total += 1000;
    }
    total
}

fn many_predicates(input: &[u32], id: usize) -> u32 {
    let mut flags: [bool; 10] = std::array::from_fn(|n| input[id] >> n & 1 == 1);
    let mut total = 0u32;
    for round in 0..input[id] as usize >> 29 {
        for n in 0..10 {
            if flags[n] {
                total = total.wrapping_mul(3).wrapping_add(input[n + round]);
            }
            flags[n] ^= flags[(n + 1) % 10] & !flags[(n + 5) % 10];
        }
    }
    total
}
