//! Removes the branches that cost more than they save, in one backward walk.

use hotshade_isa::rdna::{Class, Opcode};

use super::lower::{Line, opposite};

/// Code that costs no more than this runs with no lanes, instead of being skipped.
const MAX_UNSKIPPED_COST: u32 = 12;

/// Bounds the search where there are many labels and deleted lines in a row.
const MAX_LOOKAHEAD: usize = 48;

pub fn tidy(lines: &mut [Line]) {
    for index in (0..lines.len()).rev() {
        let Line::Branch { opcode, label } = lines[index] else {
            continue;
        };
        let allowance = if opcode == Opcode::SCbranchExecz {
            MAX_UNSKIPPED_COST
        } else {
            0
        };
        if leads_to(&lines[index + 1..], label, allowance) {
            lines[index] = Line::Deleted;
        } else if let Some(opposite) = opposite(opcode)
            && let Line::Branch {
                opcode: Opcode::SBranch,
                label: other,
            } = lines[index + 1]
            && leads_to(&lines[index + 2..], label, 0)
        {
            lines[index] = Line::Branch {
                opcode: opposite,
                label: other,
            };
            lines[index + 1] = Line::Deleted;
        }
    }
}

/// Whether running `lines` with no lanes gets to `label` harmlessly, and within `allowance`.
fn leads_to(lines: &[Line], label: u32, allowance: u32) -> bool {
    let mut cost = 0;
    for line in lines.iter().take(MAX_LOOKAHEAD) {
        cost += match line {
            Line::Label(found) if *found == label => return true,
            Line::Label(_) | Line::Deleted => 0,
            Line::Inst(inst) => match inst.opcode.info().class {
                Class::Salu | Class::Valu => 1,
                Class::Transcendental | Class::Lds | Class::VmemStore => 4,
                _ => return false,
            },
            Line::Branch { .. } => return false,
        };
        if cost > allowance {
            break;
        }
    }
    false
}
