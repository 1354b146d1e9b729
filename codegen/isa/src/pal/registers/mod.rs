//! The hardware registers that describe a stage, and how [`StageSettings`] map to them.

mod read;

use arrayvec::ArrayVec;

use super::Shader;
use crate::abi::{
    Delivery, DepthOrder, ExportFormat, FragmentSettings, MAX_COLOR_TARGETS, MAX_PARAMETERS,
    StageSettings, Varying, VertexSettings, fragment_entry, vertex_entry,
};
use crate::rdna::{Features, Generation};

/// A register, by its address in words. The constants have those of RDNA2 and RDNA3.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Register(pub u16);

#[allow(missing_docs)]
impl Register {
    pub const SPI_SHADER_PGM_RSRC1_PS: Self = Self(0x2c0a);
    pub const SPI_SHADER_PGM_RSRC2_PS: Self = Self(0x2c0b);
    pub const SPI_SHADER_PGM_RSRC1_GS: Self = Self(0x2c8a);
    pub const SPI_SHADER_PGM_RSRC2_GS: Self = Self(0x2c8b);
    pub const CB_SHADER_MASK: Self = Self(0xa08f);
    pub const SPI_VS_OUT_CONFIG: Self = Self(0xa1b1);
    pub const SPI_PS_INPUT_ENA: Self = Self(0xa1b3);
    pub const SPI_PS_INPUT_ADDR: Self = Self(0xa1b4);
    pub const SPI_PS_IN_CONTROL: Self = Self(0xa1b6);
    pub const SPI_BARYC_CNTL: Self = Self(0xa1b8);
    pub const SPI_SHADER_IDX_FORMAT: Self = Self(0xa1c2);
    pub const SPI_SHADER_POS_FORMAT: Self = Self(0xa1c3);
    pub const SPI_SHADER_Z_FORMAT: Self = Self(0xa1c4);
    pub const SPI_SHADER_COL_FORMAT: Self = Self(0xa1c5);
    pub const DB_SHADER_CONTROL: Self = Self(0xa203);
    pub const PA_CL_VS_OUT_CNTL: Self = Self(0xa207);
    pub const VGT_PRIMITIVEID_EN: Self = Self(0xa2a1);
    pub const VGT_SHADER_STAGES_EN: Self = Self(0xa2d5);

    /// `SPI_PS_INPUT_CNTL_n`. Whoever joins two stages adds the number of the vertex parameter.
    pub const fn input_control(parameter: usize) -> Self {
        Self(0xa191 + parameter as u16)
    }

    /// The address that one of the above has on `generation`.
    pub fn on(self, generation: Generation) -> Self {
        let moves = generation.pick([&[][..], &[], &MOVED_ON_RDNA4]);
        let moved = moves
            .iter()
            .find(|row| (row.0.0..row.0.0 + row.1).contains(&self.0));
        moved.map_or(self, |&(first, _, address)| {
            Self(address + (self.0 - first.0))
        })
    }
}

/// Runs of registers: the first, how many, and their new address.
const MOVED_ON_RDNA4: [(Register, u16, u16); 11] = [
    (Register::CB_SHADER_MASK, 1, 0xa215),
    (Register::input_control(0), MAX_PARAMETERS as u16, 0xa199),
    // `SPI_SHADER_GS_OUT_CONFIG_PS`, which has the counts of both stages. A driver joins them.
    (Register::SPI_VS_OUT_CONFIG, 1, 0x2c31),
    (Register::SPI_PS_INPUT_ENA, 2, 0xa197),
    (Register::SPI_PS_IN_CONTROL, 1, 0xa190),
    (Register::SPI_BARYC_CNTL, 1, 0xa196),
    (Register::SPI_SHADER_IDX_FORMAT, 4, 0xa192),
    (Register::DB_SHADER_CONTROL, 1, 0xa01b),
    (Register::PA_CL_VS_OUT_CNTL, 1, 0xa206),
    (Register::VGT_PRIMITIVEID_EN, 1, 0xc262),
    (Register::VGT_SHADER_STAGES_EN, 1, 0xa2a6),
];

