//! How vertex and fragment code on RDNA meets the fixed-function hardware around it.

use serde::{Deserialize, Serialize};

use super::{Numeric, TextureFormat, VertexFormat};
use crate::rdna::{ExportTarget, Features, Generation};

/// The most vertex buffers that a pipeline may have.
pub const MAX_VERTEX_BUFFERS: u32 = 32;

/// The largest offset of an attribute within its vertex.
pub const MAX_ATTRIBUTE_OFFSET: u32 = 4064;

/// The most four-word parameters that pass from one stage to the next.
pub const MAX_PARAMETERS: usize = 32;

/// The most colour targets that a pipeline may have.
pub const MAX_COLOR_TARGETS: usize = 8;

/// Where a wave finds what it must set `FLAT_SCRATCH` to, on a generation that leaves that to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScratchSgprs {
    /// Two hold the address of the scratch memory of all waves.
    pub base: u8,
    /// Holds the offset of the wave's own part.
    pub offset: u8,
}

/// The registers that a vertex wave starts with. It is a primitive shader in passthrough mode.
pub mod vertex_entry {
    use super::ScratchSgprs;
    use crate::rdna::{Features, Generation};

    /// Bits 12 to 20 count the group's vertices, and 22 to 30 its primitives.
    pub const GROUP_INFO_SGPR: u8 = 2;
    /// Bits 0 to 7 count the wave's vertices, 8 to 15 its primitives; 24 to 27 number it in its group.
    pub const WAVE_INFO_SGPR: u8 = 3;
    /// Bits 0 to 14 place the group in the attribute ring, in units of 512 bytes.
    pub const RING_OFFSET_SGPR: u8 = 5;
    /// The first user register: two hold the address of the argument block.
    pub const ARGUMENTS_SGPR: u8 = 8;
    /// Two hold the address of the vertex table.
    pub const TABLE_SGPR: u8 = 10;
    /// The draw's base vertex, or its first vertex if it has no indices.
    pub const BASE_VERTEX_SGPR: u8 = 12;
    /// The draw's first instance.
    pub const FIRST_INSTANCE_SGPR: u8 = 13;
    /// Which draw of a multi-draw this is.
    pub const DRAW_INDEX_SGPR: u8 = 14;
    /// Which view of a multiview pass this is.
    pub const VIEW_INDEX_SGPR: u8 = 15;
    /// Without [`Features::READY_SCRATCH`]. The base is in the last two user registers.
    pub const SCRATCH_SGPRS: ScratchSgprs = ScratchSgprs {
        base: 16,
        offset: 5,
    };

    /// How many user registers there are.
    pub const fn user_sgprs(generation: Generation) -> u8 {
        if generation.has(Features::READY_SCRATCH) {
            8
        } else {
            10
        }
    }

    /// A lane's primitive, ready for export.
    pub const PRIMITIVE_VGPR: u8 = 0;

    /// The number of that primitive in its instance.
    pub const fn primitive_index_vgpr(generation: Generation) -> u8 {
        generation.pick([2, 2, 1])
    }

    /// A lane's vertex, without the base vertex.
    pub const fn vertex_vgpr(generation: Generation) -> u8 {
        generation.pick([5, 5, 3])
    }

    /// That vertex's instance, without the first instance. It is the last register.
    pub const fn instance_vgpr(generation: Generation) -> u8 {
        generation.pick([8, 8, 4])
    }

    /// Where the vertex table holds the attribute ring's descriptor, its stride set for this shader.
    pub const RING_DESCRIPTOR: u32 = 0;

    /// Where the vertex table holds the descriptor of a vertex buffer.
    pub const fn buffer_descriptor(buffer: u32) -> u32 {
        16 + 16 * buffer
    }
}

/// The scalar registers that a fragment wave starts with. [`PixelInputs`] has the vector ones.
pub mod fragment_entry {
    use super::ScratchSgprs;
    use crate::rdna::{Features, Generation};

    /// The first user register: two hold the address of the argument block.
    pub const ARGUMENTS_SGPR: u8 = 0;
    /// Which view of a multiview pass this is.
    pub const VIEW_INDEX_SGPR: u8 = 2;
    /// Without [`Features::READY_SCRATCH`]. The base is in the last two user registers.
    pub const SCRATCH_SGPRS: ScratchSgprs = ScratchSgprs { base: 3, offset: 6 };

    /// How many user registers there are.
    pub const fn user_sgprs(generation: Generation) -> u8 {
        if generation.has(Features::READY_SCRATCH) {
            3
        } else {
            5
        }
    }

    /// Tells parameter loads, through `m0`, where the wave's primitives are.
    pub const fn primitive_mask_sgpr(generation: Generation) -> u8 {
        user_sgprs(generation)
    }
}

/// Where a vertex shader's input comes from. The stride is in the buffer's descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VertexAttribute {
    /// The `@location` that it feeds.
    pub location: u32,
    /// The number of its vertex buffer.
    pub buffer: u32,
    /// Where it is within a vertex, in bytes.
    pub offset: u32,
    /// How it is stored.
    pub format: VertexFormat,
    /// Whether its buffer steps with the instance, not with the vertex.
    pub per_instance: bool,
}

