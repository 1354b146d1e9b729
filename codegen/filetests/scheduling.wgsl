// The loads start together, `factor` leaves the loop, and `rare` sinks into the arm that uses it.
@group(0) @binding(0) var<storage> input: array<f32>;
@group(0) @binding(1) var<storage, read_write> output: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32) {
    var sum = 1.0 / input[i] + 1.0 / input[2 * i];
    for (var k = 0u; k < i; k++) {
        let factor = sqrt(f32(i));
        sum = sum * factor + 1.0;
    }
    let rare = exp2(sum);
    if i == 5 {
        output[0] = rare;
    }
    output[i + 1] = sum;
}
