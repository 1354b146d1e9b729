//! The entry point's interface: bindings, built-in inputs, and the memory that it starts with.

use hotshade_isa::abi::{
    BindingKind, BindingLayout, BindingPlace, PipelineLayout, Reflection, Resource, Stage,
};
use naga::{
    AddressSpace, Binding, BuiltIn, GlobalVariable, Handle, MemoryDecorations, StorageAccess, Type,
    TypeInner,
};

use super::places::Place;
use super::summary::Root;
use super::{Evaluated, Translator, Variable};
use crate::Options;
use crate::builder::Builder;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Address, Barrier, Buffer, Known, MemoryId, Op, Value};

const MAX_INVOCATIONS: u64 = 1024;

/// Zeroing that takes more stores than this is a loop.
const MAX_ZEROING_STORES: u32 = 8;

fn binding_kind(space: AddressSpace) -> Option<BindingKind> {
    match space {
        AddressSpace::Uniform => Some(BindingKind::UniformBuffer),
        AddressSpace::Storage { access } if access.contains(StorageAccess::STORE) => {
            Some(BindingKind::StorageBuffer)
        }
        AddressSpace::Storage { .. } => Some(BindingKind::ReadOnlyStorageBuffer),
        _ => None,
    }
}

fn layout_error(message: impl ToString) -> Error {
    Error::new(ErrorKind::Layout, message.to_string())
}

