//! Instruction selection for RDNA in wave32, in one forward walk.
//!
//! A value goes to the scalar unit if it is uniform and that unit can compute it, and otherwise to
//! the vector unit. Every boolean is a lane mask in a scalar register: all zeros or all ones from
//! the scalar unit, and valid only in the active lanes from the vector unit. SCC never lives longer
//! than one instruction, since a scalar comparison is repeated before each use.

mod control;
mod entry;
mod memory;
mod patterns;
mod scalar;
mod tables;
mod vector;

use hotshade_isa::rdna::{Opcode, Operand as Hardware};

pub use entry::Inputs;
pub use tables::opcodes;

use super::{SCALAR, VECTOR};

use crate::ir::{self, Function, Op, Type, Value};
use crate::machine::{self, File, Operand, Role};
use crate::select::Select;

const NONE: Operand = Operand::special(Hardware::NONE.code() as u32);
const NULL: Operand = Operand::special(Hardware::NULL.code() as u32);
const EXEC: Operand = Operand::special(Hardware::EXEC_LO.code() as u32);
const ZERO: Operand = Operand::constant(0);

/// Whether the scalar unit cannot do this, even on uniform operands.
pub fn needs_vector(func: &Function, inst: &ir::Inst) -> bool {
    match inst.op {
        Op::FNeg | Op::FAbs => false,
        // Scalar loads have a cache of their own, which does not see vector stores.
        Op::Load => func.is_writable(inst.address().memory),
        op => op.is_float() || op.is_atomic(),
    }
}

/// What selection keeps track of on this target.
#[derive(Default)]
pub struct State {
    entry: entry::EntryState,
    constructs: Vec<control::Construct>,
}

impl State {
    /// What the last program needs to start with.
    pub fn inputs(&self) -> Inputs {
        self.entry.inputs
    }
}

type Selector<'a> = crate::select::Selector<'a, State>;

impl Select for Selector<'_> {
    fn begin(&mut self) {
        self.receive_inputs();
        self.load_descriptors();
        self.open_program();
    }

    #[inline]
    fn operation(&mut self, value: Value, inst: ir::Inst) -> Operand {
        match inst.op {
            Op::LocalId | Op::WorkgroupId | Op::BufferBytes => self.input(inst),
            Op::Load => self.load(value),
            Op::Store | Op::AtomicStore => self.store(inst.address(), inst.arg(1)),
            Op::Barrier => self.barrier(inst.aux),
            op if op.is_atomic() => self.atomic(value, inst),
            op if self.analysis.is_vector(value)
                && (inst.ty == Type::Word || op.is_comparison()) =>
            {
                self.vector_operation(inst)
            }
            _ => self.scalar_operation(inst),
        }
    }

    fn finish(&mut self) {
        self.close_program();
        self.settle_inputs();
    }
}

impl Selector<'_> {
    fn file_of(&self, value: Value) -> File {
        if self.analysis.is_vector(value) && self.func.ty(value) == Type::Word {
            VECTOR
        } else {
            SCALAR
        }
    }

    #[inline]
    fn emit(
        &mut self,
        role: Role,
        opcode: Opcode,
        defs: &[Operand],
        uses: &[Operand],
    ) -> &mut machine::Inst {
        self.program.push(role, opcode as u16, defs, uses)
    }

    /// Emits an instruction whose only effect is one result.
    #[inline]
    fn compute(&mut self, file: File, opcode: Opcode, uses: &[Operand]) -> Operand {
        let result = self.program.new_temp(file);
        self.emit(Role::Pure, opcode, &[result], uses);
        result
    }

    /// A new temp in `file` with the same contents.
    fn copy(&mut self, file: File, source: Operand) -> Operand {
        let opcode = if file == VECTOR {
            Opcode::VMovB32
        } else {
            Opcode::SMovB32
        };
        self.compute(file, opcode, &[source.with(Operand::SHARES)])
    }

    /// A copy that is never changed, so that a constant can be made again instead of spilled.
    fn lasting_copy(&mut self, file: File, source: Operand) -> Operand {
        let copy = self.copy(file, source);
        self.program.constants[copy.temp().index()] = source.bits();
        copy
    }

    fn in_scalar(&mut self, source: Operand) -> Operand {
        if source.bits().is_some() {
            self.lasting_copy(SCALAR, source)
        } else {
            source
        }
    }

    fn in_vector(&mut self, source: Operand) -> Operand {
        self.in_vector_at(source, 0)
    }

    /// `place` is its place in a tuple, since equal parts of one need registers of their own.
    fn in_vector_at(&mut self, source: Operand, place: u8) -> Operand {
        if source.is_in(VECTOR) {
            return source;
        }
        self.remember(source, place.into(), |this| {
            this.lasting_copy(VECTOR, source)
        })
    }
}

/// Whether it takes the word after an instruction.
fn is_literal(operand: Operand) -> bool {
    operand
        .bits()
        .is_some_and(|bits| Hardware::inline_constant(bits).is_none())
}
