//! A stub is shared by all pipelines with its interface, so it must not depend on the other stage.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use hotshade_wgpu::Options;

use crate::{is_inner, on_radeon, outcome};

/// Each is a fragment shader's further input, its result, and its body.
const FRAGMENTS: [[&str; 3]; 5] = [
    ["", "", "sink = x;"],
    ["", "-> @builtin(frag_depth) f32", "return x;"],
    ["", "", "if x > 1 { discard; }"],
    ["@builtin(primitive_index) i: u32", "", "sink = x + f32(i);"],
    ["@builtin(sample_index) i: u32", "", "sink = x + f32(i);"],
];

/// Each `count` has that many parameters, and so a vertex stub of its own. The odd ones are flat.
fn source(count: usize) -> String {
    let each = |text: fn(usize) -> String| String::from_iter((0..count).map(text));
    let fields = each(|it| {
        let mode = ["perspective", "flat"][it % 2];
        format!("@location({it}) @interpolate({mode}) p{it}: f32,")
    });
    let values = each(|it| format!("f32(i + {it}),"));
    let sum = each(|it| format!(" + in.p{it}"));
    let [input, result, body] = FRAGMENTS[count];
    format!(
        "enable primitive_index;
        @group(0) @binding(0) var<storage, read_write> sink: f32;
        struct Out {{ @builtin(position) at: vec4f, {fields} }}
        @vertex fn vertex(@builtin(vertex_index) i: u32) -> Out {{ return Out(vec4(f32(i)), {values}); }}
        @fragment fn fragment(in: Out, {input}) {result} {{ let x = in.at.x {sum}; {body} }}"
    )
}

/// Makes all the pipelines on a new device, and gives the stubs that are then in `directory`.
fn make_stubs(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    // SAFETY: the GPU is virtual.
    let options = unsafe { Options::default().directory(directory).require_radv() };
    let (device, _) = crate::list::open(Some(options.no_warm_up())).unwrap();
    for count in 0..FRAGMENTS.len() {
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(source(count).into()),
        });
        let _ = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[],
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[],
            }),
            primitive: Default::default(),
            depth_stencil: Some(wgpu::DepthStencilState {
                format: wgpu::TextureFormat::Depth32Float,
                depth_write_enabled: Some(true),
                depth_compare: Some(wgpu::CompareFunction::Less),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
    }
    let files = |path: PathBuf| fs::read_dir(path).unwrap().map(|it| it.unwrap().path());
    let all = files(directory.join("radv")).flat_map(files);
    let stubs = all.filter(|path| path.extension().is_some_and(|it| it == "stub"));
    BTreeMap::from_iter(stubs.map(|path| (path.clone(), fs::read(path).unwrap())))
}

#[test]
#[ignore = "needs Debian's Mesa"]
fn radeon_makes_the_same_stub_alone_as_in_a_pair() {
    if !is_inner() {
        for gpu in ["gfx1033", "gfx1100"] {
            let inner = "stubs::radeon_makes_the_same_stub_alone_as_in_a_pair";
            let (has_passed, text) = outcome(&mut on_radeon(&["--gpu", gpu], inner));
            assert!(has_passed, "{text}");
        }
        return;
    }
    let directory = tempfile::tempdir().unwrap();
    let in_pairs = make_stubs(directory.path());
    assert!(in_pairs.len() >= 2 * FRAGMENTS.len());
    for (path, stub) in &in_pairs {
        fs::remove_file(path).unwrap();
        assert!(make_stubs(directory.path())[path] == *stub, "{path:?}");
    }
}
