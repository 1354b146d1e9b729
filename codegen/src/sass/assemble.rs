//! Gives the lines their control bits and their addresses, and encodes them.

use std::fmt::Display;

use hotshade_isa::sass::{INSTRUCTION_BYTES, Inst, Opcode, Predicate, Sm};

use super::lower::{Line, Usage};
use super::schedule::{Outstanding, Scheduler, make_safe};

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Label {
    /// The index of the instruction after it.
    position: u32,
    /// Indexes [`Assembler::arrivals`].
    arrival: u32,
}

#[derive(Default)]
pub struct Assembler {
    pub code: Vec<u128>,
    /// A `BRA` or `BSSY` has a label in its `offset`.
    insts: Vec<Inst>,
    labels: Vec<Label>,
    /// What is outstanding on the forward branches to a label.
    arrivals: Vec<Outstanding>,
}

impl Assembler {
    pub fn assemble(&mut self, sm: &'static Sm, lines: &[Line], usage: Usage, is_safe: bool) {
        self.insts.clear();
        self.arrivals.clear();
        self.labels.clear();
        self.labels.resize(
            usage.labels as usize,
            Label {
                position: NONE,
                arrival: NONE,
            },
        );
        let mut scheduler = Scheduler::new(sm);
        for line in lines {
            match *line {
                Line::Inst(inst) => self.push(&mut scheduler, inst),
                Line::Label(label) => {
                    let label = &mut self.labels[label as usize];
                    label.position = self.insts.len() as u32;
                    self.arrivals
                        .get(label.arrival as usize)
                        .into_iter()
                        .for_each(|arrival| scheduler.outstanding.merge(arrival));
                }
                Line::Branch { condition, label } => {
                    self.branch(&mut scheduler, condition, label, label == usage.finish)
                }
                Line::Deleted => {}
            }
        }
        self.code.clear();
        for (next, inst) in (1..).zip(&mut self.insts) {
            if matches!(inst.opcode, Opcode::Bra | Opcode::Bssy) {
                inst.offset = (self.labels[inst.offset as usize].position as i32 - next)
                    * INSTRUCTION_BYTES as i32;
            }
            if is_safe {
                make_safe(sm, inst);
            }
            if inst.opcode == Opcode::Errbar {
                // It has no stall of its own, but waits for the pipelines to drain.
                inst.control.set_stall(0);
            }
            inst.control.yields |= sm.yields_at_lookups && inst.opcode.is_lookup();
            self.code.push(sm.encode(inst));
        }
    }

    #[inline]
    fn push(&mut self, scheduler: &mut Scheduler, mut inst: Inst) {
        let previous = self.insts.last_mut();
        let stall = scheduler.issue(
            &mut inst,
            previous
                .as_ref()
                .map_or(0, |previous| previous.control.stall),
        );
        previous
            .into_iter()
            .for_each(|previous| previous.control.set_stall(stall));
        self.insts.push(inst);
    }

    fn branch(
        &mut self,
        scheduler: &mut Scheduler,
        condition: Predicate,
        label: u32,
        is_exit: bool,
    ) {
        let mut inst = Inst::new(if is_exit { Opcode::Exit } else { Opcode::Bra });
        inst.guard = condition;
        let target = self.labels[label as usize];
        if !is_exit {
            inst.offset = label as i32;
        }
        if target.position != NONE {
            inst.control.wait = scheduler.busy();
        }
        self.push(scheduler, inst);
        if !is_exit && !scheduler.outstanding.is_empty() {
            match self.arrivals.get_mut(target.arrival as usize) {
                Some(arrival) => arrival.merge(&scheduler.outstanding),
                None => {
                    self.labels[label as usize].arrival = self.arrivals.len() as u32;
                    self.arrivals.push(scheduler.outstanding);
                }
            }
        }
        if condition == Predicate::TRUE {
            scheduler.outstanding = Outstanding::default();
        }
    }

    /// Checks that the code is legal, keeps to the ways of ptxas, and has only the opcodes
    /// that the back end declares.
    pub fn check(&self, sm: &Sm) -> Result<(), String> {
        let declared = super::opcodes(sm);
        for (inst, &word) in self.insts.iter().zip(&self.code) {
            let complain = |fault: &dyn Display| format!("`{}`: {fault}", sm.text(inst, 0));
            sm.validate(inst).map_err(|fault| complain(&fault))?;
            if sm.decode(word).as_ref() != Ok(inst) || declared.binary_search(&inst.opcode).is_err()
            {
                return Err(complain(
                    &"it does not decode, or is not in the list of opcodes",
                ));
            }
        }
        match sm.departure_from_ptxas(&self.insts) {
            Some((index, rule)) => Err(format!("`{}`: {rule}", sm.text(&self.insts[index], 0))),
            None => Ok(()),
        }
    }
}
