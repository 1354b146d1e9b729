//! What a memory instruction moves, in any address space.

use hotshade_isa::rdna::{Class, Opcode, Operand};

use super::atomic::Atomic;
use super::registers::RegisterFile;
use crate::fault::Checked;
use crate::lanes::LANES;

#[derive(Clone, Copy)]
pub enum Transfer {
    Words,
    /// The channels of an element that has a format.
    Typed,
    Narrow(Narrow),
    Atomic(Atomic),
}

/// A load or a store of one or two bytes.
#[derive(Clone, Copy)]
pub struct Narrow {
    pub bytes: u32,
    is_signed: bool,
    /// The lowest bit of the half of the register that it uses, if it leaves the other alone.
    half: Option<u32>,
}

impl Transfer {
    pub fn of(opcode: Opcode) -> Self {
        use Class::*;
        if !matches!(
            opcode.info().class,
            VmemLoad | VmemStore | VmemAtomic | Lds | Smem
        ) {
            return Self::Words;
        }
        let has = |names: &[&str]| {
            opcode
                .mnemonic()
                .split('_')
                .any(|word| names.contains(&word))
        };
        match Atomic::of(opcode) {
            Some(atomic) => Self::Atomic(atomic),
            None if has(&["format"]) => Self::Typed,
            None if has(&["u8", "i8", "b8", "u16", "i16", "b16"]) => Self::Narrow(Narrow {
                bytes: if has(&["u8", "i8", "b8"]) { 1 } else { 2 },
                is_signed: has(&["i8", "i16"]),
                half: has(&["d16"]).then_some(if has(&["hi"]) { 16 } else { 0 }),
            }),
            None => Self::Words,
        }
    }

    /// A plain store of a texel of this size, word by word.
    pub fn of_bytes(bytes: u32) -> Self {
        match bytes {
            ..4 => Self::Narrow(Narrow {
                bytes,
                is_signed: false,
                half: None,
            }),
            _ => Self::Words,
        }
    }

    /// The size of each piece that it moves.
    #[inline]
    pub fn bytes(self) -> u32 {
        match self {
            Self::Narrow(narrow) => narrow.bytes,
            _ => 4,
        }
    }

    /// A lane of `register` after a load from `address`, which lies in `word`.
    #[inline]
    pub fn loaded(self, register: u32, word: u32, address: u64) -> u32 {
        let Self::Narrow(Narrow {
            bytes,
            is_signed,
            half,
        }) = self
        else {
            return word;
        };
        let unused = 32 - 8 * bytes;
        let top = word >> (8 * (address % 4)) << unused;
        let value = if is_signed {
            (top.cast_signed() >> unused).cast_unsigned()
        } else {
            top >> unused
        };
        half.map_or(value, |low| {
            register & !(0xffff << low) | (value & 0xffff) << low
        })
    }

    /// The `word` that holds `address`, after a store from a lane of `register`.
    #[inline]
    pub fn stored(self, register: u32, word: u32, address: u64) -> u32 {
        let Self::Narrow(Narrow { bytes, half, .. }) = self else {
            return register;
        };
        let (mask, shift) = ((1 << (8 * bytes)) - 1, 8 * (address % 4));
        word & !(mask << shift) | (register >> half.unwrap_or(0) & mask) << shift
    }
}

/// Each lane's data and expected value for an atomic of `dwords` words. `expected` may be absent.
pub fn atomic_operands(
    file: &RegisterFile,
    data: Operand,
    expected: Operand,
    dwords: u8,
) -> Checked<[[u64; 2]; LANES]> {
    let mut operands = [[0; 2]; LANES];
    for (index, first) in [data, expected].into_iter().enumerate() {
        for dword in (0..dwords).filter(|_| first != Operand::NONE) {
            let lanes = file
                .vgpr(first.plus(dword.into()))
                .require(file.exec(), "an atomic")?;
            for (pair, &word) in operands.iter_mut().zip(lanes) {
                pair[index] |= u64::from(word) << (32 * dword);
            }
        }
    }
    Ok(operands)
}

/// The same for a vector memory atomic, which has both in one tuple. It also gives `dwords`.
pub fn tuple_operands(
    file: &RegisterFile,
    atomic: Atomic,
    first: Operand,
    count: u8,
) -> Checked<(u8, [[u64; 2]; LANES])> {
    let (dwords, expected) = match atomic {
        Atomic::CompareAndSwap => (count / 2, first.plus((count / 2).into())),
        _ => (count, Operand::NONE),
    };
    Ok((dwords, atomic_operands(file, first, expected, dwords)?))
}
