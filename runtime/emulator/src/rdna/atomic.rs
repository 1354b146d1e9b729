//! What the atomics do to a word, in any address space.

use hotshade_isa::rdna::Opcode::{self, *};

/// The word's new value. Only a compare-and-swap looks at `expected`.
pub fn apply(opcode: Opcode, old: u32, data: u32, expected: u32) -> u32 {
    let signed =
        |pick: fn(i32, i32) -> i32| pick(old.cast_signed(), data.cast_signed()).cast_unsigned();
    match opcode {
        BufferAtomicSwapB32 | GlobalAtomicSwapB32 | DsStorexchgRtnB32 => data,
        BufferAtomicCmpswapB32 | GlobalAtomicCmpswapB32 | DsCmpstoreB32 | DsCmpstoreRtnB32 => {
            if old == expected { data } else { old }
        }
        BufferAtomicAddU32 | GlobalAtomicAddU32 | DsAddU32 | DsAddRtnU32 => old.wrapping_add(data),
        BufferAtomicSubU32 | GlobalAtomicSubU32 | DsSubU32 | DsSubRtnU32 => old.wrapping_sub(data),
        BufferAtomicMinI32 | GlobalAtomicMinI32 | DsMinI32 | DsMinRtnI32 => signed(i32::min),
        BufferAtomicMaxI32 | GlobalAtomicMaxI32 | DsMaxI32 | DsMaxRtnI32 => signed(i32::max),
        BufferAtomicMinU32 | GlobalAtomicMinU32 | DsMinU32 | DsMinRtnU32 => old.min(data),
        BufferAtomicMaxU32 | GlobalAtomicMaxU32 | DsMaxU32 | DsMaxRtnU32 => old.max(data),
        BufferAtomicAndB32 | GlobalAtomicAndB32 | DsAndB32 | DsAndRtnB32 => old & data,
        BufferAtomicOrB32 | GlobalAtomicOrB32 | DsOrB32 | DsOrRtnB32 => old | data,
        BufferAtomicXorB32 | GlobalAtomicXorB32 | DsXorB32 | DsXorRtnB32 => old ^ data,
        _ => unreachable!("{opcode} is not an atomic"),
    }
}
