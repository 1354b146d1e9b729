//! Turns PTX into a cubin with ptxas, as the library `nvptxcompiler`.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::ptr;

use anyhow::{Result, bail, ensure};

use crate::library::{self, GetBytes, GetSize, Handle, Library, Words, first_error, functions};

/// All else is at its default: `-O3`, on the calling thread.
pub const OPTIONS: &str = "--gpu-name=sm_90";

functions!(Api {
    nvPTXCompilerGetVersion: unsafe extern "C" fn(*mut c_uint, *mut c_uint) -> c_int,
    nvPTXCompilerCreate: unsafe extern "C" fn(*mut Handle, usize, *const c_char) -> c_int,
    nvPTXCompilerDestroy: unsafe extern "C" fn(*mut Handle) -> c_int,
    nvPTXCompilerCompile: unsafe extern "C" fn(Handle, c_int, *const *const c_char) -> c_int,
    nvPTXCompilerGetCompiledProgramSize: GetSize,
    nvPTXCompilerGetCompiledProgram: GetBytes,
    nvPTXCompilerGetErrorLogSize: GetSize,
    nvPTXCompilerGetErrorLog: GetBytes,
    nvPTXCompilerGetInfoLogSize: GetSize,
    nvPTXCompilerGetInfoLog: GetBytes,
});

pub struct Assembler(Api);

impl Assembler {
    pub fn load() -> Result<Self> {
        let library = Library::open("nvidia/cu13/lib/libnvptxcompiler.so")?;
        Ok(Self(Api::load(&library)?))
    }

    pub fn version(&self) -> String {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: both are valid for writing.
        unsafe { (self.0.nvPTXCompilerGetVersion)(&mut major, &mut minor) };
        format!("{major}.{minor}")
    }

    /// All that is charged to ptxas.
    pub fn compile(&self, ptx: &CStr, options: &Words) -> Result<Program<'_>> {
        let (api, mut handle) = (&self.0, ptr::null_mut());
        // SAFETY: the length is the string's.
        let status =
            unsafe { (api.nvPTXCompilerCreate)(&mut handle, ptx.count_bytes(), ptx.as_ptr()) };
        ensure!(status == 0, "nvPTXCompilerCreate gave status {status}");
        let program = Program { api, handle };
        // SAFETY: the handle is live, and the count is that of the options.
        if unsafe { (api.nvPTXCompilerCompile)(handle, options.count(), options.as_ptr()) } != 0 {
            bail!("ptxas: {}", first_error(&program.error_log()?));
        }
        Ok(program)
    }
}

/// The result of one compile.
pub struct Program<'a> {
    api: &'a Api,
    handle: Handle,
}

impl Program<'_> {
    pub fn cubin(&self) -> Result<Vec<u8>> {
        let size = self.api.nvPTXCompilerGetCompiledProgramSize;
        // SAFETY: the handle is live.
        unsafe { library::bytes(self.handle, size, self.api.nvPTXCompilerGetCompiledProgram) }
    }

    /// What `--verbose` prints.
    pub fn info_log(&self) -> Result<String> {
        let size = self.api.nvPTXCompilerGetInfoLogSize;
        // SAFETY: the handle is live.
        unsafe { library::text(self.handle, size, self.api.nvPTXCompilerGetInfoLog) }
    }

    fn error_log(&self) -> Result<String> {
        let size = self.api.nvPTXCompilerGetErrorLogSize;
        // SAFETY: the handle is live.
        unsafe { library::text(self.handle, size, self.api.nvPTXCompilerGetErrorLog) }
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and is not used again.
        unsafe { (self.api.nvPTXCompilerDestroy)(&mut self.handle) };
    }
}
