//! Arrays too large for registers, constant data, and accesses out of range.

use hotshade_codegen::Options;

use crate::harness::{INVOCATIONS, Random, TARGETS, compile, expect, expect_words, launch, shader};

#[test]
fn a_long_private_array_starts_at_zero_and_is_indexed() {
    let body = "for (var k = 0u; k < i; k++) { table[k * 7u % 2000u] = vec3(k, i, 1u); }
                let entry = table[input[i] % 40u * 7u];
                output[i] = entry.x + entry.y * 100u + entry.z * 10000u + table[1999].z;";
    let input = Random(1).words(48);
    expect(
        "var<private> table: array<vec3u, 2000>;",
        body,
        &input,
        |i| match input[i as usize] % 40 {
            k if k < i => k + i * 100 + 10000,
            _ => 0,
        },
    );
}

#[test]
fn bulky_values_are_copied_not_shared() {
    let declarations = "struct Big { tag: bool, rows: array<array<u32, 100>, 3> }
        fn make(seed: u32) -> Big {
            var big: Big;
            for (var k = 0u; k < 300u; k++) { big.rows[k / 100u][k % 100u] = seed + k; }
            if seed % 2u == 0u { return big; }
            return Big(true, big.rows);
        }
        fn pick(big: Big, k: u32) -> u32 { return big.rows[k % 3u][k] + select(0u, 5000u, big.tag); }";
    let body = "var big = make(i); let before = big; big.rows[i % 3u][i] = 1u; output[i] = pick(before, i) + pick(big, i) * 10000u;";
    expect(declarations, body, &[0], |i| {
        (i + i % 3 * 100 + i + i % 2 * 5000) + (1 + i % 2 * 5000) * 10000
    });
}

#[test]
fn constant_arrays_need_no_scratch_memory() {
    let squares: Vec<String> = (0..500).map(|k| format!("{}u", k * k)).collect();
    let declarations = format!(
        "const SQUARES = array({}); var<private> flags = array<bool, 40>({});",
        squares.join(","),
        "true, false,".repeat(20)
    );
    let body =
        "output[i] = SQUARES[i * 10u] + SQUARES[input[0]] + SQUARES[499] + u32(flags[i % 40u]);";
    expect(&declarations, body, &[3], |i| {
        i * i * 100 + 9 + 499 * 499 + (1 - i % 2)
    });
    for &target in TARGETS {
        let compiled = compile(&shader(&declarations, body), &Options::new(target)).unwrap();
        assert_eq!(compiled.reflection.scratch_bytes, 0);
    }
}

#[test]
fn an_index_out_of_range_stays_in_its_variable() {
    let declarations = "var<workgroup> a: array<u32, 5>; var<workgroup> b: array<u32, 5>;
                        var<private> c: array<u32, 50>; var<private> d: array<u32, 50>;";
    let body = "var e: array<u32, 4>; var f = 7u; let far = input[i];
                a[far] = 1u; c[far] = 1u; e[far] = 1u; d[i] = 0u; workgroupBarrier();
                output[i] = b[i] + d[input[i + 1u]] + f + input[far + 1000u];";
    let input: Vec<u32> = (0..49)
        .map(|k| [5, 6, 50, 51, 0x1000_0000, 100_000][k % 6])
        .collect();
    expect(declarations, body, &input, |_| 7);
}

#[test]
fn an_index_out_of_range_means_the_last_element() {
    let input: Vec<u32> = (0..48)
        .map(|k| [0, 1, 2, 3, 4, 100_000, u32::MAX][k % 7])
        .collect();
    // A type of three elements, and the way from a dynamic index `#` to a scalar.
    for (ty, path) in [
        ("array<f32, 3>", "[#]"),
        ("vec3f", "[#]"),
        ("mat3x3f", "[#][#]"),
        ("array<array<vec3f, 3>, 3>", "[#][#][#]"),
    ] {
        let at = |index: &str| path.replace('#', index);
        let (far, [first, second, last]) = (at("far"), ["0", "1", "2"].map(at));
        let accesses = format!(
            "let far = input[i]; v{first} = 1; v{second} = 2; v{last} = 3; v{far} += 4;
             let copy = v; output[i] = u32(v{far} + copy{far} * 10 + v{last} * 100);"
        );
        let expected = |i: u32| match input[i as usize] {
            0 => 355,
            1 => 366,
            _ => 777,
        };
        let declaration = format!("var<private> v: {ty};");
        expect(&declaration, &accesses, &input, expected);
        expect("", &format!("var v: {ty}; {accesses}"), &input, expected);
    }
}

#[test]
fn a_negative_index_plus_one_is_in_range() {
    expect(
        "",
        "let k = bitcast<i32>(input[0]) + i32(i); output[i] = input[k + 1];",
        &[u32::MAX, 5, 6],
        |i| [u32::MAX, 5, 6].get(i as usize).copied().unwrap_or(0),
    );
}

#[test]
fn stores_beyond_the_buffer_are_dropped() {
    let expected: Vec<u32> = (0..10).collect();
    expect_words(
        &shader(
            "",
            "output[i] = i; output[1000000] = 1u; output[input[0]] = 1u;",
        ),
        &[10],
        &expected,
    );
}

