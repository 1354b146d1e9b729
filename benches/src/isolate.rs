//! Runs work in a child process, so that a crash in naga or a peer costs only that work.
//!
//! The child is a plain fork. Executing this program anew would not do: `with-radv` starts it
//! through another dynamic loader, which a new process would be without.

use anyhow::{Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Returns what `work` returns, or an error that says how it died.
///
/// # Safety
///
/// The calling process must have one thread, so it must not have loaded a peer.
#[cfg(unix)]
pub unsafe fn in_child<T: Serialize + DeserializeOwned>(
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    use std::io::{self, Read};
    use std::os::unix::process::ExitStatusExt;
    use std::panic::{self, AssertUnwindSafe};

    const DEADLINE_SECONDS: u32 = 600;

    let (mut reader, writer) = io::pipe()?;
    // SAFETY: with one thread, no lock can be left held in the child.
    let child = unsafe { libc::fork() };
    if child < 0 {
        return Err(io::Error::last_os_error().into());
    }
    if child == 0 {
        drop(reader);
        // SAFETY: `alarm` has no preconditions.
        unsafe { libc::alarm(DEADLINE_SECONDS) };
        let reply = match panic::catch_unwind(AssertUnwindSafe(work)) {
            Ok(result) => result.map_err(|error| format!("{error:#}")),
            Err(_) => Err("panicked; see standard error".to_owned()),
        };
        let failed = serde_json::to_writer(io::BufWriter::new(writer), &reply).is_err();
        // SAFETY: ends the child without running the exit handlers it inherited.
        unsafe { libc::_exit(failed.into()) };
    }

    drop(writer);
    let mut reply = Vec::new();
    reader.read_to_end(&mut reply)?;
    let mut status = 0;
    // SAFETY: `status` is valid for writing.
    if unsafe { libc::waitpid(child, &mut status, 0) } < 0 {
        return Err(io::Error::last_os_error().into());
    }
    if status != 0 {
        bail!(
            "crashed with {}",
            std::process::ExitStatus::from_raw(status)
        );
    }
    serde_json::from_slice::<Result<T, String>>(&reply)?.map_err(anyhow::Error::msg)
}

#[cfg(not(unix))]
pub unsafe fn in_child<T: Serialize + DeserializeOwned>(
    _: impl FnOnce() -> Result<T>,
) -> Result<T> {
    bail!("the other compilers run only on Linux")
}
