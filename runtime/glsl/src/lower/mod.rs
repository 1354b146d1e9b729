//! The typed pass: from the syntax tree to the module.
//!
//! It reads the declarations at file scope in order, then builds `main` and each function that a
//! call reaches, and then the entry point. The other functions are only checked, which runs the
//! same code but builds nothing.
//!
//! Some of the module's types depend on how the shader uses a variable: a counter that has an
//! `atomicAdd` anywhere must be atomic everywhere. A walk notes such [`Fact`]s as it meets them, and
//! if it met a new one, the tree is walked again. Most shaders take one walk, and none takes more
//! than three.

mod bindings;
mod blocks;
mod body;
mod built_in_variables;
mod builtins;
mod calls;
mod constructors;
mod conversions;
mod declarations;
mod entry;
mod expressions;
mod functions;
mod globals;
mod layout;
mod memory;
mod operand;
mod operators;
mod places;
mod precise;
mod qualifiers;
mod resources;
mod scope;
mod specialization;
mod statements;
mod varyings;
mod words;

use bumpalo::Bump;
use naga::{Arena, Expression, Handle, Module, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use self::body::Body;
use self::globals::{Global, GlobalId};
use self::operand::{Constant, Data, Handles, Operand, Place, Target};
use self::scope::{Meaning, Scope};
use crate::error::{self, ErrorKind, Result};
use crate::preprocess::{Dialect, Names, Symbol};
use crate::syntax::{Binary, Expr, Flags, Name, Unit};
use crate::types::{Length, Numeric, Scalar, StructId, Type, Types};
use crate::{Parsed, Source, Stage};

type Value = Handle<Expression>;

/// Counts every expression that is checked or built, in each copy of each function.
const MAX_STEPS: usize = 6_000_000;
const MAX_ARENA_BYTES: usize = 600 << 20;

/// Something that the use of a variable says about its declaration.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Fact {
    /// Some scalar in it is atomic.
    HasAtomics(GlobalId),
    /// This member is, or without one, the variable or its elements.
    Atomic(GlobalId, Option<(StructId, u32)>),
    /// It must be an array of atomic words, since naga has no type for what is done to it.
    AtomicWords(GlobalId),
    /// It is a block that is in use, as is another at the same binding.
    Aliased(GlobalId),
    /// It is a texture or a sampler that takes part in a depth comparison.
    Compares(GlobalId),
    /// It is an integer texture that is sampled.
    SamplesIntegers(GlobalId),
}

#[derive(Default)]
struct Facts {
    known: FxHashSet<Fact>,
    /// For each [`Length::Implicit`].
    lengths: FxHashMap<usize, u32>,
    are_new: bool,
}

struct Lowerer<'a, 'n> {
    arena: &'a Bump,
    names: &'n mut Names<'a>,
    source: Source<'a>,
    dialect: Dialect,
    facts: &'n mut Facts,
    module: Module,
    types: Types<'a>,
    scope: Scope<'a>,
    globals: Vec<Global<'a>>,
    functions: functions::Functions<'a>,
    layouts: layout::Layouts<'a>,
    resources: resources::Resources,
    interface: entry::Interface<'a>,
    library: builtins::Library<'a>,
    /// The module's constant for each array or struct, by its type and the address of its scalars.
    constants: FxHashMap<(Type, *const u64), Handle<naga::Constant>>,
    /// The function that is being built.
    body: Body<'a>,
    /// While this is set, nothing is built, and every value is `nothing`.
    is_checking: bool,
    nothing: Value,
    /// Where new expressions and errors are said to be.
    span: Span,
    steps: usize,
}

pub fn run<'a>(
    arena: &'a Bump,
    names: &mut Names<'a>,
    unit: &Unit<'a>,
    dialect: Dialect,
    source: Source<'a>,
) -> Result<Parsed> {
    let mut facts = Facts::default();
    // Blocks are dropped by recursion.
    let stack = (256 << 10) + 1024 * unit.depth as usize;
    stacker::maybe_grow(stack, stack + (1 << 20), || {
        loop {
            let parsed = Lowerer::new(arena, names, dialect, source, &mut facts).walk(unit)?;
            if !std::mem::take(&mut facts.are_new) {
                return Ok(parsed);
            }
        }
    })
}

impl<'a, 'n> Lowerer<'a, 'n> {
    fn new(
        arena: &'a Bump,
        names: &'n mut Names<'a>,
        dialect: Dialect,
        source: Source<'a>,
        facts: &'n mut Facts,
    ) -> Self {
        Self {
            arena,
            names,
            source,
            dialect,
            facts,
            module: Module::default(),
            types: Types::default(),
            scope: Scope::default(),
            globals: Vec::new(),
            functions: Default::default(),
            layouts: Default::default(),
            resources: Default::default(),
            interface: Default::default(),
            library: Default::default(),
            constants: FxHashMap::default(),
            body: Body::default(),
            is_checking: true,
            nothing: Arena::new().append(Expression::FunctionArgument(0), Span::UNDEFINED),
            span: Span::UNDEFINED,
            steps: 0,
        }
    }

    fn walk(mut self, unit: &Unit<'a>) -> Result<Parsed> {
        for declaration in &unit.declarations {
            self.global_declaration(declaration)?;
        }
        self.assign_bindings();
        self.is_checking = false;
        let varyings = self.entry_point(unit.end)?;
        self.note_aliases();
        self.is_checking = true;
        self.check_unreached_functions()?;
        Ok(Parsed {
            initial_values: self.initial_values(),
            module: self.module,
            varyings,
        })
    }

    fn text(&self, symbol: Symbol) -> &'a str {
        self.names.text(symbol)
    }

    fn show(&self, ty: Type) -> String {
        self.types.show(ty)
    }

    /// The formulas of built-in functions have no spans, and so keep that of the call.
    fn at(&mut self, span: Span) {
        if span.is_defined() {
            self.span = span;
        }
    }

    fn invalid<T>(&self, message: impl Into<String>) -> Result<T> {
        error::invalid(self.span, message)
    }

    fn unsupported<T>(&self, what: impl std::fmt::Display, instead: &str) -> Result<T> {
        error::unsupported(self.span, what, instead)
    }

    fn beyond_limit<T>(&self, what: &str, limit: impl std::fmt::Display) -> Result<T> {
        error::fail(
            ErrorKind::Limit,
            self.span,
            format!("{what} is beyond the limit of {limit}"),
        )
    }

    fn require_stage(&self, stage: Stage, what: &str) -> Result<()> {
        if self.source.stage == stage {
            return Ok(());
        }
        let stage = format!("{stage:?}").to_lowercase();
        self.invalid(format!("only a {stage} shader has {what}"))
    }

    /// Called by whatever may be repeated more often than the text is long.
    #[inline]
    fn step(&mut self) -> Result<()> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            self.beyond_limit("the shader", format_args!("{MAX_STEPS} expressions"))
        } else if self.arena.allocated_bytes() > MAX_ARENA_BYTES {
            self.beyond_limit(
                "the shader with its constants",
                format_args!("{} MiB", MAX_ARENA_BYTES >> 20),
            )
        } else {
            Ok(())
        }
    }

    fn knows(&self, fact: Fact) -> bool {
        self.facts.known.contains(&fact)
    }

    /// Returns whether the module is being built with this fact known.
    fn note(&mut self, fact: Fact) -> bool {
        self.facts.are_new |= !self.is_checking && self.facts.known.insert(fact);
        !self.is_checking && !self.facts.are_new
    }
}
