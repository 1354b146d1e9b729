// Only the index that may be out of range is clamped.
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
var<workgroup> tile: array<u32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32) {
    tile[i] = data[i];
    workgroupBarrier();
    data[i] = tile[data[i] % 10u] + tile[data[i + 1u]];
}
