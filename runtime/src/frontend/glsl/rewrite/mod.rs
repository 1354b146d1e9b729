//! Parses the tokens once, without types, and writes them again in forms that naga gets right.
//!
//! The output is put together from parts, since some declarations are known only at the end:
//! stand-ins, then `head` (structs and constants), then the stage's inputs, outputs and plain
//! uniforms, then `out` (everything else), then a `main` that calls the user's.

mod built_ins;
mod declarations;
mod expressions;
mod interface;
mod names;
mod qualifiers;
mod statements;
mod uniforms;
mod unused;

use bumpalo::Bump;
use naga::ShaderStage;
use naga::front::SymbolTable;
use rustc_hash::{FxHashMap, FxHashSet};

use self::declarations::Variable;
use self::interface::Interface;
use super::hints::Hints;
use super::integers::{self, Integer};
use super::resources::Facts;
use super::token::{self, Token};
use super::{MAX_DEPTH, PREFIX, Place, Problem, Result, library};

pub(super) fn run<'a>(
    arena: &'a Bump,
    stage: ShaderStage,
    tokens: &'a [Token<'a>],
    hints: &'a Hints,
) -> Result<(Vec<Token<'a>>, Facts)> {
    let mut rewriter = Rewriter {
        arena,
        stage,
        tokens,
        hints,
        at: 0,
        depth: 0,
        out: Vec::with_capacity(tokens.len()),
        head: Vec::new(),
        initializers: Vec::new(),
        seen: Seen::default(),
        known: Known::default(),
        interface: Interface::default(),
        facts: Facts::default(),
    };
    while rewriter.at < rewriter.tokens.len() {
        if !rewriter.skip(";") {
            rewriter.global_declaration()?;
        }
    }
    rewriter.finish()
}

/// Drops precision qualifiers and statements, attributes such as `[[unroll]]`, and debug output.
pub(super) fn without_no_ops<'a>(mut tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut kept = Vec::with_capacity(tokens.len());
    while let Some(&token) = tokens.first() {
        let last = match (token.text, tokens.get(1).map(|next| next.text)) {
            ("precision", Some("highp" | "mediump" | "lowp")) => {
                tokens.iter().position(|token| token.text == ";")
            }
            ("highp" | "mediump" | "lowp", _) => Some(0),
            ("debugPrintfEXT", Some("(")) => token::closing(tokens, 1),
            ("[", Some("[")) => token::closing(tokens, 0),
            _ => None,
        };
        kept.extend(last.is_none().then_some(token));
        tokens = &tokens[last.unwrap_or(0) + 1..];
    }
    kept
}

struct Rewriter<'a> {
    arena: &'a Bump,
    stage: ShaderStage,
    tokens: &'a [Token<'a>],
    hints: &'a Hints,
    at: usize,
    depth: usize,
    out: Vec<Token<'a>>,
    head: Vec<Token<'a>>,
    /// Statements that give globals their values, since naga drops all but the simplest.
    initializers: Vec<Token<'a>>,
    seen: Seen,
    known: Known<'a>,
    interface: Interface<'a>,
    facts: Facts,
}

/// Counts of what has been read. Comparing them tells what a stretch of the source holds.
#[derive(Clone, Copy, Default)]
struct Seen {
    effects: u32,
    indices: u32,
    /// What naga cannot evaluate in a constant.
    unfoldables: u32,
    matrices: u32,
    operators: u32,
    continues: u32,
}

