//! What the driver's structures for textures mean to the emulator, with the rules of the manual.

use hotshade_device::arrays::{Array, Arrays};
use hotshade_device::gpu::cuda::structures::*;
use hotshade_device::{
    AddressMode, BorderColor, Filter, Region, SamplerDescription, TextureDescription,
    TextureDimension,
};
use hotshade_emulator::Emulator;
use hotshade_isa::abi::{Numeric, Packing, TextureFormat};

use crate::context::{INVALID_VALUE, Outcome, code, require};

const LAYERED: u32 = 1;
const SURFACES: u32 = 2;
const CUBES: u32 = 4;

const AS_INTEGER: u32 = 1;
const NORMALIZED: u32 = 2;
const SRGB: u32 = 0x10;
const SEAMLESS: u32 = 0x40;

pub struct Mipmapped {
    pub array: Array,
    pub levels: Vec<Level>,
    flags: u32,
}

pub struct Level {
    array: Array,
    level: u32,
    has_surface: bool,
}

fn plain(numeric: Numeric, bits: u8, count: usize) -> Result<TextureFormat, u32> {
    let wanted = std::array::from_fn(|index| if index < count { bits } else { 0 });
    let fits = |format: &TextureFormat| {
        let channels = format.channels();
        (channels.numeric, channels.bits, channels.packing) == (numeric, wanted, Packing::Plain)
    };
    TextureFormat::ALL
        .iter()
        .copied()
        .find(fits)
        .ok_or(INVALID_VALUE)
}

fn format_of(shape: &CUDA_ARRAY3D_DESCRIPTOR) -> Result<TextureFormat, u32> {
    use TextureFormat::*;
    const COMPRESSED: [TextureFormat; 14] = [
        Bc1RgbaUnorm,
        Bc1RgbaUnormSrgb,
        Bc2RgbaUnorm,
        Bc2RgbaUnormSrgb,
        Bc3RgbaUnorm,
        Bc3RgbaUnormSrgb,
        Bc4RUnorm,
        Bc4RSnorm,
        Bc5RgUnorm,
        Bc5RgSnorm,
        Bc6hRgbUfloat,
        Bc6hRgbFloat,
        Bc7RgbaUnorm,
        Bc7RgbaUnormSrgb,
    ];
    let count = shape.NumChannels as usize;
    let format = match shape.Format {
        code @ 1..=3 => plain(Numeric::Uint, 8 << (code - 1), count)?,
        code @ 8..=10 => plain(Numeric::Sint, 8 << (code - 8), count)?,
        code @ (0x10 | 0x20) => plain(Numeric::Float, code as u8, count)?,
        0x50 => Rgb10a2Unorm,
        code @ 0x91..=0x9e => COMPRESSED[code as usize - 0x91],
        _ => return Err(INVALID_VALUE),
    };
    require(format.channels().count() == count, INVALID_VALUE).map(|()| format)
}

pub fn create(
    emulator: &mut Emulator,
    shape: &CUDA_ARRAY3D_DESCRIPTOR,
    levels: u32,
) -> Result<Mipmapped, u32> {
    let (format, flags) = (format_of(shape)?, shape.Flags);
    let dimension = if flags & LAYERED != 0 {
        TextureDimension::D2
    } else {
        TextureDimension::D3
    };
    let size = [shape.Width, shape.Height, shape.Depth].map(|size| size as u32);
    let is_cube = flags & CUBES != 0;
    require(
        !is_cube || flags & LAYERED != 0 && size[0] == size[1] && size[2] % 6 == 0,
        INVALID_VALUE,
    )?;
    require(
        flags & SURFACES == 0 || format.channels().block_size() == 1,
        INVALID_VALUE,
    )?;
    let description = TextureDescription {
        levels,
        ..TextureDescription::new(dimension, format, size)
    };
    let array = Array {
        id: emulator.create_array(&description, is_cube).map_err(code)?,
        description,
    };
    for region in (0..levels).map(|level| description.region(level)) {
        let garbage = vec![0xcd; description.region_bytes(&region) as usize];
        emulator
            .write_array(&array, &region, &garbage)
            .map_err(code)?;
    }
    let levels = (0..levels).map(|level| Level {
        array,
        level,
        has_surface: flags & SURFACES != 0,
    });
    Ok(Mipmapped {
        array,
        levels: levels.collect(),
        flags,
    })
}

