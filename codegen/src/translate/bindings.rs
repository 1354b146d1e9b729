//! The entry point's bindings, checked against the pipeline layout.

use hotshade_isa::abi::{
    BindingKind, BindingLayout, DEFAULT_ARRAY_LENGTH, PipelineLayout, Resource,
};
use naga::{
    AddressSpace, GlobalVariable, Handle, ImageClass, MemoryDecorations, StorageAccess, Type,
    TypeInner,
};

use super::places::{InMemory, Place};
use super::types::Shape;
use super::{Translator, layout_error};
use crate::builder::Builder;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Buffer, Known, MemoryId, Op, Value};

/// A texture, a sampler or a binding array.
#[derive(Clone, Copy)]
pub struct Bound {
    pub layout: BindingLayout,
    /// Its number among all the bindings of the pipeline layout.
    pub number: u32,
    /// How many elements both the shader and the layout have.
    count: u32,
    /// For an array of buffers, the start of its first.
    buffer: Option<InMemory>,
}

impl Translator<'_> {
    pub(super) fn host_bytes(&self, ty: Handle<Type>) -> u32 {
        let module = self.shader.module;
        module.types[ty]
            .inner
            .try_size(module.to_ctx())
            .unwrap_or(u32::MAX)
    }

    /// What the shader declares a binding to be, and the type of one element. `None` if it is no binding.
    fn declared(&mut self, global: &GlobalVariable) -> Option<(BindingLayout, Handle<Type>)> {
        let (element, count) = match self.shape(global.ty) {
            Ok(Shape::Bindings { element, count }) => {
                (element, count.unwrap_or(DEFAULT_ARRAY_LENGTH))
            }
            _ => (global.ty, 1),
        };
        let kind = match (global.space, &self.shader.module.types[element].inner) {
            (AddressSpace::Uniform, _) => BindingKind::UniformBuffer,
            (AddressSpace::Storage { access }, _) if access.contains(StorageAccess::STORE) => {
                BindingKind::StorageBuffer
            }
            (AddressSpace::Storage { .. }, _) => BindingKind::ReadOnlyStorageBuffer,
            (_, TypeInner::Image { class, .. }) => match class {
                ImageClass::Storage { .. } => BindingKind::StorageTexture,
                _ => BindingKind::Texture,
            },
            (_, TypeInner::Sampler { .. }) => BindingKind::Sampler,
            _ => return None,
        };
        let number = global.binding.as_ref()?;
        Some((
            BindingLayout::new(number.group, number.binding, kind).with_count(count),
            element,
        ))
    }

    pub(super) fn implied_layout(&mut self) -> Result<PipelineLayout> {
        let mut immediate_bytes = 0;
        let mut bindings = Vec::with_capacity(8);
        for (_, global) in self.used_globals() {
            if global.space == AddressSpace::Immediate {
                immediate_bytes = self.host_bytes(global.ty).max(immediate_bytes);
            } else if global.binding.is_some() {
                bindings.extend(self.declared(global).map(|(layout, _)| layout));
            }
        }
        PipelineLayout::new(bindings, immediate_bytes).map_err(layout_error)
    }

    pub(super) fn declare_binding(&mut self, global: &GlobalVariable) -> Result<Place> {
        let Some((declared, element)) = self.declared(global) else {
            return Err(Error::unsupported("task and ray payloads"));
        };
        let (group, binding, kind) = (declared.group, declared.binding, declared.kind);
        let Some((number, layout)) = self.tables.find(group, binding) else {
            return Err(layout_error(format!(
                "the layout lacks @group({group}) @binding({binding})"
            )));
        };
        self.b.func.unused_groups &= !(1 << group);
        let given = layout.kind;
        let only_reads =
            kind == BindingKind::ReadOnlyStorageBuffer && given == BindingKind::StorageBuffer;
        if kind != given && !only_reads {
            return Err(layout_error(format!(
                "@group({group}) @binding({binding}) is a {kind:?} in the shader and a {given:?} in the layout"
            )));
        }
        let min_bytes = if kind.is_buffer() {
            self.host_bytes(element)
        } else {
            0
        };
        let name = global.name.clone().unwrap_or_default();
        self.reflection
            .resources
            .push(Resource::new(name, group, binding, min_bytes));
        let buffer = kind
            .is_buffer()
            .then(|| self.declare_buffer(global, number, given))
            .transpose()?;
        let count = match (self.shape(global.ty)?, buffer) {
            (Shape::Bindings { count, .. }, _) => count.unwrap_or(u32::MAX).min(layout.count),
            (_, Some(buffer)) => return Ok(Place::Memory(buffer)),
            _ => 1,
        };
        self.buffers.bindings.push(Bound {
            layout,
            number,
            count,
            buffer,
        });
        Ok(Place::Entry {
            binding: self.buffers.bindings.len() as u32 - 1,
            element: Value::ZERO,
        })
    }

    fn declare_buffer(
        &mut self,
        global: &GlobalVariable,
        binding: u32,
        kind: BindingKind,
    ) -> Result<InMemory> {
        let index = self.b.func.buffers.len();
        if index == MemoryId::MAX_BUFFERS {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("the shader uses more than {index} buffers"),
            ));
        }
        let writable = kind == BindingKind::StorageBuffer;
        let shared = MemoryDecorations::COHERENT | MemoryDecorations::VOLATILE;
        self.b.func.buffers.push(Buffer {
            binding,
            writable,
            coherent: writable && global.memory_decorations.intersects(shared),
        });
        Ok(InMemory::new(
            MemoryId::of_buffer(index),
            0,
            writable.then_some(Builder::STORAGE_CLASS),
        ))
    }

    /// Element `index` of a binding array.
    pub(super) fn element_of(&mut self, binding: u32, mut index: Value) -> Place {
        let Bound {
            number,
            count,
            buffer,
            ..
        } = self.buffers.bindings[binding as usize];
        if !self.b.func.is_unchecked || index.is_constant() {
            index = self.b.binary_with(Op::UMin, index, count - 1);
        }
        let element = self.tables.element(self.b, number, index);
        buffer.map_or(Place::Entry { binding, element }, |buffer| {
            Place::Memory(InMemory {
                element: Some(element),
                ..buffer
            })
        })
    }

    /// The length of the binding that `memory` is in.
    pub(super) fn buffer_bytes(&mut self, memory: InMemory) -> Result<Value> {
        let (Some(element), Some(index)) = (memory.element, memory.at.memory.buffer()) else {
            return Ok(self
                .b
                .input(Op::BufferBytes, memory.at.memory.0, Known::NOTHING));
        };
        let buffer = self.b.func.buffers[index];
        let descriptor = self.tables.descriptor(self.b, buffer.binding, element);
        let bytes = self.waterfall([descriptor], 1, |this, [descriptor]| {
            let bytes = this.tables.buffer_bytes(this.b, buffer, descriptor);
            Ok(this.gather(&[bytes]))
        })?;
        Ok(self.at(bytes, 0))
    }
}
