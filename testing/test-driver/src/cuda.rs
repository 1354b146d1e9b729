//! The CUDA driver's functions.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::slice;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use hotshade_device::arrays::Arrays;
use hotshade_device::gpu::cuda::structures::*;
use hotshade_device::{Address, Device};
use hotshade_isa::cubin;
use parking_lot::Mutex;

use crate::arrays::{self, Level, Mipmapped};
use crate::context::*;

const NOT_INITIALIZED: u32 = 3;
const INVALID_CONTEXT: u32 = 201;

const ERRORS: [(u32, &CStr, &CStr); 4] = [
    (
        INVALID_VALUE,
        c"CUDA_ERROR_INVALID_VALUE",
        c"invalid argument",
    ),
    (
        NO_DEVICE,
        c"CUDA_ERROR_NO_DEVICE",
        c"no CUDA-capable device is detected",
    ),
    (
        INVALID_IMAGE,
        c"CUDA_ERROR_INVALID_IMAGE",
        c"device kernel image is invalid",
    ),
    (
        LAUNCH_FAILED,
        c"CUDA_ERROR_LAUNCH_FAILED",
        c"unspecified launch failure",
    ),
];

static IS_INITIALISED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static CURRENT: RefCell<Vec<&'static Mutex<Context>>> = const { RefCell::new(Vec::new()) };
}

fn chips() -> Result<Vec<i32>, u32> {
    require(IS_INITIALISED.load(Relaxed), NOT_INITIALIZED)?;
    Ok(setting("HOTSHADE_TEST_GPUS", "75,90,86"))
}

fn chip(device: i32) -> Result<i32, u32> {
    chips()?.get(device as usize).copied().ok_or(INVALID_VALUE)
}

fn in_context(work: impl FnOnce(&mut Context) -> Outcome) -> Outcome {
    let mut context = CURRENT
        .with_borrow(|stack| stack.last().copied())
        .ok_or(INVALID_CONTEXT)?
        .lock();
    work(context.unless_faulted()?)
}

fn described(code: u32) -> Result<(u32, &'static CStr, &'static CStr), u32> {
    ERRORS
        .into_iter()
        .find(|error| error.0 == code)
        .ok_or(INVALID_VALUE)
}

common_calls! {
    0: cuMemFree_v2 cuMemAlloc_v2 cuMemsetD8_v2 cuMemcpyHtoD_v2 cuMemcpyDtoH_v2 cuModuleGetFunction
    cuModuleUnload cuLaunchKernel cuEventCreate cuEventRecord cuEventSynchronize cuEventElapsedTime_v2
    cuEventDestroy_v2
}

calls! {
    fn cuInit(flags: u32) {
        require(flags == 0, INVALID_VALUE)?;
        IS_INITIALISED.store(true, Relaxed);
        require(!chips()?.is_empty(), NO_DEVICE)
    }
    fn cuDriverGetVersion(version: &mut i32) {
        set(version, *setting("HOTSHADE_TEST_CUDA", "13000").first().ok_or(INVALID_VALUE)?)
    }
    fn cuGetErrorName(code: u32, name: &mut *const c_char) {
        set(name, described(code)?.1.as_ptr())
    }
    fn cuGetErrorString(code: u32, text: &mut *const c_char) {
        set(text, described(code)?.2.as_ptr())
    }

    fn cuDeviceGetCount(count: &mut i32) {
        set(count, chips()?.len() as i32)
    }
    fn cuDeviceGet(device: &mut i32, ordinal: i32) {
        chip(ordinal).and_then(|_| set(device, ordinal))
    }
    fn cuDeviceGetName(name: *mut u8, len: i32, device: i32) {
        set_text(slice::from_raw_parts_mut(name, len as usize), &format!("Emulated GPU {device}"))
    }
    fn cuDeviceGetAttribute(value: &mut i32, attribute: u32, device: i32) {
        match attribute {
            75 => set(value, chip(device)? / 10),
            76 => set(value, chip(device)? % 10),
            _ => Err(INVALID_VALUE),
        }
    }

    // Each caller gets a context of its own, so that one test's fault does not fail the others.
    fn cuDevicePrimaryCtxRetain(context: &mut *const Mutex<Context>, device: i32) {
        let target = format!("sm_{}", chip(device)?).parse().map_err(|_| INVALID_VALUE)?;
        set(context, Box::leak(Box::new(Mutex::new(Context::new(target)))))
    }
    fn cuDevicePrimaryCtxRelease_v2(device: i32) {
        chip(device).map(drop)
    }
    fn cuCtxPushCurrent_v2(context: &'static Mutex<Context>) {
        CURRENT.with_borrow_mut(|stack| stack.push(context));
        Ok(())
    }
    fn cuCtxPopCurrent_v2(context: &mut *const Mutex<Context>) {
        set(context, CURRENT.with_borrow_mut(Vec::pop).ok_or(INVALID_CONTEXT)?)
    }

    fn cuMipmappedArrayCreate(handle: &mut *mut Mipmapped, shape: &CUDA_ARRAY3D_DESCRIPTOR, levels: u32) {
        in_context(|context| {
            set(handle, Box::into_raw(Box::new(arrays::create(&mut context.emulator, shape, levels)?)))
        })
    }
    fn cuMipmappedArrayGetLevel(handle: &mut *const Level, of: &Mipmapped, level: u32) {
        in_context(|_| set(handle, of.levels.get(level as usize).ok_or(INVALID_VALUE)?))
    }
    fn cuMipmappedArrayDestroy(mipmapped: Box<Mipmapped>) {
        in_context(|context| context.emulator.destroy_array(mipmapped.array.id).map_err(code))
    }
    fn cuMemcpy3D_v2(copy: &CUDA_MEMCPY3D) {
        in_context(|context| arrays::copy(&mut context.emulator, copy))
    }
    fn cuTexObjectCreate(
        handle: &mut u64, resource: &CUDA_RESOURCE_DESC, texture: &CUDA_TEXTURE_DESC, view: usize
    ) {
        require((resource.resType, resource.flags, view) == (1, 0, 0), INVALID_VALUE)?;
        let of = &*(resource.res[0] as *const Mipmapped);
        in_context(|context| set(handle, arrays::texture(&mut context.emulator, of, texture)?))
    }
    fn cuTexObjectDestroy(handle: u64) {
        in_context(|context| context.emulator.destroy_texture_object(handle as u32).map_err(code))
    }
    fn cuSurfObjectCreate(handle: &mut u64, resource: &CUDA_RESOURCE_DESC) {
        require((resource.resType, resource.flags) == (0, 0), INVALID_VALUE)?;
        let level = &*(resource.res[0] as *const Level);
        in_context(|context| set(handle, arrays::surface(&mut context.emulator, level)?))
    }
    fn cuSurfObjectDestroy(handle: u64) {
        in_context(|context| context.emulator.destroy_surface_object(handle as u32).map_err(code))
    }

    fn cuModuleLoadData(module: &mut *mut Module, start: *const u8) {
        let image = image(start)?;
        let kernels = cubin::read(image).map_err(|_| INVALID_IMAGE)?.into_iter();
        let entries = kernels.map(|kernel| (kernel.name, kernel.workgroup_size, kernel.argument_bytes));
        in_context(|_| set(module, Module::leak(image, false, entries)))
    }
}
