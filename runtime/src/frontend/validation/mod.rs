//! Runs naga's validator, and says what it finds in the shader's own terms.
//!
//! naga's messages name expressions and types by their numbers, and show types as Rust values. The
//! usual mistakes get sentences of their own here, with WGSL's names. The rest only lose those numbers.

mod functions;

use std::error::Error;

use naga::common::wgsl::{TryToWgsl, TypeContext};
use naga::proc::TypeResolution;
use naga::valid::{
    Capabilities, ComposeError, ConstExpressionError, EntryPointError, GlobalVariableError,
    ModuleInfo, TypeError, TypeFlags, ValidationError, ValidationFlags, Validator, VaryingError,
};
use naga::{Expression, GlobalVariable, Handle, Module, Span, TypeInner};

use self::functions::Fault;
use super::source_map::SourceMap;
use crate::ErrorKind;
use crate::error::Failure;

pub(super) fn validate(module: &Module, map: &SourceMap) -> Result<ModuleInfo, Failure> {
    let _span = tracing::info_span!("validate").entered();
    // With every capability, the compiler gets to name the feature that it lacks.
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    validator.validate(module).map_err(|error| {
        let (message, statement) = match Fault::of(module, error.as_inner()) {
            Some(fault) => (fault.message(), fault.statement()),
            None => (in_declaration(module, error.as_inner()), None),
        };
        // naga goes from the function to the expression, and the last is the place to look at.
        let innermost = error.spans().last().map(|&(span, _)| span);
        let failure = Failure::new(ErrorKind::Validation, message);
        match (statement.or(innermost), error.as_inner()) {
            // An entry point has no span.
            (None, ValidationError::EntryPoint { name, .. }) => {
                map.point_at_function(failure, name)
            }
            (None, &ValidationError::ConstExpression { handle, .. }) => {
                map.locate(failure, owner_of(module, handle).map(|span| (span, "")))
            }
            (place, _) => map.locate(failure, place.map(|span| (span, ""))),
        }
    })
}

/// The place of the constant or the variable whose value has `part`. A value comes right after its parts.
fn owner_of(module: &Module, part: Handle<Expression>) -> Option<Span> {
    let (constants, globals) = (&module.constants, &module.global_variables);
    let constants = (constants.iter()).map(|(at, it)| (Some(it.init), constants.get_span(at)));
    let globals = (globals.iter()).map(|(at, it)| (it.init, globals.get_span(at)));
    let later = constants
        .chain(globals)
        .filter(|&(value, _)| value >= Some(part));
    later.min_by_key(|&(value, _)| value).map(|(_, span)| span)
}

/// naga's own words for `error` and its causes, without the numbers of handles, such as `[17]`.
fn plain(error: &(dyn Error + 'static)) -> String {
    let is_handle = |word: &&str| {
        let number = word.trim_end_matches([',', '.']).strip_prefix('[');
        number.is_some_and(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()) == "]")
    };
    let causes = std::iter::successors(Some(error), |&cause| cause.source());
    let all = Vec::from_iter(causes.map(ToString::to_string)).join(": ");
    Vec::from_iter(all.split(' ').filter(|word| !is_handle(word))).join(" ")
}

fn type_name(module: &Module, inner: &TypeInner) -> String {
    // Only a struct needs its declaration, for its name.
    let is_struct = matches!(inner, TypeInner::Struct { .. });
    let ty = match module.types.iter().find(|(_, ty)| ty.inner == *inner) {
        Some((handle, _)) if is_struct => TypeResolution::Handle(handle),
        _ => TypeResolution::Value(inner.clone()),
    };
    module.to_ctx().type_resolution_to_string(&ty)
}

/// The message for a fault outside the functions' bodies.
fn in_declaration(module: &Module, error: &ValidationError) -> String {
    match error {
        ValidationError::GlobalVariable { name, source, .. } => match source {
            GlobalVariableError::InvalidBinding => format!(
                "`{name}` must have a `@group` and a `@binding` if it is a buffer, a texture or a \
                 sampler, and otherwise neither"
            ),
            GlobalVariableError::MissingTypeFlags { required, seen } => {
                let missing = *required - *seen;
                let why = if missing.contains(TypeFlags::HOST_SHAREABLE) {
                    "a buffer cannot hold a `bool`, a texture or a sampler"
                } else if missing.contains(TypeFlags::SIZED) {
                    "only a `storage` buffer can hold an array without a length"
                } else {
                    "its address space cannot hold its type"
                };
                format!("the variable `{name}` is invalid: {why}")
            }
            GlobalVariableError::Alignment(_, ty, cause) => {
                let ty = module.to_ctx().type_to_string(*ty);
                format!("the variable `{name}` is invalid: in `{ty}`: {cause}")
            }
            other => format!("the variable `{name}` is invalid: {}", plain(other)),
        },
        ValidationError::Type {
            name,
            source: TypeError::InvalidDynamicArray(member, _),
            ..
        } => {
            format!("`{member}` has no length, so it must be the last member of `{name}`")
        }
        ValidationError::ConstExpression {
            source: ConstExpressionError::Compose(ComposeError::ComponentType { .. }),
            ..
        } => "a constructor here has an argument of the wrong type".to_owned(),
        ValidationError::EntryPoint { name, source, .. } => {
            format!("in `{name}`: {}", in_interface(module, source))
        }
        other => plain(other),
    }
}

const WRONG_STAGE: &str = "it does what its stage cannot: only a fragment shader may discard, take a \
    derivative or sample without a level, and only a compute shader has barriers";

fn in_interface(module: &Module, error: &EntryPointError) -> String {
    use EntryPointError as E;
    let about = |global: Handle<GlobalVariable>, fault: &str| {
        let name = module.global_variables[global].name.as_deref();
        format!("`{}` {fault}", name.unwrap_or_default())
    };
    match *error {
        E::BindingCollision(it) => about(it, "has the group and the binding of another variable"),
        E::InvalidGlobalUsage(it, _) => about(it, "may not be used in this way, or in this stage"),
        E::ForbiddenStageOperations => WRONG_STAGE.to_owned(),
        E::Argument(_, ref cause) | E::Result(ref cause) => in_varying(module, cause),
        ref other => plain(other),
    }
}

fn in_varying(module: &Module, error: &VaryingError) -> String {
    match error {
        VaryingError::InvalidBuiltInType(built_in, ty) => {
            let (name, ty) = (built_in.to_wgsl_for_diagnostics(), type_name(module, ty));
            format!("the built-in `{name}` cannot be `{ty}`")
        }
        VaryingError::InvalidBuiltInStage(built_in) => {
            let name = built_in.to_wgsl_for_diagnostics();
            format!("this stage has no built-in `{name}` there")
        }
        other => plain(other),
    }
}
