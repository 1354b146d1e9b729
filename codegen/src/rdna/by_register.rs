//! A table with an entry for each operand code.

use std::ops::{Index, IndexMut};

use hotshade_isa::rdna::{Operand, Registers};

/// A power of two above every code, so that indexing needs no check.
const CODES: usize = 1024;

pub struct ByRegister<T>(Box<[T; CODES]>);

impl<T: Copy + Default> Default for ByRegister<T> {
    fn default() -> Self {
        Self(Box::new([T::default(); CODES]))
    }
}

impl<T> ByRegister<T> {
    /// The entries of these operands, or none if they are not registers.
    #[inline]
    pub fn span(&mut self, registers: Registers) -> &mut [T] {
        match registers.first.is_register() {
            true => &mut self.0[registers.codes()],
            false => &mut [],
        }
    }
}

impl<T> Index<Operand> for ByRegister<T> {
    type Output = T;

    #[inline]
    fn index(&self, operand: Operand) -> &T {
        &self.0[usize::from(operand.code()) % CODES]
    }
}

impl<T> IndexMut<Operand> for ByRegister<T> {
    #[inline]
    fn index_mut(&mut self, operand: Operand) -> &mut T {
        &mut self.0[usize::from(operand.code()) % CODES]
    }
}
