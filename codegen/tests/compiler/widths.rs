//! Scalars of 16 and 64 bits, against Rust's own arithmetic.

use half::f16;

use crate::harness::{INVOCATIONS, Random, compile, configurations, expect_words, launch, shader};

const ENABLE: &str = "enable f16; enable wgpu_int16;";

/// Runs `expression` of `a` and `b`, which `read` makes from 64 bits, on each pair of `operands`.
/// Both it and `answer` give a `u64`.
fn check(read: &str, expression: &str, operands: &[u64], answer: impl Fn(u64, u64) -> u64) {
    let pairs = operands
        .iter()
        .flat_map(|&a| operands.iter().map(move |&b| [a, b]));
    let pairs = Vec::from_iter(pairs);
    let halves = |number: u64| [number as u32, (number >> 32) as u32];
    let body = format!(
        "for (var k = i; k < {}u; k += {INVOCATIONS}u) {{
            var x = long(2 * k); let a = {read};
            x = long(2 * k + 1); let b = {read};
            let result: u64 = {expression};
            output[2 * k] = u32(result); output[2 * k + 1] = u32(result >> 32u);
        }}",
        pairs.len()
    );
    let long =
        "fn long(k: u32) -> u64 { return u64(input[2 * k]) | (u64(input[2 * k + 1]) << 32u); }";
    expect_words(
        &format!("{ENABLE} {}", shader(long, &body)),
        &Vec::from_iter(pairs.iter().flatten().copied().flat_map(halves)),
        &Vec::from_iter(pairs.iter().flat_map(|&[a, b]| halves(answer(a, b)))),
    );
}

fn integers() -> Vec<u64> {
    let mut random = Random(5);
    let mut all = vec![
        0,
        1,
        2,
        3,
        15,
        16,
        31,
        32,
        33,
        63,
        64,
        0x7fff,
        0x8000,
        0xffff,
        1 << 31,
        u32::MAX.into(),
        1 << 32,
    ];
    all.extend([
        i64::MAX as u64,
        1 << 63,
        u64::MAX,
        u64::MAX - 1,
        (1 << 53) + 1,
        (1 << 40) + (1 << 16) + 1,
    ]);
    all.extend(
        (0..12).map(|n| (u64::from(random.word()) << 32 | u64::from(random.word())) >> (5 * n)),
    );
    all
}

macro_rules! integer_tests {
    ($($name:ident: $type:ident as $unsigned:ident),*) => {$(
        #[test]
        fn $name() {
            const BITS: u32 = $type::BITS;
            let (ty, operands) = (stringify!($type), integers());
            let case = |expression: &str, answer: fn($type, $type) -> $type| {
                let expression = format!("u64({})", expression.replace("T(", &format!("{ty}(")));
                check(&format!("{ty}(x)"), &expression, &operands, |a, b| answer(a as $type, b as $type) as u64);
            };
            case("a + b", $type::wrapping_add);
            case("a - b", $type::wrapping_sub);
            case("a * b + T(7)", |a, b| a.wrapping_mul(b).wrapping_add(7));
            case("a / b", |a, b| a.checked_div(b).unwrap_or(a));
            case("a % b", |a, b| a.checked_rem(b).unwrap_or(0));
            case("a / T(10)", |a, _| a / 10);
            case("(a & b) ^ ~(a | T(5))", |a, b| (a & b) ^ !(a | 5));
            case("a << u32(b)", |a, b| a.wrapping_shl(b as u32));
            case("a >> u32(b)", |a, b| a.wrapping_shr(b as u32));
            case("min(a, b) - max(a, T(3))", |a, b| a.min(b).wrapping_sub(a.max(3)));
            case("abs(a)", |a, _| a.abs_diff(0) as $type);
            case(
                "T(a < b) + T(2) * T(a <= b) + T(4) * T(a == b) + T(8) * T(a != b) + T(16) * T(bool(a))",
                |a, b| [a < b, a <= b, a == b, a != b, a != 0].iter().rev().fold(0, |sum, &bit| 2 * sum + $type::from(bit)),
            );
            case("select(vec2(a, b), vec2(b, T(9)), vec2(a > b, true)).yx[u32(a) & 1]", |a, b| if a & 1 == 0 { 9 } else { a.min(b) });
            case("dot(vec2(a, b), vec2(b, T(3)))", |a, b| a.wrapping_add(3).wrapping_mul(b));
            case("countOneBits(a)", |a, _| a.count_ones() as $type);
            case("reverseBits(a)", |a, _| a.reverse_bits());
            case("countLeadingZeros(a)", |a, _| a.leading_zeros() as $type);
            case("countTrailingZeros(a)", |a, _| a.trailing_zeros() as $type);
            case("firstTrailingBit(a)", |a, _| if a == 0 { !0 } else { a.trailing_zeros() as $type });
            case("firstLeadingBit(a)", |a, _| {
                let differing = if $type::MIN != 0 && a.leading_ones() > 0 { !a } else { a };
                (BITS as $type - 1).wrapping_sub(differing.leading_zeros() as $type)
            });
            case("extractBits(a, 5u, u32(b) & 127)", |a, b| match (b as u32 & 127).min(BITS - 5) {
                0 => 0,
                count => a << (BITS - 5 - count) >> (BITS - count),
            });
            case("insertBits(a, b, u32(b) & 127, 9u)", |a, b| {
                let place = |bits: $unsigned| bits.checked_shl(b as u32 & 127).unwrap_or(0) as $type;
                a & !place(0x1ff) | place(b as $unsigned & 0x1ff)
            });
            let converted = |expression: &str, answer: fn($type) -> u64| {
                check(&format!("{ty}(x)"), expression, &operands, |a, _| answer(a as $type));
            };
            converted("u64(bitcast<u32>(f32(a)))", |a| (a as f32).to_bits().into());
            converted("bitcast<u64>(f64(a))", |a| (a as f64).to_bits());
            converted("u64(i32(a))", |a| a as i32 as u64);
        }
    )*};
}

