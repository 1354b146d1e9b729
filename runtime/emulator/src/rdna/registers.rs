//! A wave's registers, and which parts of them were never written.

use hotshade_isa::rdna::{FloatMode, Inst, Operand, Registers};
use rustc_hash::FxHashMap;

use crate::fault::Checked;
use crate::lanes::{Scalar, Vector, require_lanes};

pub struct RegisterFile {
    /// Indexed by source code, so the inline constants are here too.
    scalars: [Scalar; 256],
    vectors: Vec<Vector>,
    /// Partly written lane masks that were spilled, by vector register and lane.
    spilled_masks: FxHashMap<(Operand, usize), Scalar>,
    /// Source 0 of the running instruction, if that has DPP.
    pub exchanged: Vector,
    /// 0 or 1.
    pub scc: Scalar,
    pub float_mode: FloatMode,
}

impl RegisterFile {
    pub fn new(vgprs: usize, float_mode: FloatMode) -> Self {
        let constant = |code| Operand::from_code(code as u16).inline_bits().unwrap_or(0);
        Self {
            scalars: std::array::from_fn(|code| Scalar::known(constant(code))),
            vectors: vec![Vector::UNWRITTEN; vgprs.max(super::parts::LEAST_VGPRS)],
            spilled_masks: FxHashMap::default(),
            exchanged: Vector::ZERO,
            scc: Scalar::known(0),
            float_mode,
        }
    }

    /// Makes every register unwritten, except the mask of active lanes.
    pub fn reset(&mut self, exec: Scalar) {
        self.scalars[..=Operand::EXEC_HI.index()].fill(Scalar::UNWRITTEN);
        self.scalars[Operand::NULL.index()] = Scalar::known(0);
        self.scalars[Operand::EXEC_LO.index()] = exec;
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
            Operand::SCC => self.scc,
            operand => self.sgpr(operand),
        }
    }

    /// The words of a descriptor or an address in scalar registers; zeros beyond them.
    #[inline]
    pub fn tuple<const N: usize>(&self, registers: Registers) -> Checked<[u32; N]> {
        let mut words = [0; N];
        for (code, word) in registers
            .codes()
            .zip(&mut words)
            .filter(|_| registers.first.is_sgpr())
        {
            *word = self.scalars[code].require("an address")?;
        }
        Ok(words)
    }

    /// Writes one lane of one or two vector registers, if `registers` are any.
    pub fn set_wide_lane(&mut self, registers: Registers, lane: usize, value: u64) {
        for dword in (0..registers.count).filter(|_| registers.first.is_vgpr()) {
            let word = Scalar::known((value >> (32 * dword)) as u32);
            self.vgpr_mut(registers.first.plus(dword.into()))
                .set_lane(lane, word);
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

    /// Writes a lane mask, in which the inactive lanes are zero.
    #[inline(always)]
    pub fn set_mask(&mut self, operand: Operand, bits: u32, poison: u32) -> Checked {
        let (bits, poison) = (bits & self.exec(), poison & self.exec());
        self.set_sgpr(operand, Scalar { bits, poison })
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
