//! Interface blocks, and the blocks that plain uniforms are put in.

use naga::ResourceBinding;

use super::globals::Storage;
use super::layout::{Laid, Packing, Shape};
use super::qualifiers::Layout;
use super::scope::GlobalName;
use super::*;
use crate::syntax::{InterfaceBlock, Qualifiers};
use crate::types::Member;

/// The name of the block of all plain uniforms.
const PLAIN_UNIFORMS: &str = "uniforms";

#[derive(Default)]
pub struct Blocks<'a> {
    /// From `layout(std140) uniform;`, and the same for `buffer`.
    defaults: [Layout; 2],
    plain_uniforms: Option<(GlobalId, StructId)>,
    /// The initial values of plain uniforms, by block and member.
    values: Vec<(GlobalId, u32, Operand<'a>)>,
}

impl<'a> Lowerer<'a, '_> {
    /// A declaration that has only qualifiers.
    pub(super) fn set_defaults(&mut self, qualifiers: &Qualifiers<'a>) -> Result<()> {
        let (storage, layout) = (self.storage(qualifiers)?, self.layout(qualifiers)?);
        self.at(qualifiers.span);
        if matches!(storage, Storage::Uniform | Storage::Buffer) {
            self.interface.blocks.defaults[usize::from(storage == Storage::Buffer)] =
                self.with_defaults(storage, layout);
        }
        if layout.has_early_fragment_tests {
            self.require_stage(Stage::Fragment, "`early_fragment_tests`")?;
            self.interface.has_early_fragment_tests = true;
        }
        self.set_workgroup_size(&layout)
    }

    fn with_defaults(&self, storage: Storage, mut layout: Layout) -> Layout {
        let defaults = &self.interface.blocks.defaults[usize::from(storage == Storage::Buffer)];
        let usual = if storage == Storage::Uniform {
            Packing::Std140
        } else {
            Packing::Std430
        };
        let packing = defaults
            .packing
            .filter(|_| storage != Storage::PushConstant);
        layout.packing = layout.packing.or(packing).or(Some(usual));
        layout.placement.is_row_major = layout
            .placement
            .is_row_major
            .or(defaults.placement.is_row_major);
        layout
    }

    pub(super) fn interface_block(&mut self, block: &'a InterfaceBlock<'a>) -> Result<()> {
        let mut storage = self.storage(&block.qualifiers)?;
        let mut layout = self.layout(&block.qualifiers)?;
        let (name, mut flags) = (self.text(block.name.symbol), block.qualifiers.flags);
        self.at(block.name.span);
        let allowed = match storage {
            Storage::Input | Storage::Output if name == "gl_PerVertex" => {
                return self.redeclare_per_vertex(block);
            }
            Storage::Input | Storage::Output => Flags::INTERPOLATION | Flags::INVARIANT,
            Storage::Uniform | Storage::Buffer => Flags::MEMORY,
            Storage::Shared => {
                return self.unsupported("a `shared` block", "declare `shared` variables");
            }
            _ => return self.invalid("a block must be `uniform`, `buffer`, `in` or `out`"),
        };
        if layout.is_push_constant && storage == Storage::Uniform {
            storage = Storage::PushConstant;
        }
        layout = self.with_defaults(storage, layout);
        let id = self.structure(
            name,
            block.members,
            Some((allowed | Flags::PRECISE | (flags & Flags::STORAGE), &layout)),
        )?;
        let members = self.types.structure(id).members.clone();
        flags |= Flags::from_iter(
            members
                .iter()
                .map(|it| it.flags & (Flags::COHERENT | Flags::VOLATILE)),
        );
        flags |= members
            .iter()
            .fold(Flags::READONLY, |all, member| all & member.flags);
        let global = Global {
            flags,
            layout,
            is_block: true,
            ..Global::new(name, Type::Struct(id), storage, block.name.span)
        };
        let Some(instance) = &block.instance else {
            let global = Some(self.add_global(global));
            return (0..)
                .zip(members)
                .try_for_each(|(index, Member { name, ty, .. })| {
                    self.declare(
                        name,
                        Meaning::Global(GlobalName {
                            ty,
                            global,
                            member: Some(index),
                            node: None,
                        }),
                    )
                });
        };
        let mut ty = self.variable_type(global.ty, instance)?;
        match storage {
            _ if instance.initializer.is_some() => {
                return self.invalid("a block cannot have an initial value");
            }
            Storage::Input | Storage::Output => ty = self.sized_implicitly(ty, instance)?,
            Storage::PushConstant if !instance.sizes.is_empty() => {
                return self.invalid("push constants cannot be an array");
            }
            _ if instance.sizes.len() > 1 => {
                return self.unsupported("an array of arrays of blocks", "use one dimension");
            }
            _ => {}
        }
        self.declare_global(
            instance.name,
            Global {
                name: self.text(instance.name.symbol),
                ty,
                ..global
            },
        )
        .map(drop)
    }

    /// A uniform outside any block.
    pub(super) fn plain_uniform(
        &mut self,
        name: Name,
        global: Global<'a>,
        value: Option<Operand<'a>>,
    ) -> Result<()> {
        let Global {
            ty, layout, span, ..
        } = global;
        let mut meaning = GlobalName {
            ty,
            global: None,
            member: None,
            node: None,
        };
        if self.types.summary(ty).has_opaque {
            meaning.node = Some(self.declare_handles(global, None)?);
        }
        if self.types.has_data(ty) {
            let is_alone =
                (layout.binding.is_some() && meaning.node.is_none()) || layout.is_push_constant;
            let shared = self.interface.blocks.plain_uniforms.filter(|_| !is_alone);
            let (block, id) = shared.unwrap_or_else(|| {
                let storage = if layout.is_push_constant {
                    Storage::PushConstant
                } else {
                    Storage::Uniform
                };
                let (name, layout) = match is_alone {
                    true => (global.name, self.with_defaults(storage, layout)),
                    false => (
                        PLAIN_UNIFORMS,
                        Layout {
                            packing: Some(Packing::Std140),
                            ..Layout::default()
                        },
                    ),
                };
                let id = self.types.new_struct(name);
                (
                    self.add_global(Global {
                        layout,
                        is_block: true,
                        ..Global::new(name, Type::Struct(id), storage, span)
                    }),
                    id,
                )
            });
            if !is_alone {
                self.interface.blocks.plain_uniforms = Some((block, id));
            }
            self.at(span);
            let index = self.add_member(
                id,
                Member {
                    name,
                    ty,
                    flags: Flags::empty(),
                    placement: Default::default(),
                },
            )?;
            self.interface
                .blocks
                .values
                .extend(value.map(|value| (block, index, value)));
            (meaning.global, meaning.member) = (Some(block), Some(index));
        }
        self.declare(name, Meaning::Global(meaning))
    }

    pub(super) fn initial_values(&self) -> Vec<(ResourceBinding, Vec<u8>)> {
        let mut images = Vec::<(ResourceBinding, Vec<u8>)>::new();
        for &(block, member, value) in &self.interface.blocks.values {
            let Global {
                bindings: [Some(binding), _],
                memory: Some(memory),
                ..
            } = self.globals[block.index()]
            else {
                continue;
            };
            let known = images
                .iter()
                .position(|(other, _)| *other == binding)
                .unwrap_or(images.len());
            images.extend((known == images.len()).then(|| (binding, Vec::new())));
            let (image, (offset, laid)) = (&mut images[known].1, memory.laid.part(member));
            image.resize(
                image
                    .len()
                    .max(memory.laid.size.next_multiple_of(16) as usize),
                0,
            );
            write_scalars(
                &mut image[offset as usize..],
                laid,
                &mut value.constant().map_or(&[][..], |it| it.bits),
                value.ty,
                &self.types,
            );
        }
        images
    }
}

/// Takes the scalars of a value of type `ty` off `scalars`.
fn write_scalars<'a>(
    bytes: &mut [u8],
    laid: &'a Laid<'a>,
    scalars: &mut &[u64],
    ty: Type,
    types: &Types<'_>,
) {
    if let Shape::Scalar = laid.shape {
        let (bits, size) = (scalars.split_off_first().unwrap_or(&0), laid.size as usize);
        bytes[..size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }
    for index in 0..types.part_count(ty).unwrap_or(0) {
        let (offset, part) = laid.part(index);
        write_scalars(
            &mut bytes[offset as usize..],
            part,
            scalars,
            types.part(ty, index),
            types,
        );
    }
}
