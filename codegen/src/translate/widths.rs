//! Scalars that are not 32 bits wide.
//!
//! In a variable or an expression's value, a 64-bit scalar is two words, a 16-bit integer is
//! extended to a word, and an `f16` is the low half of one. Arithmetic instead takes *numbers*, one
//! value for each component: a pair for 64 bits, and an `f32` for an `f16`. This file converts
//! between the two forms.

use naga::{BinaryOperator, Expression, Handle, MathFunction, Scalar, ScalarKind, UnaryOperator};

use super::types::{Layout, Shape};
use super::{Scalars, Translator};
use crate::builder::Builder;
use crate::error::Result;
use crate::ir::{Op, Value};

const HALF_MAGNITUDES: u32 = 0x7fff_7fff;

/// The low half of `word`, extended to a word as a 16-bit integer of this kind.
pub fn extend(b: &mut Builder, word: Value, kind: ScalarKind) -> Value {
    b.bits_at(word, 0, 16, kind == ScalarKind::Sint)
}

/// A number as a scalar of this type. 64 bits stay a pair.
fn round_to(b: &mut Builder, number: Value, scalar: Scalar) -> Value {
    match (scalar.kind, scalar.width) {
        (ScalarKind::Float, 2) => {
            let float = b.narrow_float(number);
            b.unary(Op::FToHalf, float)
        }
        (ScalarKind::Float, 4) => b.narrow_float(number),
        (ScalarKind::Float, 8) => b.widen_float(number),
        (kind, 2) => extend(b, number, kind),
        (_, 8) => {
            let words = b.long_words(number);
            b.pair(words)
        }
        _ => number,
    }
}

