//! From allocated machine IR to hardware instructions and labels.
//!
//! Edges become branches and changes to `exec`, and the allocator's edits become moves, spills and
//! reloads. Nothing that an edit turns into changes SCC.

use std::hint::select_unpredictable;

use arrayvec::ArrayVec;
use hotshade_isa::rdna::{
    Addressing, Class, DataFormat, Dpp, DppLanes, Export, ExportTarget, Features, Format,
    Generation, Inst, NAMED_ADDRESSES, Opcode, Operand, Scope, Traits,
};

use super::prologue::{self, Entry};
use super::{ALLOCATED_SGPRS, FORMAT_SHIFT, Jump, SCALAR, VECTOR, exec, modifier, opcode_of};
use crate::machine::{self, Condition, File, Program, Role};
use crate::regalloc::{Action, Edits, Frame, Location, Phase, SlotLocation};

/// A scalar register for swapping, and for copying between spill slots. With the next one, it holds
/// the address of a far jump.
pub const SCALAR_TEMPORARY: Operand = Operand::sgpr(ALLOCATED_SGPRS);
const SAVED_EXEC: Operand = Operand::sgpr(ALLOCATED_SGPRS + 1);
/// For the part of a slot's offset that its instruction has no room for.
const SLOT_BASE: Operand = Operand::VCC_HI;
const EXEC: Operand = Operand::EXEC_LO;

/// A branch's condition is its opcode.
pub type Line = machine::Line<Inst, Opcode>;

impl Condition<Inst> for Opcode {
    const ALWAYS: Self = Self::SBranch;

    fn opposite(self) -> Option<Self> {
        Some(match self {
            Self::SCbranchScc0 => Self::SCbranchScc1,
            Self::SCbranchScc1 => Self::SCbranchScc0,
            Self::SCbranchExecz => Self::SCbranchExecnz,
            Self::SCbranchExecnz => Self::SCbranchExecz,
            _ => return None,
        })
    }

