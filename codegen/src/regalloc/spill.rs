//! Choosing what to evict, and giving spilled temps their slots.
//!
//! None of this costs anything until the first eviction. During the walk a slot goes by the number
//! of its temp; afterwards temps that are never live together get the same one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::{Action, Edit, Location, Phase, Walk};
use crate::machine::{LabelId, Loop, Operand, RegisterSet, Role, Temp};

/// A use after the current loop is further away than any in it.
const BEYOND_LOOP: u64 = 1 << 32;

/// Once this many temps are spilled, one search finds this many victims.
const BATCH: usize = 32;

#[derive(Default)]
pub struct Spills {
    /// The positions that use each temp are `uses[starts[temp]..starts[temp + 1]]`, in order.
    starts: Vec<u32>,
    uses: Vec<u32>,
    /// For each spilled temp, the first and last position at which its slot matters.
    spans: FxHashMap<u32, (u32, u32)>,
    /// The next to be evicted, the furthest last, each with its distance and its register then.
    victims: Vec<(u64, u8, Temp)>,
}

impl Spills {
    pub fn clear(&mut self) {
        self.starts.clear();
        self.spans.clear();
        self.victims.clear();
    }

    fn touch(&mut self, slot: u32, first: u32, last: u32) {
        let span = self.spans.entry(slot).or_insert((first, last));
        *span = (span.0.min(first), span.1.max(last));
    }
}

