//! Liveness for both files, in one backward walk that ignores back edges. On its way it deletes the
//! instructions that selection folded into all their users.
//!
//! That is enough because loops are structured: a temp from outside a loop that is live anywhere in
//! it is live everywhere in it. Such a temp never has a last use inside, and is dropped at the
//! first label outside that does not need it.

use std::ops::Range;

use super::{FILES, NO_TEMP, TempState};
use crate::machine::{Edge, File, Inst, Label, Operand, Program, Role, Temp};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    /// No later instruction reads it, on any path.
    Unused,
    Dead,
    Live,
}

/// What liveness found out about one file.
#[derive(Default)]
pub struct LiveSets {
    /// The lists below are ranges of this.
    lists: Vec<Temp>,
    live_in: Vec<Range<u32>>,
    /// By edge: what only the taken side needs.
    dying: Vec<Range<u32>>,
    /// By label, for a loop: the most of its own temps that are live at once.
    peaks: Vec<u32>,
}

impl LiveSets {
    /// What the label needs, apart from temps that are live throughout the loop around it.
    pub fn live_in(&self, label: usize) -> &[Temp] {
        self.list(&self.live_in[label])
    }

    pub fn dying(&self, edge: usize) -> &[Temp] {
        self.list(&self.dying[edge])
    }

    pub fn peak(&self, label: usize) -> usize {
        self.peaks[label] as usize
    }

    fn list(&self, range: &Range<u32>) -> &[Temp] {
        &self.lists[range.start as usize..range.end as usize]
    }

    fn clear(&mut self, program: &Program) {
        self.lists.clear();
        self.live_in.clear();
        self.live_in.resize(program.labels.len(), 0..0);
        self.dying.resize(program.edges.len(), 0..0);
        self.peaks.resize(program.labels.len(), 0);
    }
}

#[derive(Default)]
pub struct Liveness {
    lives: [LiveSets; FILES],
    /// For each file, the instructions that have to do with it, from the last to the first.
    positions: [Vec<u32>; FILES],
    position_counts: [usize; FILES],
    marks: Vec<Mark>,
    logs: Vec<[Temp; FILES]>,
    /// For each loop around the walk: the first temp and the peaks of the code around it.
    loops: Vec<(Temp, [u32; FILES])>,
}

/// What is live where the walk is.
struct Live<'a> {
    /// By temp. The last stands for all operands that are no temps, and is always live.
    marks: &'a mut [Mark],
    /// For each file, what has become live since its last label. Some of it is dead again.
    logs: &'a mut [[Temp; FILES]],
    logged: [u32; FILES],
    /// The first temp of the innermost loop, how many from there on are live, and the most so far.
    first_local: Temp,
    locals: [u32; FILES],
    peaks: [u32; FILES],
}

fn grow<T: Clone>(buffer: &mut Vec<T>, len: usize, filler: T) -> &mut [T] {
    buffer.resize(buffer.len().max(len), filler);
    buffer
}

impl Liveness {
    /// The positions of the instructions that have to do with `file`, from the last to the first.
    pub fn of(&self, file: File) -> (&LiveSets, &[u32]) {
        let file = usize::from(file.0);
        let positions = &self.positions[file][..self.position_counts[file]];
        (&self.lives[file], positions)
    }

