//! Variables at file scope. Each enters the module when a function first uses it.

use std::num::NonZeroU32;

use naga::{
    AddressSpace, ArraySize, GlobalVariable, MemoryDecorations, ResourceBinding, StorageAccess,
    StructMember, TypeInner,
};

use super::built_in_variables::BuiltIn;
use super::layout::{Laid, Packing, Rules};
use super::qualifiers::Layout;
use super::scope::GlobalName;
use super::words::Words;
use super::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GlobalId(u32);

impl GlobalId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Storage {
    #[default]
    Private,
    Input,
    Output,
    Shared,
    Uniform,
    Buffer,
    PushConstant,
    /// A texture or a sampler, or an array of them.
    Handle,
}

/// A variable or a whole block.
#[derive(Clone, Copy, Default)]
pub struct Global<'a> {
    pub name: &'a str,
    pub ty: Type,
    pub storage: Storage,
    pub flags: Flags,
    pub layout: Layout,
    pub span: Span,
    pub is_block: bool,
    /// Whether it is an array that may be declared again, with a size.
    pub awaits_size: bool,
    pub initial: Option<Operand<'a>>,
    pub built_in: Option<&'static BuiltIn>,
    /// For a built-in array, a bit for each element that is used.
    pub indices: u32,
    /// Its own, and that of the sampler that belongs to it.
    pub bindings: [Option<ResourceBinding>; 2],
    /// The same for the module's variables. The first is there once it has been used.
    pub handles: [Option<Handle<GlobalVariable>>; 2],
    pub memory: Option<Memory<'a>>,
}

/// How the module sees a variable whose layout matters.
#[derive(Clone, Copy)]
pub struct Memory<'a> {
    pub laid: &'a Laid<'a>,
    form: Form,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Typed,
    Words,
    Quads,
}

impl<'a> Global<'a> {
    pub fn new(name: &'a str, ty: Type, storage: Storage, span: Span) -> Self {
        Self {
            name,
            ty,
            storage,
            span,
            ..Self::default()
        }
    }

    pub fn variable(&self, space: AddressSpace, ty: Handle<naga::Type>) -> GlobalVariable {
        GlobalVariable {
            name: Some(self.name.to_owned()),
            space,
            binding: self.bindings[0],
            ty,
            init: None,
            memory_decorations: MemoryDecorations::empty(),
        }
    }
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn global_ids(&self) -> impl Iterator<Item = GlobalId> + use<> {
        (0..self.globals.len() as u32).map(GlobalId)
    }

    pub(super) fn add_global(&mut self, global: Global<'a>) -> GlobalId {
        self.globals.push(global);
        GlobalId(self.globals.len() as u32 - 1)
    }

    pub(super) fn declare_global(&mut self, name: Name, global: Global<'a>) -> Result<GlobalId> {
        let id = self.add_global(global);
        let meaning = GlobalName {
            ty: global.ty,
            global: Some(id),
            member: None,
            node: None,
        };
        self.declare(name, Meaning::Global(meaning)).map(|()| id)
    }

    /// `invariant name;` or `precise name;`.
    pub(super) fn add_flags(&mut self, name: Name, flags: Flags) -> Result<()> {
        let variable = self.expression(&name.into())?;
        if let Data::Place(&Place {
            global: Some(id), ..
        }) = variable.data
        {
            self.globals[id.index()].flags |= flags;
        }
        Ok(())
    }

