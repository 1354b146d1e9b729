//! The quick paths against the general code, which is all that a timed wave runs.

use hotshade_emulator::Emulator;
use hotshade_isa::Target;
use hotshade_isa::rdna::{Opcode::*, Operand};

use crate::program::*;

/// Both zeros, a denormal, ordinary numbers, an infinity and a NaN.
const EDGES: [u32; 7] = [
    0,
    1 << 31,
    33,
    0x3f00_0001,
    0xc020_0000,
    0x7f80_0000,
    0xffc0_0000,
];

/// Runs `launch` both ways on each pair of edge cases, with a third that varies.
pub fn compare(target: Target, what: &str, launch: impl Fn(&mut Emulator, [u32; 3]) -> Vec<u32>) {
    for (x, y) in (0..EDGES.len()).flat_map(|x| (0..EDGES.len()).map(move |y| (x, y))) {
        let sources = [x, y, (x + 2 * y) % EDGES.len()].map(|index| EDGES[index]);
        let [quick, general] = [false, true].map(|is_timed| {
            let mut device = Emulator::new(target);
            device.estimate_cycles(is_timed);
            (
                launch(&mut device, sources),
                device.statistics().instructions,
            )
        });
        assert_eq!(quick, general, "`{what}` of {sources:x?}");
    }
}

#[test]
fn gfx1100_agrees() {
    let (a, b, c, result, mask) = (v(3), s(8), v(5), v(6), Operand::VCC_LO);
    let floats =
        [VAddF32, VSubF32, VMulF32, VMinF32, VMaxF32].map(|opcode| op(opcode, result, &[b, a]));
    let floats = Vec::from_iter(floats.into_iter().chain([op(VFmaF32, result, &[a, b, c])]));
    let mut modified = op(VFmaF32, result, &[a, b, c]);
    (modified.abs, modified.neg, modified.clamp) = (0b011, 0b110, true);
    let integers = [
        VAddNcU32,
        VMulLoU32,
        VLshlrevB32,
        VLshrrevB32,
        VAndB32,
        VOrB32,
        VXorB32,
    ]
    .map(|opcode| op(opcode, result, &[b, a]));
    let comparisons = [
        VCmpLtF32, VCmpNeqF32, VCmpGeF32, VCmpNgtF32, VCmpLeI32, VCmpGtU32, VCmpNeU32,
    ]
    .map(|opcode| op(opcode, mask, &[b, a]));
    let others = [
        modified,
        op(VAdd3U32, result, &[a, b, c]),
        op(VCndmaskB32, result, &[c, a, mask]),
    ];
    for &inst in floats
        .iter()
        .chain(&integers)
        .chain(&comparisons)
        .chain(&others)
    {
        compare(
            Target::Gfx1100,
            inst.opcode.mnemonic(),
            |device, [x, y, z]| {
                let setup = [
                    set(a, x),
                    set(b, y),
                    set(c, z),
                    set(result, 7),
                    set(mask, 0x1234_8765),
                    set(Operand::EXEC_LO, 0xf0ff_7ffe),
                ];
                let copy = if inst.dst == mask {
                    op(VMovB32, result, &[mask])
                } else {
                    control(SNop)
                };
                let body = [
                    &setup[..],
                    &[inst, copy, set(Operand::EXEC_LO, !0), store(result)],
                ]
                .concat();
                let words = launch_on(device, &body, 1).unwrap().into_iter();
                // Which NaN the host's arithmetic gives is not modelled.
                let is_any_nan =
                    |word: u32| floats.contains(&inst) && f32::from_bits(word).is_nan();
                words
                    .map(|word| if is_any_nan(word) { !0 } else { word })
                    .collect()
            },
        );
    }
}
