//! The RADV route's precautions, on the virtual Radeon. `tests/reference` checks what its code computes.
//!
//! A test starts this program again through `testing/with-radeon`, and does the work on the GPU there.
#![cfg(target_os = "linux")]

mod fallbacks;
mod launch;
#[path = "../../examples/pipeline_list/list/mod.rs"]
mod list;
mod registers;
mod sharing;
mod stubs;

use std::process::Command;

/// Runs the test `inner` on the virtual Radeon, with these options of `with-radeon`.
fn on_radeon(options: &[&str], inner: &str) -> Command {
    let mut command = Command::new(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../testing/with-radeon"
    ));
    command.args(options).arg(std::env::current_exe().unwrap());
    command.args(["--ignored", "--nocapture", "--exact", inner]);
    command.env(INNER, "1").env_remove("HOTSHADE_RADV");
    command
}

/// Whether the inner test passed, and all that it printed.
fn outcome(command: &mut Command) -> (bool, String) {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.success() && text.contains("1 passed"), text)
}

/// It is set for an inner test.
const INNER: &str = "HOTSHADE_TEST_INNER";

fn is_inner() -> bool {
    std::env::var_os(INNER).is_some()
}
