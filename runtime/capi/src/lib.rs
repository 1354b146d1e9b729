//! Hotshade for C and C++. `include/hotshade.h` documents each function and what it requires.

#![expect(
    missing_docs,
    clippy::missing_safety_doc,
    reason = "the header has them"
)]

mod input;
mod output;

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use hotshade::{Budget, Handle, Log, Runtime, Shader};

use input::{RequestDesc, RuntimeDesc, ShaderDesc, Text};
use output::{OwnedPipeline, c_string};

const API_VERSION: u32 = 1;

#[repr(i32)]
pub enum Status {
    Pending,
    Interim,
    Ready,
    Failed,
}

pub struct Request {
    handle: Handle,
    error: OnceLock<CString>,
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Keeps the error for [`hotshade_last_error`], and lets no panic reach C.
fn attempt<T>(work: impl FnOnce() -> Result<T>) -> Option<T> {
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    let result = result.unwrap_or_else(|_| Err(anyhow!("Hotshade panicked")));
    result
        .map_err(|error| LAST_ERROR.set(c_string(&format!("{error:#}"))))
        .ok()
}

fn create<T>(work: impl FnOnce() -> Result<T>) -> Option<Box<T>> {
    attempt(work).map(Box::new)
}

#[unsafe(no_mangle)]
pub extern "C" fn hotshade_last_error() -> *const c_char {
    LAST_ERROR.with_borrow(|error| error.as_ptr())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hotshade_runtime_create(
    api_version: u32,
    desc: Option<&RuntimeDesc>,
) -> Option<Box<Runtime>> {
    create(|| {
        ensure!(
            api_version == API_VERSION,
            "the header has version {api_version}, but the library {API_VERSION}"
        );
        let builder = desc.map_or_else(|| Ok(Runtime::builder()), RuntimeDesc::builder)?;
        Ok(builder.build()?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hotshade_runtime_warm(
    runtime: Option<&Runtime>,
    log: Text,
    target: Text,
    threads: u32,
) -> bool {
    let start = || {
        let log = Log::read(log.required("log")?)?;
        let target = target.required("target")?.parse()?;
        let budget = Budget::default().threads(threads as usize);
        Ok(runtime
            .context("`runtime` is NULL")?
            .warm(log, target, budget))
    };
    attempt(start).is_some()
}

#[unsafe(no_mangle)]
pub extern "C" fn hotshade_runtime_free(_: Option<Box<Runtime>>) {}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hotshade_shader_create(desc: Option<&ShaderDesc>) -> Option<Box<Shader>> {
    create(|| desc.context("`desc` is NULL")?.shader())
}

#[unsafe(no_mangle)]
pub extern "C" fn hotshade_shader_free(_: Option<Box<Shader>>) {}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hotshade_request(
    runtime: Option<&Runtime>,
    desc: Option<&RequestDesc<'_>>,
) -> Option<Box<Request>> {
    create(|| {
        let request = desc.context("`desc` is NULL")?.request()?;
        Ok(Request {
            handle: runtime.context("`runtime` is NULL")?.request(&request),
            error: OnceLock::new(),
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hotshade_request_poll(request: Option<&Request>) -> Status {
    let Some(Request { handle, .. }) = request else {
        return Status::Failed;
    };
    // In this order, a pipeline that is fetched after `Ready` is the final one.
    match (handle.is_final(), handle.poll()) {
        (_, None) => Status::Pending,
        (_, Some(Err(_))) => Status::Failed,
        (false, Some(Ok(_))) => Status::Interim,
        (true, Some(Ok(_))) => Status::Ready,
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn hotshade_request_wait(request: Option<&Request>, milliseconds: u32) -> Status {
    if let Some(request) = request {
        request.handle.wait_timeout(match milliseconds {
            u32::MAX => Duration::MAX,
            _ => Duration::from_millis(milliseconds.into()),
        });
    }
    hotshade_request_poll(request)
}

#[unsafe(no_mangle)]
pub extern "C" fn hotshade_request_raise(request: Option<&Request>, priority: i32) {
    if let Some(request) = request {
        request.handle.raise(input::priority(priority));
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn hotshade_request_cancel(request: Option<&Request>) {
    if let Some(request) = request {
        request.handle.cancel();
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn hotshade_request_pipeline(
    request: Option<&Request>,
) -> Option<Box<OwnedPipeline>> {
    create(|| {
        let result = request.context("`request` is NULL")?.handle.poll();
        OwnedPipeline::new(result.context("the request is pending")??)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hotshade_request_error(request: Option<&Request>) -> *const c_char {
    let Some(request) = request else {
        return hotshade_last_error();
    };
    match request.handle.poll() {
        Some(Err(error)) => request
            .error
            .get_or_init(|| c_string(&error.report()))
            .as_ptr(),
        _ => ptr::null(),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn hotshade_request_free(_: Option<Box<Request>>) {}

#[unsafe(no_mangle)]
pub extern "C" fn hotshade_pipeline_free(_: Option<Box<OwnedPipeline>>) {}
