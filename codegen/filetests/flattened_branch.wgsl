// `x > 1.0` is computed once, since its branch becomes a select. `i + 1` is computed again, because
// the first is known to be below 4, which would take the clamp from the index.
var<workgroup> table: array<f32, 4>;
@group(0) @binding(0) var<storage, read_write> data: array<u32>;

@compute @workgroup_size(32)
fn main(@builtin(local_invocation_index) i: u32) {
    let x = f32(i);
    var next = 0u;
    if i < 3 && x > 1.0 {
        next = i + 1;
    }
    data[i] = next + bitcast<u32>(select(0.0, table[i + 1], x > 1.0));
}
