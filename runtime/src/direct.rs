//! One stage at a time, on the calling thread and without any cache: for tools and benchmarks.

pub use hotshade_codegen::{Listing, RegisterLimit};

use crate::error::Failure;
use crate::frontend::{Specialization, Validated};
use crate::pipeline::Code;
use crate::shader::Content;
use crate::{Error, Key, MissReason, Origin, Outline, Pipeline, Request, Shader};

/// Parses and validates `shader` anew, and keeps nothing.
pub fn parse(shader: &Shader) -> Result<Outline, Error> {
    let source = &shader.content.source;
    let parsed =
        Failure::catch_panic(|| Ok(Validated::new(source, Specialization::NONE)?.outline()));
    parsed.map_err(|failure| failure.named(&shader.name))
}

/// Parses and validates the request's shader now, and keeps that for [`compile`].
pub fn prepare(request: &Request) -> Result<(), Error> {
    with_entry(request, |_, _| Ok(()))
}

/// An equal request whose shader has not been parsed, as at a program's start.
pub fn unparsed(request: &Request) -> Request {
    let content = &request.shader.content;
    let mut request = request.clone();
    request.shader.content = Content::new(content.source.clone(), content.text_digest);
    request
}

/// Does now what [`Request::linked_to_request`] leaves for the request's job.
pub fn link(request: &Request) -> Request {
    let mut request = request.clone();
    let interface = |it: &Request| with_entry(it, |module, at| module.interface(at, it));
    match request.link.take().as_deref().map(interface) {
        Some(Ok(fragment)) => request.linked(Some(&fragment)),
        _ => request,
    }
}

/// Compiles with this thread's compiler. The request's shader is parsed if it has not been yet.
pub fn compile(request: &Request) -> Result<Pipeline, Error> {
    if request.link.is_some() {
        return compile(&link(request));
    }
    let options = &request.options;
    let compiled = with_entry(request, |module, entry| module.compile(entry, request))?;
    let never_stored = Key::from_bytes([0; 32]);
    Ok(Pipeline {
        code: Code::new(never_stored, compiled, options.tier).into(),
        origin: Origin::Compiled(MissReason::New),
    })
}

/// The entry point as text, at one point on its way through the compiler. The form is not stable.
pub fn listing(request: &Request, listing: Listing) -> Result<String, Error> {
    with_entry(request, |module, entry| {
        module.listing(entry, &link(request), listing)
    })
}

/// Switches on a [`Request`] that only test the compiler.
pub trait TestSwitches {
    /// Shrinks the register file, to force spills. A log does not record such requests.
    fn register_limit(self, limit: RegisterLimit) -> Self;

    /// On NVIDIA, makes every instruction wait for all before it, to tell a fault in timing from one
    /// in encoding. A log does not record such requests.
    fn safe_scheduling(self) -> Self;

    /// Has the compiler check its own work, which is slow and never changes the code.
    fn verify(self) -> Self;
}

impl TestSwitches for Request {
    fn register_limit(mut self, limit: RegisterLimit) -> Self {
        (self.options.register_limit, self.is_recorded) = (Some(limit), false);
        self
    }

    fn safe_scheduling(mut self) -> Self {
        (self.options.safe_scheduling, self.is_recorded) = (true, false);
        self
    }

    fn verify(mut self) -> Self {
        self.options.verify = true;
        self
    }
}

fn with_entry<T>(
    request: &Request,
    work: impl FnOnce(&Validated, usize) -> Result<T, Failure>,
) -> Result<T, Error> {
    let result = Failure::catch_panic(|| {
        let module = request
            .shader
            .content
            .specialized(request.specialization(), || ())?;
        work(&module, module.entry_point(request.entry_point.as_deref())?)
    });
    result.map_err(|failure| failure.named(&request.shader.name))
}
