//! Symbolic pointers: walking into them, and loading and storing the scalars there.

use super::types::{Layout, Shape};
use super::{Scalars, Translator, invalid};
use crate::builder::{AliasClass, Slot};
use crate::error::Result;
use crate::ir::{Address, MemoryId, Op, Value};

#[derive(Clone, Copy)]
pub enum Place {
    /// In the builder's slots: `first`, plus what the dynamic indices from `step` back add.
    Slots {
        first: Slot,
        step: Option<u32>,
    },
    Memory(InMemory),
    /// A texture, a sampler or a binding array: this [`element`](crate::abi::Tables::element) of
    /// `binding`, which indexes [`Buffers::bindings`](super::Buffers).
    Entry {
        binding: u32,
        element: Value,
    },
    /// Any amount of zeros.
    Zeros,
}

/// A place, and what is there.
#[derive(Clone, Copy)]
pub struct Pointee {
    pub place: Place,
    pub shape: Shape,
    pub words: u32,
}

#[derive(Clone, Copy)]
pub struct InMemory {
    pub at: Address,
    pub class: AliasClass,
    pub layout: Layout,
    /// In an array of buffers, which [element](crate::abi::Tables::element) it is.
    pub element: Option<Value>,
}

impl InMemory {
    pub fn new(memory: MemoryId, offset: u32, class: AliasClass) -> Self {
        let is_hosts = memory.buffer().is_some() || memory == MemoryId::IMMEDIATES;
        Self {
            at: Address {
                memory,
                base: Value::ZERO,
                offset,
            },
            class,
            layout: if is_hosts {
                Layout::Host
            } else {
                Layout::Packed
            },
            element: None,
        }
    }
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
        Self::Memory(InMemory::new(memory, offset, class))
    }

    pub fn layout(self) -> Layout {
        match self {
            Self::Memory(memory) => memory.layout,
            _ => Layout::Packed,
        }
    }

    #[inline]
    pub fn plus(self, bytes: u32) -> Self {
        match self {
            Self::Slots { first, step } => Self::Slots {
                first: first.plus(bytes / 4),
                step,
            },
            Self::Memory(memory) => Self::Memory(InMemory {
                at: memory.at.plus(bytes),
                ..memory
            }),
            Self::Entry { .. } | Self::Zeros => self,
        }
    }

    pub fn may_change(self) -> bool {
        matches!(
            self,
            Self::Slots { .. } | Self::Memory(InMemory { class: Some(_), .. })
        )
    }
}

