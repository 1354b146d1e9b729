//! Deletes the instructions that selection folded into all their users, in one backward walk.

use std::hint::select_unpredictable;

use super::{Program, Role};

/// `needed` is working memory.
pub fn sweep(program: &mut Program, needed: &mut Vec<bool>) {
    needed.clear();
    // The last is for the operands that are not temps.
    let spare = program.temp_count();
    needed.resize(spare + 1, false);
    let mut next_is_kept = true;
    // Nothing after the last effect cares which lanes are active.
    let mut lanes_matter = false;
    for inst in program.insts.iter_mut().rev() {
        if let Some([def, uses @ ..]) = inst.regular(&mut program.operands) {
            next_is_kept = needed[def.temp().index()];
            for operand in uses {
                needed[select_unpredictable(operand.is_temp(), operand.payload as usize, spare)] |=
                    next_is_kept;
            }
            (inst.role, inst.files) =
                select_unpredictable(next_is_kept, (inst.role, inst.files), (Role::Deleted, 0));
            continue;
        }
        let mut defs = program.operands[inst.defs()].iter();
        let is_kept = match inst.role {
            Role::Pure => false,
            Role::Prefix => next_is_kept,
            Role::Mask => lanes_matter,
            Role::Edge => {
                let edge = &program.edges[inst.imm as usize];
                for argument in &program.operands[edge.arguments.clone()] {
                    if argument.is_temp() {
                        needed[argument.temp().index()] = true;
                    }
                }
                lanes_matter |= edge.is_conditional;
                true
            }
            Role::Effect | Role::LoopEnd => {
                lanes_matter = true;
                true
            }
            Role::Label | Role::Deleted => true,
        } || defs.any(|def| def.is_temp() && needed[def.temp().index()]);
        next_is_kept = is_kept;
        if !is_kept {
            (inst.role, inst.files) = (Role::Deleted, 0);
            continue;
        }
        for operand in &program.operands[inst.uses()] {
            if operand.is_temp() {
                needed[operand.temp().index()] = true;
            }
        }
    }
}
