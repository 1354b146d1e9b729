//! Makes the real module from the one that naga read from the rewritten text.
//!
//! Resources get their real types, spaces and bindings. Then each function that the entry point
//! reaches is copied, callees first, with stand-ins replaced and with conversions wherever memory
//! has another type than the values in it. A function with opaque parameters is copied once for
//! each set of uniforms that it is called with. Handles of types and globals stay the same.

mod builder;
mod entry;
mod function;
mod intrinsics;
mod layout;
mod liveness;
mod memory;
mod textures;

use naga::{Function, GlobalVariable, Handle, Module, Span};
use rustc_hash::FxHashMap;

use self::textures::Opaque;
use super::resources::Facts;
use super::{PREFIX, without_prefixes};
use crate::ErrorKind;

/// An error at a place in the rewritten text.
pub(super) struct Refusal {
    pub kind: ErrorKind,
    pub span: Span,
    pub message: String,
}

type Result<T> = std::result::Result<T, Refusal>;

fn invalid<T>(span: Span, message: impl Into<String>) -> Result<T> {
    let (kind, message) = (ErrorKind::Validation, message.into());
    Err(Refusal {
        kind,
        span,
        message,
    })
}

fn beyond_limit<T>(span: Span, message: String) -> Result<T> {
    let kind = ErrorKind::Limit;
    invalid(span, message).map_err(|refusal| Refusal { kind, ..refusal })
}

fn unsupported<T>(span: Span, message: impl Into<String>) -> Result<T> {
    let kind = ErrorKind::Unsupported;
    invalid(span, message).map_err(|refusal| Refusal { kind, ..refusal })
}

/// A function, and the uniform behind each of its opaque parameters.
type Instance = (Handle<Function>, Vec<Opaque<()>>);

struct Patcher<'m> {
    old: &'m Module,
    text: &'m str,
    new: Module,
    /// The texture and the sampler that each opaque uniform became.
    opaque_uniforms: FxHashMap<Handle<GlobalVariable>, Opaque<()>>,
    copies: FxHashMap<Instance, Handle<Function>>,
    /// The functions that are being copied.
    callers: Vec<Handle<Function>>,
}

pub(super) fn run(old: &Module, facts: &Facts, text: &str) -> Result<Module> {
    let mut patcher = Patcher {
        old,
        text,
        new: Module {
            types: old.types.clone(),
            constants: old.constants.clone(),
            overrides: old.overrides.clone(),
            global_variables: old.global_variables.clone(),
            global_expressions: old.global_expressions.clone(),
            ..Module::default()
        },
        opaque_uniforms: FxHashMap::default(),
        copies: FxHashMap::default(),
        callers: Vec::new(),
    };
    let has_buffer_arrays = patcher.declare_resources(facts)?;
    for entry in &old.entry_points {
        patcher.entry_point(entry, facts)?;
    }
    let mut module = patcher.new;
    for (_, declared) in module.overrides.iter_mut() {
        declared.name = declared.name.as_deref().map(without_prefixes);
    }
    if has_buffer_arrays {
        // naga's plain array of them may be an invalid type.
        naga::compact::compact(&mut module, naga::compact::KeepUnused::Yes);
    }
    Ok(module)
}

/// The built-in function that `function` stands in for, if it is only a prototype of ours.
fn stand_in(function: &Function) -> Option<&str> {
    let name = function
        .name
        .as_deref()
        .filter(|_| function.body.is_empty())?;
    name.strip_prefix(PREFIX)
}