    pub(super) fn use_global(&mut self, name: GlobalName) -> Result<Operand<'a>> {
        let mut operand = name
            .global
            .map_or(Ok(Operand::new(name.ty, Data::None)), |id| {
                self.global_place(id)
            })?;
        if let Some(member) = name.member {
            operand = self.part(operand, member);
        }
        operand.handles = name.node.map(|node| {
            &*self.arena.alloc(Handles {
                node,
                index: None,
                sampler: None,
            })
        });
        Ok(operand)
    }

    pub(super) fn global_value(&mut self, handle: Handle<GlobalVariable>) -> Value {
        if let Some(&known) = self.body.globals.get(&handle) {
            return known;
        }
        let value = self.add_unemitted(Expression::GlobalVariable(handle));
        self.body.globals.insert(handle, value);
        value
    }

    pub(super) fn global_place(&mut self, id: GlobalId) -> Result<Operand<'a>> {
        let Global {
            ty,
            storage,
            flags,
            is_block,
            handles: [handle, _],
            ..
        } = self.globals[id.index()];
        let mut target = Target::Pointer(self.nothing);
        if !self.is_checking {
            let handle = handle.map_or_else(|| self.create_variable(id), Ok)?;
            self.globals[id.index()].handles[0] = Some(handle);
            let pointer = self.global_value(handle);
            if flags.contains(Flags::PRECISE) || self.types.summary(ty).has_precise_member {
                self.body.precise.push(pointer);
            }
            target = match self.globals[id.index()].memory {
                None => Target::Pointer(pointer),
                Some(memory) if is_block && matches!(ty, Type::Array(_)) => {
                    Target::Blocks(pointer, memory)
                }
                Some(memory) => self.start_of(pointer, memory),
            };
        }
        let read_only = match storage {
            Storage::Input => Some("an input"),
            Storage::Uniform | Storage::PushConstant => Some("a uniform"),
            _ => None,
        };
        let mut place = Place {
            global: Some(id),
            read_only,
            ..Place::new(target)
        };
        place.restrict(flags);
        Ok(self.place(ty, place))
    }

    /// The place of a whole block, which `pointer` points to.
    pub(super) fn start_of(
        &mut self,
        pointer: Value,
        Memory { laid, form }: Memory<'a>,
    ) -> Target<'a> {
        if form == Form::Typed {
            return Target::Typed(pointer, laid);
        }
        let array = self.access(pointer, self.uint(0));
        let words = Words {
            array,
            is_of_quads: form == Form::Quads,
            units: None,
            unit: 16,
            offset: 0,
        };
        Target::Words(self.arena.alloc(words), laid)
    }

    fn create_variable(&mut self, id: GlobalId) -> Result<Handle<GlobalVariable>> {
        let global = self.globals[id.index()];
        let space = match global.storage {
            Storage::Uniform | Storage::Buffer | Storage::PushConstant => {
                return self.create_memory(id);
            }
            Storage::Shared if self.knows(Fact::HasAtomics(id)) => return self.create_memory(id),
            Storage::Shared => AddressSpace::WorkGroup,
            _ => AddressSpace::Private,
        };
        let mut variable = global.variable(space, self.naga_type(global.ty)?);
        if let Some(initial) = global.initial {
            variable.init = self.module_expression(initial)?;
            self.interface
                .late_constants
                .extend(variable.init.is_none().then_some(id));
        }
        Ok(self.module.global_variables.append(variable, global.span))
    }

    /// One variable stands for all the blocks at a binding that are in use.
    fn create_memory(&mut self, id: GlobalId) -> Result<Handle<GlobalVariable>> {
        let global = self.globals[id.index()];
        let mut blocks = vec![id];
        if self.knows(Fact::Aliased(id)) {
            let is_alias = |&other: &GlobalId| {
                self.globals[other.index()].bindings == global.bindings
                    && self.knows(Fact::Aliased(other))
            };
            blocks = Vec::from_iter(self.global_ids().filter(is_alias));
        }
        let flags = || blocks.iter().map(|block| self.globals[block.index()].flags);
        let is_written = !flags().all(|flags| flags.contains(Flags::READONLY));
        let space = match global.storage {
            Storage::Uniform => AddressSpace::Uniform,
            Storage::PushConstant => AddressSpace::Immediate,
            Storage::Shared => AddressSpace::WorkGroup,
            _ if is_written => AddressSpace::Storage {
                access: StorageAccess::LOAD | StorageAccess::STORE,
            },
            _ => AddressSpace::Storage {
                access: StorageAccess::LOAD,
            },
        };
        let any = if global.storage == Storage::Buffer {
            Flags::from_iter(flags())
        } else {
            Flags::empty()
        };
        let mut decorations = MemoryDecorations::empty();
        decorations.set(MemoryDecorations::COHERENT, any.contains(Flags::COHERENT));
        decorations.set(MemoryDecorations::VOLATILE, any.contains(Flags::VOLATILE));
        let layouts = blocks
            .iter()
            .map(|&block| self.lay_out_global(block, space))
            .collect::<Result<Vec<_>>>()?;
        let (form, mut ty) = match layouts[0].typed {
            Some(typed) if blocks.len() == 1 && !self.knows(Fact::AtomicWords(id)) => {
                (Form::Typed, typed.ty)
            }
            _ => self.words_type(
                &blocks,
                layouts.iter().map(|laid| laid.size).max().unwrap_or(0),
                space,
            ),
        };
        let count = |block: GlobalId| {
            self.types
                .array(self.globals[block.index()].ty)
                .map(|(_, length)| length)
        };
        if blocks
            .iter()
            .any(|&block| count(block).is_some() != count(id).is_some())
        {
            return self.unsupported(
                "a block and an array of blocks at one binding",
                "make both arrays",
            );
        } else if global.is_block && count(id).is_some() {
            let longest = blocks
                .iter()
                .filter_map(|&block| count(block))
                .max_by_key(|length| match length {
                    Length::Fixed(length) => *length,
                    _ => u32::MAX,
                });
            ty = self.binding_array(ty, longest.unwrap_or(Length::Open));
        }
        let variable = GlobalVariable {
            memory_decorations: decorations,
            ..global.variable(space, ty)
        };
        let handle = self.module.global_variables.append(variable, global.span);
        for (block, laid) in blocks.into_iter().zip(layouts) {
            let block = &mut self.globals[block.index()];
            (block.handles[0], block.memory) = (Some(handle), Some(Memory { laid, form }));
        }
        Ok(handle)
    }

    pub(super) fn binding_array(
        &mut self,
        base: Handle<naga::Type>,
        length: Length,
    ) -> Handle<naga::Type> {
        let count = if let Length::Fixed(count) = length {
            NonZeroU32::new(count)
        } else {
            None
        };
        self.add_type(TypeInner::BindingArray {
            base,
            size: count.map_or(ArraySize::Dynamic, ArraySize::Constant),
        })
    }

    fn lay_out_global(&mut self, id: GlobalId, space: AddressSpace) -> Result<&'a Laid<'a>> {
        let Global {
            ty,
            layout,
            is_block,
            ..
        } = self.globals[id.index()];
        let rules = Rules {
            is_row_major: layout.placement.is_row_major == Some(true),
            atomics_of: self.knows(Fact::HasAtomics(id)).then_some(id),
            is_atomic: self.knows(Fact::Atomic(id, None)),
            ..Rules::new(layout.packing.unwrap_or(Packing::Std430), space)
        };
        match is_block {
            true => {
                Ok(self
                    .arena
                    .alloc(self.lay_out_members(self.types.innermost(ty), rules, true)?))
            }
            false => self.lay_out(ty, rules),
        }
    }

    /// A struct around an array of words that is long enough for all of `blocks`.
    fn words_type(
        &mut self,
        blocks: &[GlobalId],
        bytes: u32,
        space: AddressSpace,
    ) -> (Form, Handle<naga::Type>) {
        let is_atomic = blocks
            .iter()
            .any(|&id| self.knows(Fact::HasAtomics(id)) || self.knows(Fact::AtomicWords(id)));
        let (form, stride, element) = match space {
            AddressSpace::Uniform => (
                Form::Quads,
                16,
                Numeric::vector(Scalar::U32, 4).shaped(naga::Scalar::U32),
            ),
            _ if is_atomic => (Form::Words, 4, TypeInner::Atomic(naga::Scalar::U32)),
            _ => (Form::Words, 4, TypeInner::Scalar(naga::Scalar::U32)),
        };
        let is_open = |id: &GlobalId| {
            self.types
                .summary(self.types.innermost(self.globals[id.index()].ty))
                .is_unsized
        };
        let is_open = matches!(space, AddressSpace::Storage { .. }) && blocks.iter().any(is_open);
        let count = NonZeroU32::new(bytes.div_ceil(stride)).filter(|_| !is_open);
        let base = self.add_type(element);
        let size = count.map_or(ArraySize::Dynamic, ArraySize::Constant);
        let ty = self.add_type(TypeInner::Array { base, size, stride });
        let members = vec![StructMember {
            name: None,
            ty,
            binding: None,
            offset: 0,
        }];
        (
            form,
            self.add_type(TypeInner::Struct {
                members,
                span: stride * count.map_or(1, NonZeroU32::get),
            }),
        )
    }
}
