//! What a stage's registers say, whether they come from our code object or from a driver.

use super::*;
use crate::abi::PixelInputs;
use crate::rdna::FloatMode;

impl RegisterValues {
    /// The registers of one stage that a driver has set. `read` gives the value at an address.
    pub fn of_driver(
        generation: Generation,
        is_vertex: bool,
        read: impl Fn(Register) -> u32,
    ) -> Self {
        let vertex = [
            Register::SPI_SHADER_PGM_RSRC1_GS,
            Register::SPI_SHADER_PGM_RSRC2_GS,
            Register::SPI_VS_OUT_CONFIG,
            Register::SPI_SHADER_POS_FORMAT,
            Register::PA_CL_VS_OUT_CNTL,
            Register::VGT_SHADER_STAGES_EN,
        ];
        let fragment = [
            Register::SPI_SHADER_PGM_RSRC1_PS,
            Register::SPI_SHADER_PGM_RSRC2_PS,
            Register::CB_SHADER_MASK,
            Register::SPI_PS_INPUT_ENA,
            Register::SPI_PS_INPUT_ADDR,
            Register::SPI_PS_IN_CONTROL,
            Register::SPI_BARYC_CNTL,
            Register::SPI_SHADER_Z_FORMAT,
            Register::SPI_SHADER_COL_FORMAT,
            Register::DB_SHADER_CONTROL,
        ];
        let with_value =
            |register: Register| (register.on(generation), read(register.on(generation)));
        let inputs = (0..MAX_PARAMETERS).map(Register::input_control);
        let mut values: ArrayVec<_, _> = match is_vertex {
            true => vertex.into_iter().map(with_value).collect(),
            false => fragment.into_iter().chain(inputs).map(with_value).collect(),
        };
        values.sort_unstable();
        Self { generation, values }
    }

