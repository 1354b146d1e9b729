//! Opens a device, with the route if it is asked for and the driver is one that has been checked.

use std::sync::Arc;

use hotshade_radv::{Gpu, Refusal, Route};
use wgpu::hal::{self, Adapter as _, Api, DeviceError};

use super::{Mode, Open, Radv, Settings, check};
use crate::wrapped::Options;
use crate::wrapped::resources::ShaderModule;
use crate::wrapped::validator::Traits;

/// What the program asks of a device.
pub struct Wanted<'a> {
    pub features: wgpu::Features,
    pub limits: &'a wgpu::Limits,
    pub memory_hints: &'a wgpu::MemoryHints,
}

/// The raw handles of a device that can import binaries.
type Handles = (ash::Instance, ash::Device, Gpu);

type Opened<A, More> = (Arc<<A as Api>::Device>, <A as Api>::Queue, More);

/// It has the contract of `hal::Adapter::open`.
pub unsafe fn open<A: Api>(
    adapter: &Arc<A::Adapter>,
    options: &Options,
    traits: &Traits,
    wanted: &Wanted<'_>,
) -> Result<Opened<A, Radv<A>>, DeviceError> {
    let mode = options.radv.mode();
    // SAFETY: the caller keeps the same contract.
    let routed = (mode.clone())
        .and_then(|mode| unsafe { with_route::<A>(adapter, options, traits, wanted, mode) });
    let (device, queue, open) = match routed {
        Ok((device, queue, open)) => {
            tracing::info!("the RADV route is on, for {}", open.route.gpu());
            (device, queue, Ok(open))
        }
        // The program gets a new device, since a check that hung the GPU may have lost the first.
        Err(refusal) => {
            if !matches!(refusal, Refusal::Off(_) | Refusal::OtherDriver(_)) {
                tracing::warn!("the RADV route is not in use: {refusal}");
            }
            // SAFETY: as above.
            let opened =
                unsafe { adapter.open(wanted.features, wanted.limits, wanted.memory_hints) }?;
            (opened.device.into(), opened.queue, Err(refusal))
        }
    };
    let settings = Settings {
        mode: mode.unwrap_or(Mode::Off),
        ..options.radv.clone()
    };
    let radv = Radv {
        open,
        settings,
        counts: Default::default(),
    };
    Ok((device, queue, radv))
}

unsafe fn with_route<A: Api>(
    adapter: &Arc<A::Adapter>,
    options: &Options,
    traits: &Traits,
    wanted: &Wanted<'_>,
    mode: Mode,
) -> Result<Opened<A, Open<A>>, Refusal> {
    // SAFETY: the caller keeps the contract of `hal::Adapter::open`.
    let (opened, (instance, raw, gpu)) = unsafe { vulkan::open::<A>(adapter, wanted) }?;
    let (device, queue) = (Arc::new(opened.device), opened.queue);
    // Without a check, there is no verdict to keep.
    let directory = options
        .directory
        .as_ref()
        .filter(|_| mode != Mode::Unchecked);
    let directory = directory.map(|it| it.join("radv"));
    if directory.is_none() && mode == Mode::Preferred {
        return Err(Refusal::NoMarker("there is no directory".to_owned()));
    }
    let check = || match mode {
        Mode::Unchecked => Ok(()),
        _ => check::run::<A>(adapter, traits),
    };
    let descriptor = hal::ShaderModuleDescriptor {
        label: None,
        runtime_checks: Default::default(),
    };
    let placeholder = hal::ShaderInput::SpirV(&Route::placeholder()?);
    // SAFETY: the module is valid, and it keeps the device alive for as long as the route lives.
    let open = unsafe {
        let placeholder = ShaderModule::<A>::raw(&device, &descriptor, placeholder);
        Open {
            placeholder: ShaderModule::Raw(
                placeholder.map_err(|it| Refusal::Compiler(it.to_string()))?,
            ),
            route: Route::open(
                &instance,
                &raw,
                gpu,
                directory.as_deref(),
                check::SOURCE,
                check,
            )?,
        }
    };
    Ok((device, queue, open))
}

