// answer: 57e338255ad5c53b61c59528eace0f8a8f48e23271efc6bf0a43df59a4d7a6c5
// Ties of an f64 round to even. The answer was worked out apart from any compiler: lavapipe 26.2 differs.
struct Output { words: array<array<u32, 4>, 64>, own: array<atomic<u32>, 64>, totals: array<atomic<u32>, 8> }
@group(0) @binding(3) var<storage, read_write> output: Output;
var<private> lane: u32;
var<private> hash: u32;
fn note(word: u32) { hash = hash * 1664525u + (word ^ (hash >> 15u)); }
fn note_array_vec4_f64__4_(v: array<vec4<f64>, 4>) { note_vec4_f64_(v[0]); note_vec4_f64_(v[1]); note_vec4_f64_(v[2]); note_vec4_f64_(v[3]); }
fn note_f64(v: f64) { note(u32(i32(v))); }
fn note_vec4_f64_(v: vec4<f64>) { note_f64(v[0]); note_f64(v[1]); note_f64(v[2]); note_f64(v[3]); }
@compute @workgroup_size(40)
fn main(@builtin(local_invocation_index) index: u32) {
lane = index;
note_array_vec4_f64__4_(array<vec4<f64>, 4>(vec4<f64>(), vec4<f64>(), clamp(round(vec4<f64>(f64(1), f64(output.words[lane][hash % 3u] % 61), f64(1), f64(1)) * 0.25), vec4<f64>(-16777216), vec4<f64>(16777216)), vec4<f64>()));
output.words[lane][3] = hash;
}
