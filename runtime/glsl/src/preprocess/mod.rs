//! The preprocessor: from the files to the tokens that the parser reads.

mod condition;
mod dialect;
mod directives;
mod lexer;
mod macros;
mod token;

use bumpalo::Bump;
use naga::Span;

pub use self::dialect::{Dialect, Profile};
pub use self::lexer::Lexer;
use self::macros::{Macro, Pending};
pub use self::token::{BySymbol, Kind, Names, Symbol, Token};
use crate::error::{ErrorKind, Result, fail, invalid};
use crate::{LineDirective, Source};

/// Counts every token that is read from a file or from a macro.
const MAX_TOKENS: usize = 4_000_000;

/// A file that is being read.
struct File<'a> {
    lexer: Lexer<'a>,
    index: u32,
    /// As its `#include` spelled it.
    path: &'a str,
    /// Where it starts among all files.
    base: u32,
    conditionals: Vec<directives::Conditional>,
    /// An offset into the file, and the value of `__LINE__` there.
    line: (usize, i64),
    /// The value of `__FILE__`.
    number: i64,
    /// What a `#line` has called it.
    name: Option<std::sync::Arc<str>>,
}

struct Preprocessor<'a, 'n> {
    arena: &'a Bump,
    names: &'n mut Names<'a>,
    source: Source<'a>,
    lines: &'n mut Vec<LineDirective>,
    dialect: Dialect,
    /// The innermost is last. The shader's own file is never closed.
    files: Vec<File<'a>>,
    /// The texts that had `#pragma once`.
    included_once: Vec<&'a str>,
    macros: BySymbol<Option<&'a Macro<'a>>>,
    /// What is read before the next token of the file, last first.
    pending: Vec<Pending<'a>>,
    tokens_left: usize,
    /// How many macro arguments are being expanded, one inside the other.
    depth: u32,
    /// Whether anything has come that `#version` must precede.
    has_begun: bool,
}

/// The tokens of the shader and its includes, with macros expanded. The last is `Kind::End`.
pub fn run<'a>(
    arena: &'a Bump,
    names: &mut Names<'a>,
    source: Source<'a>,
    lines: &mut Vec<LineDirective>,
) -> Result<(Vec<Token>, Dialect)> {
    let bytes = source.files.first().map_or(0, |text| text.len());
    names.reserve(64 + bytes.min(1 << 16) / 32);
    let mut preprocessor = Preprocessor {
        arena,
        names,
        source,
        lines,
        dialect: Dialect::default(),
        files: Vec::new(),
        included_once: Vec::new(),
        macros: BySymbol::default(),
        pending: Vec::new(),
        tokens_left: MAX_TOKENS,
        depth: 0,
        has_begun: false,
    };
    preprocessor.define_dynamic_macros();
    for (name, value) in source.defines {
        preprocessor.predefine(name, value)?;
    }
    preprocessor.open(0, "");
    let mut tokens = Vec::with_capacity(bytes / 4);
    loop {
        let token = preprocessor.next_expanded()?;
        tokens.push(token);
        if token.kind == Kind::End {
            return Ok((tokens, preprocessor.dialect));
        }
    }
}

/// The path of each `#include` in `text`, whether or not an `#if` leaves it out.
pub fn include_directives(text: &str) -> Vec<String> {
    let mut paths = Vec::new();
    if text.contains("include") {
        let (arena, mut names) = (Bump::new(), Names::default());
        let mut lexer = Lexer::new(&arena, text, None);
        // The version is not known yet, and a path too many does no harm.
        lexer.continues_comments = false;
        while lexer.skip_to_directive().is_ok()
            && lexer
                .next(&mut names)
                .is_ok_and(|hash| hash.kind != Kind::End)
        {
            if let Ok(Some(name)) = lexer.next_in_line(&mut names)
                && name.text(&names) == "include"
                && let Ok(Some((path, _))) = lexer.path()
            {
                paths.push(path.to_owned());
            }
        }
    }
    paths
}

fn innermost<'f, 'a>(files: &'f mut [File<'a>]) -> &'f mut File<'a> {
    files.last_mut().expect("the shader's own file stays open")
}

impl<'a> Preprocessor<'a, '_> {
    fn file(&mut self) -> &mut File<'a> {
        innermost(&mut self.files)
    }

    fn text_of(&self, file: u32) -> &'a str {
        self.source
            .files
            .get(file as usize)
            .copied()
            .unwrap_or_default()
    }

    fn open(&mut self, index: u32, path: &'a str) {
        let earlier = self.source.files.iter().take(index as usize);
        let base = earlier.map(|text| text.len() as u32 + 1).sum();
        let mut lexer = Lexer::new(self.arena, self.text_of(index), Some(base));
        lexer.continues_comments = self.dialect.has_continuations();
        self.files.push(File {
            lexer,
            index,
            path,
            base,
            conditionals: Vec::new(),
            line: (0, 1),
            number: 0,
            name: None,
        });
    }

    fn spend(&mut self, tokens: usize, span: Span) -> Result<()> {
        let Some(left) = self.tokens_left.checked_sub(tokens) else {
            let message = format!(
                "with its macros and includes, the shader is beyond the limit of {MAX_TOKENS} tokens"
            );
            return fail(ErrorKind::Limit, span, message);
        };
        self.tokens_left = left;
        Ok(())
    }

    /// The next token that is no part of a directive, and that no `#if` leaves out.
    #[inline]
    fn next_from_file(&mut self) -> Result<Token> {
        loop {
            let is_outermost = self.files.len() == 1;
            let file = innermost(&mut self.files);
            let token = file.lexer.next(self.names)?;
            if token.kind == Kind::End {
                if let Some(open) = file.conditionals.last() {
                    return invalid(open.span, "this has no `#endif`");
                } else if is_outermost {
                    return Ok(token);
                }
                self.files.pop();
            } else if token.starts_line && token.is("#") {
                self.directive()?;
            } else {
                self.has_begun = true;
                self.spend(1, token.span)?;
                return Ok(token);
            }
        }
    }

    /// The value of `__LINE__` at `span`. Counting goes on from where it last stopped.
    fn line_at(&mut self, span: Span) -> i64 {
        let index = self.file().index;
        let (text, file) = (self.text_of(index).as_bytes(), self.file());
        let offset = span
            .to_range()
            .map_or(0, |bytes| bytes.start)
            .saturating_sub(file.base as usize);
        let (offset, (known, line)) = (offset.min(text.len()), file.line);
        let ends_line = |&at: &usize| {
            text[at] == b'\n' || (text[at] == b'\r' && text.get(at + 1) != Some(&b'\n'))
        };
        let lines = |bytes: std::ops::Range<usize>| bytes.filter(ends_line).count() as i64;
        file.line = (offset, line + lines(known..offset) - lines(offset..known));
        file.line.1
    }
}
