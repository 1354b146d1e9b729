//! Each reason to stop, beside the nearest program that is right.

use hotshade_device::Error;
use hotshade_emulator::{Cause, Fault};
use hotshade_isa::Target;
use hotshade_isa::rdna::{Depctr, Generation::Rdna3, Inst, Opcode::*, Operand, OutputScale};

use crate::program::*;

const EXEC: Operand = Operand::EXEC_LO;

fn with_glc(mut inst: Inst) -> Inst {
    inst.glc = true;
    inst
}

#[test]
fn a_fault_gives_the_address_and_text_of_the_disassembly() {
    let body = [load(v(3), OWN), store(v(3))];
    let Err(Error::Fault(error)) = launch(&body, 3) else {
        panic!("it ran")
    };
    let fault = error.downcast_ref::<Fault>().unwrap();
    assert_eq!(
        fault.instruction,
        "buffer_store_b32 v3, v1, s[4:7], null offen"
    );
    assert_eq!((fault.workgroup, fault.wave), ([0; 3], 0));
    assert!(matches!(fault.cause, Cause::MissingWait { .. }));
    let listing = hotshade_isa::disassemble(&code_object(Target::Gfx1100, &body)).unwrap();
    let line = listing
        .lines()
        .find(|line| line.contains(&fault.instruction))
        .unwrap();
    assert!(line.ends_with(&format!("{:#x}", fault.address)), "{line}");
}

#[test]
fn vector_loads_return_in_order() {
    let body = |data| [load(v(3), OWN), load(v(4), OTHER), vmcnt(1), store(data)];
    needs(&body(v(3)), 2, "write v3; a wait for vmcnt");
    stops(&body(v(4)), "write v4");
    run(&[load(v(3), OWN), load(v(3), OTHER)]);
}

#[test]
fn a_pending_destination_is_out_of_bounds_in_every_lane() {
    let body = [
        set(EXEC, 1),
        load(v(3), OWN),
        set(EXEC, 2),
        vmcnt(0),
        set(v(3), 0),
    ];
    needs(&body, 3, "write v3");
    needs(
        &[load(v(3), OWN), vmcnt(0), op(DsLoadB32, v(3), &[OWN])],
        1,
        "write v3",
    );
}

#[test]
fn only_a_wait_for_zero_covers_scalar_loads() {
    let first = op(SBufferLoadB32, s(8), &[BUFFER]);
    let body = |count| {
        [
            first,
            op(SBufferLoadB32, s(9), &[BUFFER]),
            lgkmcnt(count),
            op(SMovB32, s(10), &[s(8)]),
        ]
    };
    run(&body(0));
    stops(&body(1), "lgkmcnt(0)");
    needs(&[first, lgkmcnt(0), first], 1, "write s8");
    let lds = op(DsLoadB32, v(3), &[OWN]);
    stops(&[lds, first, lgkmcnt(1), set(v(3), 0)], "write v3");
    run(&[
        lds,
        op(DsLoadB32, v(4), &[OWN]),
        first,
        lgkmcnt(1),
        set(v(3), 0),
    ]);
}

#[test]
fn a_transcendental_result_needs_a_wait_or_distance() {
    let rcp = |dst| op(VRcpF32, dst, &[v(0)]);
    let (filler, read) = (set(v(5), 0), op(VMovB32, v(4), &[v(3)]));
    let wait = Depctr::VALU_RESULTS.inst();
    let cause = "v3 comes from a recent transcendental";
    needs(&[rcp(v(3)), wait, read], 1, cause);
    needs(
        &[&[rcp(v(3))][..], &[filler; 6], &[read]].concat(),
        1,
        cause,
    );
    needs(&[rcp(v(3)), rcp(v(6)), rcp(v(7)), read], 1, cause);
    needs(&[rcp(v(3)), store(v(0)), read], 1, cause);
}

#[test]
fn lds_accesses_must_finish_before_the_barrier() {
    let body = [
        op(DsStoreB32, NONE, &[OWN, v(0)]),
        lgkmcnt(0),
        control(SBarrier),
        op(DsLoadB32, v(3), &[OTHER]),
        lgkmcnt(0),
        control(SBarrier),
        op(DsStoreB32, NONE, &[OWN, OTHER]),
        lgkmcnt(0),
        store(v(3)),
    ];
    let cause = "reached the barrier without a wait for lgkmcnt";
    needs(&body, 1, cause);
    assert_eq!(needs(&body, 4, cause)[3], 35);
}

#[test]
fn lds_atomics_need_no_order_among_themselves() {
    let (add, barrier) = (op(DsAddU32, NONE, &[v(3), OTHER]), control(SBarrier));
    let zeroed = [
        set(v(3), 0),
        op(DsStoreB32, NONE, &[v(3), v(3)]),
        lgkmcnt(0),
        barrier,
    ];
    let then = |rest: &[Inst]| [&zeroed, rest].concat();
    run(&then(&[add, barrier, add]));
    let load = op(DsLoadB32, v(4), &[v(3)]);
    stops(&then(&[add, barrier, load]), "without a wait for lgkmcnt");
}

