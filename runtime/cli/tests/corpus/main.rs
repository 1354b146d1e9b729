//! The command on a large body of real shaders, with outside tools as witnesses to its output.
//!
//! `SHADERS` names the folder. It has Bevy's pipelines in `bench/bevy/pipelines.json`.

mod llvm;
mod nvidia;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use hotshade_isa::Target;
use hotshade_isa::rdna::Generation;
use hotshade_isa::sass::{SM_80, SM_86, SM_89, SM_90};
use serde_json::Value;

const WAYS: [&[&str]; 3] = [
    &["--tier", "optimized"],
    &["--tier", "fast"],
    &["--tier", "optimized", "--registers", "smallest"],
];

/// One entry point's code object, and what the command said about it.
pub struct Compiled {
    object: Vec<u8>,
    row: Value,
}

impl Compiled {
    fn figure(&self, name: &str) -> u64 {
        self.row[name].as_u64().unwrap()
    }
}

fn shaders() -> PathBuf {
    std::env::var_os("SHADERS")
        .expect("SHADERS names a folder")
        .into()
}

/// What compiles, and the rows of what does not.
fn compile(path: &Path, target: &str, flags: &[&str]) -> (Vec<Compiled>, Vec<Value>) {
    let out = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_hotshade"));
    command
        .args(["compile", "--no-cache", "--json", "--target", target])
        .args(flags);
    let output = command.arg("-o").args([out.path(), path]).output().unwrap();
    let rows = output
        .stdout
        .split(|&byte| byte == b'\n')
        .filter(|line| !line.is_empty());
    let (done, failed): (Vec<Value>, _) = rows
        .map(|line| serde_json::from_slice(line).unwrap())
        .partition(|row: &Value| row["error"].is_null());
    assert_eq!(output.status.code(), Some(i32::from(!failed.is_empty())));
    let read = |row: Value| Compiled {
        object: std::fs::read(row["output"].as_str().unwrap()).unwrap(),
        row,
    };
    (done.into_iter().map(read).collect(), failed)
}

/// Compiles the folder. Only the files that no compiler could take may fail, each saying why.
fn compile_all(target: &str, flags: &[&str]) -> Vec<Compiled> {
    let (done, mut failed) = compile(&shaders(), target, flags);
    let says = |row: &Value, text: &str| {
        row["error"]
            .as_str()
            .unwrap()
            .lines()
            .next()
            .unwrap()
            .contains(text)
    };
    if target.starts_with("sm_") {
        failed.retain(|row| row["stage"] == "compute" || !says(row, "runs only compute shaders"));
    }
    for (reason, most) in [("external textures", 4), ("was given no value", 12)] {
        let files = BTreeSet::from_iter(
            failed
                .extract_if(.., |row| says(row, reason))
                .map(|row| row["file"].to_string()),
        );
        assert!(
            files.len() <= most && !files.is_empty(),
            "{reason}: {files:?}"
        );
    }
    assert_eq!(failed, [] as [Value; 0]);
    done
}

fn check_with_llvm(target: Target, all: &[Compiled], container_step: usize) {
    llvm::check_round_trip(target, all);
    for compiled in all.iter().step_by(container_step) {
        llvm::check_container(target, compiled);
    }
}

fn check_everything_with_llvm(target: Target, flags: &[&str]) {
    let pipelines = shaders().join("bench/bevy/pipelines.json");
    let (mut all, failed) = compile(&pipelines, target.name(), flags);
    assert_eq!(failed, [] as [Value; 0]);
    assert_eq!(
        BTreeSet::from_iter(all.iter().map(|stage| stage.row["pipeline"].to_string())).len(),
        100
    );
    all.extend(compile_all(target.name(), flags));
    check_with_llvm(target, &all, 80);
}

#[test]
#[ignore = "needs SHADERS, llvm-mc-22 and llvm-readobj-22"]
fn everything_compiles_for_each_amd_generation_and_llvm_agrees() {
    for generation in Generation::ALL {
        // A sample of the ways, for time's sake.
        let ways: &[usize] = match generation {
            Generation::Rdna3 => &[0, 1, 2],
            Generation::Rdna3_5 => &[1],
            _ => &[0, 2],
        };
        for &way in ways {
            check_everything_with_llvm(generation.representative(), WAYS[way]);
        }
    }
}

#[test]
#[ignore = "needs SHADERS, llvm-mc-22 and llvm-readobj-22"]
fn llvm_agrees_on_a_sample_for_every_amd_chip() {
    for &target in Target::ALL
        .iter()
        .filter(|&&target| Generation::of(target).is_some())
    {
        let (all, _) = compile(&shaders().join("bench/vello"), target.name(), &[]);
        assert!(all.len() > 20);
        check_with_llvm(target, &all, 10);
    }
}

#[test]
#[ignore = "needs SHADERS and NVIDIA's tools"]
fn every_compute_shader_compiles_for_nvidia_and_nvdisasm_agrees() {
    // The chips before Hopper differ in one opcode, so they take one way each.
    for (sm, ways) in [
        (&SM_90, &WAYS[..]),
        (&SM_86, &WAYS[..1]),
        (&SM_89, &WAYS[1..2]),
        (&SM_80, &WAYS[2..]),
    ] {
        let all = Vec::from_iter(
            ways.iter()
                .flat_map(|flags| compile_all(sm.target.name(), flags)),
        );
        nvidia::check_disassembly(sm, &all);
        all.iter().step_by(40).for_each(nvidia::check_container);
    }
}
