//! Control flow that the shader does not have, but that the hardware needs around an access.
//!
//! Helper lanes must not write memory. And an access takes one descriptor for the whole wave, so an
//! index into a binding array that differs between lanes needs a *waterfall loop*, which serves one
//! distinct value in each round.

use super::{Scalars, Translator};
use crate::builder::Slot;
use crate::error::Result;
use crate::ir::{Op, Value};

impl Translator<'_> {
    fn result_slots(&mut self, initial: impl IntoIterator<Item = Value>) -> Slot {
        let first = self.b.next_slot();
        for value in initial {
            self.b.new_slot(value);
        }
        first
    }

    fn take_results(&mut self, first: Slot, words: u32) -> Scalars {
        let results = self.generate(words, |this, word| this.b.get(first.plus(word)));
        self.b.release_slots(first);
        results
    }

    /// Keeps helper lanes from `write`. They get `otherwise` for its results.
    pub(super) fn unless_helper(
        &mut self,
        otherwise: &[Value],
        write: impl FnOnce(&mut Self) -> Result<Scalars>,
    ) -> Result<Scalars> {
        self.writes_memory = true;
        if !self.has_helpers {
            return write(self);
        }
        let first = self.result_slots(otherwise.iter().copied());
        let is_live = self.b.is_live();
        self.b.open_if(is_live);
        let results = write(self)?;
        self.store_slots(first, results);
        self.b.close();
        Ok(self.take_results(first, otherwise.len() as u32))
    }

    /// A waterfall loop: runs `access`, which gives this many `words`, once for each distinct value
    /// of `entries`. Lanes leave the loop as they are served.
    pub(super) fn waterfall<const N: usize>(
        &mut self,
        entries: [Value; N],
        words: u32,
        access: impl FnOnce(&mut Self, [Value; N]) -> Result<Scalars>,
    ) -> Result<Scalars> {
        if entries.iter().all(|entry| entry.is_constant()) {
            return access(self, entries);
        }
        let first = self.result_slots((0..words).map(|_| Value::ZERO));
        let rounds = self.b.open_loop();
        let (chosen, is_served) = self.choose_descriptors(entries, Op::ReadFirst, Value::ZERO);
        self.b.open_if(is_served);
        let results = access(self, chosen)?;
        self.store_slots(first, results);
        self.b.exit(rounds);
        self.b.close();
        self.b.close();
        Ok(self.take_results(first, words))
    }

    /// The same for a read of four words that needs whole quads: every lane stays for every round.
    pub(super) fn waterfall_in_quads(
        &mut self,
        entries: [Value; 2],
        read: impl FnOnce(&mut Self, [Value; 2]) -> Result<Scalars>,
    ) -> Result<Scalars> {
        if entries.iter().all(|entry| entry.is_constant()) {
            return read(self, entries);
        }
        let active = self.b.ballot(Value::TRUE);
        let first = self.result_slots([Value::ZERO; 4].into_iter().chain([active]));
        let waiting = first.plus(4);
        let rounds = self.b.open_loop();
        (0..5).for_each(|word| self.b.carry(first.plus(word)));
        let lane = self.b.unary(Op::TrailingZeros, self.b.get(waiting));
        let (chosen, is_served) = self.choose_descriptors(entries, Op::ReadLane, lane);
        let served = self.b.ballot(is_served);
        let others = self.b.unary(Op::Not, served);
        let rest = self.b.binary(Op::And, self.b.get(waiting), others);
        self.b.set(waiting, rest);
        let texel = read(self, chosen)?;
        let results = self.generate(4, |this, word| {
            this.b.select(
                is_served,
                this.at(texel, word),
                this.b.get(first.plus(word)),
            )
        });
        self.store_slots(first, results);
        let is_done = self.b.binary(Op::IEq, rest, Value::ZERO);
        self.b.exit_if(rounds, is_done);
        self.b.close();
        Ok(self.take_results(first, 4))
    }

    /// One lane's entries, and whether this lane has the same.
    fn choose_descriptors<const N: usize>(
        &mut self,
        entries: [Value; N],
        read: Op,
        lane: Value,
    ) -> ([Value; N], Value) {
        let chosen = entries.map(|entry| self.b.read_across(read, 0, entry, lane));
        let agrees = (0..N).fold(Value::TRUE, |agrees, index| {
            let is_same = self.b.binary(Op::IEq, entries[index], chosen[index]);
            self.b.binary(Op::And, agrees, is_same)
        });
        (chosen, agrees)
    }
}
