//! Carries out directives. naga's own preprocessor has neither `#include` nor `##`, and panics on
//! a bad define.

use std::collections::BTreeMap;

use bumpalo::Bump;

use super::integers::{self, Integer};
use super::macros::Macros;
use super::token::{self, Token};
use super::{MAX_DEPTH, Place, Result};
use crate::includes::Includes;

const VERSIONS: [&str; 17] = [
    "100", "110", "120", "130", "140", "150", "300", "310", "320", "330", "400", "410", "420",
    "430", "440", "450", "460",
];

/// The tokens of the shader and its includes, with macros expanded.
pub(super) fn run<'a>(
    arena: &'a Bump,
    text: &'a str,
    includes: &'a Includes,
    defines: &'a BTreeMap<String, String>,
) -> Result<Vec<Token<'a>>> {
    let mut preprocessor = Preprocessor {
        arena,
        includes,
        macros: Macros::new(arena),
        open_files: Vec::new(),
        included_once: Vec::new(),
        unexpanded: Vec::new(),
        out: Vec::new(),
    };
    preprocessor.predefine("__VERSION__", "450")?;
    preprocessor.predefine("__FILE__", "0")?;
    for (name, value) in defines {
        preprocessor.predefine(name, value)?;
    }
    preprocessor.file(0, "", text)?;
    preprocessor.expand()?;
    let mut tokens = preprocessor.out;
    for token in tokens.iter_mut().filter(|token| token.text == "__LINE__") {
        let file = includes.files.get((token.at.file as usize).wrapping_sub(1));
        let text = file.map_or(text, |(_, text)| text);
        let line = text[..token.at.start as usize].split('\n').count();
        token.text = arena.alloc_str(&line.to_string());
    }
    Ok(tokens)
}

/// The path of each `#include`, whether or not an `#if` leaves it out.
pub(crate) fn include_directives(text: &str) -> Vec<&str> {
    if !text.contains("include") {
        return Vec::new();
    }
    let tokens = token::split(text, 0);
    let path = |line: &[Token<'_>]| match line {
        [hash, name, rest @ ..] if hash.text == "#" && name.text == "include" => {
            included_path(text, rest)
        }
        _ => None,
    };
    lines(&tokens).filter_map(path).collect()
}

fn lines<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = &'t [Token<'a>]> {
    tokens.chunk_by(|_, next| !next.starts_line)
}

