//! What the usual mistakes are told, and where.

use hotshade::{Request, Shader, direct};

const START: &str = "struct S { a: u32, b: f32 } fn g(a: f32) -> f32 { return a; }
    @group(0) @binding(0) var<uniform> u: S; @group(0) @binding(1) var t: texture_2d<f32>;
    @group(0) @binding(2) var w: texture_storage_2d<rgba8unorm, write>;
    @compute @workgroup_size(1) fn main(@builtin(local_invocation_index) i: u32) {
    var f = f32(i); var v2 = vec2(f); var v3 = vec3(f); var b = i > 0;\n";

/// The error must be at the `§`.
#[track_caller]
fn check(marked: &str, message: &str) {
    let error = direct::parse(&Shader::wgsl(&marked.replace('§', ""))).unwrap_err();
    let before = marked.split_once('§').unwrap().0;
    let line = before.rsplit('\n').next().unwrap();
    let place = (before.matches('\n').count() + 1, line.chars().count() + 1);
    let found = error.location().map(|at| (at.line, at.column));
    assert_eq!((error.message(), found), (message, Some(place)), "{marked}");
}

#[test]
#[rustfmt::skip]
fn a_mistake_in_a_function_is_told_with_its_types() {
    for (body, message) in [
        ("_ = §f + i;", "`+` cannot be applied to `f32` and `u32`"),
        ("_ = §u + v3;", "`+` cannot be applied to `S` and `vec3<f32>`"),
        ("_ = §-b;", "`-` cannot be applied to `bool`"),
        ("_ = §v2[f];", "an index must be `i32` or `u32`, not `f32`"),
        ("_ = §g(i);", "argument 1 of `g` must be `f32`, not `u32`"),
        ("_ = §g(f, f);", "the number of arguments of `g` is 1, not 2"),
        ("_ = §vec3f(f, i, f);", "argument 2 of `vec3<f32>` cannot be `u32`"),
        ("_ = §select(v2, v3, b);", "`select` cannot choose between `vec2<f32>` and `vec3<f32>`"),
        ("_ = §textureLoad(t, v2, 0);", "this texture's coordinates cannot be `vec2<f32>`"),
        ("§textureStore(w, v2, vec4(f));", "this texture's coordinates cannot be `vec2<f32>`"),
        ("§textureStore(w, vec2(0), v3);", "this texture takes `vec4<f32>`, not `vec3<f32>`"),
        ("if b { §if f {} }", "a condition must be a `bool`, not `f32`"),
        ("§return i;", "it must return nothing, not `u32`"),
        ("§u.a = 1;", "this cannot be written to"),
        ("_ = §all(f);", "Relational argument is not a boolean vector"),
    ] {
        check(&format!("{START}{body} }}"), &format!("in `main`: {message}"));
    }
}

#[test]
#[rustfmt::skip]
fn a_mistake_in_a_declaration_names_it() {
    for (text, message) in [
        ("§fn h(a: bool) -> f32 { if a { return 1; } }", "in `h`: it must return `f32`, not nothing"),
        (
            "/* fn v */ @vertex fn §v() -> @builtin(position) vec3f { return vec3f(); }",
            "in `v`: the built-in `position` cannot be `vec3<f32>`",
        ),
        (
            "const A = 1f; §const M = array(mat2x2f(1, true, 3, 4)); const Z = 2f;",
            "a constructor here has an argument of the wrong type",
        ),
        ("§struct T { a: array<f32>, b: f32 }", "`a` has no length, so it must be the last member of `T`"),
        (
            "@group(0) @binding(0) §var<uniform> q: bool;",
            "the variable `q` is invalid: a buffer cannot hold a `bool`, a texture or a sampler",
        ),
        (
            "@group(0) @binding(0) §var<uniform> q: array<vec4f>;",
            "the variable `q` is invalid: only a `storage` buffer can hold an array without a length",
        ),
    ] {
        check(text, message);
    }
}

#[test]
fn an_error_to_which_naga_gives_no_place_is_found_in_any_statement() {
    let text = "struct S { a: f32 } var<private> f: f32; var<private> s: S;
        fn first() -> i32 { # let a = later(1); # return a; }
        const K = 2; // { ; é
        fn later(n: i32) -> i32 {
            # for (var k = 0; k < K; k++) { # if k > n { # break; } else if k < 0 { # } else { # } # }
            # switch n { case 1, 2: { # } default { # { # } } }
            # loop { # continuing { # break if vec3(vec2(1), 2).x > n; } }
            # return n;
        }
        @fragment fn last() { # _ = first(); # }";
    for (mistake, message) in [
        ("§_ = s < s;", "only scalars and vectors can be compared"),
        ("§if f && true {}", "`&&` and `||` take only `bool`"),
        (
            "§let x = f[0];",
            "only a vector, a matrix or an array can have an index",
        ),
    ] {
        for (at, _) in text.match_indices('#') {
            let marked = [&text[..at], mistake, &text[at + 1..]].concat();
            check(&marked.replace('#', ""), message);
        }
    }
}

#[test]
fn a_module_has_the_same_message_without_a_place() {
    let module = naga::front::wgsl::parse_str(&format!("{START} if f {{}} }}")).unwrap();
    let error = direct::parse(&module.into()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "in `main`: a condition must be a `bool`, not `f32`"
    );
}

#[test]
fn a_value_that_an_override_cannot_hold_is_named() {
    let text = "enable f16; override fits = 1f;\noverride k = 1u;\n@id(7) override h = 1h;
        @compute @workgroup_size(1) fn main() { let all = vec3(fits, f32(k), f32(h)); }";
    for (key, value, message) in [
        (
            "k",
            -1.0,
            "2:1: override `k` is `u32`, which cannot hold -1.0",
        ),
        (
            "k",
            f64::NAN,
            "2:1: override `k` is `u32`, which cannot hold NaN",
        ),
        (
            "7",
            65520.0,
            "3:8: override `7` is `f16`, which cannot hold 65520.0",
        ),
    ] {
        let request = Request::new(&Shader::wgsl(text), super::TARGET).override_value("fits", 2.5);
        let error = direct::compile(&request.override_value(key, value)).unwrap_err();
        assert_eq!(error.to_string(), message);
    }
}
