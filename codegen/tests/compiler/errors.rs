//! What cannot be compiled gets an error that names the cause.

use hotshade_codegen::{ErrorKind, Options};
use hotshade_isa::abi::{BindingKind, BindingLayout, PipelineLayout};

use crate::harness::{TARGETS, compile, shader};

/// Returns the text that the error points at.
fn refuse(
    source: &str,
    adjust: impl Fn(&mut Options),
    kind: ErrorKind,
    cause: &str,
) -> Option<String> {
    let errors = TARGETS.iter().map(|&target| {
        let mut options = Options::new(target);
        adjust(&mut options);
        let error = compile(source, &options).unwrap_err();
        assert!(
            error.kind() == kind && error.to_string().contains(cause),
            "{error:?}"
        );
        error.span().map(|span| source[span].to_owned())
    });
    errors.reduce(Option::and).flatten()
}

#[test]
fn missing_features_are_named() {
    let unsupported =
        |source: &str, feature: &str| refuse(source, |_| {}, ErrorKind::Unsupported, feature);
    let external = shader(
        "@group(1) @binding(0) var image: texture_external;",
        "output[i] = textureDimensions(image).x;",
    );
    assert!(
        unsupported(&external, "external textures")
            .unwrap()
            .contains("image")
    );
    let query = shader(
        "@group(1) @binding(0) var scene: acceleration_structure;",
        "var query: ray_query; rayQueryInitialize(&query, scene, RayDesc());",
    );
    unsupported(&format!("enable wgpu_ray_query; {query}"), "ray queries");
    let matrix = shader("", "var m: coop_mat8x8<f32, A>; m = coop_mat8x8<f32, A>();");
    unsupported(
        &format!("enable wgpu_cooperative_matrix; {matrix}"),
        "cooperative matrices",
    );
    let task = "enable wgpu_mesh_shader; var<task_payload> payload: u32;
        @task @payload(payload) @workgroup_size(1)
        fn main() -> @builtin(mesh_task_size) vec3u { return vec3(1u); }";
    unsupported(task, "task shaders");
}

#[test]
fn nvidia_has_no_graphics_stages() {
    for source in [
        "@fragment fn main() {}",
        "@vertex fn main() -> @builtin(position) vec4f { return vec4f(); }",
    ] {
        let error = compile(source, &Options::new(hotshade_isa::Target::Sm90)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(
            error
                .to_string()
                .contains("sm_90, which runs only compute shaders"),
            "{error}"
        );
    }
}

#[test]
fn limits_are_named() {
    let beyond = |source: &str, limit: &str| refuse(source, |_| {}, ErrorKind::Limit, limit);
    beyond(
        &shader(
            "var<private> big: array<u32, 250000000>;",
            "big[i] = 1u; output[i] = big[3];",
        ),
        "private and function memory",
    );
    beyond(
        &shader(
            "var<workgroup> big: array<u32, 20000>;",
            "output[i] = big[i];",
        ),
        "workgroup memory",
    );
    beyond(
        "@compute @workgroup_size(64, 32) fn main() {}",
        "1024 invocations",
    );
    let doubling = (1..=70).fold(
        String::from("fn f0() { output[0] += 1u; }"),
        |text, level| format!("{text} fn f{level}() {{ f{0}(); f{0}(); }}", level - 1),
    );
    beyond(&shader(&doubling, "f70();"), "calls inlined");
}

#[test]
fn overrides_must_fit() {
    let source = shader("override count: u32;", "output[i] = count;");
    let given = |name: &'static str, value: f64| {
        move |options: &mut Options| options.overrides = [(name.into(), value)].into()
    };
    assert!(
        refuse(
            &source,
            |_| {},
            ErrorKind::Override,
            "`count` has no default"
        )
        .unwrap()
        .contains("count")
    );
    refuse(
        &source,
        given("cuont", 1.0),
        ErrorKind::Override,
        "no override `cuont`",
    );
    refuse(
        &source,
        given("count", -1.0),
        ErrorKind::Override,
        "`count` is `u32`, which cannot hold -1.0",
    );
}

#[test]
fn the_layout_must_fit() {
    let source = shader("", "output[i] = input[i];");
    let layout = |kinds: &'static [BindingKind]| {
        let bindings = (0..)
            .zip(kinds)
            .map(|(binding, &kind)| BindingLayout::new(0, binding, kind));
        move |options: &mut Options| options.layout = PipelineLayout::new(bindings.clone(), 0).ok()
    };
    refuse(
        &source,
        layout(&[BindingKind::StorageBuffer]),
        ErrorKind::Layout,
        "lacks @group(0) @binding(1)",
    );
    refuse(
        &source,
        layout(&[BindingKind::ReadOnlyStorageBuffer; 2]),
        ErrorKind::Layout,
        "@binding(1) is a StorageBuffer",
    );
    refuse(
        &source.replace("@group(0)", "@group(9)"),
        |_| {},
        ErrorKind::Layout,
        "bind groups",
    );
}

#[test]
fn continuing_cannot_use_what_continue_skips() {
    let source = shader(
        "",
        "var k = 0u; loop { if input[k] == i { continue; } let step = input[k + i]; continuing { k += step; break if k > 9u; } } output[i] = k;",
    );
    refuse(&source, |_| {}, ErrorKind::Invalid, "`continue` skips");
}
