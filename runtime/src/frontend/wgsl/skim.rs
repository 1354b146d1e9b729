//! Picks out the few tokens of an ordinary shader that can call for an edit.
//!
//! To look at every token takes more than half as long as compiling the shader. But only the names of
//! declarations, constants, nested vector constructors and some members of structs matter, and
//! [a sieve](super::sieve) finds those. The rest is only counted, which gives upper bounds for the limits.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memmem};

use super::clues::{Found, long_end};
use super::sieve::Sieve;
use crate::frontend::limits::Extent;
use crate::frontend::tokens::{comment_length, letters, tokens_in};

/// Beyond this, the estimate of the nesting would cost more stack than an exact count costs time.
const MAX_NESTING: usize = 1000;

pub struct Skimmed<'a> {
    /// The text, with blanks in place of its comments.
    pub code: Cow<'a, [u8]>,
    /// The keyword, name and braces of each function and struct, and what was picked from them. Of the
    /// other declarations, only variables are left out.
    pub tokens: Vec<Range<usize>>,
    pub extent: Extent,
    pub counts: Counts,
}

/// What is known of the tokens that were left out.
#[derive(Default)]
pub struct Counts {
    /// How many marks of punctuation each function has, and last the module scope.
    pub marks: Vec<usize>,
    /// How often a matrix's type is named.
    pub matrices: usize,
    /// No struct has lost more members, each of which is a scalar, a vector or a matrix.
    pub plain_members: usize,
}

