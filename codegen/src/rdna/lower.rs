//! From allocated machine IR to hardware instructions and labels.
//!
//! Edges become branches and changes to `exec`, and the allocator's edits become moves, spills and
//! reloads. Nothing that an edit turns into changes SCC.

use hotshade_isa::rdna::{Inst, Opcode, Operand};

use super::{ALLOCATED_SGPRS, Jump, SCALAR, VECTOR, WAVE_LANES, modifier, opcode_of};
use crate::machine::{self, File, Program, Role};
use crate::regalloc::{Action, Allocation, Edit, Location, Phase};

/// For swapping, and for copying between slots. With the next one, for the address of a far jump.
pub const SCALAR_TEMPORARY: Operand = Operand::sgpr(ALLOCATED_SGPRS);
const SAVED_EXEC: Operand = Operand::sgpr(ALLOCATED_SGPRS + 1);
/// For the part of a slot's offset that its instruction has no room for.
const SLOT_BASE: Operand = Operand::VCC_HI;
const EXEC: Operand = Operand::EXEC_LO;

#[derive(Clone, Copy)]
pub enum Line {
    Inst(Inst),
    Label(u32),
    Branch { opcode: Opcode, label: u32 },
    Deleted,
}

/// Where spilled values go. Scalars take the lanes of vector registers, then scratch memory.
#[derive(Clone, Copy)]
pub struct Frame {
    first_lane_register: u32,
    lane_registers: u32,
    first_vector_slot: u32,
    first_scalar_slot: u32,
    pub scratch_bytes: u32,
}

