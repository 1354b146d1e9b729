//! Keys and logs follow what a shader means, and not how it is spelt.

use std::fs;

use hotshade::abi::{ColorTarget, TextureFormat};
use hotshade::foreign::canonical;
use hotshade::{Budget, Log, Recorder, direct};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::foreign::{OWNER, mock, order};
use crate::*;

/// One declaration on each line, with every kind of reference between declarations.
const PARTS: &str = "struct Inner { a: vec3f, @size(32) b: array<u32, LENGTH> }
struct Outer { inner: Inner, count: atomic<u32>, rest: array<f32> }
const LENGTH = 3u;
const TABLE = array(vec2(1.0, 2.0), vec2(3.0, f32(LENGTH)));
override width: u32 = 8;
override twice = max(width, 1u) * 2u;
@id(7) override unused: f32 = 1.5;
@group(0) @binding(0) var<storage, read_write> out: Outer;
@group(0) @binding(1) var<uniform> scale: f32;
var<workgroup> tile: array<f32, twice>;
var<workgroup> flag: u32;
var<private> seed: vec2f = TABLE[1];
fn split(x: f32) -> f32 { var parts = modf(x); return parts.whole + frexp(x).fract; }
fn bump() { loop { if atomicCompareExchangeWeak(&out.count, 0u, 1u).exchanged { break; } } }
@diagnostic(off, derivative_uniformity) fn dead() -> f32 { return scale; }
@compute @workgroup_size(width) fn first(@builtin(local_invocation_index) i: u32) { tile[i] = split(seed.x + TABLE[i].y); switch workgroupUniformLoad(&flag) { default { bump(); } } out.rest[i] = tile[0] * scale; }
@compute @workgroup_size(1) fn second() { out.inner = Inner(); bump(); }";

fn shuffled(parts: &[&str], seed: u64) -> String {
    let mut parts = parts.to_vec();
    parts.sort_by_cached_key(|part| hotshade::Key::of(format!("{seed}{part}").as_bytes()));
    parts.join("\n")
}

fn spelling(seed: u64) -> String {
    shuffled(&Vec::from_iter(PARTS.lines()), seed)
}

fn parse(text: &str) -> naga::Module {
    naga::front::wgsl::parse_str(text).unwrap()
}

fn key(text: &str) -> hotshade::Key {
    Request::new(&Shader::from_validated(parse(text)), TARGET).key()
}

#[test]
fn any_order_of_declarations_has_one_key_and_any_real_change_another() {
    assert!((0..50).all(|seed| key(&spelling(seed)) == key(PARTS)));
    let mut keys = vec![key(PARTS)];
    for (from, to) in [
        ("@size(32)", "@size(64)"),
        ("LENGTH = 3u", "LENGTH = 4u"),
        ("3.0, f32", "3.5, f32"),
        ("max(width", "min(width"),
        ("@id(7)", "@id(8)"),
        ("@binding(1)", "@binding(2)"),
        ("TABLE[1]", "TABLE[0]"),
        ("parts.whole", "parts.fract"),
        ("twice", "thrice"),
        ("fn second", "fn third"),
        ("Inner(); bump();", "Inner();"),
    ] {
        let changed = key(&PARTS.replace(from, to));
        assert!(!keys.contains(&changed), "{to}");
        keys.push(changed);
    }
}

#[test]
fn a_driver_is_given_one_order_of_declarations() {
    let declarations = |seed| {
        let module = canonical(&parse(&spelling(seed)));
        let functions = module.functions.iter().map(|(_, it)| &it.name);
        let functions = Vec::from_iter(functions);
        format!("{:?}", (&module.types, &module.global_variables, functions))
    };
    assert!((1..20).all(|seed| declarations(seed) == declarations(0)));
}

