//! Puts copies that happen at once into an order, in linear time.

use rustc_hash::FxHashMap;

use super::{Action, Edit, Location, Phase};

/// The slot that breaks a cycle through memory.
const SPARE_SLOT: u32 = u32::MAX;

#[derive(Default)]
pub struct ParallelCopy {
    copies: Vec<(Location, Location)>,
    /// For each destination that is still to be written: its source, and how many still read it.
    pending: FxHashMap<Location, (Location, u32)>,
    cycle: Vec<Location>,
}

impl ParallelCopy {
    #[inline]
    pub fn add(&mut self, to: Location, from: Location) {
        if to != from {
            self.copies.push((to, from));
        }
    }

    pub fn destinations(&self) -> impl Iterator<Item = Location> {
        self.copies.iter().map(|&(to, _)| to)
    }

    /// Appends the copies to `edits`, and forgets them.
    pub fn resolve(&mut self, position: u32, phase: Phase, edits: &mut Vec<Edit>) {
        let mut emit = |action: Action| {
            edits.push(Edit {
                position,
                phase,
                action,
            })
        };
        match self.copies[..] {
            [] => return,
            [(to, from)] => emit(Action::Copy { to, from }),
            _ => self.order(emit),
        }
        self.copies.clear();
    }

    #[inline(never)]
    fn order(&mut self, mut emit: impl FnMut(Action)) {
        self.pending
            .extend(self.copies.iter().map(|&(to, from)| (to, (from, 0))));
        for (_, from) in &self.copies {
            self.pending
                .entry(*from)
                .and_modify(|(_, readers)| *readers += 1);
        }
        for &(mut to, _) in &self.copies {
            while let Some(&(from, 0)) = self.pending.get(&to) {
                emit(Action::Copy { to, from });
                self.pending.remove(&to);
                self.pending
                    .entry(from)
                    .and_modify(|(_, readers)| *readers -= 1);
                to = from;
            }
        }
        // What is left are cycles, in which each location takes from the next.
        for &(mut to, _) in &self.copies {
            self.cycle.clear();
            while let Some((from, _)) = self.pending.remove(&to) {
                self.cycle.push(to);
                to = from;
            }
            rotate(&self.cycle, &mut emit);
        }
    }
}

fn rotate(cycle: &[Location], emit: &mut impl FnMut(Action)) {
    let through_memory = cycle
        .iter()
        .any(|location| matches!(location, Location::Slot(_)));
    let spare = Location::Slot(SPARE_SLOT);
    if through_memory {
        emit(Action::Copy {
            to: spare,
            from: cycle[0],
        });
    }
    for pair in cycle.windows(2) {
        emit(match (pair[0], pair[1]) {
            (Location::Register(a), Location::Register(b)) if !through_memory => Action::Swap(a, b),
            (to, from) => Action::Copy { to, from },
        });
    }
    if through_memory {
        emit(Action::Copy {
            to: cycle[cycle.len() - 1],
            from: spare,
        });
    }
}
