//! The instance, its adapters, surfaces and queues.

use std::sync::Arc;
use std::time::Duration;

use wgpu::hal::{self, Api, DeviceError, InstanceError, SurfaceError, TextureFormatCapabilities};
use wgpu::rwh::{RawDisplayHandle, RawWindowHandle};
use wgpu::wgt;

use super::compiler::Compiler;
use super::device::Device;
use super::manager::Manager;
use super::validator::{Formats, Traits};
use super::{Options, Wrapped, radv};

pub struct Instance<A: Api> {
    pub(super) raw: A::Instance,
    pub(super) options: Arc<Options>,
    pub(super) flags: wgpu::InstanceFlags,
    /// The back end may use the display for as long as it lives.
    pub(super) _display: Option<Box<dyn wgt::WgpuHasDisplayHandle>>,
}

impl<A: Api> hal::Instance for Instance<A> {
    type A = Wrapped<A>;

    unsafe fn init(descriptor: &hal::InstanceDescriptor<'_>) -> Result<Self, InstanceError> {
        Ok(Self {
            // SAFETY: the caller keeps the same contract.
            raw: unsafe { A::Instance::init(descriptor) }?,
            options: Arc::default(),
            flags: descriptor.flags,
            _display: None,
        })
    }

    unsafe fn create_surface(
        &self,
        display: RawDisplayHandle,
        window: RawWindowHandle,
    ) -> Result<Surface<A>, InstanceError> {
        // SAFETY: the caller keeps the same contract.
        unsafe { self.raw.create_surface(display, window) }.map(|raw| Surface { raw })
    }

    unsafe fn enumerate_adapters(
        &self,
        surface: Option<&Surface<A>>,
    ) -> Vec<hal::ExposedAdapter<Wrapped<A>>> {
        // SAFETY: the caller keeps the same contract.
        let found = unsafe { self.raw.enumerate_adapters(surface.map(|it| &it.raw)) };
        Vec::from_iter(found.into_iter().map(|exposed| {
            let raw = Arc::new(exposed.adapter);
            let asked = raw.clone();
            // SAFETY: the adapter is alive, and any format may be asked about.
            let formats = Arc::new(move |it| unsafe {
                hal::Adapter::texture_format_capabilities(&*asked, it)
            });
            let traits = Traits {
                info: exposed.info.clone(),
                capabilities: exposed.capabilities.clone(),
                formats: formats.clone(),
                flags: self.flags,
            };
            hal::ExposedAdapter {
                adapter: Adapter {
                    raw,
                    formats,
                    managed: Some((self.options.clone(), traits)),
                },
                info: exposed.info,
                features: exposed.features,
                capabilities: exposed.capabilities,
            }
        }))
    }
}

pub struct Adapter<A: Api> {
    pub(super) raw: Arc<A::Adapter>,
    pub(super) formats: Formats,
    /// Without this, its devices pass pipelines straight through too.
    pub(super) managed: Option<(Arc<Options>, Traits)>,
}

impl<A: Api> hal::Adapter for Adapter<A> {
    type A = Wrapped<A>;

    unsafe fn open(
        &self,
        features: wgpu::Features,
        limits: &wgpu::Limits,
        memory_hints: &wgpu::MemoryHints,
    ) -> Result<hal::OpenDevice<Wrapped<A>>, DeviceError> {
        let (raw, queue, manager) = match &self.managed {
            Some((options, traits)) => {
                let wanted = radv::Wanted {
                    features,
                    limits,
                    memory_hints,
                };
                // SAFETY: the caller keeps the same contract.
                let (raw, queue, radv) =
                    unsafe { radv::open::<A>(&self.raw, options, traits, &wanted) }?;
                let compiler = |runtime| {
                    Compiler::new(raw.clone(), runtime, radv, traits.clone(), features, limits)
                };
                let manager = Manager::start(options, compiler);
                (raw, queue, manager)
            }
            None => {
                // SAFETY: the caller keeps the same contract.
                let open = unsafe { self.raw.open(features, limits, memory_hints) }?;
                (Arc::new(open.device), open.queue, None)
            }
        };
        Ok(hal::OpenDevice {
            device: Device { manager, raw },
            queue: Queue { raw: queue },
        })
    }

    unsafe fn texture_format_capabilities(
        &self,
        format: wgpu::TextureFormat,
    ) -> TextureFormatCapabilities {
        (self.formats)(format)
    }

    unsafe fn surface_capabilities(
        &self,
        surface: &Surface<A>,
    ) -> Option<hal::SurfaceCapabilities> {
        // SAFETY: the caller keeps the same contract.
        unsafe { self.raw.surface_capabilities(&surface.raw) }
    }

    unsafe fn surface_display_hdr_info(&self, surface: &Surface<A>) -> Option<wgt::DisplayHdrInfo> {
        // SAFETY: the caller keeps the same contract.
        unsafe { self.raw.surface_display_hdr_info(&surface.raw) }
    }

    forward! { &self:
        fn get_presentation_timestamp() -> wgpu::PresentationTimestamp;
    }

    fn get_ordered_buffer_usages(&self) -> wgt::BufferUses {
        self.raw.get_ordered_buffer_usages()
    }

    fn get_ordered_texture_usages(&self) -> wgt::TextureUses {
        self.raw.get_ordered_texture_usages()
    }
}

pub struct Surface<A: Api> {
    pub(super) raw: A::Surface,
}

impl<A: Api> hal::Surface for Surface<A> {
    type A = Wrapped<A>;

    unsafe fn configure(
        &self,
        device: &Device<A>,
        configuration: &hal::SurfaceConfiguration,
    ) -> Result<(), SurfaceError> {
        // SAFETY: the caller keeps the same contract.
        unsafe { self.raw.configure(&device.raw, configuration) }
    }

    unsafe fn unconfigure(&self, device: &Device<A>) {
        // SAFETY: the caller keeps the same contract.
        unsafe { self.raw.unconfigure(&device.raw) }
    }

    unsafe fn acquire_texture(
        &self,
        timeout: Option<Duration>,
        fence: &A::Fence,
    ) -> Result<hal::AcquiredSurfaceTexture<Wrapped<A>>, SurfaceError> {
        // SAFETY: the caller keeps the same contract.
        let acquired = unsafe { self.raw.acquire_texture(timeout, fence) }?;
        Ok(hal::AcquiredSurfaceTexture {
            texture: acquired.texture,
            suboptimal: acquired.suboptimal,
        })
    }

    forward! { &self:
        fn discard_texture(texture: A::SurfaceTexture);
    }
}

pub struct Queue<A: Api> {
    pub(super) raw: A::Queue,
}

impl<A: Api> hal::Queue for Queue<A> {
    type A = Wrapped<A>;

    unsafe fn present(
        &self,
        surface: &Surface<A>,
        texture: A::SurfaceTexture,
    ) -> Result<(), SurfaceError> {
        // SAFETY: the caller keeps the same contract.
        unsafe { self.raw.present(&surface.raw, texture) }
    }

    forward! { &self:
        fn submit(
            buffers: &[&A::CommandBuffer],
            textures: &[&A::SurfaceTexture],
            signal: (&A::Fence, hal::FenceValue)
        ) -> Result<(), DeviceError>;
        fn wait_for_idle() -> Result<(), DeviceError>;
        fn get_timestamp_period() -> f32;
    }
}
