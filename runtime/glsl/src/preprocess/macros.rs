//! Defines and expands macros, as C does.
//!
//! A macro's replacement is put back in front of the input, followed by a mark. The macro is
//! switched off until that mark is read, which is what ends recursion.

use std::cell::Cell;

use naga::Span;

use super::{Kind, Lexer, Preprocessor, Symbol, Token};
use crate::error::{Result, descend, invalid};

pub struct Macro<'a> {
    /// `None` if it takes no brackets.
    parameters: Option<&'a [Symbol]>,
    body: &'a [Token],
    /// For `__LINE__` and its like, whose bodies are made at each use.
    is_dynamic: bool,
    is_expanding: Cell<bool>,
}

#[derive(Clone, Copy)]
pub enum Pending<'a> {
    Token(Token),
    EndOf(&'a Macro<'a>),
}

impl<'a> Preprocessor<'a, '_> {
    pub(super) fn define_dynamic_macros(&mut self) {
        for name in ["__LINE__", "__FILE__", "__VERSION__"] {
            let definition = self.arena.alloc(Macro {
                parameters: None,
                body: &[],
                is_dynamic: true,
                is_expanding: Cell::new(false),
            });
            self.macros.set(self.names.intern(name), Some(definition));
        }
    }

    pub(super) fn predefine(&mut self, name: &str, value: &str) -> Result<()> {
        let line = self.arena.alloc_str(&format!("{name} {value}"));
        match Lexer::split(self.arena, self.names, line)?.split_first() {
            Some((first, body))
                if first.kind == Kind::Word
                    && name.split('(').next() == Some(first.text(self.names)) =>
            {
                self.define(*first, body)
            }
            _ => invalid(Span::UNDEFINED, format!("`{name}` is no name for a macro")),
        }
    }

    pub(super) fn define(&mut self, name: Token, mut body: &[Token]) -> Result<()> {
        let mut parameters = None;
        if body
            .first()
            .is_some_and(|open| open.is("(") && !open.follows_space)
        {
            let end = body.iter().position(|token| token.is(")"));
            let list = &body[1..end.unwrap_or(1)];
            let is_in_place = |(at, token): (usize, &Token)| match at % 2 {
                0 => token.kind == Kind::Word,
                _ => token.is(",") && at + 1 < list.len(),
            };
            if end.is_none() || !list.iter().enumerate().all(is_in_place) {
                return invalid(
                    body[0].span,
                    "expected the names of parameters, between commas",
                );
            }
            let symbols = list.iter().step_by(2).map(|token| token.symbol);
            parameters = Some(&*self.arena.alloc_slice_fill_iter(symbols));
            body = &body[list.len() + 2..];
        }
        if let Some(paste) = [body.first(), body.last()]
            .into_iter()
            .flatten()
            .find(|it| it.is("##"))
        {
            return invalid(paste.span, "`##` needs a token on each side");
        }
        let spelling = |token: &Token| (token.kind, token.symbol);
        if let Some(old) = self.macros.get(name.symbol)
            && (old.parameters != parameters
                || !old.body.iter().map(spelling).eq(body.iter().map(spelling)))
        {
            let message = format!(
                "`{}` is already defined as something else: `#undef` it first",
                name.text(self.names)
            );
            return invalid(name.span, message);
        }
        let definition = self.arena.alloc(Macro {
            parameters,
            body: self.arena.alloc_slice_copy(body),
            is_dynamic: false,
            is_expanding: Cell::new(false),
        });
        self.macros.set(name.symbol, Some(definition));
        Ok(())
    }

    pub(super) fn is_defined(&self, name: Symbol) -> bool {
        self.macros.get(name).is_some() || self.dialect.defines(self.names.text(name))
    }

    fn number(&mut self, value: i64, span: Span) -> Token {
        let text = self.arena.alloc_str(&value.to_string());
        Token::new(Kind::Number, self.names.intern(text), span)
    }

    #[inline]
    fn next_unexpanded(&mut self) -> Result<Token> {
        loop {
            match self.pending.pop() {
                None => return self.next_from_file(),
                Some(Pending::Token(token)) => return Ok(token),
                Some(Pending::EndOf(definition)) => definition.is_expanding.set(false),
            }
        }
    }

    #[inline]
    pub(super) fn next_expanded(&mut self) -> Result<Token> {
        loop {
            let mut token = self.next_unexpanded()?;
            if token.kind != Kind::Word || token.is_painted {
                return Ok(token);
            }
            match self.macros.get(token.symbol) {
                None if self.dialect.defines(self.names.text(token.symbol)) => {
                    return Ok(self.number(1, token.span));
                }
                None => return Ok(token),
                Some(definition) if definition.is_expanding.get() => {
                    token.is_painted = true;
                    return Ok(token);
                }
                Some(definition) if self.expand(token, definition)? => {}
                Some(_) => return Ok(token),
            }
        }
    }

    /// Expands `tokens` by themselves, as if the input ended after them.
    fn expand_with(
        &mut self,
        tokens: &[Token],
        next: fn(&mut Self) -> Result<Token>,
    ) -> Result<Vec<Token>> {
        let span = tokens.first().map_or(Span::UNDEFINED, |first| first.span);
        self.spend(tokens.len(), span)?;
        self.pending.push(Pending::Token(Token::end(span)));
        self.pending
            .extend(tokens.iter().rev().copied().map(Pending::Token));
        self.depth += 1;
        let expanded = descend(self.depth, span, || {
            let mut expanded = Vec::with_capacity(tokens.len());
            loop {
                match next(self)? {
                    end if end.kind == Kind::End => return Ok(expanded),
                    token => expanded.push(token),
                }
            }
        });
        self.depth -= 1;
        expanded
    }

    pub(super) fn expand_all(&mut self, tokens: &[Token]) -> Result<Vec<Token>> {
        self.expand_with(tokens, Self::next_expanded)
    }

    /// Also replaces each `defined` and its operand with 0 or 1.
    pub(super) fn expand_condition(&mut self, tokens: &[Token]) -> Result<Vec<Token>> {
        self.expand_with(tokens, |this| {
            let token = this.next_expanded()?;
            if token.text(this.names) != "defined" {
                return Ok(token);
            }
            let first = this.next_unexpanded()?;
            let name = if first.is("(") {
                this.next_unexpanded()?
            } else {
                first
            };
            if name.kind != Kind::Word || (first.is("(") && !this.next_unexpanded()?.is(")")) {
                return invalid(token.span, "`defined` needs the name of a macro");
            }
            Ok(this.number(this.is_defined(name.symbol).into(), token.span))
        })
    }

    /// Returns false if the macro takes arguments, and none follow.
    #[inline(never)]
    fn expand(&mut self, name: Token, definition: &'a Macro<'a>) -> Result<bool> {
        let arguments = match definition.parameters {
            None => Vec::new(),
            Some(parameters) => {
                let next = self.next_unexpanded()?;
                if !next.is("(") {
                    self.pending.push(Pending::Token(next));
                    return Ok(false);
                }
                self.arguments(name, parameters.len())?
            }
        };
        let replacement = match self.names.text(name.symbol) {
            _ if !definition.is_dynamic => self.substitute(name, definition, &arguments)?,
            word => {
                let value = match word {
                    "__LINE__" => self.line_at(name.span),
                    "__FILE__" => self.file().number,
                    _ => self.dialect.version.into(),
                };
                vec![self.number(value, name.span)]
            }
        };
        definition.is_expanding.set(true);
        self.pending.push(Pending::EndOf(definition));
        self.pending
            .extend(replacement.into_iter().rev().map(Pending::Token));
        Ok(true)
    }

    /// Reads on from the opening bracket.
    fn arguments(&mut self, name: Token, count: usize) -> Result<Vec<Vec<Token>>> {
        let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0);
        loop {
            let token = self.next_unexpanded()?;
            if token.kind == Kind::End {
                return invalid(name.span, "the arguments of this macro never end");
            } else if depth > 0 || !(token.is(",") || token.is(")")) {
                depth += i32::from(token.is("(")) - i32::from(token.is(")"));
                current.push(token);
                continue;
            }
            if count > 0 || !current.is_empty() || token.is(",") {
                arguments.push(std::mem::take(&mut current));
            }
            if token.is(")") {
                break;
            }
        }
        if arguments.len() != count {
            let message = format!(
                "the number of arguments of `{}` is {count}, not {}",
                name.text(self.names),
                arguments.len()
            );
            return invalid(name.span, message);
        }
        Ok(arguments)
    }

    fn substitute(
        &mut self,
        name: Token,
        definition: &Macro<'a>,
        arguments: &[Vec<Token>],
    ) -> Result<Vec<Token>> {
        let (body, parameters) = (definition.body, definition.parameters.unwrap_or_default());
        let mut expanded = vec![None::<Vec<Token>>; arguments.len()];
        let mut replacement = Vec::<Token>::with_capacity(body.len());
        // Where the tokens start that a `##` would add to. An empty argument leaves none.
        let mut operand_start = 0;
        for (at, token) in body.iter().enumerate().filter(|(_, token)| !token.is("##")) {
            let is_paste = |at: usize| body.get(at).is_some_and(|token| token.is("##"));
            let (is_right, is_left) = (is_paste(at.wrapping_sub(1)), is_paste(at + 1));
            let parameter = parameters
                .iter()
                .position(|&it| token.kind == Kind::Word && it == token.symbol);
            let own = [Token {
                span: name.span,
                ..*token
            }];
            let mut tokens: &[Token] = match parameter {
                None => &own,
                Some(index) if is_left || is_right => &arguments[index],
                Some(index) => match &mut expanded[index] {
                    Some(tokens) => tokens,
                    unexpanded => unexpanded.insert(self.expand_all(&arguments[index])?),
                },
            };
            self.spend(tokens.len().max(1) + parameters.len() / 64, name.span)?;
            if !is_right {
                operand_start = replacement.len();
            } else if let Some(left) = replacement[operand_start..].last_mut()
                && let Some(right) = tokens.split_off_first()
            {
                *left = self.paste(left, right, name.span)?;
            }
            replacement.extend_from_slice(tokens);
        }
        Ok(replacement)
    }

    fn paste(&mut self, left: &Token, right: &Token, span: Span) -> Result<Token> {
        let text = &*self
            .arena
            .alloc_str(&[left.text(self.names), right.text(self.names)].concat());
        self.spend(text.len() / 16, span)?;
        match Lexer::split(self.arena, self.names, text).as_deref() {
            Ok(&[token]) => Ok(Token { span, ..token }),
            _ => invalid(span, format!("`##` makes `{text}`, which is not one token")),
        }
    }
}
