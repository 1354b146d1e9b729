//! Symbolic pointers: walking into them, and loading and storing the scalars there.

use super::types::{Layout, Shape};
use super::{Scalars, Translator};
use crate::builder::{AliasClass, Slot};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Address, MemoryId, Op, Value};

#[derive(Clone, Copy)]
pub enum Place {
    /// In the builder's slots: `first`, plus what the dynamic indices from `step` back add.
    Slots {
        first: Slot,
        step: Option<u32>,
    },
    Memory {
        at: Address,
        class: AliasClass,
    },
    /// Any amount of zeros.
    Zeros,
}

/// A dynamic index into a variable that lives in slots.
#[derive(Clone, Copy)]
pub struct IndexStep {
    index: Value,
    count: u32,
    stride_words: u32,
    previous: Option<u32>,
}

impl Place {
    pub fn in_memory(memory: MemoryId, offset: u32, class: AliasClass) -> Self {
        let at = Address {
            memory,
            base: Value::ZERO,
            offset,
        };
        Self::Memory { at, class }
    }

    pub fn layout(self) -> Layout {
        match self {
            Self::Memory { at, .. }
                if at.memory.buffer().is_some() || at.memory == MemoryId::IMMEDIATES =>
            {
                Layout::Host
            }
            _ => Layout::Packed,
        }
    }

    pub fn plus(self, bytes: u32) -> Self {
        match self {
            Self::Slots { first, step } => Self::Slots {
                first: first.plus(bytes / 4),
                step,
            },
            Self::Memory { at, class } => Self::Memory {
                at: at.plus(bytes),
                class,
            },
            Self::Zeros => self,
        }
    }

    pub fn may_change(self) -> bool {
        matches!(
            self,
            Self::Slots { .. } | Self::Memory { class: Some(_), .. }
        )
    }
}

