//! The memory level, the queue and the pool.

use std::hint::black_box;
use std::time::Duration;

use anyhow::{Result, ensure};
use hotshade::{Builder, Priority, Request, Runtime, Shader};
use hotshade_benches::vello;

use crate::{TARGET, percentile, report, report_spread, timed};

fn without_disk() -> Builder {
    Runtime::builder().no_cache_directory()
}

pub fn memory_hits() -> Result<()> {
    const PIPELINES: u32 = 5000;
    let runtime = without_disk().build()?;
    let shader = Shader::wgsl(
        "override value: u32;
         @group(0) @binding(0) var<storage, read_write> out: u32;
         @compute @workgroup_size(1) fn main() { out = value; }",
    );
    let variant = |value: u32| Request::new(&shader, TARGET).override_value("value", value.into());
    let requests = Vec::from_iter((0..PIPELINES).map(variant));
    let handles = Vec::from_iter(requests.iter().map(|request| runtime.request(request)));
    let keys = Vec::from_iter(requests.iter().map(Request::key));
    runtime.flush();

    let measure = |what: &str, hit: &dyn Fn(usize) -> bool| {
        // A stride, so that neighbours in memory do not follow each other.
        let round = || (0..PIPELINES).all(|n| hit(black_box(n * 1237 % PIPELINES) as usize));
        let (mut times, hits): (Vec<_>, Vec<_>) = (0..50).map(|_| timed(round)).unzip();
        ensure!(hits.iter().all(|hit| *hit), "{what} missed");
        let each = percentile(&mut times, 50) / PIPELINES;
        report(
            &format!("memory hit {what}, among {PIPELINES}"),
            format_args!("{each:.0?}"),
        );
        Ok(())
    };
    measure("by handle", &|n| matches!(handles[n].poll(), Some(Ok(_))))?;
    measure("by key", &|n| runtime.get(&keys[n]).is_some())?;
    measure("by request", &|n| {
        matches!(runtime.request(&requests[n]).poll(), Some(Ok(_)))
    })
}

pub fn requests_with_a_long_queue() -> Result<()> {
    const QUEUED: u64 = 10_000;
    let runtime = without_disk().build()?;
    let shaders = hotshade_benches::vello::shaders().into_iter();
    let slowest = shaders
        .map(|(_, text)| text)
        .max_by_key(String::len)
        .unwrap_or_default();
    let shader = Shader::wgsl(&format!("override variant: u32 = 0;\n{slowest}"));
    let variant = |n: u32| Request::new(&shader, TARGET).override_value("variant", n.into());
    for n in 0..QUEUED as u32 + 2000 {
        runtime.request(&variant(n).priority(Priority::Background));
    }
    let mut times = Vec::new();
    for n in 20_000..30_000 {
        let request = variant(n);
        times.push(timed(|| runtime.request(&request)).0);
    }
    let statistics = runtime.statistics();
    ensure!(
        statistics.failed == 0 && statistics.compiled > 0,
        "the pool was not at work"
    );
    ensure!(statistics.compiled <= 2000, "the queue ran short");
    report_spread(
        &format!("request, with the pool busy and over {QUEUED} jobs queued"),
        times,
    );
    Ok(())
}

pub fn batch_on_one_and_two_threads() -> Result<()> {
    const COPIES: u32 = 10;
    let sources = vello::shaders();
    let batch = |threads| {
        let cache = tempfile::tempdir()?;
        let runtime = Runtime::builder()
            .cache_directory(cache.path())
            .threads(threads)
            .build()?;
        // Each copy declares another override, so that it has keys of its own.
        let copy = |n, text| Shader::wgsl(&format!("{text}\noverride copy_{n} = 0;"));
        let shaders = (0..COPIES).flat_map(|n| sources.iter().map(move |(_, text)| copy(n, text)));
        let requests = Vec::from_iter(shaders.map(|shader| Request::new(&shader, TARGET)));
        let (elapsed, _) = timed(|| runtime.compile_batch(&requests));
        ensure!(
            runtime.statistics().compiled == requests.len() as u64,
            "not all were compiled"
        );
        Ok(elapsed)
    };
    let [mut one, mut two] = [Duration::MAX; 2];
    for _ in 0..10 {
        (one, two) = (one.min(batch(1)?), two.min(batch(2)?));
    }
    let (shaders, ratio) = (sources.len() as u32 * COPIES, one.div_duration_f64(two));
    report(
        &format!("cold batch of {shaders} Vello shaders, one thread and two"),
        format_args!("{one:.0?} and {two:.0?}: {ratio:.2} times faster"),
    );
    Ok(())
}
