//! The integer expressions of `#if` and `#line`, once their macros are expanded.

use naga::Span;

use super::{Kind, Names, Token};
use crate::error::{Result, descend, invalid};
use crate::fold;
use crate::syntax::{Binary, parse_number};
use crate::types::Scalar;

/// The value of the expression that `tokens` start with, and the tokens after it. A name that is no
/// macro counts as zero. `span` is where an error goes if the tokens run out.
pub fn evaluate<'t>(
    names: &Names<'_>,
    tokens: &'t [Token],
    span: Span,
) -> Result<(i64, &'t [Token])> {
    let mut reader = Reader {
        names,
        tokens,
        span,
    };
    let value = reader.binary(0, 0, true)?;
    Ok((value, reader.tokens))
}

struct Reader<'n, 'a, 't> {
    names: &'n Names<'a>,
    tokens: &'t [Token],
    span: Span,
}

impl Reader<'_, '_, '_> {
    /// `is_due` is false on the side of `&&` or `||` that cannot change the result.
    fn binary(&mut self, precedence: u8, depth: u32, is_due: bool) -> Result<i64> {
        let mut left = descend(depth, self.span, || self.unary(depth + 1, is_due))?;
        while let Some(&token) = self.tokens.first()
            && let Some(operator) = Binary::of(token.kind).filter(|it| it.precedence() > precedence)
        {
            self.tokens = &self.tokens[1..];
            let is_decided = matches!(
                (operator, left != 0),
                (Binary::LogicalAnd, false) | (Binary::LogicalOr, true)
            );
            let is_due = is_due && !is_decided;
            let right = self.binary(operator.precedence(), depth, is_due)?;
            left = match operator {
                Binary::Divide | Binary::Remainder if right == 0 && is_due => {
                    return invalid(token.span, "this divides by zero");
                }
                Binary::LogicalAnd | Binary::LogicalOr | Binary::LogicalXor => fold::binary(
                    operator,
                    Scalar::Bool,
                    (left != 0).into(),
                    (right != 0).into(),
                )
                    as i64,
                _ => fold::binary(operator, Scalar::I32, left as u64, right as u64) as i64,
            };
        }
        Ok(left)
    }

    fn unary(&mut self, depth: u32, is_due: bool) -> Result<i64> {
        let end = Token::end(self.span);
        let token = *self.tokens.split_off_first().unwrap_or(&end);
        let mut operand = || descend(depth, token.span, || self.unary(depth + 1, is_due));
        match token.kind {
            Kind::Word => Ok(0),
            Kind::Number => match parse_number(token.text(self.names), token.span)? {
                (scalar, bits) if scalar.is_integer() => Ok((bits as i32).into()),
                _ => invalid(token.span, "the preprocessor has only integers"),
            },
            _ if token.is("+") => operand(),
            _ if token.is("-") => Ok((operand()? as i32).wrapping_neg().into()),
            _ if token.is("~") => Ok(!operand()?),
            _ if token.is("!") => Ok((operand()? == 0).into()),
            _ if token.is("(") => {
                let value = self.binary(0, depth, is_due)?;
                match self.tokens.split_off_first() {
                    Some(closer) if closer.is(")") => Ok(value),
                    _ => invalid(token.span, "this `(` is not closed"),
                }
            }
            _ => invalid(token.span, "expected an integer expression"),
        }
    }
}
