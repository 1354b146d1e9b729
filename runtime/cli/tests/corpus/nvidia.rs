//! NVIDIA's tools as the witness that our cubins say what we meant.

use std::collections::BTreeMap;

use hotshade_isa::cubin;
use hotshade_isa::sass::{self, Sm};

use crate::Compiled;

pub fn check_disassembly(sm: &Sm, all: &[Compiled]) {
    let text = |word, address| sm.text(&sm.decode(word).unwrap(), address);
    // nvdisasm prints neither stalls nor scoreboards, so one instruction of each text is enough.
    let words = all
        .iter()
        .flat_map(|compiled| cubin::read(&compiled.object).unwrap().remove(0).code);
    let distinct = BTreeMap::from_iter(words.map(|word| (text(word, 1 << 24), word)));
    // With the branches in the middle, all have their targets in the code.
    let (branches, mut code): (Vec<u128>, Vec<u128>) = distinct.into_values().partition(|&word| {
        matches!(
            sm.decode(word).unwrap().opcode,
            sass::Opcode::Bra | sass::Opcode::Bssy
        )
    });
    code.splice(code.len() / 2..code.len() / 2, branches);
    let theirs = hotshade_witnesses::nvidia_tools::disassemble(&code, sm.number);
    for ((index, &word), theirs) in (0..).zip(&code).zip(theirs) {
        let address = index * u64::from(sass::INSTRUCTION_BYTES);
        assert_eq!(text(word, address), theirs);
    }
}

pub fn check_container(compiled: &Compiled) {
    let usage = hotshade_witnesses::nvidia_tools::run_on("cuobjdump -res-usage", &compiled.object);
    let registers = compiled.figure("vector_registers");
    let stack = cubin::read(&compiled.object).unwrap()[0].local_bytes;
    assert!(
        usage.contains(&format!("REG:{registers} STACK:{stack} ")),
        "{}: {usage}",
        compiled.row
    );
}
