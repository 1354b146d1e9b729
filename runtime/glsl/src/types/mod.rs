//! GLSL's types.

mod numeric;
mod opaque;

use rustc_hash::FxHashMap;

pub use self::numeric::{Numeric, Scalar, vector_size};
pub use self::opaque::{Class, Dimension, Opaque, image_format, take, take_one};
use crate::preprocess::Symbol;
use crate::syntax::{Flags, Name};

/// Equal types have equal values. Arrays and structs are described in [`Types`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Type {
    #[default]
    Void,
    Numeric(Numeric),
    Opaque(Opaque),
    Array(ArrayId),
    Struct(StructId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ArrayId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StructId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Length {
    Fixed(u32),
    /// It was declared as `[]`, and comes from the initializer or from what is bound.
    Open,
    /// It comes from the greatest index in the shader. The number tells the declarations apart.
    Implicit(usize),
}

impl Type {
    pub const BOOL: Self = Self::scalar(Scalar::Bool);
    pub const INT: Self = Self::scalar(Scalar::I32);
    pub const UINT: Self = Self::scalar(Scalar::U32);
    pub const FLOAT: Self = Self::scalar(Scalar::F32);

    pub const fn scalar(scalar: Scalar) -> Self {
        Self::vector(scalar, 1)
    }

    /// One of size 1 is a scalar.
    pub const fn vector(scalar: Scalar, size: u8) -> Self {
        Self::Numeric(Numeric::vector(scalar, size))
    }

    pub fn numeric(self) -> Option<Numeric> {
        match self {
            Self::Numeric(numeric) => Some(numeric),
            _ => None,
        }
    }

    pub fn as_scalar(self) -> Option<Scalar> {
        self.numeric()
            .filter(|numeric| numeric.is_scalar())
            .map(|numeric| numeric.scalar)
    }

    /// One of the types that GLSL predeclares.
    pub fn parse(name: &str) -> Option<Self> {
        let numeric = Numeric::parse(name).map(Self::Numeric);
        numeric
            .or_else(|| Opaque::parse(name).map(Self::Opaque))
            .or((name == "void").then_some(Self::Void))
    }
}

impl From<Numeric> for Type {
    fn from(numeric: Numeric) -> Self {
        Self::Numeric(numeric)
    }
}

/// What a member's `layout(...)` says.
#[derive(Clone, Copy, Default)]
pub struct Placement {
    pub offset: Option<u32>,
    pub align: Option<u32>,
    pub is_row_major: Option<bool>,
    pub location: Option<u32>,
    pub component: Option<u32>,
}

#[derive(Clone, Copy)]
pub struct Member {
    pub name: Name,
    pub ty: Type,
    pub flags: Flags,
    pub placement: Placement,
}

/// A struct, or the members of a block.
pub struct Struct<'a> {
    pub name: &'a str,
    pub members: Vec<Member>,
    /// For each member, the data members and the scalars that come before it.
    before: Vec<(u32, u64)>,
    by_name: FxHashMap<Symbol, u32>,
    summary: Summary,
}

/// What a type is made of, at any depth.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    /// Saturates. An array without a fixed length counts as one element.
    pub scalars: u64,
    pub depth: u32,
    pub has_opaque: bool,
    pub has_array: bool,
    pub is_unsized: bool,
    pub has_precise_member: bool,
}

#[derive(Default)]
pub struct Types<'a> {
    arrays: Vec<(Type, Length, Summary)>,
    array_ids: FxHashMap<(Type, Length), ArrayId>,
    structs: Vec<Struct<'a>>,
}

impl<'a> Types<'a> {
    pub fn array_of(&mut self, element: Type, length: Length) -> Type {
        let mut summary = self.summary(element);
        match length {
            Length::Fixed(length) => {
                summary.scalars = summary.scalars.saturating_mul(length.into())
            }
            _ => summary.is_unsized = true,
        }
        (summary.depth, summary.has_array) = (summary.depth + 1, true);
        Type::Array(*self.array_ids.entry((element, length)).or_insert_with(|| {
            self.arrays.push((element, length, summary));
            ArrayId(self.arrays.len() as u32 - 1)
        }))
    }

    /// The element type and the length, if `ty` is an array.
    pub fn array(&self, ty: Type) -> Option<(Type, Length)> {
        let Type::Array(ArrayId(index)) = ty else {
            return None;
        };
        let (element, length, _) = self.arrays[index as usize];
        Some((element, length))
    }

