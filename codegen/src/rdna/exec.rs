//! Peepholes on writes to `exec`, which lowering applies to the lines that it has so far.
//!
//! They come after allocation, since only then is it known which edges need copies, and so which
//! lanes must be active where.

use hotshade_isa::rdna::{Inst, Opcode, Operand};

use super::lower::Line;

/// How many lines back an instruction is sought.
const REACH: usize = 10;

/// Each comparison, the one that also switches off the lanes where it fails, and the one that
/// switches off those where it holds.
#[rustfmt::skip]
pub const COMPARISONS: [[Opcode; 3]; 20] = {
    use Opcode::*;
    [
        [VCmpEqU32,  VCmpxEqU32,  VCmpxNeU32],  [VCmpNeU32,  VCmpxNeU32,  VCmpxEqU32],
        [VCmpLtU32,  VCmpxLtU32,  VCmpxGeU32],  [VCmpGeU32,  VCmpxGeU32,  VCmpxLtU32],
        [VCmpLeU32,  VCmpxLeU32,  VCmpxGtU32],  [VCmpGtU32,  VCmpxGtU32,  VCmpxLeU32],
        [VCmpLtI32,  VCmpxLtI32,  VCmpxGeI32],  [VCmpGeI32,  VCmpxGeI32,  VCmpxLtI32],
        [VCmpLeI32,  VCmpxLeI32,  VCmpxGtI32],  [VCmpGtI32,  VCmpxGtI32,  VCmpxLeI32],
        [VCmpEqF32,  VCmpxEqF32,  VCmpxNeqF32], [VCmpNeqF32, VCmpxNeqF32, VCmpxEqF32],
        [VCmpLtF32,  VCmpxLtF32,  VCmpxNltF32], [VCmpNltF32, VCmpxNltF32, VCmpxLtF32],
        [VCmpLeF32,  VCmpxLeF32,  VCmpxNleF32], [VCmpNleF32, VCmpxNleF32, VCmpxLeF32],
        [VCmpGtF32,  VCmpxGtF32,  VCmpxNgtF32], [VCmpNgtF32, VCmpxNgtF32, VCmpxGtF32],
        [VCmpGeF32,  VCmpxGeF32,  VCmpxNgeF32], [VCmpNgeF32, VCmpxNgeF32, VCmpxGeF32],
    ]
};

/// The last instructions and their indices, the latest first, as far back as they are plain
/// arithmetic under one `exec`.
fn recent(lines: &[Line]) -> impl Iterator<Item = (usize, &Inst)> {
    let last = lines.iter().enumerate().rev().take(REACH);
    last.map_while(|(index, line)| match line {
        Line::Inst(inst) if inst.opcode.info().is_narrow && inst.dst != Operand::EXEC_LO => {
            Some((index, inst))
        }
        _ => None,
    })
}

fn touches(inst: &Inst, register: Operand) -> bool {
    inst.dst == register || inst.src.contains(&register)
}

/// Takes out the comparison that made `mask`, and gives the `v_cmpx` that switches off the lanes
/// whose bit there is `polarity`. Nothing later may read `mask`.
pub fn take_comparison(lines: &mut [Line], mask: Operand, polarity: bool) -> Option<Inst> {
    let (index, &found) = recent(lines).find(|(_, inst)| touches(inst, mask))?;
    let row = COMPARISONS.iter().find(|row| row[0] == found.opcode)?;
    let overwrites = |inst: &Inst| inst.dst != Operand::NONE && found.src.contains(&inst.dst);
    if found.dst != mask || recent(&lines[index + 1..]).any(|(_, inst)| overwrites(inst)) {
        return None;
    }
    lines[index] = Line::Deleted;
    let mut fused = found;
    (fused.opcode, fused.dst) = (row[1 + usize::from(polarity)], Operand::EXEC_LO);
    Some(fused)
}

/// Takes out a copy of `exec` that nothing has read yet and that is not `mask`, and gives its
/// register. The caller must save `exec` there.
pub fn take_save(lines: &mut [Line], mask: Operand) -> Option<Operand> {
    let is_save = |inst: &Inst| inst.opcode == Opcode::SMovB32 && inst.src[0] == Operand::EXEC_LO;
    let (index, &Inst { dst, .. }) = recent(lines).find(|(_, inst)| is_save(inst))?;
    if dst == mask || recent(&lines[index + 1..]).any(|(_, inst)| touches(inst, dst)) {
        return None;
    }
    lines[index] = Line::Deleted;
    Some(dst)
}

/// Takes out a move to `exec` after which nothing runs. The caller is about to overwrite `exec`.
pub fn drop_unused_move(lines: &mut [Line]) {
    for index in (0..lines.len()).rev().take(REACH) {
        let falls_through = |label: u32| {
            let mut later = lines[index + 1..].iter();
            later.any(|line| matches!(*line, Line::Label(found) if found == label))
        };
        match lines[index] {
            Line::Label(_) | Line::Deleted => {}
            Line::Branch { condition, label }
                if condition == Opcode::SBranch && falls_through(label) => {}
            Line::Inst(inst) if inst.opcode == Opcode::SMovB32 && inst.dst == Operand::EXEC_LO => {
                return lines[index] = Line::Deleted;
            }
            _ => return,
        }
    }
}
