//! The amdgpu kernel driver's side of the ioctls. The structures are those of `amdgpu_drm.h`.
//!
//! A submission has run to its end when its ioctl returns, so nothing is ever busy.

pub mod buffers;
mod submit;
mod syncobjs;

use std::ffi::{c_int, c_void};

use anyhow::{Result, bail};

use crate::gpu::Gpu;

const GEM_CLOSE: u8 = 0x09;
const GET_CAP: u8 = 0x0c;
const GEM_CREATE: u8 = 0x40;
const GEM_MMAP: u8 = 0x41;
const CTX: u8 = 0x42;
const CS: u8 = 0x44;
const INFO: u8 = 0x45;
const GEM_WAIT_IDLE: u8 = 0x47;
const GEM_VA: u8 = 0x48;
const WAIT_CS: u8 = 0x49;
const GEM_USERPTR: u8 = 0x51;

#[repr(C)]
struct Info {
    answer: *const DeviceInfo,
    _bytes: u32,
    query: u32,
}

/// The start of the answer to [`DEVICE_INFO`].
#[repr(C)]
struct DeviceInfo {
    _earlier: [u32; 30],
    enabled_back_ends: u32,
}

const DEVICE_INFO: u32 = 0x16;

/// The capability to show tiled images on a display.
const DISPLAY_MODIFIERS: u64 = 0x10;

/// Answers a request of the DRM, or lets the drm-shim do so with `forward`.
///
/// # Safety
///
/// `argument` must point at the request's structure, whose own pointers are valid.
pub unsafe fn ioctl(
    number: u8,
    argument: *mut c_void,
    forward: impl Fn() -> c_int,
) -> Result<c_int> {
    // SAFETY: the caller's promise.
    unsafe {
        match number {
            GEM_CREATE => buffers::create(&mut *argument.cast())?,
            GEM_MMAP => buffers::offset_for_host(&mut *argument.cast())?,
            GEM_VA => buffers::change_mapping(&*argument.cast())?,
            GEM_CLOSE => buffers::close(*argument.cast()),
            GET_CAP if *argument.cast::<u64>() == DISPLAY_MODIFIERS => {
                *argument.cast() = [DISPLAY_MODIFIERS, 0]
            }
            GEM_USERPTR => bail!("buffers in the program's own memory are not modelled"),
            // Their answers share the request's memory. Zero says that all is well and idle.
            CTX => *argument.cast() = [0u64; 2],
            GEM_WAIT_IDLE | WAIT_CS => *argument.cast() = 0u64,
            CS => submit::submit(&mut *argument.cast())?,
            INFO => {
                let (status, info) = (forward(), &*argument.cast::<Info>());
                if status == 0 && info.query == DEVICE_INFO {
                    Gpu::lock()?.back_ends = (*info.answer).enabled_back_ends;
                }
                return Ok(status);
            }
            _ => return Ok(syncobjs::ioctl(number, argument).unwrap_or_else(forward)),
        }
    }
    Ok(0)
}

/// # Safety
///
/// Unless `count` is zero, that many values must be at `pointer`.
unsafe fn array<'a, T>(pointer: *const T, count: u32) -> &'a [T] {
    match count {
        0 => &[],
        // SAFETY: the caller's promise.
        _ => unsafe { std::slice::from_raw_parts(pointer, count as usize) },
    }
}
