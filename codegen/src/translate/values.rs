//! What a naga expression evaluates to, and helpers that collect the scalars of such a value.

use std::ops::Range;

use super::Translator;
use crate::builder::Builder;
use crate::ir::Value;

/// Consecutive entries of [`Buffers::scalars`](super::Buffers): their number, and below it their
/// start. As one word, it is passed and returned in a register.
#[derive(Clone, Copy)]
pub struct Scalars(u64);

impl Scalars {
    pub const NONE: Self = Self(0);

    pub fn new(start: u32, len: u32) -> Self {
        Self(u64::from(len) << 32 | u64::from(start))
    }

    fn start(self) -> u32 {
        self.0 as u32
    }

    pub fn len(self) -> u32 {
        (self.0 >> 32) as u32
    }

    pub fn part(self, start: u32, len: u32) -> Self {
        Self::new(self.start() + start, len)
    }

    pub fn range(self) -> Range<usize> {
        self.start() as usize..self.start() as usize + self.len() as usize
    }
}

/// What a naga expression has come to.
#[derive(Clone, Copy, Default)]
pub enum Evaluated {
    #[default]
    NotYet,
    /// Out of scope, since a `continue` may jump over it.
    Skipped,
    Scalars(Scalars),
    /// An index into [`Buffers::places`](super::Buffers).
    Pointer(usize),
    /// A bulky value, at a place that does not change while the value is in scope.
    Stored(usize),
}

impl Translator<'_> {
    /// Component `index` of a vector. A scalar gives itself for any index, as if it were splatted.
    #[inline]
    pub(super) fn at(&self, scalars: Scalars, index: u32) -> Value {
        self.buffers.scalars[(scalars.start() + index.min(scalars.len() - 1)) as usize]
    }

    /// The scalars pushed since there were `start`.
    pub(super) fn scalars_since(&self, start: usize) -> Scalars {
        Scalars::new(start as u32, (self.buffers.scalars.len() - start) as u32)
    }

    #[inline]
    pub(super) fn gather(&mut self, values: &[Value]) -> Scalars {
        let start = self.buffers.scalars.len();
        self.buffers.scalars.extend_from_slice(values);
        self.scalars_since(start)
    }

    /// Collects `len` scalars from `make`. They must be consecutive, so `make` must not collect any
    /// itself.
    #[inline]
    pub(super) fn generate(
        &mut self,
        len: u32,
        mut make: impl FnMut(&mut Self, u32) -> Value,
    ) -> Scalars {
        let start = self.buffers.scalars.len();
        for index in 0..len {
            let value = make(self, index);
            self.buffers.scalars.push(value);
        }
        self.scalars_since(start)
    }

    /// Applies `operation` component by component.
    #[inline]
    pub(super) fn map<const N: usize>(
        &mut self,
        operands: [Scalars; N],
        mut operation: impl FnMut(&mut Builder, [Value; N]) -> Value,
    ) -> Scalars {
        let len = operands
            .iter()
            .fold(1, |len, operand| operand.len().max(len));
        self.generate(len, |this, index| {
            let mut values = [Value::ZERO; N];
            for (value, operand) in values.iter_mut().zip(operands) {
                *value = this.at(operand, index);
            }
            operation(this.b, values)
        })
    }
}
