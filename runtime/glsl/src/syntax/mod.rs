//! A recursive-descent parser, from tokens to the syntax tree.
//!
//! It needs no table of types: a statement declares something exactly if it starts with a
//! qualifier, with `struct`, or with two names that only brackets stand between.

mod ast;
mod declarations;
mod expressions;
mod numbers;
mod statements;

use bumpalo::Bump;
use naga::Span;

pub use self::ast::*;
pub use self::numbers::parse_number;
use crate::error::{Result, descend, invalid};
use crate::preprocess::{BySymbol, Kind, Names, Symbol, Token};

struct Parser<'a, 't> {
    arena: &'a Bump,
    names: &'t Names<'a>,
    /// The last is `Kind::End`, and is never passed.
    tokens: &'t [Token],
    at: usize,
    depth: u32,
    deepest: u32,
    declarations: Vec<Declaration<'a>>,
    /// The names that the current function may write to.
    written: Vec<Symbol>,
    /// The functions that have an `out` or `inout` parameter.
    has_outputs: BySymbol<bool>,
    /// Lists that are being read, one after the other, so that each needs no vector of its own.
    expressions: Vec<Expr<'a>>,
    statements: Vec<Statement<'a>>,
}

pub fn parse<'a>(arena: &'a Bump, names: &Names<'a>, tokens: &[Token]) -> Result<Unit<'a>> {
    let mut parser = Parser::new(arena, names, tokens);
    while parser.peek().kind != Kind::End {
        parser.skip_attributes()?;
        if !parser.eat(";") {
            let declaration = parser.declaration(true)?;
            parser.declarations.extend(declaration);
        }
    }
    Ok(Unit {
        end: parser.peek().span,
        depth: parser.deepest,
        declarations: parser.declarations,
    })
}

/// `tokens` end with `Kind::End`.
pub fn parse_expression<'a>(
    arena: &'a Bump,
    names: &Names<'a>,
    tokens: &[Token],
) -> Result<Expr<'a>> {
    Parser::new(arena, names, tokens).expression()
}

/// Whether no version lets a shader use this word as a name.
#[rustfmt::skip]
fn is_reserved(word: &str) -> bool {
    matches!(
        word,
        "if" | "else" | "for" | "while" | "do" | "switch" | "case" | "default" | "break" | "continue"
            | "return" | "discard" | "struct" | "true" | "false" | "const" | "in" | "out" | "inout"
            | "uniform" | "attribute" | "varying" | "void" | "bool" | "int" | "float" | "vec2" | "vec3"
            | "vec4" | "ivec2" | "ivec3" | "ivec4" | "bvec2" | "bvec3" | "bvec4" | "mat2" | "mat3" | "mat4"
            | "sampler2D" | "samplerCube" | "double" | "asm" | "class" | "union" | "enum" | "typedef"
            | "template" | "this" | "goto" | "inline" | "noinline" | "public" | "static" | "extern"
            | "external" | "interface" | "long" | "short" | "half" | "fixed" | "unsigned" | "input"
            | "output" | "sizeof" | "cast" | "namespace" | "using"
    )
}

impl<'a, 't> Parser<'a, 't> {
    fn new(arena: &'a Bump, names: &'t Names<'a>, tokens: &'t [Token]) -> Self {
        Self {
            arena,
            names,
            tokens,
            at: 0,
            depth: 0,
            deepest: 0,
            declarations: Vec::new(),
            written: Vec::new(),
            has_outputs: BySymbol::default(),
            expressions: Vec::new(),
            statements: Vec::new(),
        }
    }

    fn token(&self, at: usize) -> &'t Token {
        &self.tokens[at.min(self.tokens.len() - 1)]
    }

    fn peek(&self) -> &'t Token {
        &self.tokens[self.at]
    }

    /// Empty unless the token is a word.
    fn word_at(&self, at: usize) -> &'a str {
        self.token(at).word(self.names)
    }

    fn next(&mut self) -> &'t Token {
        let token = self.peek();
        self.at += usize::from(token.kind != Kind::End);
        token
    }

    #[inline(always)]
    fn eat(&mut self, punctuation: &str) -> bool {
        let is_next = self.peek().is(punctuation);
        self.at += usize::from(is_next);
        is_next
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let is_next = self.word_at(self.at) == word;
        self.at += usize::from(is_next);
        is_next
    }

    #[inline(always)]
    fn expect(&mut self, punctuation: &str) -> Result<()> {
        if self.eat(punctuation) {
            Ok(())
        } else {
            self.expected(&format!("`{punctuation}`"))
        }
    }

    #[cold]
    fn expected<T>(&self, what: &str) -> Result<T> {
        let token = self.peek();
        match token.kind {
            Kind::End => invalid(
                self.token(self.at.saturating_sub(1)).span,
                format!("expected {what} after this"),
            ),
            _ => invalid(
                token.span,
                format!("expected {what}, found `{}`", token.text(self.names)),
            ),
        }
    }

    fn word(&mut self, what: &str) -> Result<Name> {
        let &Token {
            kind, symbol, span, ..
        } = self.peek();
        if kind != Kind::Word {
            return self.expected(what);
        }
        self.at += 1;
        Ok(Name { symbol, span })
    }

    /// A name that is being declared.
    fn new_name(&mut self) -> Result<Name> {
        match self.word_at(self.at) {
            word if is_reserved(word) => invalid(
                self.peek().span,
                format!("`{word}` is a keyword, and cannot be a name"),
            ),
            _ => self.word("a name"),
        }
    }

    /// From the start of `first` to the end of the last token that was read.
    fn span_from(&self, first: Span) -> Span {
        match (
            first.to_range(),
            self.token(self.at.saturating_sub(1)).span.to_range(),
        ) {
            (Some(first), Some(last)) => Span::from(first.start..last.end.max(first.end)),
            _ => first,
        }
    }

    #[inline]
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        let result = descend(self.depth, self.peek().span, || read(self));
        self.depth -= 1;
        result
    }

    /// The token after the `[...]`s that start at `at`, if any do.
    fn after_brackets(&self, mut at: usize) -> usize {
        let mut depth = 0;
        while (depth > 0 || self.token(at).is("[")) && self.token(at).kind != Kind::End {
            depth += i32::from(self.token(at).is("[")) - i32::from(self.token(at).is("]"));
            at += 1;
        }
        at
    }

    /// `[[unroll]]` and its like are hints, and the compiler decides for itself.
    fn skip_attributes(&mut self) -> Result<()> {
        if self.peek().is("[") && self.token(self.at + 1).is("[") {
            self.at = self.after_brackets(self.at) - 1;
            self.expect("]")?;
        }
        Ok(())
    }
}
