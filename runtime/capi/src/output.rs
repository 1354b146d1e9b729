//! A pipeline as C reads it.

use std::ffi::{CString, c_char};
use std::ptr;

use anyhow::{Context, Result};
use hotshade::abi::{BindingPlace, Reflection};
use hotshade::{Origin, Pipeline, Tier};

use crate::input::{Array, BINDING_KINDS, Binding, Layout};

/// The header's `HotshadePipeline`, followed by what its pointers point into.
#[repr(C)]
pub struct OwnedPipeline {
    code_object: Array<u8>,
    entry_point: *const c_char,
    miss_reason: *const c_char,
    layout: Layout,
    abi_version: u32,
    workgroup_size: [u32; 3],
    workgroup_bytes: u32,
    scratch_bytes: u32,
    argument_bytes: u32,
    tier: i32,
    pub(crate) pipeline: Pipeline,
    _owners: (CString, Option<CString>, Vec<Binding>),
}

impl OwnedPipeline {
    pub fn new(pipeline: Pipeline) -> Result<Self> {
        let reflection = pipeline.reflection();
        let places = reflection.layout.places();
        let bindings: Vec<_> = places
            .map(|at| binding(at, reflection))
            .collect::<Result<_>>()?;
        let entry_point = c_string(&reflection.entry_point);
        let miss_reason = match pipeline.origin() {
            Origin::Compiled(reason) => Some(c_string(reason.name())),
            _ => None,
        };
        Ok(Self {
            code_object: Array::of(pipeline.code_object()),
            entry_point: entry_point.as_ptr(),
            miss_reason: miss_reason
                .as_ref()
                .map_or(ptr::null(), |text| text.as_ptr()),
            layout: Layout {
                bindings: Array::of(&bindings),
                immediate_bytes: reflection.layout.immediate_bytes(),
            },
            abi_version: reflection.abi_version,
            workgroup_size: reflection.workgroup_size,
            workgroup_bytes: reflection.workgroup_bytes,
            scratch_bytes: reflection.scratch_bytes,
            argument_bytes: reflection.layout.argument_bytes(),
            tier: (pipeline.tier() == Tier::Fast).into(),
            pipeline,
            _owners: (entry_point, miss_reason, bindings),
        })
    }
}

fn binding(place: BindingPlace, reflection: &Reflection) -> Result<Binding> {
    let (group, binding) = (place.layout.group, place.layout.binding);
    let kind = BINDING_KINDS
        .iter()
        .position(|&kind| kind == place.layout.kind);
    let mut resources = reflection.resources.iter();
    let used = resources.find(|resource| (resource.group, resource.binding) == (group, binding));
    Ok(Binding {
        group,
        binding,
        kind: kind.context("the header has no such kind of binding")? as i32,
        has_dynamic_offset: place.layout.dynamic_offset,
        count: place.layout.count,
        table_offset: place.table_offset,
        min_bytes: used.map_or(0, |resource| resource.min_bytes),
    })
}

/// An excerpt of a bad shader may hold a zero byte.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}
