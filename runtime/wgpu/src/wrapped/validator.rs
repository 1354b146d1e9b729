//! Checks a logged pipeline before the driver sees it.
//!
//! A warm-up calls the back end directly, and a shipped log may come from a GPU with other features,
//! limits or formats. Drivers crash on what they do not support. So the pipeline is first made through
//! wgpu-core on a device that does nothing, but that claims all that the real one does and no more.

use std::sync::Arc;

use wgpu::hal::{self, Instance as _, api::Noop};

use super::adapter::Adapter;
use super::{Options, Wrapped};
use crate::driver::ready;

/// What an adapter can do with each texture format.
pub(super) type Formats =
    Arc<dyn Fn(wgpu::TextureFormat) -> hal::TextureFormatCapabilities + Send + Sync>;

/// What is known of the real adapter and its instance.
#[derive(Clone)]
pub(super) struct Traits {
    pub info: wgpu::AdapterInfo,
    pub capabilities: hal::Capabilities,
    pub formats: Formats,
    pub flags: wgpu::InstanceFlags,
}

pub(super) fn device_like(
    traits: &Traits,
    features: wgpu::Features,
    limits: &wgpu::Limits,
) -> Option<wgpu::Device> {
    // SAFETY: this back end touches no GPU, so nothing that is made on it can go wrong.
    let adapter = unsafe { noop()?.enumerate_adapters(None) }.pop()?.adapter;
    Some(open::<Noop>(adapter.into(), None, traits, features, limits)?.0)
}

fn noop() -> Option<hal::noop::Context> {
    let mut descriptor = hal::InstanceDescriptor {
        name: "hotshade",
        flags: wgpu::InstanceFlags::empty(),
        memory_budget_thresholds: Default::default(),
        backend_options: Default::default(),
        telemetry: None,
        display: None,
    };
    descriptor.backend_options.noop.enable = true;
    // SAFETY: as above.
    unsafe { hal::noop::Context::init(&descriptor) }.ok()
}

/// A device of our own on an adapter with `traits`. Without `options`, its pipelines go straight through.
pub(super) fn open<A: hal::Api>(
    raw: Arc<A::Adapter>,
    options: Option<Options>,
    traits: &Traits,
    features: wgpu::Features,
    limits: &wgpu::Limits,
) -> Option<(wgpu::Device, wgpu::Queue)> {
    let flags = wgpu::InstanceFlags::empty();
    let unflagged = Traits {
        flags,
        ..traits.clone()
    };
    let exposed = hal::ExposedAdapter::<Wrapped<A>> {
        adapter: Adapter {
            raw,
            formats: traits.formats.clone(),
            managed: options.map(|it| (it.into(), unflagged)),
        },
        info: wgpu::AdapterInfo {
            backend: A::VARIANT,
            ..traits.info.clone()
        },
        features,
        capabilities: traits.capabilities.clone(),
    };
    // SAFETY: an adapter holds all that it needs of its own instance, and this one makes no surface.
    let device = unsafe {
        let instance = crate::instance_from_hal::<Noop>(noop()?, flags);
        instance
            .create_adapter_from_hal(exposed)
            .request_device(&wgpu::DeviceDescriptor {
                required_features: features,
                required_limits: limits.clone(),
                experimental_features: wgpu::ExperimentalFeatures::enabled(),
                ..Default::default()
            })
    };
    ready(device)?.ok()
}
