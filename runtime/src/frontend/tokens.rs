//! Just enough of a lexer for what is done to text before naga reads it.

use std::ops::Range;

/// The characters at which WGSL ends a line.
const LINE_BREAKS: [char; 7] = ['\n', '\r', '\x0b', '\x0c', '\u{85}', '\u{2028}', '\u{2029}'];

/// Each word or other character outside WGSL's comments.
pub fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    tokens_in(text, 0..text.len())
}

/// Those in a part of the text, which must not start inside a comment.
pub fn tokens_in(text: &str, part: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let (text, mut at) = (&text[..part.end], part.start);
    let bytes = text.as_bytes();
    std::iter::from_fn(
        #[inline(always)]
        move || {
            loop {
                let (start, first) = (at, *bytes.get(at)?);
                if first <= b' ' {
                    at += 1;
                    continue;
                }
                if is_letter(first) || !first.is_ascii() {
                    at += letters(&bytes[at..]);
                    if bytes.get(at).is_some_and(|next| !next.is_ascii()) {
                        at += word_length(&text[at..]);
                    }
                    if at > start {
                        return Some(start..at);
                    }
                    at += text[at..].chars().next()?.len_utf8();
                } else if first == b'/'
                    && let len @ 1.. = comment_length(&text[at..])?
                {
                    at += len;
                } else {
                    at += 1;
                    return Some(start..at);
                }
            }
        },
    )
}

/// Whether it is an ASCII character that a word can have.
pub fn is_letter(byte: u8) -> bool {
    const LETTERS: [bool; 256] = {
        let (mut letters, mut byte) = ([false; 256], 0u8);
        while byte < 0x80 {
            letters[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        letters
    };
    LETTERS[usize::from(byte)]
}

/// How many letters `bytes` start with. Composers write long names, so this takes eight at a time.
pub fn letters(bytes: &[u8]) -> usize {
    let in_part = |part: &[u8]| part.iter().position(|&byte| !is_letter(byte));
    let (chunks, rest) = bytes.as_chunks::<8>();
    let mut chunks = chunks.iter().enumerate();
    let found = chunks.find_map(|(at, chunk)| Some(8 * at + in_part(chunk)?));
    found.unwrap_or_else(|| bytes.len() - rest.len() + in_part(rest).unwrap_or(rest.len()))
}

/// Takes every character beyond ASCII for a letter, unless it is blank.
fn word_length(text: &str) -> usize {
    let ends_word = |c: char| match c.is_ascii() {
        true => !is_letter(c as u8),
        false => c.is_whitespace() || matches!(c, '\u{200e}' | '\u{200f}'),
    };
    text.find(ends_word).unwrap_or(text.len())
}

/// The length of the comment that `text` starts with, or zero. `None` if a block comment never ends.
pub fn comment_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    if bytes.starts_with(b"//") {
        let plain = bytes.iter().position(|&byte| (byte as i8) < b' ' as i8);
        let plain = plain.unwrap_or(text.len());
        return Some((text[plain..].find(LINE_BREAKS)).map_or(text.len(), |rest| plain + rest));
    }
    // Block comments nest.
    let (mut depth, mut at) = (0, 0);
    while bytes.starts_with(b"/*") && (depth > 0 || at == 0) {
        match bytes.get(at..at + 2)? {
            b"/*" => (depth, at) = (depth + 1, at + 2),
            b"*/" => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
    Some(at)
}