#[test]
fn storage_needs_a_wait_before_the_barrier_and_an_invalidation_after() {
    let wait = control(SWaitcntVscnt);
    let barrier = control(SBarrier);
    let invalidate = control(BufferGl0Inv);
    let body = [store(v(0)), wait, barrier, invalidate, load(v(3), OTHER)];
    needs(&body, 1, "without a wait for vscnt");
    needs(&body, 3, "or a cache invalidation");
    stops(
        &[store(v(0)), wait, invalidate, barrier, load(v(3), OTHER)],
        "needs glc",
    );
    run(&[store(v(0)), wait, barrier, with_glc(load(v(3), OTHER))]);
    run(&[store(v(0)), barrier, load(v(3), OWN)]);
}

#[test]
fn a_load_of_what_atomics_wrote_must_bypass_the_caches() {
    let add = op(BufferAtomicAddU32, NONE, &[NONE, BUFFER, NONE, OTHER]);
    stops(&[load(v(3), NONE), add], "needs glc");
    run(&[with_glc(load(v(3), NONE)), add]);

    // The second workgroup spins until the first has added, and then loads.
    let across_workgroups = |last: &[Inst]| {
        let is_first = op(SCmpEqU32, NONE, &[s(15), int(0)]);
        let spin = [
            with_glc(load(v(3), NONE)),
            vmcnt(0),
            op(VCmpEqU32, Operand::VCC_LO, &[Operand::LITERAL, v(3)]).with_literal(100),
        ];
        let back = -1 - spin.iter().map(|inst| inst.words(Rdna3)).sum::<usize>() as i32;
        let first = [
            is_first,
            Inst::control(SCbranchScc0, 3),
            add,
            control(SEndpgm),
        ];
        let body = [
            &first[..],
            &spin,
            &[Inst::control(SCbranchVccnz, back)],
            last,
        ]
        .concat();
        launch_with_budget(&body, 2, u64::MAX)
    };
    let error = across_workgroups(&[load(v(3), NONE)]).unwrap_err();
    assert!(error.to_string().contains("needs glc"), "{error}");
    across_workgroups(&[
        control(BufferGl1Inv),
        control(BufferGl0Inv),
        load(v(3), NONE),
    ])
    .unwrap();
}

#[test]
fn races_are_not_faults() {
    run(&[store(v(0)), load(v(3), OTHER)]);
    let (zero, barrier) = (set(v(3), 0), control(SBarrier));
    run(&[
        zero,
        op(DsStoreB32, NONE, &[v(3), v(3)]),
        barrier,
        op(DsLoadB32, v(4), &[v(3)]),
    ]);
    run(&[
        zero,
        op(BufferStoreB32, NONE, &[NONE, BUFFER, NONE, v(3)]),
        barrier,
        load(v(4), NONE),
    ]);
}

#[test]
fn scalar_loads_do_not_see_stores() {
    let body = [
        store(v(0)),
        control(SWaitcntVscnt),
        op(SBufferLoadB32, s(8), &[BUFFER]),
    ];
    stops(&body, "scalar loads do not see vector stores");
    run(&body[1..]);
}

#[test]
fn poison_stops_at_stores_addresses_and_branches() {
    let sum = op(VAddNcU32, v(4), &[v(3), OWN]);
    needs(
        &[set(v(3), 0), sum, store(v(4))],
        0,
        "reaches a store in lane 0",
    );
    needs(
        &[set(v(3), 0), sum, load(v(5), v(4))],
        0,
        "reaches an address",
    );
    needs(
        &[set(v(3), 0), op(DsStoreB32, NONE, &[OWN, v(3)])],
        0,
        "reaches a store",
    );
    needs(
        &[set(v(3), 0), op(VCmpxEqU32, NONE, &[v(3), v(0)])],
        0,
        "reaches exec",
    );
    needs(
        &[set(s(8), 0), op(SBufferLoadB32, s(9), &[BUFFER, s(8)])],
        0,
        "reaches an address",
    );
    let compare = op(SCmpLtU32, NONE, &[s(8), int(0)]);
    needs(
        &[set(s(8), 0), compare, control(SCbranchScc1)],
        0,
        "reaches a branch",
    );
    stops(&[control(SCbranchVccz)], "reaches a branch");
}