impl VertexAttribute {
    /// An attribute whose buffer steps with the vertex.
    pub fn new(location: u32, buffer: u32, offset: u32, format: VertexFormat) -> Self {
        Self {
            location,
            buffer,
            offset,
            format,
            per_instance: false,
        }
    }
}

/// What a fragment shader's output goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ColorTarget {
    /// The target's format.
    pub format: TextureFormat,
    /// The channels that are written, from red in bit 0.
    pub write_mask: u8,
    /// Whether blending is on, which may read an alpha that is not written.
    pub blends: bool,
}

impl ColorTarget {
    /// A target with every channel written, and no blending.
    pub fn new(format: TextureFormat) -> Self {
        Self {
            format,
            write_mask: 0xf,
            blends: false,
        }
    }

    /// Whether [`Self::blends`] can change a fragment shader's code. It can add an alpha to the export, and
    /// the hardware does not blend exports of 16-bit normalised numbers.
    pub fn depends_on_blending(self) -> bool {
        let channels = self.format.channels();
        let writes_alpha = channels.count() == 4 && self.write_mask & 1 << 3 != 0;
        let is_normalised = matches!(channels.numeric, Numeric::Unorm | Numeric::Snorm);
        !writes_alpha || (is_normalised && channels.bits[0] == 16)
    }
}

/// What a parameter of four words carries from the vertex stage to the fragment stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Varying {
    /// The first four words of a `@location`. An `f16` travels as an `f32`.
    Location(u32),
    /// The rest of a location with more than two 64-bit components.
    LocationRest(u32),
    /// Written for each primitive, not for each vertex, and after all the others.
    PrimitiveIndex,
    /// Where a fragment is in its point, from zero to one. The rasteriser makes it.
    PointCoordinate,
    /// A GLSL varying without a location, by a hash of its name and its type.
    Named(u64),
    /// Only in a request to link a vertex shader: an input of a GLSL fragment shader.
    Wanted {
        /// As in [`Self::Named`].
        name: u64,
        /// Its location in the fragment shader.
        location: u32,
        /// Whether the source gives that location.
        has_location: bool,
    },
    /// Only in a request to link a vertex shader: the type that the fragment shader reads at one of
    /// its own locations.
    WantedType(u32, super::VaryingType),
}

/// What a vertex shader needs of the hardware.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VertexSettings {
    /// The attributes that its inputs come from.
    pub attributes: Vec<VertexAttribute>,
    /// What it passes to the fragment stage, in order.
    pub parameters: Vec<Varying>,
    /// Whether the position is followed by an export with the point size in x.
    pub writes_point_size: bool,
    /// How many clip distances follow, four to an export.
    pub clip_distances: u8,
    /// How many cull distances follow those, in the same exports.
    pub cull_distances: u8,
}

impl VertexSettings {
    /// The slot of the first parameter; the others follow it. The attribute ring always has a slot for
    /// each vertex before those for each primitive, so a lone primitive index is in slot 1.
    pub fn first_slot(&self, generation: Generation) -> usize {
        let has_ring = generation.has(Features::ATTRIBUTE_RING);
        usize::from(has_ring && self.parameters == [Varying::PrimitiveIndex])
    }
}

/// The bits of `SPI_PS_INPUT_ENA`. Those that are set fill vector registers from `v0`, in order.
///
/// The hardware hangs unless at least one barycentric pair is enabled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PixelInputs(pub u16);

/// One bit of [`PixelInputs`]. The barycentric ones take two registers, i and j.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum PixelInput {
    PerspectiveSample = 0,
    PerspectiveCenter = 1,
    PerspectiveCentroid = 2,
    LinearSample = 4,
    LinearCenter = 5,
    LinearCentroid = 6,
    X = 8,
    Y = 9,
    Z = 10,
    /// The clip-space w, not its reciprocal. It needs one of the perspective inputs.
    W = 11,
    /// A float that is positive for a front face.
    FrontFace = 12,
    /// Has the sample's number in bits 8 to 11.
    Ancillary = 13,
    /// The pixel's covered samples, even when each is shaded by itself.
    SampleCoverage = 14,
    /// The pixel's column, and its row in the high half.
    WholePosition = 15,
}

impl PixelInput {
    /// Every input, in the order of their registers.
    pub const ALL: [Self; 14] = {
        use PixelInput::*;
        [
            PerspectiveSample,
            PerspectiveCenter,
            PerspectiveCentroid,
            LinearSample,
            LinearCenter,
            LinearCentroid,
            X,
            Y,
            Z,
            W,
            FrontFace,
            Ancillary,
            SampleCoverage,
            WholePosition,
        ]
    };

    /// How many vector registers it fills.
    pub fn registers(self) -> u8 {
        PixelInputs(1 << self as u16).registers()
    }
}