#[test]
fn workgroup_memory_is_zeroed_whatever_its_size() {
    for words in [1, 47, 49, 200, 1537, 12000] {
        let body = format!(
            "var sum = 1u; for (var k = i; k < {words}u; k += {INVOCATIONS}u) {{ sum += tile[k]; }} output[i] = sum;"
        );
        expect(
            &format!("var<workgroup> tile: array<u32, {words}>;"),
            &body,
            &[0],
            |_| 1,
        );
    }
}

#[test]
fn workgroup_accesses_of_every_alignment() {
    let declarations = "struct Row { a: u32, b: vec3u, c: vec2u, d: vec4u, e: bool } var<workgroup> rows: array<Row, 48>;";
    let body = "rows[i] = Row(i, vec3(i + 1u), vec2(i + 2u, 0u), vec4(i), i > 9u); workgroupBarrier();
                let row = rows[47u - i];
                output[i] = row.a + row.b.x + row.b.z + row.c.x + row.c.y + row.d.y + row.d.w + u32(row.e) + rows[40].d.z + rows[40].d.w;";
    expect(declarations, body, &[0], |i| {
        6 * (47 - i) + 4 + u32::from(47 - i > 9) + 80
    });
}

#[test]
fn a_loop_writes_through_a_pointer_with_a_dynamic_index() {
    let declarations = "fn bump(p: ptr<function, vec2u>, n: u32) { for (var k = 0u; k < n; k++) { (*p).y += k; } }";
    let body = "var v: array<vec2u, 3>; bump(&v[i % 3u], i); output[i] = v[0].y + 2u * v[1].y + 3u * v[2].y + v[i % 3u].x;";
    expect(declarations, body, &[0], |i| {
        (i % 3 + 1) * (0..i).sum::<u32>()
    });
}

#[test]
fn checks_and_zeroing_can_be_left_out() {
    let source = shader(
        "var<workgroup> tile: array<u32, 48>;",
        "tile[input[i]] = i; workgroupBarrier(); output[i] = tile[i];",
    );
    let reversed: Vec<u32> = (0..INVOCATIONS).rev().collect();
    for &target in TARGETS {
        let mut options = Options::new(target);
        let mut sizes = vec![compile(&source, &options).unwrap().statistics.instructions];
        for leave_out in [
            |options: &mut Options| options.bounds_checks = false,
            |options: &mut Options| options.zeroes_workgroup_memory = false,
        ] {
            leave_out(&mut options);
            let compiled = compile(&source, &options).unwrap();
            assert_eq!(
                launch(&compiled, &[&reversed, &[0; 48]], [1; 3], |_| {}),
                reversed
            );
            sizes.push(compiled.statistics.instructions);
        }
        assert!(sizes.is_sorted_by(|more, fewer| more > fewer), "{sizes:?}");
    }
}

#[test]
fn workgroup_atomics_may_stand_on_both_sides_of_a_storage_barrier() {
    let body = "atomicAdd(&tally, i); atomicStore(&flag, i); storageBarrier();
        atomicAdd(&tally, 2 * i); let seen = atomicLoad(&flag); workgroupBarrier();
        output[i] = atomicLoad(&tally) + seen / 64;";
    let declarations = "var<workgroup> tally: atomic<u32>; var<workgroup> flag: atomic<u32>;";
    expect(declarations, body, &[0], |_| {
        3 * (0..INVOCATIONS).sum::<u32>()
    });
}

const STATE: &str = "struct S { a: array<u32, 1024> }
    fn next(s: S, k: u32) -> S { var t = s; t.a[k] += s.a[k + 1]; return t; }";

#[test]
fn copies_of_a_large_value_share_their_memory() {
    let rounds = [
        "s = next(s, i);",
        "if input[0] == 1 { s = next(s, i); }",
        "{ let a = s.a; s = next(S(a), i); }",
    ];
    for round in rounds {
        let body = format!(
            "var s: S; s.a[i + 1] = i; {} output[i] = s.a[i];",
            round.repeat(100)
        );
        let compiled = compile(&shader(STATE, &body), &Options::new(TARGETS[0])).unwrap();
        assert!(compiled.reflection.scratch_bytes <= 6 * 4096, "{round}");
    }
}

#[test]
fn a_large_value_keeps_its_memory_until_its_last_use() {
    let body = "var s: S; s.a[i] = 1; s.a[i + 1] = 2;
        let first = s; let part = next(s, i).a;
        var sum = 0u;
        for (var k = 0u; k < input[0]; k++) { s = next(s, i); sum += first.a[i]; }
        if input[0] == 0 { sum += part[i]; } else { s = next(s, i); add_tenfold(&sum, part[i]); }
        var k = 0u;
        loop { let late = s; s = next(s, i); continuing { sum += late.a[i]; k++; break if k == input[0]; } }
        output[i] = sum * 100 + s.a[i];";
    let declarations =
        format!("{STATE} fn add_tenfold(sum: ptr<function, u32>, x: u32) {{ *sum += 10 * x; }}");
    expect(&declarations, body, &[2], |_| (2 + 30 + 7 + 9) * 100 + 11);
}
