//! Blocks, their layouts, and atomics.

use hotshade::abi::BindingKind;

use crate::*;

/// Each word is its own offset in words.
fn offsets() -> Vec<i32> {
    (0..64).collect()
}

#[test]
fn blocks_have_the_layouts_of_the_specification() {
    let members = "int a; Small s; int b; int list[2]; mat2 m; bool yes; ivec3 v; layout(offset = 160) int z;";
    let main = "void main() { Small s = it.s; mat2 m = it.m; int list[2] = it.list;
        o[0] = s.x[1]; o[1] = it.b; o[2] = list[1]; o[3] = floatBitsToInt(m[1].y);
        o[4] = floatBitsToInt(it.m[it.a + 1][0]); o[5] = it.yes ? it.v.y : 0; o[6] = it.z; }";
    for (block, wanted) in [
        ("uniform", [8, 12, 20, 29, 28, 37, 40]),
        ("layout(std140) buffer", [8, 12, 20, 29, 28, 37, 40]),
        ("restrict readonly buffer", [2, 3, 5, 9, 8, 13, 40]),
    ] {
        let text = format!("struct Small {{ int x[2]; }}; {block} B {{ {members} }} it; {main}");
        check_buffers(&text, &[&offsets()], &wanted);
    }
}

#[test]
fn structs_are_copied_between_layouts() {
    check_buffers(
        "struct P { int id; bool on; int tags[2]; };
        layout(binding = 0) uniform U { P first; }; layout(binding = 1) buffer B { int n; P all[]; } b;
        int sum(P p) { return p.id + int(p.on) + p.tags[1]; }
        void main() { b.all[1] = first; P p = b.all[1]; o[0] = sum(p); o[1] = sum(b.all[2]); o[2] = b.all.length() + b.n; }",
        &[&offsets(), &offsets()[..13]],
        &[9, 22, 3],
    );
}

#[test]
fn a_named_block_hides_no_global() {
    check_buffers(
        "int a = 100; uniform U { int a, b[2]; } u; const bool b = true;
        void main() { o[0] = a + u.a; o[1] = b ? u.b[1] : 0; }",
        &[&offsets()],
        &[100, 8],
    );
}

#[test]
fn push_constants_are_std430() {
    let shader = compute(
        "layout(push_constant) uniform P { int list[3]; } p; void main() { o[0] = p.list[2]; }",
    );
    check_with(Request::new(&shader, TARGET), &[7], |_, dispatch| {
        dispatch.immediates(&bytes(&[5, 6, 7]));
    });
}

#[test]
fn atomics_work_on_any_integer_in_memory() {
    check_buffers(
        "layout(local_size_x = 40) in; struct Cell { int plain; uint hits; ivec2 range; };
        layout(binding = 0) coherent buffer B { volatile float total; uint winner; Cell cells[]; };
        shared uint bits[2];
        void main() {
            uint id = gl_LocalInvocationIndex;
            if (id == 0) cells[1] = Cell(3, 100, ivec2(50, -50));
            memoryBarrierBuffer(); groupMemoryBarrier(); barrier();
            atomicAdd(cells[1].hits, 2); atomicAdd(total, 0.5); atomicOr(bits[id / 32], 1u << id % 32);
            atomicMin(cells[1].range.x, int(id) - 4); atomicMax(cells[1].range[1], int(id));
            if (atomicCompSwap(winner, 0, id + 1) == 0) atomicXor(cells[0].hits, 1);
            memoryBarrier(); memoryBarrierShared(); barrier();
            if (id != 0) return;
            Cell c = cells[1];
            o[0] = c.plain; o[1] = int(c.hits); o[2] = c.range.x; o[3] = c.range.y; o[4] = int(total);
            o[5] = int(atomicExchange(bits[1], 6)); o[6] = int(bits[1] + cells[0].hits);
        }",
        &[&[0; 10]],
        &[3, 180, -4, 39, 20, 255, 7],
    );
}

#[test]
fn open_bindings_avoid_the_given_ones() {
    let text = "uniform sampler2D first; uniform float a; uniform vec2 b;
        layout(binding = 201) uniform Given { float c; }; layout(binding = 700) uniform Far { float d; };
        layout(binding = 201) readonly buffer Same { float e; };
        layout(set = 1, binding = 3) uniform sampler2D second; out vec4 color;
        void main() { color = texture(first, b) * texture(second, b) * (a + c + d + e); }";
    let pipeline = try_compile(&Shader::new(Language::GlslFragment, text)).unwrap();
    let bindings = pipeline.reflection().layout.bindings().iter();
    assert_eq!(
        Vec::from_iter(bindings.map(|binding| (binding.group, binding.binding, binding.kind))),
        [
            (0, 200, BindingKind::Texture),
            (0, 201, BindingKind::UniformBuffer),
            (0, 202, BindingKind::UniformBuffer),
            (0, 203, BindingKind::ReadOnlyStorageBuffer),
            (0, 700, BindingKind::UniformBuffer),
            (0, 1200, BindingKind::Sampler),
            (1, 3, BindingKind::Texture),
            (1, 503, BindingKind::Sampler),
        ]
    );
}

#[test]
fn an_array_of_blocks_is_an_array_of_buffers() {
    let shader = compute(
        "layout(binding = 0) buffer B { int v[]; } all[2]; void main() { o[0] = all[all[0].v[0]].v[1]; }",
    );
    check_with(Request::new(&shader, TARGET), &[40], |device, dispatch| {
        for (element, data) in [(0, [1, 20]), (1, [30, 40])] {
            let address = device.upload(&bytes(&data)).unwrap();
            dispatch.bind_element(
                0,
                0,
                element,
                hotshade_device::Bound::Buffer { address, bytes: 8 },
            );
        }
    });
}