impl Frame {
    pub fn new(
        variable_bytes: u32,
        scalars: &Allocation,
        vectors: &Allocation,
        lane_registers: u32,
    ) -> Self {
        let first_scalar_slot = variable_bytes + 4 * vectors.slots;
        Self {
            first_lane_register: vectors.registers,
            lane_registers,
            first_vector_slot: variable_bytes,
            first_scalar_slot,
            scratch_bytes: first_scalar_slot
                + 4 * scalars.slots.saturating_sub(lane_registers * WAVE_LANES),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Usage {
    pub scalar_registers: u32,
    pub vector_registers: u32,
    pub labels: u32,
}

struct Lowering<'a> {
    program: &'a Program,
    /// What is left, by file.
    edits: [&'a [Edit]; 2],
    frame: Frame,
    lines: &'a mut Vec<Line>,
    usage: Usage,
}

pub fn lower(
    program: &Program,
    allocations: [&Allocation; 2],
    frame: Frame,
    lines: &mut Vec<Line>,
) -> Usage {
    lines.clear();
    let usage = Usage {
        scalar_registers: allocations[0].registers,
        vector_registers: frame.first_lane_register + frame.lane_registers,
        labels: program.labels.len() as u32,
    };
    let mut lowering = Lowering {
        program,
        edits: allocations.map(|allocation| &allocation.edits[..]),
        frame,
        lines,
        usage,
    };
    let mut next_edit = 0;
    for (position, inst) in (0..).zip(&program.insts) {
        if position < next_edit {
            lowering.instruction(position, inst);
            continue;
        }
        lowering.apply_edits(position, Phase::Before);
        // The first instruction only names what the wave starts with.
        if position > 0 {
            lowering.instruction(position, inst);
        }
        lowering.apply_edits(position, Phase::After);
        next_edit = lowering
            .edits
            .iter()
            .filter_map(|edits| edits.first())
            .map(|edit| edit.position)
            .min()
            .unwrap_or(u32::MAX);
    }
    lowering.push(Inst::control(Opcode::SEndpgm, 0));
    lowering.usage
}

fn register(file: File, number: u8) -> Operand {
    if file == VECTOR {
        Operand::vgpr(number.into())
    } else {
        Operand::from_code(number.into())
    }
}

fn constant(bits: u32) -> Operand {
    Operand::inline_constant(bits).unwrap_or(Operand::LITERAL)
}

/// The branch that is taken exactly when this one is not.
pub fn opposite(opcode: Opcode) -> Option<Opcode> {
    Some(match opcode {
        Opcode::SCbranchScc0 => Opcode::SCbranchScc1,
        Opcode::SCbranchScc1 => Opcode::SCbranchScc0,
        Opcode::SCbranchExecz => Opcode::SCbranchExecnz,
        Opcode::SCbranchExecnz => Opcode::SCbranchExecz,
        _ => return None,
    })
}

impl Lowering<'_> {
    #[inline]
    fn push(&mut self, mut inst: Inst) {
        inst.shorten();
        self.lines.push(Line::Inst(inst));
    }

    fn emit(&mut self, opcode: Opcode, dst: Operand, sources: &[Operand]) {
        self.push(Inst::new(opcode, dst, sources));
    }

    #[inline]
    fn instruction(&mut self, position: u32, inst: &machine::Inst) {
        match inst.role {
            Role::Deleted | Role::LoopEnd => {}
            Role::Label => self.lines.push(Line::Label(inst.imm as u32)),
            Role::Edge => self.edge(position, inst),
            Role::Pure | Role::Prefix | Role::Mask | Role::Effect => {
                let hardware = self.hardware(opcode_of(inst), inst);
                let is_move = matches!(hardware.opcode, Opcode::SMovB32 | Opcode::VMovB32);
                if !(is_move && hardware.dst == hardware.src[0]) {
                    self.push(hardware);
                }
            }
        }
    }

    #[inline]
    fn hardware(&self, opcode: Opcode, inst: &machine::Inst) -> Inst {
        let mut literal = 0;
        let mut convert = |operand: &machine::Operand| match (operand.file(), operand.bits()) {
            (Some(file), _) => register(file, operand.register),
            (_, Some(bits)) => Operand::inline_constant(bits).unwrap_or_else(|| {
                literal = bits;
                Operand::LITERAL
            }),
            _ => Operand::from_code(operand.payload as u16),
        };
        let dst = self.program.operands[inst.defs()]
            .first()
            .map_or(Operand::NONE, &mut convert);
        let mut sources = [Operand::NONE; 4];
        let uses = self.program.operands[inst.uses()]
            .iter()
            .filter(|operand| operand.width != 0);
        for (source, operand) in sources.iter_mut().zip(uses) {
            *source = convert(operand);
        }
        let mut hardware = Inst::new(opcode, dst, &sources)
            .with_imm(inst.imm)
            .with_literal(literal);
        hardware.neg = (inst.modifiers / modifier::NEG % 8) as u8;
        hardware.abs = (inst.modifiers / modifier::ABS % 8) as u8;
        hardware.clamp = inst.modifiers & modifier::CLAMP != 0;
        hardware.glc = inst.modifiers & modifier::COHERENT != 0;
        hardware
    }

    fn edge(&mut self, position: u32, inst: &machine::Inst) {
        let label = self.program.edges[inst.imm as usize].target.0;
        let has_copies = [SCALAR, VECTOR]
            .into_iter()
            .any(|file| self.next_edit(file, position, Phase::OnEdge).is_some());
        let opcode = match Jump::ALL[usize::from(inst.opcode)] {
            Jump::Logical => return,
            Jump::LeaveIf => return self.leave(position, inst, true, has_copies),
            Jump::LeaveUnless => return self.leave(position, inst, false, has_copies),
            Jump::Always => Opcode::SBranch,
            Jump::IfSet => Opcode::SCbranchScc1,
            Jump::IfClear => Opcode::SCbranchScc0,
            Jump::IfNoLanes => Opcode::SCbranchExecz,
        };
        let Some(opposite) = opposite(opcode).filter(|_| has_copies) else {
            return self.lines.push(Line::Branch { opcode, label });
        };
        let not_taken = self.usage.labels;
        self.usage.labels += 1;
        self.lines.push(Line::Branch {
            opcode: opposite,
            label: not_taken,
        });
        self.apply_edits(position, Phase::OnEdge);
        self.lines.extend([
            Line::Branch {
                opcode: Opcode::SBranch,
                label,
            },
            Line::Label(not_taken),
        ]);
    }

    /// Switches off the lanes whose bit in the mask is `polarity`, after their copies.
    fn leave(&mut self, position: u32, inst: &machine::Inst, polarity: bool, has_copies: bool) {
        let keeping = |bit: bool| {
            if bit {
                Opcode::SAndSaveexecB32
            } else {
                Opcode::SAndNot0SaveexecB32
            }
        };
        let Inst {
            dst: saved,
            src: [mask, ..],
            ..
        } = self.hardware(Opcode::SMovB32, inst);
        if has_copies {
            let saved = if saved == Operand::NONE {
                self.reserved(SAVED_EXEC)
            } else {
                saved
            };
            self.emit(keeping(polarity), saved, &[mask]);
            self.apply_edits(position, Phase::OnEdge);
            self.emit(Opcode::SAndNot1B32, EXEC, &[saved, EXEC]);
        } else if saved == Operand::NONE {
            self.emit(
                if polarity {
                    Opcode::SAndNot1B32
                } else {
                    Opcode::SAndB32
                },
                EXEC,
                &[EXEC, mask],
            );
        } else {
            self.emit(keeping(!polarity), saved, &[mask]);
        }
    }

    fn reserved(&mut self, register: Operand) -> Operand {
        self.usage.scalar_registers = Operand::SGPRS.into();
        register
    }

    /// The vector register through which values pass on their way to or from memory.
    fn transfer_register(&mut self) -> Operand {
        let number = self.frame.first_lane_register + self.frame.lane_registers;
        self.usage.vector_registers = number + 1;
        Operand::vgpr(number as u16)
    }

    fn next_edit(&self, file: File, position: u32, phase: Phase) -> Option<Action> {
        let edit = self.edits[usize::from(file.0)].first()?;
        (edit.position == position && edit.phase == phase).then_some(edit.action)
    }

    fn apply_edits(&mut self, position: u32, phase: Phase) {
        for file in [SCALAR, VECTOR] {
            while let Some(action) = self.next_edit(file, position, phase) {
                self.edits[usize::from(file.0)].split_off_first();
                match action {
                    Action::Copy { to, from } => self.copy(file, to, from),
                    Action::Swap(a, b) => self.swap(file, register(file, a), register(file, b)),
                }
            }
        }
    }

    fn swap(&mut self, file: File, a: Operand, b: Operand) {
        if file == VECTOR {
            return self.emit(Opcode::VSwapB32, a, &[b]);
        }
        let temporary = self.reserved(SCALAR_TEMPORARY);
        for (to, from) in [(temporary, a), (a, b), (b, temporary)] {
            self.emit(Opcode::SMovB32, to, &[from]);
        }
    }

    fn copy(&mut self, file: File, to: Location, from: Location) {
        let through = match (to, from) {
            (Location::Register(number), _) | (_, Location::Register(number)) => {
                register(file, number)
            }
            _ if file == VECTOR => self.transfer_register(),
            _ => self.reserved(SCALAR_TEMPORARY),
        };
        let opcode = if file == VECTOR {
            Opcode::VMovB32
        } else {
            Opcode::SMovB32
        };
        match from {
            Location::Register(number) if register(file, number) == through => {}
            Location::Register(number) => self.emit(opcode, through, &[register(file, number)]),
            Location::Constant(bits) => self.move_constant(opcode, through, bits),
            Location::Slot(slot) => self.access_slot(file, slot, through, false),
        }
        if let Location::Slot(slot) = to {
            self.access_slot(file, slot, through, true);
        }
    }

    fn move_constant(&mut self, opcode: Opcode, to: Operand, bits: u32) {
        let inst = Inst::new(opcode, to, &[constant(bits)]);
        self.push(if inst.has_literal() {
            inst.with_literal(bits)
        } else {
            inst
        });
    }

    fn access_slot(&mut self, file: File, slot: u32, register: Operand, is_store: bool) {
        if file == VECTOR {
            return self.access_scratch(
                self.frame.first_vector_slot + 4 * slot,
                register,
                is_store,
            );
        }
        let Some(in_memory) = slot.checked_sub(self.frame.lane_registers * WAVE_LANES) else {
            let lanes = Operand::vgpr((self.frame.first_lane_register + slot / WAVE_LANES) as u16);
            return self.access_lane(lanes, slot % WAVE_LANES, register, is_store);
        };
        // Lane 0 does it for the wave, whether it is active or not.
        let (transfer, saved) = (self.transfer_register(), self.reserved(SAVED_EXEC));
        if is_store {
            self.access_lane(transfer, 0, register, true);
        }
        self.emit(Opcode::SMovB32, saved, &[EXEC]);
        self.move_constant(Opcode::SMovB32, EXEC, 1);
        self.access_scratch(
            self.frame.first_scalar_slot + 4 * in_memory,
            transfer,
            is_store,
        );
        self.emit(Opcode::SMovB32, EXEC, &[saved]);
        if !is_store {
            self.access_lane(transfer, 0, register, false);
        }
    }

    fn access_lane(&mut self, lanes: Operand, lane: u32, scalar: Operand, is_store: bool) {
        if is_store {
            self.emit(Opcode::VWritelaneB32, lanes, &[scalar, constant(lane)]);
        } else {
            self.emit(Opcode::VReadlaneB32, scalar, &[lanes, constant(lane)]);
        }
    }

    fn access_scratch(&mut self, offset: u32, data: Operand, is_store: bool) {
        let near = offset & *Opcode::ScratchLoadB32.immediate_range().end() as u32;
        let mut base = Operand::NONE;
        if near != offset {
            base = SLOT_BASE;
            self.move_constant(Opcode::SMovB32, base, offset - near);
        }
        let inst = if is_store {
            Inst::new(
                Opcode::ScratchStoreB32,
                Operand::NONE,
                &[Operand::NONE, base, Operand::NONE, data],
            )
        } else {
            Inst::new(Opcode::ScratchLoadB32, data, &[Operand::NONE, base])
        };
        self.push(inst.with_imm(near as i32));
    }
}
