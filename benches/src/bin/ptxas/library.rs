//! Loads the C libraries that `benches/install-ptxas` installs.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// Any object of a C library.
pub type Handle = *mut c_void;

/// Gives the size of some bytes that an object holds.
pub type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
/// Copies those bytes.
pub type GetBytes = unsafe extern "C" fn(Handle, *mut u8) -> c_int;

/// The folder of the libraries.
pub fn folder() -> Result<PathBuf> {
    let folder = hotshade_witnesses::nvidia_tools::folder().join("bench");
    let shown = folder.display();
    ensure!(
        folder.is_dir(),
        "{shown} is missing; run benches/install-ptxas"
    );
    Ok(folder)
}

/// A library that stays loaded until the process ends.
pub struct Library(&'static libloading::Library);

impl Library {
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        // SAFETY: the installer pins the libraries, and their initialisers ask nothing of us.
        let library = unsafe { libloading::Library::new(folder()?.join(path)) };
        let library = library.context("run benches/install-ptxas")?;
        Ok(Self(Box::leak(Box::new(library))))
    }

    /// # Safety
    ///
    /// `F` must be the function's type.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        Ok(*unsafe { self.0.get::<F>(name.as_bytes()) }?)
    }
}

/// Declares a struct of a library's functions, each named as in its header.
macro_rules! functions {
    ($api:ident { $($name:ident: $type:ty,)* }) => {
        #[allow(non_snake_case)]
        struct $api {
            $($name: $type,)*
        }

        impl $api {
            fn load(library: &$crate::library::Library) -> anyhow::Result<Self> {
                // SAFETY: each type is the one in the header of the pinned version.
                unsafe { Ok(Self { $($name: library.function(stringify!($name))?,)* }) }
            }
        }
    };
}
pub(crate) use functions;

/// Strings as a C function takes its options.
pub struct Words {
    _owned: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl Words {
    pub fn new(line: &str) -> Result<Self> {
        let owned = line.split_whitespace().map(CString::new);
        let owned = owned.collect::<Result<Vec<_>, _>>()?;
        Ok(Self {
            pointers: owned.iter().map(|word| word.as_ptr()).collect(),
            _owned: owned,
        })
    }

    pub fn count(&self) -> c_int {
        self.pointers.len() as c_int
    }

    pub fn as_ptr(&self) -> *const *const c_char {
        self.pointers.as_ptr()
    }
}

/// Copies bytes out of an object, in NVIDIA's two steps.
///
/// # Safety
///
/// The functions must be a pair, and `object` a live object of theirs.
pub unsafe fn bytes(object: Handle, get_size: GetSize, get_bytes: GetBytes) -> Result<Vec<u8>> {
    let mut size = 0;
    // SAFETY: the caller vouches for the object.
    let status = unsafe { get_size(object, &mut size) };
    ensure!(status == 0, "asking for a size gave status {status}");
    // The size of a log may leave out its terminator.
    let mut bytes = vec![0; size + 1];
    // SAFETY: the buffer has the size that was asked for.
    let status = unsafe { get_bytes(object, bytes.as_mut_ptr()) };
    ensure!(status == 0, "asking for a result gave status {status}");
    bytes.truncate(size);
    Ok(bytes)
}

/// The same for text.
///
/// # Safety
///
/// As for [`bytes`].
pub unsafe fn text(object: Handle, get_size: GetSize, get_bytes: GetBytes) -> Result<String> {
    // SAFETY: the caller's promise.
    let bytes = unsafe { bytes(object, get_size, get_bytes) }?;
    Ok(String::from_utf8_lossy(&bytes).replace('\0', ""))
}

/// The first error of a compiler's log, which may also hold many warnings.
pub fn first_error(log: &str) -> &str {
    let error = log.lines().find(|line| line.contains("error"));
    error.unwrap_or(log).trim()
}
