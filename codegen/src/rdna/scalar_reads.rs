//! RDNA4's hazard on scalar registers, with the bounds that LLVM gives it.
//!
//! Once the vector unit has read either register of a pair, a later write to the pair is *unsettled*
//! until a wait. No arithmetic may read an unsettled result of the scalar unit, and no vector
//! instruction one of the vector unit. The scalar unit waits for those by itself, and a scalar load,
//! or a buffer or image access, waits for both.
//!
//! A read anywhere in a loop counts from the loop's start, which takes one backward walk to know.

use hotshade_isa::rdna::{Class, Depctr, Format, Inst, Operand, Registers};

use super::lower::Line;

/// A bit for each scalar register, by its code.
type Set = u128;

const VCC: Set = 3 << Operand::VCC_LO.code();
const EVEN: Set = Set::MAX / 3;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Unsettled {
    by_scalar_unit: Set,
    by_vector_unit: Set,
}

#[derive(Clone, Copy, Default)]
struct Label {
    is_placed: bool,
    heads_loop: bool,
    read_in_loop: Set,
    /// Along the forward branches to it.
    arriving: Unsettled,
}

#[derive(Default)]
pub struct ScalarReads {
    /// Whether the generation has the hazard. Nothing else here may be used if not.
    pub are_watched: bool,
    pub unsettled: Unsettled,
    /// The pairs that the vector unit has read, on any path so far.
    exposed: Set,
    labels: Vec<Label>,
}

#[inline]
fn bit(operand: Operand) -> Set {
    Set::from(operand < Operand::NULL) << (operand.code() % 128)
}

fn set_of(all: impl Iterator<Item = Registers>) -> Set {
    all.fold(0, |set, registers| {
        set | (bit(registers.first) * ((1 << registers.count) - 1))
    })
}

#[inline]
fn reads(inst: &Inst) -> Set {
    match inst.opcode.info().is_narrow {
        true => bit(inst.src[0]) | bit(inst.src[1]) | bit(inst.src[2]),
        false => set_of(inst.reads()),
    }
}

#[inline]
fn writes(inst: &Inst) -> Set {
    match inst.opcode.info().is_narrow {
        true => bit(inst.dst),
        false => set_of(inst.writes()),
    }
}

#[inline]
fn whole_pairs(set: Set) -> Set {
    set | (set & EVEN) << 1 | set >> 1 & EVEN
}

impl Unsettled {
    /// The wait that settles at least those of `scalar` and `vector` that are unsettled.
    #[inline]
    fn wait_for(self, scalar: Set, vector: Set) -> Depctr {
        let (mut wait, vector) = (Depctr::empty(), vector & self.by_vector_unit);
        wait.set(Depctr::SALU_RESULTS, scalar & self.by_scalar_unit != 0);
        wait.set(Depctr::VALU_VCC, vector & VCC != 0);
        wait.set(Depctr::VALU_SCALARS, vector & !VCC != 0);
        wait
    }

    #[inline]
    fn settle(&mut self, wait: Depctr) {
        let only_if = |flag, set: Set| if wait.contains(flag) { set } else { 0 };
        self.by_scalar_unit &= !only_if(Depctr::SALU_RESULTS, Set::MAX);
        self.by_vector_unit &=
            !(only_if(Depctr::VALU_VCC, VCC) | only_if(Depctr::VALU_SCALARS, !VCC));
    }

    fn add(&mut self, other: Self) {
        self.by_scalar_unit |= other.by_scalar_unit;
        self.by_vector_unit |= other.by_vector_unit;
    }
}

impl ScalarReads {
    pub fn start(&mut self, lines: &[Line], labels: u32) {
        (self.unsettled, self.exposed) = Default::default();
        self.labels.clear();
        self.labels.resize(labels as usize, Label::default());
        let (mut open_loops, mut read) = (0, 0);
        for line in lines.iter().rev() {
            match *line {
                Line::Inst(ref inst) if open_loops > 0 && inst.opcode.info().class.is_valu() => {
                    read |= reads(inst)
                }
                Line::Branch { label, .. } => {
                    let label = &mut self.labels[label as usize];
                    open_loops += u32::from(!label.is_placed && !label.heads_loop);
                    label.heads_loop |= !label.is_placed;
                }
                Line::Label(label) => {
                    let label = &mut self.labels[label as usize];
                    label.is_placed = true;
                    if label.heads_loop {
                        (label.read_in_loop, open_loops) = (whole_pairs(read), open_loops - 1);
                        read *= Set::from(open_loops > 0);
                    }
                }
                _ => {}
            }
        }
    }

    /// Notes `insts`, which issue together, and gives the wait that must come before them.
    #[inline]
    pub fn pass(&mut self, insts: &[&Inst]) -> Depctr {
        let info = insts[0].opcode.info();
        let is_vector = match (info.class, info.format) {
            (Class::Valu | Class::Transcendental, _) => true,
            (Class::Salu | Class::Branch, _) => false,
            (_, Format::Smem | Format::Mubuf | Format::Mtbuf | Format::Mimg) => {
                self.unsettled = Unsettled::default();
                return Depctr::empty();
            }
            _ => return Depctr::empty(),
        };
        let read = insts.iter().fold(0, |read, inst| read | reads(inst));
        let mut wait = Depctr::empty();
        if read & (self.unsettled.by_scalar_unit | self.unsettled.by_vector_unit) != 0 {
            wait = self.unsettled.wait_for(read, read);
            self.unsettled.settle(wait);
        }
        if is_vector {
            self.exposed |= whole_pairs(read);
            self.unsettled.by_vector_unit |= writes(insts[0]) & self.exposed;
            return wait;
        }
        self.unsettled.by_scalar_unit |= writes(insts[0]) & self.exposed;
        wait & Depctr::SALU_RESULTS
    }

    /// Gives the wait that must come before a branch to `label`.
    pub fn branch(&mut self, label: u32, is_backward: bool) -> Depctr {
        if !is_backward {
            self.labels[label as usize].arriving.add(self.unsettled);
            return Depctr::empty();
        }
        std::mem::take(&mut self.unsettled).wait_for(Set::MAX, Set::MAX)
    }

    pub fn label(&mut self, label: u32) {
        let label = self.labels[label as usize];
        self.exposed |= label.read_in_loop;
        self.unsettled.add(label.arriving);
    }
}
