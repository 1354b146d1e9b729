//! The fixed-function state of a draw. Names and defaults are WebGPU's.

use crate::Comparison;

/// How vertices make primitives. In an indexed strip, the greatest index starts a new strip.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Topology {
    PointList,
    LineList,
    LineStrip,
    #[default]
    TriangleList,
    TriangleStrip,
}

/// The order in which a front face shows its vertices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Winding {
    #[default]
    CounterClockwise,
    Clockwise,
}

/// A side of a triangle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Face {
    Front,
    Back,
}

/// Where clip space lands in the targets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewport {
    /// The top left corner, in pixels.
    pub origin: [f32; 2],
    /// The width and the height.
    pub size: [f32; 2],
    /// The depths that 0 and 1 become.
    pub depths: [f32; 2],
}

/// A rectangle of pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rectangle {
    /// The top left pixel.
    pub origin: [u32; 2],
    /// The width and the height.
    pub size: [u32; 2],
}

/// What is added to a triangle's depth.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthBias {
    /// In the smallest steps of the depth format.
    pub constant: i32,
    /// Times the greatest change of depth from one pixel to the next.
    pub slope: f32,
    /// Unless it is zero, the bound on the sum.
    pub clamp: f32,
}

/// What happens to a stencil value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum StencilOperation {
    #[default]
    Keep,
    Zero,
    Replace,
    Invert,
    IncrementClamp,
    DecrementClamp,
    IncrementWrap,
    DecrementWrap,
}

/// The stencil test of one face.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StencilFace {
    /// Compares the reference with the stored value.
    pub comparison: Comparison,
    /// If that fails.
    pub fail: StencilOperation,
    /// If that passes and the depth test fails.
    pub depth_fail: StencilOperation,
    /// If both pass.
    pub pass: StencilOperation,
}

impl Default for StencilFace {
    fn default() -> Self {
        let keep = StencilOperation::Keep;
        Self {
            comparison: Comparison::Always,
            fail: keep,
            depth_fail: keep,
            pass: keep,
        }
    }
}

/// What a colour is multiplied by. `Second` is the second source of dual-source blending.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum BlendFactor {
    Zero,
    One,
    Source,
    OneMinusSource,
    SourceAlpha,
    OneMinusSourceAlpha,
    Destination,
    OneMinusDestination,
    DestinationAlpha,
    OneMinusDestinationAlpha,
    SourceAlphaSaturated,
    Constant,
    OneMinusConstant,
    Second,
    OneMinusSecond,
    SecondAlpha,
    OneMinusSecondAlpha,
}

/// How the two products are combined. `Min` and `Max` ignore the factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum BlendOperation {
    Add,
    Subtract,
    ReverseSubtract,
    Min,
    Max,
}

/// How some channels are blended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct BlendEquation {
    pub source: BlendFactor,
    pub destination: BlendFactor,
    pub operation: BlendOperation,
}

/// How a colour meets the one in its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Blend {
    pub color: BlendEquation,
    pub alpha: BlendEquation,
}

impl Blend {
    /// The sum of the two products, in every channel.
    pub fn add(source: BlendFactor, destination: BlendFactor) -> Self {
        let equation = BlendEquation {
            source,
            destination,
            operation: BlendOperation::Add,
        };
        Self {
            color: equation,
            alpha: equation,
        }
    }

    /// Every factor that it names.
    pub fn factors(self) -> [BlendFactor; 4] {
        [
            self.color.source,
            self.color.destination,
            self.alpha.source,
            self.alpha.destination,
        ]
    }
}

/// All the fixed-function state that belongs to no attachment.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RenderState {
    /// How vertices make primitives.
    pub topology: Topology,
    /// Which triangles are front faces.
    pub front_face: Winding,
    /// Which triangles are dropped.
    pub cull: Option<Face>,
    /// Whether only the edges of a triangle are drawn.
    pub outlines: bool,
    /// Whether depths outside 0 to 1 are clamped, not clipped.
    pub unclipped_depth: bool,
    /// Without one, the whole of the targets and the depths 0 to 1.
    pub viewport: Option<Viewport>,
    /// The pixels that may be drawn.
    pub scissor: Option<Rectangle>,
    /// Compares a fragment's depth with the stored one.
    pub depth_test: Comparison,
    /// Whether a depth that passes is stored.
    pub depth_write: bool,
    /// What is added to a triangle's depth.
    pub depth_bias: DepthBias,
    /// The stencil test of front faces, points and lines, and that of back faces.
    pub stencil: [StencilFace; 2],
    /// The bits that the stencil test compares.
    pub stencil_read_mask: u8,
    /// The bits that it may change.
    pub stencil_write_mask: u8,
    /// What it compares with, and what `Replace` writes.
    pub stencil_reference: u8,
    /// The value of [`BlendFactor::Constant`].
    pub blend_constant: [f32; 4],
    /// The samples that may be drawn.
    pub sample_mask: u32,
    /// Whether the first colour's alpha decides how many samples are drawn.
    pub alpha_to_coverage: bool,
    /// The view of a multiview pass: what shaders are told, and the layer of each attachment that has several.
    pub view_index: u32,
}

impl Default for RenderState {
    fn default() -> Self {
        Self {
            topology: Topology::default(),
            front_face: Winding::default(),
            cull: None,
            outlines: false,
            unclipped_depth: false,
            viewport: None,
            scissor: None,
            depth_test: Comparison::Always,
            depth_write: false,
            depth_bias: DepthBias::default(),
            stencil: Default::default(),
            stencil_read_mask: !0,
            stencil_write_mask: !0,
            stencil_reference: 0,
            blend_constant: [0.0; 4],
            sample_mask: !0,
            alpha_to_coverage: false,
            view_index: 0,
        }
    }
}