impl Translator<'_> {
    #[inline(always)]
    pub(super) fn keep(&mut self, place: Place, shape: Shape) -> usize {
        let words = self.buffers.types.words(shape);
        self.buffers.places.push(Pointee {
            place,
            shape,
            words,
        });
        self.buffers.places.len() - 1
    }

    pub(super) fn place(&self, index: usize) -> Place {
        self.buffers.places[index].place
    }

    /// Whether the place was computed from `first` or a later value.
    pub(super) fn place_depends_on(&self, place: Place, first: Value) -> bool {
        match place {
            Place::Slots { step, .. } => {
                self.index_steps(step).any(|step| step.index.is_from(first))
            }
            Place::Memory(InMemory { at, element, .. }) => {
                at.base.is_from(first) || element.is_some_and(|element| element.is_from(first))
            }
            Place::Entry { element, .. } => element.is_from(first),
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
        if let Some(index) = self.b.func.bits(index)
            && let Some((part, offset)) = self.buffers.types.part(shape, index, place.layout())
        {
            return Ok((place.plus(offset), part));
        }
        let Some(elements) = self.buffers.types.elements(shape, place.layout()) else {
            if let (Place::Entry { binding, .. }, Shape::Bindings { element, .. }) = (place, shape)
            {
                return Ok((self.element_of(binding, index), self.shape(element)?));
            }
            if let (Place::Zeros, Shape::Bindings { element, .. }) = (place, shape) {
                return Ok((place, self.shape(element)?));
            }
            return Err(invalid("a struct cannot have a dynamic index"));
        };
        let last = elements.count.map_or(u32::MAX, |count| count - 1);
        let element = match place {
            Place::Zeros | Place::Entry { .. } => place,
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
            Place::Memory(memory @ InMemory { at, .. }) => {
                let is_safe = at.memory.buffer().is_some() || self.b.func.is_unchecked;
                let index = if is_safe {
                    index
                } else {
                    self.b.binary_with(Op::UMin, index, last)
                };
                Place::Memory(InMemory {
                    at: self.index_memory(at, index, elements.stride),
                    ..memory
                })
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

    /// Fills `choices` with each word offset that the indices may add, and when they do. An index
    /// out of range picks the last element, as it does in memory, so exactly one choice holds.
    fn list_choices(&mut self, mut next: Option<u32>) {
        let choices = &mut self.buffers.choices;
        choices.clear();
        choices.push((Value::TRUE, 0));
        while let Some(step) = next.map(|index| self.buffers.steps[index as usize]) {
            let inner = choices.len();
            for element in 0..step.count {
                let is_chosen = if element + 1 < step.count {
                    self.b.binary_with(Op::IEq, step.index, element)
                } else {
                    let last = self.b.constant(element);
                    self.b.binary(Op::ULe, last, step.index)
                };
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

    pub(super) fn list_leaves(&mut self, shape: Shape, layout: Layout) {
        self.buffers.leaves.clear();
        self.buffers
            .types
            .leaves(shape, layout, 0, &mut self.buffers.leaves);
    }

    #[inline]
    pub(super) fn load_slots(&mut self, first: Slot, words: u32) -> Scalars {
        let start = self.buffers.scalars.len() as u32;
        for value in self.b.values(first, words) {
            self.buffers.scalars.push(value);
        }
        Scalars::new(start, words)
    }

    #[inline]
    pub(super) fn store_slots(&mut self, first: Slot, scalars: Scalars) {
        for (word, &value) in (0..).zip(&self.buffers.scalars[scalars.range()]) {
            self.b.set(first.plus(word), value);
        }
    }

    pub(super) fn load_scalars(&mut self, place: Place, shape: Shape) -> Result<Scalars> {
        let words = self.buffers.types.words(shape);
        Ok(match place {
            Place::Slots { first, step: None } => self.load_slots(first, words),
            Place::Slots { first, step } => {
                self.list_choices(step);
                self.generate(words, |this, word| {
                    let (b, first) = (&mut *this.b, first.plus(word));
                    let choices = &this.buffers.choices;
                    let (others, last) = choices.split_at(choices.len() - 1);
                    others.iter().fold(
                        b.get(first.plus(last[0].1)),
                        |otherwise, &(condition, offset)| {
                            b.select(condition, b.get(first.plus(offset)), otherwise)
                        },
                    )
                })
            }
            Place::Memory(memory) => self.load_from_memory(memory, shape)?,
            Place::Zeros | Place::Entry { .. } => self.zeros(shape),
        })
    }

    pub(super) fn zeros(&mut self, shape: Shape) -> Scalars {
        if !self.buffers.types.has_boolean(shape) {
            let (start, words) = (self.buffers.scalars.len(), self.buffers.types.words(shape));
            self.buffers
                .scalars
                .resize(start + words as usize, Value::ZERO);
            return self.scalars_since(start);
        }
        self.list_leaves(shape, Layout::Packed);
        self.generate(self.buffers.types.words(shape), |this, index| {
            if this.buffers.leaves[index as usize].scalar == naga::Scalar::BOOL {
                Value::FALSE
            } else {
                Value::ZERO
            }
        })
    }

    pub(super) fn store_scalars(
        &mut self,
        place: Place,
        shape: Shape,
        scalars: Scalars,
    ) -> Result<()> {
        match place {
            Place::Slots { first, step: None } => self.store_slots(first, scalars),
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
            Place::Memory(memory) => self.store_to_memory(memory, shape, scalars)?,
            _ => {
                return Err(invalid("a store goes to read-only memory"));
            }
        }
        Ok(())
    }
}