    pub fn compute(&mut self, program: &mut Program, temps: &mut [TempState]) {
        self.lives.iter_mut().for_each(|lives| lives.clear(program));
        self.marks.clear();
        self.marks.resize(program.temp_count() + 1, Mark::Unused);
        self.marks[program.temp_count()] = Mark::Live;
        // A temp is logged again only if it is defined again, and an instruction does that to at most one.
        let most_logged = self.marks.len() + program.insts.len();
        let mut live = Live {
            marks: &mut self.marks,
            logs: grow(&mut self.logs, most_logged, [NO_TEMP; FILES]),
            logged: [0; FILES],
            first_local: Temp(0),
            locals: [0; FILES],
            peaks: [0; FILES],
        };
        let [scalar, vector] = &mut self.positions;
        let positions = [scalar, vector].map(|list| grow(list, program.insts.len(), 0));
        let mut counts = [0; FILES];
        let (labels, operands) = (&program.labels[..], &mut program.operands[..]);
        // Nothing after the last effect cares which lanes are active.
        let (mut next_is_kept, mut lanes_matter) = (true, false);
        for (position, inst) in program.insts.iter_mut().enumerate().rev() {
            if let Some(operands) = inst.regular(operands) {
                next_is_kept = live.regular(operands);
            } else {
                let is_needed = match inst.role {
                    Role::Pure => false,
                    Role::Prefix => next_is_kept,
                    Role::Mask => lanes_matter,
                    Role::Edge => {
                        let edge = &program.edges[inst.imm as usize];
                        lanes_matter |= edge.is_conditional;
                        let target = &labels[edge.target.index()];
                        let jump = (position as u32, inst.imm as usize, edge);
                        live.edge(jump, target, operands, temps, &mut self.lives);
                        true
                    }
                    Role::Label => {
                        let label = (inst.imm as usize, &labels[inst.imm as usize]);
                        live.label(label, operands, &mut self.loops, &mut self.lives);
                        true
                    }
                    Role::LoopEnd => {
                        let heads = labels[inst.imm as usize].heads;
                        let outer = (live.first_local, std::mem::take(&mut live.peaks));
                        self.loops.push(outer);
                        live.first_local = heads.map_or(Temp(0), |heads| heads.first_temp);
                        lanes_matter = true;
                        true
                    }
                    Role::Effect => {
                        lanes_matter = true;
                        true
                    }
                    Role::Deleted => {
                        next_is_kept = true;
                        continue;
                    }
                };
                next_is_kept = live.instruction(inst, is_needed, position as u32, operands, temps);
            }
            if !next_is_kept {
                (inst.role, inst.files) = (Role::Deleted, 0);
                continue;
            }
            for file in 0..FILES {
                positions[file][counts[file]] = position as u32;
                counts[file] += usize::from(inst.files >> file & 1);
            }
        }
        self.position_counts = counts;
    }
}