/// `None` if the text is unusual, or near a limit, so that all its tokens must be looked at.
pub fn skim(text: &str) -> Option<Skimmed<'_>> {
    let code = without_comments(text).filter(|code| code.is_ascii())?;
    let sieve = Sieve::new(&code);
    let found = Found::new(&code, &sieve)?;
    if found.has_other_widths && memmem::find(&code, b"bitcast").is_some() {
        return None;
    }
    let mut skimmer = Skimmer {
        text,
        code: &code,
        sieve: &sieve,
        picks: &found.picks,
        tokens: Vec::with_capacity(code.len() / 32),
        counts: Counts::default(),
    };
    let mut at = 0;
    for braces in &found.braces {
        let head = skimmer.statements(at..braces.start);
        skimmer.function_or_struct(head..braces.start, braces.clone())?;
        at = braces.end;
    }
    let unfinished = skimmer.statements(at..code.len());
    skimmer.keep_all(unfinished..code.len());

    let (tokens, mut counts) = (skimmer.tokens, skimmer.counts);
    let outer_marks = sieve.count_marks(0..code.len()) - counts.marks.iter().sum::<usize>();
    counts.marks.push(outer_marks);
    counts.matrices = found.matrices;
    let extent = Extent {
        // A block may be one level, and the `else` before it another.
        nesting: sieve.most_marks + 2 * found.most_blocks,
        declarations: outer_marks + counts.marks.len(),
    };
    (extent.nesting <= MAX_NESTING && extent.check().is_ok()).then_some(Skimmed {
        code,
        tokens,
        extent,
        counts,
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

/// Goes through the declarations in the order of the text.
struct Skimmer<'a> {
    text: &'a str,
    code: &'a [u8],
    sieve: &'a Sieve,
    /// Those that have not been passed yet.
    picks: &'a [Range<usize>],
    tokens: Vec<Range<usize>>,
    counts: Counts,
}

impl Skimmer<'_> {
    /// Keeps every token of these bytes, and so passes the picks in them.
    fn keep_all(&mut self, bytes: Range<usize>) {
        self.tokens.extend(tokens_in(self.text, bytes.clone()));
        while self.next_pick(bytes.end).is_some() {}
    }

    fn keep_picks(&mut self, end: usize) {
        while let Some(pick) = self.next_pick(end) {
            self.tokens.extend(tokens_in(self.text, pick));
        }
    }

    fn has_pick(&self, end: usize) -> bool {
        self.picks.first().is_some_and(|pick| pick.start < end)
    }

    fn next_pick(&mut self, end: usize) -> Option<Range<usize>> {
        self.has_pick(end).then_some(())?;
        self.picks.split_off_first().cloned()
    }

    /// Where the declaration at `start` has its keyword, which is after its attributes.
    fn keyword(&self, mut start: usize) -> usize {
        let code = self.code;
        let skip_blanks = |at: usize| code.len() - code[at..].trim_ascii_start().len();
        loop {
            start = skip_blanks(start);
            if code.get(start) != Some(&b'@') {
                return start;
            }
            start = skip_blanks(start + 1 + letters(&code[start + 1..]));
            if code.get(start) == Some(&b'(') {
                start = long_end(code, self.sieve, start);
            }
        }
    }

    /// Takes the declarations that end with a semicolon, and says where the next one starts.
    fn statements(&mut self, Range { mut start, end }: Range<usize>) -> usize {
        while let Some(semicolon) = memchr(b';', &self.code[start..end]) {
            let bytes = start..start + semicolon + 1;
            start = bytes.end;
            let keyword = &self.code[self.keyword(bytes.start)..];
            if !keyword.starts_with(b"var") || self.has_pick(bytes.end) {
                self.keep_all(bytes);
            }
        }
        start
    }

    /// `None` if it is neither.
    fn function_or_struct(&mut self, head: Range<usize>, braces: Range<usize>) -> Option<()> {
        let mut words = tokens_in(self.text, self.keyword(head.start)..head.end);
        let (keyword, name) = (words.next()?, words.next()?);
        let is_function = match &self.code[keyword.clone()] {
            b"fn" => true,
            b"struct" => false,
            _ => return None,
        };
        if !is_function && self.has_pick(braces.end) {
            self.keep_all(head.start..braces.end);
            return Some(());
        }
        self.keep_picks(keyword.start);
        let open = braces.start..braces.start + 1;
        self.tokens.extend([keyword, name, open]);
        if is_function {
            let marks = self.sieve.count_marks(braces.clone());
            self.counts.marks.push(marks);
            // What is picked from the signature goes between the braces too.
            self.keep_picks(braces.end);
        } else {
            self.members(braces.start + 1..braces.end - 1);
        }
        self.tokens.push(braces.end - 1..braces.end);
        Some(())
    }

    /// Keeps the types that may be large. Attributes of layout need every member in its place.
    fn members(&mut self, bytes: Range<usize>) {
        let (before, mut plain, mut kept) = (self.tokens.len(), 0, None);
        let (code, sieve) = (self.code, self.sieve);
        let marks = sieve.marks(bytes.start).take_while(|&at| at < bytes.end);
        for at in marks.filter(|&at| matches!(code[at], b':' | b'@')) {
            if let Some(colon) = kept.take() {
                self.tokens.extend(tokens_in(self.text, colon..at));
            }
            match (code[at], code[at + 1..].trim_ascii_start()) {
                (b':', ty) if is_plain_type(ty) => plain += 1,
                (b':', _) => kept = Some(at),
                // These start `location`, `builtin`, `blend_src`, `interpolate` and `invariant`.
                (_, [b'l' | b'b' | b'i', ..]) => {}
                _ => {
                    self.tokens.truncate(before);
                    return self.keep_all(bytes);
                }
            }
        }
        self.keep_all(kept.unwrap_or(bytes.end)..bytes.end);
        self.counts.plain_members = self.counts.plain_members.max(plain);
    }
}

