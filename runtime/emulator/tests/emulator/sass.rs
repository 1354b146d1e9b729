//! Small SASS programs that break one rule each.

use hotshade_device::{Device, Error, Workgroups};
use hotshade_emulator::Emulator;
use hotshade_isa::abi::{Reflection, Stage};
use hotshade_isa::sass::Opcode::*;
use hotshade_isa::sass::Operand::{Barrier, Constant, Immediate, Register as R, Special};
use hotshade_isa::sass::{
    Compare, Control, Inst, Opcode, Operand, Order, Predicate, SM_90, Sm, SpecialRegister, Width,
};
use hotshade_isa::{Target, cubin};

use crate::program::{bytes, words};

const NONE: Operand = Operand::None;
const ID: Operand = R(0);
const STACK: Operand = R(1);
/// The address of the invocation's own word, which starts as 100 plus its id.
const OWN: Operand = R(2);
/// True in lanes 0 to 9, and in lanes 0 to 19, of the first warp.
const FEW: Predicate = Predicate::new(0);
const MORE: Predicate = Predicate::new(1);

/// An instruction that waits for everything, with the longest stall.
fn op(opcode: Opcode, dst: Operand, sources: &[Operand]) -> Inst {
    let mut inst = Inst::with(opcode, dst, sources);
    inst.control = Control::stall(Control::MAX_STALL);
    inst.control.wait = 0b11;
    if SM_90.writes_late(opcode) && !inst.writes().is_empty() {
        inst.control.write_scoreboard = Some(0);
    }
    if matches!(opcode, Stg | Sts | Stl | Redg | Bmov) {
        inst.control.read_scoreboard = Some(1);
    }
    inst.uniform = matches!(opcode, Ldg | Stg | Redg).then_some(4);
    inst
}

fn with(mut inst: Inst, change: impl FnOnce(&mut Inst)) -> Inst {
    change(&mut inst);
    inst
}

fn when(guard: Predicate, inst: Inst) -> Inst {
    with(inst, |it| it.guard = guard)
}

fn stalling(cycles: u8, inst: Inst) -> Inst {
    with(inst, |it| it.control.set_stall(cycles))
}

fn hasty(inst: Inst) -> Inst {
    with(inst, |it| it.control.wait = 0)
}

fn at(offset: i32, inst: Inst) -> Inst {
    with(inst, |it| it.offset = offset)
}

fn set(dst: Operand, value: u32) -> Inst {
    op(Mov, dst, &[Immediate(value)])
}

fn load(dst: Operand) -> Inst {
    op(Ldg, dst, &[OWN])
}

fn store(data: Operand) -> Inst {
    op(Stg, NONE, &[OWN, data])
}

fn plain(opcode: Opcode) -> Inst {
    op(opcode, NONE, &[])
}

fn on_barrier(opcode: Opcode, barrier: u8) -> Inst {
    op(opcode, NONE, &[Barrier(barrier)])
}

/// Skips this many instructions.
fn skip(count: i32) -> Inst {
    at(16 * count, plain(Bra))
}

/// The `BSSY` for a `BSYNC` that is this many instructions further on.
fn enter(barrier: u8, distance: i32) -> Inst {
    at(16 * distance, on_barrier(Bssy, barrier))
}

fn below(predicate: Predicate, a: Operand, limit: u32) -> Inst {
    with(op(Isetp, NONE, &[a, Immediate(limit)]), |it| {
        (it.predicate_dst[0], it.compare) = (predicate, Compare::Lt)
    })
}

