//! What a program can learn about the pipelines of a wrapped device.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use hotshade::{FileError, Origin, Runtime, Statistics, Target, Warmup};
use parking_lot::Mutex;
use wgpu::hal;

use super::{RadvReport, Wrapped};

/// Labels may be made up without end, so any beyond this many are counted as no label.
const MAX_LABELS: usize = 4096;

/// A [`Manager`](super::manager::Manager), whatever its back end.
pub(super) trait Managed: Send + Sync {
    fn runtime(&self) -> &Runtime;
    fn warmup(&self) -> &Warmup;
    fn calls(&self) -> &CallsByLabel;
    fn radv(&self) -> RadvReport;
    fn save(&self);
    /// Stops the warm-up, waits until no thread of ours is in the driver, and saves.
    fn close(&self);
}

/// What became of the program's own `create_*_pipeline` calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Calls {
    /// Those whose pipeline was there already, or was being made.
    pub found: u64,
    /// Those that were made from a cache on disk.
    pub from_disk: u64,
    /// Those that were compiled: by the driver, or on the RADV route by Hotshade.
    pub compiled: u64,
    /// How long they took in all, without wgpu's validation.
    pub time: Duration,
}

impl std::iter::Sum for Calls {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, next| Self {
            found: sum.found + next.found,
            from_disk: sum.from_disk + next.from_disk,
            compiled: sum.compiled + next.compiled,
            time: sum.time + next.time,
        })
    }
}

#[derive(Default)]
pub(super) struct CallsByLabel(Mutex<BTreeMap<String, Calls>>);

impl CallsByLabel {
    pub fn count(&self, label: Option<String>, origin: Origin, time: Duration) {
        let mut all = self.0.lock();
        let label = label.filter(|label| all.len() < MAX_LABELS || all.contains_key(label));
        let calls = all.entry(label.unwrap_or_default()).or_default();
        match origin {
            Origin::Memory => calls.found += 1,
            Origin::Disk => calls.from_disk += 1,
            _ => calls.compiled += 1,
        }
        calls.time += time;
    }
}

/// The pipelines of a device from a [wrapped instance](crate::instance). It keeps the device alive.
#[derive(Clone)]
pub struct Pipelines {
    /// Dropped first, so that the device is the last to let go of it.
    manager: Arc<dyn Managed>,
    _device: wgpu::Device,
}

impl Pipelines {
    /// `None` if the device is not wrapped.
    pub fn of(device: &wgpu::Device) -> Option<Self> {
        super::options::for_each_back_end!(None, A => Self::on::<A>(device))
    }

    /// The chip that the [RADV route](crate::Options::require_radv) compiles for on this device, or else a
    /// sentence that says why it is not in use.
    pub fn require_radv(device: &wgpu::Device) -> Result<Target, String> {
        let unwrapped = || Err("the instance is not wrapped".to_owned());
        let status = Self::of(device).map_or_else(unwrapped, |it| it.radv().status);
        let name = device.adapter_info().name;
        status
            .map(|it| it.0)
            .map_err(|why| format!("the RADV route cannot be used on {name}: {why}"))
    }

    /// The same as [`Self::of`], for an instance from [`Options::wrap`](crate::Options::wrap).
    pub fn on<A: hal::Api>(device: &wgpu::Device) -> Option<Self> {
        // SAFETY: no raw handle is touched.
        let manager = unsafe { device.as_hal::<Wrapped<A>>() }?.manager.clone()?;
        let _device = device.clone();
        Some(Self { manager, _device })
    }

    /// The warm-up that started when the device was made, for a loading screen to show or wait for.
    /// Its total is zero for the first moments, until the logs have been read.
    pub fn warmup(&self) -> &Warmup {
        self.manager.warmup()
    }

    /// The program's calls so far.
    pub fn calls(&self) -> Calls {
        self.manager.calls().0.lock().values().copied().sum()
    }

    /// The same for each label. Pipelines without one are under the empty string.
    pub fn calls_by_label(&self) -> BTreeMap<String, Calls> {
        self.manager.calls().0.lock().clone()
    }

    /// The warm-up's jobs and the program's calls together, with the reasons for misses.
    pub fn statistics(&self) -> Statistics {
        self.manager.runtime().statistics()
    }

    /// Whether the [RADV route](crate::Options::radv) is in use, and which pipelines it has made.
    pub fn radv(&self) -> RadvReport {
        self.manager.radv()
    }

    /// The first problem of each kind with the cache or the log. They cost only time.
    pub fn warnings(&self) -> Vec<FileError> {
        self.manager.runtime().warnings()
    }

    /// Waits until the log and the driver's cache are written. That also happens soon after each burst
    /// of pipelines, and when the device is dropped.
    pub fn save(&self) {
        self.manager.save();
    }
}

impl fmt::Debug for Pipelines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pipelines").field(&self.calls()).finish()
    }
}
