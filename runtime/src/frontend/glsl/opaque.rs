//! GLSL's texture, sampler and image types, and the names of the functions that take them.

use naga::{ImageDimension, ScalarKind, StorageFormat};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Class {
    /// `sampler2D`: a texture and a sampler in one.
    Combined,
    Texture,
    Sampler,
    Image,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct OpaqueType {
    pub class: Class,
    pub kind: ScalarKind,
    pub dimension: ImageDimension,
    pub arrayed: bool,
    pub multisampled: bool,
    pub shadow: bool,
}

/// Takes `prefix` off `text`, if it is there.
fn take(text: &mut &str, prefix: &str) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

fn take_one<T: Copy>(text: &mut &str, choices: &[(&str, T)]) -> Option<T> {
    let found = choices.iter().find(|(prefix, _)| take(text, prefix));
    found.map(|&(_, value)| value)
}

impl OpaqueType {
    pub fn parse(mut name: &str) -> Option<Self> {
        let name = &mut name;
        let kinds = [("u", ScalarKind::Uint), ("i", ScalarKind::Sint)];
        let kind = (!name.starts_with("image")).then(|| take_one(name, &kinds));
        let classes = [
            ("sampler", Class::Combined),
            ("texture", Class::Texture),
            ("image", Class::Image),
        ];
        let mut class = take_one(name, &classes)?;
        let dimensions = [
            ("1D", ImageDimension::D1),
            ("2D", ImageDimension::D2),
            ("3D", ImageDimension::D3),
            ("Cube", ImageDimension::Cube),
        ];
        let dimension = take_one(name, &dimensions);
        if dimension.is_none() {
            let is_bare = class == Class::Combined && kind.flatten().is_none();
            class = is_bare.then_some(Class::Sampler)?;
        }
        let parsed = Self {
            class,
            kind: kind.flatten().unwrap_or(ScalarKind::Float),
            dimension: dimension.unwrap_or(ImageDimension::D2),
            multisampled: dimension.is_some() && take(name, "MS"),
            arrayed: dimension.is_some() && take(name, "Array"),
            shadow: take(name, "Shadow"),
        };
        name.is_empty().then_some(parsed)
    }

    /// How many coordinates address a point of one layer.
    pub fn axes(self) -> u32 {
        match self.dimension {
            ImageDimension::D1 => 1,
            ImageDimension::D2 => 2,
            ImageDimension::Cube if self.class == Class::Image => 2,
            ImageDimension::D3 | ImageDimension::Cube => 3,
        }
    }

    /// The faces of a cube that is a storage image are layers.
    pub fn has_layers(self) -> bool {
        self.arrayed || (self.class == Class::Image && self.dimension == ImageDimension::Cube)
    }

    /// The components of its size.
    pub fn size_axes(self) -> u32 {
        let is_cube = self.dimension == ImageDimension::Cube;
        (if is_cube { 2 } else { self.axes() }) + u32::from(self.arrayed)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Level {
    Implicit,
    Explicit,
    Gradient,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operation {
    Sample { projects: bool, level: Level },
    Gather,
    Fetch,
    Size,
    Levels,
    Samples,
    Load,
    Store,
    Atomic(naga::AtomicFunction),
}

/// A built-in function whose first parameter is opaque.
#[derive(Clone, Copy)]
pub(super) struct TextureFunction {
    pub operation: Operation,
    pub has_offset: bool,
    pub is_for_images: bool,
}

impl TextureFunction {
    pub fn parse(mut name: &str) -> Option<Self> {
        let name = &mut name;
        let is_for_images = name.starts_with("image");
        let plain = [
            ("textureGather", Operation::Gather),
            ("texelFetch", Operation::Fetch),
            ("textureSize", Operation::Size),
            ("imageSize", Operation::Size),
            ("textureQueryLevels", Operation::Levels),
            ("textureSamples", Operation::Samples),
            ("imageLoad", Operation::Load),
            ("imageStore", Operation::Store),
        ];
        let operation = if let Some(operation) = take_one(name, &plain) {
            operation
        } else if take(name, "imageAtomic") {
            Operation::Atomic(atomic_function(std::mem::take(name))?)
        } else if take(name, "texture") {
            let levels = [("Lod", Level::Explicit), ("Grad", Level::Gradient)];
            Operation::Sample {
                projects: take(name, "Proj"),
                level: take_one(name, &levels).unwrap_or(Level::Implicit),
            }
        } else {
            return None;
        };
        let may_have_offset = matches!(
            operation,
            Operation::Sample { .. } | Operation::Gather | Operation::Fetch
        );
        let has_offset = may_have_offset && take(name, "Offset");
        name.is_empty().then_some(Self {
            operation,
            has_offset,
            is_for_images,
        })
    }
}

/// From what follows `atomic` in a name. `CompSwap` still lacks its comparand.
pub(super) fn atomic_function(suffix: &str) -> Option<naga::AtomicFunction> {
    use naga::AtomicFunction::*;
    Some(match suffix {
        "Add" => Add,
        "Min" => Min,
        "Max" => Max,
        "And" => And,
        "Or" => InclusiveOr,
        "Xor" => ExclusiveOr,
        "Exchange" | "CompSwap" => Exchange { compare: None },
        _ => return None,
    })
}

/// The format that a layout qualifier names.
pub(super) fn image_format(name: &str) -> Option<StorageFormat> {
    use StorageFormat::*;
    const SUFFIXES: [&str; 5] = ["", "_snorm", "f", "i", "ui"];
    #[rustfmt::skip]
    const FORMATS: [(&str, [Option<StorageFormat>; 5]); 11] = [
        ("r8", [Some(R8Unorm), Some(R8Snorm), None, Some(R8Sint), Some(R8Uint)]),
        ("rg8", [Some(Rg8Unorm), Some(Rg8Snorm), None, Some(Rg8Sint), Some(Rg8Uint)]),
        ("rgba8", [Some(Rgba8Unorm), Some(Rgba8Snorm), None, Some(Rgba8Sint), Some(Rgba8Uint)]),
        ("r16", [Some(R16Unorm), Some(R16Snorm), Some(R16Float), Some(R16Sint), Some(R16Uint)]),
        ("rg16", [Some(Rg16Unorm), Some(Rg16Snorm), Some(Rg16Float), Some(Rg16Sint), Some(Rg16Uint)]),
        ("rgba16", [Some(Rgba16Unorm), Some(Rgba16Snorm), Some(Rgba16Float), Some(Rgba16Sint), Some(Rgba16Uint)]),
        ("r32", [None, None, Some(R32Float), Some(R32Sint), Some(R32Uint)]),
        ("rg32", [None, None, Some(Rg32Float), Some(Rg32Sint), Some(Rg32Uint)]),
        ("rgba32", [None, None, Some(Rgba32Float), Some(Rgba32Sint), Some(Rgba32Uint)]),
        ("rgb10_a2", [Some(Rgb10a2Unorm), None, None, None, Some(Rgb10a2Uint)]),
        ("r11f_g11f_b10", [None, None, Some(Rg11b10Ufloat), None, None]),
    ];
    FORMATS.iter().find_map(|(channels, formats)| {
        let suffix = name.strip_prefix(channels)?;
        formats[SUFFIXES.iter().position(|known| *known == suffix)?]
    })
}
