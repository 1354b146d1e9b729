//! A `wgpu::Device`, on Hotshade or on the system's driver.

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use hotshade::{Builder, Request, Runtime, Target};
use hotshade_device::Device;
use hotshade_wgpu::{Native, Options, Pipelines};

use crate::Canvas;

/// One of Hotshade's devices, which its owner can still reach while wgpu uses it.
pub type SharedDevice = Arc<Mutex<dyn Device>>;

/// What a demo draws with. wgpu's errors are kept for [`Gpu::finish`], and do not panic.
pub struct Gpu {
    pub(crate) instance: wgpu::Instance,
    pub(crate) adapter: wgpu::Adapter,
    pub(crate) device: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
    hotshade: Option<Hotshade>,
    first_error: Arc<OnceLock<String>>,
    pipeline_time: Mutex<Duration>,
}

struct Hotshade {
    device: SharedDevice,
    runtime: Arc<Runtime>,
    native: Native,
}

impl Gpu {
    /// Hotshade compiles the pipelines, each request as `adjust` leaves it, and `device` runs them.
    pub fn native(
        device: SharedDevice,
        runtime: Builder,
        adjust: impl Fn(Request) -> Request + Send + Sync + 'static,
    ) -> Result<Self> {
        let runtime = Arc::new(runtime.build()?);
        let native = Native::sharing(runtime.clone(), device.clone()).adjust_requests(adjust);
        Self::open(
            native.instance(),
            Some(Hotshade {
                device,
                runtime,
                native,
            }),
        )
    }

    /// Stock wgpu, on the fastest adapter that Vulkan has.
    pub fn driver() -> Result<Self> {
        Self::open(wgpu::Instance::default(), None).context("cannot use a Vulkan driver")
    }

    /// The same adapter, through the wrapped instance.
    pub fn wrapped(options: Options) -> Result<Self> {
        let instance = options.instance(wgpu::InstanceDescriptor::new_without_display_handle());
        Self::open(instance, None).context("cannot use a Vulkan driver")
    }

    /// The same on the RADV route, where falling back is an error. `expected` is the chip to insist on.
    ///
    /// # Safety
    ///
    /// As for [`Options::radv`].
    pub unsafe fn radv(options: Options, expected: Option<Target>) -> Result<Self> {
        // SAFETY: the caller accepts the route's risks.
        let gpu = Self::wrapped(unsafe { options.require_radv() })?;
        let found = Pipelines::require_radv(&gpu.device).map_err(|why| anyhow!(why))?;
        match expected.filter(|it| it.code_target() != found.code_target()) {
            Some(asked) => bail!("the code is for {asked}, but the device runs {found}"),
            None => Ok(gpu),
        }
    }

    /// What became of the pipelines, if the instance is wrapped.
    pub fn pipelines(&self) -> Option<Pipelines> {
        Pipelines::of(&self.device)
    }

    /// The same device as in a new process. A driver has no use for the arguments, and a wrapped one
    /// keeps its files in `directory`.
    pub(crate) fn afresh(
        &self,
        runtime: Builder,
        adjust: fn(Request) -> Request,
        directory: &Path,
    ) -> Result<Self> {
        let options = Options::default().directory(directory);
        match &self.hotshade {
            Some(hotshade) => Self::native(hotshade.device.clone(), runtime, adjust),
            // SAFETY: this device is on the route already.
            None if Pipelines::require_radv(&self.device).is_ok() => unsafe {
                Self::radv(options, None)
            },
            None if self.pipelines().is_some() => Self::wrapped(options),
            None => Self::driver(),
        }
    }

    fn open(instance: wgpu::Instance, hotshade: Option<Hotshade>) -> Result<Self> {
        let adapter = pollster::block_on(instance.request_adapter(&wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        }))?;
        let began = Instant::now();
        let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
        // wgpu makes pipelines of its own here, which the runtime counts. A driver does much else.
        let opening = hotshade
            .as_ref()
            .map_or(Duration::ZERO, |_| began.elapsed());
        let first_error = Arc::new(OnceLock::new());
        let (uncaptured, lost) = (first_error.clone(), first_error.clone());
        device.on_uncaptured_error(Arc::new(move |error| _ = uncaptured.set(error.to_string())));
        device.set_device_lost_callback(move |_, why| _ = lost.set(why));
        Ok(Self {
            instance,
            adapter,
            device,
            queue,
            hotshade,
            first_error,
            pipeline_time: opening.into(),
        })
    }

    /// The adapter's name.
    pub fn name(&self) -> String {
        self.adapter.get_info().name
    }

    /// What compiles the pipelines, unless the driver does.
    pub fn runtime(&self) -> Option<&Runtime> {
        self.hotshade.as_ref().map(|hotshade| &*hotshade.runtime)
    }

    /// How long the program has waited for shaders and pipelines.
    pub fn pipeline_time(&self) -> Duration {
        *self
            .pipeline_time
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Counts `make` towards [`Self::pipeline_time`].
    pub(crate) fn timed<T>(&self, make: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        let made = make();
        *self
            .pipeline_time
            .lock()
            .unwrap_or_else(PoisonError::into_inner) += began.elapsed();
        made
    }

    pub(crate) fn can_draw(&self) -> bool {
        let features = self.adapter.get_texture_format_features(Canvas::FORMAT);
        features
            .allowed_usages
            .contains(wgpu::TextureUsages::RENDER_ATTACHMENT)
    }

    pub(crate) fn submit(&self, record: impl FnOnce(&mut wgpu::CommandEncoder)) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        record(&mut encoder);
        self.queue.submit([encoder.finish()]);
    }

    /// Waits for all that was submitted, and reports the first thing that has gone wrong.
    pub fn finish(&self) -> Result<()> {
        // wgpu panics if a lost device is polled.
        self.check()?;
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        self.check()
    }

    /// The same without waiting.
    pub(crate) fn check(&self) -> Result<()> {
        let fault = self
            .hotshade
            .as_ref()
            .and_then(|hotshade| hotshade.native.fault());
        match fault.as_ref().or(self.first_error.get()) {
            Some(cause) => bail!("{}: {cause}", self.name()),
            None => Ok(()),
        }
    }
}
