//! Splits GLSL into the tokens of its preprocessor.

use super::{Place, Problem, Result};
use crate::ErrorKind;

/// A token, or once rewritten, any piece of text that stands for one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    pub at: Place,
    pub starts_line: bool,
    /// It named a macro inside that macro's own expansion, and so is never expanded.
    pub inert: bool,
}

impl<'a> Token<'a> {
    pub fn new(text: &'a str, at: Place) -> Self {
        Self {
            text,
            at,
            starts_line: false,
            inert: false,
        }
    }

    /// Other text for the same place.
    pub fn spelled(self, text: &'a str) -> Self {
        Self::new(text, self.at)
    }

    pub fn is_word(&self) -> bool {
        (self.text.bytes().next()).is_some_and(|first| first.is_ascii_alphabetic() || first == b'_')
    }

    pub fn is_number(&self) -> bool {
        matches!(self.text.as_bytes(), [b'0'..=b'9', ..] | [b'.', _, ..])
    }

    pub fn error<T>(&self, message: impl Into<String>) -> Result<T> {
        self.problem(ErrorKind::Parse, message.into())
    }

    /// For what is valid GLSL.
    pub fn unsupported<T>(&self, message: impl Into<String>) -> Result<T> {
        self.problem(ErrorKind::Unsupported, message.into())
    }

    pub fn beyond_limit<T>(&self, message: String) -> Result<T> {
        self.problem(ErrorKind::Limit, message)
    }

    /// `what` is plural.
    pub fn too_deep<T>(&self, what: &str) -> Result<T> {
        self.beyond_limit(super::too_deep(what))
    }

    fn problem<T>(&self, kind: ErrorKind, message: String) -> Result<T> {
        let at = self.at;
        Err(Problem { kind, at, message })
    }
}

/// Anything that is not GLSL becomes a token too, since `#if` may leave it out. A comment that
/// never ends becomes the token `/*`.
pub(super) fn split(text: &str, file: u32) -> Vec<Token<'_>> {
    let bytes = text.as_bytes();
    let mut tokens = Vec::with_capacity(text.len() / 4);
    let (mut start, mut starts_line) = (0, true);
    while start < bytes.len() {
        let rest = &bytes[start..];
        if let Some(blank) = blank_len(&text[start..]) {
            starts_line |= matches!(rest[0], b'\n' | b'\r');
            start += blank;
            continue;
        }
        let end = start + token_len(&text[start..]);
        let at = Place {
            file,
            start: start as u32,
            end: end as u32,
        };
        tokens.push(Token {
            starts_line: std::mem::take(&mut starts_line),
            ..Token::new(&text[start..end], at)
        });
        start = if rest.starts_with(b"/*") {
            bytes.len()
        } else {
            end
        };
    }
    tokens
}

/// The length of the white space, comment or line continuation that `text` starts with.
fn blank_len(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b' ' | b'\t'..=b'\r' | 0, ..] => Some(1),
        [b'\\', b'\r', b'\n', ..] => Some(3),
        [b'\\', b'\n' | b'\r', ..] => Some(2),
        [b'/', b'*', ..] => Some(text[2..].find("*/")? + 4),
        bytes @ [b'/', b'/', ..] => {
            let mut len = 2;
            loop {
                len += match bytes[len..] {
                    [] | [b'\n' | b'\r', ..] => return Some(len),
                    [b'\\', b'\r', b'\n', ..] => 3,
                    [b'\\', b'\n', ..] => 2,
                    _ => 1,
                };
            }
        }
        _ => None,
    }
}

fn token_len(text: &str) -> usize {
    let bytes = text.as_bytes();
    let in_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let run = |goes_on: &dyn Fn(usize) -> bool| (1..bytes.len()).find(|&at| !goes_on(at));
    let len = match *bytes {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => run(&|at| {
            let is_hex = bytes[1] | 0x20 == b'x';
            let is_sign = matches!(bytes[at], b'+' | b'-') && bytes[at - 1] | 0x20 == b'e';
            in_word(bytes[at]) || bytes[at] == b'.' || (is_sign && !is_hex)
        }),
        [first, ..] if in_word(first) => bytes.iter().position(|&byte| !in_word(byte)),
        [b'"', ..] => match run(&|at| !matches!(bytes[at], b'"' | b'\n' | b'\r')) {
            Some(at) if bytes[at] == b'"' => Some(at + 1),
            _ => Some(1),
        },
        [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => Some(3),
        [first, b'=', ..] if b"+-*/%<>=!&|^".contains(&first) => Some(2),
        [first, second, ..] if first == second && b"+-<>&|^#".contains(&first) => Some(2),
        [b'/', b'*', ..] => Some(2),
        _ => text.chars().next().map(char::len_utf8),
    };
    len.unwrap_or(text.len())
}

/// The index of the bracket that closes the one at `open`.
pub(super) fn closing(tokens: &[Token<'_>], open: usize) -> Option<usize> {
    let mut depth = 0;
    (open..tokens.len()).find(|&at| {
        match tokens[at].text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
        depth <= 0
    })
}