integer_tests!(unsigned_16: u16 as u16, signed_16: i16 as u16, unsigned_64: u64 as u64, signed_64: i64 as u64);

fn doubles() -> Vec<u64> {
    let positive = [
        0.0, 0.1, 0.5, 1.0, 1.5, 2.5, 3.0, 7.0, 1e-30, 65_536.75, 3e9, 5e9, 1.2e18, 1e19, 3e19,
        1e100,
    ];
    Vec::from_iter(
        positive
            .into_iter()
            .flat_map(|x: f64| [x, -x])
            .map(f64::to_bits),
    )
}

#[test]
fn doubles_are_exact() {
    let case = |expression: &str, answer: fn(f64, f64) -> f64| {
        // Adding zero hides the sign of a zero, and the select a NaN.
        let expression =
            format!("bitcast<u64>(select(0.0lf, {expression}, a != 0.0lf && b != 0.0lf) + 0.0lf)");
        check("bitcast<f64>(x)", &expression, &doubles(), |a, b| {
            let (a, b) = (f64::from_bits(a), f64::from_bits(b));
            if a == 0.0 || b == 0.0 {
                0
            } else {
                (answer(a, b) + 0.0).to_bits()
            }
        });
    };
    case("a + b", |a, b| a + b);
    case("-a - abs(b)", |a, b| -a - b.abs());
    case("a * b + 0.1lf", |a, b| a.mul_add(b, 0.1));
    case("a / b", |a, b| a / b);
    case("sqrt(abs(a))", |a, _| a.abs().sqrt());
    case("floor(a) - ceil(b)", |a, b| a.floor() - b.ceil());
    case("round(a) - trunc(b)", |a, b| {
        a.round_ties_even() - b.trunc()
    });
    case("fract(a)", |a, _| (a - a.floor()).min(1f64.next_down()));
    case("modf(vec2(a, b)).fract.y", |_, b| b.fract());
    case("min(a, b) - max(a, 2.0lf)", |a, b| a.min(b) - a.max(2.0));
    case("saturate(a) + sign(b) + step(a, b)", |a, b| {
        a.clamp(0.0, 1.0) + b.signum() + f64::from(a <= b)
    });
    case("ldexp(a, -600)", |a, _| a * 2f64.powi(-600));
    case("ldexp(frexp(a).fract, i32(frexp(a).exp) + 1)", |a, _| {
        2.0 * a
    });
    case("f64(frexp(a).exp)", |a, _| a.abs().log2().floor() + 1.0);
    case("(mat2x2<f64>(a, b, b, 2.0lf) * vec2(b, a)).y", |a, b| {
        2f64.mul_add(a, b * b)
    });
    case("f64(f32(a / (abs(a) + 3.0lf)))", |a, _| {
        f64::from((a / (a.abs() + 3.0)) as f32)
    });
    case(
        "f64(a < b) + f64(a >= b) * 2.0lf + f64(a != b) * 4.0lf",
        |a, b| f64::from(1 + u8::from(a >= b) + 4 * u8::from(a != b)),
    );
}

