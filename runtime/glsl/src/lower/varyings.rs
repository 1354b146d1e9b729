//! A stage's own inputs and outputs, split into scalars and vectors that each have a location.

use naga::{Binding, Interpolation, Sampling};

use super::globals::Storage;
use super::*;

/// Far more than any GPU has.
const MAX_LOCATIONS: u32 = 256;

/// A scalar or a vector inside an input or an output.
pub struct Slot {
    pub global: GlobalId,
    /// The parts that lead to it.
    pub path: Vec<u32>,
    pub name: String,
    pub ty: Numeric,
    /// Not zero for the second half of a vector that takes two locations.
    pub first_component: u8,
    pub location: u32,
    pub has_location: bool,
    /// Where in its location it starts.
    pub component: u8,
    flags: Flags,
    pub index: Option<u32>,
    pub span: Span,
}

/// What an outer part passes on to those inside it.
#[derive(Clone, Copy)]
struct Inherited {
    global: GlobalId,
    flags: Flags,
    component: u32,
}

struct Splitter {
    is_between_stages: bool,
    slots: Vec<Slot>,
    path: Vec<u32>,
    /// The next location, once the source has given one.
    next: Option<u32>,
}

impl Slot {
    pub fn binding(&self, is_between_stages: bool, blends_two: bool) -> Binding {
        let has = |flag| self.flags.contains(flag);
        let sampling = match (has(Flags::SAMPLE), has(Flags::CENTROID)) {
            (true, _) => Some(Sampling::Sample),
            (false, is_centroid) => is_centroid.then_some(Sampling::Centroid),
        };
        let (interpolation, sampling) = if !is_between_stages {
            (None, None)
        } else if has(Flags::FLAT) || !self.ty.scalar.is_float() {
            (Some(Interpolation::Flat), None)
        } else if has(Flags::NOPERSPECTIVE) {
            (Some(Interpolation::Linear), sampling)
        } else {
            (Some(Interpolation::Perspective), sampling)
        };
        let blend_src = blends_two.then(|| self.index.unwrap_or(0));
        Binding::Location {
            location: self.location,
            interpolation,
            sampling,
            blend_src,
            per_primitive: false,
        }
    }
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn is_between_stages(&self, storage: Storage) -> bool {
        (storage == Storage::Output) == (self.source.stage == Stage::Vertex)
    }

    /// All the inputs or all the outputs, by location. One without a location gets the first free
    /// run of them, in the order of the declarations.
    pub(super) fn slots(&mut self, storage: Storage) -> Result<Vec<Slot>> {
        let mut variables = Vec::new();
        for id in self.global_ids() {
            let global = &self.globals[id.index()];
            if global.storage == storage
                && global
                    .built_in
                    .is_none_or(|it| it.role.is_none() && global.handles[0].is_some())
            {
                variables.push(self.split_variable(id)?);
            }
        }
        let mut is_taken = [false; MAX_LOCATIONS as usize];
        for slot in variables.iter().flatten().filter(|slot| slot.has_location) {
            is_taken[slot.location as usize] = true;
        }
        for slots in &mut variables {
            let count = slots.iter().filter(|slot| !slot.has_location).count();
            let Some(first) = is_taken
                .windows(count.max(1))
                .position(|run| !run.contains(&true))
            else {
                return self
                    .beyond_limit("the interface", format_args!("{MAX_LOCATIONS} locations"));
            };
            for (location, slot) in
                (first..).zip(slots.iter_mut().filter(|slot| !slot.has_location))
            {
                (slot.location, is_taken[location]) = (location as u32, true);
            }
        }
        let mut slots = Vec::from_iter(variables.into_iter().flatten());
        slots.sort_by_key(|slot| (slot.location, slot.index.unwrap_or(0), slot.component));
        for pair in slots.windows(2) {
            let [first, second] = pair else { continue };
            let is_apart = first.component + first.ty.rows <= second.component
                && first.ty.scalar == second.ty.scalar;
            if (first.location, first.index.unwrap_or(0))
                == (second.location, second.index.unwrap_or(0))
                && !is_apart
            {
                let message = format!(
                    "`{}` and `{}` are both at location {}",
                    first.name, second.name, first.location
                );
                return error::invalid(second.span, message);
            }
        }
        Ok(slots)
    }

