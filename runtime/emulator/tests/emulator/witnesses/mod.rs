//! Kernels that clang and ptxas built, run to results that Rust computes.
//!
//! That code is known to work on real GPUs, so a wrong answer or a stop is a fault of the emulator.
//! `UPDATE_EXPECT=1 cargo test -p hotshade-emulator -- --include-ignored --test-threads 1` rewrites
//! the code objects and the text files in `testing/witnesses/kernels`.

mod checks;
mod deletions;
mod ptxas;
mod widths;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use hotshade_device::Error;
use hotshade_emulator::Emulator;
use hotshade_isa::hsa::{self, KernelEntry};
use hotshade_isa::rdna::Generation;
use hotshade_witnesses::Witness;

use crate::graphics::{Bench, stages};

const CLANG: &str = "-x cl -cl-std=CL2.0 -nogpulib -O2 -ffp-contract=off -w";
const AMD: &str = "-target amdgcn-amd-amdhsa -mcode-object-version=5 -Wl,-s";

/// Leaves out the callable copy of each kernel.
const ALONE: &str = "-mllvm -amdgpu-internalize-symbols";

/// Without this, clang writes RDNA3's register halves in place and never packs them.
const WHOLE_REGISTERS: &str = "-Xclang -target-feature -Xclang -real-true16";

/// Each source file, and its own flags.
const FILES: [(&str, &str); 4] = [
    ("arithmetic", WHOLE_REGISTERS),
    ("control", "-mllvm -amdgpu-s-branch-bits=5"),
    ("memory", ""),
    ("workgroup", ""),
];

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../testing/witnesses/kernels")
        .join(name)
}

/// The name of a file in a generation's own folder.
fn own(generation: Generation, name: &str) -> String {
    format!("{}/{name}", generation.representative())
}

pub fn read(generation: Generation, name: &str) -> Vec<u8> {
    std::fs::read(path(&own(generation, name))).unwrap()
}

fn record(generation: Generation, name: &str, bytes: &[u8]) {
    if updating() {
        std::fs::write(path(&own(generation, name)), bytes).unwrap();
    }
}

/// Builds one of the source files, to be recorded as `name`.
fn build(generation: Generation, file: &str, flags: &str, name: &str) -> Vec<u8> {
    let flags = format!("{AMD} -mcpu={} {flags}", generation.representative());
    let code_object = std::fs::read(clang(file, &flags)).unwrap();
    record(generation, name, &code_object);
    code_object
}

fn updating() -> bool {
    std::env::var_os("UPDATE_EXPECT").is_some()
}

fn expect_text(name: &str, text: &str) {
    if updating() {
        std::fs::write(path(name), text).unwrap();
    }
    assert_eq!(
        std::fs::read_to_string(path(name)).unwrap(),
        text,
        "{name} is stale"
    );
}

fn find(code_object: &[u8], name: &str) -> Option<KernelEntry> {
    let kernels = hsa::read(code_object).unwrap().kernels;
    kernels.into_iter().find(|kernel| kernel.name == name)
}

fn recorded(generation: Generation) -> [Vec<u8>; 4] {
    FILES.map(|(file, _)| read(generation, &format!("{file}.hsaco")))
}

fn holding<'a>(code_objects: &'a [Vec<u8>], name: &str) -> &'a [u8] {
    code_objects
        .iter()
        .find(|object| find(object, name).is_some())
        .unwrap()
}

/// The witnesses that were built for AMD.
fn witnesses(code_objects: &[Vec<u8>]) -> Vec<Witness> {
    let is_built = |witness: &Witness| {
        code_objects
            .iter()
            .any(|object| find(object, witness.name).is_some())
    };
    Witness::all().into_iter().filter(is_built).collect()
}

fn run(witness: &Witness, device: &mut Emulator, code_object: &[u8]) -> Result<Vec<u32>, Error> {
    let size = find(code_object, witness.name).unwrap().workgroup_size;
    witness.run(device, code_object, size.unwrap())
}