/// The fields that differ between generations.
#[derive(Clone, Copy)]
struct Fields {
    /// In RSRC1: `DX10_CLAMP` and `MEM_ORDERED`.
    modes: u32,
    loads_primitive_index: u32,
    loads_instance: u32,
    primitive_index_without_reuse: u32,
    /// NGG in passthrough mode and wave32, with a message only if the generation needs one.
    stages: u32,
    /// The first bits of the counts of parameters for each vertex and for each primitive.
    output_counts: [u32; 2],
    no_outputs: u32,
    /// The register that counts a fragment shader's inputs, and the first bits of the counts that one
    /// for each vertex and one for each primitive add to. Only RDNA2 counts them apart.
    input_counts: (Register, [u32; 2]),
    per_primitive: u32,
}

const RDNA3_FIELDS: Fields = Fields {
    modes: DX10_CLAMP | MEMORY_ORDERED,
    loads_primitive_index: 2 << 29,
    loads_instance: 3 << 16,
    primitive_index_without_reuse: 0b101,
    stages: PASSTHROUGH_STAGES | WITHOUT_MESSAGE,
    output_counts: [1, 8],
    no_outputs: 1 << 7,
    input_counts: (Register::SPI_PS_IN_CONTROL, [0, 0]),
    per_primitive: 1 << 12,
};

const FIELDS: [Fields; 3] = [
    Fields {
        stages: PASSTHROUGH_STAGES,
        input_counts: (Register::SPI_PS_IN_CONTROL, [0, 9]),
        per_primitive: 0,
        ..RDNA3_FIELDS
    },
    RDNA3_FIELDS,
    Fields {
        modes: 0,
        loads_primitive_index: 1 << 29,
        loads_instance: 1 << 16,
        primitive_index_without_reuse: 0b100,
        stages: VERTEX_WAVE32 | WITHOUT_MESSAGE,
        output_counts: [0, 5],
        no_outputs: 1 << 10,
        input_counts: (Register::SPI_VS_OUT_CONFIG, [11, 11]),
        ..RDNA3_FIELDS
    },
];

// Fields of both stages' RSRC1 and RSRC2.
const VGPR_GRANULE: u32 = 8;
const ROUND_TO_EVEN_KEEP_DENORMALS: u32 = 0xf0 << 12;
const DX10_CLAMP: u32 = 1 << 21;
const MEMORY_ORDERED: u32 = 1 << 25;
const SCRATCH_ENABLED: u32 = 1;
const USER_SGPRS_SHIFT: u32 = 1;
const ALL_32_USER_SGPRS: u32 = 1 << 27;

// Fields that only the vertex stage has.
const FOUR_COMPONENTS: u32 = 4;
const POINT_SIZE: u32 = 1 << 16;
const LAYER: u32 = 1 << 18;
/// The export after the position, which has the point size in x and the layer in z.
const MISC_VECTOR: u32 = 1 << 21;
const DISTANCE_VECTORS_SHIFT: u32 = 22;
const SIDE_BUS: u32 = 1 << 24;
const VERTEX_WAVE32: u32 = 1 << 22;
/// A real ES stage, two primitive groups to a wave, and NGG in passthrough mode.
const PASSTHROUGH_STAGES: u32 = 2 << 3 | 1 << 13 | 2 << 15 | VERTEX_WAVE32 | 1 << 25;
const WITHOUT_MESSAGE: u32 = 1 << 26;

