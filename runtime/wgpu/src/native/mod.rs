//! A wgpu back end over Hotshade's devices.
//!
//! wgpu-core validates everything before it gets here. Commands are recorded as plain data, and have
//! run by the time that `submit` returns, so barriers and fences have nothing to do.

mod adapter;
mod commands;
pub(crate) mod convert;
mod device;
mod encoder;
mod pipelines;
mod resources;
mod surface;

use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::Instant;

use hotshade::{Request, Runtime, Target};
use hotshade_device::{Device, Error};
use wgpu::hal::{self, DeviceError};

use self::commands::Command;

/// One of Hotshade's devices and a runtime, as wgpu's back end. Cheap to clone.
#[derive(Clone)]
pub struct Native {
    shared: Arc<Shared>,
    adjust: Arc<dyn Fn(Request) -> Request + Send + Sync>,
}

struct Shared {
    runtime: Arc<Runtime>,
    device: Arc<Mutex<dyn Device>>,
    target: Target,
    name: String,
    can_draw: bool,
    fault: parking_lot::Mutex<Option<String>>,
    stray_warning: Once,
    /// What timestamps count from.
    opened: Instant,
}

impl Native {
    /// Pipelines come from `runtime`, and run on `device`.
    pub fn new(runtime: Arc<Runtime>, device: impl Device + 'static) -> Self {
        Self::sharing(runtime, Arc::new(Mutex::new(device)))
    }

    /// The same, for a device that the program also uses by itself.
    pub fn sharing(runtime: Arc<Runtime>, device: Arc<Mutex<dyn Device>>) -> Self {
        let (target, name, can_draw) = {
            let device = device.lock().unwrap_or_else(PoisonError::into_inner);
            (device.target(), device.name(), device.can_draw())
        };
        Self {
            shared: Arc::new(Shared {
                runtime,
                device,
                target,
                name,
                can_draw,
                fault: None.into(),
                stray_warning: Once::new(),
                opened: Instant::now(),
            }),
            adjust: Arc::new(|request| request),
        }
    }

    /// Passes each request through `adjust`, which may choose another tier, for example.
    #[must_use]
    pub fn adjust_requests(
        self,
        adjust: impl Fn(Request) -> Request + Send + Sync + 'static,
    ) -> Self {
        Self {
            adjust: Arc::new(adjust),
            ..self
        }
    }

    /// An instance whose only adapter is the device.
    pub fn instance(&self) -> wgpu::Instance {
        self.instance_with(wgpu::InstanceFlags::default())
    }

    /// The same, with other flags than wgpu's default.
    pub fn instance_with(&self, flags: wgpu::InstanceFlags) -> wgpu::Instance {
        // SAFETY: the back end in this module keeps `hal::Api`'s contract, and owns no raw handles.
        unsafe { crate::instance_from_hal::<Api>(adapter::Instance(Some(self.clone())), flags) }
    }

    /// Why a `wgpu::Device` was last lost. wgpu's own callback has no room for that.
    pub fn fault(&self) -> Option<String> {
        self.shared.fault.lock().clone()
    }

