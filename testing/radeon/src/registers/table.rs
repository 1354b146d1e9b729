//! Every register that a driver may write, and what becomes of it. Any other stops the run.
//!
//! The names are AMD's. Those of a run of registers lack the part that counts them.

use std::ops::RangeInclusive;

use super::Register;

pub struct Row {
    pub name: &'static str,
    pub first: Register,
    pub count: u16,
}

macro_rules! registers {
    ($($name:ident $address:literal $(* $count:literal)?)*) => {
        $(#[allow(dead_code)] pub const $name: Register = Register($address);)*

        /// The registers that are modelled.
        pub const READ: &[Row] = &[$(Row { name: stringify!($name), first: $name, count: 1 $(* $count)? },)*];
    };
}

registers! {
    COMPUTE_DISPATCH_INITIATOR 0x2e00
    COMPUTE_START 0x2e04 * 3
    COMPUTE_NUM_THREAD 0x2e07 * 3
    COMPUTE_PGM_LO 0x2e0c
    COMPUTE_PGM_HI 0x2e0d
    COMPUTE_DISPATCH_SCRATCH_BASE_LO 0x2e10
    COMPUTE_DISPATCH_SCRATCH_BASE_HI 0x2e11
    COMPUTE_PGM_RSRC1 0x2e12
    COMPUTE_PGM_RSRC2 0x2e13
    COMPUTE_TMPRING_SIZE 0x2e18
    COMPUTE_PGM_RSRC3 0x2e28
    COMPUTE_USER_DATA 0x2e40 * 16

    SPI_SHADER_PGM_LO_PS 0x2c08
    SPI_SHADER_PGM_HI_PS 0x2c09
    SPI_SHADER_PGM_RSRC1_PS 0x2c0a
    SPI_SHADER_PGM_RSRC2_PS 0x2c0b
    SPI_SHADER_USER_DATA_PS 0x2c0c * 32
    SPI_SHADER_USER_DATA_ADDR_GS 0x2c82 * 2
    SPI_SHADER_PGM_GS 0x2c88 * 2
    SPI_SHADER_PGM_RSRC1_GS 0x2c8a
    SPI_SHADER_PGM_RSRC2_GS 0x2c8b
    SPI_SHADER_USER_DATA_GS 0x2c8c * 32
    SPI_SHADER_PGM_LO_ES 0x2cc8
    SPI_SHADER_PGM_HI_ES 0x2cc9
    SPI_PS_INPUT_CNTL 0xa191 * 32
    SPI_VS_OUT_CONFIG 0xa1b1
    SPI_PS_INPUT_ENA 0xa1b3
    SPI_PS_INPUT_ADDR 0xa1b4
    SPI_INTERP_CONTROL_0 0xa1b5
    SPI_PS_IN_CONTROL 0xa1b6
    SPI_BARYC_CNTL 0xa1b8
    SPI_TMPRING_SIZE 0xa1ba
    SPI_GFX_SCRATCH_BASE_LO 0xa1bb
    SPI_GFX_SCRATCH_BASE_HI 0xa1bc
    SPI_SHADER_IDX_FORMAT 0xa1c2
    SPI_SHADER_POS_FORMAT 0xa1c3
    SPI_SHADER_Z_FORMAT 0xa1c4
    SPI_SHADER_COL_FORMAT 0xa1c5
    SPI_ATTRIBUTE_RING_BASE 0xc446

    VGT_MULTI_PRIM_IB_RESET_INDX 0xa103
    VGT_DRAW_INITIATOR 0xa1fc
    VGT_GS_MODE 0xa290
    VGT_DRAW_PAYLOAD_CNTL 0xa2a6
    VGT_GS_INSTANCE_CNT 0xa2e4
    GE_STEREO_CNTL 0xc25f
    GE_USER_VGPR_EN 0xc262
    VGT_GS_ONCHIP_CNTL 0xa291
    VGT_SHADER_STAGES_EN 0xa2d5
    VGT_PRIMITIVE_TYPE 0xc242
    VGT_INDEX_TYPE 0xc243
    GE_MIN_VTX_INDX 0xc249
    GE_INDX_OFFSET 0xc24a
    GE_MULTI_PRIM_IB_RESET_EN 0xc24b
    VGT_NUM_INSTANCES 0xc24d
    GE_MAX_VTX_INDX 0xc259
    VGT_INSTANCE_BASE_ID 0xc25a
    GE_CNTL 0xc25b

    PA_SC_SCREEN_SCISSOR 0xa00c * 2
    PA_SC_WINDOW_OFFSET 0xa080
    PA_SC_WINDOW_SCISSOR 0xa081 * 2
    PA_SC_CLIPRECT_RULE 0xa083
    PA_SC_EDGERULE 0xa08c
    PA_SC_GENERIC_SCISSOR 0xa090 * 2
    PA_SC_VPORT_SCISSOR 0xa094 * 32
    PA_SC_VPORT_Z 0xa0b4 * 32
    PA_SC_VRS_OVERRIDE_CNTL 0xa0f4
    PA_CL_VPORT 0xa10f * 96
    PA_CL_CLIP_CNTL 0xa204
    PA_SU_SC_MODE_CNTL 0xa205
    PA_CL_VTE_CNTL 0xa206
    PA_CL_VS_OUT_CNTL 0xa207
    PA_CL_NANINF_CNTL 0xa208
    PA_SU_PRIM_FILTER_CNTL 0xa20b
    PA_CL_NGG_CNTL 0xa20e
    PA_SU_OVER_RASTERIZATION_CNTL 0xa20f
    PA_STEREO_CNTL 0xa210
    PA_CL_VRS_CNTL 0xa212
    PA_SU_POINT_SIZE 0xa280
    PA_SU_POINT_MINMAX 0xa281
    PA_SU_LINE_CNTL 0xa282
    PA_SC_MODE_CNTL_0 0xa292
    PA_SU_POLY_OFFSET_DB_FMT_CNTL 0xa2de
    PA_SU_POLY_OFFSET 0xa2df * 5
    PA_SC_LINE_CNTL 0xa2f7
    PA_SC_AA_CONFIG 0xa2f8
    PA_SU_VTX_CNTL 0xa2f9
    PA_SC_AA_SAMPLE_LOCS 0xa2fe * 16
    PA_SC_AA_MASK 0xa30e * 2
    PA_SC_CONSERVATIVE_RASTERIZATION_CNTL 0xa313

    DB_RENDER_CONTROL 0xa000
    DB_COUNT_CONTROL 0xa001
    DB_DEPTH_VIEW 0xa002
    DB_RENDER_OVERRIDE 0xa003
    DB_DEPTH_SIZE_XY 0xa007
    DB_Z_INFO 0xa010
    DB_STENCIL_INFO 0xa011
    DB_BASE 0xa012 * 4
    DB_VRS_OVERRIDE_CNTL 0xa019
    DB_BASE_HI 0xa01a * 4
    DB_STENCIL_CONTROL 0xa10b
    DB_STENCILREFMASK 0xa10c * 2
    DB_DEPTH_CONTROL 0xa200
    DB_EQAA 0xa201
    DB_SHADER_CONTROL 0xa203
    DB_ALPHA_TO_MASK 0xa2dc

    CB_TARGET_MASK 0xa08e
    CB_SHADER_MASK 0xa08f
    CB_BLEND_COLOR 0xa105 * 4
    CB_COVERAGE_OUT_CONTROL 0xa10a
    CB_BLEND_CONTROL 0xa1e0 * 8
    CB_COLOR_CONTROL 0xa202
    CB_COLOR 0xa318 * 120
    CB_COLOR_BASE 0xa318
    CB_COLOR_VIEW 0xa31b
    CB_COLOR_INFO 0xa31c
    CB_COLOR_ATTRIB 0xa31d
    CB_COLOR_DCC_CONTROL 0xa31e
    CB_COLOR_BASE_EXT 0xa390 * 8
    CB_COLOR_ATTRIB2 0xa3b0 * 8
    CB_COLOR_ATTRIB3 0xa3b8 * 8
}

/// The values after `CLEAR_STATE` that are not zero.
pub const CLEARED: [(Register, u32); 5] = [
    (PA_SC_EDGERULE, 0xaa99_aaaa),
    (PA_SC_SCREEN_SCISSOR.plus(1), 0x4000_4000),
    (PA_SC_WINDOW_SCISSOR.plus(1), 0x4000_4000),
    (PA_SC_GENERIC_SCISSOR.plus(1), 0x4000_4000),
    (PA_SC_CLIPRECT_RULE, 0xffff),
];

/// A register or a run of them, some of its bits, and the one value of those that is modelled.
type Fixed = &'static [(Register, u32, u32)];

#[rustfmt::skip]
pub const FIXED_FOR_COMPUTE: Fixed = &[
    // Enabled, with no ordered append, counts in workgroups, and no task shader.
    (COMPUTE_DISPATCH_INITIATOR, 0x0001_4039, 1),
    // No IEEE mode, and `f16` overflows to infinity.
    (COMPUTE_PGM_RSRC1, 0x0490_0000, 0),
    // No trap handler, and no exceptions.
    (COMPUTE_PGM_RSRC2, 0x7f00_6040, 0),
    // No shared vector registers, which only wave64 has.
    (COMPUTE_PGM_RSRC3, 0xf, 0),
];

#[rustfmt::skip]
pub const FIXED_FOR_GRAPHICS: Fixed = &[
    // One primitive shader, in wave32 and passthrough mode: no tessellation, geometry or mesh shader.
    (VGT_SHADER_STAGES_EN, 0x0358_20ff, 0x0240_2010),
    (VGT_GS_MODE, 7, 0), (VGT_GS_INSTANCE_CNT, 1, 0),
    // A primitive exports only its vertices, with no edge flags, and a vertex has no inputs of the driver's.
    (VGT_DRAW_PAYLOAD_CNTL, 0x1a, 0), (PA_CL_NGG_CNTL, 2, 0), (GE_USER_VGPR_EN, !0, 0),
    (GE_STEREO_CNTL, !0, 0), (PA_STEREO_CNTL, !0, 0),
    (VGT_DRAW_INITIATOR, 0xe000_005d, 0),
    // Indices are neither offset nor clamped.
    (GE_INDX_OFFSET, !0, 0), (GE_MIN_VTX_INDX, !0, 0), (GE_MAX_VTX_INDX, !0, !0), (VGT_INSTANCE_BASE_ID, !0, 0),
    (GE_MULTI_PRIM_IB_RESET_EN, 2, 0),
    // As for compute. A fragment wave gets no registers for ordering, and none for the provoking vertex.
    (SPI_SHADER_PGM_RSRC1_GS, 0x8090_0000, 0), (SPI_SHADER_PGM_RSRC2_GS, 0xf004_ffc0, 0),
    (SPI_SHADER_PGM_RSRC1_PS, 0x2890_0000, 0), (SPI_SHADER_PGM_RSRC2_PS, 0xf7ff_00c0, 0),
    (SPI_SHADER_IDX_FORMAT, !0, 1),
    // Flat shading is allowed. No parameter wraps around or has 16 bits, and none is made up.
    (SPI_INTERP_CONTROL_0, 1, 1), (SPI_PS_INPUT_CNTL, 0x03fd_e000, 0), (SPI_PS_IN_CONTROL, 0x40, 0),
    // Each barycentric input is what its name says, and a position is not the pixel's corner.
    (SPI_BARYC_CNTL, 0x0010_1111, 0),
    // No user clip planes, and depth from 0 to 1.
    (PA_CL_CLIP_CNTL, 0x100b_003f, 1 << 19),
    // The viewport applies, after the division by w.
    (PA_CL_VTE_CNTL, 0x73f, 0x43f),
    // A vertex has no edge flag, viewport, kill flag, line width or shading rate.
    (PA_CL_VS_OUT_CNTL, 0x1a1a_0000, 0),
    // Filled polygons, the first vertex provokes, and perspective is corrected.
    (PA_SU_SC_MODE_CNTL, 0x0019_0018, 0),
    // Pixel centres at one half, and eight bits below the pixel, rounded to even.
    (PA_SU_VTX_CNTL, 0x3f, 0x2d),
    // The top-left rule, points of any size, and lines without end caps. No primitive is dropped for a NaN.
    (PA_SC_EDGERULE, 0xfff, 0xaaa), (PA_SU_POINT_MINMAX, !0, 0xffff_0000), (PA_SC_LINE_CNTL, 0xe00, 0),
    (PA_CL_NANINF_CNTL, !0, 0), (PA_SU_PRIM_FILTER_CNTL, 0xffff, 0), (PA_SU_OVER_RASTERIZATION_CNTL, !0, 0),
    // No window offset, discard rectangles, stipple or conservative rasterising.
    (PA_SC_WINDOW_OFFSET, !0, 0), (PA_SC_CLIPRECT_RULE, 0xffff, 0xffff), (PA_SC_MODE_CNTL_0, 4, 0),
    (PA_SC_CONSERVATIVE_RASTERIZATION_CNTL, 0x21, 0), (PA_SC_AA_CONFIG, 3 << 26, 0),
    // No clear, copy or expansion of compressed depth, no depth bounds, and no ordered shading.
    (DB_RENDER_CONTROL, 0x701f, 0), (DB_Z_INFO, 1 << 29, 0), (DB_DEPTH_CONTROL, 0xc000_0008, 0),
    (DB_SHADER_CONTROL, 0x0081_0004, 0),
    // The logic operation is a copy, and coverage is not stored.
    (CB_COLOR_CONTROL, 0x00ff_0008, 0x00cc_0000), (CB_COVERAGE_OUT_CONTROL, 1, 0),
    // No shading rate comes from a vertex, a primitive or an image.
    (PA_CL_VRS_CNTL, 0x1ff, 0), (PA_SC_VRS_OVERRIDE_CNTL, 0x1000, 0),
];

/// The registers whose values change no result, or none that is modelled.
#[rustfmt::skip]
pub const WITHOUT_EFFECT: &[RangeInclusive<u16>] = &[
    // Which compute units take a stage's waves, how many, and how soon: RSRC3, RSRC4, REQ_CTRL, USER_ACCUM,
    // RESOURCE_LIMITS, STATIC_THREAD_MGMT, DISPATCH_INTERLEAVE, DISPATCH_TUNNEL and SPI_GS_THROTTLE_CNTL.
    0x2c01..=0x2c01, 0x2c07..=0x2c07, 0x2c30..=0x2c35, 0x2c81..=0x2c81, 0x2c87..=0x2c87, 0x2cb2..=0x2cb5,
    0x2e15..=0x2e17, 0x2e19..=0x2e1a, 0x2e24..=0x2e27, 0x2e2b..=0x2e2f, 0x2e7d..=0x2e7d, 0xc444..=0xc445,
    // The stages that must be off: the old vertex stage, and tessellation.
    0x2c41..=0x2c75, 0x2d01..=0x2d49, 0xa286..=0xa287, 0xa2d4..=0xa2d4,
    // The room that vertices get on the chip and in the ring, and how they are reused: GE_MAX_OUTPUT_PER_SUBGROUP,
    // VGT_ENHANCE, VGT_PRIMITIVEID_EN and _RESET, VGT_ESGS_RING_ITEMSIZE, VGT_REUSE_OFF, GE_NGG_SUBGRP_CNTL,
    // VGT_VERTEX_REUSE_BLOCK_CNTL, GE_PC_ALLOC and SPI_ATTRIBUTE_RING_SIZE.
    0xa1ff..=0xa1ff, 0xa294..=0xa294, 0xa2a1..=0xa2a1, 0xa2a3..=0xa2a3, 0xa2ab..=0xa2ab, 0xa2ad..=0xa2ad,
    0xa2d3..=0xa2d3, 0xa316..=0xa316, 0xc260..=0xc260, 0xc447..=0xc447,
    // VGT_GS_OUT_PRIM_TYPE on either generation, which in passthrough mode repeats the input's type.
    0xa29b..=0xa29b, 0xc266..=0xc266,
    // The order of rasterising, its binning and filters, the guard band and its centre, and which sample a centroid prefers.
    0xa00e..=0xa00f, 0xa08d..=0xa08d, 0xa0d7..=0xa0d7, 0xa20c..=0xa20c, 0xa293..=0xa293, 0xa2f5..=0xa2f6,
    0xa2fa..=0xa2fd, 0xa310..=0xa312, 0xa314..=0xa315,
    // What serves only features that must be off: compression, shading rates, stipple, clipped points,
    // and border colours from a table.
    0xa004..=0xa005, 0xa01e..=0xa01e, 0xa109..=0xa109, 0xa2af..=0xa2af, 0xa398..=0xa3af, 0xa0f9..=0xa0fe,
    0xa209..=0xa20a, 0xa283..=0xa283, 0xc280..=0xc281, 0xa1f5..=0xa1f8, 0xa020..=0xa021, 0xc380..=0xc381,
    // Cache policies, and the hints with which colours are narrowed and blending is skipped (SX_*).
    0xa01f..=0xa01f, 0xa104..=0xa104, 0xc07b..=0xc07b, 0xa1d4..=0xa1df,
    // Two without a public name, which RADV sets to zero.
    0xa1b7..=0xa1b7, 0xc263..=0xc263,
];
