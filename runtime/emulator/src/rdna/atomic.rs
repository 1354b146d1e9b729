//! What the atomics do to a value, in any address space.

use hotshade_isa::rdna::Opcode;

use crate::float::{max, min};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Atomic {
    Swap,
    CompareAndSwap,
    Add,
    Sub,
    SignedMin,
    SignedMax,
    Min,
    Max,
    And,
    Or,
    Xor,
    FloatAdd,
    FloatMin,
    FloatMax,
}

impl Atomic {
    /// What a memory opcode does, if it is an atomic. Every address space names them alike.
    pub fn of(opcode: Opcode) -> Option<Self> {
        let name = opcode.mnemonic();
        let is_float = name.ends_with("_f32");
        let is_signed = name.ends_with("_i32") || name.ends_with("_i64");
        name.split('_').find_map(|word| {
            Some(match word {
                "swap" | "storexchg" => Self::Swap,
                "cmpswap" | "cmpstore" => Self::CompareAndSwap,
                "add" if is_float => Self::FloatAdd,
                "min" if is_float => Self::FloatMin,
                "max" if is_float => Self::FloatMax,
                "min" if is_signed => Self::SignedMin,
                "max" if is_signed => Self::SignedMax,
                "smin" => Self::SignedMin,
                "smax" => Self::SignedMax,
                "min" | "umin" => Self::Min,
                "max" | "umax" => Self::Max,
                "add" | "append" => Self::Add,
                "sub" | "consume" => Self::Sub,
                "and" => Self::And,
                "or" => Self::Or,
                "xor" => Self::Xor,
                _ => return None,
            })
        })
    }

    /// The new value of `dwords` words. Only a compare-and-swap looks at `expected`.
    pub fn apply(self, dwords: u8, old: u64, [data, expected]: [u64; 2]) -> u64 {
        let unused = 64 - 32 * u32::from(dwords);
        let signed = |value: u64| (value << unused).cast_signed();
        let floats = |operation: fn(f32, f32) -> f32| {
            operation(f32::from_bits(old as u32), f32::from_bits(data as u32))
                .to_bits()
                .into()
        };
        let new = match self {
            Self::Swap => data,
            Self::CompareAndSwap if old == expected => data,
            Self::CompareAndSwap => old,
            Self::Add => old.wrapping_add(data),
            Self::Sub => old.wrapping_sub(data),
            Self::SignedMin => std::cmp::min_by_key(old, data, |&value| signed(value)),
            Self::SignedMax => std::cmp::max_by_key(old, data, |&value| signed(value)),
            Self::Min => old.min(data),
            Self::Max => old.max(data),
            Self::And => old & data,
            Self::Or => old | data,
            Self::Xor => old ^ data,
            Self::FloatAdd => floats(|a, b| a + b),
            Self::FloatMin => floats(min),
            Self::FloatMax => floats(max),
        };
        new & u64::MAX >> unused
    }
}
