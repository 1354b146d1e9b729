//! Lists of pipelines.

use serde_json::json;

use crate::{Project, shader};

const STAGES: &str = "
override gain: f32;
struct Between {
    @builtin(position) position: vec4f,
    @location(0) color: vec4f,
    @location(1) spare: vec4f,
}
@vertex fn corner(@location(0) at: vec2f, @location(1) color: vec4f) -> Between {
    return Between(vec4(at, 0, 1), color, sin(color));
}
@fragment fn paint(in: Between) -> @location(0) vec4f { return in.color * gain; }
";

fn render(name: &str, format: &str) -> serde_json::Value {
    json!({
        "name": name,
        "vertex": { "file": "a b/stages.wgsl", "entry": "corner", "buffers": [
            { "stride": 8, "step": "vertex", "attributes": [{ "format": "float32x2", "offset": 0, "location": 0 }] },
            { "stride": 4, "step": "instance", "attributes": [{ "format": "unorm8x4", "offset": 0, "location": 1 }] },
        ] },
        "fragment": { "file": "a b/stages.wgsl", "constants": { "gain": 2 },
            "targets": [{ "format": format, "blend": false, "write_mask": 15 }] },
        "topology": "triangle-list",
    })
}

fn project(list: serde_json::Value) -> Project {
    let project = Project::new();
    project.write("game/a b/stages.wgsl", STAGES);
    project.write("game/count.wgsl", shader(1));
    project.write(
        "game/list.JSON",
        format!("\u{feff}{list:#}").replace('\n', "\r\n"),
    );
    project
}

#[test]
fn each_stage_gets_its_state_and_the_vertex_shader_is_linked() {
    let project = project(json!([
        render("narrow", "rgba8unorm"),
        render("../wide", "rgba32float"),
        { "name": "count", "file": "count.wgsl", "entry": "main", "constants": {} },
    ]));
    let run = project.run("compile game/list.JSON --json --emit asm");
    assert_eq!(
        run.column("pipeline"),
        ["narrow", "narrow", "../wide", "../wide", "count"]
    );
    assert_eq!(
        run.column("stage"),
        ["vertex", "fragment", "vertex", "fragment", "compute"]
    );
    let has = |run: &crate::Run, text: &str| {
        Vec::from_iter(run.column("asm").iter().map(|asm| asm.contains(text)))
    };
    assert_eq!(has(&run, "tbuffer_load"), [true, false, true, false, false]);
    assert_eq!(
        has(&run, "v_cvt_pk_rtz"),
        [false, true, false, false, false]
    );
    assert_eq!(has(&run, "v_sin"), [false; 5]);

    let alone = project.run("compile game/list.JSON --json --emit asm --no-link");
    assert_eq!(has(&alone, "v_sin"), [true, false, true, false, false]);

    let again = project.run("compile game/list.JSON --json -o out");
    assert_eq!(again.column("cache"), ["hit"; 5]);
    assert_eq!(
        again.column("output")[..3],
        [
            "out/narrow.vertex.corner.elf",
            "out/narrow.fragment.paint.elf",
            "out/_./wide.vertex.corner.elf"
        ]
    );
    assert_eq!(
        project.run("bench game/list.JSON --json --runs 1").rows()[0]["instructions"],
        run.rows()[0]["instructions"]
    );
}

#[test]
fn a_recorded_list_warms_the_cache() {
    let project = project(json!([render("narrow", "rgba8unorm")]));
    project.run("compile game/list.JSON --no-cache --record run.log");
    project.run("warm run.log");
    assert_eq!(
        project.run("compile game/list.JSON --json").column("cache"),
        ["hit"; 2]
    );
}

#[test]
fn a_faulty_pipeline_is_named_and_spares_the_rest() {
    let mut no_attribute = render("bare", "r8unorm");
    no_attribute["vertex"]["buffers"] = json!([]);
    let project = project(json!([
        render("typo", "rgba9unorm"),
        render("mismatch", "rgba8uint"),
        no_attribute,
        { "file": "gone.wgsl" },
        { "file": "count.wgsl", "entry": "paint" },
        { "file": "count.wgsl" },
    ]));
    let errors = project
        .fail("compile game/list.JSON --json")
        .column("error");
    let causes = [
        "pipeline `typo`: unknown variant `rgba9unorm`",
        "",
        "is rgba8uint, but the output is Float",
        "no vertex attribute has @location(0)",
        "",
        "gone.wgsl",
        "no compute entry point `paint`",
        "",
    ];
    assert_eq!(errors.len(), causes.len());
    for (error, cause) in errors.iter().zip(causes) {
        assert!(
            error.contains(cause) && error.is_empty() == cause.is_empty(),
            "{error}"
        );
    }
    project.write("broken.json", "[{\n,]");
    assert!(project.fail("compile broken.json").err.contains("line 2"));
}

