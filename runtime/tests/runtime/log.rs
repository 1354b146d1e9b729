//! Recording and warming up.

use std::fs;

use hotshade::abi::{
    BindingKind, BindingLayout, ColorTarget, PipelineLayout, TextureFormat, VertexAttribute,
    VertexFormat,
};
use hotshade::{Budget, Language, Log, Recorder, Tier, direct};
use tempfile::tempdir;

use crate::*;

pub fn record(log: &Path, requests: &[Request]) -> u64 {
    let runtime = in_memory()
        .record(Recorder::open(log).unwrap())
        .build()
        .unwrap();
    runtime.compile_batch(requests);
    runtime.flush();
    runtime.statistics().unrecorded
}

/// Warms a new cache from `log`, and says which of `requests` then hit, each with the right code.
pub fn hits_after_warming(log: &Path, requests: &[Request]) -> Vec<bool> {
    let cache = tempdir().unwrap();
    let runtime = on_disk(cache.path()).build().unwrap();
    let done = runtime
        .warm(
            Log::read(log).unwrap(),
            TARGET,
            Budget::default().threads(2),
        )
        .wait();
    assert!(
        done.errors.is_empty() && done.compiled + done.cached == done.total,
        "{done:?}"
    );
    drop(runtime);
    let runtime = on_disk(cache.path()).build().unwrap();
    let hits = |request| {
        let pipeline = compile(&runtime, request);
        assert_same(&pipeline, &direct::compile(request).unwrap());
        pipeline.origin() == Origin::Disk
    };
    requests.iter().map(hits).collect()
}

/// One request for each thing that a log must remember. The stored logs hold these, so new ones go last.
pub fn varied_requests() -> Vec<Request> {
    let pair = Request::new(&Shader::wgsl(PAIR).with_name("pair.wgsl"), TARGET);
    let second = pair.clone().entry_point("second");
    let binding = BindingLayout::new(0, 0, BindingKind::StorageBuffer).with_dynamic_offset();
    let glsl = "#version 450\nlayout(local_size_x = WIDTH) in; void main() {}";
    let glsl = Shader::new(Language::GlslCompute, glsl);
    let module = PAIR
        .replace("first", "first1")
        .replace("factor", "factor2")
        .replace("data", "d3");
    let module = Shader::from(naga::front::wgsl::parse_str(&module).unwrap());
    let stages = Shader::wgsl(
        "enable wgpu_binding_array;
        @group(0) @binding(0) var images: binding_array<texture_2d<f32>>;
        struct Out { @builtin(position) at: vec4f, @location(0) tint: vec4f }
        @vertex fn corner(@location(0) at: vec4f) -> Out { return Out(at, at); }
        @fragment fn paint() -> @location(0) vec4f { return textureLoad(images[7], vec2(0), 0); }",
    );
    let including = Shader::new(Language::GlslCompute, "#version 450\n#include \"main\"")
        .with_includes(|_| Ok(("main".into(), "void main() {}".into())));
    let stage = |name| Request::new(&stages, TARGET).entry_point(name);
    let images = BindingLayout::new(0, 0, BindingKind::Texture).with_count(3);
    vec![
        stage("corner")
            .vertex_attributes([VertexAttribute::new(0, 2, 4, VertexFormat::Snorm8x4)])
            .linked_to(None),
        stage("paint")
            .color_targets([Some(ColorTarget::new(TextureFormat::R32Float))])
            .alpha_to_coverage(true)
            .layout(PipelineLayout::new([images], 0).unwrap()),
        pair.entry_point("first"),
        second.clone().tier(Tier::Fast),
        second.clone().bounds_checks(false),
        second.clone().zero_workgroup_memory(false),
        second.clone().override_value("factor", 9.0),
        second.layout(PipelineLayout::new([binding], 16).unwrap()),
        Request::new(&glsl.clone().with_define("WIDTH", "8"), TARGET),
        Request::new(&glsl.with_define("WIDTH", "16"), TARGET),
        Request::new(&module, TARGET).entry_point("first1"),
        Request::new(&module, TARGET)
            .entry_point("second")
            .override_value("factor2", 5.0),
        Request::new(&including, TARGET),
    ]
}

#[test]
fn a_replay_makes_every_recorded_request_a_hit() {
    let folder = tempdir().unwrap();
    let (log, requests) = (folder.path().join("log"), varied_requests());
    record(&log, &requests);
    let bytes = fs::read(&log).unwrap();
    assert_eq!(
        bytes
            .windows(PAIR.len())
            .filter(|at| *at == PAIR.as_bytes())
            .count(),
        1
    );
    record(&log, &requests);
    assert!(
        fs::read(&log).unwrap() == bytes,
        "a second run added to the log"
    );
    assert_eq!(hits_after_warming(&log, &requests), [true; 13]);
}