// Fields that only the fragment stage has.
const FLAT: u32 = 1 << 10;
const POINT_SPRITE: u32 = 1 << 17;
const PER_VERTEX: u32 = FLAT | 1 << 5 | 1 << 11;
const NO_CENTROID_SHORTCUT: u32 = 1 << 14;
const FRAGMENT_WAVE32: u32 = 1 << 15;
const POSITION_AT_SAMPLE: u32 = 2 << 16;
const FRONT_FACE_ALL_BITS: u32 = 1 << 24;
const EXPORTS_DEPTH: u32 = 1;
const EXPORTS_STENCIL: u32 = 1 << 1;
const EARLY_THEN_LATE_DEPTH: u32 = 1 << 4;
const KILLS: u32 = 1 << 6;
const COVERAGE_FROM_DEPTH_EXPORT: u32 = 1 << 7;
const EXPORTS_MASK: u32 = 1 << 8;
const ALWAYS_RUNS: u32 = 3 << 9;
const DEPTH_BEFORE_SHADER: u32 = 1 << 12;
const INTRINSIC_RATE_2: u32 = 1 << 25 | 2 << 26;

/// A stage's registers and their values, in the order of their addresses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterValues {
    generation: Generation,
    pub(super) values: ArrayVec<(Register, u32), { MAX_PARAMETERS + 16 }>,
}

fn flag(is_set: bool, bits: u32) -> u32 {
    if is_set { bits } else { 0 }
}

impl RegisterValues {
    pub(super) fn empty(generation: Generation) -> Self {
        let values = ArrayVec::new();
        Self { generation, values }
    }

    pub(super) fn new(shader: &Shader<'_>) -> Self {
        let generation = shader.processor.generation;
        let blocks = shader.vgprs.clamp(1, 256).div_ceil(VGPR_GRANULE) - 1;
        let rsrc1 = blocks | ROUND_TO_EVEN_KEEP_DENORMALS | generation.pick(FIELDS).modes;
        let user_sgprs = u32::from(match shader.settings {
            StageSettings::Vertex(_) => vertex_entry::user_sgprs(generation),
            StageSettings::Fragment(_) => fragment_entry::user_sgprs(generation),
        });
        let rsrc2 =
            flag(shader.scratch_bytes != 0, SCRATCH_ENABLED) | user_sgprs << USER_SGPRS_SHIFT;
        let mut all = Self::empty(generation);
        match shader.settings {
            StageSettings::Vertex(settings) => all.set_vertex(settings, rsrc1, rsrc2),
            StageSettings::Fragment(settings) => all.set_fragment(settings, rsrc1, rsrc2),
        }
        for (register, _) in &mut all.values {
            *register = register.on(generation);
        }
        all.values.sort_unstable();
        all
    }

    fn set_vertex(&mut self, settings: &VertexSettings, rsrc1: u32, rsrc2: u32) {
        let fields = self.generation.pick(FIELDS);
        let has_index = settings.parameters.contains(&Varying::PrimitiveIndex);
        let per_vertex = settings.parameters.len() as u32 - u32::from(has_index);
        let counts = per_vertex.saturating_sub(1) << fields.output_counts[0]
            | u32::from(has_index) << fields.output_counts[1];
        let clip = u32::from(settings.clip_distances).min(8);
        let distances = (clip + u32::from(settings.cull_distances)).min(8);
        let vectors = distances.div_ceil(4);
        let extra_exports = vectors + u32::from(settings.writes_point_size);
        let low_bits = |count: u32| (1 << count) - 1;
        // Clip distances cull too, which is how points are clipped.
        let outputs =
            low_bits(clip) | low_bits(distances) << 8 | low_bits(vectors) << DISTANCE_VECTORS_SHIFT;
        let values = [
            (
                Register::SPI_SHADER_PGM_RSRC1_GS,
                rsrc1 | flag(has_index, fields.loads_primitive_index),
            ),
            (
                Register::SPI_SHADER_PGM_RSRC2_GS,
                rsrc2 | fields.loads_instance,
            ),
            (
                Register::SPI_VS_OUT_CONFIG,
                counts | flag(settings.parameters.is_empty(), fields.no_outputs),
            ),
            (Register::SPI_SHADER_IDX_FORMAT, 1),
            (
                Register::SPI_SHADER_POS_FORMAT,
                (0..=extra_exports)
                    .map(|index| FOUR_COMPONENTS << (4 * index))
                    .sum(),
            ),
            (
                Register::PA_CL_VS_OUT_CNTL,
                outputs
                    | flag(settings.writes_point_size, POINT_SIZE | MISC_VECTOR)
                    | flag(extra_exports != 0, SIDE_BUS),
            ),
            (
                Register::VGT_PRIMITIVEID_EN,
                flag(has_index, fields.primitive_index_without_reuse),
            ),
            (Register::VGT_SHADER_STAGES_EN, fields.stages),
        ];
        self.values.extend(values);
    }

