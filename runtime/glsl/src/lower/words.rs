//! Blocks that naga sees as an array of words.
//!
//! That is the way out for whatever naga's types cannot describe: 8-bit members, matrices with
//! other strides than WGSL's, `scalar` layouts, and several blocks at one binding.

use naga::{AtomicFunction, Statement};

use super::layout::{Laid, Shape};
use super::*;

/// An address: `units * unit + offset` bytes into the array.
#[derive(Clone, Copy)]
pub struct Words<'a> {
    pub array: Value,
    /// An array in a uniform buffer must be of 16-byte vectors.
    pub is_of_quads: bool,
    /// A `uint` that is known only at run time.
    pub units: Option<Operand<'a>>,
    /// A power of two up to 16, so that the low bits of the address stay known.
    pub unit: u32,
    pub offset: u32,
}

impl Words<'_> {
    pub fn plus(self, bytes: u32) -> Self {
        Self {
            offset: self.offset.wrapping_add(bytes),
            ..self
        }
    }

    fn is_aligned(self) -> bool {
        self.unit >= 4 && self.offset.is_multiple_of(4)
    }

    /// Whether the value is a scalar, or a vector of small ones that fills whole words.
    pub fn can_store_at_once(self, ty: Type, laid: &Laid<'_>) -> bool {
        match (ty, &laid.shape) {
            (_, Shape::Scalar) => true,
            (Type::Numeric(vector), &Shape::Elements { stride, .. }) if matches!(stride, 1 | 2) => {
                !vector.is_matrix()
                    && self.is_aligned()
                    && (stride * u32::from(vector.rows)).is_multiple_of(4)
            }
            _ => false,
        }
    }
}

impl<'a> Lowerer<'a, '_> {
    /// `units * factor + addend`, without the operations that change nothing.
    fn scaled(&mut self, units: Option<Operand<'a>>, factor: u32, addend: u32) -> Operand<'a> {
        let Some(mut result) = units else {
            return self.uint(addend);
        };
        for (operator, operand, neutral) in
            [(Binary::Multiply, factor, 1), (Binary::Add, addend, 0)]
        {
            if operand != neutral {
                result = self.apply(operator, result, self.uint(operand));
            }
        }
        result
    }

    pub(super) fn advance(
        &mut self,
        words: Words<'a>,
        index: Operand<'a>,
        stride: u32,
    ) -> Words<'a> {
        if let Some(index) = index.bits() {
            return words.plus(stride.saturating_mul(index as u32));
        }
        let unit = words.unit.min(1 << stride.trailing_zeros().min(4));
        let index = self.convert(index, Scalar::U32);
        let mut units = self.scaled(Some(index), stride / unit, 0);
        if words.units.is_some() {
            let earlier = self.scaled(words.units, words.unit / unit, 0);
            units = self.apply(Binary::Add, earlier, units);
        }
        Words {
            units: Some(units),
            unit,
            ..words
        }
    }

    /// A pointer to the word that holds the address, and how many bits of it are below the address.
    pub(super) fn word_at(&mut self, words: Words<'a>) -> (Value, Operand<'a>) {
        // How many whole groups of `size` bytes come before the address, and how many bytes after them.
        let split = |this: &mut Self, size: u32| match words.unit >= size {
            true => (
                this.scaled(words.units, words.unit / size, words.offset / size),
                this.uint(words.offset % size),
            ),
            false => {
                let bytes = this.scaled(words.units, words.unit, words.offset);
                let groups = this.apply(Binary::ShiftRight, bytes, this.uint(size.ilog2()));
                (groups, this.apply(Binary::And, bytes, this.uint(size - 1)))
            }
        };
        let (index, mut bytes) = split(self, if words.is_of_quads { 16 } else { 4 });
        let mut pointer = self.access(words.array, index);
        if words.is_of_quads {
            let component = self.apply(Binary::ShiftRight, bytes, self.uint(2));
            (pointer, bytes) = (self.access(pointer, component), split(self, 4).1);
        }
        (pointer, self.apply(Binary::ShiftLeft, bytes, self.uint(3)))
    }

    fn load_word(&mut self, words: Words<'a>) -> Operand<'a> {
        let (pointer, shift) = self.word_at(words);
        let word = self.compute(Type::UINT, Expression::Load { pointer });
        if shift.bits() == Some(0) {
            word
        } else {
            self.apply(Binary::ShiftRight, word, shift)
        }
    }

    pub(super) fn load_from_words(&mut self, words: &Words<'a>, scalar: Scalar) -> Operand<'a> {
        let bits = match scalar.bits() {
            64 => self.build(Numeric::vector(Scalar::U32, 2), |this, half| {
                this.load_word(words.plus(4 * half))
            }),
            bits => {
                let word = self.load_word(*words);
                self.convert(word, Scalar::integer(bits, scalar.is_signed()))
            }
        };
        if scalar == Scalar::Bool {
            self.convert(bits, scalar)
        } else {
            self.regroup(bits, scalar)
        }
    }

    /// See [`Words::can_store_at_once`].
    pub(super) fn store_to_words(
        &mut self,
        words: &Words<'a>,
        global: Option<GlobalId>,
        mut value: Operand<'a>,
    ) -> Result<()> {
        if value.ty == Type::BOOL {
            value = self.convert(value, Scalar::U32);
        }
        let bits = value.numeric().scalar.bits() * u32::from(value.numeric().rows);
        if bits >= 32 {
            let all = self.regroup(value, Scalar::U32);
            for index in 0..bits / 32 {
                let ((pointer, _), word) =
                    (self.word_at(words.plus(4 * index)), self.part(all, index));
                let value = self.number(word);
                self.push(Statement::Store { pointer, value });
            }
            return Ok(());
        }
        // Other invocations may write the rest of the word at the same time.
        global.map(|global| self.note(Fact::AtomicWords(global)));
        let (pointer, shift) = self.word_at(*words);
        let unsigned = self.regroup(value, Scalar::integer(bits, false));
        let [own, mask] = [
            self.convert(unsigned, Scalar::U32),
            self.uint((1 << bits) - 1),
        ]
        .map(|low| self.apply(Binary::ShiftLeft, low, shift));
        let others = self.apply(Binary::Xor, mask, self.uint(!0));
        for (fun, operand) in [
            (AtomicFunction::And, others),
            (AtomicFunction::InclusiveOr, own),
        ] {
            let value = self.number(operand);
            self.push(Statement::Atomic {
                pointer,
                fun,
                value,
                result: None,
            });
        }
        Ok(())
    }

    /// The length of the array without a size that starts at `words`.
    pub(super) fn elements_after(&mut self, words: &Words<'a>, array: &Laid<'_>) -> Operand<'a> {
        let length = self.compute(Type::UINT, Expression::ArrayLength(words.array));
        let bytes = self.scaled(Some(length), 4, 0);
        let bytes = self.math(
            naga::MathFunction::Max,
            bytes.numeric(),
            &[bytes, self.uint(words.offset)],
        );
        let rest = self.apply(Binary::Subtract, bytes, self.uint(words.offset));
        let stride = match array.shape {
            Shape::Elements { stride, .. } => stride,
            _ => array.size,
        };
        self.apply(Binary::Divide, rest, self.uint(stride))
    }
}
