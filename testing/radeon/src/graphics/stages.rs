//! The two shaders of a draw, and how parameters pass between them.
//!
//! No code object says what a parameter carries, so each is named by its slot.

use anyhow::{Context, Result, anyhow, ensure};
use hotshade_device::BlendFactor;
use hotshade_emulator::bare::{Attachments, ParameterSource, Shader};
use hotshade_isa::abi::{Delivery, FragmentSettings, PixelInput, StageSettings, Varying};
use hotshade_isa::pal::RegisterValues;
use hotshade_isa::rdna::{Features, Generation};

use crate::gpu::Gpu;
use crate::registers::*;
use crate::shaders::{Name, StageRegisters};

/// A primitive shader is the hardware's ES and GS stages in one, and has registers of both.
const VERTEX: StageRegisters = StageRegisters {
    stage: "vertex",
    program: SPI_SHADER_PGM_LO_ES,
    scratch_base: SPI_GFX_SCRATCH_BASE_LO,
    rsrc1: SPI_SHADER_PGM_RSRC1_GS,
    scratch_size: SPI_TMPRING_SIZE,
};

const FRAGMENT: StageRegisters = StageRegisters {
    stage: "fragment",
    program: SPI_SHADER_PGM_LO_PS,
    rsrc1: SPI_SHADER_PGM_RSRC1_PS,
    ..VERTEX
};

/// The hardware fills the registers before this one.
const FIRST_VERTEX_USER_SGPR: u8 = 8;

pub struct Stage {
    pub name: Name,
    pub shader: Shader,
    pub sgprs: Vec<(u8, u32)>,
}

/// There is a fragment stage only if the hardware `shades` pixels.
pub fn read(
    gpu: &mut Gpu,
    registers: &Registers,
    attachments: &Attachments,
    shades: bool,
) -> Result<(Stage, Option<Stage>, Vec<ParameterSource>)> {
    let generation = gpu.generation;
    let [vertex, fragment] = [true, false].map(|is_vertex| {
        RegisterValues::of_driver(generation, is_vertex, |it| registers.get(Register(it.0)).0)
    });
    let inputs = 0..fragment.fragment_inputs().min(32) as u16 * u16::from(shades);
    let (varyings, sources): (Vec<_>, Vec<_>) = inputs
        .map(|index| input(generation, registers, index))
        .unzip();

    let mut outputs = vertex.vertex_settings();
    let [mut per_vertex, per_primitive] = vertex.ring_slots();
    ensure!(
        per_primitive <= 1,
        "SPI_VS_OUT_CONFIG has several parameters for each primitive"
    );
    // The count cannot say zero. Without a ring, a lone primitive index then takes the first slot.
    let is_index_first = |(&varying, source): (&Varying, &ParameterSource)| {
        varying == Varying::PrimitiveIndex && matches!(source, ParameterSource::Slot(0))
    };
    if !generation.has(Features::ATTRIBUTE_RING)
        && per_primitive == 1
        && varyings.iter().zip(&sources).any(is_index_first)
    {
        per_vertex -= 1;
    }
    if vertex.has_parameters() {
        outputs
            .parameters
            .extend((0..per_vertex).map(Varying::Location));
        outputs
            .parameters
            .extend((per_primitive == 1).then_some(Varying::PrimitiveIndex));
    }
    for (index, source) in sources.iter().enumerate() {
        ensure!(
            !matches!(*source, ParameterSource::Slot(slot) if slot >= outputs.parameters.len()),
            "SPI_PS_INPUT_CNTL_{index} reads a parameter that SPI_VS_OUT_CONFIG does not count"
        );
    }

    let settings = fragment.fragment_settings(&varyings);
    let mut settings = settings.context("SPI_SHADER_COL_FORMAT has an unknown format")?;
    settings.per_sample = registers.get(DB_EQAA).bits(4, 3) != 0;
    ensure!(
        !settings.per_sample || 1 << registers.get(DB_EQAA).bits(4, 3) >= attachments.samples,
        "DB_EQAA shades some samples by themselves but not all, which is not modelled"
    );
    settings.dual_source = attachments
        .colors
        .iter()
        .filter_map(|color| color.blend)
        .any(|blend| {
            use BlendFactor::*;
            blend.factors().iter().any(|it| {
                matches!(
                    it,
                    Second | OneMinusSecond | SecondAlpha | OneMinusSecondAlpha
                )
            })
        });

    // Coarse shading runs one invocation for several pixels. That cannot show if they would all agree.
    if shades && !is_same_for_all_pixels(&settings, &sources) {
        registers.require(DB_VRS_OVERRIDE_CNTL, 0xf0, 0)?;
        registers.require(PA_SC_VRS_OVERRIDE_CNTL, 0xf0, 0)?;
    }

    // The first two registers of a vertex wave come from a pair that has moved between generations.
    let pointer = generation.pick([
        SPI_SHADER_USER_DATA_ADDR_GS,
        SPI_SHADER_PGM_GS,
        SPI_SHADER_PGM_GS,
    ]);
    let mut vertex_sgprs = registers.user_sgprs(pointer, 0, 2);
    vertex_sgprs.extend(registers.user_sgprs(
        SPI_SHADER_USER_DATA_GS,
        FIRST_VERTEX_USER_SGPR,
        vertex.user_sgprs(),
    ));
    let fragment_sgprs = registers.user_sgprs(SPI_SHADER_USER_DATA_PS, 0, fragment.user_sgprs());

    let mut load = |stage: &StageRegisters, values, settings, sgprs| {
        let entry = stage.entry(&gpu.chip, generation, registers)?;
        let (name, code) = gpu.shaders.find(&gpu.chip, stage.stage, entry)?;
        let shader =
            Shader::new(code, values, settings).map_err(|problem| anyhow!("{name} {problem}"))?;
        anyhow::Ok(Stage {
            name,
            shader,
            sgprs,
        })
    };
    let vertex = load(
        &VERTEX,
        vertex,
        StageSettings::Vertex(outputs),
        vertex_sgprs,
    )?;
    let fragment = shades.then(|| {
        load(
            &FRAGMENT,
            fragment,
            StageSettings::Fragment(settings),
            fragment_sgprs,
        )
    });
    Ok((vertex, fragment.transpose()?, sources))
}

