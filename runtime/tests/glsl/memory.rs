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

#[test]
fn row_major_and_scalar_layouts() {
    check_buffers(
        "struct S { mat3x2 m; }; layout(binding = 0, row_major) uniform U { mat4 a; S s; layout(column_major) mat2 c; };
        layout(binding = 1, scalar) buffer B { float f; vec3 v[2]; mat3 m; int rest[]; };
        void main() { int one = floatBitsToInt(v[0].x); m[one].zx = vec2(0);
            o[0] = floatBitsToInt(a[one].z); o[1] = floatBitsToInt(s.m[2].y); o[2] = floatBitsToInt(c[1][one]);
            o[3] = floatBitsToInt(v[one].y); o[4] = floatBitsToInt(m[1].x) + floatBitsToInt(m[1].y); o[5] = rest.length(); }",
        &[&offsets(), &offsets()],
        &[9, 22, 29, 5, 11, 48],
    );
}

#[test]
fn scalar_layout_pads_nothing_at_its_end() {
    check_buffers(
        "struct S { int64_t a; int b; };
        layout(binding = 0, scalar) buffer B { S one; int c; S two[2]; int d; S rest[]; };
        void main() { o[0] = c; o[1] = two[1].b; o[2] = d; o[3] = rest[1].b; o[4] = rest.length(); }",
        &[&offsets()],
        &[3, 10, 11, 18, 13],
    );
}

#[test]
fn blocks_at_one_binding_are_the_same_bytes() {
    check_buffers(
        "layout(local_size_x = 8) in; layout(binding = 0) buffer A { uint8_t bytes[]; };
        layout(binding = 0) readonly buffer B { ivec2 pairs[]; }; layout(binding = 0) buffer C { float16_t h; int16_t s; };
        void main() { uint id = gl_LocalInvocationIndex; bytes[8 + id] = uint8_t(id + 1); barrier();
            if (id == 0) { s = int16_t(-2); o[0] = pairs[1].x; o[1] = pairs[1].y; o[2] = pairs[0].x; o[3] = int(h) + s; } }",
        &[&[0x4500, 0, -1, -1]],
        &[0x0403_0201, 0x0807_0605, 0xfffe_4500_u32 as i32, 3],
    );
}

#[test]
fn long_arrays_are_copied_and_compared() {
    check_buffers(
        "layout(binding = 0) uniform U { int spread[100]; }; layout(binding = 1, std140) buffer B { int copy[100]; };
        void main() { int own[100] = spread; copy = own; o[0] = copy[99]; o[1] = int(own == copy); own[70]++; o[2] = int(own == spread); }",
        &[&Vec::from_iter(0..400), &[0; 400]],
        &[396, 1, 0],
    );
}

#[test]
fn the_reflection_has_the_initial_values_of_uniforms() {
    let text = "uniform int none; uniform float gain = 2.0; uniform ivec2 list[2] = ivec2[](ivec2(1, 2), ivec2(3, -4));
        void main() { o[0] = none + int(gain) + list[1].y; }";
    let pipeline = try_compile(&compute(text)).unwrap();
    let block = pipeline
        .reflection()
        .resources
        .iter()
        .find(|it| it.name == "uniforms")
        .unwrap();
    assert_eq!(
        words(&block.initial_bytes),
        [0, 0x4000_0000, 0, 0, 1, 2, 0, 0, 3, -4, 0, 0]
    );
    check_buffers(text, &[&words(&block.initial_bytes)], &[-2]);
}
