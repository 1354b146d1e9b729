//! Samplers, as every device takes them.

use hotshade_isa::abi::SAMPLER_WORDS;

use crate::Error;

/// Names a sampler on the device that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SamplerId(pub u64);

/// A sampler, ready to be bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler {
    /// Its name.
    pub id: SamplerId,
    /// Its entry in a descriptor table.
    pub words: [u32; SAMPLER_WORDS],
}

/// What a coordinate outside the texture means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum AddressMode {
    #[default]
    ClampToEdge,
    Repeat,
    MirrorRepeat,
    ClampToBorder,
}

/// What lies beyond [`AddressMode::ClampToBorder`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum BorderColor {
    #[default]
    TransparentBlack,
    OpaqueBlack,
    OpaqueWhite,
}

impl BorderColor {
    /// Red, green, blue and alpha.
    pub fn channels(self) -> [f32; 4] {
        match self {
            Self::TransparentBlack => [0.0; 4],
            Self::OpaqueBlack => [0.0, 0.0, 0.0, 1.0],
            Self::OpaqueWhite => [1.0; 4],
        }
    }
}

/// How neighbouring texels, or levels, are combined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Filter {
    #[default]
    Nearest,
    Linear,
}

/// A test of a reference against a stored value. Bits 0, 1 and 2 of its number say whether it holds
/// when the reference is less, equal and greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Comparison {
    Never,
    Less,
    Equal,
    LessEqual,
    Greater,
    NotEqual,
    GreaterEqual,
    Always,
}

impl Comparison {
    /// All of them, by number.
    pub const ALL: [Self; 8] = {
        use Comparison::*;
        [
            Never,
            Less,
            Equal,
            LessEqual,
            Greater,
            NotEqual,
            GreaterEqual,
            Always,
        ]
    };

    /// Whether the test passes.
    #[inline]
    pub fn holds<T: PartialOrd>(self, reference: T, stored: T) -> bool {
        match reference.partial_cmp(&stored) {
            Some(order) => self as u8 >> (order as i8 + 1) & 1 != 0,
            None => matches!(self, Self::NotEqual | Self::Always),
        }
    }
}

/// How a sampler reads a texture. The default is WebGPU's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SamplerDescription {
    /// For u, v and w. Cubes ignore them.
    pub address_modes: [AddressMode; 3],
    /// What lies beyond the border.
    pub border: BorderColor,
    /// The filter where the level of detail is zero or less.
    pub mag_filter: Filter,
    /// The filter elsewhere.
    pub min_filter: Filter,
    /// The filter between levels.
    pub mip_filter: Filter,
    /// The least level of detail.
    pub min_lod: f32,
    /// The greatest level of detail.
    pub max_lod: f32,
    /// The test of a comparison sampler.
    pub comparison: Option<Comparison>,
    /// From 1. A device may filter with less.
    pub max_anisotropy: u16,
}

impl Default for SamplerDescription {
    fn default() -> Self {
        Self {
            address_modes: Default::default(),
            border: BorderColor::default(),
            mag_filter: Filter::Nearest,
            min_filter: Filter::Nearest,
            mip_filter: Filter::Nearest,
            min_lod: 0.0,
            max_lod: 32.0,
            comparison: None,
            max_anisotropy: 1,
        }
    }
}

impl SamplerDescription {
    /// The default, with `filter` within and between levels, and `mode` in every direction.
    pub fn new(filter: Filter, mode: AddressMode) -> Self {
        Self {
            address_modes: [mode; 3],
            mag_filter: filter,
            min_filter: filter,
            mip_filter: filter,
            ..Self::default()
        }
    }

    /// Checks it, as each [`Device::create_sampler`](crate::Device::create_sampler) must.
    pub fn check(&self) -> Result<(), Error> {
        let (least, greatest) = (self.min_lod, self.max_lod);
        if !(0.0..=greatest).contains(&least) {
            return Err(Error::BadSampler(format!(
                "its levels of detail must rise from zero or more, not go from {least} to {greatest}"
            )));
        }
        if self.max_anisotropy == 0 {
            return Err(Error::BadSampler("its anisotropy must be 1 or more".into()));
        }
        Ok(())
    }
}