/// The names that have been declared or used.
#[derive(Default)]
struct Known<'a> {
    variables: SymbolTable<&'a str, Symbol<'a>>,
    structs: FxHashMap<&'a str, Vec<Variable<'a>>>,
    /// By name and number of parameters, which are `out`; `None` if overloads differ in that.
    functions: FxHashMap<(&'a str, usize), Option<u64>>,
    /// The parameters that take an array by value, unless the function has overloads.
    array_parameters: FxHashMap<&'a str, Vec<(usize, Variable<'a>)>>,
    signatures: FxHashSet<String>,
    opaque_types: Vec<&'a str>,
    /// The first call of each function of the library.
    library_calls: Vec<Token<'a>>,
    /// Each specialization constant's id and name, and the index in `head` of its qualifier.
    specializations: Vec<(u32, &'a str, usize)>,
    /// The ids of those that size an array or label a case, and so keep their defaults.
    frozen: FxHashSet<u32>,
    /// Why each declaration was passed over.
    refused: FxHashMap<&'a str, Problem>,
    main: Option<Token<'a>>,
    temporaries: u32,
}

#[derive(Clone, Default)]
struct Symbol<'a> {
    ty: &'a str,
    /// It is a uniform, or in a block.
    is_uniform: bool,
    /// naga can use it in a constant.
    is_constant: bool,
    /// Its value, with every specialization constant at its default.
    value: Option<Integer>,
    /// The ids of the specialization constants that it depends on.
    follows: Vec<u32>,
    /// What is written in its place.
    replacement: Option<&'a str>,
}

