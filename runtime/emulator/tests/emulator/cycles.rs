//! The estimate of AMD's cycles.

use hotshade_emulator::Emulator;
use hotshade_isa::Target;
use hotshade_isa::rdna::{Inst, Opcode::*};

use crate::program::*;

/// What `body` adds to one wave.
fn cycles(body: &[Inst]) -> u64 {
    let [with, without] = [body, &[]].map(|body| {
        let mut device = Emulator::new(Target::Gfx1100);
        device.estimate_cycles(true);
        launch_on(&mut device, body, 1).unwrap();
        device.statistics().cycles
    });
    (with - without) / 2
}

#[test]
fn it_is_off_by_default() {
    let mut device = Emulator::new(Target::Gfx1100);
    launch_on(&mut device, &[], 1).unwrap();
    assert_eq!(
        (device.statistics().instructions, device.statistics().cycles),
        (10, 0)
    );
}

#[test]
fn arithmetic_waits_only_for_what_it_reads() {
    let add = |source| op(VAddNcU32, v(4), &[source, source]);
    assert_eq!(cycles(&[set(v(3), 1), add(OWN)]), 2);
    assert_eq!(cycles(&[set(v(3), 1), add(v(3))]), 6);
    assert_eq!(cycles(&[set(v(3), 1), control(SDelayAlu), add(v(3))]), 6);
}

#[test]
fn a_load_is_paid_for_at_its_wait_and_hides_other_work() {
    let [first, second] = [3, 4].map(|number| load(v(number), OWN));
    assert_eq!(cycles(&[first]), 1);
    assert_eq!(cycles(&[first, vmcnt(0)]), 321);
    assert_eq!(cycles(&[first, second, set(v(5), 1), vmcnt(1)]), 321);
    assert_eq!(cycles(&[first, second, vmcnt(0)]), 322);
    assert_eq!(cycles(&[first, vmcnt(0), second, vmcnt(0)]), 642);
}

#[test]
fn a_taken_branch_costs_more() {
    assert_eq!(cycles(&[Inst::control(SCbranchExecz, 1), control(SNop)]), 2);
    assert_eq!(
        cycles(&[Inst::control(SCbranchExecnz, 1), control(SNop)]),
        16
    );
}
