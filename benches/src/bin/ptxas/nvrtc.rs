//! Turns CUDA C++ into PTX with NVRTC.

use std::ffi::{CString, c_char, c_int};
use std::ptr;

use anyhow::{Result, bail, ensure};

use crate::library::{self, GetBytes, GetSize, Handle, Library, Words, first_error, functions};

/// Fast math gives the approximate division, roots and transcendentals that WGSL allows.
const OPTIONS: &str = "--gpu-architecture=compute_90 --use_fast_math --std=c++17 -w";

type Strings = *const *const c_char;

functions!(Api {
    nvrtcCreateProgram: unsafe extern "C" fn(
        *mut Handle, *const c_char, *const c_char, c_int, Strings, Strings,
    ) -> c_int,
    nvrtcDestroyProgram: unsafe extern "C" fn(*mut Handle) -> c_int,
    nvrtcCompileProgram: unsafe extern "C" fn(Handle, c_int, Strings) -> c_int,
    nvrtcGetProgramLogSize: GetSize,
    nvrtcGetProgramLog: GetBytes,
    nvrtcGetPTXSize: GetSize,
    nvrtcGetPTX: GetBytes,
});

pub fn translate(cuda: &str) -> Result<String> {
    // NVRTC opens this by name alone, which finds it only if it is loaded.
    Library::open("nvidia/cu13/lib/libnvrtc-builtins.so.13.0")?;
    let api = Api::load(&Library::open("nvidia/cu13/lib/libnvrtc.so.13")?)?;
    let (cuda, options) = (CString::new(cuda)?, Words::new(OPTIONS)?);
    let (mut program, name, none) = (ptr::null_mut(), c"shader.cu".as_ptr(), ptr::null());
    // SAFETY: the strings outlive the program, which is used only until it is destroyed.
    let (status, log, ptx) = unsafe {
        let status = (api.nvrtcCreateProgram)(&mut program, cuda.as_ptr(), name, 0, none, none);
        ensure!(status == 0, "nvrtcCreateProgram gave status {status}");
        let status = (api.nvrtcCompileProgram)(program, options.count(), options.as_ptr());
        let log = library::text(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog);
        let ptx = library::text(program, api.nvrtcGetPTXSize, api.nvrtcGetPTX);
        (api.nvrtcDestroyProgram)(&mut program);
        (status, log, ptx)
    };
    if status != 0 {
        bail!("NVRTC: {}", first_error(&log?));
    }
    ptx
}
