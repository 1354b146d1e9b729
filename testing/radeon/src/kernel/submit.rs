//! A submission: command buffers to run, with what to wait for before and what to signal after.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};

use anyhow::{Context, Result, bail, ensure};

use super::{array, buffers, syncobjs};
use crate::gpu::Gpu;
use crate::packets::CommandProcessor;

const COMMANDS: u32 = 1;
const USER_FENCE: u32 = 2;
const BINARY_WAITS: u32 = 4;
const BINARY_SIGNALS: u32 = 5;
const BUFFER_LIST: u32 = 6;
const TIMELINE_WAITS: u32 = 8;
const TIMELINE_SIGNALS: u32 = 9;

const GRAPHICS_QUEUE: u32 = 0;

#[repr(C)]
pub struct Submission {
    /// The answer, which is the submission's number, replaces the context and the list of buffers.
    number: u64,
    count: u32,
    _flags: u32,
    chunks: *const *const Chunk,
}

#[repr(C)]
struct Chunk {
    kind: u32,
    length: u32,
    words: *const u32,
}

/// # Safety
///
/// Its pointers must be valid.
pub unsafe fn submit(submission: &mut Submission) -> Result<()> {
    static SUBMITTED: AtomicU64 = AtomicU64::new(0);
    let (mut commands, mut signals, mut fence) = (Vec::new(), Vec::new(), None);
    let join = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
    // SAFETY: the caller's promise.
    for &chunk in unsafe { array(submission.chunks, submission.count) } {
        // SAFETY: the caller's promise.
        let (kind, words) = unsafe { ((*chunk).kind, array((*chunk).words, (*chunk).length)) };
        let binary = words.iter().map(|&handle| (handle, 0));
        let timeline = words.chunks_exact(4).map(|it| (it[0], join(it[2], it[3])));
        match (kind, words) {
            (COMMANDS, &[_, _, low, high, bytes, queue, ..]) => {
                ensure!(
                    queue == GRAPHICS_QUEUE,
                    "only the graphics queue is modelled"
                );
                commands.push((join(low, high), bytes / 4));
            }
            (USER_FENCE, &[handle, offset, ..]) => fence = Some((handle, offset as usize / 4)),
            (BINARY_WAITS, _) => syncobjs::wait_for_all(&Vec::from_iter(binary)),
            (TIMELINE_WAITS, _) => syncobjs::wait_for_all(&Vec::from_iter(timeline)),
            (BINARY_SIGNALS, _) => signals.extend(binary),
            (TIMELINE_SIGNALS, _) => signals.extend(timeline),
            // Every buffer is always resident.
            (BUFFER_LIST, _) => {}
            _ => bail!("a submission has a chunk of kind {kind}, which is not modelled"),
        }
    }
    let mut gpu = Gpu::lock()?;
    let mut processor = CommandProcessor::new(&mut gpu);
    for (address, words) in commands {
        processor.run(address, words)?;
    }
    submission.number = SUBMITTED.fetch_add(1, Relaxed) + 1;
    if let Some((handle, index)) = fence {
        let words = buffers::words(handle)?.get(index..index + 2);
        let words = words.context("the fence is beyond its buffer object")?;
        words[1].store((submission.number >> 32) as u32, Release);
        words[0].store(submission.number as u32, Release);
    }
    syncobjs::signal(&signals);
    Ok(())
}
