//! Subgroup and quad operations, against their definitions for subgroups of 32.

use crate::harness::{INVOCATIONS, Random, expect_words};

const LANES: usize = 32;

fn source(body: &str) -> String {
    format!(
        "enable f16;
        @group(0) @binding(0) var<storage> input: array<u32>;
        @group(0) @binding(1) var<storage, read_write> output: array<u32>;
        @compute @workgroup_size({INVOCATIONS})
        fn main(@builtin(local_invocation_index) i: u32, @builtin(subgroup_invocation_id) lane: u32,
            @builtin(subgroup_id) group: u32, @builtin(num_subgroups) groups: u32, @builtin(subgroup_size) size: u32) {{
            let x = input[i];
            {body}
        }}"
    )
}

fn input() -> Vec<u32> {
    Random(11).words(INVOCATIONS as usize)
}

/// The lanes of `i`'s subgroup for which `is_active` holds, each with its word.
fn peers(i: usize, is_active: impl Fn(u32) -> bool) -> Vec<(usize, u32)> {
    let subgroup = input().into_iter().skip(i / LANES * LANES).take(LANES);
    subgroup
        .enumerate()
        .filter(|&(_, x)| is_active(x))
        .collect()
}

/// Runs `expression` in every lane, and in both arms of a branch. `answer` gets a lane and its peers.
fn check(expression: &str, answer: impl Fn(usize, &[(usize, u32)]) -> u32) {
    let body = format!(
        "output[i] = {expression};
        if x % 3 == 0 {{ output[i + {INVOCATIONS}] = {expression}; }} else {{ output[i + {INVOCATIONS}] = ~({expression}); }}"
    );
    let input = input();
    let together = (0..input.len()).map(|i| answer(i % LANES, &peers(i, |_| true)));
    let apart = (0..input.len()).map(|i| match input[i] % 3 {
        0 => answer(i % LANES, &peers(i, |x| x % 3 == 0)),
        _ => !answer(i % LANES, &peers(i, |x| x % 3 != 0)),
    });
    expect_words(
        &source(&body),
        &input,
        &Vec::from_iter(together.chain(apart)),
    );
}

/// Checks a reduction and, if WGSL has them, both scans. `to` and `from` convert in the shader.
fn check_collective<T: Copy>(
    name: &str,
    [to, from]: [&str; 2],
    number: fn(u32) -> T,
    word: fn(T) -> u32,
    op: fn(T, T) -> T,
    identity: T,
) {
    let kinds = [("", LANES), ("Inclusive", 1), ("Exclusive", 0)];
    for (kind, reach) in kinds
        .into_iter()
        .take(if matches!(name, "Add" | "Mul") { 3 } else { 1 })
    {
        check(
            &from.replace('#', &format!("subgroup{kind}{name}({to})")),
            |lane, peers| {
                let taken = peers.iter().filter(|&&(peer, _)| peer < lane + reach);
                word(taken.map(|&(_, x)| number(x)).fold(identity, op))
            },
        );
    }
}

#[test]
fn integers_are_combined() {
    let unsigned = |name: &str, op: fn(u32, u32) -> u32, identity: u32| {
        check_collective(name, ["x | 1", "#"], |x| x | 1, |x| x, op, identity)
    };
    unsigned("Add", u32::wrapping_add, 0);
    unsigned("Mul", u32::wrapping_mul, 1);
    unsigned("Min", u32::min, u32::MAX);
    unsigned("Max", u32::max, 0);
    unsigned("Xor", |a, b| a ^ b, 0);
    check_collective(
        "And",
        ["~(1u << (x & 31))", "#"],
        |x| !(1 << (x & 31)),
        |x| x,
        |a: u32, b| a & b,
        u32::MAX,
    );
    check_collective(
        "Or",
        ["1u << (x & 31)", "#"],
        |x| 1 << (x & 31),
        |x| x,
        |a: u32, b| a | b,
        0,
    );
    for (name, op, identity) in [
        ("Min", i32::min as fn(_, _) -> _, i32::MAX),
        ("Max", i32::max, i32::MIN),
    ] {
        check_collective(
            name,
            ["i32(x)", "u32(#)"],
            |x| x as i32,
            |x| x as u32,
            op,
            identity,
        );
    }
    check_collective(
        "Add",
        ["vec2(7u, size)", "#.x"],
        |_| 7,
        |x| x,
        u32::wrapping_add,
        0,
    );
    let long = |name: &str, op: fn(i64, i64) -> i64, identity: i64| {
        check_collective(
            name,
            ["i64(i32(x | 1)) * 99li", "u32(# >> 20u)"],
            |x| i64::from((x | 1) as i32) * 99,
            |x| (x >> 20) as u32,
            op,
            identity,
        );
    };
    long("Add", i64::wrapping_add, 0);
    long("Mul", i64::wrapping_mul, 1);
    long("Min", i64::min, i64::MAX);
}

