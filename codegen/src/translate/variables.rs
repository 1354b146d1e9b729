//! Where variables live, and moving whole values, bulky ones too, between places.

use super::places::{InMemory, Place, Pointee};
use super::summary::Usage;
use super::types::Shape;
use super::{Evaluated, Translator, Variable, invalid};
use crate::error::Result;
use crate::ir::Value;

/// A copy takes this much at a time.
const COPY_WORDS: u32 = 16;

impl Translator<'_> {
    /// Makes a `private` or `function` variable. Without an initial value it is zero.
    pub(super) fn declare_variable(
        &mut self,
        shape: Shape,
        usage: Usage,
        initial: Option<Evaluated>,
    ) -> Result<Variable> {
        let place = if !usage.indexed && !self.buffers.types.is_bulky(shape) {
            let scalars = match initial {
                Some(Evaluated::Scalars(scalars)) => scalars,
                _ => self.zeros(shape),
            };
            let first = self.b.next_slot();
            for &value in &self.buffers.scalars[scalars.range()] {
                self.b.new_slot(value);
            }
            Place::Slots { first, step: None }
        } else if !usage.written {
            initial.map_or(Ok(Place::Zeros), |initial| {
                self.place_holding(initial, shape)
            })?
        } else {
            let place = self.allocate_scratch(shape)?;
            match initial {
                Some(initial) => self.store(place, shape, initial)?,
                None => self.copy(place, Place::Zeros, shape)?,
            }
            place
        };
        Ok(self.keep(place, shape))
    }

    /// A variable that every path writes before it is read.
    pub(super) fn declare_result(&mut self, shape: Shape) -> Result<Variable> {
        if !self.buffers.types.is_bulky(shape) {
            return self.declare_variable(shape, Usage::default(), None);
        }
        let place = self.allocate_scratch(shape)?;
        Ok(self.keep(place, shape))
    }

    /// Memory that holds `value`, so that it can be indexed.
    pub(super) fn place_holding(&mut self, value: Evaluated, shape: Shape) -> Result<Place> {
        match value {
            Evaluated::Stored(place) => return Ok(self.place(place)),
            Evaluated::Scalars(scalars) if self.is_constant(scalars) => {
                return self.constant_place(scalars);
            }
            _ => {}
        }
        let place = self.allocate_scratch(shape)?;
        self.store(place, shape, value)?;
        Ok(place)
    }

    /// The value at a place that does not change while the value is in scope.
    pub(super) fn value_at(&mut self, place: Place, shape: Shape) -> Result<Evaluated> {
        Ok(if self.buffers.types.is_bulky(shape) {
            Evaluated::Stored(self.keep(place, shape))
        } else {
            Evaluated::Scalars(self.load_scalars(place, shape)?)
        })
    }

    /// `pointer` indexes the places.
    #[inline(always)]
    pub(super) fn load(&mut self, pointer: usize) -> Result<Evaluated> {
        let pointee = &self.buffers.places[pointer];
        match pointee.place {
            Place::Slots { first, step: None } => {
                Ok(Evaluated::Scalars(self.load_slots(first, pointee.words)))
            }
            _ => self.load_elsewhere(pointer),
        }
    }

    #[inline(never)]
    fn load_elsewhere(&mut self, pointer: usize) -> Result<Evaluated> {
        let Pointee {
            mut place, shape, ..
        } = self.buffers.places[pointer];
        if let Place::Memory(memory) = place
            && !self.buffers.types.is_bulky(shape)
        {
            return self.load_from_memory(memory, shape).map(Evaluated::Scalars);
        }
        if place.may_change() && self.buffers.types.is_bulky(shape) {
            let snapshot = self.allocate_scratch(shape)?;
            self.copy(snapshot, place, shape)?;
            place = snapshot;
        }
        self.value_at(place, shape)
    }

    /// `pointer` indexes the places.
    #[inline]
    pub(super) fn store_through(&mut self, pointer: usize, value: Evaluated) -> Result<()> {
        let pointee = &self.buffers.places[pointer];
        match (pointee.place, value) {
            (Place::Slots { first, step: None }, Evaluated::Scalars(scalars)) => {
                self.store_slots(first, scalars);
                Ok(())
            }
            _ => self.store(pointee.place, pointee.shape, value),
        }
    }

    pub(super) fn store(&mut self, place: Place, shape: Shape, value: Evaluated) -> Result<()> {
        match value {
            Evaluated::Scalars(scalars) => self.store_scalars(place, shape, scalars),
            Evaluated::Stored(source) => self.copy(place, self.place(source), shape),
            _ => Err(invalid("a pointer cannot be stored")),
        }
    }

    /// Copies into memory, leaving its padding alone. Long arrays take a loop.
    fn copy(&mut self, to: Place, from: Place, shape: Shape) -> Result<()> {
        self.check_size()?;
        let types = &self.buffers.types;
        match (shape, to) {
            (Shape::Struct(handle), _) if types.words(shape) > COPY_WORDS => {
                let mut members = 0..types.member_count(handle);
                members.try_for_each(|member| self.copy_part(to, from, shape, Value::small(member)))
            }
            (
                Shape::Array {
                    count: Some(count), ..
                },
                Place::Memory(InMemory {
                    class: Some(class), ..
                }),
            ) if types.is_long_array(shape) => {
                let elements = self.b.open_counted_loop(Value::ZERO, class);
                self.b.func.narrow(elements.counter, count - 1);
                self.copy_part(to, from, shape, elements.counter)?;
                self.b.close_counted_loop(elements, 1, count);
                Ok(())
            }
            _ => {
                let scalars = self.load_scalars(from, shape)?;
                self.store_scalars(to, shape, scalars)
            }
        }
    }

    fn copy_part(&mut self, to: Place, from: Place, shape: Shape, index: Value) -> Result<()> {
        let (from, _) = self.part(from, shape, index)?;
        let (to, shape) = self.part(to, shape, index)?;
        self.copy(to, from, shape)
    }
}
