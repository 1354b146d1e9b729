//! WGSL that naga alone misreads or takes too long over, run in the emulator.

mod mistakes;

use hotshade::direct::TestSwitches;
use hotshade::{Error, ErrorKind, Pipeline, Request, Shader, Target, direct};
use hotshade_device::{Device, Dispatch, Workgroups};
use hotshade_emulator::Emulator;

const TARGET: Target = Target::Gfx1100;

/// Results go to `o`. The word at index `i` of `k`, and of whatever is at binding 2, is `i`.
fn compile(declarations: &str, body: &str) -> Result<Pipeline, Error> {
    let shader = Shader::wgsl(&text(declarations, body));
    direct::compile(&Request::new(&shader, TARGET).entry_point("main").verify())
}

/// The same from the module that naga alone makes of the text.
fn compile_module(declarations: &str, body: &str) -> Result<Pipeline, Error> {
    let module = naga::front::wgsl::parse_str(&text(declarations, body)).unwrap();
    direct::compile(&Request::new(&module.into(), TARGET).verify())
}

fn text(declarations: &str, body: &str) -> String {
    format!(
        "enable f16;
         @group(0) @binding(0) var<storage> k: array<i32>;
         @group(0) @binding(1) var<storage, read_write> o: array<i32>;
         {declarations}
         @compute @workgroup_size(1) fn main() {{
{body} }}"
    )
}

#[track_caller]
fn check(declarations: &str, body: &str, wanted: &[i32]) {
    let found = run(&compile(declarations, body).unwrap(), wanted.len());
    assert_eq!(found, wanted, "{declarations} {body}");
}

fn run(pipeline: &Pipeline, results: usize) -> Vec<i32> {
    let mut device = Emulator::new(TARGET);
    let kernel = (device.load(pipeline.code_object(), pipeline.reflection())).unwrap();
    let counting = Vec::from_iter((0..256).flat_map(i32::to_le_bytes));
    let buffers = [0, 1, 2].map(|_| device.upload(&counting).unwrap());
    let mut dispatch = Dispatch::new(pipeline.reflection());
    for binding in pipeline.reflection().layout.bindings() {
        dispatch.bind(0, binding.binding, buffers[binding.binding as usize], 1024);
    }
    (dispatch.launch(&mut device, kernel, Workgroups::Direct([1; 3]))).unwrap();
    let bytes = device.download(buffers[1], 4 * results).unwrap();
    let words = bytes
        .as_chunks()
        .0
        .iter()
        .map(|word| i32::from_le_bytes(*word));
    words.collect()
}

/// Checks the three components of a vector.
#[track_caller]
fn check_vector(declarations: &str, vector: &str, wanted: [i32; 3]) {
    let body = format!("let r = vec3i({vector}); o[0] = r.x; o[1] = r.y; o[2] = r.z;");
    check(declarations, &body, &wanted);
}

