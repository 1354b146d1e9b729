// answer: 781483f3199bcc1caad5978d70a8f1c365e89109279642246948d88924e834c7
// Not a failure: it pins the inputs, on which every answer in this folder depends. lavapipe agrees.
enable f16;
struct Output { words: array<array<u32, 4>, 64>, own: array<atomic<u32>, 64>, totals: array<atomic<u32>, 8> }
@group(0) @binding(0) var<storage> input: array<u32>;
@group(0) @binding(1) var<uniform> uniforms: array<vec4<u32>, 4>;
@group(0) @binding(3) var<storage, read_write> output: Output;
var<workgroup> tallies: array<atomic<u32>, 8>;
var<private> lane: u32;
var<private> hash: u32;
fn note(word: u32) { hash = hash * 1664525u + (word ^ (hash >> 15u)); }
fn note_bool(v: bool) { note(u32(i32(v))); }
fn note_f64(v: f64) { note(u32(i32(v))); }
fn note_vec2_f64_(v: vec2<f64>) { note_f64(v[0]); note_f64(v[1]); }
fn note_vec3_bool_(v: vec3<bool>) { note_bool(v[0]); note_bool(v[1]); note_bool(v[2]); }
fn same_u32(v: u32) -> u32 { return v; }
const table = array(2108915499u, 1238675370u, 4285630306u, 1394841787u, 2323123027u, 548360317u, 2766364934u, 666529908u, 3728264063u, 981036192u, 3404557922u, 3634138852u, 2315396714u, 3986040646u, 2992047170u, 1304444089u, 853436528u, 2976135403u, 3143248431u, 1839339056u, 3709883279u, 2644792420u, 2666936457u, );
var<private> g_1: vec2<f64>;
var<private> g_2: u32;
@group(0) @binding(2) var<storage, read_write> records: array<u32>;
var<workgroup> common_values: array<bool, 64>;
@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) index: u32) {
lane = index;
var v_3 = uniforms[2][2];
common_values[lane] = common_values[lane];
if ((clamp(ceil(f32(same_u32(64u) % 61) * 0.25), f32(-1024), f32(1024))) == (f32(v_3 % 61))) {
if ((f32(common_values[lane])) != (f32(same_u32(127u) % 61))) {
{ let k_4_end = dot(vec3<u32>(vec3<f32>(f32(v_3 % 61), f32(input[lane] % 61), f32(v_3 % 61))), (vec3<u32>(v_3, output.words[lane][hash % 3u], v_3) & ~vec3<u32>(uniforms[3][1], output.words[lane][hash % 3u], uniforms[2][3]))) % 4u; for (var k_4 = 0u; k_4 < k_4_end; k_4++) {
switch pack4xU8(unpack4xU8((input[lane] >> u32(17))).wzxy) % 5u {
case default {
break;
}
}
} }
var v_5 = ((lane >> (v_3 % 32u)) >> u32(19));
note(v_5);
} else {
let v_6 = ((((vec2<i32>(-11i) - vec2<i32>(i32(lane), i32(uniforms[0][3])))) == (vec2<i32>(6i)))).xyx;
note_vec3_bool_(v_6);
}
note_vec3_bool_(vec3<bool>(vec3<f64>(g_1[0], g_1[1], g_1[1])));
} else {
}
let v_7_from = (lane + input[lane]) % 64u; workgroupBarrier(); let v_7 = common_values[v_7_from]; workgroupBarrier();
note_vec2_f64_(g_1);
note(g_2);
note(records[lane]);
note_bool(common_values[lane]);
note(output.words[lane][hash % 3u]);
note(v_3);
note_bool(v_7);
workgroupBarrier(); note(atomicLoad(&tallies[lane % 8u]));
output.words[lane][3] = hash;
}
