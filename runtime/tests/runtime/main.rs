//! Tests of the runtime through its public interface.

mod caching;
mod errors;
mod foreign;
mod formats;
mod limits;
mod log;
mod meaning;
mod overwritten;
mod properties;
mod requests;

use std::path::Path;
use std::sync::{Arc, mpsc};

use hotshade::{Builder, Origin, Pipeline, Request, Runtime, Shader, Target};
use rayon::{ThreadPool, ThreadPoolBuilder};

const TARGET: Target = Target::Gfx1100;

/// Two entry points, of which only `second` uses `scale`.
const PAIR: &str = "
    override factor: u32 = 3;
    @group(0) @binding(0) var<storage, read_write> data: array<u32>;
    fn scale(x: u32) -> u32 { return x * factor + 1000u; }
    @compute @workgroup_size(64) fn first(@builtin(global_invocation_id) id: vec3u) {
        data[id.x] += 77u;
    }
    @compute @workgroup_size(32) fn second(@builtin(global_invocation_id) id: vec3u) {
        data[id.x] = scale(data[id.x]);
    }";

/// A request whose code differs for each `number`.
fn numbered(number: u32) -> Request {
    let text = format!(
        "@group(0) @binding(0) var<storage, read_write> out: u32;
         @compute @workgroup_size(1) fn main() {{ out = {number}u; }}"
    );
    Request::new(&Shader::wgsl(&text).with_name(&number.to_string()), TARGET)
}

fn in_memory() -> Builder {
    Runtime::builder().no_cache_directory()
}

fn on_disk(directory: &Path) -> Builder {
    Runtime::builder().cache_directory(directory)
}

fn compile(runtime: &Runtime, request: &Request) -> Pipeline {
    runtime.request(request).wait().unwrap()
}

fn origin(runtime: &Runtime, request: &Request) -> Origin {
    compile(runtime, request).origin()
}

fn assert_same(left: &Pipeline, right: &Pipeline) {
    assert!(left.code_object() == right.code_object());
    assert_eq!(left.reflection(), right.reflection());
    assert_eq!(left.statistics(), right.statistics());
    assert_eq!(left.tier(), right.tier());
}

fn one_thread() -> Arc<ThreadPool> {
    Arc::new(ThreadPoolBuilder::new().num_threads(1).build().unwrap())
}

/// Occupies one of the pool's threads until the result is dropped.
fn stall(pool: &ThreadPool) -> mpsc::Sender<()> {
    let (release, released) = mpsc::channel();
    let (start, started) = mpsc::channel();
    pool.spawn(move || {
        start.send(()).unwrap();
        let _ = released.recv();
    });
    started.recv().unwrap();
    release
}
