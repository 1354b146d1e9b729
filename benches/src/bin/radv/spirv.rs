//! Writes the SPIR-V that wgpu 30 would hand to RADV.
//!
//! The options follow `naga_options` in wgpu-hal's `vulkan/adapter.rs`, for a Vulkan 1.3 device
//! with `VK_EXT_robustness2`. The one departure is that loops are not forcibly bounded.

use anyhow::Result;
use naga::back::spv;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};

use hotshade_benches::Entry;

pub fn options(binding_map: spv::BindingMap) -> spv::Options<'static> {
    spv::Options {
        lang_version: (1, 6),
        flags: spv::WriterFlags::LABEL_VARYINGS | spv::WriterFlags::FORCE_POINT_SIZE,
        fake_missing_bindings: false,
        binding_map,
        bounds_check_policies: BoundsCheckPolicies {
            index: BoundsCheckPolicy::Restrict,
            // The device's robust access covers these two.
            buffer: BoundsCheckPolicy::Unchecked,
            image_load: BoundsCheckPolicy::Unchecked,
            binding_array: BoundsCheckPolicy::Unchecked,
        },
        emit_int_div_checks: true,
        ray_query_initialization_tracking: true,
        force_loop_bounding: false,
        // naga's default, the polyfill, stores whole arrays at once, which can make RADV take a
        // hundred times as long. wgpu does not use it on this driver.
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::Native,
        ..spv::Options::default()
    }
}

pub fn write(entry: &Entry, options: &spv::Options) -> Result<Vec<u32>> {
    let point = spv::PipelineOptions {
        shader_stage: entry.point().stage,
        entry_point: entry.point().name.clone(),
    };
    let words = spv::write_vec(&entry.module, &entry.info, options, Some(&point))?;
    Ok(words)
}
