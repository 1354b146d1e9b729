//! Gives structs the specification's layout.
//!
//! A struct is as aligned as its most aligned member. naga forgets a member's `@align` once it has
//! laid out that member's struct, so it misplaces the struct inside another. The attributes are
//! constant expressions, so naga is asked for their values, in new constants. Then every type is laid
//! out again.

use std::ops::Range;

use naga::proc::Layouter;
use naga::valid::MAX_TYPE_SIZE;
use naga::{ArraySize, Expression, Literal, Module, TypeInner};
use rustc_hash::FxHashMap;

use super::Refusal;
use super::edits::Edits;
use super::syntax::{Kind, Syntax};
use crate::ErrorKind;
use crate::error::Failure;

#[derive(Default)]
pub struct Attributes<'a> {
    /// By struct, member and attribute: the constant with its value, and its bytes in the text.
    constants: FxHashMap<(&'a str, usize, &'a str), (String, Range<usize>)>,
    /// The bytes of each struct's name.
    structs: FxHashMap<&'a str, Range<usize>>,
}

pub fn export_attributes<'a>(syntax: &Syntax<'a>, edits: &mut Edits<'_>) -> Attributes<'a> {
    let mut attributes = Attributes::default();
    for name in syntax.names_of(Kind::Struct).filter(|_| syntax.has_align) {
        attributes
            .structs
            .insert(syntax.word(name), syntax.bytes(name..name + 1));
        for (index, member) in syntax.items(name + 1).enumerate() {
            let mut at = member.start;
            while syntax.word(at) == "@" {
                let (attribute, open) = (syntax.word(at + 1), at + 2);
                if let ("align" | "size", Some(value)) = (attribute, syntax.items(open).next()) {
                    let (bytes, value) = (syntax.bytes(value.clone()), syntax.source(value));
                    let write = |constant: &str| format!("const {constant} = u32({value});");
                    let constant = edits.declare(bytes.clone(), write);
                    let key = (syntax.word(name), index, attribute);
                    attributes.constants.insert(key, (constant, bytes));
                }
                at = if syntax.word(open) == "(" {
                    syntax.after(open)
                } else {
                    open
                };
            }
        }
    }
    attributes
}

#[derive(Clone, Copy)]
struct Layout {
    size: u64,
    alignment: u64,
}

pub fn correct(module: &mut Module, attributes: &Attributes<'_>) -> Result<(), Refusal> {
    let mut natural = Layouter::default();
    // The validator reports a type that cannot be laid out.
    if attributes.constants.is_empty() || natural.update(module.to_ctx()).is_err() {
        return Ok(());
    }
    let values = constant_values(module);
    let mut layouts = Vec::<Layout>::new();
    for handle in Vec::from_iter(module.types.iter().map(|(handle, _)| handle)) {
        let mut ty = module.types[handle].clone();
        let name = ty.name.as_deref().unwrap_or_default();
        let attribute = |index: usize, attribute| {
            let (constant, bytes) = attributes.constants.get(&(name, index, attribute))?;
            Some((*values.get(constant)?, bytes.clone()))
        };
        let mut layout = Layout {
            size: natural[handle].size.into(),
            alignment: (natural[handle].alignment * 1u32).into(),
        };
        match &mut ty.inner {
            TypeInner::Array { base, size, stride } => {
                let element = layouts[base.index()];
                let step = element.size.next_multiple_of(element.alignment);
                *stride = step as u32;
                layout.alignment = element.alignment;
                layout.size = match size {
                    ArraySize::Constant(length) => step * u64::from(length.get()),
                    _ => step,
                };
            }
            TypeInner::Struct { members, span } if attributes.structs.contains_key(name) => {
                layout = Layout {
                    size: 0,
                    alignment: 1,
                };
                for (index, member) in members.iter_mut().enumerate() {
                    let Layout {
                        mut size,
                        mut alignment,
                    } = layouts[member.ty.index()];
                    if let Some((given, bytes)) = attribute(index, "size") {
                        if given < size {
                            let message = format!("the member's size must be at least {size}");
                            return Err((Failure::new(ErrorKind::Parse, message), bytes));
                        }
                        size = given;
                    }
                    alignment = attribute(index, "align").map_or(alignment, |(given, _)| given);
                    let offset = layout.size.next_multiple_of(alignment);
                    member.offset = offset as u32;
                    layout.size = offset + size;
                    layout.alignment = layout.alignment.max(alignment);
                }
                layout.size = layout.size.next_multiple_of(layout.alignment);
                *span = layout.size as u32;
            }
            _ => {}
        }
        if layout.size > MAX_TYPE_SIZE.into() {
            let message = format!("a type is beyond the limit of {MAX_TYPE_SIZE} bytes");
            let bytes = attributes.structs.get(name).cloned().unwrap_or_default();
            return Err((Failure::new(ErrorKind::Limit, message), bytes));
        }
        layouts.push(layout);
        if ty != module.types[handle] {
            module.types.replace(handle, ty);
        }
    }
    Ok(())
}

fn constant_values(module: &Module) -> FxHashMap<String, u64> {
    let value = |(_, constant): (_, &naga::Constant)| match module.global_expressions[constant.init]
    {
        Expression::Literal(Literal::U32(value)) => Some((constant.name.clone()?, value.into())),
        _ => None,
    };
    module.constants.iter().filter_map(value).collect()
}
