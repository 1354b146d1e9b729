//! The passes, in order.

use hotshade_isa::abi::Reflection;
use hotshade_isa::{Target, Vendor};

use crate::analysis::Analysis;
use crate::backend::{Job, Shared};
use crate::builder::{Builder, ImageLowering};
use crate::error::{Error, ErrorKind, Result};
use crate::{Compiled, Options, Shader, ir, rdna, sass, translate};

/// Runs passes and their checks.
#[derive(Clone, Copy)]
pub(crate) struct Passes {
    verifies: bool,
}

impl Passes {
    fn new(options: &Options) -> Self {
        Self {
            verifies: options.verify || cfg!(debug_assertions),
        }
    }

    #[inline]
    pub fn run<T>(self, name: &'static str, pass: impl FnOnce() -> T) -> T {
        tracing::debug_span!("pass", name).in_scope(pass)
    }

    pub fn verify(
        self,
        what: &'static str,
        check: impl FnOnce() -> Result<(), String>,
    ) -> Result<()> {
        if !self.verifies {
            return Ok(());
        }
        self.run("verify", check).map_err(|fault| {
            Error::new(
                ErrorKind::Internal,
                format!("a bug in Hotshade: the {what} is wrong: {fault}"),
            )
        })
    }
}

/// The targets that share a back end.
#[derive(PartialEq)]
enum Family {
    Rdna,
    Sass,
}

impl Family {
    fn of(target: Target) -> Result<Self> {
        match target.vendor() {
            Vendor::Amd => Ok(Self::Rdna),
            Vendor::Nvidia => Ok(Self::Sass),
            _ => Err(Error::unsupported(&format!("{target} chips"))),
        }
    }
}

/// The compiler and its working memory. Keep one for each thread.
#[derive(Default)]
pub struct Compiler {
    translation: translate::Buffers,
    builder: Builder,
    analysis: Analysis,
    shared: Shared,
    rdna: rdna::Backend,
    sass: sass::Backend,
}

impl Compiler {
    /// Compiles one entry point. The same input always gives the same bytes.
    pub fn compile(&mut self, shader: Shader<'_>, options: &Options) -> Result<Compiled> {
        let result = self
            .build(shader, options)
            .and_then(|reflection| self.finish(reflection, options));
        // A failure can leave the stacks of a pass half full.
        result.inspect_err(|_| *self = Self::default())
    }

    /// The entry point's IR as text, as instruction selection receives it.
    pub fn ir_text(&mut self, shader: Shader<'_>, options: &Options) -> Result<String> {
        self.build(shader, options)?;
        Ok(self.builder.func.text(&self.analysis))
    }

    /// The IR as it is printed, and the allocated machine IR, for IR given as text.
    #[cfg(test)]
    pub(crate) fn compile_text(
        &mut self,
        text: &str,
        options: &Options,
    ) -> Result<(String, String)> {
        self.builder.func =
            ir::parse(text).map_err(|fault| Error::new(ErrorKind::Invalid, fault))?;
        self.analyse(options)?;
        let size = self.builder.func.workgroup_size;
        self.finish(
            Reflection::new(
                options.target,
                "main".into(),
                hotshade_isa::abi::Stage::Compute,
                size,
            ),
            options,
        )?;
        let names = if Family::of(options.target)? == Family::Rdna {
            &rdna::NAMES
        } else {
            &sass::NAMES
        };
        Ok((
            self.builder.func.text(&self.analysis),
            self.shared.program.text(names),
        ))
    }

    /// Shader to IR.
    fn build(&mut self, shader: Shader<'_>, options: &Options) -> Result<Reflection> {
        let passes = Passes::new(options);
        let (chip, lower_image): (_, ImageLowering) = match Family::of(options.target)? {
            Family::Rdna => (rdna::chip(options.target), rdna::lower_image),
            Family::Sass => (sass::CHIP, sass::lower_image),
        };
        let reflection = passes.run("build", || {
            translate::translate(
                shader,
                options,
                chip,
                lower_image,
                &mut self.builder,
                &mut self.translation,
            )
        })?;
        self.analyse(options)?;
        Ok(reflection)
    }

    fn analyse(&mut self, options: &Options) -> Result<()> {
        let passes = Passes::new(options);
        let has_scalar_unit = Family::of(options.target)? == Family::Rdna;
        passes.verify("IR", || ir::verify(&self.builder.func))?;
        passes.run("analyse", || {
            self.analysis.run(&mut self.builder.func, |func, inst| {
                has_scalar_unit && rdna::needs_vector(func, inst)
            })
        });
        Ok(())
    }

    /// IR to code object: select, allocate, lower, assemble and package.
    fn finish(&mut self, reflection: Reflection, options: &Options) -> Result<Compiled> {
        let job = Job {
            func: &self.builder.func,
            analysis: &self.analysis,
            options,
            passes: Passes::new(options),
        };
        match Family::of(options.target)? {
            Family::Rdna => self.rdna.compile(&mut self.shared, job, reflection),
            Family::Sass => self.sass.compile(&mut self.shared, job, reflection),
        }
    }
}
