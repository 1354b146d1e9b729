//! Splits the text of one file into tokens.

use bumpalo::Bump;
use naga::Span;

use super::token::{Kind, Names, Symbol, Token};
use crate::error::{Result, invalid};

pub struct Lexer<'a> {
    /// The file without its line continuations.
    text: &'a str,
    at: usize,
    /// Where the file starts among all files. `None` for text that stands in no file.
    base: Option<u32>,
    /// Where in `text` each continuation was, and how many bytes had been removed after it.
    splices: Vec<(usize, usize)>,
    starts_line: bool,
    /// Old versions have no continuations. Outside comments they are accepted all the same.
    pub continues_comments: bool,
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn splice<'a>(arena: &'a Bump, text: &'a str) -> (&'a str, Vec<(usize, usize)>) {
    let (mut joined, mut splices, mut copied) = (String::new(), Vec::new(), 0);
    for (at, _) in text.match_indices('\\') {
        let length = match text.as_bytes()[at + 1..] {
            [b'\r', b'\n', ..] => 3,
            [b'\r' | b'\n', ..] => 2,
            _ => continue,
        };
        joined.push_str(&text[copied..at]);
        copied = at + length;
        splices.push((joined.len(), copied - joined.len()));
    }
    match splices.is_empty() {
        true => (text, splices),
        false => (arena.alloc_str(&(joined + &text[copied..])), splices),
    }
}

impl<'a> Lexer<'a> {
    pub fn new(arena: &'a Bump, text: &'a str, base: Option<u32>) -> Self {
        let (text, splices) = splice(arena, text);
        Self {
            text,
            at: 0,
            base,
            splices,
            starts_line: true,
            continues_comments: true,
        }
    }

    /// All the tokens of a text that stands in no file.
    pub fn split(arena: &'a Bump, names: &mut Names<'a>, text: &'a str) -> Result<Vec<Token>> {
        let (mut lexer, mut tokens) = (Self::new(arena, text, None), Vec::new());
        loop {
            match lexer.next(names)? {
                end if end.kind == Kind::End => return Ok(tokens),
                token => tokens.push(token),
            }
        }
    }

    fn span(&self, start: usize, end: usize) -> Span {
        let Some(base) = self.base else {
            return Span::UNDEFINED;
        };
        let removed_before = |offset: usize| {
            let count = self.splices.partition_point(|&(at, _)| at <= offset);
            self.splices[..count]
                .last()
                .map_or(0, |&(_, removed)| removed)
        };
        let end = end + removed_before(end.saturating_sub(1).max(start));
        Span::new(
            base + (start + removed_before(start)) as u32,
            base + end as u32,
        )
    }

    fn skip_line_comment(&mut self) {
        let rest = &self.text.as_bytes()[self.at..];
        let length = rest.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
        let mut end = self.at + length.unwrap_or(rest.len());
        if !self.continues_comments {
            let next = self.splices.partition_point(|&(at, _)| at <= self.at + 1);
            if let Some(&(at, _)) = self.splices.get(next).filter(|(at, _)| *at < end) {
                (end, self.starts_line) = (at, true);
            }
        }
        self.at = end;
    }

    /// Moves past blanks and comments, and returns the byte after them.
    #[inline]
    fn skip_space(&mut self) -> Result<Option<u8>> {
        let bytes = self.text.as_bytes();
        loop {
            match bytes[self.at..] {
                [b' ' | b'\t' | 0x0b | 0x0c, ..] => self.at += 1,
                [b'\n' | b'\r', ..] => (self.at, self.starts_line) = (self.at + 1, true),
                [b'/', b'/', ..] => self.skip_line_comment(),
                [b'/', b'*', ..] => match self.text[self.at + 2..].find("*/") {
                    Some(length) => self.at += length + 4,
                    None => {
                        return invalid(self.span(self.at, self.at + 2), "this comment never ends");
                    }
                },
                [byte, ..] => return Ok(Some(byte)),
                [] => return Ok(None),
            }
        }
    }

