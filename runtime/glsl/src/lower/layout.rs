//! Where each part of a value lies in memory, and the naga type that says the same, if there is one.

use std::num::NonZeroU32;

use naga::{ArraySize, StructMember, TypeInner};

use super::*;
use crate::types::Member;

/// naga's own limit.
const MAX_TYPE_BYTES: u64 = naga::valid::MAX_TYPE_SIZE as u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packing {
    Std140,
    Std430,
    /// Nothing is padded at its end: the next member may start right after a struct's last one.
    Scalar,
    /// That of values and of variables that only the shader sees.
    Private,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Rules {
    pub packing: Packing,
    pub is_row_major: bool,
    /// naga has rules of its own for some address spaces.
    pub space: naga::AddressSpace,
    /// The variable, if any scalar in it is atomic.
    pub atomics_of: Option<GlobalId>,
    /// Whether these scalars are.
    pub is_atomic: bool,
}

/// A type with its layout. An array without a size counts as one element.
pub struct Laid<'a> {
    pub size: u32,
    align: u32,
    pub shape: Shape<'a>,
    pub typed: Option<Typed>,
}

pub enum Shape<'a> {
    Scalar,
    /// Of an array, a matrix or a vector.
    Elements {
        stride: u32,
        element: &'a Laid<'a>,
    },
    /// Each with its offset.
    Members(&'a [(u32, &'a Laid<'a>)]),
}

#[derive(Clone, Copy)]
pub struct Typed {
    pub ty: Handle<naga::Type>,
    /// What naga's validator demands.
    align: u32,
    /// Whether it is the type of such a value too.
    is_plain: bool,
}

impl<'a> Laid<'a> {
    pub fn is_plain(&self) -> bool {
        self.typed.is_some_and(|typed| typed.is_plain)
    }

    /// The offset and the layout of a part.
    pub fn part(&'a self, index: u32) -> (u32, &'a Self) {
        match self.shape {
            Shape::Scalar => (0, self),
            Shape::Elements { stride, element } => (stride.wrapping_mul(index), element),
            Shape::Members(members) => members[index as usize],
        }
    }
}

#[derive(Default)]
pub struct Layouts<'a> {
    known: FxHashMap<(Type, Rules), &'a Laid<'a>>,
    numerics: FxHashMap<Numeric, Handle<naga::Type>>,
}

impl Rules {
    const PRIVATE: Self = Self::new(Packing::Private, naga::AddressSpace::Private);

    pub const fn new(packing: Packing, space: naga::AddressSpace) -> Self {
        Self {
            packing,
            is_row_major: false,
            space,
            atomics_of: None,
            is_atomic: false,
        }
    }

    /// The least alignment of an array or a struct: GLSL's, and naga's.
    fn aggregate_alignments(self) -> (u32, u32) {
        let rounded = |is_rounded: bool| if is_rounded { 16 } else { 1 };
        (
            rounded(self.packing == Packing::Std140),
            rounded(self.space == naga::AddressSpace::Uniform),
        )
    }
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn add_type(&mut self, inner: TypeInner) -> Handle<naga::Type> {
        self.module
            .types
            .insert(naga::Type { name: None, inner }, self.span)
    }

    pub(super) fn numeric_type(&mut self, numeric: Numeric) -> Handle<naga::Type> {
        if let Some(&known) = self.layouts.numerics.get(&numeric) {
            return known;
        }
        let ty = self.add_type(numeric.shaped(numeric.scalar.to_naga()));
        self.layouts.numerics.insert(numeric, ty);
        ty
    }

    /// The type of the data of a value or of a private variable.
    pub(super) fn naga_type(&mut self, ty: Type) -> Result<Handle<naga::Type>> {
        match ty {
            Type::Numeric(numeric) => Ok(self.numeric_type(numeric)),
            _ => match self.lay_out(ty, Rules::PRIVATE)?.typed {
                Some(typed) => Ok(typed.ty),
                None => self.invalid(format!("there can be no value of type `{}`", self.show(ty))),
            },
        }
    }