#[test]
fn every_module_is_logged() {
    let request = |body: &str| {
        let text = format!(
            "struct Padded {{ a: u32, @align(64) b: f32, @size(32) c: vec3f, rest: array<f32> }}
             @group(0) @binding(0) var<storage, read_write> out: Padded;
             @compute @workgroup_size(1) fn main() {{ {body} }}"
        );
        Request::new(&naga::front::wgsl::parse_str(&text).unwrap().into(), TARGET)
    };
    let requests = [
        request("out.rest[out.a] = out.b * out.c[out.a];"),
        // This variable has a type that WGSL cannot name.
        request("var parts = modf(out.b); out.b = parts.whole;"),
    ];
    let log = tempfile::NamedTempFile::new().unwrap();
    assert_eq!(record(log.path(), &requests), 0);
    assert_eq!(hits_after_warming(log.path(), &requests), [true, true]);
}

#[test]
fn a_log_that_was_cut_off_replays_and_continues() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let requests = [1, 2, 3].map(numbered);
    record(log.path(), &requests[..1]);
    record(log.path(), &requests[1..2]);
    let len = log.as_file().metadata().unwrap().len();
    log.as_file().set_len(len - 20).unwrap();
    assert!(Log::read(log.path()).unwrap().is_damaged());
    assert_eq!(
        hits_after_warming(log.path(), &requests),
        [true, false, false]
    );
    record(log.path(), &requests);
    assert_eq!(hits_after_warming(log.path(), &requests), [true; 3]);
}

#[test]
fn logs_merge() {
    let folder = tempdir().unwrap();
    let [a, b, both] = ["a", "b", "both"].map(|name| folder.path().join(name));
    let requests = [1, 2, 3].map(numbered);
    record(&a, &requests[..2]);
    record(&b, &requests[1..]);
    let mut merged = Log::read(&a).unwrap();
    merged.merge(Log::read(&b).unwrap());
    assert_eq!(merged.len(), 3);
    Recorder::open(&both).unwrap().append(&merged).unwrap();
    assert_eq!(hits_after_warming(&both, &requests), [true; 3]);
}

#[test]
fn a_warm_up_keeps_the_order_of_first_use_and_its_budget() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let pool = one_thread();
    let builder = in_memory().thread_pool(pool.clone());
    let runtime = builder
        .record(Recorder::open(log.path()).unwrap())
        .build()
        .unwrap();
    // They are compiled, and so written, in the opposite order.
    pool.install(|| {
        let handles = [0, 1, 2, 3, 4].map(|number| runtime.request(&numbered(number)));
        handles.iter().rev().for_each(|handle| drop(handle.wait()));
    });

    let three_threads = Budget::default().threads(3);
    for (budget, at_once) in [(three_threads, 3), (three_threads.memory_bytes(1), 1)] {
        let release = stall(&pool);
        let runtime = in_memory().thread_pool(pool.clone()).build().unwrap();
        let warmup = runtime.warm(Log::read(log.path()).unwrap(), TARGET, budget);
        while runtime.statistics().pending < at_once {
            std::thread::yield_now();
        }
        // Time for a warm-up that ignores its budget to show that.
        std::thread::sleep(std::time::Duration::from_millis(20));
        warmup.cancel();
        drop(release);
        assert_eq!(pool.install(|| warmup.wait()).compiled as u64, at_once);
        for number in 0..5 {
            let is_there = runtime.get(&numbered(number).key()).is_some();
            assert_eq!(is_there, u64::from(number) < at_once);
        }
    }
}

#[test]
fn a_warm_up_parses_each_source_once_if_memory_allows() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let pair = Request::new(&Shader::wgsl(PAIR), TARGET);
    record(
        log.path(),
        &[
            pair.clone().entry_point("first"),
            numbered(1),
            pair.entry_point("second"),
        ],
    );
    let parses = |budget| {
        let runtime = in_memory().threads(1).build().unwrap();
        runtime
            .warm(Log::read(log.path()).unwrap(), TARGET, budget)
            .wait();
        runtime.statistics().parses
    };
    assert_eq!(
        (
            parses(Budget::default()),
            parses(Budget::default().memory_bytes(1))
        ),
        (2, 3)
    );
}

fn version(number: u32) -> Request {
    let shader = numbered(number).shader().clone().with_name("edited.wgsl");
    Request::new(&shader, TARGET)
}

