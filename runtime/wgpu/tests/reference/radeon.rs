//! The same programs on RADV and the virtual Radeon: with Hotshade's code, and with the driver's.

use std::process::Command;

use crate::{Case, Gpu};

/// The cases that do not pass with the driver's code. `docs/internals/radeon.md` gives the causes.
const EXCEPTIONS: [&str; 4] = [
    "an array of buffers",
    "dynamic offsets, immediates and an indirect dispatch",
    "only discard leaves the loop",
    "types of varyings",
];

const EXCEPTIONS_ON_SID: [&str; 2] = ["all are discarded", "sampling after discard"];

const WITH_THE_DRIVER: &str = "The driver's code follows.";

/// The test starts itself again through `with-radeon`, once for each chip.
pub fn compare(group: &str, mut cases: Vec<Case>) {
    if std::env::var_os("HOTSHADE_RADEON_GPU").is_some() {
        let directory = tempfile::tempdir().unwrap();
        crate::compare(group, &cases, Gpu::routed(directory.path()));
        println!("{WITH_THE_DRIVER}");
        cases.retain(|case| !EXCEPTIONS.contains(&&*case.name));
        if std::env::var("HOTSHADE_RADEON_SUITE").is_ok_and(|suite| suite == "sid") {
            cases.retain(|case| !EXCEPTIONS_ON_SID.contains(&&*case.name));
        }
        return crate::compare_some(group, &cases, [Gpu::stock("RADV")]);
    }
    let gpus = std::env::var("HOTSHADE_RADEON_GPUS").unwrap_or("gfx1033 gfx1100".to_owned());
    for gpu in gpus.split_whitespace() {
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
        // One pipe keeps the warnings in their places among the lines.
        let (mut reader, writer) = std::io::pipe().unwrap();
        let mut child = command
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .spawn()
            .unwrap();
        drop(command);
        let text = std::io::read_to_string(&mut reader).unwrap();
        assert!(
            child.wait().unwrap().success() && text.contains("1 passed"),
            "{gpu}: {text}"
        );
        let (ours, _) = text.split_once(WITH_THE_DRIVER).unwrap();
        assert!(!ours.contains("virtual Radeon: warning"), "{gpu}: {ours}");
    }
}
