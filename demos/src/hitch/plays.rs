//! Plays the same frames three times, each from an empty cache, and times the waits for pipelines.

use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use hotshade::{Budget, Builder, Log, Recorder, Request, Runtime, Target};
use wgpu::RenderPipeline;

use super::materials::{self, COUNT, FRAMES, Materials};
use crate::{Canvas, Gpu};

pub const FRAME_TIME: Duration = Duration::from_nanos(1_000_000_000 / 60);

/// Small, so that drawing leaves the emulator's cores to the compiler.
const SIZE: [u32; 2] = [192, 108];

pub struct Play {
    pub title: &'static str,
    /// How long each frame waited for pipelines.
    pub waits: Vec<Duration>,
    /// What this way costs besides, or does besides.
    pub remark: String,
}

type Ready = (u32, RenderPipeline);

impl Play {
    pub fn worst(&self) -> Duration {
        self.waits.iter().copied().max().unwrap_or_default()
    }
}

pub fn milliseconds(time: Duration) -> f32 {
    time.as_secs_f32() * 1e3
}

fn empty_cache() -> Builder {
    Runtime::builder().no_cache_directory()
}

pub fn measure(gpu: &Gpu) -> Result<[Play; 3]> {
    let folder = tempfile::tempdir()?;
    let log = folder.path().join("native.log");
    let recording = empty_cache().record(Recorder::open(&log)?);
    let blocking = blocking(&gpu.afresh(recording, |request| request, folder.path())?)?;
    let unused = folder.path().join("asynchronous");
    let asynchronous = asynchronous(&gpu.afresh(empty_cache(), Request::tiered, &unused)?)?;
    let warm = warm(
        &gpu.afresh(empty_cache(), |request| request, folder.path())?,
        &log,
    )?;
    Ok([blocking, asynchronous, warm])
}

/// Runs the frames at 60 Hz. Each asks `fetch` for pipelines, and draws the balls that have changed.
fn play(gpu: &Gpu, mut fetch: impl FnMut(usize) -> Vec<Ready>) -> Result<Vec<Duration>> {
    let canvas = Canvas::new(gpu, SIZE);
    // A game keeps its pipelines.
    let mut kept = Vec::new();
    let mut frame = |frame| {
        let began = Instant::now();
        let ready = fetch(frame);
        let wait = began.elapsed();
        materials::draw(
            gpu,
            &canvas,
            wgpu::LoadOp::Load,
            ready
                .iter()
                .map(|(material, pipeline)| (*material, pipeline)),
        );
        kept.extend(ready);
        gpu.finish()?;
        thread::sleep(FRAME_TIME.saturating_sub(began.elapsed()));
        Ok(wait)
    };
    (0..FRAMES).map(&mut frame).collect()
}

fn create_on_arrival(gpu: &Gpu, materials: &Materials) -> Result<Vec<Duration>> {
    play(gpu, |frame| {
        materials::arriving(frame)
            .map(|material| (material, materials.pipeline(material)))
            .collect()
    })
}

fn blocking(gpu: &Gpu) -> Result<Play> {
    let waits = create_on_arrival(gpu, &Materials::new(gpu))?;
    gpu.runtime().inspect(|runtime| runtime.flush());
    let long = waits.iter().filter(|wait| **wait > FRAME_TIME).count();
    Ok(Play {
        title: "Blocking",
        remark: format!("{long} frames wait over 1/60 s"),
        waits,
    })
}

/// Makes the pipelines that are wanted. Those from the fast tier it makes again, once the runtime has
/// their optimized code and nothing else is wanted.
fn serve(gpu: &Gpu, materials: &Materials, wanted: &Receiver<u32>, ready: &Sender<Ready>) {
    let mut unoptimized = Vec::new();
    let is_idle = || {
        gpu.runtime()
            .is_some_and(|runtime| runtime.statistics().pending == 0)
    };
    loop {
        let material = match wanted.recv_timeout(Duration::from_millis(1)) {
            Ok(material) => {
                unoptimized.push(material);
                Some(material)
            }
            Err(RecvTimeoutError::Timeout) => unoptimized.pop_if(|_| is_idle()),
            Err(RecvTimeoutError::Disconnected) => return,
        };
        if material.is_some_and(|material| {
            ready
                .send((material, materials.pipeline(material)))
                .is_err()
        }) {
            return;
        }
    }
}

fn asynchronous(gpu: &Gpu) -> Result<Play> {
    let materials = &Materials::new(gpu);
    let placeholder = materials.placeholder();
    // When each material that is still grey appeared.
    let mut grey_since = [None; COUNT as usize];
    let mut longest = Duration::ZERO;
    let waits = thread::scope(|scope| {
        let ((want, wanted), (give, given)) = (mpsc::channel(), mpsc::channel());
        scope.spawn(move || serve(gpu, materials, &wanted, &give));
        let waits = play(gpu, |frame| {
            let mut ready = Vec::from_iter(given.try_iter());
            let replaced = ready
                .iter()
                .filter_map(|(material, _)| grey_since[*material as usize].take());
            longest = replaced
                .map(|since: Instant| since.elapsed())
                .fold(longest, Ord::max);
            for material in materials::arriving(frame) {
                _ = want.send(material);
                grey_since[material as usize] = Some(Instant::now());
                ready.push((material, placeholder.clone()));
            }
            ready
        });
        // Those that the play's end overtook count in full.
        while grey_since.iter().any(Option::is_some)
            && let Ok((material, _)) = given.recv()
        {
            longest = longest.max(
                grey_since[material as usize]
                    .take()
                    .map_or(Duration::ZERO, |since| since.elapsed()),
            );
        }
        waits
    })?;
    let title = if gpu.runtime().is_some() {
        "Asynchronous, with tiers"
    } else {
        "Asynchronous"
    };
    Ok(Play {
        title,
        waits,
        remark: format!("a ball is grey for {:.0} ms at most", milliseconds(longest)),
    })
}

fn warm(gpu: &Gpu, log: &Path) -> Result<Play> {
    let began = Instant::now();
    let materials = Materials::new(gpu);
    if let Some(pipelines) = gpu.pipelines() {
        pipelines.warmup().wait();
        let loading = milliseconds(began.elapsed());
        let waits = create_on_arrival(gpu, &materials)?;
        let missed = pipelines.calls().compiled;
        return Ok(Play {
            title: "Warm from a log",
            waits,
            remark: format!("{missed} compiled, after loading for {loading:.0} ms"),
        });
    }
    let Some(runtime) = gpu.runtime() else {
        // Stock wgpu has no log, so the program itself must know what it will need.
        let pipelines = Vec::from_iter((0..COUNT).map(|material| materials.pipeline(material)));
        let remark = format!("after loading for {:.0} ms", milliseconds(began.elapsed()));
        let waits = play(gpu, |frame| {
            materials::arriving(frame)
                .map(|material| (material, pipelines[material as usize].clone()))
                .collect()
        })?;
        return Ok(Play {
            title: "Made in advance",
            waits,
            remark,
        });
    };
    // No other target draws.
    runtime
        .warm(
            Log::read(log)?,
            Target::Gfx1100,
            Budget::default().threads(thread::available_parallelism()?.get()),
        )
        .wait();
    let (loading, compiled) = (milliseconds(began.elapsed()), runtime.statistics().compiled);
    let waits = create_on_arrival(gpu, &materials)?;
    let missed = runtime.statistics().compiled - compiled;
    Ok(Play {
        title: "Warm from a log",
        waits,
        remark: format!("{missed} compiled, after loading for {loading:.0} ms"),
    })
}
