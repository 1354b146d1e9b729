//! Asks RADV about the code it produced, through `VK_KHR_pipeline_executable_properties`.

use anyhow::{Context, Result, bail, ensure};
use ash::vk;

use crate::device::{Device, WAVE_SIZE};
use crate::figures::{Figures, working_instructions};

/// The flags with which a pipeline must be created for [`read`].
pub fn capture_flags() -> vk::PipelineCreateFlags {
    vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR
        | vk::PipelineCreateFlags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR
}

/// The figures and the disassembly of the pipeline's one shader.
pub fn read(device: &Device, pipeline: vk::Pipeline) -> Result<(Figures, String)> {
    let api = &device.executables;
    let info = vk::PipelineInfoKHR::default().pipeline(pipeline);
    // SAFETY: the pipeline belongs to the device.
    let executables = unsafe { api.get_pipeline_executable_properties(&info) }?;
    let [executable] = executables[..] else {
        bail!("RADV made {} shaders, not one", executables.len());
    };
    let wave_size = executable.subgroup_size;
    ensure!(wave_size == WAVE_SIZE, "RADV compiled for wave{wave_size}");

    let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline);
    // SAFETY: executable 0 exists, and was created with the capture flag.
    let statistics = unsafe { api.get_pipeline_executable_statistics(&info) }?;
    let figure = |name| {
        let found = statistics.iter().find(|s| {
            s.name_as_c_str() == Ok(name)
                && s.format == vk::PipelineExecutableStatisticFormatKHR::UINT64
        });
        let found = found.with_context(|| format!("RADV gave no {name:?}"))?;
        // SAFETY: the format says which member of the union is set.
        anyhow::Ok(unsafe { found.value.u64 } as u32)
    };
    let asm = disassembly(device, &info)?;
    let figures = Figures {
        instructions: figure(c"Instructions")?,
        working_instructions: working_instructions(&asm),
        vector_registers: figure(c"VGPRs")?,
        waves_per_simd: figure(c"Subgroups per SIMD")?,
        spills: figure(c"Spilled SGPRs")? + figure(c"Spilled VGPRs")?,
    };
    Ok((figures, asm))
}

fn disassembly(device: &Device, info: &vk::PipelineExecutableInfoKHR) -> Result<String> {
    let api = &device.executables;
    // SAFETY: the executable exists, and was created with the capture flag.
    let mut texts = unsafe { api.get_pipeline_executable_internal_representations(info) }?;
    let assembly = texts
        .iter_mut()
        .find(|text| text.name_as_c_str() == Ok(c"Assembly"))
        .context("RADV gave no disassembly")?;

    // That call gave only sizes. A second, which ash does not wrap, fills the buffers it is given.
    let mut bytes = vec![0u8; assembly.data_size];
    assembly.p_data = bytes.as_mut_ptr().cast();
    let mut count = texts.len() as u32;
    let fill = api
        .fp()
        .get_pipeline_executable_internal_representations_khr;
    // SAFETY: `texts` has `count` elements, and its one buffer has the size stated with it.
    unsafe { fill(api.device(), info, &mut count, texts.as_mut_ptr()) }.result()?;
    Ok(String::from_utf8_lossy(&bytes)
        .trim_end_matches('\0')
        .to_owned())
}
