//! Textures, their regions and their views, as every device takes them.

use hotshade_isa::abi::{self, Packing, TEXTURE_WORDS, TextureFormat, ViewDimension};

use crate::Error;

/// The greatest width and height of a 1D or 2D texture.
pub const MAX_TEXTURE_SIZE: u32 = 16384;

/// The most layers of a texture, and the greatest size of a 3D one in any direction.
pub const MAX_TEXTURE_DEPTH: u32 = 2048;

/// Names a texture on the device that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureId(pub u64);

/// Names a view on the device that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ViewId(pub u64);

/// A view of a texture, ready to be bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    /// Its name.
    pub id: ViewId,
    /// Its entry in a descriptor table.
    pub words: [u32; TEXTURE_WORDS],
}

/// The shape of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum TextureDimension {
    D1,
    D2,
    D3,
}

/// A part of each texel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Aspect {
    /// A shader sees the depth of a format that has both depth and stencil.
    #[default]
    All,
    Depth,
    Stencil,
}

impl Aspect {
    /// The format in which this aspect of `format` is stored, if it has the aspect.
    pub fn of(self, format: TextureFormat) -> Option<TextureFormat> {
        use Packing::{Depth, DepthStencil, Stencil};
        match (self, format.channels().packing) {
            (Self::Stencil, Stencil | DepthStencil) => Some(TextureFormat::Stencil8),
            (Self::All | Self::Depth, DepthStencil) => Some(TextureFormat::Depth32Float),
            (Self::All, _) | (Self::Depth, Depth) => Some(format),
            _ => None,
        }
    }
}

/// A texture's shape and format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureDescription {
    /// Its shape.
    pub dimension: TextureDimension,
    /// Its format.
    pub format: TextureFormat,
    /// Width, height, and then the depth of a 3D texture or the layers of another.
    pub size: [u32; 3],
    /// Its mip levels.
    pub levels: u32,
    /// The samples of each texel: 1, 2, 4 or 8.
    pub samples: u32,
}

/// A box of texels in one level. On the host they follow each other without gaps: sample by sample,
/// then along x, y and z, in whole blocks if they are compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// The mip level.
    pub level: u32,
    /// A format with both depth and stencil needs one of them here.
    pub aspect: Aspect,
    /// The first texel. The third number is its layer, unless the texture is 3D.
    pub origin: [u32; 3],
    /// How many texels it spans.
    pub size: [u32; 3],
}

/// The part of a texture that a shader or a render pass sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct ViewDescription {
    pub dimension: ViewDimension,
    /// The texture's format, its twin with or without sRGB, or that of the aspect.
    pub format: TextureFormat,
    pub aspect: Aspect,
    pub first_level: u32,
    pub levels: u32,
    /// A cube takes six layers, and a 3D texture has one.
    pub first_layer: u32,
    pub layers: u32,
}

/// Fails with the message of the first rule that does not hold.
fn check_rules(rules: &[(bool, &str)], error: fn(String) -> Error) -> Result<(), Error> {
    let broken = rules.iter().find(|rule| !rule.0);
    broken.map_or(Ok(()), |rule| Err(error(rule.1.to_owned())))
}

fn fits(first: u32, count: u32, total: u32) -> bool {
    first.checked_add(count).is_some_and(|end| end <= total)
}

impl TextureDescription {
    /// A texture with one level and one sample.
    pub fn new(dimension: TextureDimension, format: TextureFormat, size: [u32; 3]) -> Self {
        Self {
            dimension,
            format,
            size,
            levels: 1,
            samples: 1,
        }
    }

    /// Its layers; one if it is 3D.
    pub fn layers(&self) -> u32 {
        if self.dimension == TextureDimension::D3 {
            1
        } else {
            self.size[2]
        }
    }

    /// The size of `level`, in the manner of [`Self::size`].
    pub fn level_size(&self, level: u32) -> [u32; 3] {
        let [width, height, depth] = self.size.map(|size| size.unbounded_shr(level).max(1));
        match self.dimension {
            TextureDimension::D3 => [width, height, depth],
            _ => [width, height, self.size[2]],
        }
    }

    /// All of `level`.
    pub fn region(&self, level: u32) -> Region {
        Region {
            level,
            aspect: Aspect::All,
            origin: [0; 3],
            size: self.level_size(level),
        }
    }

    /// A view of all its levels, and of as many layers as `dimension` takes.
    pub fn view(&self, dimension: ViewDimension) -> ViewDescription {
        ViewDescription {
            dimension,
            format: self.format,
            aspect: Aspect::All,
            first_level: 0,
            levels: self.levels,
            first_layer: 0,
            layers: match dimension {
                ViewDimension::Cube => 6,
                _ if dimension.is_array() => self.layers(),
                _ => 1,
            },
        }
    }