    fn set_fragment(&mut self, settings: &FragmentSettings, rsrc1: u32, rsrc2: u32) {
        let fields = self.generation.pick(FIELDS);
        let (counter, [per_vertex, per_primitive]) = fields.input_counts;
        let exported = settings
            .colors
            .iter()
            .filter(|&&format| format != ExportFormat::Nothing);
        let formats: u32 = exported
            .zip(0..)
            .map(|(&format, index)| (format as u32) << (4 * index))
            .sum();
        let channels = settings
            .colors
            .iter()
            .zip(0..)
            .map(|(format, target)| u32::from(format.channels()) << (4 * target));
        let depth_format = settings.depth_format();
        // Without any export memory, the hardware would ignore the mask of a shader that discards.
        let needs_dummy =
            settings.discards && formats == 0 && depth_format == ExportFormat::Nothing;
        self.values.extend([
            (Register::SPI_SHADER_PGM_RSRC1_PS, rsrc1),
            (Register::SPI_SHADER_PGM_RSRC2_PS, rsrc2),
            (Register::CB_SHADER_MASK, channels.sum()),
        ]);
        let mut counts = 0;
        for (index, &(varying, delivery)) in
            settings.parameters.iter().enumerate().take(MAX_PARAMETERS)
        {
            let (control, shift) = match delivery {
                _ if varying == Varying::PrimitiveIndex => (fields.per_primitive, per_primitive),
                _ if varying == Varying::PointCoordinate => (POINT_SPRITE, per_vertex),
                Delivery::Interpolated => (0, per_vertex),
                Delivery::Flat => (FLAT, per_vertex),
                Delivery::PerVertex => (PER_VERTEX, per_vertex),
            };
            self.values.push((Register::input_control(index), control));
            counts += 1 << shift;
        }
        if counter != Register::SPI_PS_IN_CONTROL {
            self.values.push((counter, std::mem::take(&mut counts)));
        }
        self.values.extend([
            (Register::SPI_PS_INPUT_ENA, settings.inputs.0.into()),
            (Register::SPI_PS_INPUT_ADDR, settings.inputs.0.into()),
            (
                Register::SPI_PS_IN_CONTROL,
                counts | NO_CENTROID_SHORTCUT | FRAGMENT_WAVE32,
            ),
            (
                Register::SPI_BARYC_CNTL,
                flag(settings.per_sample, POSITION_AT_SAMPLE),
            ),
            (Register::SPI_SHADER_Z_FORMAT, depth_format as u32),
            (
                Register::SPI_SHADER_COL_FORMAT,
                formats | flag(needs_dummy, ExportFormat::R32 as u32),
            ),
            (Register::DB_SHADER_CONTROL, depth_control(settings)),
        ]);
    }
}

fn depth_control(settings: &FragmentSettings) -> u32 {
    let is_early = settings.depth_order == DepthOrder::Early;
    flag(settings.writes_depth, EXPORTS_DEPTH)
        | flag(is_early || !settings.writes_memory, EARLY_THEN_LATE_DEPTH)
        | flag(settings.discards, KILLS)
        | flag(settings.writes_coverage_alpha, COVERAGE_FROM_DEPTH_EXPORT)
        | flag(settings.writes_sample_mask, EXPORTS_MASK)
        | flag(settings.writes_memory, ALWAYS_RUNS)
        | flag(is_early, DEPTH_BEFORE_SHADER)
}
