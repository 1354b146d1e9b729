//! Closes the devices of a program that ends without dropping them.
//!
//! On Unix, `exit` runs the driver's destructors while other threads go on, and a warm-up that is in the
//! driver at that moment can crash. Handlers run in the reverse order of their registration, so ours
//! comes before those that the driver registered when it was loaded. Windows stops all other threads first.

use std::sync::Weak;

use super::pipelines::Managed;

#[cfg(not(unix))]
pub(super) fn close_at_exit(_: Weak<dyn Managed>) {}

#[cfg(unix)]
pub(super) fn close_at_exit(manager: Weak<dyn Managed>) {
    use std::sync::{Once, mpsc};
    use std::time::Duration;

    use parking_lot::Mutex;

    /// A driver that hangs must not keep the program from ending.
    const PATIENCE: Duration = Duration::from_secs(10);

    /// Each with its process, since a forked child has none of the threads.
    static OPEN: Mutex<Vec<(u32, Weak<dyn Managed>)>> = Mutex::new(Vec::new());

    extern "C" fn close_all() {
        let mut open = OPEN.try_lock().map(|it| it.clone()).unwrap_or_default();
        open.retain(|(process, it)| *process == std::process::id() && it.strong_count() > 0);
        let (done, wait) = mpsc::channel::<()>();
        // On a thread of its own, since this one's thread-local variables are gone.
        let close = move || {
            let managers = Vec::from_iter(open.iter().filter_map(|(_, it)| it.upgrade()));
            managers.iter().for_each(|manager| manager.close());
            drop(done);
            // To be the last to let go would destroy pipelines while the driver is unloaded.
            std::mem::forget(managers);
        };
        if std::thread::Builder::new().spawn(close).is_ok() {
            let _ = wait.recv_timeout(PATIENCE);
        }
    }

    static REGISTERED: Once = Once::new();
    // SAFETY: the handler does not unwind, and stays loaded for as long as it is registered.
    REGISTERED.call_once(|| _ = unsafe { libc::atexit(close_all) });
    let mut open = OPEN.lock();
    open.retain(|(_, manager)| manager.strong_count() > 0);
    open.push((std::process::id(), manager));
}
