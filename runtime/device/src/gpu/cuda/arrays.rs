//! Mipmapped arrays, texture objects and surface objects, through the driver.

use std::ffi::c_uint;
use std::ptr::{null, null_mut, with_exposed_provenance_mut};

use hotshade_isa::abi::{Numeric, TextureFormat};

use super::*;
use crate::arrays::{Array, ArrayId, Arrays};
use crate::gpu::GpuDevice;
use crate::gpu::driver::{OUT_OF_MEMORY, Own};
use crate::{
    AddressMode, Error, Filter, Region, SamplerDescription, TextureDescription, TextureDimension,
    TextureId,
};

/// The driver's format, and its number of channels.
fn array_format(format: TextureFormat) -> (c_uint, c_uint) {
    use TextureFormat::*;
    let channels = format.channels();
    let is_signed = matches!(channels.numeric, Numeric::Sint | Numeric::Snorm);
    let code = match (format, channels.numeric, channels.bits[0]) {
        (Rgb10a2Unorm, ..) => CU_AD_FORMAT_UNORM_INT_101010_2,
        (Bc1RgbaUnorm, ..) => CU_AD_FORMAT_BC1_UNORM,
        (Bc1RgbaUnormSrgb, ..) => CU_AD_FORMAT_BC1_UNORM_SRGB,
        (Bc2RgbaUnorm, ..) => CU_AD_FORMAT_BC2_UNORM,
        (Bc2RgbaUnormSrgb, ..) => CU_AD_FORMAT_BC2_UNORM_SRGB,
        (Bc3RgbaUnorm, ..) => CU_AD_FORMAT_BC3_UNORM,
        (Bc3RgbaUnormSrgb, ..) => CU_AD_FORMAT_BC3_UNORM_SRGB,
        (Bc4RUnorm, ..) => CU_AD_FORMAT_BC4_UNORM,
        (Bc4RSnorm, ..) => CU_AD_FORMAT_BC4_SNORM,
        (Bc5RgUnorm, ..) => CU_AD_FORMAT_BC5_UNORM,
        (Bc5RgSnorm, ..) => CU_AD_FORMAT_BC5_SNORM,
        (Bc6hRgbUfloat, ..) => CU_AD_FORMAT_BC6H_UF16,
        (Bc6hRgbFloat, ..) => CU_AD_FORMAT_BC6H_SF16,
        (Bc7RgbaUnorm, ..) => CU_AD_FORMAT_BC7_UNORM,
        (Bc7RgbaUnormSrgb, ..) => CU_AD_FORMAT_BC7_UNORM_SRGB,
        (_, Numeric::Float, 16) => CU_AD_FORMAT_HALF,
        (_, Numeric::Float, _) => CU_AD_FORMAT_FLOAT,
        (.., 8) if is_signed => CU_AD_FORMAT_SIGNED_INT8,
        (.., 16) if is_signed => CU_AD_FORMAT_SIGNED_INT16,
        _ if is_signed => CU_AD_FORMAT_SIGNED_INT32,
        (.., 8) => CU_AD_FORMAT_UNSIGNED_INT8,
        (.., 16) => CU_AD_FORMAT_UNSIGNED_INT16,
        _ => CU_AD_FORMAT_UNSIGNED_INT32,
    };
    (code, channels.count() as c_uint)
}

fn flag(holds: bool, bit: c_uint) -> c_uint {
    if holds { bit } else { 0 }
}

fn texture_description(
    levels: u32,
    is_cube: bool,
    format: TextureFormat,
    sampler: &SamplerDescription,
) -> CUDA_TEXTURE_DESC {
    let numeric = format.channels().numeric;
    let filter = |filter| match filter {
        Filter::Nearest => CU_TR_FILTER_MODE_POINT,
        Filter::Linear => CU_TR_FILTER_MODE_LINEAR,
    };
    let has_integers = numeric.is_integer();
    CUDA_TEXTURE_DESC {
        addressMode: sampler.address_modes.map(|mode| match mode {
            // A cube ignores address modes in WebGPU, but point sampling applies them on the hardware.
            _ if is_cube => CU_TR_ADDRESS_MODE_CLAMP,
            AddressMode::ClampToEdge => CU_TR_ADDRESS_MODE_CLAMP,
            AddressMode::Repeat => CU_TR_ADDRESS_MODE_WRAP,
            AddressMode::MirrorRepeat => CU_TR_ADDRESS_MODE_MIRROR,
            AddressMode::ClampToBorder => CU_TR_ADDRESS_MODE_BORDER,
        }),
        filterMode: filter(sampler.mag_filter),
        flags: CU_TRSF_NORMALIZED_COORDINATES
            | CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION
            | flag(has_integers, CU_TRSF_READ_AS_INTEGER)
            | flag(numeric == Numeric::Srgb, CU_TRSF_SRGB)
            | flag(is_cube, CU_TRSF_SEAMLESS_CUBEMAP),
        maxAnisotropy: 1,
        mipmapFilterMode: filter(sampler.mip_filter),
        maxMipmapLevelClamp: (levels - 1) as f32,
        // The hardware takes an integer's border from the bits of the float.
        borderColor: sampler.border.channels().map(|channel| match has_integers {
            true => f32::from_bits(channel as u32),
            false => channel,
        }),
        ..Default::default()
    }
}

