//! A hit equals a fresh compile, and a change to any input that affects the code misses.

use hotshade::abi::{BindingKind, BindingLayout, PipelineLayout};
use hotshade::direct::{RegisterLimit, TestSwitches};
use hotshade::{Language, Tier, direct};
use proptest::prelude::*;

use crate::*;

/// Every input of a request, as a small number.
#[derive(Clone, Copy, Debug)]
enum Input {
    Operator,
    Constant,
    Binding,
    WorkgroupSize,
    Entry,
    /// An override's value in WGSL, and a define in GLSL.
    Parameter,
    Tier,
    Layout,
    Registers,
    Target,
    BoundsChecks,
    Zeroing,
    SafeScheduling,
    IsGlsl,
    // The code does not depend on the rest.
    AsModule,
    Comment,
    UnusedFunction,
    Name,
}

const INPUTS: usize = Input::Name as usize + 1;
const CHOICES: [usize; INPUTS] = [4, 3, 2, 2, 2, 3, 2, 5, 3, 2, 2, 2, 2, 2, 2, 3, 2, 2];

type Inputs = [usize; INPUTS];

fn shader(inputs: Inputs) -> Shader {
    let get = |input: Input| inputs[input as usize];
    let operator = ["+", "*", "^", "/"][get(Input::Operator)];
    let (constant, binding) = (11 + get(Input::Constant), get(Input::Binding));
    let size = 32 << get(Input::WorkgroupSize);
    let comment = "/* */".repeat(get(Input::Comment));
    let unused = get(Input::UnusedFunction);
    if get(Input::IsGlsl) == 1 {
        let text = format!(
            "#version 450\n{comment} layout(local_size_x = {size}) in;
             layout(binding = {binding}) buffer Data {{ uint data[]; }};
             uint unused() {{ return {unused}u; }}
             void main() {{ data[{}] = (data[gl_LocalInvocationIndex] {operator} {constant}u) + P; }}",
            get(Input::Entry)
        );
        let parameter = format!("{}u", get(Input::Parameter));
        return Shader::new(Language::GlslCompute, &text).with_define("P", &parameter);
    }
    let text = format!(
        "{comment} override p: u32;
         @group(0) @binding({binding}) var<storage, read_write> data: array<u32>;
         fn work(i: u32) -> u32 {{ return (data[i] {operator} {constant}u) + p; }}
         fn unused() -> u32 {{ return {unused}u; }}
         @compute @workgroup_size({size}) fn a(@builtin(local_invocation_index) i: u32) {{ data[0] = work(i); }}
         @compute @workgroup_size({size}) fn b(@builtin(local_invocation_index) i: u32) {{ data[1] = work(i); }}"
    );
    match get(Input::AsModule) {
        0 => Shader::wgsl(&text),
        _ => naga::front::wgsl::parse_str(&text).unwrap().into(),
    }
}

fn request(inputs: Inputs) -> Request {
    let get = |input: Input| inputs[input as usize];
    let shader = shader(inputs).with_name(&get(Input::Name).to_string());
    let mut request = Request::new(&shader, [Target::Gfx1100, Target::Sm90][get(Input::Target)])
        .bounds_checks(get(Input::BoundsChecks) == 0)
        .zero_workgroup_memory(get(Input::Zeroing) == 0)
        .tier([Tier::Fast, Tier::Optimized][get(Input::Tier)]);
    if get(Input::IsGlsl) == 0 {
        request = request.entry_point(["a", "b"][get(Input::Entry)]);
        request = request.override_value("p", get(Input::Parameter) as f64);
    }
    if let layout @ 1.. = get(Input::Layout) {
        let mut bindings =
            [0, 1, 2].map(|at| BindingLayout::new(0, at, BindingKind::StorageBuffer));
        bindings[0].dynamic_offset = layout == 2;
        if layout == 3 {
            bindings[2].kind = BindingKind::UniformBuffer;
        }
        request =
            request.layout(PipelineLayout::new(bindings, 4 * u32::from(layout == 4)).unwrap());
    }
    if get(Input::SafeScheduling) == 1 {
        request = request.safe_scheduling();
    }
    let mut limit = RegisterLimit::SMALLEST;
    limit.vector += get(Input::Registers) as u16;
    match get(Input::Registers) {
        0 => request,
        _ => request.register_limit(limit),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, failure_persistence: None, ..Default::default() })]

    /// Each case changes every input in turn, so none can be missing from a key unnoticed.
    #[test]
    fn the_cache_agrees_with_the_compiler(base in CHOICES.map(|count| 0..count), step in 0..12usize) {
        let folder = tempfile::tempdir().unwrap();
        let start = || on_disk(folder.path()).threads(1).build().unwrap();
        compile(&start(), &request(base));

        let runtime = start();
        for input in 0..INPUTS {
            let mut changed = base;
            changed[input] = (base[input] + 1 + step % (CHOICES[input] - 1)) % CHOICES[input];
            let pipeline = compile(&runtime, &request(changed));
            assert_same(&pipeline, &direct::compile(&request(changed)).unwrap());
            let missed = matches!(pipeline.origin(), Origin::Compiled(_));
            prop_assert_eq!(missed, input < Input::AsModule as usize, "input {}", input);
        }
    }
}
