//! Picks out the few tokens of an ordinary shader that can call for an edit.
//!
//! To look at every token takes more than half as long as compiling the shader. But nearly all of them
//! are in the bodies of functions, where only constants and vector constructors matter, and a search
//! for bytes finds those. The rest is only counted, which gives upper bounds for the limits.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr2_iter, memmem, memrchr};

use crate::frontend::limits::Extent;
use crate::frontend::tokens::{comment_length, is_letter, tokens_in};

/// Beyond this, the estimate of the nesting would cost more stack than an exact count costs time.
const MAX_NESTING: usize = 1000;

/// Short statements are counted together, up to this many bytes.
const RUN_BYTES: usize = 512;

/// A constructor with longer arguments is picked without being looked at.
const ARGUMENT_BYTES: usize = 256;

pub struct Skimmed<'a> {
    /// The text, with blanks in place of its comments.
    pub code: Cow<'a, [u8]>,
    /// Those at module scope, but for the signatures of functions, and those picked from their bodies.
    pub tokens: Vec<Range<usize>>,
    pub extent: Extent,
    /// How many marks of punctuation each function has, and last the module scope.
    pub marks: Vec<usize>,
}

/// `None` if the text is unusual, or near a limit, so that all its tokens must be looked at.
pub fn skim(text: &str) -> Option<Skimmed<'_>> {
    let code = without_comments(text).filter(|code| code.is_ascii())?;
    let mut picks = picks(&code).into_iter().peekable();
    let (mut tokens, mut marks) = (Vec::with_capacity(code.len() / 32), Vec::new());
    let (mut nesting, mut outer_marks, mut at) = (0, 0, 0);
    let end = (code.len()..code.len(), 0);
    for (body, blocks) in bodies(&code)?.into_iter().chain([end]) {
        let mut outside = tokens_in(text, at..body.start);
        while let Some(token) = outside.next() {
            let is_function = code[token.clone()] == *b"fn";
            tokens.push(token);
            if is_function {
                tokens.extend(outside.next());
                break;
            }
        }
        let (outer, inner) = (count(&code[at..body.start]), count(&code[body.clone()]));
        // A block may be one level, and the `else` before it another.
        nesting = nesting.max(outer.longest).max(inner.longest + 2 * blocks);
        outer_marks += outer.all;
        if body.is_empty() {
            break;
        }
        marks.push(inner.all);
        // What is picked from the signature goes between the braces too.
        let name_end = tokens.last()?.end;
        tokens.push(body.start..body.start + 1);
        while let Some(pick) = picks.next_if(|pick| pick.start < body.end) {
            if pick.start >= name_end {
                tokens.extend(tokens_in(text, pick));
            }
        }
        tokens.push(body.end - 1..body.end);
        at = body.end;
    }
    marks.push(outer_marks);
    let extent = Extent {
        nesting,
        declarations: outer_marks + marks.len(),
    };
    (nesting <= MAX_NESTING && extent.check().is_ok()).then_some(Skimmed {
        code,
        tokens,
        extent,
        marks,
    })
}

fn without_comments(text: &str) -> Option<Cow<'_, [u8]>> {
    let (mut code, mut at) = (Cow::Borrowed(text.as_bytes()), 0);
    while let Some(slash) = memchr(b'/', &code[at..]) {
        at += slash;
        match comment_length(&text[at..])? {
            0 => at += 1,
            len => {
                code.to_mut()[at..at + len].fill(b' ');
                at += len;
            }
        }
    }
    Some(code)
}

/// Each function's body with its braces, and how many blocks that has. `None` if they do not match.
fn bodies(code: &[u8]) -> Option<Vec<(Range<usize>, usize)>> {
    let (mut bodies, mut depth, mut start, mut blocks) = (Vec::new(), 0usize, 0, 0);
    for at in memchr2_iter(b'{', b'}', code) {
        if code[at] == b'{' {
            if depth == 0 {
                (start, blocks) = (at, 0);
            }
            (depth, blocks) = (depth + 1, blocks + 1);
            continue;
        }
        depth = depth.checked_sub(1)?;
        if depth == 0 && !ends_with_struct(&code[..start]) {
            bodies.push((start..at + 1, blocks));
        }
    }
    (depth == 0).then_some(bodies)
}

/// Whether its last word but one is `struct`.
fn ends_with_struct(code: &[u8]) -> bool {
    let name = code.iter().rev().skip_while(|&&byte| byte <= b' ');
    let gap = name.skip_while(|&&byte| is_letter(byte));
    let keyword = gap.skip_while(|&&byte| byte <= b' ');
    (keyword.take_while(|&&byte| is_letter(byte))).eq(b"struct".iter().rev())
}

/// Marks of punctuation. Each operation and each level of an expression has at least one.
#[derive(Default)]
struct Marks {
    all: usize,
    /// No statement has more.
    longest: usize,
}

