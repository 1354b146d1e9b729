//! LLVM as the witness that our output is legal code in a well-formed container.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::Command;

use hotshade_isa::rdna::{self, Generation, Processor};
use hotshade_isa::{Target, hsa, pal};

use crate::Compiled;

/// Runs an LLVM tool, which must have nothing to complain of.
fn llvm(tool: &str, arguments: &[&str], input: &[u8]) -> String {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(input).unwrap();
    let output = Command::new(tool).args(arguments).arg(file.path()).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {tool}: {error}"));
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && complaints.is_empty(),
        "{tool}: {complaints:.2000}"
    );
    String::from_utf8(output.stdout).unwrap()
}

fn llvm_mc(target: Target, mode: &str, input: &str) -> String {
    llvm(
        "llvm-mc-22",
        &[
            "-triple=amdgcn-amd-amdhsa",
            &format!("-mcpu={target}"),
            mode,
        ],
        input.as_bytes(),
    )
}

/// The bytes of each instruction, as llvm-mc writes them.
fn instructions(generation: Generation, compiled: &Compiled) -> Vec<String> {
    let code = match pal::is_shader(&compiled.object) {
        true => pal::read(&compiled.object).unwrap().code,
        false => hsa::read(&compiled.object).unwrap().kernels.remove(0).code,
    };
    assert_eq!(4 * code.len() as u64, compiled.figure("code_bytes"));
    let (mut rest, mut all) = (&code[..], Vec::new());
    while !rest.is_empty() {
        let words = rest
            .split_off(..rdna::decode(generation, rest).unwrap().words)
            .unwrap();
        let bytes = words.iter().flat_map(|word| word.to_le_bytes());
        all.push(Vec::from_iter(bytes.map(|byte| format!("{byte:#04x}"))).join(","));
    }
    assert_eq!(all.len() as u64, compiled.figure("instructions"));
    all
}

/// The disassembler accepts illegal code, so only the way back proves anything.
pub fn check_round_trip(target: Target, all: &[Compiled]) {
    let instructions = |compiled| instructions(Generation::of(target).unwrap(), compiled);
    let ours = Vec::from_iter(BTreeSet::from_iter(all.iter().flat_map(instructions)));
    let listing = llvm_mc(
        target,
        "-show-encoding",
        &llvm_mc(target, "-disassemble", &ours.join("\n")),
    );
    let theirs = Vec::from_iter(
        listing
            .lines()
            .filter_map(|line| line.split_once("; encoding: [")),
    );
    for (ours, (text, encoding)) in ours.iter().zip(&theirs) {
        assert_eq!(ours, encoding.trim_end_matches(']'), "{text}");
    }
    assert_eq!(ours.len(), theirs.len());
}

pub fn check_container(target: Target, compiled: &Compiled) {
    let notes = llvm(
        "llvm-readobj-22",
        &["--notes", "--file-header"],
        &compiled.object,
    );
    let processor = Processor::of(target).unwrap().name;
    let machine = format!(
        "EF_AMDGPU_MACH_AMDGCN_{} ",
        processor.to_uppercase().replace('-', "_")
    );
    assert!(notes.contains(&machine), "no {machine} in {notes}");
    let field = |name: &str| {
        let mut lines = notes
            .lines()
            .map(|line| line.trim_start_matches([' ', '-']));
        let value = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        value
            .unwrap_or_else(|| panic!("no {name} in {notes}"))
            .trim()
    };
    assert_eq!(field(".wavefront_size"), "32");
    assert_eq!(
        field(".vgpr_count"),
        compiled.figure("vector_registers").to_string()
    );
    if pal::is_shader(&compiled.object) {
        return;
    }
    let kernel = &hsa::read(&compiled.object).unwrap().kernels[0];
    assert_eq!(
        field("amdhsa.target"),
        format!("amdgcn-amd-amdhsa--{processor}")
    );
    assert_eq!(field(".symbol"), format!("{}.kd", kernel.name));
    assert_eq!(
        field(".group_segment_fixed_size"),
        kernel.descriptor.lds_bytes.to_string()
    );
    assert_eq!(
        field(".private_segment_fixed_size"),
        kernel.descriptor.scratch_bytes.to_string()
    );
}
