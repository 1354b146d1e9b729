//! Pipelines of a stock `wgpu::Device`, made through the runtime's queue.

mod compiler;
mod request;

use std::sync::Arc;

use hotshade::foreign::Foreign;
use hotshade::{Budget, Handle, Log, Runtime, Warmup};

pub(crate) use self::compiler::{Compiler, cache_owner, ready};
pub use self::request::{ComputeRequest, RenderRequest, Stage};
use crate::state::{Kind, Pipeline};

/// Makes the pipelines of any `wgpu::Device` on a [`Runtime`]'s threads, with its priorities,
/// statistics and log. The GPU's driver compiles them, and on Vulkan its cache is kept in the
/// runtime's.
///
/// Equal requests give the same pipeline. Dropping this cancels the requests that have not started,
/// waits for the others, and saves the driver's cache.
#[derive(Debug)]
pub struct Driver(Foreign<Compiler>);

impl Driver {
    /// What to add to a device's required features, so that its driver's cache is kept. In wgpu
    /// only Vulkan has one, so elsewhere this is empty.
    pub fn features(adapter: &wgpu::Adapter) -> wgpu::Features {
        adapter.features() & wgpu::Features::PIPELINE_CACHE
    }

    /// Returns without touching the disk. Use one for each device.
    pub fn new(runtime: Arc<Runtime>, device: &wgpu::Device) -> Self {
        Self(Foreign::new(runtime, Compiler::new(device)))
    }

    /// Returns at once, without touching the disk, naga or the device.
    pub fn compute(&self, request: &ComputeRequest) -> Handle<wgpu::ComputePipeline> {
        let order = (request.0.clone()).map(|state| Kind::Compute(state).checked());
        self.0.request(order).map(Pipeline::into_compute)
    }

    /// Returns at once, without touching the disk, naga or the device.
    pub fn render(&self, request: &RenderRequest) -> Handle<wgpu::RenderPipeline> {
        let order = (request.0.clone()).map(|state| Kind::Render(state).checked());
        self.0.request(order).map(Pipeline::into_render)
    }

    /// Starts to make the pipelines that a `Driver` or a wrapped instance recorded in `log`, on any GPU, in the order of
    /// their first use and at background priority. A later request finds them ready.
    pub fn warm(&self, log: Log, budget: Budget) -> Warmup {
        self.0.warm(log, budget)
    }

    /// Writes the driver's cache now, if it has gained a pipeline. That also happens on drop, and
    /// after a burst of pipelines, at most every ten seconds.
    pub fn save(&self) {
        self.0.save();
    }

    /// Lets go of the pipelines made so far, as after a level. Handles keep theirs.
    pub fn clear(&self) {
        self.0.clear();
    }

    /// The runtime, which has the statistics.
    pub fn runtime(&self) -> &Arc<Runtime> {
        self.0.runtime()
    }
}
