//! Expressions. None has an effect, and none is a constant expression, which naga would evaluate
//! and refuse if it overflowed.

use super::generate::{Access, Generator, SMALL, Variable};
use super::tree::{Node, Role};
use super::types::{BOOL, Scalar, Type, WORD};

/// In these templates `$n` has the result's type, and `#` is a literal of it other than zero.
#[rustfmt::skip]
const INTEGER: &[&str] = &[
    "($0 + $1)", "($0 - $1)", "($0 * $1)", "($0 / $1)", "($0 % $1)", "($0 & $1)", "($0 | $1)", "($0 ^ $1)",
    "(~$0)", "abs($0)", "min($0, $1)", "max($0, $1)", "clamp($0, $1, $2)", "($0 * $1 + $2)", "($0 + $1 + $2)",
    "($0 + #)", "(# - $0)", "($0 * #)", "($0 / #)", "($0 % #)", "($0 & #)", "($0 | #)", "($0 ^ #)",
    "min($0, #)", "max($0, #)", "(($0 & #) * ($1 & #) + #)", "(($0 & $1) | $2)", "($0 & ~$1)",
];

#[rustfmt::skip]
const BITS_OF_WORDS: &[&str] = &[
    "countOneBits($0)", "countLeadingZeros($0)", "countTrailingZeros($0)", "firstLeadingBit($0)",
    "firstTrailingBit($0)", "reverseBits($0)",
];

/// Those that may leave the bound are clamped afterwards.
#[rustfmt::skip]
const FLOAT: &[&str] = &[
    "($0 + $1)", "($0 - $1)", "($0 * $1)", "($0 * $1 + $2)", "($0 - $1 * $2)", "fma($0, $1, $2)", "($0 * #)",
    "($0 + #)", "(-$0 * abs($1))", "(-abs($0))", "min($0, $1)", "max(min($0, $1), $2)", "saturate($0 - $1)",
    "sign($0)", "step($0, $1)", "floor($0 * 0.25)", "ceil($0 * 0.25)", "trunc($0 * 0.125)", "round($0 * 0.25)",
    "(fract($0 * 0.125) * 8)",
];

const LOGIC: &[&str] = &[
    "(!$0)",
    "($0 & $1)",
    "($0 | $1)",
    "($0 == $1)",
    "($0 != $1)",
];

/// Which variables a place may be in.
#[derive(Clone, Copy)]
pub enum Purpose {
    Reading,
    Writing,
    /// The argument of a pointer parameter.
    Passing,
}

impl Generator {
    pub(super) fn value(&mut self, ty: &Type, depth: u32) -> Node {
        let (template, operands) = match *ty {
            _ if depth == 0 || self.one_in(5) => return self.leaf(ty, depth),
            Type::Vector(scalar, size) => self.operation(scalar, size),
            Type::Matrix(scalar, columns, rows) if self.one_in(3) => {
                with("transpose($0)", [Type::Matrix(scalar, rows, columns)])
            }
            _ => return self.leaf(ty, depth),
        };
        let children = Vec::from_iter(operands.iter().map(|ty| self.value(ty, depth - 1)));
        Node::new(Role::Value(ty.clone()), template, children)
    }

    fn leaf(&mut self, ty: &Type, depth: u32) -> Node {
        let is_divergent = *ty == WORD && self.one_in(self.uniformity);
        let place = match is_divergent || (ty.scalars() == 1 && self.one_in(4)) {
            true => None,
            false => self.place(ty, Purpose::Reading, depth),
        };
        let inner = depth.saturating_sub(1);
        let (template, children) = match (place, ty) {
            (Some(place), _) => ("$0".to_owned(), vec![place]),
            _ if is_divergent => (self.pick(&["lane", "input[lane]"]).to_owned(), vec![]),
            (_, &Type::Vector(scalar, 1)) if self.one_in(3) => {
                let name = self.helper(
                    format!("same_{ty}"),
                    &format!("(v: {ty}) -> {ty} {{ return v; }}"),
                );
                (format!("{name}({})", self.literal(scalar, 0)), vec![])
            }
            _ if *ty == WORD => {
                let (vector, word) = (self.random.u8(..4), self.random.u8(..4));
                (format!("uniforms[{vector}][{word}]"), vec![])
            }
            (_, &Type::Vector(scalar, 1)) => (
                conversion(Scalar::U32, scalar, 1),
                vec![self.leaf(&WORD, inner)],
            ),
            _ if ty.scalars() > SMALL => (format!("{ty}()"), vec![]),
            _ => {
                let parts = parts(ty);
                let children = Vec::from_iter(parts.iter().map(|part| self.value(part, inner)));
                (format!("{ty}({})", holes(parts.len())), children)
            }
        };
        Node::new(Role::Value(ty.clone()), template, children)
    }