impl Translator<'_> {
    /// A value for each component of `words`: a pair if it has 64 bits.
    #[inline(never)]
    pub(super) fn join(&mut self, words: Scalars, scalar: Scalar) -> Scalars {
        if scalar.width != 8 {
            return words;
        }
        self.generate(words.len() / 2, |this, index| {
            let halves = [0, 1].map(|half| this.at(words, 2 * index + half));
            this.b.pair(halves)
        })
    }

    /// Undoes [`Self::join`].
    pub(super) fn split(&mut self, components: Scalars) -> Scalars {
        if !self.b.is_pair(self.at(components, 0)) {
            return components;
        }
        let start = self.buffers.scalars.len();
        for index in components.range() {
            let component = self.buffers.scalars[index];
            self.buffers
                .scalars
                .extend_from_slice(self.b.func.words(&component));
        }
        self.scalars_since(start)
    }

    /// The value of an operand whose components are only moved, so that an `f16` need not be
    /// widened.
    #[inline]
    pub(super) fn components(&mut self, handle: Handle<Expression>) -> Result<Scalars> {
        let words = self.scalars(handle)?;
        Ok(if self.buffers.types.has_other_widths {
            self.join(words, self.scalar_type(handle))
        } else {
            words
        })
    }

    /// The value of an operand of arithmetic, as one number for each component.
    #[inline(always)]
    pub(super) fn numbers(&mut self, handle: Handle<Expression>) -> Result<Scalars> {
        let words = self.scalars(handle)?;
        Ok(if self.buffers.types.has_other_widths {
            self.widen(words, handle)
        } else {
            words
        })
    }

    #[inline(never)]
    fn widen(&mut self, words: Scalars, handle: Handle<Expression>) -> Scalars {
        let scalar = self.scalar_type(handle);
        let components = self.join(words, scalar);
        self.widen_halves(components, scalar)
    }

    pub(super) fn widen_halves(&mut self, components: Scalars, scalar: Scalar) -> Scalars {
        if scalar == Scalar::F16 {
            self.map([components], |b, [x]| b.unary(Op::HalfToF, x))
        } else {
            components
        }
    }

    /// Numbers as the words of a vector or matrix of `scalar`.
    pub(super) fn words_of_numbers(&mut self, numbers: Scalars, scalar: Scalar) -> Scalars {
        let components = self.map([numbers], |b, [x]| round_to(b, x, scalar));
        self.split(components)
    }

    /// The result of arithmetic as the words of the expression `handle`.
    #[inline]
    pub(super) fn result_words(
        &mut self,
        handle: Handle<Expression>,
        numbers: Scalars,
    ) -> Result<Scalars> {
        if self.buffers.types.has_other_widths {
            self.round(handle, numbers)
        } else {
            Ok(numbers)
        }
    }

    #[inline(never)]
    fn round(&mut self, handle: Handle<Expression>, numbers: Scalars) -> Result<Scalars> {
        let Shape::Struct(both) = self.shape_of(handle)? else {
            return Ok(self.words_of_numbers(numbers, self.scalar_type(handle)));
        };
        // `modf` and `frexp` give two vectors.
        let parts = [0, 1].map(|member| {
            let scalar = self
                .buffers
                .types
                .member(both, member, Layout::Packed)
                .0
                .scalar();
            self.words_of_numbers(
                numbers.part(member * numbers.len() / 2, numbers.len() / 2),
                scalar,
            )
        });
        let start = self.buffers.scalars.len();
        parts
            .iter()
            .for_each(|part| self.buffers.scalars.extend_from_within(part.range()));
        Ok(self.scalars_since(start))
    }

    /// The words of `expression`, if it is arithmetic on `f16` that GPUs do at that width.
    #[inline(never)]
    pub(super) fn half_arithmetic(
        &mut self,
        handle: Handle<Expression>,
    ) -> Result<Option<Scalars>> {
        if self.scalar_type(handle) != Scalar::F16 {
            return Ok(None);
        }
        Ok(Some(match self.frame.function.expressions[handle] {
            Expression::Unary {
                op: UnaryOperator::Negate,
                expr,
            } => self.on_halves(Op::HNeg, &[expr], None)?,
            Expression::Binary {
                op: BinaryOperator::Multiply,
                ..
            } => match self.factors(handle) {
                Some(factors) => self.on_halves(Op::HMul, &factors, None)?,
                None => return Ok(None),
            },
            Expression::Binary {
                op: op @ (BinaryOperator::Add | BinaryOperator::Subtract),
                left,
                right,
            } => {
                let negates = |operand: usize| (op == BinaryOperator::Subtract).then_some(operand);
                match (self.factors(left), self.factors(right)) {
                    (_, Some([x, y])) => self.on_halves(Op::HMulAdd, &[x, y, left], negates(1))?,
                    (Some([x, y]), _) => self.on_halves(Op::HMulAdd, &[x, y, right], negates(2))?,
                    _ => self.on_halves(Op::HAdd, &[left, right], negates(1))?,
                }
            }
            Expression::Math {
                fun,
                arg,
                arg1,
                arg2,
                ..
            } => match (fun, arg1, arg2) {
                (MathFunction::Min, Some(y), _) => self.on_halves(Op::HMin, &[arg, y], None)?,
                (MathFunction::Max, Some(y), _) => self.on_halves(Op::HMax, &[arg, y], None)?,
                (MathFunction::Fma, Some(y), Some(z)) => {
                    self.on_halves(Op::HMulAdd, &[arg, y, z], None)?
                }
                (MathFunction::Abs, ..) => {
                    let (x, mask) = (self.scalars(arg)?, self.b.constant(HALF_MAGNITUDES));
                    self.map([x], |b, [x]| b.binary(Op::And, x, mask))
                }
                _ => return Ok(None),
            },
            _ => return Ok(None),
        }))
    }

    /// `op` on `operands`, with the one at `negated` negated.
    fn on_halves(
        &mut self,
        op: Op,
        operands: &[Handle<Expression>],
        negated: Option<usize>,
    ) -> Result<Scalars> {
        let zero = self.gather(&[Value::ZERO]);
        let mut vectors = [zero; 3];
        for (vector, &operand) in vectors.iter_mut().zip(operands) {
            *vector = self.scalars(operand)?;
        }
        if let Some(index) = negated {
            vectors[index] = self.two_at_a_time(Op::HNeg, [vectors[index], zero, zero]);
        }
        Ok(self.two_at_a_time(op, vectors))
    }

    fn two_at_a_time(&mut self, op: Op, vectors: [Scalars; 3]) -> Scalars {
        let len = vectors.iter().fold(1, |len, vector| vector.len().max(len));
        let start = self.buffers.scalars.len();
        for index in (0..len).step_by(2) {
            let [lows, highs] =
                [index, index + 1].map(|index| vectors.map(|vector| self.at(vector, index)));
            if index + 1 < len {
                let both = self.b.on_two_halves(op, lows, highs);
                self.buffers.scalars.extend(both);
            } else {
                let last = self.b.on_half(op, lows);
                self.buffers.scalars.push(last);
            }
        }
        self.scalars_since(start)
    }
}