/// Whether `code` starts like one of the usual scalars, vectors and matrices.
pub fn is_plain_type(code: &[u8]) -> bool {
    matches!(
        code,
        [b'f' | b'i' | b'u', b'3', b'2', ..]
            | [b'v', b'e', b'c', b'2'..=b'4', ..]
            | [b'm', b'a', b't', b'2'..=b'4', b'x', ..]
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::super::edits::Edits;
    use super::super::syntax::{Kind, Syntax};
    use super::super::weights::Weights;
    use super::super::{cost, layouts, vectors};
    use super::*;
    use crate::frontend::limits::measure_text;
    use crate::frontend::tokens::tokens;

    /// Each `#` becomes the declaration's number, and each `$` that of the one before.
    const DECLARATIONS: [&str; 14] = [
        "struct S# { a : f32, b : S$, @location(0) c : mat4x4f, d : array<S$, 2> }",
        "struct S# { a : mat4x4<f32>, b : mat4x4f, c : mat3x3f, d : vec4f, } ;",
        "struct S# { a : u32, @ size(32) b : vec3f, c : S$, @ align(64) d : i32 }",
        "struct S# { a : u32, b : array<f32, vec3(C$, 2).z> }",
        "alias S# = array<S$, 3>;",
        "const C# = vec2(1, 2);",
        "const C# : f32 = 1.5;",
        "const C# = vec4<i32>(C$, vec2i( ), ).xy;",
        "@group(0) @binding(vec3(C$, #).z) var<uniform> v# : vec4<f32>;",
        "@ group (0) @binding(#) var<uniform> v# : array<vec4<f32>, 2>;",
        "const_assert vec3(C$, 1).z == 1;",
        "@must_use fn f#(a : vec2i) -> vec3i { return vec3(a, 1) + vec3(f$(a).xy, 2); }",
        "@compute @workgroup_size(vec3(C$, 1).z) fn f#( ) { const c = C$; _ = vec4(c, c); }",
        "fn f#(x : i32) { if x > 0 { _ = - ( - (x + x) * x); } else if x < 0 { } else { { } } }",
    ];

    /// They move every token across the sieve's blocks.
    const BLANKS: [&str; 5] = [" ", "  \n\t", "/* ; } é */", "// vec3( {\n", "       "];

    fn text() -> impl Strategy<Value = String> {
        let declaration = (select(&DECLARATIONS[..]), select(&BLANKS[..]));
        prop::collection::vec(declaration, 0..12).prop_map(|all| {
            String::from_iter(all.iter().zip(1..).map(|((text, blank), number)| {
                let text = text.replace(' ', blank).replace('#', &number.to_string());
                text.replace('$', &(number - 1).to_string()) + blank
            }))
        })
    }

    fn edited(syntax: &Syntax<'_>) -> String {
        let mut edits = Edits::new(syntax.text);
        vectors::flatten_constructors(syntax, &mut edits);
        layouts::export_attributes(syntax, &mut edits);
        edits.apply(&mut Vec::new()).into_owned()
    }

    proptest! {
        #[test]
        fn skimming_gives_the_same_edits_and_no_lower_bounds(text in text()) {
            let skimmed = skim(&text).unwrap();
            let whole = Syntax::new(&text, tokens(&text).collect(), true);
            let part = Syntax::new(&text, skimmed.tokens, false);
            prop_assert_eq!(edited(&part), edited(&whole));
            let exact = measure_text(&text, tokens(&text)).ok().unwrap();
            prop_assert!(skimmed.extent.nesting >= exact.nesting);
            prop_assert!(skimmed.extent.declarations >= exact.declarations);
            let (of_part, of_whole) = (Weights::new(&part), Weights::new(&whole));
            for name in whole.names_of(Kind::Struct).map(|at| whole.word(at)) {
                let [bound, exact] = [&of_part, &of_whole].map(|it| it.get(name).unwrap().nodes(0));
                prop_assert!(bound * skimmed.counts.plain_members.max(1) as u64 >= exact);
            }
        }

        #[test]
        fn broken_text_is_skimmed_without_a_panic(text in text(), cuts: [prop::sample::Index; 3]) {
            let text = text.replace('é', "e");
            let [first, second, end] = cuts.map(|it| it.index(text.len() + 1));
            let text = text[..first].to_owned() + &text[second..end.max(second)];
            if let Some(skimmed) = skim(&text) {
                let syntax = Syntax::new(&text, skimmed.tokens, false);
                cost::is_surely_cheap(&syntax, &skimmed.code, &skimmed.counts);
                edited(&syntax);
            }
        }
    }

    #[test]
    fn a_bitcast_beside_another_width_needs_every_token() {
        for padding in 0..70 {
            let is_skimmed = |word: &str| skim(&format!("bitcast {:padding$}{word}", "")).is_some();
            assert!(
                !["f16", "<u64>", "1li", "0xFlu", "1.5lf"]
                    .into_iter()
                    .any(is_skimmed)
            );
            assert!(
                ["read_i16", "u64s", "16", "half", "a1li"]
                    .into_iter()
                    .all(is_skimmed)
            );
        }
    }
}