#[test]
fn division_and_roots_of_doubles_keep_their_special_values() {
    let operands = [0.0, 4.0, f64::INFINITY].map(f64::to_bits);
    let case = |expression: &str, answer: fn(f64, f64) -> f64| {
        let expression =
            format!("select(0lu, bitcast<u64>({expression}), ({expression}) == ({expression}))");
        check("bitcast<f64>(x)", &expression, &operands, |a, b| {
            Some(answer(f64::from_bits(a), f64::from_bits(b)))
                .filter(|x| !x.is_nan())
                .map_or(0, f64::to_bits)
        });
    };
    case("a / b", |a, b| a / b);
    case("sqrt(a)", |a, _| a.sqrt());
    case("inverseSqrt(a)", |a, _| a.sqrt().recip());
}

#[test]
fn floats_saturate_at_the_last_integer_that_they_hold() {
    let case = |expression: &str, answer: fn(f64) -> u64| {
        check("bitcast<f64>(x)", expression, &doubles(), |a, _| {
            answer(f64::from_bits(a))
        });
    };
    case("u64(a)", |a| (a as u64).min(u64::MAX << 11));
    case("u64(i64(a))", |a| (a as i64).min(i64::MAX - 1023) as u64);
    case("u64(f32(a))", |a| (a as f32 as u64).min(u64::MAX << 40));
    case("u64(i64(f32(a)))", |a| {
        (a as f32 as i64).min(i64::MAX >> 39 << 39) as u64
    });
    case("u64(u32(a))", |a| (a as u32).into());
    case("u64(i32(a))", |a| a as i32 as u64);
    case("u64(u16(a))", |a| (a as u16).into());
    case("u64(i16(f32(a)))", |a| a as f32 as i16 as u64);
}

#[test]
fn halves_give_the_same_in_pairs_and_alone() {
    let source = "enable f16;
        @group(0) @binding(0) var<storage> input: array<vec4h>;
        @group(0) @binding(1) var<storage, read_write> output: array<vec4h>;
        @compute @workgroup_size(32) fn main(@builtin(local_invocation_index) i: u32) {
            let a = input[i]; let b = input[i + 32];
            output[i] = max(a * b.wzyx - a.yyzx, -abs(b)) + vec4(a.x - b.w, min(a.y, b.z), vec2(1.5h, -2h));
        }";
    let mut random = Random(3);
    let numbers =
        Vec::from_iter((0..256).map(|_| f16::from_f32(random.below(4000) as f32 / 64.0 - 30.0)));
    let words = |halves: &[f16]| {
        Vec::from_iter(
            halves
                .chunks(2)
                .map(|pair| u32::from(pair[0].to_bits()) | u32::from(pair[1].to_bits()) << 16),
        )
    };
    let expected = Vec::from_iter((0..128).map(|index| {
        let a = &numbers[index & !3..];
        let b = &numbers[128 + (index & !3)..];
        let k = index % 4;
        let fused = f16::from_f32(
            a[k].to_f32()
                .mul_add(b[3 - k].to_f32(), -a[[1, 1, 2, 0][k]].to_f32()),
        );
        fused.max(f16::from_f32(-b[k].to_f32().abs()))
            + [
                a[0] - b[3],
                a[1].min(b[2]),
                f16::from_f32(1.5),
                f16::from_f32(-2.0),
            ][k]
    }));
    for options in configurations() {
        let compiled = compile(source, &options).unwrap();
        assert_eq!(
            launch(&compiled, &[&words(&numbers), &[0; 64]], [1; 3], |_| {}),
            words(&expected),
            "{options:?}"
        );
    }
}

#[test]
fn a_store_of_16_bits_spares_its_neighbours() {
    let source = format!(
        "{ENABLE} struct Odd {{ a: i16, b: array<u16, 2> }}
        @group(0) @binding(0) var<storage, read_write> data: array<Odd>;
        var<workgroup> tile: array<i16, 47>;
        @compute @workgroup_size(47) fn main(@builtin(local_invocation_index) i: u32) {{
            tile[i] = data[i].a;
            workgroupBarrier();
            data[i].b[i & 1] = u16(tile[46 - i] >> 2u);
        }}"
    );
    let before = Random(8).words(71);
    let mut halves = Vec::from_iter(
        before
            .iter()
            .flat_map(|&word| [word as u16, (word >> 16) as u16]),
    );
    (0..47).for_each(|i| halves[3 * i + 1 + i % 2] = (halves[3 * (46 - i)] as i16 >> 2) as u16);
    let after = Vec::from_iter(
        halves
            .chunks(2)
            .map(|pair| u32::from(pair[0]) | u32::from(pair[1]) << 16),
    );
    for options in configurations() {
        assert_eq!(
            launch(
                &compile(&source, &options).unwrap(),
                &[&before],
                [1; 3],
                |_| {}
            ),
            after,
            "{options:?}"
        );
    }
}

