//! The module's variables, and the start of the entry point's body.

use hotshade_isa::abi::max_workgroup_bytes;
use naga::{AddressSpace, GlobalVariable, Handle, Type};

use super::places::{InMemory, Place, Pointee};
use super::summary::Root;
use super::types::{Layout, Shape};
use super::{Scalars, Translator, Variable, layout_error};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::MemoryId;

impl<'a> Translator<'a> {
    pub(super) fn used_globals(
        &self,
    ) -> impl Iterator<Item = (Handle<GlobalVariable>, &'a GlobalVariable)> + use<'a> {
        let info = self.frame.info;
        self.shader
            .module
            .global_variables
            .iter()
            .filter(move |&(handle, _)| !info[handle].is_empty())
    }

    /// Opens the block that the entry point's `return` leaves, with its globals inside.
    pub(super) fn open_body(&mut self) -> Result<()> {
        self.frame.body = Some(self.b.open_function_body());
        let bindings = self.reflection.layout.bindings().len();
        self.reflection.resources.reserve(bindings);
        // The order shows in the code, which must not depend on how a composer arranged the text.
        let mut globals = Vec::from_iter(self.used_globals());
        globals.sort_by_key(|(_, it)| (it.binding.is_none(), it.binding, &it.name));
        for (handle, global) in globals {
            let span = self.shader.module.global_variables.get_span(handle);
            let variable = self.declare_global(handle, global);
            self.buffers.globals[handle.index()] =
                Some(variable.map_err(|error| error.at(span.to_range()))?);
        }
        Ok(())
    }

    /// Runs the entry point. Gives the words of its result, unless it never ends.
    pub(super) fn run_with_result(&mut self) -> Result<Option<Scalars>> {
        if let Some(result) = &self.frame.function.result {
            let shape = self.shape(result.ty)?;
            self.frame.result = Some(self.declare_result(shape)?);
        }
        self.open_body()?;
        self.run_body()?;
        Ok(match self.frame.result {
            _ if !self.b.is_reachable() => None,
            Some(variable) => {
                let Pointee { place, shape, .. } = self.buffers.places[variable];
                Some(self.load_scalars(place, shape)?)
            }
            None => Some(Scalars::NONE),
        })
    }

    fn declare_global(
        &mut self,
        handle: Handle<GlobalVariable>,
        global: &GlobalVariable,
    ) -> Result<Variable> {
        let shape = self.shape(global.ty)?;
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
            AddressSpace::WorkGroup => self.allocate_workgroup_memory(global.ty, shape)?,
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
            _ => self.declare_binding(global)?,
        };
        Ok(self.keep(place, shape))
    }

    fn allocate_workgroup_memory(&mut self, ty: Handle<Type>, shape: Shape) -> Result<Place> {
        let offset = self.b.func.workgroup_bytes;
        let layout = self.buffers.types.workgroup_layout(ty);
        let bytes = match layout {
            Layout::Host => u64::from(self.host_bytes(ty)),
            _ => u64::from(layout.word_bytes()) * u64::from(self.buffers.types.words(shape)),
        };
        // Whole 16-byte units allow the widest accesses, and zeroing without a remainder.
        let end = u64::from(offset) + bytes.next_multiple_of(16);
        let limit = max_workgroup_bytes(self.reflection.target);
        if end > limit.into() {
            let message =
                format!("{end} bytes of workgroup memory are beyond the limit of {limit}");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        self.b.func.workgroup_bytes = end as u32;
        let start = InMemory::new(MemoryId::WORKGROUP, offset, Some(self.b.new_alias_class()));
        Ok(Place::Memory(InMemory { layout, ..start }))
    }
}
