//! The wrapped instance against stock wgpu, with the driver's compiler behind both.
//!
//! Each start has a new instance and device, and the kinds of start take turns. The calling thread's CPU
//! time is steadier than the wall clock on a busy machine, but leaves out any waiting.

use std::path::Path;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use hotshade_wgpu::{Options, Pipelines};

use crate::list::{self, Result, open};

const ROUNDS: usize = 5;

pub fn compare(path: &Path) -> Result<()> {
    // `with-radv` sets `nocache`, which also turns off the cache that a program asks for.
    // SAFETY: there is no other thread yet.
    unsafe { std::env::remove_var("RADV_DEBUG") };
    let names = [
        "stock wgpu",
        "from nothing",
        "after the warm-up",
        "disk cache alone",
    ];
    let mut best = [[Duration::MAX; 4]; 4];
    for _ in 0..ROUNDS {
        let directory = tempfile::tempdir()?;
        let options = || Options::default().directory(directory.path());
        let starts = [
            None,
            Some(options()),
            Some(options()),
            Some(options().no_warm_up()),
        ];
        for (start, options) in starts.into_iter().enumerate() {
            let device = open(options)?.0;
            let began = Instant::now();
            let pipelines = Pipelines::of(&device);
            pipelines.iter().for_each(|it| _ = it.warmup().wait());
            let warmup = began.elapsed();
            let (all, modules) = list::prepare(&device, path, None)?;
            let began = (Instant::now(), ThreadTime::now());
            let _kept = all
                .iter()
                .map(|it| it.create(&device))
                .collect::<Result<Vec<_>>>()?;
            let (wall, cpu) = (began.0.elapsed(), began.1.elapsed());
            let calls = pipelines.map(|it| it.calls()).unwrap_or_default();
            let is_as_named = match start {
                0 => true,
                1 => calls.from_disk == 0 && calls.compiled > 0,
                2 => calls.found == all.len() as u64,
                _ => calls.compiled == 0 && calls.from_disk > 0,
            };
            if !is_as_named {
                return Err(format!("{}: {calls:?}", names[start]).into());
            }
            for (best, time) in best[start].iter_mut().zip([wall, cpu, modules, warmup]) {
                *best = time.min(*best);
            }
        }
    }
    println!("The least of {ROUNDS} rounds");
    let [stock_wall, stock_cpu, ..] = best[0];
    for (name, [wall, cpu, modules, warmup]) in names.iter().zip(best) {
        let by_wall = wall.div_duration_f64(stock_wall);
        let by_cpu = cpu.div_duration_f64(stock_cpu);
        println!(
            "{name:>17}: pipelines {wall:.1?} ({by_wall:.4} of stock), or {cpu:.1?} of CPU ({by_cpu:.4}); \
             modules {modules:.1?} of CPU; warm-up {warmup:.1?}"
        );
    }
    Ok(())
}
