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
    let text = text
        .lines()
        .filter(|line| !line.contains("SamplerHeap[2048]"))
        .map(|line| mend_constant(line) + "\n")
        .collect();
    Ok(Hlsl { text, entry })
}

/// naga builds constants with calls, which Slang refuses. An array becomes a list in braces, and
/// so stays constant data. Whatever still needs a call becomes a variable.
fn mend_constant(line: &str) -> String {
    let Some(declaration) = line.strip_prefix("static const ") else {
        return line.to_owned();
    };
    // naga takes samplers from a heap, but in CUDA they are part of the texture.
    if let Some((sampler, _)) = declaration
        .split_once(" = naga")
        .filter(|_| declaration.starts_with("Sampler"))
    {
        return format!("{sampler};");
    }
    let (mut mended, mut closers) = (String::new(), Vec::new());
    for piece in declaration.split_inclusive(['(', ')']) {
        if let Some(before) = piece.strip_suffix(')') {
            mended += before;
            mended.extend(closers.pop());
        } else if let Some((before, _)) = piece.split_once("Constructarray") {
            mended += &format!("{before}{{");
            closers.push('}');
        } else {
            mended += piece;
            closers.push(')');
        }
    }
    match mended.contains("Construct") || mended.contains("ZeroValue") {
        true => format!("static {mended}"),
        false => format!("static const {mended}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samplers_become_bindings() {
        assert_eq!(
            mend_constant("static const SamplerState s = nagaSamplerHeap[indices[0]];"),
            "SamplerState s;"
        );
    }

    #[test]
    fn arrays_stay_constant_and_structs_become_variables() {
        assert_eq!(
            mend_constant("static const int2 T[2] = Constructarray2_int2_(int2(1, 2), (3).xx);"),
            "static const int2 T[2] = {int2(1, 2), (3).xx};"
        );
        assert_eq!(
            mend_constant("static const P R[1] = Constructarray1_P_(ConstructP(1u));"),
            "static P R[1] = {ConstructP(1u)};"
        );
    }
}