    /// With no lanes, only the scalar unit does anything, and it works on values that are dead.
    fn cost_of_running(self, inst: &Inst) -> Option<u32> {
        match inst.opcode.info().class {
            _ if self != Self::SCbranchExecz => None,
            Class::Salu | Class::Valu => Some(1),
            Class::Transcendental | Class::Lds | Class::VmemStore => Some(4),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Usage {
    pub scalar_registers: u32,
    pub vector_registers: u32,
    pub labels: u32,
}

impl Usage {
    pub fn new_label(&mut self) -> u32 {
        self.labels += 1;
        self.labels - 1
    }
}

struct Lowering<'a> {
    generation: Generation,
    program: &'a Program,
    edits: Edits<'a>,
    frame: &'a Frame,
    lines: &'a mut Vec<Line>,
    usage: Usage,
    /// Where a wave goes once all its lanes are discarded.
    all_discarded: Option<u32>,
}

#[inline(never)]
pub fn lower(entry: Entry, program: &Program, frame: &Frame, lines: &mut Vec<Line>) -> Usage {
    lines.clear();
    let mut usage = Usage {
        scalar_registers: frame.scalar.registers,
        vector_registers: frame.packed_registers().end,
        labels: program.labels.len() as u32,
    };
    prologue::write(entry, lines, &mut usage);
    let mut lowering = Lowering {
        generation: entry.generation,
        program,
        edits: frame.edits(),
        frame,
        lines,
        usage,
        all_discarded: None,
    };
    for (position, inst) in (0..).zip(&program.insts) {
        let has_edits = lowering.edits.may_have(position);
        if has_edits {
            lowering.apply_edits(position, Phase::Before);
        }
        lowering.instruction(position, inst);
        if has_edits {
            lowering.apply_edits(position, Phase::After);
        }
    }
    lowering.end(entry.empty_export);
    let usage = lowering.usage;
    machine::tidy(lines);
    usage
}

fn register(file: File, number: u8) -> Operand {
    if file == VECTOR {
        Operand::vgpr(number.into())
    } else {
        Operand::from_code(number.into())
    }
}

#[inline]
fn is_plain_scalar(opcode: Opcode) -> bool {
    let info = opcode.info();
    info.is_narrow
        && matches!(info.format, Format::Sop1 | Format::Sop2 | Format::Sopc)
        && !info.has(Traits::TIED)
}

/// The register of a temp. The hardware's codes count the files as the machine IR does.
#[inline]
fn register_of(temp: &machine::Operand) -> Operand {
    Operand::from_code(temp.flat_register())
}

/// The hardware's code for `operand`. A constant that has none goes to `literal`.
#[inline(always)]
fn convert(operand: &machine::Operand, literal: &mut u32) -> Operand {
    if operand.is_temp() {
        return register_of(operand);
    }
    let Some(bits) = operand.bits() else {
        return Operand::from_code(operand.payload as u16 | operand.flat_register());
    };
    let constant = Operand::constant(bits);
    *literal = select_unpredictable(constant == Operand::LITERAL, bits, *literal);
    constant
}

#[inline(always)]
fn apply_modifiers(inst: &mut Inst, modifiers: u16) {
    let bits = |first: u16| (modifiers / first % 8) as u8;
    let has = |bit: u16| modifiers & bit != 0;
    (inst.neg, inst.abs, inst.op_sel) = (
        bits(modifier::NEG),
        bits(modifier::ABS),
        bits(modifier::FROM_HIGH),
    );
    inst.op_sel_hi &= !bits(modifier::HIGH_FROM_LOW);
    inst.clamp = has(modifier::CLAMP);
    if has(modifier::INDEXED) {
        inst.addressing = Addressing::Index;
    }
}

impl Lowering<'_> {
    #[inline(never)]
    fn push(&mut self, mut inst: Inst) {
        inst.shorten(self.generation);
        self.lines.push(Line::Inst(inst));
    }

    #[inline(never)]
    fn emit(&mut self, opcode: Opcode, dst: Operand, sources: &[Operand]) {
        self.push(Inst::new(opcode, dst, sources));
    }

    #[inline(always)]
    fn instruction(&mut self, position: u32, inst: &machine::Inst) {
        if let Some(operands) = inst.regular_in(&self.program.operands)
            && inst.imm == 0
            && inst.modifiers <= modifier::OF_FLOATS
            && opcode_of(inst).info().is_plain_vector
        {
            return self.plain_vector(inst, operands);
        }
        match inst.role {
            Role::Deleted | Role::LoopEnd => {}
            // Lanes get to a label of the vector file alone without a branch.
            Role::Label if inst.files & SCALAR.bit() == 0 => {}
            Role::Label => self.lines.push(Line::Label(inst.imm as u32)),
            Role::Edge => self.edge(position, inst),
            Role::Pure | Role::Prefix | Role::Mask if is_plain_scalar(opcode_of(inst)) => {
                self.plain_scalar(inst)
            }
            _ => self.irregular(inst),
        }
    }

    /// The fast path, for vector arithmetic with nothing special about it. Most instructions take
    /// it.
    #[inline(always)]
    fn plain_vector(&mut self, inst: &machine::Inst, [def, a, b, c]: &[machine::Operand; 4]) {
        let (opcode, dst, mut literal) = (opcode_of(inst), register_of(def), 0);
        let [a, b, c] = match inst.has_only_temps() {
            true => [register_of(a), register_of(b), register_of(c)],
            false => [
                convert(a, &mut literal),
                convert(b, &mut literal),
                convert(c, &mut literal),
            ],
        };
        if opcode == Opcode::VMovB32 && dst == a {
            return;
        }
        let mut hardware = Inst::plain_vector(opcode, dst, [a, b, c], literal);
        if inst.modifiers == 0 {
            hardware.shorten(self.generation);
        } else {
            apply_modifiers(&mut hardware, inst.modifiers);
        }
        self.lines.push(Line::Inst(hardware));
    }

    #[inline(never)]
    fn plain_scalar(&mut self, inst: &machine::Inst) {
        let (mut operands, mut literal) = ([Operand::NONE; 3], 0);
        let slots = operands[1 - inst.defs().len()..].iter_mut();
        for (hardware, operand) in slots.zip(&self.program.operands[inst.operands()]) {
            *hardware = convert(operand, &mut literal);
        }
        let ([dst, a, b], opcode) = (operands, opcode_of(inst));
        if opcode != Opcode::SMovB32 || dst != a {
            if opcode == Opcode::SMovB32 && dst == EXEC {
                exec::drop_unused_move(self.lines);
            }
            let mut hardware = Inst::plain_vector(opcode, dst, [a, b, Operand::NONE], literal);
            hardware.vop3 = false;
            self.lines.push(Line::Inst(hardware));
        }
    }

    #[inline(never)]
    fn irregular(&mut self, inst: &machine::Inst) {
        match opcode_of(inst) {
            // This only names what the wave starts with.
            Opcode::SNop => {}
            Opcode::SCbranchScc0 => self.leave_if_all_discarded(),
            opcode => {
                let mut hardware = self.hardware(opcode, inst);
                if inst.modifiers & modifier::SCANS != 0 {
                    return self.scan(opcode, hardware.dst, hardware.src[0], inst.imm);
                }
                let is_move = matches!(opcode, Opcode::SMovB32 | Opcode::VMovB32) && inst.imm == 0;
                if !is_move || hardware.dst != hardware.src[0] {
                    hardware.shorten(self.generation);
                    self.lines.push(Line::Inst(hardware));
                }
            }
        }
    }

    fn leave_if_all_discarded(&mut self) {
        let label = self.all_discarded.unwrap_or_else(|| self.usage.new_label());
        self.all_discarded = Some(label);
        self.lines.push(Line::Branch {
            condition: Opcode::SCbranchScc0,
            label,
        });
    }

    fn end(&mut self, target: ExportTarget) {
        self.push(Inst::control(Opcode::SEndpgm, 0));
        if let Some(label) = self.all_discarded {
            self.lines.push(Line::Label(label));
            self.move_constant(Opcode::SMovB32, EXEC, 0);
            let nothing = Export {
                has_valid_mask: self.generation.has(Features::EXPORT_FLAGS),
                ..Export::new(target, true)
            };
            self.push(Inst::control(Opcode::Exp, nothing.pack()));
            self.push(Inst::control(Opcode::SEndpgm, 0));
        }
    }

    /// Combines each lane with those below it, in a register of its own, since all lanes take part.
    /// A scalar destination takes the last lane's result.
    #[cold]
    fn scan(&mut self, opcode: Opcode, dst: Operand, x: Operand, identity: i32) {
        const ROW: u32 = 16;
        let (sums, saved) = (self.transfer_register(), self.reserved(SAVED_EXEC));
        self.emit(
            Opcode::SOrSaveexecB32,
            saved,
            &[Operand::constant(u32::MAX)],
        );
        self.push_with(
            Inst::new(
                Opcode::VCndmaskB32,
                sums,
                &[Operand::constant(identity as u32), x, saved],
            ),
            identity as u32,
        );
        for distance in [1, 2, 4, 8] {
            let earlier = Dpp {
                bound_ctrl: false,
                ..Dpp::new(DppLanes::RowShiftRight(distance))
            };
            self.push(Inst::new(opcode, sums, &[sums, sums]).with_imm(earlier.pack()));
        }
        self.access_lane(sums, ROW - 1, SCALAR_TEMPORARY, false);
        self.move_constant(Opcode::SMovB32, EXEC, u32::MAX << ROW);
        self.emit(opcode, sums, &[SCALAR_TEMPORARY, sums]);
        self.emit(Opcode::SMovB32, EXEC, &[saved]);
        if dst.is_vgpr() {
            self.emit(Opcode::VMovB32, dst, &[sums]);
        } else {
            self.access_lane(sums, 2 * ROW - 1, dst, false);
        }
    }

    #[inline(always)]
    fn hardware(&self, opcode: Opcode, inst: &machine::Inst) -> Inst {
        let (dst, mut literal) = (self.destination(inst), 0);
        let mut rest = &self.program.operands[inst.uses()];
        let mut next = || {
            let first = rest.first()?;
            rest = &rest[usize::from(first.width)..];
            Some(convert(first, &mut literal))
        };
        let format = opcode.info().format;
        let mut source = || next().unwrap_or(Operand::NONE);
        // An image has its addresses last.
        let first = if format == Format::Mimg {
            Operand::NONE
        } else {
            source()
        };
        let sources = [first, source(), source(), source()];
        let mut hardware = Inst::new(opcode, dst, &sources).with_imm(inst.imm);
        match format {
            Format::Mimg => {
                let addresses: ArrayVec<Operand, NAMED_ADDRESSES> =
                    std::iter::from_fn(next).collect();
                hardware = hardware.with_addresses(&addresses);
            }
            Format::Mtbuf => {
                hardware.data_format = DataFormat((inst.imm >> FORMAT_SHIFT) as u8);
                hardware.imm &= (1 << FORMAT_SHIFT) - 1;
            }
            // The one opcode of this format is an invalidation, which covers at least the workgroup.
            Format::Global => hardware.scope = Scope::ShaderEngine,
            _ => {}
        }
        hardware.literal = literal;
        if inst.modifiers != 0 {
            apply_modifiers(&mut hardware, inst.modifiers);
        }
        if inst.modifiers & modifier::COHERENT != 0 {
            hardware.make_coherent(self.generation);
        }
        hardware
    }

    #[inline]
    fn destination(&self, inst: &machine::Inst) -> Operand {
        match self.program.operands[inst.defs()].first() {
            Some(def) if def.is_temp() => register_of(def),
            Some(special) => Operand::from_code(special.payload as u16),
            None => Operand::NONE,
        }
    }

    #[inline(never)]
    fn edge(&mut self, position: u32, inst: &machine::Inst) {
        let label = self.program.edges[inst.imm as usize].target.0;
        let has_copies = self.edits.has(position, Phase::OnEdge);
        let condition = match Jump::ALL[usize::from(inst.opcode)] {
            Jump::Logical => return,
            Jump::LeaveIf => return self.leave(position, inst, true, has_copies),
            Jump::LeaveUnless => return self.leave(position, inst, false, has_copies),
            Jump::Always => Opcode::SBranch,
            Jump::IfSet => Opcode::SCbranchScc1,
            Jump::IfClear => Opcode::SCbranchScc0,
            Jump::IfNoLanes => Opcode::SCbranchExecz,
        };
        let Some(opposite) = condition.opposite().filter(|_| has_copies) else {
            return self.lines.push(Line::Branch { condition, label });
        };
        let not_taken = self.usage.new_label();
        self.lines.push(Line::Branch {
            condition: opposite,
            label: not_taken,
        });
        self.apply_edits(position, Phase::OnEdge);
        self.lines.extend([
            Line::Branch {
                condition: Opcode::SBranch,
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
        let operands = &self.program.operands;
        let (source, result) = (&operands[inst.uses().start], operands[inst.defs()].first());
        let mask = convert(source, &mut 0);
        let is_last = |operand: &machine::Operand| operand.has(machine::Operand::LAST);
        let saved = result.filter(|saved| !is_last(saved)).map(register_of);
        if has_copies {
            let saved = saved.unwrap_or_else(|| self.reserved(SAVED_EXEC));
            self.emit(keeping(polarity), saved, &[mask]);
            self.apply_edits(position, Phase::OnEdge);
            self.emit(Opcode::SAndNot1B32, EXEC, &[saved, EXEC]);
        } else if saved.is_none()
            && is_last(source)
            && let Some(comparison) = exec::take_comparison(self.lines, mask, polarity)
        {
            self.push(comparison);
        } else if let Some(saved) = saved.or_else(|| exec::take_save(self.lines, mask)) {
            self.emit(keeping(!polarity), saved, &[mask]);
        } else if polarity {
            self.emit(Opcode::SAndNot1B32, EXEC, &[EXEC, mask]);
        } else {
            self.emit(Opcode::SAndB32, EXEC, &[EXEC, mask]);
        }
    }

    fn reserved(&mut self, register: Operand) -> Operand {
        self.usage.scalar_registers = Operand::SGPRS.into();
        register
    }

    /// The vector register through which values pass on their way to or from memory.
    fn transfer_register(&mut self) -> Operand {
        let number = self.frame.transfer_register();
        self.usage.vector_registers = number + 1;
        Operand::vgpr(number as u16)
    }

    fn apply_edits(&mut self, position: u32, phase: Phase) {
        while let Some((file, action)) = self.edits.take(position, phase) {
            match action {
                Action::Copy { to, from } => self.copy(file, to, from),
                Action::Swap(a, b) => self.swap(file, register(file, a), register(file, b)),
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
        self.push_with(Inst::new(opcode, to, &[Operand::constant(bits)]), bits);
    }

    /// `bits` are those of its constant source.
    fn push_with(&mut self, inst: Inst, bits: u32) {
        self.push(if inst.has_literal() {
            inst.with_literal(bits)
        } else {
            inst
        });
    }

    fn access_slot(&mut self, file: File, slot: u32, register: Operand, is_store: bool) {
        let offset = match self.frame.slot_location(file, slot) {
            SlotLocation::Packed {
                register: lanes,
                index,
            } => return self.access_lane(Operand::vgpr(lanes as u16), index, register, is_store),
            SlotLocation::Memory(offset) if file == VECTOR => {
                return self.access_scratch(offset, register, is_store);
            }
            SlotLocation::Memory(offset) => offset,
        };
        // Lane 0 does it for the wave, whether it is active or not.
        let (transfer, saved) = (self.transfer_register(), self.reserved(SAVED_EXEC));
        if is_store {
            self.access_lane(transfer, 0, register, true);
        }
        self.emit(Opcode::SMovB32, saved, &[EXEC]);
        self.move_constant(Opcode::SMovB32, EXEC, 1);
        self.access_scratch(offset, transfer, is_store);
        self.emit(Opcode::SMovB32, EXEC, &[saved]);
        if !is_store {
            self.access_lane(transfer, 0, register, false);
        }
    }

    fn access_lane(&mut self, lanes: Operand, lane: u32, scalar: Operand, is_store: bool) {
        if is_store {
            self.emit(
                Opcode::VWritelaneB32,
                lanes,
                &[scalar, Operand::constant(lane)],
            );
        } else {
            self.emit(
                Opcode::VReadlaneB32,
                scalar,
                &[lanes, Operand::constant(lane)],
            );
        }
    }

    fn access_scratch(&mut self, offset: u32, data: Operand, is_store: bool) {
        let near = offset
            & *Opcode::ScratchLoadB32
                .immediate_range(self.generation)
                .end() as u32;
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
