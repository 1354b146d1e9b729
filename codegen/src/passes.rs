//! The passes that all targets share, and the one way in which any pass is run.
//!
//! Each back end's `compile` lists its passes in order, as calls on a [`Job`]. A pass runs inside a
//! `tracing` span, by which `hotshade bench` times it. Then its result is printed, if that listing was
//! asked for, and verified, if checks are on.

use hotshade_isa::abi::Reflection;

use crate::abi::{Abi, Tables};
use crate::analysis::Analysis;
use crate::builder::Builder;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{self, Function, Inst};
use crate::machine::{Names, Program};
use crate::options::Chip;
use crate::regalloc::{Frame, Resources};
use crate::schedule::Schedule;
use crate::select::{self, Select, Selector};
use crate::{Options, Shader, translate};

/// A point at which a shader can be printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Listing {
    /// The IR, as instruction selection receives it.
    Ir,
    /// The machine IR on virtual registers, before register allocation.
    Selected,
    /// The machine IR with its registers, and with the copies and spills that allocation adds.
    Allocated,
}

#[derive(Clone, Copy)]
pub enum Input<'a> {
    Shader(Shader<'a>),
    /// IR as text, so that the later passes can be tested alone.
    #[cfg(test)]
    Text(&'a str),
}

/// What the shared passes work on. It outlives a compile, so that its memory is used again.
#[derive(Default)]
pub struct Memory {
    translation: translate::Buffers,
    pub builder: Builder,
    tables: Tables,
    pub analysis: Analysis,
    pub schedule: Schedule,
    selection: select::Buffers,
    pub program: Program,
    pub frame: Frame,
}

/// One compile.
pub struct Job<'a> {
    pub memory: &'a mut Memory,
    input: Input<'a>,
    pub options: &'a Options,
    listing: Option<Listing>,
    /// That listing, once its pass has run.
    pub text: Option<String>,
}

impl<'a> Job<'a> {
    pub fn new(
        memory: &'a mut Memory,
        input: Input<'a>,
        options: &'a Options,
        listing: Option<Listing>,
    ) -> Self {
        Self {
            memory,
            input,
            options,
            listing,
            text: None,
        }
    }

    pub fn func(&self) -> &Function {
        &self.memory.builder.func
    }

    #[inline]
    pub fn run<T>(&mut self, name: &'static str, pass: impl FnOnce(&mut Memory) -> T) -> T {
        tracing::debug_span!("pass", name).in_scope(|| pass(self.memory))
    }

    fn print(&mut self, listing: Listing, text: impl FnOnce(&Memory) -> String) {
        if self.listing == Some(listing) {
            self.text = Some(text(self.memory));
        }
    }

    pub fn verify(
        &mut self,
        what: &str,
        check: impl FnOnce(&Memory) -> Result<(), String>,
    ) -> Result<()> {
        if !(self.options.verify || cfg!(all(feature = "verify", debug_assertions))) {
            return Ok(());
        }
        self.run("verify", |memory| check(memory)).map_err(|fault| {
            let message = format!("a bug in Hotshade: the {what} is wrong: {fault}");
            Error::new(ErrorKind::Internal, message)
        })
    }

    /// From the shader to the IR. Gives its interface.
    pub fn build(&mut self, chip: Chip, abi: &dyn Abi) -> Result<Reflection> {
        let (input, options) = (self.input, self.options);
        let reflection = self.run("build", |m| match input {
            Input::Shader(shader) => translate::translate(
                shader,
                options,
                chip,
                abi,
                &mut m.tables,
                &mut m.builder,
                &mut m.translation,
            ),
            #[cfg(test)]
            Input::Text(text) => {
                crate::filetests::read_ir(text, options, &mut m.tables, &mut m.builder.func)
            }
        })?;
        self.verify("IR", |m| ir::verify(&m.builder.func))?;
        Ok(reflection)
    }

    /// Finds what is live and what is uniform. `needs_vector` names what a scalar unit cannot do.
    pub fn analyse(&mut self, needs_vector: impl Fn(&Function, &Inst) -> bool) {
        self.run("analyse", |m| {
            m.analysis.run(&mut m.builder.func, needs_vector)
        });
        self.print(Listing::Ir, |m| m.builder.func.text(&m.analysis));
    }

    /// Chooses the order of the instructions, in the tier that has time for it.
    pub fn schedule(&mut self, resources: &Resources) {
        if self.options.tier.budget().schedules {
            self.run("schedule", |m| {
                m.schedule.run(&mut m.builder.func, &m.analysis, resources)
            });
        }
    }

    /// From the IR to the machine IR.
    pub fn select<T>(&mut self, target: &mut T, names: &Names)
    where
        for<'s> Selector<'s, T>: Select,
    {
        let budget = self.options.tier.budget();
        self.run("select", |m| {
            let order = match budget.schedules {
                true => &m.schedule.order,
                false => &m.analysis.live,
            };
            let source = (&m.builder.func, &m.analysis, &m.tables);
            select::select(
                source,
                order,
                budget,
                &mut m.program,
                target,
                &mut m.selection,
            );
        });
        self.print(Listing::Selected, |m| m.program.text(names));
    }

    pub fn allocate(&mut self, resources: &Resources, names: &Names) -> Result<()> {
        self.run("allocate", |m| {
            m.frame
                .allocate(&mut m.program, resources, m.builder.func.scratch_bytes)
        })?;
        self.print(Listing::Allocated, |m| m.frame.text(&m.program, names));
        self.verify("allocation", |m| m.frame.check(&m.program, names))
    }
}
