//! A vendor's library, and the calls that both vendors have.

use std::ffi::{OsStr, c_char, c_int, c_uchar, c_uint, c_void};
use std::fmt;

use libloading::Library;

use super::{Api, cuda, hip};
use crate::Error;

// Each vendor has its own names for these.
pub type Status = c_uint;
pub type DeviceHandle = c_int;
/// An integer for CUDA and a pointer for HIP, which a call passes alike.
pub type DevicePointer = u64;
pub type Module = *mut c_void;
pub type Function = *mut c_void;
pub type Event = *mut c_void;
pub type Stream = *mut c_void;

pub const SUCCESS: Status = 0;
pub const OUT_OF_MEMORY: Status = 2;
/// The keys before a launch's arguments and before their size.
pub const LAUNCH_KEYS: [usize; 2] = [1, 2];

/// What differs between the vendors' libraries, besides their calls.
pub struct Description {
    /// What a message calls it.
    pub name: &'static str,
    /// The environment variable that names another file.
    pub variable: &'static str,
    /// The files to try, in order.
    pub files: &'static [&'static str],
    pub least_version: Version,
    /// What has that version.
    pub remedy: &'static str,
    /// The call that gives the version, and what a major and a minor one count in its result.
    pub version_call: (&'static str, [c_int; 2]),
    /// The key that ends a launch's list.
    pub last_launch_key: usize,
}

pub fn library(api: Api) -> &'static Description {
    match api {
        Api::Cuda => &cuda::LIBRARY,
        Api::Hip => &hip::LIBRARY,
    }
}

/// A major and a minor number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub i32, pub i32);

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// A function of the library, and its name for errors.
pub struct Call<F> {
    pub name: &'static str,
    pub function: F,
}

/// Declares a set of calls. Each has a field, its symbol in each library that has the set, and its types.
macro_rules! calls {
    (@result) => { $crate::gpu::driver::Status };
    (@result $result:ty) => { $result };
    ($(#[$attribute:meta])* $set:ident {
        $($field:ident $(= $($symbol:ident)+)? ($($parameter:ty),*) $(-> $result:ty)?;)*
    }) => {
        $(#[$attribute])*
        #[allow(non_snake_case, clippy::type_complexity)]
        pub(in crate::gpu) struct $set {
            $(pub $field: $crate::gpu::driver::Call<
                unsafe extern "C" fn($($parameter),*) -> calls!(@result $($result)?)
            >,)*
        }

        impl $set {
            /// # Safety
            ///
            /// `library` is the vendor's, whose symbols are in `column`, and outlives the result.
            pub unsafe fn find(library: &libloading::Library, column: usize) -> Result<Self, libloading::Error> {
                Ok(Self {$($field: {
                    let name = [$($(stringify!($symbol),)+)? stringify!($field)][column];
                    // SAFETY: a test compares each signature with the one in the vendor's header.
                    let function = *unsafe { library.get(name.as_bytes()) }?;
                    $crate::gpu::driver::Call { name, function }
                },)*})
            }

            #[cfg(test)]
            pub fn signatures(column: usize) -> Vec<$crate::gpu::headers::Signature> {
                vec![$($crate::gpu::headers::Signature {
                    name: [$($(stringify!($symbol),)+)? stringify!($field)][column],
                    parameters: &[$(stringify!($parameter)),*],
                    result: [$(stringify!($result),)? "Status"][0],
                }),*]
            }
        }
    };
}
pub(super) use calls;

calls! {
    /// CUDA's symbols, then HIP's.
    Common {
        initialise = cuInit hipInit (c_uint);
        count_devices = cuDeviceGetCount hipGetDeviceCount (*mut c_int);
        get_device = cuDeviceGet hipDeviceGet (*mut DeviceHandle, c_int);
        get_name = cuDeviceGetName hipDeviceGetName (*mut c_char, c_int, DeviceHandle);
        allocate = cuMemAlloc_v2 hipMalloc (*mut DevicePointer, usize);
        free = cuMemFree_v2 hipFree (DevicePointer);
        fill = cuMemsetD8_v2 hipMemsetD8 (DevicePointer, c_uchar, usize);
        write = cuMemcpyHtoD_v2 hipMemcpyHtoD (DevicePointer, Source, usize);
        read = cuMemcpyDtoH_v2 hipMemcpyDtoH (*mut c_void, DevicePointer, usize);
        load_module = cuModuleLoadData hipModuleLoadData (*mut Module, *const c_void);
        get_function = cuModuleGetFunction hipModuleGetFunction (*mut Function, Module, *const c_char);
        unload_module = cuModuleUnload hipModuleUnload (Module);
        launch = cuLaunchKernel hipModuleLaunchKernel (
            Function, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Stream,
            *mut *mut c_void, *mut *mut c_void
        );
        create_event = cuEventCreate hipEventCreateWithFlags (*mut Event, c_uint);
        record_event = cuEventRecord hipEventRecord (Event, Stream);
        await_event = cuEventSynchronize hipEventSynchronize (Event);
        time_events = cuEventElapsedTime_v2 hipEventElapsedTime (*mut f32, Event, Event);
        destroy_event = cuEventDestroy_v2 hipEventDestroy (Event);
    }
}

/// HIP's header lacks the `const`, but it too only reads.
pub type Source = *const c_void;

/// Makes a common call, or one of a vendor's own set, and gives an error that names it. It needs an
/// `unsafe` block around it.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr),*)) => {
        call!($driver, $driver.common => $name($($argument),*))
    };
    ($driver:expr, $set:expr => $name:ident($($argument:expr),*)) => {
        $driver.check($set.$name.name, ($set.$name.function)($($argument),*))
    };
}
pub(super) use call;

