//! wgpu programs on Hotshade.
//!
//! [`instance`] takes the place of `wgpu::Instance::new`. The GPU's own driver still compiles the
//! pipelines, but they are cached, recorded, and made ahead of time at the next start.
//! With [`Options::radv`], Hotshade itself compiles them on a Radeon under Linux.
//! [`Driver`] is the same for a program that asks for pipelines without waiting for them.
//! [`Native`] gives an instance whose pipelines Hotshade itself compiles and runs.

mod driver;
mod native;
mod state;
mod wrapped;

pub use driver::{ComputeRequest, Driver, RenderRequest, Stage};
pub use native::Native;
pub use wrapped::{Calls, Options, Pipelines, RadvReport, Wrapped, instance, radv_support};

/// As `wgpu::Instance::from_hal`, which has no room for flags.
unsafe fn instance_from_hal<A: wgpu::hal::Api>(
    raw: A::Instance,
    flags: wgpu::InstanceFlags,
) -> wgpu::Instance {
    // SAFETY: the caller vouches for the back end.
    unsafe {
        let mut global = wgpu::wgc::global::Global::from_hal_instance::<A>("wgpu", raw);
        global.instance.flags = flags;
        wgpu::Instance::from_core(std::mem::take(&mut global.instance))
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/wgpu.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/radv.md")]
struct RadvGuide;
