//! Liveness for one file, in one backward walk that ignores back edges.
//!
//! That is enough because loops are structured: a temp from outside a loop that is live anywhere in
//! it is live everywhere in it. Such a temp never has a last use inside, and is dropped at the
//! first label outside that does not need it.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::{NO_TEMP, TempState};
use crate::machine::{Edge, File, Inst, LabelId, Operand, Program, Role, Temp};

#[derive(Default)]
pub struct Liveness {
    /// The lists below are ranges of this.
    lists: Vec<Temp>,
    live_in: Vec<Range<usize>>,
    /// By edge: what only the taken side needs.
    dying: Vec<Range<usize>>,
    /// By label, for a loop: the most of its own temps that are live at once.
    peaks: Vec<usize>,
    /// The first `live_count` are live. Their marks are their indices plus `first_mark`.
    live: Vec<Temp>,
    live_count: usize,
    first_mark: u32,
    /// The loops around the current position, each with its first temp and its peak so far.
    loops: Vec<(Temp, usize)>,
    /// The first temp of the innermost loop, and how many from there on are live.
    first_local: Temp,
    local_count: usize,
    peak: usize,
}

impl Liveness {
    /// What the label needs, apart from temps that are live throughout the loop around it.
    pub fn live_in(&self, label: LabelId) -> &[Temp] {
        &self.lists[self.live_in[label.index()].clone()]
    }

    pub fn dying(&self, edge: usize) -> &[Temp] {
        &self.lists[self.dying[edge].clone()]
    }

    pub fn peak(&self, label: LabelId) -> usize {
        self.peaks[label.index()]
    }

    /// `positions` has the instructions that have to do with `file`.
    pub fn compute(
        &mut self,
        program: &mut Program,
        positions: &[u32],
        file: File,
        temps: &mut [TempState],
    ) {
        self.lists.clear();
        self.live.resize(self.live.len().max(temps.len()), NO_TEMP);
        (self.live_count, self.first_mark) = (0, 1);
        self.live_in.clear();
        self.live_in.resize(program.labels.len(), 0..0);
        self.dying.resize(program.edges.len(), 0..0);
        self.peaks.resize(program.labels.len(), 0);
        (self.first_local, self.local_count, self.peak) = (Temp(0), 0, 0);
        for position in positions.iter().rev().map(|&position| position as usize) {
            let inst = program.insts[position];
            if let Some([def, uses @ ..]) = inst.regular(&mut program.operands) {
                if def.is_in(file) && self.remove(def.temp(), temps) {
                    def.flags |= Operand::LAST;
                }
                for operand in uses {
                    let temp = Temp(operand.index_in(file, temps.len() - 1) as u32);
                    operand.flags |= u8::from(self.insert(temp, temps)) * Operand::LAST;
                }
                continue;
            }
            if let Some(edge) = program.edge(&inst, file) {
                self.edge(program, edge, inst.imm as usize, position, file, temps);
            }
            match inst.role {
                Role::Label => self.label(program, LabelId(inst.imm as u32), file, temps),
                Role::LoopEnd => {
                    let heads = program.labels[inst.imm as usize].heads;
                    self.loops
                        .push((self.first_local, std::mem::take(&mut self.peak)));
                    self.first_local = heads.map_or(Temp(0), |heads| heads.first_temp);
                }
                _ => self.instruction(&mut program.operands, &inst, position, file, temps),
            }
        }
    }

    /// Returns whether `temp` dies here.
    #[inline]
    fn insert(&mut self, temp: Temp, temps: &mut [TempState]) -> bool {
        let mark = &mut temps[temp.index()].mark;
        let is_new = *mark < self.first_mark;
        *mark = select_unpredictable(is_new, self.first_mark + self.live_count as u32, *mark);
        self.live[self.live_count] = temp;
        self.live_count += usize::from(is_new);
        let dies = is_new & (temp >= self.first_local);
        self.local_count += usize::from(dies);
        dies
    }