    /// Every register that is set, at its address on the generation.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Register, u32)> {
        self.values.iter().copied()
    }

    /// The value of one of [`Register`]'s constants; zero if it is not set.
    pub fn get(&self, register: Register) -> u32 {
        let register = register.on(self.generation);
        self.iter()
            .find(|entry| entry.0 == register)
            .map_or(0, |entry| entry.1)
    }

    fn rsrc(&self) -> [u32; 2] {
        [
            self.get(Register::SPI_SHADER_PGM_RSRC1_GS)
                | self.get(Register::SPI_SHADER_PGM_RSRC1_PS),
            self.get(Register::SPI_SHADER_PGM_RSRC2_GS)
                | self.get(Register::SPI_SHADER_PGM_RSRC2_PS),
        ]
    }

    /// How many vector registers each wave gets.
    pub fn vgprs(&self) -> u32 {
        ((self.rsrc()[0] & 0x3f) + 1) * VGPR_GRANULE
    }

    /// How it treats floats, unless that is an unusual way or `clamp` lets a NaN through.
    pub fn float_mode(&self) -> Option<FloatMode> {
        let clamps_nan = self.rsrc()[0] & DX10_CLAMP != 0;
        FloatMode::of(self.rsrc()[0])
            .filter(|_| clamps_nan == self.generation.has(Features::NAN_MODES))
    }

    /// Whether waves get scratch memory.
    pub fn scratch_enabled(&self) -> bool {
        self.rsrc()[1] & SCRATCH_ENABLED != 0
    }

    /// How many user registers a wave starts with.
    pub fn user_sgprs(&self) -> u8 {
        let rsrc2 = self.rsrc()[1];
        (rsrc2 >> USER_SGPRS_SHIFT & 0x1f | flag(rsrc2 & ALL_32_USER_SGPRS != 0, 32)) as u8
    }

    /// Whether waves have 32 lanes.
    pub fn wave32(&self) -> bool {
        self.get(Register::VGT_SHADER_STAGES_EN) & VERTEX_WAVE32 != 0
            || self.get(Register::SPI_PS_IN_CONTROL) & FRAGMENT_WAVE32 != 0
    }

    /// Whether a group of vertex waves must ask for export space with `MSG_GS_ALLOC_REQ`.
    pub fn needs_allocation_message(&self) -> bool {
        self.get(Register::VGT_SHADER_STAGES_EN) & WITHOUT_MESSAGE == 0
    }

    /// Whether a vertex wave starts with its instances.
    pub fn loads_instance(&self) -> bool {
        let bits = self.generation.pick(FIELDS).loads_instance;
        self.get(Register::SPI_SHADER_PGM_RSRC2_GS) & bits == bits
    }

    /// Whether it starts with the indices of its primitives.
    pub fn loads_primitive_index(&self) -> bool {
        let least = self.generation.pick(FIELDS).loads_primitive_index;
        self.get(Register::SPI_SHADER_PGM_RSRC1_GS) & 3 << 29 >= least
    }

    /// How many position exports there are, and whether the second is that of point size and layer.
    pub fn position_exports(&self) -> (usize, bool) {
        let formats = self.get(Register::SPI_SHADER_POS_FORMAT);
        let has_misc = self.get(Register::PA_CL_VS_OUT_CNTL) & MISC_VECTOR != 0;
        (
            (formats & (FOUR_COMPONENTS * 0x1111)).count_ones() as usize,
            has_misc,
        )
    }

    /// A bit for each of the eight distances that clips, and for each that culls. A driver may leave gaps.
    pub fn distances(&self) -> [u8; 2] {
        let [clip, cull, ..] = self.get(Register::PA_CL_VS_OUT_CNTL).to_le_bytes();
        [clip, cull]
    }

    /// A bit for each four of those that are exported.
    pub fn distance_vectors(&self) -> u32 {
        self.get(Register::PA_CL_VS_OUT_CNTL) >> DISTANCE_VECTORS_SHIFT & 3
    }

    /// Whether a vertex shader chooses the layer that is drawn into.
    pub fn writes_layer(&self) -> bool {
        self.get(Register::PA_CL_VS_OUT_CNTL) & LAYER != 0
    }

    /// Whether it passes on any parameter.
    pub fn has_parameters(&self) -> bool {
        self.get(Register::SPI_VS_OUT_CONFIG) & self.generation.pick(FIELDS).no_outputs == 0
    }

    /// The inputs that have registers in a fragment wave. Only the enabled ones are filled.
    pub fn input_layout(&self) -> PixelInputs {
        PixelInputs(self.get(Register::SPI_PS_INPUT_ADDR) as u16)
    }

    /// Whether [`FrontFace`](crate::abi::PixelInput::FrontFace) is one or zero, and not a float.
    pub fn has_integer_front_face(&self) -> bool {
        self.get(Register::SPI_BARYC_CNTL) & FRONT_FACE_ALL_BITS != 0
    }

    /// Whether the hardware may skip the centroids of a wave whose pixels are all fully covered. It does
    /// so only if the centres are enabled too, and then sets the top bit of the primitive mask.
    pub fn may_skip_centroids(&self) -> bool {
        self.get(Register::SPI_PS_IN_CONTROL) & NO_CENTROID_SHORTCUT == 0
    }

    /// The format of the depth export, unless it is unknown.
    pub fn depth_format(&self) -> Option<ExportFormat> {
        ExportFormat::ALL
            .get(self.get(Register::SPI_SHADER_Z_FORMAT) as usize)
            .copied()
    }

    /// Whether that export has a stencil reference in green.
    pub fn writes_stencil(&self) -> bool {
        self.get(Register::DB_SHADER_CONTROL) & EXPORTS_STENCIL != 0
    }

    /// Whether a fragment wave has memory for any export. Without it, the wave need make none.
    pub fn has_export_memory(&self) -> bool {
        self.get(Register::SPI_SHADER_Z_FORMAT) | self.get(Register::SPI_SHADER_COL_FORMAT) != 0
    }

    /// The slots that the hardware gives each lane in the attribute ring: those for its vertex, of
    /// which there is always one, and those for its primitive.
    pub fn ring_slots(&self) -> [u32; 2] {
        let counts = self.get(Register::SPI_VS_OUT_CONFIG);
        let fields = self.generation.pick(FIELDS).output_counts;
        let [vertex, primitive] = fields.map(|first_bit| counts >> first_bit & 0x1f);
        [vertex + 1, primitive]
    }

    /// How many parameters the hardware hands to a fragment wave.
    pub fn fragment_inputs(&self) -> u32 {
        let (register, [vertex, primitive]) = self.generation.pick(FIELDS).input_counts;
        let counts = self.get(register);
        (counts >> vertex & 0x3f) + flag(primitive != vertex, counts >> primitive & 0x1f)
    }

    /// `DB_SHADER_CONTROL` for a draw with this fragment shader. RDNA3 can hang when it blends into
    /// targets of one sample, unless `OVERRIDE_INTRINSIC_RATE` is on and set to 2.
    pub fn shader_control(&self, samples: u32, blends: bool) -> u32 {
        let is_at_risk = self.generation.has(Features::EXPORT_CONFLICT_HAZARD) && samples == 1;
        self.get(Register::DB_SHADER_CONTROL) | flag(is_at_risk && blends, INTRINSIC_RATE_2)
    }

    /// The settings of a vertex shader, without its attributes and parameters.
    pub fn vertex_settings(&self) -> VertexSettings {
        let outputs = self.get(Register::PA_CL_VS_OUT_CNTL);
        let [clip, all] = self.distances().map(|mask| mask.count_ones() as u8);
        VertexSettings {
            writes_point_size: outputs & POINT_SIZE != 0,
            clip_distances: clip,
            cull_distances: all.saturating_sub(clip),
            ..VertexSettings::default()
        }
    }

    /// The settings of a fragment shader that reads `varyings`, unless an export format is unknown.
    pub fn fragment_settings(&self, varyings: &[Varying]) -> Option<FragmentSettings> {
        let mut formats = self.get(Register::SPI_SHADER_COL_FORMAT);
        let channels = self.get(Register::CB_SHADER_MASK);
        let mut colors = [ExportFormat::Nothing; MAX_COLOR_TARGETS];
        for target in (0..MAX_COLOR_TARGETS).filter(|target| channels >> (4 * target) & 15 != 0) {
            colors[target] = *ExportFormat::ALL.get(formats as usize & 15)?;
            formats >>= 4;
        }
        let delivery = |index: usize| match self.get(Register::input_control(index)) {
            control if control & PER_VERTEX == PER_VERTEX => Delivery::PerVertex,
            control if control & FLAT != 0 || varyings[index] == Varying::PrimitiveIndex => {
                Delivery::Flat
            }
            _ => Delivery::Interpolated,
        };
        let depth = |bits: u32| self.get(Register::DB_SHADER_CONTROL) & bits != 0;
        Some(FragmentSettings {
            inputs: PixelInputs(self.get(Register::SPI_PS_INPUT_ENA) as u16),
            parameters: varyings
                .iter()
                .enumerate()
                .map(|(index, &varying)| (varying, delivery(index)))
                .collect(),
            colors,
            dual_source: false,
            writes_depth: depth(EXPORTS_DEPTH),
            writes_sample_mask: depth(EXPORTS_MASK),
            writes_coverage_alpha: depth(COVERAGE_FROM_DEPTH_EXPORT),
            discards: depth(KILLS),
            writes_memory: depth(ALWAYS_RUNS),
            per_sample: self.get(Register::SPI_BARYC_CNTL) & POSITION_AT_SAMPLE != 0,
            depth_order: if depth(DEPTH_BEFORE_SHADER) {
                DepthOrder::Early
            } else {
                DepthOrder::Late
            },
        })
    }
}