impl<'a> Rewriter<'a> {
    /// Past the end, an empty token at the last one's place.
    fn token(&self, at: usize) -> Token<'a> {
        let end = || {
            Token::new(
                "",
                self.tokens.last().map_or(Place::NOWHERE, |last| last.at),
            )
        };
        self.tokens.get(at).copied().unwrap_or_else(end)
    }

    fn peek(&self) -> Token<'a> {
        self.token(self.at)
    }

    fn next(&mut self) -> Token<'a> {
        self.at += 1;
        self.token(self.at - 1)
    }

    fn skip(&mut self, text: &str) -> bool {
        let is_next = self.peek().text == text;
        self.at += usize::from(is_next);
        is_next
    }

    fn unexpected<T>(&self, wanted: &str) -> Result<T> {
        let found = self.peek();
        found.error(match found.text {
            "" => format!("expected {wanted} after this, but the shader ends"),
            text => format!("expected {wanted}, found `{}`", text.escape_debug()),
        })
    }

    fn expect(&mut self, text: &str) -> Result<Token<'a>> {
        match self.peek().text == text {
            true => Ok(self.next()),
            false => self.unexpected(&format!("`{text}`")),
        }
    }

    fn word(&mut self, wanted: &str) -> Result<Token<'a>> {
        match self.peek().is_word() {
            true => Ok(self.next()),
            false => self.unexpected(wanted),
        }
    }

    /// Passes the next token on, which must be `text`.
    fn copy(&mut self, text: &str) -> Result<()> {
        self.expect(text).map(|token| self.out.push(token))
    }

    fn copy_if(&mut self, text: &str) -> bool {
        self.peek().text == text && self.copy(text).is_ok()
    }

    /// Text of ours for the place of `origin`. `$` stands for [`PREFIX`].
    fn made(&self, origin: Token<'a>, text: &str) -> Token<'a> {
        origin.spelled(self.arena.alloc_str(&text.replace('$', PREFIX)))
    }

    fn write(&mut self, origin: Token<'a>, text: &str) {
        self.out.push(self.made(origin, text));
    }

    fn temporary(&mut self) -> String {
        self.known.temporaries += 1;
        format!("{PREFIX}t{}", self.known.temporaries)
    }

    /// The index of the first token after any `[...]` from `at` on.
    fn after_brackets(&self, mut at: usize) -> usize {
        while self.token(at).text == "[" {
            at = token::closing(self.tokens, at).unwrap_or(self.tokens.len()) + 1;
        }
        at
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            return self.peek().too_deep("expressions or statements");
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// What `read` writes, which is taken out of the output again.
    fn captured(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<Vec<Token<'a>>> {
        let start = self.out.len();
        read(self)?;
        Ok(self.out.split_off(start))
    }

    /// The value of the tokens from `start` to here, and the specialization constants in it.
    fn fold(&self, start: usize) -> Option<(Integer, Vec<u32>)> {
        let mut follows = Vec::new();
        let value = integers::evaluate(&self.tokens[start..self.at], &mut |name, field| {
            if name == "gl_WorkGroupSize" {
                let (size, id) = self.workgroup_size(
                    ["x", "y", "z"]
                        .iter()
                        .position(|axis| Some(*axis) == field)?,
                );
                follows.extend(id);
                return Some(Integer::unsigned(size));
            }
            let symbol = self.known.variables.lookup(name)?;
            follows.extend(&symbol.follows);
            symbol.value.filter(|_| field.is_none())
        })?;
        follows.sort_unstable();
        follows.dedup();
        Some((value, follows))
    }

    /// Reads an expression that must be a constant integer. Returns it as naga can read it.
    fn constant(&mut self) -> Result<(Token<'a>, Option<i64>)> {
        let (start, first, before) = (self.at, self.peek(), self.seen);
        let tokens = self.captured(|this| this.conditional().map(drop))?;
        let is_unfoldable = self.seen.unfoldables > before.unfoldables;
        self.seen = before;
        if let Some((value, follows)) = self.fold(start) {
            self.known.frozen.extend(follows);
            return Ok((self.made(first, &value.literal()), Some(value.value())));
        }
        if is_unfoldable {
            return first.error("this must be an integer expression of literals and constants");
        }
        let text = Vec::from_iter(tokens.iter().map(|token| token.text)).join(" ");
        Ok((self.made(first, &text), None))
    }

    fn finish(mut self) -> Result<(Vec<Token<'a>>, Facts)> {
        let Some(main) = self.known.main else {
            let has_image = self.known.functions.contains_key(&("mainImage", 2));
            return Token::new("", Place::NOWHERE).error(match has_image {
                true => "there is no `void main()`: add one that calls `mainImage`",
                false => "there is no `void main()`",
            });
        };
        let mut library = Vec::new();
        let mut declared = FxHashSet::default();
        for call in std::mem::take(&mut self.known.library_calls) {
            self.declare_from_library(call, call.text, &mut declared, &mut library);
        }
        let (mut before, after) = self.finish_interface(main)?;
        self.finish_plain_uniforms();
        for &(id, _, qualifier) in &self.known.specializations {
            if self.known.frozen.contains(&id) {
                self.head[qualifier].text = "";
            }
        }
        let stand_in = |ty| self.made(main, &format!("struct ${ty} {{ int ${ty}_; }};"));
        let mut all = Vec::from_iter(self.known.opaque_types.iter().map(stand_in));
        all.extend(self.built_in_variables(main));
        all.extend(library.iter().chain(&self.head).chain(&self.out));
        all.push(main.spelled("void main() {"));
        before.append(&mut self.initializers);
        all.extend(before);
        all.push(self.made(main, "$main();"));
        all.extend(after);
        all.push(main.spelled("}"));
        Ok((all, self.facts))
    }

    /// Adds `name` to `out`, after whatever it calls.
    fn declare_from_library(
        &mut self,
        call: Token<'a>,
        name: &str,
        declared: &mut FxHashSet<String>,
        out: &mut Vec<Token<'a>>,
    ) {
        let is_users = || self.known.functions.keys().any(|(own, _)| *own == name);
        if !declared.insert(name.to_owned()) || (library::has_body(name) && is_users()) {
            return;
        }
        let text = library::declarations(name, &self.known.opaque_types);
        for rest in text.split('$').skip(1) {
            let end = rest.find(|c: char| !c.is_alphanumeric() && c != '_');
            let (used, after) = rest.split_at(end.unwrap_or(rest.len()));
            if used.starts_with("gl_") {
                self.use_built_in(used);
            } else if after.starts_with('(') {
                self.declare_from_library(call, used, declared, out);
            }
        }
        out.push(self.made(call, &text));
    }
}