/// # Safety
///
/// `copy` holds the handle of a level, and a pointer to as many bytes as it copies.
pub unsafe fn copy(emulator: &mut Emulator, copy: &CUDA_MEMCPY3D) -> Outcome {
    let (is_write, level, origin, host, layout) = match (copy.srcMemoryType, copy.dstMemoryType) {
        (1, 3) => (
            true,
            copy.dstArray,
            [copy.dstXInBytes, copy.dstY, copy.dstZ],
            copy.srcHost,
            [copy.srcPitch, copy.srcHeight],
        ),
        (3, 1) => (
            false,
            copy.srcArray,
            [copy.srcXInBytes, copy.srcY, copy.srcZ],
            copy.dstHost,
            [copy.dstPitch, copy.dstHeight],
        ),
        _ => return Err(INVALID_VALUE),
    };
    let size = [copy.WidthInBytes, copy.Height, copy.Depth];
    // SAFETY: as the caller promises.
    let Level { array, level, .. } = unsafe { &*(level as *const Level) };
    let channels = array.description.format.channels();
    let (texel, block) = (channels.bytes() as usize, channels.block_size() as usize);
    require(
        layout == [size[0], size[1]] && origin[0] % texel + size[0] % texel == 0,
        INVALID_VALUE,
    )?;
    let texels =
        |[x, y, z]: [usize; 3]| [x / texel * block, y * block, z].map(|count| count as u32);
    let region = Region {
        origin: texels(origin),
        size: texels(size),
        ..array.description.region(*level)
    };
    let len = size.iter().product();
    // SAFETY: as the caller promises.
    unsafe {
        if is_write {
            emulator.write_array(
                array,
                &region,
                std::slice::from_raw_parts(host as *const u8, len),
            )
        } else {
            emulator.read_array(
                array,
                &region,
                std::slice::from_raw_parts_mut(host as *mut u8, len),
            )
        }
    }
    .map_err(code)
}

pub fn surface(emulator: &mut Emulator, level: &Level) -> Result<u64, u32> {
    require(level.has_surface, INVALID_VALUE)?;
    emulator
        .create_surface_object(&level.array, level.level)
        .map(u64::from)
        .map_err(code)
}

pub fn texture(
    emulator: &mut Emulator,
    of: &Mipmapped,
    texture: &CUDA_TEXTURE_DESC,
) -> Result<u64, u32> {
    use AddressMode::*;
    let has = |flag| texture.flags & flag != 0;
    let stored = of.array.description.format;
    let (channels, is_cube) = (stored.channels(), of.flags & CUBES != 0);
    let promoted = |numeric| plain(numeric, channels.bits[0], channels.count());
    let format = match channels.numeric {
        Numeric::Uint | Numeric::Sint if has(AS_INTEGER) || channels.bits[0] == 32 => stored,
        Numeric::Uint if has(SRGB) => promoted(Numeric::Srgb)?,
        Numeric::Uint => promoted(Numeric::Unorm)?,
        Numeric::Sint => promoted(Numeric::Snorm)?,
        _ => stored,
    };
    let numeric = format.channels().numeric;
    let filters = texture.filterMode | texture.mipmapFilterMode != 0;
    require(
        has(NORMALIZED) && has(SEAMLESS) == is_cube && has(SRGB) == (numeric == Numeric::Srgb),
        INVALID_VALUE,
    )?;
    let has_integers = numeric.is_integer();
    require(!(filters && has_integers), INVALID_VALUE)?;
    // GPUs are reported to apply a cube's address modes, and to read an integer's border as bits.
    require(!is_cube || texture.addressMode == [1; 3], INVALID_VALUE)?;
    let border_color = texture.borderColor.map(|channel| match has_integers {
        true => channel.to_bits() as f32,
        false => channel,
    });
    let filter = |mode: u32| [Filter::Nearest, Filter::Linear][mode as usize];
    let mut borders = [
        BorderColor::TransparentBlack,
        BorderColor::OpaqueBlack,
        BorderColor::OpaqueWhite,
    ]
    .into_iter();
    let sampler = SamplerDescription {
        address_modes: texture
            .addressMode
            .map(|mode| [Repeat, ClampToEdge, MirrorRepeat, ClampToBorder][mode as usize]),
        border: borders
            .find(|border| border.channels() == border_color)
            .ok_or(INVALID_VALUE)?,
        mip_filter: filter(texture.mipmapFilterMode),
        min_lod: texture.minMipmapLevelClamp,
        max_lod: texture.maxMipmapLevelClamp,
        ..SamplerDescription::new(filter(texture.filterMode), Repeat)
    };
    emulator
        .create_texture_object(&of.array, is_cube, format, &sampler)
        .map(u64::from)
        .map_err(code)
}