    pub(super) fn lay_out(&mut self, ty: Type, rules: Rules) -> Result<&'a Laid<'a>> {
        if let Some(known) = self.layouts.known.get(&(ty, rules)) {
            return Ok(known);
        }
        let mut laid = match (ty, self.types.array(ty)) {
            _ if !self.types.has_data(ty) => Laid {
                size: 0,
                align: 1,
                shape: Shape::Scalar,
                typed: None,
            },
            (Type::Numeric(numeric), _) => self.lay_out_numeric(numeric, rules)?,
            (_, Some((element, length))) => self.lay_out_array(element, length, rules)?,
            _ => self.lay_out_members(ty, rules, false)?,
        };
        if let Some(typed) = &mut laid.typed {
            let may_be_plain = typed.is_plain && !self.types.summary(ty).is_unsized;
            typed.is_plain =
                rules == Rules::PRIVATE || (may_be_plain && typed.ty == self.naga_type(ty)?);
        }
        let laid = &*self.arena.alloc(laid);
        self.layouts.known.insert((ty, rules), laid);
        Ok(laid)
    }

    fn checked_size(&self, bytes: u64) -> Result<u32> {
        match bytes <= MAX_TYPE_BYTES {
            true => Ok(bytes as u32),
            false => {
                self.beyond_limit("the size of a type", format_args!("{MAX_TYPE_BYTES} bytes"))
            }
        }
    }

