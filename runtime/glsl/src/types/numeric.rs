//! Scalars, vectors and matrices, and the implicit conversions between them.

use std::fmt;

use naga::{ScalarKind, TypeInner, VectorSize};

/// An implicit conversion only ever goes to a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scalar {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
}

impl Scalar {
    /// In the order of the variants: its name, the prefix of its vectors, and its bits.
    const TABLE: [(Self, &str, &str, u32); 12] = [
        (Self::Bool, "bool", "b", 32),
        (Self::I8, "int8_t", "i8", 8),
        (Self::U8, "uint8_t", "u8", 8),
        (Self::I16, "int16_t", "i16", 16),
        (Self::U16, "uint16_t", "u16", 16),
        (Self::I32, "int", "i", 32),
        (Self::U32, "uint", "u", 32),
        (Self::I64, "int64_t", "i64", 64),
        (Self::U64, "uint64_t", "u64", 64),
        (Self::F16, "float16_t", "f16", 16),
        (Self::F32, "float", "", 32),
        (Self::F64, "double", "d", 64),
    ];

    /// The second names that `GL_EXT_shader_explicit_arithmetic_types` gives.
    const ALIASES: [(Self, &str, &str, u32); 4] = [
        (Self::I32, "int32_t", "i32", 32),
        (Self::U32, "uint32_t", "u32", 32),
        (Self::F32, "float32_t", "f32", 32),
        (Self::F64, "float64_t", "f64", 64),
    ];

    pub fn all() -> impl Iterator<Item = Self> {
        Self::TABLE.iter().map(|row| row.0)
    }

    /// Its size in a buffer.
    pub fn bits(self) -> u32 {
        Self::TABLE[self as usize].3
    }

    pub fn is_float(self) -> bool {
        self >= Self::F16
    }

    pub fn is_integer(self) -> bool {
        self != Self::Bool && !self.is_float()
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// A narrow integer is kept in 32 bits, and wrapped after each operation.
    pub fn is_narrow(self) -> bool {
        self.is_integer() && self.bits() < 32
    }

    pub fn integer(bits: u32, is_signed: bool) -> Self {
        let mut integers = Self::all().filter(|it| it.is_integer() && it.is_signed() == is_signed);
        integers.find(|it| it.bits() == bits).unwrap_or(Self::U32)
    }

    /// The type that holds its values in the module.
    pub fn held_as(self) -> Self {
        match self {
            Self::I8 | Self::I16 => Self::I32,
            Self::U8 | Self::U16 => Self::U32,
            _ => self,
        }
    }

    pub fn to_naga(self) -> naga::Scalar {
        let kind = match self {
            Self::Bool => return naga::Scalar::BOOL,
            _ if self.is_float() => ScalarKind::Float,
            _ if self.is_signed() => ScalarKind::Sint,
            _ => ScalarKind::Uint,
        };
        let width = self.held_as().bits() as u8 / 8;
        naga::Scalar { kind, width }
    }

    pub fn converts_to(self, to: Self) -> bool {
        self == to || (self != Self::Bool && self < to && self.bits() <= to.bits())
    }

    /// How bad an implicit conversion is, when overloads compete.
    pub fn conversion_cost(self, to: Self) -> u8 {
        match (self, to) {
            _ if self == to => 0,
            (Self::F32, Self::F64) | (Self::F16, Self::F32) => 1,
            (_, Self::I32) => 1,
            (_, Self::F64) => 3,
            _ => 2,
        }
    }

    /// The type to which the operands of an operator are converted.
    pub fn common(self, other: Self) -> Option<Self> {
        [self.max(other), Self::F32, Self::F64]
            .into_iter()
            .find(|&to| self.converts_to(to) && other.converts_to(to))
    }
}

/// A scalar has one row and one column, and a vector has one column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Numeric {
    pub scalar: Scalar,
    pub rows: u8,
    pub columns: u8,
}

pub fn vector_size(size: u8) -> VectorSize {
    match size {
        2 => VectorSize::Bi,
        3 => VectorSize::Tri,
        _ => VectorSize::Quad,
    }
}

impl Numeric {
    pub const fn vector(scalar: Scalar, rows: u8) -> Self {
        Self {
            scalar,
            rows,
            columns: 1,
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        let rows = || Scalar::TABLE.iter().chain(&Scalar::ALIASES);
        let (stem, columns, size, is_matrix) = match *name.as_bytes() {
            [ref stem @ .., b'v', b'e', b'c', size @ b'2'..=b'4'] => (stem, b'1', size, false),
            [ref stem @ .., b'm', b'a', b't', size @ b'2'..=b'4'] => (stem, size, size, true),
            [
                ref stem @ ..,
                b'm',
                b'a',
                b't',
                columns @ b'2'..=b'4',
                b'x',
                size @ b'2'..=b'4',
            ] => (stem, columns, size, true),
            _ => {
                return rows()
                    .find(|row| row.1 == name)
                    .map(|row| Self::vector(row.0, 1));
            }
        };
        let scalar = rows().find(|row| row.2.as_bytes() == stem)?.0;
        let (rows, columns) = (size - b'0', columns - b'0');
        (!is_matrix || scalar.is_float()).then_some(Self {
            scalar,
            rows,
            columns,
        })
    }

    pub fn is_scalar(self) -> bool {
        self.rows == 1
    }

    pub fn is_matrix(self) -> bool {
        self.columns > 1
    }

    pub fn components(self) -> usize {
        usize::from(self.rows * self.columns)
    }

    /// The same shape, of another scalar.
    pub fn of(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }

    /// The type and the number of its columns or components. `None` for a scalar.
    pub fn parts(self) -> Option<(Self, u32)> {
        match (self.rows, self.columns) {
            (1, _) => None,
            (rows, 1) => Some((Self::vector(self.scalar, 1), rows.into())),
            (rows, columns) => Some((Self::vector(self.scalar, rows), columns.into())),
        }
    }

    /// This shape of one of naga's scalars.
    pub fn shaped(self, scalar: naga::Scalar) -> TypeInner {
        match (self.rows, self.columns) {
            (1, _) => TypeInner::Scalar(scalar),
            (rows, 1) => TypeInner::Vector {
                size: vector_size(rows),
                scalar,
            },
            (rows, columns) => TypeInner::Matrix {
                columns: vector_size(columns),
                rows: vector_size(rows),
                scalar,
            },
        }
    }
}

impl fmt::Display for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (_, name, prefix, _) = Scalar::TABLE[self.scalar as usize];
        match (self.rows, self.columns) {
            (1, _) => f.write_str(name),
            (rows, 1) => write!(f, "{prefix}vec{rows}"),
            (rows, columns) if rows == columns => write!(f, "{prefix}mat{rows}"),
            (rows, columns) => write!(f, "{prefix}mat{columns}x{rows}"),
        }
    }
}