#[test]
fn stale_versions_come_last_and_can_be_pruned_while_recording() {
    let folder = tempdir().unwrap();
    let log = folder.path().join("log");
    let builder = in_memory().record(Recorder::open(&log).unwrap());
    let runtime = builder.build().unwrap();
    // The last edit is undone, which is a hit in memory.
    for request in [version(1), numbered(50), version(2), version(3), version(2)] {
        compile(&runtime, &request);
        runtime.flush();
    }
    let keys = |requests: &[Request]| Vec::from_iter(requests.iter().map(Request::key));
    let logged = || keys(&Log::read(&log).unwrap().requests(TARGET));
    assert_eq!(logged(), keys(&[2, 50, 3, 1].map(numbered)));

    let recording = in_memory().record(Recorder::open(&log).unwrap());
    let replay = recording.build().unwrap();
    replay
        .warm(Log::read(&log).unwrap(), TARGET, Budget::default())
        .wait();
    drop(replay);
    assert_eq!(Log::prune(&log).unwrap(), 2);
    assert_eq!(logged(), keys(&[2, 50].map(numbered)));
    compile(&runtime, &version(4));
    drop(runtime);
    assert_eq!(logged(), keys(&[4, 50, 2].map(numbered)));
}

#[test]
fn shaders_that_share_a_name_do_not_make_the_log_grow() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let lengths = [(); 3].map(|()| {
        let builder = in_memory().record(Recorder::open(log.path()).unwrap());
        let runtime = builder.threads(1).build().unwrap();
        (0..30).for_each(|turn| drop(compile(&runtime, &version(turn % 3))));
        drop(runtime);
        fs::metadata(log.path()).unwrap().len()
    });
    assert_eq!(lengths, [lengths[0]; 3]);
}

/// A vertex shader linked to a fragment shader in each pair of languages, with the output's type in GLSL and WGSL.
fn linked_pairs(out: [&str; 2]) -> Vec<Request> {
    let glsl = format!(
        "layout(location = 1) out {0} uv; void main() {{ gl_Position = vec4(1); uv = {0}(1); }}",
        out[0]
    );
    let wgsl = format!(
        "struct Out {{ @builtin(position) at: vec4f, @location(1) @interpolate(flat) uv: {0} }}
         @vertex fn main() -> Out {{ return Out(vec4(1), {0}(1)); }}",
        out[1]
    );
    let vertices = [
        Shader::new(Language::GlslVertex, &glsl),
        Shader::wgsl(&wgsl),
    ];
    let glsl = "layout(location = 1) in vec3 st; void main() { gl_FragColor = st.xyzz; }";
    let wgsl =
        "@fragment fn main(@location(1) st: vec3f) -> @location(0) vec4f { return st.xyzz; }";
    let fragments = [
        Shader::new(Language::GlslFragment, glsl),
        Shader::wgsl(wgsl),
    ];
    let link = |vertex, fragment| {
        Request::new(vertex, TARGET).linked_to_request(&Request::new(fragment, TARGET))
    };
    let pairs = vertices
        .iter()
        .map(|vertex| fragments.each_ref().map(|it| link(vertex, it)));
    pairs.flatten().collect()
}

#[test]
fn varyings_whose_types_do_not_fit_are_refused_in_a_link_and_in_a_replay() {
    const FORMAT: hotshade_cache::Format = hotshade_cache::Format {
        name: "log",
        magic: *b"HSHD-LOG",
        version: 2,
    };
    let is_mismatch =
        |error: &hotshade::Error| error.message().contains("the vertex shader writes");
    for out in [
        ["vec2", "vec2f"],
        ["ivec3", "vec3u"],
        ["dvec3", "vec3<f64>"],
    ] {
        for result in in_memory()
            .build()
            .unwrap()
            .compile_batch(&linked_pairs(out))
        {
            assert!(
                result.as_ref().is_err_and(is_mismatch),
                "{out:?}: {result:?}"
            );
        }
    }
    // Only pairs that fit are recorded, so the vertex shaders are changed inside the log.
    let folder = tempdir().unwrap();
    let [good, bad] = ["good", "bad"].map(|name| folder.path().join(name));
    let fitting = linked_pairs(["vec3", "vec3f"]);
    record(&good, &fitting);
    assert_eq!(hits_after_warming(&good, &fitting), [true; 4]);
    let mut changed = hotshade_cache::Journal::open(&bad, FORMAT, |_, _| ()).unwrap();
    let narrow = |entry: hotshade_cache::JournalEntry, value: &[u8]| {
        let mut value = value.to_vec();
        for at in 3..value.len() {
            if value[..=at].ends_with(b"vec3") {
                value[at] = b'2';
            }
        }
        changed.append(entry.key(), entry.stamp(), &value).unwrap();
    };
    hotshade_cache::Journal::read(&good, FORMAT, narrow).unwrap();
    let runtime = in_memory().build().unwrap();
    let done = runtime
        .warm(Log::read(bad).unwrap(), TARGET, Budget::default())
        .wait();
    assert_eq!(
        done.errors.iter().filter(|it| is_mismatch(it)).count(),
        4,
        "{done:?}"
    );
}