    fn lay_out_numeric(&mut self, numeric: Numeric, rules: Rules) -> Result<Laid<'a>> {
        let Numeric {
            scalar,
            rows,
            columns,
        } = numeric;
        let is_private = rules.packing == Packing::Private;
        let width = if is_private {
            scalar.held_as().bits() / 8
        } else {
            scalar.bits() / 8
        };
        let stored = match scalar {
            Scalar::Bool if is_private => naga::Scalar::BOOL,
            Scalar::Bool => naga::Scalar::U32,
            _ => naga::Scalar {
                width: width as u8,
                ..scalar.to_naga()
            },
        };
        let is_row_major = rules.is_row_major && numeric.is_matrix();
        // The vectors that lie together in memory, and how many there are.
        let (length, count) = if is_row_major {
            (columns, rows)
        } else {
            (rows, columns)
        };
        let natural = width * u32::from(length.next_power_of_two());
        let vector_bytes = width * u32::from(length);
        let mut align = if rules.packing == Packing::Scalar {
            width
        } else {
            natural
        };
        let (mut size, mut shape, mut is_natural) = (vector_bytes, Shape::Scalar, true);
        if !numeric.is_scalar() {
            let element = self.lay_out(
                Type::scalar(scalar),
                Rules {
                    is_atomic: false,
                    ..rules
                },
            )?;
            shape = Shape::Elements {
                stride: width,
                element,
            };
            if numeric.is_matrix() {
                align = align.max(rules.aggregate_alignments().0);
                let apart = vector_bytes.next_multiple_of(align);
                let (stride, within) = if is_row_major {
                    (width, apart)
                } else {
                    (apart, width)
                };
                let column = self.lay_out(Type::vector(scalar, rows), rules)?;
                let element = self.arena.alloc(Laid {
                    shape: Shape::Elements {
                        stride: within,
                        element,
                    },
                    ..*column
                });
                (size, shape) = (
                    apart * u32::from(count),
                    Shape::Elements { stride, element },
                );
                is_natural = !is_row_major && apart == natural;
            }
        }
        let has_type =
            is_natural && width > 1 && (width > 2 || rules.space != naga::AddressSpace::Immediate);
        let is_atomic = rules.is_atomic && numeric.is_scalar();
        let typed = has_type.then(|| Typed {
            ty: self.add_type(if is_atomic {
                TypeInner::Atomic(stored)
            } else {
                numeric.shaped(stored)
            }),
            align: natural,
            is_plain: true,
        });
        Ok(Laid {
            size,
            align,
            shape,
            typed,
        })
    }

    fn lay_out_array(&mut self, element: Type, length: Length, rules: Rules) -> Result<Laid<'a>> {
        let (element, least) = (self.lay_out(element, rules)?, rules.aggregate_alignments());
        let align = element.align.max(least.0);
        let stride = element.size.next_multiple_of(align);
        let count = match length {
            Length::Fixed(count) => NonZeroU32::new(count),
            Length::Implicit(_) => Some(NonZeroU32::MIN),
            Length::Open => None,
        };
        let last = match rules.packing {
            Packing::Scalar => element.size,
            _ => stride,
        };
        let before_last = count.map_or(0, |count| count.get() - 1);
        let size =
            self.checked_size(u64::from(stride) * u64::from(before_last) + u64::from(last))?;
        let typed = element.typed.map(|it| Typed {
            align: it.align.max(least.1),
            ..it
        });
        let typed = typed
            .filter(|it| stride.is_multiple_of(it.align))
            .map(|it| {
                let size = count.map_or(ArraySize::Dynamic, ArraySize::Constant);
                Typed {
                    ty: self.add_type(TypeInner::Array {
                        base: it.ty,
                        size,
                        stride,
                    }),
                    ..it
                }
            });
        Ok(Laid {
            size,
            align,
            shape: Shape::Elements { stride, element },
            typed,
        })
    }

    /// A block has no padding after its last member, so that a buffer need not either.
    pub(super) fn lay_out_members(
        &mut self,
        ty: Type,
        rules: Rules,
        is_block: bool,
    ) -> Result<Laid<'a>> {
        let Type::Struct(id) = ty else {
            return self.invalid(format!("`{}` has no members", self.show(ty)));
        };
        let ((mut align, least), mut naga_align) = (rules.aggregate_alignments(), 1);
        let (mut next, mut size, mut is_plain) = (0, 0, true);
        let (mut laid_members, mut naga_members) = (Vec::new(), Some(Vec::new()));
        for index in 0..self.types.structure(id).members.len() {
            let member = self.types.structure(id).members[index];
            let (offset, laid) = self.place_member(member, (id, index as u32), next, rules)?;
            laid_members.push((offset, laid));
            if laid.size == 0 {
                continue;
            }
            naga_members = match (naga_members, laid.typed) {
                (Some(mut all), Some(typed))
                    if offset >= size && offset.is_multiple_of(typed.align) =>
                {
                    all.push(StructMember {
                        name: None,
                        ty: typed.ty,
                        binding: None,
                        offset,
                    });
                    (naga_align, is_plain) =
                        (naga_align.max(typed.align), is_plain && typed.is_plain);
                    Some(all)
                }
                _ => None,
            };
            next = self.checked_size(u64::from(offset) + u64::from(laid.size))?;
            (size, align) = (size.max(next), align.max(laid.align));
        }
        self.check_overlap(id, &laid_members)?;
        let size = if is_block || rules.packing == Packing::Scalar {
            size
        } else {
            size.next_multiple_of(align)
        };
        let span = size.next_multiple_of(naga_align);
        let fits = is_block || (span == size && size.is_multiple_of(least));
        let typed = naga_members.filter(|_| fits).map(|members| {
            let name = Some(self.types.structure(id).name.to_owned());
            let inner = TypeInner::Struct { members, span };
            let ty = self
                .module
                .types
                .insert(naga::Type { name, inner }, self.span);
            Typed {
                ty,
                align: naga_align.max(least),
                is_plain: is_plain && !is_block,
            }
        });
        Ok(Laid {
            size,
            align,
            shape: Shape::Members(self.arena.alloc_slice_copy(&laid_members)),
            typed,
        })
    }

    /// `next` is the end of the member before it.
    fn place_member(
        &mut self,
        member: Member,
        key: (StructId, u32),
        next: u32,
        mut rules: Rules,
    ) -> Result<(u32, &'a Laid<'a>)> {
        let placement = if rules.packing == Packing::Private {
            Default::default()
        } else {
            member.placement
        };
        rules.is_row_major = placement.is_row_major.unwrap_or(rules.is_row_major);
        rules.is_atomic = rules
            .atomics_of
            .is_some_and(|global| self.knows(Fact::Atomic(global, Some(key))));
        let laid = self.lay_out(member.ty, rules)?;
        if placement
            .offset
            .is_some_and(|offset| !offset.is_multiple_of(laid.align))
        {
            return error::invalid(
                member.name.span,
                format!("this member's offset must be a multiple of {}", laid.align),
            );
        }
        let align = laid.align.max(placement.align.unwrap_or(1));
        let offset = u64::from(placement.offset.unwrap_or(next)).next_multiple_of(align.into());
        Ok((self.checked_size(offset)?, laid))
    }

    /// Vulkan lets members with offsets come in any order.
    fn check_overlap(&self, id: StructId, members: &[(u32, &Laid<'_>)]) -> Result<()> {
        let mut order =
            Vec::from_iter((0..members.len()).filter(|&index| members[index].1.size > 0));
        order.sort_by_key(|&index| members[index].0);
        match order
            .windows(2)
            .find(|pair| members[pair[0]].0 + members[pair[0]].1.size > members[pair[1]].0)
        {
            Some(pair) => error::invalid(
                self.types.structure(id).members[pair[1]].name.span,
                "this member overlaps another",
            ),
            None => Ok(()),
        }
    }
}
