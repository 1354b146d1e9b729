//! How naga is to spell types, variables, functions and numbers.

use super::super::opaque::{Class, OpaqueType};
use super::super::token::Token;
use super::super::{ESCAPE, library};
use super::{Integer, Result, Rewriter};

/// The functions that naga evaluates in a constant.
pub(super) const FOLDED_BY_NAGA: [&str; 13] = [
    "abs", "min", "max", "clamp", "floor", "ceil", "sqrt", "pow", "exp2", "log2", "sin", "cos",
    "radians",
];

/// `vec3` as its scalar's prefix and its shape: `("", "vec3")`.
fn split_composite(name: &str) -> Option<(&str, &str)> {
    let (prefix, shape) = name.split_at(name.find("vec").or_else(|| name.find("mat"))?);
    let is_shape = matches!(
        shape.as_bytes(),
        [_, _, _, b'2'..=b'4'] | [b'm', _, _, b'2'..=b'4', b'x', b'2'..=b'4']
    );
    let prefixes = [
        "", "i", "u", "b", "d", "f16", "f32", "f64", "i8", "u8", "i16", "u16", "i32", "u32", "i64",
        "u64",
    ];
    (is_shape && prefixes.contains(&prefix)).then_some((prefix, shape))
}

pub(super) fn is_vector(name: &str) -> bool {
    split_composite(name).is_some_and(|(_, shape)| shape.starts_with('v'))
}

/// The number of columns of a matrix type, and the type of one.
pub(super) fn columns(name: &str) -> Option<(u32, String)> {
    let (prefix, shape) = split_composite(name)?;
    let count = shape.strip_prefix("mat")?[..1].parse().ok()?;
    Some((count, format!("{prefix}vec{}", &shape[shape.len() - 1..])))
}

fn is_scalar(name: &str) -> bool {
    let sized = name
        .strip_suffix("_t")
        .map(|name| name.trim_end_matches(char::is_numeric));
    matches!(sized.unwrap_or(name), "float" | "int" | "uint") || matches!(name, "bool" | "double")
}

impl<'a> Rewriter<'a> {
    /// Whether `name(...)` constructs a value that is not opaque.
    pub(super) fn is_data_type(&self, name: &str) -> bool {
        is_scalar(name) || split_composite(name).is_some() || self.known.structs.contains_key(name)
    }

    /// The usual name of a type. An opaque one still lacks its prefix.
    pub(super) fn type_name(&mut self, token: Token<'a>) -> Result<Token<'a>> {
        self.check_supported(token)?;
        let name = token.text;
        let narrow = || {
            let advice = "naga reads only 32-bit integers in GLSL, so use `int` or `uint`, or WGSL";
            token.unsupported(format!("`{name}` is not supported: {advice}"))
        };
        let usual = match (name, split_composite(name)) {
            _ if self.known.structs.contains_key(name) => return Ok(token),
            ("float32_t", _) | (_, Some(("f32", _))) => name.replace("32_t", "").replace("f32", ""),
            ("int32_t" | "uint32_t", _) => name.replace("32_t", ""),
            ("float64_t", _) => "double".to_owned(),
            (_, Some(("f64", shape))) => format!("d{shape}"),
            (_, Some(("i32" | "u32", _))) => name.replacen("32", "", 1),
            (_, Some(("" | "i" | "u" | "b" | "d" | "f16", _))) => return Ok(token),
            (_, Some(_)) => return narrow(),
            _ if is_scalar(name) && name.contains("int") && name.ends_with("_t") => {
                return narrow();
            }
            _ if is_scalar(name) || name == "void" => return Ok(token),
            _ if name.contains("subpassInput") => name.replace("subpassInput", "texture2D"),
            ("samplerExternalOES", _) => {
                return token.unsupported("external textures are not supported");
            }
            _ => name.to_owned(),
        };
        let usual = self.made(token, &usual);
        if let Some(ty) = OpaqueType::parse(usual.text) {
            if ty.class == Class::Image
                && (ty.multisampled || (ty.arrayed && name.contains("Cube")))
            {
                return token.unsupported(format!("`{name}` is not supported: use `image2DArray`"));
            }
            if !self.known.opaque_types.contains(&usual.text) {
                self.known.opaque_types.push(usual.text);
            }
        } else if !self.is_data_type(usual.text) {
            return unknown_type(token);
        }
        Ok(usual)
    }

    /// A type from [`Self::type_name`], as naga is to see it.
    pub(super) fn stand_in(&self, ty: Token<'a>) -> Token<'a> {
        match OpaqueType::parse(ty.text) {
            Some(_) => self.made(ty, &format!("${}", ty.text)),
            None => ty,
        }
    }

    /// The name of a variable or a member.
    pub(super) fn escaped(&self, name: Token<'a>) -> Token<'a> {
        match name.text {
            "sample" | "buffer" | "shared" | "sampler" | "samplerShadow" | "layout"
            | "restrict" => self.made(name, &format!("{ESCAPE}{}", name.text)),
            _ => name,
        }
    }

    /// The name of a function, where it is declared or called.
    pub(super) fn function_name(&mut self, name: Token<'a>) -> Token<'a> {
        if library::provides(name.text) {
            self.use_library(name);
        } else if name.text != "main" {
            return self.escaped(name);
        }
        self.made(name, &format!("${}", name.text))
    }

    pub(super) fn use_library(&mut self, name: Token<'a>) {
        let calls = &mut self.known.library_calls;
        if calls.iter().all(|call| call.text != name.text) {
            calls.push(name);
        }
    }

    /// naga's literals have only 32 bits.
    pub(super) fn number(&mut self, token: Token<'a>) -> Result<Token<'a>> {
        if Integer::parse(token.text).is_some() {
            return Ok(token);
        }
        let digits = token.text.trim_end_matches(char::is_alphabetic);
        let value = digits.parse::<f64>().ok();
        let value = value.filter(|_| digits.contains(['.', 'e', 'E']));
        match (value, &token.text[digits.len()..]) {
            (Some(_), "" | "f" | "F") => Ok(token),
            (Some(_), "hf" | "HF") => Ok(self.made(token, &format!("float16_t({digits})"))),
            (Some(value), "lf" | "LF") => {
                let high = value as f32;
                let middle = (value - f64::from(high)) as f32;
                let low = (value - f64::from(high) - f64::from(middle)) as f32;
                if f64::from(high) + f64::from(middle) + f64::from(low) != value {
                    return token.unsupported("a `double` literal must be in the range of `float`");
                }
                let sum = format!("(double({high:e}) + double({middle:e}) + double({low:e}))");
                Ok(self.made(token, &sum))
            }
            _ if token.text.ends_with(['l', 'L', 's', 'S']) => {
                token.unsupported("integers must have 32 bits")
            }
            _ => token.error(format!("`{}` is not a 32-bit number", token.text)),
        }
    }
}

fn unknown_type<T>(token: Token<'_>) -> Result<T> {
    let name = token.text;
    let is_opaque = ["sampler", "texture", "image"]
        .iter()
        .any(|class| name.contains(class));
    let advice = match name {
        _ if is_opaque && name.ends_with("Buffer") => "use a `buffer` block",
        _ if is_opaque && name.contains("2DRect") => "use `sampler2D` and `texelFetch`",
        "atomic_uint" => "use `atomicAdd` on a `uint` in a `buffer` block",
        "accelerationStructureEXT" | "rayQueryEXT" => "it needs ray tracing",
        "coopmat" => "it needs cooperative matrices",
        _ => return token.error(format!("there is no type `{name}`")),
    };
    token.unsupported(format!("`{name}` is not supported: {advice}"))
}