    /// Moves to the `#` of the next directive, or to the end.
    pub fn skip_to_directive(&mut self) -> Result<()> {
        while self
            .skip_space()?
            .is_some_and(|byte| byte != b'#' || !self.starts_line)
        {
            let rest = &self.text.as_bytes()[self.at + 1..];
            let length = rest
                .iter()
                .position(|byte| matches!(byte, b'\n' | b'\r' | b'/'));
            self.at += 1 + length.unwrap_or(rest.len());
            self.starts_line = false;
        }
        Ok(())
    }

    pub fn next_in_line(&mut self, names: &mut Names<'a>) -> Result<Option<Token>> {
        let start = self.at;
        if self.skip_space()?.is_none() || self.starts_line {
            return Ok(None);
        }
        let follows_space = self.at > start;
        Ok(Some(Token {
            follows_space,
            ..self.next(names)?
        }))
    }

    /// Reads a path between quotes or angle brackets, in which `//` starts no comment.
    pub fn path(&mut self) -> Result<Option<(&'a str, Span)>> {
        let closer = match self.skip_space()? {
            Some(b'"') if !self.starts_line => '"',
            Some(b'<') if !self.starts_line => '>',
            _ => return Ok(None),
        };
        let (start, rest) = (self.at, &self.text[self.at + 1..]);
        let end = rest.find([closer, '\n', '\r']);
        Ok(end
            .filter(|&end| rest[end..].starts_with(closer))
            .map(|end| {
                self.at += end + 2;
                (&rest[..end], self.span(start, self.at))
            }))
    }

    #[inline]
    pub fn next(&mut self, names: &mut Names<'a>) -> Result<Token> {
        let before = self.at;
        self.skip_space()?;
        let (start, rest) = (self.at, &self.text.as_bytes()[self.at..]);
        let (kind, length) = match *rest {
            [] => (Kind::End, 0),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number_length(rest)),
            [first, ..] if is_in_word(first) => (Kind::Word, word_length(rest)),
            [b'"', ..] => {
                string_length(rest).map_or((Kind::Stray, 1), |length| (Kind::String, length))
            }
            [a @ b'<', b @ b'<', b'=', ..] | [a @ b'>', b @ b'>', b'=', ..] => {
                (Kind::Punctuation([a, b, b'=']), 3)
            }
            [
                a @ (b'+' | b'-' | b'<' | b'>' | b'&' | b'|' | b'^' | b'#'),
                b,
                ..,
            ] if a == b => (Kind::Punctuation([a, b, 0]), 2),
            [a, b'=', ..] if b"+-*/%<>=!&|^".contains(&a) => (Kind::Punctuation([a, b'=', 0]), 2),
            [a, ..] if a.is_ascii_punctuation() => (Kind::Punctuation([a, 0, 0]), 1),
            _ => (
                Kind::Stray,
                self.text[start..].chars().next().map_or(1, char::len_utf8),
            ),
        };
        self.at += length;
        let symbol = match kind {
            Kind::Punctuation(_) | Kind::End => Symbol::default(),
            _ => names.intern(&self.text[start..self.at]),
        };
        Ok(Token {
            starts_line: std::mem::take(&mut self.starts_line),
            follows_space: start > before,
            ..Token::new(kind, symbol, self.span(start, self.at))
        })
    }
}

fn word_length(bytes: &[u8]) -> usize {
    bytes
        .iter()
        .position(|&byte| !is_in_word(byte))
        .unwrap_or(bytes.len())
}

/// A number has at most one point, so that `0.5.xx` is a swizzle.
fn number_length(bytes: &[u8]) -> usize {
    let digits = |from: usize| {
        from + bytes[from..]
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count()
    };
    let mut at = digits(0);
    if bytes.get(at) == Some(&b'.') {
        at = digits(at + 1);
    }
    if let [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = bytes[at..] {
        at += 2;
    }
    at + word_length(&bytes[at..])
}

fn string_length(bytes: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        match bytes.get(at)? {
            b'"' => return Some(at + 1),
            b'\n' | b'\r' => return None,
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}
