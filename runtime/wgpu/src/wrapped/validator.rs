//! Checks a logged pipeline before the driver sees it.
//!
//! A warm-up calls the back end directly, and a shipped log may come from a GPU with other features,
//! limits or formats. Drivers crash on what they do not support. So the pipeline is first made through
//! wgpu-core on a device that does nothing, but that claims all that the real one does and no more.

use std::sync::Arc;

use wgpu::hal::{self, Instance as _, api::Noop};

use super::Wrapped;
use super::adapter::Adapter;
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
    let mut descriptor = hal::InstanceDescriptor {
        name: "validation",
        flags: wgpu::InstanceFlags::empty(),
        memory_budget_thresholds: Default::default(),
        backend_options: Default::default(),
        telemetry: None,
        display: None,
    };
    descriptor.backend_options.noop.enable = true;
    // SAFETY: this back end touches no GPU, so nothing that is made on it can go wrong.
    let device = unsafe {
        let noop = hal::noop::Context::init(&descriptor).ok()?;
        let exposed = hal::ExposedAdapter::<Wrapped<Noop>> {
            adapter: Adapter {
                raw: Arc::new(noop.enumerate_adapters(None).pop()?.adapter),
                formats: traits.formats.clone(),
                managed: None,
            },
            info: wgpu::AdapterInfo {
                backend: wgpu::Backend::Noop,
                ..traits.info.clone()
            },
            features,
            capabilities: traits.capabilities.clone(),
        };
        let instance = crate::instance_from_hal::<Noop>(noop, descriptor.flags);
        let adapter = instance.create_adapter_from_hal(exposed);
        adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: features,
            required_limits: limits.clone(),
            experimental_features: wgpu::ExperimentalFeatures::enabled(),
            ..Default::default()
        })
    };
    Some(ready(device)?.ok()?.0)
}
