//! The compiler as its users see it. It picks a back end, whose `compile` lists the passes.

use hotshade_isa::Vendor;
use hotshade_isa::abi::Reflection;

use crate::error::{Error, Result};
use crate::passes::{Input, Job, Listing, Memory};
use crate::{Compiled, Options, Shader, rdna, sass};

/// The compiler and its working memory. Keep one for each thread.
#[derive(Default)]
pub struct Compiler {
    shared: Memory,
    rdna: rdna::Backend,
    sass: sass::Backend,
}

impl Compiler {
    /// Compiles one entry point. The same input always gives the same bytes.
    pub fn compile(&mut self, shader: Shader<'_>, options: &Options) -> Result<Compiled> {
        self.run(Input::Shader(shader), options, None).0
    }

    /// The reflection of a fragment shader as far as a vertex shader needs it to be linked: with the
    /// parameters that [`Self::compile`] would give. This stops before the back end's own passes.
    pub fn interface(&mut self, shader: Shader<'_>, options: &Options) -> Result<Reflection> {
        let mut job = Job::new(&mut self.shared, Input::Shader(shader), options, None);
        rdna::interface(&mut job).inspect_err(|_| *self = Self::default())
    }

    /// The entry point as text, at one point on its way through the compiler. The form is not stable.
    pub fn listing(
        &mut self,
        shader: Shader<'_>,
        options: &Options,
        listing: Listing,
    ) -> Result<String> {
        self.list(Input::Shader(shader), options, listing)
    }

    /// A listing is most wanted where a later pass fails, so that is no error here.
    pub(crate) fn list(
        &mut self,
        input: Input<'_>,
        options: &Options,
        listing: Listing,
    ) -> Result<String> {
        match self.run(input, options, Some(listing)) {
            (Err(error), None) => Err(error),
            (_, text) => Ok(text.unwrap_or_default()),
        }
    }

    fn run(
        &mut self,
        input: Input<'_>,
        options: &Options,
        listing: Option<Listing>,
    ) -> (Result<Compiled>, Option<String>) {
        let mut job = Job::new(&mut self.shared, input, options, listing);
        let result = match options.target.vendor() {
            _ if !options.abi.serves(options.target) => Err(Error::unsupported(&format!(
                "RADV's ABI on {}",
                options.target
            ))),
            Vendor::Amd => self.rdna.compile(&mut job),
            Vendor::Nvidia => self.sass.compile(&mut job),
            _ => Err(Error::unsupported(&format!("{} chips", options.target))),
        };
        let text = job.text;
        // A failure can leave the stacks of a pass half full.
        (result.inspect_err(|_| *self = Self::default()), text)
    }
}
