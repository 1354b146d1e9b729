//! What only AMD's runtime has.

use std::ffi::{c_char, c_int};

use hotshade_isa::abi::Reflection;
use hotshade_isa::rdna::Processor;
use hotshade_isa::{Target, hsa};

use super::driver::{Description, Driver, Status, Version, call, calls, owned};
use super::text_in;
use crate::Error;

pub const LIBRARY: Description = Description {
    name: "AMD's HIP runtime",
    variable: "HOTSHADE_HIP_RUNTIME",
    files: if cfg!(windows) {
        &["amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll"]
    } else {
        &[
            "libamdhip64.so.7",
            "libamdhip64.so.6",
            "libamdhip64.so.5",
            "/opt/rocm/lib/libamdhip64.so",
        ]
    },
    least_version: Version(5, 7),
    remedy: "ROCm 5.7 or later",
    version_call: ("hipRuntimeGetVersion", [10_000_000, 100_000]),
    last_launch_key: 3,
};

/// The `hipDeviceProp_t` of HIP 5. Later headers give their own another symbol, and the libraries
/// keep this one under the old.
#[repr(C, align(8))]
pub struct Properties {
    _before: [u8; 396],
    /// As in `gfx90a:sramecc+:xnack-`.
    chip: [u8; 256],
    _after: [u8; 140],
}

calls! {
    Calls {
        hipGetErrorName(Status) -> *const c_char;
        hipGetErrorString(Status) -> *const c_char;
        hipGetDeviceProperties(*mut Properties, c_int);
        hipGetDevice(*mut c_int);
        hipSetDevice(c_int);
    }
}

impl Calls {
    pub fn describe(&self, code: Status) -> [Option<String>; 2] {
        // SAFETY: each gives a string that lives as long as the library.
        [&self.hipGetErrorName, &self.hipGetErrorString]
            .map(|call| unsafe { owned((call.function)(code)) })
    }

    pub fn chip(&self, driver: &Driver, ordinal: c_int) -> Result<String, Error> {
        let mut properties = Properties {
            _before: [0; _],
            chip: [0; _],
            _after: [0; _],
        };
        // SAFETY: it writes that one structure.
        unsafe { call!(driver, self => hipGetDeviceProperties(&mut properties, ordinal)) }?;
        let with_features = text_in(&properties.chip);
        Ok(with_features
            .split(':')
            .next()
            .unwrap_or_default()
            .to_owned())
    }

    /// Leaves the thread's own device as it was, since the program may use HIP itself.
    pub fn on_device(
        &self,
        driver: &Driver,
        ordinal: c_int,
        work: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut previous = 0;
        // SAFETY: the first writes one integer, and the second takes no pointer.
        unsafe {
            call!(driver, self => hipGetDevice(&mut previous))?;
            call!(driver, self => hipSetDevice(ordinal))?;
        }
        // SAFETY: it takes no pointer.
        work().and(unsafe { call!(driver, self => hipSetDevice(previous)) })
    }
}

/// Readies a copy of a code object for `chip`. Gives the name of the kernel that `reflection` describes, and
/// the size of its arguments.
pub fn prepare(
    code_object: &mut [u8],
    reflection: &Reflection,
    chip: Target,
) -> Result<(String, u32), Error> {
    let object = hsa::read(code_object).map_err(|error| Error::BadCodeObject(error.to_string()))?;
    if !object.processor.runs_on(chip) {
        return Err(Error::BadCodeObject(format!(
            "it is for {}, not for {chip}",
            object.processor.name
        )));
    }
    if let Some(exact) = Processor::exactly(chip).filter(|_| object.processor.is_generic()) {
        hsa::specialise(code_object, exact);
    }
    let name = &reflection.entry_point;
    let kernel = object
        .kernels
        .into_iter()
        .find(|kernel| kernel.name == *name);
    let kernel =
        kernel.ok_or_else(|| Error::BadCodeObject(format!("it has no kernel `{name}`")))?;
    if kernel
        .workgroup_size
        .is_some_and(|size| size != reflection.launch_size())
    {
        return Err(Error::BadCodeObject(format!(
            "kernel `{name}` requires another workgroup size than its reflection has"
        )));
    }
    Ok((kernel.name, kernel.descriptor.argument_bytes))
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::process::Command;

    use super::*;
    use crate::gpu::Api;
    use crate::gpu::headers::Header;

    #[test]
    #[ignore = "needs apt, for HIP's headers, and a C compiler"]
    fn the_calls_and_constants_are_those_of_hip_runtime_api_h() {
        let install =
            Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testing/install/hip-headers");
        let installed = Command::new(install).output().unwrap();
        assert!(
            installed.status.success(),
            "{}",
            String::from_utf8_lossy(&installed.stderr)
        );
        let mut header = Header::new(
            Api::Hip,
            "#define __HIP_PLATFORM_AMD__\n#include <hip/hip_runtime_api.h>",
            [
                "hipError_t",
                "hipDevice_t",
                "hipDeviceptr_t",
                "hipModule_t",
                "hipFunction_t",
                "hipEvent_t",
                "hipStream_t",
                "void *",
            ],
            [
                "hipSuccess",
                "hipErrorOutOfMemory",
                "HIP_LAUNCH_PARAM_BUFFER_POINTER",
                "HIP_LAUNCH_PARAM_BUFFER_SIZE",
                "HIP_LAUNCH_PARAM_END",
            ],
        );
        let [major, minor] = LIBRARY.version_call.1;
        header.claim(&format!("HIP_VERSION == HIP_VERSION_MAJOR * {major} + HIP_VERSION_MINOR * {minor} + HIP_VERSION_PATCH"));
        header.alias("Properties", "hipDeviceProp_t", size_of::<Properties>());
        header.layout(
            "Properties",
            size_of::<Properties>(),
            &[("gcnArchName", std::mem::offset_of!(Properties, chip))],
        );
        header.claim("sizeof(((Properties *)0)->gcnArchName) == 256");
        header.calls(&Calls::signatures(0));
        header.check(String::from_utf8_lossy(&installed.stdout).trim().as_ref());
    }
}
