//! Operands that need consecutive registers.
//!
//! The parts of a tuple are temps of their own, so each is freed by itself. A part is steered to
//! its place when it is defined, and copied there if that fails.

use super::{Location, NO_TUPLE, Walk};
use crate::machine::{Inst, Operand, RegisterSet, Temp};

/// Moving a value out of the way costs more than copying one in, since it may have to move back.
const DISPLACEMENT_COST: usize = 3;

impl Walk<'_> {
    fn fits(&self, first: usize, width: usize) -> bool {
        let covers = |reserved: u8| (first..first + width).contains(&reserved.into());
        first.is_multiple_of(self.limits.alignment(width))
            && first + width <= self.allowed_end
            && !self.limits.reserved.is_some_and(covers)
    }

    fn is_vacant(&self, first: usize, width: usize) -> bool {
        self.fits(first, width)
            && (first..first + width).all(|register| !self.occupied.contains(register as u8))
    }

    fn vacant_run(&mut self, width: usize, locked: RegisterSet) -> Option<u8> {
        let free = self.allowed - self.occupied - locked;
        let alignment = self.limits.alignment(width);
        self.unwanted(free)
            .lowest_run(width, alignment)
            .or_else(|| free.lowest_run(width, alignment))
    }

    /// The index of the first operand of the tuple that `temp` is part of, and its place in it.
    fn tuple_of(&self, temp: Temp) -> Option<(usize, usize)> {
        let index = Some(self.temps[temp.index()].tuple_operand)
            .filter(|&index| index != NO_TUPLE)? as usize;
        let place = self.program.operands[..=index]
            .iter()
            .rev()
            .position(|operand| operand.width != 0)?;
        Some((index - place, place))
    }

    /// A vacant register for `temp` that suits the tuple in which it is next used.
    #[inline]
    pub(super) fn place_in_tuple(&mut self, temp: Temp) -> Option<u8> {
        let (index, place) = self.tuple_of(temp)?;
        let width = usize::from(self.program.operands[index].width);
        let parts = &self.program.operands[index..index + width];
        let starts = parts.iter().enumerate().filter_map(|(place, part)| {
            usize::from(self.register_of(part.temp())?).checked_sub(place)
        });
        let is_usable = |&first: &usize| {
            self.fits(first, width)
                && self.gathering_cost(parts, first) < DISPLACEMENT_COST + width
                && !self.occupied.contains((first + place) as u8)
        };
        let beside_others = starts
            .filter(is_usable)
            .min_by_key(|&first| self.gathering_cost(parts, first));
        let first = match beside_others {
            Some(first) => first as u8,
            None => self.vacant_run(width, RegisterSet::default())?,
        };
        let until = self.temps[temp.index()].tuple_position;
        (0..width as u8).for_each(|offset| self.want(first + offset, until));
        Some(first + place as u8)
    }

    fn gathering_cost(&self, parts: &[Operand], first: usize) -> usize {
        let cost =
            |(register, part): (usize, &Operand)| match self.occupied.contains(register as u8) {
                true if self.holders[register] == part.temp() => 0,
                true => DISPLACEMENT_COST + 1,
                false => 1,
            };
        (first..).zip(parts).map(cost).sum()
    }

    /// The first register of the run of `width` outside `locked` with the least `cost`.
    fn cheapest_run(
        &mut self,
        width: usize,
        locked: RegisterSet,
        cost: impl Fn(&Self, usize) -> usize,
    ) -> u8 {
        while self.allowed.len() < self.occupied.len() + width && self.grow() {}
        let locked = locked | self.limits.reserved_set();
        let starts = (0..=self.allowed_end - width).step_by(self.limits.alignment(width));
        let unlocked = starts.filter(|&first| {
            (first..first + width).all(|register| !locked.contains(register as u8))
        });
        unlocked
            .min_by_key(|&first| cost(self, first))
            .expect("an instruction's operands fit in the file") as u8
    }

    /// Empties `register`, without writing any of `locked`.
    fn vacate(&mut self, register: u8, locked: RegisterSet) {
        if !self.occupied.contains(register) {
            return;
        }
        let temp = self.holders[usize::from(register)];
        let Some(spare) = self.spare_register(self.occupied | locked) else {
            return self.evict(temp);
        };
        self.copy_before(spare, Location::Register(register));
        self.release(temp);
        self.occupy(temp, spare);
    }

    /// Brings the uses from `index` on together, and returns their registers.
    pub(super) fn gather_tuple(&mut self, index: usize, locked: RegisterSet) -> RegisterSet {
        let width = usize::from(self.program.operands[index].width);
        let first = self.cheapest_run(width, locked, |this, first| {
            this.gathering_cost(&this.program.operands[index..index + width], first)
        });
        let run = RegisterSet::span(first.into(), width);
        for (index, register) in (index..).zip(run.iter()) {
            if self.register_of(self.program.operands[index].temp()) != Some(register) {
                self.vacate(register, locked | run);
            }
        }
        for (index, register) in (index..).zip(run.iter()) {
            self.program.operands[index].register = register;
            let temp = self.program.operands[index].temp();
            let from = self.source(temp);
            if from != Location::Register(register) {
                self.copy_before(register, from);
            }
            // A part that has a register keeps it, so that no later edge has to move it back.
            if self.register_of(temp).is_none() {
                self.occupy(temp, register);
            }
        }
        run
    }

    /// The first register for the results from `index` on.
    pub(super) fn choose_for_tuple(&mut self, inst: &Inst, index: usize) -> u8 {
        let width = usize::from(self.program.operands[index].width);
        for (place, def) in self.program.operands[index..index + width]
            .iter()
            .enumerate()
        {
            let first = self
                .hinted(def.temp(), &self.occupied)
                .and_then(|hint| usize::from(hint).checked_sub(place));
            if let Some(first) = first.filter(|&first| self.is_vacant(first, width)) {
                return first as u8;
            }
        }
        self.make_room(inst, width, RegisterSet::default())
    }

    /// The first of `width` vacant registers outside `locked`, for results of `inst`.
    pub(super) fn make_room(&mut self, inst: &Inst, width: usize, locked: RegisterSet) -> u8 {
        self.vacant_run(width, locked).unwrap_or_else(|| {
            let first = self.cheapest_run(width, locked, |this, first| {
                (this.occupied & RegisterSet::span(first, width)).len()
            });
            let run = RegisterSet::span(first.into(), width);
            let locked = locked | run | self.registers_read(inst);
            run.iter()
                .for_each(|register| self.vacate(register, locked));
            first
        })
    }
}
