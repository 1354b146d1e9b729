// A conversion needs no limit of its own after a clamp and a small factor, but does after a large or a
// negative one. A boolean that is shifted into place is one select.
@group(0) @binding(0) var<storage, read_write> data: array<vec4u>;

@compute @workgroup_size(32)
fn main(@builtin(local_invocation_index) i: u32) {
    let x = bitcast<f32>(data[i].x);
    let channel = u32(saturate(x) * 255.0 + 0.5);
    let large = u32(saturate(x) * 5e9);
    let unbounded = u32(min(x, 1.0) * -2.0);
    data[i] = vec4(channel, large, unbounded, u32(x > 2.0) << 4);
}