#[test]
fn each_detail_of_a_function_changes_the_key() {
    let bodies = "a = 1; | a = 2; | a = 256; | a = 65536; | b = 1; | a = 1; b = 1; | a = 1; a = 1;
        | a = b; | a = -b; | a = ~b; | a = b + a; | a = a + b; | a = a - b; | a = abs(b); | a = min(a, b);
        | a = max(a, b); | a = clamp(a, a, b); | a = clamp(a, b, a); | a = i32(f32(b));
        | a = bitcast<i32>(f32(b)); | a = i32(u32(b)); | a = v.x; | a = v.y; | a = v[b]; | v = v.yx;
        | v = v.xx; | v = vec2(a); | v = vec2(a, b); | v = vec2(b, a); | v = vec2i(); | f(); | g();
        | a = select(a, b, a < b); | a = select(b, a, a < b); | a = i32(any(v < v)); | a = i32(all(v < v));
        | var x = 1; a = x; | var x = 2; a = x; | if a < b { f(); } | if a < b {} else { f(); }
        | if a < b {} f(); | { f(); } g(); | { f(); g(); } | loop { f(); break; }
        | loop { continuing { f(); break if a < b; } } | loop { f(); continuing { break if a < b; } }
        | switch a { case 1 { f(); } default {} } | switch a { case 2 { f(); } default {} }
        | switch a { case 1 {} default { f(); } } | workgroupBarrier(); | storageBarrier(); | return; f();
        | _ = &data; | _ = data; | a = i32(textureDimensions(image).x); | a = i32(textureNumLevels(image));";
    let mut keys = Vec::new();
    for body in bodies.split('|') {
        let changed = key(&format!(
            "var<private> a: i32; var<private> b: i32; var<private> v: vec2i;
             @group(0) @binding(0) var<storage> data: i32;
             @group(0) @binding(1) var image: texture_2d<f32>;
             fn f() {{ a = 7; }} fn g() {{ a = 8; }}
             @compute @workgroup_size(1) fn main() {{ {body} }}"
        ));
        assert!(!keys.contains(&changed), "{body}");
        keys.push(changed);
    }
}

#[test]
fn every_spelling_compiles_alike_and_text_hits_too() {
    let runtime = in_memory().build().unwrap();
    let request = |shader: Shader| Request::new(&shader, TARGET).entry_point("first");
    let first = compile(&runtime, &request(Shader::wgsl(PARTS)));
    for seed in 0..8 {
        let text = spelling(seed).replace("split", "divide");
        let module = parse(&text);
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
        for shader in [
            Shader::wgsl(&text),
            Shader::from_analysed(module, info.unwrap()),
        ] {
            let request = request(shader);
            assert_eq!(origin(&runtime, &request), Origin::Memory);
            assert_same(&direct::compile(&request).unwrap(), &first);
        }
    }
    assert_eq!(runtime.statistics().parses, 9);
}

#[test]
fn another_compiler_makes_and_logs_one_pipeline_for_all_spellings() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let renamed = |seed| {
        spelling(seed)
            .replace("split", "divide")
            .replace("out", "result")
    };
    let lengths = [0, 1, 2].map(|run| {
        let recording = in_memory().record(Recorder::open(log.path()).unwrap());
        let (foreign, calls) = mock(&Arc::new(recording.build().unwrap()), OWNER);
        let warmed = foreign.warm(Log::read(log.path()).unwrap(), Budget::default());
        assert_eq!(warmed.wait().compiled, usize::from(run > 0));
        let shaders = [parse(&spelling(run)).into(), Shader::wgsl(&renamed(run))];
        for shader in shaders {
            let mut order = order("a");
            order.shaders[0] = shader.with_name("composed");
            foreign.request(order).wait().unwrap();
        }
        assert_eq!(*calls.lock().unwrap(), ["open ", "a"]);
        drop(foreign);
        fs::metadata(log.path()).unwrap().len()
    });
    assert_eq!(lengths, [lengths[0]; 3]);
}

#[test]
fn every_spelling_of_a_module_hits_after_a_warm_up_from_one() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let request = |seed| Request::new(&parse(&spelling(seed)).into(), TARGET).entry_point("first");
    let requests = [0, 1, 2, 3].map(request);
    crate::log::record(log.path(), &requests[..3]);
    assert_eq!(Log::read(log.path()).unwrap().len(), 1);
    for request in requests {
        assert_eq!(
            crate::log::hits_after_warming(log.path(), &[request]),
            [true]
        );
    }
}

