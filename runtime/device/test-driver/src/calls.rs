//! The exported functions. Each is as safe to call as its namesake, and trusts its pointers.

#![allow(non_snake_case)]

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::slice;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use hotshade_device::arrays::Arrays;
use hotshade_device::cuda::structures::*;
use hotshade_device::{Address, Device, Error, KernelId, Workgroups};
use hotshade_emulator::Emulator;
use hotshade_isa::abi::{Reflection, Stage};
use hotshade_isa::{Target, cubin};
use parking_lot::Mutex;

use crate::arrays::{self, Level, Mipmapped};

pub type Outcome = Result<(), u32>;

pub const INVALID_VALUE: u32 = 1;
const OUT_OF_MEMORY: u32 = 2;
const NOT_INITIALIZED: u32 = 3;
const NO_DEVICE: u32 = 100;
const INVALID_IMAGE: u32 = 200;
const INVALID_CONTEXT: u32 = 201;
const INVALID_HANDLE: u32 = 400;
const NOT_FOUND: u32 = 500;
const LAUNCH_FAILED: u32 = 719;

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

struct Context {
    emulator: Emulator,
    has_faulted: bool,
}

struct Module {
    image: Vec<u8>,
    function: Option<Function>,
}

struct Function {
    id: KernelId,
    workgroup_size: [u32; 3],
    argument_bytes: usize,
}

type Event = Option<Instant>;

static IS_INITIALISED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static CURRENT: RefCell<Vec<&'static Mutex<Context>>> = const { RefCell::new(Vec::new()) };
}

fn setting(name: &str, default: &str) -> Vec<i32> {
    let text = std::env::var(name).unwrap_or(default.to_owned());
    text.split(',')
        .filter_map(|number| number.parse().ok())
        .collect()
}

fn chips() -> Result<Vec<i32>, u32> {
    require(IS_INITIALISED.load(Relaxed), NOT_INITIALIZED)?;
    Ok(setting("HOTSHADE_TEST_GPUS", "86,90"))
}

fn chip(device: i32) -> Result<i32, u32> {
    chips()?.get(device as usize).copied().ok_or(INVALID_VALUE)
}

pub fn require(holds: bool, code: u32) -> Outcome {
    if holds { Ok(()) } else { Err(code) }
}

fn in_context(work: impl FnOnce(&mut Context) -> Outcome) -> Outcome {
    let mut context = CURRENT
        .with_borrow(|stack| stack.last().copied())
        .ok_or(INVALID_CONTEXT)?
        .lock();
    require(!context.has_faulted, LAUNCH_FAILED)?;
    work(&mut context)
}

pub fn code(error: Error) -> u32 {
    match error {
        Error::OutOfMemory(_) => OUT_OF_MEMORY,
        Error::BadCodeObject(_) => INVALID_IMAGE,
        _ => INVALID_VALUE,
    }
}

fn described(code: u32) -> Result<(u32, &'static CStr, &'static CStr), u32> {
    ERRORS
        .into_iter()
        .find(|error| error.0 == code)
        .ok_or(INVALID_VALUE)
}

fn set<T>(place: &mut T, value: T) -> Outcome {
    *place = value;
    Ok(())
}

/// A cubin ends with its program headers.
fn image_bytes(header: &[u8; 64]) -> usize {
    let table = u64::from_le_bytes(*header[32..].first_chunk().expect("eight bytes"));
    table as usize + usize::from(header[54]) * usize::from(header[56])
}

fn load(emulator: &mut Emulator, image: &[u8], name: &CStr) -> Result<Function, u32> {
    let kernels = cubin::read(image).map_err(|_| INVALID_IMAGE)?;
    let kernel = kernels
        .into_iter()
        .find(|kernel| kernel.name.as_bytes() == name.to_bytes());
    let kernel = kernel.ok_or(NOT_FOUND)?;
    let workgroup_size = kernel.workgroup_size.ok_or(INVALID_IMAGE)?;
    let reflection = Reflection::new(Target::Sm90, kernel.name, Stage::Compute, workgroup_size);
    let id = emulator.load(image, &reflection).map_err(code)?;
    Ok(Function {
        id,
        workgroup_size,
        argument_bytes: kernel.argument_bytes as usize,
    })
}

fn status(call: impl FnOnce() -> Outcome) -> u32 {
    call().err().unwrap_or(0)
}