    /// Returns whether `temp` is dead here.
    #[inline]
    fn remove(&mut self, temp: Temp, temps: &mut [TempState]) -> bool {
        let (mark, is_local) = (temps[temp.index()].mark, temp >= self.first_local);
        let Some(index) = mark.checked_sub(self.first_mark) else {
            return is_local;
        };
        self.peak = self.peak.max(self.local_count);
        self.local_count -= usize::from(is_local);
        self.live_count -= 1;
        let moved = self.live[self.live_count];
        (self.live[index as usize], temps[moved.index()].mark) = (moved, mark);
        temps[temp.index()].mark = 0;
        false
    }

    #[inline(never)]
    fn instruction(
        &mut self,
        operands: &mut [Operand],
        inst: &Inst,
        position: usize,
        file: File,
        temps: &mut [TempState],
    ) {
        let mut first_def_feeds = NO_TEMP;
        for def in operands[inst.defs()]
            .iter_mut()
            .rev()
            .filter(|def| def.is_in(file))
        {
            first_def_feeds = temps[def.temp().index()].feeds;
            if self.remove(def.temp(), temps) {
                def.flags |= Operand::LAST;
            }
        }
        for (index, operand) in inst.uses().zip(&mut operands[inst.uses()]) {
            if !operand.is_in(file) {
                continue;
            }
            if self.insert(operand.temp(), temps) {
                operand.flags |= Operand::LAST;
            }
            if operand.has(Operand::TIED) {
                // The result has no say in its register, so its wish goes to this operand.
                temps[operand.temp().index()].feeds = first_def_feeds;
            }
            if operand.width != 1 {
                let state = &mut temps[operand.temp().index()];
                (state.tuple_operand, state.tuple_position) = (index as u32, position as u32);
            }
        }
    }

    #[inline(never)]
    fn edge(
        &mut self,
        program: &Program,
        edge: &Edge,
        index: usize,
        position: usize,
        file: File,
        temps: &mut [TempState],
    ) {
        let first_dying = self.lists.len();
        let label = &program.labels[edge.target.index()];
        let is_back_edge = position > label.position as usize;
        for entry in self.live_in[edge.target.index()].clone() {
            let temp = self.lists[entry];
            if self.insert(temp, temps) && edge.is_conditional {
                self.lists.push(temp);
            }
        }
        for (parameter, argument) in program.passed(edge, file) {
            let last_edge = &mut temps[parameter.index()].last_edge;
            *last_edge = (*last_edge).max(position as u32);
            if !argument.is_temp() {
                continue;
            }
            if self.insert(argument.temp(), temps) {
                self.lists.push(argument.temp());
            }
            // The nearest edge wins, unless a later one goes round the loop.
            let feeds = temps[argument.temp().index()].feeds;
            let feeds_own_loop =
                feeds != NO_TEMP && feeds <= argument.temp() && feeds >= self.first_local;
            if is_back_edge || !feeds_own_loop {
                temps[argument.temp().index()].feeds = parameter;
            }
        }
        self.dying[index] = first_dying..self.lists.len();
    }

    #[inline(never)]
    fn label(&mut self, program: &mut Program, id: LabelId, file: File, temps: &mut [TempState]) {
        let label = &program.labels[id.index()];
        for parameter in program.operands[label.parameters.clone()]
            .iter_mut()
            .filter(|operand| operand.is_in(file))
        {
            if self.remove(parameter.temp(), temps) {
                parameter.flags |= Operand::LAST;
            }
        }
        if label.heads.is_some() {
            let (outer_first, outer_peak) = self.loops.pop().unwrap_or_default();
            self.peaks[id.index()] = self.peak;
            let passing_through = self.live[..self.live_count]
                .iter()
                .filter(|&&temp| temp >= outer_first)
                .count();
            (self.first_local, self.peak) =
                (outer_first, outer_peak.max(self.peak + passing_through));
        }
        self.live_in[id.index()] = self.lists.len()..self.lists.len() + self.live_count;
        self.lists.extend_from_slice(&self.live[..self.live_count]);
        self.first_mark += std::mem::take(&mut self.live_count) as u32;
        self.local_count = 0;
    }
}
