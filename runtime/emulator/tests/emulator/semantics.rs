//! Behaviour that no kernel of clang's shows. The answers come from AMD's description alone.

use hotshade_emulator::Emulator;
use hotshade_isa::abi::VertexFormat;
use hotshade_isa::rdna::{
    Accepts, Class, DataFormat, Dim, Format, Generation, ImageControl, Inst, Opcode, Opcode::*,
    Operand, Slot,
};

use crate::program::*;

const EXEC: Operand = Operand::EXEC_LO;

/// The result of an opcode of either unit on constant sources.
fn evaluate(opcode: Opcode, values: &[u32]) -> u32 {
    let file = if opcode.info().class.is_valu() { v } else { s };
    let sources: Vec<Operand> = (8..).map(file).take(values.len()).collect();
    let mut body: Vec<Inst> = sources
        .iter()
        .zip(values)
        .map(|(&dst, &value)| set(dst, value))
        .collect();
    body.extend([op(opcode, file(12), &sources), control(SWaitcntDepctr)]);
    body.extend([op(VMovB32, v(3), &[file(12)]), store(v(3))]);
    run(&body)[0]
}

#[test]
fn integer_edges() {
    let cases: &[(Opcode, &[u32], u32)] = &[
        (VLshlrevB32, &[33, 1], 2),
        (VClzI32U32, &[0], !0),
        (VCtzI32B32, &[0], !0),
        (VClsI32, &[!0], !0),
        (VClsI32, &[0xffff_0000], 16),
        (VBfeU32, &[0xabcd, 4, 32], 0),
        (VBfeI32, &[0x8000_0000, 28, 8], -8i32 as u32),
        (VBfmB32, &[4, 30], 0xc000_0000),
        (SBfeU32, &[0xabcd, 32 << 16 | 4], 0xabc),
        (SBfeI32, &[0xabcd, 0], 0),
        (SAbsI32, &[1 << 31], 1 << 31),
        (SLshl3AddU32, &[1 << 29 | 1, 1], 9),
    ];
    for &(opcode, sources, expected) in cases {
        assert_eq!(evaluate(opcode, sources), expected, "{opcode}");
    }
}

#[test]
fn float_edges() {
    let (tiny, inf, nan) = (f32::MIN_POSITIVE / 4.0, f32::INFINITY, f32::NAN);
    let cases: &[(Opcode, &[f32], f32)] = &[
        (VAddF32, &[tiny, tiny], 2.0 * tiny),
        (VRcpF32, &[-tiny], -inf),
        (VRcpF32, &[f32::MAX], 0.0),
        (VSqrtF32, &[tiny], 0.0),
        (VLogF32, &[tiny], -inf),
        (VExpF32, &[-127.0], 0.0),
        (VSinF32, &[1000.25], 1.0),
        (VCosF32, &[0.5], -1.0),
        (VFractF32, &[-1e-10], 1f32.next_down()),
        (VMinF32, &[nan, 3.0], 3.0),
        (VMaxF32, &[3.0, nan], 3.0),
        (VMinF32, &[0.0, -0.0], -0.0),
        (VMaxF32, &[-0.0, 0.0], 0.0),
        (VMed3F32, &[nan, 2.0, 1.0], 1.0),
        (VFrexpMantF32, &[-tiny], -0.5),
        (VFrexpMantF32, &[inf], inf),
        (VCvtU32F32, &[nan], 0.0),
        (VCvtU32F32, &[-5.0], 0.0),
    ];
    for &(opcode, sources, expected) in cases {
        let sources: Vec<u32> = sources.iter().map(|source| source.to_bits()).collect();
        assert_eq!(evaluate(opcode, &sources), expected.to_bits(), "{opcode}");
    }
}

#[test]
fn a_half_result_keeps_the_other_half() {
    let convert = op(
        VCvtF16F32,
        v(3),
        &[Operand::inline_constant(1f32.to_bits()).unwrap()],
    );
    assert_eq!(
        run(&[set(v(3), 0x1234_5678), convert, store(v(3))])[0],
        0x1234_3c00
    );
    let mask = op(VAndB32, v(3), &[Operand::LITERAL, v(3)]).with_literal(0xffff);
    assert_eq!(run(&[convert, mask, store(v(3))])[0], 0x3c00);
}

