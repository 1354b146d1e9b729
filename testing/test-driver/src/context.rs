//! What both vendors' calls do alike. Their codes for these errors are the same.

use std::ffi::{CStr, c_void};
use std::slice;
use std::time::Instant;

use hotshade_device::{Address, Device, Error, KernelId, Workgroups};
use hotshade_emulator::Emulator;
use hotshade_isa::Target;
use hotshade_isa::abi::{Reflection, Stage};

pub type Outcome = Result<(), u32>;

pub const INVALID_VALUE: u32 = 1;
const OUT_OF_MEMORY: u32 = 2;
pub const NO_DEVICE: u32 = 100;
pub const INVALID_IMAGE: u32 = 200;
const INVALID_HANDLE: u32 = 400;
const NOT_FOUND: u32 = 500;
pub const LAUNCH_FAILED: u32 = 719;

pub type Event = Option<Instant>;

pub struct Context {
    pub emulator: Emulator,
    has_faulted: bool,
}

/// A kernel's name, the workgroup size that it requires, and the size of its arguments.
pub type Entry = (String, Option<[u32; 3]>, u32);

pub struct Module {
    image: Vec<u8>,
    /// The caller's own bytes, if the driver keeps a pointer to them, as HIP does.
    borrowed: Option<*const [u8]>,
    entries: Vec<Entry>,
    function: Option<Function>,
}

pub struct Function {
    id: KernelId,
    workgroup_size: [u32; 3],
    argument_bytes: usize,
}

/// The items of a list in the environment.
pub fn setting<T: std::str::FromStr>(name: &str, default: &str) -> Vec<T> {
    let text = std::env::var(name).unwrap_or(default.to_owned());
    text.split_terminator(',')
        .filter_map(|item| item.parse().ok())
        .collect()
}

pub fn require(holds: bool, code: u32) -> Outcome {
    if holds { Ok(()) } else { Err(code) }
}

pub fn code(error: Error) -> u32 {
    match error {
        Error::OutOfMemory(_) => OUT_OF_MEMORY,
        Error::BadCodeObject(_) => INVALID_IMAGE,
        _ => INVALID_VALUE,
    }
}

pub fn set<T>(place: &mut T, value: T) -> Outcome {
    *place = value;
    Ok(())
}

/// Writes a C string into `place`.
pub fn set_text(place: &mut [u8], text: &str) -> Outcome {
    let place = place.get_mut(..=text.len()).ok_or(INVALID_VALUE)?;
    place.copy_from_slice(format!("{text}\0").as_bytes());
    Ok(())
}

/// An ELF file ends with one of its two tables of headers.
///
/// # Safety
///
/// A whole one starts at `start`.
pub unsafe fn image<'a>(start: *const u8) -> Result<&'a [u8], u32> {
    require(start.cast::<u64>().is_aligned(), INVALID_VALUE)?;
    // SAFETY: the caller says so.
    let header = unsafe { &*start.cast::<[u8; 64]>() };
    let number = |at: usize, len| {
        header[at..][..len]
            .iter()
            .rfold(0, |high, &low| high << 8 | usize::from(low))
    };
    let end = |offset, sizes| number(offset, 8) + number(sizes, 2) * number(sizes + 2, 2);
    // SAFETY: the same.
    Ok(unsafe { slice::from_raw_parts(start, end(32, 54).max(end(40, 58))) })
}

impl Module {
    pub fn leak(image: &[u8], borrows: bool, entries: impl Iterator<Item = Entry>) -> *mut Self {
        Box::into_raw(Box::new(Self {
            image: image.to_vec(),
            borrowed: borrows.then_some(image),
            entries: entries.collect(),
            function: None,
        }))
    }
}

impl Context {
    pub fn new(target: Target) -> Self {
        let mut emulator = Emulator::new(target);
        if let [steps] = setting("HOTSHADE_TEST_STEPS", "")[..] {
            emulator.set_step_budget(steps);
        }
        Self {
            emulator,
            has_faulted: false,
        }
    }

    pub fn unless_faulted(&mut self) -> Result<&mut Self, u32> {
        require(!self.has_faulted, LAUNCH_FAILED).map(|()| self)
    }

