//! Defines and expands macros. What a macro's body adds gets the place of the macro's use.

use std::rc::Rc;

use bumpalo::Bump;
use rustc_hash::FxHashMap;

use super::token::{self, Token};
use super::{MAX_DEPTH, Result};

/// Macros and includes can double the text at each level.
const MAX_TOKENS: usize = 1 << 22;

struct Macro<'a> {
    parameters: Option<Vec<&'a str>>,
    body: Vec<Token<'a>>,
}

pub(super) struct Macros<'a> {
    arena: &'a Bump,
    defined: FxHashMap<&'a str, Rc<Macro<'a>>>,
    /// The macros whose expansions are being read, innermost last.
    open: Vec<&'a str>,
    tokens_made: usize,
}

/// The tokens that are still to be read.
struct Input<'t, 'a> {
    /// Last first. `None` is the end of an expansion.
    expanded: Vec<Option<Token<'a>>>,
    rest: &'t [Token<'a>],
}

impl<'a> Macros<'a> {
    pub fn new(arena: &'a Bump) -> Self {
        Self {
            arena,
            defined: FxHashMap::default(),
            open: Vec::new(),
            tokens_made: 0,
        }
    }

    /// Takes what follows `#define`.
    pub fn define(&mut self, name: Token<'a>, mut body: &[Token<'a>]) -> Result<()> {
        let mut parameters = None;
        if (body.first()).is_some_and(|next| next.text == "(" && next.at.start == name.at.end) {
            let close = token::closing(body, 0);
            let list = &body[1..close.unwrap_or(1)];
            let is_name = |pair: &[Token<'_>]| {
                pair[0].is_word() && pair.get(1).is_none_or(|comma| comma.text == ",")
            };
            if close.is_none() || !list.chunks(2).all(is_name) {
                return name.error("a macro's parameters must be names between commas");
            }
            parameters = Some(list.iter().step_by(2).map(|name| name.text).collect());
            body = &body[list.len() + 2..];
        }
        let body = body.to_vec();
        (self.defined).insert(name.text, Rc::new(Macro { parameters, body }));
        Ok(())
    }

    pub fn undefine(&mut self, name: &str) {
        self.defined.remove(name);
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    /// Counts tokens against the limit.
    pub fn spend(&mut self, tokens: usize, at: Token<'a>) -> Result<()> {
        self.tokens_made += tokens + 1;
        if self.tokens_made > MAX_TOKENS {
            return at.beyond_limit(format!(
                "macros and includes expand beyond the limit of {MAX_TOKENS} tokens"
            ));
        }
        Ok(())
    }

    pub fn expand(&mut self, rest: &[Token<'a>], out: &mut Vec<Token<'a>>) -> Result<()> {
        self.expand_nested(rest, out, 0)
    }

    fn expand_nested(
        &mut self,
        rest: &[Token<'a>],
        out: &mut Vec<Token<'a>>,
        depth: usize,
    ) -> Result<()> {
        let expanded = Vec::new();
        let mut input = Input { expanded, rest };
        while let Some(mut token) = self.next(&mut input) {
            let found = (token.is_word() && !token.inert).then(|| self.defined.get(token.text));
            let Some(definition) = found.flatten().cloned() else {
                out.push(token);
                continue;
            };
            if depth + self.open.len() > MAX_DEPTH {
                return token.too_deep("macros");
            }
            token.inert = self.open.contains(&token.text);
            let mut ahead = input.expanded.iter().rev().flatten().chain(input.rest);
            let is_called = ahead.next().is_some_and(|next| next.text == "(");
            let arguments = match &definition.parameters {
                None if !token.inert => Vec::new(),
                Some(names) if is_called && !token.inert => {
                    self.arguments(token, names.len(), &mut input)?
                }
                _ => {
                    out.push(token);
                    continue;
                }
            };
            let body = self.substitute(token, &definition, &arguments, depth)?;
            self.open.push(token.text);
            input.expanded.push(None);
            input.expanded.extend(body.into_iter().rev().map(Some));
        }
        Ok(())
    }

    fn next(&mut self, input: &mut Input<'_, 'a>) -> Option<Token<'a>> {
        loop {
            match input.expanded.pop() {
                Some(None) => _ = self.open.pop(),
                Some(token) => return token,
                None => return input.rest.split_off_first().copied(),
            }
        }
    }

    fn arguments(
        &mut self,
        name: Token<'a>,
        wanted: usize,
        input: &mut Input<'_, 'a>,
    ) -> Result<Vec<Vec<Token<'a>>>> {
        self.next(input);
        let (mut arguments, mut argument, mut depth) = (Vec::new(), Vec::new(), 0);
        loop {
            let Some(token) = self.next(input) else {
                return name.error(format!("this use of `{}` lacks its `)`", name.text));
            };
            match token.text {
                ")" if depth == 0 => break,
                "," if depth == 0 => arguments.push(std::mem::take(&mut argument)),
                text => {
                    depth += i32::from(text == "(") - i32::from(text == ")");
                    argument.push(token);
                }
            }
        }
        if wanted > 0 || !argument.is_empty() {
            arguments.push(argument);
        }
        if arguments.len() != wanted {
            let (text, given) = (name.text, arguments.len());
            return name.error(format!("`{text}` takes {wanted} arguments, not {given}"));
        }
        Ok(arguments)
    }

    fn substitute(
        &mut self,
        name: Token<'a>,
        definition: &Macro<'a>,
        arguments: &[Vec<Token<'a>>],
        depth: usize,
    ) -> Result<Vec<Token<'a>>> {
        let (body, mut out) = (&definition.body, Vec::<Token<'a>>::new());
        let pastes = |at: usize| body.get(at).is_some_and(|token| token.text == "##");
        // Where the left operand of a `##` starts. It may be an empty argument.
        let mut operand = 0;
        for (at, token) in body.iter().enumerate().filter(|(at, _)| !pastes(*at)) {
            let (start, joins) = (out.len(), pastes(at.wrapping_sub(1)));
            let mut parameters = definition.parameters.iter().flatten();
            match parameters.position(|parameter| *parameter == token.text) {
                Some(index) if joins || pastes(at + 1) => out.extend(&arguments[index]),
                Some(index) => self.expand_nested(&arguments[index], &mut out, depth + 1)?,
                None => out.push(name.spelled(token.text)),
            }
            self.spend(out.len() - start, name)?;
            if !joins {
                operand = start;
            } else if operand < start && start < out.len() {
                let text = [out[start - 1].text, out.remove(start).text].concat();
                self.spend(text.len(), name)?;
                if token::split(&text, 0).len() != 1 {
                    return name.error(format!("`##` gives `{text}`, which is not one token"));
                }
                out[start - 1] = name.spelled(self.arena.alloc_str(&text));
            }
        }
        Ok(out)
    }
}
