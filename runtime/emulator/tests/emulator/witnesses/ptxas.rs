//! The same for ptxas, which assembles the PTX that clang makes of the kernels.

use std::collections::{BTreeMap, BTreeSet};

use hotshade_device::{Device, Error};
use hotshade_emulator::Emulator;

use hotshade_isa::abi::{Reflection, Stage};
use hotshade_isa::cubin::{self, KernelEntry};
use hotshade_isa::sass::{Control, Inst, SM_86, SM_90, Sm};
use hotshade_witnesses::nvidia_tools as nvidia;
use hotshade_witnesses::{Witness, code_objects};
use rayon::prelude::*;

use super::{clang, expect_text, lines, path, updating};

/// clang would leave each kernel as a call of its body.
const PTX: &str = "-target nvptx64-nvidia-cuda -march=sm_80 -Xclang -target-feature -Xclang +ptx80 \
                   -mllvm -force-remove-attribute=noinline -mllvm -inline-threshold=100000 -S";

fn kernels(cubin: &[u8]) -> Vec<KernelEntry> {
    cubin::read(cubin).unwrap()
}

fn recorded(sm: &Sm) -> Vec<KernelEntry> {
    code_objects(sm.target)
        .iter()
        .flat_map(|(_, cubin)| kernels(cubin))
        .collect()
}

fn in_our_container(kernel: &KernelEntry) -> Vec<u8> {
    cubin::write(&kernel.to_kernel(kernel.workgroup_size.unwrap()))
}

/// Checks every kernel, as it is and in our container, and gives the mnemonics that ran.
fn check_all<'a>(sm: &Sm, cubins: impl IntoIterator<Item = &'a [u8]>) -> BTreeSet<&'static str> {
    let witnesses = Witness::all();
    let mut device = Emulator::new(sm.target);
    // How long a workgroup spins for another depends on the host's scheduler.
    device.set_step_budget(u64::MAX);
    let mut failures = Vec::new();
    for theirs in cubins {
        for kernel in kernels(theirs) {
            let witness = witnesses.iter().find(|witness| witness.name == kernel.name);
            let witness = witness.expect("each kernel has a known result");
            let outcome = [theirs, &in_our_container(&kernel)]
                .into_iter()
                .try_for_each(|cubin| {
                    let output = witness.run(&mut device, cubin, kernel.workgroup_size.unwrap());
                    witness.check(&output.map_err(|error| error.to_string())?)
                });
            failures.extend(outcome.err().map(|why| format!("{}: {why}", kernel.name)));
        }
    }
    assert!(failures.is_empty(), "on {sm:?}: {failures:#?}");
    device.statistics().mnemonics.clone()
}

#[test]
fn every_kernel_gives_its_known_result() {
    for sm in Sm::ALL {
        let mnemonics = check_all(sm, code_objects(sm.target).iter().map(|&(_, cubin)| cubin));
        expect_text(&format!("{}/opcodes.txt", sm.target), &lines(&mnemonics));
    }
}

#[test]
fn ptxas_keeps_to_the_conventions_that_we_hold_our_code_to() {
    for sm in Sm::ALL {
        for kernel in recorded(sm) {
            let insts = Vec::from_iter(kernel.code.iter().map(|&word| sm.decode(word).unwrap()));
            assert_eq!(sm.departure_from_ptxas(&insts), None, "{}", kernel.name);
        }
    }
}

/// Gives each entry the `.reqntid` that a comment from `nvidia.h` asks for.
fn with_sizes(ptx: &str) -> String {
    let sizes = ptx
        .lines()
        .filter_map(|line| line.trim().strip_prefix("// size of ")?.split_once(": "));
    sizes.fold(ptx.to_owned(), |mut ptx, (name, size)| {
        let entry = ptx.find(&format!(".entry {name}(")).unwrap();
        let body = entry + ptx[entry..].find('{').unwrap();
        ptx.insert_str(body, &format!(".reqntid {size}\n"));
        ptx
    })
}

