//! Puts RADV's code in an HSA code object, behind a prologue that makes the state that it expects.
//!
//! That state is: two unused registers; the low half of each descriptor set's address; the workgroup
//! counts if they are used; the workgroup ids; and a word with the wave's number. RADV's descriptor
//! sets for buffers are laid out like our tables.

use anyhow::{Result, bail};
use hotshade_isa::abi::{self, Reflection};
use hotshade_isa::hsa;
use hotshade_isa::rdna::{
    Counter, DecodeError, Generation, Inst, Opcode, Operand, Processor, Waitcnt, decode_leniently,
    encode,
};

use super::binary::Binary;

/// RADV's code has the high half of this built in.
pub const TABLES_ADDRESS: u64 = 0xffff_8000_0000_0000;

const PROCESSOR: &Processor = Processor::of(super::TARGET).unwrap();
const GENERATION: Generation = PROCESSOR.generation;

const FIRST_SET: u16 = 2;

/// The prologue works in these, which are above any that start with a value.
const COUNTS_ADDRESS: Operand = Operand::sgpr(96);
const IDS: Operand = Operand::sgpr(98);
const WAVE: Operand = Operand::sgpr(101);
const PART: Operand = Operand::sgpr(102);
const INVOCATION: Operand = Operand::sgpr(103);

/// The code object, and how many instructions each wave runs before RADV's first. An error says
/// what is missing.
pub fn wrap(binary: &Binary, reflection: &Reflection) -> Result<(Vec<u8>, u64)> {
    let (prologue, mut code) = (prologue(binary, reflection)?, Vec::new());
    prologue
        .iter()
        .for_each(|inst| encode(GENERATION, inst, &mut code));
    let moved = hsa::constant_data_offset(binary.constant_data.len())
        - 4 * (code.len() + binary.code.len()) as i32;
    code.extend(relocated(&binary.code, moved)?);

    let mut kernel = hsa::Kernel::new(
        PROCESSOR,
        &reflection.entry_point,
        &code,
        reflection.workgroup_size,
    );
    (kernel.vgprs, kernel.sgprs) = (binary.vgprs, Operand::SGPRS.into());
    (kernel.lds_bytes, kernel.scratch_bytes) = (binary.lds_bytes(), binary.scratch_bytes);
    kernel.constant_data = &binary.constant_data;
    kernel.argument_bytes = reflection.layout.argument_bytes();
    kernel.workgroup_ids = [true; 3];
    kernel.invocation_id_dimensions = match binary.wants_wave_id() {
        true => 3,
        false => binary.invocation_id_dimensions(),
    };
    kernel.flushes_f32_denormals = binary.flushes_f32_denormals();
    Ok((hsa::write(&kernel), prologue.len() as u64))
}

/// Adds `distance` to each address of the constant data, which our container has before the code.
fn relocated(code: &[u32], distance: i32) -> Result<Vec<u32>> {
    let (mut code, mut at) = (code.to_vec(), 0);
    // The registers that hold the low half of the program counter.
    let mut counters = Vec::new();
    while at < code.len() {
        let decoded = match decode_leniently(GENERATION, &code[at..]) {
            Ok(decoded) => decoded,
            Err(DecodeError::Unknown(word)) => {
                bail!("the emulator lacks the instruction {:#06x}xxxx", word >> 16)
            }
            // The emulator will refuse it, which counts as a failure.
            Err(_) => break,
        };
        let inst = decoded.inst;
        if let Some(index) = counters
            .iter()
            .position(|counter| inst.src.contains(counter))
        {
            counters.swap_remove(index);
            let is_data = at as i64 + i64::from(inst.literal as i32 / 4) >= code.len() as i64;
            if inst.opcode == Opcode::SAddU32 && is_data {
                code[at + 1] = inst.literal.wrapping_add_signed(distance);
            }
        }
        counters.extend((inst.opcode == Opcode::SGetpcB64).then_some(inst.dst));
        at += decoded.words;
    }
    Ok(code)
}

fn prologue(binary: &Binary, reflection: &Reflection) -> Result<Vec<Inst>> {
    let mut groups = Vec::from_iter(
        reflection
            .layout
            .bindings()
            .iter()
            .map(|binding| binding.group),
    );
    groups.dedup();
    let given = usize::from(binary.user_sgprs() - FIRST_SET);
    let wants_counts = given == groups.len() + 3;
    if given == 0 {
        groups.clear();
    } else if given != groups.len() && !wants_counts {
        bail!(
            "it is not known what {given} user registers hold, for {} sets",
            groups.len()
        );
    }

    let copy = |to, from| Inst::new(Opcode::SMovB32, to, &[from]);
    let load = |opcode, to, base, offset: u32| {
        Inst::new(opcode, to, &[base, Operand::NULL]).with_imm(offset as i32)
    };
    let wait = Inst::control(
        Opcode::SWaitcnt,
        Waitcnt::NONE.with(Counter::Scalar, 0).pack(GENERATION),
    );
    let (arguments, mut free) = (Operand::sgpr(0), (FIRST_SET..).map(Operand::sgpr));
    let ids = hsa::workgroup_id_sgprs(PROCESSOR, [true; 3])
        .into_iter()
        .flatten()
        .map(u16::from);
    let mut insts = Vec::from_iter(
        (0..)
            .zip(ids)
            .map(|(axis, id)| copy(IDS.plus(axis), Operand::sgpr(id))),
    );
    for (group, to) in groups.into_iter().zip(&mut free) {
        insts.push(load(
            Opcode::SLoadB32,
            to,
            arguments,
            abi::group_table_argument(group),
        ));
    }
    if wants_counts {
        insts.extend([
            load(
                Opcode::SLoadB64,
                COUNTS_ADDRESS,
                arguments,
                abi::WORKGROUP_COUNTS_ARGUMENT,
            ),
            wait,
        ]);
        let counts = (0..3).zip(&mut free);
        insts.extend(counts.map(|(axis, to)| load(Opcode::SLoadB32, to, COUNTS_ADDRESS, 4 * axis)));
    }
    let axes = (0..3).filter(|&axis| binary.workgroup_ids()[usize::from(axis)]);
    insts.extend(
        axes.zip(&mut free)
            .map(|(axis, to)| copy(to, IDS.plus(axis))),
    );
    if let Some(to) = free.next().filter(|_| binary.wants_wave_id()) {
        insts.extend(wave_word(to, reflection.workgroup_size));
    }
    insts.push(wait);
    Ok(insts)
}

/// Bits 0 to 5 count the waves, and bits 20 to 24 number this one.
fn wave_word(to: Operand, [x, y, z]: [u32; 3]) -> Vec<Inst> {
    let with = |opcode, to, from, literal: u32| {
        Inst::new(opcode, to, &[from, Operand::LITERAL]).with_literal(literal)
    };
    let mut insts = vec![
        Inst::new(Opcode::VReadfirstlaneB32, INVOCATION, &[Operand::vgpr(0)]),
        Inst::new(Opcode::SMovB32, WAVE, &[Operand::ZERO]),
    ];
    for (axis, stride) in (0..).zip([1, x, x * y]) {
        insts.extend([
            with(Opcode::SBfeU32, PART, INVOCATION, 10 << 16 | (10 * axis)),
            with(Opcode::SMulI32, PART, PART, stride << 15),
            Inst::new(Opcode::SAddU32, WAVE, &[WAVE, PART]),
        ]);
    }
    insts.push(with(Opcode::SOrB32, to, WAVE, (x * y * z).div_ceil(32)));
    insts
}
