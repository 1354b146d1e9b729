//! The fixed-function state: primitives, the viewport, depth and stencil, and samples.

use anyhow::{Result, bail, ensure};
use hotshade_device::{
    Comparison, DepthBias, Face, Rectangle, RenderState, StencilFace, StencilOperation, Topology,
    Viewport, Winding,
};
use hotshade_emulator::bare::sample_positions;

use crate::registers::*;

const RECTANGLE_LIST: u32 = 0x11;

/// One pixel, as the registers for points and lines count half of it, in sixteenths.
const ONE_PIXEL: u32 = 8;

/// The state, and whether the primitives are rectangles.
pub fn read(registers: &Registers) -> Result<(RenderState, bool)> {
    let mut state = RenderState::default();
    let primitive = registers.get(VGT_PRIMITIVE_TYPE).bits(0, 6);
    state.topology = match primitive {
        1 => Topology::PointList,
        2 => Topology::LineList,
        3 => Topology::LineStrip,
        4 | RECTANGLE_LIST => Topology::TriangleList,
        6 => Topology::TriangleStrip,
        other => bail!("VGT_PRIMITIVE_TYPE {other:#x} is not modelled"),
    };
    let exports_size = registers.get(PA_CL_VS_OUT_CNTL).bit(16);
    match primitive {
        1 if !exports_size => {
            registers.require(PA_SU_POINT_SIZE, !0, ONE_PIXEL << 16 | ONE_PIXEL)?
        }
        2 | 3 => registers.require(PA_SU_LINE_CNTL, !0, ONE_PIXEL)?,
        _ => {}
    }
    let mode = registers.get(PA_SU_SC_MODE_CNTL);
    state.front_face = if mode.bit(2) {
        Winding::Clockwise
    } else {
        Winding::CounterClockwise
    };
    state.cull = match mode.bits(0, 2) {
        0 => None,
        1 => Some(Face::Front),
        2 => Some(Face::Back),
        _ => bail!("PA_SU_SC_MODE_CNTL culls both faces, which is not modelled"),
    };
    ensure!(
        mode.bit(11) == mode.bit(12),
        "PA_SU_SC_MODE_CNTL has a depth bias for only one face"
    );
    if mode.bit(11) {
        state.depth_bias = depth_bias(registers)?;
    }
    let clip = registers.get(PA_CL_CLIP_CNTL);
    ensure!(
        clip.bit(26) == clip.bit(27),
        "PA_CL_CLIP_CNTL clips at only one of the depth planes"
    );
    state.unclipped_depth = clip.bit(26);
    (state.viewport, state.scissor) = (Some(viewport(registers)), Some(scissor(registers)));
    if clip.bit(22) {
        // Rasterising is off.
        state.scissor = Some(Rectangle {
            origin: [0; 2],
            size: [0; 2],
        });
    }
    depth_and_stencil(registers, &mut state)?;
    samples(registers, &mut state)?;
    state.blend_constant =
        [0, 1, 2, 3].map(|channel| registers.get(CB_BLEND_COLOR.plus(channel)).float());
    Ok((state, primitive == RECTANGLE_LIST))
}

/// The hardware has a scale and an offset for each axis. Its y points down, and WebGPU's up.
fn viewport(registers: &Registers) -> Viewport {
    let [x_scale, x, y_scale, y, z_scale, z] =
        [0, 1, 2, 3, 4, 5].map(|index| registers.get(PA_CL_VPORT.plus(index)).float());
    Viewport {
        origin: [x - x_scale, y + y_scale],
        size: [2.0 * x_scale, -2.0 * y_scale],
        depths: [z, (z + z_scale).clamp(0.0, 1.0)],
    }
}

/// What all the scissors leave.
pub fn scissor(registers: &Registers) -> Rectangle {
    let of_viewport = registers
        .get(PA_SC_MODE_CNTL_0)
        .bit(1)
        .then_some(PA_SC_VPORT_SCISSOR);
    let (mut origin, mut end) = ([0; 2], [u32::MAX; 2]);
    for scissor in [
        PA_SC_SCREEN_SCISSOR,
        PA_SC_WINDOW_SCISSOR,
        PA_SC_GENERIC_SCISSOR,
    ]
    .into_iter()
    .chain(of_viewport)
    {
        for (axis, low) in [0, 16].into_iter().enumerate() {
            origin[axis] = registers.get(scissor).bits(low, 15).max(origin[axis]);
            end[axis] = registers.get(scissor.plus(1)).bits(low, 15).min(end[axis]);
        }
    }
    Rectangle {
        origin,
        size: [0, 1].map(|axis| end[axis].saturating_sub(origin[axis])),
    }
}

