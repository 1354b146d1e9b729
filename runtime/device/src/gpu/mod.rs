//! Real GPUs: NVIDIA's through the CUDA driver, and AMD's through the HIP runtime.
//! `docs/targets.md` describes both.
//!
//! The libraries are loaded when the program runs, so building needs neither. HIP mirrors CUDA's
//! calls for memory, modules and events, so one [`GpuDevice`] serves both.

mod choice;
#[doc(hidden)]
pub mod cuda;
mod device;
mod driver;
#[cfg(test)]
mod headers;
mod hip;

use std::ffi::{CStr, OsStr, c_int};
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use hotshade_isa::{Target, Vendor};

use crate::Error;
pub use choice::TargetChoice;
pub use device::GpuDevice;
pub use driver::Version;
use driver::{Driver, Own, call};

/// A vendor's interface for running compute kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Api {
    /// NVIDIA's driver, or the library that `HOTSHADE_CUDA_DRIVER` names.
    Cuda,
    /// AMD's runtime, or the library that `HOTSHADE_HIP_RUNTIME` names.
    Hip,
}

impl Api {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Cuda, Self::Hip];

    /// Whose chips it drives.
    pub fn vendor(self) -> Vendor {
        match self {
            Self::Cuda => Vendor::Nvidia,
            Self::Hip => Vendor::Amd,
        }
    }

    /// The GPUs that it knows.
    pub fn gpus(self) -> Result<Vec<Gpu>, Error> {
        let library = driver::library(self);
        match std::env::var_os(library.variable) {
            Some(path) => self.gpus_of(path.as_ref()),
            None => Gpu::all(Driver::load(self, library.files.iter().map(OsStr::new))?),
        }
    }

    /// The same for the library at `path`.
    pub fn gpus_of(self, path: &Path) -> Result<Vec<Gpu>, Error> {
        Gpu::all(Driver::load(self, [path.as_os_str()])?)
    }

    /// Opens the first of its GPUs that Hotshade has a target for.
    pub fn open(self) -> Result<GpuDevice, Error> {
        self.open_for(None)
    }

    /// Opens the first that runs code for this target, if one is named.
    pub fn open_for(self, choice: Option<TargetChoice>) -> Result<GpuDevice, Error> {
        self.find(choice.and_then(TargetChoice::named))?.open()
    }

    fn find(self, wanted: Option<Target>) -> Result<Gpu, Error> {
        let gpus = self.gpus()?;
        let runs = |gpu: &&Gpu, code: Target| {
            gpu.target()
                .is_ok_and(|own| own.code_target() == code.code_target())
        };
        let usable = gpus.iter().find(|gpu| gpu.target().is_ok());
        let none =
            || Error::Unavailable(format!("{} has found no GPU", driver::library(self).name));
        let first = usable.or(gpus.first()).ok_or_else(none)?;
        let device = first.target()?;
        let code = wanted.unwrap_or(device);
        let found = gpus.iter().find(|gpu| runs(gpu, code));
        found.cloned().ok_or(Error::WrongTarget { code, device })
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cuda => "CUDA",
            Self::Hip => "HIP",
        })
    }
}

/// A GPU that a driver knows.
#[derive(Clone)]
pub struct Gpu {
    driver: Arc<Driver>,
    ordinal: c_int,
    handle: c_int,
    name: String,
    /// As in `sm_90` or `gfx1100`.
    chip: String,
}

impl Gpu {
    fn all(driver: Driver) -> Result<Vec<Self>, Error> {
        let (driver, mut count) = (Arc::new(driver), 0);
        // SAFETY: it writes one integer.
        unsafe { call!(driver, count_devices(&mut count)) }?;
        (0..count)
            .map(|ordinal| Self::new(driver.clone(), ordinal))
            .collect()
    }

    fn new(driver: Arc<Driver>, ordinal: c_int) -> Result<Self, Error> {
        let (mut handle, mut name) = (0, [0u8; 256]);
        // SAFETY: each writes one integer, or a string of less than the length given.
        unsafe {
            call!(driver, get_device(&mut handle, ordinal))?;
            call!(
                driver,
                get_name(name.as_mut_ptr().cast(), name.len() as c_int, handle)
            )?;
        }
        let chip = match &driver.own {
            Own::Cuda(calls) => calls.chip(&driver, handle)?,
            Own::Hip(calls) => calls.chip(&driver, ordinal)?,
        };
        Ok(Self {
            driver,
            ordinal,
            handle,
            name: text_in(&name),
            chip,
        })
    }

    /// The target that it runs, if Hotshade has one for its chip.
    pub fn target(&self) -> Result<Target, Error> {
        let vendor = self.driver.api.vendor();
        let targets = Target::ALL
            .iter()
            .copied()
            .filter(|target| target.vendor() == vendor);
        targets
            .clone()
            .find(|target| target.name() == self.chip)
            .ok_or_else(|| {
                let names = Vec::from_iter(targets.map(Target::name)).join(", ");
                Error::Unavailable(format!(
                    "Hotshade has no target for the {self}, only for {names}"
                ))
            })
    }

    /// The newest CUDA that its driver supports, or the version of HIP.
    pub fn version(&self) -> Version {
        self.driver.version
    }

    /// Opens it as a device.
    pub fn open(&self) -> Result<GpuDevice, Error> {
        GpuDevice::new(self.clone())
    }
}

/// As in `NVIDIA H100 (sm_90)`.
impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name, self.chip)
    }
}

fn text_in(bytes: &[u8]) -> String {
    let text = CStr::from_bytes_until_nul(bytes).unwrap_or_default();
    text.to_string_lossy().into_owned()
}