/// The bytes vary with clang's patch level, so the fresh ones are run rather than compared.
#[test]
#[ignore = "needs clang-22 and NVIDIA's tools"]
fn ptxas_builds_kernels_that_pass_today() {
    let compile = |&(file, _): &(&'static str, _)| {
        let ptx = clang(file, PTX);
        std::fs::write(&ptx, with_sizes(&std::fs::read_to_string(&ptx).unwrap())).unwrap();
        (file, ptx)
    };
    let sources = Vec::from_iter(code_objects(SM_90.target).iter().map(compile));
    for sm in Sm::ALL {
        let assemble = |(file, ptx): &(_, tempfile::TempPath)| {
            let cubin = nvidia::assemble(ptx, sm.number);
            if updating() {
                std::fs::write(path(&format!("{}/{file}.cubin", sm.target)), &cubin).unwrap();
            }
            cubin
        };
        let fresh = Vec::from_iter(sources.iter().map(assemble));
        check_all(sm, fresh.iter().map(Vec::as_slice));
    }
}

/// Our decoder accepts only what our encoder gives back bit for bit. So where the texts agree, we
/// encode that instruction just as ptxas does.
#[test]
#[ignore = "needs NVIDIA's tools"]
fn we_encode_what_nvdisasm_reads_as_ptxas_does() {
    for sm in Sm::ALL {
        let code: Vec<u128> = recorded(sm)
            .into_iter()
            .flat_map(|kernel| kernel.code)
            .collect();
        for ((index, &word), theirs) in (0..).zip(&code).zip(nvidia::disassemble(&code, sm.number))
        {
            let inst = sm.decode(word).unwrap();
            assert_eq!(
                (sm.text(&inst, 16 * index), sm.encode(&inst)),
                (theirs, word)
            );
        }
    }
}

/// Each way to weaken one instruction's control bits, and its name.
fn weakened(inst: Inst) -> Vec<(&'static str, Control)> {
    let mut all = Vec::new();
    for scoreboard in (0..Control::SCOREBOARDS).filter(|index| inst.control.wait >> index & 1 != 0)
    {
        let mut control = inst.control;
        control.wait &= !(1 << scoreboard);
        all.push(("a wait deleted", control));
    }
    // ptxas stalls by one or two for the sake of throughput, and after memory accesses by more.
    if inst.control.stall > 2 && !inst.opcode.unit().is_variable() {
        let mut control = inst.control;
        control.set_stall(inst.control.stall - 1);
        all.push(("a stall shortened by one", control));
        control.set_stall(1);
        all.push(("a stall shortened to one", control));
    }
    all
}

fn is_refused(kernel: &KernelEntry) -> bool {
    let reflection = Reflection::new(
        kernel.sm.target,
        kernel.name.clone(),
        Stage::Compute,
        kernel.workgroup_size.unwrap(),
    );
    match Emulator::new(kernel.sm.target).load(&in_our_container(kernel), &reflection) {
        Ok(_) => false,
        Err(Error::BadCodeObject(why)) if why.contains("scoreboard") || why.contains("stalls") => {
            true
        }
        Err(error) => panic!("{error}"),
    }
}

#[test]
fn deleted_waits_and_shortened_stalls_are_caught() {
    check_weakenings(&SM_86);
    check_weakenings(&SM_90);
}

fn check_weakenings(sm: &Sm) {
    let mut tally = BTreeMap::new();
    for kernel in recorded(sm) {
        let try_at = |index: usize| {
            let mut inst = sm.decode(kernel.code[index]).unwrap();
            let mut damaged = kernel.clone();
            weakened(inst).into_iter().map(move |(how, control)| {
                inst.control = control;
                damaged.code[index] = sm.encode(&inst);
                (how, is_refused(&damaged))
            })
        };
        // Each try loads the whole kernel, so the long tables are sampled.
        let places = (0..kernel.code.len())
            .into_par_iter()
            .step_by(kernel.code.len().div_ceil(200));
        let outcomes: Vec<_> = places.flat_map_iter(try_at).collect();
        assert!(
            outcomes.iter().any(|(_, caught)| *caught),
            "{}",
            kernel.name
        );
        for (how, caught) in outcomes {
            let (noticed, tried) = tally.entry(how).or_insert((0, 0));
            (*noticed, *tried) = (*noticed + u32::from(caught), *tried + 1);
        }
    }
    let line = |(how, (noticed, tried))| format!("{how}: {noticed} of {tried} caught\n");
    expect_text(
        &format!("{}/deletions.txt", sm.target),
        &tally.into_iter().map(line).collect::<String>(),
    );
}