fn resource(kind: c_uint, handle: u64) -> CUDA_RESOURCE_DESC {
    let mut resource = CUDA_RESOURCE_DESC {
        resType: kind,
        ..Default::default()
    };
    resource.res[0] = handle;
    resource
}

/// Instructions take 32 bits of a handle, and ptxas drops the rest.
fn short(handle: u64) -> Result<u32, Error> {
    u32::try_from(handle).map_err(|_| {
        Error::Unavailable(format!(
            "NVIDIA's driver gave the handle {handle:#x}, which has more than 32 bits"
        ))
    })
}

impl GpuDevice {
    fn in_cuda(
        &self,
        work: impl FnOnce(&Driver, &Calls) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.in_context(|driver| match &driver.own {
            Own::Cuda(calls) => work(driver, calls),
            Own::Hip(_) => Err(Error::BadTexture("only CUDA has arrays".into())),
        })
    }

    /// The driver would follow any pointer, so only those that it gave go back to it.
    fn mipmapped(&self, array: ArrayId) -> Result<CUmipmappedArray, Error> {
        let known = self
            .arrays
            .get(&array)
            .ok_or(Error::UnknownTexture(TextureId(array.0)))?;
        Ok(with_exposed_provenance_mut(known.0 as usize))
    }

    fn level(&self, array: ArrayId, level: u32) -> Result<usize, Error> {
        let (array, mut handle) = (self.mipmapped(array)?, null_mut());
        // SAFETY: it writes one handle, which lives as long as the mipmapped array.
        self.in_cuda(|driver, cuda| unsafe {
            call!(driver, cuda => cuMipmappedArrayGetLevel(&mut handle, array, level))
        })?;
        Ok(handle.expose_provenance())
    }

    /// Copies `region` to or from the `bytes` at `host`. The driver counts a compressed block as a texel.
    ///
    /// # Safety
    ///
    /// Those bytes can be read, or written if they are the destination.
    unsafe fn copy(
        &self,
        array: &Array,
        region: &Region,
        (host, bytes): (usize, usize),
        is_write: bool,
    ) -> Result<(), Error> {
        let channels = array.description.check_region(region, bytes)?.channels();
        let (block, texel) = (channels.block_size(), channels.bytes() as usize);
        let extent = |[x, y, z]: [u32; 3]| {
            [
                x.div_ceil(block) as usize * texel,
                y.div_ceil(block) as usize,
                z as usize,
            ]
        };
        let ([x, y, z], [width, height, depth]) = (extent(region.origin), extent(region.size));
        let level = self.level(array.id, region.level)?;
        let mut copy = CUDA_MEMCPY3D {
            WidthInBytes: width,
            Height: height,
            Depth: depth,
            ..Default::default()
        };
        if is_write {
            (copy.srcMemoryType, copy.dstMemoryType) = (CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_ARRAY);
            (copy.srcHost, copy.srcPitch, copy.srcHeight) = (host, width, height);
            (copy.dstArray, copy.dstXInBytes, copy.dstY, copy.dstZ) = (level, x, y, z);
        } else {
            (copy.srcMemoryType, copy.dstMemoryType) = (CU_MEMORYTYPE_ARRAY, CU_MEMORYTYPE_HOST);
            (copy.dstHost, copy.dstPitch, copy.dstHeight) = (host, width, height);
            (copy.srcArray, copy.srcXInBytes, copy.srcY, copy.srcZ) = (level, x, y, z);
        }
        // SAFETY: the region has as many bytes as the host's side, and the call is done with them when it returns.
        self.in_cuda(|driver, cuda| unsafe { call!(driver, cuda => cuMemcpy3D_v2(&copy)) })
    }
}

