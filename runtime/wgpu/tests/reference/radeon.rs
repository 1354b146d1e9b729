//! The same programs with stock wgpu, on RADV and the virtual Radeon.

use std::process::Command;

use crate::{Case, Gpu};

/// The cases that do not pass there. `docs/internals/radeon.md` gives the causes.
const EXCEPTIONS: [&str; 4] = [
    "an array of buffers",
    "dynamic offsets, immediates and an indirect dispatch",
    "only discard leaves the loop",
    "types of varyings",
];

const EXCEPTIONS_ON_SID: [&str; 2] = ["all are discarded", "sampling after discard"];

/// The test starts itself again through `with-radeon`, once for each chip.
pub fn compare(group: &str, mut cases: Vec<Case>) {
    if std::env::var_os("HOTSHADE_RADEON_GPU").is_some() {
        cases.retain(|case| !EXCEPTIONS.contains(&&*case.name));
        if std::env::var("HOTSHADE_RADEON_SUITE").is_ok_and(|suite| suite == "sid") {
            cases.retain(|case| !EXCEPTIONS_ON_SID.contains(&&*case.name));
        }
        return crate::compare_some(group, &cases, [Gpu::stock("RADV")]);
    }
    for gpu in ["gfx1033", "gfx1100"] {
        let mut command = Command::new(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../../testing/with-radeon"
        ));
        command
            .args(["--gpu", gpu])
            .arg(std::env::current_exe().unwrap());
        command.args([
            "--ignored",
            "--nocapture",
            "--exact",
            &format!("on_radeon::{group}"),
        ]);
        let output = command.output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            output.status.success() && text.contains("1 passed"),
            "{gpu}: {text}"
        );
    }
}
