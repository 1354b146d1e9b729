//! Makes a wrapped instance, and chooses where its files are.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use hotshade::foreign::{Compiler, Foreign};
use hotshade::{Budget, FileError, Recorder, Request, Runtime, Warmup};
use wgpu::hal::{self, Instance as _};

use super::adapter::Instance;
use super::{Wrapped, radv};

/// Gives the first `Some` of `$first` and of `$attempt`, with `$api` standing for each back end that is
/// built in, in wgpu's own order of preference.
macro_rules! for_each_back_end {
    ($first:expr, $api:ident => $attempt:expr) => {{
        let found = $first;
        #[cfg(all(
            feature = "vulkan",
            any(
                windows,
                target_os = "linux",
                target_os = "android",
                target_os = "freebsd"
            )
        ))]
        let found = found.or_else(|| {
            type $api = hal::api::Vulkan;
            $attempt
        });
        #[cfg(all(feature = "metal", target_vendor = "apple"))]
        let found = found.or_else(|| {
            type $api = hal::api::Metal;
            $attempt
        });
        #[cfg(all(feature = "dx12", windows))]
        let found = found.or_else(|| {
            type $api = hal::api::Dx12;
            $attempt
        });
        found
    }};
}

pub(super) use for_each_back_end;

/// Takes the place of `wgpu::Instance::new`. The instance is an ordinary one on the machine's own GPU,
/// but its pipelines are shared, cached, recorded, and made ahead of time at the next start.
///
/// It is the stock instance if `HOTSHADE=off` is in the environment, or if none of Vulkan, Metal and
/// DX12 is both wanted and present. [`Options`] changes the defaults.
pub fn instance(descriptor: wgpu::InstanceDescriptor) -> wgpu::Instance {
    Options::default().instance(descriptor)
}

/// The settings of a [wrapped instance](instance).
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(super) directory: Option<PathBuf>,
    shipped: Vec<PathBuf>,
    cache_bytes: u64,
    log_bytes: u64,
    threads: usize,
    memory_bytes: usize,
    pub(super) warms: bool,
    pub(super) radv: radv::Settings,
}

impl Default for Options {
    fn default() -> Self {
        let program = env::current_exe().ok();
        let name = program.as_deref().and_then(Path::file_stem);
        let usual = || {
            Some(
                hotshade::default_cache_directory()?
                    .join("programs")
                    .join(name?),
            )
        };
        let given = env::var_os("HOTSHADE_DIRECTORY").filter(|path| !path.is_empty());
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            directory: given.map(PathBuf::from).or_else(usual),
            shipped: Vec::from_iter(program.map(|path| path.with_extension(Self::LOG_NAME))),
            cache_bytes: 1 << 30,
            log_bytes: 64 << 20,
            threads: (cores / 2).clamp(1, 8),
            memory_bytes: 256 << 20,
            warms: true,
            radv: radv::Settings::default(),
        }
    }
}

impl Options {
    /// The name of the log in the [directory](Self::directory).
    pub const LOG_NAME: &str = "pipelines.log";

    /// Keeps the log and the driver's cache here. The default is what `HOTSHADE_DIRECTORY` names, or else
    /// `programs/NAME` in [`hotshade::default_cache_directory`], after the name of the executable.
    pub fn directory(mut self, path: impl Into<PathBuf>) -> Self {
        let given = Some(path.into()).filter(|path| !path.as_os_str().is_empty());
        self.directory = given.or(self.directory);
        self
    }

    /// Also warms up from this log, which is never written. `NAME.pipelines.log` beside the executable
    /// is read without being asked for.
    pub fn shipped_log(mut self, path: impl Into<PathBuf>) -> Self {
        self.shipped.push(path.into());
        self
    }

    /// Caps the size of the cache. The default is 1 GiB.
    pub fn cache_bytes(mut self, bytes: u64) -> Self {
        self.cache_bytes = bytes;
        self
    }

    /// Caps the size of the log. Beyond that, it loses the pipelines that have gone unused for the most
    /// runs. The default is 64 MiB.
    pub fn log_bytes(mut self, bytes: u64) -> Self {
        self.log_bytes = bytes;
        self
    }

