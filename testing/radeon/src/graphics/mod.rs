//! A draw, from the graphics registers.

mod stages;
mod state;
mod targets;

use anyhow::{Context, Result, bail, ensure};
use hotshade_device::{DrawRange, IndexBuffer};
use hotshade_emulator::bare::{Bound, Drawing};
use hotshade_isa::rdna::{Features, Generation};

use crate::gpu::Gpu;
use crate::registers::*;
use crate::shaders::Name;

/// The modes of `CB_COLOR_CONTROL`. Only RDNA2 can resolve.
const NO_COLORS: u32 = 0;
const NORMAL: u32 = 1;
const RESOLVE: u32 = 3;

/// The bits of `DB_SHADER_CONTROL` that say what else a fragment shader does.
const HAS_EFFECT: u32 = 0x743;

pub fn draw(
    gpu: &mut Gpu,
    registers: &Registers,
    range: DrawRange,
    indices: Option<IndexBuffer>,
) -> Result<()> {
    registers.check(Engine::Graphics)?;
    let (generation, (state, draws_rectangles)) = (gpu.generation, state::read(registers)?);
    let has_colors = match registers.get(CB_COLOR_CONTROL).bits(4, 3) {
        NO_COLORS => false,
        NORMAL => true,
        // The driver covers the scissor with one rectangle, so its shaders make no difference.
        RESOLVE if generation == Generation::Rdna2 && draws_rectangles => {
            let [source, target] =
                [0, 1].map(|number| targets::color(generation, registers, number));
            let (source, target) = source?
                .zip(target?)
                .context("a resolve needs two colour targets")?;
            return Ok(gpu
                .chip
                .resolve(&source, &target, state::scissor(registers))?);
        }
        other => bail!("mode {other} of CB_COLOR_CONTROL is not modelled"),
    };
    let attachments = targets::read(generation, registers, has_colors)?;
    // The hardware starts no fragment wave that could change nothing: one with no colour to write, which
    // neither exports depth, stencil or a mask, nor discards, nor asks to run regardless.
    let shades = !attachments.colors.is_empty()
        || state.alpha_to_coverage
        || registers.get(DB_SHADER_CONTROL).0 & HAS_EFFECT != 0;
    let (vertex, fragment, sources) = stages::read(gpu, registers, &attachments, shades)?;
    let restart = registers.get(GE_MULTI_PRIM_IB_RESET_EN).bit(0).then(|| {
        let bits = indices.map_or(32, |buffer| 8 * buffer.format as u32);
        registers.get(VGT_MULTI_PRIM_IB_RESET_INDX).bits(0, bits)
    });
    let group_size = match generation {
        Generation::Rdna2 => {
            [0, 11].map(|low| registers.get(VGT_GS_ONCHIP_CNTL).bits(low, 11) as usize)
        }
        _ => [9, 0].map(|low| registers.get(GE_CNTL).bits(low, 9) as usize),
    };
    ensure!(
        group_size[0] >= 3 && group_size[1] >= 1,
        "a group of vertex waves has no room for a primitive"
    );
    let ring = u64::from(registers.get(SPI_ATTRIBUTE_RING_BASE).0) << 16;
    if generation.has(Features::ATTRIBUTE_RING) {
        gpu.chip
            .words_from(ring)
            .context("SPI_ATTRIBUTE_RING_BASE")?;
    }
    let names = [Some(&vertex), fragment.as_ref()].map(|stage| Some(stage?.name));
    let drawn = gpu.chip.draw(&Drawing {
        state,
        depth_clamp: Some(state::depth_clamp(registers)),
        draws_rectangles,
        range,
        index_buffer: indices,
        restart,
        group_size,
        ring: ring & ((1 << 48) - 1),
        vertex: Bound {
            shader: &vertex.shader,
            sgprs: vertex.sgprs,
        },
        fragment: fragment.as_ref().map(|stage| Bound {
            shader: &stage.shader,
            sgprs: stage.sgprs.clone(),
        }),
        sources,
        attachments,
    });
    let place = || Vec::from_iter(names.iter().flatten().map(Name::to_string)).join(" and ");
    let (samples, statistics) = drawn.with_context(place)?;
    if registers.get(DB_COUNT_CONTROL).bits(8, 4) != 0 {
        gpu.passed_samples += samples;
    }
    for (name, statistics) in names.into_iter().flatten().zip(statistics) {
        gpu.shaders.count(name, statistics);
    }
    Ok(())
}
