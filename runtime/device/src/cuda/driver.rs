//! The calls of NVIDIA's driver, found when the program runs, so that building needs no CUDA.

use std::ffi::{CStr, c_char, c_int, c_uchar, c_uint, c_void};
use std::path::Path;

use libloading::Library;

use super::structures::*;
use crate::Error;

// These have the names of `cuda.h`.
pub type CUresult = c_uint;
pub type CUdevice = c_int;
pub type CUdeviceptr = u64;
#[allow(non_camel_case_types)]
pub type CUdevice_attribute = c_uint;
pub type CUcontext = *mut c_void;
pub type CUmodule = *mut c_void;
pub type CUfunction = *mut c_void;
pub type CUevent = *mut c_void;
pub type CUstream = *mut c_void;
pub type CUarray = *mut c_void;
pub type CUmipmappedArray = *mut c_void;
pub type CUtexObject = u64;
pub type CUsurfObject = u64;

macro_rules! constants {
    ($($name:ident: $type:ty = $value:literal;)*) => {
        $(pub const $name: $type = $value;)*

        #[cfg(test)]
        const CONSTANTS: &[(&str, u64)] = &[$((stringify!($name), $value)),*];
    };
}

constants! {
    CUDA_SUCCESS: CUresult = 0;
    CUDA_ERROR_OUT_OF_MEMORY: CUresult = 2;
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
    CU_LAUNCH_PARAM_END_AS_INT: usize = 0;
    CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT: usize = 1;
    CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT: usize = 2;
}

/// CUDA 13.0, whose cubins ours match.
const LEAST_VERSION: c_int = 13_000;

macro_rules! calls {
    ($($name:ident($($parameter:ty),*);)*) => {
        /// The driver's library and its functions.
        #[allow(non_snake_case)]
        pub struct Driver {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> CUresult,)*
            _library: Library,
        }

        impl Driver {
            /// # Safety
            ///
            /// `library` is a CUDA driver.
            unsafe fn new(library: Library) -> Result<Self, libloading::Error> {
                Ok(Self {
                    // SAFETY: a test compares each signature with the one in `cuda.h`.
                    $($name: *unsafe { library.get(stringify!($name).as_bytes()) }?,)*
                    _library: library,
                })
            }
        }

        #[cfg(test)]
        const SIGNATURES: &[(&str, &[&str])] =
            &[$((stringify!($name), &[$(stringify!($parameter)),*])),*];
    };
}

calls! {
    cuInit(c_uint);
    cuDriverGetVersion(*mut c_int);
    cuGetErrorName(CUresult, *mut *const c_char);
    cuGetErrorString(CUresult, *mut *const c_char);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut CUdevice, c_int);
    cuDeviceGetName(*mut c_char, c_int, CUdevice);
    cuDeviceGetAttribute(*mut c_int, CUdevice_attribute, CUdevice);
    cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
    cuDevicePrimaryCtxRelease_v2(CUdevice);
    cuCtxPushCurrent_v2(CUcontext);
    cuCtxPopCurrent_v2(*mut CUcontext);
    cuMemAlloc_v2(*mut CUdeviceptr, usize);
    cuMemFree_v2(CUdeviceptr);
    cuMemsetD8_v2(CUdeviceptr, c_uchar, usize);
    cuMemcpyHtoD_v2(CUdeviceptr, *const c_void, usize);
    cuMemcpyDtoH_v2(*mut c_void, CUdeviceptr, usize);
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
    cuModuleLoadData(*mut CUmodule, *const c_void);
    cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
    cuModuleUnload(CUmodule);
    cuLaunchKernel(
        CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream,
        *mut *mut c_void, *mut *mut c_void
    );
    cuEventCreate(*mut CUevent, c_uint);
    cuEventRecord(CUevent, CUstream);
    cuEventSynchronize(CUevent);
    cuEventElapsedTime_v2(*mut f32, CUevent, CUevent);
    cuEventDestroy_v2(CUevent);
}

/// Makes a call, and gives an error that names it. It needs an `unsafe` block around it.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr),*)) => {
        $driver.check(stringify!($name), ($driver.$name)($($argument),*))
    };
}
pub(super) use call;