    /// A variable in scope that holds `ty`, and the way to that part of it.
    pub(super) fn place(&mut self, ty: &Type, purpose: Purpose, depth: u32) -> Option<Node> {
        let may_diverge = self.one_in(self.uniformity / 3);
        let suits = |variable: &&Variable| match purpose {
            Purpose::Reading if !may_diverge && variable.name.contains("[lane]") => false,
            Purpose::Reading => variable.ty.holds(ty),
            Purpose::Writing => variable.access != Access::Value && variable.ty.holds(ty),
            Purpose::Passing => variable.access == Access::Function && variable.ty == *ty,
        };
        let candidates = Vec::from_iter(self.scope.iter().filter(suits));
        let newest = candidates.len().checked_sub(1)?;
        // The newer ones are likelier, which makes chains.
        let chosen = self
            .random
            .usize(..=newest)
            .max(self.random.usize(..=newest));
        let Variable {
            mut name,
            ty: mut whole,
            ..
        } = candidates[chosen].clone();
        let mut indices = Vec::new();
        while whole != *ty {
            if let Some((part, count)) = whole.elements() {
                if depth > 0 && self.one_in(2) {
                    name += &format!("[${} % {count}u]", indices.len());
                    indices.push(self.value(&WORD, depth - 1));
                } else {
                    name += &format!("[{}]", self.random.u32(..count));
                }
                whole = part;
            } else {
                let members = parts(&whole).into_iter().enumerate();
                let members = Vec::from_iter(members.filter(|(_, member)| member.holds(ty)));
                let (index, member) = self.pick(&members);
                (name, whole) = (format!("{name}.m{index}"), member);
            }
        }
        Some(Node::fixed(name, indices))
    }

    /// Its magnitude is at least `least`. Small numbers and edges of ranges are the likeliest.
    fn literal(&mut self, scalar: Scalar, least: u64) -> String {
        let sign = if scalar.is_signed() && self.one_in(3) {
            "-"
        } else {
            ""
        };
        let magnitude = match (scalar.integer_bits(), scalar.float_bound()) {
            (Some(bits), _) => {
                let most = u64::MAX >> (64 - bits + u32::from(scalar.is_signed()));
                let mask = most >> self.random.u32(..bits);
                match self.random.u8(..5) {
                    0 | 1 => self.random.u64(..12),
                    2 => mask,
                    3 => mask / 2 + 1,
                    _ => self.random.u64(..) & mask,
                }
            }
            (_, Some(_)) => self.random.u64(..9),
            _ => return self.random.bool().to_string(),
        };
        format!("{sign}{}{}", magnitude.max(least), scalar.spelling().1)
    }

