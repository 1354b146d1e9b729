//! The numeric types of the random programs.

use std::fmt;

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub kind: Kind,
    pub bits: u32,
    pub rows: usize,
    pub columns: usize,
}

impl Type {
    pub const fn new(kind: Kind, bits: u32) -> Self {
        Self {
            kind,
            bits,
            rows: 1,
            columns: 1,
        }
    }

    /// Mostly one of GLSL's own scalars.
    pub fn random_scalar(random: &mut Rng) -> Self {
        let kind = [
            Kind::Bool,
            Kind::Signed,
            Kind::Signed,
            Kind::Unsigned,
            Kind::Float,
            Kind::Float,
        ][random.usize(..6)];
        let bits = match kind {
            Kind::Bool => 32,
            Kind::Float => [16, 64, 32, 32, 32, 32][random.usize(..6)],
            _ => [8, 16, 64, 32, 32, 32, 32, 32][random.usize(..8)],
        };
        Self::new(kind, bits)
    }

    pub fn random_vector(random: &mut Rng) -> Self {
        Self::random_scalar(random).sized([1, 1, 2, 3, 4][random.usize(..5)])
    }

    pub fn random(random: &mut Rng) -> Self {
        let vector = Self::random_vector(random);
        match vector.kind == Kind::Float && vector.rows > 1 && random.u8(..3) == 0 {
            true => Self {
                columns: random.usize(2..=4),
                ..vector
            },
            false => vector,
        }
    }

    /// A vector of the same scalar, or with 1, that scalar.
    pub fn sized(self, rows: usize) -> Self {
        Self {
            rows,
            columns: 1,
            ..self
        }
    }

    /// The same shape, of the scalar of `other`.
    pub fn of(self, other: Self) -> Self {
        Self {
            kind: other.kind,
            bits: other.bits,
            ..self
        }
    }

    pub fn is_matrix(self) -> bool {
        self.columns > 1
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Signed | Kind::Unsigned)
    }

    /// Whether GLSL converts it to another scalar implicitly.
    pub fn converts_to(self, to: Self) -> bool {
        match (self.kind, to.kind) {
            (Kind::Bool, _) | (_, Kind::Bool) | (Kind::Float, Kind::Signed | Kind::Unsigned) => {
                false
            }
            (Kind::Signed, Kind::Unsigned) | (Kind::Signed | Kind::Unsigned, Kind::Float) => {
                self.bits <= to.bits
            }
            _ => self.bits < to.bits,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            kind,
            bits,
            rows,
            columns,
        } = *self;
        let (name, letter) =
            [("bool", "b"), ("int", "i"), ("uint", "u"), ("float", "f")][kind as usize];
        let (name, prefix) = match (kind, bits) {
            (Kind::Float, 32) => (name.to_owned(), String::new()),
            (Kind::Float, 64) => ("double".to_owned(), "d".to_owned()),
            (_, 32) => (name.to_owned(), letter.to_owned()),
            _ => (format!("{name}{bits}_t"), format!("{letter}{bits}")),
        };
        match (rows, columns) {
            (1, _) => f.write_str(&name),
            (_, 1) => write!(f, "{prefix}vec{rows}"),
            _ => write!(f, "{prefix}mat{columns}x{rows}"),
        }
    }
}
