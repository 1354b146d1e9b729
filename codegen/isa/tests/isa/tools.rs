//! Runs LLVM's tools, and keeps their answers as test data.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use hotshade_isa::rdna::Generation;

pub fn data_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/data")
        .join(name)
}

/// Checks a data file against what the tools gave now, or rewrites it.
pub fn expect_file(name: &str, contents: &[u8]) {
    let path = data_path(name);
    if std::env::var_os("UPDATE_EXPECT").is_some() {
        std::fs::write(&path, contents).unwrap();
    }
    assert!(std::fs::read(&path).unwrap() == contents, "{name} is stale");
}

/// Runs a command line on a file that holds `input`.
pub fn run(command: &str, input: &[u8]) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), input).unwrap();
    let mut words = command.split_whitespace();
    let tool = words.next().unwrap();
    let output = Command::new(tool).args(words).arg(file.path()).output();
    output.unwrap_or_else(|error| panic!("cannot run {tool}: {error}"))
}

/// The standard output of a command that must succeed without a warning.
pub fn stdout(command: &str, input: &[u8]) -> Vec<u8> {
    let output = run(command, input);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && errors.is_empty(), "{errors}");
    output.stdout
}

pub fn llvm_mc(generation: Generation) -> String {
    let chip = generation.representative();
    format!("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu={chip} -show-encoding")
}

/// The words that `llvm-mc` makes of each line.
pub fn assemble(generation: Generation, lines: &[String]) -> Vec<Vec<u32>> {
    let listing =
        String::from_utf8(stdout(&llvm_mc(generation), lines.join("\n").as_bytes())).unwrap();
    let words = |list: &str| {
        let byte = |text: &str| u8::from_str_radix(&text[2..4], 16).unwrap();
        let bytes: Vec<u8> = list.split(',').map(byte).collect();
        bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word))
            .collect()
    };
    let lists = listing
        .lines()
        .filter_map(|line| line.split_once("encoding: ["));
    let encodings: Vec<_> = lists.map(|(_, list)| words(list)).collect();
    assert_eq!(encodings.len(), lines.len());
    encodings
}