fn each(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

#[test]
fn alignment_of_a_member_raises_that_of_its_struct() {
    let inner = "const A = 8; struct Inner { @align(A * 2,) v: i32 }";
    for space in ["storage", "uniform"] {
        let outer = format!(
            "{inner} alias Pair = array<Inner, 2>;
             struct Middle {{ a: i32, pair: Pair, @size(20) b: i32 }}
             struct Outer {{ a: i32, middle: array<Middle, 2>, @align(16) last: i32 }}
             @group(0) @binding(2) var<{space}> d: Outer;"
        );
        let body = "o[0] = d.middle[0].pair[1].v; o[1] = d.middle[k[1]].b; o[2] = d.last;";
        check(&outer, body, &[12, 36, 44]);
    }
    let rows =
        "struct Row { head: Inner, tail: i32 } @group(0) @binding(2) var<storage> d: array<Row>;";
    let body = "o[0] = d[k[1]].head.v; o[1] = i32(arrayLength(&d));";
    check(&format!("{rows} {inner}"), body, &[8, 32]);

    let cramped = "struct Row { a: i32, b: Inner } struct All { @size(20) row: Row }";
    let error = compile(&format!("{inner} {cramped}"), "").unwrap_err();
    assert!(error.message().contains("at least 32"), "{error}");
}

#[test]
fn bitcast_regroups_bits() {
    check_vector("", "vec3h(bitcast<vec2h>(0xc5004000), 1)", [2, -5, 1]);
    check_vector("", "vec3h(bitcast<vec2h>(0x45004000 + k[0]), 1)", [2, 5, 1]);
    check_vector(
        "alias H = vec4<f16>;",
        "bitcast<H>(vec2(0x45004000, 0x4200)).xyz",
        [2, 5, 3],
    );
    let body = "o[0] = bitcast<i32>(-bitcast<vec2h>(0x45004000 + k[0]));
        let pair = bitcast<vec2i>(vec4h(1, 2, 3, f16(k[5]))); o[1] = pair.x; o[2] = pair.y;
        o[3] = bitcast<i32>(bitcast<vec2h>(0x7c01fdff + k[0]));
        o[4] = bitcast<vec2i>(f64(k[2])).y;
        o[5] = i32(bitcast<u64>(vec2(k[1], k[9])) >> 32);
        o[6] = bitcast<i32>(f32(k[1]));";
    let wanted = [
        0xc500_c000_u32 as i32,
        0x4000_3c00,
        0x4500_4200,
        0x7c01_fdff,
        0x4000_0000,
        9,
        0x3f80_0000,
    ];
    check("", body, &wanted);
}

/// A literal may be the only sign of another width.
#[test]
fn bitcast_sees_every_spelling_of_a_double() {
    for two in ["2lf", "2.0lf", "2.lf", "2.e0lf", "0.2e+1lf", "0x1.p1lf"] {
        let text = text(
            "",
            &format!("var two = {two}; o[0] = bitcast<vec2i>(two).y;"),
        );
        let shader = Shader::wgsl(&text.replace("enable f16;", ""));
        let pipeline = direct::compile(&Request::new(&shader, TARGET)).unwrap();
        assert_eq!(run(&pipeline, 1), [0x4000_0000], "{two}");
    }
}

#[test]
fn bitcast_that_cannot_work_says_why() {
    let error = compile("", "_ = bitcast<vec4h>(k[0]);").unwrap_err();
    assert!(
        error.message().contains("64 bits of a value of 32"),
        "{error}"
    );
    let constant = "const c = bitcast<vec2h>(1u);";
    for error in [compile(constant, ""), compile("", constant)].map(Result::unwrap_err) {
        assert!(error.report().contains("use it in a `let`"), "{error:?}");
    }
}

#[test]
fn constant_vectors_with_parts() {
    let all = "struct S { v: vec2f } const Z = S(); const P = vec2(1, 2); alias V = vec3<f32>;
        const C = vec3f(vec2f(), 5); override NO = false; override TWO = 2;";
    for (vector, wanted) in [
        ("vec3(C.x, C[1], C.z)", [0, 0, 5]),
        ("C.zyx", [5, 0, 0]),
        ("vec3(7, Z.v).yxz", [0, 7, 0]),
        ("vec4(vec3(vec2(), 3), 4).wzy", [4, 3, 0]),
        ("V(array<vec2f, 2>()[1], 6).zxy", [6, 0, 0]),
        ("vec3(mat2x2f()[1], 6).zxy", [6, 0, 0]),
        (
            "select(vec3(P, 3), vec3(4, vec2(5)), vec3(true, false, true))",
            [4, 2, 5],
        ),
        (
            "select(vec3(1), vec3(2), vec3(vec2<bool>(), true))",
            [1, 1, 2],
        ),
        ("select(vec3(P, 3), vec3(0), NO)", [1, 2, 3]),
        ("select(vec3(0), vec3(vec2(TWO), 3), !NO)", [2, 2, 3]),
        (
            "mat3x3f(V(P, 3), V(4, P), C) * vec3f(1, 10, 100)",
            [41, 12, 523],
        ),
        (
            "vec3f(1, 10, 100) * mat3x3f(V(P, 3), V(4, P), C)",
            [321, 214, 500],
        ),
    ] {
        check_vector(all, vector, wanted);
    }
    // naga evaluates these only when it resolves the override.
    let body = "let a = vec2i(); let b = vec2(1, 2);
        o[0] = select(vec3(a, 5), vec3(3, b), vec3(NO)).y; o[1] = select(vec3(b, 5), vec3(), NO).z;";
    check(all, body, &[0, 5]);
}

/// Without overrides and aliases, only some of a text's tokens are looked at.
#[test]
fn constant_vectors_are_found_however_they_are_written() {
    let long = " ".repeat(300);
    for vector in [
        "vec3(P, 3)",
        "vec3 < i32 , > (P, 3,)",
        "vec3<(i32)>(P, 3)",
        "vec3i/* ; } */(P, // ) , {\n 3)",
        "vec3(array<vec2i, 2>(P, P)[1], 3)",
        "vec3(1, vec2(min(2, 4), 3))",
        "vec3(local, 3)",
        &format!("vec3(P,{long}3)"),
        &format!("vec3{long}(P, 3)"),
        "vec3\u{85}(P, 3)",
    ] {
        let body = format!(
            "const local = P; let r = select({vector}, vec3(4, 5, 6), vec3(true, false, false));
             o[0] = r.x; o[1] = r.y; o[2] = r.z;"
        );
        let others = "@vertex fn other() -> @builtin(position) @invariant vec4f { return vec4f(); }
            const P = vec2(1, 2);";
        check(others, &body, &[4, 2, 3]);
    }
    let in_signature = "fn last(a: array<i32, vec3(vec2i(), 2).y + 2>) -> i32 { return a[1]; }";
    check(in_signature, "o[0] = last(array(7, 8));", &[8]);
    let hidden = "let select = 6; o[0] = vec3(vec2(1), 2).z + select + i32();";
    check("", hidden, &[8]);
}

#[test]
fn vectors_of_a_module_that_overrides_decide_are_mended_or_refused() {
    let all = "const P = vec2(1, 2); alias V = vec3f; override NO = false; override TWO = 2;";
    for (vector, wanted) in [
        ("select(vec3(P, 3), vec3(0), NO)", Some([1, 2, 3])),
        ("select(vec3(0), vec3(vec2(TWO), 3), !NO)", Some([2, 2, 3])),
        (
            "mat3x3f(V(vec2f(1, 2), 3), V(4), V(5)) * V(f32(TWO), 0, 0)",
            Some([2, 4, 6]),
        ),
        ("vec3(P * TWO, 3).zxy", Some([3, 2, 4])),
        (
            "select(vec3(P * TWO, 3), vec3(0), k[0] > 0)",
            Some([2, 4, 3]),
        ),
        ("select(vec3(P * TWO, 3), vec3(0), NO)", None),
        ("vec3(vec2i(), TWO).zyx", None),
        ("mat3x3f(V(vec2f(P * TWO), 3), V(4), V(5)) * V(1)", None),
    ] {
        let body = format!("let r = vec3i({vector}); o[0] = r.x; o[1] = r.y; o[2] = r.z;");
        match (compile_module(all, &body), wanted) {
            (Ok(pipeline), Some(wanted)) => assert_eq!(run(&pipeline, 3), wanted, "{vector}"),
            (Err(error), None) => assert!(error.message().contains("other vectors"), "{error}"),
            (result, _) => panic!("{vector}: {:?}", result.map(drop)),
        }
    }
}

#[test]
fn names_that_only_look_like_the_predeclared() {
    let own = "fn vec4(a: i32, b: i32) -> i32 { return a - b; } fn select() -> i32 { return 9; }";
    check(
        own,
        "o[0] = vec4(5, 2); o[1] = vec3(vec2(1), 2).z + select() + i32();",
        &[3, 11],
    );
}

#[test]
fn errors_after_an_edit_keep_their_place() {
    let body = "let v = vec3(vec2f(), 1); let h = bitcast<vec2h>(k[0]); o[0] = missing;";
    let place = compile("", body).unwrap_err().location().unwrap();
    assert_eq!(
        (place.line, place.column),
        (6, body.find("missing").unwrap() + 1)
    );
}

#[test]
fn elements_of_a_large_table() {
    let table = format!(
        "const N = 3; const T = array({});",
        each(3000, |i| format!("{i},"))
    );
    let sum = each(3000, |i| format!("a += T[{i}] * k[1];"));
    let body = format!("var a = 0; {sum} o[0] = a; o[1] = T[k[7]]; o[2] = i32(T[N + 1] * 1.5);");
    check(&table, &body, &[3000 * 2999 / 2, 7, 6]);
    check(
        &table,
        "let N = k[5]; o[0] = T[N]; { let T = array(8, 9); o[1] = T[1]; }",
        &[5, 9],
    );
}

#[test]
fn what_would_take_naga_too_long_is_refused() {
    let constants = each(60, |i| format!("const c{} = array(c{i}, c{i});", i + 1));
    let structs = each(29, |i| format!("struct S{} {{ a: S{i}, b: S{i} }}", i + 1));
    let table = format!("const T = array({});", each(4000, |i| format!("{i},")));
    for (declarations, body) in [
        (
            String::new(),
            "var a = k[0];".to_owned() + &"a = a * 3 + 2;".repeat(100_000),
        ),
        (constants + "const c0 = 1;", "_ = c24[k[0]];".to_owned()),
        (
            structs.clone() + "alias S0 = bool;",
            "_ = S29();".to_owned(),
        ),
        (
            (structs + "struct S0 { a: bool }").replace('S', "f32_"),
            "_ = f32_29();".to_owned(),
        ),
        (
            String::new(),
            each(90_000, |i| format!("{{ _ = array<u32, {i}>(); }}")),
        ),
        (table, "o[0] += T[k[0]];".repeat(4000)),
    ] {
        let error = compile(&declarations, &body).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
        assert!(
            error.message().contains("steps of naga's parser"),
            "{error}"
        );
    }
    // Scalars do not grow, however often they are doubled.
    let doubled = each(60, |i| format!("const c{} = (c{i} + c{i}) % 7;", i + 1));
    check(&(doubled + "const c0 = 1;"), "o[0] = c60;", &[1]);
}

#[test]
fn directives_that_naga_does_not_know() {
    let compile = |text: &str| direct::compile(&Request::new(&Shader::wgsl(text), TARGET));
    let body = "@group(0) @binding(0) var<storage, read_write> o: i32;
        @compute @workgroup_size(4) fn main() { o = subgroupAdd(2); }";
    let plain = compile(body).unwrap();
    for directives in [
        "enable subgroups;",
        "/* a /* b */ */ enable f16, subgroups; // c\n requires subgroup_id;",
        "diagnostic(off, derivative_uniformity); enable subgroups, /* d */ f16,;",
        "requires pointer_composite_access, unrestricted_pointer_parameters; enable\nsubgroups,\n;",
    ] {
        let pipeline = compile(&format!("{directives}{body}")).unwrap();
        assert!(pipeline.code_object() == plain.code_object());
    }
    let error = compile("enable subgroups, nothing;").unwrap_err();
    assert_eq!(error.location().unwrap().column, 19);
}
