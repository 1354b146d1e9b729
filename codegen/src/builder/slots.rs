//! The current value of every scalar of every variable, with an undo log.
//!
//! The log makes a branch cost as much as the variables that it changes, not as all that exist.

use crate::ir::Value;

/// One scalar of a variable, or the version of an alias class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot(pub(super) u32);

impl Slot {
    pub fn plus(self, count: u32) -> Self {
        Self(self.0 + count)
    }
}

/// A stretch of code in which each slot's old value is logged only once.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Scope(u32);

#[derive(Clone, Copy)]
struct State {
    value: Value,
    logged_in: Scope,
    is_version: bool,
}

#[derive(Default)]
pub(super) struct Slots {
    /// Never shrinks, since the log may name slots that have been released.
    states: Vec<State>,
    in_use: u32,
    log: Vec<(Slot, State)>,
    /// Outside every construct this is the default, in which nothing is logged.
    pub scope: Scope,
    scopes_made: u32,
}

impl Slots {
    pub fn clear(&mut self) {
        self.states.clear();
        self.log.clear();
        (self.in_use, self.scope, self.scopes_made) = (0, Scope::default(), 0);
    }

    pub fn new_scope(&mut self) -> Scope {
        self.scopes_made += 1;
        Scope(self.scopes_made)
    }

    /// The slot that the next [`Self::push`] will give.
    pub fn next(&self) -> Slot {
        Slot(self.in_use)
    }

    pub fn push(&mut self, value: Value, is_version: bool) -> Slot {
        let slot = self.next();
        let state = State {
            value,
            logged_in: self.scope,
            is_version,
        };
        match self.states.get_mut(slot.0 as usize) {
            Some(released) => *released = state,
            None => self.states.push(state),
        }
        self.in_use += 1;
        slot
    }

    pub fn release_from(&mut self, first: Slot) {
        self.in_use = first.0;
    }

    #[inline]
    pub fn get(&self, slot: Slot) -> Value {
        self.states[slot.0 as usize].value
    }

    #[inline]
    pub fn values(&self, first: Slot, count: u32) -> impl Iterator<Item = Value> {
        self.states[first.0 as usize..][..count as usize]
            .iter()
            .map(|state| state.value)
    }

    pub fn is_version(&self, slot: Slot) -> bool {
        self.states[slot.0 as usize].is_version
    }

    #[inline]
    pub fn set(&mut self, slot: Slot, value: Value) {
        let state = &mut self.states[slot.0 as usize];
        if state.logged_in != self.scope {
            self.log.push((slot, *state));
            state.logged_in = self.scope;
        }
        state.value = value;
    }

    pub fn mark(&self) -> usize {
        self.log.len()
    }

    /// The slots set since `mark`, some perhaps twice.
    pub fn changed_since(&self, mark: usize) -> impl Iterator<Item = Slot> {
        self.log[mark..].iter().map(|&(slot, _)| slot)
    }

    /// Undoes every change since `mark`.
    pub fn rewind(&mut self, mark: usize) {
        for (slot, state) in self.log.drain(mark..).rev() {
            self.states[slot.0 as usize] = state;
        }
    }
}