fn launch_as(
    body: &[Inst],
    workgroups: [u32; 3],
    change: fn(&mut cubin::Kernel<'_>),
) -> Result<Vec<u32>, Error> {
    launch_on(&mut Emulator::new(Target::Sm90), body, workgroups, change)
}

fn launch_on(
    device: &mut Emulator,
    body: &[Inst],
    workgroups: [u32; 3],
    change: fn(&mut cubin::Kernel<'_>),
) -> Result<Vec<u32>, Error> {
    let sm = Sm::of(device.target()).unwrap();
    let launch = |offset| Constant { bank: 0, offset };
    let wide = |inst| with(inst, |it| it.width = Width::B64);
    let prologue = [
        op(
            Ldc,
            STACK,
            &[launch(cubin::STACK_POINTER_OFFSET), Operand::RZ],
        ),
        wide(op(
            Uldc,
            Operand::Uniform(4),
            &[launch(sm.generation.global_descriptor_offset)],
        )),
        wide(op(
            Ldc,
            OWN,
            &[launch(sm.generation.arguments_offset), Operand::RZ],
        )),
        op(S2r, ID, &[Special(SpecialRegister::TidX)]),
        op(ImadWide, OWN, &[ID, Immediate(4), OWN]),
        below(FEW, ID, 10),
        below(MORE, ID, 20),
    ];
    let code: Vec<u128> = [&prologue, body, &[plain(Exit)]]
        .concat()
        .iter()
        .map(|inst| sm.encode(inst))
        .collect();
    let mut kernel = cubin::Kernel::new(sm, "test", &code, [64, 1, 1]);
    (kernel.registers, kernel.barriers, kernel.argument_bytes) = (16, 1, 8);
    (
        kernel.shared_bytes,
        kernel.local_bytes,
        kernel.constant_data,
    ) = (256, 16, &[7, 0, 0, 0]);
    change(&mut kernel);
    device.set_step_budget(100_000);
    let reflection = Reflection::new(
        sm.target,
        "test".into(),
        Stage::Compute,
        kernel.workgroup_size,
    );
    let kernel = device.load(&cubin::write(&kernel), &reflection)?;
    let buffer = device.upload(&bytes(&Vec::from_iter(100..164)))?;
    device.launch(
        kernel,
        &buffer.0.to_le_bytes(),
        Workgroups::Direct(workgroups),
    )?;
    Ok(words(&device.download(buffer, 256)?))
}

#[track_caller]
fn run(body: &[Inst]) -> Vec<u32> {
    launch_as(body, [1; 3], |_| {}).unwrap()
}

#[track_caller]
fn refused(outcome: Result<Vec<u32>, Error>, cause: &str) {
    let error = outcome.unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

#[track_caller]
fn stops(body: &[Inst], cause: &str) {
    refused(launch_as(body, [1; 3], |_| {}), cause);
}

/// Checks that `body` runs, but stops with `cause` once its `index`th instruction is changed.
#[track_caller]
fn needs(body: &[Inst], index: usize, change: impl FnOnce(Inst) -> Inst, cause: &str) -> Vec<u32> {
    let mut changed = body.to_vec();
    changed[index] = change(body[index]);
    stops(&changed, cause);
    run(body)
}

fn sooner(inst: Inst) -> Inst {
    stalling(inst.control.stall - 1, inst)
}

fn deleted(_: Inst) -> Inst {
    plain(Nop)
}

#[test]
fn results_are_ready_before_paths_join_on_hopper() {
    let double = op(Dadd, R(4), &[Operand::RZ, Operand::RZ]);
    for (write, cycles) in [(set(R(4), 1), 7), (double, 11), (below(FEW, ID, 3), 13)] {
        let body = [enter(0, 2), stalling(cycles, write), on_barrier(Bsync, 0)];
        needs(&body, 1, sooner, "before paths join");
    }
}

#[test]
fn a_short_stall_is_caught_on_every_path() {
    let double = op(Iadd3, R(5), &[R(4), R(4), Operand::RZ]);
    let output = needs(
        &[stalling(4, set(R(4), 3)), double, store(R(5))],
        0,
        sooner,
        "R4 comes from 0x70 and takes 4 cycles",
    );
    assert_eq!(output, [6; 64]);
    let square = op(Imad, R(5), &[R(4), R(4), Operand::RZ]);
    needs(
        &[stalling(5, set(R(4), 3)), square],
        0,
        sooner,
        "takes 5 cycles",
    );
    needs(
        &[stalling(13, below(FEW, ID, 5)), when(FEW, store(ID))],
        0,
        sooner,
        "P0 comes from",
    );
    // The guard at the top of a loop reads what its end wrote.
    let back = stalling(5, when(Predicate::FALSE, skip(-3)));
    needs(
        &[when(FEW, store(ID)), stalling(8, below(FEW, ID, 5)), back],
        1,
        sooner,
        "add up to 12",
    );
    // A guarded write leaves the older, slower result in some lanes.
    let slow = stalling(1, op(Hfma2Mov, R(4), &[Immediate(1)]));
    needs(
        &[slow, stalling(4, set(R(4), 1)), double],
        1,
        |it| when(FEW, it),
        "R4 comes from 0x70",
    );
    needs(&[stalling(5, skip(0))], 0, sooner, "must be at least 5");
}

#[test]
fn a_missing_wait_is_caught_on_every_path() {
    let write = "may still write R4; a wait for scoreboard 0 is missing";
    needs(&[load(R(4)), store(R(4))], 1, hasty, write);
    needs(&[load(R(4)), set(R(4), 1)], 1, hasty, write);
    needs(
        &[set(R(4), 1), store(R(4)), set(R(4), 2)],
        2,
        hasty,
        "may still read R4; a wait for scoreboard 1",
    );
    needs(
        &[load(R(4)), store(R(4))],
        0,
        |it| with(it, |it| it.control.write_scoreboard = None),
        "sets no write scoreboard",
    );
    needs(
        &[stalling(2, load(R(4))), store(R(4))],
        0,
        sooner,
        "one cycle after",
    );
    // Only the path that falls through waits.
    needs(
        &[
            load(R(4)),
            when(FEW, skip(1)),
            plain(Nop),
            hasty(store(R(4))),
        ],
        1,
        hasty,
        write,
    );
    // The load at the end of a loop reaches its top.
    let back = when(Predicate::FALSE, skip(-3));
    needs(&[hasty(set(R(4), 1)), load(R(4)), back], 2, hasty, write);
}

#[test]
fn only_some_units_finish_in_order() {
    let untracked = |inst| hasty(with(inst, |it| it.control.write_scoreboard = None));
    let count = |dst| op(Popc, dst, &[ID]);
    assert_eq!(
        run(&[untracked(count(R(4))), hasty(count(R(5))), store(R(4))])[7],
        3
    );
    stops(
        &[untracked(load(R(4))), hasty(load(R(5))), store(R(4))],
        "may still write R4",
    );
}

#[test]
fn loading_checks_registers_and_limits() {
    stops(&[set(R(16), 0)], "only 16 registers");
    stops(
        &[with(load(R(5)), |it| it.width = Width::B64)],
        "2 registers cannot start at number 5",
    );
    stops(&[skip(1)], "outside the kernel");
    stops(
        &[enter(0, 1), on_barrier(Bsync, 1)],
        "after a BSYNC of its barrier",
    );
    let check = |change, cause| refused(launch_as(&[plain(Bar)], [1; 3], change), cause);
    check(|it| it.barriers = 0, "asks for no barrier");
    check(
        |it| (it.registers, it.workgroup_size) = (63, [1024, 1, 1]),
        "more registers",
    );
    check(
        |it| it.workgroup_size = [33, 32, 1],
        "1 to 1024 invocations",
    );
    check(|it| it.shared_bytes = 49 << 10, "48 KiB");
    check(|it| it.name = "other", "no kernel `test`");
    refused(
        launch_as(&[], [1, 65_536, 1], |_| {}),
        "at most [2147483647, 65535, 65535]",
    );
}

#[test]
fn accesses_stay_aligned_and_inside() {
    stops(&[at(4, store(ID))], "outside every allocation");
    stops(&[at(2, load(R(4)))], "not a multiple of 4");
    stops(
        &[with(load(R(4)), |it| it.width = Width::B128)],
        "not a multiple of 16",
    );
    let shared = |offset| at(offset, op(Sts, NONE, &[Operand::RZ, ID]));
    needs(
        &[shared(0x400)],
        0,
        |_| shared(0x3fc),
        "outside the kernel's 256 bytes from 0x400",
    );
    needs(
        &[shared(0x4fc)],
        0,
        |_| shared(0x500),
        "outside the kernel's 256 bytes",
    );
    let local = |offset| at(offset, op(Stl, NONE, &[STACK, ID]));
    needs(&[local(-16)], 0, |_| local(-20), "scratch address");
    needs(&[local(-4)], 0, |_| local(0), "scratch address");
    let constant = |bank, offset| op(Mov, R(4), &[Constant { bank, offset }]);
    assert_eq!(
        needs(
            &[constant(3, 0), store(R(4))],
            0,
            |_| constant(3, 4),
            "c[0x3][0x4]"
        ),
        [7; 64]
    );
    stops(&[constant(0, 0x218)], "c[0x0][0x218]");
    stops(
        &[op(Umov, Operand::Uniform(5), &[Immediate(0)]), store(ID)],
        "not the global descriptor",
    );
}

#[test]
fn poison_spreads_and_stops_at_effects() {
    stops(
        &[when(FEW, set(R(4), 1)), store(R(4))],
        "reaches a store in lane 10",
    );
    stops(&[op(Ldg, R(4), &[R(6)])], "reaches an address");
    stops(
        &[below(FEW, R(4), 1), when(FEW, skip(0))],
        "reaches a branch",
    );
    stops(
        &[when(Predicate::new(5), store(ID))],
        "guard of a memory access",
    );
    stops(
        &[
            set(R(4), 1),
            when(Predicate::new(5), set(R(4), 2)),
            store(R(4)),
        ],
        "reaches a store",
    );
    stops(
        &[at(0x400, op(Lds, R(4), &[Operand::RZ])), store(R(4))],
        "reaches a store",
    );
    let spilled = [
        at(-4, op(Stl, NONE, &[STACK, R(4)])),
        at(-4, op(Ldl, R(5), &[STACK])),
        store(R(5)),
    ];
    stops(&spilled, "`STG.E");
    let select = with(op(Sel, R(5), &[R(4), ID]), |it| it.predicate_src[0] = FEW);
    assert_eq!(
        run(&[when(FEW, set(R(4), 77)), select, store(R(5))])[8..12],
        [77, 77, 10, 11]
    );
    // False and anything is false.
    let both = with(below(MORE, R(4), 1), |it| {
        it.predicate_src[0] = Predicate::FALSE
    });
    assert_eq!(run(&[both, when(MORE, store(ID))])[0], 100);
}

#[test]
fn lanes_reconverge_only_where_the_code_says() {
    let shuffle = op(ShflBfly, R(4), &[ID, Immediate(16), Immediate(31)]);
    let region = [
        enter(0, 3),
        when(FEW, skip(1)),
        plain(Nop),
        on_barrier(Bsync, 0),
    ];
    let unsynced = &region[1..3];
    assert_eq!(run(&[&region[..], &[shuffle, store(R(4))]].concat())[0], 16);
    stops(
        &[unsynced, &[shuffle]].concat(),
        "lanes 0x000003ff of the warp have not reconverged",
    );
    needs(
        &[unsynced, &[plain(Warpsync), plain(Bar)]].concat(),
        2,
        deleted,
        "have not reconverged",
    );
    needs(&region, 0, deleted, "no BSSY");
    // Lanes that have exited hold nothing up.
    run(&[
        enter(0, 2),
        when(FEW, plain(Exit)),
        on_barrier(Bsync, 0),
        plain(Bar),
    ]);
}

#[test]
fn leaving_a_region_early_needs_a_break() {
    let nest = [
        enter(0, 8),
        enter(1, 5),
        when(FEW, on_barrier(Break, 1)),
        when(FEW, skip(4)),
        when(MORE, skip(1)),
        plain(Nop),
        on_barrier(Bsync, 1),
        store(ID),
        on_barrier(Bsync, 0),
        plain(Bar),
    ];
    assert_eq!(
        needs(&nest, 2, deleted, "a BREAK or a BSYNC is missing")[8..12],
        [108, 109, 10, 11]
    );
    needs(&nest, 3, deleted, "a BREAK has removed them");
}

#[test]
fn a_spinning_path_gives_way_but_not_for_ever() {
    let flag = |opcode, dst, sources: &[Operand]| at(0x400, op(opcode, dst, sources));
    let spin = [
        flag(Sts, NONE, &[Operand::RZ, Operand::RZ]),
        plain(Bar),
        when(FEW, skip(4)),
        flag(Lds, R(4), &[Operand::RZ]),
        below(MORE, R(4), 1),
        when(MORE, skip(-3)),
        plain(Exit),
        flag(Sts, NONE, &[Operand::RZ, STACK]),
    ];
    needs(&spin, 7, deleted, "budget of 100000 instructions");
}

#[test]
fn a_load_that_a_cache_could_answer_wrongly_is_caught() {
    let ordered = |order| with(load(R(4)), |it| it.order = order);
    needs(
        &[store(ID), load(R(4))],
        1,
        |_| ordered(Order::Constant),
        "a constant load",
    );
    // The second workgroup waits for the first one's atomic.
    let handover = |last| {
        let group = op(S2r, R(5), &[Special(SpecialRegister::CtaIdX)]);
        let first = [
            group,
            below(FEW, R(5), 1),
            when(FEW, op(Redg, NONE, &[OWN, STACK])),
            when(FEW, plain(Exit)),
        ];
        let wait = [
            ordered(Order::StrongGpu),
            below(MORE, R(4), 200),
            when(MORE, skip(-3)),
        ];
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .build()
            .unwrap();
        pool.install(|| {
            launch_as(
                &[&first[..], &wait, &[last, load(R(4))]].concat(),
                [2, 1, 1],
                |_| {},
            )
        })
    };
    handover(plain(CctlIvall)).unwrap();
    refused(handover(plain(Nop)), "must be strong or follow CCTL.IVALL");
}

#[test]
fn a_part_of_a_warp_waits_for_itself_before_it_reduces() {
    let total = Operand::Uniform(8);
    let body = [
        enter(0, 6),
        when(!FEW, skip(4)),
        op(VoteAny, R(4), &[]),
        op(WarpsyncMask, NONE, &[R(4)]),
        op(ReduxSum, total, &[ID]),
        op(Mov, ID, &[total]),
        on_barrier(Bsync, 0),
        store(ID),
    ];
    let sums = needs(&body, 3, deleted, "have not reconverged");
    assert_eq!(sums[8..12], [45, 45, 10, 11]);
    needs(&body, 2, |_| set(R(4), 1), "lanes 0x000003ff");
    needs(&body, 5, hasty, "a wait for scoreboard 0 is missing");
}

#[test]
fn doubles_and_moves_to_uniform_registers_take_their_time() {
    let sum = op(Dadd, R(4), &[OWN, OWN]);
    needs(
        &[
            stalling(8, sum),
            sum,
            stalling(8, sum),
            op(Dadd, R(6), &[R(4), OWN]),
        ],
        2,
        sooner,
        "takes 8 cycles",
    );
    let first = Operand::Uniform(8);
    let body = [
        stalling(13, op(R2ur, first, &[ID])),
        op(Mov, R(4), &[first]),
        store(R(4)),
    ];
    assert_eq!(
        needs(&body, 0, sooner, "takes 13 cycles")[31..34],
        [0, 32, 32]
    );
}

#[test]
fn half_a_word_leaves_the_other_half_unwritten() {
    let half = |inst| with(inst, |it| it.width = Width::U16);
    let body = [
        at(-2, half(op(Stl, NONE, &[STACK, ID]))),
        at(-2, half(op(Ldl, R(4), &[STACK]))),
        store(R(4)),
    ];
    assert_eq!(needs(&body, 1, |it| at(-4, it), "an unwritten value")[7], 7);
    needs(&body, 0, |it| at(-3, it), "not a multiple of 2");
}

#[test]
fn a_texture_needs_a_handle() {
    let sample = with(op(Tex, R(4), &[OWN, ID]), |it| {
        (it.second_dst, it.channels, it.uniform) = (Operand::RZ, 1, Some(4))
    });
    stops(&[sample], "is not the handle of a texture object");
    stops(
        &[with(sample, |it| it.uniform = Some(6))],
        "an unwritten value reaches a handle",
    );
}

#[test]
fn cycles_are_stalls_and_waits_for_scoreboards() {
    let cycles = |body: &[Inst]| {
        let mut device = Emulator::new(Target::Sm90);
        device.estimate_cycles(true);
        launch_on(&mut device, body, [1; 3], |_| {}).unwrap();
        device.statistics().cycles / 2
    };
    let (empty, other) = (cycles(&[]), stalling(7, hasty(set(R(5), 1))));
    assert_eq!(cycles(&[other]) - empty, 7);
    assert_eq!(cycles(&[load(R(4))]) - empty, 320);
    assert_eq!(cycles(&[load(R(4)), other]) - empty, 320);
    assert_eq!(cycles(&[skip(1), other]) - empty, 15 + 10);
}

#[test]
fn the_quick_paths_agree_with_the_general_code() {
    let (sources, outcome) = ([R(4), R(5), R(6)], Predicate::new(2));
    let [two, three] = [2, 3].map(|count| move |opcode| op(opcode, R(7), &sources[..count]));
    let choosing = |opcode, by| with(two(opcode), |it| it.predicate_src[0] = by);
    let mut insts = vec![
        two(Fadd),
        two(Fmul),
        three(Ffma),
        three(Iadd3),
        three(Imad),
        with(three(Ffma), |it| (it.neg, it.saturate) = (0b100, true)),
        with(three(Lop3), |it| it.lut = 0x6a),
        choosing(Fmnmx, Predicate::TRUE),
        choosing(Fmnmx, Predicate::FALSE),
        choosing(Sel, FEW),
    ];
    for (opcode, signed) in [(Fsetp, false), (Isetp, false), (Isetp, true)] {
        insts.extend([Compare::Lt, Compare::Ne, Compare::Ge].map(|compare| {
            with(op(opcode, NONE, &sources[..2]), |it| {
                (it.predicate_dst[0], it.compare, it.signed) = (outcome, compare, signed)
            })
        }));
    }
    for inst in insts {
        crate::quick::compare(Target::Sm90, &inst.to_string(), |device, [x, y, z]| {
            let setup = [
                set(R(4), x),
                set(R(5), y),
                set(R(6), z),
                set(R(7), 7),
                below(outcome, ID, 0),
            ];
            let body = [when(MORE, inst), when(outcome, set(R(7), 1)), store(R(7))];
            launch_on(device, &[&setup[..], &body].concat(), [1; 3], |_| {}).unwrap()
        });
    }
}

#[test]
fn a_divergent_path_that_runs_past_the_budget_is_stopped() {
    // A path gives way only at a jump, so some of these lengths overshoot.
    for length in 2..8 {
        let spin = vec![set(R(4), 1); length as usize];
        let body = [&[when(FEW, skip(1))], &spin[..], &[skip(-length)]].concat();
        stops(&body, "budget");
    }
}

fn on_ampere(body: &[Inst]) -> Result<Vec<u32>, String> {
    launch_on(&mut Emulator::new(Target::Sm86), body, [1; 3], |_| {})
        .map_err(|error| error.to_string())
}

#[test]
fn before_hopper_a_double_needs_both_its_stall_and_a_scoreboard() {
    let one = Immediate(0x3ff0_0000);
    let sum = op(Dadd, R(4), &[Operand::RZ, one]);
    let test = with(op(Dsetp, NONE, &[Operand::RZ, one]), |it| {
        it.predicate_dst[0] = FEW
    });
    for (double, reader) in [(sum, store(R(5))), (test, when(FEW, store(ID)))] {
        let tracked = with(double, |it| it.control.write_scoreboard = Some(0));
        assert_ne!(on_ampere(&[tracked, reader]).unwrap()[63], 163);
        assert!(launch_as(&[double, reader], [1; 3], |_| {}).is_ok());
        for (double, cause) in [
            (double, "sets no write scoreboard"),
            (stalling(2, tracked), "stalls between"),
        ] {
            let error = on_ampere(&[double, reader]).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}

#[test]
fn before_hopper_shared_memory_starts_at_zero() {
    let through = |offset| [at(offset, op(Sts, NONE, &[Operand::RZ, ID])), store(ID)];
    assert!(on_ampere(&through(0)).is_ok() && on_ampere(&through(0x400)).is_err());
    assert!(launch_as(&through(0), [1; 3], |_| {}).is_err());
}

#[test]
fn a_return_goes_only_to_the_instruction_after_a_call() {
    // Seven instructions of the prologue come first.
    let returning_to = |index: u32| {
        on_ampere(&[
            set(R(4), 16 * index),
            set(R(5), 0),
            at(32, plain(Call)),
            store(R(6)),
            plain(Exit),
            set(R(6), 7),
            at(-16 * 14, op(Return, NONE, &[R(4)])),
        ])
    };
    assert_eq!(returning_to(10).unwrap(), [7; 64]);
    assert!(returning_to(11).unwrap_err().contains("follows a call"));
}
