//! Looks at each place that the [sieve](super::sieve) has found, and says what is really there.

use std::ops::Range;

use super::sieve::Sieve;
use super::syntax::is_other_width;
use crate::frontend::tokens::is_letter;

/// A constructor with longer arguments is picked without being looked at.
const ARGUMENT_BYTES: usize = 256;

#[derive(Default)]
pub struct Found {
    /// Each pair of braces at module scope, with what is between them.
    pub braces: Vec<Range<usize>>,
    /// None of those has more blocks.
    pub most_blocks: usize,
    /// The declarations of constants, and the vector constructors that may have too few arguments to be
    /// flat. They are in order, and do not overlap.
    pub picks: Vec<Range<usize>>,
    pub matrices: usize,
    /// Whether there may be a scalar of other than 32 bits.
    pub has_other_widths: bool,
}

impl Found {
    /// `None` if the braces do not match.
    pub fn new(code: &[u8], sieve: &Sieve) -> Option<Self> {
        let mut found = Self::default();
        let (mut depth, mut start, mut blocks, mut picked) = (0usize, 0, 0, 0);
        for at in sieve.clues() {
            // The clue to a word comes after its first letter.
            let word = at.wrapping_sub(1);
            let may_pick = |first: u8| {
                at > picked && code[word] == first && (word == 0 || !is_letter(code[word - 1]))
            };
            let mut pick = None;
            match code[at..] {
                [b'{', ..] => {
                    if depth == 0 {
                        (start, blocks) = (at, 0);
                    }
                    (depth, blocks) = (depth + 1, blocks + 1);
                }
                [b'}', ..] => {
                    depth = depth.checked_sub(1)?;
                    if depth == 0 {
                        found.braces.push(start..at + 1);
                        found.most_blocks = found.most_blocks.max(blocks);
                    }
                }
                [b'e', b'c', ..] if may_pick(b'v') => pick = nested_end(code, sieve, word),
                [b'o', b'n', b's', b't', ..=b' ', ..] if may_pick(b'c') => {
                    pick = Some(long_end(code, sieve, word));
                }
                [_, b'x', ..] => found.matrices += 1,
                [_, b'1' | b'6' | b'l', _, ..] => {
                    found.has_other_widths |= is_other_width(word_ending_at(code, at + 3));
                }
                _ => {}
            }
            if let Some(end) = pick {
                found.picks.push(word..end);
                picked = end;
            }
        }
        (depth == 0).then_some(found)
    }
}

/// Empty if none does.
fn word_ending_at(code: &[u8], end: usize) -> &[u8] {
    if code.get(end).is_some_and(|&next| is_letter(next)) {
        return &[];
    }
    let word = code[..end].rsplit(|&byte| !is_letter(byte)).next();
    word.unwrap_or_default()
}

/// Where the constant's declaration or the call at `start` ends.
pub fn long_end(code: &[u8], sieve: &Sieve, start: usize) -> usize {
    let (is_call, mut depth) = (!code[start..].starts_with(b"const"), 0);
    for at in sieve.marks(start) {
        match code[at] {
            b'(' => depth += 1,
            b')' if depth > 1 || !is_call => depth -= 1,
            b')' | b';' => return at + 1,
            b'{' | b'}' => return at,
            _ => {}
        }
    }
    code.len()
}

/// Where the constructor at `start` ends, if it may be that of a vector that is made of vectors.
fn nested_end(code: &[u8], sieve: &Sieve, start: usize) -> Option<usize> {
    let size = code[start + 3] - b'0';
    let (mut depth, mut arguments, mut is_odd) = (0, 1, false);
    let mut templates = 0;
    for at in sieve.marks(start) {
        if at - start > ARGUMENT_BYTES {
            return Some(long_end(code, sieve, start));
        }
        match (code[at], depth) {
            (b'(' | b')' | b',', 0) if templates > 0 => {}
            (b'(', _) => depth += 1,
            (b'<', 0) => templates += 1,
            (b'>', 0) if templates > 0 => templates -= 1,
            (_, 0) | (b';' | b'{' | b'}', _) => return None,
            (b')', 1) => {
                // A comma after the last argument starts no other.
                is_odd |= code[..at].iter().rfind(|&&it| it > b' ') == Some(&b',');
                return (arguments > 1 && (arguments < size || is_odd)).then_some(at + 1);
            }
            (b')', _) => depth -= 1,
            (b',', 1) => arguments += 1,
            // Nor does the comma in an array's type.
            (b'<', 1) => is_odd |= code[..at].iter().rfind(|&&it| it > b' ') == Some(&b'y'),
            _ => {}
        }
    }
    Some(code.len())
}
