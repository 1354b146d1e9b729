//! Loads, stores and atomics of scalars in memory.

use arrayvec::ArrayVec;
use naga::{AtomicFunction, Expression, Handle, ScalarKind};

use super::operators::by_kind;
use super::places::{InMemory, Place};
use super::types::{Layout, Leaf, Shape};
use super::widths::extend;
use super::{Evaluated, Scalars, Translator, invalid};
use crate::builder::Slot;
use crate::error::Result;
use crate::ir::{Address, Op, Value};

fn is_long_atomic(shape: Shape) -> bool {
    matches!(shape, Shape::Vector { atomic: true, scalar, .. } if scalar.width == 8)
}

impl InMemory {
    fn writable_class(self) -> Result<Slot> {
        self.class
            .ok_or_else(|| invalid("a write goes to read-only memory"))
    }

    fn is_half(self, leaf: Leaf) -> bool {
        leaf.scalar.width == 2 && self.layout == Layout::Host
    }
}

impl Translator<'_> {
    /// Whether each access must reach memory by itself, because others race with it.
    fn is_contended(&self, at: Address, shape: Shape) -> bool {
        let is_coherent = |index: usize| self.b.func.buffers[index].coherent;
        matches!(shape, Shape::Vector { atomic: true, .. })
            || at.memory.buffer().is_some_and(is_coherent)
    }

    /// Runs `access`, which gives this many `words`, at the address of `memory` in its own buffer.
    #[inline]
    fn at_address(
        &mut self,
        memory: InMemory,
        words: u32,
        access: impl FnOnce(&mut Self, Address) -> Result<Scalars>,
    ) -> Result<Scalars> {
        let Some(element) = memory.element else {
            return access(self, memory.at);
        };
        self.waterfall([element], words, |this, [element]| {
            let base = this.b.pair([memory.at.base, element]);
            access(this, Address { base, ..memory.at })
        })
    }

    /// The same for an access that others see, which helpers skip.
    fn write_at_address(
        &mut self,
        memory: InMemory,
        for_helpers: &[Value],
        write: impl FnOnce(&mut Self, Address) -> Result<Scalars>,
    ) -> Result<Scalars> {
        let write = |this: &mut Self| this.at_address(memory, for_helpers.len() as u32, write);
        if memory.at.memory.buffer().is_some() {
            self.unless_helper(for_helpers, write)
        } else {
            write(self)
        }
    }

    pub(super) fn load_from_memory(&mut self, memory: InMemory, shape: Shape) -> Result<Scalars> {
        let words = self.buffers.types.words(shape);
        self.at_address(memory, words, |this, at| {
            if is_long_atomic(shape) {
                let words = this.b.long_atomic(Op::AtomicLoad, at, None, &[]);
                return Ok(this.gather(&words));
            }
            let is_contended = this.is_contended(at, shape);
            let load = |this: &mut Self, word: Address, first_offset: u32| {
                if is_contended {
                    this.b.atomic_load(word)
                } else {
                    this.b.load(word, memory.class, first_offset)
                }
            };
            this.list_leaves(shape, memory.layout);
            Ok(this.generate(words, |this, index| {
                let leaf = this.buffers.leaves[index as usize];
                if memory.is_half(leaf) {
                    let (word, shift) = this.word_around(at.plus(leaf.offset));
                    let word = load(this, word, at.offset.min(word.offset));
                    let half = this.b.binary(Op::UShr, word, shift);
                    return if leaf.scalar.kind == ScalarKind::Float {
                        half
                    } else {
                        extend(this.b, half, leaf.scalar.kind)
                    };
                }
                let word = load(this, at.plus(leaf.offset), at.offset);
                if leaf.scalar.kind == ScalarKind::Bool {
                    this.b.binary(Op::INe, word, Value::ZERO)
                } else {
                    word
                }
            }))
        })
    }

    /// The word that holds the 16 bits at `at`, and how many bits are below them.
    fn word_around(&mut self, at: Address) -> (Address, Value) {
        if self.b.has_aligned_base(at) {
            return (
                Address {
                    offset: at.offset & !3,
                    ..at
                },
                Value::small(8 * (at.offset & 2)),
            );
        }
        let (own, element) = self.b.func.split_element(at);
        let byte = self.b.binary_with(Op::IAdd, own.base, own.offset);
        let word = self.b.binary_with(Op::And, byte, !3);
        let base = element.map_or(word, |element| self.b.pair([word, element]));
        // A shift takes only the low five bits of its count.
        (
            Address {
                base,
                offset: 0,
                ..at
            },
            self.b.binary_with(Op::Shl, byte, 3),
        )
    }

    pub(super) fn store_to_memory(
        &mut self,
        memory: InMemory,
        shape: Shape,
        scalars: Scalars,
    ) -> Result<()> {
        let class = memory.writable_class()?;
        let store = |this: &mut Self, at: Address| {
            if is_long_atomic(shape) {
                let data = this.b.tuple(&this.buffers.scalars[scalars.range()]);
                this.b.atomic(Op::AtomicStore, at, class, data);
                return Ok(Scalars::NONE);
            }
            this.list_leaves(shape, memory.layout);
            this.store_halves_and_list_words(memory, at, class, scalars);
            if this.is_contended(at, shape) {
                for &(offset, word) in &this.buffers.words {
                    this.b.atomic(Op::AtomicStore, at.plus(offset), class, word);
                }
            } else {
                this.b.store(at, class, &this.buffers.words);
            }
            Ok(Scalars::NONE)
        };
        self.write_at_address(memory, &[], store).map(drop)
    }

    /// Two halves that fill a word count as one. Any other is stored alone, to spare its neighbour.
    fn store_halves_and_list_words(
        &mut self,
        memory: InMemory,
        at: Address,
        class: Slot,
        scalars: Scalars,
    ) {
        let (b, buffers) = (&mut *self.b, &mut *self.buffers);
        buffers.words.clear();
        let mut leaves = buffers
            .leaves
            .iter()
            .zip(&buffers.scalars[scalars.range()])
            .peekable();
        while let Some((&leaf, &value)) = leaves.next() {
            if !memory.is_half(leaf) {
                let word = if leaf.scalar.kind == ScalarKind::Bool {
                    b.word_of_bool(value)
                } else {
                    value
                };
                buffers.words.push((leaf.offset, word));
                continue;
            }
            let starts_word =
                b.has_aligned_base(at) && at.plus(leaf.offset).offset.is_multiple_of(4);
            match leaves.next_if(|(next, _)| starts_word && next.offset == leaf.offset + 2) {
                Some((_, &high)) => buffers
                    .words
                    .push((leaf.offset, b.binary(Op::PackHalves, value, high))),
                None => b.store_half(at.plus(leaf.offset), class, value),
            }
        }
    }

    pub(super) fn atomic(
        &mut self,
        pointer: Handle<Expression>,
        function: AtomicFunction,
        value: Handle<Expression>,
        result: Option<Handle<Expression>>,
    ) -> Result<()> {
        let (Place::Memory(memory), _) = self.pointee(pointer)? else {
            return Err(invalid("an atomic must be in memory"));
        };
        let class = memory.writable_class()?;
        let scalar = self.scalar_type(value);
        let operand = self.scalars(value)?;
        let mut data: ArrayVec<Value, 4> = self.buffers.scalars[operand.range()]
            .iter()
            .copied()
            .collect();
        let mut for_helpers = [Value::ZERO; 2];
        let op = match function {
            AtomicFunction::Subtract if scalar.kind == ScalarKind::Float => {
                data[0] = self.b.unary(Op::FNeg, data[0]);
                Op::AtomicFAdd
            }
            AtomicFunction::Add => {
                by_kind(scalar.kind, [Op::AtomicAdd, Op::AtomicAdd, Op::AtomicFAdd])
            }
            AtomicFunction::Subtract => Op::AtomicSub,
            AtomicFunction::And => Op::AtomicAnd,
            AtomicFunction::InclusiveOr => Op::AtomicOr,
            AtomicFunction::ExclusiveOr => Op::AtomicXor,
            AtomicFunction::Min if scalar.kind == ScalarKind::Sint => Op::AtomicIMin,
            AtomicFunction::Min => Op::AtomicUMin,
            AtomicFunction::Max if scalar.kind == ScalarKind::Sint => Op::AtomicIMax,
            AtomicFunction::Max => Op::AtomicUMax,
            AtomicFunction::Exchange { compare: None } => Op::AtomicSwap,
            AtomicFunction::Exchange {
                compare: Some(expected),
            } => {
                // A helper succeeds, so that a loop of retries ends.
                let expected = self.scalars(expected)?;
                for_helpers = [0, 1].map(|word| self.at(expected, word));
                data.extend(for_helpers.into_iter().take(operand.len() as usize));
                Op::AtomicCompareSwap
            }
        };
        let for_helpers = &for_helpers[..operand.len() as usize];
        let old = self.write_at_address(memory, for_helpers, |this, at| {
            if scalar.width == 8 {
                let old = this.b.long_atomic(op, at, Some(class), &data);
                return Ok(this.gather(&old));
            }
            let data = this.b.tuple(&data);
            let old = this.b.atomic(op, at, class, data);
            Ok(this.gather(&[old]))
        })?;
        let mut words: ArrayVec<Value, 3> =
            self.buffers.scalars[old.range()].iter().copied().collect();
        if op == Op::AtomicCompareSwap {
            let exchanged =
                words
                    .iter()
                    .zip(for_helpers)
                    .fold(Value::TRUE, |all, (&old, &expected)| {
                        let is_same = self.b.binary(Op::IEq, old, expected);
                        self.b.binary(Op::And, all, is_same)
                    });
            words.push(exchanged);
        }
        if let Some(result) = result {
            let words = self.gather(&words);
            self.define(result, Evaluated::Scalars(words));
        }
        Ok(())
    }

    pub(super) fn array_length(&mut self, pointer: Handle<Expression>) -> Result<Scalars> {
        let (Place::Memory(memory), Shape::Array { stride, .. }) = self.pointee(pointer)? else {
            return Err(invalid(
                "only an array in a buffer has a length at run time",
            ));
        };
        let header = memory.at.offset;
        let bytes = self.buffer_bytes(memory)?;
        let at_least_header = self.b.binary_with(Op::UMax, bytes, header);
        let array_bytes = self.b.binary_with(Op::ISub, at_least_header, header);
        let stride = self.b.constant(stride);
        let length = self.b.unsigned_divide(array_bytes, stride).0;
        Ok(self.gather(&[length]))
    }
}
