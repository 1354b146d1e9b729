//! Where the translator meets the ABI, the convention by which a launch hands a shader its inputs.
//!
//! The translator asks for things by what they are: the descriptor of this binding, the size of that
//! texture, the base vertex. A back end's `abi` module answers from the [`Description`] in the options,
//! as `radv_nir_lower_abi` does in Mesa. It answers at once, in ordinary IR, so that what it builds is
//! folded and numbered with the rest and no second pass is needed.

use hotshade_isa::abi::{
    BUFFER_LENGTH_WORD, BindingLayout, BindingPlace, ColorTarget, Description, ExportFormat,
    FragmentSettings, PipelineLayout, TEXTURE_LEVELS_WORD, TEXTURE_SIZE_WORD, VertexSettings,
};

use crate::builder::{Builder, ImageRequest};
use crate::ir::{Address, Buffer, MemoryId, Op, Value};

/// What a shader can ask about a texture.
#[derive(Clone, Copy)]
pub enum TextureProperty {
    /// The size of its first level along an axis. The third of an array counts its layers or cubes.
    Size(u32),
    /// Its number of levels, or of samples if it has several.
    Levels,
}

/// What every back end answers.
pub trait Abi {
    /// Builds a texture built-in. Gives four words of texel, or the result of a comparison first.
    fn image(&self, b: &mut Builder, request: &ImageRequest) -> [Value; 4];

    /// A property of the request's texture.
    fn texture_property(
        &self,
        b: &mut Builder,
        request: &ImageRequest,
        property: TextureProperty,
    ) -> Value;

    /// The vertex and fragment stages, if the target has them.
    fn graphics(&self) -> Option<(&dyn VertexStage, &dyn FragmentStage)>;
}

/// Where in its pixel a fragment's inputs are interpolated.
#[derive(Clone, Copy)]
pub enum SamplePoint {
    Center,
    Centroid,
    Sample,
}

/// What the rasteriser knows about a fragment.
#[derive(Clone, Copy)]
pub enum PixelValue {
    /// A component of `@builtin(position)`.
    Position(usize),
    FrontFacing,
    SampleIndex,
    /// The samples of the pixel that the primitive covers.
    Coverage,
}

/// The words of one output, in the form in which the hardware takes them.
pub type ExportWords = [Option<Value>; 4];

/// What a fragment shader has computed.
#[derive(Default)]
pub struct FragmentOutputs {
    pub depth: Option<Value>,
    pub sample_mask: Option<Value>,
    /// The alpha that decides which samples are covered.
    pub coverage_alpha: Option<Value>,
    /// By location. A second blend source follows the first.
    pub colors: [Option<ExportWords>; hotshade_isa::abi::MAX_COLOR_TARGETS],
}

/// How a vertex shader meets the fixed-function hardware. A *parameter* is a slot of four words that
/// passes from it to the fragment shader.
pub trait VertexStage {
    /// Starts a vertex shader, and opens a construct for the lanes that have a vertex.
    fn begin_vertex(&self, b: &mut Builder, settings: &VertexSettings);

    /// Whether parameters are written before the position, or after it.
    fn writes_parameters_first(&self) -> bool;

    fn write_parameter(&self, b: &mut Builder, parameter: usize, words: &[Value]);

    /// `rows` has the position, then the point size if any, then the distances, four to a row.
    fn write_position(&self, b: &mut Builder, rows: &[&[Value]]);
}

/// How a fragment shader meets the fixed-function hardware.
pub trait FragmentStage {
    fn pixel_value(&self, b: &mut Builder, value: PixelValue) -> Value;

    /// The weights of a primitive's second and third vertex.
    fn barycentrics(&self, b: &mut Builder, is_perspective: bool, point: SamplePoint)
    -> [Value; 2];

    /// `covers` says whether this colour's alpha decides the coverage.
    fn pack_color(
        &self,
        b: &mut Builder,
        target: ColorTarget,
        covers: bool,
        color: [Value; 4],
    ) -> (ExportFormat, Option<ExportWords>);

    /// Ends a fragment shader, and notes in `settings` what it writes.
    fn end_fragment(
        &self,
        b: &mut Builder,
        outputs: FragmentOutputs,
        settings: &mut FragmentSettings,
    );
}

/// The descriptor tables of a pipeline, one for each bind group.
#[derive(Default)]
pub struct Tables {
    pub description: Description,
    places: Vec<BindingPlace>,
}

impl Tables {
    pub fn lay_out(&mut self, description: &Description, layout: &PipelineLayout) {
        self.description = *description;
        self.places.clear();
        description.lay_out(layout, &mut self.places);
    }

    /// The layout's entry for a binding, and its number among all of them.
    pub fn find(&self, group: u32, binding: u32) -> Option<(u32, BindingLayout)> {
        let number = |place: &BindingPlace| (place.layout.group, place.layout.binding);
        let index = self
            .places
            .binary_search_by_key(&(group, binding), number)
            .ok()?;
        Some((index as u32, self.places[index].layout))
    }

    /// Where a buffer's descriptor and its dynamic offset are.
    pub fn place(&self, buffer: Buffer) -> BindingPlace {
        self.places[buffer.binding as usize]
    }

    /// A value that names element `index` of a binding array. Zero names the first.
    pub fn element(&self, b: &mut Builder, binding: u32, index: Value) -> Value {
        let kind = self.places[binding as usize].layout.kind;
        b.binary_with(Op::IMul, index, self.description.entry_bytes(kind))
    }

    /// A value that names the descriptor of an [element](Self::element) within its group.
    pub fn descriptor(&self, b: &mut Builder, binding: u32, element: Value) -> Value {
        b.binary_with(
            Op::IAdd,
            element,
            self.places[binding as usize].table_offset,
        )
    }

    /// The length of an element of an array of buffers.
    pub fn buffer_bytes(&self, b: &mut Builder, buffer: Buffer, descriptor: Value) -> Value {
        let group = self.place(buffer).layout.group;
        descriptor_word(b, group as u8, descriptor, BUFFER_LENGTH_WORD)
    }
}

/// Loads word `index` of a descriptor. All active lanes must agree on which that is.
pub fn descriptor_word(b: &mut Builder, group: u8, descriptor: Value, index: u32) -> Value {
    let (base, offset) = match b.func.bits(descriptor) {
        Some(offset) => (Value::ZERO, offset),
        None => (descriptor, 0),
    };
    let memory = MemoryId::of_table(group);
    b.load(
        Address {
            memory,
            base,
            offset,
        }
        .plus(4 * index),
        None,
        offset,
    )
}

impl TextureProperty {
    /// Loads it from the request's texture under Hotshade's own ABI, whose entries hold it as it is.
    pub fn load(self, b: &mut Builder, request: &ImageRequest) -> Value {
        let word = match self {
            Self::Size(axis) => TEXTURE_SIZE_WORD + axis,
            Self::Levels => TEXTURE_LEVELS_WORD,
        };
        descriptor_word(b, request.access.texture_group, request.texture, word)
    }
}
