//! What only NVIDIA's driver has: contexts, and arrays for textures.

mod arrays;
pub mod structures;

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut};

use super::driver::{
    Description, DeviceHandle, Driver, SUCCESS, Status, Version, call, calls, owned,
};
use crate::Error;
use structures::*;

pub(super) const LIBRARY: Description = Description {
    name: "NVIDIA's driver",
    variable: "HOTSHADE_CUDA_DRIVER",
    files: if cfg!(windows) {
        &["nvcuda.dll"]
    } else {
        &["libcuda.so.1"]
    },
    // Our cubins match those of its ptxas.
    least_version: Version(13, 0),
    remedy: "driver 580 or later",
    version_call: ("cuDriverGetVersion", [1000, 10]),
    last_launch_key: 0,
};

// These have the names of `cuda.h`.
#[allow(non_camel_case_types)]
type CUdevice_attribute = c_uint;
pub(super) type CUcontext = *mut c_void;
type CUarray = *mut c_void;
type CUmipmappedArray = *mut c_void;
type CUtexObject = u64;
type CUsurfObject = u64;

macro_rules! constants {
    ($($name:ident: $type:ty = $value:literal;)*) => {
        $(const $name: $type = $value;)*

        #[cfg(test)]
        const CONSTANTS: &[(&str, u64)] = &[$((stringify!($name), $value)),*];
    };
}

constants! {
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: CUdevice_attribute = 75;
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: CUdevice_attribute = 76;
    CUDA_ARRAY3D_CUBEMAP: c_uint = 0x04;
    CUDA_ARRAY3D_LAYERED: c_uint = 0x01;
    CUDA_ARRAY3D_SURFACE_LDST: c_uint = 0x02;
    CU_AD_FORMAT_BC1_UNORM: c_uint = 0x91;
    CU_AD_FORMAT_BC1_UNORM_SRGB: c_uint = 0x92;
    CU_AD_FORMAT_BC2_UNORM: c_uint = 0x93;
    CU_AD_FORMAT_BC2_UNORM_SRGB: c_uint = 0x94;
    CU_AD_FORMAT_BC3_UNORM: c_uint = 0x95;
    CU_AD_FORMAT_BC3_UNORM_SRGB: c_uint = 0x96;
    CU_AD_FORMAT_BC4_SNORM: c_uint = 0x98;
    CU_AD_FORMAT_BC4_UNORM: c_uint = 0x97;
    CU_AD_FORMAT_BC5_SNORM: c_uint = 0x9a;
    CU_AD_FORMAT_BC5_UNORM: c_uint = 0x99;
    CU_AD_FORMAT_BC6H_SF16: c_uint = 0x9c;
    CU_AD_FORMAT_BC6H_UF16: c_uint = 0x9b;
    CU_AD_FORMAT_BC7_UNORM: c_uint = 0x9d;
    CU_AD_FORMAT_BC7_UNORM_SRGB: c_uint = 0x9e;
    CU_AD_FORMAT_FLOAT: c_uint = 0x20;
    CU_AD_FORMAT_HALF: c_uint = 0x10;
    CU_AD_FORMAT_SIGNED_INT16: c_uint = 0x09;
    CU_AD_FORMAT_SIGNED_INT32: c_uint = 0x0a;
    CU_AD_FORMAT_SIGNED_INT8: c_uint = 0x08;
    CU_AD_FORMAT_UNORM_INT_101010_2: c_uint = 0x50;
    CU_AD_FORMAT_UNSIGNED_INT16: c_uint = 0x02;
    CU_AD_FORMAT_UNSIGNED_INT32: c_uint = 0x03;
    CU_AD_FORMAT_UNSIGNED_INT8: c_uint = 0x01;
    CU_MEMORYTYPE_ARRAY: c_uint = 0x03;
    CU_MEMORYTYPE_HOST: c_uint = 0x01;
    CU_RESOURCE_TYPE_ARRAY: c_uint = 0x00;
    CU_RESOURCE_TYPE_MIPMAPPED_ARRAY: c_uint = 0x01;
    CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION: c_uint = 0x20;
    CU_TRSF_NORMALIZED_COORDINATES: c_uint = 0x02;
    CU_TRSF_READ_AS_INTEGER: c_uint = 0x01;
    CU_TRSF_SEAMLESS_CUBEMAP: c_uint = 0x40;
    CU_TRSF_SRGB: c_uint = 0x10;
    CU_TR_ADDRESS_MODE_BORDER: c_uint = 3;
    CU_TR_ADDRESS_MODE_CLAMP: c_uint = 1;
    CU_TR_ADDRESS_MODE_MIRROR: c_uint = 2;
    CU_TR_ADDRESS_MODE_WRAP: c_uint = 0;
    CU_TR_FILTER_MODE_LINEAR: c_uint = 1;
    CU_TR_FILTER_MODE_POINT: c_uint = 0;
}