fn count(mut code: &[u8]) -> Marks {
    // In this form it becomes vector instructions.
    let is_mark = |byte: u8| {
        u8::from(byte.wrapping_sub(b'!') <= b'/' - b'!')
            | u8::from(byte.wrapping_sub(b':') <= b'@' - b':')
            | u8::from((byte | 0x20).wrapping_sub(b'{') <= b'~' - b'{')
    };
    let in_chunk = |chunk: &[u8; 64]| usize::from(chunk.iter().map(|&it| is_mark(it)).sum::<u8>());
    let mut marks = Marks::default();
    while !code.is_empty() {
        let end = code.get(..RUN_BYTES).and_then(|run| {
            let beyond = || Some(RUN_BYTES + memchr(b';', &code[RUN_BYTES..])?);
            memrchr(b';', run).or_else(beyond)
        });
        let run;
        (run, code) = code.split_at(end.map_or(code.len(), |end| end + 1));
        let (chunks, rest) = run.as_chunks();
        let mut last = [0; 64];
        last[..rest.len()].copy_from_slice(rest);
        let here = chunks.iter().map(in_chunk).sum::<usize>() + in_chunk(&last);
        (marks.all, marks.longest) = (marks.all + here, marks.longest.max(here));
    }
    marks
}

/// The declarations of constants, and the vector constructors that may have too few arguments to be
/// flat. They are in order, and do not overlap.
fn picks(code: &[u8]) -> Vec<Range<usize>> {
    let starts_word = |&at: &usize| at == 0 || !is_letter(code[at - 1]);
    let words = |start| memmem::find_iter(code, start).filter(starts_word);
    let is_keyword = |&at: &usize| code.get(at + 5).is_some_and(|&next| next <= b' ');
    let constants = words("const").filter(is_keyword).map(|at| (at, None));
    let vectors = words("vec").filter_map(|at| Some((at, nested_length(&code[at..])?)));
    let mut starts = Vec::from_iter(constants.chain(vectors));
    starts.sort_unstable();
    let mut picks = Vec::<Range<usize>>::new();
    for (start, len) in starts {
        if picks.last().is_none_or(|last| last.end <= start) {
            picks.push(start..start + len.unwrap_or_else(|| long_length(&code[start..])));
        }
    }
    picks
}

/// The length of the constant's declaration or of the constructor that `code` starts with.
fn long_length(code: &[u8]) -> usize {
    let (is_call, mut depth) = (!code.starts_with(b"const"), 0);
    for (at, &byte) in code.iter().enumerate() {
        match byte {
            b'(' => depth += 1,
            b')' if depth > 1 || !is_call => depth -= 1,
            b')' | b';' => return at + 1,
            b'{' | b'}' => return at,
            _ => {}
        }
    }
    code.len()
}

/// `Some` if `code` may start with a vector that is made of vectors. The length is `None` if it is long.
fn nested_length(code: &[u8]) -> Option<Option<usize>> {
    let size = code.get(3).filter(|size| matches!(size, b'3' | b'4'))? - b'0';
    let near = &code[..code.len().min(ARGUMENT_BYTES)];
    let is_in_type =
        |byte: u8| byte <= b' ' || is_letter(byte) || matches!(byte, b'<' | b',' | b'>');
    let Some(open) = near.iter().position(|&byte| !is_in_type(byte)) else {
        return Some(None);
    };
    (near[open] == b'(').then_some(())?;
    let (mut depth, mut arguments, mut may_have_array) = (0, 1, false);
    // Most bytes are letters, which this rules out at once.
    let is_telling = |&(_, &byte): &(usize, &u8)| byte <= b',' || byte >= b'y' || byte == b';';
    for (at, &byte) in near[open..].iter().enumerate().filter(is_telling) {
        let before = &near[..open + at];
        match byte {
            b'(' => depth += 1,
            b')' if depth > 1 => depth -= 1,
            b',' if depth == 1 => arguments += 1,
            b'y' => may_have_array |= before.ends_with(b"arra"),
            b';' | b'{' | b'}' => return None,
            b')' => {
                // The comma of an array's type or after the last argument starts no argument.
                let is_odd = may_have_array || before.iter().rfind(|&&it| it > b' ') == Some(&b',');
                let is_nested = arguments > 1 && (arguments < size || is_odd);
                return is_nested.then_some(Some(before.len() + 1));
            }
            _ => {}
        }
    }
    Some(None)
}

/// Whether there may be a `bitcast` and a scalar of other than 32 bits.
pub fn may_cast_widths(code: &[u8]) -> bool {
    let is_in_type = |at: usize| at > 0 && b"fiu".contains(&code[at - 1]);
    let has_type = |bits| memmem::find_iter(code, bits).any(is_in_type);
    let ends_word = |at: usize| code.get(at + 2).is_none_or(|&next| !is_letter(next));
    let has_suffix = |suffix| memmem::find_iter(code, suffix).any(ends_word);
    memmem::find(code, b"bitcast").is_some()
        && (["16", "64"].into_iter().any(has_type)
            || ["li", "lu", "lf"].into_iter().any(has_suffix))
}
