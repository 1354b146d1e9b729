//! Just enough of a lexer for what is done to text before naga reads it.

use std::ops::Range;

/// The characters at which WGSL ends a line.
const LINE_BREAKS: [char; 7] = ['\n', '\r', '\x0b', '\x0c', '\u{85}', '\u{2028}', '\u{2029}'];

/// Each word or other character outside WGSL's comments.
pub fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        loop {
            let start = at;
            match bytes[at..] {
                [] => return None,
                [b' ' | b'\n', ..] => at += 1,
                [b'/', b'/', ..] => at += text[at..].find(LINE_BREAKS)?,
                [b'/', b'*', ..] => at += block_comment_length(&bytes[at..])?,
                [first, ..] if first.is_ascii_punctuation() && first != b'_' => {
                    at += 1;
                    return Some(start..at);
                }
                _ => {
                    at += word_length(&text[at..]);
                    if at > start {
                        return Some(start..at);
                    }
                    at += text[at..].chars().next()?.len_utf8();
                }
            }
        }
    })
}

/// Takes every character beyond ASCII for a letter, unless it is blank.
fn word_length(text: &str) -> usize {
    let is_ascii_letter = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let ascii = text.bytes().take_while(is_ascii_letter).count();
    let ends_word = |c: char| match c.is_ascii() {
        true => !is_ascii_letter(&(c as u8)),
        false => c.is_whitespace() || matches!(c, '\u{200e}' | '\u{200f}'),
    };
    match text.as_bytes().get(ascii) {
        Some(0x80..) => text.find(ends_word).unwrap_or(text.len()),
        _ => ascii,
    }
}

/// They nest.
fn block_comment_length(comment: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (0, 0);
    loop {
        match comment.get(at..at + 2)? {
            b"/*" => (depth, at) = (depth + 1, at + 2),
            b"*/" if depth == 1 => return Some(at + 2),
            b"*/" => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
}
