//! Values in the 32 lanes of a wave, and which of them were never written.

use crate::fault::{Cause, Checked, stop};

pub const LANES: usize = 32;
pub type Lanes = [u32; LANES];

/// What unwritten storage holds, so that a use which escapes the poison still gives a wrong answer.
pub const GARBAGE: u32 = 0xdead_beef;

/// For each byte, its bits as words of all zeros or all ones.
pub static SPREAD_BITS: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut index = 0;
    while index < 256 * 8 {
        let (byte, bit) = (index / 8, index % 8);
        table[byte][bit] = (byte as u32 >> bit & 1).wrapping_neg();
        index += 1;
    }
    table
};

/// A scalar. Poison is per bit, since a lane mask may be written a few lanes at a time.
#[derive(Clone, Copy)]
pub struct Scalar {
    pub bits: u32,
    pub poison: u32,
}

impl Scalar {
    pub const UNWRITTEN: Self = Self {
        bits: GARBAGE,
        poison: !0,
    };

    pub const fn known(bits: u32) -> Self {
        Self { bits, poison: 0 }
    }

    /// A value that is wholly poison if any bit of `poison` is set.
    pub const fn tainted(bits: u32, poison: u32) -> Self {
        Self {
            bits,
            poison: if poison != 0 { !0 } else { 0 },
        }
    }

    /// The bits, which are about to reach `sink`.
    #[inline]
    pub fn require(self, sink: &'static str) -> Checked<u32> {
        match self.poison {
            0 => Ok(self.bits),
            _ => stop(Cause::Poison { sink, lane: None }),
        }
    }

    /// Whether a bit is set: 1 or 0. One bit that is surely set is enough.
    pub fn any(self) -> Self {
        let unsure = self.bits & !self.poison == 0 && self.poison != 0;
        Self {
            bits: (self.bits != 0).into(),
            poison: unsure.into(),
        }
    }
}

/// A value in each lane, with a poison bit for each.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub struct Vector {
    pub lanes: Lanes,
    pub poison: u32,
}

impl Vector {
    pub const ZERO: Self = Self::splat(Scalar::known(0));
    pub const UNWRITTEN: Self = Self::splat(Scalar::UNWRITTEN);

    #[inline(always)]
    pub const fn splat(scalar: Scalar) -> Self {
        Self {
            lanes: [scalar.bits; LANES],
            poison: Scalar::tainted(0, scalar.poison).poison,
        }
    }

    /// Zeros, of which these lanes count as unwritten.
    #[inline(always)]
    pub const fn poisoned(poison: u32) -> Self {
        Self {
            poison,
            ..Self::ZERO
        }
    }

    /// The lanes, of which those in `exec` are about to reach `sink`.
    #[inline]
    pub fn require(&self, exec: u32, sink: &'static str) -> Checked<&Lanes> {
        require_lanes(self.poison & exec, sink)?;
        Ok(&self.lanes)
    }

    /// Takes the lanes in `mask` from `other`.
    #[inline(always)]
    pub fn merge(&mut self, other: &Self, mask: u32) {
        if mask == !0 {
            (self.lanes, self.poison) = (other.lanes, other.poison);
            return;
        }
        // Eight lanes at a time, from a table, is what the optimiser turns into whole-vector blends.
        let ours = self.lanes.as_chunks_mut::<8>().0;
        let theirs = other.lanes.as_chunks::<8>().0;
        for (part, byte) in mask.to_le_bytes().into_iter().enumerate() {
            for (lane, taken) in SPREAD_BITS[usize::from(byte)].iter().enumerate() {
                ours[part][lane] = theirs[part][lane] & taken | ours[part][lane] & !taken;
            }
        }
        self.poison = other.poison & mask | self.poison & !mask;
    }

    #[inline]
    pub fn lane(&self, lane: usize) -> Scalar {
        Scalar::tainted(self.lanes[lane], self.poison & 1 << lane)
    }

    #[inline]
    pub fn set_lane(&mut self, lane: usize, value: Scalar) {
        self.lanes[lane] = value.bits;
        self.poison = self.poison & !(1 << lane) | u32::from(value.poison != 0) << lane;
    }
}

#[inline]
pub fn require_lanes(poison: u32, sink: &'static str) -> Checked {
    match poison {
        0 => Ok(()),
        _ => stop(Cause::Poison {
            sink,
            lane: Some(poison.trailing_zeros()),
        }),
    }
}

/// All the lanes of each quad that has a lane in `mask`.
#[inline]
pub fn whole_quads(mask: u32) -> u32 {
    let pairs = mask | mask >> 2;
    ((pairs | pairs >> 1) & 0x1111_1111) * 15
}

/// The lanes in `mask`, lowest first.
#[inline]
pub fn lanes_of(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
