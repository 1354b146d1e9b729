//! Remembers where a panic was, since the runtime catches naga's and Hotshade's alike.

use std::cell::Cell;
use std::panic;

thread_local! {
    static PLACE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Replaces the panic hook with one that prints a line and lets the panic unwind.
pub fn watch() {
    panic::set_hook(Box::new(|info| {
        eprintln!("{info}");
        PLACE.set(info.location().map(ToString::to_string));
    }));
}

/// The place of this thread's last panic, once.
pub(crate) fn take() -> Option<String> {
    PLACE.take()
}