    pub fn allocate(&mut self, address: &mut u64, len: usize) -> Outcome {
        require(len != 0, INVALID_VALUE)?;
        *address = self.emulator.allocate(len as u64).map_err(code)?.0;
        self.write(*address, &vec![0xcd; len])
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Outcome {
        self.emulator.write(Address(address), bytes).map_err(code)
    }

    pub fn function<'a>(
        &mut self,
        module: &'a mut Module,
        name: &CStr,
    ) -> Result<&'a Function, u32> {
        let entry = module
            .entries
            .iter()
            .find(|entry| entry.0.as_bytes() == name.to_bytes());
        let (name, size, argument_bytes) = entry.cloned().ok_or(NOT_FOUND)?;
        let workgroup_size = size.ok_or(INVALID_IMAGE)?;
        let reflection = Reflection::new(
            self.emulator.target().code_target(),
            name,
            Stage::Compute,
            workgroup_size,
        );
        let id = self
            .emulator
            .load(&module.image, &reflection)
            .map_err(code)?;
        Ok(module.function.insert(Function {
            id,
            workgroup_size,
            argument_bytes: argument_bytes as usize,
        }))
    }

    pub fn unload(&mut self, module: &Module) -> Outcome {
        // SAFETY: the caller of the load promised to keep them. Freeing them overwrites their start.
        let is_intact = |bytes: *const [u8]| unsafe { *bytes == *module.image };
        require(module.borrowed.is_none_or(is_intact), INVALID_IMAGE)?;
        let unload = |function: &Function| self.emulator.unload(function.id).map_err(code);
        module.function.as_ref().map_or(Ok(()), unload)
    }

    /// # Safety
    ///
    /// `extra` points to the arguments and their size.
    pub unsafe fn launch(
        &mut self,
        function: &Function,
        [grid, size]: [[u32; 3]; 2],
        extra: &[*const c_void; 5],
        last_key: usize,
    ) -> Outcome {
        let keys = [extra[0], extra[2], extra[4]].map(<*const c_void>::addr);
        require(keys == [1, 2, last_key], INVALID_VALUE)?;
        require(
            size == function.workgroup_size && !grid.contains(&0),
            INVALID_VALUE,
        )?;
        // SAFETY: the caller says so.
        let arguments = unsafe { slice::from_raw_parts(extra[1].cast(), *extra[3].cast()) };
        require(arguments.len() == function.argument_bytes, INVALID_VALUE)?;
        match self
            .emulator
            .launch(function.id, arguments, Workgroups::Direct(grid))
        {
            Err(Error::Fault(_)) => set(&mut self.has_faulted, true),
            outcome => outcome.map_err(code),
        }
    }
}

pub fn milliseconds_between(start: &Event, end: &Event) -> Result<f32, u32> {
    let (start, end) = start.zip(*end).ok_or(INVALID_HANDLE)?;
    Ok((end - start).as_secs_f32() * 1e3)
}

pub fn status(call: impl FnOnce() -> Outcome) -> u32 {
    call().err().unwrap_or(0)
}

/// Exports functions that give a status.
macro_rules! calls {
    ($(fn $name:ident($($parameter:ident: $type:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(non_snake_case)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> u32 {
            #[allow(unused_unsafe)]
            // SAFETY: the caller passes what the vendor's manual asks for.
            status(move || unsafe { $body })
        }
    )*};
}
pub(crate) use calls;

/// Exports the calls that both vendors have, under these names. They run in the caller's `in_context`.
macro_rules! common_calls {
    ($last_key:literal: $free:ident $allocate:ident $fill:ident $write:ident $read:ident $function:ident
        $unload:ident $launch:ident $event:ident $record:ident $wait:ident $time:ident $destroy:ident) => {
        calls! {
            fn $allocate(address: &mut u64, len: usize) {
                in_context(|context| context.allocate(address, len))
            }
            fn $free(address: u64) {
                in_context(|context| context.emulator.free(Address(address)).map_err(code))
            }
            fn $fill(address: u64, byte: u8, len: usize) {
                in_context(|context| context.write(address, &vec![byte; len]))
            }
            fn $write(address: u64, bytes: *const u8, len: usize) {
                in_context(|context| context.write(address, slice::from_raw_parts(bytes, len)))
            }
            fn $read(bytes: *mut u8, address: u64, len: usize) {
                let bytes = slice::from_raw_parts_mut(bytes, len);
                in_context(|context| context.emulator.read(Address(address), bytes).map_err(code))
            }
            fn $function(function: &mut *const Function, module: &mut Module, name: *const c_char) {
                in_context(|context| set(function, context.function(module, CStr::from_ptr(name))?))
            }
            fn $unload(module: Box<Module>) {
                in_context(|context| context.unload(&module))
            }
            fn $launch(
                function: &Function, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32,
                shared_bytes: u32, stream: usize, parameters: usize, extra: &[*const c_void; 5]
            ) {
                require((shared_bytes, stream, parameters) == (0, 0, 0), INVALID_VALUE)?;
                let sizes = [[x, y, z], [width, height, depth]];
                in_context(|context| context.launch(function, sizes, extra, $last_key))
            }
            fn $event(event: &mut *mut Event, _flags: u32) {
                in_context(|_| set(event, Box::into_raw(Box::new(None))))
            }
            fn $record(event: &mut Event, _stream: usize) {
                in_context(|_| set(event, Some(std::time::Instant::now())))
            }
            fn $wait(_event: &Event) {
                in_context(|_| Ok(()))
            }
            fn $time(milliseconds: &mut f32, start: &Event, end: &Event) {
                in_context(|_| set(milliseconds, milliseconds_between(start, end)?))
            }
            fn $destroy(_event: Box<Event>) {
                in_context(|_| Ok(()))
            }
        }
    };
}
pub(crate) use common_calls;
