//! Overrides that the compiler folds itself must mean what they mean to naga.

use hotshade_codegen::Options;
use hotshade_isa::Target;
use naga::back::pipeline_constants::process_overrides;
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::harness::{compile_module, parse, shader};

const DECLARATIONS: &str = "
    override u: u32; override s: i32; override f: f32; @id(3) override b: bool;
    override half = u / 2u; const THREE = 3u;
    var<private> start = vec2(f * 2.0, 1.0);
    fn scaled(x: u32) -> u32 { return x * half; }";

#[rustfmt::skip]
const EXPRESSIONS: &[&str] = &[
    "u + THREE", "u - 1u", "u * u", "100u / u", "100u % u", "u << 3u", "1u << u", "0xffffu >> u",
    "u & 6u", "(u | 8u) ^ 5u", "~u", "u32(-s)", "u32(s * s)", "u32(s / 2)", "u32(s % 3)", "u32(7 / s)",
    "u32(s >> 1u)", "u32(s << 2u)", "u32(~s)", "u32(s)", "u32(i32(u))", "u32(f)", "u32(i32(f))",
    "u32(b)", "u32(!b)", "u32(bool(f))", "u32(b & (u > 2u))", "u32(b | (s <= 0))", "u32(f == 0.0)",
    "u32(f != 1.5)", "u32(s < 1)", "u32(f >= f32(u))", "select(u, 9u, b)", "bitcast<u32>(f)",
    "bitcast<u32>(f32(i) + f * f)", "bitcast<u32>(f32(i) * (1.0 / f))", "u32(f32(i) - (f - 0.1))",
    "u32(f32(s) + f + f32(i))", "u32(-f * f32(i))", "u32(start.x)", "u32(sqrt(f))", "min(u, 4u)",
    "i / u", "i % u", "i << u", "i >> u", "(vec2(i, 1u) / u).x", "(vec2(i) / vec2(u, 1u)).x",
    "(vec2(i) << vec2(u)).y", "vec4(i, 1u, 2u, 3u)[u]", "vec2(u, half).y", "input[u]", "scaled(i)",
];

const VALUES: &[f64] = &[
    0.0,
    1.0,
    2.5,
    7.0,
    -3.0,
    31.0,
    40.0,
    3e9,
    -2147483648.0,
    1e30,
    1e39,
];

#[test]
fn folding_agrees_with_naga() {
    let (mut accepted, mut refused) = (0, 0);
    for expression in EXPRESSIONS {
        let module = parse(&shader(DECLARATIONS, &format!("output[i] = {expression};")));
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
        let info = validator.validate(&module).unwrap();
        for &value in VALUES {
            let values = ["u", "s", "f", "3"].map(|key| (key.to_owned(), value));
            let plain = Options::new(Target::Gfx1100);
            let mut options = plain.clone();
            options.overrides = values.clone().into();
            let ours = compile_module(&module, &options).map(|compiled| compiled.code_object);
            let values = values.into_iter().collect();
            let theirs = process_overrides(&module, &info, None, &values)
                .map(|(module, _)| compile_module(&module, &plain).unwrap().code_object);
            *(if ours.is_ok() {
                &mut accepted
            } else {
                &mut refused
            }) += 1;
            assert!(ours.ok() == theirs.ok(), "`{expression}` with {value}");
        }
    }
    assert!(accepted > 200 && refused > 50, "{accepted} and {refused}");
}