fn is_same_for_all_pixels(settings: &FragmentSettings, sources: &[ParameterSource]) -> bool {
    use PixelInput::*;
    let is_flat =
        |(&(varying, delivery), source): (&(Varying, Delivery), &ParameterSource)| match source {
            ParameterSource::Constant(_) => varying != Varying::PointCoordinate,
            ParameterSource::Slot(_) => delivery == Delivery::Flat,
        };
    let has_position = [X, Y, Z, W, WholePosition, SampleCoverage]
        .iter()
        .any(|&input| settings.inputs.has(input));
    settings.parameters.iter().zip(sources).all(is_flat)
        && !(has_position || settings.writes_memory)
}

/// What one of the fragment shader's parameters carries, and where that comes from.
fn input(generation: Generation, registers: &Registers, index: u16) -> (Varying, ParameterSource) {
    let control = registers.get(SPI_PS_INPUT_CNTL.plus(index));
    let (slot, has_default, is_rotated) = (control.bits(0, 5), control.bit(5), control.bit(11));
    let is_per_primitive = match generation {
        Generation::Rdna2 => u32::from(index) >= registers.get(SPI_PS_IN_CONTROL).bits(0, 6),
        _ => control.bit(12),
    };
    let [color, alpha] = [9, 8].map(|bit| f32::from(control.bit(bit)));
    let default = ParameterSource::Constant([color, color, color, alpha]);
    match () {
        _ if control.bit(17) => (Varying::PointCoordinate, default),
        // With the flat bit, the same bit asks for the values of all three vertices.
        _ if has_default && !(control.bit(10) && is_rotated) => (Varying::Location(slot), default),
        _ if is_per_primitive => (
            Varying::PrimitiveIndex,
            ParameterSource::Slot(slot as usize),
        ),
        _ => (
            Varying::Location(slot),
            ParameterSource::Slot(slot as usize),
        ),
    }
}