#[test]
fn floats_are_combined() {
    // Sums of these are exact in any order, and so are products of the others.
    let small: fn(u32) -> f32 = |x| (x >> 28) as f32 - 5.0;
    let signs: fn(u32) -> f32 = |x| if x >> 30 == 0 { -2.0 } else { 1.0 };
    for ty in ["f32", "f16", "f64"] {
        let of_small = format!("{ty}(x >> 28) - 5");
        let of_signs = format!("{ty}(select(1, -2, x >> 30 == 0))");
        let (back, word) = ("u32(i32(#))", |x: f32| x as i32 as u32);
        check_collective("Add", [&of_small, back], small, word, |a, b| a + b, 0.0);
        check_collective(
            "Min",
            [&of_small, back],
            small,
            word,
            f32::min,
            f32::INFINITY,
        );
        check_collective(
            "Max",
            [&of_small, back],
            small,
            word,
            f32::max,
            f32::NEG_INFINITY,
        );
        check_collective("Mul", [&of_signs, back], signs, word, |a, b| a * b, 1.0);
    }
}

#[test]
fn votes_count_only_active_lanes() {
    let ballot = |peers: &[(usize, u32)], test: fn(u32) -> bool| {
        peers
            .iter()
            .map(|&(lane, x)| u32::from(test(x)) << lane)
            .sum()
    };
    check("dot(subgroupBallot(x % 2 == 0), vec4(1u))", |_, peers| {
        ballot(peers, |x| x % 2 == 0)
    });
    check(
        "subgroupBallot(!(x > 9999999) || size == 0).x",
        |_, peers| ballot(peers, |x| x <= 9_999_999),
    );
    check("subgroupBallot().x", |_, peers| ballot(peers, |_| true));
    check("subgroupBallot(group < 9).x", |_, peers| {
        ballot(peers, |_| true)
    });
    check("u32(subgroupAll(x % 3 == 0))", |_, peers| {
        peers.iter().all(|(_, x)| x % 3 == 0).into()
    });
    check("u32(subgroupAny(x % 3 == 0))", |_, peers| {
        peers.iter().any(|(_, x)| x % 3 == 0).into()
    });
    check("subgroupBroadcastFirst(x)", |_, peers| peers[0].1);
    check(
        "subgroupShuffle(x, firstLeadingBit(subgroupBallot().x))",
        |_, peers| peers[peers.len() - 1].1,
    );
}

#[test]
fn lanes_are_read() {
    let input = input();
    let case = |expression: &str, from: fn(usize) -> usize| {
        let expected = (0..input.len()).map(|i| input[i / LANES * LANES + from(i % LANES)]);
        expect_words(
            &source(&format!("output[i] = {expression};")),
            &input,
            &Vec::from_iter(expected),
        );
    };
    case("subgroupBroadcast(x, 13u)", |_| 13);
    case("subgroupShuffle(x, lane * 5 % 16)", |lane| lane * 5 % 16);
    case("subgroupShuffleXor(x, 6u)", |lane| lane ^ 6);
    case("select(x, subgroupShuffleUp(x, 3u), lane >= 3)", |lane| {
        if lane >= 3 { lane - 3 } else { lane }
    });
    case("select(x, subgroupShuffleDown(x, 3u), lane < 13)", |lane| {
        if lane < 13 { lane + 3 } else { lane }
    });
    case(
        "u32(subgroupShuffleXor(vec2(u64(x) << 20u), 1u).y >> 20u)",
        |lane| lane ^ 1,
    );
    case("quadBroadcast(x, 2u)", |lane| lane & !3 | 2);
    case("quadSwapX(x)", |lane| lane ^ 1);
    case("quadSwapY(x)", |lane| lane ^ 2);
    case("quadSwapDiagonal(vec2(1u, x)).y", |lane| lane ^ 3);
}

