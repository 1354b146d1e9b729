// A range, a test of bits, and a pivot. The branch on `x` spares the index its clamp.
@group(0) @binding(0) var<storage, read_write> words: array<u32>;
var<workgroup> table: array<u32, 16>;

@compute @workgroup_size(1)
fn main() {
    let x = words[0];
    switch x {
        case 1, 2, 3, 4 { words[1] = 1; }
        case 6, 9, 11, 15 { words[2] = 1; }
        case 50 { words[3] = 1; }
        case 60 { words[4] = 1; }
        case 70 { words[5] = 1; }
        case 80 { words[6] = 1; }
        default { if x < 16 { words[7] = table[x]; } }
    }
}
