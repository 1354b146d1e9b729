//! The disk level, in a cache of 100,000 entries.

use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use hotshade::{Origin, Request, Runtime, Shader};
use hotshade_cache::{Cache, Config, Key};

use crate::{TARGET, report_spread, timed};

const ENTRIES: u32 = 100_000;
const CAP: u64 = 4 << 30;

/// The least size of each source and each code object that is looked up.
const HIT_BYTES: usize = 20_000;

fn open(directory: &Path) -> Cache {
    let mut config = Config::default();
    (config.directory, config.max_bytes) = (Some(directory.to_owned()), CAP);
    Cache::open(config)
}

fn key(number: u32) -> Key {
    Key::of(&number.to_le_bytes())
}

/// Fills `directory` with values of 2 to 20 KB.
pub fn fill(directory: &Path) {
    let cache = open(directory);
    let bytes = vec![0x5a; 20_000];
    for number in 0..ENTRIES {
        cache.put(
            key(number),
            &bytes[..2000 + number as usize * 7919 % 18_000],
        );
    }
}

fn source(variant: u32) -> String {
    let mut text = format!(
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
         @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {{
         var x = data[i] + {variant}u;\n"
    );
    for line in 0..640 {
        let _ = writeln!(
            text,
            "x=(x^(x>>{}))*{}+{};",
            1 + line % 9,
            10_001 + 2 * line,
            100 + line
        );
    }
    format!("{:HIT_BYTES$}", text + "data[i] = x; }")
}

/// Times the first read of each pipeline in a run: hashing the source, the lookup and the checksum.
pub fn hits(directory: &Path) -> Result<()> {
    let pool = Arc::new(rayon::ThreadPoolBuilder::new().build()?);
    let start = || {
        let builder = Runtime::builder().thread_pool(pool.clone());
        builder.cache_directory(directory).cache_bytes(CAP).build()
    };
    let request = |text: &String| Request::new(&Shader::wgsl(text), TARGET);
    let sources = Vec::from_iter((0..1000).map(source));
    let compiled = start()?.compile_batch(&Vec::from_iter(sources.iter().map(request)));
    let code_bytes = compiled[0].clone()?.code_object().len();
    ensure!(
        code_bytes >= HIT_BYTES,
        "the code has only {code_bytes} bytes"
    );
    let sizes = format!(
        "{} KB source, {} KB code",
        sources[0].len() / 1000,
        code_bytes / 1000
    );

    let read_all = |runtime: &Runtime| {
        runtime.flush();
        let read = |text| {
            let (elapsed, result) = timed(|| runtime.request(&request(text)).wait());
            ensure!(result?.origin() == Origin::Disk, "it was not a disk hit");
            Ok(elapsed)
        };
        sources.iter().map(read).collect::<Result<Vec<_>>>()
    };
    let runtime = start()?;
    let times = pool.install(|| read_all(&runtime))?;
    report_spread(&format!("disk hit, {sizes}, from the pool"), times);
    drop(runtime);
    report_spread(
        &format!("disk hit, {sizes}, from another thread"),
        read_all(&start()?)?,
    );
    Ok(())
}
