//! A wave's registers, and which parts of them were never written.

use hotshade_isa::rdna::{Inst, Operand};
use rustc_hash::FxHashMap;

use crate::fault::{Cause, Checked, stop};

pub const LANES: usize = 32;
pub type Lanes = [u32; LANES];

/// What unwritten storage holds, so that a use which escapes the poison still gives a wrong answer.
pub const GARBAGE: u32 = 0xdead_beef;

/// For each byte, its bits as words of all zeros or all ones.
static SPREAD_BITS: [[u32; 8]; 256] = {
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
    const UNWRITTEN: Self = Self {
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
        let (ours, theirs) = (
            self.lanes.as_chunks_mut::<8>().0,
            other.lanes.as_chunks::<8>().0,
        );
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
fn require_lanes(poison: u32, sink: &'static str) -> Checked {
    match poison {
        0 => Ok(()),
        _ => stop(Cause::Poison {
            sink,
            lane: Some(poison.trailing_zeros()),
        }),
    }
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

pub struct RegisterFile {
    /// Indexed by source code, so the inline constants are here too.
    scalars: [Scalar; 256],
    vectors: Vec<Vector>,
    /// Partly written lane masks that were spilled, by vector register and lane.
    spilled_masks: FxHashMap<(Operand, usize), Scalar>,
    /// 0 or 1.
    pub scc: Scalar,
}

impl RegisterFile {
    pub fn new(vgprs: usize) -> Self {
        let constant = |code| Operand::from_code(code as u16).inline_bits().unwrap_or(0);
        Self {
            scalars: std::array::from_fn(|code| Scalar::known(constant(code))),
            vectors: vec![Vector::UNWRITTEN; vgprs],
            spilled_masks: FxHashMap::default(),
            scc: Scalar::known(0),
        }
    }

    /// Makes every register unwritten, except the mask of active lanes.
    pub fn reset(&mut self, exec: u32) {
        self.scalars[..=Operand::EXEC_HI.index()].fill(Scalar::UNWRITTEN);
        self.scalars[Operand::NULL.index()] = Scalar::known(0);
        self.scalars[Operand::EXEC_LO.index()] = Scalar::known(exec);
        self.scc = Scalar { bits: 1, poison: 1 };
        self.release_vgprs();
    }

    pub fn release_vgprs(&mut self) {
        self.vectors.fill(Vector::UNWRITTEN);
        self.spilled_masks.clear();
    }

    #[inline(always)]
    pub fn exec(&self) -> u32 {
        self.scalars[Operand::EXEC_LO.index()].bits
    }

    #[inline(always)]
    pub fn sgpr(&self, operand: Operand) -> Scalar {
        self.scalars[operand.index()]
    }

    /// Source `index` of `inst`, which is not a vector register. An absent one reads as zero.
    #[inline(always)]
    pub fn scalar(&self, inst: &Inst, index: usize) -> Scalar {
        match inst.src[index] {
            Operand::LITERAL => Scalar::known(inst.literal),
            Operand::NONE => Scalar::known(0),
            operand => self.sgpr(operand),
        }
    }

    /// The high word of source `index`, which is not a vector register.
    pub fn scalar_high(&self, inst: &Inst, index: usize) -> Scalar {
        let operand = inst.src[index];
        let is_signed = operand != Operand::LITERAL || inst.opcode.mnemonic().contains("i64");
        if inst.source(index).count < 2 {
            Scalar::known(0)
        } else if operand.is_sgpr() {
            self.sgpr(operand.plus(1))
        } else {
            let is_negative = is_signed && self.scalar(inst, index).bits.cast_signed() < 0;
            Scalar::known(u32::from(is_negative).wrapping_neg())
        }
    }

    /// Writes a scalar register. To write `exec` is to branch, so its value must be known.
    #[inline(always)]
    pub fn set_sgpr(&mut self, operand: Operand, value: Scalar) -> Checked {
        match operand {
            Operand::NULL | Operand::NONE => return Ok(()),
            Operand::EXEC_LO => require_lanes(value.poison, "exec")?,
            _ => {}
        }
        self.scalars[operand.index()] = value;
        Ok(())
    }

    /// Writes the registers of a scalar tuple.
    pub fn set_sgprs(&mut self, first: Operand, values: &[Scalar]) -> Checked {
        let mut registers = (0..).zip(values).filter(|_| first.is_sgpr());
        registers.try_for_each(|(index, &value)| self.set_sgpr(first.plus(index), value))
    }

    #[inline(always)]
    pub fn vgpr(&self, operand: Operand) -> &Vector {
        &self.vectors[operand.index()]
    }

    #[inline(always)]
    pub fn vgpr_mut(&mut self, operand: Operand) -> &mut Vector {
        &mut self.vectors[operand.index()]
    }

    /// Writes the active lanes of a vector register.
    #[inline(always)]
    pub fn set_vgpr(&mut self, operand: Operand, value: &Vector) {
        let exec = self.exec();
        self.vgpr_mut(operand).merge(value, exec);
    }

    /// One lane of a vector register, with the poison bits that [`Self::write_lane`] was given.
    pub fn read_lane(&self, register: Operand, lane: usize) -> Scalar {
        let value = self.vgpr(register).lane(lane);
        match self.spilled_masks.get(&(register, lane)) {
            Some(&mask) if value.poison != 0 && mask.bits == value.bits => mask,
            _ => value,
        }
    }

    pub fn write_lane(&mut self, register: Operand, lane: usize, value: Scalar) {
        self.vgpr_mut(register).set_lane(lane, value);
        if value.poison != 0 {
            self.spilled_masks.insert((register, lane), value);
        }
    }
}
