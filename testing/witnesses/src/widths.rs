//! The results of `widths.cl`. Each table has the rows of its twin there, in the same order.

use half::f16;

use super::programs::sum;
use super::{Witness, noise};

const ITEMS: usize = 128;

/// The `f16` nearest to an exact value, by comparing the distances.
fn half(value: f64) -> u32 {
    if value.is_nan() {
        return 0x7fff;
    }
    // Infinity stands where the next finite number would.
    let distance =
        |bits: &u16| (f16::from_bits(*bits).to_f64().min(65536.0) - value.abs().min(65536.0)).abs();
    let guess = f16::from_f64(value.abs()).to_bits();
    let candidates = guess.saturating_sub(1)..=(guess + 1).min(0x7c00);
    let nearest = candidates.min_by(|a, b| {
        distance(a)
            .total_cmp(&distance(b))
            .then((a & 1).cmp(&(b & 1)))
    });
    u32::from(nearest.unwrap_or(guess)) | u32::from(value.is_sign_negative()) << 15
}

fn halves(row: usize, words: [u32; 3]) -> u32 {
    let [low, high] =
        [0, 16].map(|shift| words.map(|word| f16::from_bits((word >> shift) as u16).to_f64()));
    let both = |function: fn([f64; 3]) -> f64| half(function(low)) | half(function(high)) << 16;
    match row {
        0 => both(|[a, b, _]| a + b),
        1 => both(|[a, b, _]| a - b),
        2 => both(|[a, b, _]| a * b),
        3 => both(|[a, b, c]| a * b + c),
        4 => both(|[a, b, c]| {
            if a * b + c > 0.0 {
                (a * b + c).min(1.0)
            } else {
                0.0
            }
        }),
        5 => half(low[0] * -3.0 + low[2]) | half(high[0] + high[2]) << 16,
        6 => both(|[a, b, _]| a.min(b)),
        7 => both(|[a, b, _]| a.abs().max(b)),
        8 => half(low[0] + high[1]) | half(high[0] * low[1]) << 16,
        9 => half(high[0] * low[1] - high[2]) | words[0] << 16,
        10 if high[0] < high[1] => (low[0] < low[1]).into(),
        10 => 2,
        _ => words[if high[0] < low[1] { 2 } else { 1 }],
    }
}

fn doubles(bits: [u64; 3]) -> [u64; 18] {
    let [x, y, z] = bits.map(f64::from_bits);
    let pair = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
    [
        (x - y).to_bits(),
        (x.abs() * y).to_bits(),
        x.mul_add(y, z).to_bits(),
        (x + 2.5).mul_add(-0.75, y).to_bits(),
        bits[if x < y { 1 } else { 2 }],
        x.floor().to_bits(),
        x.round_ties_even().to_bits(),
        f64::from(x as f32).to_bits(),
        half(x).into(),
        pair(x as i32 as u32, y as u32),
        x as i64 as u64,
        x as u64,
        y as f32 as i64 as u64,
        f64::from(bits[0] as i32).to_bits(),
        f64::from(bits[0] as u32).to_bits(),
        (bits[0] as i64 as f64).to_bits(),
        (bits[0] as f64).to_bits(),
        pair(
            (bits[0] as i64 as f32).to_bits(),
            (bits[1] as f32).to_bits(),
        ),
    ]
}

fn narrow_accesses(value: u32) -> [u32; 11] {
    let shift = 16 * (value & 1);
    let word = value & !(0xffff << shift) | (value >> 7 & 0xffff) << shift;
    let [a, b, c] = [
        word,
        word >> 16,
        (word as i16 as u32).wrapping_add(word >> 8 & 0xff),
    ];
    let square = if value >> 29 == 7 {
        0xfff9
    } else {
        (value >> 29).pow(2)
    };
    [a, b, c, a, b, c, a, b, c, word, square]
}

