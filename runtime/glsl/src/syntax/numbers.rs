//! The values of numeric literals.

use naga::Span;

use crate::error::{Result, invalid};
use crate::fold;
use crate::types::Scalar;

/// The type of a literal, and its bits as `fold` keeps them.
pub fn parse_number(text: &str, span: Span) -> Result<(Scalar, u64)> {
    let hexadecimal = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
    let parsed = match hexadecimal {
        Some(digits) => integer(digits, 16),
        None if text.contains(['.', 'e', 'E', 'f', 'F']) => float(text),
        None => integer(text, if text.starts_with('0') { 8 } else { 10 }),
    };
    match parsed {
        Some((scalar, bits)) if scalar.bits() < 64 && bits >> scalar.bits() != 0 => invalid(
            span,
            format!("{text} does not fit in {} bits", scalar.bits()),
        ),
        Some((scalar, bits)) => Ok((scalar, fold::wrap(scalar, bits))),
        None => invalid(span, format!("`{text}` is not a number")),
    }
}

fn integer(text: &str, radix: u32) -> Option<(Scalar, u64)> {
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L', 's', 'S']);
    let scalar = match &text[digits.len()..] {
        "" => Scalar::I32,
        "u" | "U" => Scalar::U32,
        "l" | "L" => Scalar::I64,
        "ul" | "UL" | "uL" | "Ul" => Scalar::U64,
        "s" | "S" => Scalar::I16,
        "us" | "US" => Scalar::U16,
        _ => return None,
    };
    Some((scalar, u64::from_str_radix(digits, radix).ok()?))
}

fn float(text: &str) -> Option<(Scalar, u64)> {
    let digits = text.trim_end_matches(['f', 'F', 'l', 'L', 'h', 'H']);
    Some(match &text[digits.len()..] {
        "" | "f" | "F" => (Scalar::F32, digits.parse::<f32>().ok()?.to_bits().into()),
        "lf" | "LF" => (Scalar::F64, digits.parse::<f64>().ok()?.to_bits()),
        "hf" | "HF" => (
            Scalar::F16,
            fold::from_float(Scalar::F16, digits.parse().ok()?),
        ),
        _ => return None,
    })
}