#[test]
fn buffer_ranges_are_checked_by_dword_and_only_the_vector_offset_wraps() {
    let second = |offset: u32, scalar: u32, imm| {
        let load = op(BufferLoadB64, v(4), &[v(3), BUFFER, s(8)]).with_imm(imm);
        let sum = op(VLshlAddU32, v(4), &[v(5), int(16), v(4)]);
        let one_lane = op(VCmpxEqU32, NONE, &[int(0), v(0)]);
        run(&[
            one_lane,
            set(v(3), offset),
            set(s(8), scalar),
            load,
            vmcnt(0),
            sum,
            store(v(4)),
        ])[0]
    };
    assert_eq!(second(4, 8, 16), 108 << 16 | 107);
    assert_eq!(second(240, 8, 4), 163);
    assert_eq!(second(-4i32 as u32, 0, 8), 102 << 16 | 101);
    assert_eq!(second(8, -4i32 as u32, 0), 0);
    let shortened = run(&[set(s(6), 10), store(v(0))]);
    assert_eq!(shortened[..4], [0, 1, 102, 103]);
}

#[test]
fn lane_access_ignores_exec_and_the_rest_touch_nothing() {
    let body = [
        set(v(3), 5),
        set(EXEC, 0),
        op(VWritelaneB32, v(3), &[int(9), int(33)]),
        op(VReadlaneB32, s(8), &[v(3), int(1)]),
        op(VWritelaneB32, v(3), &[s(8), int(2)]),
        set(v(3), 6),
        op(BufferStoreB32, NONE, &[v(9), s(20), NONE, v(9)]),
        op(DsStoreB32, NONE, &[v(9), v(9)]),
        set(EXEC, 1),
        op(VSwapB32, v(3), &[OTHER]),
        set(EXEC, 15),
        store(v(3)),
    ];
    assert_eq!(run(&body)[..5], [128, 9, 9, 5, 104]);
}

/// An opcode in the table that no unit implements would panic.
#[test]
fn every_opcode_is_implemented() {
    for generation in Generation::ALL {
        let mut stopped = opcodes_that_stop(generation);
        // These use the address zero, or are not meant to run in a kernel or alone.
        let excused = [
            "global_",
            "s_load_",
            "s_setpc",
            "s_sendmsg",
            "s_code_end",
            "lds_param",
            "exp",
            "s_barrier_",
            "s_setreg",
        ];
        stopped.retain(|(opcode, _)| {
            !excused
                .iter()
                .any(|start| opcode.mnemonic().starts_with(start))
        });
        if generation == Generation::Rdna2 {
            stopped.retain(|(opcode, _)| {
                !matches!(opcode.info().format, Format::Scratch | Format::Vintrp)
            });
        }
        assert_eq!(stopped, [], "{generation}");
    }
}

fn opcodes_that_stop(generation: Generation) -> Vec<(Opcode, String)> {
    let zero = |register| set(register, 0);
    let prologue = (0..16).map(v).chain((8..32).map(s)).map(zero);
    let mut prologue: Vec<Inst> = prologue.chain([zero(Operand::VCC_LO)]).collect();
    prologue.extend([
        op(SCmpEqU32, NONE, &[s(8), s(8)]),
        op(DsStoreB64, NONE, &[v(0), v(0)]),
    ]);
    let mut stopped = Vec::new();
    for &opcode in Opcode::ALL
        .iter()
        .filter(|opcode| opcode.exists_on(generation))
    {
        let info = opcode.info();
        let operand = |slot: Slot, vector| match slot.accepts {
            Accepts::Nothing => NONE,
            Accepts::Literal => Operand::LITERAL,
            Accepts::Vgpr => vector,
            Accepts::Any => v(4),
            _ if info.class == Class::Wait => Operand::NULL,
            _ if slot.dwords == 4 && vector == v(4) => BUFFER,
            _ => s(16),
        };
        let mut inst = op(
            opcode,
            operand(info.dst[0], v(8)),
            &info.src.map(|slot| operand(slot, v(4))),
        );
        if info.class == Class::VmemAtomic {
            inst.dst = NONE;
        }
        match info.format {
            Format::Scratch => inst.src[1] = NONE,
            _ if matches!(opcode, VInterpAttrMovF32 | SBarrierSignal) => {
                inst.src[0] = Operand::ZERO
            }
            Format::Mtbuf => {
                inst.data_format = DataFormat::of_vertex(generation, VertexFormat::Uint8x4).unwrap()
            }
            Format::Mimg => {
                let dmask = if opcode == ImageAtomicCmpswap { 3 } else { 1 };
                inst.imm = ImageControl {
                    dim: Dim::D1,
                    dmask,
                    unorm: false,
                }
                .pack();
            }
            _ => {}
        }
        let mut device = Emulator::new(generation.representative());
        let outcome = launch_on(&mut device, &[&prologue[..], &[inst]].concat(), 1);
        stopped.extend(outcome.err().map(|error| (opcode, error.to_string())));
    }
    stopped
}