/// Directives, and then the declarations of WGSL text that has no block comments.
fn declarations(text: &str) -> (String, Vec<String>) {
    let code = Vec::from_iter(text.lines().filter_map(|line| line.split("//").next())).join("\n");
    let (mut parts, mut depth) = (vec![String::new()], 0);
    for character in code.chars() {
        parts.last_mut().unwrap().push(character);
        depth += i32::from(character == '{') - i32::from(character == '}');
        if depth == 0 && matches!(character, '}' | ';') {
            parts.push(String::new());
        }
    }
    let is_directive = |part: &String| {
        let start = part.trim_start();
        ["enable ", "requires ", "diagnostic"]
            .iter()
            .any(|it| start.starts_with(it))
    };
    let (directives, parts): (Vec<_>, _) = parts.into_iter().partition(is_directive);
    (directives.concat(), parts)
}

#[test]
#[ignore = "needs a folder of shaders in SHADERS"]
fn real_shaders_keep_their_key_when_shuffled_and_read_back_from_a_log() {
    let folder = std::env::var_os("SHADERS").expect("SHADERS names a folder");
    let log = tempfile::NamedTempFile::new().unwrap();
    let recording = in_memory().record(Recorder::open(log.path()).unwrap());
    let (foreign, _) = mock(&Arc::new(recording.build().unwrap()), OWNER);
    let (runtime, mut checked) = (in_memory().build().unwrap(), 0);
    for entry in walkdir::WalkDir::new(folder)
        .into_iter()
        .map(Result::unwrap)
    {
        let is_wgsl = entry.path().extension().is_some_and(|it| it == "wgsl");
        let text = is_wgsl.then(|| fs::read_to_string(entry.path()).unwrap());
        let Some(text) = text.filter(|text| !text.contains("/*")) else {
            continue;
        };
        let module = parse(&text);
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
        validator.validate(&module).unwrap();
        let shader = Shader::from_validated(module);
        let name = entry.path().display();
        assert!(
            validator
                .validate(&canonical(shader.module().unwrap()))
                .is_ok(),
            "{name}"
        );
        let (directives, parts) = declarations(&text);
        let other = directives + &shuffled(&Vec::from_iter(parts.iter().map(|it| &**it)), 1);
        assert_eq!(key(&other), Request::new(&shader, TARGET).key(), "{name}");
        // Whichever spellings share an entry in the cache must compile alike.
        let spellings = [Shader::wgsl(&text), Shader::wgsl(&other), shader.clone()];
        for entry in &shader.module().unwrap().entry_points {
            for spelling in &spellings {
                let request = Request::new(spelling, TARGET).entry_point(&entry.name);
                if let Ok(found) = runtime.request(&request).wait()
                    && found.origin() == Origin::Memory
                {
                    assert_same(&found, &direct::compile(&request).unwrap());
                }
            }
        }
        let mut order = order("a");
        order.shaders[0] = shader;
        foreign.request(order).wait().unwrap();
        checked += 1;
    }
    let made = foreign.runtime().statistics().compiled as usize;
    drop(foreign);
    let (next_run, _) = mock(&Arc::new(in_memory().build().unwrap()), OWNER);
    let done = next_run
        .warm(Log::read(log.path()).unwrap(), Budget::default())
        .wait();
    assert!(
        checked > 100 && done.compiled == made && done.lost == 0,
        "{done:?}"
    );
}

#[test]
fn blending_is_compiled_again_only_where_it_changes_the_export() {
    let shader = Shader::wgsl("@fragment fn main() -> @location(0) vec4f { return vec4f(0.5); }");
    let runtime = in_memory().build().unwrap();
    for (format, is_shared) in [
        (TextureFormat::Rgba8UnormSrgb, true),
        (TextureFormat::Rgba16Unorm, false),
        (TextureFormat::R32Float, false),
    ] {
        let [_, blended] = [false, true].map(|blends| {
            let mut target = ColorTarget::new(format);
            target.blends = blends;
            let request = Request::new(&shader, Target::Gfx1100).color_targets([Some(target)]);
            origin(&runtime, &request)
        });
        assert_eq!(blended == Origin::Memory, is_shared, "{format:?}");
    }
}
