//! Evaluates integer and boolean expressions, for `#if`, array sizes and constants.

use super::MAX_DEPTH;
use super::token::Token;

/// An `int`, a `uint`, or a `bool` as 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Integer {
    pub bits: u32,
    pub unsigned: bool,
}

impl Integer {
    pub fn signed(value: i32) -> Self {
        Self {
            bits: value as u32,
            unsigned: false,
        }
    }

    pub fn unsigned(bits: u32) -> Self {
        let unsigned = true;
        Self { bits, unsigned }
    }

    pub fn value(self) -> i64 {
        match self.unsigned {
            true => self.bits.into(),
            false => (self.bits as i32).into(),
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.trim_end_matches(['u', 'U']);
        let bits = match digits.as_bytes() {
            [b'0', b'x' | b'X', ..] => u32::from_str_radix(&digits[2..], 16),
            [b'0', ..] => u32::from_str_radix(digits, 8),
            _ => digits.parse(),
        };
        Some(Self {
            bits: bits.ok()?,
            unsigned: digits.len() < text.len(),
        })
    }

    pub fn literal(self) -> String {
        match self.value() {
            value if self.unsigned => format!("{value}u"),
            value if value < 0 => format!("int({}u)", self.bits),
            value => value.to_string(),
        }
    }

    fn apply(self, operator: &str, right: Self) -> Option<Self> {
        let is_shift = matches!(operator, "<<" | ">>");
        let unsigned = self.unsigned || (right.unsigned && !is_shift);
        let [a, b] = [self, right].map(|Self { bits, .. }| Self { bits, unsigned }.value());
        let truth = |holds: bool| Some(Self::signed(holds.into()));
        let value = match operator {
            "||" => return truth(a != 0 || b != 0),
            "^^" => return truth((a != 0) != (b != 0)),
            "&&" => return truth(a != 0 && b != 0),
            "==" => return truth(a == b),
            "!=" => return truth(a != b),
            "<" => return truth(a < b),
            ">" => return truth(a > b),
            "<=" => return truth(a <= b),
            ">=" => return truth(a >= b),
            "|" => a | b,
            "^" => a ^ b,
            "&" => a & b,
            "<<" => a << (b & 31),
            ">>" => a >> (b & 31),
            "+" => a + b,
            "-" => a - b,
            "*" => a.wrapping_mul(b),
            // As at run time. It may be in an operand that `&&` or `?` does not evaluate.
            "/" => a.checked_div(b).unwrap_or(a),
            "%" => a.checked_rem(b).unwrap_or(0),
            "min" => a.min(b),
            "max" => a.max(b),
            _ => return None,
        };
        let bits = value as u32;
        Some(Self { bits, unsigned })
    }
}

/// How tightly a binary operator binds, from 1 up.
pub(super) fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "||" => 1,
        "^^" => 2,
        "&&" => 3,
        "|" => 4,
        "^" => 5,
        "&" => 6,
        "==" | "!=" => 7,
        "<" | ">" | "<=" | ">=" => 8,
        "<<" | ">>" => 9,
        "+" | "-" => 10,
        "*" | "/" | "%" => 11,
        _ => return None,
    })
}

/// Gives the value of a name, or of a name's field.
type Lookup<'l, 'a> = &'l mut dyn FnMut(&'a str, Option<&'a str>) -> Option<Integer>;

/// The value of all of `tokens`, if they have one.
pub(super) fn evaluate<'a>(tokens: &[Token<'a>], lookup: Lookup<'_, 'a>) -> Option<Integer> {
    let mut evaluator = Evaluator { tokens, lookup };
    let value = evaluator.conditional(0)?;
    evaluator.tokens.is_empty().then_some(value)
}

struct Evaluator<'t, 'a> {
    tokens: &'t [Token<'a>],
    lookup: Lookup<'t, 'a>,
}

impl<'a> Evaluator<'_, 'a> {
    fn next(&mut self) -> Option<Token<'a>> {
        self.tokens.split_off_first().copied()
    }

    fn skip(&mut self, text: &str) -> Option<()> {
        (self.tokens.first()?.text == text).then(|| _ = self.next())
    }

    fn conditional(&mut self, depth: usize) -> Option<Integer> {
        let condition = self.binary(1, depth)?;
        if self.skip("?").is_none() {
            return Some(condition);
        }
        let accept = self.conditional(depth + 1)?;
        self.skip(":")?;
        let reject = self.conditional(depth + 1)?;
        Some(Integer {
            bits: [accept, reject][usize::from(condition.bits == 0)].bits,
            unsigned: accept.unsigned || reject.unsigned,
        })
    }

    fn binary(&mut self, loosest: u8, depth: usize) -> Option<Integer> {
        let mut left = self.unary(depth + 1)?;
        while let Some(level) = self.tokens.first().and_then(|next| precedence(next.text))
            && level >= loosest
        {
            let operator = self.next()?.text;
            left = left.apply(operator, self.binary(level + 1, depth)?)?;
        }
        Some(left)
    }

    fn unary(&mut self, depth: usize) -> Option<Integer> {
        let token = self.next().filter(|_| depth < MAX_DEPTH)?;
        match token.text {
            "(" => {
                let inner = self.conditional(depth)?;
                self.skip(")").map(|()| inner)
            }
            "+" | "-" => Integer::signed(0).apply(token.text, self.unary(depth + 1)?),
            "~" => Integer::signed(-1).apply("^", self.unary(depth + 1)?),
            "!" => Integer::signed(0).apply("==", self.unary(depth + 1)?),
            "true" | "false" => Some(Integer::signed((token.text == "true").into())),
            _ if token.is_number() => Integer::parse(token.text),
            _ if !token.is_word() => None,
            name if self.skip("(").is_some() => {
                let first = self.conditional(depth)?;
                let result = match name {
                    "int" | "int32_t" => Integer::signed(first.bits as i32),
                    "uint" | "uint32_t" => Integer::unsigned(first.bits),
                    _ => {
                        self.skip(",")?;
                        first.apply(name, self.conditional(depth)?)?
                    }
                };
                self.skip(")").map(|()| result)
            }
            name => {
                let field = self.skip(".").and_then(|()| self.next());
                (self.lookup)(name, field.map(|field| field.text))
            }
        }
    }
}