#[test]
fn poison_is_per_lane_and_per_mask_bit() {
    let partial = [set(EXEC, 0xf), set(v(3), 7)];
    stops(
        &[partial[0], partial[1], set(EXEC, 0x1f), store(v(3))],
        "a store in lane 4",
    );
    let select = op(VCndmaskB32, v(4), &[v(0), v(3), s(8)]);
    let selected = run(&[
        partial[0],
        partial[1],
        set(EXEC, !0),
        set(s(8), 3),
        select,
        store(v(4)),
    ]);
    assert_eq!(selected[..3], [7, 7, 2]);

    // A mask is merged into an unwritten register, spilled, reloaded and used.
    let merge = |last_exec| {
        [
            op(SOrB32, s(8), &[s(8), int(15)]),
            op(VWritelaneB32, v(9), &[s(8), int(3)]),
            op(VReadlaneB32, s(9), &[v(9), int(3)]),
            set(EXEC, last_exec),
            op(SAndSaveexecB32, s(10), &[s(9)]),
        ]
    };
    run(&merge(0xf));
    stops(&merge(0x1f), "exec in lane 4");
}

#[test]
fn memory_starts_as_poison() {
    let lds = [
        op(DsStoreB32, NONE, &[OWN, v(0)]),
        op(DsLoadB32, v(3), &[OWN]),
        lgkmcnt(0),
        store(v(3)),
    ];
    needs(&lds, 0, "reaches a store");
    needs(
        &[lds[0], op(DsAddU32, NONE, &[OWN, v(0)])],
        0,
        "reaches an atomic",
    );
    let spill = |data| op(ScratchStoreB32, NONE, &[NONE, NONE, NONE, data]);
    let scratch = |data| {
        [
            spill(data),
            op(ScratchLoadB32, v(3), &[]),
            vmcnt(0),
            store(v(3)),
        ]
    };
    needs(&scratch(v(0)), 0, "reaches a store");
    stops(&scratch(v(9)), "`buffer_store_b32");
}

#[test]
fn accesses_stay_inside_their_memory() {
    stops(
        &[op(DsLoadB32, v(3), &[OWN]).with_imm(4)],
        "workgroup address 0x100 is beyond the 256 bytes",
    );
    stops(&[op(DsLoadB64, v(3), &[OWN])], "0x4 is not a multiple of 8");
    stops(
        &[set(v(3), 8), op(DsLoadB96, v(3), &[v(3)])],
        "0x8 is not a multiple of 16",
    );
    stops(
        &[op(ScratchLoadB64, v(3), &[]).with_imm(12)],
        "scratch address 0x10 is beyond the 16 bytes",
    );
    stops(
        &[op(ScratchLoadB32, v(3), &[]).with_imm(2)],
        "not a multiple of 4",
    );
    stops(&[load(v(3), OWN).with_imm(1)], "not a multiple of 4");
    stops(
        &[set(s(6), 512), load(v(3), OWN).with_imm(4)],
        "outside every allocation",
    );
    stops(
        &[op(SLoadB32, s(8), &[s(0)]).with_imm(16)],
        "outside every allocation",
    );
    stops(
        &[
            set(v(3), 0),
            op(GlobalStoreB32, NONE, &[v(3), s(0), NONE, v(0)]),
        ],
        "read-only",
    );
    stops(
        &[set(s(7), 0), load(v(3), OWN)],
        "not the descriptor of a raw buffer",
    );
}

#[test]
fn control_stays_inside_the_kernel_and_the_budget() {
    stops(
        &[Inst::control(SBranch, -1)],
        "budget of 100000 instructions",
    );
    stops(
        &[Inst::control(SBranch, 1), set(s(8), 99)],
        "not that of an instruction",
    );
    stops(
        &[op(SSetpcB64, NONE, &[s(0)])],
        "not that of an instruction",
    );
    stops(&[control(SCodeEnd)], "not that of an instruction");
}

#[test]
fn loading_refuses_code_that_cannot_be_right() {
    stops(&[set(v(16), 0)], "v16 is beyond its 16 VGPRs");
    stops(&[op(BufferLoadB64, v(15), &[OWN, BUFFER])], "v16 is beyond");
    stops(&[set(s(32), 0)], "s32 is beyond");
    stops(
        &[op(VMadU64U32, v(0), &[v(1), v(2), int(0)])],
        "must not overlap",
    );
    let mut scaled = op(VAddF32, v(3), &[v(0), v(0)]);
    scaled.omod = OutputScale::Two;
    stops(&[scaled], "ignores `omod`");
}

#[test]
fn a_fault_ends_the_workgroups_that_spin_after_it() {
    let body = [
        op(SCmpEqU32, NONE, &[s(15), int(0)]),
        Inst::control(SCbranchScc0, -1),
        // The first workgroup counts down for long enough that the others start.
        set(s(8), 1_000_000),
        op(SSubU32, s(8), &[s(8), int(1)]),
        Inst::control(SCbranchScc0, -2),
        store(v(9)),
    ];
    let error = launch_with_budget(&body, 8, u64::MAX).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("workgroup [0, 0, 0]: an unwritten value"),
        "{error}"
    );
}