impl PixelInputs {
    /// Whether `input` is enabled.
    pub fn has(self, input: PixelInput) -> bool {
        self.0 >> input as u16 & 1 == 1
    }

    /// Enables `input`.
    pub fn insert(&mut self, input: PixelInput) {
        self.0 |= 1 << input as u16;
    }

    /// The first vector register of an enabled input.
    pub fn register(self, input: PixelInput) -> u8 {
        Self(self.0 & ((1 << input as u16) - 1)).registers()
    }

    /// How many vector registers they fill.
    pub fn registers(self) -> u8 {
        // The barycentric pairs count twice, and the pull model's bit three times.
        (self.0.count_ones() + (self.0 & 0x7f).count_ones() + u32::from(self.0 >> 3 & 1)) as u8
    }
}

/// A field of `SPI_SHADER_COL_FORMAT`: how an export holds a colour. The 16-bit formats have red and
/// green in the first register, and blue and alpha in the second.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum ExportFormat {
    #[default]
    Nothing = 0,
    R32 = 1,
    Rg32 = 2,
    /// Red in the first register, and alpha in the second.
    Ra32 = 3,
    Float16 = 4,
    Unorm16 = 5,
    Snorm16 = 6,
    Uint16 = 7,
    Sint16 = 8,
    Rgba32 = 9,
}

impl ExportFormat {
    /// Every format, in the order of their numbers.
    pub const ALL: [Self; 10] = {
        use ExportFormat::*;
        [
            Nothing, R32, Rg32, Ra32, Float16, Unorm16, Snorm16, Uint16, Sint16, Rgba32,
        ]
    };

    /// Whether a register holds two channels.
    pub const fn is_packed(self) -> bool {
        !matches!(
            self,
            Self::Nothing | Self::R32 | Self::Rg32 | Self::Ra32 | Self::Rgba32
        )
    }

    /// The channels that it holds, from red in bit 0.
    pub const fn channels(self) -> u8 {
        match self {
            Self::Nothing => 0,
            Self::R32 => 1,
            Self::Rg32 => 3,
            Self::Ra32 => 9,
            _ => 15,
        }
    }
}

/// How the three vertices' values of a parameter reach a fragment wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Delivery {
    /// The first vertex's, then the second's and the third's differences from it.
    Interpolated,
    /// The provoking vertex's alone.
    Flat,
    /// All three, unchanged.
    PerVertex,
}

/// When fragments meet the depth and stencil tests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum DepthOrder {
    /// As if after the shader.
    #[default]
    Late,
    /// Before the shader, which then cannot undo them.
    Early,
}

/// What a fragment shader needs of the hardware.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FragmentSettings {
    /// Its vector registers on entry.
    pub inputs: PixelInputs,
    /// What it reads as `attr0` and so on.
    pub parameters: Vec<(Varying, Delivery)>,
    /// By colour target. Exports are numbered without the targets that have none.
    pub colors: [ExportFormat; MAX_COLOR_TARGETS],
    /// Whether the first two colours are the sources of one target's blending.
    pub dual_source: bool,
    /// Whether the depth export has a depth in x.
    pub writes_depth: bool,
    /// Whether the depth export has a sample mask in z.
    pub writes_sample_mask: bool,
    /// Whether the depth export has the alpha for coverage in w.
    pub writes_coverage_alpha: bool,
    /// Whether it may leave lanes out of its exports.
    pub discards: bool,
    /// Whether it writes memory, and so must run even if its outputs do not matter.
    pub writes_memory: bool,
    /// Whether it runs for each sample.
    pub per_sample: bool,
    /// When the depth and stencil tests happen.
    pub depth_order: DepthOrder,
}

impl FragmentSettings {
    /// Where a wave with nothing to export sends its last export. From RDNA3 on there is no null
    /// target, and the export must go to one that has export memory.
    pub fn empty_export(&self, generation: Generation) -> ExportTarget {
        let has_only_depth = self.colors == [ExportFormat::Nothing; MAX_COLOR_TARGETS]
            && self.depth_format() != ExportFormat::Nothing;
        match generation.has(Features::EXPORT_FLAGS) {
            true => ExportTarget::Null,
            false if has_only_depth => ExportTarget::Depth,
            false => ExportTarget::Color(0),
        }
    }

    /// The format of the depth export: the narrowest that has its channels, as other compilers choose.
    pub fn depth_format(&self) -> ExportFormat {
        match (
            self.writes_depth,
            self.writes_sample_mask,
            self.writes_coverage_alpha,
        ) {
            (false, false, _) => ExportFormat::Nothing,
            (true, false, false) => ExportFormat::R32,
            (true, false, true) => ExportFormat::Ra32,
            (false, true, false) => ExportFormat::Uint16,
            (_, true, _) => ExportFormat::Rgba32,
        }
    }
}

/// What a graphics stage needs of the hardware.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum StageSettings {
    Vertex(VertexSettings),
    Fragment(FragmentSettings),
}
