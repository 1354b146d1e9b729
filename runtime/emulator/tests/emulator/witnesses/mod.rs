//! Kernels that clang built, run to results that Rust computes.
//!
//! That code is known to work on real GPUs, so a wrong answer or a stop is a fault of the emulator.
//! `UPDATE_EXPECT=1 cargo test -p hotshade-emulator -- --include-ignored --test-threads 1` rewrites
//! the code objects and the two text files in `tests/kernels`.

mod arithmetic;
mod deletions;
mod programs;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use hotshade_device::{Device, Error, Workgroups};
use hotshade_emulator::Emulator;
use hotshade_isa::Target;
use hotshade_isa::hsa::{self, KernelEntry};

use crate::program::{bytes, reflection, words};

const CLANG: &str = "-x cl -cl-std=CL2.0 -target amdgcn-amd-amdhsa -mcpu=gfx1100 -nogpulib \
                     -mcode-object-version=5 -O2 -ffp-contract=off -w -Wl,-s";

/// Each source file, and its own flags.
const FILES: [(&str, &str); 4] = [
    // Without this, clang writes register halves in place and never packs them.
    ("arithmetic", "-Xclang -target-feature -Xclang -real-true16"),
    ("control", "-mllvm -amdgpu-s-branch-bits=5"),
    ("memory", ""),
    ("workgroup", ""),
];

/// One launch of a kernel that takes `in` and `out`, the latter zeroed.
struct Witness {
    name: &'static str,
    workgroups: [u32; 3],
    input: Vec<u32>,
    expected: Vec<u32>,
    /// For floats, by how many units in the last place a result may be off.
    tolerance: Option<u32>,
}

impl Witness {
    fn new(
        name: &'static str,
        workgroups: u32,
        input: &[u32],
        expected: impl IntoIterator<Item = u32>,
    ) -> Self {
        Self {
            name,
            workgroups: [workgroups, 1, 1],
            input: input.to_vec(),
            expected: expected.into_iter().collect(),
            tolerance: None,
        }
    }

    fn all() -> Vec<Self> {
        arithmetic::all()
            .into_iter()
            .chain(programs::all())
            .collect()
    }

    fn run(&self, device: &mut Emulator, code_object: &[u8]) -> Result<Vec<u32>, Error> {
        let size = find(code_object, self.name)
            .unwrap()
            .workgroup_size
            .unwrap();
        let kernel = device.load(code_object, &reflection(self.name, size))?;
        let input = device.upload(&bytes(&self.input))?;
        let output = device.allocate(4 * self.expected.len() as u64)?;
        let arguments = [input.0, output.0].map(u64::to_le_bytes);
        device.launch(
            kernel,
            arguments.as_flattened(),
            Workgroups::Direct(self.workgroups),
        )?;
        Ok(words(&device.download(output, 4 * self.expected.len())?))
    }

    fn check(&self, output: &[u32]) {
        for (index, (&ours, &expected)) in output.iter().zip(&self.expected).enumerate() {
            let close = |ulps| {
                let (x, y) = (f32::from_bits(ours), f32::from_bits(expected));
                ours.abs_diff(expected) <= ulps || (x.is_nan() && y.is_nan())
            };
            let agrees = ours == expected || self.tolerance.is_some_and(close);
            assert!(
                agrees,
                "{}: word {index} is {ours:#x}, not {expected:#x}",
                self.name
            );
        }
    }
}

/// Numbers that look random, and are the same on every run.
fn noise(len: usize) -> Vec<u32> {
    let next = |state: &u64| {
        Some(
            state
                .wrapping_mul(6364136223846793005)
                .wrapping_add(1442695040888963407),
        )
    };
    let states = std::iter::successors(Some(u64::MAX / 3), next);
    states.map(|state| (state >> 32) as u32).take(len).collect()
}

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/kernels")
        .join(name)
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

fn recorded() -> [Vec<u8>; 4] {
    FILES.map(|(file, _)| std::fs::read(path(&format!("{file}.hsaco"))).unwrap())
}

fn holding<'a>(code_objects: &'a [Vec<u8>], name: &str) -> &'a [u8] {
    code_objects
        .iter()
        .find(|object| find(object, name).is_some())
        .unwrap()
}

/// Checks every witness, and gives the mnemonics that ran.
fn check_all(code_objects: &[Vec<u8>]) -> BTreeSet<&'static str> {
    let witnesses = Witness::all();
    let kernels = code_objects
        .iter()
        .map(|object| hsa::read(object).unwrap().kernels.len());
    assert_eq!(
        kernels.sum::<usize>(),
        witnesses.len(),
        "a kernel has no known result"
    );
    let mut device = Emulator::new(Target::Gfx1100);
    // How long a workgroup spins for another depends on the host's scheduler.
    device.set_step_budget(u64::MAX);
    for witness in witnesses {
        let output = witness.run(&mut device, holding(code_objects, witness.name));
        witness.check(&output.unwrap_or_else(|error| panic!("{}: {error}", witness.name)));
    }
    device.statistics().mnemonics.clone()
}

#[test]
fn every_kernel_gives_its_known_result() {
    let mnemonics = check_all(&recorded());
    let lines: Vec<String> = mnemonics
        .iter()
        .map(|mnemonic| format!("{mnemonic}\n"))
        .collect();
    expect_text("opcodes.txt", &lines.concat());
}

/// The bytes vary with clang's patch level, so the fresh ones are run rather than compared.
#[test]
#[ignore = "needs clang-22 and lld-22"]
fn clang_builds_kernels_that_pass_today() {
    let fresh = FILES.map(|(file, flags)| {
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
        let code_object = std::fs::read(&built).unwrap();
        if updating() {
            std::fs::write(path(&format!("{file}.hsaco")), &code_object).unwrap();
        }
        code_object
    });
    check_all(&fresh);
}
