//! Has naga make a copy of the module, with constants in place of its overrides.

use std::borrow::Cow;
use std::collections::BTreeMap;

use naga::back::PipelineConstants;
use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::valid::ModuleInfo;
use naga::{Handle, Module, Override, Scalar};

use super::literals::convert;
use crate::Shader;
use crate::error::{Error, ErrorKind, Result};

/// A module with one entry point and no overrides.
pub struct Resolved {
    module: Module,
    info: ModuleInfo,
}

impl Resolved {
    pub fn shader(&self) -> Shader<'_> {
        Shader {
            module: &self.module,
            info: &self.info,
            entry_point: 0,
        }
    }
}

#[cold]
pub fn rewrite(shader: Shader<'_>, values: &BTreeMap<String, f64>) -> Result<Box<Resolved>> {
    let Shader { module, info, .. } = shader;
    let entry = &module.entry_points[shader.entry_point];
    let values: PipelineConstants = values
        .iter()
        .map(|(key, &value)| (key.clone(), value))
        .collect();
    let (module, info) = process_overrides(module, info, Some((entry.stage, &entry.name)), &values)
        .map_err(|error| explain(module, &values, &error))?;
    Ok(Box::new(Resolved {
        module: module.into_owned(),
        info: info.into_owned(),
    }))
}

/// The key under which an override gets its value: its `@id` in decimal, or else its name.
pub fn key(declaration: &Override) -> Option<Cow<'_, str>> {
    let id = declaration.id.map(|id| id.to_string().into());
    id.or_else(|| declaration.name.as_deref().map(Cow::from))
}

/// The first override whose value is outside its type's range, and a sentence that says so.
fn out_of_range(module: &Module, values: &PipelineConstants) -> Option<(String, Handle<Override>)> {
    module.overrides.iter().find_map(|(handle, declaration)| {
        let key = key(declaration)?;
        let value = *values.get(&*key)?;
        let (ty, fits) = match module.types[declaration.ty].inner.scalar()? {
            Scalar::I32 => ("i32", convert(value, Scalar::I32).is_some()),
            Scalar::U32 => ("u32", convert(value, Scalar::U32).is_some()),
            Scalar::F32 => ("f32", convert(value, Scalar::F32).is_some()),
            // From here on, rounding gives infinity.
            Scalar::F16 => ("f16", value.abs() < 65520.0),
            _ => return None,
        };
        let message = || format!("override `{key}` is `{ty}`, which cannot hold {value:?}");
        (!fits).then(|| (message(), handle))
    })
}

fn explain(module: &Module, values: &PipelineConstants, error: &PipelineConstantError) -> Error {
    use PipelineConstantError::{DstRangeTooSmall, SrcNeedsToBeFinite};
    if let DstRangeTooSmall | SrcNeedsToBeFinite = error
        && let Some((message, culprit)) = out_of_range(module, values)
    {
        let span = module.overrides.get_span(culprit).to_range();
        return Error::new(ErrorKind::Override, message).at(span);
    }
    let mut declarations = module.overrides.iter();
    let (message, culprit) = match error {
        PipelineConstantError::MissingValue(missing) => (
            format!("override `{missing}` has no default and was given no value"),
            declarations.find(|(_, declaration)| key(declaration).as_deref() == Some(missing)),
        ),
        PipelineConstantError::NotFound(name) => {
            let named =
                declarations.find(|(_, declaration)| declaration.name.as_ref() == Some(name));
            let message = match named.and_then(|(_, declaration)| declaration.id) {
                Some(id) => {
                    format!("override `{name}` has an @id, so its value must be given for `{id}`")
                }
                None => format!("the shader has no override `{name}`"),
            };
            (message, named)
        }
        _ => {
            let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| {
                error.source()
            });
            let causes: Vec<String> = causes.map(ToString::to_string).collect();
            (
                format!(
                    "the overrides' values do not fit the shader: {}",
                    causes.join(": ")
                ),
                None,
            )
        }
    };
    let span = culprit.and_then(|(handle, _)| module.overrides.get_span(handle).to_range());
    Error::new(ErrorKind::Override, message).at(span)
}
