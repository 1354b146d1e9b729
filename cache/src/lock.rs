//! An exclusive lock on a file, between processes.

use std::fs::{File, TryLockError};
use std::io;
use std::ops::Deref;

/// A file that is locked until this is dropped, or the process ends.
pub(crate) struct Locked(File);

impl Locked {
    /// Waits for the lock.
    pub fn new(file: File) -> io::Result<Self> {
        file.lock().map(|()| Self(file))
    }

    /// `None` if someone else has the lock.
    pub fn try_new(file: File) -> io::Result<Option<Self>> {
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause),
        }
    }
}

impl Deref for Locked {
    type Target = File;

    fn deref(&self) -> &File {
        &self.0
    }
}

impl Drop for Locked {
    /// Closing is not enough while a child process that is being started shares the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