impl Live<'_> {
    /// Returns whether `temp` dies here. The host cannot predict that, so nothing branches on it.
    #[inline(always)]
    fn insert(&mut self, temp: Temp, file: usize) -> bool {
        let is_new = std::mem::replace(&mut self.marks[temp.index()], Mark::Live) != Mark::Live;
        self.logs[self.logged[file] as usize][file] = temp;
        self.logged[file] += u32::from(is_new);
        let dies = is_new & (temp >= self.first_local);
        self.locals[file] += u32::from(dies);
        dies
    }

    /// The same as [`Self::insert`] for each, with the counts in the host's registers.
    #[inline]
    fn insert_all(&mut self, temps: &[Temp], file: usize) {
        let (marks, first_local) = (&mut *self.marks, self.first_local);
        let (logs, mut logged) = (&mut *self.logs, self.logged[file] as usize);
        let mut locals = self.locals[file];
        for &temp in temps {
            if marks[temp.index()] != Mark::Live {
                (marks[temp.index()], logs[logged][file]) = (Mark::Live, temp);
                logged += 1;
                locals += u32::from(temp >= first_local);
            }
        }
        (self.logged[file], self.locals[file]) = (logged as u32, locals);
    }

    #[inline(always)]
    fn read(&mut self, operand: &mut Operand) {
        let temp = operand.temp_or(Temp(self.marks.len() as u32 - 1));
        operand.flags |= u8::from(self.insert(temp, operand.file_index())) * Operand::LAST;
    }

    #[inline(always)]
    fn define(&mut self, def: &mut Operand) {
        let (mark, file) = (&mut self.marks[def.temp().index()], def.file_index());
        let is_local = def.temp() >= self.first_local;
        if *mark == Mark::Live {
            *mark = Mark::Dead;
            self.peaks[file] = self.peaks[file].max(self.locals[file]);
            self.locals[file] -= u32::from(is_local);
        } else {
            def.flags |= u8::from(is_local) * Operand::LAST;
        }
    }

    /// Returns whether the instruction is kept.
    #[inline(always)]
    fn regular(&mut self, [def, uses @ ..]: &mut [Operand; 4]) -> bool {
        if self.marks[def.temp().index()] == Mark::Unused {
            return false;
        }
        self.define(def);
        uses.iter_mut().for_each(|operand| self.read(operand));
        true
    }

    /// Returns whether the instruction is kept. It is if it `is_needed`, or if a result is.
    #[inline(always)]
    fn instruction(
        &mut self,
        inst: &Inst,
        is_needed: bool,
        position: u32,
        operands: &mut [Operand],
        temps: &mut [TempState],
    ) -> bool {
        let (defs, uses) = operands[inst.operands()].split_at_mut(inst.defs().len());
        let is_used =
            |def: &Operand| def.is_temp() && self.marks[def.temp().index()] != Mark::Unused;
        if !is_needed && !defs.iter().any(is_used) {
            return false;
        }
        for def in defs.iter_mut().filter(|def| def.is_temp()) {
            self.define(def);
        }
        for (index, operand) in (inst.uses().start as u32..).zip(uses) {
            self.read(operand);
            if operand.width != 1 && operand.is_temp() {
                let state = &mut temps[operand.temp().index()];
                (state.tuple_operand, state.tuple_position) = (index, position);
            }
            if operand.has(Operand::TIED) && operand.is_temp() {
                // The result has no say in its register, so its wish goes to this operand.
                let result = defs.iter().find(|def| def.file() == operand.file());
                temps[operand.temp().index()].phi_target =
                    result.map_or(NO_TEMP, |def| temps[def.temp().index()].phi_target);
            }
        }
        true
    }

    #[inline(never)]
    fn edge(
        &mut self,
        (position, index, edge): (u32, usize, &Edge),
        target: &Label,
        operands: &[Operand],
        temps: &mut [TempState],
        lives: &mut [LiveSets; FILES],
    ) {
        let firsts = [0, 1].map(|file| lives[file].lists.len() as u32);
        for (file, lives) in lives.iter_mut().enumerate() {
            let logged = self.logged[file] as usize;
            self.insert_all(lives.live_in(edge.target.index()), file);
            if edge.is_conditional {
                let new = self.logs[logged..self.logged[file] as usize].iter();
                let local = |temp: &Temp| *temp >= self.first_local;
                lives.lists.extend(new.map(|row| row[file]).filter(local));
            }
        }
        let parameters = &operands[target.parameters.clone()];
        for (parameter, argument) in parameters.iter().zip(&operands[edge.arguments.clone()]) {
            let last_edge = &mut temps[parameter.temp().index()].last_edge;
            *last_edge = (*last_edge).max(position);
            if !argument.is_temp() {
                continue;
            }
            let (temp, file) = (argument.temp(), argument.file_index());
            if self.insert(temp, file) {
                lives[file].lists.push(temp);
            }
            // The nearest edge wins, unless a later one goes round the loop.
            let phi_target = &mut temps[temp.index()].phi_target;
            if position > target.position || !(self.first_local..=temp).contains(phi_target) {
                *phi_target = parameter.temp();
            }
        }
        for (lives, first) in lives.iter_mut().zip(firsts) {
            lives.dying[index] = first..lives.lists.len() as u32;
        }
    }

    #[inline(never)]
    fn label(
        &mut self,
        (index, label): (usize, &Label),
        operands: &mut [Operand],
        loops: &mut Vec<(Temp, [u32; FILES])>,
        lives: &mut [LiveSets; FILES],
    ) {
        for parameter in &mut operands[label.parameters.clone()] {
            self.define(parameter);
        }
        for (file, lives) in lives.iter_mut().enumerate() {
            if label.files >> file & 1 == 0 {
                continue;
            }
            let (first, logged) = (lives.lists.len(), std::mem::take(&mut self.logged[file]));
            let mut kept = 0;
            for index in 0..logged as usize {
                let temp = self.logs[index][file];
                self.logs[kept][file] = temp;
                let mark = std::mem::replace(&mut self.marks[temp.index()], Mark::Dead);
                kept += usize::from(mark == Mark::Live);
            }
            lives
                .lists
                .extend(self.logs[..kept].iter().map(|row| row[file]));
            let end = first + kept;
            (lives.live_in[index], self.locals[file]) = (first as u32..end as u32, 0);
        }
        if label.heads.is_some() {
            let (outer_first, outer_peaks) = loops.pop().unwrap_or_default();
            for (file, lives) in lives.iter_mut().enumerate() {
                lives.peaks[index] = self.peaks[file];
                let live_in = lives.live_in(index).iter();
                let passing_through = live_in.filter(|&&temp| temp >= outer_first).count();
                self.peaks[file] = outer_peaks[file].max(self.peaks[file] + passing_through as u32);
            }
            self.first_local = outer_first;
        }
    }
}
