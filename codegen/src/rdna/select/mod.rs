//! Instruction selection for RDNA in wave32, in one forward walk.
//!
//! A value goes to the scalar unit if it is uniform and that unit can compute it, and otherwise to
//! the vector unit. Every boolean is a lane mask in a scalar register: all zeros or all ones from
//! the scalar unit, and valid only in the active lanes from the vector unit. SCC never lives longer
//! than one instruction, since a scalar comparison is repeated before each use.
//!
//! An instruction folds its operands' definitions by looking at the IR. Whatever that leaves unused
//! is swept away afterwards.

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
use crate::analysis::Analysis;
use crate::ir::{self, Function, Op, Type, Value};
use crate::machine::{self, File, Operand, Program, Role};
use crate::options::Budget;

const NONE: Operand = Operand::special(Hardware::NONE.code());
const NULL: Operand = Operand::special(Hardware::NULL.code());
const EXEC: Operand = Operand::special(Hardware::EXEC_LO.code());
const ZERO: Operand = Operand::constant(0);

/// How many of the latest copies to vector registers are remembered.
const REMEMBERED_COPIES: usize = 8;

/// Whether the scalar unit cannot do this, even on uniform operands.
pub fn needs_vector(func: &Function, inst: &ir::Inst) -> bool {
    match inst.op {
        Op::FNeg | Op::FAbs => false,
        // Scalar loads have a cache of their own, which does not see vector stores.
        Op::Load => func.is_writable(inst.address().memory),
        op => op.is_float() || op.is_atomic(),
    }
}

/// Working memory that outlives a compile.
#[derive(Default)]
pub struct Buffers {
    /// What holds each IR value. For a `Load`, where its word 0 would be among consecutive temps.
    results: Vec<Operand>,
    descriptors: Vec<entry::Descriptor>,
    order: Vec<usize>,
    constructs: Vec<control::Construct>,
    /// By label: whether an edge leads there.
    reached: Vec<bool>,
    passed: Vec<Operand>,
}

#[derive(Clone, Copy)]
struct VectorCopy {
    of: Operand,
    /// Its place in a tuple. Equal parts of one tuple need registers of their own.
    place: u8,
    copy: Operand,
}

struct Selector<'a> {
    func: &'a Function,
    analysis: &'a Analysis,
    budget: Budget,
    program: &'a mut Program,
    buffers: &'a mut Buffers,
    entry: entry::EntryState,
    /// Counts the labels so far. What was defined since the last one is sure to dominate.
    region: u32,
    copies: [Option<VectorCopy>; REMEMBERED_COPIES],
    next_copy: usize,
}

pub fn select(
    func: &Function,
    analysis: &Analysis,
    budget: Budget,
    program: &mut Program,
    buffers: &mut Buffers,
) -> Inputs {
    program.clear();
    buffers.results.resize(func.insts.len(), NONE);
    buffers.reached.clear();
    let mut selector = Selector {
        func,
        analysis,
        budget,
        entry: entry::EntryState::receive(program),
        program,
        buffers,
        region: 0,
        copies: [None; REMEMBERED_COPIES],
        next_copy: 0,
    };
    selector.load_descriptors();
    selector.open_program();
    let mut index = 0;
    while let Some(&inst) = func.insts.get(index) {
        index = selector.instruction(index, inst) + 1;
    }
    selector.close_program();
    selector.settle_inputs()
}

impl Selector<'_> {
    /// Returns the index of the last IR instruction that it dealt with.
    #[inline]
    fn instruction(&mut self, index: usize, inst: ir::Inst) -> usize {
        let value = Value::at(index);
        let result = match inst.op {
            Op::Else => return self.begin_else(index),
            Op::End => return self.end(index),
            Op::Repeat => return self.repeat(index),
            op if !self.analysis.is_live(value) => {
                return if op.opens_construct() {
                    inst.end_index()
                } else {
                    index
                };
            }
            Op::Block | Op::Loop | Op::If => return self.open(value, inst),
            Op::Exit => return self.exit(index, inst),
            Op::Phi | Op::Parameter | Op::Tuple => return index,
            Op::LocalId | Op::WorkgroupId | Op::BufferBytes => self.input(inst),
            Op::Load => self.load(value, inst.address()),
            Op::Extract => {
                let mut word = self.operand(inst.arg(0));
                word.payload = word.payload.wrapping_add(inst.aux.into());
                word
            }
            Op::Store => self.store(inst.address(), inst.arg(1)),
            Op::Barrier => self.barrier(inst.aux),
            op if op.is_atomic() => self.atomic(value, inst),
            op if self.analysis.is_vector(value)
                && (inst.ty == Type::Word || op.is_comparison()) =>
            {
                self.vector_operation(inst)
            }
            _ => self.scalar_operation(inst),
        };
        self.buffers.results[index] = result;
        index
    }

    #[inline]
    fn operand(&self, value: Value) -> Operand {
        self.func
            .bits(value)
            .map_or_else(|| self.buffers.results[value.index()], Operand::constant)
    }

    fn file_of(&self, value: Value) -> File {
        if self.analysis.is_vector(value) && self.func.ty(value) == Type::Word {
            VECTOR
        } else {
            SCALAR
        }
    }

    /// The definition of `value`, if it is an `op` that nothing else uses.
    #[inline]
    fn sole_use(&self, value: Value, op: Op) -> Option<ir::Inst> {
        Some(self.func.def(value)).filter(|def| def.op == op && self.analysis.uses(value) == 1)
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

    fn in_vector_at(&mut self, source: Operand, place: u8) -> Operand {
        if source.is_in(VECTOR) {
            return source;
        }
        if let Some(earlier) = self
            .copies
            .iter()
            .flatten()
            .find(|copy| copy.of.is(source) && copy.place == place)
        {
            return earlier.copy;
        }
        let copy = self.lasting_copy(VECTOR, source);
        self.copies[self.next_copy] = Some(VectorCopy {
            of: source,
            place,
            copy,
        });
        self.next_copy = (self.next_copy + 1) % REMEMBERED_COPIES;
        copy
    }
}

/// Whether it takes the word after an instruction.
fn is_literal(operand: Operand) -> bool {
    operand
        .bits()
        .is_some_and(|bits| Hardware::inline_constant(bits).is_none())
}