impl Driver {
    /// Loads and starts the driver in `path`.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let missing = |error: libloading::Error| {
            Error::Unavailable(format!("NVIDIA's driver cannot be loaded: {error}"))
        };
        // SAFETY: the driver's initialisers ask nothing of us.
        let library = unsafe { Library::new(path) }.map_err(missing)?;
        // An old driver lacks some calls, so its version is the better message.
        let mut version = 0;
        // SAFETY: this is the signature in the table, and the call works before `cuInit`.
        unsafe {
            let get =
                library.get::<unsafe extern "C" fn(*mut c_int) -> CUresult>(b"cuDriverGetVersion");
            get.map_err(missing)?(&mut version);
        }
        if version < LEAST_VERSION {
            let (major, minor) = (version / 1000, version % 1000 / 10);
            return Err(Error::Unavailable(format!(
                "NVIDIA's driver is for CUDA {major}.{minor}, but 13.0 is needed: driver 580 or later"
            )));
        }
        // SAFETY: it has answered as a driver does, and `cuInit` takes no pointers.
        unsafe {
            let driver = Self::new(library).map_err(missing)?;
            call!(driver, cuInit(0))?;
            Ok(driver)
        }
    }

    pub fn check(&self, call: &'static str, code: CUresult) -> Result<(), Error> {
        if code == CUDA_SUCCESS {
            return Ok(());
        }
        let [name, text] = [self.cuGetErrorName, self.cuGetErrorString].map(|describe| {
            let mut text = std::ptr::null();
            // SAFETY: on success, `text` points to a string that lives as long as the driver.
            unsafe {
                (describe(code, &mut text) == CUDA_SUCCESS)
                    .then(|| CStr::from_ptr(text).to_string_lossy())
            }
        });
        let cause = name
            .zip(text)
            .map_or(format!("error {code}"), |(name, text)| {
                format!("{text} ({name})")
            });
        Err(Error::Driver {
            call: call.trim_end_matches("_v2"),
            code,
            cause,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn in_c(rust: &str) -> String {
        if let Some(pointee) = rust.strip_prefix("*mut ") {
            format!("{} *", in_c(pointee))
        } else if let Some(pointee) = rust.strip_prefix("*const ") {
            format!("{} const *", in_c(pointee))
        } else {
            rust.replace("c_u", "unsigned ")
                .replace("c_", "")
                .replace("usize", "size_t")
                .replace("f32", "float")
        }
    }

    #[test]
    #[ignore = "needs NVIDIA's tools and a C compiler"]
    fn the_calls_and_constants_are_those_of_cuda_h() {
        macro_rules! sizes {
            ($($type:ty),*) => { [$(format!("sizeof({}) == {}", stringify!($type), size_of::<$type>())),*] };
        }
        let mut claims = Vec::from(sizes!(
            CUresult,
            CUdevice,
            CUdeviceptr,
            CUdevice_attribute,
            CUcontext,
            CUmodule,
            CUfunction,
            CUevent,
            CUstream,
            CUarray,
            CUmipmappedArray,
            CUtexObject,
            CUsurfObject
        ));
        claims.push(format!("CUDA_VERSION == {LEAST_VERSION}"));
        claims.extend(
            CONSTANTS
                .iter()
                .map(|(name, value)| format!("{name} == {value}")),
        );
        for (name, size, fields) in LAYOUTS {
            claims.push(format!("sizeof({name}) == {size}"));
            claims.extend(
                fields.iter().map(|(field, offset)| {
                    format!("__builtin_offsetof({name}, {field}) == {offset}")
                }),
            );
        }
        let mut source = "#include <cuda.h>\n".to_owned();
        for (name, parameters) in SIGNATURES {
            // The header renames each call that has a newer version.
            source += &format!("#ifdef {name}\n#error {name} is outdated\n#endif\n");
            let parameters = Vec::from_iter(parameters.iter().copied().map(in_c)).join(", ");
            claims.push(format!(
                "__builtin_types_compatible_p(__typeof__({name}), CUresult({parameters}))"
            ));
        }
        source.extend(
            claims
                .iter()
                .map(|claim| format!("_Static_assert({claim}, \"{claim}\");\n")),
        );
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, source).unwrap();
        let include = hotshade_nvidia_tools::toolkit().join("include");
        let mut cc = Command::new("cc");
        let output = cc
            .args(["-fsyntax-only", "-xc", "-I"])
            .args([&include, file.path()])
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}
