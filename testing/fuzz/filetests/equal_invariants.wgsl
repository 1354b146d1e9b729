// answer: a2a9c17e0c1802ce5ca3130225b2a5357944f72ee79f969fee9092cffa9da85b
// Two equal invariants of one loop, of which the first is scheduled last.
struct Output { words: array<array<u32, 4>, 64>, own: array<atomic<u32>, 64>, totals: array<atomic<u32>, 8> }
@group(0) @binding(0) var<storage> input: array<u32>;
@group(0) @binding(1) var<uniform> uniforms: array<vec4<u32>, 4>;
@group(0) @binding(3) var<storage, read_write> output: Output;
var<private> lane: u32;
var<private> hash: u32;
fn note(word: u32) { hash = hash * 1664525u + (word ^ (hash >> 15u)); }
fn note_S0(v: S0) { note(v.m0); note(v.m1); }
fn note_array_u32_70_(v: array<u32, 70>) { for (var i = lane % 3u; i < 70u; i += 17u) { note(v[i]); } }
fn note_array_vec2_f32__2_(v: array<vec2<f32>, 2>) { note_vec2_f32_(v[0]); note_vec2_f32_(v[1]); }
fn note_bool(v: bool) { note(u32(i32(v))); }
fn note_f32(v: f32) { note(u32(i32(v))); }
fn note_i32(v: i32) { note(u32(i32(v))); }
fn note_vec2_f32_(v: vec2<f32>) { note_f32(v[0]); note_f32(v[1]); }
fn note_vec2_i32_(v: vec2<i32>) { note_i32(v[0]); note_i32(v[1]); }
fn same_bool(v: bool) -> bool { return v; }
fn same_f32(v: f32) -> f32 { return v; }
fn same_i32(v: i32) -> i32 { return v; }
fn same_u32(v: u32) -> u32 { return v; }
struct S0 { m0: u32, m1: u32, }
const table = array(2548082895u, 243642535u, 2269716676u, 1309162465u, 2308025219u, 2828412351u, 1226753307u, 3706673205u, 2051355797u, 3653372695u, 241017366u, 1169844365u, 3252402612u, 3532418766u, 964922700u, 3909491455u, 2336700435u, 2007456969u, 1138891876u, 1564399146u, 468513813u, 3812251057u, 795573878u, );
var<private> g_1: u32;
var<private> g_2: vec4<f32>;
var<private> g_3: u32;
@group(0) @binding(2) var<storage, read_write> records: array<array<vec2<f32>, 2>>;
var<workgroup> common_values: array<array<vec2<f32>, 2>, 64>;
fn f1() -> vec2<i32> {
var v_12: vec2<f32>;
var v_13 = vec2<i32>();
var v_14 = u32(1);
let v_15 = clamp((clamp(cross(clamp((vec3<f32>(g_2[0], g_2[3], f32(1)) + vec3<f32>(-2f)), vec3<f32>(-1024), vec3<f32>(1024)), vec3<f32>()), vec3<f32>(-1024), vec3<f32>(1024)) * (mat2x3<f32>() - mat2x3<f32>())), vec2<f32>(-1024), vec2<f32>(1024));
g_1 = uniforms[u32(1) % 4u].y;
note_vec2_f32_(v_12);
note_vec2_i32_(v_13);
note(v_14);
note_vec2_f32_(v_15);
return ((v_13 << (vec2<u32>(uniforms[1][2], uniforms[2][3]) % 32u)) / vec2<i32>(262144i));
}
fn f2(target_pointer: ptr<function, S0>, a_16: u32, ) -> vec4<f32> {
var v_17: array<u32, 70>;
switch pack4xU8(unpack4xU8(table[(*target_pointer).m0 % 23u]).wzxy) % 12u {
case 0u, 1u, 2u, 9u {
if same_bool(true) {
if (((g_2).w) != (f32(3f))) {
let v_18 = atomicExchange(&output.own[lane], select(input[(*target_pointer).m0 % 64u], v_17[39], ((g_2[1]) >= (f32(2f)))));
note(v_18);
} else if same_bool(true) {
g_2 = g_2;
return clamp((vec3<f32>(vec3<bool>(bool(a_16 & u32(2)), same_bool(true), bool(v_17[45] & u32(2)))) * (transpose(mat3x4<f32>(g_2, g_2, g_2)) - mat4x3<f32>(vec3<f32>(g_2[2], f32(v_17[60] % 61), g_2[3]), vec3<f32>(g_2[1], g_2[3], g_2[3]), vec3<f32>(g_2[2], g_2[3], g_2[0]), vec3<f32>(g_2[1], records[lane][0][1], g_2[3])))), vec4<f32>(-1024), vec4<f32>(1024));
} else {
common_values[lane][0] = vec2<f32>(f32(u32(input[lane]) % 61), clamp(dot(clamp((mat2x2<f32>(vec2<f32>(g_2[0], f32(a_16 % 61)), vec2<f32>(common_values[lane][1][0], g_2[0])) * vec2<f32>(g_2[2], common_values[lane][0][1])), vec2<f32>(-1024), vec2<f32>(1024)), clamp(round(vec2<f32>(f32(g_3 % 61), g_2[0]) * 0.25), vec2<f32>(-1024), vec2<f32>(1024))), f32(-1024), f32(1024)));
}
} else if bool(g_3 & u32(2)) {
g_2 = clamp((mat4x4<f32>(clamp(step(g_2, g_2), vec4<f32>(-1024), vec4<f32>(1024)), clamp((vec3<f32>(same_f32(7f), g_2[0], g_2[2]) * (mat4x3<f32>(vec3<f32>(g_2[2], g_2[3], same_f32(6f)), vec3<f32>(f32((*target_pointer).m0 % 61), g_2[0], g_2[0]), vec3<f32>(g_2[1], common_values[lane][1][0], same_f32(0f)), vec3<f32>(g_2[1], g_2[3], g_2[0])) - mat4x3<f32>(vec3<f32>(common_values[lane][1][1], common_values[lane][1][0], f32((*target_pointer).m1 % 61)), vec3<f32>(g_2[2], g_2[3], same_f32(6f)), vec3<f32>(f32(a_16 % 61), g_2[2], g_2[1]), vec3<f32>(g_2[0], g_2[1], g_2[1])))), vec4<f32>(-1024), vec4<f32>(1024)), g_2, clamp(round(g_2 * 0.25), vec4<f32>(-1024), vec4<f32>(1024))) * clamp((clamp(ceil(g_2 * 0.25), vec4<f32>(-1024), vec4<f32>(1024)) - clamp(min(g_2, g_2), vec4<f32>(-1024), vec4<f32>(1024)) * clamp((g_2 - g_2), vec4<f32>(-1024), vec4<f32>(1024))), vec4<f32>(-1024), vec4<f32>(1024))), vec4<f32>(-1024), vec4<f32>(1024));
return clamp((vec4<f32>(g_2[1]) * g_2 + clamp((g_2 * vec4<f32>(2f)), vec4<f32>(-1024), vec4<f32>(1024))), vec4<f32>(-1024), vec4<f32>(1024));
} else if ((select(uniforms[0][1], a_16, bool(same_u32(8u) & u32(2)))) <= (u32(2u))) {
if all(select(vec3<bool>(bool(v_17[43] & u32(2)), bool(a_16 & u32(2)), same_bool(false)), vec3<bool>(same_bool(false), bool(output.words[lane][hash % 3u] & u32(2)), same_bool(true)), vec3<bool>(bool(a_16 & u32(2)), bool(a_16 & u32(2)), bool(uniforms[1][3] & u32(2))))) {
break;
} else {
g_2 = clamp(max(min(clamp((vec2<f32>(vec2<i32>(same_i32(122i), same_i32(-5i)) % 61) * (mat4x2<f32>(vec2<f32>(g_2[2], g_2[1]), vec2<f32>(g_2[1], same_f32(1f)), vec2<f32>(g_2[1], same_f32(3f)), vec2<f32>(same_f32(2f), f32(g_3 % 61))) - transpose(mat2x4<f32>(g_2, g_2)))), vec4<f32>(-1024), vec4<f32>(1024)), g_2), clamp(min((vec2<f32>(g_2[1], g_2[0])).yyxx, vec4<f32>(vec4<u32>((*target_pointer).m1, uniforms[0][0], a_16, a_16) % 61)), vec4<f32>(-1024), vec4<f32>(1024))), vec4<f32>(-1024), vec4<f32>(1024));
}
} else {
note_bool(any(((vec4<u32>(v_17[62], v_17[17], a_16, (*target_pointer).m1)) > (vec4<u32>((*target_pointer).m1, a_16, a_16, a_16)))));
}
let v_19 = (vec2<i32>(same_i32(33554431i), i32(i32(v_17[24]))) >> vec2<u32>(22));
(*target_pointer).m0 -= u32(f32(v_17[same_u32(3u) % 70u] % 61));
note_vec2_i32_(v_19);
return select(clamp((g_2 - g_2 * g_2), vec4<f32>(-1024), vec4<f32>(1024)), clamp((mat4x4<f32>(g_2, g_2, g_2, g_2) * g_2), vec4<f32>(-1024), vec4<f32>(1024)), bool(a_16 & u32(2)));
}
case 3u, 4u, 5u, 6u {
}
case default, 10u, 11u {
let p_20 = &records[lane][1];
note_vec2_f32_((*p_20));
}
}
note_S0((*target_pointer));
note(a_16);
note_array_u32_70_(v_17);
return g_2;
}
@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) index: u32) {
lane = index;
var v_21 = S0();
var v_22 = min(lane, u32(7u));
var v_23: u32;
var v_31: bool;
var v_32 = v_21;
{ var k_37 = 3u; while k_37 != 0u { k_37--;
let v_38 = f1();
g_2 = g_2;
} }
note(g_1);
note(g_3);
note_array_vec2_f32__2_(common_values[lane]);
note(output.words[lane][hash % 3u]);
note_bool(v_31);
note_S0(v_32);
output.words[lane][3] = hash;
}
