//! How long a game takes to start and to quit, with 200,000 pipelines in its cache.

use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cpu_time::ProcessTime;
use hotshade::{Builder, CacheDirectory, Origin, Request, Runtime, Shader};

use crate::{TARGET, report, timed};

const PIPELINES: u32 = 200_000;

/// Each has a source and a name of its own, which gives the most records a pipeline can have.
fn request(number: u32) -> Request {
    let text = format!(
        "@group(0) @binding(0) var<storage, read_write> out: u32;
         @compute @workgroup_size(1) fn main() {{ out = {number}u; }}"
    );
    Request::new(&Shader::wgsl(&text).with_name(&number.to_string()), TARGET)
}

fn compile(runtime: &Runtime, numbers: Range<u32>) -> Result<()> {
    for first in numbers.clone().step_by(1000) {
        let batch = Vec::from_iter((first..numbers.end.min(first + 1000)).map(request));
        for result in runtime.compile_batch(&batch) {
            result?;
        }
    }
    Ok(())
}

/// The process that is killed: it fills the cache, says so, and waits.
pub fn fill_and_wait(directory: &Path) -> Result<()> {
    let runtime = Runtime::builder().cache_directory(directory).build()?;
    compile(&runtime, 0..PIPELINES)?;
    println!("filled");
    std::io::stdin().read_line(&mut String::new())?;
    Ok(())
}

/// The wall time of `work`, and the CPU time of all threads meanwhile.
fn both_times<T>(work: impl FnOnce() -> T) -> (String, T) {
    let cpu = ProcessTime::now();
    let (wall, result) = timed(work);
    (format!("{wall:.0?} ({:.0?} of CPU)", cpu.elapsed()), result)
}

/// One run of a game: up to its first hit, then some new pipelines, and then dropping the runtime.
fn run(what: &str, builder: Builder, new: Range<u32>) -> Result<()> {
    let (start, started) = both_times(|| {
        let runtime = builder.build()?;
        let origin = runtime.request(&request(PIPELINES - 1)).wait()?.origin();
        anyhow::Ok((runtime, origin))
    });
    let (runtime, origin) = started?;
    ensure!(origin == Origin::Disk, "{what}: the first request missed");
    compile(&runtime, new)?;
    ensure!(runtime.warnings().is_empty(), "{:?}", runtime.warnings());
    let (quit, ()) = both_times(|| drop(runtime));
    let what = format!("{PIPELINES} pipelines, {what}");
    report(&what, format_args!("start {start}, quit {quit}"));
    Ok(())
}

pub fn start_and_quit() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (cache, pack) = (folder.path().join("cache"), folder.path().join("game.pack"));
    let mut child = Command::new(std::env::current_exe()?)
        .arg("--fill")
        .arg(&cache)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut output = BufReader::new(child.stdout.take().context("no pipe")?).lines();
    ensure!(output.next().is_some(), "the cache could not be filled");
    child.kill()?;
    child.wait()?;

    let builder = || Runtime::builder().cache_directory(&cache);
    let mut next = PIPELINES;
    let mut new = |count| {
        next += count;
        next - count..next
    };
    run("after a kill", builder(), new(1))?;
    run("after a clean close", builder(), new(1))?;
    run("and 20000 more in this run", builder(), new(20_000))?;
    std::fs::remove_dir_all(cache.join("hotshade-index-2"))?;
    std::fs::remove_file(cache.join("hotshade-index-2.seal"))?;
    run("without their index", builder(), new(1))?;
    let exported = CacheDirectory::open(&cache)?.export(&pack, &[TARGET])?;
    ensure!(exported.pipelines > PIPELINES.into(), "some were evicted");
    let mounted = Runtime::builder().no_cache_directory().mount(pack);
    run("in a mounted pack", mounted, new(1))
}