fn wide_atomics([a, b, c]: [u64; 3]) -> [u64; 20] {
    let swapped = if c & 1 == 1 { b } else { a };
    let [x, y, z] = [a, b, c].map(|bits| bits as i32 as f32);
    let bits = |value: f32| u64::from(value.to_bits());
    let least = (a as i64).min(b as i64) as u64;
    [
        a.wrapping_add(b),
        a,
        least,
        a,
        a.max(b),
        a,
        a ^ b,
        a,
        b,
        a,
        swapped,
        a,
        a.min(b),
        a,
        swapped,
        c,
        bits(x + y) | bits(x) << 32,
        bits(x + z),
        0,
        0,
    ]
}

fn lanes_apart(warp: &[u32]) -> impl Iterator<Item = u32> {
    let all = || warp.iter().copied();
    let taking = move || all().filter(|value| value >> 31 == 1);
    (0..32).flat_map(move |lane| {
        let (own, below) = (1u32 << lane, (1u32 << lane) - 1);
        let if_taken = |value: u32| value * (warp[lane] >> 31);
        [
            sum(all()),
            all()
                .map(u32::cast_signed)
                .fold(i32::MAX, i32::min)
                .cast_unsigned(),
            all().fold(0, u32::max),
            all().fold(!0, |bits, value| bits & (value | 0xff_fff0 << 3)),
            all().fold(0, |bits, value| bits | value & 1 << (value >> 27)),
            own.wrapping_add((below | own).wrapping_mul(3)),
            (!(below | own)).wrapping_add((!below).wrapping_mul(3)),
            if_taken(all().rfold(0, |lanes, value| lanes << 1 | value >> 31)),
            if_taken(taking().next_back().unwrap_or(0)),
            if_taken(taking().fold(0, |bits, value| bits ^ value)),
        ]
    })
}

fn words(wide: impl IntoIterator<Item = u64>) -> Vec<u32> {
    wide.into_iter()
        .flat_map(|bits| [bits as u32, (bits >> 32) as u32])
        .collect()
}

pub fn all() -> Vec<Witness> {
    let input = noise(3 * ITEMS * 12);
    let triples = input.as_chunks().0.iter().enumerate();
    // From 2^-28 to 2^68, which is beyond every integer.
    let double = |&[low, high]: &[u32; 2]| {
        u64::from(high & 0x800f_ffff | (995 + (high >> 20) % 96) << 20) << 32 | u64::from(low)
    };
    let wide = Vec::from_iter(input[..6 * ITEMS].as_chunks().0.iter().map(double));
    let items = || wide.as_chunks::<3>().0.iter().copied();
    let wide_input = words(wide.iter().copied());
    let approximations: [fn(f64) -> f64; 2] = [f64::recip, |x| x.abs().sqrt().recip()];
    let approximated = approximations.into_iter().flat_map(|function| {
        items().map(move |[x, ..]| function(f64::from_bits(x)).to_bits() >> 32 << 32)
    });
    vec![
        Witness::new(
            "ptx_halves",
            2,
            &input,
            triples.map(|(index, &words)| halves(index / ITEMS, words)),
        ),
        Witness::new(
            "ptx_doubles",
            2,
            &wide_input,
            words((0..18).flat_map(|row| items().map(move |bits| doubles(bits)[row]))),
        ),
        Witness {
            tolerance: Some(4),
            ..Witness::new(
                "ptx_double_approximations",
                2,
                &wide_input,
                words(approximated),
            )
        },
        Witness::new(
            "narrow_accesses",
            2,
            &input,
            input[..ITEMS].iter().copied().flat_map(narrow_accesses),
        ),
        Witness::new(
            "wide_atomics",
            2,
            &wide_input,
            words(items().flat_map(wide_atomics)),
        ),
        Witness::new(
            "lanes_apart",
            2,
            &input,
            input[..ITEMS].chunks(32).flat_map(lanes_apart),
        ),
    ]
}