/// The chip and Mesa's version, if a program that asks for the [RADV route](Options::radv) would get it on
/// this adapter of a stock instance. Otherwise it says why not. This runs nothing on the GPU, so the
/// start-up check is still to come.
pub fn radv_support(adapter: &wgpu::Adapter) -> Result<(hotshade::Target, &'static str), String> {
    let asking = Settings {
        mode: Mode::Preferred,
        adjust: None,
    };
    let gpu = vulkan::identify_adapter(adapter).and_then(|gpu| asking.mode().map(|_| gpu));
    gpu.map(|it| (it.target, it.release))
        .map_err(|it| it.to_string())
}

fn other_back_end(backend: wgpu::Backend) -> Refusal {
    Refusal::OtherDriver(format!("one for {backend} on {}", std::env::consts::OS))
}

#[cfg(not(all(feature = "vulkan", target_os = "linux")))]
mod vulkan {
    use super::*;

    pub fn identify_adapter(adapter: &wgpu::Adapter) -> Result<Gpu, Refusal> {
        Err(other_back_end(adapter.get_info().backend))
    }

    pub unsafe fn open<A: Api>(
        _: &A::Adapter,
        _: &Wanted<'_>,
    ) -> Result<(hal::OpenDevice<A>, Handles), Refusal> {
        Err(other_back_end(A::VARIANT))
    }
}

#[cfg(all(feature = "vulkan", target_os = "linux"))]
mod vulkan {
    use std::any::Any;

    use ash::vk;

    use super::*;

    pub fn identify_adapter(adapter: &wgpu::Adapter) -> Result<Gpu, Refusal> {
        // SAFETY: it is only asked for its properties.
        let raw = unsafe { adapter.as_hal::<hal::api::Vulkan>() };
        identify(&*raw.ok_or_else(|| other_back_end(adapter.get_info().backend))?)
    }

    fn identify(adapter: &hal::vulkan::Adapter) -> Result<Gpu, Refusal> {
        let shared = adapter.shared_instance();
        let version = adapter
            .physical_device_capabilities()
            .properties()
            .api_version;
        if version.min(shared.instance_api_version()) < vk::API_VERSION_1_3 {
            return Err(Refusal::OtherDriver("one without Vulkan 1.3".to_owned()));
        }
        // SAFETY: the handles are the adapter's.
        unsafe { Gpu::identify(shared.raw_instance(), adapter.raw_physical_device()) }
    }

    /// Opens the device as hal would, but with more extensions and with hooks for creating pipelines.
    pub unsafe fn open<A: Api>(
        adapter: &A::Adapter,
        wanted: &Wanted<'_>,
    ) -> Result<(hal::OpenDevice<A>, Handles), Refusal> {
        let adapter = (adapter as &dyn Any)
            .downcast_ref()
            .ok_or_else(|| other_back_end(A::VARIANT))?;
        let gpu = identify(adapter)?;
        let instance = adapter.shared_instance().raw_instance();
        let physical = adapter.raw_physical_device();
        let Wanted {
            features,
            limits,
            memory_hints,
        } = *wanted;
        let extensions = adapter.required_device_extensions(features);
        let mut enabled = adapter.physical_device_features(&extensions, features);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = enabled
            .add_to_device_create(vk::DeviceCreateInfo::default().queue_create_infos(&queues));
        // SAFETY: the handles are the adapter's, and the caller has checked the features against it.
        unsafe {
            let raw = hotshade_radv::create_device(instance, physical, info, &extensions)?;
            let opened = adapter.device_from_raw(
                raw.clone(),
                None,
                &extensions,
                features,
                limits,
                memory_hints,
                0,
                0,
            );
            let opened: Box<dyn Any> =
                Box::new(opened.map_err(|_| vk::Result::ERROR_INITIALIZATION_FAILED)?);
            let opened = opened
                .downcast()
                .expect("`A` is Vulkan, since its adapter is");
            Ok((*opened, (instance.clone(), raw, gpu)))
        }
    }
}