    /// Warms up on this many threads. The default is half of the cores, and eight at most.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads.max(1);
        self
    }

    /// Keeps the shaders that the warm-up is working on within this size. The default is 256 MiB.
    pub fn memory_bytes(mut self, bytes: usize) -> Self {
        self.memory_bytes = bytes;
        self
    }

    /// Makes no pipeline before the program asks for it. They are still cached and recorded.
    pub fn no_warm_up(mut self) -> Self {
        self.warms = false;
        self
    }

    /// Turns the *RADV route* on: on a Radeon with a checked release of Mesa, Hotshade compiles the
    /// pipelines in place of the driver. Anywhere else, and for any pipeline that Hotshade cannot
    /// compile, the driver still does. `HOTSHADE_RADV=on` or `off` in the environment overrides this.
    ///
    /// # Safety
    ///
    /// The route hands the driver machine code that it did not make, which is outside Vulkan's valid
    /// usage. It has not yet run on a real Radeon, and a fault in it can hang the GPU.
    pub unsafe fn radv(mut self) -> Self {
        self.radv.mode = radv::Mode::Preferred;
        self
    }

    /// The same, but a pipeline that the route cannot make is an error, and so is every pipeline on a
    /// wrapped device where the route is not in use. For tests and benchmarks.
    ///
    /// # Safety
    ///
    /// As for [`Self::radv`].
    pub unsafe fn require_radv(mut self) -> Self {
        self.radv.mode = radv::Mode::Required;
        self
    }

    /// The same without the start-up check, for tests on a GPU that runs nothing.
    ///
    /// # Safety
    ///
    /// As for [`Self::radv`].
    #[doc(hidden)]
    pub unsafe fn require_unchecked_radv(mut self) -> Self {
        self.radv.mode = radv::Mode::Unchecked;
        self
    }

    /// Passes each of the route's requests through `adjust`, which may choose the fast tier, for example.
    pub fn adjust_requests(
        mut self,
        adjust: impl Fn(Request) -> Request + Send + Sync + 'static,
    ) -> Self {
        self.radv.adjust = Some(Arc::new(adjust));
        self
    }

    /// As [`instance`], with these settings.
    pub fn instance(self, descriptor: wgpu::InstanceDescriptor) -> wgpu::Instance {
        (self.try_instance(descriptor)).unwrap_or_else(|unused| wgpu::Instance::new(*unused))
    }

    /// The same, but in place of the stock instance this gives the descriptor back.
    pub fn try_instance(
        self,
        mut descriptor: wgpu::InstanceDescriptor,
    ) -> Result<wgpu::Instance, Box<wgpu::InstanceDescriptor>> {
        let is_off = env::var("HOTSHADE").is_ok_and(|value| {
            matches!(&*value.trim().to_ascii_lowercase(), "off" | "0" | "false")
        });
        if is_off {
            return Err(descriptor.into());
        }
        // One back end is all that an instance from outside wgpu can have. A software renderer is
        // taken only if no back end has a GPU.
        let mut attempt = |needs_gpu| for_each_back_end!(None, A => self.try_back_end::<A>(&mut descriptor, needs_gpu));
        let wrapped = attempt(true).or_else(|| attempt(false));
        wrapped.ok_or_else(|| descriptor.into())
    }

    fn try_back_end<A: hal::Api>(
        &self,
        descriptor: &mut wgpu::InstanceDescriptor,
        needs_gpu: bool,
    ) -> Option<wgpu::Instance> {
        descriptor
            .backends
            .contains(A::VARIANT.into())
            .then_some(())?;
        let display = descriptor.display.as_ref().map(|it| it.display_handle());
        let inner = hal::InstanceDescriptor {
            name: "wgpu",
            flags: descriptor.flags,
            memory_budget_thresholds: descriptor.memory_budget_thresholds,
            backend_options: descriptor.backend_options.clone(),
            telemetry: None,
            display: display.transpose().ok()?,
        };
        // SAFETY: this is what wgpu-core does, and the instance keeps the display alive.
        let raw = unsafe { A::Instance::init(&inner) }.ok()?;
        // SAFETY: there is no surface that could be another instance's.
        let adapters = unsafe { raw.enumerate_adapters(None) };
        let is_gpu = |it: &hal::ExposedAdapter<A>| it.info.device_type != wgpu::DeviceType::Cpu;
        (adapters.into_iter().any(|it| !needs_gpu || is_gpu(&it))).then_some(())?;
        let instance = Instance {
            raw,
            options: Arc::new(self.clone()),
            flags: descriptor.flags,
            _display: descriptor.display.take(),
        };
        // SAFETY: the wrapper keeps hal's contract if the back end does.
        Some(unsafe { crate::instance_from_hal::<Wrapped<A>>(instance, descriptor.flags) })
    }

    /// Takes the place of `wgpu::Instance::from_hal`, for a program that makes its own hal instance.
    ///
    /// # Safety
    ///
    /// As for `wgpu::Instance::from_hal`. The back end must also let several threads make pipelines at
    /// once, which wgpu's GL back end does not.
    pub unsafe fn wrap<A: hal::Api>(
        self,
        raw: A::Instance,
        flags: wgpu::InstanceFlags,
    ) -> wgpu::Instance {
        let instance = Instance {
            raw,
            options: Arc::new(self),
            flags,
            _display: None,
        };
        // SAFETY: the caller vouches for the back end.
        unsafe { crate::instance_from_hal::<Wrapped<A>>(instance, flags) }
    }

    pub(super) fn runtime(&self) -> io::Result<Runtime> {
        let builder = Runtime::builder().threads(self.threads);
        let Some(directory) = &self.directory else {
            return builder.no_cache_directory().build();
        };
        let builder = builder
            .cache_directory(directory)
            .cache_bytes(self.cache_bytes);
        // If this fails, so does opening the log.
        let _ = fs::create_dir_all(directory);
        match open_log(&directory.join(Self::LOG_NAME)) {
            Ok(recorder) => builder.record(recorder).build(),
            Err(error) => {
                tracing::warn!("pipelines will not be recorded: {error}");
                builder.build()
            }
        }
    }

    pub(super) fn resume<C: Compiler>(&self, foreign: &Foreign<C>) -> Warmup {
        let own = self.directory.iter().map(|it| it.join(Self::LOG_NAME));
        let logs = self
            .shipped
            .iter()
            .cloned()
            .chain(own)
            .filter(|_| self.warms);
        let budget = Budget::default().threads(self.threads);
        foreign.resume(
            logs.collect(),
            self.log_bytes,
            budget.memory_bytes(self.memory_bytes),
        )
    }
}

/// A file that is no log would prevent recording for good, so it is moved aside.
fn open_log(path: &Path) -> Result<Recorder, FileError> {
    match Recorder::open(path) {
        Err(error @ (FileError::WrongFormat { .. } | FileError::Damaged { .. })) => {
            tracing::warn!("starting a new pipeline log: {error}");
            fs::rename(path, path.with_extension("unreadable")).map_err(|_| error)?;
            Recorder::open(path)
        }
        opened => opened,
    }
}
