//! From allocated machine IR to hardware instructions and labels, without their control bits.

use hotshade_isa::cubin;
use hotshade_isa::sass::{Compare, Inst, Opcode, Operand, Predicate, Sm, Unit, Width};

use super::form::{self, immediate};
use super::{ALLOCATED_PREDICATES, PREDICATES, REGISTERS};
use crate::machine::{self, Condition, File, Program, Role};
use crate::regalloc::{Action, Edits, Frame, Location, Phase, SlotLocation};

const TEMPORARY: Predicate = Predicate::new(ALLOCATED_PREDICATES);

/// A uniform register, which is written only at the start, while the warp is together.
const GLOBAL_DESCRIPTOR: u8 = 4;

/// These two are written just before their use, with no branch between at which another path could run.
/// A texture's handle is a pair, whose second register is zero.
const HANDLE: u8 = 6;
const TOTAL: Operand = Operand::Uniform(8);

/// Holds the address of the frame.
const STACK_POINTER: Operand = Operand::Register(cubin::STACK_POINTER);
const STACK_ALIGNMENT: u32 = 16;

// The truth tables of the first two sources.
const A: u8 = 0xf0;
const B: u8 = 0xcc;

/// A `BSSY` has the label of its target in its `offset`.
pub type Line = machine::Line<Inst, Predicate>;

impl Condition<Inst> for Predicate {
    const ALWAYS: Self = Self::TRUE;

    fn opposite(self) -> Option<Self> {
        (!self.is_constant()).then_some(!self)
    }
}

#[derive(Clone, Copy)]
pub struct Usage {
    pub registers: u32,
    pub local_bytes: u32,
    pub has_barrier: bool,
    pub labels: u32,
    /// The label of the last instruction. A branch to it is an `EXIT`.
    pub finish: u32,
}

struct Lowering<'a> {
    sm: &'a Sm,
    program: &'a Program,
    frame: &'a Frame,
    edits: Edits<'a>,
    lines: &'a mut Vec<Line>,
    usage: Usage,
}

pub fn lower(sm: &Sm, program: &Program, frame: &Frame, lines: &mut Vec<Line>) -> Usage {
    lines.clear();
    // Each label has a twin, which follows its `BSYNC`.
    let finish = 2 * program.labels.len() as u32;
    let usage = Usage {
        registers: frame.packed_registers().end,
        local_bytes: frame.scratch_bytes().next_multiple_of(STACK_ALIGNMENT),
        has_barrier: false,
        labels: finish + 1,
        finish,
    };
    let mut lowering = Lowering {
        sm,
        program,
        frame,
        edits: frame.edits(),
        lines,
        usage,
    };
    lowering.prologue();
    for (position, inst) in (0..).zip(&program.insts) {
        lowering.apply_edits(position, Phase::Before);
        lowering.instruction(position, inst);
        lowering.apply_edits(position, Phase::After);
    }
    let usage = lowering.usage;
    lines.extend([Line::Label(finish), Line::Inst(Inst::new(Opcode::Exit))]);
    machine::tidy(lines);
    usage
}

fn register(number: u32) -> Operand {
    Operand::Register(number as u8)
}

fn truth_table(dst: Operand, a: Operand, b: Operand, table: u8) -> Inst {
    let mut inst = Inst::with(Opcode::Lop3, dst, &[a, b, Operand::RZ]);
    inst.lut = table;
    inst
}