    fn expand_template(&mut self, template: &str, scalar: Scalar, size: u32) -> Operation {
        let ty = Type::Vector(scalar, size);
        let mut pieces = template.split('#');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            // Two, since a division by -1 can overflow.
            text += &format!("{ty}({}){piece}", self.literal(scalar, 2));
        }
        let count = (0..3)
            .filter(|n| template.contains(&format!("${n}")))
            .count();
        (text, vec![ty; count])
    }

    fn operation(&mut self, scalar: Scalar, size: u32) -> Operation {
        let (ty, other) = (Type::Vector(scalar, size), self.scalar());
        match self.random.u8(..14) {
            0 | 1 => (
                conversion(other, scalar, size),
                vec![Type::Vector(other, size)],
            ),
            2 => {
                let test = Type::Vector(Scalar::Bool, self.pick(&[1, size]));
                with("select($0, $1, $2)", [ty.clone(), ty, test])
            }
            3 => {
                let from = self.random.usize(2..5);
                let letters = (0..size).map(|_| self.pick(&['x', 'y', 'z', 'w'][..from]));
                let template = format!("($0).{}", String::from_iter(letters));
                (template, vec![Type::Vector(scalar, from as u32)])
            }
            4 if size > 1 => (format!("{ty}($0)"), vec![Type::Vector(scalar, 1)]),
            _ if scalar == Scalar::Bool => self.truth(size, other),
            _ if scalar.float_bound().is_some() => self.float(scalar, size),
            _ => self.integer(scalar, size),
        }
    }

    fn truth(&mut self, size: u32, compared: Scalar) -> Operation {
        match self.random.u8(..8) {
            0 if size == 1 => with(self.pick(&["($0 && $1)", "($0 || $1)"]), [BOOL, BOOL]),
            1 if size == 1 => {
                let vector = Type::Vector(Scalar::Bool, self.random.u32(2..5));
                with(self.pick(&["any($0)", "all($0)"]), [vector])
            }
            2 | 3 if size == 1 => (format!("($0 % 5u < {}u)", self.random.u8(1..5)), vec![WORD]),
            _ if compared == Scalar::Bool => {
                let template = self.pick(LOGIC);
                self.expand_template(template, compared, size)
            }
            _ => {
                let relation = self.pick(&["==", "!=", "<", "<=", ">", ">="]);
                let template = format!("(($0) {relation} ({}))", self.pick(&["$1", "#"]));
                self.expand_template(&template, compared, size)
            }
        }
    }

    fn float(&mut self, scalar: Scalar, size: u32) -> Operation {
        let (ty, inner) = (Type::Vector(scalar, size), self.random.u32(2..5));
        let vector = Type::Vector(scalar, inner);
        let (template, operands) = match self.random.u8(..8) {
            0 if size == 1 => with("dot($0, $1)", [vector.clone(), vector]),
            0 => with("($0 * $1)", [Type::Matrix(scalar, inner, size), vector]),
            1 if size > 1 => with(
                "($0 * ($1 - $2))",
                [
                    vector,
                    Type::Matrix(scalar, size, inner),
                    Type::Matrix(scalar, size, inner),
                ],
            ),
            2 if size == 3 => with("cross($0, $1)", [ty.clone(), ty.clone()]),
            _ => {
                let mut template = self.pick(FLOAT);
                // lavapipe 26.2 can round the tie of an f64 down, and not to even.
                if self.is_portable && scalar == Scalar::F64 && template.starts_with("round") {
                    template = "round($0 * 0.25 + 0.125)";
                }
                self.expand_template(template, scalar, size)
            }
        };
        (bounded(&template, &ty, scalar), operands)
    }

    fn integer(&mut self, scalar: Scalar, size: u32) -> Operation {
        let ty = Type::Vector(scalar, size);
        let bits = scalar.integer_bits().unwrap_or(32);
        let (counts, shift) = (Type::Vector(Scalar::U32, size), self.pick(&["<<", ">>"]));
        let template = match self.random.u8(..16) {
            0 => return (format!("($0 {shift} ($1 % {bits}u))"), vec![ty, counts]),
            1 | 2 => format!("($0 {shift} {counts}({}))", self.random.u32(..bits)),
            3 if bits == 32 => self.pick(BITS_OF_WORDS).to_owned(),
            4 if bits == 32 => {
                return match self.random.bool() {
                    true => with("extractBits($0, $1 % 40u, $2 % 40u)", [ty, WORD, WORD]),
                    false => with(
                        "insertBits($0, $1, $2 % 40u, $3 % 40u)",
                        [ty.clone(), ty, WORD, WORD],
                    ),
                };
            }
            5 if size == 1 => return ("dot($0, $1)".to_owned(), vec![Type::Vector(scalar, 3); 2]),
            6..=9 if ty == WORD => {
                let load =
                    self.pick(&["input[$0 % 64u]", "table[$0 % 23u]", "uniforms[$0 % 4u].y"]);
                return with(load, [WORD]);
            }
            10 if ty == WORD => self
                .pick(&["dot4U8Packed($0, $1)", "pack4xU8(unpack4xU8($0).wzxy)"])
                .to_owned(),
            10 if scalar.is_signed() => self.pick(&["(-($0))", "sign($0)"]).to_owned(),
            _ => self.pick(INTEGER).to_owned(),
        };
        self.expand_template(&template, scalar, size)
    }
}

/// A template, and the types of its operands.
type Operation = (String, Vec<Type>);

fn with<const N: usize>(template: &str, operands: [Type; N]) -> Operation {
    (template.to_owned(), operands.into())
}

fn parts(ty: &Type) -> Vec<Type> {
    match (ty, ty.elements()) {
        (Type::Struct(_, members), _) => members.to_vec(),
        (_, Some((part, count))) => vec![part; count as usize],
        _ => Vec::new(),
    }
}

/// `$0, $1` and so on.
pub(super) fn holes(count: usize) -> String {
    Vec::from_iter((0..count).map(|index| format!("${index}"))).join(", ")
}

/// `value`, of type `ty`, within the bound of `scalar` if that is a float.
pub(super) fn bounded(value: &str, ty: &Type, scalar: Scalar) -> String {
    match scalar.float_bound() {
        Some(bound) => format!("clamp({value}, {ty}(-{bound}), {ty}({bound}))"),
        None => value.to_owned(),
    }
}

fn conversion(from: Scalar, to: Scalar, size: u32) -> String {
    let (source, result) = (Type::Vector(from, size), Type::Vector(to, size));
    match (from.float_bound(), to.float_bound()) {
        (None, None) if to == Scalar::Bool && from != to => format!("{result}($0 & {source}(2))"),
        // naga's back ends disagree on the sign when both that and the width change.
        (None, None)
            if matches!(
                (from, to),
                (Scalar::I32, Scalar::U64) | (Scalar::U32, Scalar::I64)
            ) =>
        {
            let wide = if from.is_signed() {
                Scalar::I64
            } else {
                Scalar::U64
            };
            format!("{result}({}($0))", Type::Vector(wide, size))
        }
        (None, Some(bound)) if from != Scalar::Bool => {
            format!("{result}($0 % {})", bound.min(61))
        }
        (Some(own), Some(bound)) if own > bound => {
            format!("{result}({})", bounded("$0", &source, to))
        }
        _ => format!("{result}($0)"),
    }
}
