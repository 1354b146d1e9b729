//! The RADV route against stock wgpu, on the same RADV.
//!
//! Each start is a new process on the virtual Radeon, where the start-up check can run. The kinds of start
//! take turns. CPU time is that of all threads, and runs until the log and the caches are written.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use cpu_time::ProcessTime;
use hotshade_wgpu::{Options, Pipelines};

use crate::list::{self, Result};

const ROUNDS: usize = 5;

/// In this order, each finds in its directory what it should.
const STARTS: [&str; 7] = [
    "stock wgpu",
    "stock, filling Mesa's cache",
    "stock, from Mesa's cache",
    "route, nothing cached",
    "route, everything cached",
    "route, with a warm-up",
    "route, only stubs cached",
];

pub fn compare(list: &str, name: Option<&str>) -> Result<()> {
    let gpu = env::var("GPU").unwrap_or("gfx1033".to_owned());
    let mut best = [[Duration::MAX; 4]; STARTS.len()];
    for _ in 0..ROUNDS {
        let directory = tempfile::tempdir()?;
        for (start, best) in best.iter_mut().enumerate() {
            let mut command = Command::new(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/../../testing/with-radeon"
            ));
            command.args(["--gpu", &gpu]).arg(env::current_exe()?);
            command
                .args(["--start", &start.to_string()])
                .arg(directory.path())
                .arg(list)
                .args(name);
            let output = command.stderr(std::process::Stdio::inherit()).output()?;
            let times: [Duration; 4] = serde_json::from_slice(&output.stdout)
                .map_err(|_| format!("`{}` failed", STARTS[start]))?;
            *best = std::array::from_fn(|at| best[at].min(times[at]));
        }
    }
    println!("On {gpu}, the least of {ROUNDS} rounds");
    let [stock_cpu, stock_wall, ..] = best[0];
    for (name, [cpu, wall, modules, opening]) in STARTS.iter().zip(best) {
        let by_cpu = stock_cpu.div_duration_f64(cpu);
        let by_wall = stock_wall.div_duration_f64(wall);
        println!(
            "{name:>27}: pipelines {cpu:.1?} of CPU ({by_cpu:.1} times faster), {wall:.1?} on the wall clock \
             ({by_wall:.1}); modules {modules:.1?} of CPU; device and warm-up {opening:.1?} of CPU"
        );
    }
    Ok(())
}

/// One start, whose times are printed as JSON.
pub fn run(start: usize, directory: &Path, path: &Path, name: Option<&str>) -> Result<()> {
    // SAFETY: there is no other thread yet.
    unsafe {
        // `with-radv` turns off every cache, also the one that a program asks for.
        env::set_var(
            "RADV_DEBUG",
            env::var("RADV_DEBUG")?.replace("nocache,", ""),
        );
        if matches!(start, 1 | 2) {
            env::remove_var("MESA_SHADER_CACHE_DISABLE");
            env::set_var("MESA_SHADER_CACHE_DIR", directory.join("mesa"));
        }
    }
    let mut ours = directory.join("all");
    if start == 6 {
        let stubs = directory.join("stubs");
        fs::create_dir(&stubs)?;
        fs::rename(
            std::mem::replace(&mut ours, stubs).join("radv"),
            ours.join("radv"),
        )?;
    }
    // SAFETY: the GPU is virtual.
    let options = unsafe { Options::default().directory(ours).require_radv() };
    let options = (start >= 3).then(|| {
        if start == 5 {
            options
        } else {
            options.no_warm_up()
        }
    });

    let began = ProcessTime::now();
    let device = list::open(options)?.0;
    let pipelines = Pipelines::of(&device);
    pipelines.iter().for_each(|it| _ = it.warmup().wait());
    let opening = began.elapsed();
    let (all, modules) = list::prepare(&device, path, name)?;
    let began = (ProcessTime::now(), Instant::now());
    let _kept = all
        .iter()
        .map(|it| it.create(&device))
        .collect::<Result<Vec<_>>>()?;
    let wall = began.1.elapsed();
    pipelines.iter().for_each(Pipelines::save);
    let cpu = began.0.elapsed();

    if let Some((calls, report)) = pipelines.map(|it| (it.calls(), it.radv())) {
        let is_as_named = match start {
            4 => calls.from_disk > 0 && report.compiled_stubs == 0,
            5 => calls.found == all.len() as u64,
            _ => calls.from_disk == 0 && (report.compiled_stubs == 0) == (start == 6),
        };
        if !is_as_named {
            return Err(format!("{}: {calls:?}, {report:?}", STARTS[start]).into());
        }
    }
    println!("{}", serde_json::to_string(&[cpu, wall, modules, opening])?);
    Ok(())
}
