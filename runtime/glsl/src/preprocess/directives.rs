//! The lines that start with `#`.

use naga::Span;

use super::{Dialect, Kind, Preprocessor, Token, condition, innermost};
use crate::error::{Result, descend, invalid};

/// An `#if` that is open.
pub struct Conditional {
    pub span: Span,
    is_active: bool,
    /// No later branch may be taken.
    is_decided: bool,
    has_else: bool,
}

impl<'a> Preprocessor<'a, '_> {
    fn next_in_line(&mut self) -> Result<Option<Token>> {
        let file = innermost(&mut self.files);
        file.lexer.next_in_line(self.names)
    }

    fn rest_of_line(&mut self, name: Token) -> Result<Vec<Token>> {
        let mut tokens = Vec::new();
        while let Some(token) = self.next_in_line()? {
            tokens.push(token);
        }
        self.spend(tokens.len() + 1, name.span)?;
        Ok(tokens)
    }

    fn is_active(&mut self) -> bool {
        self.file()
            .conditionals
            .last()
            .is_none_or(|innermost| innermost.is_active)
    }

    /// Carries out the directive whose `#` was just read, and skips any text that it leaves out.
    pub(super) fn directive(&mut self) -> Result<()> {
        loop {
            if let Some(name) = self.next_in_line()? {
                match name.word(self.names) {
                    word @ ("if" | "ifdef" | "ifndef" | "elif" | "else" | "endif") => {
                        self.conditional(name, word)?
                    }
                    _ if !self.is_active() => self.spend(1, name.span)?,
                    "include" => self.include(name)?,
                    word => self.plain_directive(name, word)?,
                }
            }
            if self.is_active() {
                return Ok(());
            }
            self.file().lexer.skip_to_directive()?;
            let file = innermost(&mut self.files);
            if file.lexer.next(self.names)?.kind == Kind::End {
                return Ok(());
            }
        }
    }

    fn conditional(&mut self, name: Token, word: &str) -> Result<()> {
        let operand = self.rest_of_line(name)?;
        if word.starts_with("if") {
            let is_decided = !self.is_active();
            self.file().conditionals.push(Conditional {
                span: name.span,
                is_active: false,
                is_decided,
                has_else: false,
            });
        }
        let Some(mut innermost) = self.file().conditionals.pop() else {
            return invalid(name.span, format!("this `#{word}` has no `#if`"));
        };
        innermost.is_active = match (word, operand.first()) {
            ("endif", _) => return Ok(()),
            _ if innermost.has_else => return invalid(name.span, "this follows the `#else`"),
            _ if innermost.is_decided => false,
            ("else", _) => true,
            ("ifdef" | "ifndef", Some(name)) if name.kind == Kind::Word => {
                self.is_defined(name.symbol) == (word == "ifdef")
            }
            ("ifdef" | "ifndef", _) => return invalid(name.span, "this needs the name of a macro"),
            _ => {
                let expanded = self.expand_condition(&operand)?;
                let (value, rest) = condition::evaluate(self.names, &expanded, name.span)?;
                if let Some(extra) = rest.first() {
                    return invalid(extra.span, "the condition should end here");
                }
                value != 0
            }
        };
        innermost.is_decided |= innermost.is_active;
        innermost.has_else = word == "else";
        self.file().conditionals.push(innermost);
        Ok(())
    }

    fn plain_directive(&mut self, name: Token, word: &str) -> Result<()> {
        let operand = self.rest_of_line(name)?;
        let is = |token: &Token, text: &str| token.text(self.names) == text;
        match (word, &operand[..]) {
            ("define", [first, body @ ..]) if first.kind == Kind::Word => {
                self.define(*first, body)?
            }
            ("undef", [first]) if first.kind == Kind::Word => self.macros.set(first.symbol, None),
            ("define" | "undef", _) => return invalid(name.span, "this needs the name of a macro"),
            ("pragma", [only]) if is(only, "once") => {
                let index = self.file().index;
                self.included_once.push(self.text_of(index));
            }
            ("pragma" | "warning", _) => {}
            ("version", _) => self.version(name, &operand)?,
            ("line", _) => self.line(name, &operand)?,
            // What an extension adds is there without it, or is reported where it is used.
            ("extension", [extension, colon, behaviour])
                if colon.is(":")
                    && ["require", "enable", "warn", "disable"]
                        .iter()
                        .any(|it| is(behaviour, it)) =>
            {
                if is(behaviour, "require") && !extension.text(self.names).starts_with("GL_") {
                    return invalid(extension.span, "there is no such extension");
                } else if !is(behaviour, "disable") {
                    self.dialect.enable(extension.text(self.names));
                    self.file().lexer.continues_comments = self.dialect.has_continuations();
                }
            }
            ("extension", _) => {
                return invalid(
                    name.span,
                    "expected a line like `#extension GL_name : enable`",
                );
            }
            ("error", _) => {
                let spaced = |token: &Token| {
                    [&" "[..token.follows_space.into()], token.text(self.names)].concat()
                };
                return invalid(
                    name.span,
                    format!("#error{}", String::from_iter(operand.iter().map(spaced))),
                );
            }
            _ => {
                return invalid(
                    name.span,
                    format!("there is no directive `#{}`", name.text(self.names)),
                );
            }
        }
        Ok(())
    }

    fn version(&mut self, name: Token, operand: &[Token]) -> Result<()> {
        let ([number] | [number, _]) = operand else {
            return invalid(
                name.span,
                "`#version` needs a number, which a profile may follow",
            );
        };
        let text = number.text(self.names);
        let Some(version) = text
            .parse()
            .ok()
            .filter(|&version| Dialect::is_version(version))
        else {
            return invalid(number.span, format!("GLSL has no version {text}"));
        };
        let profile = operand.get(1).map(|profile| profile.text(self.names));
        self.dialect = match (Dialect::new(version, profile), profile) {
            (Some(dialect), _) => dialect,
            (_, None) => return invalid(number.span, format!("write `#version {version} es`")),
            (_, Some(profile)) => {
                return invalid(
                    operand[1].span,
                    format!("version {version} has no profile `{profile}`"),
                );
            }
        };
        if std::mem::replace(&mut self.has_begun, true) {
            return invalid(name.span, "`#version` must come first, and only once");
        }
        self.file().lexer.continues_comments = self.dialect.has_continuations();
        Ok(())
    }

    fn line(&mut self, name: Token, operand: &[Token]) -> Result<()> {
        let expanded = self.expand_all(operand)?;
        let (line, rest) = condition::evaluate(self.names, &expanded, name.span)?;
        match rest.first() {
            Some(file) if file.kind == Kind::String => {
                self.file().name = Some(file.text(self.names).trim_matches('"').into());
            }
            Some(_) => self.file().number = condition::evaluate(self.names, rest, name.span)?.0,
            None => {}
        }
        if !(0..=i32::MAX.into()).contains(&line) {
            return invalid(name.span, format!("a line cannot have the number {line}"));
        }
        let line = line + self.dialect.line_bias() - 1;
        self.line_at(operand.last().unwrap_or(&name).span);
        let file = self.file();
        file.line.1 = line;
        let (offset, file) = (file.base + file.line.0 as u32, file.name.clone());
        self.lines.push(crate::LineDirective { offset, line, file });
        Ok(())
    }

    fn include(&mut self, name: Token) -> Result<()> {
        let (Some((path, span)), []) = (self.file().lexer.path()?, &self.rest_of_line(name)?[..])
        else {
            return invalid(
                name.span,
                "`#include` needs a path in quotes or angle brackets",
            );
        };
        let index = match (self.source.resolve)(self.file().index, path) {
            Ok(index) => index,
            Err(reason) => return invalid(span, format!("cannot include `{path}`: {reason}")),
        };
        let text = self.text_of(index);
        if self.included_once.contains(&text) {
            return Ok(());
        }
        // A file with a guard may be entered again, and is then empty.
        let mut entered = self
            .files
            .iter()
            .enumerate()
            .filter(|(_, file)| file.index == index);
        if let Some((again, _)) = entered.nth(1) {
            let cycle = self.files[again..].iter().map(|file| file.path);
            let cycle = Vec::from_iter(cycle.chain([path])).join("` includes `");
            return invalid(
                span,
                format!("`{cycle}`, without end: add `#pragma once` or a guard"),
            );
        }
        // Comments and skipped lines take time too.
        self.spend(text.len() / 256 + self.source.files.len() / 64, span)?;
        descend(self.files.len() as u32, span, || Ok(()))?;
        self.open(index, path);
        Ok(())
    }
}
