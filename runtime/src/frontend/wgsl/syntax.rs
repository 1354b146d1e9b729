//! The outline of a WGSL text: its tokens, its brackets and its declarations.
//!
//! This is no parser. It knows neither types nor scopes, and accepts any text, since naga reports
//! the errors. Tokens are referred to by their index.

use std::cell::OnceCell;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::frontend::tokens::tokens;

/// What a name is declared as.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Constant,
    Override,
    Function,
    Struct,
    Alias,
}

#[derive(Clone, Copy)]
pub struct Declaration {
    pub kind: Kind,
    /// The token of its name.
    pub name: usize,
    pub is_local: bool,
}

#[derive(Default)]
pub struct Syntax<'a> {
    pub text: &'a str,
    tokens: Vec<Range<usize>>,
    /// Whether those are all of them, and not only what was skimmed.
    pub is_whole: bool,
    /// For an opening bracket, the one that closes it. For any other token, itself.
    closers: Vec<u32>,
    /// In the order of the text. Variables and `let`s are left out.
    pub declarations: Vec<Declaration>,
    /// One at module scope is preferred to a local one.
    by_name: FxHashMap<&'a str, Declaration>,
    /// The tokens of each function, from its name to its last brace.
    pub functions: Vec<Range<usize>>,
    /// The names that are followed by `(` or `<`.
    pub calls: Vec<usize>,
    pub bitcasts: Vec<usize>,
    pub has_align: bool,
    variables: OnceCell<FxHashSet<&'a str>>,
}

impl<'a> Syntax<'a> {
    pub fn new(text: &'a str, tokens: Vec<Range<usize>>, is_whole: bool) -> Self {
        let mut syntax = Self {
            text,
            closers: Vec::from_iter(0..tokens.len() as u32),
            tokens,
            is_whole,
            ..Self::default()
        };
        let (mut open, mut function) = (Vec::new(), None);
        for at in 0..syntax.len() {
            match &text.as_bytes()[syntax.tokens[at].clone()] {
                [bracket @ (b'(' | b'<' | b'[' | b'{')] => {
                    if matches!(bracket, b'(' | b'<') && at > 0 && syntax.is_name(at - 1) {
                        syntax.calls.push(at - 1);
                    }
                    open.extend((*bracket != b'<').then_some(at));
                }
                [bracket @ (b')' | b']' | b'}')] => {
                    if let Some(opener) = open.pop() {
                        syntax.closers[opener] = at as u32;
                    }
                    if *bracket == b'}' && open.is_empty() {
                        syntax
                            .functions
                            .extend(function.take().map(|name| name..at));
                    }
                }
                [_] => {}
                b"fn" => {
                    function = Some(at + 1);
                    syntax.declare(Kind::Function, at + 1, false);
                }
                b"const" => syntax.declare(Kind::Constant, at + 1, !open.is_empty()),
                b"override" => syntax.declare(Kind::Override, at + 1, false),
                b"struct" => syntax.declare(Kind::Struct, at + 1, false),
                b"alias" => syntax.declare(Kind::Alias, at + 1, false),
                b"bitcast" if function.is_some() => syntax.bitcasts.push(at),
                b"align" => syntax.has_align = true,
                _ => {}
            }
        }
        syntax.index_declarations();
        syntax
    }

    fn declare(&mut self, kind: Kind, name: usize, is_local: bool) {
        self.declarations.push(Declaration {
            kind,
            name,
            is_local,
        });
    }

    fn index_declarations(&mut self) {
        self.by_name.reserve(self.declarations.len());
        for &declaration in &self.declarations {
            let name = self.word(declaration.name);
            let known = self.by_name.entry(name).or_insert(declaration);
            if known.is_local && !declaration.is_local {
                *known = declaration;
            }
        }
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    /// Empty beyond either end of the text.
    pub fn word(&self, at: usize) -> &'a str {
        self.tokens
            .get(at)
            .map_or("", |token| &self.text[token.clone()])
    }

