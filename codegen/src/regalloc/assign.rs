//! Gives each operand of an ordinary instruction its register.

use std::hint::select_unpredictable;

use super::{Action, Edit, Location, NO_TEMP, NO_TUPLE, NOWHERE, Phase, Walk};
use crate::machine::{Inst, LabelId, Operand, RegisterSet, Role, Temp};

/// How far a hint is sought along parameters that are passed on to other parameters.
const MAX_HINT_HOPS: usize = 6;

/// The most results of one instruction. A wave's first instruction defines all its inputs.
const MAX_RESULTS: usize = 32;

/// The register that `def` must have. `shared` is the use that it would like to overwrite.
#[inline]
fn given_register(def: Operand, shared: Option<Operand>) -> Option<u8> {
    match shared {
        _ if def.has(Operand::FIXED) => Some(def.register),
        Some(tied) if tied.has(Operand::TIED) || tied.is(def) => Some(tied.register),
        _ => None,
    }
}

impl Walk<'_> {
    /// Assigns the instructions at `positions`, which liveness has listed from the last to the
    /// first.
    pub(super) fn run(&mut self, positions: &[u32]) {
        for &position in positions.iter().rev() {
            self.position = position;
            if !self.regular() {
                self.irregular();
            }
        }
    }

    /// The fast path, for an instruction with one result, no tuple and no spilled operand. Returns
    /// whether it applied.
    #[inline]
    fn regular(&mut self) -> bool {
        let (program, temps, file) = (&mut *self.program, &mut *self.temps, self.limits.file);
        let inst = &program.insts[self.position as usize];
        let Some([def, uses @ ..]) = inst.regular(&mut program.operands) else {
            return false;
        };
        let place = |operand: &Operand| {
            let index = operand.index_in(file, temps.len() - 1);
            (index, temps[index].register)
        };
        let places = [place(&uses[0]), place(&uses[1]), place(&uses[2])];
        if places[0].1 | places[1].1 | places[2].1 == NOWHERE {
            return false;
        }
        let mut shared = NOWHERE;
        for (operand, (index, register)) in uses.iter_mut().zip(places) {
            let is_own = operand.is_in(file);
            let flags = u8::from(is_own) * operand.flags;
            let dies = flags & Operand::LAST != 0;
            operand.register = select_unpredictable(is_own, register as u8, operand.register);
            // A temp may be read twice, and only one of those is its last use.
            temps[index].register |= u16::from(dies) * NOWHERE;
            self.occupied.remove_if(register as u8, dies);
            shared = select_unpredictable(flags & Operand::SHARES != 0, register, shared);
        }
        let (def, index) = (*def, inst.defs().start);
        if def.is_in(file) {
            let register = self.choose(def, u8::try_from(shared).ok());
            self.define_alone(index, def, register);
        }
        true
    }

    #[inline(never)]
    fn irregular(&mut self) {
        let inst = self.program.insts[self.position as usize];
        match inst.role {
            Role::Label => self.label(LabelId(inst.imm as u32)),
            Role::LoopEnd => drop(self.state.open_loops.pop()),
            _ => {
                if !inst.operands().is_empty() {
                    self.instruction(&inst);
                }
                if self.program.edge(&inst, self.limits.file).is_some() {
                    self.edge(&inst);
                }
            }
        }
    }

    #[inline(always)]
    fn define_alone(&mut self, index: usize, def: Operand, register: u8) {
        (self.program.operands[index].register, self.latest) = (register, register);
        self.define(def, register);
    }

    #[inline]
    pub(super) fn register_of(&self, temp: Temp) -> Option<u8> {
        u8::try_from(self.temps[temp.index()].register).ok()
    }

    #[inline]
    pub(super) fn occupy(&mut self, temp: Temp, register: u8) {
        self.temps[temp.index()].register = register.into();
        self.holders[usize::from(register)] = temp;
        self.occupied.insert(register);
        self.ever_used.insert(register);
    }

    #[inline]
    pub(super) fn release(&mut self, temp: Temp) {
        let register = std::mem::replace(&mut self.temps[temp.index()].register, NOWHERE);
        if let Ok(register) = u8::try_from(register) {
            self.occupied.remove(register);
        }
    }

    pub(super) fn copy_before(&mut self, register: u8, from: Location) {
        let action = Action::Copy {
            to: Location::Register(register),
            from,
        };
        self.ever_used.insert(register);
        self.note_displacement();
        self.result.edits.push(Edit {
            position: self.position,
            phase: Phase::Before,
            action,
        });
    }

    #[inline]
    fn instruction(&mut self, inst: &Inst) {
        let file = self.limits.file;
        let flags = self
            .read_in_place(inst)
            .unwrap_or_else(|| self.fetch_operands(inst));
        let mut shared = None;
        if flags & (Operand::LAST | Operand::SHARES | Operand::TIED) != 0 {
            for index in inst.uses() {
                let operand = self.program.operands[index];
                if operand.is_in(file) && operand.has(Operand::LAST) {
                    self.release(operand.temp());
                }
                if operand.is_in(file) && operand.has(Operand::SHARES | Operand::TIED) {
                    shared = Some(operand);
                }
            }
        }
        let firsts = {
            let mut groups = self.result_groups(inst);
            (groups.next(), groups.next())
        };
        let index = match firsts {
            (None, _) => return,
            (Some(index), None) => index,
            _ => return self.define_several(inst, shared),
        };
        let def = self.program.operands[index];
        let given = given_register(def, shared);
        if def.width == 1 {
            let shared = shared.map(|operand| operand.register);
            let register = given.unwrap_or_else(|| self.choose(def, shared));
            self.define_alone(index, def, register);
        } else {
            let first = given.unwrap_or_else(|| self.choose_for_tuple(inst, index));
            self.define_group(index, first);
        }
    }

    /// Where each of the instruction's results in this file starts among the operands. A tuple counts once.
    #[inline]
    fn result_groups(&self, inst: &Inst) -> impl Iterator<Item = usize> {
        inst.defs().filter(|&index| {
            let def = self.program.operands[index];
            def.is_in(self.limits.file) & (def.width != 0)
        })
    }

    fn define_group(&mut self, index: usize, first: u8) {
        let width = usize::from(self.program.operands[index].width);
        for (index, register) in (index..index + width).zip(first..=u8::MAX) {
            self.program.operands[index].register = register;
            self.define(self.program.operands[index], register);
        }
    }

    /// Results that are written at once get their room at once, as one run. One by one, making room
    /// for a later result could move or evict an earlier one, which does not exist yet.
    #[inline(never)]
    fn define_several(&mut self, inst: &Inst, mut shared: Option<Operand>) {
        let (mut locked, mut total) = (RegisterSet::default(), 0usize);
        let mut groups = arrayvec::ArrayVec::<_, MAX_RESULTS>::new();
        for index in self.result_groups(inst) {
            let def = self.program.operands[index];
            let width = usize::from(def.width);
            // Only the first result can be tied.
            let given = given_register(def, shared.take());
            let offset = total.next_multiple_of(self.limits.alignment(width));
            match given {
                Some(first) => locked = locked | RegisterSet::span(first.into(), width),
                None => total = offset + width,
            }
            groups.push((index, given, offset as u8));
        }
        let start = match total {
            0 => 0,
            _ => self.make_room(inst, total, locked),
        };
        for (index, given, offset) in groups {
            self.latest = given.unwrap_or(start + offset);
            self.define_group(index, self.latest);
        }
    }

    /// The registers that `inst` reads. Its uses must have been assigned.
    pub(super) fn registers_read(&self, inst: &Inst) -> RegisterSet {
        let mut read = RegisterSet::default();
        let uses = self.program.operands[inst.uses()].iter();
        uses.filter(|operand| operand.is_in(self.limits.file))
            .for_each(|operand| read.insert(operand.register));
        read
    }

    /// Fills in the registers of the uses. If each is in a register, and each tuple is in place, it
    /// returns the union of their flags.
    #[inline]
    fn read_in_place(&mut self, inst: &Inst) -> Option<u8> {
        let (mut rest, mut flags) = (&mut self.program.operands[inst.uses()], 0);
        while let Some(head) = rest.first() {
            let (width, is_own) = (usize::from(head.width), head.is_in(self.limits.file));
            let tuple = rest.split_off_mut(..width)?;
            if !is_own {
                continue;
            }
            let first = self.temps[tuple[0].temp().index()].register;
            let mut fits =
                (first != NOWHERE) & (usize::from(first) & (self.limits.alignment(width) - 1) == 0);
            for (offset, part) in (0..).zip(tuple) {
                let register = self.temps[part.temp().index()].register;
                fits &= register == first.wrapping_add(offset);
                (part.register, flags) = (register as u8, flags | part.flags);
            }
            if !fits {
                return None;
            }
        }
        Some(flags)
    }

    /// Reloads the uses that were spilled, and brings those of each tuple together. It does not
    /// collect their flags, so it returns all of them, which makes the caller look at each use.
    #[cold]
    fn fetch_operands(&mut self, inst: &Inst) -> u8 {
        let file = self.limits.file;
        let mut locked = RegisterSet::default();
        for index in inst.uses() {
            let operand = self.program.operands[index];
            if operand.is_in(file) && operand.width > 1 {
                locked = locked | self.gather_tuple(index, locked);
            }
        }
        let is_single = |operand: Operand| operand.is_in(file) && operand.width == 1;
        for &operand in self.program.operands[inst.uses()]
            .iter()
            .filter(|&&operand| is_single(operand))
        {
            self.register_of(operand.temp())
                .into_iter()
                .for_each(|register| locked.insert(register));
        }
        for index in inst.uses() {
            let operand = self.program.operands[index];
            if !is_single(operand) {
                continue;
            }
            let register = self.register_of(operand.temp()).unwrap_or_else(|| {
                let register = self.any_register(locked);
                let from = self.source(operand.temp());
                self.copy_before(register, from);
                self.occupy(operand.temp(), register);
                register
            });
            locked.insert(register);
            self.program.operands[index].register = register;
        }
        u8::MAX
    }

    #[inline(always)]
    pub(super) fn define(&mut self, def: Operand, register: u8) {
        if def.has(Operand::LAST) {
            return self.ever_used.insert(register);
        }
        self.occupy(def.temp(), register);
        let phi_target = self.temps[def.temp().index()].phi_target;
        if phi_target != NO_TEMP && self.temps[phi_target.index()].hint == NOWHERE {
            self.set_hint(phi_target, register);
        }
    }

    #[inline(never)]
    pub(super) fn set_hint(&mut self, parameter: Temp, register: u8) {
        let state = &mut self.temps[parameter.index()];
        state.hint = register.into();
        let until = state.last_edge;
        self.want(register, until);
    }

    /// Keeps other temps out of `register` before the position `until`, while there is room.
    pub(super) fn want(&mut self, register: u8, until: u32) {
        let wanted_until = &mut self.wanted_until[usize::from(register)];
        *wanted_until = if self.wanted.contains(register) {
            until.max(*wanted_until)
        } else {
            until
        };
        self.wanted.insert(register);
        self.next_expiry = self.next_expiry.min(until);
    }

    #[inline]
    pub(super) fn unwanted(&mut self, candidates: RegisterSet) -> RegisterSet {
        if self.position >= self.next_expiry {
            self.expire();
        }
        candidates - self.wanted
    }

    #[inline(never)]
    fn expire(&mut self) {
        self.next_expiry = u32::MAX;
        for register in self.wanted.iter() {
            match self.wanted_until[usize::from(register)] {
                until if until <= self.position => self.wanted.remove(register),
                until => self.next_expiry = self.next_expiry.min(until),
            }
        }
    }

    /// The first register outside `taken` of a parameter that `temp` flows into.
    #[inline]
    pub(super) fn hinted(&self, mut temp: Temp, taken: &RegisterSet) -> Option<u8> {
        for _ in 0..MAX_HINT_HOPS {
            temp = self.temps[temp.index()].phi_target;
            let hint = self.temps.get(temp.index())?.hint;
            if let Ok(register) = u8::try_from(hint)
                && !taken.contains(register)
            {
                return Some(register);
            }
        }
        None
    }

    #[inline]
    fn choose(&mut self, def: Operand, shared: Option<u8>) -> u8 {
        let temp = def.temp();
        let state = &self.temps[temp.index()];
        if (state.phi_target != NO_TEMP || state.tuple_operand != NO_TUPLE)
            && let Some(register) = self.preferred_register(temp)
        {
            return register;
        }
        if def.has(Operand::CONDITION)
            && let Some(register) = self
                .limits
                .condition_register
                .filter(|&register| !self.occupied.contains(register))
        {
            return register;
        }
        if self.position >= self.next_expiry {
            self.expire();
        }
        if let Some(register) = shared
            && self.free_word(register / 64) >> (register % 64) & 1 == 1
        {
            return register;
        }
        if self.limits.rotates
            && let Some(register) = self.next_in_rotation()
        {
            return register;
        }
        self.next_free(0, u64::MAX)
            .unwrap_or_else(|| self.any_register(RegisterSet::default()))
    }

    /// The free and unwanted registers among 64. Reading the whole set at once would stall the host
    /// CPU, which cannot forward its last store of one word to a larger load.
    #[inline]
    fn free_word(&self, word: u8) -> u64 {
        self.allowed.word(word) & !(self.occupied.word(word) | self.wanted.word(word))
    }

    /// The lowest register from `first` on that is free and unwanted, and has its bit in `pattern`.
    #[inline]
    fn next_free(&self, first: u8, pattern: u64) -> Option<u8> {
        let mut mask = pattern & u64::MAX << (first % 64);
        (first / 64..4).find_map(|word| {
            let bits = self.free_word(word) & std::mem::replace(&mut mask, pattern);
            (bits != 0).then(|| 64 * word + bits.trailing_zeros() as u8)
        })
    }

    #[inline(never)]
    fn preferred_register(&mut self, temp: Temp) -> Option<u8> {
        self.hinted(temp, &self.occupied)
            .or_else(|| self.place_in_tuple(temp))
    }

    /// The next free register in round-robin order, of the other parity than the last result. It
    /// stays within the occupancy step that is in use anyway.
    #[inline]
    fn next_in_rotation(&mut self) -> Option<u8> {
        while self.ever_used.has_any_from(self.rotation_end) {
            self.rotation_end += self.limits.step;
        }
        let other_parity = (u64::MAX / 3) << (!self.latest & 1);
        let within = |register: &u8| usize::from(*register) < self.rotation_end;
        let next = self
            .next_free(self.rotation_next, other_parity)
            .filter(within);
        let register = next.or_else(|| self.next_free(0, other_parity).filter(within))?;
        self.rotation_next = register.wrapping_add(1);
        Some(register)
    }

    /// Allows the registers of the next occupancy step. Returns whether there was one.
    pub(super) fn grow(&mut self) -> bool {
        let can_grow = self.allowed_end < self.limits.limit;
        self.allowed_end = (self.allowed_end + self.limits.step).min(self.limits.limit);
        self.allowed = self.limits.usable_below(self.allowed_end);
        can_grow
    }

    /// A register outside `taken`, if the limit allows one.
    pub(super) fn spare_register(&mut self, taken: RegisterSet) -> Option<u8> {
        loop {
            let free = self.allowed - taken;
            let found = self.unwanted(free).lowest().or_else(|| free.lowest());
            if found.is_some() || !self.grow() {
                return found;
            }
        }
    }

    #[cold]
    fn any_register(&mut self, locked: RegisterSet) -> u8 {
        self.spare_register(self.occupied | locked)
            .unwrap_or_else(|| self.evict_furthest(self.allowed - locked))
    }
}