calls! {
    Calls {
        cuGetErrorName(Status, *mut *const c_char);
        cuGetErrorString(Status, *mut *const c_char);
        cuDeviceGetAttribute(*mut c_int, CUdevice_attribute, DeviceHandle);
        cuDevicePrimaryCtxRetain(*mut CUcontext, DeviceHandle);
        cuDevicePrimaryCtxRelease_v2(DeviceHandle);
        cuCtxPushCurrent_v2(CUcontext);
        cuCtxPopCurrent_v2(*mut CUcontext);
        cuMipmappedArrayCreate(*mut CUmipmappedArray, *const CUDA_ARRAY3D_DESCRIPTOR, c_uint);
        cuMipmappedArrayGetLevel(*mut CUarray, CUmipmappedArray, c_uint);
        cuMipmappedArrayDestroy(CUmipmappedArray);
        cuMemcpy3D_v2(*const CUDA_MEMCPY3D);
        cuTexObjectCreate(
            *mut CUtexObject, *const CUDA_RESOURCE_DESC, *const CUDA_TEXTURE_DESC,
            *const CUDA_RESOURCE_VIEW_DESC
        );
        cuTexObjectDestroy(CUtexObject);
        cuSurfObjectCreate(*mut CUsurfObject, *const CUDA_RESOURCE_DESC);
        cuSurfObjectDestroy(CUsurfObject);
    }
}

impl Calls {
    pub(super) fn describe(&self, code: Status) -> [Option<String>; 2] {
        [&self.cuGetErrorName, &self.cuGetErrorString].map(|call| {
            let mut text = null();
            // SAFETY: on success, `text` points to a string that lives as long as the driver.
            unsafe { ((call.function)(code, &mut text) == SUCCESS).then(|| owned(text))? }
        })
    }

    pub(super) fn chip(&self, driver: &Driver, device: DeviceHandle) -> Result<String, Error> {
        let attribute = |which| {
            let mut value = 0;
            // SAFETY: it writes one integer.
            unsafe { call!(driver, self => cuDeviceGetAttribute(&mut value, which, device)) }
                .map(|()| value)
        };
        let major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok(format!("sm_{major}{minor}"))
    }

    /// Leaves the thread's own context as it was, since the program may use CUDA itself.
    ///
    /// # Safety
    ///
    /// `context` is retained.
    pub(super) unsafe fn in_context(
        &self,
        driver: &Driver,
        context: CUcontext,
        work: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        // SAFETY: the caller says so.
        unsafe { call!(driver, self => cuCtxPushCurrent_v2(context)) }?;
        // SAFETY: it writes one handle.
        work().and(unsafe { call!(driver, self => cuCtxPopCurrent_v2(&mut null_mut())) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::Api;
    use crate::gpu::headers::Header;

    #[test]
    #[ignore = "needs NVIDIA's tools and a C compiler"]
    fn the_calls_and_constants_are_those_of_cuda_h() {
        let mut header = Header::new(
            Api::Cuda,
            "#include <cuda.h>",
            [
                "CUresult",
                "CUdevice",
                "CUdeviceptr",
                "CUmodule",
                "CUfunction",
                "CUevent",
                "CUstream",
                "void const *",
            ],
            [
                "CUDA_SUCCESS",
                "CUDA_ERROR_OUT_OF_MEMORY",
                "CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT",
                "CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT",
                "CU_LAUNCH_PARAM_END_AS_INT",
            ],
        );
        macro_rules! sizes {
            ($($type:ty),*) => { $(header.layout(stringify!($type), size_of::<$type>(), &[]);)* };
        }
        sizes!(
            CUdevice_attribute,
            CUcontext,
            CUarray,
            CUmipmappedArray,
            CUtexObject,
            CUsurfObject
        );
        let (Version(major, minor), [majors, minors]) =
            (LIBRARY.least_version, LIBRARY.version_call.1);
        header.claim(&format!(
            "CUDA_VERSION == {}",
            major * majors + minor * minors
        ));
        for (name, value) in CONSTANTS {
            header.claim(&format!("{name} == {value}"));
        }
        for (name, size, fields) in LAYOUTS {
            header.layout(name, *size, fields);
        }
        header.calls(&Calls::signatures(0));
        header.check(&hotshade_witnesses::nvidia_tools::toolkit().join("include"));
    }
}