impl Translator<'_> {
    pub(super) fn keep(&mut self, place: Place) -> u32 {
        self.buffers.places.push(place);
        self.buffers.places.len() as u32 - 1
    }

    pub(super) fn place(&self, index: u32) -> Place {
        self.buffers.places[index as usize]
    }

    /// Whether the place was computed from `first` or a later value.
    pub(super) fn place_depends_on(&self, place: Place, first: Value) -> bool {
        match place {
            Place::Slots { step, .. } => {
                self.index_steps(step).any(|step| step.index.is_from(first))
            }
            Place::Memory { at, .. } => at.base.is_from(first),
            Place::Zeros => false,
        }
    }

    /// The most words that a place's dynamic indices can add to its first slot.
    pub(super) fn index_reach(&self, place: Place) -> u32 {
        match place {
            Place::Slots { step, .. } => self
                .index_steps(step)
                .map(|step| (step.count - 1) * step.stride_words)
                .sum(),
            _ => 0,
        }
    }

    fn index_steps(&self, last: Option<u32>) -> impl Iterator<Item = IndexStep> {
        let step = |index: Option<u32>| index.map(|index| self.buffers.steps[index as usize]);
        std::iter::successors(step(last), move |later| step(later.previous))
    }

    /// The place and shape of member or element `index`. It never leaves the variable, except in a
    /// buffer, whose accesses are checked against the binding instead.
    pub(super) fn part(
        &mut self,
        place: Place,
        shape: Shape,
        index: Value,
    ) -> Result<(Place, Shape)> {
        let Some(elements) = self.buffers.types.elements(shape, place.layout()) else {
            let (Shape::Struct(handle), Some(index)) = (shape, self.b.func.bits(index)) else {
                return Err(Error::new(
                    ErrorKind::Invalid,
                    "a struct cannot have a dynamic index",
                ));
            };
            let (member, offset) = self.buffers.types.member(handle, index, place.layout());
            return Ok((place.plus(offset), member));
        };
        let last = elements.count.map_or(u32::MAX, |count| count - 1);
        if let Some(index) = self.b.func.bits(index) {
            return Ok((
                place.plus(index.min(last).saturating_mul(elements.stride)),
                elements.shape,
            ));
        }
        let element = match place {
            Place::Zeros => place,
            Place::Slots {
                first,
                step: previous,
            } => {
                let count = last.min(self.b.func.known(index).max) + 1;
                let stride_words = elements.stride / 4;
                self.buffers.steps.push(IndexStep {
                    index,
                    count,
                    stride_words,
                    previous,
                });
                Place::Slots {
                    first,
                    step: Some(self.buffers.steps.len() as u32 - 1),
                }
            }
            Place::Memory { at, class } => {
                let is_safe = at.memory.buffer().is_some() || self.b.func.is_unchecked;
                let index = if is_safe {
                    index
                } else {
                    self.b.binary_with(Op::UMin, index, last)
                };
                Place::Memory {
                    at: self.index_memory(at, index, elements.stride),
                    class,
                }
            }
        };
        Ok((element, elements.shape))
    }

    fn index_memory(&mut self, mut at: Address, mut index: Value, stride: u32) -> Address {
        // The constant of `i + 1` joins the offset, but only if `i` cannot be "negative".
        if let Some((variable, addend)) = self.b.func.with_constant(index, Op::IAdd)
            && let Some(largest) = self.b.func.known(variable).max.checked_add(addend)
            && largest.checked_mul(stride).is_some()
        {
            (at, index) = (at.plus(addend * stride), variable);
        }
        let scaled = self.b.binary_with(Op::IMul, index, stride);
        at.base = self.b.binary(Op::IAdd, at.base, scaled);
        at
    }

    /// Fills `choices` with each word offset that the indices may add, and when they do.
    fn list_choices(&mut self, mut next: Option<u32>) {
        let choices = &mut self.buffers.choices;
        choices.clear();
        choices.push((Value::TRUE, 0));
        while let Some(step) = next.map(|index| self.buffers.steps[index as usize]) {
            let inner = choices.len();
            for element in 0..step.count {
                let is_chosen = self.b.binary_with(Op::IEq, step.index, element);
                for choice in 0..inner {
                    let (condition, offset) = choices[choice];
                    let both = self.b.binary(Op::And, condition, is_chosen);
                    choices.push((both, offset + element * step.stride_words));
                }
            }
            choices.drain(..inner);
            next = step.previous;
        }
    }

    fn list_leaves(&mut self, shape: Shape, layout: Layout) {
        self.buffers.leaves.clear();
        self.buffers
            .types
            .leaves(shape, layout, 0, &mut self.buffers.leaves);
    }

    /// Whether each access must reach memory by itself, because others race with it.
    fn is_contended(&self, at: Address, shape: Shape) -> bool {
        let is_coherent = |index: usize| self.b.func.buffers[index].coherent;
        matches!(shape, Shape::Vector { atomic: true, .. })
            || at.memory.buffer().is_some_and(is_coherent)
    }

    pub(super) fn load_scalars(&mut self, place: Place, shape: Shape) -> Scalars {
        let words = self.buffers.types.words(shape);
        match place {
            Place::Slots { first, step: None } => {
                self.generate(words, |this, word| this.b.get(first.plus(word)))
            }
            Place::Slots { first, step } => {
                self.list_choices(step);
                self.generate(words, |this, word| {
                    // An index out of range gets the first choice.
                    let (b, first) = (&mut *this.b, first.plus(word));
                    this.buffers.choices[1..].iter().fold(
                        b.get(first),
                        |otherwise, &(condition, offset)| {
                            b.select(condition, b.get(first.plus(offset)), otherwise)
                        },
                    )
                })
            }
            Place::Memory { at, class } => {
                let is_contended = self.is_contended(at, shape);
                self.list_leaves(shape, place.layout());
                self.generate(words, |this, index| {
                    let leaf = this.buffers.leaves[index as usize];
                    let word = if is_contended {
                        this.b.atomic_load(at.plus(leaf.offset))
                    } else {
                        this.b.load(at.plus(leaf.offset), class, at.offset)
                    };
                    if leaf.boolean {
                        this.b.binary(Op::INe, word, Value::ZERO)
                    } else {
                        word
                    }
                })
            }
            Place::Zeros => {
                self.list_leaves(shape, Layout::Packed);
                self.generate(words, |this, index| {
                    if this.buffers.leaves[index as usize].boolean {
                        Value::FALSE
                    } else {
                        Value::ZERO
                    }
                })
            }
        }
    }

    pub(super) fn store_scalars(
        &mut self,
        place: Place,
        shape: Shape,
        scalars: Scalars,
    ) -> Result<()> {
        match place {
            Place::Slots { first, step: None } => {
                for (word, &value) in (0..).zip(&self.buffers.scalars[scalars.range()]) {
                    self.b.set(first.plus(word), value);
                }
            }
            Place::Slots { first, step } => {
                self.list_choices(step);
                for &(condition, offset) in &self.buffers.choices {
                    for (word, &value) in (offset..).zip(&self.buffers.scalars[scalars.range()]) {
                        let merged = self
                            .b
                            .select(condition, value, self.b.get(first.plus(word)));
                        self.b.set(first.plus(word), merged);
                    }
                }
            }
            Place::Memory {
                at,
                class: Some(class),
            } => {
                self.list_leaves(shape, place.layout());
                self.buffers.words.clear();
                for (leaf, &value) in self
                    .buffers
                    .leaves
                    .iter()
                    .zip(&self.buffers.scalars[scalars.range()])
                {
                    let word = if leaf.boolean {
                        self.b.word_of_bool(value)
                    } else {
                        value
                    };
                    self.buffers.words.push((leaf.offset, word));
                }
                if self.is_contended(at, shape) {
                    for &(offset, word) in &self.buffers.words {
                        self.b.atomic(Op::AtomicStore, at.plus(offset), class, word);
                    }
                } else {
                    self.b.store(at, class, &self.buffers.words);
                }
            }
            _ => {
                return Err(Error::new(
                    ErrorKind::Invalid,
                    "a store goes to read-only memory",
                ));
            }
        }
        Ok(())
    }
}
