//! Labels and edges: where everything is on entering a label, and the copies that put it there.

use std::ops::Range;

use super::{IN_SLOT, Location, NOWHERE, Phase, Walk};
use crate::machine::{Edge, Inst, LabelId, Operand, Program, RegisterSet, Temp};

/// What is in registers on entering each label that an edge has reached, apart from parameters.
#[derive(Default)]
pub struct Entries {
    by_label: Vec<Option<(Range<usize>, RegisterSet)>>,
    residents: Vec<(Temp, u8)>,
    passed: Vec<(Temp, Operand)>,
}

impl Entries {
    pub fn clear(&mut self, program: &Program) {
        self.by_label.clear();
        self.by_label.resize(program.labels.len(), None);
        self.residents.clear();
    }
}

impl Walk<'_> {
    #[inline(never)]
    pub(super) fn label(&mut self, id: LabelId) {
        let (residents, taken) = self.state.entries.by_label[id.index()]
            .clone()
            .unwrap_or_default();
        let are_in_place = self.in_place_for.take() == Some(id);
        let kept = if are_in_place {
            taken
        } else {
            RegisterSet::default()
        };
        for register in (std::mem::replace(&mut self.occupied, kept) - kept).iter() {
            self.temps[self.holders[usize::from(register)].index()].register = NOWHERE;
        }
        for index in residents.take_while(|_| !are_in_place) {
            let (temp, register) = self.state.entries.residents[index];
            self.occupy(temp, register);
        }
        let label = &self.program.labels[id.index()];
        if label.heads.is_some() {
            self.state.open_loops.push(id);
        }
        for index in label.parameters.clone() {
            let parameter = self.program.operands[index];
            if parameter.is_in(self.limits.file)
                && let Location::Register(register) = self.parameter_location(parameter.temp())
            {
                self.program.operands[index] = parameter.fixed_in(register);
                self.define(parameter, register);
            }
        }
    }

    /// Where a parameter arrives, once the first edge to its label has been seen.
    fn parameter_location(&self, parameter: Temp) -> Location {
        u8::try_from(self.temps[parameter.index()].hint)
            .map_or(Location::Slot(parameter.0), Location::Register)
    }

    #[inline(never)]
    pub(super) fn edge(&mut self, inst: &Inst) {
        let index = inst.imm as usize;
        let edge = self.program.edges[index].clone();
        let mut passed = std::mem::take(&mut self.state.entries.passed);
        passed.clear();
        passed.extend(self.program.passed(&edge, self.limits.file));
        self.in_place_for = (!edge.is_conditional).then_some(edge.target);
        match self.state.entries.by_label[edge.target.index()].clone() {
            None => self.decide_entry(&edge, &passed),
            Some((residents, _)) => {
                for index in residents {
                    let (temp, register) = self.state.entries.residents[index];
                    if self.register_of(temp) != Some(register) {
                        let from = self.source(temp);
                        self.in_place_for = None;
                        self.state.moves.add(Location::Register(register), from);
                    }
                }
            }
        }
        for &(parameter, argument) in &passed {
            let from = argument
                .bits()
                .map_or_else(|| self.source(argument.temp()), Location::Constant);
            self.state
                .moves
                .add(self.parameter_location(parameter), from);
        }
        self.state.entries.passed = passed;
        if edge.is_conditional {
            for &temp in self.lives.dying(index) {
                self.release(temp);
            }
        }
        if self.state.moves.destinations().next().is_none() {
            return;
        }
        // Copies that disturb neither the branch nor the other path can come before it.
        let in_use = self.occupied | self.registers_read(inst);
        let is_vacant =
            |to: Location| matches!(to, Location::Register(register) if !in_use.contains(register));
        let needs_own_path = edge.is_conditional && !self.state.moves.destinations().all(is_vacant);
        let phase = if needs_own_path {
            Phase::OnEdge
        } else {
            Phase::Before
        };
        self.state
            .moves
            .resolve(self.position, phase, &mut self.result.edits);
    }

    /// The first edge to a label leaves everything where it is, and finds the parameters a place.
    fn decide_entry(&mut self, edge: &Edge, passed: &[(Temp, Operand)]) {
        let label = &self.program.labels[edge.target.index()];
        let (outer_temps, heads) = (label.outer_temps, label.heads);
        for temp in self.lives.live_in(edge.target.index()) {
            self.temps[temp.index()].needed_at = edge.target.0;
        }
        let (residents, mut taken) = (&mut self.state.entries.residents, self.occupied);
        let first = residents.len();
        for register in self.occupied.iter() {
            let temp = self.holders[usize::from(register)];
            let stays =
                (temp < outer_temps) | (self.temps[temp.index()].needed_at == edge.target.0);
            taken.remove_if(register, !stays);
            residents.push((temp, register));
            residents.truncate(residents.len() - usize::from(!stays));
        }
        if let Some(heads) = heads
            && let needed =
                (taken | self.limits.reserved_set()).len() + self.lives.peak(edge.target.index())
            && needed > self.limits.limit
        {
            taken = taken - self.spill_around_loop(heads, taken, needed - self.limits.limit);
            let residents = &mut self.state.entries.residents;
            residents.truncate(first);
            residents.extend(
                taken
                    .iter()
                    .map(|register| (self.holders[usize::from(register)], register)),
            );
        }
        let entries = &mut self.state.entries;
        entries.by_label[edge.target.index()] = Some((first..entries.residents.len(), taken));

        for &(parameter, argument) in passed {
            self.temps[parameter.index()].hint = NOWHERE;
            let register = argument
                .is_temp()
                .then(|| self.register_of(argument.temp()))
                .flatten();
            if let Some(register) = register.filter(|&register| !taken.contains(register)) {
                self.set_hint(parameter, register);
                taken.insert(register);
            }
        }
        for &(parameter, _) in passed {
            if self.temps[parameter.index()].hint == NOWHERE {
                self.place_parameter(parameter, &mut taken);
            }
        }
    }

    fn place_parameter(&mut self, parameter: Temp, taken: &mut RegisterSet) {
        let vacant = self
            .unwanted(self.allowed - *taken - self.occupied)
            .lowest();
        match self
            .hinted(parameter, taken)
            .or(vacant)
            .or_else(|| self.spare_register(*taken))
        {
            Some(register) => {
                self.set_hint(parameter, register);
                self.ever_used.insert(register);
                taken.insert(register);
            }
            None => {
                self.temps[parameter.index()].hint = IN_SLOT;
                self.give_slot(parameter);
            }
        }
    }
}