macro_rules! calls {
    ($(fn $name:ident($($parameter:ident: $type:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> u32 {
            #[allow(unused_unsafe)]
            // SAFETY: the caller passes what the driver's manual asks for.
            status(move || unsafe { $body })
        }
    )*};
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
        let text = format!("Emulated GPU {device}\0");
        require(text.len() <= len as usize, INVALID_VALUE)?;
        name.copy_from(text.as_ptr(), text.len());
        Ok(())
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
        require(chip(device)? == 90, INVALID_VALUE)?;
        let mut emulator = Emulator::new(Target::Sm90);
        if let [steps] = setting("HOTSHADE_TEST_STEPS", "")[..] {
            emulator.set_step_budget(steps as u64);
        }
        set(context, Box::leak(Box::new(Mutex::new(Context { emulator, has_faulted: false }))))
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

    fn cuMemAlloc_v2(address: &mut u64, len: usize) {
        require(len != 0, INVALID_VALUE)?;
        in_context(|context| {
            *address = context.emulator.allocate(len as u64).map_err(code)?.0;
            context.emulator.write(Address(*address), &vec![0xcd; len]).map_err(code)
        })
    }
    fn cuMemFree_v2(address: u64) {
        in_context(|context| context.emulator.free(Address(address)).map_err(code))
    }
    fn cuMemsetD8_v2(address: u64, byte: u8, len: usize) {
        in_context(|context| context.emulator.write(Address(address), &vec![byte; len]).map_err(code))
    }
    fn cuMemcpyHtoD_v2(address: u64, bytes: *const u8, len: usize) {
        let bytes = slice::from_raw_parts(bytes, len);
        in_context(|context| context.emulator.write(Address(address), bytes).map_err(code))
    }
    fn cuMemcpyDtoH_v2(bytes: *mut u8, address: u64, len: usize) {
        let bytes = slice::from_raw_parts_mut(bytes, len);
        in_context(|context| context.emulator.read(Address(address), bytes).map_err(code))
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

    fn cuModuleLoadData(module: &mut *mut Module, image: *const u8) {
        require(image.cast::<u64>().is_aligned(), INVALID_VALUE)?;
        let image = slice::from_raw_parts(image, image_bytes(&*image.cast())).to_vec();
        in_context(|_| set(module, Box::into_raw(Box::new(Module { image, function: None }))))
    }
    fn cuModuleGetFunction(function: &mut *const Function, module: &mut Module, name: *const c_char) {
        in_context(|context| {
            let loaded = load(&mut context.emulator, &module.image, CStr::from_ptr(name))?;
            set(function, module.function.insert(loaded))
        })
    }
    fn cuModuleUnload(module: Box<Module>) {
        in_context(|context| match module.function {
            Some(function) => context.emulator.unload(function.id).map_err(code),
            None => Ok(()),
        })
    }
    fn cuLaunchKernel(
        function: &Function, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32,
        shared_bytes: u32, stream: usize, parameters: usize, extra: &[*const c_void; 5]
    ) {
        let keys = [extra[0], extra[2], extra[4]].map(<*const c_void>::addr);
        require(keys == [1, 2, 0] && (shared_bytes, stream, parameters) == (0, 0, 0), INVALID_VALUE)?;
        require(*extra[3].cast::<usize>() == function.argument_bytes, INVALID_VALUE)?;
        require([width, height, depth] == function.workgroup_size, INVALID_VALUE)?;
        require(![x, y, z].contains(&0), INVALID_VALUE)?;
        let arguments = slice::from_raw_parts(extra[1].cast(), function.argument_bytes);
        let grid = Workgroups::Direct([x, y, z]);
        in_context(|context| match context.emulator.launch(function.id, arguments, grid) {
            Err(Error::Fault(_)) => set(&mut context.has_faulted, true),
            outcome => outcome.map_err(code),
        })
    }

    fn cuEventCreate(event: &mut *mut Event, _flags: u32) {
        in_context(|_| set(event, Box::into_raw(Box::new(None))))
    }
    fn cuEventRecord(event: &mut Event, _stream: usize) {
        in_context(|_| set(event, Some(Instant::now())))
    }
    fn cuEventSynchronize(_event: &Event) {
        in_context(|_| Ok(()))
    }
    fn cuEventElapsedTime_v2(milliseconds: &mut f32, start: &Event, end: &Event) {
        let (start, end) = start.zip(*end).ok_or(INVALID_HANDLE)?;
        in_context(|_| set(milliseconds, (end - start).as_secs_f32() * 1e3))
    }
    fn cuEventDestroy_v2(_event: Box<Event>) {
        in_context(|_| Ok(()))
    }
}
