//! Times a cold and a warm start of the driver way: `warm_start FILE.wgsl...`.
//!
//! Each start has a new device and runtime, and makes every compute entry point on one thread. A
//! third start finds the driver's cache damaged. Turn the driver's own disk cache off, as
//! `benches/with-radv` does.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;
use std::{env, fs};

use hotshade::abi::Stage::Compute;
use hotshade::{MissReason, Runtime, Shader, Statistics, direct};
use hotshade_wgpu::{ComputeRequest, Driver, Stage};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// What wgpu starts a pipeline cache's bytes with.
const WGPU_MAGIC: &[u8] = b"WGPUPLCH";

fn main() -> Result<()> {
    // `with-radv` sets `nocache`, which also turns off the cache that a program asks for.
    // SAFETY: there is no other thread yet.
    unsafe { env::remove_var("RADV_DEBUG") };
    let files: Vec<String> = env::args().skip(1).collect();
    if files.is_empty() {
        return Err("usage: warm_start FILE.wgsl...".into());
    }
    let cache = tempfile::tempdir()?;
    let cold = start("cold", &files, cache.path())?;
    let warm = start("warm", &files, cache.path())?;
    if warm.disk_hits != cold.compiled {
        return Err("this driver keeps no pipeline cache".into());
    }
    damage(cache.path())?;
    if start("damaged", &files, cache.path())?.misses(MissReason::Damaged) != cold.compiled {
        return Err("the damage went unnoticed".into());
    }
    Ok(())
}

fn start(name: &str, files: &[String], cache: &Path) -> Result<Statistics> {
    let mut requests = Vec::new();
    for file in files {
        let text = fs::read_to_string(file).map_err(|error| format!("{file}: {error}"))?;
        let shader = Shader::wgsl(&text).with_name(file);
        let entries = direct::parse(&shader)?.entry_points;
        let computes = entries.iter().filter(|entry| entry.stage == Compute);
        requests
            .extend(computes.map(|entry| ComputeRequest::new(Stage::new(&shader, &entry.name))));
    }
    let adapter =
        pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
    let (device, _queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
        required_features: Driver::features(&adapter),
        required_limits: adapter.limits(),
        ..Default::default()
    }))?;

    let started = Instant::now();
    let runtime = Runtime::builder()
        .cache_directory(cache)
        .threads(1)
        .build()?;
    let driver = Driver::new(Arc::new(runtime), &device);
    let handles = Vec::from_iter(requests.iter().map(|request| driver.compute(request)));
    handles
        .iter()
        .try_for_each(|handle| handle.wait().map(drop))?;
    let (milliseconds, info) = (started.elapsed().as_secs_f64() * 1e3, adapter.get_info());
    let statistics = driver.runtime().statistics();
    println!(
        "{name:>7}: {milliseconds:7.1} ms, {} compiled, {} from the cache ({}, {})",
        statistics.compiled, statistics.disk_hits, info.name, info.driver_info
    );
    Ok(statistics)
}

/// Flips a bit after wgpu's header, where wgpu would not notice, in each copy of the driver's cache.
fn damage(cache: &Path) -> Result<()> {
    for entry in fs::read_dir(cache)? {
        let path = entry?.path();
        if path
            .extension()
            .is_some_and(|extension| extension == "pack")
        {
            let mut bytes = fs::read(&path)?;
            for at in 0..bytes.len().saturating_sub(128) {
                bytes[at + 128] ^= u8::from(bytes[at..].starts_with(WGPU_MAGIC));
            }
            fs::write(path, bytes)?;
        }
    }
    Ok(())
}