impl Arrays for GpuDevice {
    fn create_array(
        &mut self,
        description: &TextureDescription,
        is_cube: bool,
    ) -> Result<ArrayId, Error> {
        let ([width, height, depth], (format, channels)) = (
            description.size.map(|size| size as usize),
            array_format(description.format),
        );
        let has_surfaces = !is_cube && description.format.channels().block_size() == 1;
        let shape = CUDA_ARRAY3D_DESCRIPTOR {
            Width: width,
            Height: height,
            Depth: depth,
            Format: format,
            NumChannels: channels,
            Flags: flag(
                description.dimension != TextureDimension::D3,
                CUDA_ARRAY3D_LAYERED,
            ) | flag(is_cube, CUDA_ARRAY3D_CUBEMAP)
                | flag(has_surfaces, CUDA_ARRAY3D_SURFACE_LDST),
        };
        let mut handle = null_mut();
        // SAFETY: it writes one handle.
        match self.in_cuda(|driver, cuda| unsafe {
            call!(driver, cuda => cuMipmappedArrayCreate(&mut handle, &shape, description.levels)
            )
        }) {
            Err(Error::Driver {
                code: OUT_OF_MEMORY,
                ..
            }) => Err(Error::OutOfMemory(
                description.region_bytes(&description.region(0)),
            )),
            outcome => outcome
                .map(|()| ArrayId(handle.expose_provenance() as u64))
                .inspect(|&id| _ = self.arrays.insert(id)),
        }
    }

    fn destroy_array(&mut self, array: ArrayId) -> Result<(), Error> {
        let handle = self.mipmapped(array)?;
        self.arrays.remove(&array);
        // SAFETY: it is ours, and no kernel is running.
        self.in_cuda(|driver, cuda| unsafe {
            call!(driver, cuda => cuMipmappedArrayDestroy(handle))
        })
    }

    fn write_array(&mut self, array: &Array, region: &Region, bytes: &[u8]) -> Result<(), Error> {
        // SAFETY: the slice is only read.
        unsafe {
            self.copy(
                array,
                region,
                (bytes.as_ptr().expose_provenance(), bytes.len()),
                true,
            )
        }
    }

    fn read_array(
        &mut self,
        array: &Array,
        region: &Region,
        bytes: &mut [u8],
    ) -> Result<(), Error> {
        // SAFETY: the slice is ours to write.
        unsafe {
            self.copy(
                array,
                region,
                (bytes.as_mut_ptr().expose_provenance(), bytes.len()),
                false,
            )
        }
    }

    fn create_texture_object(
        &mut self,
        array: &Array,
        is_cube: bool,
        format: TextureFormat,
        sampler: &SamplerDescription,
    ) -> Result<u32, Error> {
        let resource = resource(
            CU_RESOURCE_TYPE_MIPMAPPED_ARRAY,
            self.mipmapped(array.id)?.expose_provenance() as u64,
        );
        let texture = texture_description(array.description.levels, is_cube, format, sampler);
        let mut handle = 0;
        // SAFETY: it reads both structures and writes one handle.
        self.in_cuda(|driver, cuda| unsafe {
            call!(driver, cuda => cuTexObjectCreate(&mut handle, &resource, &texture, null())
            )
        })?;
        short(handle)
    }

    fn destroy_texture_object(&mut self, handle: u32) -> Result<(), Error> {
        // SAFETY: it takes no pointer.
        self.in_cuda(|driver, cuda| unsafe {
            call!(driver, cuda => cuTexObjectDestroy(handle.into()))
        })
    }

    fn create_surface_object(&mut self, array: &Array, level: u32) -> Result<u32, Error> {
        let resource = resource(CU_RESOURCE_TYPE_ARRAY, self.level(array.id, level)? as u64);
        let mut handle = 0;
        // SAFETY: it reads the structure and writes one handle.
        self.in_cuda(|driver, cuda| unsafe {
            call!(driver, cuda => cuSurfObjectCreate(&mut handle, &resource))
        })?;
        short(handle)
    }

    fn destroy_surface_object(&mut self, handle: u32) -> Result<(), Error> {
        // SAFETY: it takes no pointer.
        self.in_cuda(|driver, cuda| unsafe {
            call!(driver, cuda => cuSurfObjectDestroy(handle.into()))
        })
    }
}
