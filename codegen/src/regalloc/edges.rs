//! Labels and edges: where everything is on entering a label, and the copies that put it there.

use super::{IN_SLOT, Location, NOWHERE, Phase, Walk};
use crate::machine::{Edge, Inst, LabelId, Operand, Program, RegisterSet, Temp};

/// What is in registers on entering a label, apart from parameters.
#[derive(Clone, Copy, Default)]
struct Entry {
    taken: RegisterSet,
    /// Where the holder of register 0 is in [`Entries::holders`].
    first_holder: u32,
    placement: Placement,
}

/// Names a history of moving, evicting and reloading temps. Two paths with the same one agree on
/// where each temp is that both have, so an edge need not compare them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Placement(u32);

/// The entries of the labels that an edge has reached.
#[derive(Default)]
pub struct Entries {
    /// By label, an index into `reached` or beyond it.
    by_label: Vec<u32>,
    reached: Vec<Entry>,
    holders: Vec<Temp>,
    passed: Vec<(Temp, Operand)>,
    placements: u32,
}

impl Entries {
    pub fn clear(&mut self, program: &Program) {
        self.by_label.clear();
        self.by_label.resize(program.labels.len(), u32::MAX);
        self.reached.clear();
        self.holders.clear();
        self.placements = 0;
    }

    #[inline]
    fn of(&self, label: LabelId) -> Option<&Entry> {
        self.reached.get(self.by_label[label.index()] as usize)
    }

    #[inline]
    fn holder(&self, entry: &Entry, register: u8) -> Temp {
        self.holders[entry.first_holder as usize + usize::from(register)]
    }

    fn new_placement(&mut self) -> Placement {
        self.placements += 1;
        Placement(self.placements)
    }
}

impl Walk<'_> {
    /// Call this whenever a temp leaves its register while it is live, or gets another.
    pub(super) fn note_displacement(&mut self) {
        self.placement = self.state.entries.new_placement();
    }

    #[inline(never)]
    pub(super) fn label(&mut self, id: LabelId) {
        let entry = self.state.entries.of(id).copied().unwrap_or_default();
        let are_in_place = self.in_place_for.take() == Some(id);
        let kept = if are_in_place {
            entry.taken
        } else {
            RegisterSet::default()
        };
        for register in (self.occupied - kept).iter() {
            self.temps[self.holders[usize::from(register)].index()].register = NOWHERE;
        }
        for register in (entry.taken - kept).iter() {
            let temp = self.state.entries.holder(&entry, register);
            self.temps[temp.index()].register = register.into();
            self.holders[usize::from(register)] = temp;
        }
        (self.occupied, self.placement) = (entry.taken, entry.placement);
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
        match self.state.entries.of(edge.target) {
            None => self.decide_entry(&edge, &passed),
            Some(entry) if entry.placement == self.placement => {}
            Some(&entry) => self.move_into_place(&entry),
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

    fn move_into_place(&mut self, entry: &Entry) {
        for register in entry.taken.iter() {
            let temp = self.state.entries.holder(entry, register);
            if self.register_of(temp) != Some(register) {
                let from = self.source(temp);
                self.in_place_for = None;
                self.state.moves.add(Location::Register(register), from);
            }
        }
    }

    /// The registers whose temps are live at `label`.
    fn needed_at(&self, label: LabelId) -> RegisterSet {
        let mut needed = RegisterSet::default();
        for &temp in self.lives.live_in(label.index()) {
            if let Some(register) = self.register_of(temp) {
                needed.insert(register);
            }
        }
        let outer_temps = self.program.labels[label.index()].outer_temps;
        if outer_temps == Temp(0) {
            return needed;
        }
        let is_outer = |register: u8| self.holders[usize::from(register)] < outer_temps;
        needed | (self.occupied - needed).filter(is_outer)
    }

    /// The first edge to a label leaves everything where it is, and finds the parameters a place.
    fn decide_entry(&mut self, edge: &Edge, passed: &[(Temp, Operand)]) {
        let (mut taken, mut placement) = (self.needed_at(edge.target), self.placement);
        if let Some(heads) = self.program.labels[edge.target.index()].heads
            && let needed =
                (taken | self.limits.reserved_set()).len() + self.lives.peak(edge.target.index())
            && needed > self.limits.limit
        {
            taken = taken - self.spill_around_loop(heads, taken, needed - self.limits.limit);
            placement = self.state.entries.new_placement();
        }
        let entries = &mut self.state.entries;
        entries.by_label[edge.target.index()] = entries.reached.len() as u32;
        entries.reached.push(Entry {
            taken,
            first_holder: entries.holders.len() as u32,
            placement,
        });
        let holders = &self.holders[..taken.end() as usize];
        entries.holders.extend_from_slice(holders);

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
