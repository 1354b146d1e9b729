//! Finds and runs NVIDIA's tools, for tests. `testing/install/nvidia-tools` fetches them.
//!
//! Everything here panics if a tool is missing or fails, so that no test passes without it.

use std::path::{Path, PathBuf};
use std::process::Command;

/// Where the installer puts everything: `HOTSHADE_NVIDIA_TOOLS`, or `~/.cache/hotshade-nvidia-tools`.
pub fn folder() -> PathBuf {
    let default = || Some(std::env::home_dir()?.join(".cache/hotshade-nvidia-tools"));
    let chosen = std::env::var_os("HOTSHADE_NVIDIA_TOOLS").map(PathBuf::from);
    chosen.or_else(default).unwrap_or_default()
}

/// The toolkit's folder, which has `bin`, `include` and `lib`.
pub fn toolkit() -> PathBuf {
    let toolkit = folder().join("nvidia/cu13");
    assert!(
        toolkit.is_dir(),
        "{} is missing; run testing/install/nvidia-tools",
        toolkit.display()
    );
    toolkit
}

/// The standard output of a tool that must succeed, given these words and then these paths.
pub fn run(command: &str, paths: &[&Path]) -> String {
    let mut words = command.split_whitespace();
    let tool = toolkit()
        .join("bin")
        .join(words.next().expect("a command names its tool"));
    let output = Command::new(&tool).args(words).args(paths).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {}: {error}", tool.display()));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && errors.is_empty(),
        "{command}: {errors}"
    );
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// The same for a file that holds `input`.
pub fn run_on(command: &str, input: &[u8]) -> String {
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, input).expect("a writable file");
    run(command, &[file.path()])
}

/// The cubin that ptxas makes of the PTX in `source`, whatever target that names, for `sm_CHIP`.
pub fn assemble(source: &Path, chip: u8) -> Vec<u8> {
    let retarget = |line: &str| match line.starts_with(".target ") {
        true => format!(".target sm_{chip}\n"),
        false => format!("{line}\n"),
    };
    let ptx = std::fs::read_to_string(source).expect("readable PTX");
    let cubin = tempfile::NamedTempFile::new().expect("a temporary file");
    let copy = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&copy, String::from_iter(ptx.lines().map(retarget))).expect("a writable file");
    // Otherwise it may keep literals in a bank of their own, which our cubins lack.
    let command = format!("ptxas -arch=sm_{chip} --disable-optimizer-constants -o");
    run(&command, &[cubin.path(), copy.path()]);
    std::fs::read(&cubin).expect("ptxas wrote it")
}

/// What `nvdisasm` prints for each instruction, with single spaces and without `.reuse` marks.
pub fn disassemble(code: &[u128], chip: u8) -> Vec<String> {
    let bytes: Vec<u8> = code.iter().flat_map(|word| word.to_le_bytes()).collect();
    let text = |line: &str| {
        let (_, text) = line.trim().strip_prefix("/*")?.split_once("*/")?;
        let words: Vec<&str> = text.split(';').next()?.split_whitespace().collect();
        Some(words.join(" ").replace(" ,", ",").replace(".reuse", ""))
    };
    let lines: Vec<String> = run_on(&format!("nvdisasm -b SM{chip}"), &bytes)
        .lines()
        .filter_map(text)
        .collect();
    assert_eq!(lines.len(), code.len(), "nvdisasm skipped instructions");
    lines
}