#[test]
fn the_built_ins_describe_the_subgroup() {
    let body = "subgroupBarrier(); output[i] = lane + 100 * group + 1000 * groups + 10000 * size;";
    expect_words(
        &source(body),
        &input(),
        &Vec::from_iter((0..INVOCATIONS).map(|i| i % 32 + 100 * (i / 32) + 322_000)),
    );
}

/// A sum is neither reused after lanes have left, nor taken for uniform after the loop.
#[test]
fn each_iteration_has_its_own_lanes() {
    let body = "var last = subgroupAdd(x & 255); var total = 0u;
        for (var round = 0u; round < (x & 7); round++) {
            if ((x >> 3) & 3) == round { continue; }
            last = subgroupAdd(x & 255);
            total += subgroupBroadcastFirst(lane);
        }
        output[i] = last + 10000 * total;";
    let input = input();
    let takes_part = |x: u32, round: u32| round < x & 7 && x >> 3 & 3 != round;
    let expected = (0..input.len()).map(|i| {
        let sum = |peers: &[(usize, u32)]| peers.iter().map(|(_, x)| x & 255).sum::<u32>();
        let rounds = (0..8).filter(|&round| takes_part(input[i], round));
        let (last, total) = rounds.fold((sum(&peers(i, |_| true)), 0), |(_, total), round| {
            let peers = peers(i, |x| takes_part(x, round));
            (sum(&peers), total + peers[0].0 as u32)
        });
        last + 10000 * total
    });
    expect_words(&source(body), &input, &Vec::from_iter(expected));
}

/// `depth` constructs in each other, each of which loses lanes and counts those that are left, on the
/// way in and on the way out. Every third is a loop, and the innermost jump out by `leave`.
fn check_nest(depth: usize, leave: &str) {
    let mut body =
        format!("if x % 5 == 0 {{ odd = x % 2 == 1; sum += 7; {leave} }} sum += subgroupAdd(1u);");
    for level in (0..depth).rev() {
        let count = format!("sum = sum * 3 + subgroupAdd(1u); output[i + {INVOCATIONS}] = 1;");
        body = match level % 3 {
            0 => format!(
                "for (var k = u32(i == {level}); k < input[{INVOCATIONS}]; k++) {{ {count} {body} }} {count}"
            ),
            _ => format!("if i != {level} {{ {count} {body} }} {count}"),
        };
    }
    let source = source("output[i] = nest(i, x); output[i] += subgroupAdd(1u);")
        + &format!(
            "fn nest(i: u32, x: u32) -> u32 {{ var sum = 0u; var odd = false; {body} return sum + u32(odd); }}"
        );

    let words = input();
    let mut expected = Vec::new();
    for (first, subgroup) in (0..).step_by(LANES).zip(words.chunks(LANES)) {
        for (i, &x) in (first..).zip(subgroup) {
            let innermost_loop = (depth - 1) / 3 * 3;
            let leaves = |i: usize| i >= depth && words[i].is_multiple_of(5);
            // Whether a lane comes to the count after the construct at `level`.
            let comes_back = |i: usize, level: usize| {
                i >= level
                    && !(leaves(i) && (leave.starts_with("return") || level > innermost_loop))
            };
            let count = |is_there: &dyn Fn(usize) -> bool| {
                (first..first + subgroup.len())
                    .filter(|&i| is_there(i))
                    .count() as u32
            };
            let step = |sum: u32, count: u32| sum.wrapping_mul(3).wrapping_add(count);
            let mut sum = (0..depth.min(i)).fold(0, |sum, level| step(sum, count(&|i| i > level)));
            if i >= depth {
                let others = count(&|i| i >= depth && !leaves(i));
                sum = sum.wrapping_add(if leaves(i) { 7 } else { others });
            }
            for level in (0..depth).rev().filter(|&level| comes_back(i, level)) {
                sum = step(sum, count(&|i| comes_back(i, level)));
            }
            let odd = u32::from(leaves(i) && x % 2 == 1);
            expected.push(sum.wrapping_add(odd + subgroup.len() as u32));
        }
    }
    expected.extend([1; INVOCATIONS as usize]);
    expect_words(&source, &[&words[..], &[1]].concat(), &expected);
}

#[test]
fn lanes_come_together_again_at_any_depth() {
    for leave in ["break;", "continue;", "return sum + u32(odd);"] {
        for depth in [12, 27] {
            check_nest(depth, leave);
        }
    }
}
