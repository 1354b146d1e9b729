//! Turns HLSL into CUDA C++ with Slang.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr;

use anyhow::{Result, ensure};

use crate::library::{Handle, Library, first_error, functions};

const LANGUAGE_HLSL: c_int = 2;
const NO_LINE_DIRECTIVES: u32 = 1;
const TARGET_CUDA_SOURCE: c_int = 17;
const STAGE_COMPUTE: u32 = 6;

functions!(Api {
    spGetBuildTagString: unsafe extern "C" fn() -> *const c_char,
    spCreateSession: unsafe extern "C" fn(*const c_char) -> Handle,
    spDestroySession: unsafe extern "C" fn(Handle),
    spCreateCompileRequest: unsafe extern "C" fn(Handle) -> Handle,
    spDestroyCompileRequest: unsafe extern "C" fn(Handle),
    spSetCodeGenTarget: unsafe extern "C" fn(Handle, c_int),
    spSetLineDirectiveMode: unsafe extern "C" fn(Handle, u32),
    spAddTranslationUnit: unsafe extern "C" fn(Handle, c_int, *const c_char) -> c_int,
    spAddTranslationUnitSourceString:
        unsafe extern "C" fn(Handle, c_int, *const c_char, *const c_char),
    spAddEntryPoint: unsafe extern "C" fn(Handle, c_int, *const c_char, u32) -> c_int,
    spCompile: unsafe extern "C" fn(Handle) -> i32,
    spGetDiagnosticOutput: unsafe extern "C" fn(Handle) -> *const c_char,
    spGetEntryPointSource: unsafe extern "C" fn(Handle, c_int) -> *const c_char,
});

pub struct Slang(Api);

impl Slang {
    pub fn load() -> Result<Self> {
        let library = Library::open("slangpy/libslang-compiler.so.0.2026.12")?;
        Ok(Self(Api::load(&library)?))
    }

    pub fn version(&self) -> String {
        // SAFETY: the tag is a static string.
        unsafe { copy((self.0.spGetBuildTagString)()) }
    }

    pub fn translate(&self, hlsl: &str, entry: &str) -> Result<String> {
        let api = &self.0;
        let (hlsl, entry) = (CString::new(hlsl)?, CString::new(entry)?);
        // SAFETY: the strings outlive the request, and its own are copied before it is destroyed.
        let (cuda, log) = unsafe {
            let session = (api.spCreateSession)(ptr::null());
            ensure!(!session.is_null(), "Slang gave no session");
            let request = (api.spCreateCompileRequest)(session);
            (api.spSetCodeGenTarget)(request, TARGET_CUDA_SOURCE);
            (api.spSetLineDirectiveMode)(request, NO_LINE_DIRECTIVES);
            let unit = (api.spAddTranslationUnit)(request, LANGUAGE_HLSL, c"shader".as_ptr());
            let name = c"shader.hlsl".as_ptr();
            (api.spAddTranslationUnitSourceString)(request, unit, name, hlsl.as_ptr());
            let point = (api.spAddEntryPoint)(request, unit, entry.as_ptr(), STAGE_COMPUTE);
            let compiled = (api.spCompile)(request) >= 0;
            let cuda = compiled.then(|| copy((api.spGetEntryPointSource)(request, point)));
            let log = copy((api.spGetDiagnosticOutput)(request));
            (api.spDestroyCompileRequest)(request);
            (api.spDestroySession)(session);
            (cuda.unwrap_or_default(), log)
        };
        ensure!(!cuda.is_empty(), "Slang: {}", first_error(&log));
        Ok(cuda)
    }
}

/// # Safety
///
/// `text` must be null or a C string.
unsafe fn copy(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }
        .to_string_lossy()
        .into_owned()
}