fn lines(mnemonics: &BTreeSet<&str>) -> String {
    mnemonics
        .iter()
        .map(|mnemonic| format!("{mnemonic}\n"))
        .collect()
}

/// Checks every witness, and gives the mnemonics that ran.
fn check_all(generation: Generation, code_objects: &[Vec<u8>]) -> BTreeSet<&'static str> {
    let witnesses = witnesses(code_objects);
    let kernels = code_objects
        .iter()
        .map(|object| hsa::read(object).unwrap().kernels.len());
    assert_eq!(
        kernels.sum::<usize>(),
        witnesses.len(),
        "a kernel has no known result"
    );
    let mut device = Emulator::new(generation.representative());
    // How long a workgroup spins for another depends on the host's scheduler.
    device.set_step_budget(u64::MAX);
    for witness in witnesses {
        let output = run(&witness, &mut device, holding(code_objects, witness.name));
        let output =
            output.unwrap_or_else(|error| panic!("{generation} {}: {error}", witness.name));
        assert_eq!(
            witness.check(&output),
            Ok(()),
            "{generation} {}",
            witness.name
        );
    }
    device.statistics().mnemonics.clone()
}

#[test]
fn every_kernel_gives_its_known_result() {
    let mut mnemonics = BTreeSet::new();
    for generation in Generation::ALL {
        mnemonics.extend(check_all(generation, &recorded(generation)));
        mnemonics.extend(widths::check_recorded(generation));
        mnemonics.extend(checks::check_recorded(generation));
        mnemonics.extend(stages::check_all(Bench::recorded(generation)));
    }
    expect_text("opcodes.txt", &lines(&mnemonics));
}

/// Compiles one of the source files into a temporary file.
fn clang(file: &str, flags: &str) -> tempfile::TempPath {
    let built = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let mut clang = Command::new("clang-22");
    clang
        .args(CLANG.split_whitespace())
        .args(flags.split_whitespace());
    let status = clang
        .arg(path(&format!("{file}.cl")))
        .arg("-o")
        .arg(&built)
        .status();
    assert!(status.expect("cannot run clang-22").success());
    built
}

/// The bytes vary with clang's patch level, so the fresh ones are run rather than compared.
#[test]
#[ignore = "needs clang-22 and lld-22"]
fn clang_builds_kernels_that_pass_today() {
    for generation in Generation::ALL {
        let fresh =
            FILES.map(|(file, flags)| build(generation, file, flags, &format!("{file}.hsaco")));
        check_all(generation, &fresh);
    }
}

#[test]
#[ignore = "needs clang-22 and llc-22"]
fn llc_builds_stages_that_pass_today() {
    for generation in Generation::ALL {
        let object = build_stages(generation);
        record(generation, "stages.o", &object);
        stages::check_all(Bench::with_object(generation, object));
    }
}

/// clang has no way to ask for a graphics stage, so its IR is given the calling conventions as text.
fn build_stages(generation: Generation) -> Vec<u8> {
    let chip = format!("-mcpu={}", generation.representative());
    let file = clang(
        "stages",
        &format!("-target amdgcn--amdpal {chip} -S -emit-llvm -fno-discard-value-names"),
    );
    let rewrite = |line: &str| match line.starts_with("define") {
        true => {
            line.replace("void @vs_", "amdgpu_gs void @vs_")
                .replace("void @ps_", "amdgpu_ps void @ps_")
                .replace("%s_", "inreg %s_")
                + "\n"
        }
        false => format!("{line}\n"),
    };
    let text: String = std::fs::read_to_string(&file)
        .unwrap()
        .lines()
        .map(rewrite)
        .collect();
    std::fs::write(&file, text).unwrap();
    let built = Command::new("llc-22")
        .args([&*chip, "-filetype=obj", "-o", "-"])
        .arg(&file)
        .output();
    let built = built.expect("cannot run llc-22");
    assert!(built.status.success());
    built.stdout
}
