//! The scoped hash table of value numbering.
//!
//! Entries are chained in the order of insertion, so leaving a scope just pops them.

use crate::ir::{Inst, Value};

const NONE: u32 = u32::MAX;
const FEWEST_BITS: u32 = 7;
const MOST_FIRST_BITS: u32 = 12;

struct Entry {
    key: Inst,
    value: Value,
    next: u32,
}

/// Where a key belongs, until the table next changes.
pub struct Vacancy(usize);

#[derive(Default)]
pub struct ValueTable {
    heads: Vec<u32>,
    entries: Vec<Entry>,
    shift: u32,
}

impl ValueTable {
    /// `expected` is a guess at the number of values, which saves growing.
    pub fn clear(&mut self, expected: u64) {
        self.entries.clear();
        self.rebuild(expected.max(1).ilog2().clamp(FEWEST_BITS, MOST_FIRST_BITS));
    }

    #[inline]
    fn bucket(&self, key: &Inst) -> usize {
        (key.fingerprint() >> self.shift) as usize
    }

    #[inline]
    pub fn get(&self, key: &Inst) -> Option<Value> {
        self.find(key).ok()
    }

    #[inline(always)]
    pub fn find(&self, key: &Inst) -> Result<Value, Vacancy> {
        let bucket = self.bucket(key);
        let mut next = self.heads[bucket];
        while let Some(entry) = self.entries.get(next as usize) {
            if entry.key == *key {
                return Ok(entry.value);
            }
            next = entry.next;
        }
        Err(Vacancy(bucket))
    }

    #[inline]
    pub fn insert(&mut self, key: Inst, value: Value) {
        self.fill(Vacancy(self.bucket(&key)), key, value);
    }

    #[inline(always)]
    pub fn fill(&mut self, Vacancy(bucket): Vacancy, key: Inst, value: Value) {
        let next = std::mem::replace(&mut self.heads[bucket], self.entries.len() as u32);
        self.entries.push(Entry { key, value, next });
        if 2 * self.entries.len() > self.heads.len() {
            self.rebuild(self.heads.len().ilog2() + 2);
        }
    }

    pub fn mark(&self) -> usize {
        self.entries.len()
    }

    /// Forgets all that was inserted since `mark`.
    pub fn rewind(&mut self, mark: usize) {
        for index in (mark..self.entries.len()).rev() {
            let bucket = self.bucket(&self.entries[index].key);
            self.heads[bucket] = self.entries[index].next;
        }
        self.entries.truncate(mark);
    }

    #[cold]
    fn rebuild(&mut self, bits: u32) {
        self.shift = 64 - bits;
        self.heads.clear();
        self.heads.resize(1 << bits, NONE);
        for index in 0..self.entries.len() {
            let bucket = self.bucket(&self.entries[index].key);
            self.entries[index].next = std::mem::replace(&mut self.heads[bucket], index as u32);
        }
    }
}
