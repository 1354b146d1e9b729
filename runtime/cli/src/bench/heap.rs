//! Measures the heap of one thread, and only when asked.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    /// The growth and its peak. It is constant at first and has no destructor, so it never allocates.
    static GROWTH: Cell<Option<(isize, isize)>> = const { Cell::new(None) };
}

/// The most that this thread made the heap grow during `work`.
pub fn peak_growth<T>(work: impl FnOnce() -> T) -> (isize, T) {
    GROWTH.set(Some((0, 0)));
    let result = work();
    (GROWTH.take().unwrap_or_default().1, result)
}

fn count(bytes: isize) {
    if let Some((now, peak)) = GROWTH.get() {
        GROWTH.set(Some((now + bytes, peak.max(now + bytes))));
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
