//! NVIDIA's tools as the witness that our cubins say what we meant.

use std::collections::BTreeMap;

use hotshade_isa::{cubin, sass};

use crate::Compiled;

pub fn check_disassembly(all: &[Compiled]) {
    // nvdisasm prints neither stalls nor scoreboards, so one instruction of each text is enough.
    let words = all
        .iter()
        .flat_map(|compiled| cubin::read(&compiled.object).unwrap().remove(0).code);
    let distinct =
        BTreeMap::from_iter(words.map(|word| (sass::decode(word).unwrap().text_at(1 << 24), word)));
    // With the branches in the middle, all have their targets in the code.
    let (branches, mut code): (Vec<u128>, Vec<u128>) = distinct.into_values().partition(|&word| {
        matches!(
            sass::decode(word).unwrap().opcode,
            sass::Opcode::Bra | sass::Opcode::Bssy
        )
    });
    code.splice(code.len() / 2..code.len() / 2, branches);
    let theirs = hotshade_nvidia_tools::disassemble(&code);
    for ((index, &word), theirs) in (0..).zip(&code).zip(theirs) {
        let address = index * u64::from(sass::INSTRUCTION_BYTES);
        assert_eq!(sass::decode(word).unwrap().text_at(address), theirs);
    }
}

pub fn check_container(compiled: &Compiled) {
    let usage = hotshade_nvidia_tools::run_on("cuobjdump -res-usage", &compiled.object);
    let (registers, stack) = (
        compiled.figure("vector_registers"),
        cubin::read(&compiled.object).unwrap()[0].local_bytes,
    );
    assert!(
        usage.contains(&format!("REG:{registers} STACK:{stack} ")),
        "{}: {usage}",
        compiled.row
    );
}