impl<'a> Translator<'a> {
    fn used_globals(
        &self,
    ) -> impl Iterator<Item = (Handle<GlobalVariable>, &'a GlobalVariable)> + use<'a> {
        let info = self.frame.info;
        self.shader
            .module
            .global_variables
            .iter()
            .filter(move |&(handle, _)| !info[handle].is_empty())
    }

    fn blame(&self, global: Handle<GlobalVariable>, error: Error) -> Error {
        error.at(self
            .shader
            .module
            .global_variables
            .get_span(global)
            .to_range())
    }

    pub(super) fn declare_interface(&mut self, options: &Options) -> Result<Reflection> {
        let entry = &self.shader.module.entry_points[self.shader.entry_point];
        let size = entry.workgroup_size;
        let invocations = size
            .iter()
            .fold(1, |product: u64, &side| product.saturating_mul(side.into()));
        if !(1..=MAX_INVOCATIONS).contains(&invocations) {
            let message =
                format!("a workgroup of {size:?} is not within 1 to {MAX_INVOCATIONS} invocations");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        self.b.func.is_unchecked = !options.bounds_checks;

        let mut reflection =
            Reflection::new(options.target, entry.name.clone(), Stage::Compute, size);
        self.b.func.workgroup_size = reflection.launch_size();
        reflection.layout = match &options.layout {
            Some(layout) => layout.clone(),
            None => self.implied_layout()?,
        };
        self.b.func.immediate_bytes = reflection.layout.immediate_bytes();
        let places: Vec<BindingPlace> = reflection.layout.places().collect();
        for (handle, global) in self.used_globals() {
            let variable = self.declare_global(handle, global, &places, &mut reflection.resources);
            self.buffers.globals[handle.index()] =
                Some(variable.map_err(|error| self.blame(handle, error))?);
        }
        reflection.workgroup_bytes = self.b.func.workgroup_bytes;
        if options.zeroes_workgroup_memory {
            self.zero_workgroup_memory();
        }
        for argument in &self.frame.function.arguments {
            let start = self.buffers.scalars.len();
            self.push_input(argument.binding.as_ref(), argument.ty)?;
            self.buffers
                .values
                .push(Evaluated::Scalars(self.scalars_since(start)));
        }
        Ok(reflection)
    }

    fn host_bytes(&self, ty: Handle<Type>) -> u32 {
        let module = self.shader.module;
        module.types[ty]
            .inner
            .try_size(module.to_ctx())
            .unwrap_or(u32::MAX)
    }

    fn implied_layout(&self) -> Result<PipelineLayout> {
        let bindings = self.used_globals().filter_map(|(_, global)| {
            let number = global.binding.as_ref()?;
            Some(BindingLayout::new(
                number.group,
                number.binding,
                binding_kind(global.space)?,
            ))
        });
        let immediates = self
            .used_globals()
            .filter(|(_, global)| global.space == AddressSpace::Immediate);
        let immediate_bytes = immediates
            .map(|(_, global)| self.host_bytes(global.ty))
            .max();
        PipelineLayout::new(bindings, immediate_bytes.unwrap_or(0)).map_err(layout_error)
    }

    fn declare_global(
        &mut self,
        handle: Handle<GlobalVariable>,
        global: &GlobalVariable,
        places: &[BindingPlace],
        resources: &mut Vec<Resource>,
    ) -> Result<Variable> {
        let shape = self.buffers.types.shape(global.ty)?;
        let words = self.buffers.types.words(shape);
        let place = match global.space {
            AddressSpace::Private => {
                let initial = global
                    .init
                    .map(|init| self.module_constant(init))
                    .transpose()?;
                let usage = self
                    .buffers
                    .summaries
                    .usage(&self.frame.summary, Root::Global(handle));
                return self.declare_variable(shape, usage, initial);
            }
            AddressSpace::WorkGroup => self.allocate_workgroup_memory(words)?,
            AddressSpace::Immediate => {
                let (needed, given) = (self.host_bytes(global.ty), self.b.func.immediate_bytes);
                if needed > given {
                    let message = format!(
                        "the shader has {needed} bytes of immediates, the layout only {given}"
                    );
                    return Err(layout_error(message));
                }
                Place::in_memory(MemoryId::IMMEDIATES, 0, None)
            }
            _ => self.declare_buffer(global, places, resources)?,
        };
        Ok(Variable {
            place: self.keep(place),
            words,
        })
    }

    fn declare_buffer(
        &mut self,
        global: &GlobalVariable,
        places: &[BindingPlace],
        resources: &mut Vec<Resource>,
    ) -> Result<Place> {
        let (Some(number), Some(kind)) = (&global.binding, binding_kind(global.space)) else {
            return Err(Error::unsupported("task and ray payloads"));
        };
        let (group, binding) = (number.group, number.binding);
        let found =
            places.binary_search_by_key(&(group, binding), |p| (p.layout.group, p.layout.binding));
        let Ok(place) = found.map(|index| places[index]) else {
            return Err(layout_error(format!(
                "the layout lacks @group({group}) @binding({binding})"
            )));
        };
        let given = place.layout.kind;
        let writable = given == BindingKind::StorageBuffer;
        if kind != given && !(writable && kind == BindingKind::ReadOnlyStorageBuffer) {
            return Err(layout_error(format!(
                "@group({group}) @binding({binding}) is a {kind:?} in the shader and a {given:?} in the layout"
            )));
        }
        let index = self.b.func.buffers.len();
        if index == MemoryId::MAX_BUFFERS {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("the shader uses more than {index} buffers"),
            ));
        }
        let shared = MemoryDecorations::COHERENT | MemoryDecorations::VOLATILE;
        self.b.func.buffers.push(Buffer {
            group,
            table_offset: place.table_offset,
            dynamic_offset_argument: place.dynamic_offset_argument,
            writable,
            coherent: writable && global.memory_decorations.intersects(shared),
        });
        let name = global.name.clone().unwrap_or_default();
        resources.push(Resource::new(
            name,
            group,
            binding,
            self.host_bytes(global.ty),
        ));
        let class = writable.then_some(Builder::STORAGE_CLASS);
        Ok(Place::in_memory(MemoryId::of_buffer(index), 0, class))
    }

