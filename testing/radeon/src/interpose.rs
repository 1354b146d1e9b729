//! The functions of the C library that this one replaces.

use std::ffi::{CStr, c_int, c_ulong, c_void};
use std::sync::LazyLock;

use crate::gpu::GPU;
use crate::kernel;

/// The exit status of a run that the virtual Radeon stops.
const STOPPED: c_int = 70;

/// The definition of `name` that this library hides, which is the drm-shim's.
///
/// # Safety
///
/// `F` must be its type.
unsafe fn next<F>(name: &CStr) -> F {
    // SAFETY: the C library defines both names that are asked for, and the caller knows their types.
    unsafe { std::mem::transmute_copy(&libc::dlsym(libc::RTLD_NEXT, name.as_ptr())) }
}

/// The last argument is variadic in C, but x86-64 passes it as if it were not.
#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(fd: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    type Ioctl = unsafe extern "C" fn(c_int, c_ulong, *mut c_void) -> c_int;
    // SAFETY: that is its type.
    static NEXT: LazyLock<Ioctl> = LazyLock::new(|| unsafe { next(c"ioctl") });
    // SAFETY: the caller passes what the request needs.
    let forward = || unsafe { NEXT(fd, request, argument) };
    if (request >> 8) as u8 != b'd' {
        return forward();
    }
    // SAFETY: as above.
    match unsafe { kernel::ioctl(request as u8, argument, forward) } {
        Ok(status) => status,
        // A lost device would only make the program fail later, and say less.
        Err(error) => {
            eprintln!("virtual Radeon: {error:#}");
            // SAFETY: it has no precondition.
            unsafe { libc::_exit(STOPPED) }
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap64(
    address: *mut c_void,
    bytes: usize,
    protection: c_int,
    flags: c_int,
    fd: c_int,
    offset: i64,
) -> *mut c_void {
    type Mmap = unsafe extern "C" fn(*mut c_void, usize, c_int, c_int, c_int, i64) -> *mut c_void;
    // SAFETY: that is its type.
    static NEXT: LazyLock<Mmap> = LazyLock::new(|| unsafe { next(c"mmap64") });
    let (fd, offset) = kernel::buffers::file_of(offset).unwrap_or((fd, offset));
    // SAFETY: it is the caller's request, for the file that holds the buffer.
    unsafe { NEXT(address, bytes, protection, flags, fd, offset) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap(
    address: *mut c_void,
    bytes: usize,
    protection: c_int,
    flags: c_int,
    fd: c_int,
    offset: i64,
) -> *mut c_void {
    // SAFETY: both are one function on x86-64.
    unsafe { mmap64(address, bytes, protection, flags, fd, offset) }
}

/// How many wave instructions have run so far. A program finds this with `dlsym`.
#[unsafe(no_mangle)]
extern "C" fn hotshade_radeon_instructions() -> u64 {
    GPU.lock()
        .as_ref()
        .map_or(0, |gpu| gpu.shaders.instructions())
}
