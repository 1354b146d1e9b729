//! Textures and samplers. Each one inside a uniform is a variable of its own in the module, and all
//! the arrays around it become one binding array.

use naga::{AddressSpace, GlobalVariable, ImageClass, StorageAccess, TypeInner};

use super::globals::Storage;
use super::qualifiers::Layout;
use super::*;
use crate::INTEGER_TEXELS;
use crate::types::{Class, Dimension, Opaque};

/// A part of a uniform's type that has a texture or a sampler in it, arrays aside.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct NodeId(u32);

impl NodeId {
    /// For the parameter of a function that is only checked.
    pub const NONE: Self = Self(u32::MAX);
}

enum Node {
    Leaf(GlobalId),
    Members(Vec<NodeId>),
}

#[derive(Default)]
pub struct Resources {
    nodes: Vec<Node>,
    /// Several declarations may name one binding.
    by_binding: FxHashMap<naga::ResourceBinding, Handle<GlobalVariable>>,
}

impl<'a> Lowerer<'a, '_> {
    /// `count` is that of the arrays around `global`, if there are any.
    pub(super) fn declare_handles(
        &mut self,
        mut global: Global<'a>,
        mut count: Option<Length>,
    ) -> Result<NodeId> {
        while let Some((element, length)) = self.types.array(global.ty) {
            count = Some(match (count, length) {
                (None, length) => length,
                (Some(Length::Fixed(outer)), Length::Fixed(inner)) => {
                    Length::Fixed(outer.saturating_mul(inner))
                }
                (Some(outer), Length::Fixed(_)) => outer,
                _ => return self.invalid("only the first size of an array can be left out here"),
            });
            global.ty = element;
        }
        self.count_declaration()?;
        let node = if let Type::Struct(id) = global.ty {
            let mut nodes = Vec::new();
            for member in self.types.structure(id).members.clone() {
                let mut node = NodeId::NONE;
                self.step()?;
                if self.types.summary(member.ty).has_opaque {
                    let name = self.arena.alloc_str(&format!(
                        "{}.{}",
                        global.name,
                        self.text(member.name.symbol)
                    ));
                    node = self.declare_handles(
                        Global {
                            name,
                            ty: member.ty,
                            layout: Layout::default(),
                            ..global
                        },
                        count,
                    )?;
                }
                nodes.push(node);
            }
            Node::Members(nodes)
        } else {
            if let (Type::Opaque(opaque), Some(format)) = (global.ty, global.layout.format)
                && (opaque.class != Class::Image
                    || naga::Scalar::from(format) != opaque.scalar.to_naga())
            {
                return self.invalid(format!("the format does not suit `{opaque}`"));
            }
            let ty = count.map_or(global.ty, |count| self.types.array_of(global.ty, count));
            Node::Leaf(self.add_global(Global {
                ty,
                storage: Storage::Handle,
                ..global
            }))
        };
        self.resources.nodes.push(node);
        Ok(NodeId(self.resources.nodes.len() as u32 - 1))
    }

    pub(super) fn part_of_handles(
        &mut self,
        whole: Type,
        handles: &Handles<'a>,
        index: Operand<'a>,
    ) -> &'a Handles<'a> {
        let mut part = *handles;
        if let Type::Array(_) = whole {
            let mut index = self.convert(index, Scalar::U32);
            if let (Some(outer), Some(count)) = (handles.index, self.types.part_count(whole)) {
                let before = self.apply(Binary::Multiply, outer, self.uint(count));
                index = self.apply(Binary::Add, before, index);
            }
            part.index = Some(index);
        } else if let Some(Node::Members(members)) =
            self.resources.nodes.get(handles.node.0 as usize)
        {
            part.node = members[index.bits().unwrap_or(0) as usize];
        }
        self.arena.alloc(part)
    }

    /// The declaration of a single texture or sampler. `None` in a function that is only checked.
    pub(super) fn declaration_of(&self, handles: Option<&Handles<'a>>) -> Option<GlobalId> {
        match self.resources.nodes.get(handles?.node.0 as usize)? {
            &Node::Leaf(global) => Some(global),
            Node::Members(_) => None,
        }
    }

    pub(super) fn opaque_type(&self, global: &Global<'_>) -> Option<Opaque> {
        if let Type::Opaque(opaque) = self.types.innermost(global.ty) {
            Some(opaque)
        } else {
            None
        }
    }

    /// Whether a texture has depths, or a sampler compares them.
    pub(super) fn compares(&self, id: GlobalId) -> bool {
        let is_shadow = |it: Opaque| it.is_shadow && it.class == Class::Combined;
        self.opaque_type(&self.globals[id.index()])
            .is_some_and(is_shadow)
            || self.knows(Fact::Compares(id))
    }

    pub(super) fn texture_value(&mut self, texture: Operand<'a>) -> Result<Value> {
        self.handle_value(texture.handles, false)
    }

    pub(super) fn sampler_value(&mut self, combined: Operand<'a>) -> Result<Value> {
        match combined.handles.and_then(|handles| handles.sampler) {
            Some(separate) => self.handle_value(Some(separate), false),
            None => self.handle_value(combined.handles, true),
        }
    }

    fn handle_value(
        &mut self,
        handles: Option<&Handles<'a>>,
        is_own_sampler: bool,
    ) -> Result<Value> {
        let Some(id) = self.declaration_of(handles).filter(|_| !self.is_checking) else {
            return Ok(self.nothing);
        };
        let which = usize::from(is_own_sampler);
        let handle = self.globals[id.index()].handles[which]
            .map_or_else(|| self.create_handle(id, which), Ok)?;
        self.globals[id.index()].handles[which] = Some(handle);
        let value = self.global_value(handle);
        Ok(handles
            .and_then(|it| it.index)
            .map_or(value, |index| self.access(value, index)))
    }

    fn create_handle(&mut self, id: GlobalId, which: usize) -> Result<Handle<GlobalVariable>> {
        let global = self.globals[id.index()];
        let mut ty = match self.opaque_type(&global) {
            Some(opaque) if which == 0 && opaque.class != Class::Sampler => {
                self.image_type(id, opaque)?
            }
            _ => self.add_type(TypeInner::Sampler {
                comparison: self.compares(id),
            }),
        };
        if let Some((_, length)) = self.types.array(global.ty) {
            ty = self.binding_array(ty, length);
        }
        let binding = global.bindings[which];
        if let Some(&earlier) = binding.and_then(|binding| self.resources.by_binding.get(&binding))
        {
            // The types may agree once the shader is walked again.
            return match self.module.global_variables[earlier].ty == ty || self.facts.are_new {
                true => Ok(earlier),
                false => self.unsupported(
                    "using textures of two types at one binding",
                    "give each a binding of its own",
                ),
            };
        }
        let name = Some(if which == 0 {
            global.name.to_owned()
        } else {
            format!("{}_sampler", global.name)
        });
        let variable = GlobalVariable {
            name,
            binding,
            ..global.variable(AddressSpace::Handle, ty)
        };
        let handle = self.module.global_variables.append(variable, global.span);
        self.resources
            .by_binding
            .extend(binding.map(|binding| (binding, handle)));
        Ok(handle)
    }

    fn image_type(&mut self, id: GlobalId, opaque: Opaque) -> Result<Handle<naga::Type>> {
        let Global {
            flags,
            layout,
            span,
            ..
        } = self.globals[id.index()];
        let (multi, mut name) = (opaque.is_multisampled, None);
        let class = match (opaque.class, layout.format) {
            _ if opaque.dimension == Dimension::Buffer => {
                return error::unsupported(
                    span,
                    format_args!("`{opaque}`"),
                    "use a `buffer` block",
                );
            }
            (Class::Image, _) if multi => {
                return error::unsupported(span, format_args!("`{opaque}`"), "use `image2DArray`");
            }
            (Class::Image, None) => {
                return error::unsupported(
                    span,
                    "an image without a format",
                    "give it one, as in `layout(rgba8)`",
                );
            }
            (Class::Image, Some(format)) => {
                let mut access = StorageAccess::empty();
                access.set(
                    StorageAccess::LOAD,
                    !flags.contains(Flags::WRITEONLY) || flags.contains(Flags::READONLY),
                );
                access.set(StorageAccess::STORE, !flags.contains(Flags::READONLY));
                access.set(StorageAccess::ATOMIC, self.knows(Fact::HasAtomics(id)));
                ImageClass::Storage { format, access }
            }
            _ if self.compares(id) => ImageClass::Depth { multi },
            _ if self.knows(Fact::SamplesIntegers(id)) => {
                name = Some(INTEGER_TEXELS.to_owned());
                ImageClass::Sampled {
                    kind: naga::ScalarKind::Float,
                    multi,
                }
            }
            _ => ImageClass::Sampled {
                kind: opaque.scalar.to_naga().kind,
                multi,
            },
        };
        let inner = TypeInner::Image {
            dim: opaque.naga_dimension(),
            arrayed: opaque.has_layers(),
            class,
        };
        Ok(self.module.types.insert(naga::Type { name, inner }, span))
    }
}
