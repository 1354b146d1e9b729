//! Deletes each wait and each cache invalidation from clang's kernels, one at a time.

use std::collections::BTreeMap;

use hotshade_device::Error;
use hotshade_emulator::{Cause, Emulator, Fault};
use hotshade_isa::rdna::{Class, Decoded, Generation};
use rayon::prelude::*;

use super::{Witness, expect_text, find, holding, own, recorded, run, witnesses};
use crate::graphics::instructions;
use crate::program::bytes;

const S_NOP: u32 = 0xbf80_0000;

/// Each wait or invalidation in `code`, and its place in words.
fn candidates(generation: Generation, code: &[u32]) -> Vec<(usize, Decoded)> {
    let insts = instructions(generation, code).into_iter();
    let is_candidate = |decoded: &Decoded| {
        matches!(
            decoded.inst.opcode.info().class,
            Class::Wait | Class::Invalidate
        )
    };
    insts.filter(|(_, decoded)| is_candidate(decoded)).collect()
}

fn is_caught(generation: Generation, witness: &Witness, damaged: &[u8]) -> bool {
    use Cause::*;
    let mut device = Emulator::new(generation.representative());
    device.set_step_budget(u64::MAX);
    match run(witness, &mut device, damaged) {
        Ok(_) => false,
        Err(Error::Fault(fault)) => {
            let cause = &fault.downcast_ref::<Fault>().unwrap().cause;
            let is_apt = matches!(
                cause,
                MissingWait { .. }
                    | TranscendentalUse { .. }
                    | ScalarReadTooEarly { .. }
                    | UnfinishedAtBarrier { .. }
                    | StaleLine { .. }
            );
            assert!(is_apt, "{}: {fault}", witness.name);
            true
        }
        Err(error) => panic!("{}: {error}", witness.name),
    }
}

/// `deletions.txt` has the tally and every deletion that goes unnoticed.
/// `docs/internals/emulator.md` says why.
#[test]
fn deleted_waits_are_caught() {
    Generation::ALL.into_iter().for_each(delete_each);
}

fn delete_each(generation: Generation) {
    let code_objects = recorded(generation);
    let mut tally = BTreeMap::new();
    let mut unnoticed = String::new();
    for witness in witnesses(&code_objects) {
        let object = holding(&code_objects, witness.name);
        let kernel = find(object, witness.name).unwrap();
        let code = bytes(&kernel.code);
        let start = object
            .windows(code.len())
            .position(|window| window == code)
            .unwrap();
        let delete =
            |(at, decoded): (usize, Decoded)| {
                let mut damaged = object.to_vec();
                damaged[start + 4 * at..][..4 * decoded.words]
                    .copy_from_slice(&bytes(&vec![S_NOP; decoded.words]));
                (
                    kernel.entry + 4 * at as u64,
                    decoded,
                    is_caught(generation, &witness, &damaged),
                )
            };
        let outcomes: Vec<_> = candidates(generation, &kernel.code)
            .into_par_iter()
            .map(delete)
            .collect();
        assert!(
            outcomes.iter().any(|(_, _, caught)| *caught),
            "{}",
            witness.name
        );
        for (address, decoded, caught) in outcomes {
            let (noticed, tried) = tally
                .entry(decoded.inst.opcode.mnemonic_on(generation))
                .or_insert((0, 0));
            (*noticed, *tried) = (*noticed + u32::from(caught), *tried + 1);
            if !caught {
                unnoticed += &format!("{} {address:#x}: {decoded}\n", witness.name);
            }
        }
    }
    let line = |(mnemonic, (noticed, tried))| format!("{mnemonic}: {noticed} of {tried} caught\n");
    let tally: String = tally.into_iter().map(line).collect();
    expect_text(
        &own(generation, "deletions.txt"),
        &format!("{tally}\nUnnoticed:\n{unnoticed}"),
    );
}