    fn split_variable(&mut self, id: GlobalId) -> Result<Vec<Slot>> {
        let Global {
            name,
            ty,
            storage,
            flags,
            layout,
            span,
            is_block,
            built_in,
            indices,
            ..
        } = self.globals[id.index()];
        self.at(span);
        if self.source.stage == Stage::Compute {
            return self.invalid("a compute shader has no inputs or outputs");
        } else if layout.index > Some(1)
            || (layout.index.is_some() && self.source.stage != Stage::Fragment)
        {
            return self
                .invalid("only an output of a fragment shader has an `index`, which is 0 or 1");
        }
        let next = if built_in.is_some() {
            Some(0)
        } else {
            layout.placement.location
        };
        let mut splitter = Splitter {
            is_between_stages: self.is_between_stages(storage),
            slots: Vec::new(),
            path: Vec::new(),
            next,
        };
        // Blocks are matched by their own names, and not by those of their instances.
        let name = match self.types.innermost(ty) {
            Type::Struct(block) if is_block => self.types.structure(block).name,
            _ => name,
        };
        let inherited = Inherited {
            global: id,
            flags,
            component: layout.placement.component.unwrap_or(0),
        };
        self.split(&mut splitter, ty, name.to_owned(), inherited)?;
        splitter
            .slots
            .retain(|slot| indices == 0 || indices >> slot.location & 1 == 1);
        Ok(splitter.slots)
    }

    fn split(
        &mut self,
        splitter: &mut Splitter,
        ty: Type,
        name: String,
        outer: Inherited,
    ) -> Result<()> {
        if let Some(vector) = ty.numeric().filter(|ty| !ty.is_matrix()) {
            return self.add_slots(splitter, vector, name, outer);
        }
        for index in 0..self.types.part_count(ty).unwrap_or(1) {
            let mut inherited = outer;
            let name = if let Type::Struct(id) = ty {
                let member = self.types.structure(id).members[index as usize];
                inherited.flags |= member.flags;
                inherited.component = member.placement.component.unwrap_or(0);
                splitter.next = member.placement.location.or(splitter.next);
                format!("{name}.{}", self.text(member.name.symbol))
            } else {
                format!("{name}[{index}]")
            };
            splitter.path.push(index);
            self.split(splitter, self.types.part(ty, index), name, inherited)?;
            splitter.path.pop();
        }
        Ok(())
    }

    fn add_slots(
        &self,
        splitter: &mut Splitter,
        ty: Numeric,
        mut name: String,
        inherited: Inherited,
    ) -> Result<()> {
        let Inherited {
            global,
            flags,
            component,
        } = inherited;
        let is_wide = ty.scalar.bits() == 64;
        let is_interpolated = self.source.stage == Stage::Fragment
            && splitter.is_between_stages
            && !flags.contains(Flags::FLAT);
        if flags.contains(Flags::PER_VERTEX) {
            return self.unsupported("`pervertexEXT`", "read the vertices from a `buffer`");
        } else if ty.scalar == Scalar::Bool {
            return self.invalid(format!(
                "`{name}` is an input or an output, and cannot be of type `{ty}`"
            ));
        } else if is_interpolated && (is_wide || !ty.scalar.is_float()) {
            return self.invalid(format!("`{name}` is of type `{ty}`, and so must be `flat`"));
        } else if component > 0
            && (component + (u32::from(ty.rows) << u32::from(is_wide)) > 4
                || (is_wide && component != 2))
        {
            return self.invalid(format!(
                "`{name}` does not fit in its location from component {component} on"
            ));
        }
        // A location between the stages holds 16 bytes.
        let most = if is_wide && splitter.is_between_stages {
            2
        } else {
            4
        };
        for first_component in (0..ty.rows).step_by(most.into()) {
            if splitter.next.unwrap_or(splitter.slots.len() as u32) >= MAX_LOCATIONS
                || splitter.slots.len() as u32 >= MAX_LOCATIONS
            {
                return self
                    .beyond_limit("the interface", format_args!("{MAX_LOCATIONS} locations"));
            }
            let following = if ty.rows > most {
                format!("{name}.zw")
            } else {
                String::new()
            };
            splitter.slots.push(Slot {
                global,
                path: splitter.path.clone(),
                name: std::mem::replace(&mut name, following),
                ty: Numeric::vector(ty.scalar, (ty.rows - first_component).min(most)),
                first_component,
                location: splitter.next.unwrap_or(0),
                has_location: splitter.next.is_some(),
                component: component as u8 >> u8::from(is_wide),
                flags,
                index: self.globals[global.index()].layout.index,
                span: self.span,
            });
            splitter.next = splitter.next.map(|location| location + 1);
        }
        Ok(())
    }
}
