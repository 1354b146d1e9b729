//! Random expressions whose values GLSL defines exactly.
//!
//! Every float is a whole number from -15 to 15, so one operation on such numbers is exact at any
//! width, fused or not. Its result is then folded back into that range.

use fastrand::Rng;

use crate::types::{Kind, Type};

pub const INT: Type = Type::new(Kind::Signed, 32);
pub const BOOL: Type = Type::new(Kind::Bool, 32);

pub struct Generator {
    pub random: Rng,
    /// Those that can be read and written here.
    pub variables: Vec<(String, Type)>,
    /// Functions without effects: the name, the result and the parameters.
    pub functions: Vec<(String, Type, Vec<Type>)>,
}

/// Brings a whole float of any size back into range.
pub fn in_range(ty: Type, text: &str) -> String {
    if ty.kind == Kind::Float {
        format!("{ty}(({}({text}) & 15) - 7)", ty.of(INT))
    } else {
        text.to_owned()
    }
}

impl Generator {
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    /// An index below `count`, which may be known only at run time.
    pub fn index(&mut self, count: usize) -> String {
        match self.random.u8(..3) {
            0 => format!("k[{}] % {count}u", self.random.u8(..16)),
            _ => self.random.usize(..count).to_string(),
        }
    }

    /// `count` letters for a vector of `size` components. They differ if that is possible.
    pub fn letters(&mut self, size: usize, count: usize) -> String {
        let mut set = Vec::from_iter(self.pick(&["xyzw", "rgba", "stpq"]).chars().take(size));
        self.random.shuffle(&mut set);
        set.into_iter().cycle().take(count).collect()
    }

    fn leaf(&mut self, ty: Type) -> String {
        let known = Vec::from_iter(
            self.variables
                .iter()
                .filter(|it| it.1 == ty)
                .map(|it| it.0.clone()),
        );
        if !known.is_empty() && self.random.u8(..4) > 0 {
            return self.pick(&known);
        }
        let (is_constant, count) = (self.random.bool(), if ty.is_matrix() { 2 } else { ty.rows });
        let scalar = |_| match (ty.kind, is_constant, self.random.u8(..16)) {
            (Kind::Bool, true, n) => (n % 2 == 0).to_string(),
            (Kind::Bool, false, n) => format!("k[{n}] % 3u == 0u"),
            (Kind::Float, true, n) => format!("{}.0", i32::from(n) - 7),
            (Kind::Float, false, n) => format!("k[{n}] & 15u"),
            (_, true, n) => format!("{:#x}", self.random.u32(..) >> (2 * n)),
            (_, false, n) => format!("int(k[{n}])"),
        };
        let scalars = Vec::from_iter((0..count).map(scalar));
        let count = if ty.is_matrix() {
            ty.rows * ty.columns
        } else {
            count
        };
        let constants = (0..).map(|_| self.random.i8(-9..9).to_string());
        format!(
            "{ty}({})",
            Vec::from_iter(scalars.into_iter().chain(constants).take(count)).join(", ")
        )
    }

    /// A value of type `from` whose conversion to `to` is defined and in range.
    pub fn convertible(&mut self, from: Type, to: Type, depth: u32) -> String {
        let value = self.value(from, depth);
        match (from.kind, to.kind) {
            (Kind::Signed, Kind::Float) => format!("({value} >> {})", from.bits - 4),
            (Kind::Unsigned, Kind::Float) => format!("({value} & {}(15))", from.sized(1)),
            (Kind::Float, Kind::Unsigned) if from.is_matrix() => {
                format!("matrixCompMult({from}(2), {from}(3))")
            }
            (Kind::Float, Kind::Unsigned) => format!("abs({value})"),
            _ => value,
        }
    }

    /// A value of this type, or of one that converts to it implicitly.
    pub fn argument(&mut self, ty: Type, depth: u32) -> String {
        let from = ty.of(Type::random_scalar(&mut self.random));
        match from.converts_to(ty) && (!ty.is_matrix() || from.kind == Kind::Float) {
            true => self.convertible(from, ty, depth),
            false => self.value(ty, depth),
        }
    }

