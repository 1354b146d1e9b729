//! A set of the registers of one file.

use std::ops::{BitAnd, BitOr, Sub};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct RegisterSet([u64; 4]);

impl RegisterSet {
    /// `count` registers from `first` on.
    #[inline]
    pub fn span(first: usize, count: usize) -> Self {
        Self::below(first + count) - Self::below(first)
    }

    #[inline]
    fn below(end: usize) -> Self {
        let word = |start: usize| !u64::MAX.unbounded_shl(end.saturating_sub(start) as u32);
        Self([word(0), word(64), word(128), word(192)])
    }

    #[inline]
    pub fn contains(&self, register: u8) -> bool {
        self.0[usize::from(register / 64)] >> (register % 64) & 1 == 1
    }

    #[inline]
    pub fn insert(&mut self, register: u8) {
        self.0[usize::from(register / 64)] |= 1 << (register % 64);
    }

    #[inline]
    pub fn remove(&mut self, register: u8) {
        self.0[usize::from(register / 64)] &= !(1 << (register % 64));
    }

    #[inline]
    pub fn lowest(&self) -> Option<u8> {
        let word = self.0.iter().position(|&word| word != 0)?;
        Some((64 * word) as u8 + self.0[word].trailing_zeros() as u8)
    }

    /// One more than the highest member.
    pub fn end(&self) -> u32 {
        let word = self.0.iter().rposition(|&word| word != 0);
        word.map_or(0, |word| 64 * word as u32 + self.0[word].ilog2() + 1)
    }

    /// Whether it has one of `first` and the registers after that in the same 64.
    #[inline]
    pub fn has_any_from(&self, first: usize) -> bool {
        self.0
            .get(first / 64)
            .is_some_and(|word| word >> (first % 64) != 0)
    }

    /// The members from `64 * index` on, as bits.
    #[inline]
    pub fn word(&self, index: u8) -> u64 {
        self.0[usize::from(index % 4)]
    }

    #[inline]
    pub fn remove_if(&mut self, register: u8, condition: bool) {
        self.0[usize::from(register / 64)] &= !(u64::from(condition) << (register % 64));
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = u8> {
        let (mut word, mut bits) = (0, self.0[0]);
        std::iter::from_fn(move || {
            while bits == 0 {
                word += 1;
                bits = *self.0.get(word)?;
            }
            let register = (64 * word) as u8 + bits.trailing_zeros() as u8;
            bits &= bits - 1;
            Some(register)
        })
    }

    /// The members that pass `test`.
    #[inline]
    pub fn filter(mut self, test: impl Fn(u8) -> bool) -> Self {
        for (word, first) in self.0.iter_mut().zip([0, 64, 128, 192]) {
            let mut rest = std::mem::take(word);
            while rest != 0 {
                let bit = rest.trailing_zeros();
                *word |= u64::from(test(first + bit as u8)) << bit;
                rest &= rest - 1;
            }
        }
        self
    }

    /// The lowest multiple of `alignment`, a power of two up to 8, with `width` members from there on.
    pub fn lowest_run(self, width: usize, alignment: usize) -> Option<u8> {
        let aligned = const { [u64::MAX, u64::MAX / 3, u64::MAX / 15, u64::MAX / 255] }
            [alignment.ilog2() as usize];
        (0..4).find_map(|word| {
            let next = self.0.get(word + 1).copied().unwrap_or(0);
            let (mut starts, mut length) = (u128::from(next) << 64 | u128::from(self.0[word]), 1);
            while length < width {
                let step = length.min(width - length);
                (starts, length) = (starts & starts >> step, length + step);
            }
            let starts = starts as u64 & aligned;
            (starts != 0).then(|| (64 * word) as u8 + starts.trailing_zeros() as u8)
        })
    }

    #[inline]
    fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|word| {
            combine(self.0[word], other.0[word])
        }))
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }
}

impl Sub for RegisterSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a & !b)
    }
}

#[cfg(test)]
mod tests {
    use super::RegisterSet;

    #[test]
    fn runs_cross_words_and_respect_alignment() {
        let set = RegisterSet::span(3, 2) | RegisterSet::span(61, 8) | RegisterSet::span(250, 6);
        assert_eq!(set.lowest_run(2, 1), Some(3));
        assert_eq!(set.lowest_run(2, 2), Some(62));
        assert_eq!(set.lowest_run(4, 4), Some(64));
        assert_eq!(set.lowest_run(8, 1), Some(61));
        assert_eq!(set.lowest_run(9, 1), None);
        assert_eq!(set.iter().count(), set.len());
        assert_eq!((set.iter().last(), set.end()), (Some(255), 256));
    }
}
