//! What only a real driver's code does. The words of the variants are ACO's, with other registers.

use std::sync::atomic::AtomicU32;

use hotshade_emulator::Statistics;
use hotshade_emulator::bare::{Chip, Dispatch, Entry};
use hotshade_isa::hsa::KernelDescriptor;
use hotshade_isa::rdna::{self, FloatMode, Generation::Rdna3, Inst, Opcode::*, Operand, Processor};
use hotshade_isa::{Target, abi};

use crate::program::*;

const CODE: u64 = 0x10_0000;
const DATA: u64 = CODE + 0x1000;

/// `f32` denormals are flushed, as RADV has it. The other flags are added to that.
const RSRC1: u32 = 1 | 0xc0 << 12 | 1 << 21;
const TRUNCATES: u32 = 0xc << 12;
const WGP_MODE: u32 = 1 << 29;

fn encode(insts: &[Inst]) -> Vec<u32> {
    let mut code = Vec::new();
    insts
        .iter()
        .for_each(|inst| rdna::encode(Rdna3, inst, &mut code));
    code
}

/// Runs two waves on the same buffer as [`launch`] does.
fn dispatch(flags: u32, is_timed: bool, body: &[u32]) -> Result<(Vec<u32>, Statistics), String> {
    let prologue = [
        op(VLshlrevB32, OWN, &[int(2), v(0)]),
        op(VXorB32, OTHER, &[Operand::LITERAL, OWN]).with_literal(128),
    ];
    let code = [&encode(&prologue), body, &encode(&[control(SEndpgm)])].concat();
    let mut chip = Chip::new(Processor::exactly(Target::Gfx1100).unwrap(), is_timed);
    chip.map(
        CODE,
        Vec::from_iter((0..0x800).map(|_| AtomicU32::new(!0))).leak(),
        true,
    );
    chip.write(CODE, &bytes(&code)).unwrap();
    chip.write(DATA, &bytes(&Vec::from_iter(100..100 + WORDS)))
        .unwrap();
    assert_eq!(chip.code_words(CODE).unwrap(), code);
    let float_mode = FloatMode::of(RSRC1 | flags).unwrap();
    let entry = Entry {
        address: CODE,
        vgprs: 16,
        float_mode,
        scratch_bytes: 0,
        scratch_ring: 0,
    };
    let dispatch = Dispatch {
        code: chip
            .decode(entry, &code)
            .map_err(|error| error.to_string())?
            .into(),
        descriptor: KernelDescriptor::from_registers([RSRC1 | flags, 8 << 1 | 1 << 15, 0], 0, true),
        user_sgprs: &Vec::from_iter((4..).zip(abi::buffer_descriptor(
            Target::Gfx1100,
            DATA,
            4 * WORDS,
        ))),
        size: [WORDS, 1, 1],
        first: [0; 3],
        counts: [1; 3],
    };
    let statistics = chip.dispatch(dispatch).map_err(|error| error.to_string())?;
    let mut data = [0; 4 * WORDS as usize];
    chip.read(DATA, &mut data).unwrap();
    Ok((words(&data), statistics))
}

/// What `words` make of `v3`, `v4` and `v5` in `v6`, in each lane.
fn result_of(flags: u32, sources: [u32; 3], words: &[u32]) -> Vec<u32> {
    let setup = encode(&[
        set(v(3), sources[0]),
        set(v(4), sources[1]),
        set(v(5), sources[2]),
        set(v(6), 0),
    ]);
    let body = [&setup, words, &encode(&[store(v(6))])].concat();
    let [quick, general] =
        [false, true].map(|is_timed| dispatch(flags, is_timed, &body).unwrap().0);
    assert_eq!(quick, general);
    quick
}

#[test]
fn a_load_blocks_only_its_own_lanes() {
    let body = |lanes| {
        let exec = |mask| set(Operand::EXEC_LO, mask);
        [
            exec(0xffff),
            load(v(3), OWN),
            exec(lanes),
            set(v(3), 7),
            exec(!0),
            vmcnt(0),
            store(v(3)),
        ]
    };
    assert_eq!(
        dispatch(0, false, &encode(&body(0xffff_0000))).unwrap().0[15..17],
        [115, 7]
    );
    assert!(
        dispatch(0, false, &encode(&body(0xffff_8000)))
            .unwrap_err()
            .contains("may still write v3")
    );
    // The emulator holds its own launches to the stricter rule.
    stops(&body(0xffff_0000), "may still write v3");
}