    pub fn value(&mut self, ty: Type, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return self.leaf(ty);
        };
        match self.random.u8(..12) {
            0..3 => self.constructor(ty, depth),
            3 => format!(
                "({} ? {} : {})",
                self.value(BOOL, depth),
                self.argument(ty, depth),
                self.value(ty, depth)
            ),
            4 => match self
                .functions
                .iter()
                .find(|function| function.1 == ty)
                .cloned()
            {
                Some((name, _, parameters)) => {
                    format!(
                        "{name}({})",
                        Vec::from_iter(parameters.iter().map(|&it| self.argument(it, depth)))
                            .join(", ")
                    )
                }
                None => self.leaf(ty),
            },
            _ if ty.is_matrix() => match self.random.u8(..3) {
                0 => format!(
                    "transpose({})",
                    self.value(
                        Type {
                            rows: ty.columns,
                            columns: ty.rows,
                            ..ty
                        },
                        depth
                    )
                ),
                1 => format!("(-{})", self.value(ty, depth)),
                _ => self.leaf(ty),
            },
            5 | 6 => self.selection(ty, depth),
            _ => match ty.kind {
                Kind::Bool => self.test(ty, depth),
                Kind::Float => in_range(ty, &self.float_operation(ty, depth)),
                _ => self.integer_operation(ty, depth),
            },
        }
    }

    /// From any mix of scalars, vectors and matrices, of which the last may have components to spare.
    fn constructor(&mut self, ty: Type, depth: u32) -> String {
        let (mut parts, mut missing) = (Vec::new(), ty.rows * ty.columns);
        while missing > 0 {
            let from = if ty.is_matrix() && !parts.is_empty() {
                Type::random_vector(&mut self.random)
            } else {
                Type::random(&mut self.random)
            };
            parts.push(self.convertible(from, ty, if missing > 4 { 0 } else { depth }));
            missing = missing.saturating_sub(from.rows * from.columns);
            if parts.len() == 1
                && ((from.is_matrix() && ty.is_matrix()) || (from.rows == 1 && self.random.bool()))
            {
                break;
            }
        }
        format!("{ty}({})", parts.join(", "))
    }

    fn selection(&mut self, ty: Type, depth: u32) -> String {
        let size = self.random.usize(1..=4);
        if ty.rows == 1 && size > 1 && self.random.bool() {
            format!(
                "{}[{}]",
                self.value(ty.sized(size), depth),
                self.index(size)
            )
        } else if ty.kind == Kind::Float && ty.rows > 1 && size > 1 && self.random.bool() {
            format!(
                "{}[{}]",
                self.value(
                    Type {
                        columns: size,
                        ..ty
                    },
                    depth
                ),
                self.index(size)
            )
        } else {
            format!(
                "{}.{}",
                self.value(ty.sized(size), depth),
                self.letters(size, ty.rows)
            )
        }
    }

    /// A scalar or a vector, for an operator that takes either.
    fn operand(&mut self, ty: Type, depth: u32) -> String {
        let ty = if self.random.u8(..3) == 0 {
            ty.sized(1)
        } else {
            ty
        };
        self.argument(ty, depth)
    }

    fn test(&mut self, ty: Type, depth: u32) -> String {
        let mut other = Type::random(&mut self.random);
        match (ty.rows, self.random.u8(..4)) {
            (1, 0) => format!(
                "({} {} !{})",
                self.value(ty, depth),
                self.pick(&["&&", "||", "^^"]),
                self.value(ty, depth)
            ),
            (1, 1) => format!(
                "{}({})",
                self.pick(&["any", "all"]),
                self.value(ty.sized(other.rows.max(2)), depth)
            ),
            (1, 2) => format!(
                "({} {} {})",
                self.value(other, depth),
                self.pick(&["==", "!="]),
                self.argument(other, depth)
            ),
            (_, 0) => format!("not({})", self.value(ty, depth)),
            _ => {
                other = ty.of(if other.kind == Kind::Bool { INT } else { other });
                let (left, right) = (self.value(other, depth), self.argument(other, depth));
                match ty.rows {
                    1 => format!("({right} {} {left})", self.pick(&["<", "<=", ">", ">="])),
                    _ => format!(
                        "{}({left}, {other}({right}))",
                        self.pick(&["lessThan", "greaterThanEqual", "equal", "notEqual"])
                    ),
                }
            }
        }
    }

    fn float_operation(&mut self, ty: Type, depth: u32) -> String {
        let (size, inner) = (self.random.usize(2..=4), self.random.usize(2..=4));
        let matrix = |rows, columns| Type {
            rows,
            columns,
            ..ty
        };
        let column = self.index(size);
        match self.random.u8(..10) {
            0 if ty.rows == 1 => format!(
                "dot({}, {})",
                self.value(ty.sized(size - 1), depth),
                self.value(ty.sized(size - 1), depth)
            ),
            0 => format!(
                "{} * {}",
                self.value(matrix(ty.rows, size), depth),
                self.argument(ty.sized(size), depth)
            ),
            1 if ty.rows > 1 => format!(
                "{} * {}",
                self.value(ty.sized(size), depth),
                self.value(matrix(size, ty.rows), depth)
            ),
            2 if ty.rows > 1 => {
                let mut left = self.value(matrix(ty.rows, inner), depth);
                let right = self.value(matrix(inner, size), depth);
                // Mesa crashes on the product of two transposes that are not square.
                if left.contains("transpose") && right.contains("transpose") {
                    left = format!("({left} + {}(0))", ty.sized(1));
                }
                format!("({left} * {right})[{column}]")
            }
            3 if ty.rows > 1 => format!(
                "outerProduct({}, {})[{column}]",
                self.value(ty, depth),
                self.value(ty.sized(size), depth)
            ),
            4 if ty.rows > 1 => {
                format!(
                    "({} {} {})[{column}]",
                    self.value(ty.sized(1), depth),
                    self.pick(&["+", "-", "*"]),
                    self.value(matrix(ty.rows, size), depth)
                )
            }
            5 => format!(
                "{}({}, {})",
                self.pick(&["min", "max", "step"]),
                self.value(ty, depth),
                self.value(ty, depth)
            ),
            6 => format!(
                "mix({}, {}, {})",
                self.value(ty, depth),
                self.value(ty, depth),
                self.value(ty.of(BOOL), depth)
            ),
            7 => format!(
                "{}({} * {}(0.25))",
                self.pick(&["floor", "ceil", "trunc", "roundEven", "sign"]),
                self.value(ty, depth),
                ty.sized(1)
            ),
            _ => format!(
                "{} {} {}",
                self.operand(ty, depth),
                self.pick(&["+", "-", "*"]),
                self.value(ty, depth)
            ),
        }
    }

    fn integer_operation(&mut self, ty: Type, depth: u32) -> String {
        let (scalar, left) = (ty.sized(1), self.value(ty, depth));
        let other = Some(Type::random_scalar(&mut self.random))
            .filter(|it| it.is_integer())
            .unwrap_or(INT);
        match self.random.u8(..10) {
            0 => format!("({}{left})", self.pick(&["-", "~", "+"])),
            1 => format!(
                "({left} {} ({} & {other}({})))",
                self.pick(&["<<", ">>"]),
                self.value(other, depth),
                ty.bits - 1
            ),
            2 => format!(
                "(({left} & {scalar}(127)) {} ({} & {scalar}(15) | {scalar}(1)))",
                self.pick(&["/", "%"]),
                self.value(ty, depth)
            ),
            3 => format!(
                "{}({left}, {})",
                self.pick(&["min", "max"]),
                self.value(scalar, depth)
            ),
            4 if ty.bits == 32 => {
                let source = ty.of(Type::new(other.kind, 32));
                format!(
                    "{ty}({}({}) - 2 >> 1)",
                    self.pick(&["bitCount", "findLSB", "findMSB"]),
                    self.value(source, depth)
                )
            }
            5 if ty.bits == 32 => format!(
                "bitfieldExtract({left}, {}, {})",
                self.random.u8(..16),
                self.random.u8(..17)
            ),
            6 if ty.bits == 32 => format!(
                "bitfieldInsert({left}, {}, {}, {})",
                self.value(ty, depth),
                self.random.u8(..16),
                self.random.u8(..17)
            ),
            _ => {
                let mut operands = [left, self.operand(ty, depth)];
                self.random.shuffle(&mut operands);
                format!(
                    "({} {} {})",
                    operands[0],
                    self.pick(&["+", "-", "*", "&", "|", "^"]),
                    operands[1]
                )
            }
        }
    }
}