fn webgpu_spelling() -> serde_json::Value {
    let component = json!({ "operation": "add", "srcFactor": "one", "dstFactor": "one" });
    json!({
        "label": "draw", "layout": "auto",
        "vertex": { "module": "a b/stages.wgsl", "entryPoint": "corner", "buffers": [
            { "arrayStride": 8, "attributes": [{ "format": "float32x2", "offset": 0, "shaderLocation": 0 }] },
            { "arrayStride": 4, "stepMode": "instance", "attributes": [{ "format": "unorm8x4", "offset": 0, "shaderLocation": 1 }] },
        ] },
        "fragment": { "module": "a b/stages.wgsl", "entryPoint": "paint", "constants": { "gain": 2 },
            "targets": [{ "format": "rgba32float", "writeMask": 1, "blend": { "color": component, "alpha": {} } }] },
        "primitive": { "topology": "line-list", "cullMode": "back" },
        "depthStencil": { "format": "depth32float", "stencilFront": { "passOp": "keep" }, "stencilWriteMask": 1 },
        "multisample": { "count": 4, "alphaToCoverageEnabled": true },
    })
}

#[test]
fn webgpus_own_spellings_give_the_same_code() {
    let mut ours = render("draw", "rgba32float");
    ours["fragment"]["targets"] =
        json!([{ "format": "rgba32float", "write_mask": 1, "blend": true }]);
    ours["fragment"]["alpha_to_coverage"] = json!(true);
    let compute = json!({ "compute": { "module": "count.wgsl", "entryPoint": "main" } });
    let project = project(json!([ours, { "file": "count.wgsl" }]));
    project.run("compile game/list.JSON");
    project.write(
        "game/webgpu.json",
        json!([webgpu_spelling(), compute]).to_string(),
    );
    let run = project.run("compile game/webgpu.json --json");
    assert_eq!(run.column("cache"), ["hit"; 3]);
    assert_eq!(run.column("pipeline"), ["draw", "draw", "2"]);
}

#[test]
fn an_unknown_or_misplaced_key_is_refused_by_name_at_every_level() {
    let places = [
        ("", "constants"),
        ("/vertex", "targets"),
        ("/vertex", "entrypoint"),
        ("/vertex/buffers/1", "step_mode"),
        ("/vertex/buffers/0/attributes/0", "normalized"),
        ("/fragment", "buffers"),
        ("/fragment/targets/0", "writemask"),
        ("/fragment/targets/0/blend", "writeMask"),
        ("/fragment/targets/0/blend/color", "src"),
        ("/primitive", "cull"),
        ("/depthStencil/stencilFront", "pass"),
        ("/multisample", "alphaToCoverage"),
    ];
    let mut list = Vec::from_iter(places.map(|(place, key)| {
        let mut pipeline = webgpu_spelling();
        pipeline.pointer_mut(place).unwrap()[key] = json!([]);
        pipeline
    }));
    list.push(json!({ "file": "count.wgsl", "overrides": {} }));
    list.push(json!({ "compute": { "file": "count.wgsl" }, "constants": {} }));
    let errors = project(json!(list))
        .fail("compile game/list.JSON --json")
        .column("error");
    let keys = Vec::from_iter(
        places
            .iter()
            .map(|(_, key)| *key)
            .chain(["overrides", "constants"]),
    );
    assert_eq!(errors.len(), keys.len());
    for (error, key) in errors.iter().zip(keys) {
        assert!(error.contains(&format!("`{key}`")), "{key}: {error}");
    }
}

#[test]
fn a_list_from_windows_finds_its_files() {
    let project = project(json!([{ "file": "compute\\count.wgsl" }]));
    project.write("game/compute/count.wgsl", shader(1));
    let run = project.run("compile game/list.JSON --json");
    assert_eq!(run.column("file"), ["game/compute/count.wgsl"]);
}
