//! Instructions with an SDWA word, which work on bytes and halves of their registers.

use hotshade_isa::rdna::{Inst, Operand, Part, Sdwa, Unused};

use super::registers::RegisterFile;
use super::vector::source;
use crate::fault::Checked;
use crate::lanes::Vector;

/// The registers that a wave must have for three to be outside any one such instruction.
pub const LEAST_VGPRS: usize = 6;

/// Puts the parts in three borrowed registers, on which `run` runs the plain instruction.
#[inline(never)]
pub fn execute(
    inst: &Inst,
    file: &mut RegisterFile,
    run: fn(&Inst, &mut RegisterFile) -> Checked,
) -> Checked {
    let sdwa = Sdwa::unpack(inst.imm).expect("the instruction was validated");
    let mut unnamed = (0..LEAST_VGPRS as u16)
        .map(Operand::vgpr)
        .filter(|register| *register != inst.dst && !inst.src.contains(register));
    let borrowed = [(); 3].map(|()| unnamed.next().expect("it names at most three"));
    let saved = borrowed.map(|register| *file.vgpr(register));

    let (mut plain, mut unmodified) = (*inst, *inst);
    (plain.imm, unmodified.imm, unmodified.neg, unmodified.abs) = (0, 0, 0, 0);
    for index in (0..2).filter(|&index| inst.src[index] != Operand::NONE) {
        let mut value = *source(&unmodified, index, file, &mut None);
        value.lanes = value.lanes.map(|lane| extract(lane, sdwa.sources[index]));
        (*file.vgpr_mut(borrowed[index]), plain.src[index]) = (value, borrowed[index]);
    }
    if inst.dst.is_vgpr() {
        (*file.vgpr_mut(borrowed[2]), plain.dst) = (Vector::ZERO, borrowed[2]);
    }
    run(&plain, file)?;
    if inst.dst.is_vgpr() {
        let mut result = *file.vgpr(plain.dst);
        for (new, old) in result.lanes.iter_mut().zip(file.vgpr(inst.dst).lanes) {
            *new = insert(*new, old, sdwa.result);
        }
        file.set_vgpr(inst.dst, &result);
    }
    for (register, value) in borrowed.into_iter().zip(saved) {
        *file.vgpr_mut(register) = value;
    }
    Ok(())
}

fn extract(word: u32, (part, is_signed): (Part, bool)) -> u32 {
    let (low, width) = part.bits();
    let top = word << (32 - low - width);
    match is_signed {
        true => (top.cast_signed() >> (32 - width)).cast_unsigned(),
        false => top >> (32 - width),
    }
}

fn insert(new: u32, old: u32, (part, unused): (Part, Unused)) -> u32 {
    let (low, width) = part.bits();
    let mask = u32::MAX >> (32 - width) << low;
    match unused {
        Unused::Zero => new << low & mask,
        Unused::Sign => extract(new << low, (part, true)) << low,
        Unused::Kept => new << low & mask | old & !mask,
    }
}
