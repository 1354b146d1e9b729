//! Buffer objects. All lie in one sparse file, which both the program and the emulator map.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::{LazyLock, OnceLock};

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;

use crate::gpu::Gpu;

/// No part of the file is used twice, so this bounds all that a process ever allocates.
const FILE_BYTES: u64 = 1 << 42;
const PAGE_BYTES: u64 = 4096;

/// Marks an offset for `mmap` as one in the file.
const OUR_OFFSETS: i64 = 0x4853 << 48;

const MAP: u32 = 1;
const UNMAP: u32 = 2;
const WRITABLE: u32 = 1 << 2;

static FD: OnceLock<c_int> = OnceLock::new();
static FILE: LazyLock<io::Result<&'static [AtomicU32]>> = LazyLock::new(open_file);
static BUFFERS: Mutex<Buffers> = Mutex::new(Buffers {
    by_handle: BTreeMap::new(),
    handles: 0,
    end: 0,
});

struct Buffers {
    /// Their bytes in the file.
    by_handle: BTreeMap<u32, Range<u64>>,
    handles: u32,
    end: u64,
}

#[repr(C)]
pub struct MappingChange {
    handle: u32,
    _padding: u32,
    operation: u32,
    flags: u32,
    address: u64,
    offset: u64,
    bytes: u64,
}

fn open_file() -> io::Result<&'static [AtomicU32]> {
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_SHARED | libc::MAP_NORESERVE;
    // SAFETY: the mapping is new, is never removed, and is only ever reached through atomics here.
    unsafe {
        let fd = libc::memfd_create(c"virtual Radeon".as_ptr(), libc::MFD_CLOEXEC);
        if fd < 0 || libc::ftruncate(fd, FILE_BYTES as i64) != 0 {
            return Err(io::Error::last_os_error());
        }
        FD.get_or_init(|| fd);
        match libc::mmap(
            std::ptr::null_mut(),
            FILE_BYTES as usize,
            protection,
            flags,
            fd,
            0,
        ) {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(std::slice::from_raw_parts(
                start.cast(),
                FILE_BYTES as usize / 4,
            )),
        }
    }
}

/// The file and the offset behind one that [`offset_for_host`] gave.
pub fn file_of(offset: i64) -> Option<(c_int, i64)> {
    let within = offset ^ OUR_OFFSETS;
    FD.get()
        .filter(|_| (within as u64) < FILE_BYTES)
        .map(|&fd| (fd, within))
}

fn place(handle: u32) -> Result<Range<u64>> {
    let place = BUFFERS.lock().by_handle.get(&handle).cloned();
    place.with_context(|| format!("there is no buffer object {handle}"))
}

pub fn words(handle: u32) -> Result<&'static [AtomicU32]> {
    let file = FILE.as_ref().context("cannot make the GPU's memory")?;
    let place = place(handle)?;
    Ok(&file[place.start as usize / 4..place.end as usize / 4])
}

/// The request starts with a size, which the handle replaces.
pub fn create(request: &mut u64) -> Result<()> {
    FILE.as_ref().context("cannot make the GPU's memory")?;
    let buffers = &mut *BUFFERS.lock();
    let place = buffers.end
        ..buffers
            .end
            .saturating_add(request.next_multiple_of(PAGE_BYTES));
    ensure!(place.end <= FILE_BYTES, "the GPU's memory is used up");
    (buffers.end, buffers.handles) = (place.end, buffers.handles + 1);
    buffers.by_handle.insert(buffers.handles, place);
    *request = buffers.handles.into();
    Ok(())
}

/// The request starts with a handle, which the offset replaces.
pub fn offset_for_host(request: &mut u64) -> Result<()> {
    *request = place(*request as u32)?.start | OUR_OFFSETS as u64;
    Ok(())
}

pub fn change_mapping(change: &MappingChange) -> Result<()> {
    match change.operation {
        MAP => {
            let range = change.offset as usize / 4..(change.offset + change.bytes) as usize / 4;
            let words = words(change.handle)?.get(range);
            let words = words.context("a mapping reaches beyond its buffer object")?;
            Gpu::lock()?
                .chip
                .map(change.address, words, change.flags & WRITABLE != 0);
        }
        UNMAP => Gpu::lock()?.chip.unmap(change.address, change.bytes),
        _ => bail!("sparse resources are not modelled"),
    }
    Ok(())
}

pub fn close(handle: u32) {
    if let (Some(place), Some(&fd)) = (BUFFERS.lock().by_handle.remove(&handle), FD.get()) {
        let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
        // SAFETY: it only gives pages back. They stay mapped, and read as zeros.
        unsafe {
            libc::fallocate(
                fd,
                mode,
                place.start as i64,
                (place.end - place.start) as i64,
            )
        };
    }
}
