//! Hotshade for Bevy, in one line:
//!
//! ```ignore
//! App::new().add_plugins(DefaultPlugins.set(hotshade_bevy::render_plugin()))
//! ```
//!
//! The game runs on its GPU as before, through the [wrapped instance](hotshade_wgpu::instance). Its
//! pipelines are cached, recorded, and made ahead of time at the next start.

use bevy_render::RenderPlugin;
use bevy_render::renderer::{
    RenderAdapter, RenderAdapterInfo, RenderDevice, RenderInstance, RenderQueue,
};
use bevy_render::settings::{RenderCreation, WgpuSettings, WgpuSettingsPriority};
pub use hotshade_wgpu::{Options, Pipelines};
use pollster::block_on;

/// Bevy's `RenderPlugin` with its default settings, on the wrapped instance.
pub fn render_plugin() -> RenderPlugin {
    RenderPlugin {
        render_creation: render_creation(WgpuSettings::default(), Options::default()),
        ..Default::default()
    }
}

/// The `render_creation` of a `RenderPlugin`, for a game with settings of its own. If the instance
/// cannot be wrapped, Bevy is left to make its own from `settings`.
pub fn render_creation(settings: WgpuSettings, options: Options) -> RenderCreation {
    let Some(backends) = settings.backends else {
        return settings.into();
    };
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    (descriptor.backends, descriptor.flags) = (backends, settings.instance_flags);
    descriptor.memory_budget_thresholds = settings.instance_memory_budget_thresholds;
    descriptor.backend_options.dx12 = wgpu::Dx12BackendOptions {
        shader_compiler: settings.dx12_shader_compiler.clone(),
        ..wgpu::Dx12BackendOptions::from_env_or_default()
    };
    let wrapped = options.try_instance(descriptor).ok();
    let created = wrapped.and_then(|instance| open(instance, &settings));
    created.unwrap_or_else(|| settings.into())
}

/// What became of the pipelines of a game's `RenderDevice`, if that is wrapped.
pub fn pipelines(device: &RenderDevice) -> Option<Pipelines> {
    Pipelines::of(device.wgpu_device())
}

/// Bevy's `RenderPlugin` on an emulated `target`, with Hotshade's compiler in place of a driver's.
///
/// # Panics
///
/// If the system refuses to start threads.
#[cfg(feature = "emulator")]
pub fn emulated(target: hotshade::Target) -> RenderPlugin {
    let runtime = hotshade::Runtime::builder().build();
    let runtime = runtime.expect("Hotshade's threads could not be started");
    let native =
        hotshade_wgpu::Native::new(runtime.into(), hotshade_emulator::Emulator::new(target));
    let settings = WgpuSettings::default();
    let created = open(native.instance_with(settings.instance_flags), &settings);
    RenderPlugin {
        render_creation: created.expect("the emulator has all that Bevy's defaults ask for"),
        ..Default::default()
    }
}

fn choose_adapter(instance: &wgpu::Instance, settings: &WgpuSettings) -> Option<wgpu::Adapter> {
    // Bevy reads these two variables only when it makes the adapter itself.
    let name = std::env::var("WGPU_ADAPTER_NAME").ok();
    let fallback = std::env::var("WGPU_FORCE_FALLBACK_ADAPTER").ok();
    let named = name.or(settings.adapter_name.clone()).and_then(|name| {
        let mut all = block_on(instance.enumerate_adapters(wgpu::Backends::all())).into_iter();
        all.find(|it| {
            it.get_info()
                .name
                .to_lowercase()
                .contains(&name.to_lowercase())
        })
    });
    let wanted = wgpu::RequestAdapterOptions {
        power_preference: settings.power_preference,
        force_fallback_adapter: fallback.map_or(settings.force_fallback_adapter, |value| {
            !matches!(&*value, "" | "0" | "false")
        }),
        ..Default::default()
    };
    named.or_else(|| block_on(instance.request_adapter(&wanted)).ok())
}

/// Opens the device that `settings` describe.
fn open(instance: wgpu::Instance, settings: &WgpuSettings) -> Option<RenderCreation> {
    let adapter = choose_adapter(&instance, settings)?;
    let info = adapter.get_info();
    let (mut offered, limits) = match settings.priority {
        WgpuSettingsPriority::Functionality => (adapter.features(), adapter.limits()),
        _ => (wgpu::Features::empty(), settings.limits.clone()),
    };
    offered.remove(settings.disabled_features.unwrap_or_default());
    // With this feature, a discrete GPU would read its buffers over the bus.
    if info.device_type == wgpu::DeviceType::DiscreteGpu {
        offered.remove(wgpu::Features::MAPPABLE_PRIMARY_BUFFERS);
    }
    let wanted = wgpu::DeviceDescriptor {
        label: settings.device_label.as_deref(),
        required_features: offered | settings.features,
        required_limits: match &settings.constrained_limits {
            Some(bounds) => limits.or_worse_values_from(bounds),
            None => limits,
        },
        // SAFETY: Bevy turns these on itself, and this only opens the device that it would.
        experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
        memory_hints: settings.memory_hints.clone(),
        ..Default::default()
    };
    let (device, queue) = block_on(adapter.request_device(&wanted)).ok()?;
    Some(RenderCreation::manual(
        RenderDevice::from(device),
        RenderQueue::new(queue),
        RenderAdapterInfo::new(info),
        RenderAdapter::new(adapter),
        RenderInstance::new(instance),
    ))
}