impl Lowering<'_> {
    #[inline]
    fn push(&mut self, mut inst: Inst) {
        match inst.opcode {
            Opcode::Ldg
            | Opcode::Stg
            | Opcode::Atomg
            | Opcode::Redg
            | Opcode::AtomgF32
            | Opcode::RedgF32 => inst.uniform = Some(GLOBAL_DESCRIPTOR),
            Opcode::Ldl | Opcode::Stl => inst.src[0] = self.local_address(inst.src[0]),
            Opcode::Bar => self.usage.has_barrier = true,
            _ => {}
        }
        if matches!(
            inst.opcode,
            Opcode::Atomg | Opcode::AtomgCas | Opcode::Atoms | Opcode::AtomsCas
        ) && inst.dst == Operand::None
        {
            inst.dst = Operand::RZ;
        }
        self.lines.push(Line::Inst(inst));
    }

    fn local_address(&mut self, offset: Operand) -> Operand {
        if offset == Operand::RZ {
            return STACK_POINTER;
        }
        let sum = self.transfer_register();
        self.push(Inst::with(
            Opcode::Iadd3,
            sum,
            &[offset, STACK_POINTER, Operand::RZ],
        ));
        sum
    }

    fn prologue(&mut self) {
        let launch = |offset: u16| Operand::Constant {
            bank: cubin::LAUNCH_BANK,
            offset,
        };
        let top = launch(cubin::STACK_POINTER_OFFSET);
        self.push(match self.sm.generation.has_bank_operands {
            true => Inst::with(Opcode::Mov, STACK_POINTER, &[top]),
            false => Inst::with(Opcode::Ldc, STACK_POINTER, &[top, Operand::RZ]),
        });
        let mut descriptor = Inst::with(
            Opcode::Uldc,
            Operand::Uniform(GLOBAL_DESCRIPTOR),
            &[launch(self.sm.generation.global_descriptor_offset)],
        );
        descriptor.width = Width::B64;
        self.push(descriptor);
        if self.usage.local_bytes > 0 {
            let size = immediate(self.usage.local_bytes.wrapping_neg());
            let sources = [STACK_POINTER, size, Operand::RZ];
            self.push(Inst::with(Opcode::Iadd3, STACK_POINTER, &sources));
        }
        // Storing one bit keeps the others, which must not be garbage.
        for number in self.frame.packed_registers() {
            self.push(Inst::with(Opcode::Mov, register(number), &[Operand::RZ]));
        }
    }

    #[inline]
    fn instruction(&mut self, position: u32, source: &machine::Inst) {
        match source.role {
            Role::Deleted | Role::LoopEnd => {}
            Role::Label => self.lines.push(Line::Label(source.imm as u32)),
            Role::Edge => self.edge(position, source),
            Role::Pure | Role::Prefix | Role::Mask | Role::Effect => {
                let mut inst = form::hardware(self.program, source);
                let after_join = self.program.labels.len() as i32 + source.imm;
                match inst.opcode {
                    Opcode::Mov if inst.dst == inst.src[0] => return,
                    Opcode::Bssy => inst.offset = after_join,
                    opcode if opcode.unit() == Unit::Texture => self.pass_handle(&mut inst),
                    opcode if opcode.unit() == Unit::Reduction => {
                        let result = std::mem::replace(&mut inst.dst, TOTAL);
                        self.push(inst);
                        inst = Inst::with(Opcode::Mov, result, &[TOTAL]);
                    }
                    _ => {}
                }
                self.push(inst);
                if inst.opcode == Opcode::Bsync {
                    self.lines.push(Line::Label(after_join as u32));
                }
            }
        }
    }

    /// Moves the last source, on which the running lanes agree, to a uniform register if the chip wants it there.
    fn pass_handle(&mut self, inst: &mut Inst) {
        if inst.opcode == Opcode::Suld {
            inst.src[1] = Operand::None;
        }
        if !self.sm.generation.has_uniform_handles {
            return;
        }
        let handle = std::mem::take(&mut inst.src[2]);
        self.push(Inst::with(
            Opcode::R2ur,
            Operand::Uniform(HANDLE),
            &[handle],
        ));
        inst.uniform = Some(HANDLE);
        if matches!(inst.opcode, Opcode::Tex | Opcode::Tld) {
            self.push(Inst::with(
                Opcode::Umov,
                Operand::Uniform(HANDLE + 1),
                &[Operand::URZ],
            ));
        }
    }

    fn edge(&mut self, position: u32, source: &machine::Inst) {
        let condition =
            form::predicate(self.program.operands[source.uses().start]).unwrap_or(Predicate::TRUE);
        let is_exit = source.opcode == Opcode::Exit as u16;
        let label = if is_exit {
            self.usage.finish
        } else {
            self.program.edges[source.imm as usize].target.0
        };
        if !self.edits.has(position, Phase::OnEdge) {
            return self.lines.push(Line::Branch { condition, label });
        }
        let not_taken = self.usage.labels;
        self.usage.labels += 1;
        self.lines.push(Line::Branch {
            condition: !condition,
            label: not_taken,
        });
        self.apply_edits(position, Phase::OnEdge);
        self.lines.extend([
            Line::Branch {
                condition: Predicate::TRUE,
                label,
            },
            Line::Label(not_taken),
        ]);
    }

    #[inline]
    fn apply_edits(&mut self, position: u32, phase: Phase) {
        while let Some((file, action)) = self.edits.take(position, phase) {
            match action {
                Action::Copy { to, from } if file == PREDICATES => self.copy_predicate(to, from),
                Action::Copy { to, from } => self.copy_word(to, from),
                Action::Swap(a, b) => self.swap(file, a, b),
            }
        }
    }

    fn transfer_register(&mut self) -> Operand {
        self.usage.registers = self.usage.registers.max(self.frame.transfer_register() + 1);
        register(self.frame.transfer_register())
    }

    fn swap(&mut self, file: File, a: u8, b: u8) {
        if file == PREDICATES {
            let [a, b] = [a, b].map(Predicate::new);
            return [(TEMPORARY, a), (a, b), (b, TEMPORARY)]
                .into_iter()
                .for_each(|(to, from)| self.move_predicate(to, from));
        }
        let ([a, b], temporary) = ([a, b].map(Operand::Register), self.transfer_register());
        for (to, from) in [(temporary, a), (a, b), (b, temporary)] {
            self.push(Inst::with(Opcode::Mov, to, &[from]));
        }
    }

    fn access_local(&mut self, offset: u32, data: Operand, is_store: bool) {
        let mut inst = if is_store {
            Inst::with(Opcode::Stl, Operand::None, &[Operand::RZ, data])
        } else {
            Inst::with(Opcode::Ldl, data, &[Operand::RZ])
        };
        inst.offset = offset as i32;
        self.push(inst);
    }

    fn access_word_slot(&mut self, slot: u32, data: Operand, is_store: bool) {
        if let SlotLocation::Memory(offset) = self.frame.slot_location(REGISTERS, slot) {
            self.access_local(offset, data, is_store);
        }
    }

    fn copy_word(&mut self, to: Location, from: Location) {
        let through = match (to, from) {
            (Location::Register(number), _) | (_, Location::Register(number)) => {
                Operand::Register(number)
            }
            _ => self.transfer_register(),
        };
        match from {
            Location::Register(number) if Operand::Register(number) == through => {}
            Location::Register(number) => self.push(Inst::with(
                Opcode::Mov,
                through,
                &[Operand::Register(number)],
            )),
            Location::Constant(bits) => {
                self.push(Inst::with(Opcode::Mov, through, &[immediate(bits)]))
            }
            Location::Slot(slot) => self.access_word_slot(slot, through, false),
        }
        if let Location::Slot(slot) = to {
            self.access_word_slot(slot, through, true);
        }
    }

    fn move_predicate(&mut self, to: Predicate, from: Predicate) {
        let mut inst = Inst::new(Opcode::Plop3);
        (inst.predicate_dst[0], inst.predicate_src[0], inst.lut) = (to, from, A);
        self.push(inst);
    }

    fn copy_predicate(&mut self, to: Location, from: Location) {
        let destination = if let Location::Register(number) = to {
            Predicate::new(number)
        } else {
            TEMPORARY
        };
        let source = match from {
            Location::Register(number) => Predicate::new(number),
            Location::Constant(bits) => {
                if bits == 0 {
                    Predicate::FALSE
                } else {
                    Predicate::TRUE
                }
            }
            Location::Slot(slot) => {
                self.reload_predicate(destination, slot);
                destination
            }
        };
        match to {
            Location::Slot(slot) => self.spill_predicate(slot, source),
            _ if source != destination => self.move_predicate(destination, source),
            _ => {}
        }
    }

    fn spill_predicate(&mut self, slot: u32, source: Predicate) {
        match self.frame.slot_location(PREDICATES, slot) {
            SlotLocation::Packed {
                register: number,
                index,
            } => {
                let (bits, bit) = (register(number), immediate(1 << index));
                self.push(truth_table(bits, bits, bit, A & !B));
                let mut set = truth_table(bits, bits, bit, A | B);
                set.guard = source;
                self.push(set);
            }
            SlotLocation::Memory(offset) => {
                let word = self.transfer_register();
                let mut select = Inst::with(Opcode::Sel, word, &[Operand::RZ, immediate(1)]);
                select.predicate_src[0] = !source;
                self.push(select);
                self.access_local(offset, word, true);
            }
        }
    }

    fn reload_predicate(&mut self, to: Predicate, slot: u32) {
        let mut test = match self.frame.slot_location(PREDICATES, slot) {
            SlotLocation::Packed {
                register: number,
                index,
            } => truth_table(Operand::RZ, register(number), immediate(1 << index), A & B),
            SlotLocation::Memory(offset) => {
                let word = self.transfer_register();
                self.access_local(offset, word, false);
                let mut test = Inst::with(Opcode::Isetp, Operand::None, &[word, Operand::RZ]);
                (test.compare, test.signed) = (Compare::Ne, true);
                test
            }
        };
        test.predicate_dst[0] = to;
        self.push(test);
    }
}