/// The calls that only one vendor has.
pub(super) enum Own {
    Cuda(Box<cuda::Calls>),
    Hip(hip::Calls),
}

/// A library that is loaded and started.
pub(super) struct Driver {
    pub api: Api,
    pub version: Version,
    pub common: Common,
    pub own: Own,
}

impl Driver {
    /// Loads the first of `files` that is there.
    pub fn load<'a>(api: Api, files: impl IntoIterator<Item = &'a OsStr>) -> Result<Self, Error> {
        let Description {
            name,
            least_version,
            remedy,
            ..
        } = library(api);
        let missing = |cause: &dyn fmt::Display| {
            Error::Unavailable(format!("{name} cannot be loaded: {cause}"))
        };
        let mut failure: Option<String> = None;
        let opened = files.into_iter().find_map(|file| {
            // SAFETY: a driver's initialisers ask nothing of us.
            let opened = unsafe { Library::new(file) };
            let note = |error: libloading::Error| {
                // A file that is there but lacks a dependency has an error that names another.
                let (cause, file) = (error.to_string(), file.to_string_lossy());
                failure = Some(match failure.take() {
                    None => cause,
                    Some(earlier) if cause.starts_with(&*file) => format!("{earlier}; nor {file}"),
                    Some(earlier) => format!("{earlier}; nor {file}: {cause}"),
                });
            };
            opened.map_err(note).ok()
        });
        // A driver starts threads, so it must never be unloaded.
        let opened: &Library = Box::leak(Box::new(
            opened.ok_or_else(|| missing(&failure.unwrap_or_default()))?,
        ));
        // An old driver lacks some calls, so its version is the better message.
        let version = version_of(api, opened).map_err(|error| missing(&error))?;
        if let Some(version) = version.filter(|version| version < least_version) {
            return Err(Error::Unavailable(format!(
                "{name} is for {api} {version}, but {least_version} is needed: {remedy}"
            )));
        }
        // SAFETY: it has answered as the vendor's library does, and stays loaded.
        let find = || unsafe {
            let own = match api {
                Api::Cuda => Own::Cuda(Box::new(cuda::Calls::find(opened, 0)?)),
                Api::Hip => Own::Hip(hip::Calls::find(opened, 0)?),
            };
            Ok((Common::find(opened, api as usize)?, own))
        };
        let (common, own) = find().map_err(|error: libloading::Error| missing(&error))?;
        let driver = Self {
            api,
            version: version.unwrap_or(*least_version),
            common,
            own,
        };
        // SAFETY: it takes no pointers.
        unsafe { call!(driver, initialise(0)) }?;
        Ok(driver)
    }

    pub fn check(&self, call: &'static str, code: Status) -> Result<(), Error> {
        if code == SUCCESS {
            return Ok(());
        }
        let described = match &self.own {
            Own::Cuda(calls) => calls.describe(code),
            Own::Hip(calls) => calls.describe(code),
        };
        let cause = match described {
            [Some(name), Some(text)] if name != text => format!("{text} ({name})"),
            [Some(name), _] => name,
            _ => format!("error {code}"),
        };
        Err(Error::Driver {
            call: call.trim_end_matches("_v2"),
            code,
            cause,
        })
    }
}

/// `None` if the library cannot start, which its next call will explain.
fn version_of(api: Api, opened: &Library) -> Result<Option<Version>, libloading::Error> {
    let ((symbol, [major, minor]), mut number) = (library(api).version_call, 0);
    // SAFETY: a test checks this signature too. The call writes one integer, and may come first.
    let status = unsafe {
        opened.get::<unsafe extern "C" fn(*mut c_int) -> Status>(symbol.as_bytes())?(&mut number)
    };
    Ok((status == SUCCESS).then_some(Version(number / major, number % major / minor)))
}

/// # Safety
///
/// `text` is null or a C string.
pub unsafe fn owned(text: *const c_char) -> Option<String> {
    (!text.is_null()).then(|| {
        // SAFETY: the caller says so.

        unsafe { std::ffi::CStr::from_ptr(text) }
            .to_string_lossy()
            .into_owned()
    })
}
