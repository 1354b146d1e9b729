//! The probes of subgroup operations, of 16 and 64 bits, and of atomics.

use super::Probe;

/// Sums of floats come in another order on each target, and `MUFU` is approximate.
const ROUNDING: f32 = 1e-5;

#[rustfmt::skip]
const SUBGROUP_WORDS: &[&str] = &[
    "subgroupAdd(n)", "subgroupMul(n | vec4(1))", "subgroupAnd(n | vec4(0xfff0))", "subgroupOr(n & (n >> vec4(27)))",
    "subgroupXor(n)", "subgroupMin(n)", "subgroupMax(n)", "subgroupMin(vec4i(n))", "subgroupMax(vec4i(n))",
    "subgroupInclusiveAdd(n)", "subgroupExclusiveAdd(n)", "subgroupInclusiveMul(n | vec4(1))",
    "subgroupExclusiveMul(n | vec4(1))", "subgroupBallot(n.x > n.y)", "subgroupBroadcastFirst(n)",
    "vec4u(vec4(subgroupAll(n.x > 0x4000000), subgroupAny(n.y < 0x4000000), true, false))",
    "subgroupBroadcast(n, 9u)", "subgroupShuffle(n, n.x % 4 + 8)", "subgroupShuffleXor(n, 1u)",
    "select(subgroupShuffleUp(n, 1u), n, i % 4 == 0)", "select(subgroupShuffleDown(n, 1u), n, i % 4 == 3)",
    "quadBroadcast(n, 2u)", "quadSwapX(n)", "quadSwapY(n)", "quadSwapDiagonal(n)",
];
#[rustfmt::skip]
const SUBGROUP_FLOATS: &[&str] = &[
    "subgroupAdd(p)", "subgroupMul(1 + p / 8)", "subgroupMin(p)", "subgroupMax(p)", "subgroupInclusiveAdd(p)",
    "subgroupExclusiveMul(1 + p / 8)",
];
#[rustfmt::skip]
const ON_FLOATS: &[&str] = &[
    "a + b", "a - b.wzyx", "a * b.xxww", "fma(a, b, -a)", "min(a, b)", "max(-a, b)", "abs(a) * 3", "floor(9 * a)",
    "round(9 * a)", "select(a, b, a < b)",
];
#[rustfmt::skip]
const ON_DOUBLES: &[&str] = &[
    "a / b", "sqrt(abs(a))", "inverseSqrt(abs(a))", "vec4<f64>(vec4i(1e6 * a))", "vec4<f64>(vec4u(1e6 * abs(a)))",
    "vec4<f64>(n) * 1e-9", "vec4<f64>(vec4<i64>(1e12 * a)) * 1e-12",
];
const ATOMICS: [&str; 8] = ["Add", "Sub", "Min", "Max", "And", "Or", "Xor", "Exchange"];

fn probe(name: String, declarations: &str, body: String, tolerance: Option<f32>) -> Probe {
    Probe {
        name,
        declarations: declarations.to_owned(),
        body,
        scene: None,
        tolerance,
    }
}

fn subgroups() -> impl Iterator<Item = Probe> {
    let words = SUBGROUP_WORDS.iter().map(|&expression| (expression, None));
    let all = words.chain(
        SUBGROUP_FLOATS
            .iter()
            .map(|&expression| (expression, Some(ROUNDING))),
    );
    all.flat_map(|(expression, tolerance)| {
        // Whole quads part, and that of lanes 8 to 11 takes part in every round.
        let apart = format!(
            "var result = vec4u();
            for (var round = 0u; round <= i / 4 % 8 % 3; round++) {{
                if (0xb6u >> (i / 4 % 8) & 1) == 1 {{ result = bitcast<vec4u>({expression}); }}
            }}"
        );
        [
            probe(
                expression.to_owned(),
                "",
                format!("let result = {expression};"),
                tolerance,
            ),
            probe(
                format!("{expression} in a divergent loop"),
                "",
                apart,
                tolerance,
            ),
        ]
    })
}

fn floats() -> impl Iterator<Item = Probe> {
    let halves = ON_FLOATS.iter().map(|&expression| ("f16", expression));
    let doubles = ON_FLOATS
        .iter()
        .chain(ON_DOUBLES)
        .map(|&expression| ("f64", expression));
    halves.chain(doubles).map(|(ty, expression)| {
        let body = format!("let a = vec4<{ty}>(p * 0.7); let b = vec4<{ty}>(p.yzwx); let result = vec4f({expression});");
        let tolerance = ON_DOUBLES.contains(&expression).then_some(f32::EPSILON);
        probe(format!("{expression} on {ty}"), "enable f16;", body, tolerance)
    })
}

/// Each invocation has a cell of its own in either space, so the order does not matter.
fn atomics() -> impl Iterator<Item = Probe> {
    let spaces = [
        ("storage", "@group(0) @binding(1) var<storage, read_write>"),
        ("workgroup", "var<workgroup>"),
    ];
    let integers = spaces.into_iter().flat_map(|(space, declaration)| {
        let calls = ATOMICS.map(|name| format!("atomic{name}(&cells[i], b)"));
        let calls = calls.into_iter().chain([
            "atomicCompareExchangeWeak(&cells[i], select(a, b, n.x > n.y), b).old_value".to_owned(),
        ]);
        calls
            .flat_map(|call| ["u64", "i64"].map(|ty| (ty, call.clone())))
            .map(move |(ty, call)| {
                let body = format!(
                    "let a = {ty}(n.x) << 32 | {ty}(n.y); let b = {ty}(n.z) << 32 | {ty}(n.w);
                atomicStore(&cells[i], a); let old = {call}; let now = atomicLoad(&cells[i]);
                let result = vec4(u32(old), u32(old >> 32), u32(now), u32(now >> 32));"
                );
                probe(
                    format!("{call} on {ty} in {space}"),
                    &format!("{declaration} cells: array<atomic<{ty}>, 64>;"),
                    body,
                    None,
                )
            })
    });
    let float = "atomicStore(&cells[i], p.x); let old = atomicAdd(&cells[i], p.y); atomicSub(&cells[i], p.z);
        let result = vec4(old, atomicLoad(&cells[i]), 0, 0);";
    let contended = "atomicAdd(&cells[i % 4], u64(n.x) << 8); workgroupBarrier();
        let now = atomicLoad(&cells[i % 4]); let result = vec4(u32(now), u32(now >> 32), 0, 0);";
    let halves = "cells[i] = f16(p.x); storageBarrier(); let result = vec4f(vec4(cells[i ^ 1], cells[i / 3], 0, 0));";
    let elements = "cells[n.x % 3].words[i] += n.y; let result = vec4(cells[n.z % 3].words[i], cells[0].words[i], 0, 0);";
    let array = format!(
        "enable wgpu_binding_array; struct Words {{ words: array<u32> }} {} cells: binding_array<Words, 3>;",
        spaces[0].1
    );
    integers.chain([
        probe("an array of buffers".into(), &array, elements.into(), None),
        probe(
            "atomicAdd on f32".into(),
            &format!("{} cells: array<atomic<f32>>;", spaces[0].1),
            float.into(),
            None,
        ),
        probe(
            "a contended atomicAdd on u64".into(),
            "var<workgroup> cells: array<atomic<u64>, 4>;",
            contended.into(),
            None,
        ),
        probe(
            "a store of f16".into(),
            &format!("enable f16; {} cells: array<f16>;", spaces[0].1),
            halves.into(),
            None,
        ),
    ])
}

pub fn probes() -> impl Iterator<Item = Probe> {
    subgroups().chain(floats()).chain(atomics())
}
