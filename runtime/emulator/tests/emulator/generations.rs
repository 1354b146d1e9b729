//! The rules that differ between AMD's generations.

use hotshade_device::{Device, Error, Workgroups};
use hotshade_emulator::Emulator;
use hotshade_isa::Target;
use hotshade_isa::rdna::Generation::{self, *};
use hotshade_isa::rdna::{Counter, Depctr, Inst, Opcode::*, Scope};

use crate::program::{
    BUFFER, NONE, OTHER, OWN, WORDS, code_object, control, int, launch_on, load, op, reflection, s,
    set, store, v, wait,
};

fn outcome(generation: Generation, body: &[Inst]) -> Result<Vec<u32>, String> {
    let mut device = Emulator::new(generation.representative());
    launch_on(&mut device, body, 1).map_err(|error| error.to_string())
}

#[track_caller]
fn stops(generation: Generation, body: &[Inst], cause: &str) {
    let error = outcome(generation, body).unwrap_err();
    assert!(error.contains(cause), "{error}");
}

/// Checks that `body` runs, but stops with `cause` without its `index`th instruction.
#[track_caller]
fn needs(generation: Generation, body: &[Inst], index: usize, cause: &str) -> Vec<u32> {
    stops(
        generation,
        &[&body[..index], &body[index + 1..]].concat(),
        cause,
    );
    outcome(generation, body).unwrap()
}

#[test]
fn a_chip_loads_only_its_own_code() {
    for &target in Target::ALL
        .iter()
        .filter(|&&chip| Generation::of(chip).is_some())
    {
        for code in Target::distinct().filter(|&chip| Generation::of(chip).is_some()) {
            let described = reflection(target.code_target(), "test", [WORDS, 1, 1]);
            let loaded = Emulator::new(target).load(&code_object(code, &[]), &described);
            assert_eq!(
                loaded.is_ok(),
                code == target.code_target(),
                "{code} on {target}"
            );
        }
    }
}

#[test]
fn only_rdna3_reads_a_transcendental_too_early() {
    let body = [op(VRcpF32, v(3), &[v(0)]), op(VMovB32, v(4), &[v(3)])];
    for generation in Generation::ALL {
        assert_eq!(outcome(generation, &body).is_err(), generation == Rdna3);
    }
}

#[test]
fn rdna4_has_16_bits_for_a_workgroups_y_and_z() {
    let counts = |target| Workgroups::Direct([1, 1 << 16, 1]).counts(&mut Emulator::new(target));
    counts(Target::Gfx1100).unwrap();
    assert!(matches!(
        counts(Target::Gfx1201),
        Err(Error::TooManyWorkgroups { .. })
    ));
}

#[test]
fn rdna4_counts_lds_and_scalar_loads_apart() {
    let body = |counter, read| {
        [
            op(DsLoadB32, v(3), &[OWN]),
            op(SBufferLoadB32, s(8), &[BUFFER]),
            wait(Rdna4, counter, 0),
            op(VMovB32, v(4), &[read]),
        ]
    };
    needs(Rdna4, &body(Counter::Lds, v(3)), 2, "a wait for dscnt");
    needs(
        Rdna4,
        &body(Counter::Scalar, s(8)),
        2,
        "a wait for kmcnt(0)",
    );
    stops(Rdna4, &body(Counter::Lds, s(8)), "kmcnt(0)");
    stops(Rdna4, &body(Counter::Scalar, v(3)), "dscnt");
}

#[test]
fn rdna4_loads_write_in_any_order() {
    let body = |counter| [load(v(3), OWN), wait(Rdna4, counter, 0), load(v(3), OTHER)];
    needs(Rdna4, &body(Counter::Load), 1, "a wait for loadcnt");
    stops(Rdna4, &body(Counter::Sample), "a wait for loadcnt");
}

#[test]
fn rdna4_delays_a_scalar_register_that_the_vector_unit_has_read() {
    let read = op(VMovB32, v(3), &[s(8)]);
    let body = [
        set(s(8), 1),
        read,
        set(s(8), 2),
        Depctr::SALU_RESULTS.inst(),
        read,
    ];
    needs(Rdna4, &body, 3, "needs a wait for sa_sdst(0)");
    let compare = op(VCmpEqU32, s(9), &[v(0), v(0)]);
    let body = [
        set(s(8), 1),
        read,
        compare,
        Depctr::VALU_SCALARS.inst(),
        op(VMovB32, v(3), &[s(9)]),
    ];
    needs(Rdna4, &body, 3, "needs a wait for va_sdst(0)");
}

#[test]
fn rdna4_signals_its_barrier_and_invalidates_by_scope() {
    let body = |scope| {
        let mut invalidate = control(GlobalInv);
        invalidate.scope = scope;
        [
            store(v(0)),
            wait(Rdna4, Counter::Store, 0),
            op(SBarrierSignal, NONE, &[int(-1)]),
            Inst::control(SBarrierWait, -1),
            invalidate,
            load(v(3), OTHER),
        ]
    };
    needs(
        Rdna4,
        &body(Scope::ShaderEngine),
        1,
        "without a wait for storecnt",
    );
    needs(
        Rdna4,
        &body(Scope::ShaderEngine),
        2,
        "must signal the barrier",
    );
    stops(Rdna4, &body(Scope::ComputeUnit), "a wider scope");
}

#[test]
fn rdna2_points_at_its_own_scratch_memory() {
    let hardware = |register, source| op(SSetregB32, NONE, &[source]).with_imm(register);
    // Without the wave's own offset added.
    let base = s(2);
    let body = [
        hardware(0xf814, base),
        hardware(0xf815, base.plus(1)),
        op(ScratchStoreB32, NONE, &[NONE, NONE, NONE, v(0)]),
    ];
    stops(Rdna2, &body, "FLAT_SCRATCH does not hold");
    stops(Rdna2, &body[2..], "FLAT_SCRATCH does not hold");
    outcome(Rdna3, &body[2..]).unwrap();
}
