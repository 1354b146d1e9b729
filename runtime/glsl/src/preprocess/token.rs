//! Tokens, and the table that gives each distinct word a number.

use naga::Span;
use rustc_hash::FxHashMap;

/// A word, a number or a string. Equal texts have equal symbols.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(u32);

impl Symbol {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Default)]
pub struct Names<'a> {
    symbols: FxHashMap<&'a str, Symbol>,
    texts: Vec<&'a str>,
}

impl<'a> Names<'a> {
    pub fn reserve(&mut self, count: usize) {
        self.symbols.reserve(count);
        self.texts.reserve(count);
    }

    pub fn intern(&mut self, text: &'a str) -> Symbol {
        *self.symbols.entry(text).or_insert_with(|| {
            self.texts.push(text);
            Symbol(self.texts.len() as u32 - 1)
        })
    }

    pub fn text(&self, symbol: Symbol) -> &'a str {
        self.texts[symbol.index()]
    }
}

/// A value for each symbol, which is the default until it is set.
pub struct BySymbol<T>(Vec<T>);

impl<T> Default for BySymbol<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy + Default> BySymbol<T> {
    pub fn get(&self, symbol: Symbol) -> T {
        self.0.get(symbol.index()).copied().unwrap_or_default()
    }

    pub fn set(&mut self, symbol: Symbol, value: T) {
        if self.0.len() <= symbol.index() {
            self.0.resize(symbol.index() + 64, T::default());
        }
        self.0[symbol.index()] = value;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    String,
    /// An operator or a bracket, padded with zeros.
    Punctuation([u8; 3]),
    /// A character that GLSL has no use for.
    Stray,
    End,
}

/// The kind of the token with this text.
pub const fn punctuation(text: &str) -> Kind {
    Kind::Punctuation(match *text.as_bytes() {
        [a] => [a, 0, 0],
        [a, b] => [a, b, 0],
        [a, b, c, ..] => [a, b, c],
        [] => [0; 3],
    })
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    /// Its text, unless it is punctuation or the end.
    pub symbol: Symbol,
    /// For a token from a macro's body, that of the macro's name where it was used.
    pub span: Span,
    pub starts_line: bool,
    pub follows_space: bool,
    /// It names a macro, but was met inside that macro's own expansion, and so is never expanded.
    pub is_painted: bool,
}

impl Token {
    pub fn new(kind: Kind, symbol: Symbol, span: Span) -> Self {
        Self {
            kind,
            symbol,
            span,
            starts_line: false,
            follows_space: false,
            is_painted: false,
        }
    }

    pub fn end(span: Span) -> Self {
        Self::new(Kind::End, Symbol::default(), span)
    }

    #[inline(always)]
    pub fn is(&self, text: &str) -> bool {
        self.kind == punctuation(text)
    }

    /// Its text if it is a word, and otherwise empty.
    #[inline]
    pub fn word<'a>(&self, names: &Names<'a>) -> &'a str {
        match self.kind {
            Kind::Word => names.text(self.symbol),
            _ => "",
        }
    }

    pub fn text<'t>(&'t self, names: &Names<'t>) -> &'t str {
        match &self.kind {
            Kind::Punctuation(bytes) => str::from_utf8(bytes).unwrap_or("").trim_end_matches('\0'),
            Kind::End => "",
            _ => names.text(self.symbol),
        }
    }
}
