//! What each name means at the place that is being read.

use super::resources::NodeId;
use super::*;
use crate::preprocess::BySymbol;

/// naga's validator keeps a table of functions by global variables.
const MAX_DECLARATIONS: usize = 16_384;

#[derive(Clone, Copy)]
pub enum Meaning<'a> {
    /// A constant, a parameter or a local variable.
    Operand(Operand<'a>),
    Global(GlobalName),
    Type(Type),
    Functions,
}

/// A name at file scope that has storage.
#[derive(Clone, Copy)]
pub struct GlobalName {
    pub ty: Type,
    /// Where its data is, if it has any.
    pub global: Option<GlobalId>,
    /// Its index, if it is a member of a block that has no name.
    pub member: Option<u32>,
    /// Its textures and samplers, if it has any.
    pub node: Option<NodeId>,
}

struct Local<'a> {
    symbol: Symbol,
    /// What `Scope::innermost` had for the symbol before.
    hidden: usize,
    meaning: Meaning<'a>,
}

/// Functions are built when a call reaches them, in the middle of the caller and in any order. This
/// says which of the names that are known by then a function can see.
#[derive(Clone, Copy, Default)]
struct View {
    /// The locals before this are those of callers.
    first_local: usize,
    first_in_block: usize,
    /// The last declaration at file scope that it sees. `None` for all.
    horizon: Option<usize>,
}

#[derive(Default)]
pub struct Scope<'a> {
    locals: Vec<Local<'a>>,
    /// One more than an index into `locals`, or zero.
    innermost: BySymbol<usize>,
    /// Each with the number of its declaration.
    globals: Vec<(usize, Meaning<'a>)>,
    /// One more than an index into `globals`, or zero.
    global_index: BySymbol<usize>,
    /// How many declarations at file scope have been read.
    pub declarations: usize,
    view: View,
}

impl<'a> Scope<'a> {
    pub fn sees(&self, declaration: usize) -> bool {
        self.view
            .horizon
            .is_none_or(|horizon| declaration <= horizon)
    }

    pub fn is_in_function(&self) -> bool {
        self.view.horizon.is_some()
    }

    pub fn lookup(&self, symbol: Symbol) -> Option<&Meaning<'a>> {
        let local = self.innermost.get(symbol);
        if local > self.view.first_local {
            return Some(&self.locals[local - 1].meaning);
        }
        let (declaration, meaning) = self
            .globals
            .get(self.global_index.get(symbol).wrapping_sub(1))?;
        self.sees(*declaration).then_some(meaning)
    }

    /// Whether declaring the name here would declare it twice.
    pub fn is_taken(&self, symbol: Symbol) -> bool {
        match self.is_in_function() {
            true => self.innermost.get(symbol) > self.view.first_in_block,
            false => self.global_index.get(symbol) > 0,
        }
    }

    pub fn bind(&mut self, symbol: Symbol, meaning: Meaning<'a>) {
        if self.is_in_function() {
            let hidden = self.innermost.get(symbol);
            self.locals.push(Local {
                symbol,
                hidden,
                meaning,
            });
            self.innermost.set(symbol, self.locals.len());
        } else {
            self.globals.push((self.declarations, meaning));
            self.global_index.set(symbol, self.globals.len());
        }
    }
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn count_declaration(&mut self) -> Result<()> {
        self.scope.declarations += 1;
        if self.scope.declarations > MAX_DECLARATIONS {
            return self.beyond_limit(
                "the shader",
                format_args!("{MAX_DECLARATIONS} declarations"),
            );
        }
        Ok(())
    }

    pub(super) fn declare(&mut self, name: Name, meaning: Meaning<'a>) -> Result<()> {
        self.at(name.span);
        let text = self.text(name.symbol);
        // In version 1.10, a variable and a function may have one name.
        let may_share = self.dialect.version == 110
            && matches!(self.scope.lookup(name.symbol), Some(Meaning::Functions));
        if self.scope.is_taken(name.symbol) && !may_share {
            return self.invalid(format!("`{text}` is already declared in this scope"));
        } else if text.starts_with("gl_") {
            return self.invalid(format!(
                "`{text}` cannot be declared: names that start with `gl_` are reserved"
            ));
        } else if !self.scope.is_in_function() {
            self.count_declaration()?;
        }
        self.scope.bind(name.symbol, meaning);
        Ok(())
    }

    /// Runs `read` in a block, or with a horizon, in a function.
    pub(super) fn in_scope<T>(
        &mut self,
        horizon: Option<usize>,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (outer, first) = (self.scope.view, self.scope.locals.len());
        self.scope.view.first_in_block = first;
        if horizon.is_some() {
            (self.scope.view.first_local, self.scope.view.horizon) = (first, horizon);
        }
        let result = read(self);
        for local in self.scope.locals.drain(first..).rev() {
            self.scope.innermost.set(local.symbol, local.hidden);
        }
        self.scope.view = outer;
        result
    }
}