    fn lock_device(&self) -> MutexGuard<'_, dyn Device + 'static> {
        (self.shared.device.lock()).unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `work` on the device. Any failure but a lack of memory loses the `wgpu::Device`.
    fn with_device<T>(
        &self,
        work: impl FnOnce(&mut dyn Device) -> Result<T, Error>,
    ) -> Result<T, DeviceError> {
        let result = work(&mut *self.lock_device());
        result.map_err(|error| match error {
            Error::OutOfMemory { .. } => DeviceError::OutOfMemory,
            other => self.lose(other.to_string()),
        })
    }

    /// Runs one command. A program that has turned bounds checks off relies on what a GPU does with a
    /// stray access, so that is no fault there. With checks on, it would be a fault of the compiler's.
    fn run(&self, command: &Command) -> Result<(), DeviceError> {
        let mut device = self.lock_device();
        let names = || Vec::from_iter(command.stages().map(|stage| &*stage.name)).join(" or ");
        let strays = device.stray_accesses();
        device.forgive_stray_accesses(command.stages().any(|stage| stage.is_unchecked));
        let outcome = command.run(&mut *device, self.shared.opened);
        device.forgive_stray_accesses(false);
        if device.stray_accesses() > strays {
            self.shared.stray_warning.call_once(|| {
                tracing::warn!("{} has gone past the end of workgroup memory", names());
            });
        }
        outcome.map_err(|error| match error {
            Error::OutOfMemory { .. } => DeviceError::OutOfMemory,
            _ if command.stages().next().is_none() => self.lose(error.to_string()),
            _ => self.lose(format!("{}: {error}", names())),
        })
    }

    /// wgpu cannot be told that freeing something failed.
    fn release(&self, free: impl FnOnce(&mut dyn Device) -> Result<(), Error>) {
        if let Err(error) = free(&mut *self.lock_device()) {
            tracing::warn!(%error, "could not free a resource");
        }
    }

    fn lose(&self, cause: String) -> DeviceError {
        tracing::error!(cause, "the device is lost");
        *self.shared.fault.lock() = Some(cause);
        DeviceError::Lost
    }

    /// For what wgpu-core asks only of adapters that advertise it.
    fn lacks<T>(&self, feature: &str) -> Result<T, DeviceError> {
        Err(self.lose(format!("Hotshade does not support {feature}")))
    }
}

impl std::fmt::Debug for Native {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Native").field(&self.shared.name).finish()
    }
}

#[derive(Clone, Debug)]
pub struct Api;

/// The adapter, the device and the queue. It keeps hal's traits off the public type.
#[derive(Debug)]
pub struct Context(Native);

/// Stands for the kinds of resource that are never made.
#[derive(Debug)]
pub enum Absent {}

impl hal::Api for Api {
    const VARIANT: wgpu::Backend = wgpu::Backend::Noop;

    type Instance = adapter::Instance;
    type Surface = surface::Surface;
    type Adapter = Context;
    type Device = Context;
    type Queue = Context;
    type CommandEncoder = encoder::Encoder;
    type CommandBuffer = commands::CommandBuffer;
    type Buffer = resources::Buffer;
    type Texture = resources::Texture;
    type SurfaceTexture = resources::Texture;
    type TextureView = resources::TextureView;
    type Sampler = resources::Sampler;
    type QuerySet = resources::QuerySet;
    type Fence = resources::Fence;
    type AccelerationStructure = Absent;
    type PipelineCache = Absent;
    type BindGroupLayout = resources::BindGroupLayout;
    type BindGroup = resources::BindGroup;
    type PipelineLayout = pipelines::Layout;
    type ShaderModule = pipelines::ShaderModule;
    type RenderPipeline = pipelines::RenderPipeline;
    type RayTracingPipeline = Absent;
    type ComputePipeline = pipelines::Stage;
}

/// hal's own macro for this is private.
macro_rules! dynamic {
    ($($type:ty $(: $($marker:ident)+)?;)*) => {$(
        impl hal::DynResource for $type {
            fn as_any(&self) -> &dyn std::any::Any {
                self
            }

            fn as_any_mut(&mut self) -> &mut dyn std::any::Any {
                self
            }
        }

        $($(impl hal::$marker for $type {})+)?
    )*};
}

dynamic! {
    Context;
    adapter::Instance;
    encoder::Encoder;
    surface::Surface;
    Absent: DynAccelerationStructure DynPipelineCache DynRayTracingPipeline;
    commands::CommandBuffer: DynCommandBuffer;
    pipelines::Layout: DynPipelineLayout;
    pipelines::RenderPipeline: DynRenderPipeline;
    pipelines::ShaderModule: DynShaderModule;
    pipelines::Stage: DynComputePipeline;
    resources::BindGroup: DynBindGroup;
    resources::BindGroupLayout: DynBindGroupLayout;
    resources::Buffer: DynBuffer;
    resources::Fence: DynFence;
    resources::QuerySet: DynQuerySet;
    resources::Sampler: DynSampler;
    resources::Texture: DynTexture DynSurfaceTexture;
    resources::TextureView: DynTextureView;
}