#[test]
fn on_one_compute_unit_an_access_need_only_be_sent_before_a_barrier() {
    let sent = Inst::control(SWaitcntDepctr, 0xffe3);
    let body = |wait| {
        let [write, read] = [
            op(DsStoreB32, NONE, &[OWN, v(0)]),
            op(DsLoadB32, v(3), &[OTHER]),
        ];
        encode(&[
            write,
            wait,
            control(SBarrier),
            read,
            lgkmcnt(0),
            store(v(3)),
        ])
    };
    assert_eq!(dispatch(0, false, &body(sent)).unwrap().0[1], 33);
    for (flags, wait) in [(WGP_MODE, sent), (0, control(SNop))] {
        assert!(
            dispatch(flags, false, &body(wait))
                .unwrap_err()
                .contains("without a wait for lgkmcnt")
        );
    }
}

#[test]
fn a_load_that_may_be_stale_is_counted() {
    let stored = wait(Rdna3, rdna::Counter::Store, 0);
    let racy_loads = |between| {
        let body = encode(&[
            store(v(0)),
            stored,
            control(SBarrier),
            control(between),
            load(v(3), OTHER),
        ]);
        dispatch(WGP_MODE, false, &body).unwrap().1.racy_loads
    };
    assert_eq!([SNop, BufferGl0Inv].map(racy_loads), [64, 0]);
}

#[test]
fn the_float_mode_applies() {
    let [tiny, one] = [33, 1f32.to_bits()];
    let result = |flags, sources, opcode, count: usize| {
        result_of(
            flags,
            sources,
            &encode(&[op(opcode, v(6), &[v(3), v(4), v(5)][..count])]),
        )[0]
    };
    assert_eq!(result(0, [tiny | 1 << 31, one, 0], VMulF32, 2), 1 << 31);
    assert_eq!(result(0x30 << 12, [tiny, one, 0], VMulF32, 2), tiny);
    assert_eq!(
        result(
            0,
            [f32::MIN_POSITIVE.to_bits(), 0.5f32.to_bits(), 0],
            VFmaF32,
            3
        ),
        0
    );
    let nearly_two = [2f32.next_down().to_bits(), 0, 0];
    assert_eq!(
        [0, TRUNCATES].map(|flags| result(flags, nearly_two, VCvtF16F32, 1)),
        [0x4000, 0x3fff]
    );
    let other = dispatch(
        TRUNCATES,
        false,
        &encode(&[op(VAddF16, v(6), &[v(0), v(0)])]),
    );
    assert!(other.unwrap_err().contains("rounding toward zero"));
    assert_eq!(
        result(0, [f32::INFINITY.to_bits(), 0, 0], VMulDx9ZeroF32, 2),
        0
    );
}

#[test]
fn variants_run_as_their_plain_instructions_would() {
    // v_add3_u32_e64_dpp v6, v0, v4, v5 quad_perm:[2,2,2,2] row_mask:0xf bank_mask:0xf fi:1
    assert_eq!(
        result_of(0, [0, 10, 100], &[0xd655_0006, 0x0416_08fa, 0xff04_aa00])[3..5],
        [112, 116]
    );
    // ds_store_addtid_b32 v0 offset:4
    let read = encode(&[op(DsLoadB32, v(6), &[v(3)]), lgkmcnt(0)]);
    let body = [
        &encode(&[set(Operand::M0, 8)])[..],
        &[0xdac0_0004, 0],
        &read,
    ]
    .concat();
    assert_eq!(result_of(0, [8 + 4 + 4 * 5, 0, 0], &body)[31..33], [5, 37]);
    // v_dot4_u32_u8 v6, v3, v4, v5, and v_dot4_i32_iu8 with neg_lo:[1,1,0]
    let sources = [0x0000_02ff, 0x0000_0304, 1];
    assert_eq!(
        result_of(0, sources, &[0xcc17_4006, 0x1c16_0903])[0],
        255 * 4 + 6 + 1
    );
    assert_eq!(result_of(0, sources, &[0xcc16_4006, 0x7c16_0903])[0], 3);
}
