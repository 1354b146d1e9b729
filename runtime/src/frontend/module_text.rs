//! Writes a module as WGSL that reads back as nearly the same module, for the log.
//!
//! Left to itself, naga's writer changes names, moves expressions to their uses, and drops the
//! offsets of struct members.

use std::collections::HashMap;
use std::sync::Arc;

use naga::back::wgsl::{WriterFlags, write_string};
use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{Function, Module, TypeInner, UniqueArena};
use serde::{Deserialize, Serialize};

use super::{Interface, SourceMap, Specialization, parse};
use crate::error::Failure;
use crate::shader::Text;
use crate::{ErrorKind, Language};

/// A module as WGSL, with the names that requests and reflection use, which naga's writer changes.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ModuleText {
    pub text: Arc<str>,
    entry_points: Vec<String>,
    overrides: Vec<Option<String>>,
    globals: Vec<Option<String>>,
}

impl ModuleText {
    pub(super) fn new(module: &Module, info: &ModuleInfo) -> Result<Self, Failure> {
        let (overrides, globals) = (module.overrides.iter(), module.global_variables.iter());
        Ok(Self {
            text: write(module.clone(), info)?.into(),
            entry_points: module.entry_points.iter().map(|e| e.name.clone()).collect(),
            overrides: overrides.map(|(_, o)| o.name.clone()).collect(),
            globals: globals.map(|(_, global)| global.name.clone()).collect(),
        })
    }

    pub(super) fn to_module(&self) -> Result<(Module, SourceMap, Interface), Failure> {
        let (mut module, map, interface) =
            parse(&Text::new(Language::Wgsl, &self.text), Specialization::NONE)?;
        for (entry, name) in module.entry_points.iter_mut().zip(&self.entry_points) {
            entry.name.clone_from(name);
        }
        for ((_, declared), name) in module.overrides.iter_mut().zip(&self.overrides) {
            declared.name.clone_from(name);
        }
        for ((_, global), name) in module.global_variables.iter_mut().zip(&self.globals) {
            global.name.clone_from(name);
        }
        Ok((module, map, interface))
    }
}

fn write(mut module: Module, info: &ModuleInfo) -> Result<String, Failure> {
    for (handle, function) in module.functions.iter_mut() {
        pin_expressions(function, &info[handle], &module.types);
    }
    for (index, entry) in module.entry_points.iter_mut().enumerate() {
        pin_expressions(
            &mut entry.function,
            info.get_entry_point(index),
            &module.types,
        );
    }
    let member_sizes = label_structs(&mut module);
    let text = write_string(&module, info, WriterFlags::empty());
    let text = text.map_err(|error| Failure::new(ErrorKind::Unsupported, error.to_string()))?;

    // A struct's first line is followed by one line for each member.
    let mut sizes = [].iter();
    let with_size = |line: &str| match sizes.next() {
        Some(size) => format!("    @size({size}) {}\n", line.trim_start()),
        None => {
            sizes = member_sizes
                .get(line)
                .map_or([].iter(), |sizes| sizes.iter());
            format!("{line}\n")
        }
    };
    Ok(text.lines().map(with_size).collect())
}

/// Names every computed value, since a named one is written where it is computed.
fn pin_expressions(function: &mut Function, info: &FunctionInfo, types: &UniqueArena<naga::Type>) {
    for (handle, expression) in function.expressions.iter() {
        // WGSL has no pointers to the components of a vector.
        let ty = info[handle].ty.inner_with(types);
        let is_component = matches!(ty, TypeInner::ValuePointer { size: None, .. });
        if !expression.needs_pre_emit() && !is_component {
            function
                .named_expressions
                .entry(handle)
                .or_insert_with(|| "v".to_owned());
        }
    }
}

/// Gives each struct that has padding a name that the writer keeps. Returns the first line of
/// each, with the distance from each of its members to the next.
fn label_structs(module: &mut Module) -> HashMap<String, Vec<u32>> {
    let mut member_sizes = HashMap::new();
    let types = Vec::from_iter(module.types.iter().map(|(handle, ty)| (handle, ty.clone())));
    for (handle, mut ty) in types {
        let TypeInner::Struct { members, span } = &ty.inner else {
            continue;
        };
        let ends = members
            .iter()
            .skip(1)
            .map(|member| member.offset)
            .chain([*span]);
        let mut sizes = Vec::from_iter(members.iter().zip(ends).map(|(m, end)| end - m.offset));
        let own_sizes = members
            .iter()
            .map(|m| module.types[m.ty].inner.size(module.to_ctx()));
        if own_sizes.eq(sizes.iter().copied()) {
            continue;
        }
        if ty.inner.is_dynamically_sized(&module.types) {
            sizes.pop();
        }
        let name = format!("Hotshade{}Padded", handle.index());
        member_sizes.insert(format!("struct {name} {{"), sizes);
        ty.name = Some(name);
        module.types.replace(handle, ty);
    }
    member_sizes
}
