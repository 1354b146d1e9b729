//! The HIP runtime's functions.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::slice;
use std::sync::LazyLock;

use hotshade_device::{Address, Device};
use hotshade_isa::hsa;
use parking_lot::Mutex;

use crate::context::*;

const INVALID_DEVICE: u32 = 101;

#[rustfmt::skip]
const ERRORS: [(u32, [&CStr; 2]); 5] = [
    (INVALID_VALUE, [c"hipErrorInvalidValue", c"invalid argument"]),
    (NO_DEVICE, [c"hipErrorNoDevice", c"no ROCm-capable device is detected"]),
    (INVALID_DEVICE, [c"hipErrorInvalidDevice", c"invalid device ordinal"]),
    (INVALID_IMAGE, [c"hipErrorInvalidImage", c"device kernel image is invalid"]),
    (LAUNCH_FAILED, [c"hipErrorLaunchFailure", c"unspecified launch failure"]),
];

struct Radeon {
    /// The chip and its features.
    chip: String,
    /// If the emulator knows the chip.
    context: Option<Mutex<Context>>,
}

/// The first is unusable, so that a call on the default device fails. The third is for tests that fault.
static RADEONS: LazyLock<Vec<Radeon>> = LazyLock::new(|| {
    let radeon = |chip: String| {
        let target = chip.split(':').next().and_then(|name| name.parse().ok());
        Radeon {
            context: target.map(|target| Mutex::new(Context::new(target))),
            chip,
        }
    };
    let chips = setting(
        "HOTSHADE_TEST_RADEONS",
        "gfx900:xnack-,gfx1100,gfx1100:xnack-,gfx1033,gfx1201",
    );
    chips.into_iter().map(radeon).collect()
});

thread_local! {
    static CURRENT: Cell<i32> = const { Cell::new(0) };
}

fn radeon(ordinal: i32) -> Result<&'static Radeon, u32> {
    RADEONS.get(ordinal as usize).ok_or(INVALID_DEVICE)
}

fn in_context(work: impl FnOnce(&mut Context) -> Outcome) -> Outcome {
    let context = radeon(CURRENT.get())?.context.as_ref();
    work(context.ok_or(INVALID_DEVICE)?.lock().unless_faulted()?)
}

fn described(code: u32) -> [&'static CStr; 2] {
    let error = ERRORS.into_iter().find(|error| error.0 == code);
    error.map_or([c"hipErrorUnknown"; 2], |error| error.1)
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorName(code: u32) -> *const c_char {
    described(code)[0].as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorString(code: u32) -> *const c_char {
    described(code)[1].as_ptr()
}

common_calls! {
    3: hipFree hipMalloc hipMemsetD8 hipMemcpyHtoD hipMemcpyDtoH hipModuleGetFunction hipModuleUnload
    hipModuleLaunchKernel hipEventCreateWithFlags hipEventRecord hipEventSynchronize hipEventElapsedTime
    hipEventDestroy
}

calls! {
    fn hipInit(flags: u32) {
        require(flags == 0, INVALID_VALUE)?;
        require(!RADEONS.is_empty(), NO_DEVICE)
    }
    fn hipRuntimeGetVersion(version: &mut i32) {
        set(version, *setting("HOTSHADE_TEST_HIP", "60342134").first().ok_or(INVALID_VALUE)?)
    }
    fn hipGetDeviceCount(count: &mut i32) {
        set(count, RADEONS.len() as i32)
    }
    fn hipDeviceGet(device: &mut i32, ordinal: i32) {
        radeon(ordinal).and_then(|_| set(device, ordinal))
    }
    fn hipDeviceGetName(name: *mut u8, len: i32, device: i32) {
        set_text(slice::from_raw_parts_mut(name, len as usize), &format!("Emulated Radeon {device}"))
    }
    fn hipGetDeviceProperties(properties: &mut [u8; 792], ordinal: i32) {
        properties.fill(b'?');
        set_text(&mut properties[396..][..256], &radeon(ordinal)?.chip)
    }
    fn hipGetDevice(ordinal: &mut i32) {
        set(ordinal, CURRENT.get())
    }
    fn hipSetDevice(ordinal: i32) {
        radeon(ordinal).map(|_| CURRENT.set(ordinal))
    }
    fn hipModuleLoadData(module: &mut *mut Module, start: *const u8) {
        let image = image(start)?;
        let object = hsa::read(image).map_err(|_| INVALID_IMAGE)?;
        // As in HIP 6.3, which knows no generic processors.
        let chip = radeon(CURRENT.get())?.chip.split(':').next();
        require(chip == Some(object.processor.name), INVALID_IMAGE)?;
        let kernels = object.kernels.into_iter();
        let entries = kernels.map(|kernel| (kernel.name, kernel.workgroup_size, kernel.descriptor.argument_bytes));
        in_context(|_| set(module, Module::leak(image, true, entries)))
    }
}
