//! Joins short vector instructions into pairs that issue together, in one forward walk.
//!
//! Each register has the last positions at which it was read and written. From those alone it
//! follows whether an instruction can move up to a recent one that is still single, or that one down.

use arrayvec::ArrayVec;
use hotshade_isa::rdna::{Class, Inst, Operand, arrange_pair};

use super::by_register::ByRegister;
use super::lower::Line;

/// How far an instruction may move, in lines.
const REACH: usize = 16;

/// How many single instructions are tried.
const CANDIDATES: usize = 3;

/// The user of a transcendental does not move closer to it than this.
const TRANSCENDENTAL_DISTANCE: u32 = 8;

/// Where a line's instruction is issued.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Partner {
    None,
    /// With another line.
    Moved,
    /// Here, with that of the line `distance` further on, which may be the first half.
    Joins {
        distance: i8,
        is_first: bool,
    },
}

#[derive(Clone, Copy, Default)]
struct Touched {
    read: u32,
    written: u32,
}

/// Working memory that outlives a compile.
#[derive(Default)]
pub struct Pairing {
    partners: Vec<Partner>,
    /// Positions go on from one program to the next, to save clearing this.
    registers: ByRegister<Touched>,
    first_position: u32,
    singles: ArrayVec<usize, CANDIDATES>,
    /// Nothing moves up past a load, since it might wait for an earlier one.
    last_load: usize,
}

impl Pairing {
    /// Gives a partner for each line.
    #[inline(never)]
    pub fn run(&mut self, lines: &mut [Line]) -> &[Partner] {
        if self.first_position > u32::MAX / 2 {
            *self = Self::default();
        }
        self.first_position += 1;
        self.partners.clear();
        self.partners.resize(lines.len(), Partner::None);
        self.singles.clear();
        self.last_load = 0;
        for index in 0..lines.len() {
            let (earlier, rest) = lines.split_at_mut(index);
            match &mut rest[0] {
                Line::Inst(inst) if inst.can_pair() => self.seek_partner(earlier, inst),
                Line::Inst(inst)
                    if inst.opcode.info().is_narrow && inst.dst != Operand::EXEC_LO =>
                {
                    self.record(inst, index)
                }
                Line::Inst(inst) => self.record_wide(inst, index),
                Line::Deleted => {}
                Line::Label(_) | Line::Branch { .. } => self.singles.clear(),
            }
        }
        self.first_position += lines.len() as u32 + TRANSCENDENTAL_DISTANCE;
        &self.partners
    }

    /// The first position at which `inst` could be, as far as what has been recorded goes.
    #[inline]
    fn earliest(&self, inst: &Inst) -> u32 {
        let written = |operand: Operand| self.registers[operand].written;
        let sources = written(inst.src[0])
            .max(written(inst.src[1]))
            .max(written(inst.src[2]));
        (sources.max(written(inst.dst)) + 1).max(self.registers[inst.dst].read)
    }

    #[inline]
    fn seek_partner(&mut self, earlier: &mut [Line], inst: &mut Inst) {
        let (index, earliest) = (earlier.len(), self.earliest(inst));
        for slot in 0..self.singles.len() {
            let other = self.singles[slot];
            let Line::Inst(single) = &mut earlier[other] else {
                continue;
            };
            if (single.dst.code() ^ inst.dst.code()) & 1 == 0 || index - other > REACH {
                continue;
            }
            let position = self.first_position + other as u32;
            let moves_up = earliest <= position && other >= self.last_load;
            // Its own accesses are recorded too.
            let can_move_down = || {
                self.earliest(single) <= position + 1
                    && self.registers[single.dst].read <= position
                    && !inst.src.contains(&single.dst)
            };
            if !(moves_up || can_move_down()) {
                continue;
            }
            let Some(later_is_first) = arrange_pair(single, inst) else {
                continue;
            };
            let (stays, moves) = if moves_up {
                (other, index)
            } else {
                (index, other)
            };
            self.partners[moves] = Partner::Moved;
            self.partners[stays] = Partner::Joins {
                distance: moves.wrapping_sub(stays) as i8,
                is_first: later_is_first == moves_up,
            };
            if !moves_up {
                self.record(single, index);
            }
            self.drop_single(slot);
            return self.record(inst, stays);
        }
        if self.singles.is_full() {
            self.drop_single(0);
        }
        self.singles.push(index);
        self.record(inst, index);
    }

    /// `ArrayVec::remove` would call `memmove`.
    #[inline]
    fn drop_single(&mut self, slot: usize) {
        for index in 1..self.singles.len() {
            self.singles[index - 1] = self.singles[index - usize::from(index <= slot)];
        }
        self.singles.pop();
    }

    #[inline(always)]
    fn record(&mut self, inst: &Inst, index: usize) {
        let position = self.first_position + index as u32;
        for &source in &inst.src[..3] {
            let read = &mut self.registers[source].read;
            *read = position.max(*read);
        }
        if inst.dst != Operand::NONE {
            let is_slow = inst.opcode.info().class == Class::Transcendental;
            self.registers[inst.dst].written =
                position + u32::from(is_slow) * TRANSCENDENTAL_DISTANCE;
        }
    }

    #[inline(never)]
    fn record_wide(&mut self, inst: &Inst, index: usize) {
        let position = self.first_position + index as u32;
        match inst.opcode.info().class {
            Class::VmemLoad | Class::Smem | Class::Lds | Class::Parameter => self.last_load = index,
            Class::Valu | Class::Transcendental | Class::VmemStore => {}
            _ => self.singles.clear(),
        }
        // Nothing will move past it.
        if self.singles.is_empty() {
            return;
        }
        inst.visit_reads(|registers| {
            let touched = self.registers.span(registers).iter_mut();
            touched.for_each(|touched| touched.read = position);
        });
        for registers in inst.destinations() {
            let touched = self.registers.span(registers).iter_mut();
            touched.for_each(|touched| touched.written = position);
        }
    }
}
