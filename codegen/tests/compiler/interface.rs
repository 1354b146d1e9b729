//! The binding ABI, overrides and built-in inputs.

use std::fmt::Write;

use hotshade_isa::abi::{BindingKind, BindingLayout, PipelineLayout};

use crate::harness::{bytes, compile, configurations, launch, shader};

#[test]
fn a_layout_with_unused_bindings_and_dynamic_offsets() {
    let source = "@group(0) @binding(1) var<storage> input: array<u32>;
                  @group(0) @binding(3) var<storage, read_write> output: array<u32>;
                  @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
                      output[i] = input[i] + input[0] + 1000u * arrayLength(&input);
                  }";
    let layout = [
        BindingLayout::new(0, 3, BindingKind::StorageBuffer),
        BindingLayout::new(0, 0, BindingKind::UniformBuffer).with_dynamic_offset(),
        BindingLayout::new(0, 1, BindingKind::ReadOnlyStorageBuffer).with_dynamic_offset(),
        BindingLayout::new(0, 2, BindingKind::UniformBuffer),
    ];
    let numbers: Vec<u32> = (0..100).collect();
    for mut options in configurations() {
        options.layout = Some(PipelineLayout::new(layout, 12).unwrap());
        let compiled = compile(source, &options).unwrap();
        let output = launch(
            &compiled,
            &[&[0; 8], &numbers, &[0], &[0; 4]],
            [1; 3],
            |dispatch| {
                dispatch.immediates(&[0; 12]).dynamic_offsets(&[0, 256]);
            },
        );
        assert_eq!(output, [100_128, 100_129, 100_130, 100_131]);
    }
}

#[test]
fn immediates_with_every_kind_of_index() {
    let declarations = "struct Push { a: u32, list: array<vec4u, 2> } var<immediate> push: Push;";
    let source = shader(
        declarations,
        "output[i] = push.a + push.list[1].w + push.list[input[0]].x + push.list[i % 2u][i % 4u];",
    );
    let words = [1, 0, 0, 0, 10, 20, 30, 40, 100, 200, 300, 400];
    for options in configurations() {
        let output = launch(
            &compile(&source, &options).unwrap(),
            &[&[1], &[0; 4]],
            [1; 3],
            |dispatch| {
                dispatch.immediates(&bytes(&words));
            },
        );
        assert_eq!(output, [511, 701, 531, 901]);
    }
}

#[test]
fn more_buffers_than_fit_in_registers() {
    let mut source = String::new();
    (0..40).for_each(|k| {
        writeln!(
            source,
            "@group(0) @binding({k}) var<storage> in{k}: array<u32>;"
        )
        .unwrap()
    });
    source.push_str("@group(0) @binding(40) var<storage, read_write> output: array<u32>;
                     @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) {");
    (0..40).for_each(|k| {
        writeln!(
            source,
            "if in{k}[i] > 0u {{ output[i] += in{k}[0] + in{}[1]; }}",
            39 - k
        )
        .unwrap()
    });
    source.push('}');
    let inputs: Vec<[u32; 2]> = (0..40).map(|k| [k + 1, k % 2]).collect();
    let buffers: Vec<&[u32]> = inputs
        .iter()
        .map(|input| &input[..])
        .chain([&[0, 0][..]])
        .collect();
    for options in configurations() {
        assert_eq!(
            launch(
                &compile(&source, &options).unwrap(),
                &buffers,
                [1; 3],
                |_| {}
            ),
            [840, 420]
        );
    }
}

#[test]
fn overrides_size_the_workgroup_and_its_memory() {
    let source = "@id(7) override width: u32; override scale = 2.0; override height = width / 2u;
                  var<workgroup> tile: array<u32, width * height>;
                  @group(0) @binding(0) var<storage, read_write> output: array<u32>;
                  @compute @workgroup_size(width, height) fn main(@builtin(local_invocation_index) i: u32) {
                      tile[i] = u32(f32(i) * scale); workgroupBarrier(); output[i] = tile[7u - i];
                  }";
    for mut options in configurations() {
        options.overrides = [("7".into(), 4.0), ("scale".into(), 1.5)].into();
        let compiled = compile(source, &options).unwrap();
        assert_eq!(
            (
                compiled.reflection.workgroup_size,
                compiled.reflection.workgroup_bytes
            ),
            ([4, 2, 1], 32)
        );
        assert_eq!(
            launch(&compiled, &[&[0; 8]], [1; 3], |_| {}),
            [10, 9, 7, 6, 4, 3, 1, 0]
        );
    }
}

#[test]
fn ids_along_one_axis_only() {
    let source = "@group(0) @binding(0) var<storage, read_write> output: array<u32>;
                  @compute @workgroup_size(1, 1, 2) fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) count: vec3u) {
                      output[id.z] = id.z + 10u * count.z + 100u * count.y;
                  }";
    for options in configurations() {
        assert_eq!(
            launch(
                &compile(source, &options).unwrap(),
                &[&[0; 4]],
                [1, 3, 2],
                |_| {}
            ),
            [320, 321, 322, 323]
        );
    }
}

#[test]
fn a_workgroup_deeper_than_some_chips_allow() {
    let source = "@group(0) @binding(0) var<storage, read_write> output: array<u32>;
                  @compute @workgroup_size(3, 2, 70) fn main(@builtin(local_invocation_id) id: vec3u, @builtin(local_invocation_index) i: u32) {
                      output[i] = id.x + 10u * id.y + 100u * id.z;
                  }";
    let expected: Vec<u32> = (0..420)
        .map(|i| i % 3 + 10 * (i / 3 % 2) + 100 * (i / 6))
        .collect();
    for options in configurations() {
        assert_eq!(
            launch(
                &compile(source, &options).unwrap(),
                &[&[0; 420]],
                [1; 3],
                |_| {}
            ),
            expected
        );
    }
}