pub fn depth_clamp(registers: &Registers) -> [f32; 2] {
    match registers.get(DB_RENDER_OVERRIDE).bit(16) {
        true => [f32::NEG_INFINITY, f32::INFINITY],
        false => [0, 1].map(|index| registers.get(PA_SC_VPORT_Z.plus(index)).float()),
    }
}

fn depth_bias(registers: &Registers) -> Result<DepthBias> {
    let [clamp, slope, constant, back @ ..] =
        [0, 1, 2, 3, 4].map(|index| registers.get(PA_SU_POLY_OFFSET.plus(index)).float());
    ensure!(
        back == [slope, constant],
        "PA_SU_POLY_OFFSET differs between the faces"
    );
    ensure!(
        constant.fract() == 0.0,
        "PA_SU_POLY_OFFSET has a part of a step"
    );
    // The negated number of the format's bits, and whether they are a float's.
    match registers.get(DB_Z_INFO).bits(0, 2) {
        1 => registers.require(PA_SU_POLY_OFFSET_DB_FMT_CNTL, !0, 0xf0)?,
        3 => registers.require(PA_SU_POLY_OFFSET_DB_FMT_CNTL, !0, 0x1e9)?,
        _ => {}
    }
    // The slope is counted across sixteenths of a pixel.
    Ok(DepthBias {
        constant: constant as i32,
        slope: slope / 16.0,
        clamp,
    })
}

fn depth_and_stencil(registers: &Registers, state: &mut RenderState) -> Result<()> {
    let control = registers.get(DB_DEPTH_CONTROL);
    let view = registers.get(DB_DEPTH_VIEW);
    let comparison = |low| Comparison::ALL[control.bits(low, 3) as usize];
    if control.bit(1) {
        (state.depth_test, state.depth_write) = (comparison(4), control.bit(2) && !view.bit(24));
    }
    if !control.bit(0) {
        return Ok(());
    }
    let [front, back] = [0, 1].map(|face| registers.get(DB_STENCILREFMASK.plus(face)));
    // A rectangle has no back.
    let has_two_faces = control.bit(7) && registers.get(VGT_PRIMITIVE_TYPE).0 != RECTANGLE_LIST;
    ensure!(
        !has_two_faces || front.0 == back.0,
        "DB_STENCILREFMASK differs between the faces"
    );
    let [reference, read_mask, write_mask, operand] = front.0.to_le_bytes();
    (state.stencil_reference, state.stencil_read_mask) = (reference, read_mask);
    state.stencil_write_mask = if view.bit(25) { 0 } else { write_mask };
    let operation = |low| {
        use StencilOperation::*;
        Ok(
            match (registers.get(DB_STENCIL_CONTROL).bits(low, 4), operand) {
                (0, _) => Keep,
                (1, _) => Zero,
                (3, _) => Replace,
                (5, 1) => IncrementClamp,
                (6, 1) => DecrementClamp,
                (7, _) => Invert,
                (8, 1) => IncrementWrap,
                (9, 1) => DecrementWrap,
                (other, _) => bail!(
                    "operation {other} of DB_STENCIL_CONTROL, with {operand}, is not modelled"
                ),
            },
        )
    };
    for (face, low) in state
        .stencil
        .iter_mut()
        .zip([0, 12 * u32::from(has_two_faces)])
    {
        *face = StencilFace {
            comparison: comparison(8 + low),
            fail: operation(low)?,
            pass: operation(low + 4)?,
            depth_fail: operation(low + 8)?,
        };
    }
    Ok(())
}

pub fn sample_count(registers: &Registers) -> u32 {
    1 << registers.get(PA_SC_AA_CONFIG).bits(0, 3)
}

/// The registers describe each pixel of a quad by itself, and all four must be Vulkan's usual ones.
fn samples(registers: &Registers, state: &mut RenderState) -> Result<()> {
    let count = sample_count(registers);
    state.sample_mask = registers.get(PA_SC_AA_MASK).bits(0, 16);
    for half in 0..2 {
        registers.require(PA_SC_AA_MASK.plus(half), !0, state.sample_mask * 0x1_0001)?;
    }
    state.alpha_to_coverage =
        registers.get(DB_ALPHA_TO_MASK).bit(0) && !registers.get(DB_SHADER_CONTROL).bit(11);
    if count == 1 {
        return Ok(());
    }
    registers.require(PA_SC_MODE_CNTL_0, 1, 1)?;
    for pixel in 0..4 {
        for (sample, position) in (0..).zip(sample_positions(count)) {
            // Two signed sixteenths from the pixel's centre.
            let [x, y] = position.map(|part| (part - 8) as u32 & 15);
            let register = PA_SC_AA_SAMPLE_LOCS.plus(4 * pixel + sample / 4);
            let low = 8 * (sample % 4);
            registers.require(register, 0xff << low, (x | y << 4) << low)?;
        }
    }
    Ok(())
}