    pub fn word_before(&self, at: usize) -> &'a str {
        self.word(at.wrapping_sub(1))
    }

    /// The bytes from the first of `tokens` to the last.
    pub fn bytes(&self, tokens: Range<usize>) -> Range<usize> {
        let token = |at: usize| self.tokens.get(at).cloned();
        let start = token(tokens.start).map_or(self.text.len(), |first| first.start);
        let end = token(tokens.end.wrapping_sub(1)).map_or(self.text.len(), |last| last.end);
        start..end.max(start)
    }

    pub fn source(&self, tokens: Range<usize>) -> &'a str {
        &self.text[self.bytes(tokens)]
    }

    /// Whether the token is an identifier or a keyword, and not a member, a swizzle or the end of a
    /// number.
    pub fn is_name(&self, at: usize) -> bool {
        let starts_name = |&byte: &u8| byte.is_ascii_alphabetic() || byte == b'_' || byte >= 0x80;
        starts_name(&self.initial(at)) && self.initial(at.wrapping_sub(1)) != b'.'
    }

    /// The token's first byte, which is all of a mark of punctuation. Zero beyond either end of the text.
    pub fn initial(&self, at: usize) -> u8 {
        (self.tokens.get(at)).map_or(0, |token| self.text.as_bytes()[token.start])
    }

    pub fn declaration(&self, name: &str) -> Option<Declaration> {
        self.by_name.get(name).copied()
    }

    pub fn kind(&self, name: &str) -> Option<Kind> {
        self.declaration(name).map(|declaration| declaration.kind)
    }

    /// The token that names each declaration of this kind.
    pub fn names_of(&self, kind: Kind) -> impl Iterator<Item = usize> {
        let of_kind = self.declarations.iter().filter(move |it| it.kind == kind);
        of_kind.map(|declaration| declaration.name)
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.names_of(kind).next().is_some()
    }

    /// Whether `name` is a variable, a `let`, a parameter or a local constant anywhere, so that
    /// what it means at module scope may be hidden.
    pub fn may_be_shadowed(&self, name: &str) -> bool {
        let all = || match self.is_whole {
            true => self.local_names(),
            false => Self::new(self.text, tokens(self.text).collect(), true).local_names(),
        };
        self.variables.get_or_init(all).contains(name)
    }

    fn local_names(&self) -> FxHashSet<&'a str> {
        let declares = |&at: &usize| match self.word_before(at) {
            "let" | "var" | "const" => true,
            "(" | "," | ")" => self.word(at + 1) == ":",
            ">" => self.word(at.wrapping_sub(4)) == "var",
            _ => false,
        };
        let in_functions = self.functions.iter().cloned().flatten();
        FxHashSet::from_iter(in_functions.filter(declares).map(|at| self.word(at)))
    }

    /// Whether `name` is sure to mean the type or function that WGSL predeclares.
    pub fn is_predeclared(&self, name: &str) -> bool {
        self.declaration(name).is_none() && !self.may_be_shadowed(name)
    }

    /// The token after this one, or after the bracket that closes it.
    pub fn after(&self, at: usize) -> usize {
        self.closers.get(at).map_or(at, |&closer| closer as usize) + 1
    }

    /// The token after a name and its template list, if it has one.
    pub fn after_template(&self, name: usize) -> usize {
        let (mut at, mut depth) = (name + 1, 0);
        loop {
            match (self.word(at), self.word(at + 1)) {
                ("<", "<" | "=") if depth > 0 => at += 1,
                ("<", _) => depth += 1,
                _ if depth == 0 => return name + 1,
                (">", _) if depth == 1 => return at + 1,
                (">", _) => depth -= 1,
                ("" | ";" | "{" | ")" | "]" | "=", _) => return name + 1,
                _ => {}
            }
            at = self.after(at);
        }
    }

    /// The tokens of each item between the bracket `open` and its partner.
    pub fn items(&self, open: usize) -> impl Iterator<Item = Range<usize>> {
        let (mut at, end) = (open + 1, self.after(open) - 1);
        std::iter::from_fn(move || {
            let start = at;
            while at < end && self.initial(at) != b',' {
                // No other template list in an expression or a member has a comma.
                at = match self.initial(at) {
                    b'a' if self.word(at) == "array" => self.after_template(at),
                    _ => self.after(at),
                };
            }
            let item = start..at.min(end);
            at += 1;
            (start < end).then_some(item)
        })
    }

    /// The tokens between the `=` and the `;` of the declaration of `name`.
    pub fn initializer(&self, name: usize) -> Range<usize> {
        let next = |mut at: usize, stop: u8| loop {
            match self.initial(at) {
                b'c' | b'l' | b'a' if matches!(self.word(at), "const" | "let" | "alias") => {
                    break at;
                }
                initial if initial == stop || matches!(initial, 0 | b';' | b'}') => break at,
                _ => at += 1,
            }
        };
        let equals = next(name, b'=');
        match self.word(equals) {
            "=" => equals + 1..next(equals, b';'),
            _ => equals..equals,
        }
    }

    /// The name of the type that `name` stands for, through any aliases.
    pub fn resolve_alias(&self, mut name: &'a str) -> &'a str {
        // A longer chain is most likely a cycle, which naga reports.
        for _ in 0..64 {
            match self.declaration(name) {
                Some(alias) if alias.kind == Kind::Alias => name = self.word(alias.name + 2),
                _ => break,
            }
        }
        name
    }
}

