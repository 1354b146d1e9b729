//! Peak memory. Only a thread that is started for it counts its allocations.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::thread;

use anyhow::{Result, anyhow};
use hotshade::{Request, Runtime, direct};

#[derive(Clone, Copy, Default)]
struct Growth {
    now: isize,
    peak: isize,
}

thread_local! {
    /// It is constant at first and has no destructor, so using it never allocates.
    static GROWTH: Cell<Option<Growth>> = const { Cell::new(None) };
}

/// The most heap that parsing and compiling hold. A new thread has a new compiler, whose working
/// memory therefore counts.
pub fn peak_bytes(request: &Request) -> Result<u64> {
    let request = direct::unparsed(request);
    let builder = thread::Builder::new().stack_size(Runtime::STACK_BYTES);
    let counting = builder.spawn(move || {
        GROWTH.set(Some(Growth::default()));
        direct::compile(&request)?;
        Ok(GROWTH.take().unwrap_or_default().peak as u64)
    })?;
    counting
        .join()
        .map_err(|_| anyhow!("cannot measure the heap"))?
}

#[inline]
fn count(bytes: isize) {
    if let Some(Growth { now, peak }) = GROWTH.get() {
        let now = now + bytes;
        let peak = peak.max(now);
        GROWTH.set(Some(Growth { now, peak }));
    }
}

struct Counted;

#[global_allocator]
static ALLOCATOR: Counted = Counted;

// SAFETY: every call is passed on to the system's allocator as it is.
unsafe impl GlobalAlloc for Counted {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}
