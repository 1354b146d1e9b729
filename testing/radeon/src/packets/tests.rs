//! Small command streams, written as RADV writes them.

use std::sync::atomic::AtomicU32;

use hotshade_isa::Target;
use hotshade_isa::rdna::{self, Generation, Inst, Opcode::*, Operand, Processor};

use super::*;
use crate::registers::*;

/// All memory is one mapping, at an address as high as RADV's.
const COMMANDS: u64 = 0xffff_8000_0010_0000;
const CODE: u64 = COMMANDS + 0x1000;
const DATA: u64 = COMMANDS + 0x2000;

const WAVE32: u32 = 1 << 15;

fn packet(opcode: u8, body: &[u32]) -> Vec<u32> {
    let header = 3 << 30 | (body.len() as u32 - 1) << 16 | u32::from(opcode) << 8;
    [&[header], body].concat()
}

fn set(register: Register, values: &[u32]) -> Vec<u32> {
    packet(
        SET_SH_REG,
        &[&[u32::from(register.0 - SHADER_REGISTERS)], values].concat(),
    )
}

fn halves(address: u64) -> [u32; 2] {
    [address as u32, (address >> 32) as u32]
}

/// Each invocation stores the third user register to its own word. It names `v9`, and has four to a workgroup.
fn kernel() -> Vec<u32> {
    let (s, v, int) = (Operand::sgpr, Operand::vgpr, |value| {
        Operand::inline_constant(value).unwrap()
    });
    let mut code = Vec::new();
    for inst in [
        Inst::new(VLshlAddU32, v(0), &[s(3), int(2), v(0)]),
        Inst::new(VLshlrevB32, v(0), &[int(2), v(0)]),
        Inst::new(VMovB32, v(9), &[s(2)]),
        Inst::new(
            GlobalStoreB32,
            Operand::NONE,
            &[v(0), s(0), Operand::NONE, v(9)],
        ),
        Inst::control(SEndpgm, 0),
    ] {
        rdna::encode(Generation::Rdna3, &inst, &mut code);
    }
    code
}

/// Sets the kernel up, runs `packets`, and gives the first words of the data.
fn run(packets: &[Vec<u32>]) -> Result<Vec<u32>, String> {
    let [low, high] = halves(DATA);
    let setup = [
        set(COMPUTE_PGM_LO, &[(CODE >> 8) as u32, (CODE >> 40) as u32]),
        // Sixteen vector registers, three user registers, and the workgroup's x.
        set(
            COMPUTE_PGM_RSRC1,
            &[1 | 0xc0 << 12 | 1 << 21, 3 << 1 | 1 << 7],
        ),
        set(COMPUTE_NUM_THREAD, &[4 | 2 << 16, 1, 1]),
        set(COMPUTE_USER_DATA, &[low, high, 7]),
    ];
    let words = [&setup, packets].concat().concat();
    let mut gpu = Gpu::new(Processor::exactly(Target::Gfx1100).unwrap(), false, None);
    gpu.chip.map(
        COMMANDS,
        Vec::from_iter((0..0x1000).map(|_| AtomicU32::new(0))).leak(),
        true,
    );
    gpu.chip
        .write(COMMANDS, bytemuck::cast_slice(&words))
        .unwrap();
    gpu.chip
        .write(CODE, bytemuck::cast_slice(&kernel()))
        .unwrap();
    let mut processor = CommandProcessor::new(&mut gpu);
    processor
        .run(COMMANDS, words.len() as u32)
        .map_err(|error| format!("{error:#}"))?;
    Ok(processor.read(DATA, 9).unwrap())
}

fn dispatch(initiator: u32) -> Vec<u32> {
    packet(DISPATCH_DIRECT, &[2, 1, 1, 1 | initiator])
}

#[track_caller]
fn stops(packets: &[Vec<u32>], cause: &str) {
    let error = run(packets).unwrap_err();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn a_dispatch_follows_its_registers() {
    assert_eq!(
        run(&[dispatch(WAVE32)]).unwrap(),
        [7, 7, 7, 7, 7, 7, 7, 7, 0]
    );
    let partial = run(&[dispatch(WAVE32 | 1 << 1)]);
    assert_eq!(partial.unwrap(), [7, 7, 7, 7, 7, 7, 0, 0, 0]);
    let later = run(&[set(COMPUTE_START, &[1]), dispatch(WAVE32)]);
    assert_eq!(later.unwrap(), [0, 0, 0, 0, 7, 7, 7, 7, 0]);
}

#[test]
fn new_code_at_an_old_address_is_decoded_again() {
    let ([low, high], [code_low, code_high]) = (halves(DATA), halves(CODE));
    let mut end = Vec::new();
    rdna::encode(Generation::Rdna3, &Inst::control(SEndpgm, 0), &mut end);
    let packets = [
        dispatch(WAVE32),
        packet(DMA_DATA, &[2 << 29, 5, 0, low, high, 8]),
        packet(WRITE_DATA, &[5 << 8, code_low, code_high, end[0]]),
        dispatch(WAVE32),
    ];
    assert_eq!(run(&packets).unwrap()[..3], [5, 5, 7]);
}

#[test]
fn registers_that_disagree_with_the_code_stop_it() {
    stops(&[dispatch(0)], "wave64");
    stops(
        &[
            set(COMPUTE_PGM_RSRC1, &[0xc0 << 12 | 1 << 21]),
            dispatch(WAVE32),
        ],
        "v9 is beyond its 8 VGPRs",
    );
    stops(
        &[set(COMPUTE_PGM_RSRC2, &[2 << 1 | 1 << 7]), dispatch(WAVE32)],
        "an unwritten value",
    );
    stops(
        &[set(COMPUTE_PGM_RSRC2, &[1 | 3 << 1]), dispatch(WAVE32)],
        "COMPUTE_TMPRING_SIZE gives none",
    );
}

#[test]
fn what_is_not_modelled_stops_it_by_name() {
    let [low, high] = halves(DATA);
    stops(
        &[packet(0x20, &[0, 0, 0])],
        "packet 0x20: it is not modelled",
    );
    stops(
        &[set(Register(0x2e1b), &[1])],
        "the register at 0xb86c is set to 0x1",
    );
    stops(
        &[dispatch(WAVE32 | 1 << 3)],
        "COMPUTE_DISPATCH_INITIATOR = 0x8009 is not modelled",
    );
    stops(
        &[packet(WAIT_REG_MEM, &[0x13, low, high, 1, !0, 4])],
        "it waits for ever",
    );
    stops(&[vec![3 << 30 | 9 << 16]], "beyond its command buffer");
}