/// The text from the first of `tokens` to the last.
fn spanned<'a>(text: &'a str, tokens: &[Token<'_>]) -> Option<&'a str> {
    text.get(tokens.first()?.at.start as usize..tokens.last()?.at.end as usize)
}

fn included_path<'a>(text: &'a str, operand: &[Token<'_>]) -> Option<&'a str> {
    let operand = spanned(text, operand)?;
    let between = |open, close| operand.strip_prefix(open)?.strip_suffix(close);
    between('"', '"').or_else(|| between('<', '>'))
}

struct Preprocessor<'a> {
    arena: &'a Bump,
    includes: &'a Includes,
    macros: Macros<'a>,
    /// The number and the path of each file that is being read.
    open_files: Vec<(u32, &'a str)>,
    /// The texts that had `#pragma once`.
    included_once: Vec<&'a str>,
    /// Kept until a macro changes, since a macro's arguments may have an `#if` among them.
    unexpanded: Vec<Token<'a>>,
    out: Vec<Token<'a>>,
}

/// An `#if` that is open.
struct Conditional<'a> {
    opened: Token<'a>,
    is_active: bool,
    /// No later branch may be taken.
    is_decided: bool,
    has_else: bool,
}

impl<'a> Preprocessor<'a> {
    fn predefine(&mut self, name: &str, value: &str) -> Result<()> {
        let line = self.arena.alloc_str(&format!("{name} {value}"));
        let tokens = token::split(line, Place::NOWHERE.file);
        match tokens.split_first() {
            Some((first, body))
                if first.is_word() && name.split('(').next() == Some(first.text) =>
            {
                self.macros.define(*first, body)
            }
            _ => Token::new("", Place::NOWHERE).error(format!("`{name}` is no name for a macro")),
        }
    }

    fn expand(&mut self) -> Result<()> {
        self.macros.expand(&self.unexpanded, &mut self.out)?;
        self.unexpanded.clear();
        Ok(())
    }

    fn file(&mut self, number: u32, path: &'a str, text: &'a str) -> Result<()> {
        let tokens = token::split(text, number);
        if let Some(last) = tokens.last() {
            if last.text == "/*" {
                return last.error("this comment never ends");
            }
            self.macros.spend(tokens.len(), *last)?;
        }
        self.open_files.push((number, path));
        let mut conditionals = Vec::<Conditional<'a>>::new();
        for line in lines(&tokens) {
            let is_active = conditionals.last().is_none_or(|last| last.is_active);
            match line {
                [hash, name, operand @ ..] if hash.text == "#" => match name.text {
                    "if" | "ifdef" | "ifndef" | "elif" | "else" | "endif" => {
                        self.conditional(&mut conditionals, *name, operand)?;
                    }
                    _ if is_active => self.directive(text, *name, operand)?,
                    _ => {}
                },
                _ if is_active && line[0].text != "#" => self.unexpanded.extend(line),
                _ => {}
            }
        }
        self.open_files.pop();
        match conditionals.last() {
            Some(open) => open.opened.error("this has no `#endif`"),
            None => Ok(()),
        }
    }

    fn conditional(
        &mut self,
        open: &mut Vec<Conditional<'a>>,
        name: Token<'a>,
        operand: &[Token<'a>],
    ) -> Result<()> {
        if name.text.starts_with("if") {
            open.push(Conditional {
                opened: name,
                is_active: false,
                is_decided: open.last().is_some_and(|outer| !outer.is_active),
                has_else: false,
            });
        }
        let Some(innermost) = open.last_mut() else {
            return name.error(format!("this `#{}` has no `#if`", name.text));
        };
        innermost.is_active = match (name.text, operand.first()) {
            ("endif", _) => {
                open.pop();
                return Ok(());
            }
            _ if innermost.has_else => return name.error("this follows the `#else`"),
            _ if innermost.is_decided => false,
            ("else", _) => true,
            (_, None) => return name.error(format!("`#{}` needs a condition", name.text)),
            ("ifdef", Some(word)) => self.macros.is_defined(word.text),
            ("ifndef", Some(word)) => !self.macros.is_defined(word.text),
            _ => self.holds(name, operand)?,
        };
        innermost.is_decided |= innermost.is_active;
        innermost.has_else = name.text == "else";
        Ok(())
    }

    fn holds(&mut self, directive: Token<'a>, condition: &[Token<'a>]) -> Result<bool> {
        let mut expanded = Vec::new();
        let condition = self.resolve_defined(condition);
        self.macros.expand(&condition, &mut expanded)?;
        let expanded = self.resolve_defined(&expanded);
        match integers::evaluate(&expanded, &mut |_, _| Some(Integer::signed(0))) {
            Some(value) => Ok(value.bits != 0),
            None => directive.error("the condition is not an integer expression"),
        }
    }

    fn resolve_defined(&self, mut tokens: &[Token<'a>]) -> Vec<Token<'a>> {
        let mut out = Vec::new();
        while let Some(&token) = tokens.split_off_first() {
            let (name, rest) = match (token.text, tokens) {
                ("defined", [open, name, close, rest @ ..])
                    if open.text == "(" && close.text == ")" =>
                {
                    (name, rest)
                }
                ("defined", [name, rest @ ..]) => (name, rest),
                _ => {
                    out.push(token);
                    continue;
                }
            };
            out.push(token.spelled(["0", "1"][usize::from(self.macros.is_defined(name.text))]));
            tokens = rest;
        }
        out
    }

    fn directive(&mut self, text: &'a str, name: Token<'a>, operand: &[Token<'a>]) -> Result<()> {
        self.expand()?;
        match (name.text, operand) {
            ("define", [word, body @ ..]) if word.is_word() => self.macros.define(*word, body)?,
            ("undef", [word]) => self.macros.undefine(word.text),
            ("define" | "undef", _) => return name.error("this needs the name of a macro"),
            ("include", _) => self.include(text, name, operand)?,
            ("pragma", [word]) if word.text == "once" => self.included_once.push(text),
            ("version", [number, profile @ ..]) => self.version(*number, profile)?,
            ("version", _) => return name.error("`#version` needs a number"),
            ("error", _) => {
                return name.error(format!("#error {}", spanned(text, operand).unwrap_or("")));
            }
            // What an extension adds is there without it, or is reported where it is used.
            ("extension" | "pragma" | "line" | "warning", _) => {}
            (other, _) => return name.error(format!("there is no directive `#{other}`")),
        }
        Ok(())
    }

    fn version(&mut self, number: Token<'a>, profile: &[Token<'a>]) -> Result<()> {
        if !VERSIONS.contains(&number.text) {
            return number.error(format!("GLSL has no version {}", number.text));
        }
        self.predefine("__VERSION__", number.text)?;
        match profile.first().map(|profile| profile.text) {
            None | Some("core") if number.text != "100" => self.predefine("GL_core_profile", "1"),
            None | Some("es") => {
                self.predefine("GL_FRAGMENT_PRECISION_HIGH", "1")?;
                self.predefine("GL_ES", "1")
            }
            Some("compatibility") => Ok(()),
            Some(other) => profile[0].error(format!("GLSL has no profile `{other}`")),
        }
    }

    fn include(&mut self, text: &'a str, name: Token<'a>, operand: &[Token<'a>]) -> Result<()> {
        let Some(path) = included_path(text, operand) else {
            return name.error("`#include` needs a path in quotes or angle brackets");
        };
        let (number, included) = match self.includes.find(name.at.file, path) {
            Ok(file) => file,
            Err(reason) => return operand[0].error(format!("cannot include `{path}`: {reason}")),
        };
        if self.included_once.contains(&included) {
            return Ok(());
        }
        // A file with a guard may be entered again, and is then empty.
        let files = self.open_files.iter().enumerate();
        let mut entered = files.filter(|(_, (open, _))| *open == number);
        if let Some((again, _)) = entered.nth(1) {
            let cycle = self.open_files[again..].iter().map(|(_, path)| *path);
            let cycle = Vec::from_iter(cycle.chain([path])).join("` includes `");
            let advice = "add `#pragma once` or a guard";
            return operand[0].error(format!("`{cycle}`, without end: {advice}"));
        }
        if self.open_files.len() > MAX_DEPTH {
            return operand[0].too_deep("includes");
        }
        self.file(number, path, included)
    }
}
