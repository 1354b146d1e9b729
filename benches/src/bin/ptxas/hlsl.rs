//! Writes an entry point as HLSL that Slang can turn into CUDA C++.

use anyhow::{Context, Result};
use hotshade_benches::Entry;
use naga::back::hlsl::{self, BindTarget, ShaderModel};

pub struct Hlsl {
    pub text: String,
    /// naga renames an entry point whose name HLSL reserves.
    pub entry: String,
}

pub fn write(entry: &Entry) -> Result<Hlsl> {
    let options = hlsl::Options {
        shader_model: ShaderModel::V6_0,
        // CUDA has no registers to bind to, so any will do.
        fake_missing_bindings: true,
        immediates_target: Some(BindTarget::default()),
        // Without this, naga reads the workgroup's index for `num_workgroups`.
        special_constants_binding: Some(BindTarget::default()),
        zero_initialize_workgroup_memory: false,
        restrict_indexing: false,
        force_loop_bounding: false,
        ..hlsl::Options::default()
    };
    let (mut text, pipeline) = (String::new(), hlsl::PipelineOptions::default());
    let mut writer = hlsl::Writer::new(&mut text, &options, &pipeline);
    let mut names = writer
        .write(&entry.module, &entry.info, None)?
        .entry_point_names;
    let entry = names.pop().context("naga wrote no entry point")??;
    // WGSL aligns vectors, but Slang moves them a word at a time unless it is told so.
    for access in [".Load2", ".Load4", ".Store2", ".Store4"] {
        text = text.replace(&format!("{access}("), &format!("{access}Aligned("));
    }
    Ok(Hlsl { text, entry })
}
