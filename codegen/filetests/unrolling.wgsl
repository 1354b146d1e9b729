// Unrolling makes the indices constant, so the array needs neither memory nor selects.
@group(0) @binding(0) var<storage> weights: array<f32, 4>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;

fn clamped(x: f32) -> f32 {
    if x < 0.0 { return 0.0; }
    return x;
}

@compute @workgroup_size(32)
fn main(@builtin(local_invocation_index) i: u32) {
    var terms: array<f32, 4>;
    for (var k = 0u; k < 4u; k++) {
        terms[k] = weights[k] * f32(i) - 1.0;
    }
    out[i] = clamped(terms[0] + terms[3]);
}
