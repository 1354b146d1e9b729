//! Sync objects, of which Vulkan's fences and semaphores are made. The structures are those of `drm.h`.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::array;

const CREATE: u8 = 0xbf;
const DESTROY: u8 = 0xc0;
const WAIT: u8 = 0xc3;
const RESET: u8 = 0xc4;
const SIGNAL: u8 = 0xc5;
const TIMELINE_WAIT: u8 = 0xca;
const QUERY: u8 = 0xcb;
const TRANSFER: u8 = 0xcc;
const TIMELINE_SIGNAL: u8 = 0xcd;

const STARTS_SIGNALLED: u32 = 1;
const WAITS_FOR_ALL: u32 = 1;

/// A handle, and a point on its timeline. A binary object has only point zero.
type Point = (u32, u64);

/// The highest point that each object has reached, if any.
static REACHED: Mutex<BTreeMap<u32, Option<u64>>> = Mutex::new(BTreeMap::new());
static CHANGED: Condvar = Condvar::new();

#[repr(C)]
struct Handles(*const u32, u32);

#[repr(C)]
struct Points(*const u32, *mut u64, u32);

#[repr(C)]
struct Transfer {
    handles: [u32; 2],
    points: [u64; 2],
}

/// What both kinds of wait have after their pointers.
#[repr(C)]
struct Wait {
    /// On the monotonic clock, in nanoseconds.
    deadline: i64,
    count: u32,
    flags: u32,
    first_signalled: u32,
}

#[repr(C)]
struct BinaryWait(*const u32, Wait);

#[repr(C)]
struct TimelineWait(*const u32, *const u64, Wait);

/// Answers a request, if it is one for sync objects.
///
/// # Safety
///
/// As for [`super::ioctl`].
pub unsafe fn ioctl(number: u8, argument: *mut c_void) -> Option<c_int> {
    // SAFETY: the caller's promise.
    unsafe {
        let points = |handles, points: Option<*const u64>, count| {
            let point = |index| points.map_or(0, |points| *points.add(index));
            Vec::from_iter(
                array(handles, count)
                    .iter()
                    .enumerate()
                    .map(|(index, &handle)| (handle, point(index))),
            )
        };
        match number {
            CREATE => {
                let ([handle, flags], mut reached) =
                    (&mut *argument.cast::<[u32; 2]>(), REACHED.lock());
                *handle = reached.last_key_value().map_or(1, |(last, _)| last + 1);
                reached.insert(*handle, (*flags & STARTS_SIGNALLED != 0).then_some(0));
            }
            DESTROY => _ = REACHED.lock().remove(&*argument.cast()),
            RESET | SIGNAL => {
                let Handles(handles, count) = *argument.cast();
                let state = (number == SIGNAL).then_some(0);
                REACHED
                    .lock()
                    .extend(array(handles, count).iter().map(|&handle| (handle, state)));
                CHANGED.notify_all();
            }
            TIMELINE_SIGNAL => {
                let Points(handles, values, count) = *argument.cast();
                signal(&points(handles, Some(values), count));
            }
            QUERY => {
                let (Points(handles, values, count), reached) =
                    (argument.cast::<Points>().read(), REACHED.lock());
                for (index, handle) in array(handles, count).iter().enumerate() {
                    *values.add(index) = reached.get(handle).copied().flatten().unwrap_or(0);
                }
            }
            TRANSFER => {
                let Transfer { handles, points } = *argument.cast();
                wait_for_all(&[(handles[0], points[0])]);
                signal(&[(handles[1], points[1])]);
            }
            WAIT => {
                let BinaryWait(handles, request) = &mut *argument.cast();
                return Some(request.answer(&points(*handles, None, request.count)));
            }
            TIMELINE_WAIT => {
                let TimelineWait(handles, values, request) = &mut *argument.cast();
                return Some(request.answer(&points(*handles, Some(*values), request.count)));
            }
            _ => return None,
        }
    }
    Some(0)
}

impl Wait {
    fn answer(&mut self, points: &[Point]) -> c_int {
        let mut now = libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        };
        // SAFETY: `now` can be written.
        unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
        let left = self
            .deadline
            .saturating_sub(now.tv_sec * 1_000_000_000 + now.tv_nsec);
        let deadline = Instant::now() + Duration::from_nanos(left.max(0) as u64);
        let Some(first) = wait(points, self.flags & WAITS_FOR_ALL != 0, Some(deadline)) else {
            // SAFETY: it is this thread's own.
            unsafe { *libc::__errno_location() = libc::ETIME };
            return -1;
        };
        self.first_signalled = first as u32;
        0
    }
}

pub fn signal(points: &[Point]) {
    let mut reached = REACHED.lock();
    for &(handle, point) in points {
        let state = reached.entry(handle).or_default();
        *state = Some(point).max(*state);
    }
    CHANGED.notify_all();
}

pub fn wait_for_all(points: &[Point]) {
    wait(points, true, None);
}

/// The first of `points` that is reached, once all or any are, unless the deadline passes before.
fn wait(points: &[Point], needs_all: bool, deadline: Option<Instant>) -> Option<usize> {
    let mut reached = REACHED.lock();
    loop {
        let is_reached =
            |&(handle, point): &Point| reached.get(&handle).copied().flatten() >= Some(point);
        match points.iter().position(is_reached) {
            _ if points.iter().all(is_reached) => return Some(0),
            Some(first) if !needs_all => return Some(first),
            _ => {}
        }
        match deadline {
            Some(deadline) if CHANGED.wait_until(&mut reached, deadline).timed_out() => {
                return None;
            }
            Some(_) => {}
            None => CHANGED.wait(&mut reached),
        }
    }
}
