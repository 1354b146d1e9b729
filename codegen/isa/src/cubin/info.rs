//! The attributes of one kernel, in ptxas's order.

use super::attribute::{self, put_byte, put_flag, put_half, put_words};
use super::{Kernel, Layout, TOOLKIT_VERSION};
use crate::sass::{INSTRUCTION_BYTES, Inst, Opcode, Operand, Predicate, SpecialRegister, Unit};

const OPCODE_MASK: u128 = 0xfff;
const SPECIAL_REGISTER_MASK: u128 = 0xff << 72;

/// Appends the contents of `.nv.info.KERNEL`.
pub fn write(file: &mut Vec<u8>, kernel: &Kernel<'_>, bank_symbol: u32) {
    put_words(file, attribute::CUDA_API_VERSION, &[TOOLKIT_VERSION]);
    if kernel.sm.has_workaround_flag {
        put_flag(file, attribute::WORKAROUND);
    }
    let bytes = kernel.argument_bytes;
    let bank = |file: &mut Vec<u8>| {
        let offset = u32::from(kernel.sm.generation.arguments_offset);
        put_words(
            file,
            attribute::PARAM_CBANK,
            &[bank_symbol, offset | bytes << 16],
        );
    };
    let size = |file: &mut Vec<u8>| put_half(file, attribute::CBANK_PARAM_SIZE, bytes as u16);
    let parameter = |file: &mut Vec<u8>| {
        put_words(file, attribute::KPARAM_INFO, &[0, 0, bytes << 18 | 0x1f000])
    };
    match kernel.sm.generation.layout {
        Layout::Ampere => {
            if bytes != 0 {
                bank(file);
                size(file);
                parameter(file);
            }
            code_attributes(file, kernel, 0, reads_workgroup_z(kernel));
        }
        Layout::Hopper => {
            if bytes != 0 {
                parameter(file);
            }
            put_half(file, attribute::SPARSE_MMA_MASK, 0);
            code_attributes(file, kernel, 0x101, false);
            if bytes != 0 {
                size(file);
                bank(file);
            }
            put_words(file, attribute::SW_WAR, &[8]);
        }
    }
}

fn code_attributes(file: &mut Vec<u8>, kernel: &Kernel<'_>, isa_version: u16, flags_z: bool) {
    let offsets_of = |opcode| offsets(kernel, Inst::new(opcode), OPCODE_MASK);
    put_half(file, attribute::MAXREG_COUNT, 255);
    if kernel.barriers != 0 {
        put_byte(file, attribute::NUM_BARRIERS, kernel.barriers);
    }
    put_half(file, attribute::MERCURY_ISA_VERSION, isa_version);
    for offsets in collectives(kernel).chunks(attribute::MAX_WORDS) {
        // No register holds their masks, for which ptxas writes all ones.
        let masks = vec![u32::MAX; offsets.len()];
        put_words(file, attribute::COOP_GROUP_MASK_REGIDS, &masks);
        put_words(file, attribute::COOP_GROUP_INSTR_OFFSETS, offsets);
    }
    let exits: Vec<u32> = offsets_of(Opcode::Exit).collect();
    for exits in exits.chunks(attribute::MAX_WORDS) {
        put_words(file, attribute::EXIT_INSTR_OFFSETS, exits);
    }
    if flags_z {
        put_flag(file, attribute::CTAIDZ_USED);
    }
    put_words(file, attribute::REQNTID, &kernel.workgroup_size);
    if offsets_of(Opcode::Bssy).next().is_some() {
        put_words(file, attribute::CRS_STACK_SIZE, &[0]);
    }
}

/// The offsets of the shuffles and reductions, and of the votes that do more than name the active lanes.
fn collectives(kernel: &Kernel<'_>) -> Vec<u32> {
    // The low nine bits are the same for all forms of a shuffle, of a reduction and of a vote.
    let kind = |word: u128| word as u16 & 0x1ff;
    let [shuffle, reduction, vote] = [Opcode::ShflIdx, Opcode::ReduxSum, Opcode::VoteAny]
        .map(|opcode| kind(kernel.sm.encode(&Inst::new(opcode))));
    let is_collective = |word: u128| {
        (kind(word) == shuffle || kind(word) == reduction || kind(word) == vote)
            && kernel.sm.decode(word).is_ok_and(|inst| match inst.opcode {
                Opcode::VoteAny | Opcode::VoteAll => inst.predicate_src[0] != Predicate::TRUE,
                opcode => matches!(opcode.unit(), Unit::Shared | Unit::Reduction),
            })
    };
    let words = (0..).step_by(INSTRUCTION_BYTES as usize).zip(kernel.code);
    words
        .filter_map(|(offset, &word)| is_collective(word).then_some(offset))
        .collect()
}

fn reads_workgroup_z(kernel: &Kernel<'_>) -> bool {
    [Opcode::S2r, Opcode::S2ur].into_iter().any(|opcode| {
        let read = Inst::with(
            opcode,
            Operand::None,
            &[Operand::Special(SpecialRegister::CtaIdZ)],
        );
        offsets(kernel, read, OPCODE_MASK | SPECIAL_REGISTER_MASK)
            .next()
            .is_some()
    })
}

/// Those of the instructions that equal `model` in the bits of `mask`.
fn offsets(kernel: &Kernel<'_>, model: Inst, mask: u128) -> impl Iterator<Item = u32> {
    let wanted = kernel.sm.encode(&model) & mask;
    let words = (0..).zip(kernel.code);
    words.filter_map(move |(index, word)| {
        (word & mask == wanted).then_some(index * INSTRUCTION_BYTES)
    })
}