#[test]
fn atomics_of_64_bits_and_on_floats() {
    let cells = "struct Cells { sum: atomic<u64>, less: atomic<i64>, low: atomic<i64>, high: atomic<i64>, least: atomic<u64>,
        most: atomic<u64>, bits: array<atomic<u64>, 3>, turns: atomic<u64>, last: atomic<u64>, olds: atomic<u64> }";
    let work = "let x = (u64(input[i]) << 31u) + u64(i);
        if i == 0 { atomicStore(&c.least, ~0lu); atomicStore(&c.bits[0], ~0lu); }
        storageBarrier(); workgroupBarrier();
        atomicAdd(&c.sum, x); atomicSub(&c.less, i64(x));
        atomicMin(&c.low, i64(x << 1u)); atomicMax(&c.high, i64(x << 1u));
        atomicMin(&c.least, x); atomicMax(&c.most, x);
        atomicAnd(&c.bits[0], ~(1lu << i)); atomicOr(&c.bits[1], 4lu << i); atomicXor(&c.bits[2], x);
        loop {
            let seen = atomicLoad(&c.turns);
            if atomicCompareExchangeWeak(&c.turns, seen, seen + x).exchanged { break; }
        }
        atomicAdd(&c.olds, atomicExchange(&c.last, x));
        storageBarrier(); workgroupBarrier();
        if i == 0 {
            let all = array(atomicLoad(&c.sum), u64(atomicLoad(&c.less)), u64(atomicLoad(&c.low)), u64(atomicLoad(&c.high)),
                atomicMin(&c.least, 0lu), atomicMax(&c.most, 0lu), atomicAnd(&c.bits[0], 0lu), atomicOr(&c.bits[1], 0lu),
                atomicXor(&c.bits[2], 0lu), atomicSub(&c.turns, 0lu), atomicAdd(&c.olds, 0lu) + atomicLoad(&c.last));
            for (var k = 0; k < 11; k++) { output[2 * k] = u32(all[k]); output[2 * k + 1] = u32(all[k] >> 32u); }
        }";
    let input = Random(2).words(INVOCATIONS as usize);
    let xs = || {
        (0..)
            .zip(&input)
            .map(|(i, &word)| (u64::from(word) << 31) + i)
    };
    let (sum, lanes) = (xs().fold(0, u64::wrapping_add), (1 << INVOCATIONS) - 1);
    let doubled = || xs().map(|x| (x << 1) as i64);
    let expected = [
        sum,
        sum.wrapping_neg(),
        doubled().min().unwrap() as u64,
        doubled().max().unwrap() as u64,
        xs().min().unwrap(),
        xs().max().unwrap(),
        !lanes,
        lanes << 2,
        xs().fold(0, |all, x| all ^ x),
        sum,
        sum,
    ];
    let expected = Vec::from_iter(expected.iter().flat_map(|&x| [x as u32, (x >> 32) as u32]));
    let with_flag = cells.replace("{ sum", "{ flag: bool, sum");
    for cells in [cells, &with_flag] {
        expect_words(
            &shader(&format!("{cells} var<workgroup> c: Cells;"), work),
            &input,
            &expected,
        );
    }
    let source = shader(
        &format!("{cells} @group(0) @binding(2) var<storage, read_write> c: Cells;"),
        work,
    );
    let source = source
        .replace("@binding(1)", "@binding(3)")
        .replace("@binding(2)", "@binding(1)")
        .replace("@binding(3)", "@binding(2)");
    for options in configurations() {
        let compiled = compile(&source, &options).unwrap();
        assert_eq!(
            launch(&compiled, &[&input, &[0; 24], &[0; 22]], [1; 3], |_| {}),
            expected,
            "{options:?}"
        );
    }

    let floats = "@group(0) @binding(0) var<storage, read_write> cells: array<atomic<f32>, 3>;
        @compute @workgroup_size(48) fn main(@builtin(local_invocation_index) i: u32) {
            atomicAdd(&cells[0], f32(i));
            atomicAdd(&cells[2], atomicSub(&cells[1], 0.5));
        }";
    for options in configurations() {
        let found = launch(
            &compile(floats, &options).unwrap(),
            &[&[0; 3]],
            [1; 3],
            |_| {},
        );
        assert_eq!(
            found,
            [1128.0, -24.0, -564.0].map(f32::to_bits),
            "{options:?}"
        );
    }
}
