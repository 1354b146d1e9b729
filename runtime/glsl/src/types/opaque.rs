//! The types of textures, samplers and images.

use std::fmt;

use naga::{ImageDimension, StorageFormat};

use super::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// `sampler2D`: a texture and a sampler in one.
    Combined,
    Texture,
    Sampler,
    Image,
    /// A texture that is read at the fragment's own pixel.
    SubpassInput,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dimension {
    D1,
    D2,
    D3,
    Cube,
    /// Its coordinates count texels.
    Rectangle,
    Buffer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Opaque {
    pub class: Class,
    /// That of its texels.
    pub scalar: Scalar,
    pub dimension: Dimension,
    pub is_multisampled: bool,
    pub is_arrayed: bool,
    pub is_shadow: bool,
}

const SCALARS: [(&str, Scalar); 3] = [("u", Scalar::U32), ("i", Scalar::I32), ("", Scalar::F32)];
const CLASSES: [(&str, Class); 5] = [
    ("sampler", Class::Combined),
    ("sampler", Class::Sampler),
    ("texture", Class::Texture),
    ("image", Class::Image),
    ("subpassInput", Class::SubpassInput),
];
const DIMENSIONS: [(&str, Dimension); 6] = [
    ("1D", Dimension::D1),
    ("2DRect", Dimension::Rectangle),
    ("2D", Dimension::D2),
    ("3D", Dimension::D3),
    ("Cube", Dimension::Cube),
    ("Buffer", Dimension::Buffer),
];

/// Takes `prefix` off `text`, if it is there.
pub fn take(text: &mut &str, prefix: &str) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

/// Takes the first of `choices` that `text` starts with.
pub fn take_one<T: Copy>(text: &mut &str, choices: &[(&str, T)]) -> Option<T> {
    choices
        .iter()
        .find(|(prefix, _)| take(text, prefix))
        .map(|&(_, value)| value)
}

impl Dimension {
    pub fn take(text: &mut &str) -> Option<Self> {
        take_one(text, &DIMENSIONS)
    }
}

impl Opaque {
    pub fn parse(mut name: &str) -> Option<Self> {
        let name = &mut name;
        let scalar = if name.starts_with("image") {
            Scalar::F32
        } else {
            take_one(name, &SCALARS)?
        };
        let (class, dimension) = match (take_one(name, &CLASSES)?, Dimension::take(name)) {
            (Class::SubpassInput, None) => (Class::SubpassInput, Dimension::D2),
            (Class::Combined, None) if scalar == Scalar::F32 => (Class::Sampler, Dimension::D2),
            (Class::SubpassInput, _) | (_, None) => return None,
            (class, Some(dimension)) => (class, dimension),
        };
        let is_multisampled =
            class != Class::Sampler && dimension == Dimension::D2 && take(name, "MS");
        let has_arrays = matches!(dimension, Dimension::D1 | Dimension::D2 | Dimension::Cube);
        let is_arrayed = has_arrays
            && !matches!(class, Class::Sampler | Class::SubpassInput)
            && take(name, "Array");
        let compares = matches!(class, Class::Combined | Class::Sampler) && scalar == Scalar::F32;
        let is_shadow =
            compares && !is_multisampled && dimension != Dimension::D3 && take(name, "Shadow");
        name.is_empty().then_some(Self {
            class,
            scalar,
            dimension,
            is_multisampled,
            is_arrayed,
            is_shadow,
        })
    }

    /// The faces of a cube that is a storage image are layers.
    fn is_layered_cube(self) -> bool {
        self.class == Class::Image && self.dimension == Dimension::Cube
    }

    pub fn has_layers(self) -> bool {
        self.is_arrayed || self.is_layered_cube()
    }

    pub fn naga_dimension(self) -> ImageDimension {
        match self.dimension {
            Dimension::D1 | Dimension::Buffer => ImageDimension::D1,
            Dimension::D3 => ImageDimension::D3,
            Dimension::Cube if !self.is_layered_cube() => ImageDimension::Cube,
            _ => ImageDimension::D2,
        }
    }

    /// How many coordinates address a point of one layer.
    pub fn axes(self) -> u8 {
        match self.naga_dimension() {
            ImageDimension::D1 => 1,
            ImageDimension::D2 => 2,
            ImageDimension::D3 | ImageDimension::Cube => 3,
        }
    }

    pub fn has_levels(self) -> bool {
        matches!(self.class, Class::Combined | Class::Texture)
            && !self.is_multisampled
            && !matches!(self.dimension, Dimension::Rectangle | Dimension::Buffer)
    }
}

impl fmt::Display for Opaque {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn name<T: PartialEq>(names: &[(&'static str, T)], value: T) -> &'static str {
            names
                .iter()
                .find(|(_, known)| *known == value)
                .map_or("", |(name, _)| name)
        }
        let has_dimension = !matches!(self.class, Class::Sampler | Class::SubpassInput);
        let parts = [
            (true, name(&SCALARS, self.scalar)),
            (true, name(&CLASSES, self.class)),
            (has_dimension, name(&DIMENSIONS, self.dimension)),
            (self.is_multisampled, "MS"),
            (self.is_arrayed, "Array"),
            (self.is_shadow, "Shadow"),
        ];
        parts
            .iter()
            .filter(|(is_there, _)| *is_there)
            .try_for_each(|(_, part)| f.write_str(part))
    }
}

/// The format that a layout qualifier names.
pub fn image_format(name: &str) -> Option<StorageFormat> {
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
