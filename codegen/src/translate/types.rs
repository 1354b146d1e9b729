//! naga's types, as counts of 32-bit words and offsets. Each is described when it is first needed,
//! since an entry point may use few of its module's.

use naga::proc::{IndexableLength, TypeResolution};
use naga::{ArraySize, Handle, ImageClass, Module, Scalar, StorageFormat, Type, TypeInner};

use super::prefetch;
use crate::error::{Error, ErrorKind, Result};

/// Walks over types recurse, so their nesting is limited. WGSL promises 15 levels.
const MAX_DEPTH: u32 = 128;

/// A larger value is *bulky*: it lives in memory, and is never split into scalars.
const MAX_SPLIT_WORDS: u32 = 256;

/// A larger array is *long*: a dynamic index into it goes through memory, not through selects.
const MAX_SELECTED_WORDS: u32 = 32;

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// A scalar has size 1.
    Vector {
        size: u32,
        scalar: Scalar,
        atomic: bool,
    },
    Matrix {
        columns: u32,
        rows: u32,
        scalar: Scalar,
    },
    /// `count` is `None` for a runtime-sized array. `stride` is that of [`Layout::Host`].
    Array {
        element: Handle<Type>,
        count: Option<u32>,
        stride: u32,
    },
    Struct(Handle<Type>),
    /// A texture or a sampler.
    Opaque,
    /// A binding array.
    Bindings {
        element: Handle<Type>,
        count: Option<u32>,
    },
}

impl Shape {
    /// The scalar type of a vector or matrix. For any other shape it is `u32`.
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Vector { scalar, .. } | Self::Matrix { scalar, .. } => scalar,
            _ => Scalar::U32,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// WGSL's layout, for memory that the host sees.
    Host,
    /// A word for each scalar, two for 64 bits, and no padding.
    Packed,
    /// Like `Packed` with two words of room for each, so that 64-bit atomics are aligned.
    Spread,
}

impl Layout {
    /// The room for each word of a value, where there is no padding.
    pub fn word_bytes(self) -> u32 {
        if self == Self::Spread { 8 } else { 4 }
    }
}

/// One scalar of a value in memory, or one word of a 64-bit scalar.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub offset: u32,
    pub scalar: Scalar,
}

/// The parts of a vector, matrix or array.
pub struct Elements {
    pub shape: Shape,
    pub count: Option<u32>,
    pub stride: u32,
}