    /// Checks it, as each [`Device::create_texture`](crate::Device::create_texture) must.
    pub fn check(&self) -> Result<(), Error> {
        use TextureDimension::*;
        let [width, height, depth] = self.size;
        let limits = match self.dimension {
            D1 => [MAX_TEXTURE_SIZE, 1, MAX_TEXTURE_DEPTH],
            D2 => [MAX_TEXTURE_SIZE, MAX_TEXTURE_SIZE, MAX_TEXTURE_DEPTH],
            D3 => [MAX_TEXTURE_DEPTH; 3],
        };
        if !(0..3).all(|axis| (1..=limits[axis]).contains(&self.size[axis])) {
            let size = self.size;
            return Err(Error::BadTexture(format!(
                "its size {size:?} is not from 1 to {limits:?}"
            )));
        }
        let longest = width.max(height).max(depth / self.layers());
        let block = self.format.channels().block_size();
        let is_simple = self.dimension == D2 && self.levels == 1 && block == 1;
        let rules = [
            (
                (1..=longest.ilog2() + 1).contains(&self.levels),
                "it has no level, or more than its size allows",
            ),
            (
                matches!(self.samples, 1 | 2 | 4 | 8),
                "it must have 1, 2, 4 or 8 samples",
            ),
            (
                self.samples == 1 || is_simple,
                "only an uncompressed 2D texture of one level can have several samples",
            ),
            (
                width % block == 0 && height % block == 0,
                "its width and height are not whole blocks",
            ),
        ];
        check_rules(&rules, Error::BadTexture)
    }

    /// Checks that `region` is inside the texture and takes `bytes`, and gives the format of its aspect.
    pub fn check_region(&self, region: &Region, bytes: usize) -> Result<TextureFormat, Error> {
        let format = self.format_of(region.aspect).map_err(Error::BadRegion)?;
        let block = format.channels().block_size();
        let limits = self.level_size(region.level);
        let Region { origin, size, .. } = *region;
        let blocks = [block, block, 1];
        let is_inside = |axis: usize| {
            fits(
                origin[axis],
                size[axis],
                limits[axis].next_multiple_of(blocks[axis]),
            )
        };
        let is_whole = |axis: usize| {
            let end = origin[axis].wrapping_add(size[axis]);
            origin[axis] % block == 0 && (end % block == 0 || end == limits[axis])
        };
        let has_two_planes = self.format.channels().packing == Packing::DepthStencil;
        let rules = [
            (region.level < self.levels, "the texture lacks its level"),
            (
                !has_two_planes || region.aspect != Aspect::All,
                "it must name either depth or stencil",
            ),
            ((0..3).all(is_inside), "it is not inside its level"),
            ((0..2).all(is_whole), "it is not made of whole blocks"),
        ];
        check_rules(&rules, Error::BadRegion)?;
        let needed = self.region_bytes(region);
        if needed != bytes as u64 {
            return Err(Error::BadRegion(format!(
                "it takes {needed} bytes, not {bytes}"
            )));
        }
        Ok(format)
    }

    /// How many bytes `region` takes on the host.
    pub fn region_bytes(&self, region: &Region) -> u64 {
        let channels = region
            .aspect
            .of(self.format)
            .unwrap_or(self.format)
            .channels();
        let ([width, height, depth], block) = (region.size, channels.block_size());
        let factors = [
            width.div_ceil(block),
            height.div_ceil(block),
            depth,
            self.samples,
            channels.bytes(),
        ];
        factors
            .into_iter()
            .map(u64::from)
            .fold(1, u64::saturating_mul)
    }

    /// Checks that the texture can have `view`, and gives the format in which a shader sees it.
    pub fn check_view(&self, view: &ViewDescription) -> Result<TextureFormat, Error> {
        use ViewDimension::*;
        let stored = self.format_of(view.aspect).map_err(Error::BadView)?;
        let seen = view.aspect.of(view.format);
        let class = |format: TextureFormat| match format {
            TextureFormat::Depth24Plus => TextureFormat::Depth32Float,
            _ => format.without_srgb(),
        };
        let dimension = match view.dimension {
            D1 | D1Array => TextureDimension::D1,
            D3 => TextureDimension::D3,
            _ => TextureDimension::D2,
        };
        let unit = if view.dimension.is_cube() { 6 } else { 1 };
        let rules = [
            (
                seen.map(class) == Some(class(stored)),
                "its format differs from the texture's by more than sRGB",
            ),
            (
                dimension == self.dimension,
                "its dimension is not the texture's",
            ),
            (
                view.dimension.is_multisampled() == (self.samples > 1),
                "it must be multisampled exactly if the texture is",
            ),
            (
                view.levels > 0 && fits(view.first_level, view.levels, self.levels),
                "its levels are none, or not the texture's",
            ),
            (
                view.layers > 0 && fits(view.first_layer, view.layers, self.layers()),
                "its layers are none, or not the texture's",
            ),
            (
                view.layers.is_multiple_of(unit)
                    && (view.dimension.is_array() || view.layers == unit),
                "its dimension takes another number of layers",
            ),
            (
                unit == 1 || self.size[0] == self.size[1],
                "the faces of a cube must be square",
            ),
        ];
        check_rules(&rules, Error::BadView)?;
        Ok(seen.unwrap_or(stored))
    }

    fn format_of(&self, aspect: Aspect) -> Result<TextureFormat, String> {
        let missing = || format!("{} has no aspect {aspect:?}", self.format.name());
        aspect.of(self.format).ok_or_else(missing)
    }

    /// The table entry of `view`: the target's own words, then those that answer queries.
    pub fn view_words(
        &self,
        view: &ViewDescription,
        target_words: [u32; 8],
    ) -> [u32; TEXTURE_WORDS] {
        let [width, height, depth] = self.level_size(view.first_level);
        let third = match view.dimension {
            ViewDimension::D3 => depth,
            dimension if dimension.is_cube() => view.layers / 6,
            _ => view.layers,
        };
        let mut words = [0; TEXTURE_WORDS];
        words[..8].copy_from_slice(&target_words);
        words[abi::TEXTURE_SIZE_WORD as usize..][..3].copy_from_slice(&[width, height, third]);
        words[abi::TEXTURE_LEVELS_WORD as usize] = view.levels.max(self.samples);
        words
    }
}
