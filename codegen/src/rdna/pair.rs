//! Dual issue: joins two short vector instructions into one VOPD pair, in one forward walk.
//!
//! For each register, the walk keeps the last positions at which it was read and written. Those
//! alone tell whether an instruction can move up to a recent one that has no partner yet, or that
//! one down to it. So no dependence graph is built.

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

/// The latest instructions that could still be paired, the oldest first. Nothing here branches.
#[derive(Default)]
struct Singles {
    lines: [u32; CANDIDATES],
    /// A bit for each place that is in use, and for each whose destination is odd.
    used: u32,
    odd: u32,
}

impl Singles {
    fn clear(&mut self) {
        self.used = 0;
    }

    fn is_empty(&self) -> bool {
        self.used == 0
    }

    /// A bit for each that is near enough to line `index`, and whose destination goes with `dst`.
    #[inline]
    fn suiting(&self, index: usize, dst: Operand) -> u32 {
        let is_near =
            |slot: usize| u32::from(index.wrapping_sub(self.lines[slot] as usize) <= REACH) << slot;
        let near = (0..CANDIDATES).fold(0, |near, slot| near | is_near(slot));
        self.used & near & (self.odd ^ u32::from(dst.code() & 1).wrapping_neg())
    }

    /// The oldest place is given up.
    #[inline]
    fn push(&mut self, index: usize, dst: Operand) {
        let newest = CANDIDATES - 1;
        self.lines =
            std::array::from_fn(|slot| *self.lines.get(slot + 1).unwrap_or(&(index as u32)));
        self.used = self.used >> 1 | 1 << newest;
        self.odd = self.odd >> 1 | u32::from(dst.code() & 1) << newest;
    }

    /// The older ones move up.
    #[inline]
    fn remove(&mut self, gone: usize) {
        for slot in (1..CANDIDATES).rev() {
            self.lines[slot] = self.lines[slot - usize::from(slot <= gone)];
        }
        let close_gap = |bits: u32| bits & u32::MAX << (gone + 1) | (bits & ((1 << gone) - 1)) << 1;
        (self.used, self.odd) = (close_gap(self.used), close_gap(self.odd));
    }
}

/// Working memory that outlives a compile.
#[derive(Default)]
pub struct Pairing {
    partners: Vec<Partner>,
    /// Positions go on from one program to the next, to save clearing this.
    registers: ByRegister<Touched>,
    first_position: u32,
    singles: Singles,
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
        let mut slots = self.singles.suiting(index, inst.dst);
        while slots != 0 {
            let slot = slots.trailing_zeros() as usize;
            slots &= slots - 1;
            let other = self.singles.lines[slot] as usize;
            let Line::Inst(single) = &mut earlier[other] else {
                continue;
            };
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
            self.singles.remove(slot);
            return self.record(inst, stays);
        }
        self.singles.push(index, inst.dst);
        self.record(inst, index);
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
            Class::Valu | Class::Transcendental | Class::VmemStore
                if inst.dst != Operand::EXEC_LO => {}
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