#[derive(Clone, Copy)]
enum Unusable {
    Feature(&'static str),
    TooDeep,
    BadLength,
}

impl From<Unusable> for Error {
    #[cold]
    fn from(reason: Unusable) -> Self {
        match reason {
            Unusable::Feature(feature) => Self::unsupported(feature),
            Unusable::TooDeep => Self::new(
                ErrorKind::Limit,
                format!("types are nested more than {MAX_DEPTH} deep"),
            ),
            Unusable::BadLength => {
                Self::new(ErrorKind::Override, "an array's length must be positive")
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Entry {
    shape: Result<Shape, Unusable>,
    words: u32,
    depth: u32,
    first_member: u32,
    member_count: u32,
    /// The [`Types::round`] that described it.
    round: u32,
    /// Which kinds of scalar it holds, as the bits that are defined below.
    holds: u8,
}

impl Entry {
    const UNKNOWN: Self = Self {
        shape: Err(Unusable::TooDeep),
        words: 0,
        depth: 0,
        first_member: 0,
        member_count: 0,
        round: 0,
        holds: 0,
    };
}

const BOOLEAN: u8 = 1;
const HALF: u8 = 2;
const LONG: u8 = 4;
const LONG_ATOMIC: u8 = 8;

#[derive(Clone, Copy)]
struct Member {
    shape: Shape,
    host_offset: u32,
    packed_offset: u32,
}

#[derive(Default)]
pub struct Types {
    entries: Vec<Entry>,
    members: Vec<Member>,
    /// Counts modules, which saves clearing the entries.
    round: u32,
    /// Whether a scalar of 16 or 64 bits has turned up. Until then, nothing need look for one.
    pub has_other_widths: bool,
}

fn words_of(scalar: Scalar) -> u32 {
    1 + u32::from(scalar.width == 8)
}

pub fn has_long_texels(class: ImageClass) -> bool {
    matches!(class, ImageClass::Storage { format, .. } if format == StorageFormat::R64Uint)
}

fn holds(inner: &TypeInner) -> u8 {
    match (inner, inner.scalar().map(|scalar| scalar.width)) {
        (TypeInner::Atomic(scalar), _) if scalar.width == 8 => LONG | LONG_ATOMIC,
        (TypeInner::Image { class, .. }, _) if has_long_texels(*class) => LONG,
        (_, Some(8)) => LONG,
        (_, Some(2)) => HALF,
        (_, Some(naga::BOOL_WIDTH)) => BOOLEAN,
        _ => 0,
    }
}

fn length(size: ArraySize, module: &Module) -> Result<Option<u32>, Unusable> {
    match size.resolve(module.to_ctx()) {
        Ok(IndexableLength::Known(count)) => Ok(Some(count)),
        Ok(IndexableLength::Dynamic) => Ok(None),
        Err(_) => Err(Unusable::BadLength),
    }
}

/// The shape of a type that refers to no other.
#[inline(always)]
fn simple_shape(inner: &TypeInner) -> Result<Shape, Unusable> {
    let vector = |size: u32, scalar: Scalar, atomic: bool| {
        Ok(Shape::Vector {
            size,
            scalar,
            atomic,
        })
    };
    match *inner {
        TypeInner::Scalar(scalar) => vector(1, scalar, false),
        TypeInner::Atomic(scalar) => vector(1, scalar, true),
        TypeInner::Vector { size, scalar } => vector(size.into(), scalar, false),
        TypeInner::ValuePointer { size, scalar, .. } => {
            vector(size.map_or(1, u32::from), scalar, false)
        }
        TypeInner::Matrix {
            columns,
            rows,
            scalar,
        } => {
            let (columns, rows) = (columns.into(), rows.into());
            Ok(Shape::Matrix {
                columns,
                rows,
                scalar,
            })
        }
        TypeInner::Image {
            class: ImageClass::External,
            ..
        } => Err(Unusable::Feature("external textures")),
        TypeInner::Image { .. } | TypeInner::Sampler { .. } => Ok(Shape::Opaque),
        TypeInner::CooperativeMatrix { .. } => Err(Unusable::Feature("cooperative matrices")),
        _ => Err(Unusable::Feature("ray queries")),
    }
}

impl Types {
    pub fn reset(&mut self, module: &Module) {
        self.round = self.round.checked_add(1).unwrap_or_else(|| {
            self.entries.clear();
            1
        });
        self.entries
            .resize(self.entries.len().max(module.types.len()), Entry::UNKNOWN);
        self.members.clear();
        self.has_other_widths = false;
    }

    /// `level` counts the types that are being described around it.
    #[inline(always)]
    fn entry(&mut self, module: &Module, handle: Handle<Type>, level: u32) -> &Entry {
        if self.entries[handle.index()].round != self.round {
            self.describe(module, handle, level);
        }
        &self.entries[handle.index()]
    }

    #[inline(never)]
    fn describe(&mut self, module: &Module, handle: Handle<Type>, level: u32) {
        let mut entry = Entry {
            round: self.round,
            holds: holds(&module.types[handle].inner),
            ..Entry::UNKNOWN
        };
        self.has_other_widths |= entry.holds & (HALF | LONG) != 0;
        if level <= MAX_DEPTH + 1 {
            entry.shape = self.measure(module, handle, level + 1, &mut entry);
        }
        self.entries[handle.index()] = entry;
    }

    fn measure(
        &mut self,
        module: &Module,
        handle: Handle<Type>,
        level: u32,
        entry: &mut Entry,
    ) -> Result<Shape, Unusable> {
        let inner = &module.types[handle].inner;
        let shape = match *inner {
            TypeInner::Pointer { base, .. } => {
                let pointee = self.entry(module, base, level);
                entry.words = pointee.words;
                return pointee.shape;
            }
            TypeInner::Array { base, size, stride } => {
                let element = self.entry(module, base, level);
                element.shape?;
                (entry.depth, entry.holds) = (element.depth + 1, element.holds);
                let count = length(size, module)?;
                Shape::Array {
                    element: base,
                    count,
                    stride,
                }
            }
            TypeInner::BindingArray { base, size } => {
                self.entry(module, base, level).shape?;
                Shape::Bindings {
                    element: base,
                    count: length(size, module)?,
                }
            }
            TypeInner::Struct { ref members, .. } => {
                for member in members {
                    prefetch::start(&module.types[member.ty].inner);
                }
                for member in members {
                    self.entry(module, member.ty, level);
                }
                (entry.first_member, entry.member_count) =
                    (self.members.len() as u32, members.len() as u32);
                self.members.reserve(members.len());
                for member in members {
                    let part = &self.entries[member.ty.index()];
                    self.members.push(Member {
                        shape: part.shape?,
                        host_offset: member.offset,
                        packed_offset: entry.words.saturating_mul(4),
                    });
                    entry.words = entry.words.saturating_add(part.words);
                    entry.depth = entry.depth.max(part.depth + 1);
                    entry.holds |= part.holds;
                }
                Shape::Struct(handle)
            }
            _ => simple_shape(inner)?,
        };
        if !matches!(shape, Shape::Struct(_)) {
            entry.words = self.words(shape);
        }
        if entry.depth > MAX_DEPTH {
            Err(Unusable::TooDeep)
        } else {
            Ok(shape)
        }
    }

    /// The shape of a type, or of what it points to.
    #[inline]
    pub fn shape(&mut self, module: &Module, ty: Handle<Type>) -> Result<Shape> {
        Ok(self.entry(module, ty, 0).shape?)
    }

    /// The shape of an expression, or of what it points to.
    #[inline(always)]
    pub fn resolve(&mut self, module: &Module, ty: &TypeResolution) -> Result<Shape> {
        match *ty {
            TypeResolution::Handle(handle)
            | TypeResolution::Value(TypeInner::Pointer { base: handle, .. }) => {
                self.shape(module, handle)
            }
            TypeResolution::Value(ref inner) => Ok(simple_shape(inner)?),
        }
    }

    /// The host's layout halves the room for 16-bit scalars and aligns 64-bit atomics, but gives a
    /// boolean only a byte.
    pub fn workgroup_layout(&self, ty: Handle<Type>) -> Layout {
        let holds = |bits: u8| self.entries[ty.index()].holds & bits != 0;
        match (holds(BOOLEAN), holds(LONG_ATOMIC)) {
            (true, true) => Layout::Spread,
            (false, _) if holds(HALF | LONG_ATOMIC) => Layout::Host,
            _ => Layout::Packed,
        }
    }

    #[inline]
    pub fn has_boolean(&self, shape: Shape) -> bool {
        match shape {
            Shape::Array { element: ty, .. } | Shape::Struct(ty) => {
                self.entries[ty.index()].holds & BOOLEAN != 0
            }
            _ => shape.scalar() == Scalar::BOOL,
        }
    }

    /// How many words it has, saturating. A runtime-sized array counts as one element.
    #[inline]
    pub fn words(&self, shape: Shape) -> u32 {
        match shape {
            Shape::Vector { size, scalar, .. } => size * words_of(scalar),
            Shape::Matrix {
                columns,
                rows,
                scalar,
            } => columns * rows * words_of(scalar),
            Shape::Opaque | Shape::Bindings { .. } => 0,
            Shape::Array { element, count, .. } => self.entries[element.index()]
                .words
                .saturating_mul(count.unwrap_or(1)),
            Shape::Struct(handle) => self.entries[handle.index()].words,
        }
    }

    #[inline]
    pub fn is_bulky(&self, shape: Shape) -> bool {
        self.words(shape) > MAX_SPLIT_WORDS
    }

    pub fn is_long_array(&self, shape: Shape) -> bool {
        matches!(shape, Shape::Array { .. }) && self.words(shape) > MAX_SELECTED_WORDS
    }

    /// For a pointer, this is about what it points to.
    #[inline]
    pub fn may_hold_long_array(&mut self, module: &Module, ty: Handle<Type>) -> bool {
        self.entry(module, ty, 0).words > MAX_SELECTED_WORDS
    }

    /// `None` for a struct.
    #[inline(always)]
    pub fn elements(&self, shape: Shape, layout: Layout) -> Option<Elements> {
        let vector = |size: u32, scalar: Scalar| Shape::Vector {
            size,
            scalar,
            atomic: false,
        };
        let (element, count, host_stride) = match shape {
            Shape::Vector { size, scalar, .. } => {
                (vector(1, scalar), Some(size), scalar.width.into())
            }
            Shape::Matrix {
                columns,
                rows,
                scalar,
            } => (
                vector(rows, scalar),
                Some(columns),
                u32::from(scalar.width) * rows.next_power_of_two(),
            ),
            Shape::Array {
                element,
                count,
                stride,
            } => (self.entries[element.index()].shape.ok()?, count, stride),
            Shape::Struct(_) | Shape::Opaque | Shape::Bindings { .. } => return None,
        };
        let stride = match layout {
            Layout::Host => host_stride,
            _ => self.words(element).saturating_mul(layout.word_bytes()),
        };
        Some(Elements {
            shape: element,
            count,
            stride,
        })
    }

    /// The shape and byte offset of a member or an element. An index past the end gives the last.
    #[inline(always)]
    pub fn part(&self, shape: Shape, index: u32, layout: Layout) -> Option<(Shape, u32)> {
        if let Shape::Struct(handle) = shape {
            return Some(self.member(handle, index, layout));
        }
        let elements = self.elements(shape, layout)?;
        let index = elements.count.map_or(index, |count| index.min(count - 1));
        Some((elements.shape, index.saturating_mul(elements.stride)))
    }

    pub fn member_count(&self, handle: Handle<Type>) -> u32 {
        self.entries[handle.index()].member_count
    }

    /// The shape and byte offset of a member of a struct.
    #[inline]
    pub fn member(&self, handle: Handle<Type>, index: u32, layout: Layout) -> (Shape, u32) {
        let member = self.members[(self.entries[handle.index()].first_member + index) as usize];
        match layout {
            Layout::Host => (member.shape, member.host_offset),
            Layout::Packed => (member.shape, member.packed_offset),
            Layout::Spread => (member.shape, member.packed_offset.saturating_mul(2)),
        }
    }

    /// Appends the scalars of a value at `offset`, in order.
    pub fn leaves(&self, shape: Shape, layout: Layout, offset: u32, leaves: &mut Vec<Leaf>) {
        if let Shape::Vector { size, scalar, .. } = shape {
            let words = words_of(scalar);
            let stride = if layout == Layout::Host {
                scalar.width.into()
            } else {
                words * layout.word_bytes()
            };
            // `words` is one or two.
            leaves.extend((0..size * words).map(|word| Leaf {
                offset: offset + stride * (word >> (words - 1)) + 4 * (word & (words - 1)),
                scalar,
            }));
        } else if let Shape::Struct(handle) = shape {
            for index in 0..self.member_count(handle) {
                let (member, member_offset) = self.member(handle, index, layout);
                self.leaves(member, layout, offset + member_offset, leaves);
            }
        } else if let Some(elements) = self.elements(shape, layout) {
            for index in 0..elements.count.unwrap_or(0) {
                self.leaves(
                    elements.shape,
                    layout,
                    offset + index * elements.stride,
                    leaves,
                );
            }
        }
    }
}