    fn allocate_workgroup_memory(&mut self, words: u32) -> Result<Place> {
        let offset = self.b.func.workgroup_bytes;
        // Whole 16-byte units allow the widest accesses, and zeroing without a remainder.
        let end = u64::from(offset) + (4 * u64::from(words)).next_multiple_of(16);
        let limit = self.b.chip.max_workgroup_bytes;
        if end > limit.into() {
            let message =
                format!("{end} bytes of workgroup memory are beyond the limit of {limit}");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        self.b.func.workgroup_bytes = end as u32;
        Ok(Place::in_memory(
            MemoryId::WORKGROUP,
            offset,
            Some(self.b.new_alias_class()),
        ))
    }

    /// The invocations take turns. Those past the end repeat the last store, which needs no branch.
    fn zero_workgroup_memory(&mut self) {
        let bytes = self.b.func.workgroup_bytes;
        if bytes == 0 {
            return;
        }
        let invocations = self.b.func.invocations();
        let width = (bytes / invocations).clamp(4, 16).next_power_of_two();
        let round = width * invocations;
        let index = self.local_invocation_index();
        let b = &mut *self.b;
        let first = b.binary_with(Op::IMul, index, width);
        let zeros = [0, 4, 8, 12].map(|offset| (offset, Value::ZERO));
        let zero = |b: &mut Builder, base: Value, offset: u32| {
            let base = b.binary_with(Op::UMin, base, bytes - offset - width);
            let at = Address {
                memory: MemoryId::WORKGROUP,
                base,
                offset,
            };
            b.store(at, Builder::WORKGROUP_CLASS, &zeros[..width as usize / 4]);
        };
        if bytes.div_ceil(round) <= MAX_ZEROING_STORES {
            (0..bytes)
                .step_by(round as usize)
                .for_each(|offset| zero(b, first, offset));
        } else {
            let rounds = b.open_counted_loop(Value::ZERO, Builder::WORKGROUP_CLASS);
            let base = b.binary(Op::IAdd, first, rounds.counter);
            zero(b, base, 0);
            b.close_counted_loop(rounds, round, bytes);
        }
        b.barrier(Barrier::EXECUTION | Barrier::WORKGROUP_MEMORY);
    }

    fn workgroup_size(&self) -> [u32; 3] {
        self.shader.module.entry_points[self.shader.entry_point].workgroup_size
    }

    fn local_id(&mut self, axis: usize) -> Value {
        let size = self.workgroup_size();
        if size == self.b.func.workgroup_size {
            return self.launched_id(axis);
        }
        let index = self.local_invocation_index();
        let (above, _) = self
            .b
            .unsigned_divide(index, Value::small(size[..axis].iter().product()));
        self.b.unsigned_divide(above, Value::small(size[axis])).1
    }

    /// The hardware's id, in the shape that is launched.
    fn launched_id(&mut self, axis: usize) -> Value {
        let known = Known::at_most(self.b.func.workgroup_size[axis] - 1);
        self.b.input(Op::LocalId, axis as u16, known)
    }

    fn local_invocation_index(&mut self) -> Value {
        (0..3).rev().fold(Value::ZERO, |outer, axis| {
            let scaled = self
                .b
                .binary_with(Op::IMul, outer, self.b.func.workgroup_size[axis]);
            let id = self.launched_id(axis);
            self.b.binary(Op::IAdd, scaled, id)
        })
    }

    fn push_input(&mut self, binding: Option<&Binding>, ty: Handle<Type>) -> Result<()> {
        match (binding, &self.shader.module.types[ty].inner) {
            (None, TypeInner::Struct { members, .. }) => members
                .iter()
                .try_for_each(|member| self.push_input(member.binding.as_ref(), member.ty)),
            (Some(Binding::BuiltIn(BuiltIn::LocalInvocationIndex)), _) => {
                let index = self.local_invocation_index();
                self.buffers.scalars.push(index);
                Ok(())
            }
            (Some(&Binding::BuiltIn(builtin)), _) => (0..3).try_for_each(|axis| {
                let value = self.builtin_along(builtin, axis)?;
                self.buffers.scalars.push(value);
                Ok(())
            }),
            _ => Err(Error::new(
                ErrorKind::Invalid,
                "a compute shader's inputs must be built-ins",
            )),
        }
    }

    fn builtin_along(&mut self, builtin: BuiltIn, axis: usize) -> Result<Value> {
        let side = self.workgroup_size()[axis];
        Ok(match builtin {
            BuiltIn::LocalInvocationId => self.local_id(axis),
            BuiltIn::WorkGroupId => self.b.input(Op::WorkgroupId, axis as u16, Known::NOTHING),
            BuiltIn::WorkGroupSize => self.b.constant(side),
            BuiltIn::GlobalInvocationId => {
                let group = self.builtin_along(BuiltIn::WorkGroupId, axis)?;
                let first = self.b.binary_with(Op::IMul, group, side);
                let local = self.local_id(axis);
                self.b.binary(Op::IAdd, first, local)
            }
            BuiltIn::NumWorkGroups => {
                let offset = 4 * axis as u32;
                let at = Address {
                    memory: MemoryId::WORKGROUP_COUNTS,
                    base: Value::ZERO,
                    offset,
                };
                self.b.load(at, None, 0)
            }
            BuiltIn::NumSubgroups
            | BuiltIn::SubgroupId
            | BuiltIn::SubgroupSize
            | BuiltIn::SubgroupInvocationId => {
                return Err(Error::unsupported("subgroup built-ins"));
            }
            other => return Err(Error::unsupported(&format!("{other:?} built-ins"))),
        })
    }
}