/// Finds out which expressions naga may evaluate, in time linear in the text.
pub struct Constness<'s, 'a> {
    syntax: &'s Syntax<'a>,
    /// The `let`s that have constant values.
    pub lets: FxHashSet<&'a str>,
    /// Tokens that are known to need nothing at run time.
    known: Range<usize>,
}

impl<'s, 'a> Constness<'s, 'a> {
    pub fn new(syntax: &'s Syntax<'a>) -> Self {
        Self {
            syntax,
            lets: FxHashSet::default(),
            known: 0..0,
        }
    }

    /// Says yes to every constant or override expression, and to a few others. None of them has a
    /// side effect. Calls should come in the order of the text.
    pub fn may_be_constant(&mut self, tokens: Range<usize>) -> bool {
        if !self.known.contains(&tokens.start) {
            self.known = tokens.start..tokens.start;
        }
        while self.known.end < tokens.end && !self.is_run_time(self.known.end) {
            self.known.end += 1;
        }
        self.known.end >= tokens.end
    }

    fn is_run_time(&self, at: usize) -> bool {
        const RUN_TIME_FUNCTIONS: [&str; 6] = [
            "atomic",
            "texture",
            "subgroup",
            "quad",
            "workgroup",
            "bitcast",
        ];
        if !self.syntax.is_name(at) {
            return false;
        }
        let word = self.syntax.word(at);
        match self.syntax.kind(word) {
            Some(kind) => kind == Kind::Function && self.syntax.word(at + 1) == "(",
            None if self.syntax.word(at + 1) == "(" => {
                (RUN_TIME_FUNCTIONS.iter()).any(|family| word.starts_with(family))
            }
            None => !is_constant_word(word) && !self.lets.contains(word),
        }
    }
}

/// Whether it is a predeclared name that may stand in a constant expression without being called.
fn is_constant_word(word: &str) -> bool {
    matches!(
        word.as_bytes(),
        b"true"
            | b"false"
            | b"bool"
            | b"array"
            | [b'i' | b'u' | b'f', b'1', b'6']
            | [b'i' | b'u' | b'f', b'3', b'2']
            | [b'i' | b'u' | b'f', b'6', b'4']
            | [b'v', b'e', b'c', b'2'..=b'4', ..]
            | [b'm', b'a', b't', b'2'..=b'4', b'x', ..]
    )
}

/// Whether it is the type or a literal of a scalar of other than 32 bits. A literal's last word
/// may be what follows its point, as in `1.lf` or `1.e3lf`.
pub fn is_other_width(word: &[u8]) -> bool {
    matches!(
        word,
        b"f16"
            | b"i16"
            | b"u16"
            | b"f64"
            | b"i64"
            | b"u64"
            | [b'0'..=b'9', .., b'l', b'i' | b'u']
            | b"lf"
            | [.., b'0'..=b'9', b'l', b'f']
    )
}
