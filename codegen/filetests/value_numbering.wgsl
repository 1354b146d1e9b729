// One load of `scale`, the stored value forwarded, one merged store, and a new load after the barrier.
struct Settings { scale: u32, bias: u32 }
@group(0) @binding(0) var<uniform> settings: Settings;
@group(0) @binding(1) var<storage, read_write> pairs: array<vec2u>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32) {
    pairs[i].x = i * settings.scale + settings.bias;
    pairs[i].y = pairs[i].x + i * settings.scale;
    storageBarrier();
    pairs[i + 64u].x = pairs[i].x;
}