impl Walk<'_> {
    /// Where the value of `temp` can be read now.
    #[inline]
    pub(super) fn source(&mut self, temp: Temp) -> Location {
        self.register_of(temp)
            .map_or_else(|| self.reload_source(temp), Location::Register)
    }

    #[cold]
    fn reload_source(&mut self, temp: Temp) -> Location {
        if let Some(bits) = self.program.constants[temp.index()] {
            return Location::Constant(bits);
        }
        // The next iteration of a loop reads the slot again.
        let (loops, heads) = (&self.state.open_loops, |id: &LabelId| {
            self.program.labels[id.index()].heads
        });
        let own =
            loops.partition_point(|id| heads(id).is_some_and(|heads| heads.first_temp <= temp));
        let outermost = loops.get(own).and_then(heads);
        self.state.spills.touch(
            temp.0,
            self.position,
            outermost.map_or(self.position, |heads| heads.end),
        );
        Location::Slot(temp.0)
    }

    #[cold]
    pub(super) fn give_slot(&mut self, temp: Temp) {
        if self.program.constants[temp.index()].is_none() {
            self.state
                .spills
                .touch(temp.0, self.position, self.position);
        }
    }

    pub(super) fn evict(&mut self, temp: Temp) {
        self.give_slot(temp);
        self.release(temp);
        self.note_displacement();
    }

    /// Frees one of `candidates`, which are all occupied.
    #[cold]
    pub(super) fn evict_furthest(&mut self, candidates: RegisterSet) -> u8 {
        loop {
            let Some((_, register, temp)) = self.state.spills.victims.pop() else {
                self.choose_victims(candidates);
                continue;
            };
            if candidates.contains(register) && self.register_of(temp) == Some(register) {
                self.evict(temp);
                return register;
            }
        }
    }

    fn choose_victims(&mut self, candidates: RegisterSet) {
        self.index_uses();
        let mut victims = std::mem::take(&mut self.state.spills.victims);
        victims.extend(candidates.iter().map(|register| {
            let temp = self.holders[usize::from(register)];
            (self.distance(temp), register, temp)
        }));
        assert!(
            !victims.is_empty(),
            "an instruction's operands fit in the file"
        );
        let batch = if self.state.spills.spans.len() < BATCH {
            1
        } else {
            BATCH.min(victims.len().div_ceil(8))
        };
        let kept = victims.len() - batch;
        victims.select_nth_unstable(kept);
        victims.drain(..kept);
        victims.sort_unstable();
        self.state.spills.victims = victims;
    }

    /// Chooses up to `count` of `candidates` that the loop ahead does not use, and gives them spill
    /// slots.
    #[cold]
    pub(super) fn spill_around_loop(
        &mut self,
        heads: Loop,
        candidates: RegisterSet,
        count: usize,
    ) -> RegisterSet {
        let mut idle = RegisterSet::default();
        self.index_uses();
        let distances = candidates
            .iter()
            .map(|register| (self.distance(self.holders[usize::from(register)]), register));
        let mut furthest: BinaryHeap<(u64, u8)> = distances
            .filter(|&(distance, _)| distance > u64::from(heads.end - self.position))
            .collect();
        for (_, register) in std::iter::from_fn(|| furthest.pop()).take(count) {
            self.give_slot(self.holders[usize::from(register)]);
            idle.insert(register);
        }
        idle
    }

    /// How far off the next use of `temp` is. A constant seems further, since it needs no slot.
    fn distance(&self, temp: Temp) -> u64 {
        let spills = &self.state.spills;
        let uses = &spills.uses
            [spills.starts[temp.index()] as usize..spills.starts[temp.index() + 1] as usize];
        let (earlier, later) =
            uses.split_at(uses.partition_point(|&position| position <= self.position));
        let next = later.first().map_or(u32::MAX, |&position| position);
        let mut distance = u64::from(next - self.position);
        if let Some(label) = self
            .state
            .open_loops
            .last()
            .map(|id| &self.program.labels[id.index()])
            && let Some(heads) = label.heads.filter(|heads| next > heads.end)
        {
            let again = earlier.get(earlier.partition_point(|&position| position < label.position));
            distance = match again {
                Some(&again) => u64::from(heads.end - self.position + again - label.position),
                None => BEYOND_LOOP + distance,
            };
        }
        if self.program.constants[temp.index()].is_some() {
            4 * distance
        } else {
            distance
        }
    }

    fn for_each_use(&self, mut visit: impl FnMut(Temp, u32)) {
        let file = self.limits.file;
        for (position, inst) in (0..)
            .zip(&self.program.insts)
            .filter(|(_, inst)| inst.files & file.bit() != 0)
        {
            let arguments = self
                .program
                .edge(inst, file)
                .map_or(0..0, |edge| edge.arguments.clone());
            let uses = inst
                .uses()
                .chain(arguments)
                .map(|index| self.program.operands[index]);
            for operand in uses.filter(|operand| operand.is_in(file)) {
                visit(operand.temp(), position);
            }
        }
    }

    fn index_uses(&mut self) {
        if !self.state.spills.starts.is_empty() {
            return;
        }
        let mut starts = std::mem::take(&mut self.state.spills.starts);
        let mut uses = std::mem::take(&mut self.state.spills.uses);
        // Shifted by two, so that filling leaves each start where the one before it ends.
        starts.resize(self.program.temp_count() + 2, 0);
        self.for_each_use(|temp, _| starts[temp.index() + 2] += 1);
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        uses.resize(starts[starts.len() - 1] as usize, 0);
        self.for_each_use(|temp, position| {
            uses[starts[temp.index() + 1] as usize] = position;
            starts[temp.index() + 1] += 1;
        });
        (self.state.spills.starts, self.state.spills.uses) = (starts, uses);
    }

    /// Stores each spilled temp where it is defined, and numbers the slots.
    pub(super) fn place_spills(&mut self) {
        self.result.spills = self.state.spills.spans.len() as u32;
        self.result.slots = 0;
        if self.result.spills == 0 {
            return;
        }
        self.store_at_definitions();
        self.result
            .edits
            .sort_by_key(|edit| (edit.position, edit.phase));
        for edit in &self.result.edits {
            if let Action::Copy {
                to: Location::Slot(slot),
                ..
            } = edit.action
            {
                self.state.spills.touch(slot, edit.position, edit.position);
            }
        }
        let numbers = self.number_slots();
        for edit in &mut self.result.edits {
            if let Action::Copy { to, from } = &mut edit.action {
                for location in [to, from] {
                    if let Location::Slot(slot) = location {
                        *slot = numbers[slot];
                    }
                }
            }
        }
    }

    #[cold]
    fn store_at_definitions(&mut self) {
        let file = self.limits.file;
        for (position, inst) in (0..)
            .zip(&self.program.insts)
            .filter(|(_, inst)| inst.files & file.bit() != 0)
        {
            let is_label = inst.role == Role::Label;
            let defs = if is_label {
                self.program.labels[inst.imm as usize].parameters.clone()
            } else {
                inst.defs()
            };
            for def in self.program.operands[defs]
                .iter()
                .filter(|def| def.is_in(file))
            {
                let has_register = !is_label || def.has(Operand::FIXED);
                if has_register && self.state.spills.spans.contains_key(&def.payload) {
                    let action = Action::Copy {
                        to: Location::Slot(def.payload),
                        from: Location::Register(def.register),
                    };
                    self.result.edits.push(Edit {
                        position,
                        phase: Phase::After,
                        action,
                    });
                }
            }
        }
    }

    /// Gives the same slot to temps that are never live together, by a linear scan over their
    /// spans.
    #[cold]
    fn number_slots(&mut self) -> FxHashMap<u32, u32> {
        let mut spans: Vec<(u32, u32, u32)> = self
            .state
            .spills
            .spans
            .iter()
            .map(|(&slot, &(first, last))| (first, last, slot))
            .collect();
        spans.sort_unstable();
        let mut in_use: BinaryHeap<Reverse<(u32, u32)>> = BinaryHeap::new();
        let mut numbers = FxHashMap::default();
        for (first, last, slot) in spans {
            let number = match in_use.peek() {
                Some(&Reverse((end, number))) if end < first => {
                    in_use.pop();
                    number
                }
                _ => in_use.len() as u32,
            };
            in_use.push(Reverse((last, number)));
            numbers.insert(slot, number);
        }
        self.result.slots = in_use.len() as u32;
        numbers
    }
}
