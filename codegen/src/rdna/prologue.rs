//! What a generation asks of a wave before its own code. It uses only registers that hold no input.

use hotshade_isa::abi::{ScratchSgprs, Stage, vertex_entry};
use hotshade_isa::rdna::{ExportTarget, Features, Generation, Inst, Opcode, Operand};

use super::lower::{Line, Usage};

/// The immediates of `s_setreg_b32` for all of `FLAT_SCRATCH_LO` and of `FLAT_SCRATCH_HI`.
const FLAT_SCRATCH: [i32; 2] = [0xf814, 0xf815];

const MSG_GS_ALLOC_REQ: i32 = 9;

/// The priority at which a wave may export, where that matters.
pub const EXPORT_PRIORITY: i32 = 2;

/// What [`ScratchSgprs::base`] holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScratchBase {
    Address,
    /// The first two words of a buffer descriptor.
    Descriptor,
    /// The address of such a descriptor.
    Pointer,
}

pub type Scratch = (ScratchSgprs, ScratchBase);

/// Added to the second word of that descriptor, this clears its swizzle bit and extends the address's sign.
const DESCRIPTOR_TO_ADDRESS: u32 = 0x7fff_0000;

/// How a wave starts and ends.
#[derive(Clone, Copy)]
pub struct Entry {
    pub generation: Generation,
    pub stage: Stage,
    /// Where its scratch memory is, if it has some and must set that up.
    pub scratch: Option<Scratch>,
    /// Whether it is a vertex wave that must ask for export space.
    pub allocates_exports: bool,
    /// Where it sends its empty export once all its lanes are discarded.
    pub empty_export: ExportTarget,
}

pub fn write(entry: Entry, lines: &mut Vec<Line>, usage: &mut Usage) {
    let has = |features| entry.generation.has(features);
    if let Some((scratch, base)) = entry.scratch {
        set_up_scratch(scratch, base, lines);
        let end = (scratch.base + 2).max(scratch.offset + 1);
        usage.scalar_registers = usage.scalar_registers.max(end.into());
    }
    if entry.allocates_exports {
        allocate_exports(usage.new_label(), lines);
    }
    if entry.stage != Stage::Compute && has(Features::EXPORT_PRIORITY_HAZARD) {
        lines.push(Line::Inst(Inst::control(Opcode::SSetprio, EXPORT_PRIORITY)));
    }
}

fn sgpr(number: u8) -> Operand {
    Operand::sgpr(number.into())
}

fn set_up_scratch(
    ScratchSgprs { base, offset }: ScratchSgprs,
    held: ScratchBase,
    lines: &mut Vec<Line>,
) {
    let [low, high] = [base, base + 1].map(sgpr);
    if held == ScratchBase::Pointer {
        lines.push(Line::Inst(Inst::new(
            Opcode::SLoadB64,
            low,
            &[low, Operand::NULL],
        )));
    }
    let carry = |addend| Inst::new(Opcode::SAddcU32, high, &[high, addend]);
    let set = |half, field| Inst::new(Opcode::SSetregB32, Operand::NONE, &[half]).with_imm(field);
    let insts = [
        Inst::new(Opcode::SAddU32, low, &[low, sgpr(offset)]),
        match held {
            ScratchBase::Address => carry(Operand::ZERO),
            _ => carry(Operand::LITERAL).with_literal(DESCRIPTOR_TO_ADDRESS),
        },
        set(low, FLAT_SCRATCH[0]),
        set(high, FLAT_SCRATCH[1]),
    ];
    lines.extend(insts.map(Line::Inst));
}

/// The group's first wave asks for room for all its primitives, from bit 12 of `m0`, and vertices.
fn allocate_exports(done: u32, lines: &mut Vec<Line>) {
    let with = |opcode, dst, source, bits| {
        let inst = Inst::new(opcode, dst, &[source, Operand::constant(bits)]);
        Line::Inst(inst.with_literal(if inst.has_literal() { bits } else { 0 }))
    };
    let wave = sgpr(vertex_entry::WAVE_INFO_SGPR);
    let group = sgpr(vertex_entry::GROUP_INFO_SGPR);
    let (primitives, vertices) = (sgpr(0), sgpr(1));
    lines.extend([
        with(Opcode::SAndB32, Operand::NULL, wave, 0xf << 24),
        Line::Branch {
            condition: Opcode::SCbranchScc1,
            label: done,
        },
        with(Opcode::SBfeU32, primitives, group, 9 << 16 | 22),
        with(Opcode::SBfeU32, vertices, group, 9 << 16 | 12),
        with(Opcode::SLshlB32, primitives, primitives, 12),
        Line::Inst(Inst::new(
            Opcode::SOrB32,
            Operand::M0,
            &[primitives, vertices],
        )),
        Line::Inst(Inst::control(Opcode::SSendmsg, MSG_GS_ALLOC_REQ)),
        Line::Label(done),
    ]);
}