    /// What `ty` is an array of, through all its dimensions.
    pub fn innermost(&self, mut ty: Type) -> Type {
        while let Some((element, _)) = self.array(ty) {
            ty = element;
        }
        ty
    }

    pub fn new_struct(&mut self, name: &'a str) -> StructId {
        self.structs.push(Struct {
            name,
            members: Vec::new(),
            before: Vec::new(),
            by_name: FxHashMap::default(),
            summary: Summary::default(),
        });
        StructId(self.structs.len() as u32 - 1)
    }

    /// Returns its index, or `None` if its name is taken.
    pub fn add_member(&mut self, id: StructId, member: Member) -> Option<u32> {
        let part = self.summary(member.ty);
        let own = &mut self.structs[id.0 as usize];
        let (index, whole) = (own.members.len() as u32, &mut own.summary);
        let data_members = own.before.last().map_or(0, |&(count, scalars)| {
            count + u32::from(scalars < whole.scalars)
        });
        own.before.push((data_members, whole.scalars));
        own.members.push(member);
        whole.scalars = whole.scalars.saturating_add(part.scalars);
        whole.depth = whole.depth.max(part.depth + 1);
        whole.has_opaque |= part.has_opaque;
        whole.has_array |= part.has_array;
        whole.is_unsized |= part.is_unsized;
        whole.has_precise_member |=
            part.has_precise_member || member.flags.contains(Flags::PRECISE);
        own.by_name
            .insert(member.name.symbol, index)
            .is_none()
            .then_some(index)
    }

    pub fn structure(&self, id: StructId) -> &Struct<'a> {
        &self.structs[id.0 as usize]
    }

    pub fn summary(&self, ty: Type) -> Summary {
        match ty {
            Type::Void => Summary::default(),
            Type::Numeric(numeric) => Summary {
                scalars: numeric.components() as u64,
                ..Summary::default()
            },
            Type::Opaque(_) => Summary {
                has_opaque: true,
                ..Summary::default()
            },
            Type::Array(ArrayId(index)) => self.arrays[index as usize].2,
            Type::Struct(id) => self.structure(id).summary,
        }
    }

    /// Whether there is more to it than textures and samplers.
    pub fn has_data(&self, ty: Type) -> bool {
        self.summary(ty).scalars > 0
    }

    /// How many members, elements, columns or components it has, if that is known.
    pub fn part_count(&self, ty: Type) -> Option<u32> {
        match (ty, self.array(ty)) {
            (Type::Numeric(numeric), _) => numeric.parts().map(|(_, count)| count),
            (Type::Struct(id), _) => Some(self.structure(id).members.len() as u32),
            (_, Some((_, Length::Fixed(length)))) => Some(length),
            _ => None,
        }
    }

    /// The type of a member, element, column or component.
    pub fn part(&self, ty: Type, index: u32) -> Type {
        match ty {
            Type::Numeric(numeric) => numeric.parts().map_or(ty, |(part, _)| part.into()),
            Type::Struct(id) => self.structure(id).members[index as usize].ty,
            _ => self.array(ty).map_or(ty, |(element, _)| element),
        }
    }

    /// For a part: its index once textures and samplers are left out, and the scalars before it.
    pub fn position(&self, ty: Type, index: u32) -> (u32, u64) {
        match ty {
            Type::Struct(id) => self.structure(id).before[index as usize],
            _ => (
                index,
                self.summary(self.part(ty, index)).scalars * u64::from(index),
            ),
        }
    }

    /// As a shader would write it.
    pub fn show(&self, mut ty: Type) -> String {
        let mut sizes = String::new();
        while let Some((element, length)) = self.array(ty) {
            match length {
                Length::Fixed(length) => sizes += &format!("[{length}]"),
                _ => sizes += "[]",
            }
            ty = element;
        }
        match ty {
            Type::Numeric(numeric) => format!("{numeric}{sizes}"),
            Type::Opaque(opaque) => format!("{opaque}{sizes}"),
            Type::Struct(id) => format!("{}{sizes}", self.structure(id).name),
            _ => "void".to_owned(),
        }
    }
}

impl Struct<'_> {
    pub fn find(&self, name: Symbol) -> Option<u32> {
        self.by_name.get(&name).copied()
    }
}
