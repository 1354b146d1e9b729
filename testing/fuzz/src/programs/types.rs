//! WGSL's types, as the generator sees them.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
}

impl Scalar {
    /// Its name, and the suffix of its literals.
    pub fn spelling(self) -> (&'static str, &'static str) {
        match self {
            Self::Bool => ("bool", ""),
            Self::I32 => ("i32", "i"),
            Self::U32 => ("u32", "u"),
            Self::I64 => ("i64", "li"),
            Self::U64 => ("u64", "lu"),
            Self::F16 => ("f16", "h"),
            Self::F32 => ("f32", "f"),
            Self::F64 => ("f64", "lf"),
        }
    }

    /// Every float is a whole number up to this. Sums of eight products of those are exact, so no
    /// rounding, fusing or reordering can show.
    pub fn float_bound(self) -> Option<u32> {
        match self {
            Self::F16 => Some(16),
            Self::F32 => Some(1 << 10),
            Self::F64 => Some(1 << 24),
            _ => None,
        }
    }

    pub fn is_signed(self) -> bool {
        !matches!(self, Self::Bool | Self::U32 | Self::U64)
    }

    pub fn integer_bits(self) -> Option<u32> {
        match self {
            Self::I32 | Self::U32 => Some(32),
            Self::I64 | Self::U64 => Some(64),
            _ => None,
        }
    }
}

#[derive(Clone, PartialEq)]
pub enum Type {
    /// A scalar has size 1.
    Vector(Scalar, u32),
    /// Columns, then rows.
    Matrix(Scalar, u32, u32),
    Array(Arc<Type>, u32),
    /// Its number, and the members `m0`, `m1` and so on.
    Struct(usize, Arc<[Type]>),
}

pub const BOOL: Type = Type::Vector(Scalar::Bool, 1);
pub const WORD: Type = Type::Vector(Scalar::U32, 1);

impl Type {
    /// The type and the number of what an index selects.
    pub fn elements(&self) -> Option<(Self, u32)> {
        match *self {
            Self::Vector(_, 1) | Self::Struct(..) => None,
            Self::Vector(scalar, size) => Some((Self::Vector(scalar, 1), size)),
            Self::Matrix(scalar, columns, rows) => Some((Self::Vector(scalar, rows), columns)),
            Self::Array(ref element, count) => Some((Self::clone(element), count)),
        }
    }

    /// Whether it is `wanted`, or has that somewhere in it.
    pub fn holds(&self, wanted: &Self) -> bool {
        self == wanted
            || match self {
                Self::Struct(_, members) => members.iter().any(|member| member.holds(wanted)),
                _ => self.elements().is_some_and(|(part, _)| part.holds(wanted)),
            }
    }

    pub fn scalars(&self) -> u32 {
        match self {
            Self::Struct(_, members) => members.iter().map(Self::scalars).sum(),
            _ => (self.elements()).map_or(1, |(part, count)| count * part.scalars()),
        }
    }

    /// Its name as part of an identifier.
    pub fn tag(&self) -> String {
        self.to_string()
            .replace(['<', '>', ','], "_")
            .replace(' ', "")
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Vector(scalar, 1) => f.write_str(scalar.spelling().0),
            Self::Vector(scalar, size) => write!(f, "vec{size}<{}>", scalar.spelling().0),
            Self::Matrix(scalar, columns, rows) => {
                write!(f, "mat{columns}x{rows}<{}>", scalar.spelling().0)
            }
            Self::Array(element, count) => write!(f, "array<{element}, {count}>"),
            Self::Struct(number, _) => write!(f, "S{number}"),
        }
    }
}
